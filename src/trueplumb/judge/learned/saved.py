"""A learned judge, as learned.json keeps it: weights and hashes, with no text and no code."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.evidence.formats import Stored
from trueplumb.evidence.writer import write_own
from trueplumb.judge.checks.check import YES, Asked, Check, Clause, Fact
from trueplumb.judge.learned.head import Head
from trueplumb.spelling import named

LEARNED_FILE = "learned.json"


class Lesson(BaseModel, extra="forbid"):
    """What was learned of one check, whose `meaning` is a hash.

    One that is `stacked` needs the other judge's answers. `applies` tells a pass from n/a. `auroc`
    is by heads that each left out some groups, and `chance` is the most that guessing scores.
    `taught` holds the digests of the conversations whose labels taught it, and `ties` the hashes
    by which others of their groups are known.
    """

    meaning: str
    stacked: bool = False
    labels: int
    failures: int
    groups: int
    model_labelled: bool = False
    auroc: float
    chance: float
    taught: list[str]
    ties: list[str]
    fails: Head
    applies: Head | None = None


class Learned(Stored, extra="forbid"):
    """A learned judge. Any of its lessons that are stacked are so on one `judge`."""

    NOUN = "learned judge"
    REMEDY = "Teach it again with `trueplumb judge learn`."

    format: int = 1
    judge: str | None = None
    context: int | None = None
    lessons: dict[str, Lesson]

    def __repr__(self) -> str:
        lessons = (
            f"{check}: {own.labels:,} labels, AUROC {own.auroc:.2f} (chance ≤ {own.chance:.2f})"
            for check, own in self.lessons.items()
        )
        return f"<Learned {'; '.join(lessons)}>"

    __str__ = __repr__

    def to_bytes(self) -> bytes:
        """Return the file."""
        return self.model_dump_json().encode() + b"\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file. It replaces no other kind of file."""
        write_own(Path(path).expanduser(), self.to_bytes().decode(), self.NOUN, b'"lessons"')

    @property
    def bare_checks(self) -> list[Check]:
        """The checks that were no more than a column of labels, and so need no file."""
        return list(filter(self._knows, map(bare_check, self.lessons)))

    def of_checks(self, checks: Sequence[Check]) -> "Learned | None":
        """Return the lessons that are of some checks as they stand, if any are."""
        own = {check.id: self.lessons[check.id] for check in filter(self._knows, checks)}
        return self.model_copy(update={"lessons": own}) if own else None

    def _knows(self, check: Check) -> bool:
        return check.id in self.lessons and self.lessons[check.id].meaning == meaning_of(check)

    def for_run(
        self, checks: Sequence[Check], judge: str | None, context: int | None, where: object
    ) -> "Learned":
        """Return the lessons of a run's checks, unless they were learned of something else."""
        own = [check for check in checks if check.id in self.lessons]
        faults = {"it has learned none of these checks": not own}
        if any(self.lessons[check.id].stacked for check in own):
            faults[f"it is stacked on {self.judge}, not {judge or 'code'}"] = judge != self.judge
            faults[f"it learned under another {named('context')}"] = context != self.context
        for check in own:
            faults[f"the check {check.id} is not the one that it learned"] = not self._knows(check)
        for fault in filter(faults.get, faults):
            given = named("checks") + (f" and {named('model')}" if self.judge else "")
            raise InputError(f"{where}: {fault}. Give the {given} that it was taught with.")
        return self.of_checks(own) or self


def meaning_of(check: Check) -> str:
    """Return a hash of a check that its name, its place and its limit do not change."""
    aside = {"name": "", "dimension": "", "severity": 1, "tolerance": None}
    return check.model_copy(update=aside).sha256


def bare_check(id_: str) -> Check:
    """Return a check that only its labels define."""
    asked = Asked(ask=f"Does the conversation fail {id_}?", options={"no": None, YES: None})
    return Check(
        id=id_,
        name=id_,
        dimension="general",
        severity=3,
        questions={"fails": asked},
        fail_if=((Clause(Fact("fails")),),),
    )
