import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from gtcw.grammar.profile import language_of_path
from gtcw.mark.keys import Key

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SAMPLES = sorted(Path(__file__).with_name("samples").glob("inventory.*"))
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Sample(NamedTuple):
    path: Path
    language: str
    source: bytes


@pytest.fixture(params=SAMPLES, ids=lambda path: path.suffix[1:])
def sample(request):
    """The same small program in each language."""
    return Sample(request.param, language_of_path(request.param), request.param.read_bytes())


@pytest.fixture(autouse=True)
def no_users_key(monkeypatch, tmp_path_factory):
    monkeypatch.delenv("GTCW_KEY", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(scope="session")
def key():
    return Key(bytes(range(32)), "test")


@pytest.fixture(scope="session")
def key_file(key, tmp_path_factory):
    return key.save(tmp_path_factory.mktemp("keys") / "test.key")


@pytest.fixture(scope="session")
def small_engine():
    from gtcw.generation.loading import load_engine

    return load_engine(SMALL_MODEL)


@pytest.fixture
def run_gtcw():
    """Run the CLI in a fresh process."""

    def run(*arguments, stdin="", cwd=None, **environment):
        return subprocess.run(
            [sys.executable, "-m", "gtcw", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=cwd,
            env=os.environ | environment,
        )

    return run
