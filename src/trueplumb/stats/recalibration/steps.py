"""Apply a recalibration to many rows at once.

A recalibration is a list of steps, each a plain dict as a policy file keeps it. `trueplumb.policy`
applies the same steps to one row with the standard library alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints

Step = dict[str, Any]

# The log probability of an option that a row does not offer. It is finite, so it can be scaled.
ABSENT = -1e9
# The parts of a step that hold one entry a class.
BY_CLASS = ("slopes", "offsets", "weights", "curves")


@dataclass(frozen=True)
class Rows:
    """Log probabilities as (options, rows); a lone probability is the second of two options.

    `focus` is the option that is measured: the answer given, or yes. `label` is the answer's place
    in `classes`, or -1. Where `classes` names the options themselves, `shared` is true. A `weight`
    is in units of the evidence of one row of an even sample.
    """

    log: Floats
    gold: Ints
    focus: Ints
    label: Ints
    classes: tuple[str, ...]
    shared: bool
    weight: Floats | None = None

    def __len__(self) -> int:
        return self.gold.size

    def take(self, rows: Bools) -> "Rows":
        """Return the rows marked true."""
        gold, focus, label = self.gold[rows], self.focus[rows], self.label[rows]
        log, weight = self.log.compress(rows, 1), None if self.weight is None else self.weight[rows]
        return replace(self, log=log, gold=gold, focus=focus, label=label, weight=weight)

    def weighted(self, values: np.ndarray) -> Floats:
        """Multiply values, whose last axis is the rows, by each row's weight."""
        return values if self.weight is None else values * self.weight

    def of(self, option: Ints) -> Floats:
        """Return each row's log probability of one option."""
        return self.log[option, np.arange(len(self))]

    def log_rest(self) -> Floats:
        """Return the log probability of all but the focus, exact even where it is tiny."""
        others = self.log.copy()
        others[self.focus, np.arange(len(self))] = ABSENT
        return _log_total(others)


def normalised(log: Floats) -> Floats:
    """Shift log weights, as (options, rows), so that each row's probabilities add up to 1."""
    return np.maximum(log - _log_total(log), ABSENT)


def reordered(step: Step, places: Sequence[int]) -> Step:
    """Return a step for the same classes in another order: `places` are their old positions."""
    moved = {key: [step[key][at] for at in places] for key in BY_CLASS if key in step}
    if "weights" in moved:
        moved["weights"] = [[row[at] for at in places] for row in moved["weights"]]
    return step | moved


def applied(steps: Sequence[Step], rows: Rows) -> Rows:
    """Return the rows, recalibrated."""
    for step in steps:
        rows = replace(rows, log=_APPLY[step["method"]](step, rows))
    return rows


def logits_of(log: Floats) -> Floats:
    """Return each option's logit. Only the largest can be too near 1 to subtract from it."""
    top = (log.argmax(axis=0), np.arange(log.shape[1]))
    others = log.copy()
    others[top] = ABSENT
    rest = np.log1p(-np.exp(others))
    rest[top] = _log_total(others)
    return np.asarray(log - rest)


def _log_total(log: Floats) -> Floats:
    top = log.max(axis=0)
    total: Floats = top + np.log(np.exp(np.maximum(log - top, -700)).sum(axis=0))
    return total


def _per_label(step: Step, rows: Rows) -> Floats:
    own = [step["labels"].get(name, step["temperature"]) for name in rows.classes]
    return normalised(rows.log / np.array([*own, step["temperature"]])[rows.label])


def _per_class(step: Step, rows: Rows) -> Floats:
    pairs = zip(logits_of(rows.log), step["curves"], strict=True)
    return normalised(special.log_expit([np.interp(x, c["from"], c["to"]) for x, c in pairs]))


def _on_focus(logit_of: Callable[[Step, Floats, Floats], Floats]) -> Callable[[Step, Rows], Floats]:
    """Extend a recalibration of the focus to the whole row: the others share what is left."""

    def apply(step: Step, rows: Rows) -> Floats:
        rest = rows.log_rest()
        logit = logit_of(step, rows.of(rows.focus), rest)
        focus = special.log_expit(logit)
        log: Floats = rows.log + (focus - logit - rest)
        log[rows.focus, np.arange(len(rows))] = focus
        return log

    return apply


_APPLY: dict[str, Callable[[Step, Rows], Floats]] = {
    "temperature": lambda step, rows: normalised(rows.log / step["temperature"]),
    "temperature_per_label": _per_label,
    "vector": lambda step, rows: normalised(
        rows.log * np.array(step["slopes"])[:, None] + np.array(step["offsets"])[:, None]
    ),
    "matrix": lambda step, rows: normalised(
        np.array(step["weights"]) @ rows.log + np.array(step["offsets"])[:, None]
    ),
    "isotonic_per_class": _per_class,
    "platt": _on_focus(lambda step, own, rest: step["slope"] * (own - rest) + step["offset"]),
    "beta": _on_focus(lambda step, own, rest: step["a"] * own - step["b"] * rest + step["c"]),
    "isotonic": _on_focus(lambda step, own, rest: np.interp(own - rest, step["from"], step["to"])),
}
