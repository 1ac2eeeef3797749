"""The user's own changes: those that must leave an answer alone, and those that must move it.

These are the INV and DIR tests of CheckList (Ribeiro and others, 2020), read against noise.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trueplumb.files.labels import Options
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.paired import excess
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.claims import Case
from trueplumb.stress.analysis.study import Results, Sheet, Study, by_chance, means, skipped
from trueplumb.stress.findings import ClaimDetails, Figures
from trueplumb.stress.items import Expected
from trueplumb.stress.probes import Probe, Subject

CHECKS = {
    "same": "invariance",
    "becomes": "new_label",
    "moves": "direction",
    "not_against": "monotonicity",
}
# Another batch moves a probability by less than this share of it, or of what it lacks.
_ROUNDING = 1e-4


class _Terms(NamedTuple):
    """Each item's share of variants that `broke`, and the part of it that `noise` would give.

    What counts against the claim lies from `low` to `high`.
    """

    broke: Floats
    noise: Floats
    low: Floats
    high: Floats


def probes(subject: Subject) -> Iterator[Probe]:
    """The changes were made when the user's functions and tables were read."""
    return iter(subject.own_changes)


def results(study: Study) -> Results:
    """Claim of each change that it does what the user expects."""
    for own in study.facts.changes:
        arms = [own.arm(number) for number in range(own.variants)]
        sheets = [s for s in study.sheets() if any(s.paired(a).any() for a in arms if a in s.arms)]
        if not sheets:
            yield skipped(f'Your change "{own.name}"', "unanswered", owed=True)
        for sheet in sheets:
            whole, classes = (_Pooled(each, own, arms) for each in (sheet, sheet.with_extras))
            claim = sheet.claim(
                CHECKS[own.kind],
                [whole.case(whole.rows)],
                scope=sheet.scope | {"change": own.name},
                details=ClaimDetails(label=own.label, rises=own.rises, unmatched=own.unmatched),
                unseen=("unmatched",) if own.unmatched else (),
            )
            yield sheet.by_class(claim, [classes.of_class])
            yield from changes.described(
                sheet, arms[:1] if study.facts.labelled else (), stopped=True
            )


class _Pooled:
    """One change of one question. An item counts once, by the mean over its variants."""

    def __init__(self, sheet: Sheet, own: Expected, arms: list[str]) -> None:
        self.sheet, self.name, self.arms = sheet, arms[0], [a for a in arms if a in sheet.arms]
        paired = np.array([sheet.paired(arm) for arm in self.arms])
        each = np.array([_terms(sheet, sheet.arms[arm], own) for arm in self.arms], np.float64)
        self.rows, self.broken = np.asarray(paired.any(axis=0)), paired & (each[:, 0] == 1)
        self.terms = _Terms(*(each * paired[:, None]).sum(axis=0) / paired.sum(axis=0).clip(1))

    def case(self, rows: Bools) -> Case:
        sheet, (broke, noise, low, high) = self.sheet, self.terms
        worst = int((self.broken & rows).sum(axis=1).argmax())
        changed = sheet.arms[self.arms[worst]]
        shares = means(rows, observed=broke, reference=noise)
        floor = by_chance(float(noise[rows].sum()), rows.sum())
        return sheet.case(
            self.name,
            Figures(**shares, **changes.causes(sheet.arms[self.arms[0]], rows)),
            rows,
            broke - noise,
            low=low,
            high=high,
            floor=floor,
            witnesses=sheet.witnesses(rows & self.broken[worst], changed),
            spotless=not high[rows].any(),
            arms=tuple(self.arms),
        )

    def of_class(self, members: Bools) -> Case | None:
        """A class's figure is of all its items, those that the change leaves alone among them."""
        if not (members & self.rows).any():
            return None
        return self.case(members & (self.rows | self._left_alone))

    @cached_property
    def _left_alone(self) -> Bools:
        planned = np.zeros(self.rows.size, bool)
        for probe in self.sheet.study.probes:
            planned[probe.item] |= probe.arm in self.arms and self.sheet.name in probe.asked
        return ~planned & self.sheet.reached(*self.arms)


def _terms(sheet: Sheet, changed: Answers, own: Expected) -> _Terms:
    """An answer that is missing, or is to only a part of the text, is taken at its worst."""
    main, again = sheet.main, sheet.again
    noise = 1.0 * (main.chosen != again.chosen)
    if own.kind == "same":
        broke = np.mean([main.chosen != changed.chosen, again.chosen != changed.chosen], axis=0)
        low = high = excess(noise, broke, broke)
    elif own.kind == "becomes":
        broke, noise = 1.0 * ~changed.right, np.where(main.gold >= 0, 1 - sheet.accuracy, noise / 2)
        low = high = broke - noise
    else:
        broke, noise, low, high = _moved(sheet, changed, own)
    unknown = main.failed | again.failed | changed.failed | changed.truncated
    return _Terms(broke, noise, low, np.where(unknown, 1.0, high))


def _moved(sheet: Sheet, changed: Answers, own: Expected) -> _Terms:
    """A move against the way is one of over the tolerance.

    A change that must move the answer breaks too where it stays put with room to move. Noise
    excuses no pass there, or a noisy model that ignores the change would hold.
    """
    arms, margin = (sheet.main, sheet.again, changed), sheet.study.settings.tolerance
    whole = np.all([arm.whole for arm in arms], axis=0)
    first, second, after = (_score(sheet, arm, own, whole) for arm in arms)
    before = np.array([first, second])
    against, noise = after < before - margin, (np.abs(first - second) > margin) / 2
    if own.kind == "not_against":
        broke = against.mean(axis=0)
        return _Terms(broke, noise, broke - noise, broke - noise)
    room, least = before < 1 - margin, _ROUNDING * before
    broke = (against | (room & (after <= before + least))).mean(axis=0)
    noise = np.where(room.any(axis=0), (np.abs(first - second) > least[0]) / 2, noise)
    # A bare label that stays does not show that nothing moved behind it.
    return _Terms(broke, noise, np.where(whole, broke, against.mean(axis=0)) - noise, broke)


def _score(sheet: Sheet, arm: Answers, own: Expected, whole: Bools) -> Floats:
    """Return what must rise, from 0 to 1: by the probabilities, or else by the answer alone."""
    if own.label is None:
        score = np.where(whole, arm.level, arm.place / np.maximum(arm.sizes - 1, 1))
    else:
        place = np.zeros(whole.size, np.int64)
        for options, items in sheet.by_options.items():
            place[items] = Options(options).find(own.label)
        stated = arm.stated[np.arange(whole.size), place] / arm.stated.sum(axis=1)
        score = np.where(whole, stated, arm.chosen == place)
    return np.where(arm.answered, score if own.rises else 1 - score, np.nan)
