"""Times every interface beside its peer, in CPU time on one thread, and names the worst ratios.

python -m benchmarks.speed FOLDER... [--only PART] [--markllm CHECKOUT]
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

PARTS = ("reading", "editor", "action", "writing", "serving", "schemes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", help="code in the languages to time; the action checks the first and the last")
    add("--only", action="append", choices=PARTS, help="repeatable (default: all)")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="writes, and lends its tokenizer")
    add("--megabytes", type=float, default=8, help="of each language, at most")
    add("--edits", type=int, default=50, help="keystrokes in each buffer; at least 50")
    add("--tokens", type=int, default=48, help="of each answer")
    add("--context", type=int, default=1024, help="tokens of a long file that the model reads")
    add("--markllm", type=Path, help="a checkout of THU-BPM/MarkLLM, as a further peer")
    add("--seed", type=int, default=0, help="draws the files")
    arguments = parser.parse_args()
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
    from benchmarks.speed.timing import HEADING, KEY  # only now, since NumPy reads those on import

    os.environ["GTCW_KEY"] = KEY.reveal()
    rows = []
    for part in arguments.only or PARTS:
        print(f"\n## {part}\n\n{HEADING}")
        for row in import_module(f"benchmarks.speed.{part}").rows(arguments):
            print(row, flush=True)
            rows.append(row)
    worst = sorted((row for row in rows if row.aim), key=lambda row: row.aim / row.ratio)[:6]
    print(f"\n## Furthest from their aims\n\n{HEADING}", *worst, sep="\n")


if __name__ == "__main__":
    main()
