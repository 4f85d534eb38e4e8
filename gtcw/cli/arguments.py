"""Arguments that several commands share."""

import argparse
from collections.abc import Callable

from gtcw.errors import GtcwError
from gtcw.grammar.profile import language_of_path, profile_for, profile_of_rare_path


def add_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--key", metavar="FILE", help="the key file (default: GTCW_KEY, else your own)")


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", help="the language (default: from the file's extension)")


def add_model(parser: argparse.ArgumentParser) -> None:
    from gtcw.generation.loading import DEFAULT_MODEL, DTYPES

    parser.add_argument("--model", help=f"a model's name or path (default: GTCW_MODEL, else {DEFAULT_MODEL})")
    parser.add_argument("--device", help="such as cpu or cuda:0 (default: a GPU if there is one)")
    parser.add_argument("--dtype", choices=DTYPES, help="default: bfloat16 on a GPU, else float32")


def add_ray(add: Callable[..., argparse.Action]) -> None:
    add("--ray", metavar="ADDRESS", help="run on this Ray cluster; 'local' starts one on this machine")


def add_scheme(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheme", default="gtcw", help="see 'gtcw schemes' (default: gtcw)")
    parser.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="an option of the scheme"
    )


def scheme_options(arguments: argparse.Namespace) -> dict[str, str]:
    if bad := [option for option in arguments.option if "=" not in option]:
        raise GtcwError(f"--option takes NAME=VALUE, not {bad[0]!r}")
    return dict(option.split("=", 1) for option in arguments.option)


def language_of(arguments: argparse.Namespace, path: str | None) -> str:
    if arguments.lang:
        return profile_for(arguments.lang).name
    if language := language_of_path(path or ""):
        return language
    if profile := profile_of_rare_path(path or ""):
        return profile.name
    raise GtcwError("cannot tell the language: pass --lang, such as --lang python, or --lang text for prose")
