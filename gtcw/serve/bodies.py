"""The requests of OpenAI's API and of llama.cpp's /infill. Unknown fields are ignored."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from gtcw.errors import GtcwError
from gtcw.generation.infill import Gap
from gtcw.generation.request import Request
from gtcw.generation.tasks import Chat, Task, text_of
from gtcw.grammar.profile import profile_for

_MAX_CHOICES = 8
_COMPLETION_TOKENS = 256  # where a request for a completion names no limit


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Body(BaseModel):
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    n: int = Field(1, ge=1, le=_MAX_CHOICES)
    # llama.cpp's clients write -1 for "no limit" and for "no seed".
    max_tokens: int = Field(
        -1, ge=-1, validation_alias=AliasChoices("max_completion_tokens", "max_tokens", "n_predict")
    )
    seed: int = Field(-1, ge=-(2**63), lt=2**64)
    temperature: float | None = Field(None, ge=0, le=5)
    top_p: float = Field(1.0, ge=0, le=1)
    top_k: int = Field(0, ge=-1, lt=2**31)
    stop: Annotated[list[Annotated[str, Field(max_length=256)]], BeforeValidator(_listed)] = Field(
        [], max_length=64
    )
    language: Annotated[str, AfterValidator(lambda name: profile_for(name).name)] | None = None

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            data = json.loads(body)
            # An editor that cuts its buffer in UTF-16 units can send half a character.
            data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            raise GtcwError("the body is not JSON") from None
        if not isinstance(data, dict):
            raise GtcwError("the body is not a JSON object")
        try:
            return cls.model_validate({name: value for name, value in data.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            raise GtcwError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None

    def task(self) -> Task:
        raise NotImplementedError

    def request(self, defaults: Request, choice: int) -> Request:
        """`defaults.max_tokens` is also the most that a client may ask for."""
        usual = defaults.max_tokens if isinstance(self, ChatBody) else _COMPLETION_TOKENS
        temperature = defaults.temperature if self.temperature is None else self.temperature
        return replace(
            defaults,
            temperature=temperature if self.top_p else 0.0,
            top_p=self.top_p or 1.0,
            top_k=max(self.top_k, 0),
            max_tokens=min(usual if self.max_tokens < 0 else max(self.max_tokens, 1), defaults.max_tokens),
            stop=tuple(filter(None, self.stop)),
            seed=None if self.seed == -1 else (self.seed + choice) % 2**63,
        )


class Part(BaseModel, extra="allow"):
    type: str
    text: str | None = None


class Function(BaseModel, extra="allow"):
    name: str


class Tool(BaseModel, extra="allow"):
    """A tool on offer, a call of one, or the choice of one."""

    function: Function


class Message(BaseModel, extra="allow"):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    tool_calls: list[Tool] | None = None


class ResponseFormat(BaseModel, extra="allow"):
    type: Literal["text", "json_object", "json_schema"]


class ChatBody(Body):
    messages: list[Message] = Field(min_length=1)
    tools: list[Tool] = []
    tool_choice: Literal["none", "auto", "required"] | Tool = "auto"
    response_format: ResponseFormat = ResponseFormat(type="text")

    def task(self) -> Chat:
        given = self.model_dump(exclude_unset=True)
        messages, begun = given["messages"], ""
        if len(messages) > 1 and messages[-1]["role"] == "assistant" and not messages[-1].get("tool_calls"):
            begun = text_of(messages.pop())
        tools = [] if self.tool_choice == "none" else given.get("tools", [])
        demands = {}
        if tools and self.tool_choice != "auto":
            demands["tool_choice"] = given["tool_choice"]
        if self.response_format.type != "text":
            demands["response_format"] = given["response_format"]
        return Chat(messages, begun, tools, demands)


class CompletionBody(Body):
    prompt: Annotated[list[str], BeforeValidator(_listed)] = Field(min_length=1, max_length=1)
    suffix: str | None = None
    echo: Literal[False] = False

    def task(self) -> Task:
        return self.prompt[0] if self.suffix is None else Gap(self.prompt[0], self.suffix)


class ExtraFile(BaseModel):
    filename: str = ""
    text: str


class InfillBody(Body):
    input_prefix: str
    input_suffix: str
    input_extra: list[ExtraFile] = []
    prompt: str = ""  # the current line up to the cursor
    n: Literal[1] = 1
    n_indent: int = Field(0, ge=0, le=1000)
    t_max_predict_ms: float = 0
    response_fields: list[str] = Field([], max_length=64)

    def task(self) -> Gap:
        files = tuple((file.filename, file.text) for file in self.input_extra)
        return Gap(self.input_prefix + self.prompt, self.input_suffix, files=files)
