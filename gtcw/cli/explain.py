"""`gtcw explain`."""

import argparse
import os
import sys

from gtcw.cli.arguments import add_key, add_language, language_of
from gtcw.explanation import as_html, for_terminal
from gtcw.files import read_text, write_whole
from gtcw.mark.evidence import weigh
from gtcw.mark.keys import Key
from gtcw.mark.painting import paint
from gtcw.mark.sites import read_sites


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the text to show, or - for standard input")
    add_language(parser)
    add_key(parser)
    parser.add_argument("--format", choices=("text", "html"), default="text")
    parser.add_argument("--output", metavar="FILE", help="write here instead of to standard output")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")


def run(arguments: argparse.Namespace) -> int:
    source = read_text(arguments.file).encode()
    sites = read_sites(source, language_of(arguments, arguments.file))
    key = Key.load(arguments.key)
    paints, found = paint(sites, key), weigh(sites, key)
    if arguments.format == "html":
        shown = as_html(arguments.file, source, paints, found)
    else:
        shown = for_terminal(source, paints, found, _wants_colour(arguments))
    if arguments.output:
        write_whole(arguments.output, shown + "\n")
    else:
        sys.stdout.buffer.write(shown.encode() + b"\n")
    return 0


def _wants_colour(arguments: argparse.Namespace) -> bool:
    if arguments.color != "auto":
        return bool(arguments.color == "always")
    on_terminal = sys.stdout.isatty() and not arguments.output
    return not os.environ.get("NO_COLOR") and (on_terminal or bool(os.environ.get("FORCE_COLOR")))
