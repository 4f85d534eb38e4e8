"""`gtcw audit`."""

import argparse
import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial

from gtcw.audit.code import audit_code, code_edits
from gtcw.audit.lab import Lab
from gtcw.audit.prose import audit_prose
from gtcw.audit.stealing import ATTACKS, BASES, Plan, audit_stealing
from gtcw.audit.tables import render_audit
from gtcw.audit.target import Target
from gtcw.cli.arguments import add_key
from gtcw.cli.eval import add_running_arguments, check_extra, code_tokens, count
from gtcw.cli.eval_prose import PROSE_TOKENS, sampled
from gtcw.errors import GtcwError
from gtcw.evaluate.benchmarks import BENCHMARKS, load_benchmark
from gtcw.evaluate.edits import UNTOUCHED
from gtcw.evaluate.generating import Hardware
from gtcw.evaluate.prose.attacks import PROSE_EDITS
from gtcw.evaluate.report import Json
from gtcw.evaluate.running.sandbox import Sandbox
from gtcw.evaluate.settings import Setting, evaluation_key
from gtcw.evaluate.store import Store
from gtcw.evaluate.tasks import CONTINUATION, PROMPTINGS
from gtcw.files import write_whole
from gtcw.generation.loading import default_model
from gtcw.grammar.profile import TEXT
from gtcw.mark.keys import KEY_VARIABLE, Key

VERSION = 1
EDITS, STEALING = "edits", "stealing"
_QUERIES = (25, 100, 400)
_ANSWERS_A_FILE = 10


def configure(parser: argparse.ArgumentParser) -> None:
    audits = parser.add_subparsers(dest="audit", metavar="AUDIT", required=True)
    summary = "edit marked answers, rerun their tests, and measure what is left of the mark"
    edits = audits.add_parser(EDITS, help=summary, description=summary)
    add = edits.add_argument_group("the edits").add_argument
    add(
        "--edit",
        action="append",
        metavar="NAME",
        help=f"of code: {', '.join(code_edits('python'))}; of prose: {', '.join(PROSE_EDITS)}; "
        "repeatable (default: all)",
    )
    add("--rewriter", metavar="MODEL", help="rewrites code (default: the audited model)")
    _add_shared(edits)

    summary = "learn the colours from marked answers, then fake and remove the mark without the key"
    stealing = audits.add_parser(STEALING, help=summary, description=summary)
    add = stealing.add_argument_group("the attacker").add_argument
    add("--attack", action="append", choices=ATTACKS, help="repeatable (default: all)")
    add(
        "--queries",
        action="append",
        type=count,
        metavar="N",
        help=f"marked answers to learn from; repeatable (default: {', '.join(map(str, _QUERIES))})",
    )
    add(
        "--base",
        action="append",
        metavar="SOURCE",
        help="its unmarked text: own (the audited model's), human, or another model's name; "
        f"repeatable (default: {', '.join(BASES)})",
    )
    add("--texts", type=count, default=12, metavar="N", help="to try each attack on (default: 12)")
    add("--answers", type=count, metavar="N", help=f"in a text (default: {_ANSWERS_A_FILE}; 1 for prose)")
    add("--tries", type=count, default=3, metavar="N", help="when it can ask a detector (default: 3)")
    add("--alpha", type=float, default=1e-3, help="the false-positive rate (default: %(default)s)")
    add("--attacker", metavar="MODEL", help="writes the spoofs (default: the audited model)")
    add("--judge", metavar="MODEL", help="measures spoofed prose's perplexity (default: the audited model)")
    add("--push", type=float, default=4.0, help="a spoof's bias on a green list (default: %(default)s)")
    _add_shared(stealing)


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add_key(parser)
    add = parser.add_argument_group("what to audit").add_argument
    add("--eval-keys", type=count, metavar="N", help="audit N public keys of 'gtcw eval' instead of yours")
    add(
        "--model",
        default=default_model(),
        help="a hub name or folder; it runs on this machine (default: %(default)s)",
    )
    add(
        "--setting",
        action="append",
        type=Setting.parse,
        metavar="SCHEME[:NAME=VALUE,...]",
        help="repeatable (default: gtcw)",
    )
    add(
        "--benchmark",
        action="append",
        metavar="NAME",
        help=f"{', '.join(BENCHMARKS)}, or a JSON Lines file of prompts; "
        "repeatable (default: humaneval+ and mbpp+)",
    )
    add("--lang", help="the language of prompts in a file that name none")
    add("--prompting", choices=PROMPTINGS, default=CONTINUATION, help="default: %(default)s")
    add("--limit", type=count, metavar="N", help="only N evenly spread tasks of each benchmark")
    add("--stored", action="store_true", help="only the tasks whose marked answers the store holds")
    add("--max-tokens", type=count, metavar="N", help="of an answer (default: as in 'gtcw eval')")
    add("--seed", type=int, default=0, help="derives the random choices and public keys (default: 0)")
    add_running_arguments(parser, "gtcw-audit")


