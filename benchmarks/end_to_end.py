"""The main job through the command line: thirty functions in each language, pooled, edited and detected.

python benchmarks/end_to_end.py FOLDER --model M --data DIR [--detector PATH/TO/gtcw]

Answers are kept in FOLDER, so a second run only detects. `--detector` may be a base install's command.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from gtcw.detection import detect
from gtcw.evaluate.benchmarks import load_benchmark
from gtcw.evaluate.edits import edit_all
from gtcw.evaluate.settings import evaluation_key
from gtcw.evaluate.tasks import Program
from gtcw.files import write_whole

BENCHMARKS = {"python": "humaneval+"} | {name: f"humanevalpack-{name}" for name in ("cpp", "java", "go")}
PROMPTS = Path(__file__).with_name("functions.jsonl")
OTHER_KEYS = [evaluation_key(1, number) for number in range(1000)]


def share_below(text: str, language: str, level: float) -> float:
    return sum(detect(text, key=key, lang=language).p_value < level for key in OTHER_KEYS) / len(OTHER_KEYS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--detector", default="gtcw")
    arguments = parser.parse_args()
    key_file = arguments.folder / "benchmark.key"
    if not key_file.exists():
        evaluation_key(0, 0).save(key_file)

    for language, benchmark in BENCHMARKS.items():
        common = ["--lang", language, "--key", str(key_file)]
        answers = arguments.folder / f"{language}.jsonl"
        if not answers.exists():
            command = [sys.executable, "-m", "gtcw", "generate", *common, "--batch", str(PROMPTS)]
            command += ["--model", arguments.model, "--max-tokens", "160", "--batch-size", "16"]
            write_whole(answers, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        programs = [Program("", json.loads(line)["text"]) for line in answers.read_text().splitlines()]
        texts = {
            edit: "\n".join(program.text for program in edit_all(edit, programs, language))
            for edit in ("untouched", "formatted", "stripped", "renamed")
        }
        texts["stripped, tabs, CRLF"] = re.sub(r"(?m)^ *", "\t", texts["stripped"]).replace("\n", "\r\n")
        print(
            f"{language}: {sum(bool(line.strip()) for line in texts['stripped'].splitlines())} lines of code"
        )
        for edit, text in texts.items():
            command = [arguments.detector, "detect", "-", *common, "--format", "json"]
            found = json.loads(subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE).stdout)
            print(f"  {edit:22} log10 p = {found['log10_p']:6.1f}")
        tasks = load_benchmark(benchmark, data=arguments.data, limit=30).tasks
        nulls = {"wrong keys": texts["untouched"], "human code": "\n".join(task.human.text for task in tasks)}
        for name, text in nulls.items():
            print(f"  {name:22} p < 0.05 for {share_below(text, language, 0.05):.1%} of keys")


if __name__ == "__main__":
    main()
