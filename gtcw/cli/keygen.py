"""`gtcw keygen`."""

import argparse
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.schemes import fallback_scheme, parse_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", help="the new key file (default: in your config folder)")
    parser.add_argument("--label", default="default", help="the name that findings give this key")
    add = parser.add_argument_group("prose and languages with no grammar").add_argument
    add("--fallback", metavar="SCHEME", help="mark them with this scheme (default: gtcw, word by word)")
    add("--tokenizer", metavar="MODEL", help="the model whose tokens the fallback marks")
    add("--option", action="append", default=[], metavar="NAME=VALUE", help="an option of the fallback")


def run(arguments: argparse.Namespace) -> int:
    key = Key.generate(arguments.label, _fallback(arguments))
    if fallback := fallback_scheme(key):  # a key that cannot be used must not be written
        from gtcw.schemes.detector import Detector

        Detector(fallback).evidence("", "text", key)
    print(f"Wrote key '{key.label}' (fingerprint {key.fingerprint}) to {key.save(arguments.path)}")
    return 0


def _fallback(arguments: argparse.Namespace) -> str | None:
    options = parse_options(arguments.option)
    if arguments.fallback in (None, "gtcw"):
        if options or arguments.tokenizer:
            raise GtcwError("--tokenizer and --option belong to a --fallback scheme")
        return None
    if not arguments.tokenizer:
        raise GtcwError("a fallback marks one model's tokens: name that model with --tokenizer")
    options["tokenizer"] = arguments.tokenizer
    # A relative path would be looked up in whichever repository is being scanned.
    for name in options.keys() & {"tokenizer", "table"}:
        if Path(options[name]).exists():
            options[name] = str(Path(options[name]).resolve())
    return ",".join([arguments.fallback, *map("=".join, options.items())])
