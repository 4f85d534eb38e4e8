"""OpenAI's API, through its official client."""

import json

import openai
import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk

import gtcw
from tests.serve.scripted import ScriptedEngine, declarations, serving

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client on /v1/completions
ASK = [{"role": "user", "content": "Help me."}]
TOOLS = [{"type": "function", "function": {"name": "read_file", "parameters": {"type": "object"}}}]
CALL = '{"name": "read_file", "arguments": {"path": "some name", "deep": [1, {"also": "these"}]}}'


def chat(client, **settings):
    return client.chat.completions.create(**{"model": "any", "messages": ASK} | settings)


def streamed(client, **settings):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chat(client, stream=True, **settings))


def test_models_and_health(client, server):
    assert [entry.id for entry in client.models.list()] == ["scripted"]
    assert server.request("GET", "/health").json() == {"status": "ok"}


def test_replies_have_the_official_shapes(server, model):
    model.say("Hello there", doubt=False)
    whole = ChatCompletion.model_validate(server.post("/v1/chat/completions", {"messages": ASK}).json())
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == ("Hello there", "stop")
    assert whole.usage.prompt_tokens == len(model.encode(model.prompts[0]))
    assert whole.usage.total_tokens == whole.usage.prompt_tokens + 3
    body = {"messages": ASK, "stream": True, "stream_options": {"include_usage": True}}
    *events, done, nothing = server.post("/v1/chat/completions", body).data.decode().split("\n\n")
    chunks = [ChatCompletionChunk.model_validate_json(event.removeprefix("data: ")) for event in events]
    assert (done, nothing) == ("data: [DONE]", "")
    assert chunks[0].choices[0].delta.role == "assistant"
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].choices, chunks[-1].usage) == (
        "stop",
        [],
        whole.usage,
    )
    completion = Completion.model_validate(
        server.post("/v1/completions", {"prompt": "a", "suffix": "b"}).json()
    )
    assert completion.choices[0].text == "Hello there"


@pytest.mark.parametrize(
    ("opening", "language"),
    [
        ("```python", "python"),
        ("```go", "go"),
        ("src/tasks.rs\n```", "rust"),
        ("**Tasks.java**\n```", "java"),
    ],
)
def test_a_fence_is_marked_in_its_own_language(client, model, key, opening, language):
    model.say(f"Here it is.\n{opening}\n{declarations(language)}```\nDone.", doubt=False)
    answer = chat(client).choices[0].message.content
    assert gtcw.detect(answer.split("```")[1].partition("\n")[2], key=key, lang=language).p_value < 1e-6


def test_a_stream_equals_the_whole_and_starts_at_once(client, model):
    model.say("Some plain words, naïve 漢字 🙂 and more plain words to choose from")
    pieces = [chunk.choices[0].delta.content or "" for chunk in chat(client, stream=True)]
    assert pieces[0] == "Some"
    assert "".join(pieces) == chat(client).choices[0].message.content
    assert "漢字 🙂" in "".join(pieces)


@pytest.mark.parametrize("stop", ["e tw", ["never", "e tw", *map(str, range(12))]])
def test_no_part_of_a_stop_string_comes_out(client, model, stop):
    model.say("zero one two three", doubt=False)
    assert streamed(client, stop=stop) == chat(client, stop=stop).choices[0].message.content == "zero on"


def test_a_control_token_can_be_a_stop(client, model):
    model.say("one<|endoftext|>two", doubt=False)
    assert streamed(client, stop="<|endoftext|>") == "one"
    assert client.completions.create(model="", prompt="a", suffix="b").choices[0].text == "one"


def test_token_limits_and_several_choices(client, model):
    model.say("zero one two three", doubt=False)
    reply = chat(client, max_completion_tokens=2, n=3)
    assert [(c.index, c.message.content, c.finish_reason) for c in reply.choices] == [
        (index, "zero one", "length") for index in range(3)
    ]
    assert reply.usage.completion_tokens == 6


def test_a_last_assistant_message_is_continued(client, model):
    model.say(" more", doubt=False)
    assert streamed(client, messages=[*ASK, {"role": "assistant", "content": "Begun"}]) == " more"
    assert model.prompts[0].endswith("assistant\nBegun")


