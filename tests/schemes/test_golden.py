"""Text that a scheme once marked must go on being found, so its score of one text is fixed."""

import json
from pathlib import Path

import pytest

from gtcw.schemes import SCHEMES, load_scheme
from gtcw.schemes.detector import Detector
from tests.conftest import SAMPLES

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
TEXT = next(path for path in SAMPLES if path.suffix == ".py").read_text()[:400]
CASES = [
    *(name for name in SCHEMES if load_scheme(name).is_written and name != "gtcw"),
    *(f"kgw seeding={seeding}" for seeding in ("sum", "min", "self", "window")),
]


def score(case, engine, key):
    name, *pairs = case.split()
    detector = Detector(load_scheme(name, dict(pair.split("=") for pair in pairs)), engine=engine)
    evidence = detector.weigh(detector.read(TEXT, "python", "# Stock.\n"), key)
    return [len(evidence), float(evidence.scores.sum())]


@pytest.mark.parametrize("case", CASES)
def test_the_score_of_a_fixed_text_never_changes(case, gpt2, key):
    # A replay's last digits depend on the CPU.
    tolerance = 1e-3 if "model" in load_scheme(case.split()[0]).needs else 1e-9
    assert score(case, gpt2, key) == pytest.approx(GOLDEN[case], rel=tolerance)
