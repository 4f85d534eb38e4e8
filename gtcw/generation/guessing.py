"""Where an answer will stand, when a client does not say: its language and the text that it continues.

The scan goes by file name, so a wrong guess leaves a mark that is not found.
"""

import re
from collections import Counter
from collections.abc import Sequence

from gtcw.generation.draft import Surroundings
from gtcw.generation.infill import Gap, find_gap
from gtcw.grammar.lexemes import Role
from gtcw.grammar.profile import MARKDOWN, TEXT, find_profile, language_of_path, profiles
from gtcw.grammar.reader import OPENING, reader_for
from gtcw.grammar.recogniser import REJECTED
from gtcw.mark.fences import regions
from gtcw.mark.vocabulary import Vocabulary

# Ties go to the first, so a language comes before those that extend it.
_GUESSED = ("python", "javascript", "typescript", "tsx", "java", "go", "c", "cpp", "rust")
_LEXED_BYTES = 16_000
_SUFFIX_BYTES = 300
_READ_PIECES = 400
_REJECTION_COST = 3
_FIT_OF_TEXT = -20  # code that fits every grammar worse than this is read as words

# As assistants announce the current file: `// Path: src/a.ts`, `# a.py`, `<|file_sep|>a.go`, `+++++ a.rs`.
_FILE_HEADER = re.compile(
    r"(?:^(?:#+|//|--) ?|(?P<label>^(?:#+|//|--) ?(?:[Pp]ath|PATH): ?|^\+{5} |<\|?file_sep\|?>))"
    r"(?P<path>[\w@./\\-]+\.(?:[a-z][a-z0-9]{0,5}|[A-Z]{1,4}))\r?$",
    re.M,
)
_LAST_WORD = re.compile(rb"([\w.+#-]{1,200})\W{0,4}\Z")


def guess_language(prefix: bytes, suffix: bytes = b"") -> str:
    """The language whose grammar fits best around the gap."""
    # Lexing starts far back, to know what is a comment or a string; the grammar reads only what is near.
    text = OPENING + prefix[-_LEXED_BYTES:] + suffix[:_SUFFIX_BYTES]
    fits = {language: _fit(language, text) for language in _GUESSED}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > _FIT_OF_TEXT else TEXT


def _fit(language: str, text: bytes) -> int:
    reader = reader_for(language)
    lexemes, _ = reader.read(reader.lexer.cut(text)[-_READ_PIECES:])
    rejected = lexemes["signature"] == REJECTED
    return int(((lexemes["role"] == Role.WORD) & ~rejected).sum()) - _REJECTION_COST * int(rejected.sum())


def around_gap(gap: Gap, language: str | None = None) -> Surroundings:
    """`language` is for files that the prompt does not name."""
    prefix, suffix = gap.prefix.encode(), gap.suffix.encode()
    found = _named_language(gap.context.rstrip().rpartition("\n")[2]) or _named_language(gap.prefix)
    found = found or language or guess_language(prefix, suffix)
    others = "".join([gap.context, *(text for _, text in gap.files)])
    return Surroundings(found, prefix, others.encode() + suffix)


def _named_language(text: str) -> str | None:
    for header in reversed(list(_FILE_HEADER.finditer(text))):
        if language := language_of_path(header["path"]):
            return language
        if header["label"] or "/" in header["path"]:  # unlike a comment such as `# self.items`
            return TEXT
    return None


def around_chat(messages: Sequence[str], begun: str = "", language: str | None = None) -> Surroundings:
    """`language` is for fences that name none."""
    texts = [message.encode() for message in messages]
    return Surroundings(MARKDOWN, begun.encode(), b"\n".join(texts), language or _language_at_issue(texts))


def around_tokens(
    vocabulary: Vocabulary, tokens: Sequence[int], text: str, language: str | None = None
) -> Surroundings:
    """For a prompt that someone else has put together. `text` spells its control tokens too."""
    if found := find_gap(text):
        return around_gap(found[1], language)
    turn = max((place + 1 for place, token in enumerate(tokens) if token in vocabulary.special), default=0)
    asked, begun = (vocabulary.join(part).decode(errors="replace") for part in (tokens[:turn], tokens[turn:]))
    # Text before a control token makes it a chat.
    return around_chat([asked], begun, language) if asked else around_gap(Gap(begun), language)


def _language_at_issue(messages: Sequence[bytes]) -> str:
    """That of most of the code in a chat, else the last one that it names."""
    sizes: Counter[str] = Counter()
    for message in messages:
        prose = b""
        for start, end, fence in regions(message):
            if fence is None:
                prose = message[max(start, end - 200) : end]
            elif language := fence.language() if fence.tag else _language_of_file(prose):
                sizes[language] += end - start
    del sizes[TEXT]
    if sizes:
        return sizes.most_common(1)[0][0]
    titles = {profile.title: profile for profile in profiles().values()}
    words = re.findall(r"[\w+]+(?:\.\w+)?", b" ".join(messages)[-4000:].decode(errors="ignore"))
    for word in reversed(words):
        # In lower case, "go" and "c" are plain words.
        name = language_of_path(word) or (word if len(word) > 3 else TEXT)
        if (profile := titles.get(word) or find_profile(name)) and profile.wheel:
            return profile.name
    return TEXT


def _language_of_file(prose: bytes) -> str | None:
    word = _LAST_WORD.search(prose)
    return language_of_path(word[1].decode()) if word else None
