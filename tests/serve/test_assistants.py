"""Real Aider, and the requests of Continue, Zed and llama.vim as their source code builds them."""

import json
import os
import shutil
import subprocess

import pytest
from openai.types import Completion

import gtcw
from gtcw.generation.guessing import around_chat, around_gap, guess_language
from gtcw.generation.infill import Gap, find_gap
from gtcw.mark.sites import read_sites
from tests.serve.scripted import declarations

AIDER = shutil.which(os.environ.get("AIDER", "aider"))
PREFIX, SUFFIX = "package main\n\nfunc main() {\n\titem := load()\n", "\n}\n"
QWEN_STOPS = ["<|endoftext|>", "<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"]
TIMINGS = [f"timings/{part}_{name}" for part in ("prompt", "predicted") for name in ("n", "ms", "per_second")]
VIM = {
    "id_slot": 0,
    "input_prefix": PREFIX,
    "input_suffix": SUFFIX,
    "input_extra": [{"filename": "other.go", "text": "package other\n", "time": [1, 2]}],
    "prompt": "\t",
    "n_predict": 128,
    "stop": [],
    "n_indent": 1,
    "top_k": 40,
    "top_p": 0.9,
    "samplers": ["top_k", "top_p", "infill"],
    "stream": False,
    "cache_prompt": True,
    "t_max_prompt_ms": 500,
    "t_max_predict_ms": 60_000,
    "response_fields": ["content", *TIMINGS, "truncated", "tokens_cached"],
}


def events(reply):
    return [
        json.loads(event[6:]) for event in reply.data.decode().split("\n\n") if event.startswith("data: {")
    ]


def is_marked_go(key, text):
    return gtcw.detect(PREFIX + text, key=key, lang="go").p_value < 1e-6


def test_continue_autocomplete(server, model, key):
    model.say(declarations("go"), doubt=False)
    body = {
        "model": "qwen2.5-coder",
        "prompt": f"<|fim_prefix|>\n// main.go\n{PREFIX}<|fim_suffix|>{SUFFIX}<|fim_middle|>",
        "max_tokens": 2048,
        "temperature": 0.01,
        "stop": [*QWEN_STOPS, "<|fim_pad|>", "<|repo_name|>", "<|file_sep|>", "<|im_end|>", "/src/", "```"],
        "stream": True,
    }
    reply = server.post("/v1/completions", body)
    assert reply.data.endswith(b"data: [DONE]\n\n")
    assert is_marked_go(key, "".join(event["choices"][0]["text"] for event in events(reply)))
    assert model.prompts == [body["prompt"]]


def test_zed_prediction(server, model, key):
    model.say(declarations("go"), doubt=False)
    prompt = f"<|fim_prefix|>{PREFIX}<|fim_suffix|>{SUFFIX}<|fim_middle|>"
    body = {"model": "qwen", "prompt": prompt, "max_tokens": 512, "stop": QWEN_STOPS}
    reply = Completion.model_validate(server.post("/v1/completions", body).json())
    assert reply.usage.total_tokens > reply.usage.completion_tokens > 0
    assert is_marked_go(key, reply.choices[0].text)


def test_llama_vim_suggestion(server, model):
    model.say("one()\n\t\ttwo()\n}\nfunc other", doubt=False)
    reply = server.post("/infill", VIM)
    assert b'"content":"' in reply.data  # as it looks for it
    assert reply.json()["content"] == "one()\n\t\ttwo()\n"
    assert set(reply.json()) == {"content", "tokens_cached", *TIMINGS}
    assert model.prompts[0].startswith("<|file_sep|>other.go\npackage other\n")
    streamed = events(server.post("/infill", VIM | {"stream": True, "response_fields": []}))
    assert ("".join(event["content"] for event in streamed), streamed[-1]["stop"]) == (
        "one()\n\t\ttwo()\n",
        True,
    )


def test_llama_vim_time_limit_ends_at_a_line(server, model):
    model.say("one()\n\ttwo()\n" * 20, doubt=False, pause=0.005)
    assert server.post("/infill", VIM | {"t_max_predict_ms": 1}).json()["content"] == "one()"


