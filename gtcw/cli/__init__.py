"""The command line. Each command is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import gc
import os
import sys
from collections.abc import Collection, Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from gtcw.errors import GtcwError

COMMANDS = {
    "keygen": "make a secret key",
    "generate": "write marked code with a model",
    "detect": "test one text for the mark",
    "explain": "show the colour of each lexeme",
    "scan": "find marked lines in files, directories or a diff",
    "calibrate": "measure your key's false findings on unmarked code",
    "serve": "serve a marking model and the scan over HTTP",
    "lsp": "run the language server",
    "action": "check a change from inside GitHub Actions",
    "schemes": "list the schemes and what their detectors need",
    "eval": "measure correctness and detection on benchmarks",
    "audit": "measure how much a key withstands",
    "train": "train the networks of the ts scheme",
    "completion": "print a script that completes these commands in a shell",
}
_WITHOUT_MATRICES = {"scan", "calibrate", "action", "lsp"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GtcwError(f"{message} (see '{self.prog} --help')")


def _import_command(name: str) -> ModuleType:
    if name in _WITHOUT_MATRICES:  # NumPy's thread pool is slow to start, and makes forking unsafe
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make no garbage, and searching them for it takes a fifth of a short run.
    gc.disable()
    try:
        return import_module(f"gtcw.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()


def build_parser(chosen: Collection[str]) -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    """The whole parser, and those of the `chosen` commands. Importing the others would slow each start."""
    parser = _Parser(prog="gtcw", description="A watermark for code written by language models.")
    parser.add_argument("--version", action="store_true", help="print the version")
    add = parser.add_subparsers(dest="command", metavar="COMMAND").add_parser
    commands = {name: add(name, help=summary, description=summary) for name, summary in COMMANDS.items()}
    configured: list[argparse.ArgumentParser] = []
    for name in filter(COMMANDS.__contains__, chosen):
        module = _import_command(name)
        module.configure(commands[name])
        commands[name].set_defaults(run=module.run)
        configured.append(commands[name])
    return parser, configured


def _run(argv: Sequence[str]) -> int:
    parser, _ = build_parser(argv[:1])
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print("gtcw", version("gtcw"), flush=True)
        return 0
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return 2
    status: int = arguments.run(arguments)
    sys.stdout.flush()
    gc.freeze()  # spares the last collection, at exit
    return status


def _flush_or_drop_output() -> None:
    """Python flushes once more on exit, and a failure there would replace the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _flush_or_drop_output()
        return 141
    except (GtcwError, OSError) as error:
        print("gtcw:", " ".join(str(error).split()), file=sys.stderr)
        _flush_or_drop_output()
        return 2
    except Exception:
        # Python's own exit status for a crash is 1, which here means a finding.
        sys.excepthook(*sys.exc_info())
        return 2
