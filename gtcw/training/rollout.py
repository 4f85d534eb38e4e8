"""Differentiable marked continuations, and the two losses of TS-Watermark on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gtcw.errors import GtcwError

# The mixtures run over the likeliest tokens only, which saves most of their cost.
_CANDIDATES = 512
_COLOUR_TEMPERATURE = 0.1
_PROMPT_TOKENS_COMPARED = 5


class Networks(nn.Module):
    """Gamma and delta from the input embedding of the previous token.

    Their means over the `usual` embeddings are held at the given values. Left free, they drift along the
    trade-off between the two aims; held, they can only learn where the mark's strength is best spent.
    """

    def __init__(self, usual: Tensor, gamma: float, delta: float) -> None:
        super().__init__()
        self.gamma, self.delta = self._network(usual.shape[1]), self._network(usual.shape[1])
        self._usual = usual
        self._means = float(torch.tensor(gamma).logit()), delta

    @staticmethod
    def _network(width: int) -> nn.Module:
        hidden, last = nn.Linear(width, 64), nn.Linear(64, 1, bias=False)
        nn.init.kaiming_normal_(hidden.weight, nonlinearity="leaky_relu")
        nn.init.zeros_(hidden.bias)
        # Zero weights start every token at the mean, so that any difference was learnt.
        nn.init.zeros_(last.weight)
        return nn.Sequential(hidden, nn.LeakyReLU(), last)

    def forward(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of gamma, and delta, each of shape [rows, 1]."""
        gamma_logits, deltas = (
            network(embeddings) - network(self._usual).mean() + mean
            for network, mean in zip((self.gamma, self.delta), self._means, strict=True)
        )
        return gamma_logits, deltas


class Losses(NamedTuple):
    detection: Tensor  # minus the z-score
    semantic: Tensor  # minus the cosine to the unmarked continuation


class Rollouts:
    """A frozen language model, and a frozen sentence encoder that has the same token strings."""

    def __init__(self, model: Any, tokenizer: Any, encoder: Any, encoder_tokenizer: Any) -> None:
        self.model, self._encoder = (part.eval().requires_grad_(False) for part in (model, encoder))
        self.embeddings: Tensor = model.get_input_embeddings().weight
        ours, theirs = tokenizer.get_vocab(), encoder_tokenizer.get_vocab()
        if len(shared := ours.keys() & theirs.keys()) < 0.99 * len(ours):
            raise GtcwError(
                f"the encoder has only {len(shared)} of the model's {len(ours)} tokens; "
                "training needs one with the model's vocabulary"
            )
        translation = [encoder_tokenizer.unk_token_id or 0] * len(self.embeddings)
        for text in shared:
            translation[ours[text]] = theirs[text]
        table = encoder.get_input_embeddings().weight
        self._encoder_embeddings = table[translation]
        self._frame = table[encoder_tokenizer("")["input_ids"]]

    def losses(
        self, networks: Callable[[Tensor], tuple[Tensor, Tensor]], prompts: Tensor, length: int
    ) -> Losses:
        """Continue each of the `prompts`, of shape [rows, tokens], with and without the mark."""
        rows = len(prompts)
        with torch.no_grad():
            output = self.model(prompts, logits_to_keep=1)
        cache = output.cache
        cache.batch_repeat_interleave(2)  # even rows are marked, odd rows are not
        logits = output.logits[:, -1].repeat_interleave(2, dim=0)
        previous = self.embeddings[prompts[:, -1]]
        written = list(self._encoder_embeddings[prompts[:, -_PROMPT_TOKENS_COMPARED:]].unbind(1))
        written = [embedding.repeat_interleave(2, dim=0) for embedding in written]
        excess = variance = torch.zeros(rows, device=prompts.device)
        for position in range(length):
            top, tokens = logits.float().topk(min(_CANDIDATES, logits.shape[-1]))
            gamma_logit, delta = networks(previous)
            noise = torch.rand_like(top[::2]).logit(eps=1e-7)
            colours = torch.sigmoid((gamma_logit + noise) / _COLOUR_TEMPERATURE)
            bias = torch.stack([delta * colours, torch.zeros_like(colours)], dim=1).flatten(0, 1)
            soft = (top + bias).softmax(-1)
            mixture = (soft + nn.functional.one_hot(soft.argmax(-1), soft.shape[-1])) / 2
            gamma = gamma_logit.sigmoid()[:, 0]
            excess = excess + (mixture[::2] * colours).sum(-1) - gamma
            variance = variance + gamma * (1 - gamma)
            written.append(_mix(tokens, mixture, self._encoder_embeddings))
            mixed = _mix(tokens, mixture, self.embeddings)
            previous = mixed[::2]
            if position + 1 < length:
                with torch.no_grad():
                    logits = self.model(inputs_embeds=mixed[:, None], cache=cache).logits[:, -1]
        sentences = torch.stack(written, dim=1)
        similarity = torch.cosine_similarity(
            self._encode(sentences[::2]), self._encode(sentences[1::2].detach())
        )
        return Losses(-(excess / variance.sqrt()).mean(), -similarity.mean())

    def _encode(self, sentences: Tensor) -> Tensor:
        frame = self._frame.expand(len(sentences), -1, -1)
        framed = torch.cat([frame[:, :1], sentences, frame[:, 1:]], dim=1)
        pooled: Tensor = self._encoder(inputs_embeds=framed).last_hidden_state.mean(dim=1)
        return pooled


def _mix(tokens: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    return nn.functional.embedding_bag(tokens, table, per_sample_weights=weights, mode="sum")
