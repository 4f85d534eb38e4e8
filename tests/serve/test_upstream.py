"""Reranking, against APIs that lack one thing or another."""

import json
import random
import re
from dataclasses import dataclass, field

import numpy as np
import openai
import pytest

import gtcw
from gtcw.endpoint import EndpointError
from gtcw.generation.request import Request
from gtcw.generation.reranking import Reranker
from gtcw.generation.tasks import Chat
from gtcw.generation.upstream import Upstream
from gtcw.generation.upstream_job import write_upstream
from gtcw.mark.keys import Key
from gtcw.schemes import load_scheme
from gtcw.schemes.detector import Detector
from tests.scanning.marked import human_code
from tests.serve.canned import canned_server
from tests.serve.scripted import numerals
from tests.serve.servers import running_server

CODE = f"```python\n{numerals(20)}```\n"
ASK = Chat([{"role": "user", "content": "Write sums."}])
CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}


def tokens_of(text):
    return re.findall(r"\s*(?:\w+|\S)|\s+", text)


@dataclass
class Api:
    """Says its script, and above temperature 0 any digit for a 1."""

    script: str = CODE
    refuses: tuple = ()
    ignores: tuple = ()
    continues: bool = True
    echoes: bool = False
    faults: list = field(default_factory=list)
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    def __call__(self, path, body):
        if path == "/models":
            return 200, {"data": [{"id": "only"}]}
        if self.faults:
            return self.faults.pop(), {"error": {"message": "later"}}
        if refused := [name for name in self.refuses if name in body]:
            return 400, {"error": {"message": f"Unsupported parameter: '{refused[0]}'"}}
        body = {name: value for name, value in body.items() if name not in self.ignores}
        last = (
            body["messages"][-1] if "messages" in body else {"role": "assistant", "content": body["prompt"]}
        )
        begun = last["content"] if last["role"] == "assistant" else ""
        prompt = 10 + len(tokens_of(begun)) + 4 * bool(begun and not self.continues)
        choices = [self._choice(body, begun * self.continues) for _ in range(body.get("n", 1))]
        return 200, {"choices": choices, "usage": {"prompt_tokens": prompt, "completion_tokens": 0}}

    def _choice(self, body, begun):
        rest = tokens_of(self.script)[len(tokens_of(begun)) :]
        limit = body.get("max_tokens") or body["max_completion_tokens"]
        text = "".join(rest[:limit])
        if body.get("temperature", 1):
            text = re.sub("1", lambda _: self.chance.choice("123456789"), text)
        steps = [{"logprob": -0.1, "top_logprobs": [{"logprob": -0.1}]}] * len(rest[:limit])
        return {
            "text": text,
            "message": "messages" in body
            and {"content": begun * self.echoes + text, "tool_calls": [CALL] * ("tools" in body)},
            "finish_reason": "length" if len(rest) > limit else "tool_calls" if "tools" in body else "stop",
            "logprobs": {"content": steps} if body.get("logprobs") else None,
        }


def written(api, key, task=ASK, **settings):
    with canned_server(api) as server:
        reranker = Reranker(Upstream(server.url, None, None), key)
        if isinstance(task, Request):
            updates = write_upstream(reranker, task)
        else:
            updates = reranker.write(task, Request("text", **settings), None)
        return "".join(update.text for update in updates), reranker.upstream


def blind(text):
    return re.sub(r"\d", "1", text)


@pytest.mark.parametrize(
    "quirks",
    [
        {},
        {"refuses": ("n", "logprobs", "continue_final_message", "max_tokens")},
        {"ignores": ("n", "logprobs"), "echoes": True},
        {"faults": [503, 429]},
    ],
    ids=str,
)
def test_chunks_join_into_a_marked_answer(key, quirks):
    answer, _ = written(Api(**quirks), key)
    assert blind(answer) == CODE
    assert gtcw.detect(answer, key=key, lang="markdown").p_value < 1e-6


def test_an_api_that_cannot_continue_gives_whole_answers(key):
    answer, upstream = written(Api(continues=False), key, Request("python", "Write sums."))
    assert blind(answer) == numerals(20) != answer
    assert upstream.requests == 4  # two to find that out


def test_generate_gives_code_alone(key):
    assert blind(written(Api(), key, Request("python", "Write sums."))[0]) == numerals(20).rstrip()
    continued, _ = written(Api(numerals(3)), key, Request("python", prefix=numerals(1)))
    assert numerals(1) + blind(continued) == numerals(3)


def test_a_stop_across_chunks_and_the_token_limit(key):
    words = [f"w{chr(97 + number)}" for number in range(26)]
    script = " ".join(words)
    assert written(Api(script), key, stop=("wp wq",))[0] == script.partition("wp wq")[0]
    assert written(Api(script), key, max_tokens=20)[0] == " ".join(words[:20])