def run(arguments: argparse.Namespace) -> int:
    check_extra()
    keys = _keys(arguments)
    lab = _lab(arguments)
    chosen = arguments.setting or [Setting("gtcw")]
    settings = list(dict.fromkeys(map(sampled, chosen) if lab.is_prose else chosen))
    if arguments.stored:
        for setting in settings:
            lab = lab.with_stored(setting, [Target(lab, setting, *key).number for key in keys])
    targets = [[Target(lab, setting, *key) for key in keys] for setting in settings]
    report: Json = {
        "version": VERSION,
        "keys": [target.name for target in targets[0]],
        "model": lab.model,
        "language": lab.language,
        "benchmarks": [benchmark.name for benchmark in lab.benchmarks],
        "tasks": len(lab.tasks),
        "seed": lab.seed,
    }
    if arguments.audit == STEALING:
        plan = _plan(arguments, lab)
        report["plan"], audit = asdict(plan), partial(audit_stealing, plan=plan)
    elif lab.is_prose:
        audit = partial(audit_prose, edits=_edits(arguments, (UNTOUCHED, *PROSE_EDITS)))
    else:
        edits = _edits(arguments, code_edits(lab.language))
        audit = partial(audit_code, edits=edits, rewriter=arguments.rewriter or lab.model)
    if lab.tasks[0].tests:
        lab.open_sandbox()  # refuse now, not after hours of generating
    # Marked answers are what an attacker learns from.
    arguments.store.mkdir(mode=0o700, parents=True, exist_ok=True)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    report["settings"] = [{"setting": same[0].setting.name, **audit(same)} for same in targets]

    forms = {"json": json.dumps(report) + "\n", "text": render_audit(report)}
    print(forms[arguments.format], end="")
    if arguments.out:
        write_whole(arguments.out / "report.json", forms["json"])
        write_whole(arguments.out / "report.md", forms["text"])
    return 0


def _keys(arguments: argparse.Namespace) -> list[tuple[Key, int | None]]:
    if arguments.eval_keys and arguments.key:
        raise GtcwError("audit either --key or --eval-keys")
    if arguments.allow_unsandboxed and not arguments.eval_keys:
        raise GtcwError("unsandboxed code could read your key: install bubblewrap, or audit with --eval-keys")
    keys: list[tuple[Key, int | None]] = [
        (evaluation_key(arguments.seed, number), number) for number in range(arguments.eval_keys or 0)
    ] or [(Key.load(arguments.key), None)]
    os.environ.pop(KEY_VARIABLE, None)  # libraries start processes too
    return keys


def _lab(arguments: argparse.Namespace) -> Lab:
    options = {name: getattr(arguments, name) for name in ("data", "prompting", "limit")}
    names = dict.fromkeys(arguments.benchmark or ["humaneval+", "mbpp+"])
    benchmarks = [load_benchmark(name, split="all", language=arguments.lang, **options) for name in names]
    is_prose = any(task.language == TEXT for benchmark in benchmarks for task in benchmark.tasks)
    return Lab(
        arguments.model,
        benchmarks,
        arguments.seed,
        arguments.max_tokens or (PROSE_TOKENS if is_prose else code_tokens(arguments)),
        Store(arguments.store),
        Hardware(arguments.batch_size, arguments.device, arguments.dtype),
        cache(partial(Sandbox.open, allow_unsandboxed=arguments.allow_unsandboxed)),
        arguments.workers,
    )


def _edits(arguments: argparse.Namespace, known: Sequence[str]) -> list[str]:
    if unknown := set(arguments.edit or ()) - set(known):
        raise GtcwError(f"these tasks have no edit {min(unknown)!r}; choose from {', '.join(known)}")
    return [edit for edit in known if edit in (arguments.edit or known)]


def _plan(arguments: argparse.Namespace, lab: Lab) -> Plan:
    if not 0 < arguments.alpha < 1 or not 0 < arguments.push < math.inf:
        raise GtcwError("--alpha must lie between 0 and 1, and --push must be above 0")
    return Plan(
        [attack for attack in ATTACKS if attack in (arguments.attack or ATTACKS)],
        sorted(set(arguments.queries or _QUERIES)),
        list(dict.fromkeys(arguments.base or BASES)),
        arguments.texts,
        arguments.answers or (1 if lab.is_prose else _ANSWERS_A_FILE),
        arguments.tries,
        arguments.alpha,
        arguments.attacker or lab.model,
        arguments.judge or lab.model,
        arguments.push,
    )
