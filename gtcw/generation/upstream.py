"""An OpenAI-compatible API as a source of candidates. What it supports is learnt from its replies."""

import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from gtcw.endpoint import Endpoint, EndpointError
from gtcw.errors import GtcwError
from gtcw.generation.infill import Gap
from gtcw.generation.request import Request
from gtcw.generation.tasks import Chat, Task, Usage

TOKEN_VARIABLE = "GTCW_UPSTREAM_TOKEN"
_CHAT, _COMPLETIONS = "/chat/completions", "/completions"
_REFUSALS = (400, 422)
_MAX_STOPS = 4  # OpenAI's limit; all are applied here too
# Fields that a request can do without. For `max_tokens`, its newer name is sent.
_EXTRAS = ("logprobs", "n", "continue_final_message")
_BASICS = ("stop", "seed", "top_p", "max_tokens", "temperature")
_COMPANIONS = {"logprobs": "top_logprobs", "continue_final_message": "add_generation_prompt"}
_PROBE = Chat([{"role": "user", "content": "Say hello."}])


class Candidate(NamedTuple):
    text: str
    finish: str
    tokens: int
    cost: float | None = None  # the negative log-probability, where the API tells it
    regret: float | None = None  # how far its tokens fall short of the likeliest ones, likewise
    tool_calls: Sequence[Mapping[str, Any]] = ()


class Batch(NamedTuple):
    candidates: list[Candidate]
    usage: Usage


class Upstream:
    """Threads may share it."""

    def __init__(self, url: str, model: str | None, token: str | None) -> None:
        self._endpoint = Endpoint(url, token, timeout=600, retries=5)
        self.model = model or self._only_model()
        self.requests = 0
        self.billed = Usage()
        self._lacks: dict[str, set[str]] = {_CHAT: set(), _COMPLETIONS: set()}
        self._continues: bool | None = None
        self._echoes = False
        self._probing, self._counting = threading.Lock(), threading.Lock()

    def continues(self, task: Task) -> bool:
        """Whether the API can go on from a half-written answer."""
        if not isinstance(task, Chat):
            return True
        with self._probing:
            if self._continues is None:
                self._continues = self._probe()
        return self._continues

    def sample(self, task: Task, written: str, request: Request, count: int) -> Batch:
        """`count` ways to go on from `written`."""
        if isinstance(task, Chat) and task.begun:
            self.continues(task)  # learns whether the API repeats what was begun
        lacks = self._lacks[_path(task)]
        batches = [] if "n" in lacks else [self._ask(task, written, request, count)]
        found = len(batches[0].candidates) if batches else 0
        if missing := range(found, count):
            lacks.add("n")
            with ThreadPoolExecutor(len(missing)) as pool:
                batches += pool.map(lambda number: self._ask(task, written, request, 1, number), missing)
        return Batch([candidate for batch in batches for candidate in batch.candidates], batches[0].usage)

    def _only_model(self) -> str:
        match self._endpoint.call("/models"):
            case {"data": [{"id": str(name)}]}:
                return name
        raise GtcwError(f"name the model of {self._endpoint.url} with --model")

    def _probe(self) -> bool:
        """A begun answer of one token adds one to the prompt; a finished turn adds its framing too."""
        request = Request("text", max_tokens=2)
        plain = self._ask(_PROBE, "", request, 1)
        try:
            begun = self._ask(_PROBE, "Hello", request, 1)
        except EndpointError as error:
            if error.status in _REFUSALS:
                return False
            raise
        continues = 0 < begun.usage.prompt - plain.usage.prompt <= 2
        self._echoes = continues and begun.candidates[0].text.startswith("Hello")
        return continues

    def _ask(self, task: Task, written: str, request: Request, count: int, number: int = 0) -> Batch:
        body: dict[str, Any] = {
            "model": self.model,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "n": count if count > 1 else None,
            "stop": request.stop[:_MAX_STOPS] or None,
            "top_p": request.top_p if request.top_p < 1 else None,
            "seed": None if request.seed is None else (request.seed + number) % 2**31,
        }
        echoed = ""
        if isinstance(task, Chat):
            body |= {"messages": task.messages, "logprobs": True, "top_logprobs": 1, **task.demands}
            if task.tools:
                body["tools"] = task.tools
            if begun := task.begun + written:
                body["messages"] = [*task.messages, {"role": "assistant", "content": begun}]
                body |= {"continue_final_message": True, "add_generation_prompt": False}  # for vLLM
                echoed = begun * self._echoes
        elif isinstance(task, Gap):
            body |= {"prompt": task.prefix + written, "suffix": task.suffix or None, "logprobs": 1}
        else:
            body |= {"prompt": task + written, "logprobs": 1}
        reply = self._negotiate(
            _path(task), {name: value for name, value in body.items() if value is not None}
        )
        try:
            batch = _batch(reply, echoed)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError, ZeroDivisionError):
            raise EndpointError(f"{self._endpoint.url} did not answer as OpenAI's API does") from None
        with self._counting:
            self.requests += 1
            self.billed = self.billed.plus(batch.usage)
        return batch

    def _negotiate(self, path: str, body: dict[str, Any]) -> Any:
        """Leave out what the API refuses. That is remembered only if it helped."""
        dropped = set(self._lacks[path])
        first: EndpointError | None = None
        while True:
            try:
                reply = self._endpoint.call(path, _without(body, dropped))
            except EndpointError as error:
                if error.status not in _REFUSALS:
                    raise
                first = first or error
                left = [name for name in (*_EXTRAS, *_BASICS) if name in body and name not in dropped]
                if self._continues:  # without it, the API would start a new answer
                    left = [name for name in left if name != "continue_final_message"]
                if not (suspect := _suspect(left, error.reason)):
                    raise first from None
                dropped.add(suspect)
            else:
                self._lacks[path] |= dropped
                return reply