def test_llama_vim_warms_the_cache(server, model):
    model.say("never", doubt=False)
    warming = {"input_prefix": "", "input_suffix": "", "prompt": "", "n_predict": 0, "response_fields": [""]}
    assert server.post("/infill", VIM | warming).json() == {}
    chat = {"messages": [{"role": "user", "content": "x"}], "n_predict": 0, "samplers": []}
    assert server.post("/v1/chat/completions", chat).json()["choices"][0]["message"]["content"] == ""
    assert len(model.prompts) == 2


def test_a_guessed_language_reads_as_the_true_one(sample):
    if sample.language in ("text", "markdown"):
        pytest.skip("not code")
    half = len(sample.source) // 2
    guess = guess_language(sample.source[:half], sample.source[half:])
    true, guessed = (
        set(read_sites(sample.source, name).digests.tolist()) for name in (sample.language, guess)
    )
    assert len(true & guessed) > 0.9 * len(true)


@pytest.mark.parametrize(
    "prompt",
    [
        "<|file_sep|>a.py\nx\n<|file_sep|>src/b.rs\n<|fim_prefix|>x<|fim_suffix|><|fim_middle|>",
        "<fim_prefix>// Path: a.py\n// x = 1\n// src/b.RS\r\nx<fim_suffix><fim_middle>",
        "[SUFFIX][PREFIX]+++++ b.rs\nx",
    ],
)
def test_a_file_name_in_the_prompt_decides(prompt):
    assert around_gap(find_gap(prompt)[1], "go").language == "rust"


def test_a_file_without_a_grammar_is_marked_by_words_as_the_scan_reads_it():
    assert around_gap(Gap("// app/Main.kt\nval x = "), "go").language == "text"
    assert around_gap(Gap("// self.items\nx"), "go").language == "go"


@pytest.mark.parametrize(
    ("message", "language"),
    [
        ("Go on, write it in Java.", "java"),
        ("make me a sorter in python", "python"),
        ("```js\nx\n```\nlib.rs\n```\nfn main() { longer() }\n```", "rust"),
        ("let us go home", "text"),
    ],
)
def test_the_language_of_a_bare_fence(message, language):
    assert around_chat([message]).fenced_language == language


def run_aider(server, folder, *arguments):
    """With all that it would fetch from the internet already in place."""
    home = folder / "home"
    (home / ".aider/caches").mkdir(parents=True)
    known = {"openai/gtcw": {"max_input_tokens": 8000, "litellm_provider": "openai", "mode": "chat"}}
    for name in (".aider/caches/model_prices_and_context_window.json", ".aider.model.metadata.json"):
        (home / name).write_text(json.dumps(known))
    quiet = "--no-git --no-check-update --no-analytics --no-show-release-notes --no-show-model-warnings"
    quiet += " --no-detect-urls --no-auto-lint --no-suggest-shell-commands --no-pretty --yes-always"
    environment = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_API_BASE": f"{server.url}/v1",
        "OPENAI_API_KEY": server.token or "unused",
    }
    command = [AIDER, "--model", "openai/gtcw", *quiet.split(), *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1800)


OLD = "def scale(item):\n    return item * 1 + 1\n"
NEW = declarations("python")
EDITS = {
    "diff": f"calc.py\n```python\n<<<<<<< SEARCH\n{OLD}=======\n{OLD}{NEW}>>>>>>> REPLACE\n```\n",
    "whole": f"calc.py\n```\n{OLD}{NEW}```\n",
}


@pytest.mark.skipif(not AIDER, reason="needs Aider: set AIDER to its program")
@pytest.mark.parametrize("edit_format", EDITS)
def test_aider_applies_a_marked_edit(server, model, key, tmp_path, edit_format):
    (tmp_path / "calc.py").write_text(OLD)
    model.say(EDITS[edit_format], doubt=False)
    run = run_aider(server, tmp_path, "--edit-format", edit_format, "--message", "Add the sums.", "calc.py")
    edited = (tmp_path / "calc.py").read_text()
    assert "Applied edit to calc.py" in run.stdout, run.stdout + run.stderr
    assert edited.startswith(OLD)
    assert gtcw.detect(edited, key=key, lang="python").p_value < 1e-6
