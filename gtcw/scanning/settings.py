"""A repository's settings. It is untrusted, so they hold ignored paths and thresholds and nothing else."""

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.mark.verdict import DEFAULT_ALPHA
from gtcw.scanning.patterns import Patterns

DEFAULT_RATE = 1e-6
_LOOSEST = {"rate": 1e-3, "alpha": 0.05}


@dataclass(frozen=True)
class Settings:
    exclude: tuple[str, ...] = ()  # as in .gitignore
    rate: float = DEFAULT_RATE  # false findings a line
    alpha: float = DEFAULT_ALPHA  # the pooled test's threshold
    root: Path | None = None  # the folder that `exclude` starts from; by default the current one
    # Where several repositories are scanned together, the settings of each, by its absolute path.
    repositories: Mapping[str, "Settings"] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.exclude, list | tuple) or not all(isinstance(p, str) for p in self.exclude):
            raise GtcwError("exclude must be a list of patterns")
        object.__setattr__(self, "exclude", tuple(self.exclude))
        for name, loosest in _LOOSEST.items():
            value = getattr(self, name)
            if not isinstance(value, float) or not 1e-300 <= value <= loosest:
                raise GtcwError(f"{name} must be a number above 0 and at most {loosest}, not {value!r}")

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns(self.exclude)

    def excludes(self, path: str | Path, *, is_folder: bool = False) -> bool:
        if not self.exclude:
            return False
        root = os.path.join(os.path.abspath(self.root or "."), "")
        absolute = os.path.abspath(path)
        return absolute.startswith(root) and self.patterns.covers(absolute[len(root) :], is_folder)

    def to_json(self) -> dict[str, Any]:
        return {"rate": self.rate, "alpha": self.alpha}

    @staticmethod
    def from_json(data: Any) -> "Settings":
        return _from_table(data, "settings", None)


def find_settings(folder: str | Path = ".", *, isolated: bool = False) -> Settings:
    """The nearest settings at or above `folder`, up to the root of its repository."""
    for parent in [] if isolated else folders_up_to_repository(folder):
        if settings := settings_in(parent, lambda path: read_text(path) if os.path.isfile(path) else None):
            return settings
    start = Path(os.path.abspath(folder))
    return Settings(root=None if start.is_relative_to(os.getcwd()) else start)


def settings_for(paths: Sequence[str | Path], *, isolated: bool = False) -> Settings:
    """The settings of the folder that holds all of `paths`, with those of any repository among them."""
    absolute = [os.path.abspath(path) for path in paths or ["."]]
    common = os.path.commonpath(absolute)
    shared = find_settings(common if os.path.isdir(common) else os.path.dirname(common), isolated=isolated)
    roots = (path for path in absolute if path != common and os.path.lexists(os.path.join(path, ".git")))
    return replace(shared, repositories={root: find_settings(root, isolated=isolated) for root in roots})


def folders_up_to_repository(folder: str | Path) -> list[Path]:
    """`folder` and its parents, nearest first, ending with the first that holds `.git`."""
    start = Path(os.path.abspath(folder))
    folders = []
    for parent in (start, *start.parents):
        folders.append(parent)
        if os.path.lexists(parent / ".git"):
            break
    return folders


def settings_in(folder: Path, read: Callable[[Path], str | None]) -> Settings | None:
    """The settings of one folder, whose files `read` gives, or None for one that is absent."""
    own, shared = folder / "gtcw.toml", folder / "pyproject.toml"
    if (text := read(own)) is not None:
        return _from_table(_parse(text, own), str(own), folder)
    # A broken pyproject.toml that never mentions us must not stop a scan.
    if (text := read(shared)) is not None and "gtcw" in text:
        tools = _parse(text, shared).get("tool")
        if isinstance(tools, dict) and "gtcw" in tools:
            return _from_table(tools["gtcw"], f"{shared}, [tool.gtcw]", folder)
    return None


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise GtcwError(f"{path} is not valid TOML: {error}") from None


def _from_table(table: Any, place: str, root: Path | None) -> Settings:
    try:
        if not isinstance(table, dict):
            raise GtcwError("expected a table")
        if unknown := sorted(set(table) - {"exclude", *_LOOSEST}):
            raise GtcwError(f"unknown setting {unknown[0]!r}; the settings are exclude, rate and alpha")
        return Settings(**table, root=root)
    except GtcwError as error:
        raise GtcwError(f"{place}: {error}") from None
