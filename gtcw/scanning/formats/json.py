"""The whole report, versioned."""

import json

from gtcw.scanning.results import Report


def render(report: Report) -> str:
    return json.dumps(report.to_json(), indent=1) + "\n"
