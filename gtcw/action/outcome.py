"""A report judged by a policy."""

from dataclasses import dataclass

from gtcw.action.inputs import Inputs, Policy
from gtcw.mark.verdict import Verdict
from gtcw.scanning.formats.summary import counted
from gtcw.scanning.results import Finding, Report
from gtcw.scanning.sources import is_gap

_TITLES = {
    Verdict.MARKED: "marked code",
    Verdict.NONE: "no mark found",
    Verdict.TOO_SHORT: "too short to tell",
    Verdict.NOT_CHECKED: "not checked",
}


@dataclass(frozen=True)
class Outcome:
    inputs: Inputs
    report: Report | None = None
    head: str = ""
    cause: str = ""  # why there is no report
    disclosure: str = ""  # the label or trailer that discloses the whole change

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict if self.report else Verdict.NOT_CHECKED

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings if self.report else ()

    @property
    def gaps(self) -> int:
        """Files that may hold code and could not be read. One NUL byte must not get code past a policy."""
        return sum(map(is_gap, self.report.skipped)) if self.report else 0

    @property
    def is_undisclosed(self) -> bool:
        return bool(self.report and self.report.unacknowledged and not self.disclosure)

    @property
    def passed(self) -> bool:
        if self.inputs.policy is Policy.REPORT:
            return True
        if self.verdict is Verdict.NOT_CHECKED or self.gaps:
            return False
        if self.inputs.policy is Policy.FAIL_ON_MARKED:
            return self.verdict is not Verdict.MARKED
        return not self.is_undisclosed

    @property
    def needs_attention(self) -> bool:
        return self.verdict is Verdict.NOT_CHECKED or bool(self.gaps) or self.is_undisclosed

    @property
    def title(self) -> str:
        title = _TITLES[self.verdict]
        if self.verdict is Verdict.MARKED:
            title += ", not disclosed" if self.is_undisclosed else ", disclosed"
        return f"{title}; {counted(self.gaps, 'file')} not checked" if self.gaps else title

    @property
    def decision(self) -> list[str]:
        """Sentences that hold nothing from the change itself."""
        inputs = self.inputs
        sentences = [f"This {'passes' if self.passed else 'fails'} under the policy {inputs.policy}."]
        if self.disclosure:
            sentences.append(f"It is disclosed by {self.disclosure}.")
        elif self.is_undisclosed and inputs.policy is not Policy.FAIL_ON_MARKED:
            ways = [f"the label '{name}'" for name in inputs.labels[:1]]
            ways += [f"the commit trailer '{name}'" for name in inputs.trailers[:1]]
            ways += ["the comment 'gtcw: acknowledged' above each span"] if self.findings else []
            sentences += [f"To disclose it, add {', or '.join(ways)}."] if ways else []
        return sentences
