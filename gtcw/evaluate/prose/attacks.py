"""Edits that prose meets after it is written. A text's random choices depend on it and the seed alone."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from gtcw.errors import GtcwError
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.aides import load_aide
from gtcw.evaluate.prose.memo import Memo

DELETION, SUBSTITUTION, COPY_PASTE, BACK_TRANSLATION, PARAPHRASE = PROSE_EDITS = (
    "deletion",
    "substitution",
    "copy-paste",
    "back-translation",
    "paraphrase",
)
DELETED_SHARE, SUBSTITUTED_SHARE, PASTED_SHARE = 0.3, 0.5, 0.25

SUBSTITUTER = "distilbert/distilbert-base-uncased"
TRANSLATOR = "google-t5/t5-small"  # translates only out of English
REWRITER = "google/flan-t5-base"
# Each step: a model, its prompt, and the number of tokens in a row that it may not copy (0 for any).
_ROUTES = {
    BACK_TRANSLATION: (
        (TRANSLATOR, "translate English to French: {}", 0),
        (REWRITER, "Translate French to English: {}", 0),
    ),
    # Left alone, so small a model copies.
    PARAPHRASE: ((REWRITER, "{}\n\nWrite a paraphrase of the sentence above in other words.", 5),),
}

_SPACED_WORD = re.compile(r"\s*\S+")
_WORD = re.compile(r"(?<![\w'’])[A-Za-z]+(?![\w'’])")
# These models drop the rest of a longer input.
_SENTENCE = re.compile(r"(?:\S+\s+){0,39}?\S*[.!?][\"”]?(?!\S)|\S+(?:\s+\S+){0,39}")
_SUBSTITUTES = 8
_TEXTS_A_ROUND = 4  # for each place in a batch


class Substitutes(NamedTuple):
    """Words that could stand for `text[start:end]`, the best first."""

    start: int
    end: int
    words: list[str]


def edit_prose(
    name: str, texts: Sequence[str], hardware: Hardware, *, humans: Sequence[str] = (), seed: int = 0
) -> list[str]:
    """`humans` are the texts to paste into."""
    if name not in PROSE_EDITS:
        raise GtcwError(f"no edit of prose is named {name!r}; choose from {', '.join(PROSE_EDITS)}")
    if name in _ROUTES:
        return _by_sentence(name, texts, hardware)
    chances = [random.Random(f"{seed} {text}") for text in texts]
    if name == SUBSTITUTION:
        return list(map(_substitute, texts, chances, substitutes(texts, hardware)))
    return list(map(_delete if name == DELETION else partial(_paste, humans=humans), texts, chances))


def stored_edits(
    memo: Memo, name: str, texts: Sequence[str], hardware: Hardware | None, humans: Sequence[str], seed: int
) -> list[str | None]:
    """`edit_prose` of the texts that `memo` lacks. Without `hardware`, None for those that need a model."""
    wanted, used = [(name, seed, text) for text in texts], hardware or Hardware()
    if hardware or name in (DELETION, COPY_PASTE):
        memo.fill(
            wanted,
            lambda some: edit_prose(name, [text for *_, text in some], used, humans=humans, seed=seed),
            _TEXTS_A_ROUND * used.batch_size,
        )
    return [memo.get(inputs) for inputs in wanted]


def _delete(text: str, chance: random.Random) -> str:
    words = _SPACED_WORD.findall(text)
    deleted = set(chance.sample(range(len(words)), round(DELETED_SHARE * len(words))))
    return "".join(word for place, word in enumerate(words) if place not in deleted)


def _paste(text: str, chance: random.Random, humans: Sequence[str]) -> str:
    others = [human for human in humans if human != text]
    words = " ".join(chance.sample(others, len(others))).split()
    wanted = round(len(text.split()) * (1 / PASTED_SHARE - 1))
    if len(words) < wanted:
        raise GtcwError(f"copy-paste needs {wanted} words of human text and has {len(words)}: use more tasks")
    place = chance.randint(0, wanted)
    return " ".join([*words[:place], text.strip(), *words[place:wanted]])


def _substitute(text: str, chance: random.Random, offered: Sequence[Substitutes]) -> str:
    count = min(len(offered), round(SUBSTITUTED_SHARE * len(text.split())))
    for start, end, words in sorted(chance.sample(offered, count), reverse=True):
        text = text[:start] + words[0] + text[end:]
    return text


def substitutes(texts: Sequence[str], hardware: Hardware) -> list[list[Substitutes]]:
    """For each word that the model knows. It sees the word unmasked, so it offers ones of like meaning."""
    sentences = _sentences(texts)
    offers = dict(zip(sentences, _substitutes_in(sentences, hardware), strict=True))
    return [
        [
            Substitutes(sentence.start() + start, sentence.start() + end, words)
            for sentence in _SENTENCE.finditer(text)
            for start, end, words in offers[sentence[0]]
        ]
        for text in texts
    ]


def _substitutes_in(sentences: Sequence[str], hardware: Hardware) -> Iterator[list[Substitutes]]:
    model, tokenizer = load_aide("AutoModelForMaskedLM", SUBSTITUTER, hardware)
    for batch, inputs in _batches(sentences, tokenizer, hardware, return_offsets_mapping=True):
        logits = model(inputs.input_ids.to(model.device), inputs.attention_mask.to(model.device)).logits
        rankings = logits.topk(4 * _SUBSTITUTES).indices.tolist()
        for sentence, spans, ranked in zip(batch, inputs.offset_mapping.tolist(), rankings, strict=True):
            by_span = dict(zip(map(tuple, spans), ranked, strict=True))
            yield [
                Substitutes(*word.span(), words)
                for word in _WORD.finditer(sentence)
                if (words := _others(word[0], tokenizer.convert_ids_to_tokens(by_span.get(word.span(), []))))
            ]


def _others(word: str, offered: Sequence[str]) -> list[str]:
    cased = str.capitalize if word[0].isupper() else str
    return [cased(one) for one in offered if _WORD.fullmatch(one) and one != word.lower()][:_SUBSTITUTES]


def _by_sentence(name: str, texts: Sequence[str], hardware: Hardware) -> list[str]:
    # Given a scrap, a model makes something up.
    sentences = originals = [sentence for sentence in _sentences(texts) if len(sentence.split()) > 2]
    for model, prompt, uncopied in _ROUTES[name]:
        prompts = [prompt.format(sentence) for sentence in sentences]
        sentences = list(_answers(model, prompts, uncopied, hardware))
    edited = dict(zip(originals, sentences, strict=True))
    return [_SENTENCE.sub(lambda sentence: edited.get(sentence[0], sentence[0]), text) for text in texts]


def _answers(name: str, prompts: Sequence[str], uncopied: int, hardware: Hardware) -> Iterator[str]:
    model, tokenizer = load_aide("AutoModelForSeq2SeqLM", name, hardware)
    from gtcw.evaluate.prose.greedy import greedy_answers  # needs what `load_aide` has checked for

    for _, inputs in _batches(prompts, tokenizer, hardware):
        tokens = greedy_answers(model, inputs.to(model.device).input_ids, inputs.attention_mask, uncopied)
        yield from tokenizer.batch_decode(tokens, skip_special_tokens=True)


def _sentences(texts: Sequence[str]) -> list[str]:
    """Each once, the shortest first, so that batches need little padding."""
    found = {sentence for text in texts for sentence in _SENTENCE.findall(text)}
    return sorted(found, key=lambda sentence: (len(sentence), sentence))


def _batches(
    texts: Sequence[str], tokenizer: Any, hardware: Hardware, **options: bool
) -> Iterator[tuple[Sequence[str], Any]]:
    for start in range(0, len(texts), hardware.batch_size):
        batch = texts[start : start + hardware.batch_size]
        yield batch, tokenizer(batch, padding=True, truncation=True, return_tensors="pt", **options)
