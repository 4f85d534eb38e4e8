"""`gtcw lsp`."""

import argparse

from gtcw.errors import GtcwError
from gtcw.mark.keys import load_keys
from gtcw.scanning.scanner import LocalScanner, Scanner

_REMOTE_SECONDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--key", action="append", metavar="FILE", help="a key file; repeatable (default: GTCW_KEY, or yours)"
    )
    source("--remote", metavar="URL", help="send buffers to this 'gtcw serve', with the token in GTCW_TOKEN")
    add = parser.add_argument
    add("--debounce", type=int, default=150, metavar="MS", help="the pause after an edit (default: 150)")
    add("--stdio", action="store_true", help="the only transport; accepted because clients pass it")


def run(arguments: argparse.Namespace) -> int:
    from gtcw_lsp.server import Server

    if not 0 <= arguments.debounce <= 60_000:
        raise GtcwError("--debounce takes 0 to 60000 milliseconds")

    # Its errors are shown in the editor, where a server that failed to start would say nothing.
    def connect() -> Scanner:
        if arguments.remote is None:
            return LocalScanner(key for path in arguments.key or [None] for key in load_keys(path))
        from gtcw.scanning.remote import RemoteScanner

        return RemoteScanner(arguments.remote, timeout=_REMOTE_SECONDS, retries=0)

    # The protocol closes its stream at exit, and the CLI still flushes standard output after that.
    with open(1, "wb", closefd=False) as output:
        Server(connect, arguments.debounce / 1000).start_io(stdout=output)
    return 0
