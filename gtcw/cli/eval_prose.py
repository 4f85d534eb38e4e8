"""The part of `gtcw eval` that runs the prose benchmarks."""

import argparse
import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from gtcw.errors import GtcwError
from gtcw.evaluate.generating import Hardware, generate, plan_units
from gtcw.evaluate.prose.attacks import PROSE_EDITS
from gtcw.evaluate.prose.benchmarks import PROSE_BENCHMARKS
from gtcw.evaluate.prose.endless import EndlessHardware
from gtcw.evaluate.prose.report import Study
from gtcw.evaluate.prose.tables import render_prose
from gtcw.evaluate.report import Results
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Experiment, Store
from gtcw.evaluate.tasks import Benchmark
from gtcw.files import write_whole
from gtcw.generation.request import UNMARKED
from gtcw.schemes import SCHEMES, load_scheme

PROSE_TOKENS = 200
# What the papers sample with, unless a setting says otherwise.
_SAMPLING = {"temperature": "1", "top_k": "50"}
_NO_ATTACK = "none"


def add_prose_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(f"prose benchmarks ({', '.join(PROSE_BENCHMARKS)})").add_argument
    add("--every-scheme", action="store_true", help="add every scheme at its defaults to the settings")
    add(
        "--attack",
        action="append",
        metavar="NAME",
        choices=(*PROSE_EDITS, _NO_ATTACK),
        help="%(choices)s; repeatable (default: all)",
    )
    add(
        "--judge",
        default="HuggingFaceTB/SmolLM2-360M-Instruct",
        metavar="MODEL",
        help="measures perplexity (default: %(default)s)",
    )


def run_prose(
    arguments: argparse.Namespace,
    models: Sequence[str],
    benchmarks: Sequence[Benchmark],
    stages: Collection[str],
) -> None:
    if any(benchmark.name not in PROSE_BENCHMARKS for benchmark in benchmarks):
        raise GtcwError("prose and code benchmarks have different reports: run them one after the other")
    if len(models) > 1:
        raise GtcwError("a prose report is for one model: run them one after the other")
    store = Store(arguments.store)
    attacks = [name for name in PROSE_EDITS if name in (arguments.attack or PROSE_EDITS)]
    hardware = EndlessHardware(arguments.batch_size, arguments.device, arguments.dtype)
    baseline = arguments.baseline if arguments.baseline.request().temperature else Setting(UNMARKED)
    every = [Setting(name) for name in SCHEMES if arguments.every_scheme and load_scheme(name).is_written]
    chosen = [*every, *(arguments.setting or ())] or [Setting("gtcw")]
    settings = list(dict.fromkeys(map(sampled, [baseline, *chosen])))

    results = []
    for benchmark in benchmarks:
        tokens = arguments.max_tokens or PROSE_TOKENS
        experiment = Experiment.of(models[0], benchmark, arguments.seed, tokens)
        if "generate" in stages:
            units = plan_units(experiment, benchmark, settings, arguments.keys, store, hardware)
            generate(units, store, ray=arguments.ray)
        results.append(Results.load(store, experiment, benchmark, settings, arguments.keys))
        if missing := [setting.name for setting in settings if setting not in results[-1].answers]:
            raise GtcwError(
                f"no answers of {missing[0]} to {benchmark.name} are stored: run --stage generate"
            )
    if "replay" not in stages and "report" not in stages:
        return
    # All of them, so that a text's attack does not depend on --limit.
    tasks = PROSE_BENCHMARKS[benchmarks[0].name](arguments.data, arguments.prompting)
    study = Study(
        store,
        settings[0],
        attacks,
        tasks,
        arguments.judge,
        Hardware(*hardware) if "replay" in stages else None,
    )
    report = study.report(results)
    if "report" in stages:
        forms = {"json": json.dumps(report) + "\n", "text": render_prose(report)}
        print(forms[arguments.format], end="")
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
            write_whole(arguments.out / "report.json", forms["json"])
            write_whole(arguments.out / "report.md", forms["text"])


def sampled(setting: Setting) -> Setting:
    return replace(setting, options=tuple(sorted((_SAMPLING | dict(setting.options)).items())))
