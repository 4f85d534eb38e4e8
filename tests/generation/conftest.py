import pytest
import transformers

from tests.conftest import SMALL_MODEL
from tests.generation.tiny_models import FAMILIES, byte_fallback_tokenizer, tiny_model


@pytest.fixture(scope="session")
def byte_level():
    return transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)


@pytest.fixture(scope="session")
def byte_fallback():
    return byte_fallback_tokenizer()


@pytest.fixture(params=FAMILIES)
def tiny(request, byte_fallback):
    """A model with random weights, of each family."""
    return tiny_model(request.param, len(byte_fallback) + 7)
