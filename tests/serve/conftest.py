import openai
import pytest

from tests.serve.scripted import ScriptedEngine, serving
from tests.serve.tiny import save_tiny_model


@pytest.fixture(scope="session")
def model():
    return ScriptedEngine(infill=True)


@pytest.fixture(scope="session")
def server(model, key):
    with serving(model, key) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))
