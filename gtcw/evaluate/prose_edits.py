"""Edits that prose meets after it is written. A text's random choices depend on it and the seed alone."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from gtcw.errors import GtcwError, needs_extra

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
_SENTENCES_A_BATCH = 32


class Substitutes(NamedTuple):
    """Words that could stand for `text[start:end]`, the best first."""

    start: int
    end: int
    words: list[str]


def edit_prose(name: str, texts: Sequence[str], *, humans: Sequence[str] = (), seed: int = 0) -> list[str]:
    """`humans` are the texts to paste into."""
    if name not in PROSE_EDITS:
        raise GtcwError(f"no edit of prose is named {name!r}; choose from {', '.join(PROSE_EDITS)}")
    if name in _ROUTES:
        return _by_sentence(name, texts)
    edit = {DELETION: _delete, SUBSTITUTION: _substitute}.get(name) or partial(_paste, humans=humans)
    return [edit(text, random.Random(f"{seed} {text}")) for text in texts]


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


def _substitute(text: str, chance: random.Random) -> str:
    offered = substitutes(text)
    count = min(len(offered), round(SUBSTITUTED_SHARE * len(text.split())))
    for start, end, words in sorted(chance.sample(offered, count), reverse=True):
        text = text[:start] + words[0] + text[end:]
    return text


def substitutes(text: str) -> list[Substitutes]:
    """For each word that the model knows. It sees the word unmasked, so it offers ones of like meaning."""
    return [offer for sentence in _SENTENCE.finditer(text) for offer in _substitutes_in(sentence)]


def _substitutes_in(sentence: re.Match[str]) -> Iterator[Substitutes]:
    tokenizer, model = _load(SUBSTITUTER, "AutoModelForMaskedLM")
    inputs = tokenizer(sentence[0], truncation=True, return_offsets_mapping=True, return_tensors="pt")
    ranked = model(input_ids=inputs.input_ids).logits[0].topk(4 * _SUBSTITUTES).indices.tolist()
    by_span = dict(zip(map(tuple, inputs.offset_mapping[0].tolist()), ranked, strict=True))
    for word in _WORD.finditer(sentence[0]):
        others = tokenizer.convert_ids_to_tokens(by_span.get(word.span(), []))
        cased = str.capitalize if word[0][0].isupper() else str
        if words := [cased(other) for other in others if _WORD.fullmatch(other) and other != word[0].lower()]:
            start = sentence.start()
            yield Substitutes(start + word.start(), start + word.end(), words[:_SUBSTITUTES])


def _by_sentence(name: str, texts: Sequence[str]) -> list[str]:
    found = {sentence for text in texts for sentence in _SENTENCE.findall(text)}
    # Given a scrap, a model makes something up.
    sentences = originals = sorted((one for one in found if len(one.split()) > 2), key=lambda s: (len(s), s))
    for model, prompt, uncopied in _ROUTES[name]:
        sentences = list(_answers(model, [prompt.format(sentence) for sentence in sentences], uncopied))
    edited = dict(zip(originals, sentences, strict=True))
    return [_SENTENCE.sub(lambda sentence: edited.get(sentence[0], sentence[0]), text) for text in texts]


def _answers(name: str, prompts: Sequence[str], uncopied: int) -> Iterator[str]:
    tokenizer, model = _load(name, "AutoModelForSeq2SeqLM")
    for start in range(0, len(prompts), _SENTENCES_A_BATCH):
        batch = prompts[start : start + _SENTENCES_A_BATCH]
        inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        limit = inputs.input_ids.shape[1] * 3 // 2
        tokens = model.generate(**inputs, max_new_tokens=limit, encoder_no_repeat_ngram_size=uncopied)
        yield from tokenizer.batch_decode(tokens, skip_special_tokens=True)


@lru_cache(maxsize=2)
def _load(name: str, kind: str) -> tuple[Any, Any]:
    with needs_extra("generate"):
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, kind).from_pretrained(name)
    return transformers.AutoTokenizer.from_pretrained(name), model.requires_grad_(False)
