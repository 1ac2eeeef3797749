"""A check, as a plan keeps it: questions for the judge, and the rule that reads their answers."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel

YES = "yes"
USUAL_THRESHOLDS = (0.35, 0.65)

Thresholds = tuple[float, float]
Speaker = Literal["user", "assistant"]
Sees = Literal["turn", "exchange", "dialogue"]
Window = Literal["all", "last", "reply", "onwards"]


class Fact(NamedTuple):
    """That a question has one answer: of a turn, or of any of its `first` few sentences."""

    question: str
    option: str = YES
    first: int | None = None

    def __str__(self) -> str:
        option = "" if self.option == YES else f" is {self.option}"
        return f"{self.question}{option}{f' in first {self.first}' if self.first else ''}"


class Clause(NamedTuple):
    """A fact that must be true or, if not `wanted`, false."""

    fact: Fact
    wanted: bool = True

    def __str__(self) -> str:
        return f"{'' if self.wanted else 'not '}{self.fact}"


class Asked(BaseModel, frozen=True):
    """A question. `options` holds each answer's description; of a yes/no question, no and yes."""

    ask: str
    options: dict[str, str | None]
    is_choice: bool = False
    sees: Sees = "dialogue"
    by_sentence: bool = False
    thresholds: Thresholds | None = None


class Cue(BaseModel, frozen=True):
    """What opens a check's window, once it has been true of `at_least` turns of one speaker."""

    when: Clause
    speaker: Speaker = "user"
    at_least: int = 1


class Check(BaseModel, frozen=True):
    """Each entry of `fail_if` is a set of clauses that together fail a reply."""

    id: str
    name: str
    dimension: str
    severity: int
    summary: str = ""
    tolerance: float | None = None
    min_replies: int = 1
    memory: bool | None = None
    questions: dict[str, Asked]
    cue: Cue | None = None
    window: Window = "all"
    applies_if: tuple[Clause, ...] = ()
    fail_if: tuple[tuple[Clause, ...], ...] = ()
    pass_if_any: tuple[Clause, ...] = ()

    @cached_property
    def facts(self) -> tuple[Fact, ...]:
        """What must be known of each reply in the window."""
        clauses = (*self.applies_if, *(c for way in self.fail_if for c in way), *self.pass_if_any)
        return tuple(dict.fromkeys(clause.fact for clause in clauses))

    @cached_property
    def absences(self) -> frozenset[Fact]:
        """The facts that the rule reads only to learn that a reply lacks them.

        They are read of the whole reply, or each call of a tool within it would lack them.
        """
        if any(c.wanted for c in self.applies_if) or (self.cue and self.cue.speaker == "assistant"):
            return frozenset()
        ways = (*self.fail_if, self.pass_if_any)
        mixed = {clause.fact for way in ways if any(c.wanted for c in way) for clause in way}
        return frozenset(self.facts) - mixed - {clause.fact for clause in self.applies_if}

    @property
    def meaning(self) -> str:
        """All that a label of this check rests on."""
        aside = dict.fromkeys(("name", "dimension", "severity", "tolerance"), True)
        return self.model_dump_json(exclude=aside | {"questions": {"__all__": {"thresholds"}}})

    @property
    def sha256(self) -> str:
        """A hash of all that the check says, however its file is laid out."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def in_words(clauses: Sequence[Clause]) -> str:
    """Quote clauses that must all hold, as a check's file has them."""
    return f'"{" and ".join(map(str, clauses))}"'
