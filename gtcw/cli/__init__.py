"""The command line. Each command is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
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


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="gtcw", description="A watermark for code written by language models.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:  # importing every command would slow each start
            module = _import_command(name)
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _run(argv: Sequence[str]) -> int:
    parser = _parser(argv[0] if argv else None)
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print("gtcw", version("gtcw"))
        return 0
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return 2
    status: int = arguments.run(arguments)
    sys.stdout.flush()
    gc.freeze()  # spares the last collection, at exit
    return status


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes standard output once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GtcwError, OSError) as error:
        print("gtcw:", " ".join(str(error).split()), file=sys.stderr)
        return 2
    except Exception:
        # Python's own exit status for a crash is 1, which here means a finding.
        sys.excepthook(*sys.exc_info())
        return 2
