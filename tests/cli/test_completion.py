import subprocess

import pytest

# What bash does at a tab: it sets the words so far, and calls the registered function.
TAB = """
COMP_WORDS=(gtcw "$@") COMP_CWORD=$#
"$(complete -p gtcw | sed -E 's/.*-F ([^ ]+).*/\\1/')"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sc", "scan schemes"),
        ("scan --form", "--format"),
        ("scan --format s", "sarif"),
        ("generate --lang ja", "java javascript"),
        ("detect --scheme sta", "sta-1 sta-m"),
        ("detect --key te", "team.key"),
        ("audit st", "stealing"),
    ],
)
def test_bash_completes_commands_options_and_values(typed, offered, tmp_path, capsys):
    from gtcw.cli import main

    assert main(["completion", "bash"]) == 0
    (tmp_path / "team.key").touch()
    command = ["bash", "-c", capsys.readouterr().out + TAB, "bash", *typed.split()]
    assert (
        sorted(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split())
        == offered.split()
    )
