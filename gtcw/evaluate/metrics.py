"""Figures with 95% intervals, from a bootstrap over tasks. Nothing here knows what the texts are."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Values by task. A task may occur several times, once for each key.
Observations = Sequence[tuple[Hashable, float]]

REPLICATES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, replicates: Floats) -> "Estimate":
        """From a figure under each row of `task_weights`."""
        low, high = np.nanquantile(replicates[1:], [0.025, 0.975])
        return cls(float(replicates[0]), float(low), float(high))


def task_weights(tasks: Iterable[Hashable], replicates: int = REPLICATES, seed: int = 0) -> Floats:
    """[1 + replicates, observations]: all ones, then how often each resample drew each observation's task."""
    numbers: dict[Hashable, int] = {}
    columns = [numbers.setdefault(task, len(numbers)) for task in tasks]
    count = len(numbers)
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), replicates)
    return np.vstack([np.ones(count), drawn])[:, columns]


def by_task(observations: Observations) -> dict[Hashable, float]:
    grouped: dict[Hashable, list[float]] = {}
    for task, value in observations:
        grouped.setdefault(task, []).append(value)
    return {task: sum(values) / len(values) for task, values in grouped.items()}


def mean(observations: Observations) -> Estimate | None:
    """Every task counts equally, however many answers it has."""
    means = by_task(observations)
    return Estimate.of(task_weights(means) @ np.array([*means.values()]) / len(means)) if means else None


def proportion(count: int, total: int) -> Estimate:
    """With Wilson's interval, since a bootstrap gives none at 0% or 100%."""
    square = 1.96**2
    centre = (count + square / 2) / (total + square)
    margin = 1.96 * math.sqrt(count * (total - count) / total + square / 4) / (total + square)
    return Estimate(count / total, max(0.0, centre - margin), min(1.0, centre + margin))


def paired_difference(observations: Observations, baseline: Observations) -> Estimate | None:
    ours, theirs = by_task(observations), by_task(baseline)
    return mean([(task, value - theirs[task]) for task, value in ours.items() if task in theirs])


def paired_ratio(observations: Observations, baseline: Observations) -> Estimate | None:
    """The ratio of the means, over the tasks that both have."""
    ours, theirs = by_task(observations), by_task(baseline)
    tasks = [task for task in ours if task in theirs]
    if not any(theirs[task] for task in tasks):
        return None
    sums = task_weights(tasks) @ np.array([(ours[task], theirs[task]) for task in tasks])
    return Estimate.of(sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan))


class Separation(NamedTuple):
    auroc: Estimate
    tpr_at_5_fpr: Estimate
    roc: list[Any]


def separation(marked: Observations, negatives: Observations) -> Separation | None:
    """How well scores, higher when marked, tell the two apart on the tasks that both have."""
    shared = {task for task, _ in marked} & {task for task, _ in negatives}
    marked, negatives = ([pair for pair in side if pair[0] in shared] for side in (marked, negatives))
    if not shared:
        return None
    weights = task_weights((task for task, _ in [*marked, *negatives]), REPLICATES // 4)
    scores = np.array([score for _, score in [*marked, *negatives]])
    order = np.argsort(-scores)
    last_of_ties = np.append(scores[order][1:] != scores[order][:-1], True)

    def rates(side: NDArray[np.bool_]) -> Floats:
        flagged = np.cumsum(weights[:, order] * side, axis=1)[:, last_of_ties]
        return np.hstack([np.zeros((len(weights), 1)), flagged / flagged[:, -1:]])

    hits, false_alarms = rates(order < len(marked)), rates(order >= len(marked))
    return Separation(
        Estimate.of(np.asarray(np.trapezoid(hits, false_alarms, axis=1))),
        Estimate.of((hits * (false_alarms <= 0.05)).max(axis=1)),
        _thinned(np.column_stack([false_alarms[0], hits[0]])).round(4).tolist(),
    )


def _thinned(curve: Floats, points: int = 100) -> Floats:
    travelled = np.rint(curve.sum(axis=1) * points / 2)
    return np.vstack([curve[np.unique(travelled[:-1], return_index=True)[1]], curve[-1:]])
