"""`gtcw train`."""

import argparse
from pathlib import Path

from tqdm import tqdm

from gtcw.errors import GtcwError, needs_extra
from gtcw.evaluate.data import parse_rows
from gtcw.files import read_text
from gtcw.schemes.scheme import within

_SAVE_EVERY = 20  # updates, so that an interrupted run leaves a usable table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompts", help="JSON Lines with a 'prompt' in each, or - for standard input")
    parser.add_argument("--output", required=True, type=Path, help="the table to write, for --option table=")
    parser.add_argument("--model", default="openai-community/gpt2", help="default: %(default)s")
    parser.add_argument(
        "--encoder",
        default="sentence-transformers/all-distilroberta-v1",
        help="a sentence encoder with the model's vocabulary (default: %(default)s)",
    )
    for flag, default, summary in [
        ("--steps", 100, "updates"),
        ("--batch", 16, "prompts an update"),
        ("--prompt-tokens", 16, "how much of each prompt's end is kept"),
        ("--new-tokens", 16, "the length of each continuation"),
        ("--rate", 0.002, "Adam's learning rate"),
        ("--gamma", 0.25, "gamma at the start, and its mean throughout"),
        ("--delta", 1.75, "likewise for delta"),
        ("--seed", 0, "for the order of prompts and the colours"),
    ]:
        parser.add_argument(flag, type=type(default), default=default, help=f"{summary} (default: {default})")


def run(arguments: argparse.Namespace) -> int:
    for name in ("steps", "batch", "prompt_tokens", "new_tokens", "rate", "delta"):
        within(f"--{name.replace('_', '-')}", getattr(arguments, name), 0)
    within("--gamma", arguments.gamma, 0, 1)
    within(
        "--prompt-tokens and --new-tokens together", arguments.prompt_tokens + arguments.new_tokens, 0, 500
    )
    if arguments.output.is_dir() or not arguments.output.parent.is_dir():
        raise GtcwError(f"cannot write {arguments.output}: name a file in a folder that exists")
    rows = parse_rows(read_text(arguments.prompts, exact=True), arguments.prompts, ["prompt"])
    with needs_extra("generate"):
        from gtcw.training.fit import Plan, Trainer

    plan = Plan(**{name: getattr(arguments, name) for name in Plan.__dataclass_fields__})
    trainer = Trainer(arguments.model, arguments.encoder, [str(row["prompt"]) for row in rows], plan)
    history = []
    for progress in (bar := tqdm(trainer.run(), total=plan.steps, unit="update", disable=None)):
        history.append(progress)
        bar.set_postfix(progress._asdict())
        if len(history) % _SAVE_EVERY == 0:
            trainer.table().save(arguments.output)
    table = trainer.table()
    table.save(arguments.output)
    quarter = max(1, plan.steps // 4)
    for title, part in [("first", history[:quarter]), ("last", history[-quarter:])]:
        z, similarity, _ = (sum(column) / quarter for column in zip(*part, strict=True))
        print(f"Over the {title} {quarter} updates: z {z:.2f}, similarity {similarity:.3f}")
    print(
        f"Wrote {arguments.output}: gamma {table.gammas.mean():.2f} ± {table.gammas.std():.2f}, "
        f"delta {table.deltas.mean():.2f} ± {table.deltas.std():.2f}"
    )
    return 0
