"""`gtcw action`."""

import argparse

from gtcw.action import runner
from gtcw.action.job import Job
from gtcw.errors import GtcwError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "ci_action/action.yml runs this and passes its inputs in the environment; see docs/ci.md."


def run(arguments: argparse.Namespace) -> int:
    try:
        return 0 if Job().run().passed else 1
    except (GtcwError, OSError) as error:
        runner.log("error", str(error), "GTCW: error")
        return 2
