"""Whether a change says that a model helped to write it."""

from collections.abc import Iterable, Sequence

_DENIALS = {"", "-", "false", "n/a", "no", "nobody", "none"}


def disclosing_label(labels: Iterable[str], accepted: Sequence[str]) -> str | None:
    present = set(map(str.casefold, labels))
    return next((name for name in accepted if name.casefold() in present), None)


def disclosing_trailer(trailers: Iterable[str], accepted: Sequence[str]) -> str | None:
    """An accepted entry is a name, or `Name: start of the value`."""
    present = [(name, value) for name, value in map(_split, trailers) if value not in _DENIALS]
    for entry in accepted:
        wanted, start = _split(entry)
        if any(name == wanted and value.startswith(start) for name, value in present):
            return entry
    return None


def _split(trailer: str) -> tuple[str, str]:
    name, _, value = trailer.casefold().partition(":")
    return name.strip(), value.strip()
