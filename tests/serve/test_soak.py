"""Many requests of every kind at once, some broken and some abandoned."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from gtcw.serve.app import MAX_PROMPT_BYTES
from tests.serve.scripted import wait_until
from tests.serve.servers import begin_request, running_server

CHAT = "/v1/chat/completions"


def one_request(server, number):
    """Its kind, after checking its reply."""
    chance = random.Random(number)
    text = f"def f{number}(x):\n" + "    x += 1\n" * chance.randrange(20)
    chat = {"messages": [{"role": "user", "content": text}], "max_tokens": chance.randint(1, 6)}
    kind = chance.choice(
        ["chat", "stream", "completion", "infill", "scan", "bad", "cut", "gone"] * 6 + ["large"]
    )
    if kind in ("cut", "gone"):
        with begin_request(server, CHAT, chat | {"stream": True, "max_tokens": 4000}) as connection:
            assert kind == "gone" or connection.recv(100).startswith(b"HTTP/1.1 200")
    elif kind == "bad":
        assert (
            server.request("POST", CHAT, body=chance.choice([b"{", b"{}", b'{"messages": 1}'])).status == 400
        )
    elif kind == "large":
        assert server.request("POST", CHAT, body=b" " * (MAX_PROMPT_BYTES + 1)).status == 413
    elif kind == "stream":
        assert server.post(CHAT, chat | {"stream": True}).data.endswith(b"data: [DONE]\n\n")
    elif kind == "scan":
        assert server.post("/v1/scan", {"sources": [{"path": "a.py", "text": text}]}).json()["checked"]
    elif kind == "infill":
        assert server.post("/infill", {"input_prefix": text, "input_suffix": "", "n_predict": 3}).json()[
            "stop"
        ]
    else:
        reply = server.post(CHAT if kind == "chat" else "/v1/completions", chat | {"prompt": text}).json()
        assert 0 < reply["usage"]["completion_tokens"] <= chat["max_tokens"]
    return kind


def soak(server, numbers):
    with ThreadPoolExecutor(12) as pool:
        return Counter(pool.map(lambda number: one_request(server, number), numbers))


def test_a_thousand_requests_lose_none_and_leak_nothing(tiny_folder, key_file):
    # glibc would otherwise keep freed blocks, which is no leak but hides one.
    with running_server("--model", tiny_folder, "--key", key_file, MALLOC_MMAP_THRESHOLD_="65536") as server:
        process, sizes = psutil.Process(server.process.pid), []
        for start in range(0, 1000, 200):
            kinds = soak(server, range(start, start + 200))
            wait_until(
                lambda: server.metric("gtcw_open_requests") == server.metric("gtcw_running_answers") == 0
            )
            sizes.append(process.memory_info().rss / 2**20)
            print(f"{start + 200} requests: {sizes[-1]:.1f} MiB, {process.num_fds()} files, {dict(kinds)}")
        paths = ("/v1/chat/completions", "/v1/completions", "/infill", "/v1/scan")
        wait_until(lambda: sum(server.metric("gtcw_requests_total", path=path) for path in paths) == 1000)
        assert server.metric("gtcw_requests_total", status="500") == 0
        assert "Traceback" not in server.log.read_text()
    assert sizes[-1] - max(sizes[1:3]) < 20  # one row of logits kept for each request would be 80
