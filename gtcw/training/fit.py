"""Fits the two networks by multiple-gradient descent, and exports their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from gtcw.errors import GtcwError
from gtcw.generation.pretrained import load_pretrained
from gtcw.mark.vocabulary import Vocabulary
from gtcw.schemes.token_specific import Table
from gtcw.training.rollout import Networks, Rollouts

_MEMORY = 0.9
_USUAL_TOKENS = 1024


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    prompt_tokens: int
    new_tokens: int
    rate: float
    gamma: float
    delta: float
    seed: int


class Progress(NamedTuple):
    z: float
    similarity: float
    detection_share: float


def detection_share(detection: Tensor, semantic: Tensor) -> float:
    """MGDA: the mixture of two gradients with the least norm, which goes down both."""
    difference = semantic - detection
    return float((difference @ semantic / (difference @ difference).clamp(min=1e-30)).clamp(0, 1))


class Trainer:
    def __init__(self, model: str, encoder: str, texts: Sequence[str], plan: Plan) -> None:
        self._plan = plan
        writer, tokenizer = load_pretrained("AutoModelForCausalLM", model, None, "float32")
        self._tokenizer, device = tokenizer, writer.device
        size = plan.prompt_tokens
        prompts = [
            ids[-size:] for ids in tokenizer(list(texts), verbose=False)["input_ids"] if len(ids) >= size
        ]
        if not prompts:
            raise GtcwError(f"no prompt has {size} tokens; lower --prompt-tokens")
        self._prompts = torch.tensor(prompts, device=device)
        self._rollouts = Rollouts(writer, tokenizer, *load_pretrained("AutoModel", encoder, None, "float32"))
        torch.manual_seed(plan.seed)
        usual = self._prompts.flatten()[torch.randperm(self._prompts.numel())[:_USUAL_TOKENS]]
        self._networks = Networks(self._rollouts.embeddings[usual], plan.gamma, plan.delta).to(device)

    def run(self) -> Iterator[Progress]:
        plan, parameters = self._plan, list(self._networks.parameters())
        optimiser = torch.optim.Adam(parameters, plan.rate, weight_decay=1e-5)
        lengths = torch.zeros(2)
        for _ in range(plan.steps):
            prompts = self._prompts[torch.randperm(len(self._prompts))[: plan.batch]]
            losses = self._rollouts.losses(self._networks, prompts, plan.new_tokens)
            detection, semantic = (
                parameters_to_vector(torch.autograd.grad(loss, parameters, retain_graph=True))
                for loss in losses
            )
            # A cosine's gradient is far shorter than a z-score's. As they come, MGDA follows the cosine
            # alone, so each is measured in its own running length.
            lengths = (
                _MEMORY * lengths + (1 - _MEMORY) * torch.stack([detection.norm(), semantic.norm()]).cpu()
            )
            detection, semantic = detection / lengths[0], semantic / lengths[1].clamp(min=1e-30)
            share = detection_share(detection, semantic)
            mixed = (share * detection + (1 - share) * semantic).split([one.numel() for one in parameters])
            for parameter, gradient in zip(parameters, mixed, strict=True):
                parameter.grad = gradient.view_as(parameter)
            optimiser.step()
            yield Progress(-losses.detection.item(), -losses.semantic.item(), share)

    def table(self) -> Table:
        """Both networks see the previous token alone, so a row for each token replaces them."""
        with torch.no_grad():
            gamma_logits, deltas = self._networks(self._rollouts.embeddings)
        columns = (column[:, 0].double().cpu().numpy() for column in (gamma_logits.sigmoid(), deltas))
        return Table.of(next(columns), next(columns), Vocabulary.from_tokenizer(self._tokenizer))
