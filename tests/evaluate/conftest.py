from pathlib import Path

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate.running.sandbox import Sandbox


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark files are absent")
    return folder


@pytest.fixture(scope="session")
def sandbox():
    try:
        return Sandbox.open()
    except GtcwError as error:
        pytest.skip(str(error))
