"""Notice when a model's calibration moves while its declared version stays."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, FiniteFloat

from trueplumb.errors import InputError
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.identity import signs
from trueplumb.identity.model import Model, card_of, task_of
from trueplumb.identity.ruling import sha256_of
from trueplumb.identity.scoring import references_of
from trueplumb.identity.store import BrokenChainError, Store
from trueplumb.identity.stored import Stored

BASELINE_FORMAT = 1
# Another processor may round a few weights the other way.
_CLOSE = 0.002


class Baseline(Stored):
    """What a verdict depends on. Each point is the mean belief in a rival, for each side's rows."""

    NOUN, VERSION = "baseline", "trueplumb_baseline"
    MEND = "Restore it, or name a new file and make it with --write-baseline."

    trueplumb_baseline: int = BASELINE_FORMAT
    version: int
    method: int
    corpus: str
    routes: dict[str, list[str]]
    points: dict[str, tuple[FiniteFloat, FiniteFloat]]


class Gating(BaseModel):
    """What `gate` found. Writing a new baseline compares nothing, and has no verdict."""

    format: int = 1
    verdict: Verdict | None
    text: str
    moved: list[str]


def baseline_of(model: Model) -> Baseline:
    """Describe a model's calibration."""
    card, points = card_of(model), {}
    for task in card.tasks:
        for at, route in enumerate(task.routes if len(task.routes) > 1 else ()):
            sides = references_of(task_of(model, task.name), at).samples()
            own, *others = map(signs.beliefs, sides)
            for column, rival in enumerate(name for name in task.routes if name != route):
                means = (round(float(side.mean[column]), 4) for side in (own, others[column]))
                points[f"{task.name}: {route} against {rival}".removeprefix(": ")] = tuple(means)
    return Baseline.model_validate(
        {
            "version": card.version,
            "method": card.method,
            "corpus": sha256_of([[s.task, s.route, s.sha256, s.reading] for s in card.sources]),
            "routes": {task.name: task.routes for task in card.tasks},
            "points": points,
        }
    )


def read_baseline(source: str) -> Baseline:
    """Open a baseline."""
    return Baseline.of(Baseline.content_of(source), source)


def run_gate(now: Baseline, baseline: Path, rulings: Path | None, *, renewing: bool) -> Gating:
    """Pass a model that has not moved from its baseline, if the rulings are whole."""
    if rulings is not None:
        try:
            Store(rulings).standing()
        except BrokenChainError as error:
            return Gating(verdict=verdict_of(holds=False, fails=True), text=str(error), moved=[])
    if not baseline.exists():
        if renewing:
            text = "The first baseline was written. Nothing was compared, so this is no pass."
            return Gating(verdict=None, text=text, moved=[])
        raise InputError(f"{baseline}: there is no such baseline. Make it with --write-baseline.")
    before = read_baseline(str(baseline))
    moved, rise = list(_moves(now, before)), now.version - before.version
    if rise < 0:
        text = f"The model is version {now.version}, and the baseline the later {before.version}."
    elif not moved:
        text = "The calibration is as the baseline has it. This says nothing of any archive."
    elif not rise:
        text = (
            f"The calibration has moved, and the model is still version {now.version}. If that "
            f"was meant, fit it with --version {now.version + 1}, and then renew the baseline."
        )
    elif renewing:
        text = f"The baseline was renewed, from version {before.version} to {now.version}."
        return Gating(verdict=None, text=text, moved=moved)
    else:
        text = (
            f"The model is version {now.version}, and the baseline is of version {before.version}, "
            "so it cannot show whether this version has moved. Renew it with --write-baseline."
        )
    verdict = verdict_of(holds=not moved, fails=rise < 0 or (bool(moved) and not rise))
    return Gating(verdict=verdict, text=text, moved=moved)


def _moves(now: Baseline, before: Baseline) -> Iterator[str]:
    if now.method != before.method:
        yield f"The method went from {before.method} to {now.method}."
    if now.corpus != before.corpus:
        yield "The reference archives, or the way that they are read, are not the same."
    if now.routes != before.routes:
        yield "The tasks or their candidates are not the same."
    elif now.points.keys() != before.points.keys():
        yield "The baseline does not hold a point for each pair of routes."
    for name, new in now.points.items():
        old = before.points.get(name, new)
        if max(abs(a - b) for a, b in zip(old, new, strict=True)) > _CLOSE:
            yield (
                f"{name}: the rival is credited with {new[0]:.1%} of the route's responses and "
                f"{new[1]:.1%} of its own, where it was with {old[0]:.1%} and {old[1]:.1%}."
            )
