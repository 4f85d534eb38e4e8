"""Commands under limits, with no network, no environment and no sight of the user's files."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from gtcw.errors import GtcwError
from gtcw.mark.keys import default_key_path

MEMORY_BYTES = 4 * 2**30
_FILE_BYTES = 2**30
# Limits are on CPU time, which load does not change. Wall time only ends programs that sleep.
WALL_FACTOR = 30
_LIMITED = """
    ulimit -c 0; ulimit -f "$1"; ulimit -d "$2"; ulimit -t "$(($3 + 1))"; ulimit -S -t "$3"
    shift 3; exec "$@"
"""
_SYSTEM = ("usr", "bin", "lib", "lib32", "lib64", "etc/alternatives", "etc/ld.so.cache", "etc/java*")


class Finished(NamedTuple):
    status: int
    timed_out: bool
    errors: str


def find_tool(name: str) -> str:
    """A program on the PATH, or beside this Python."""
    found = shutil.which(name) or shutil.which(name, path=str(Path(sys.executable).parent))
    if found is None:
        raise GtcwError(f"this needs {name}, which is not on the PATH")
    return os.path.realpath(found)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@dataclass
class Sandbox:
    """Bubblewrap, or with `bubblewrap=None` only the limits and the empty environment."""

    bubblewrap: str | None
    _running: set[int] = field(default_factory=set)
    _aborted: bool = False

    @classmethod
    def open(cls, *, allow_unsandboxed: bool = False) -> "Sandbox":
        problem = "bwrap is not installed"
        if bubblewrap := shutil.which("bwrap"):
            sandbox = cls(bubblewrap)
            trial = subprocess.run([*sandbox._walls([], []), "true"], capture_output=True, text=True, env={})
            if trial.returncode == 0:
                return sandbox
            problem = trial.stderr.strip()
        if allow_unsandboxed:
            return cls(None)
        raise GtcwError(
            f"generated code runs only in bubblewrap ({problem}): install it, or pass "
            "--allow-unsandboxed to let that code reach your files and network"
        )

    def run(
        self,
        command: Sequence[str | Path],
        folder: Path,
        *,
        cpu_seconds: int,
        readable: Sequence[str | Path] = (),
        writable: Sequence[str | Path] = (),
        variables: Mapping[str, str] | None = None,
        memory_bytes: int = MEMORY_BYTES,
    ) -> Finished:
        """Run in `folder`, which may be written to. Each process gets the limits anew."""
        limits = [_FILE_BYTES // 512, memory_bytes // 1024, cpu_seconds]
        walls = self._walls(readable, [folder, *writable]) if self.bubblewrap else []
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
        with (
            TemporaryFile() as errors,
            subprocess.Popen(
                [*walls, "/bin/sh", "-c", _LIMITED, "sh", *map(str, [*limits, *command])],
                cwd=folder,
                env={**environment, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            ) as process,
        ):
            try:
                self._running.add(process.pid)
                status = process.wait(0 if self._aborted else cpu_seconds * WALL_FACTOR)
            except subprocess.TimeoutExpired:
                status = -signal.SIGKILL
            finally:
                self._running.discard(process.pid)
                _kill_group(process.pid)
            if self._aborted:
                raise GtcwError("the tests were interrupted")
            errors.seek(0)
            # Bubblewrap reports a signal as a shell does.
            ending_signal = -status if status < 0 else status - 128
            timed_out = ending_signal in (signal.SIGXCPU, signal.SIGKILL)
            return Finished(status, timed_out, errors.read(4000).decode(errors="replace").strip())

    def abort(self) -> None:
        """End what other threads are running. Their calls raise, so nothing counts as a failed test."""
        self._aborted = True
        for leader in list(self._running):
            _kill_group(leader)

    def _walls(self, readable: Sequence[str | Path], writable: Sequence[str | Path]) -> list[str]:
        system = [path for pattern in _SYSTEM for path in Path("/").glob(pattern)]
        walls = [str(self.bubblewrap), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        walls += ["--proc", "/proc", "--dev", "/dev"]
        for path in [*system, *map(Path, readable)]:
            if default_key_path().is_relative_to(path):
                raise GtcwError(f"generated code would have to see {path}, which holds your key's folder")
            walls += ["--ro-bind-try", str(path), str(path)]
        for place in writable:
            walls += ["--bind", str(place), str(place)]
        return [*walls, "--remount-ro", "/", "--remount-ro", "/dev"]
