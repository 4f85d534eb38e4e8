"""`gtcw eval`."""

import argparse
import json
import sys
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from gtcw.cli.arguments import add_ray
from gtcw.cli.eval_prose import add_prose_arguments, run_prose
from gtcw.errors import GtcwError, needs_extra
from gtcw.evaluate.benchmarks import BENCHMARKS, SPLITS, load_benchmark
from gtcw.evaluate.generating import Hardware, generate, plan_units
from gtcw.evaluate.prose.benchmarks import PROSE_BENCHMARKS
from gtcw.evaluate.report import Results, make_report
from gtcw.evaluate.running.sandbox import Sandbox
from gtcw.evaluate.running.stage import run_tests
from gtcw.evaluate.scoring import DEFAULT_VIEWS, View
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Experiment, Store, model_label
from gtcw.evaluate.tables import Json, render_tables
from gtcw.evaluate.tasks import CONTINUATION, PROMPTINGS, Benchmark
from gtcw.files import write_whole
from gtcw.generation.loading import DTYPES, default_model

GENERATE, TEST, REPLAY, REPORT = STAGES = ("generate", "test", "replay", "report")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to measure").add_argument
    add(
        "--benchmark",
        action="append",
        metavar="NAME",
        help=f"{', '.join(BENCHMARKS)}, or a JSON Lines file of prompts; repeatable (default: humaneval+)",
    )
    add(
        "--model",
        action="append",
        help=f"a hub name or folder; repeatable (default: {default_model()})",
    )
    add(
        "--setting",
        action="append",
        type=Setting.parse,
        metavar="SCHEME[:NAME=VALUE,...]",
        help="repeatable (default: gtcw; without the generate stage, all that are stored)",
    )
    add(
        "--baseline",
        type=Setting.parse,
        default="none:temperature=0",
        metavar="SETTING",
        help="the unmarked setting to compare with (default: %(default)s)",
    )
    add("--keys", type=count, default=3, metavar="N", help="keys, with an answer a task each (default: 3)")
    add("--seed", type=int, default=0, help="derives the keys and the sampling noise (default: 0)")
    add("--split", choices=SPLITS, default=SPLITS[0], help="tune is a third of mbpp+ (default: %(default)s)")
    add("--limit", type=count, metavar="N", help="only N evenly spread tasks of each benchmark")
    add("--prompting", choices=PROMPTINGS, default=CONTINUATION, help="default: %(default)s")
    add("--max-tokens", type=count, metavar="N", help="of an answer (default: 256, or 512 when instructed)")
    add("--lang", help="the language of prompts in a file that name none")
    add(
        "--view",
        action="append",
        type=View.parse,
        metavar="EDIT[:READER]",
        help=f"how answers reach the detector; repeatable (default: {', '.join(map(str, DEFAULT_VIEWS))})",
    )
    add("--stage", action="append", choices=STAGES, help="run only this; repeatable (default: all)")
    add_ray(add)
    add_prose_arguments(parser)
    add_running_arguments(parser, "gtcw-eval")


def add_running_arguments(parser: argparse.ArgumentParser, store: str) -> None:
    add = parser.add_argument_group("how to run").add_argument
    add("--data", type=Path, metavar="DIR", help="read the benchmark files here instead of downloading")
    add("--store", type=Path, default=store, metavar="DIR", help="keeps the work (default: %(default)s)")
    add("--out", type=Path, metavar="DIR", help="also write report.json, report.md and any plots here")
    add("--format", choices=("text", "json"), default="text", help="of standard output")
    add("--batch-size", type=count, default=16, metavar="N", help="answers written at once (default: 16)")
    add("--device", help="such as cpu or cuda (default: a GPU if there is one)")
    add("--dtype", choices=DTYPES, help="default: bfloat16 on a GPU, else float32")
    add("--workers", type=count, default=1, metavar="N", help="programs tested at once (default: 1)")
    add(
        "--allow-unsandboxed",
        action="store_true",
        help="where bubblewrap does not work, run generated code with access to your files and network",
    )


