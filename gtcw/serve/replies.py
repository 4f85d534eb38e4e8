"""Answers on the wire, whole or as the events of a stream."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from gtcw.generation.tasks import Update, Usage
from gtcw.serve.bodies import Body, InfillBody
from gtcw.serve.tools import CallReader

Json = dict[str, Any]


class Reply:
    """The form of /v1/completions."""

    id_prefix, whole_object, event_object = "cmpl", "text_completion", "text_completion"
    last_event: str | None = "[DONE]"

    def __init__(self, body: Body, model: str, fingerprint: str) -> None:
        self._body = body
        self._head = {
            "id": f"{self.id_prefix}-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": model,
            "system_fingerprint": fingerprint,
        }

    def shape(self, index: int, update: Update) -> Update:
        """What the client gets of a choice's update. It may finish the answer early."""
        return update

    def events(self, index: int, update: Update) -> Iterator[Json]:
        yield self._head | {"object": self.event_object, "choices": [self._choice(index, update)]}

    def closing_events(self, answers: Sequence[Update]) -> Iterator[Json]:
        if self._body.stream_options.include_usage:
            yield self._head | {"object": self.event_object, "choices": [], "usage": _usage(answers)}

    def whole(self, answers: Sequence[Update]) -> Json:
        choices = [self._choice(index, answer) for index, answer in enumerate(answers)]
        return self._head | {"object": self.whole_object, "choices": choices, "usage": _usage(answers)}

    def _choice(self, index: int, update: Update) -> Json:
        return {"index": index, "text": update.text, "logprobs": None, "finish_reason": update.finish}


class ChatReply(Reply):
    id_prefix, whole_object, event_object = "chatcmpl", "chat.completion", "chat.completion.chunk"

    def __init__(self, body: Body, model: str, fingerprint: str, tools: Sequence[Any]) -> None:
        super().__init__(body, model, fingerprint)
        self._readers = [CallReader(tools) for _ in range(body.n) if tools]
        self._begun: set[int] = set()

    def shape(self, index: int, update: Update) -> Update:
        return self._readers[index].read(update) if self._readers else update

    def events(self, index: int, update: Update) -> Iterator[Json]:
        delta: Json = {} if index in self._begun else {"role": "assistant", "content": ""}
        self._begun.add(index)
        if update.text:
            delta["content"] = update.text
        if update.tool_calls:
            delta["tool_calls"] = [{**call, "index": number} for number, call in enumerate(update.tool_calls)]
        # Some clients drop the text of an event that also finishes.
        for part, finish in ((delta, None), ({}, update.finish)):
            if not part and not finish:
                continue
            choice = {"index": index, "delta": part, "logprobs": None, "finish_reason": finish}
            yield self._head | {"object": self.event_object, "choices": [choice]}

    def _choice(self, index: int, update: Update) -> Json:
        message: Json = {"role": "assistant", "content": update.text}
        if update.tool_calls:
            message |= {"content": update.text.strip() or None, "tool_calls": update.tool_calls}
        return {"index": index, "message": message, "logprobs": None, "finish_reason": update.finish}


class InfillReply(Reply):
    """The form of llama.cpp's server, with its two ways to end a suggestion early."""

    last_event = None

    def __init__(self, body: InfillBody, model: str, fingerprint: str) -> None:
        super().__init__(body, model, fingerprint)
        self._infill = body
        self._outdented = re.compile(rf"(?<=\n)[ \t]{{0,{body.n_indent - 1}}}\S") if body.n_indent else None
        self._text, self._sent = "", 0
        self._start = self._first = time.monotonic()

    def shape(self, index: int, update: Update) -> Update:
        now = time.monotonic()
        if not self._text:
            self._first = now
        self._text += update.text
        text, finish = self._text, update.finish
        if outdented := self._outdented and self._outdented.search(text):
            text, finish = text[: outdented.start()], "length"
        elif not finish and "\n" in text and 0 < self._infill.t_max_predict_ms < (now - self._first) * 1000:
            text, finish = text[: max(self._sent, text.rindex("\n"))], "length"
        elif not finish:
            text = text.rstrip(" \t")  # it may be the indentation of a line that ends the suggestion
        fresh, self._sent = text[self._sent :], len(text)
        return update._replace(text=fresh, finish=finish)

    def events(self, index: int, update: Update) -> Iterator[Json]:
        if update.text:
            yield {"index": 0, "content": update.text, "stop": False}

    def closing_events(self, answers: Sequence[Update]) -> Iterator[Json]:
        yield self.whole([answers[0]._replace(text="")])

    def whole(self, answers: Sequence[Update]) -> Json:
        (text, usage, finish, _), now = answers[0], time.monotonic()
        timings = _timings("prompt", usage.prompt - usage.cached, self._first - self._start)
        timings |= _timings("predicted", usage.completion, now - self._first)
        reply = self._head | {
            "index": 0,
            "content": text,
            "stop": True,
            "stop_type": "limit" if finish == "length" else "eos",
            "tokens_evaluated": usage.prompt,
            "tokens_predicted": usage.completion,
            "tokens_cached": usage.cached,
            "timings": timings,
        }
        flat = reply | {f"timings/{name}": value for name, value in timings.items()}
        wanted = self._infill.response_fields
        return {name: flat[name] for name in wanted if name in flat} if wanted else reply


def _timings(name: str, tokens: int, seconds: float) -> Json:
    return {
        f"{name}_n": tokens,
        f"{name}_ms": seconds * 1000,
        f"{name}_per_token_ms": seconds * 1000 / max(tokens, 1),
        f"{name}_per_second": tokens / seconds if seconds else 0.0,
    }


def _usage(answers: Sequence[Update]) -> Json:
    prompt, _, cached = answers[0].usage
    completion = reduce(Usage.plus, (answer.usage for answer in answers)).completion
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
