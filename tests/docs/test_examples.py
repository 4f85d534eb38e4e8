"""Runs the manual's examples, page by page, in a small project and with small models."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack, redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest
import transformers
from markdown_it import MarkdownIt

import gtcw
from gtcw.cli import build_parser, main
from gtcw.scanning.settings import Settings, find_settings
from tests.action.github import Git
from tests.conftest import SMALL_MODEL
from tests.lsp.programs import ROOT
from tests.scanning.marked import human_code
from tests.serve.servers import running_server
from tests.serve.tiny import save_tiny_model

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
# These never end, take hours or name a host, so only their arguments are checked. Other tests run them.
NOT_RUN = re.compile(r"^(serve|eval|audit|train|lsp) |https?://|--ray ")
LARGER_MODELS = re.compile(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct")
GPT2 = "openai-community/gpt2"
PROSE = "The council met on Tuesday, and after a long debate it decided"
FILES = {
    **dict.fromkeys(["cache.py", "main.py", "src/stock.py", "start.py", "answer.py"], human_code(10)),
    **dict.fromkeys(["start.txt", "essay.txt", "docs/notes.txt", "snippet"], PROSE),
    "tasks.jsonl": '{"prompt": "Add two numbers."}\n',
    "generation_config.json": json.dumps(transformers.WatermarkingConfig().to_dict()),
    "watermark.json": '{"algorithm": "gumbel", "key": 42}',
}


def blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def commands(page):
    """Each shell command as its words, without the variables that are set for it."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if words := shlex.split(re.sub(r"^([A-Z_]+=\S+ )+", "", line), comments=True):
                yield words


@pytest.fixture
def project(tmp_path, monkeypatch, key):
    git = Git(tmp_path / "project")
    git("update-ref", "refs/remotes/origin/main", git.commit(FILES))
    git.commit({"new.py": human_code(10, seed=1)})
    git.stage({"staged.py": human_code(10, seed=2)})
    shutil.copy(ROOT / "gtcw/schemes/ts-gpt2.npz", git.folder / "table.npz")
    monkeypatch.chdir(git.folder)
    monkeypatch.setenv("GTCW_KEY", key.reveal())
    monkeypatch.setenv("GTCW_MODEL", SMALL_MODEL)


def run_command(words, monkeypatch):
    redirects = {}
    while len(words) > 2 and words[-2] in ("<", ">", ">>"):
        *words, sign, redirects[sign] = words
    if NOT_RUN.search(" ".join([*words, ""])):
        build_parser(words[:1])[0].parse_args(words)
        return 0
    for name in words:
        if name.endswith(".key") and words[0] != "keygen" and not Path(name).exists():
            gtcw.Key.generate(Path(name).stem).save(name)
    words = [GPT2 if word == "MODEL" else LARGER_MODELS.sub(SMALL_MODEL, word) for word in words]
    target = redirects.get(">") or redirects.get(">>") or "output"
    with (
        open(redirects.get("<", os.devnull)) as given,
        open(Path(target).name, "a" if ">>" in redirects else "w") as output,
        redirect_stdout(output),
    ):
        monkeypatch.setattr(sys, "stdin", given)
        return main(words + ["--max-tokens=6"] * (words[0] == "generate"))


@each_page
def test_commands(page, project, monkeypatch, capsys):
    for program, *words in commands(page):
        if program == "gtcw":
            assert run_command(words, monkeypatch) in (0, 1), (words, capsys.readouterr().err)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        elif program == "python":
            assert find_spec(words[1]) if words[0] == "-m" else (ROOT / words[0]).exists()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda p: p.stem)
def test_python(page, project, monkeypatch, key, tmp_path, capsys):
    key.save("team.key")
    monkeypatch.setattr(gtcw, "generate", partial(gtcw.generate, max_tokens=6))
    source, names = LARGER_MODELS.sub(SMALL_MODEL, "\n".join(blocks(page, "python"))), {}
    with ExitStack() as stack:
        if "127.0.0.1:8000" in source:
            model = save_tiny_model(tmp_path / "model")
            server = stack.enter_context(running_server("--model", model, "--max-tokens", 6))
            source = source.replace("http://127.0.0.1:8000", server.url)
        if "model.generate" in source:
            tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
            names = {
                "tokenizer": tokenizer,
                "model": transformers.AutoModelForCausalLM.from_pretrained(SMALL_MODEL),
                "inputs": {**tokenizer("def f(", return_tensors="pt"), "max_new_tokens": 4},
            }
        exec(compile(source, str(page), "exec"), names)
    assert capsys.readouterr().out or names["report"].checked


def test_the_example_settings_are_read(tmp_path):
    (example,) = blocks(ROOT / "docs/scan.md", "toml")
    (tmp_path / "gtcw.toml").write_text(example)
    settings = find_settings(tmp_path)
    assert settings.excludes(str(tmp_path / "api.pb.go"))
    assert (settings.rate, settings.alpha) == (Settings().rate, Settings().alpha)


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]+`", "", page.read_text())):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
