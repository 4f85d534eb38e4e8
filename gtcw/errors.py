"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class GtcwError(Exception):
    """A fault in the input or set-up. The CLI prints it as one line and exits with 2."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the name of the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GtcwError(
            f"this needs the [{extra}] extra ({error.name} is missing): "
            f"run pip install '.[{extra}]' in the GTCW checkout"
        ) from error