def run(arguments: argparse.Namespace) -> int:
    stages, store, baseline = arguments.stage or STAGES, Store(arguments.store), arguments.baseline
    if TEST in stages or REPORT in stages:
        check_extra()
    if baseline.is_marked:
        raise GtcwError("the baseline supplies unmarked answers, so its scheme is 'none'")
    benchmarks, models = _benchmarks(arguments), list(dict.fromkeys(arguments.model or [default_model()]))
    if any(benchmark.name in PROSE_BENCHMARKS for benchmark in benchmarks):
        run_prose(arguments, models, benchmarks, stages)
        return 0
    max_tokens = code_tokens(arguments)
    experiments = {
        Experiment.of(model, benchmark, arguments.seed, max_tokens): benchmark
        for model in models
        for benchmark in benchmarks
    }
    chosen = arguments.setting or (
        [Setting.parse("gtcw")] if GENERATE in stages else _stored(store, experiments)
    )
    settings = list(dict.fromkeys([baseline, *chosen]))
    open_sandbox = cache(partial(Sandbox.open, allow_unsandboxed=arguments.allow_unsandboxed))
    if GENERATE in stages and TEST in stages and any(one.tasks[0].tests for one in benchmarks):
        open_sandbox()  # refuse now, not after hours of generating

    hardware = Hardware(arguments.batch_size, arguments.device, arguments.dtype)
    if GENERATE in stages:
        plans = (plan_units(*pair, settings, arguments.keys, store, hardware) for pair in experiments.items())
        generate([unit for plan in plans for unit in plan], store, ray=arguments.ray)
    results = []
    for experiment, benchmark in experiments.items():
        results.append(Results.load(store, experiment, benchmark, settings, arguments.keys))
        samples = [sample for answers in results[-1].answers.values() for _, sample in answers]
        if not samples:
            raise GtcwError(
                f"no answers to these tasks and settings in {store.folder / experiment.place('samples')}"
            )
        if TEST in stages:
            run_tests(benchmark, samples, store, open_sandbox, arguments.workers)
    for setting in settings:
        if not any(setting in part.answers for part in results):
            print(f"gtcw: nothing is stored for {setting.name}", file=sys.stderr)

    if REPORT in stages or REPLAY in stages:
        views = [view for view in arguments.view or DEFAULT_VIEWS if view.replays or REPORT in stages]
        report = make_report(results, store, baseline, views, hardware if REPLAY in stages else None)
        if REPORT in stages:
            print(_as_json(report) if arguments.format == "json" else render_tables(report), end="")
            if arguments.out:
                _write(report, arguments.out)
    return 0


def check_extra() -> None:
    """Now, not after hours of generating."""
    with needs_extra("eval"):
        import evalplus  # noqa: F401


def code_tokens(arguments: argparse.Namespace) -> int:
    # An instructed model repeats the prompt's signature and comments before it starts.
    return arguments.max_tokens or (256 if arguments.prompting == CONTINUATION else 512)


def _benchmarks(arguments: argparse.Namespace) -> list[Benchmark]:
    options = {name: getattr(arguments, name) for name in ("data", "prompting", "split", "limit")}
    names = dict.fromkeys(arguments.benchmark or ["humaneval+"])
    return [load_benchmark(name, language=arguments.lang, **options) for name in names]


def _stored(store: Store, experiments: Iterable[Experiment]) -> list[Setting]:
    names = {sample.setting for experiment in experiments for sample in store.samples(experiment)}
    return [Setting.parse(name) for name in sorted(names)]


def _as_json(report: Json) -> str:
    return json.dumps(report) + "\n"


def _write(report: Json, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "report.json", _as_json(report))
    write_whole(folder / "report.md", render_tables(report))
    with needs_extra("eval"):
        from gtcw.evaluate.plots import render_plots
    several = len({section["model"] for section in report["benchmarks"]}) > 1
    for section in report["benchmarks"]:
        for name, image in render_plots(section):
            write_whole(folder / (f"{model_label(section['model'])}-{name}" if several else name), image)
