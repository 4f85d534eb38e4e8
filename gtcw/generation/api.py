"""`gtcw.generate`."""

from typing import Any

from gtcw.generation.engine import Engine
from gtcw.generation.job import start_job, stream_job
from gtcw.generation.loading import load_engine
from gtcw.generation.request import Request
from gtcw.mark.keys import Key


def generate(
    instruction: str | None = None,
    *,
    key: Key,
    lang: str,
    prefix: str | None = None,
    model: str | Engine | None = None,
    **settings: Any,
) -> str:
    """Write marked code for an instruction, or the continuation of a prefix.

    `settings` are the further fields of `Request`, such as `strength`, `temperature` and `max_tokens`.
    """
    request = Request(lang, instruction, prefix, **settings)
    engine = load_engine(model) if model is None or isinstance(model, str) else model
    return "".join(stream_job(engine, start_job(engine, key, request)))
