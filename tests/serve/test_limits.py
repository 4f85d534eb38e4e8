"""The token, the bounds, batching and disconnects."""

import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.serve.app import MAX_PROMPT_BYTES
from gtcw.serve.bodies import ChatBody, CompletionBody, InfillBody
from tests.serve.scripted import ScriptedEngine, serving, wait_until
from tests.serve.servers import begin_request

CHAT = "/v1/chat/completions"
ASK = {"messages": [{"role": "user", "content": "Help me."}]}
LONG = "word " * 4000


def test_a_token_guards_all_but_health(key):
    with serving(ScriptedEngine(), key, token="secret") as server:
        for wrong in ({}, {"Authorization": "Bearer secre"}, {"Authorization": "Basic secret"}):
            statuses = {
                server.post(path, ASK, headers=wrong).status for path in (CHAT, "/v1/scan", "/infill")
            }
            statuses |= {server.request("GET", p, headers=wrong).status for p in ("/metrics", "/v1/models")}
            assert statuses == {401}
        assert server.request("GET", "/health", headers={}).status == server.post(CHAT, ASK).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "page.example:8000"}, 403),
        ({"Origin": "http://localhost:3000", "Host": "[::1]:8000"}, 200),
        ({"Origin": "vscode-file://vscode-app"}, 200),
    ],
)
def test_without_a_token_web_pages_are_refused(server, headers, status):
    assert server.request("GET", "/v1/models", headers=headers).status == status


def test_another_address_needs_a_token(run_gtcw, key_file):
    refused = run_gtcw("serve", "--scan-only", "--key", key_file, "--host", "0.0.0.0", GTCW_TOKEN=" ")
    assert (refused.returncode, "GTCW_TOKEN" in refused.stderr) == (2, True)


@pytest.mark.parametrize("chunked", [False, True])
def test_too_large_a_body_is_413(server, chunked):
    body = b" " * (MAX_PROMPT_BYTES + 1)
    assert server.request("POST", CHAT, body=iter([body]) if chunked else body).status == 413


def test_a_full_queue_is_429_until_a_client_leaves(key):
    model = ScriptedEngine()
    model.say(LONG, doubt=False, pause=0.02)
    with serving(model, key, batch_size=1, queue=2) as server:
        with ExitStack() as clients:
            for _ in range(3):
                clients.enter_context(begin_request(server, CHAT, ASK))
            wait_until(lambda: server.metric("gtcw_open_requests", kind="write") == 3)
            refused = server.post(CHAT, ASK)
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        wait_until(lambda: server.metric("gtcw_open_requests") == 0)
        assert server.post(CHAT, ASK | {"max_tokens": 1}).status == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_disconnect_stops_the_work(server, model, stream):
    model.say(LONG, doubt=False, pause=0.02)
    left = server.metric("gtcw_requests_total", status="499")
    with begin_request(server, CHAT, ASK | {"stream": stream}):
        wait_until(lambda: len(model.batches) > 2)
    wait_until(lambda: model.open_answers == 0, 10)
    assert len(model.batches) < 200
    wait_until(lambda: server.metric("gtcw_requests_total", status="499") == left + 1)


def test_a_disconnect_stops_the_reading_of_a_long_prompt(server, model):
    model.say("x", pause=0.2)
    with begin_request(server, CHAT, {"messages": [{"role": "user", "content": "word " * 8000}]}):
        wait_until(lambda: model.prompts)
    wait_until(lambda: server.metric("gtcw_running_answers") == server.metric("gtcw_open_requests") == 0)
    assert len(model.prompts) < 10  # of 16 slices


def test_requests_join_a_running_batch(server, model):
    model.say(LONG, doubt=False, pause=0.01)
    with begin_request(server, CHAT, ASK), ThreadPoolExecutor(3) as pool:
        wait_until(lambda: model.batches)
        replies = list(pool.map(lambda _: server.post(CHAT, ASK | {"max_tokens": 40}), range(3)))
        assert [reply.json()["usage"]["completion_tokens"] for reply in replies] == [40] * 3
        assert (model.batches[0], max(model.batches)) == (1, 4)
    wait_until(lambda: model.open_answers == 0)


def test_the_log_holds_no_text_of_a_client(server, model, caplog, monkeypatch):
    def fail(prompt):
        raise ValueError(model.backend.decode(prompt))

    monkeypatch.setattr(model, "open", fail)
    with caplog.at_level(logging.INFO, "gtcw.serve"):
        private = "PRIVATE"
        failed = server.post(f"{CHAT}?{private}", {"messages": [{"role": "user", "content": private}]})
        server.post(f"/{private}", {})
        wait_until(lambda: "404 other" in caplog.text)
    assert (failed.status, "ValueError" in caplog.text) == (500, True)
    assert private not in caplog.text + failed.data.decode() + server.request("GET", "/metrics").data.decode()


def test_a_client_that_leaves_during_its_upload_frees_its_place(server):
    with socket.create_connection(server.address) as client:
        client.sendall(f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{{".encode())
        wait_until(lambda: server.metric("gtcw_open_requests") == 1)
    wait_until(lambda: server.metric("gtcw_open_requests") == 0)


@pytest.mark.parametrize("path", [CHAT, "/v1/completions", "/infill", "/v1/scan"])
@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"{}", b"\xff\xfe\xfd", b"[" * 100_000], ids=lambda b: b[:5]
)
def test_a_body_that_is_no_request_is_400(server, path, body):
    reply = server.request("POST", path, body=body)
    assert (reply.status, reply.json()["error"]["type"]) == (400, "invalid_request_error")


FIELDS = sorted({name for body in (ChatBody, CompletionBody, InfillBody) for name in body.model_fields})
NAMES = st.sampled_from(["role", "content", "type", "function", "name", "text", "tool_calls", "json_schema"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "user", "text", "go", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize("path", [CHAT, "/v1/completions", "/infill"])
@given(changes=st.dictionaries(st.sampled_from(FIELDS), VALUES, min_size=1, max_size=2))
def test_no_value_of_a_field_is_a_server_error(server, model, path, changes):
    model.say("x y")
    body = ASK | {"prompt": "a", "suffix": "b", "input_prefix": "a", "input_suffix": "b"} | changes
    assert server.request("POST", path, body=json.dumps(body)).status in (200, 400)
