"""`gtcw serve`: its address on standard output, its log on standard error."""

import argparse
import logging
import sys
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from gtcw.cli.arguments import add_model
from gtcw.cli.upstream import add_upstream, reranker_of
from gtcw.cli.writing import add_writing, request_of
from gtcw.endpoint import token_in
from gtcw.errors import GtcwError, needs_extra
from gtcw.generation.loading import is_gguf, load_engine
from gtcw.generation.request import UNMARKED, Request
from gtcw.grammar.profile import TEXT, profile_for
from gtcw.mark.keys import Key, load_keys
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.remote import TOKEN_VARIABLE

if TYPE_CHECKING:
    from gtcw.serve.tickets import Backend


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help=f"any but loopback needs {TOKEN_VARIABLE} (default: %(default)s)")
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this certificate chain")
    add("--tls-key", metavar="FILE", help="and this private key")
    add("--key", action="append", metavar="FILE", help="repeatable: the first marks, all are scanned for")
    add("--scan-only", action="store_true", help="load no model")
    add_model(parser)
    add_upstream(parser)
    add_writing(parser)
    add("--lang", help="the language of code whose prompt names none (default: guessed)")
    add("--temperature", type=float, default=0.0, help="for requests that give none (default: 0)")
    add("--max-tokens", type=int, default=8192, help="the longest answer (default: %(default)s)")
    add("--batch-size", type=int, default=8, help="answers written at once (default: %(default)s)")
    add("--queue", type=int, default=64, help="further requests that may wait (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    needs_torch = not (arguments.scan_only or arguments.upstream or is_gguf(arguments.model))
    with needs_extra("serve" if needs_torch else "scan-server"):
        from gtcw.serve.app import bind, build_app, serve
        from gtcw.serve.errors import log
        from gtcw.serve.scan import ScanEndpoint
        from gtcw.serve.writing import Writing
    _check(arguments)
    defaults = request_of(arguments, TEXT)
    language = arguments.lang and profile_for(arguments.lang).name
    token = token_in(TOKEN_VARIABLE)
    with ExitStack() as stack:
        listener = stack.enter_context(bind(arguments.host, arguments.port, token))
        keys = [key for path in arguments.key or [None] for key in load_keys(path)]
        writing, offer = None, "Scanning"
        if not arguments.scan_only:
            backend = stack.enter_context(closing(_backend(arguments, keys[0], defaults)))
            is_marked = defaults.scheme != UNMARKED
            writing = Writing(
                backend, defaults, language, f"gtcw-{keys[0].fingerprint}" if is_marked else "unmarked"
            )
            offer = f"{'Marking' if is_marked else 'NOT marking'} {backend.name} and scanning"
        scheme = SchemeChoice()
        if defaults.scheme not in ("gtcw", UNMARKED):
            scheme = SchemeChoice(
                defaults.scheme, tuple(defaults.options.items()), writing.backend.name if writing else None
            )
        app = build_app(ScanEndpoint(keys, scheme), writing, token, arguments.batch_size + arguments.queue)
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
        named = ", ".join(f"'{key.label}' ({key.fingerprint})" for key in keys)
        serve(
            app,
            listener,
            lambda url: print(f"{offer} with key {named} at {url}", flush=True),
            ssl_certfile=arguments.tls_cert,
            ssl_keyfile=arguments.tls_key,
        )
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if arguments.scan_only and (arguments.model or arguments.upstream):
        raise GtcwError("--scan-only takes neither --model nor --upstream")
    if arguments.batch_size < 1 or arguments.queue < 0 or not 0 <= arguments.port < 1 << 16:
        raise GtcwError("--batch-size is at least 1, --queue at least 0, and --port from 0 to 65535")
    if arguments.tls_key and not arguments.tls_cert:
        raise GtcwError("--tls-key goes with --tls-cert")


def _backend(arguments: argparse.Namespace, key: Key, defaults: Request) -> "Backend":
    if reranker := reranker_of(arguments, key, defaults):
        from gtcw.serve.relay import Relay

        return Relay(reranker, arguments.batch_size)
    from gtcw.serve.scheduler import Scheduler

    engine = load_engine(arguments.model, arguments.device, arguments.dtype)
    return Scheduler(engine, key, defaults, arguments.batch_size)
