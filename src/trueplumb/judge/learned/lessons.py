"""Teach a judge with a run's labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.judge.analysis.judged import Judged, judged_in
from trueplumb.judge.analysis.samples import group_size
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.rules import OUTCOMES
from trueplumb.judge.learned.head import fit_head
from trueplumb.judge.learned.kin import Kin
from trueplumb.judge.learned.saved import Learned, Lesson, meaning_of
from trueplumb.judge.learned.terms import counts_of
from trueplumb.judge.learned.verdicts import ALONE, Opinion, opinion_of
from trueplumb.judge.study import Study
from trueplumb.phrases import counted
from trueplumb.spelling import named
from trueplumb.stats import chance
from trueplumb.stats.arrays import Bools, Ints

FEWEST_GROUPS = 3


def require_labels(study: Study, hold_out: float | None) -> None:
    """Refuse labels that are too few, before any model is asked."""
    _lessons(study, None, hold_out)


def learned_in(study: Study, ledger: Ledger, hold_out: float | None) -> tuple[Learned, list[str]]:
    """Return a judge, stacked on the plan's if it has one, and why any check is left out."""
    rows, lacks = _lessons(study, judged_in(study, ledger), hold_out)
    lessons = {own.check.id: _lesson(study, own) for own in rows}
    if not any(lesson.stacked for lesson in lessons.values()):
        return Learned(lessons=lessons), lacks
    return Learned(judge=study.judge, context=study.settings.context, lessons=lessons), lacks


class _Teaching(NamedTuple):
    """The labelled conversations of a check, by their places."""

    check: Check
    kin: Kin
    opinions: dict[int, Opinion]
    said: NDArray[np.str_]
    group: Ints


def _lessons(
    study: Study, judged: Judged | None, hold_out: float | None
) -> tuple[list[_Teaching], list[str]]:
    every, kin = study.conversations, Kin(study.conversations, study.settings.group)
    # A group is dealt by its content, so that no later round or seed moves it across.
    dealt = [int(every[first].digest[:8], 16) / 16**8 for first in kin.group]
    offered = [(at, every[at]) for at, share in enumerate(dealt) if share >= (hold_out or 0)]
    enough, lacks = [], []
    for check in study.judged_checks:
        is_alone = check.id in study.settings.unasked
        cases = None if is_alone or judged is None else judged.cases[check.id]
        labels = {at: study.labels.by_key.get((c.model, c.id, check.id)) for at, c in offered}
        opinions = {
            at: opinion
            for at, label in labels.items()
            if label in OUTCOMES and (opinion := opinion_of(check, cases[at]) if cases else ALONE)
        }
        said, group = (
            np.array([labels[at] for at in opinions], str),
            np.array(kin.group)[[*opinions]],
        )
        if _has_both(failed := said == "FAIL", group):
            enough.append(_Teaching(check, kin, opinions, said, group))
            continue
        aside = f", besides those of {named('hold_out')}" if hold_out else ""
        lacks.append(
            f"{check.id} cannot be learned from {counted(int(failed.sum()), 'failure')} and "
            f"{counted(int((~failed).sum()), 'other label')}{aside}. It takes {FEWEST_GROUPS} of "
            "each, in different groups, and 50 labels are a fair start."
        )
        if is_alone:
            raise InputError(f"{lacks[-1]} Label more conversations.")
    if not enough:
        raise InputError(f"{lacks[0]} Label more conversations.")
    return enough, lacks


def _lesson(study: Study, teaching: _Teaching) -> Lesson:
    (check, kin, opinions, said, group), every = teaching, study.conversations
    places, failed, passed = [*opinions], said == "FAIL", said == "PASS"
    counts, other = [counts_of(every[at], check) for at in places], np.array([*opinions.values()])
    fails, odds = fit_head(counts, failed, group, other[:, 0])
    applies, rest = None, np.flatnonzero(~failed)
    if _has_both(passed[rest], group[rest]):
        applies, _ = fit_head(
            [counts[at] for at in rest], passed[rest], group[rest], other[rest, 1]
        )
    area = chance.auroc(np.sort(odds), failed[odds.argsort()], study.measure.rng("learned"))
    value, luck = (area.value, area.floor.p95 - 0.5) if area else (0.5, 0.5)
    return Lesson(
        meaning=meaning_of(check),
        stacked=check.id not in study.settings.unasked,
        labels=len(places),
        failures=int(failed.sum()),
        groups=np.unique(group).size,
        model_labelled=study.labels.by_model,
        auroc=value,
        chance=min(0.5 + luck * group_size(group.tolist()) ** 0.5, 1.0),
        taught=sorted({every[at].digest for at in places}),
        ties=kin.ties(places),
        fails=fails,
        applies=applies,
    )


def _has_both(yes: Bools, group: Ints) -> bool:
    return min(np.unique(group[kind]).size for kind in (yes, ~yes)) >= FEWEST_GROUPS
