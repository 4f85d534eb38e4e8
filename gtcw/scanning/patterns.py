"""Path patterns as in .gitignore."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        valid: list[Any] = []
        for line in lines:
            with suppress(ValueError, re.error):  # to git, a malformed pattern matches nothing
                valid += GitIgnoreSpec.from_lines([line], backend="simple").patterns
        self._spec = GitIgnoreSpec(valid, backend="simple")

    def match(self, relative: str, is_folder: bool) -> bool | None:
        """True if ignored, False if taken back by a `!` pattern, None if no pattern speaks of it."""
        return self._spec.check_file(relative.replace(os.sep, "/") + "/" * is_folder).include
