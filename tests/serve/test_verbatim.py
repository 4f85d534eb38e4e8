"""What programs read comes out unchanged, from a model that the mark could talk out of any word."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.generation.guessing import around_chat
from gtcw.generation.job import start_job, stream_job
from gtcw.generation.prompts import Prompt
from gtcw.generation.request import Request
from gtcw.generation.verbatim import Verbatim

FILE = "import os\n\ndef area(side):\n    size = side * 1 * 1 + 1\n    return size\n\nlimit = 1 + 1\n"
ASKED = f"Use <write_file>...</write_file> to save. Fix lib/plane_shapes.py:\n```python\n{FILE}```\n"
NEW = "    while ready and waiting or nothing:\n        pause(short, 1 + 1 * 1 - 1)\n"
PROSE = "Here are some plain words that anyone may change at will.\n"
KEPT = {
    "search half": "<<<<<<< SEARCH\nlimit = 1 + 1\n=======\n",
    "search half with a slip": "<<<<<<< SEARCH\ndef zone(edge):\n    wide = edge + 1 + 1\n=======\n",
    "whole file": f"```python\n{FILE}",
    "short quotation": "```python\nimport os\n",
    "JSON": json.dumps({"some key": ["plain words", True, None], "next": {"a": 'b " c } d e'}}, indent=2)
    + "\n",
    "JSON in a line": '{"some key": "plain words and more"}\n',
    "JSON fence": '```json\n{"some key": plain words}\n```\n',
    "JSON in a bare fence": '```\n[\n  {"some key": "plain words"}\n]\n```\n',
    "diff": "```diff\n-old line here\n+new line here\n```\n",
    "tool call": "<tool_call>\n<function=save>\nplain words\n\nand more\n</function>\n</tool_call>\n",
    "the prompt's own tag": "<write_file>\nplain words to save\n</write_file>\n",
}


def answer(model, key, script, **settings):
    model.say(script)
    request = Request("markdown", **settings)
    return "".join(stream_job(model, start_job(model, key, request, Prompt([1], around_chat([ASKED])))))


@pytest.mark.parametrize(
    "settings", [{"writer": "lookahead"}, {"strength": "strong"}, {"writer": "per-step"}], ids=str
)
@pytest.mark.parametrize("kept", KEPT.values(), ids=KEPT)
def test_it_is_kept_and_marking_goes_on_around_it(model, key, kept, settings):
    before, found, after = answer(model, key, PROSE + kept + NEW, **settings).partition(kept)
    assert found
    assert before != PROSE
    assert after != NEW


@pytest.mark.parametrize("kept", KEPT.values(), ids=KEPT)
def test_the_default_writer_keeps_it_too(model, key, kept):
    before, found, _ = answer(model, key, PROSE + kept).partition(kept)
    assert found
    assert before != PROSE


def test_copying_that_resumes_after_new_code_is_kept(model, key):
    written = answer(
        model, key, f"```python\nimport os\n{NEW}limit = 1 + 1\n{NEW}    return size\n```", writer="lookahead"
    )
    assert NEW not in written
    assert "\nlimit = 1 + 1\n" in written
    assert written.endswith("\n    return size\n```")


def test_a_path_is_not_changed_halfway(model):
    verbatim = Verbatim("markdown", b"", ASKED.encode())
    assert verbatim.must_follow(verbatim.after(verbatim.first, b"I will edit lib/plane_"), b"shapes")
    assert verbatim.must_follow(verbatim.after(verbatim.first, b"**Unheard."), b"java")
    assert not verbatim.must_follow(verbatim.after(verbatim.first, b"I will edit"), b" the")


@pytest.mark.parametrize(
    "opening", ["A lone { brace\n", "[a link](here)\n", "a <b> tag\n", "<think>\n", "{\n"]
)
def test_stray_brackets_do_not_switch_the_mark_off(model, key, opening):
    assert PROSE not in answer(model, key, opening + PROSE)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), JSON_VALUES), st.sampled_from([None, 2]), st.integers(1, 5))
def test_every_piece_of_any_json_stands(value, indent, size):
    verbatim = Verbatim("markdown", b"", b"")
    text, place = json.dumps(value, indent=indent, ensure_ascii=False).encode(), verbatim.first
    for start in range(0, len(text), size):
        assert verbatim.must_follow(place, text[start : start + size])
        place = verbatim.after(place, text[start : start + size])