@pytest.mark.parametrize(
    "script", [f"<tool_call>\n{CALL}\n</tool_call>", CALL, f"[{CALL}]", f"```json\n{CALL}\n```"]
)
def test_tool_calls_come_out_intact(client, model, script):
    model.say(script)
    with client.chat.completions.stream(model="any", messages=ASK, tools=TOOLS) as stream:
        replies = [stream.get_final_completion(), chat(client, tools=TOOLS)]
    for (choice,) in (reply.choices for reply in replies):
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "read_file")
        assert json.loads(call.function.arguments) == json.loads(CALL)["arguments"]
        assert not choice.message.content
    assert "read_file" in model.prompts[0]


@pytest.mark.parametrize("script", ['{"answer": 1}', "<tool_call>{broken", "a <tool b", "[1]", "[]"])
def test_what_is_no_tool_call_stays_text(client, model, script):
    model.say(script, doubt=False)
    assert streamed(client, tools=TOOLS) == script


def test_a_tool_result_reaches_the_model(client, model):
    model.say("Fine", doubt=False)
    call = {"id": "1", "type": "function", "function": {"name": "read_file", "arguments": '{"path": "a"}'}}
    turns = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "FOUND"},
    ]
    assert streamed(client, messages=[*ASK, *turns], tools=TOOLS) == "Fine"
    assert '{"path": "a"}' in model.prompts[0]
    assert "FOUND" in model.prompts[0]


def test_a_demanded_tool_or_format_is_begun_for_the_model(client, model):
    model.say(' {"path": "some name"}}\n</tool_call>')
    choice = {"type": "function", "function": {"name": "read_file"}}
    (call,) = chat(client, tools=TOOLS, tool_choice=choice).choices[0].message.tool_calls
    assert call.function.arguments == '{"path": "some name"}'
    model.say('"plain words": "more words"}')
    assert json.loads(streamed(client, response_format={"type": "json_object"})) == {
        "plain words": "more words"
    }


def test_a_gap_is_spelt_in_the_models_markers(client, model):
    model.say("x", doubt=False)
    client.completions.create(model="", prompt="a = ", suffix="\nb")
    client.completions.create(model="", prompt="<PRE> a =  <SUF>\nb <MID>")
    client.completions.create(model="", prompt="[SUFFIX]\nb[PREFIX]a = ")
    assert model.prompts == ["<|fim_prefix|>a = <|fim_suffix|>\nb<|fim_middle|>"] * 3


def test_a_gap_in_a_long_file_keeps_what_is_near(client, model):
    model.say("x", doubt=False)
    reply = client.completions.create(model="", prompt="a = 1\n" * 9000 + "NEAR", suffix="BY" + "b\n" * 9000)
    assert model.context_length // 2 < reply.usage.prompt_tokens < model.context_length
    assert "NEAR<|fim_suffix|>BY" in model.prompts[-1]


def test_a_model_without_markers_continues_the_prefix(key):
    model = ScriptedEngine()
    model.say(" 1", doubt=False)
    with serving(model, key) as server:
        reply = server.post(
            "/v1/completions", {"prompt": "<fim_prefix>a = <fim_suffix>\nb<fim_middle>"}
        ).json()
        assert server.post("/infill", {"input_prefix": "", "input_suffix": ""}).status == 200
    assert (model.prompts[0], reply["choices"][0]["text"]) == ("a =", "1")


@pytest.mark.parametrize("words", [9000, 100_000])
def test_too_long_a_chat_is_refused(client, words):
    with pytest.raises(openai.BadRequestError) as caught:
        chat(client, messages=[{"role": "user", "content": "word " * words}], stream=True)
    assert caught.value.code == "context_length_exceeded"


def test_half_a_surrogate_pair_is_taken(server, model):
    model.say("x", doubt=False)
    body = b'{"prompt": "\\ude00 a", "suffix": "\\ud83d"}'
    assert server.request("POST", "/v1/completions", body=body).status == 200


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("step", [0, 3])
def test_a_failure_of_the_mark_fails_the_request(client, model, stream, step):
    model.say("zero one two three four five", fail_at=step)
    with pytest.raises(openai.APIError, match="the request failed"):
        streamed(client) if stream else chat(client)
    model.say("Fine", doubt=False)
    assert streamed(client) == "Fine"
