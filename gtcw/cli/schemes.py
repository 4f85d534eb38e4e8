"""`gtcw schemes`, and the arguments with which other commands choose one."""

import argparse
import json
from typing import TYPE_CHECKING

from gtcw.cli.arguments import add_scheme, scheme_options
from gtcw.schemes import SCHEMES, builder_of, load_scheme

if TYPE_CHECKING:
    from gtcw.schemes.scheme import Scheme


def add_scheme_arguments(parser: argparse.ArgumentParser) -> None:
    add_scheme(parser)
    parser.add_argument(
        "--tokenizer", metavar="MODEL", help="for schemes on tokens: the writing model's name or folder"
    )


def chosen_scheme(arguments: argparse.Namespace) -> "Scheme":
    return load_scheme(arguments.scheme, scheme_options(arguments))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(arguments: argparse.Namespace) -> int:
    schemes = [load_scheme(name) for name in SCHEMES]
    rows = [
        {
            "name": scheme.name,
            "summary": builder_of(scheme.name).__doc__,
            "needs": ["key", *sorted(scheme.needs, reverse=True)],
            "scan": scheme.unscannable is None,
            "options": scheme.options,
        }
        for scheme in schemes
    ]
    if arguments.format == "json":
        print(json.dumps({"version": 1, "schemes": rows}, indent=2))
        return 0
    margin = " " * (max(map(len, SCHEMES)) + 2)
    for row in rows:
        print(row["name"].ljust(len(margin)) + row["summary"])
        print(f"{margin}detector needs: {', '.join(row['needs'])}{'' if row['scan'] else ' (not in scan)'}")
        if row["options"]:
            print(f"{margin}options: {' '.join(f'{name}={value}' for name, value in row['options'].items())}")
    return 0