@pytest.mark.parametrize("continues", [True, False])
def test_what_programs_read_is_the_models_own(key, continues):
    quoted = "limit = 1 + 1\nspan = 1\n"
    kept = [f"<<<<<<< SEARCH\n{numerals(2)}=======\n", quoted, '{"a": [1, 1, 1]}\n']
    script = f"{kept[2]}```python\n{kept[0]}{numerals(2)}>>>>>>> REPLACE\n{quoted}{numerals(2)}```"
    answer, _ = written(Api(script, continues=continues), key, Chat([{"role": "user", "content": quoted}]))
    assert all(part in answer for part in kept)
    assert answer != script or not continues


def test_retries_are_bounded(key, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *arguments: None)
    api = Api(faults=[500] * 100)
    with pytest.raises(EndpointError, match="500"):
        written(api, key)
    assert len(api.faults) == 94


def test_one_clients_bad_value_is_not_taken_for_a_lack(key):
    def respond(path, body):
        is_bad = body and body.get("temperature", 0) > 2
        return (400, {"error": {"message": "temperature is above 2"}}) if is_bad else Api()(path, body)

    with pytest.raises(EndpointError, match="above 2"):
        written(respond, key, temperature=3)


def test_serve_relays_and_keeps_the_tokens_apart(key, key_file):
    api, tokens = Api(), {"GTCW_TOKEN": "ours", "GTCW_UPSTREAM_TOKEN": "theirs"}
    with (
        canned_server(api) as other,
        running_server("--upstream", other.url, "--key", key_file, **tokens) as server,
    ):
        ask = openai.OpenAI(
            base_url=f"{server.url}/v1", api_key="ours", max_retries=0
        ).chat.completions.create
        pieces = [
            chunk.choices[0].delta.content or ""
            for chunk in ask(model="", messages=ASK.messages, stream=True)
        ]
        assert len(pieces) > 10
        assert gtcw.detect("".join(pieces), key=key, lang="markdown").p_value < 1e-6
        called = ask(model="", messages=ASK.messages, tools=[CALL]).choices[0]
        assert (called.finish_reason, called.message.tool_calls[0].model_dump()) == ("tool_calls", CALL)
        api.faults = [401] * 2
        assert server.post("/v1/completions", {"prompt": "a"}).status == 502
    assert {token for token, _ in other.requests} == {"Bearer theirs"}


@pytest.mark.parametrize("hashed", ["ngrams", "whole"])
def test_the_papers_form_is_found_in_a_collection(run_gtcw, key_file, tmp_path, hashed):
    (tmp_path / "asked.jsonl").write_text('{"prompt": "Write sums."}\n' * 30)
    scheme = ["--key", key_file, "--lang", "python", "--scheme", "rerank", "--option", f"hash={hashed}"]
    with canned_server(Api("```python\n111111 + 111111 * 111111 - 111111\n```")) as other:
        run = run_gtcw("generate", "--batch", tmp_path / "asked.jsonl", "--upstream", other.url, *scheme)
    assert "marked." in run.stderr
    found = run_gtcw(
        "detect", "-", *scheme, "--option", "collection=jsonl", "--format", "json", stdin=run.stdout
    )
    assert json.loads(found.stdout)["p_value"] < 1e-6


@pytest.mark.parametrize("hashed", ["ngrams", "whole"])
def test_the_papers_null_holds_with_repeats(hashed):
    detector = Detector(load_scheme("rerank", {"hash": hashed}))
    reading = detector.read(human_code(10) * 8, "text")
    scores = [detector.weigh(reading, Key(bytes([number]) * 32)).z() for number in range(200)]
    assert abs(np.mean(scores)) < 0.3
    assert 0.8 < np.std(scores) < 1.2


@pytest.mark.parametrize("loss", ["cost", "rank"])
def test_the_papers_losses_trade_strength_for_quality(key, loss):
    texts, costs = [human_code(10, seed=seed) for seed in range(8)], [8, 7, 6, 5, 4, 3, 2, 1]
    detector = Detector(load_scheme("rerank"))
    strongest = int(np.argmin([detector.evidence(text, "text", key).log_p() for text in texts]))
    assert load_scheme("rerank", {"loss": "none"}).choose(key, texts, costs) == strongest != 7
    assert load_scheme("rerank", {"loss": loss, "weight": 0.01}).choose(key, texts, costs) == 7


def test_a_local_model_writes_the_papers_form(key, model):
    model.say("1111 + 1111 * 1111 - 1111")
    settings = {"key": key, "lang": "text", "scheme": "rerank"}
    texts = [gtcw.generate("Sum.", model=model, seed=seed, **settings) for seed in range(30)]
    collection = "\n".join(json.dumps({"text": text}) for text in texts)
    assert gtcw.detect(collection, options={"collection": "jsonl"}, **settings).p_value < 1e-6
