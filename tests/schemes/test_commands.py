"""Schemes through the commands, and a key's fallback."""

import json
import math
import shutil
from functools import cache

import numpy as np
import pytest

import gtcw
from gtcw.cli import main
from gtcw.generation.answer import Limits
from gtcw.generation.prompts import build_prompt
from gtcw.generation.request import Request
from gtcw.generation.scheme_writers import describe_marking
from gtcw.generation.writers import make_writer
from gtcw.mark.keys import Key
from gtcw.schemes import SCHEMES, fallback_scheme, load_scheme
from gtcw.schemes.detector import Detector
from gtcw.schemes.passage import Passage, Tokenizer, model_file
from gtcw.schemes.scheme import Setting
from gtcw.schemes.step import Sampling

GPT2 = "openai-community/gpt2"
HUMAN = "The committee met twice last year and agreed on very little.\n" * 3


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        return main([*map(str, arguments)]), *capfd.readouterr()

    return run


@pytest.fixture(scope="module")
def vocabulary():
    return Tokenizer(GPT2).vocabulary


@cache
def wordy_logits(vocabulary):
    """A stand-in model that finds 2,000 words equally likely."""
    logits = np.full(len(vocabulary), -np.inf, np.float32)
    words = [
        token for token, piece in enumerate(vocabulary.pieces) if piece[:1] == b" " and piece[1:].isalpha()
    ]
    logits[words[500:2500]] = 0
    return logits


def marked_lines(scheme, key, vocabulary, lines=12):
    setting = Setting(key, "text", vocabulary, [13], Sampling(), np.random.default_rng(0))
    choose, logits = scheme.chooser(setting), wordy_logits(vocabulary)
    return "".join(vocabulary.join(choose(logits) for _ in range(20)).decode() + " é\n" for _ in range(lines))


def test_detectors_share_a_vocabulary_until_it_grows():
    assert Tokenizer(GPT2).vocabulary is Tokenizer(GPT2).vocabulary
    own = type(Tokenizer(GPT2).backend).from_file(str(model_file(GPT2, "tokenizer.json")))
    before = Tokenizer(own).vocabulary
    own.add_tokens(["<new>"])
    assert Tokenizer(own).vocabulary.pieces == (*before.pieces, b"<new>")


def test_the_list_says_what_each_detector_needs(cli):
    rows = {row["name"]: row for row in json.loads(cli("schemes", "--format", "json")[1])["schemes"]}
    assert list(rows) == list(SCHEMES)
    assert rows["gtcw"]["needs"] == ["key"]
    assert rows["sweet"]["needs"] == ["key", "tokenizer", "model"]
    refused = {name for name, row in rows.items() if not row["scan"]}
    assert refused == {"sweet", "ewd", "unbiased", "exp", "its", "gtcw-paper"}
    assert "gamma=0.5" in cli("schemes")[1]


@pytest.mark.parametrize("name", ["kgw", "aar", "synthid", "ts", "symmark-parallel"])
def test_scan_and_explain(name, cli, key, key_file, vocabulary, tmp_path):
    (path := tmp_path / "notes.txt").write_text(
        HUMAN + marked_lines(load_scheme(name), key, vocabulary) + HUMAN
    )
    scheme = ["--scheme", name, "--tokenizer", GPT2, "--key", key_file]
    status, output, _ = cli("scan", path, *scheme, "--format", "json")
    [finding] = json.loads(output)["findings"]
    assert status == 1
    assert (finding["start_line"], finding["end_line"]) == pytest.approx((4, 15), abs=2)
    shown = cli("explain", path, *scheme, "--color", "never")[1]
    assert shown.count("[+") > shown.count("[-") or name == "symmark-parallel"
    assert shown.replace("[+", "").replace("[-", "").replace("]", "").startswith(path.read_text().rstrip())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding, cli, key, key_file, vocabulary, tmp_path):
    text = marked_lines(load_scheme("kgw"), key, vocabulary, lines=4)
    (path := tmp_path / "NOTES.TXT").write_text(text, encoding, newline="\r\n")
    output = cli(
        "detect", path, "--scheme", "kgw", "--tokenizer", GPT2, "--key", key_file, "--format", "json"
    )[1]
    assert (
        json.loads(output) == gtcw.detect(text, key=key, lang="text", scheme="kgw", tokenizer=GPT2).to_json()
    )


