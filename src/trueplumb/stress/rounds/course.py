"""How far one model has been asked along each arm, and so which answers a case may read."""

from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.items import Facts
from trueplumb.stress.probes import AGAIN, MAIN, Probe
from trueplumb.stress.rounds.looks import Looks

# The unchanged items have their first look at the end of the sample, and it has this share.
_BEFORE_SPARE = 0.75
_NO_CLASS = -1


class Series(NamedTuple):
    """The probes of one question in one arm, with the stages and the class of each."""

    probes: Ints
    stage: Ints
    joins: Ints
    label: Ints


class Layout:
    """A plan's probes by question and arm. `labels` holds each item's class, by question."""

    def __init__(self, probes: Sequence[Probe], facts: Facts, looks: Looks) -> None:
        self.probes, self.facts, self.looks = probes, facts, looks
        self.stages, places = len(looks.to_hold), defaultdict(list)
        self.codes = {n: {c: at for at, c in enumerate(own)} for n, own in facts.classes.items()}
        self.labels = defaultdict[str, Ints](lambda: np.full(len(facts.ids), _NO_CLASS))
        for at, probe in enumerate(probes):
            for name, put in probe.asked.items():
                places[name, probe.arm].append(at)
                if probe.arm == MAIN and put.gold in self.codes.get(name, ()):
                    self.labels[name][probe.item] = self.codes[name][put.gold or ""]
        for name, choice in facts.made.items():
            self.codes[name], self.labels[name] = self.codes.get(choice, {}), self.labels[choice]
        self.items = np.array([probe.item for probe in probes], np.int64)
        self.item_stage = np.array(looks.stage)
        self.stage, extra = self.item_stage[self.items], [probe.extra for probe in probes]
        joins = np.where(extra, self.stages, np.array(looks.joins)[self.items])
        self.series = {
            key: Series(
                np.array(own), self.stage[own], joins[own], self.labels[key[0]][self.items[own]]
            )
            for key, own in places.items()
        }

    def taken(self, *, text_only: bool, alone: bool) -> Bools:
        """Mark the probes that a model can take, which may see only the text, or one question."""
        several, of_question = self._kinds
        return np.asarray(~(several & alone) & ~(of_question & text_only))

    @cached_property
    def _kinds(self) -> tuple[Bools, Bools]:
        usual = {probe.item: probe.state for probe in self.probes if probe.arm == MAIN}
        of_question = [
            (probe.arm not in (MAIN, AGAIN) and probe.state == usual.get(probe.item))
            or not self.facts.made.keys().isdisjoint(probe.asked)
            for probe in self.probes
        ]
        several = [len(probe.asked) + len(probe.beside) > 1 for probe in self.probes]
        return np.array(several, bool), np.array(of_question, bool)

    @cached_property
    def costs(self) -> Floats:
        """What each probe takes, in each way that is paid for: requests, questions, characters."""
        lengths: dict[int, int] = {}

        def length(part: object) -> int:
            return lengths.get(id(part)) or lengths.setdefault(id(part), len(repr(part)))

        rows = []
        for probe in self.probes:
            asked = [*(put.question for put in probe.asked.values()), *probe.beside.values()]
            rows.append((1, len(asked), length(probe.state) + sum(map(length, asked))))
        return np.array(rows, np.float64)


class Look(NamedTuple):
    """A case has come to a `stage`. It has `counts` probes, and these shares, by each one."""

    stage: int
    counts: Ints
    to_fail: Floats
    to_hold: Floats
    spotless: Floats

    def shares(self, *, spotless: bool = False) -> tuple[float, float]:
        """Return its shares of the rates of wrong FAILS and of wrong HOLDS."""
        to_hold = self.spotless if spotless else self.to_hold
        return float(self.to_fail[self.stage]), float(to_hold[self.stage])


