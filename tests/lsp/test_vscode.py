"""The packaged extension, in code-server under headless Chromium. docs/editors.md gives the command."""

import json
import os
import re
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from gtcw.mark.keys import Key
from gtcw.scanning.scanner import scan_text
from tests.lsp.programs import ROOT, eventually, program, search_path
from tests.scanning.marked import human_code, pasted

EXTENSION = ROOT / "lsp/vscode"
QUIET = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Light Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "telemetry.telemetryLevel": "off",
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "files.autoSave": "off",
}


@contextmanager
def vscode(folder, workspace, settings):
    """A page that shows `workspace`, for a user with these settings."""
    playwright = pytest.importorskip("playwright.sync_api")
    server, browser = program("code-server"), program("chromium")
    if not (EXTENSION / "gtcw.vsix").exists():
        pytest.skip("the extension is not packaged: run 'npm ci && npm run package' in lsp/vscode")
    for scope, values in (("User", QUIET), ("Machine", settings)):
        (folder / scope).mkdir(parents=True)
        (folder / scope / "settings.json").write_text(json.dumps(values))
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(server), search_path()]),  # its own Node.js comes first
        "XDG_DATA_HOME": str(folder),
        "EXTENSIONS_GALLERY": "{}",
    }
    command = [server, "--user-data-dir", folder, "--extensions-dir", folder / "extensions"]
    subprocess.run([*command, "--install-extension", EXTENSION / "gtcw.vsix"], env=environment, check=True)
    command += ["--bind-addr=127.0.0.1:0", "--auth=none", "--disable-telemetry", "--disable-update-check"]
    log = folder / "server.log"
    with log.open("w") as output:
        process = psutil.Popen([*command, "--disable-workspace-trust"], stdout=output, env=environment)
    try:
        address = re.compile(r"http://127\.0\.0\.1:\d+")
        eventually(lambda: address.search(log.read_text()) or process.poll() is not None)
        assert process.poll() is None, "code-server gives up if a busy machine takes 10 s to start it"
        url = address.search(log.read_text())[0]
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=browser).new_page(
                viewport={"width": 1200, "height": 760}
            )
            page.set_default_timeout(240_000)
            page.route(lambda wanted: not wanted.startswith(url), lambda route: route.abort())
            page.goto(f"{url}/?folder={workspace}")
            try:
                yield page
            finally:
                page.screenshot(path=folder / "last.png")
    finally:
        with suppress(psutil.NoSuchProcess):
            for started in [*process.children(recursive=True), process]:
                started.kill()


def open_file(page, name):
    page.get_by_role("treeitem", name=name).first.dblclick()
    page.locator(".tab.active", has_text=name).wait_for()


def await_status(page, words):
    page.locator(".statusbar-item", has_text=f"GTCW: {words}").wait_for()


def underlined_lines(page):
    """The numbers in the margin beside the warning squiggles."""
    page.locator(".squiggly-warning").first.wait_for()
    return page.evaluate(
        """() => {
            const top = (element) => element.parentElement.style.top;
            const tops = new Set([...document.querySelectorAll(".squiggly-warning")].map(top));
            const numbers = [...document.querySelectorAll(".line-numbers")].filter((n) => tops.has(top(n)));
            return numbers.map((number) => Number(number.textContent)).sort((a, b) => a - b);
        }"""
    )


def test_a_workspace_can_override_no_setting():
    settings = json.loads((EXTENSION / "package.json").read_text())["contributes"]["configuration"][
        "properties"
    ]
    assert {setting["scope"] for setting in settings.values()} == {"machine"}


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (EXTENSION / "package-lock.json").read_text()


def test_in_a_browser(key, tmp_path):
    workspace = tmp_path / "project"
    (workspace / ".vscode").mkdir(parents=True)
    text = pasted(key, before=10, lines=40, after=20)
    (finding,) = scan_text(text, key, language="python").findings
    for name, content in {"pasted.py": text, "short.py": "x = 1\n", "plain.py": human_code(300)}.items():
        (workspace / name).write_text(content)
    key.save(workspace / "ours.key")
    theirs = {
        "gtcw.path": str(workspace / "absent"),
        "gtcw.keyFiles": [str(Key.generate().save(workspace / "theirs.key"))],
        "editor.fontSize": 6,  # which shows the whole file, and that this file is read
    }
    (workspace / ".vscode/settings.json").write_text(json.dumps(theirs))

    with vscode(tmp_path / "vscode", workspace, {"gtcw.path": program("gtcw")}) as page:
        open_file(page, "short.py")
        await_status(page, "not checked")
        page.get_by_role("button", name="Choose a key file").click()
        page.locator(".quick-input-list .monaco-list-row", has_text="ours.key").click()
        await_status(page, "too short to tell")
        open_file(page, "plain.py")
        await_status(page, "no mark found")
        open_file(page, "pasted.py")
        await_status(page, "marked")
        assert underlined_lines(page) == list(range(finding.start_line, finding.end_line + 1))

        page.locator(".codelens-decoration a", has_text="Show colours").click()
        eventually(lambda: page.locator(".view-overlays [class*=TextEditorDecorationType]").count() > 100)
        page.locator(".view-line", has_text="task_0_1").click()
        page.keyboard.press("Control+.")
        page.locator(".action-widget .focused", has_text="GTCW: acknowledge").wait_for()
        page.keyboard.press("Enter")
        await_status(page, "marked, acknowledged")
        assert page.locator(".squiggly-warning").count() == 0
