import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
import pytest_asyncio
from lsprotocol import types
from pygls.uris import to_fs_path

from gtcw.mark.keys import Key, default_key_path
from gtcw.mark.painting import paint
from gtcw.mark.sites import read_sites
from gtcw.scanning.scanner import scan_text
from tests.lsp.editor import applied, covered, editing, index_of
from tests.scanning.marked import SHAPES, human_code, pasted, write_code
from tests.serve.servers import running_server

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(
    scope="module", loop_scope="module", params=["visual-studio-code", "neovim", "utf-32"]
)
async def editor(request, key_file):
    client = {"encoding": "utf-32"} if request.param == "utf-32" else {"profile": request.param}
    async with editing("--key", key_file, **client) as editor:
        assert editor.encoding == {"visual-studio-code": "utf-16", "neovim": "utf-8"}.get(
            request.param, "utf-32"
        )
        yield editor


def spans(diagnostics):
    return [(d.range.start.line + 1, d.range.end.line + 1) for d in diagnostics]


def scanned(text, key, language="python"):
    return [(f.start_line, f.end_line) for f in scan_text(text, key, language=language).findings]


def awkward(key):
    """Marked code as Windows saves it, with characters of every width and false line ends."""
    wide = write_code(key, 60).replace("    item.", '    "é€😀\u2028\x0c"; item.')
    return "\ufeff" + (write_code(key, 60, seed=1) + wide).replace("\n", "  # 😀\r\n")


async def test_diagnostics_are_what_the_command_line_gives(editor, key, key_file, run_gtcw, tmp_path):
    text = pasted(key) + write_code(key, seed=5)
    file = tmp_path / "a b é.PY"
    file.write_text(text)
    findings = json.loads(run_gtcw("scan", file, "--key", key_file, "--format", "json").stdout)["findings"]
    diagnostics = await editor.open(file, text, "plaintext")
    assert len(findings) == 2
    assert spans(diagnostics) == [(f["start_line"], f["end_line"]) for f in findings]
    for diagnostic, finding in zip(diagnostics, findings, strict=True):
        assert f"{finding['green']} of {finding['scored']} green" in diagnostic.message
        assert diagnostic.severity == types.DiagnosticSeverity.Warning


async def test_the_verdict_follows_an_unsaved_buffer(editor, key):
    assert await editor.open("untitled:Untitled-1", "") == []
    assert (await editor.status()).verdict == "too-short"
    assert await editor.change(human_code(300)) == []
    assert (await editor.status()).verdict == "none"
    broken = "def f(:\n  ]] (\n" + pasted(key) + "class '"
    assert spans(await editor.change(broken)) == scanned(broken, key) != []
    assert (await editor.status()).verdict == "marked"
    assert await editor.change("x = '\ud83d'\n") == []
    assert "too short to tell" in (await editor.status()).detail


async def test_every_language_is_known_by_the_editors_name_for_it(editor, key):
    for language in SHAPES:
        text = write_code(key, 60, language)
        name = {"tsx": "typescriptreact"}.get(language, language)
        assert (
            spans(await editor.open(f"untitled:{language}", text, name)) == scanned(text, key, language) != []
        )


async def test_hover_gives_the_key_and_the_evidence(editor, key, tmp_path):
    await editor.open(tmp_path / "a.py", pasted(key))
    (finding,) = scan_text(pasted(key), key, language="python").findings
    said = (await editor.hover(230)).contents.value
    assert f"key 'test' ({key.fingerprint})" in said
    assert f"{finding.green:,} of {finding.scored:,} are green" in said
    assert await editor.hover(finding.start_line - 2) is None
    assert await editor.hover(finding.end_line) is None
    assert await editor.hover(10**6) is None


async def test_ranges_and_colours_are_in_the_clients_units(editor, key, tmp_path):
    text = awkward(key)
    diagnostics = await editor.open(tmp_path / "a.py", text)
    assert spans(diagnostics) == scanned(text, key) != []
    for diagnostic, (first, last) in zip(diagnostics, spans(diagnostics), strict=True):
        assert covered(text, diagnostic.range, editor.encoding) == "\r\n".join(
            text.split("\r\n")[first - 1 : last]
        )

    await editor.execute("gtcw.showColours", [editor.uri])
    source = text[1:].encode()
    paints = paint(read_sites(source, "python"), key)
    for name in ("green", "red"):
        places = getattr(editor.colours[-1], name)
        shown = [tuple(index_of(text, *at, editor.encoding) for at in (p[:2], p[2:])) for p in places]
        assert shown == [
            tuple(1 + len(source[:at].decode()) for at in p[:2]) for p in paints if p.colour == name
        ]


async def test_a_lens_colours_its_own_span(editor, key, tmp_path):
    (diagnostic,) = await editor.open(tmp_path / "a.py", pasted(key))
    (lens,) = await editor.lenses()
    assert lens.range.start.line == diagnostic.range.start.line
    await editor.execute(lens.command.command, lens.command.arguments)
    colours = editor.colours[-1]
    lines = [place[0] for place in colours.green + colours.red]
    assert (min(lines), max(lines)) == (diagnostic.range.start.line, diagnostic.range.end.line)
    assert len(colours.green) > 1.3 * len(colours.red)


