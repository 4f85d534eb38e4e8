"""`gtcw detect`."""

import argparse
import json

from gtcw.cli.arguments import add_key, add_language, language_of
from gtcw.detection import detect
from gtcw.files import read_text
from gtcw.mark.keys import Key
from gtcw.mark.verdict import DEFAULT_ALPHA, Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the text to test, or - for standard input")
    add_language(parser)
    add_key(parser)
    parser.add_argument(
        "--alpha", type=float, default=DEFAULT_ALPHA, help="say 'marked' below this p-value (default: 1e-4)"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    text = read_text(arguments.file)
    language = language_of(arguments, arguments.file)
    found = detect(text, key=Key.load(arguments.key), lang=language, alpha=arguments.alpha)
    print(json.dumps(found.to_json()) if arguments.format == "json" else found.describe())
    return int(found.verdict is Verdict.MARKED)
