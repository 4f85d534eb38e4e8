"""Path patterns as in .gitignore."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# pathspec lets a pattern match all that lies under a folder, which git does not, and that breaks `!`.
# Ending patterns and paths in a name that no file can have makes each match the entry alone.
_END = "/\0"


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._rules: list[tuple[Any, bool, bool]] = []  # last first, since the last match decides
        for line in lines:
            glob = re.sub(r"(?<![\\ ]) +$", "", line).removeprefix("!")
            stem = glob.removesuffix("/")
            if stem and not line.startswith("#"):
                whole = ("/" if "/" in stem else "**/") + stem.removeprefix("/")
                whole += "/*" * whole.endswith("/**") + _END
                with suppress(ValueError, re.error):  # to git, a malformed pattern matches nothing
                    (pattern,) = GitIgnoreSpec.from_lines([whole], backend="simple").patterns
                    self._rules.insert(0, (pattern, stem != glob, not line.startswith("!")))

    def match(self, relative: str, is_folder: bool) -> bool | None:
        """True if this very entry is ignored, False if a `!` takes it back, None if no pattern names it."""
        path = relative.replace(os.sep, "/") + _END
        for pattern, folders_only, ignores in self._rules:
            if (is_folder or not folders_only) and pattern.match_file(path):
                return ignores
        return None

    def covers(self, relative: str, is_folder: bool) -> bool:
        """Whether this entry or a folder above it is ignored."""
        while relative and not self.match(relative, is_folder):
            relative, is_folder = os.path.dirname(relative), True
        return bool(relative)
