"""docs/format.md, in plain Python. Of the product it uses only the parsed profiles and the raw LR tables."""

import hmac
import re
from functools import cache
from typing import NamedTuple
from zlib import crc32

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from gtcw.grammar.profile import profiles
from gtcw.grammar.tables import Tables

WORD = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+"
NUMBER = r"(?:(?<![\w)\]])\.)?\d(?:[eEpP][+-]|\w++|\.(?!\.)|'(?=\w))*+"
PROSE = rb"(?:[A-Za-z]++|[\xc4-\xe1][\x80-\xbf]*+)++|[\xe3-\xed][\x80-\xbf]*+"
BITS = ["identifier", "number", "==", "statement", "(", ".", ",", "=", ")", "]", ":"]
W = [pow(0x9E3779B97F4A7C15, i + 1, 2**64) for i in range(15)]
IDENTIFIER, REFUSED = ((1,),), 2048


class Code(NamedTuple):
    text: str  # or NUMBER or STRING
    head: int
    is_name: bool
    signature: int


class Language:
    def __init__(self, profile):
        self.profile, self.tables = profile, Tables(profile.capsule())
        self.spellings = (self.tables.spelled_out | set(profile.terminals)) - set(profile.plain_names.split())
        self.step = cache(self._step)
        self.start = frozenset().union(*map(self.grow, profile.seeds))

    def readings(self, names):
        reading = tuple(self.tables.ids.get(name) for name in names.split())
        return [reading] if reading and all(reading) else []

    def readings_of(self, text, is_word):
        if text not in self.spellings:
            return [IDENTIFIER] if is_word else []
        found = self.readings(self.profile.terminals.get(text, "")) or self.readings(text)
        if re.match("[A-Za-z_]", text) and (text in self.profile.soft_keywords.split() or not found):
            found.append(IDENTIFIER)
        return found + (self.readings(" ".join(text)) if text in self.profile.splits.split() else [])

    def _step(self, stack, terminal):
        if not (index := self.tables.row(stack[-1]).cells.get(terminal)):
            return set()
        shifts, reductions = self.tables.actions(index)
        found = {(*stack, state) for state in shifts}
        for symbol, length in reductions:
            below = stack[: max(0, len(stack) - length)]
            if below and below[-1] and (state := self.tables.row(below[-1]).cells.get(symbol)):
                found |= self.step((*below, state), terminal)
        return found

    def feed(self, stacks, readings):
        found = set()
        for reading in readings:
            now = stacks
            for terminals in reading:
                now = {new for stack in now for terminal in terminals for new in self.step(stack, terminal)}
            found |= now
        return found

    def admits(self, stacks, name):
        return bool(self.feed(stacks, self.readings(name)))

    def may_start(self, stack):
        never, entries = self.profile.never_starts.split(), self.profile.statement_starts
        return not any(self.admits([stack], name) for name in never) and any(
            all(self.admits([stack], name) for name in entry.split()) for entry in entries
        )

    def grow(self, seed):
        stacks = {(0, 1)}
        for word in seed.split():
            stacks = self.feed(stacks, self.readings(word) or self.readings_of(word, word.isalpha()))
        return stacks

    def settle(self, stacks):
        stacks = [stack for stack in stacks if len(stack) <= 48]
        kept = {stack for stack in stacks if not self.may_start(stack) or self.admits([stack], ",")}
        if not kept:
            return self.start
        kept |= self.start if any(map(self.may_start, stacks)) else set()
        return frozenset(sorted(kept, key=lambda stack: (len(stack), stack))[:64])

    def signature(self, stacks):
        if stacks == self.start or any(map(self.may_start, stacks)):
            return 8
        names = [self.profile.number if name == "number" else name for name in BITS]
        return sum(1 << bit for bit, name in enumerate(names) if bit != 3 and self.admits(stacks, name))

    def after_line_break(self, stacks):
        ended = self.feed(stacks, self.readings(self.profile.line_end))
        return stacks if not ended else self.start if self.profile.indented_blocks else self.settle(ended)

    def take(self, stacks, opened, text, readings, is_word):
        """Steps 2, 3 and 5: the signature and the next set, or None if the lexeme is refused."""
        profile, signed, fed = self.profile, stacks, self.feed(stacks, readings)
        insertions = [reading for names in profile.insertions for reading in self.readings(names)]
        if (not fed or text == "}") and (inserted := self.feed(stacks, insertions)):
            signed = self.settle(inserted)
            fed |= self.feed(signed, readings)
        if not fed and text not in ("{", "}"):
            stand_ins = [reading for name in profile.stand_ins.split() for reading in self.readings(name)]
            fed = self.feed(stacks, [reading for reading in stand_ins if is_word or 1 not in reading[0]])
        if not fed:
            return None
        if text in ("(", "[", "{"):
            opened.append((fed, text == "{" and not profile.indented_blocks))
            fed = {stack[-1:] for stack in fed}
        elif text in (")", "]", "}"):
            outer = opened.pop()[0] if opened else ()
            as_empty = self.feed(outer, readings) if any(stack[0] == 0 for stack in fed) else set()
            fed = {old[:-1] + new for old in outer for new in fed if old[-1] == new[0]} | as_empty
        return self.signature(signed), self.settle(fed)

    def cut(self, source):
        """Each lexeme's kind, its bytes and whether it starts a line. Literals are numbered."""
        p = self.profile
        operators = {text for text in self.spellings if re.fullmatch(r"[-+*/%&|^~!<>=.:?@]{2,}", text)}
        operators = sorted(operators - set(p.not_operators.split()), key=len, reverse=True)
        plain = [literal.pattern for literal in p.literals if not literal.after]
        order = [p.compounds, WORD + "(?![\"'#])", r"[(),;{}\]]", p.comment, p.ignored, *plain, WORD, NUMBER]
        order += [*map(re.escape, operators), r"[\s\S]", r"\Z"]
        guarded = [f"{one.after}{p.blank}(?:{one.pattern})|" for one in p.literals if one.after]
        kinds = {"comment": p.comment, "ignored": p.ignored, "docstring": p.docstring, "number": NUMBER}
        kinds |= {number: literal.pattern for number, literal in enumerate(p.literals)}
        for piece in re.findall(f"{''.join(guarded)}{p.blank}(?:{'|'.join(order)})".encode(), b"\n" + source):
            blank = re.match(p.blank.encode(), piece)[0]
            starts_line = bool(re.search(rb"[\r\n]", re.sub(rb"\\(?:\r\n?|\n)", b"", blank)))
            fitting = (kind for kind in kinds if re.compile(kinds[kind].encode()).match(piece, len(blank)))
            kind = next(fitting, "spelled")
            if piece != blank:
                yield 0 if kind == "docstring" and not starts_line else kind, piece[len(blank) :], starts_line

    def read(self, source):
        """The code lexemes, and the words of prose."""
        p, code, prose, stacks, opened = self.profile, [], [], self.start, []
        for kind, data, starts_line in self.cut(source):
            stacks = self.after_line_break(stacks) if starts_line else stacks
            if kind == "comment" or (kind == "docstring" and self.signature(stacks) == 8):
                prose += re.findall(PROSE, data)
            if kind in ("comment", "ignored"):
                continue
            is_word = is_name = False
            if kind == "number":
                text, readings = "NUMBER", self.readings(p.number)
                head = data.lower().lstrip(b"0").split(b".")[0][:4]
            elif kind == "spelled":
                data = re.sub(rb"[\xc2\xc3].|\xef\xbf\xbd", b"", data) or b"_"
                text, is_word = data.decode("latin-1"), bool(re.match(WORD.encode(), data))
                readings, head = self.readings_of(text, is_word), data[:4] if is_word else data
                is_free = text not in self.spellings or text in p.soft_keywords.split()
                is_name = is_word and is_free and text not in p.builtins.split()
            else:
                literal = p.literals[0 if kind == "docstring" else kind]
                text, readings, head = "STRING", self.readings(literal.terminals), b'"'
            taken = self.take(stacks, opened, text, readings, is_word)
            if not taken:
                while opened and not opened[-1][1]:
                    opened.pop()
                again = self.after_line_break(self.start) if starts_line else self.start
                taken = REFUSED, (self.take(again, opened, text, readings, is_word) or (0, self.start))[1]
            signature, stacks = taken
            if kind != "docstring":
                code.append(Code(text, crc32(head), is_name, signature))
        return code, prose

    def is_bound(self, code, at, locals_):
        p, name = self.profile, code[at]

        def fits(lexeme, listed):
            spelt = (
                ["NAME"] if lexeme.is_name else [lexeme.text, "NAME" * (lexeme.text in p.builtins.split())]
            )
            return bool({"ANY", *spelt} & set(listed.split()))

        def meets(rule):
            wanted, unwanted = (
                {BITS.index(bit) for bit in bits.split()} for bits in (rule.admits, rule.excludes)
            )
            has = {bit for bit in range(11) if name.signature >> bit & 1}
            follows = fits(code[at - 1], rule.after) if at else rule.after == "ANY"
            signed = wanted <= has and not has & (unwanted and unwanted | {3})
            return follows and signed and fits(code[at + 1], rule.before)

        starts = [lexeme.text for lexeme in code[max(0, at - 47) : at + 1] if lexeme.signature == 8]
        return (
            "a" <= name.text[0] <= "z"
            and name.signature != REFUSED
            and at + 1 < len(code)
            and any(map(meets, p.bindings))
            and name.text not in locals_[max(0, at - 48) : at]
            and not set(starts[-1:]) & set(p.imports.split())
        )

    def sums(self, source):
        code, prose = self.read(source)
        yield from prose_sums(prose)
        locals_, shapes = [], [0] * 6
        for at, lexeme in enumerate(code):
            is_local = lexeme.is_name and not (at and code[at - 1].text in self.profile.members.split())
            if is_local and self.is_bound(code, at, locals_):
                last = [crc32(name.encode("latin-1")) for name in locals_[-48:] if name][-1:]
                context = W[1] * shapes[-1] + W[2] * shapes[-2] + W[3] * sum(last)
                whole = lexeme.text.encode("latin-1")
                first_word = re.match(rb"[a-z\x80-\xff]*", whole)[0]
                yield 2, context + W[0] * crc32(first_word)
                if first_word != whole:
                    yield 1, context + W[0] * crc32(whole)
            locals_.append(lexeme.text if is_local else None)
            if lexeme.text in (",", ";", ")") or (lexeme.text == "(" and not lexeme.signature & 32):
                continue
            stable = 0 if lexeme.text in ("]", "}") else lexeme.signature & 0b1000111111
            shapes.append((1 if is_local else lexeme.head) + (stable == 8) * 2**35)
            if lexeme.signature != REFUSED:
                yield 0, sum(W[i] * shapes[-1 - i] for i in range(7)) + W[14] * 2**32 * stable


