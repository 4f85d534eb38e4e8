"""`gtcw completion`."""

import argparse

import shtab

from gtcw.cli import COMMANDS, build_parser
from gtcw.grammar.profile import profiles
from gtcw.schemes import SCHEMES

_PATHS = {"path", "paths", "file", "prompts", "key", "output", "prefix", "prompt", "batch", "model"}
_FOLDERS = {"data", "store", "out"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="print the script for this shell")


def run(arguments: argparse.Namespace) -> int:
    parser, commands = build_parser(COMMANDS)
    offered = {"lang": list(profiles()), "scheme": list(SCHEMES)}
    for action in (action for command in commands for action in command._actions):
        action.choices = action.choices or offered.get(action.dest)
        if action.dest in _PATHS | _FOLDERS:
            action.complete = shtab.FILE if action.dest in _PATHS else shtab.DIRECTORY  # type: ignore[attr-defined]
    print(shtab.complete(parser, arguments.shell))
    return 0
