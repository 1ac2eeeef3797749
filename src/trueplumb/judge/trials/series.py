"""What some conversations came to under each check, and by their records' own scores."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import Item, Sample
from trueplumb.judge.checks.check import YES, Asked, Check, Clause, Fact
from trueplumb.judge.checks.code import Code
from trueplumb.judge.checks.conditions import Condition
from trueplumb.judge.checks.rules import Outcome
from trueplumb.judge.findings import Cited
from trueplumb.judge.transcripts.conversation import Conversation, Scalar
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.groups import renumbered

Basis = Literal["exact", "judge", "labels"]

_SCORES = ("reward", "success", "passed", "resolved", "solved", "correct")
# Inspect's grades: correct, incorrect, partly correct, and no answer.
_GRADES: dict[Scalar, bool] = {"C": True, "I": False, "P": False, "N": False}
# In these, C is one of the options.
_ANSWERS = ("target", "choice", "label", "gold", "id", "version", "variant", "arm")
_WORDS = {"true": 1.0, "pass": 1.0, "yes": 1.0, "false": 0.0, "fail": 0.0, "no": 0.0}
# tau-bench takes a reward so close to 1 as a success.
_SOLVED = 1 - 1e-6
_ALIKE = attrgetter("could_be", "has_verdict", "label", "unsure", "unfinished", "spent", "taught")


class Mark(NamedTuple):
    """Whether a conversation `fails` as judged, and whether the check `applies`; None is open.

    `truths` are the best and the worst that its label allows. Labels are taken to be a random
    sample of the conversations in one `stratum`.
    """

    fails: bool | None
    applies: bool | None = True
    truths: tuple[Outcome, Outcome] | None = None
    stratum: str = ""

    @property
    def best_known(self) -> bool | None:
        """Whether it fails by its label or, with none, as judged."""
        if self.truths is None:
            return self.fails
        return _sole({truth == "FAIL" for truth in self.truths})


@dataclass
class Series:
    """Some conversations under one check or `field`. `codes` give each one's place in `marks`.

    Labels are `vouched` for if the judge is validated, or if they were drawn for the labeller.
    `cited` holds the failures, by their places, and `uncalled` the tools that leave it untried.
    """

    name: str
    kind: Literal["check", "field"]
    basis: Basis
    marks: list[Mark]
    codes: list[int]
    vouched: bool = True
    cited: dict[int, Cited] = field(default_factory=dict)
    uncalled: list[str] = field(default_factory=list)

    def column(self, read: Callable[[Mark], float | None]) -> Floats:
        """Return a number for each conversation, with NaN for None."""
        return np.array([read(mark) for mark in self.marks], np.float64).take(self.codes)

    @property
    def strata(self) -> Ints:
        """Each conversation's stratum, numbered from 0."""
        return renumbered(np.array([mark.stratum for mark in self.marks])[self.codes])


def scores_in(conversations: Sequence[Conversation]) -> dict[str, list[bool | None]]:
    """Return, for each field that grades the records, whether each conversation passed by it."""
    scores = {}
    for name in dict.fromkeys(name for own in conversations for name in own.fields):
        values = [own.fields.get(name) for own in conversations]
        stated = {value for value in values if value is not None}
        if stated <= _GRADES.keys() and stated & {"C", "I"} and name not in _ANSWERS:
            scores[name] = [None if value is None else _GRADES[value] for value in values]
        elif name in _SCORES and None not in (shares := {v: _share(v) for v in stated}).values():
            scores[name] = [None if v is None else (shares[v] or 0) >= _SOLVED for v in values]
    return scores


def score_checks(conversations: Sequence[Conversation]) -> list[Check]:
    """Return a check of each score, for a run that names none."""
    checks = []
    for name in scores_in(conversations):
        stated = {str(own.fields[name]) for own in conversations if name in own.fields}
        test: Condition | None = Condition(bounds={"at_least": _SOLVED})
        if stated <= _GRADES.keys():
            test = Condition(one_of=["C"])
        elif any(own.lower() in ("pass", "fail", "yes", "no") for own in stated):
            test = None
        code = Code(kind="field", name=name, condition=test)
        asked = Asked(ask=f"Is its {name} a pass?", options={"no": None, YES: None}, code=code)
        check = Check(
            id=name,
            name=name,
            dimension="general",
            severity=3,
            summary=f"The record's own {name} is a pass.",
            questions={"passed": asked},
            pass_if_any=(Clause(Fact("passed")),),
        )
        checks.append(check)
    return checks


def series_of(
    judged: Judged,
    places: Sequence[int],
    scores: dict[str, list[bool | None]],
    validated: Collection[str] = (),
) -> Iterator[Series]:
    """Yield the conversations at these places under each score that any has, and each check."""
    for name, passed in scores.items():
        codes = [(True, False, None).index(passed[at]) for at in places]
        if min(codes) < 2 and name not in judged.items:
            yield Series(name, "field", "exact", [Mark(False), Mark(True), Mark(None)], codes)
    for check in judged.study.checks:
        every = judged.items[check.id]
        items, kinds = [every[at] for at in places], dict[object, tuple[int, Item]]()
        codes = [kinds.setdefault(_ALIKE(item), (len(kinds), item))[0] for item in items]
        has_labels = not check.is_exact and any(item.label for _, item in kinds.values())
        is_picked = has_labels and Sample(items).is_picked
        marks = [_mark(item, has_labels, is_picked) for _, item in kinds.values()]
        basis: Basis = "exact" if check.is_exact else "labels" if has_labels else "judge"
        vouched = has_labels and (check.id in validated or _is_drawn(judged, every, set(places)))
        yield Series(check.id, "check", basis, marks, codes, check.is_exact or vouched)


def _share(value: Scalar) -> float | None:
    try:
        number = float(_WORDS.get(value.lower(), value) if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number <= 1 else None


def _sole(values: set[bool]) -> bool | None:
    return values.pop() if len(values) == 1 else None


def _mark(item: Item, has_labels: bool, is_picked: bool) -> Mark:
    could_be = item.could_be | {"FAIL"} if item.unfinished else item.could_be
    fails = _sole({outcome == "FAIL" for outcome in could_be})
    applies = _sole({outcome != "NOT_APPLICABLE" for outcome in could_be})
    # What fitted or taught the judge tells nothing of how it does on the others.
    stratum = f"spent {item.taught}" if item.spent else f"{fails} {is_picked and item.verdict}"
    return Mark(fails, applies, item.truths if has_labels else None, stratum)


def _is_drawn(judged: Judged, items: Sequence[Item], places: set[int]) -> bool:
    """Say whether the labels are an unbroken top of the sheets. Picked passes show anything."""
    for sheet in judged.study.sheets.values():
        offered = [items[at] for at in sheet if at in places]
        top = sum(1 for _ in takewhile(lambda item: item.truths or item.spent, offered))
        if any(item.truths and not item.spent for item in offered[top:]):
            return False
    return not judged.study.labels.by_model