def prose_sums(words):
    heads = [0, 0, 0, *(crc32(word.decode().lower()[:4].encode()) for word in words)]
    return [(3, sum(W[i] * heads[at - i] for i in range(4))) for at in range(3, len(heads))]


def stretches(markdown):
    marker, language, lines = None, "text", []
    for line in markdown.splitlines(keepends=True):
        fence = re.fullmatch(rb"[ \t]*(`{3,}+|~{3,}+)([^`\r\n]*)[\r\n]*", line)
        info = fence and fence[2].decode().strip(" \t{.").lower()
        if not fence or (marker and (info or not fence[1].startswith(marker))):
            lines.append(line)
            continue
        yield b"".join(lines), language
        marker, tag, lines = None if marker else fence[1], re.match(r"[\w+#]*", info)[0], []
        named = [
            one.name for one in profiles().values() if one.wheel and tag in (one.name, *one.aliases.split())
        ]
        language = named[0] if named else "text"
    yield b"".join(lines), language


language_of = cache(lambda name: Language(profiles()[name]))


def digests(source, language):
    if language == "markdown":
        return [digest for stretch in stretches(source) for digest in digests(*stretch)]
    sums = prose_sums(re.findall(PROSE, source)) if language == "text" else language_of(language).sums(source)
    return [(4 * total + channel) % 2**64 for channel, total in sums]


def green(secret, digest):
    cipher = Cipher(algorithms.AES(hmac.digest(secret, b"gtcw format 1 sites", "sha256")), modes.ECB())
    bits = int.from_bytes(cipher.encryptor().update(digest.to_bytes(16, "little"))[:8], "little")
    return (bits % 2 ** (1, 4, 16, 1)[digest % 4]).bit_count()