class Course:
    """The probes that are of `use` with one model, and those that it was to be `sent` so far.

    A full run would send the `usual` ones. It gives no probabilities to the `bare` questions.
    """

    def __init__(
        self, layout: Layout, use: Bools, sent: Bools, bare: Set[str] = frozenset()
    ) -> None:
        self.layout, self.use, self.sent, self._bare = layout, use, sent, bare
        self.usual = use & (layout.stage <= layout.looks.usual)
        self._reach: dict[tuple[str, str], tuple[int, Ints]] = {}
        self.series = {
            key: Series(*(column[kept] for column in own))
            for key, own in layout.series.items()
            if (kept := use[own.probes]).any()
        }

    def reach(self, name: str, arm: str) -> tuple[int, Ints]:
        """Return the last stage up to which an arm is whole: on average, and in each class.

        The average's comes once more after those of the classes, for items that are of none.
        """
        if (name, arm) not in self._reach:
            own, last = self.series[name, arm], self.layout.stages - 1
            lacking = ~self.sent[own.probes]
            average = int(own.joins[lacking].min(initial=last + 1)) - 1
            classes = np.full(len(self.layout.codes.get(name, ())) + 1, last)
            np.minimum.at(classes, own.label[lacking], own.stage[lacking] - 1)
            classes[_NO_CLASS] = average
            self._reach[name, arm] = average, classes
        return self._reach[name, arm]

    def read(self, name: str, arm: str) -> tuple[set[int], set[int]]:
        """Return the probes that an average may read, and those that the classes may.

        Others were asked for one class's sake, or beside another question, and are no fair sample.
        """
        own, (average, classes) = self.series[name, arm], self.reach(name, arm)
        within = own.stage <= (self.layout.stages if arm == MAIN else classes[own.label])
        return set(own.probes[own.joins <= average].tolist()), set(own.probes[within].tolist())

    def reached(self, name: str, arms: Sequence[str]) -> Bools:
        """Mark the items that these arms have come to, in their classes."""
        classes = np.min([self.reach(name, arm)[1] for arm in self._with_again(name, arms)], axis=0)
        return np.asarray(self.layout.item_stage <= classes[self.layout.labels[name]])

    def probes(self, name: str, arms: Sequence[str], label: str | None, stage: int) -> Ints:
        """Return the probes that take a case to a stage, with the unchanged ones that it needs."""
        whole = [*self._read_unchanged(name), self.layout.facts.made.get(name, name)]
        # Spare items are asked unchanged for all classes at once, since some checks read only that.
        parts: list[tuple[str, str, str | None]]
        parts = [(own, MAIN, None) for own in whole if stage > self.layout.looks.usual]
        parts += [(name, arm, label) for arm in (*self._with_again(name, arms), MAIN) if arms]
        each = (self._of(*part) for part in parts if part[:2] in self.series)
        every = np.concatenate([self.unchanged, *(own[stages <= stage] for own, stages in each)])
        return np.asarray(every[~self.sent[every]])

    def look(self, name: str, arms: Sequence[str], label: str | None = None) -> Look:
        """Return where a case stands. Stages that add nothing to it are one look, and pool."""
        looks, stages = self.layout.looks, self.layout.stages
        if not arms or stages == 1:
            return self._unchanged_look(self._read_unchanged(name))
        code = _NO_CLASS if label is None else self.layout.codes[name][label]
        stage = min(int(self.reach(name, arm)[1][code]) for arm in self._with_again(name, arms))
        own = np.concatenate([self._of(name, arm, label)[1] for arm in arms])
        counts = np.bincount(own, minlength=stages + 1)[:stages].cumsum()
        pooled = (np.bincount(counts, own) for own in (looks.to_fail, looks.to_hold))
        to_fail, to_hold = (own.astype(np.float64)[counts] for own in pooled)
        spent = np.bincount(counts, looks.to_hold).cumsum()[counts]
        return Look(max(stage, 0), counts, to_fail, to_hold, np.minimum(looks.spotless + spent, 1))

    @cached_property
    def budget(self) -> Floats:
        """The costs of a full run."""
        return np.asarray(self.layout.costs[self.usual].sum(axis=0))

    @cached_property
    def unchanged(self) -> Ints:
        """The unchanged probes that are asked whatever comes of the checks."""
        own = (self.series[name, MAIN].probes for name in self._read_unchanged(""))
        every = np.concatenate([np.zeros(0, np.int64), *own])
        return np.asarray(every[self.usual[every]])

    def _read_unchanged(self, name: str) -> list[str]:
        """List the one question or, for a check that is of none, those that it may read."""
        if (name, MAIN) in self.series:
            return [name]
        # Of a question that was made from a choice, only the probabilities are read on their own.
        others = self.layout.facts.parts.keys() | (self.layout.facts.made.keys() & self._bare)
        return [own for own, arm in self.series if arm == MAIN and own not in others and not name]

    def _unchanged_look(self, names: Sequence[str]) -> Look:
        """A case reads two questions at most, and each stands at the usual stage or a spare one."""
        usual, stages = self.layout.looks.usual, self.layout.stages
        joins = np.concatenate([[usual], *(self.series[name, MAIN].joins for name in names)])
        counts = np.bincount(joins, minlength=stages + 1)[:stages].cumsum().clip(1)
        counts[:usual] = counts[usual]
        reaches = [max(self.reach(name, MAIN)[0], usual) for name in names] or [usual]
        shares = np.ones(stages)
        if counts[-1] > counts[usual]:
            shares *= (1 - _BEFORE_SPARE) / ((stages - usual) ** min(len(names), 2) - 1)
            shares[: (usual + 1) * (max(reaches) == usual)] = _BEFORE_SPARE
        return Look(min(reaches), counts, shares, shares, shares)

    def _of(self, name: str, arm: str, label: str | None) -> tuple[Ints, Ints]:
        own = self.series[name, arm]
        if label is None:
            return own.probes, own.joins
        members = own.label == self.layout.codes[name][label]
        return own.probes[members], own.stage[members]

    def _with_again(self, name: str, arms: Sequence[str]) -> list[str]:
        return [*arms, AGAIN] if (name, AGAIN) in self.series else list(arms)
