import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.errors import GtcwError
from gtcw.grammar import recogniser
from gtcw.grammar.lexemes import Role
from gtcw.grammar.profile import language_of_path, profile_for, profiles
from gtcw.grammar.reader import Reader, reader_for
from gtcw.grammar.recogniser import REJECTED, STATEMENT, signature_mask


def admissible_after(language, prefix):
    reader = reader_for(language)
    return reader.recogniser.admissible(reader.read_text(prefix)[1])


def signatures(language, source):
    lexemes, _ = reader_for(language).read_text(source)
    return lexemes["signature"][lexemes["role"] >= Role.SEPARATOR].tolist()


def test_every_lexeme_of_real_code_is_admitted(sample):
    lexemes, _ = reader_for(sample.language).read_text(sample.source)
    assert REJECTED not in lexemes["signature"]
    assert lexemes["length"].sum() == len(sample.source) + 1


@pytest.mark.parametrize(
    ("language", "prefix", "admitted", "refused"),
    [
        ("python", b"for item", {"in", ","}, {"=", "return"}),
        ("python", b"f(a, [b", {"]", "+", "for"}, {")"}),
        ("python", b"x = 1\n", {"return", "def", "else"}, {")", "=="}),
        ("go", b"func f(a ", {"identifier", "*", "["}, {"int_literal"}),
        ("java", b"int x = a.", {"identifier", "class"}, {";", "+"}),
        ("cpp", b"if (a < b", {")", "&&"}, {"]"}),
        ("rust", b"let x = f(", {")", "identifier"}, {"]", "fn"}),
        ("typescript", b"const a: ", {"identifier", "{"}, {"="}),
    ],
)
def test_the_admissible_set_after_a_prefix(language, prefix, admitted, refused):
    admissible = admissible_after(language, prefix)
    assert admitted <= admissible
    assert refused.isdisjoint(admissible)


def test_signatures_tell_what_is_admitted():
    statement, after_def, _, parameter, *_ = signatures("python", b"def f(a): pass")
    assert statement == STATEMENT
    assert after_def == signature_mask("identifier")
    assert parameter == signature_mask("identifier ( )")


@pytest.mark.parametrize("language", ["python", "cpp", "java", "go", "javascript", "rust"])
def test_it_recovers_at_the_statement_after_an_error(language):
    statement = b"\nx = f(a, 1);\n"
    clean = signatures(language, statement)
    broken = signatures(language, b"y = = ] 3;" + statement)
    assert REJECTED in broken
    assert broken[-len(clean) :] == clean


def test_forgetting_cached_steps_changes_no_signature(sample, monkeypatch):
    expected = reader_for(sample.language).read_text(sample.source)[0]["signature"].tolist()
    monkeypatch.setattr(recogniser, "_MAX_NODES", 5)
    assert Reader(profile_for(sample.language)).read_text(sample.source)[0]["signature"].tolist() == expected


@pytest.mark.parametrize("language", profiles())
@given(st.binary(max_size=200) | st.text("ab1(){}[]<>\"'`\\/*#$=,.:;\n\r ", max_size=200).map(str.encode))
def test_any_bytes_are_read_to_the_end(language, source):
    assert reader_for(language).read_text(source)[0]["length"].sum() == len(source) + 1


def test_languages_are_found_by_alias_and_by_extension_in_any_case():
    assert profile_for("C++").name == "cpp"
    assert language_of_path("src/MAIN.PY") == "python"
    assert language_of_path("Makefile") is None
    with pytest.raises(GtcwError, match=r"unknown language 'klingon'.*python"):
        profile_for("klingon")
