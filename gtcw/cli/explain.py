"""`gtcw explain`."""

import argparse
import os
import sys

from gtcw.cli.detect import add_detector, chosen_key, examine_as_asked
from gtcw.explanation import as_html, for_terminal
from gtcw.files import read_text, write_whole
from gtcw.mark.painting import paint
from gtcw.mark.sites import Sites
from gtcw.schemes.painting import paint_tokens
from gtcw.schemes.sites import SiteDraws


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the text to show, or - for standard input")
    add_detector(parser)
    parser.add_argument("--format", choices=("text", "html"), default="text")
    parser.add_argument("--output", metavar="FILE", help="write here instead of to standard output")
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto")


def run(arguments: argparse.Namespace) -> int:
    text = read_text(arguments.file)
    source, key = text.encode(), chosen_key(arguments)
    found, evidence = examine_as_asked(text, key, arguments)
    if isinstance(evidence.null, SiteDraws):
        paints = paint(Sites(evidence.ids, evidence.offsets, evidence.ends), key)
    else:
        paints = paint_tokens(evidence)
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