def test_a_mild_scheme_needs_more_text_before_it_says_none(key, vocabulary):
    text = marked_lines(load_scheme("aar"), key, vocabulary, lines=5)
    found = [
        gtcw.detect(text, key=key, lang="text", scheme=name, tokenizer=GPT2) for name in ("kgw", "stone")
    ]
    assert [one.verdict for one in found] == ["none", "too-short"]


def test_offsets_count_the_bytes_as_given(vocabulary):
    text = "naïve\r\ncafé 日本\r\n\r\nend"
    tokens, offsets, ends = Tokenizer(GPT2).split(text)
    assert vocabulary.join(tokens) == text.replace("\r", "").encode()
    for token, start, end in zip(tokens, offsets, ends, strict=True):
        assert vocabulary.pieces[token] in text.encode()[start:end].replace(b"\r", b"")


def test_a_token_that_spans_the_end_of_the_prompt_belongs_to_the_text(vocabulary):
    passage = Passage("ing home", "text", "She was walk", Tokenizer(GPT2))
    assert vocabulary.join(passage.prompt_tokens) == b"She was"
    assert vocabulary.pieces[passage.tokens[0]] == b" walking"
    assert passage.split[1].tolist() == [0, 3]


def test_replay_of_a_text_longer_than_the_context(vocabulary):
    class Echo:
        """Finds each token's own id likeliest after it."""

        name, end_tokens, context_length = "echo", frozenset({0}), 16

        def encode(self, text, begin):
            return []

        def read(self, tokens, first=0):
            assert len(tokens) <= self.context_length
            return (np.arange(len(vocabulary)) == np.array(tokens)[first:, None]).astype(np.float32)

    Echo.vocabulary = vocabulary
    passage = Passage(HUMAN * 2, "text", None, Tokenizer(GPT2), Echo())
    assert [step.best for step in passage.steps()] == [0, *passage.tokens[:-1]]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("detect FILE --scheme kgw", "--tokenizer"),
        ("detect FILE --scheme kgw --tokenizer FILE", "cannot read the tokenizer"),
        ("detect FILE --scheme sweet", "--model"),
        ("detect FILE --scheme unbiased", "--prompt"),
        ("detect FILE --scheme kgw --option delta", "NAME=VALUE"),
        (f"detect FILE --scheme vllm --tokenizer {GPT2}", "not the JSON"),
        ("scan FILE --scheme sweet", "rerunning the model"),
        ("scan FILE --scheme its", "aligns a whole text"),
    ],
)
def test_missing_needs_are_errors(command, reason, cli, key_file, tmp_path, monkeypatch):
    monkeypatch.delenv("GTCW_MODEL", raising=False)
    (path := tmp_path / "notes.txt").write_text(HUMAN)
    status, output, error = cli(*command.replace("FILE", str(path)).split(), "--key", key_file)
    assert (status, output) == (2, "")
    assert reason in error


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--fallback kgw", "--tokenizer"),
        (f"--tokenizer {GPT2}", "--fallback"),
        (f"--fallback sweet --tokenizer {GPT2}", "found by a scan"),
        (f"--fallback vllm --tokenizer {GPT2}", "one token at a time"),
        (f"--fallback kgw --tokenizer {GPT2} --option gamma=2", "gamma"),
        ("--fallback ts --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct", "another vocabulary"),
    ],
)
def test_no_key_is_written_with_a_fallback_that_cannot_work(options, reason, cli, tmp_path):
    status, _, error = cli("keygen", tmp_path / "new.key", *options.split())
    assert (status, reason in error, (tmp_path / "new.key").exists()) == (2, True, False)


def test_a_fallback_is_written_and_found_with_no_further_flags(cli, gpt2, tmp_path):
    key_file, text = tmp_path / "new.key", tmp_path / "notes.txt"
    cli(
        "keygen",
        key_file,
        "--fallback",
        "kgw",
        "--tokenizer",
        GPT2,
        "--option",
        "gamma=0.1",
        "--option",
        "delta=9",
    )
    (prefix := tmp_path / "start.txt").write_text("The council met on Tuesday and")
    options = ["--model", GPT2, "--max-tokens", 30, "--key", key_file]
    _, output, error = cli("generate", "--prefix", prefix, *options)
    assert "the key's fallback, kgw" in error
    text.write_text(output)
    assert json.loads(cli("detect", text, "--key", key_file, "--format", "json")[1])["scheme"] == "kgw"
    text.write_text(marked_lines(fallback_scheme(Key.load(key_file)), Key.load(key_file), gpt2.vocabulary))
    assert cli("scan", text, "--key", key_file)[0] == 1


