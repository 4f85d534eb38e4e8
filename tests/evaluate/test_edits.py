import re

import pytest

from gtcw.errors import GtcwError
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.edits import edit_all
from gtcw.evaluate.edits.comments import remove_comments
from gtcw.evaluate.edits.formatting import FORMATTERS
from gtcw.evaluate.edits.renaming import rename_locals
from gtcw.evaluate.running.sandbox import find_tool
from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import is_valid


def need_formatter(language):
    try:
        find_tool(FORMATTERS[language][1][0])
    except GtcwError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("python", 'def f():\n    """é"""\n    # a\n    return "# b"  # c\n', 'def f():\n    return "# b"\n'),
        ("python", 'def f():\n    """only"""\n', "def f():\n    pass\n"),
        ("python", "a = 1  # one\r\n# two\r\nb = 2\r\n", "a = 1\r\nb = 2\r\n"),
        ("cpp", 'int/* a */b; // c\n/* d\n e */\nauto s = "// f";\n', 'int b;\nauto s = "// f";\n'),
        ("java", "/** a */\nclass A { /* b */ /* c */\n}", "class A {  \n}"),
        ("go", "func f() {\n\ta() /* x\n*/ b()\n}", "func f() {\n\ta() \n b()\n}"),
    ],
)
def test_comments_go_and_code_stays(language, before, after):
    assert remove_comments(Program("", before), language).written == after


# Names that must change are in capitals; every other word must stay.
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "def f(A, *B, C=1):\n    D, (E, F) = A.a, g(c=C)\n    return f(A, C=f'{D}')"),
        ("python", "def f(A):\n    global g\n    g = [B for B in A if (C := B)]\n    return C, h"),
        (
            "python",
            "class k:\n    a = 1\n    def f(self, B):\n        import os\n        def G(): return B, a",
        ),
        ("cpp", "int g; int f(int A, int &B) { vector<int> C(A); for (auto D : C) B += D.x + g; return B; }"),
        ("java", "class k { int g; int f(int A) { int B = this.g + g; l.each(C -> C + B); return A; } }"),
        ("go", "func f(A, B int) (C int) { for _, D := range g { C += D }; return p{x: A}.x + B }"),
        ("c", "int f(int *A) { int B[2] = {0}; return *A + B[0] + g; }"),
    ],
)
def test_exactly_the_locals_are_renamed(language, text):
    old, new = (re.findall(r"\w+", one) for one in (text, rename_locals(Program("", text), language).written))
    pairs = set(zip(old, new, strict=True))
    assert {a for a, b in pairs if a != b} == {word for word in old if word.isupper()}
    assert len(pairs) == len(set(old)) == len(set(new))


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        (
            "python",
            "def f(list: list, x):\n    return [len for len in list], len(x), x.x, g(x=x)",
            "list len x x",
        ),
        ("go", "func f(a []int) int { len := len(a); return len }", "len"),
        ("java", "class k { int f(int max) { return Math.max(max, this.max); } }", "max max"),
        ("cpp", "int f(int max) { return std::max(max, 1); }", "max"),
    ],
)
def test_a_name_is_kept_where_it_means_something_else(language, text, kept):
    renamed = rename_locals(Program("", text), language).written
    assert re.findall(r"\b(?:list|len|max|x)\b", renamed) == kept.split()


def test_the_formatter_keeps_the_boundary_and_spares_broken_code():
    need_formatter("python")
    good, broken = (
        Program("def f( a ):\n  '''Say 'é'.'''\n", "  (b,c)=a\n"),
        Program("def f():\n", "  g( 1,\n"),
    )
    formatted = edit_all("formatted", [good, broken], "python")
    assert formatted == [Program('def f(a):\n    """Say \'é\'."""\n', "    (b, c) = a\n"), broken]


@pytest.mark.parametrize(
    "name", ["humaneval+", "humanevalpack-cpp", "humanevalpack-java", "humanevalpack-go"]
)
def test_edits_keep_real_programs_valid_and_their_written_words_apart(data, name):
    tasks = load_benchmark(name, data=data).tasks
    language, programs = tasks[0].language, [task.human for task in tasks]
    need_formatter(language)
    for before, after in zip(programs, edit_all("renamed", programs, language), strict=True):
        assert is_valid(after.text, language) == is_valid(before.text, language)
        words = (
            re.findall(r"[a-zA-Z_]\w*", one.written) for one in (remove_comments(before, language), after)
        )
        assert len(next(words)) == len(next(words))
