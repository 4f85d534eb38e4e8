"""Renderers. Each is a module with `render(report) -> str`, and only translates."""

from importlib import import_module

from gtcw.errors import GtcwError
from gtcw.scanning.results import Report

FORMATS = ("text", "json", "sarif", "github", "gitlab", "html")


def render(report: Report, name: str) -> str:
    if name not in FORMATS:
        raise GtcwError(f"unknown format {name!r}; choose one of: {', '.join(FORMATS)}")
    text: str = import_module(f"{__name__}.{name}").render(report)
    return text
