"""Names, with a scripted model whose preferences are known."""

import re

import numpy as np
import pytest

import gtcw
from gtcw.mark.vocabulary import Vocabulary

NAMES = ["acc", "out", "res", "tally", "summed", "amount", "value", "answer"]
KEYS = [gtcw.Key(bytes([n]) * 32) for n in range(12)]


class ScriptedEngine:
    """Writes `script`, whose NAME is `own`, or at a regret of 3 any of `NAMES`."""

    name, context_length, end_tokens = "scripted", 1000, frozenset({0})

    def __init__(self, script, own, after_other=None):
        self.script = re.findall(r" ?\w+|[\s\S]", script)
        self.after_other = re.findall(r" ?\w+|[\s\S]", after_other or script)
        self.own = own
        names = [blank + name for name in (own, *NAMES) for blank in ("", " ")]
        self.pieces = ["", *dict.fromkeys([*self.script, *self.after_other, *names])]
        self.vocabulary = Vocabulary(tuple(map(str.encode, self.pieces)), frozenset({0}))

    def encode(self, text, begin=False):
        return [0]

    def chat_prompt(self, messages):
        return None

    def open(self, prompt):
        tree = Paths()
        return tree, self.logits([])[None]

    def step(self, work):
        for tree, rows in work:
            tree.paths = [[*tree.paths[row.parent], self.pieces[row.token]] for row in rows]
        return [np.stack([self.logits(path) for path in tree.paths]) for tree, _ in work]

    def logits(self, path):
        script = self.after_other if set(map(str.strip, path)) & set(NAMES) else self.script
        wanted = script[len(path)] if len(path) < len(script) else ""
        logits = np.full(len(self.pieces), -50, np.float32)
        if "NAME" in wanted:
            logits[[self.pieces.index(wanted.replace("NAME", name)) for name in NAMES]] = -3
        logits[self.pieces.index(wanted.replace("NAME", self.own))] = 0
        return logits


class Paths:
    paths = ((),)

    def close(self):
        pass


def written(engine, writer="lookahead", prefix="def f(items):\n    ", instruction=None):
    settings = {"lang": "python", "prefix": prefix, "model": engine, "writer": writer}
    return [gtcw.generate(instruction, key=key, **settings) for key in KEYS]


@pytest.mark.parametrize(
    ("writer", "script"),
    [
        ("lookahead", "NAME = 0\n"),
        ("lookahead", "for NAME in items: pass"),
        ("per-step", "for NAME in items: pass"),
        ("per-step", "NAME = 0\n"),
    ],
)
def test_a_new_local_gets_a_greener_name(writer, script):
    texts = written(ScriptedEngine(script, "total"), writer)
    assert len(set(texts)) > 3
    assert all(re.fullmatch(script.replace("NAME", r"\w+"), text) for text in texts)
    counts = [
        gtcw.detect(f"def f(items):\n    {text}", key=key, lang="python").channels["binding"].green
        - gtcw.detect("def f(items):", key=key, lang="python").channels["binding"].green
        for key, text in zip(KEYS, texts, strict=True)
    ]
    assert np.mean(counts) > 10  # of 16


@pytest.mark.parametrize("writer", ["lookahead", "per-step"])
@pytest.mark.parametrize(
    ("script", "own", "context"),
    [
        ("NAME.info(items)", "logger", {}),
        ("NAME(items)", "helper", {}),
        ("return sorted(items, NAME=True)", "reverse", {}),
        ("import numpy as NAME\n", "np", {}),
        ("from queue import empty, NAME, full\n", "deque", {}),
        ("NAME = 0\n", "total", {"prefix": "total = 1\n" + "print(1)\n" * 40}),
        ("for NAME in items: pass", "row", {"instruction": "Loop with a variable called row."}),
        ("NAME = 0\n", "text2", {"prefix": "def f(text1):\n    "}),
    ],
    ids=["global", "call", "keyword", "alias", "import", "rebinding", "asked", "numbered"],
)
def test_a_name_that_is_not_a_free_new_binding_is_kept(writer, script, own, context):
    assert set(written(ScriptedEngine(script, own), writer, **context)) == {script.replace("NAME", own)}


def test_a_rival_never_takes_a_name_that_is_in_use():
    prefix = f"def f({', '.join(NAMES[1:])}):\n" + "    print(1)\n" * 40 + "    "
    assert set(written(ScriptedEngine("NAME = 0\n", "total"), prefix=prefix)) == {"total = 0\n", "acc = 0\n"}


@pytest.mark.parametrize(
    ("script", "after_other"), [("NAME = 0\n", "NAME = []\n"), ("NAME.info()", "NAME = 0\n")]
)
def test_a_rival_that_would_change_the_statement_loses(script, after_other):
    assert set(written(ScriptedEngine(script, "total", after_other))) == {script.replace("NAME", "total")}
