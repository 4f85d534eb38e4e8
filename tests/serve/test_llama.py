"""GGUF files, against the same weights under transformers."""

import os
import shutil

import numpy as np
import pytest

from gtcw.errors import GtcwError
from gtcw.generation.engine import Row
from gtcw.generation.loading import load_engine
from gtcw.generation.request import Request
from gtcw.generation.reranking import Reranker
from gtcw.generation.tasks import Chat
from gtcw.generation.upstream import Upstream
from tests.serve.servers import running_llama_server, running_server
from tests.serve.to_gguf import write_gguf

LLAMA_SERVER = shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))
CHAT = [{"role": "user", "content": "é" + " " * 70 + "x"}]


@pytest.fixture(scope="module")
def gguf_file(tiny_folder, tmp_path_factory):
    return write_gguf(tiny_folder, str(tmp_path_factory.mktemp("gguf") / "tiny.GGUF"))


@pytest.fixture(scope="module")
def bindings():
    try:
        import llama_cpp  # noqa: F401
    except (ImportError, OSError) as error:
        pytest.skip(f"needs llama-cpp-python and its library: {error}")


@pytest.fixture(scope="module")
def engines(bindings, gguf_file, tiny_folder):
    return load_engine(gguf_file), load_engine(tiny_folder)


def assert_alike(first, second):
    assert first.shape == second.shape
    assert np.abs(first - second).max() < 0.15 * second.std()  # llama.cpp's cache has 16 bits


def test_text_reads_alike(engines):
    ours, theirs = engines
    assert ours.vocabulary.special == theirs.vocabulary.special
    assert ours.vocabulary.pieces == theirs.vocabulary.pieces
    assert ours.chat_prompt(CHAT) == theirs.chat_prompt(CHAT)
    tokens = theirs.encode(theirs.chat_prompt(CHAT))
    assert ours.encode(ours.chat_prompt(CHAT)) == tokens
    assert_alike(ours.read(tokens), theirs.read(tokens))


def test_trees_cached_prompts_and_a_growing_cache_give_the_same_logits(engines):
    random = np.random.default_rng(0)
    long = random.integers(20, 9000, 2100).tolist()  # more than the first cache holds
    trees, widths = ([], []), []
    for prompt in (long[:9], long[:9], long[:5], long[:20], long):
        opened = [engine.open(prompt) for engine in engines]
        assert_alike(opened[0][1], opened[1][1])
        for own, (tree, _) in zip(trees, opened, strict=True):
            own.append(tree)
        widths.append(1)
        for _ in range(3):
            rows = [
                [
                    Row(int(random.integers(w)), int(t))
                    for t in random.integers(20, 9000, random.integers(1, 5))
                ]
                for w in widths
            ]
            widths = list(map(len, rows))
            steps = [e.step(list(zip(own, rows, strict=True))) for e, own in zip(engines, trees, strict=True)]
            assert_alike(*map(np.concatenate, steps))
    assert engines[0].cached_length(long[:100]) == 100
    for tree in trees[0]:
        tree.close()


def test_sequences_are_given_back(engines):
    for number in range(300):
        tree, _ = engines[0].open([20 + number, 21])
        assert engines[0].step([(tree, [Row(0, 30), Row(0, 31)])])[0].shape[0] == 2
        tree.close()


def test_a_bad_file_is_named(bindings, tmp_path):
    (tmp_path / "bad.gguf").write_text("no model")
    for name in ("bad.gguf", "absent.gguf"):
        with pytest.raises(GtcwError, match=name):
            load_engine(str(tmp_path / name))


def test_serve_takes_a_gguf_file_and_caches_prompts(bindings, gguf_file, key_file):
    with running_server("--model", gguf_file, "--key", key_file) as server:
        body = {"messages": CHAT, "max_tokens": 8}
        first, second = (server.post("/v1/chat/completions", body).json() for _ in range(2))
    assert first["choices"] == second["choices"]
    cached = [reply["usage"]["prompt_tokens_details"]["cached_tokens"] for reply in (first, second)]
    assert cached == [0, first["usage"]["prompt_tokens"]]


@pytest.mark.skipif(not LLAMA_SERVER, reason="needs llama.cpp's server: set LLAMA_SERVER to its program")
def test_llama_server_is_reranked_in_chunks(gguf_file, key):
    with running_llama_server(LLAMA_SERVER, gguf_file) as url:
        upstream = Upstream(url, None, None)
        assert upstream.continues(Chat(CHAT))
        for task in (Chat(CHAT), "def f():"):
            (greedy,) = upstream.sample(task, "", Request("text", max_tokens=3), 1).candidates
            assert greedy.regret == 0 < greedy.cost
            updates = list(Reranker(upstream, key, 3, 3).write(task, Request("text", max_tokens=6), None))
            assert [update.finish for update in updates] == [None, "length"]
