"""The engine for models of the transformers library, on a CPU or a GPU."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from gtcw.errors import GtcwError
from gtcw.generation.engine import Logits, Row
from gtcw.generation.packed_linear import pack_linear_layers
from gtcw.generation.pretrained import load_pretrained
from gtcw.generation.prompt_cache import PromptCache, ReadPrompt
from gtcw.generation.tree_attention import TREE_ATTENTION, Store, Tree
from gtcw.mark.vocabulary import Vocabulary

_PROMPT_CHUNK = 512  # tokens read in one pass, which bounds the attention mask
_CACHED_BYTES = 2 << 30


class TransformersEngine:
    def __init__(self, model: Any, tokenizer: Any, name: str = "the model", int8: bool = False) -> None:
        """Takes `model` over: its attention and its linear layers are replaced."""
        config = model.config.get_text_config()
        layer_kinds = set(getattr(config, "layer_types", None) or ())
        if not model.is_backend_compatible() or layer_kinds - {"full_attention", "sliding_attention"}:
            raise GtcwError(f"{name} has layers that lookahead cannot run; use gtcw.logits_processor with it")
        self.name = name
        self.tokenizer = tokenizer
        self.vocabulary = Vocabulary.from_tokenizer(tokenizer, config.vocab_size)
        ends = model.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.end_tokens = frozenset(token for token in ends if token is not None)
        self.context_length: int = config.max_position_embeddings
        self.input_embeddings: torch.Tensor = model.get_input_embeddings().weight.detach()
        self._device = model.device
        self._model = model.eval()
        self._prompts: PromptCache[Store] = PromptCache(_CACHED_BYTES)
        model.set_attn_implementation(TREE_ATTENTION)
        pack_linear_layers(model, int8)

    @classmethod
    def load(cls, name: str, device: str | None = None, dtype: str | None = None) -> "TransformersEngine":
        loaded = load_pretrained(
            "AutoModelForCausalLM", name, device, dtype, " (choose another with --model)"
        )
        return cls(*loaded, name, dtype == "int8")

    def encode(self, text: str, *, begin: bool = False) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=begin, verbose=False))

    def chat_prompt(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Any] | None = None
    ) -> str | None:
        if not self.tokenizer.chat_template:
            return None
        template = self.tokenizer.apply_chat_template
        return str(template(list(messages), tools=tools, tokenize=False, add_generation_prompt=True))

    def read(self, tokens: Sequence[int], first: int = 0) -> Logits:
        tree, logits = self.open(tokens[: first + 1])
        return np.concatenate([logits, *self._read_on(tree, tokens[first + 1 :], keep=0)])

    def cached_length(self, prompt: Sequence[int]) -> int:
        return self._prompts.known_length(prompt)

    def open(self, prompt: Sequence[int]) -> tuple[Tree, Logits]:
        read = self._prompts.fetch(list(prompt), self._read_prompt)
        return Tree(read.memory, len(prompt)), read.logits

    def step(self, work: Sequence[tuple[Tree, Sequence[Row]]]) -> list[Logits]:
        positions = np.concatenate([tree.grow_rows([row.parent for row in rows]) for tree, rows in work])
        tokens = [row.token for _, rows in work for row in rows]
        logits = self._run([tree for tree, _ in work], tokens, positions, keep=0)
        return np.split(logits, np.cumsum([len(rows) for _, rows in work])[:-1])

    def _read_prompt(self, tokens: list[int], known: Store | None, length: int) -> ReadPrompt[Store]:
        tree = Tree(known, length)
        logits = self._read_on(tree, tokens[length:], keep=1)[-1]
        return ReadPrompt(tokens, tree.store, logits, sum(held.nbytes for held in tree.store.values()))

    def _read_on(self, tree: Tree, tokens: Sequence[int], keep: int) -> list[Logits]:
        chunks = [tokens[start : start + _PROMPT_CHUNK] for start in range(0, len(tokens), _PROMPT_CHUNK)]
        logits = [self._run([tree], chunk, tree.grow_chain(len(chunk)), keep) for chunk in chunks]
        tree.keep_last_row()
        return logits

    @torch.inference_mode()
    def _run(self, trees: list[Tree], tokens: Sequence[int], positions: Any, keep: int) -> Logits:
        """The logits of the last `keep` tokens, or of all for 0."""
        inputs = torch.from_numpy(np.array([tokens, positions], np.int64)).to(self._device)
        output = self._model(
            input_ids=inputs[:1], position_ids=inputs[1:], use_cache=False, logits_to_keep=keep, trees=trees
        )
        logits: Logits = output.logits[0].float().cpu().numpy()
        missing = len(self.vocabulary) - logits.shape[1]
        return np.pad(logits, ((0, 0), (0, missing)), constant_values=-np.inf) if missing else logits
