import pytest
import torch
import transformers

from gtcw.cli import main
from gtcw.schemes.token_specific import Table
from gtcw.training.fit import detection_share
from gtcw.training.rollout import Networks, Rollouts

GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Untrained models of one layer, with the real vocabularies."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.3}
    parts = []
    for name, kind in [(GPT2, transformers.AutoModelForCausalLM), (ROBERTA, transformers.AutoModel)]:
        folder = tmp_path_factory.mktemp("model")
        model = kind.from_config(transformers.AutoConfig.from_pretrained(name, **sizes))
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        parts.append((folder, model, tokenizer))
    return parts


@pytest.mark.parametrize(
    ("detection", "semantic", "share"),
    [([1, 0], [0, 1], 0.5), ([1, 0], [3, 1], 1), ([3, 0], [0, 1], 0.1), ([2, 2], [2, 2], 0)],
)
def test_mgda_takes_the_mixture_of_least_norm(detection, semantic, share):
    assert detection_share(torch.Tensor(detection), torch.Tensor(semantic)) == pytest.approx(share)


def test_the_losses_pull_delta_in_opposite_directions(tiny):
    (_, model, tokenizer), (_, encoder, encoder_tokenizer) = tiny
    rollouts, prompts = (
        Rollouts(model, tokenizer, encoder, encoder_tokenizer),
        torch.arange(300, 396).view(16, 6),
    )
    torch.manual_seed(0)
    delta = torch.zeros(1, requires_grad=True)

    def constant(embeddings):
        return torch.full((len(embeddings), 1), -1.0), delta.expand(len(embeddings), 1)

    assert -rollouts.losses(constant, prompts, 4).semantic.item() == pytest.approx(1, abs=1e-5)
    delta.data += 0.3
    detection, semantic = (
        torch.autograd.grad(loss, delta, retain_graph=True)[0]
        for loss in rollouts.losses(constant, prompts, 4)
    )
    assert detection < 0 < semantic


def test_the_networks_keep_their_means_whatever_their_weights():
    torch.manual_seed(0)
    usual = torch.randn(50, 16)
    networks = Networks(usual, 0.25, 1.75)
    for parameter in networks.parameters():
        parameter.data.normal_()
    gamma_logits, deltas = networks(usual)
    assert deltas.std() > 1
    assert (gamma_logits.mean().sigmoid().item(), deltas.mean().item()) == pytest.approx(
        (0.25, 1.75), abs=1e-4
    )


@pytest.fixture
def train(tiny, tmp_path):
    (prompts := tmp_path / "prompts.jsonl").write_text('{"prompt": "One two three four five."}\r\n' * 4)
    sizes = [
        "--steps=4",
        "--prompt-tokens=4",
        "--new-tokens=3",
        "--rate=0.05",
        f"--output={tmp_path / 'ts.npz'}",
    ]
    return lambda *more: main(
        ["train", str(prompts), f"--model={tiny[0][0]}", f"--encoder={tiny[1][0]}", *sizes, *more]
    )


def test_training_exports_a_table_that_differs_by_token(train, tmp_path, tiny, key_file):
    assert train() == 0
    table = Table.load(tmp_path / "ts.npz")
    assert len(table.gammas) == 50257
    assert table.gammas.std() > 0 < table.deltas.std()
    assert table.deltas[tiny[0][2].encode(" three four five.")].mean() == pytest.approx(1.75, abs=0.02)
    options = [
        "--scheme=ts",
        f"--option=table={tmp_path / 'ts.npz'}",
        f"--tokenizer={tiny[0][0]}",
        "--lang=text",
    ]
    assert main(["detect", __file__, f"--key={key_file}", *options]) == 0


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("--steps=0", "--steps"),
        ("--gamma=1", "--gamma"),
        ("--prompt-tokens=50", "no prompt has 50 tokens"),
        ("--output=no/such/folder/ts.npz", "cannot write"),
        ("--encoder=sentence-transformers/all-MiniLM-L6-v2", "the model's vocabulary"),
    ],
)
def test_bad_plans_are_refused(train, capfd, option, reason):
    assert train(option) == 2
    assert reason in capfd.readouterr().err
