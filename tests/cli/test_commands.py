import json
import subprocess
import sys

import pytest

from gtcw.mark.keys import Key, default_key_path
from tests.conftest import SAMPLES, SMALL_MODEL

PYTHON_SAMPLE = next(path for path in SAMPLES if path.suffix == ".py")


def assert_refused(result, message):
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert message in result.stderr


def test_keygen_writes_a_key_once_and_never_shows_it(run_gtcw):
    made = run_gtcw("keygen", "--label", "team-a")
    key = Key.load()
    assert key.label == "team-a"
    assert str(default_key_path()) in made.stdout
    assert key.secret.hex() not in made.stdout + made.stderr
    assert_refused(run_gtcw("keygen"), "never overwritten")


@pytest.mark.parametrize("command", ["detect", "explain"])
def test_bad_input_gets_one_line_and_exit_2(run_gtcw, key_file, tmp_path, command):
    binary, damaged = tmp_path / "image.py", tmp_path / "damaged.key"
    binary.write_bytes(b"\x89PNG\0\0")
    damaged.write_text(key_file.read_text()[:-5])
    assert_refused(run_gtcw(command, PYTHON_SAMPLE), "no key")
    assert_refused(run_gtcw(command, PYTHON_SAMPLE, "--key", tmp_path), "cannot read")
    assert_refused(run_gtcw(command, PYTHON_SAMPLE, "--key", damaged), "damaged")
    assert_refused(
        run_gtcw(command, PYTHON_SAMPLE, "--key", key_file, "--lang", "klingon"), "unknown language"
    )
    assert_refused(run_gtcw(command, "-", "--key", key_file), "--lang")
    assert_refused(run_gtcw(command, binary, "--key", key_file), "binary")
    assert not default_key_path().exists()


def test_a_language_without_a_grammar_is_read_word_by_word_and_says_so(run_gtcw, key_file, tmp_path):
    (script := tmp_path / "stock.RB").write_text("def restock(shelf)\n  shelf.each(&:refill)\nend\n")
    as_text, *as_ruby = (
        run_gtcw("detect", script, "--key", key_file, "--format", "json", *named)
        for named in (["--lang", "text"], ["--lang", "ruby"], [])
    )
    assert json.loads(as_text.stdout)["scored"] == 7
    for result in as_ruby:
        assert result.stdout == as_text.stdout
        assert "no grammar for Ruby" in result.stderr


def test_detection_imports_no_model_library(key_file):
    script = "import sys, gtcw.cli; gtcw.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "detect", PYTHON_SAMPLE, "--key", key_file]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "gtcw.mark.sites" in words
    assert {"torch", "transformers", "tokenizers", "scipy"}.isdisjoint(words)


def test_explain_colours_lexemes_and_keeps_users_text_as_text(run_gtcw, key_file, tmp_path):
    source = tmp_path / "<b>.py"
    source.write_text('x = "</pre><script>alert(1)</script>\x1b[2J" + f(y)  # why\n')
    page = run_gtcw("explain", source, "--key", key_file, "--format", "html").stdout
    assert page.count('<span class="green"') + page.count('<span class="red"') == 8 + 2  # with the legend
    assert "<script>" not in page
    assert "<b>" not in page
    coloured = run_gtcw("explain", source, "--key", key_file, FORCE_COLOR="1").stdout
    assert "\x1b[30;42m" in coloured
    assert "\x1b[2J" not in coloured
    assert "\x1b" not in run_gtcw("explain", source, "--key", key_file).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"prompt": "sort"}\n{"promt": "x"}', "line 2: expected an object"),
        (b'{"prompt": "sort",}', "line 1: not one JSON object"),
        ('{"prompt": "café"}'.encode("latin-1"), "not UTF-8"),
        (b"\r\n", "no prompts"),
    ],
)
def test_a_bad_batch_file_is_refused_before_the_model_loads(run_gtcw, tmp_path, content, message):
    (tmp_path / "batch").write_bytes(content)
    assert_refused(run_gtcw("generate", "--lang", "go", "--batch", tmp_path / "batch"), message)


def test_an_unreachable_model_gets_one_line(run_gtcw, key_file):
    result = run_gtcw(
        "generate", "--lang", "go", "--key", key_file, "sort", GTCW_MODEL="no/such", HF_HUB_OFFLINE="1"
    )
    assert_refused(result, "cannot load the model no/such")


def test_generated_code_is_found_by_its_key_alone_also_after_formatting(run_gtcw, key_file, tmp_path):
    tasks = PYTHON_SAMPLE.parents[2].joinpath("benchmarks", "functions.jsonl").read_text().splitlines()
    batch = tmp_path / "batch.jsonl"
    batch.write_text("\n".join([*tasks[:11], '{"prefix": "def mean(values):\\n"}']), "utf-16", newline="\r\n")
    settings = ["--model", SMALL_MODEL, "--max-tokens", 90, "--strength", "strong", "--batch-size", 12]
    written = run_gtcw("generate", "--lang", "python", "--key", key_file, "--batch", batch, *settings)
    *functions, body = (json.loads(line)["text"] for line in written.stdout.splitlines())
    assert len(functions) == 11
    assert body.startswith("    ")
    assert "```" not in written.stdout
    assert "marked" in written.stderr

    for number, function in enumerate(functions):
        (tmp_path / f"{number}.py").write_text(function)
    subprocess.run([sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=50", tmp_path])
    code = "\n".join(path.read_text() for path in sorted(tmp_path.glob("*.py")))
    found = run_gtcw("detect", "-", "--lang", "python", "--key", key_file, "--format", "json", stdin=code)
    assert (found.returncode, json.loads(found.stdout)["verdict"]) == (1, "marked")
    assert json.loads(found.stdout)["p_value"] < 1e-6
    other = run_gtcw("detect", "-", "--lang", "python", stdin=code, GTCW_KEY=Key(bytes(32)).reveal())
    assert other.returncode == 0


def test_generate_makes_a_key_if_there_is_none_and_streams_bare_code(run_gtcw):
    result = run_gtcw(
        "generate", "--lang", "java", "--model", SMALL_MODEL, "--max-tokens", 12, "Add two numbers."
    )
    assert result.returncode == 0
    assert f"Made a new key at {default_key_path()}" in result.stderr
    assert Key.load().fingerprint in result.stderr
    assert result.stdout.split()[0] in {"public", "import", "class", "int", "//"}
