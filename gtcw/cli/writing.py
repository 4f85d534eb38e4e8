"""The arguments that say how a model writes, for `generate` and `serve`."""

import argparse

from gtcw.cli.arguments import add_scheme, scheme_options
from gtcw.generation.request import Request
from gtcw.generation.tuning import STRENGTHS, WRITERS


def add_writing(parser: argparse.ArgumentParser) -> None:
    add_scheme(parser)
    parser.add_argument("--strength", choices=STRENGTHS, default="balanced")
    parser.add_argument(
        "--writer", choices=WRITERS, help="default: renaming for balanced code, else lookahead"
    )


def request_of(arguments: argparse.Namespace, language: str) -> Request:
    """A request with these settings and no prompt yet."""
    return Request(
        language,
        scheme=arguments.scheme,
        options=scheme_options(arguments),
        strength=arguments.strength,
        writer=arguments.writer,
        temperature=arguments.temperature,
        max_tokens=arguments.max_tokens,
    )
