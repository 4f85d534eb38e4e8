import json
import math

import pytest

from gtcw.cli import main
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.benchmarks import opengen
from gtcw.evaluate.prose.quality import log_perplexity, repeated_share, similarities
from gtcw.evaluate.prose.report import detection_figures

GPT2 = "openai-community/gpt2"


def test_figures_at_the_detectors_own_threshold():
    marked, human = [(0, 20.0), (1, 12.0), (2, 10.0), (3, 1.0)], [(0, 0.1), (1, 2.0), (2, 0.3), (3, 11.0)]
    figures = detection_figures(marked, human)
    assert (figures["tpr"]["value"], figures["tnr"]["value"], figures["f1"]) == (0.75, 0.75, 0.75)
    assert figures["auroc"]["value"] == 13 / 16
    assert figures["median_log10_p"] == pytest.approx(-11 / math.log(10))


def test_opengen_prompts_with_two_sentences_in_either_layout(tmp_path):
    start, end = "Plan B. Smith left in 1947. He came back! Then", "he stayed."
    rows = [{"prefix": start, "targets": [end, "a machine's"]}, {"prompt": start, "natural_text": end}]
    (tmp_path / "opengen-500.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pairs = [task.human for task in opengen(tmp_path, "continuation")]
    assert pairs == [("Plan B. Smith left in 1947. He came back!", " Then he stayed.")] * 2


def test_perplexity_is_the_models_own_loss(gpt2):
    import torch

    prefix, text = "The council met on", " Tuesday to vote on the budget."
    tokens, given = gpt2.encode(prefix + text), len(gpt2.encode(prefix))
    logits = torch.from_numpy(gpt2.read(tokens))[given - 1 : -1]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(tokens[given:])).item()
    assert log_perplexity(gpt2, prefix, text) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("text", "share"), [("a b c A b c", 0.25), ("a b c d", 0), ("a b", 0), ("", 0)])
def test_repeats_are_counted_in_triples_of_words(text, share):
    assert repeated_share(text) == share


def test_similarity_follows_meaning():
    pairs = [("The cat slept.", "A kitten was asleep."), ("The cat slept.", "Shares fell.")]
    near, far = similarities(pairs, Hardware())
    assert near > 0.5 > far


def test_a_run_is_stored_and_reported_again_without_a_model(tmp_path, capfd, monkeypatch):
    human = " voted to keep the old bridge open until the new one is built, officials said on Monday."
    rows = [{"prompt": f"The council of {town}", "natural_text": human + town} for town in "ABCDEFGH"]
    (tmp_path / "c4-realnewslike-500.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = f"eval --benchmark c4 --limit 2 --keys 1 --max-tokens 24 --model {GPT2} --judge {GPT2}".split()
    command += [
        f"--data={tmp_path}",
        f"--store={tmp_path / 'store'}",
        "--attack=deletion",
        "--attack=copy-paste",
    ]
    command += ["--setting=aar", "--setting=ewd:gamma=0.1,delta=8"]
    assert main([*command, "--format=json"]) == 0
    unmarked, *marked = json.loads(capfd.readouterr().out)["benchmarks"][0]["settings"]
    assert unmarked["setting"] == "none:temperature=1,top_k=50"
    assert unmarked["perplexity"]["value"] < marked[1]["perplexity"]["value"]
    for row in marked:
        clean, pasted = row["detection"]["clean"], row["detection"]["copy-paste"]
        assert clean["tpr"]["value"] == clean["tnr"]["value"] == 1
        assert clean["median_log10_p"] < pasted["median_log10_p"]

    monkeypatch.setattr("gtcw.evaluate.generating.load_engine", None)
    assert main([*command, "--stage=report", "--attack=paraphrase"]) == 0
    shown = capfd.readouterr().out
    assert "copy-paste" in shown
    assert "run --stage replay" in shown
    assert main([*command, "--stage=report", "--setting=kgw"]) == 2
