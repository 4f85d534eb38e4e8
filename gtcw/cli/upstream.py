"""--upstream, which `generate` and `serve` share."""

import argparse
import json
import sys
from typing import TYPE_CHECKING

from gtcw.errors import GtcwError
from gtcw.generation.request import UNMARKED, Request
from gtcw.mark.keys import Key
from gtcw.mark.verdict import DEFAULT_ALPHA

if TYPE_CHECKING:
    from gtcw.generation.reranking import Reranker
    from gtcw.generation.tasks import Update

_MAX_CANDIDATES = 64


def add_upstream(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--upstream", metavar="URL", help="mark an OpenAI-compatible API; its token is GTCW_UPSTREAM_TOKEN")
    add("--candidates", type=int, metavar="K", help="with --upstream: how many to choose from (default: 8)")
    add("--chunk-tokens", type=int, metavar="N", help="and how often to choose; 0 is once (default: 16)")


def reranker_of(arguments: argparse.Namespace, key: Key, request: Request) -> "Reranker | None":
    given = {
        name: value for name in ("candidates", "chunk_tokens") if (value := vars(arguments)[name]) is not None
    }
    if arguments.upstream is None:
        if given:
            raise GtcwError("--candidates and --chunk-tokens go with --upstream")
        return None
    if not 2 <= given.get("candidates", 2) <= _MAX_CANDIDATES or given.get("chunk_tokens", 0) < 0:
        raise GtcwError(f"--candidates is from 2 to {_MAX_CANDIDATES}, and --chunk-tokens is not negative")
    if given and request.scheme == "rerank":
        raise GtcwError("rerank compares whole answers, and takes their number as --option k=N")
    from gtcw.endpoint import token_in
    from gtcw.generation.reranking import Reranker
    from gtcw.generation.upstream import TOKEN_VARIABLE, Upstream

    reranker = Reranker(Upstream(arguments.upstream, arguments.model, token_in(TOKEN_VARIABLE)), key, **given)
    reranker.check(request)
    return reranker


def generate_upstream(reranker: "Reranker", requests: list[Request], arguments: argparse.Namespace) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from gtcw.generation.upstream_job import write_upstream

    def write(request: Request) -> "Update":
        text = ""
        for update in write_upstream(reranker, request):
            text += update.text
            if not arguments.batch:
                sys.stdout.buffer.write(update.text.encode())
                sys.stdout.buffer.flush()
        return update._replace(text=text)

    answers = []
    if arguments.batch:
        pool = ThreadPoolExecutor(arguments.batch_size)
        try:
            for answer in pool.map(write, requests):
                print(json.dumps({"text": answer.text, "finish": answer.finish}), flush=True)
                answers.append(answer)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    else:
        answers.append(write(requests[0]))
        print(end="\n" if answers[0].text[-1:] not in ("", "\n") else "", flush=True)
    _report(reranker, requests[0], answers)


def _report(reranker: "Reranker", request: Request, answers: list["Update"]) -> None:
    from gtcw.scanning.results import describe_evidence
    from gtcw.schemes import load_scheme
    from gtcw.schemes.detector import Detector
    from gtcw.schemes.evidence import pool

    if cut := sum(answer.finish == "length" for answer in answers):
        print(f"{cut} of {len(answers)} answers stopped at the token limit (--max-tokens).", file=sys.stderr)
    upstream, key = reranker.upstream, reranker.key
    kept = sum(answer.usage.completion for answer in answers)
    print(
        f"Kept {kept} tokens, for {upstream.requests} requests, "
        f"{upstream.billed.prompt} prompt tokens and {upstream.billed.completion} completion tokens.",
        file=sys.stderr,
    )
    if request.scheme == UNMARKED:
        print("Not marked.", file=sys.stderr)
        return
    detector = Detector(load_scheme(request.scheme, request.options))
    evidence = pool([detector.evidence(answer.text, request.language, key) for answer in answers])
    found = detector.judge(evidence, key, DEFAULT_ALPHA, request.language)
    print(
        f"Evidence under key '{key.label}' ({key.fingerprint}): {describe_evidence(found)}, {found.verdict}.",
        file=sys.stderr,
    )
