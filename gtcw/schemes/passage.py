"""A text as a detector sees it: tokens located by byte, and on demand the model's view of them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from gtcw.errors import GtcwError, needs_extra
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.evidence import Integers
from gtcw.schemes.step import Logits, Sampling, Step

# Bounds the logits held at once: 1,024 rows of a 50,000-token vocabulary take 200 MB.
_REPLAY_TOKENS = 1024
_HUB = "hub:"


class Model(Protocol):
    """The part of an engine that replay needs."""

    name: str
    vocabulary: Vocabulary
    end_tokens: frozenset[int]
    context_length: int

    def encode(self, text: str, *, begin: bool = False) -> list[int]: ...

    def read(self, tokens: Sequence[int], first: int = 0) -> Logits:
        """The logits after each token from number `first` on."""


class ShortenedPrompt(Protocol):
    """A generator's prompt: the model saw `tokens`, and wrote the bytes `taken_back` before the text."""

    @property
    def tokens(self) -> Sequence[int]: ...

    @property
    def taken_back(self) -> bytes: ...


Prompt = str | Sequence[int] | ShortenedPrompt | None


def without_local_lookup(source: str) -> str:
    """`source`, such that a folder of the scanned repository cannot pose as a model on the hub."""
    return source if source.startswith((".", _HUB)) or Path(source).is_absolute() else _HUB + source


def model_file(source: str, name: str) -> Path:
    """A model's file, from its folder or from the hub."""
    if not source.startswith(_HUB) and Path(source).exists():
        return (Path(source) if Path(source).is_dir() else Path(source).parent) / name
    source = source.removeprefix(_HUB)
    with needs_extra("tokens"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    try:
        cached = try_to_load_from_cache(source, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, name))
    except Exception as error:  # the hub client's errors have no common base
        raise GtcwError(f"cannot get {name} of {source}: {str(error).splitlines()[0]}") from None


@lru_cache(maxsize=4)
def _load_backend(source: str) -> Any:
    with needs_extra("tokens"):
        import tokenizers
    is_file = not source.startswith(_HUB) and Path(source).is_file()
    path = source if is_file else str(model_file(source, "tokenizer.json"))
    try:
        return tokenizers.Tokenizer.from_file(path)
    except Exception as error:  # tokenizers raises plain exceptions
        raise GtcwError(f"cannot read the tokenizer {path}: {error}") from None


@lru_cache(maxsize=4)
def _vocabulary_of(backend: Any, added_tokens: int) -> Vocabulary:
    """Shared, as it costs as much as testing a hundred texts. A caller may add tokens in between."""
    return Vocabulary.from_tokenizer(backend)


class Tokenizer:
    """Made from a hub name, a folder, a tokenizer.json, or a tokenizer of `tokenizers` or `transformers`."""

    def __init__(self, source: Any) -> None:
        named = isinstance(source, str | Path)
        self.source: str | None = str(source) if named else getattr(source, "name_or_path", None)
        backend = _load_backend(str(source)) if named else getattr(source, "backend_tokenizer", source)
        if backend.truncation or backend.padding:  # a copy, since the original may be the caller's
            backend = type(backend).from_str(backend.to_str())
            backend.no_truncation()
            backend.no_padding()
        self.backend = backend

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return _vocabulary_of(self.backend, len(self.backend.get_added_tokens_decoder()))

    def split(self, text: str) -> tuple[Integers, Integers, Integers]:
        """The tokens of `text` read with plain line ends, and the bytes at which each starts and ends."""
        plain = text.replace("\r\n", "\n")
        encoding = self.backend.encode(plain, add_special_tokens=False)
        places = np.fromiter(chain.from_iterable(encoding.offsets), np.int64)
        if len(plain) != len(text) or not text.isascii():
            data = np.frombuffer(text.encode(), np.uint8)
            begins = np.append(data & 0xC0 != 0x80, True)
            begins[1:-1] &= (data[:-1] != ord("\r")) | (data[1:] != ord("\n"))
            places = np.flatnonzero(begins)[places]
        return np.array(encoding.ids, np.int64), places[0::2], places[1::2]


@dataclass(eq=False, repr=False)
class Passage:
    """What a detector was given. With no `model`, replay schemes read the text blind."""

    text: str
    language: str
    prompt: Prompt = None
    given_tokenizer: Tokenizer | None = None
    model: Model | None = None
    sampling: Sampling = field(default_factory=Sampling)

    @property
    def tokenizer(self) -> Tokenizer:
        assert self.given_tokenizer, "the detector has checked the scheme's needs"
        return self.given_tokenizer

    @cached_property
    def _joined(self) -> tuple[list[int], tuple[Integers, Integers, Integers]]:
        """The prompt's tokens and the text's. One token may span the join, so that is read again."""
        prompt, overlap = self.prompt, ""
        before: Any
        if isinstance(prompt, str):
            plain = prompt.replace("\r\n", "\n")
            before = self.model.encode(plain, begin=True) if self.model else self.tokenizer.split(plain)[0]
            if len(before) > 1 and plain.endswith(last := self.tokenizer.backend.decode([before[-1]], False)):
                before, overlap = before[:-1], last
        elif prompt is None or isinstance(prompt, Sequence):
            before = prompt or ()
        else:
            before, overlap = prompt.tokens, prompt.taken_back.decode(errors="ignore")
        tokens, offsets, ends = self.tokenizer.split(overlap + self.text)
        shift = len(overlap.encode())
        given = int(ends.searchsorted(shift, side="right")) if shift else 0
        own = tokens[given:], np.maximum(offsets[given:] - shift, 0), ends[given:] - shift
        return [*map(int, before), *tokens[:given].tolist()], own

    @property
    def prompt_tokens(self) -> list[int]:
        return self._joined[0]

    @property
    def split(self) -> tuple[Integers, Integers, Integers]:
        return self._joined[1]

    @property
    def tokens(self) -> Integers:
        return self.split[0]

    def steps(self) -> Iterator[Step]:
        """Replay the model: the step at which each token was chosen."""
        model = self.model
        assert model, "only a passage with a model can be replayed"
        history = list(self.prompt_tokens or model.encode("", begin=True) or sorted(model.end_tokens)[:1])
        first, tokens = len(history), history + self.tokens.tolist()
        if max(tokens) >= len(model.vocabulary):
            raise GtcwError(f"the tokenizer is not that of {model.name}")
        size = min(model.context_length, _REPLAY_TOKENS)
        while len(history) < len(tokens):
            # Later windows overlap by half, so that every token has a context.
            end = min(len(tokens) - 1, max(size, len(history) + size // 2))
            start = max(0, end - size)
            for logits in _replay(cast(Hashable, model), tuple(tokens[start:end]), len(history) - 1 - start):
                yield Step(logits, self.sampling, history, len(history) - first)
                history.append(tokens[len(history)])


@lru_cache(maxsize=1)
def _replay(model: Any, tokens: tuple[int, ...], first: int) -> Logits:
    """Cached, so that several schemes can read one text for the price of one."""
    logits: Logits = model.read(tokens, first)
    return logits
