"""GTCW: a watermark for code written by language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gtcw.detection import detect as detect
    from gtcw.errors import GtcwError as GtcwError
    from gtcw.generation.api import generate as generate
    from gtcw.generation.processor import logits_processor as logits_processor
    from gtcw.mark.keys import Key as Key
    from gtcw.mark.verdict import Detection as Detection
    from gtcw.scanning.api import scan as scan
    from gtcw.scanning.results import Finding as Finding
    from gtcw.scanning.results import Report as Report

# Imported on first use, so that a scan never pays for the generator's imports.
_HOMES = {
    "Detection": "gtcw.mark.verdict",
    "Finding": "gtcw.scanning.results",
    "GtcwError": "gtcw.errors",
    "Key": "gtcw.mark.keys",
    "Report": "gtcw.scanning.results",
    "detect": "gtcw.detection",
    "generate": "gtcw.generation.api",
    "logits_processor": "gtcw.generation.processor",
    "scan": "gtcw.scanning.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gtcw' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