async def test_an_acknowledged_span_is_still_reported(editor, key, tmp_path):
    text = pasted(key).replace("\n", "\r\n")
    (before,) = await editor.open(tmp_path / "a.py", text)
    assert await editor.actions(3) == []
    action, _ = await editor.actions(230)
    (change,) = action.edit.document_changes or [None]
    (edit,) = change.edits if change else action.edit.changes[editor.uri]
    text = applied(text, edit, editor.encoding)
    assert "# gtcw: acknowledged\r\n" in text
    (after,) = await editor.change(text)
    assert (after.code, after.severity) == ("acknowledged", types.DiagnosticSeverity.Hint)
    assert re.search(r"\d+ of \d+ green", before.message)[0] in after.message
    assert (await editor.status()).verdict == "marked"
    assert [action.title for action in await editor.actions(230)] == ["GTCW: show this span's colours"]


async def test_closing_a_buffer_clears_it(editor, key, tmp_path):
    assert await editor.open(tmp_path / "a.py", pasted(key)) != []
    editor.text_document_did_close(types.DidCloseTextDocumentParams(editor.document))
    assert await editor.hover(230) is None
    assert (editor.published[-1].uri, list(editor.published[-1].diagnostics)) == (editor.uri, [])


async def test_what_is_skipped_or_fails_is_not_checked(editor, key, tmp_path):
    (tmp_path / "gtcw.toml").write_text('exclude = ["vendor/"]')
    for name, text, cause in [
        ("vendor/a.py", pasted(key), "excluded"),
        ("a.lock", pasted(key), "lock file"),
        ("a.py", pasted(key) + "\0", "binary"),
        ("a.ipynb", "{", "notebook"),
    ]:
        assert await editor.open(tmp_path / name, text) == []
        status = await editor.status()
        assert status.verdict == "not-checked"
        assert cause in status.detail

    editor.messages.clear()
    (tmp_path / "gtcw.toml").write_text('key = "theirs.key"')
    assert await editor.open(tmp_path / "b.py", pasted(key)) == []
    await editor.change(pasted(key) + "\n")
    assert (await editor.status()).verdict == "not-checked"
    assert ["unknown setting 'key'" in told.message for told in editor.messages] == [True]
    (tmp_path / "gtcw.toml").write_text("")
    editor.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([]))
    await editor.until(lambda: [p for p in editor.published if p.version == editor.version and p.diagnostics])


async def test_no_key_is_said_once_and_a_later_key_is_found(key, key_file, tmp_path):
    async with editing(options={"status": True, "key": str(key_file)}) as editor:
        for name in ("a.py", "b.py"):
            assert await editor.open(tmp_path / name, pasted(key)) == []
            assert (await editor.status()).verdict == "not-checked"
        key.save()
        assert await editor.change(pasted(key)) != []
        assert ["no key" in question.message for question in editor.questions] == [True]
        assert editor.messages == []


async def test_the_offer_makes_a_key(tmp_path):
    async with editing(profile="neovim") as editor:
        editor.answer = "Create a new key"
        await editor.open(tmp_path / "a.py", human_code(300))
        await editor.until(lambda: editor.statuses and editor.statuses[-1].verdict == "none")
        assert Key.load(default_key_path()).fingerprint in editor.messages[0].message


async def test_a_plain_client_gets_the_verdict_and_colours_by_standard_means(key, key_file, tmp_path):
    async with editing("--key", key_file, profile="neovim", options=None) as editor:
        await editor.open(tmp_path / "a.py", "x = 1\n")
        (action,) = await editor.actions(0)
        assert action.title == "GTCW: too-short"
        await editor.execute("gtcw.showStatus")
        assert "too short to tell" in editor.messages[-1].message

        await editor.change(pasted(key))
        await editor.execute("gtcw.showColours", [editor.uri, 230])
        page = Path(to_fs_path(editor.shown_documents[-1].uri))
        assert page.read_text().count("[+") > page.read_text().count("[-") > 0
        assert page.parent.stat().st_mode & 0o077 == 0
        assert editor.statuses == editor.colours == []
    assert not page.parent.exists()


async def test_a_remote_scan_has_no_colours_and_its_absence_is_not_checked(key, key_file, tmp_path):
    server = running_server("--scan-only", "--key", key_file, GTCW_TOKEN="a-token-for-the-tests")
    with ExitStack() as stack:
        url = stack.enter_context(server).url
        async with editing("--remote", url, GTCW_TOKEN="a-token-for-the-tests") as editor:
            diagnostics = await editor.open(tmp_path / "a.py", pasted(key))
            assert spans(diagnostics) == scanned(pasted(key), key) != [], (await editor.status()).detail
            assert "colours" not in (await editor.lenses())[0].command.title
            assert [action.title.split()[1] for action in await editor.actions(230)] == ["acknowledge"]
            await editor.execute("gtcw.showColours", [editor.uri, 230])
            assert editor.colours == []
            assert "remote scan never" in editor.messages[-1].message
            await editor.open(tmp_path / ".env", "PASSWORD=a", "dotenv")
            assert "only code and Markdown" in (await editor.status()).detail

            await editor.open(tmp_path / "b.py", pasted(key))
            stack.close()
            assert await editor.change(pasted(key) + "\n") == []
            assert (await editor.status()).verdict == "not-checked"
            await editor.until(lambda: "Not checked" in editor.messages[-1].message)
