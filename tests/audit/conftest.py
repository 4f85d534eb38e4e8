import json

import pytest

from gtcw.cli import main
from tests.evaluate.conftest import data, sandbox  # noqa: F401


@pytest.fixture
def audit(tmp_path, capsys):
    """Run the command, and return its first setting's section."""

    def run(*arguments):
        assert main(["audit", *map(str, arguments), "--store", str(tmp_path / "store"), "--format=json"]) == 0
        return json.loads(capsys.readouterr().out)["settings"][0]

    return run


@pytest.fixture(scope="session")
def tiny_model_folder(tmp_path_factory):
    from tests.generation.tiny_models import byte_fallback_tokenizer, tiny_model

    folder, tokenizer = tmp_path_factory.mktemp("tiny"), byte_fallback_tokenizer()
    model = tiny_model("llama", len(tokenizer))
    # Only whole words, so that its text is tokenised as it was written.
    words = [
        token for piece, token in tokenizer.get_vocab().items() if piece[0] == "▁" and piece[1:].isalpha()
    ]
    model.model.embed_tokens.weight.data[:, 0] = 100
    head = model.lm_head.weight.data
    head[:, 0] = -10
    head[words, 0] = 0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
