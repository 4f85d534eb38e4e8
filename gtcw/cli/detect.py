"""`gtcw detect`."""

import argparse
import json
import sys

from gtcw.cli.arguments import add_key, add_language, language_of, scheme_options
from gtcw.cli.schemes import add_scheme_arguments, chosen_scheme
from gtcw.detection import examine
from gtcw.files import read_text
from gtcw.grammar.profile import profile_for, profiles
from gtcw.mark.keys import Key
from gtcw.mark.verdict import DEFAULT_ALPHA, Detection, Verdict
from gtcw.schemes.evidence import Evidence


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the text to test, or - for standard input")
    add_detector(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def add_detector(parser: argparse.ArgumentParser) -> None:
    add_language(parser)
    add_key(parser)
    parser.add_argument(
        "--alpha", type=float, default=DEFAULT_ALPHA, help="say 'marked' below this p-value (default: 1e-4)"
    )
    add_scheme_arguments(parser)
    add = parser.add_argument_group("how the text was written, for schemes that rerun the model").add_argument
    add("--model", help="its name or folder (default: GTCW_MODEL)")
    add("--prompt", "--prefix", metavar="FILE", help="the file that the text continues")
    add("--instruction", metavar="TEXT", help="the instruction that it answers")
    add("--temperature", type=float, default=1.0, help="for the unbiased scheme (default: 1)")
    add("--top-p", type=float, default=1.0, help="likewise (default: 1)")
    add("--top-k", type=int, default=0, help="likewise (default: all tokens)")


def chosen_key(arguments: argparse.Namespace) -> Key:
    return chosen_scheme(arguments).load_keys(arguments.key)[0]


def examine_as_asked(text: str, key: Key, arguments: argparse.Namespace) -> tuple[Detection, Evidence]:
    language = profile_for(language_of(arguments, arguments.file))
    if language.name not in profiles():
        print(f"There is no grammar for {language.title}, so it is read word by word.", file=sys.stderr)
    names = ("alpha", "scheme", "tokenizer", "model", "instruction", "temperature", "top_p", "top_k")
    return examine(
        text,
        key=key,
        lang=language.name,
        options=scheme_options(arguments),
        prefix=read_text(arguments.prompt) if arguments.prompt else None,
        **{name: getattr(arguments, name) for name in names},
    )


def run(arguments: argparse.Namespace) -> int:
    found, _ = examine_as_asked(read_text(arguments.file), chosen_key(arguments), arguments)
    print(json.dumps(found.to_json()) if arguments.format == "json" else found.describe())
    return int(found.verdict is Verdict.MARKED)
