"""Every scheme by name. Importing this package loads none of them."""

import math
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gtcw.errors import GtcwError

if TYPE_CHECKING:
    from gtcw.mark.keys import Key
    from gtcw.schemes.scheme import Scheme

# A scheme is a function. Its keyword defaults are the options, and its docstring is the summary.
SCHEMES = {
    "gtcw": "gtcw.schemes.sites:gtcw",
    "gtcw-paper": "gtcw.schemes.paper:gtcw_paper",
    "kgw": "gtcw.schemes.catalogue:kgw",
    "unigram": "gtcw.schemes.catalogue:unigram",
    "sweet": "gtcw.schemes.catalogue:sweet",
    "ewd": "gtcw.schemes.catalogue:ewd",
    "stone": "gtcw.schemes.catalogue:stone",
    "ts": "gtcw.schemes.token_specific:ts",
    "sta-1": "gtcw.schemes.catalogue:sta_1",
    "sta-m": "gtcw.schemes.catalogue:sta_m",
    "dipmark": "gtcw.schemes.catalogue:dipmark",
    "unbiased": "gtcw.schemes.catalogue:unbiased",
    "aar": "gtcw.schemes.catalogue:aar",
    "gumbelsoft": "gtcw.schemes.catalogue:gumbelsoft",
    "exp": "gtcw.schemes.aligned:exp",
    "its": "gtcw.schemes.aligned:its",
    "synthid": "gtcw.schemes.catalogue:synthid",
    "symmark-series": "gtcw.schemes.symmark:series",
    "symmark-parallel": "gtcw.schemes.symmark:parallel",
    "symmark-hybrid": "gtcw.schemes.symmark:hybrid",
    "rerank": "gtcw.generation.rerank_scheme:rerank",
    "transformers": "gtcw.schemes.foreign.transformers:transformers",
    "vllm": "gtcw.schemes.foreign.vllm:vllm",
}


def builder_of(name: str) -> Any:
    if name not in SCHEMES:
        raise GtcwError(f"no scheme is named {name!r}; choose from {', '.join(SCHEMES)}")
    module, _, function = SCHEMES[name].partition(":")
    return getattr(import_module(module), function)


def load_scheme(name: str, options: Mapping[str, Any] | None = None) -> "Scheme":
    """Build a scheme. An option's value has the type of its default, or is text that spells one."""
    build = builder_of(name)
    settings = dict(build.__kwdefaults__ or {})
    for option, value in (options or {}).items():
        if option not in settings:
            raise GtcwError(f"{name} has no option {option!r}; it has {', '.join(settings) or 'none'}")
        settings[option] = _convert(option, value, type(settings[option]))
    try:
        scheme: Scheme = build(**settings)
    except GtcwError as error:
        raise GtcwError(f"{name}: {error}") from None
    scheme.name, scheme.options = name, settings
    return scheme


def _convert(option: str, value: Any, kind: type) -> Any:
    try:
        converted = kind(str(value))
        if kind is float and not math.isfinite(converted):
            raise ValueError
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise GtcwError(f"option {option} takes {wanted}, not {value!r}") from None
    return converted


def parse_options(pairs: Iterable[str]) -> dict[str, str]:
    """Read `name=value` pairs."""
    options = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise GtcwError(f"an option is written name=value, not {pair!r}")
        options[name.replace("-", "_")] = value
    return options


def fallback_scheme(key: "Key") -> "Scheme | None":
    """The scheme that `key` names for text with no grammar; None for the word-level form of our mark."""
    if key.fallback is None:
        return None
    from gtcw.schemes.fallback import load_fallback

    return load_fallback(key.fallback)