def _path(task: Task) -> str:
    return _CHAT if isinstance(task, Chat) else _COMPLETIONS


def _suspect(fields: Sequence[str], reason: str) -> str | None:
    """A basic field goes only if the API calls it unsupported: a refused value is one client's fault."""
    words = set(re.findall(r"\w+", reason.lower()))
    if not words & {"unsupported", "supported", "support"}:
        fields = [name for name in fields if name in _EXTRAS]
    named = [name for name in fields if name in words or _COMPANIONS.get(name) in words]
    return next(iter(named or [name for name in fields if name in _EXTRAS]), None)


def _without(body: dict[str, Any], dropped: set[str]) -> dict[str, Any]:
    gone = dropped | {_COMPANIONS[name] for name in dropped & _COMPANIONS.keys()}
    renamed = {"max_completion_tokens": body["max_tokens"]} if "max_tokens" in gone else {}
    return {name: value for name, value in body.items() if name not in gone} | renamed


def _batch(reply: Any, echoed: str) -> Batch:
    counts = reply.get("usage") or {}
    usage = Usage(int(counts.get("prompt_tokens") or 0), int(counts.get("completion_tokens") or 0))
    average = usage.completion // len(reply["choices"])
    candidates = [_candidate(choice, echoed, average) for choice in reply["choices"]]
    return Batch(
        candidates, usage._replace(completion=max(usage.completion, sum(c.tokens for c in candidates)))
    )


def _candidate(choice: Any, echoed: str, tokens: int) -> Candidate:
    message = choice.get("message") or {"content": choice["text"]}
    text = (message.get("content") or "").removeprefix(echoed).encode(errors="replace").decode()
    given = choice.get("logprobs") or {}
    if steps := given.get("content"):
        chosen = [step["logprob"] for step in steps]
        rivals = [[rival["logprob"] for rival in step.get("top_logprobs") or ()] for step in steps]
    else:
        chosen = given.get("token_logprobs") or []
        rivals = [list((top or {}).values()) for top in given.get("top_logprobs") or [None] * len(chosen)]
    candidate = Candidate(
        text,
        choice.get("finish_reason") or "stop",
        tokens,
        tool_calls=list(map(dict, message.get("tool_calls") or ())),
    )
    if not chosen or None in chosen:
        return candidate
    regret = sum(max([own, *others]) - own for own, others in zip(chosen, rivals, strict=True))
    return candidate._replace(
        tokens=len(chosen), cost=-float(sum(chosen)), regret=regret if all(rivals) else None
    )
