"""From an assistant's task to a local model's prompt."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gtcw.errors import GtcwError
from gtcw.generation.draft import Surroundings
from gtcw.generation.engine import Engine
from gtcw.generation.guessing import around_chat, around_gap, around_tokens
from gtcw.generation.infill import Gap, find_gap, format_of
from gtcw.generation.prompts import Prompt, build_prompt
from gtcw.generation.request import Request
from gtcw.generation.tasks import Chat, Message, Task, text_of
from gtcw.serve.errors import HttpError
from gtcw.serve.tools import CALL_TAG, spelt_out

_MAX_CHARACTERS_PER_TOKEN = 16  # bounds the text worth tokenising


class Prompter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._infill = format_of(engine)

    def prompt(self, task: Task, request: Request, language: str | None) -> tuple[Prompt, str]:
        """The prompt, and the start of the answer if that was written for the model."""
        engine, dictated = self._engine, ""
        if isinstance(task, str) and (found := find_gap(task)):
            spelling, task = found
            if not self._infill or spelling.markers != self._infill.markers:
                task = task._replace(context="")  # it is in another model's markers
        if isinstance(task, Chat):
            dictated = _dictated(task)
            prompt = self._chat(task, task.begun + dictated, language)
        elif isinstance(task, Gap) and self._infill:
            prompt = self._gap(task, request, language)
        else:
            prompt = self._continuation(task, request, language)
        ends = engine.vocabulary.special
        if isinstance(task, Chat):  # control tokens have no text, so a stop string could never match one
            ends &= {tokens[0] for stop in request.stop if len(tokens := engine.encode(stop)) == 1}
        surroundings = replace(prompt.surroundings, hurry=len(prompt.taken_back) + 1)
        return replace(prompt, surroundings=surroundings, end_tokens=ends), dictated

    def _chat(self, chat: Chat, begun: str, language: str | None) -> Prompt:
        engine, messages = self._engine, [_for_template(message) for message in chat.messages]
        if wanted := chat.demands.get("response_format"):
            messages[-1]["content"] += "\n\nAnswer with a JSON object."
            if schema := wanted.get("json_schema"):
                messages[-1]["content"] += f" Follow this schema: {json.dumps(schema)}"
        try:
            text = engine.chat_prompt(messages, chat.tools or None)
            if chat.tools and text == engine.chat_prompt(messages):
                text = engine.chat_prompt(spelt_out(messages, chat.tools))
        except Exception as error:  # a template is the model's own program
            raise GtcwError(f"the model's chat template refuses these messages: {error}") from None
        if text is None:
            raise GtcwError(f"{engine.name} has no chat template; use /v1/completions, or a chat model")
        text += begun
        tokens = (
            engine.encode(text) if len(text) < engine.context_length * _MAX_CHARACTERS_PER_TOKEN else None
        )
        if tokens is None or len(tokens) >= engine.context_length:
            raise HttpError(
                400,
                f"This model's maximum context length is {engine.context_length} tokens; send less",
                "context_length_exceeded",
            )
        return Prompt(tokens, around_chat(chat.texts, begun, language))

    def _gap(self, gap: Gap, request: Request, language: str | None) -> Prompt:
        """What does not fit goes: other files first, then the far ends of this one."""
        engine, spelling = self._engine, self._infill
        assert spelling
        room = engine.context_length - min(request.max_tokens, engine.context_length // 2)
        shown, size = gap, len(gap.prefix) + len(gap.suffix)
        while True:
            text = spelling.spell(shown)
            tokens = engine.encode(text[: room * _MAX_CHARACTERS_PER_TOKEN], begin=True)
            if len(tokens) <= room and len(text) <= room * _MAX_CHARACTERS_PER_TOKEN:
                break
            if not size:
                raise GtcwError(f"the context of {engine.name} is too short to fill a gap")
            if not shown.context and not shown.files:
                size = int(min(size, room * _MAX_CHARACTERS_PER_TOKEN) * min(1, room / len(tokens)) * 0.9)
            suffix = gap.suffix[: max(size // 4, size - len(gap.prefix))]
            shown = Gap(gap.prefix[max(0, len(gap.prefix) + len(suffix) - size) :], suffix)
        surroundings = around_gap(shown, around_gap(gap, language).language if shown != gap else language)
        return Prompt(tokens, surroundings, stop=(*spelling.markers, spelling.file, *spelling.strays))

    def _continuation(self, task: Gap | str, request: Request, language: str | None) -> Prompt:
        engine, vocabulary = self._engine, self._engine.vocabulary
        text = task.prefix if isinstance(task, Gap) else task
        if text.strip():
            built = build_prompt(engine, replace(request, prefix=text))
            tokens, taken_back = built.tokens, built.taken_back
        else:  # an empty file starts as any document does, after the end of another
            start = engine.encode("", begin=True) or [min(engine.end_tokens)]
            tokens, taken_back = start + engine.encode(text[-_MAX_CHARACTERS_PER_TOKEN:]), b""
        if isinstance(task, str):
            return Prompt(tokens, around_tokens(vocabulary, tokens, "", language), taken_back)
        # The model cannot see what follows the gap, but that still tells the language.
        return Prompt(
            tokens, Surroundings(around_gap(task, language).language, vocabulary.join(tokens)), taken_back
        )


def _dictated(chat: Chat) -> str:
    """Nothing constrains the model, but an answer that is begun for it nearly always goes on as asked."""
    match chat.demands:
        case {"tool_choice": {"function": {"name": name}}}:
            return f'{CALL_TAG}\n{{"name": {json.dumps(name)}, "arguments":'
        case {"tool_choice": "required"}:
            return f'{CALL_TAG}\n{{"name":'
        case {"response_format": _} if not chat.begun and not chat.tools:
            return "{"
    return ""


def _for_template(message: Message) -> dict[str, Any]:
    if isinstance(message.get("content"), list) and any(
        part["type"] != "text" for part in message["content"]
    ):
        raise GtcwError("this server's models read text alone, and a message holds something else")
    plain = {name: value for name, value in message.items() if value is not None}
    plain |= {"role": message["role"].replace("developer", "system"), "content": text_of(message)}
    if calls := plain.pop("tool_calls", None):
        plain["tool_calls"] = [
            call | {"function": _with_parsed_arguments(call["function"])} for call in calls
        ]
    return plain


def _with_parsed_arguments(function: dict[str, Any]) -> dict[str, Any]:
    """Templates take the arguments as an object, and the API sends them as text."""
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        return function | {"arguments": json.loads(function["arguments"])}
    return function
