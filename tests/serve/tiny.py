"""A model with random weights and SmolLM2's tokenizer."""

from tests.conftest import SMALL_MODEL


def save_tiny_model(folder):
    import transformers

    from tests.generation.tiny_models import tiny_model

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    model = tiny_model("llama", len(tokenizer))
    model.config.max_position_embeddings = 8192
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
