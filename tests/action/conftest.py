import pytest

from tests.action.github import running_github
from tests.action.runner import run_action
from tests.scanning.marked import human_code


@pytest.fixture
def github(tmp_path):
    with running_github(tmp_path) as github:
        github.git.commit({"app.py": human_code(100)})
        yield github


@pytest.fixture
def action(github, key):
    return lambda event, **inputs: run_action(github, event, **{"key": key.reveal()} | inputs)
