"""Fill-in-the-middle prompts, as each family of models spells them."""

import re
from typing import NamedTuple

from gtcw.generation.engine import Engine


class Gap(NamedTuple):
    """A place to fill in a file."""

    prefix: str
    suffix: str = ""
    context: str = ""  # what a client put before the markers
    files: tuple[tuple[str, str], ...] = ()  # the names and texts of other files


class InfillFormat(NamedTuple):
    prefix: str
    suffix: str
    middle: str  # empty where the suffix comes first and the answer simply continues the prefix
    file: str = ""  # precedes each file's name and text
    strays: tuple[str, ...] = ()  # end an answer, in vocabularies that do not list them as control tokens

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.prefix, self.suffix, self.middle)))

    def spell(self, gap: Gap) -> str:
        before, prefix = gap.context, gap.prefix
        if self.file and gap.files:  # the last file, whose name we are not told, is the one with the gap
            before += (
                "".join(f"{self.file}{name}\n{text}\n" for name, text in gap.files) + f"{self.file}file\n"
            )
        else:
            prefix = "".join(f"{text}\n\n" for _, text in gap.files) + prefix
        parts = (self.prefix + prefix, self.suffix + gap.suffix)
        return before + "".join(parts if self.middle else reversed(parts)) + self.middle


_FORMATS = (
    # Qwen and CodeGemma; StarCoder and Granite; DeepSeek; Code Llama; GLM; Codestral.
    InfillFormat(
        "<|fim_prefix|>",
        "<|fim_suffix|>",
        "<|fim_middle|>",
        "<|file_sep|>",
        ("<|fim_pad|>", "<|repo_name|>", "<|file_separator|>"),
    ),
    InfillFormat("<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<file_sep>"),
    InfillFormat("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
    InfillFormat("<PRE> ", " <SUF>", " <MID>", strays=(" <EOT>",)),
    InfillFormat("<|code_prefix|>", "<|code_suffix|>", "<|code_middle|>"),
    InfillFormat("[PREFIX]", "[SUFFIX]", ""),
)


def find_gap(prompt: str) -> tuple[InfillFormat, Gap] | None:
    """Take apart a prompt in which a client has put the markers itself."""
    for spelling in _FORMATS:
        body = prompt.removesuffix(spelling.middle)
        if spelling.middle and body == prompt:
            continue
        context, *parts = re.split(f"({re.escape(spelling.prefix)}|{re.escape(spelling.suffix)})", body)
        texts = dict(zip(parts[::2], parts[1::2], strict=True))
        # Code that merely mentions Codestral's markers does not start with one.
        if len(texts) == 2 and (spelling.middle or not context.removeprefix("<s>")):
            return spelling, Gap(texts[spelling.prefix], texts[spelling.suffix], context)
    return None


def format_of(engine: Engine) -> InfillFormat | None:
    """The format whose markers are tokens of the model."""

    def is_token(marker: str) -> bool:
        return len(engine.encode(marker.strip())) == 1

    spelling = next((spelling for spelling in _FORMATS if all(map(is_token, spelling.markers))), None)
    return spelling and spelling._replace(file=spelling.file if is_token(spelling.file) else "")
