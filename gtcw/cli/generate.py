"""`gtcw generate`: code on standard output, progress and evidence on standard error."""

import argparse
import json
import sys
from collections import deque
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from gtcw.cli.arguments import (
    add_key,
    add_language,
    add_model,
    language_of,
)
from gtcw.cli.upstream import add_upstream, generate_upstream, reranker_of
from gtcw.cli.writing import add_writing, request_of
from gtcw.detection import detect
from gtcw.errors import GtcwError
from gtcw.files import read_text
from gtcw.generation.batch_file import read_batch
from gtcw.generation.engine import Engine
from gtcw.generation.job import Job, run_jobs, start_job, stream_job
from gtcw.generation.loading import load_engine
from gtcw.generation.request import DEFAULT_MAX_TOKENS, UNMARKED, Request
from gtcw.generation.scheme_writers import describe_marking
from gtcw.mark.keys import Key, NoKeyError
from gtcw.mark.statistics import format_p
from gtcw.schemes import load_scheme


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("instruction", nargs="?", help="what to write")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--prefix", metavar="FILE", help="print the continuation of this file")
    source.add_argument("--batch", metavar="FILE", help='JSON Lines, each with "prompt" or "prefix"')
    add_language(parser)
    add_key(parser)
    add_model(parser)
    add_upstream(parser)
    add_writing(parser)
    parser.add_argument("--temperature", type=float, default=0.0)
    parser.add_argument("--max-tokens", type=int, default=DEFAULT_MAX_TOKENS, help="default: %(default)s")
    parser.add_argument("--stop", action="append", default=[], metavar="TEXT", help="end before this text")
    parser.add_argument("--seed", type=int, help="makes sampling repeatable")
    parser.add_argument("--batch-size", type=int, default=8, help="answers written at once (default: 8)")


def run(arguments: argparse.Namespace) -> int:
    requests = _requests(arguments)
    key = _key(arguments.key)
    if reranker := reranker_of(arguments, key, next(iter(requests.values()))):
        generate_upstream(reranker, list(requests.values()), arguments)
        return 0
    engine = load_engine(arguments.model, arguments.device, arguments.dtype)
    jobs = []
    for number, request in requests.items():
        try:
            jobs.append(start_job(engine, key, request))
        except GtcwError as error:
            raise GtcwError(f"{arguments.batch}, line {number}: {error}" if number else error) from None
    if arguments.batch:
        _write_batch(engine, jobs, arguments.batch_size)
    else:
        _write_one(engine, jobs[0])
    _report(engine, jobs, key)
    return 0


def _requests(arguments: argparse.Namespace) -> dict[int, Request]:
    """By line of the batch file; 0 for a single one."""
    if bool(arguments.batch) == bool(arguments.instruction or arguments.prefix):
        raise GtcwError("give an instruction or --prefix FILE, or else --batch FILE")
    if arguments.batch_size < 1:
        raise GtcwError("--batch-size must be at least 1")
    template = request_of(arguments, language_of(arguments, arguments.prefix))
    template = replace(template, stop=tuple(arguments.stop), seed=arguments.seed)
    if arguments.batch:
        return read_batch(arguments.batch, template)
    prefix = read_text(arguments.prefix) if arguments.prefix else None
    return {0: replace(template, instruction=arguments.instruction, prefix=prefix)}


def _key(path: str | None) -> Key:
    try:
        return Key.load(path)
    except NoKeyError:
        key = Key.generate()
        print(f"Made a new key at {key.save()}. Keep it: only it finds this mark.", file=sys.stderr)
        return key


def _write_one(engine: Engine, job: Job) -> None:
    # On a terminal the code itself shows the progress.
    with tqdm(unit=" tokens", disable=sys.stdout.isatty() or None, leave=False) as progress:
        for text in stream_job(engine, job):
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
            progress.update(len(job.answer.tokens) - progress.n)
    if job.text and not job.text.endswith("\n"):
        print(flush=True)


def _write_batch(engine: Engine, jobs: list[Job], batch_size: int) -> None:
    unprinted = deque(jobs)
    for _ in tqdm(run_jobs(engine, jobs, batch_size), total=len(jobs), unit=" answers", disable=None):
        while unprinted and unprinted[0].finished:
            job = unprinted.popleft()
            print(json.dumps({"text": job.text, "finish": job.answer.finish}), flush=True)


def _report(engine: Engine, jobs: list[Job], key: Key) -> None:
    request = jobs[0].request
    if cut := sum(job.answer.finish == "length" for job in jobs):
        print(f"{cut} of {len(jobs)} answers stopped at the token limit (--max-tokens).", file=sys.stderr)
    if marking := describe_marking(engine, key, request):
        print(marking, file=sys.stderr)
    if request.scheme == UNMARKED:
        return
    # The prompts are left out, as they will be when the text is found.
    settings: dict[str, Any] = {"scheme": request.scheme, "options": request.options, "model": engine}
    if request.scheme == "gtcw":
        settings = {}
    elif load_scheme(request.scheme, request.options).unscannable:
        print(f"Test it with 'gtcw detect' and key '{key.label}' ({key.fingerprint}).", file=sys.stderr)
        return
    found = detect("\n".join(job.text for job in jobs), key=key, lang=request.language, **settings)
    counted = f"{found.scored} scored" if found.green is None else f"{found.green} of {found.scored} green"
    print(
        f"Evidence under key '{key.label}' ({key.fingerprint}): {counted}, "
        f"p = {format_p(found.log_p)}, {found.verdict}.",
        file=sys.stderr,
    )
