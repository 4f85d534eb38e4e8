import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.audit.lab import Lab
from gtcw.errors import GtcwError
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.edits.dead_code import DEAD_STATEMENTS, add_dead_code
from gtcw.evaluate.edits.reordering import reorder_statements
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.aides import load_aide
from gtcw.evaluate.prose.attacks import TRANSLATOR, edit_prose
from gtcw.evaluate.prose.greedy import greedy_answers
from gtcw.evaluate.running.sandbox import find_tool
from gtcw.evaluate.store import Store
from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import is_valid

NEWS = (
    "The city council approved a large plan on Tuesday to build new homes near the river. "
    "Critics said that the project would cost too much money."
)


def test_dead_code_adds_lines_and_keeps_the_syntax(sample):
    if sample.language not in DEAD_STATEMENTS:
        pytest.skip("no dead code for this language")
    text = sample.source.decode()
    padded = add_dead_code(Program("", text), sample.language, share=1).written
    lines = iter(padded.splitlines())
    assert all(line in lines for line in text.splitlines())
    assert len(padded.splitlines()) > len(text.splitlines()) + 3
    assert is_valid(padded, sample.language)


@pytest.mark.parametrize(
    ("language", "first", "second", "swaps"),
    [
        ("python", "a = 0", "b = len(c)", True),
        ("python", "a, b = c[0], 1", "d += c[1]", True),
        ("python", "a = 0", "b = a", False),
        ("python", "a = b", "b = 0", False),
        ("python", "a = c.pop()", "b = c[0]", False),
        ("python", "a = input()", "b = read()", False),
        ("python", "c[0] = 1", "b = d[0]", False),
        ("python", "a <= b", "return c == d", False),
        ("python", "a = (b := 1)", "c = b", False),
        ("cpp", "int a = 0;", "int b = c;", True),
        ("cpp", "int a = i++;", "int b = i;", False),
        ("cpp", "int a = 0, b = 1;", "int c = b;", False),
        ("cpp", "int a = 0, b;", "b = 2;", False),
        ("cpp", "*a = 0;", "b = *c;", False),
        ("java", "List<Integer> a = new ArrayList<>();", "int b = 0;", True),
        ("go", "a := 0", "var b = c", True),
        ("go", "a := <-c", "b := <-c", False),
    ],
)
def test_only_independent_statements_swap(language, first, second, swaps):
    frame = {"python": "def f():\n%s", "go": "func f() {\n%s}", "java": "class A { void f() {\n%s} }"}.get(
        language, "void f() {\n%s}"
    )
    before, swapped = (frame % "    {}\n    {}\n".format(*two) for two in ((first, second), (second, first)))
    assert reorder_statements(Program("", before), language).written == (swapped if swaps else before)


@given(st.randoms(use_true_random=False))
def test_edited_python_computes_the_same(chance):
    forms = ["{} = {} + 1", "{} += {}", "{} = items.pop() * {}", "{} = items[-1] - {}", "{} = 7 # {}"]
    lines = [chance.choice(forms).format(*chance.choices("abcd", k=2)) for _ in range(8)]
    program = Program(
        "def f(a, b, c, d, items):\n", "".join(f"    {x}\n" for x in [*lines, "return a, b, c, d"])
    )
    edited = add_dead_code(reorder_statements(program, "python"), "python", seed=chance.randrange(99))
    assert edited.given == program.given
    results = []
    for text in (program.text, edited.text):
        exec(text, scope := {})
        results.append(scope["f"](2, 3, 5, 7, list(range(11, 30))))
    assert results[0] == results[1]


@pytest.mark.parametrize(("name", "tool"), [("cpp", "g++"), ("java", "javac"), ("go", "go")])
def test_edited_solutions_still_pass_their_tests(name, tool, data, sandbox, tmp_path):
    try:
        find_tool(tool)
    except GtcwError as error:
        pytest.skip(str(error))
    benchmark = load_benchmark(f"humanevalpack-{name}", data=data, limit=3)
    lab = Lab("none", [benchmark], 0, 1, Store(tmp_path), Hardware(), lambda: sandbox)
    edited = [(t, add_dead_code(reorder_statements(t.human, name), name, share=1)) for t in lab.tasks]
    assert all(program.lines > task.human.lines for task, program in edited)
    assert lab.passes(edited) == [True] * 3


def test_deletion_keeps_seven_words_in_ten_in_order():
    text = " ".join(map(str, range(100)))
    (alone,) = edit_prose("deletion", [text], Hardware())
    kept = list(map(int, alone.split()))
    assert (len(kept), kept) == (70, sorted(kept))
    assert edit_prose("deletion", ["other", text, ""], Hardware())[1:] == [alone, ""]
    assert edit_prose("deletion", [text], Hardware(), seed=1) != [alone]


def test_a_pasted_text_is_a_quarter_of_the_whole():
    humans = [" ".join(random.Random(seed).choices(["x", "y", "z"], k=30)) for seed in range(5)]
    (pasted,) = edit_prose("copy-paste", [NEWS], Hardware(), humans=[NEWS, *humans])
    assert pasted.count(NEWS) == 1
    assert len(pasted.split()) == 4 * len(NEWS.split())
    with pytest.raises(GtcwError, match="needs 78 words of human text and has 30"):
        edit_prose("copy-paste", [NEWS], Hardware(), humans=humans[:1])


def test_substitution_replaces_half_of_the_words_in_any_batch():
    edited, empty, _ = edit_prose("substitution", [NEWS, "", "A far shorter one."], Hardware())
    assert edit_prose("substitution", [NEWS], Hardware(batch_size=1)) == [edited]
    assert sum(old != new for old, new in zip(NEWS.split(), edited.split(), strict=True)) == 13
    assert empty == ""


@pytest.mark.parametrize("uncopied", [0, 2])
def test_a_batch_is_answered_as_transformers_answers_each_prompt_alone(uncopied):
    model, tokenizer = load_aide("AutoModelForSeq2SeqLM", TRANSLATOR, Hardware(device="cpu"))
    sentences = ["Yes.", *NEWS.split(". "), "IBM Watson in New York", "It rains.", "Unforeseeable hardships"]
    prompts = [f"translate English to French: {sentence}" for sentence in sentences] + ["question: why"]
    alone = [
        model.generate(tokens, max_new_tokens=tokens.shape[1] * 3 // 2, encoder_no_repeat_ngram_size=uncopied)
        for tokens in (tokenizer(prompt, return_tensors="pt").input_ids for prompt in prompts)
    ]
    batch = tokenizer(prompts, padding=True, return_tensors="pt")
    answers = greedy_answers(model, batch.input_ids, batch.attention_mask, uncopied)
    assert answers == [tokens[0, 1:].tolist() for tokens in alone]


@pytest.mark.parametrize("dtype", [None, "bfloat16"])
@pytest.mark.parametrize("edit", ["back-translation", "paraphrase"])
def test_rewritten_prose_says_the_same_in_other_words(edit, dtype):
    (edited,) = edit_prose(edit, [f"{NEWS}\n\nThe end."], Hardware(dtype=dtype))
    assert NEWS not in edited
    assert all(word in edited.lower() for word in ("council", "river", "project"))
    assert edited.endswith("\n\nThe end.")


@pytest.mark.parametrize("edit", ["substitution", "paraphrase"])
def test_the_attackers_models_run_on_the_chosen_device(edit):
    with pytest.raises(GtcwError, match=r"cannot load the model .*nowhere"):
        edit_prose(edit, [NEWS], Hardware(device="nowhere"))
