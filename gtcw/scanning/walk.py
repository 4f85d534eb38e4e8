"""Finding the files to scan."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.scanning.patterns import Patterns
from gtcw.scanning.results import Skipped
from gtcw.scanning.settings import Settings, folders_up_to_repository
from gtcw.scanning.sources import EXCLUDED, IGNORED, LINK, Source, reason_by_name, unreadable

_VERSION_CONTROL = {".git", ".hg", ".jj", ".svn"}

# Patterns with the absolute folder that they start from, innermost first.
_Ignores = tuple[tuple[str, Patterns], ...]


def walk(
    paths: Iterable[str | Path], settings: Settings, language: str | None = None, force_exclude: bool = False
) -> Iterator[Source | Skipped]:
    """Each file once. One that is named is read whatever the patterns say, unless `force_exclude`."""
    seen = set()
    for path in map(os.path.normpath, paths):
        for entry in _under(path, settings, language, force_exclude):
            identity = (os.path.abspath(entry.path), type(entry))
            if identity not in seen:
                seen.add(identity)
                yield entry


def _under(
    path: str, settings: Settings, language: str | None, force_exclude: bool
) -> Iterable[Source | Skipped]:
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        if os.path.islink(path):
            return [Skipped(path, LINK)]
        raise GtcwError(f"{path} does not exist") from None
    except OSError as error:
        return [unreadable(path, error)]
    if stat.S_ISDIR(mode):
        return _in_folder(path, settings, language)
    if force_exclude and settings.excludes(path):
        return [Skipped(path, EXCLUDED)]
    source = Source(Path(path).as_posix(), language=language)
    return [source if stat.S_ISREG(mode) else source.loaded()]  # only this process can read its pipes


def _in_folder(top: str, settings: Settings, language: str | None) -> Iterator[Source | Skipped]:
    pending = [(top, _ignores_above(top))]
    applying = [settings, *filter(None, [settings.repositories.get(os.path.abspath(top))])]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield unreadable(folder, error)
            continue
        absolute = os.path.join(os.path.abspath(folder), "")
        ignores = (*_ignores_in(absolute, ".gitignore"), *ignores)
        subfolders = []
        for entry in entries:
            if entry.name in _VERSION_CONTROL:
                continue
            path = entry.path.replace(os.sep, "/").removeprefix("./")
            is_folder = entry.is_dir(follow_symlinks=False)
            if _is_ignored(absolute + entry.name, is_folder, ignores):
                yield Skipped(path + "/" * is_folder, IGNORED)
            elif any(one.excludes(absolute + entry.name, is_folder=is_folder) for one in applying):
                yield Skipped(path + "/" * is_folder, EXCLUDED)
            elif is_folder:
                subfolders.append((path, ignores))
            elif not entry.is_file(follow_symlinks=False):
                yield Skipped(path, LINK if entry.is_symlink() else "not a regular file")
            else:
                reason = reason_by_name(entry.name)
                yield Skipped(path, reason) if reason else Source(path, language=language)
        pending += reversed(subfolders)


def _ignores_above(folder: str) -> _Ignores:
    """What its repository ignores in `folder`, by patterns kept outside it."""
    folders = folders_up_to_repository(folder)
    if not os.path.lexists(folders[-1] / ".git"):
        return ()
    files = [*((parent, ".gitignore") for parent in folders[1:]), (folders[-1], ".git/info/exclude")]
    return tuple(ignore for parent, name in files for ignore in _ignores_in(os.path.join(parent, ""), name))


def _ignores_in(folder: str, name: str) -> _Ignores:
    if os.path.isfile(folder + name):
        with suppress(GtcwError):  # without its patterns, more is scanned and nothing is lost
            return ((folder, Patterns(read_text(folder + name).splitlines())),)
    return ()


def _is_ignored(absolute: str, is_folder: bool, ignores: _Ignores) -> bool:
    for folder, patterns in ignores:
        if (ignored := patterns.match(absolute[len(folder) :], is_folder)) is not None:
            return ignored
    return False
