"""One detector interface for every scheme."""

from typing import Any

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key
from gtcw.mark.verdict import DEFAULT_ALPHA, Detection
from gtcw.schemes.evidence import Evidence
from gtcw.schemes.passage import Model, Passage, Prompt, Tokenizer
from gtcw.schemes.scheme import Scheme
from gtcw.schemes.step import Sampling


class Detector:
    """A scheme with its tokenizer and model. `blind` reads a replay scheme without gate or weights."""

    def __init__(
        self,
        scheme: Scheme,
        tokenizer: Any = None,
        engine: Model | None = None,
        blind: bool = False,
        sampling: Sampling | None = None,
    ) -> None:
        self.scheme = scheme
        self._model = engine if "model" in scheme.needs and not blind else None
        self._sampling = sampling or Sampling()
        self._tokenizer = None
        if "model" in scheme.needs and engine is None and not blind:
            raise GtcwError(f"{scheme.name} is detected by rerunning the model: name it with --model")
        if "tokenizer" in scheme.needs:
            if tokenizer is None:
                tokenizer = scheme.tokenizer or getattr(engine, "tokenizer", None)
            if tokenizer is None:
                raise GtcwError(f"{scheme.name} marks a model's tokens: name the model with --tokenizer")
            self._tokenizer = tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer(tokenizer)

    def read(self, text: str, language: str, prompt: Prompt = None) -> Any:
        """The costly part, which needs no key. `prompt` is exactly what the model saw."""
        return self.scheme.read(Passage(text, language, prompt, self._tokenizer, self._model, self._sampling))

    def weigh(self, reading: Any, key: Key) -> Evidence:
        return self.scheme.weigh(reading, key)

    def evidence(self, text: str, language: str, key: Key, prompt: Prompt = None) -> Evidence:
        return self.weigh(self.read(text, language, prompt), key)

    def judge(
        self, evidence: Evidence, key: Key, alpha: float = DEFAULT_ALPHA, language: str = "code"
    ) -> Detection:
        """Test all of `evidence`. The language only decides when a text is too short to tell."""
        return self.scheme.judge(evidence, key, alpha, language)
