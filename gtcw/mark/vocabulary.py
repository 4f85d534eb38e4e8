"""A model's vocabulary as a table of bytes."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gtcw.errors import GtcwError


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """The exact bytes of each token id, since a token may hold half a character.

    Control tokens, listed in `special`, and ids past the tokenizer's last have no bytes.
    """

    pieces: tuple[bytes, ...]
    special: frozenset[int]

    def __len__(self) -> int:
        return len(self.pieces)

    def spell(self, text: bytes) -> list[int]:
        """Tokens for a few bytes in the middle of a text, each the longest that fits."""
        tokens = []
        while text:
            size = next(size for size in range(len(text), 0, -1) if text[:size] in self._by_piece)
            tokens.append(self._by_piece[text[:size]])
            text = text[size:]
        return tokens

    @cached_property
    def _by_piece(self) -> dict[bytes, int]:
        return {piece: token for token, piece in enumerate(self.pieces)}

    def join(self, tokens: Iterable[int]) -> bytes:
        return b"".join(map(self.pieces.__getitem__, tokens))

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, width: int = 0) -> "Vocabulary":
        """Read a tokenizer of `tokenizers` or `transformers`, padded to the `width` of the logits."""
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        decoder = json.loads(backend.decoder.__getstate__()) if backend.decoder else {}
        steps = {step.get("type") for step in decoder.get("decoders", [decoder])}
        if "ByteLevel" in steps:
            to_bytes = _byte_level
        elif steps & {"ByteFallback", "Metaspace"}:
            to_bytes = _byte_fallback
        else:
            raise GtcwError("the tokenizer is neither byte-level nor byte-fallback, so it cannot write code")
        ids = backend.get_vocab(with_added_tokens=True)
        added = backend.get_added_tokens_decoder()
        pieces = [b""] * max(width, max(ids.values()) + 1)
        for text, token in ids.items():
            if token not in added:
                pieces[token] = to_bytes(text)
            elif not added[token].special:
                pieces[token] = _byte_fallback(text)
        return cls(tuple(pieces), frozenset(token for token in added if added[token].special))


# Byte-level vocabularies spell the bytes that do not print as the characters from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
_TO_LATIN_1 = {256 + rank: byte for rank, byte in enumerate(_UNPRINTABLE)}


def _byte_level(text: str) -> bytes:
    return text.translate(_TO_LATIN_1).encode("latin-1", "replace")


def _byte_fallback(text: str) -> bytes:
    if re.fullmatch(r"<0x[0-9A-F]{2}>", text):
        return bytes.fromhex(text[3:5])
    return text.replace("\u2581", " ").encode()
