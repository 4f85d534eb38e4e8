"""TS-Watermark: KGW whose gamma and delta depend on the previous token, by a trained table."""

import io
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.random import Generator

from gtcw.errors import GtcwError
from gtcw.files import write_whole
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.evidence import Integers, Words, table_of
from gtcw.schemes.nulls import Floats, Null, UnequalCoins
from gtcw.schemes.passage import Passage
from gtcw.schemes.policy import Policy
from gtcw.schemes.rules import Bias, Rule
from gtcw.schemes.scheme import Marker, Setting
from gtcw.schemes.scores import Reading, Score
from gtcw.schemes.seedings import Draws, Seeding, WordsOf, is_green
from gtcw.schemes.step import Step

# Both are stored as whole numbers of these steps. Few distinct rates keep the exact tail quick.
_GAMMA_STEP, _DELTA_STEP = 1 / 256, 1 / 32
_GPT2_TABLE = Path(__file__).with_name("ts-gpt2.npz")
_SAMPLED_TOKENS = slice(300, 1000, 50)


@dataclass(frozen=True, eq=False)
class Table:
    """Gamma and delta after each token. `sample` is a few tokens' bytes, to tell vocabularies apart."""

    gammas: Floats
    deltas: Floats
    sample: bytes

    @classmethod
    def of(cls, gammas: Floats, deltas: Floats, vocabulary: Vocabulary) -> "Table":
        return cls(
            np.rint(gammas / _GAMMA_STEP).clip(1, 255) * _GAMMA_STEP,
            np.rint(deltas / _DELTA_STEP).clip(0, 255) * _DELTA_STEP,
            b"".join(vocabulary.pieces[_SAMPLED_TOKENS]),
        )

    def save(self, path: str | Path) -> None:
        steps = np.array([self.gammas / _GAMMA_STEP, self.deltas / _DELTA_STEP], np.uint8)
        buffer = io.BytesIO()
        np.savez_compressed(buffer, steps=steps, sample=np.frombuffer(self.sample, np.uint8))
        write_whole(path, buffer.getvalue())

    @classmethod
    def load(cls, path: str | Path) -> "Table":
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                (gammas, deltas), sample = arrays["steps"].astype(np.uint8), arrays["sample"].tobytes()
        except OSError as error:
            raise GtcwError(f"cannot read {path}: {error.strerror}") from None
        except (BadZipFile, KeyError, TypeError, ValueError):
            raise GtcwError(f"{path} is not a table from 'gtcw train'") from None
        return cls(gammas.clip(1) * _GAMMA_STEP, deltas * _DELTA_STEP, sample)

    def check(self, vocabulary: Vocabulary) -> None:
        if b"".join(vocabulary.pieces[_SAMPLED_TOKENS]) != self.sample or len(vocabulary) > len(self.gammas):
            raise GtcwError(
                "this ts table is for another vocabulary: run 'gtcw train', then pass --option table=FILE"
            )


@dataclass(frozen=True)
class TableBias(Rule):
    table: Table
    needs_sampling = False

    def choose(self, step: Step, words_of: WordsOf, random: Generator) -> int:
        previous = step.history[-1]
        bias = Bias(float(self.table.gammas[previous]), float(self.table.deltas[previous]))
        return bias.choose(step, words_of, random)


@dataclass(frozen=True)
class TableCount(Score):
    table: Table

    def given(self, passage: Passage, positions: Integers) -> None:
        self.table.check(passage.tokenizer.vocabulary)

    def tabulate(self, reading: Reading, words: Words, draws: Draws) -> tuple[Floats, Null]:
        gammas = self.table.gammas[reading.windows[:, 0]]
        return table_of(is_green(words, gammas), gammas, 1), UnequalCoins()


class TokenSpecific(Policy):
    rule: TableBias

    def marker(self, setting: Setting) -> Marker:
        self.rule.table.check(setting.vocabulary)
        return super().marker(setting)


def ts(*, table: str = "gpt2") -> TokenSpecific:
    """KGW with gamma and delta learnt for each previous token."""
    trained = Table.load(_GPT2_TABLE if table == "gpt2" else table)
    return TokenSpecific(Seeding.named("left"), TableBias(trained), TableCount(trained))
