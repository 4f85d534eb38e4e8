import re

import pytest

from gtcw.files import decode
from gtcw.mark.rules import Channel
from gtcw.mark.sites import read_sites


def digests(source, language="python", channel=None):
    sites = read_sites(source.encode() if isinstance(source, str) else source, language)
    return (sites if channel is None else sites[sites.channels == channel]).digests.tolist()


def lexemes(source, language, channel):
    sites = read_sites(source.encode(), language)
    sites = sites[sites.channels == channel]
    return " ".join(source[start:end] for start, end in zip(sites.starts, sites.ends, strict=True))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: re.sub("(?m)^", "  ", text).encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
    ids=["crlf", "cr", "tabs", "indented", "bom", "utf-16", "no-last-newline"],
)
def test_the_way_a_file_is_saved_changes_no_site(sample, save):
    saved = decode(save(sample.source.decode()), "sample")
    assert digests(saved, sample.language) == digests(sample.source, sample.language)


def test_latin_1_reads_like_utf_8():
    text = "größe = 1  # Maße für das Café\nprint(größe, 'é')\n"
    assert digests(decode(text.encode("latin-1"), "sample")) == digests(text)


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("python", "x = f(a, 'b')", 'x = f(\n    a,\n    "b",\n)'),
        ("python", "total = a.b + c * d", "total = (\n    a.b\n    + c * d\n)"),
        ("python", "if (a): return(b)", "if a:\n    return b"),
        ("python", "a = 1; b = .5 + 0XFF", "a = 1\n\nb = 0.5 + 0xff"),
        ("python", "a = b + \\\n    c", "a = b + c"),
        ("javascript", "let a = f(b)\nreturn [a]", "let a = f(b);\nreturn [a,];"),
        ("go", "x := []int{1, 2}\nf(x)", "x := []int{\n\t1,\n\t2,\n}\nf(x)"),
        ("cpp", "int* p=&a;if(p){f();}", "int *p = &a;\nif (p)\n{\n  f();\n}"),
    ],
)
def test_what_formatters_change_changes_no_site(language, before, after):
    assert digests(before, language) == digests(after, language)


def test_comments_and_docstrings_touch_only_the_prose_channel():
    bare = "def f(a):\n    b = a + 1\n    return b\n"
    told = 'def f(a):  # why\n    """Add one."""\n    b = a + 1\n    # and so\n    return b\n'
    assert [digest for digest in digests(told) if digest & 3 != Channel.PROSE] == digests(bare)
    assert lexemes(told, "python", Channel.PROSE) == "why Add one and so"


def test_rewrapping_a_comment_changes_no_site():
    assert digests("/* one two\n * three four */", "c") == digests("// one\n// two three four", "c")


def test_renaming_locals_keeps_the_shape_channel_but_members_count():
    code = "def f({0}):\n    {1} = len({0}.{2})\n    return {1}\n"
    original = digests(code.format("text", "size", "words"), channel=Channel.SHAPE)
    assert digests(code.format("a", "b", "words"), channel=Channel.SHAPE) == original
    assert digests(code.format("text", "size", "lines"), channel=Channel.SHAPE) != original


@pytest.mark.parametrize(
    ("language", "source", "bound"),
    [
        ("python", "def f(a, b=1):\n c, d = g(e, key=2)\n for i in a: c = i", "a b c d i"),
        ("python", "from m import p, q\nimport numpy as np\nlogger.info(x)\nself.y = LIMIT = 1", ""),
        ("go", "func F(a, b int) {\n c, d := g(e)\n var s []int\n for _, v := range s {}\n}", "a b c d s v"),
        ("java", "int f(List<T> a, int b) { var c = g(e); for (T t : a) z = t; }", "a b c t"),
        ("cpp", "int f(const T& a) { vector<int> v; auto c = g(e); }", "a v c"),
        ("rust", "fn f(a: u8) { let mut c = g(); for i in c {} }", "a c i"),
        ("javascript", "import { p, q } from 'm'\nconst c = g(x => x)", "c x"),
    ],
)
def test_bindings_are_new_local_names(language, source, bound):
    assert lexemes(source, language, Channel.BINDING) == bound


def test_a_lexeme_that_the_grammar_refuses_makes_no_site():
    assert lexemes("x = = 1", "python", Channel.SHAPE) == "x = 1"


def test_a_pasted_function_keeps_all_but_its_first_sites():
    function = "def mean(values):\n    total = sum(values)\n    return total / len(values)\n"
    own, pasted = digests(function), digests("class A:\n  def g(self, q): pass\n" + function)
    assert set(digests(function, channel=Channel.BINDING)) <= set(pasted)
    assert own[-8:] == pasted[-8:]


def test_fenced_code_has_the_sites_of_a_source_file():
    code = "x := f(1)\n"
    assert digests(f"~~~go title\n{code}~~~\n", "markdown") == digests(code, "go")
