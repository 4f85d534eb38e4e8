"""The renaming writer, on dictated code. `§` marks where the variable `count` must change."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import gtcw
from gtcw.generation.job import run_jobs, start_job, stream_job
from gtcw.generation.request import Request
from tests.generation.dictation import REREAD, Dictation, dictate

KEYS = [gtcw.Key(bytes([n]) * 32) for n in range(6)]
PYTHON = "def f(xs):\n    § = 0\n"
SCRIPT = "function f(xs) {\n  let § = 0;\n"


def outcomes(script, language="python", **settings):
    """What `§` became under each key. `¶` marks where the model must reread, and hides the rest."""
    text = script.replace("§", "count").replace("¶", "")
    expected = re.escape(script.partition("¶")[0]) + re.escape(REREAD) * ("¶" in script)
    pattern = expected.replace("§", r"(\w+)", 1).replace("§", r"\1")
    names = []
    for key in KEYS:
        written = dictate(text, key, language, **settings)
        if written != text:
            match = re.fullmatch(pattern, written)
            assert match, written
            names.append(match[1])
    return names


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("python", PYTHON + "    § += xs.count(1)\n    return {§: [§, 'count'], 'a': f'{§:3}'}\n"),
        ("python", PYTHON + "    # The count is in `§`.\n    raise ValueError(§)\n"),
        ("python", 'def f(§):\n    """Counts.\n\n    § (int): The count.\n    """\n    return -§\n'),
        ("python", "§ = 1\n\ndef f():\n    global §\n    § += 1\n"),
        ("javascript", SCRIPT + "  return { a: §, b: `${§}`, c: xs.count, d: [§, §] };\n}\n"),
        ("java", "class A {\n  int f() {\n    int § = 0;\n    return g(§, new int[] {§, 1});\n  }\n}\n"),
        ("go", "func f() T {\n\t§ := 0\n\treturn T{n: §}\n}\n"),
        ("cpp", "int f(P* p) {\n  int § = p->count;\n  return §;\n}\n"),
        ("rust", "fn f() -> u32 {\n    let § = 3;\n    (0..§).count() + §\n}\n"),
    ],
)
def test_every_use_of_a_variable_changes_and_nothing_else(language, script):
    assert len(outcomes(script, language)) >= 3


@pytest.mark.parametrize(
    ("language", "script"),
    [
        ("python", PYTHON + "    return xs.split(¶count=count)\n"),
        ("python", PYTHON + "    self.¶count = count\n"),
        ("python", PYTHON + "    return '{¶count}'.format(**locals())\n"),
        ("python", PYTHON + "    return f'{¶count=}'\n"),
        ("python", PYTHON + "    return¶ eval('count + 1')\n"),
        ("python", PYTHON + "    from itertools import¶ count\n"),
        ("python", PYTHON + "    class A:\n       ¶ count = count\n"),
        ("python", PYTHON + "def g():\n    return¶ count\n"),
        ("javascript", SCRIPT + "  return {¶ count };\n}\n"),
        ("javascript", SCRIPT + "  return { a: 1,¶ count: 2 };\n}\n"),
        ("tsx", SCRIPT + "  return <b>Total¶ count</b>;\n}\n"),
        ("java", "class A {\n  int f() {\n    int § =¶ count(1);\n  }\n}\n"),
        ("go", "func f() T {\n\t§ := 0\n\treturn T{¶count: count}\n}\n"),
        ("rust", 'fn f() {\n    let § = 3;\n    println!("{¶count}");\n}\n'),
        ("markdown", "```python\n" + PYTHON + "```\n`¶count`\n"),
    ],
)
def test_where_a_word_is_unclear_the_model_reads_the_real_text(language, script):
    assert len(outcomes(script, language, options={"max_regret": "0"})) >= 3


@pytest.mark.parametrize(
    ("language", "script", "context"),
    [
        ("python", "class A:\n    count = 0\n", {}),
        ("python", "def test_f(count):\n    pass\n", {}),
        ("python", "@option('--count')\ndef f(count):\n    pass\n", {}),
        ("python", "def f():\n    return [f'{count}' for count in g()]\n", {}),
        ("python", "def f(count):\n    pass\n", {"prefix": "f(count=1)" + "\nprint(1)" * 30}),
        ("python", "count = 0\n", {"prefix": "count = 1" + "\nprint(1)" * 30}),
        ("python", "count = 0\n", {"instruction": "Keep a variable called count.", "prefix": "pass"}),
        ("python", "count = 0\n", {"stop": ("\ncount +",)}),
        ("javascript", "f(count, 1);\n", {}),
        ("javascript", "const { count } = f();\n", {}),
        ("javascript", "export const count = 1;\n", {}),
        ("java", "class A {\n  void f(@Param int count) {}\n}\n", {}),
        ("cpp", "class A {\npublic:\n  int count;\n};\n", {}),
        ("cpp", "void f() {\n  in >> count;\n}\n", {}),
        ("rust", "fn f() {\n    arg!(count: 1);\n}\n", {}),
    ],
)
def test_a_name_that_other_code_may_rely_on_is_kept(language, script, context):
    assert {dictate(script, key, language, **context) for key in KEYS} == {script}


def test_an_instructions_ordinary_words_are_free():
    assert outcomes("§ = 0\n", instruction="Give the count of things.", prefix="pass")


def test_a_name_that_we_took_first_gives_way():
    script = "def f():\n    i = 1\n" + "    pass\n" * 50 + "    index = 2\n    return i, index\n"
    texts = {dictate(script, gtcw.Key(bytes([n]) * 32)) for n in range(20)}
    assert any("index = 1" in text for text in texts)
    for text in texts:
        exec(text, names := {})
        assert names["f"]() == (1, 2)


def test_numbered_names_stay_a_family():
    texts = {dictate("def f(arr1, arr2):\n    return arr1 + arr2\n", key) for key in KEYS}
    assert len(texts) > 2
    assert all(re.fullmatch(r"def f\((\w+)1, \1[2]\):\n    return \1[1] \+ \1[2]\n", text) for text in texts)


def test_after_rereading_the_model_has_the_renamed_text():
    engine = Dictation("def f():\n    count = 0\n    g(count=count)\n")
    text = "".join(stream_job(engine, start_job(engine, KEYS[0], Request("python", prefix="0\n"))))
    assert engine.prompts[1:] == ["0\n" + text.removesuffix(REREAD)]
    assert "count = 0" not in engine.prompts[1]


def behaviour(code):
    """Compiled code, less the names of its locals and the words of its strings."""
    constants = [behaviour(one) if hasattr(one, "co_code") else type(one) for one in code.co_consts]
    return code.co_code, code.co_names, constants


def test_real_functions_compile_to_the_same_code():
    source = Path(ast.__file__).with_name("heapq.py").read_text()
    functions = [ast.unparse(node) for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    pairs = [(text, dictate(text, KEYS[0])) for text in functions if len(text) < 900]
    pairs = [(text, written) for text, written in pairs if written != text and REREAD not in written]
    assert len(pairs) >= 5
    for pair in pairs:
        own, written = (behaviour(compile(text, "", "exec")) for text in pair)
        assert own == written


def test_a_real_model_writes_its_greedy_program_under_greener_names(small_engine, key):
    prefixes = [
        f'"""Write a function to {task}."""\ndef ' for task in ("find a list's maximum", "count vowels")
    ]
    jobs = [
        start_job(
            small_engine, key, Request("python", prefix=prefix, scheme=scheme, max_tokens=40, stop=("\n\n",))
        )
        for prefix in prefixes
        for scheme in ("none", "gtcw")
    ]
    list(run_jobs(small_engine, jobs, len(jobs)))
    greens = np.zeros(2)
    for plain, marked in zip(jobs[::2], jobs[1::2], strict=True):
        forms = [re.sub(r"\w+", "w", job.text) for job in (plain, marked)]
        shorter, longer = sorted(forms, key=len)  # the token limit may cut them differently
        assert longer.startswith(shorter)
        greens += [
            gtcw.detect(f"def {job.text}", key=key, lang="python").channels["binding"].green
            for job in (plain, marked)
        ]
    assert greens[1] > greens[0]