def write(engine, key, request, logits_for):
    """Run a writer on stand-in logits, which are a function of the answer so far."""
    limits = Limits(engine.vocabulary, request.max_tokens)
    writer, answers = make_writer(engine, key, request, build_prompt(engine, request), limits), [[]]
    while answers:
        rows = writer.advance(np.array([logits_for(answer) for answer in answers]))
        answers = [[*answers[parent], token] for parent, token in rows]
    return writer.answer.text.decode()


@pytest.mark.parametrize(
    "fallback", [f"aar,tokenizer={GPT2}", "kgw,tokenizer=HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_our_mark_stands_in_where_the_fallback_cannot_apply(fallback, gpt2, cli, tmp_path):
    key, logits = Key(bytes(32), fallback=fallback), wordy_logits(gpt2.vocabulary)
    request = Request("text", prefix="Words:", max_tokens=150)
    assert "word by word with gtcw, since" in describe_marking(gpt2, key, request)
    random = np.random.default_rng(0)
    text = write(gpt2, key, request, lambda _: logits + random.random(len(logits), np.float32))
    found = gtcw.detect(text, key=key, lang="text")
    assert (found.verdict, found.scheme) == ("marked", "gtcw")
    assert found.log_p == pytest.approx(
        gtcw.detect(text, key=Key(bytes(32)), lang="text").log_p + math.log(2)
    )
    (path := tmp_path / "notes.txt").write_text(text)
    assert cli("scan", path, "--key", key.save(tmp_path / "new.key"))[0] == 1


@pytest.mark.parametrize("writer", ["lookahead", "per-step"])
def test_in_markdown_the_fallback_keeps_to_the_prose(writer, gpt2):
    key, words = Key(bytes(32), fallback=f"kgw,delta=20,tokenizer={GPT2}"), wordy_logits(gpt2.vocabulary)
    block = "\n```python\ntotal = sum(prices)\n```\n"
    script = gpt2.encode(block)

    def logits_for(answer):
        if not 30 <= len(answer) < 30 + len(script):
            return words
        # Inside the block, the fallback's bias would overturn this lead.
        logits = words - (10 if 4 < len(answer) - 30 < len(script) - 4 else 50)
        logits[script[len(answer) - 30]] = 0
        return logits

    request = Request("markdown", prefix="Words:", writer=writer, temperature=0.5, seed=0, max_tokens=70)
    text = write(gpt2, key, request, logits_for)
    assert block in text
    evidence = Detector(fallback_scheme(key)).evidence(text, "markdown", key)
    assert not len(evidence.between(text.index("total"), text.index("prices)")))
    assert evidence.log_p() < math.log(1e-8)


def test_the_fallback_leaves_json_alone(gpt2):
    key = Key(bytes(32), fallback=f"kgw,delta=20,tokenizer={GPT2}")
    script = gpt2.encode(' {"name": "read the whole file", "lines": [1, 20]}')

    def logits_for(answer):
        logits = wordy_logits(gpt2.vocabulary) - 10
        logits[script[len(answer)]] = 0
        return logits

    request = Request("markdown", prefix="Call:\n ", max_tokens=len(script))
    assert write(gpt2, key, request, logits_for) == gpt2.vocabulary.join(script).decode()


def test_a_scanned_folder_cannot_pose_as_the_fallbacks_tokenizer(tmp_path, monkeypatch, vocabulary):
    name = "FacebookAI/roberta-base"
    (tmp_path / name).mkdir(parents=True)
    shutil.copy(model_file(GPT2, "tokenizer.json"), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    scheme = fallback_scheme(Key(bytes(32), fallback=f"kgw,tokenizer={name}"))
    assert Tokenizer(scheme.tokenizer).vocabulary.pieces != vocabulary.pieces
