"""Scanning files, folders and diffs."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key, load_keys
from gtcw.mark.verdict import Verdict
from gtcw.scanning.results import Report
from gtcw.scanning.scanner import LocalScanner, Scanner
from gtcw.scanning.settings import Settings, settings_for
from gtcw.scanning.walk import walk


def scan(
    paths: str | Path | Iterable[str | Path] = ".",
    key: Key | Iterable[Key] | None = None,
    *,
    settings: Settings | None = None,
    scanner: Scanner | None = None,
    jobs: int | None = 1,
) -> Report:
    """Find the marked lines in files and folders.

    `key` is one key or several, by default the user's. `settings` default to the nearest gtcw.toml.
    `jobs` is the number of processes; None means one a core.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    scanner = scanner or LocalScanner(load_keys() if key is None else key, jobs)
    settings = settings or settings_for(listed)
    return scanner.scan(walk(listed, settings), settings)


def scan_diff(
    scanner: Scanner,
    base: str | None,
    head: str | None = None,
    *,
    folder: str | Path = ".",
    paths: Sequence[str | Path] = (),
    settings: Settings | Callable[[Settings], Settings] | None = None,
) -> Report:
    """Scan the lines that `head` adds since its merge base with `base`; the staged lines for None.

    `paths` start from `folder`. `settings` replace those of `base`, or are a function that amends them.
    """
    from gtcw.scanning.diffs import Diff, settings_at
    from gtcw.scanning.git import Repository

    repository = Repository(folder)
    if base is None:
        old = trusted = repository.find_commit("HEAD") or repository.empty_tree()
        new = None
    else:
        trusted, new = repository.commit(base), repository.commit(head or "HEAD")
        old = repository.merge_base(base, head or "HEAD")
    if not isinstance(settings, Settings):
        found = settings_at(repository, trusted)
        settings = settings(found) if settings else found
    settings = replace(settings, root=repository.root)
    inside = [_inside(repository.root, Path(folder, path)) for path in paths]
    diff = Diff(repository, old, new, settings, inside)
    report = scanner.scan(diff.sources, settings, diff.base)
    # Reading the whole base is slow, and can only clear a diff.
    if report.verdict is Verdict.MARKED and (copied := list(diff.copied_passages())):
        return scanner.scan(diff.sources, settings, diff.base + copied)
    return report


def _inside(root: Path, path: Path) -> str:
    try:
        return Path(os.path.realpath(path)).relative_to(root).as_posix()
    except ValueError:
        raise GtcwError(f"{path} is outside the repository {root}") from None
