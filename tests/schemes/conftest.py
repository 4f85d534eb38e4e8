import pytest


@pytest.fixture(scope="session")
def gpt2():
    from gtcw.generation.loading import load_engine

    return load_engine("openai-community/gpt2")
