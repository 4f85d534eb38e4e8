"""Rewriting code with a model that has no key."""

from collections.abc import Sequence
from dataclasses import replace

from gtcw.audit.lab import Lab, variant
from gtcw.evaluate.settings import Setting
from gtcw.evaluate.store import digest
from gtcw.evaluate.tasks import Program, Task

_INSTRUCTION = """\
Here is some code:

```{language}
{code}
```

Refactor it. It must do the same, but use different variable names and a different structure."""
_GREEDY = Setting.parse("none:temperature=0")


def rewrite(lab: Lab, model: str, answers: Sequence[tuple[Task, Program]]) -> list[Program]:
    """The part that the prompt gave stays, and the model writes the rest anew."""
    tasks = [
        replace(
            variant(task, digest(program)),
            instruction=_INSTRUCTION.format(language=lab.language, code=program.text.strip()),
            prefix=program.given or None,
        )
        for task, program in answers
    ]
    samples = lab.answers(tasks, _GREEDY, model=model, purpose="rewritten")
    return [task.program(sample.text) for task, sample in zip(tasks, samples, strict=True)]
