"""The key under audit. It marks and detects here; the attacks never see it."""

from collections.abc import Sequence
from dataclasses import replace

from gtcw.audit.lab import Lab
from gtcw.errors import GtcwError
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import Sample
from gtcw.evaluate.tasks import Program, Task
from gtcw.generation.job import start_job
from gtcw.mark.keys import Key
from gtcw.mark.verdict import Detection
from gtcw.scanning.probes import SchemeChoice
from gtcw.scanning.results import Finding
from gtcw.scanning.scanner import LocalScanner
from gtcw.scanning.settings import Settings
from gtcw.scanning.sources import Source
from gtcw.schemes.detector import Detector
from gtcw.schemes.evidence import Evidence, pool


class Target:
    def __init__(self, lab: Lab, setting: Setting, key: Key, number: int | None = None) -> None:
        """An evaluation key has a `number`; a user's answers are stored under its public fingerprint."""
        if not setting.is_marked:
            raise GtcwError("an audit needs a scheme that marks, not 'none'")
        if "model" in setting.detector_scheme.needs:
            raise GtcwError(
                f"{setting.scheme} is detected by rerunning the model, which an audit does not do"
            )
        self.lab, self.setting = lab, setting
        self.name = {"key": key.label, "fingerprint": key.fingerprint}
        self.number = int(key.fingerprint, 16) if number is None else number
        # With a fallback, prose would be written in one scheme and read in another.
        self._key = replace(key, fallback=None)
        self._detector = Detector(setting.detector_scheme, lab.model)

    def samples(self, tasks: Sequence[Task]) -> list[Sample]:
        return self.lab.answers(
            tasks, self.setting, self.number, lambda engine, request: start_job(engine, self._key, request)
        )

    def programs(self, tasks: Sequence[Task]) -> list[Program]:
        return [task.program(sample.text) for task, sample in zip(tasks, self.samples(tasks), strict=True)]

    def evidence(self, text: str) -> Evidence:
        return self._detector.evidence(text, self.lab.language, self._key)

    def detect(self, programs: Sequence[Program]) -> Detection:
        """One test of the written parts together."""
        texts = [program.written for program in programs] or [""]
        return self._detector.judge(pool([self.evidence(text) for text in texts]), self._key)

    def scan(self, text: str) -> Sequence[Finding]:
        scheme = self.setting.detector_scheme
        choice = SchemeChoice(scheme.name, tuple(scheme.options.items()), self.lab.model)
        scanner = LocalScanner(self._key, scheme=choice)
        return scanner.scan([Source("pasted", text, self.lab.language)], Settings()).findings
