"""Seeded fuzzing of what reads untrusted bytes: python -m tests.fuzz TARGET [SEED [ROUNDS]].

It caps its own memory, and the CPU time of each input, so that a hang or a blow-up is a failure.
"""

import random
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

from gtcw.errors import GtcwError
from gtcw.files import decode
from gtcw.generation.verbatim import Verbatim
from gtcw.grammar.profile import language_of_path
from gtcw.mark.fences import regions
from gtcw.mark.keys import Key, parse_keys
from gtcw.mark.sites import read_sites
from gtcw.mark.stream import open_stream
from gtcw.scanning.scanner import scan_text

MEMORY = 1 << 30
SECONDS_AN_INPUT = 10
LONG = 200_000  # bytes; anything quadratic in this many takes minutes

KEY = Key(bytes(range(32)), "test")
SAMPLES = {
    language_of_path(p): p.read_bytes() for p in sorted(Path(__file__).parent.glob("samples/inventory.*"))
}
SCRAPS = rb"""( ) [ ] { } < > << " ' ` \ / * /* */ // # ${ R"( r#" #[ @ . .. 1e+ 0x = => , ; : ? & ```
~~~ ```py if case <a <tool_call> {" secret= format= label= gtcw-key""".split()
SCRAPS += [
    b'"""',
    b"'''",
    b" ",
    b"\n",
    b"\r",
    b"\t",
    b"\\\n",
    b"\xff",
    b"\xc3",
    b"\xe4\xb8\xad",
    b"\xef\xbb\xbf",
]


def mutated(data, chance):
    for _ in range(chance.randint(1, 12)):
        place, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        put = chance.choice([chance.choice(SCRAPS), chance.randbytes(2), data[other : other + 40], b""])
        data = data[:place] + put + data[place + chance.choice([0, 1, 30]) :]
    return data


def repeated(data, chance):
    unit = b"".join(chance.choices(SCRAPS, k=chance.randint(1, 3)))
    return data[: chance.randint(0, len(data))] + unit * (LONG // len(unit))


def code(language, data, chance):
    """The lexer and the recogniser, on raw bytes, and then the whole scan."""
    sites = read_sites(data, language)
    assert ((sites.starts >= 0) & (sites.starts < sites.ends) & (sites.ends <= len(data))).all()
    assert not scan_text(data.decode(errors="replace"), KEY, language=language).findings


def fences(language, data, chance):
    data = b"Some prose.\n```%s\n%s\n```\n" % (language.encode(), data)
    bounds = [bound for region in regions(data) for bound in region[:2]]
    assert bounds == sorted(bounds)
    stream, verbatim = open_stream("markdown"), Verbatim("markdown", b"", data[:200])
    place, size = verbatim.first, chance.randint(1, 40) + len(data) // 20
    for start in range(0, len(data), size):
        verbatim.must_follow(place, data[start : start + size])
        place, (stream, _) = (
            verbatim.after(place, data[start : start + size]),
            stream.feed(data[start : start + size]),
        )


def keys(language, data, chance):
    with suppress(GtcwError):
        assert {key.secret for key in parse_keys(decode(data, "key"), "key")} == {KEY.secret}


def main(target, seed=0, rounds=40):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    chance, check = random.Random(int(seed)), {"code": code, "fences": fences, "keys": keys}[target]
    for language, sample in SAMPLES.items():
        for number in range(int(rounds)):
            change = mutated if number % 20 else repeated
            data = change(KEY.reveal().encode() if target == "keys" else sample, chance)
            print(language, number, data[-60:], flush=True)  # the last line names the culprit
            signal.setitimer(signal.ITIMER_PROF, SECONDS_AN_INPUT)  # whose signal ends the process
            check(language, data, chance)


if __name__ == "__main__":
    main(*sys.argv[1:])
