"""`gtcw keygen`."""

import argparse

from gtcw.mark.keys import Key


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", help="the new key file (default: in your config folder)")
    parser.add_argument("--label", default="default", help="the name that findings give this key")


def run(arguments: argparse.Namespace) -> int:
    key = Key.generate(arguments.label)
    print(f"Wrote key '{key.label}' (fingerprint {key.fingerprint}) to {key.save(arguments.path)}")
    return 0
