"""Language profiles: the declarative files in grammars/, and finding one by name or file name."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from gtcw.errors import GtcwError

if TYPE_CHECKING:
    import tree_sitter

TEXT = "text"
MARKDOWN = "markdown"

# A wheel carries the profiles inside the package; a checkout keeps them at its top.
_SHIPPED = Path(__file__).with_name("profiles")
_FOLDER = _SHIPPED if _SHIPPED.is_dir() else Path(__file__).parents[2] / "grammars"


@dataclass(frozen=True)
class Literal:
    """A lexeme matched by `pattern`, where the look-behind `after` holds, and fed as `terminals`."""

    pattern: str
    terminals: str
    after: str = ""


@dataclass(frozen=True)
class BindingRule:
    """A name is bound where its neighbours and its signature are as listed."""

    before: str
    after: str = "ANY"
    admits: str = ""
    excludes: str = ""
    declares: bool = False


@dataclass(frozen=True, eq=False)
class Profile:
    """One language. docs/languages.md explains each field; lists of words are space-separated."""

    name: str
    title: str
    aliases: str = ""
    extensions: str = ""
    wheel: str = ""
    # Lexing
    blank: str = r"\s*+"
    comment: str = "(?!)"
    docstring: str = "(?!)"
    ignored: str = "(?!)"
    literals: Sequence[Literal] = ()
    number: str = ""
    terminals: Mapping[str, str] = field(default_factory=dict)
    compounds: str = "(?!)"
    not_operators: str = ""
    splits: str = ""
    soft_keywords: str = ""
    plain_names: str = ""
    # Recognising
    line_end: str = ""
    indented_blocks: bool = False
    insertions: Sequence[str] = ()
    stand_ins: str = ""
    statement_starts: Sequence[str] = ()
    never_starts: str = ""
    seeds: Sequence[str] = ()
    # Sites
    builtins: str = ""
    members: str = "."
    imports: str = ""
    bindings: Sequence[BindingRule] = ()

    def capsule(self) -> object:
        module, _, function = self.wheel.partition(":")
        return getattr(import_module(module), function)()

    def tree_sitter_language(self) -> "tree_sitter.Language":
        import tree_sitter

        return tree_sitter.Language(self.capsule())


@cache
def profiles() -> dict[str, Profile]:
    files = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(_FOLDER.glob("*.toml"))}

    def settings(name: str) -> dict[str, Any]:
        own = dict(files[name])
        parent = own.pop("extends", None)
        return (settings(parent) if parent else {}) | own

    def build(name: str) -> Profile:
        fields = settings(name)
        fields["literals"] = [Literal(**entry) for entry in fields.get("literals", ())]
        fields["bindings"] = [BindingRule(**entry) for entry in fields.get("bindings", ())]
        return Profile(name, **fields)

    return {name: build(name) for name in files}


@cache
def _names() -> dict[str, Profile]:
    """Every name, alias and extension (with its dot) of every profile."""
    return {
        word: profile
        for profile in profiles().values()
        for word in (profile.name, *profile.aliases.split(), *profile.extensions.split())
    }


def find_profile(name: str) -> Profile | None:
    return _names().get(name.lower())


def profile_for(name: str) -> Profile:
    """A language with a grammar, or any other that Pygments knows of, which is read word by word."""
    if profile := find_profile(name) or _rare_names().get(name.lower()):
        return profile
    raise GtcwError(f"unknown language {name!r}; choose one of: {', '.join(profiles())}")


def profile_of_rare_path(path: str) -> Profile | None:
    return _rare_names().get(PurePath(path).suffix.lower())


@cache
def _rare_names() -> dict[str, Profile]:
    from pygments.lexers import get_all_lexers

    names: dict[str, Profile] = {}
    for title, aliases, patterns, _ in get_all_lexers(plugins=False):
        if aliases:
            ours = next(filter(None, map(find_profile, aliases)), None)
            profile = ours or Profile(aliases[0], title)
            for word in (*aliases, *(pattern[1:] for pattern in patterns if pattern.startswith("*."))):
                names.setdefault(word, profile)
    return names


def language_of_path(path: str | PurePath) -> str | None:
    profile = find_profile(PurePath(path).suffix)
    return profile.name if profile else None
