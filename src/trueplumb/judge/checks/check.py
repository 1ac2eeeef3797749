"""A check, as a plan keeps it: questions for a judge or for code, and a rule for their answers."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from trueplumb.judge.checks.code import Code

YES = "yes"
# The answer that a turn calls a tool, and that every one of those calls meets the conditions.
EVERY = "every call"
USUAL_THRESHOLDS = (0.35, 0.65)

Thresholds = tuple[float, float]
Speaker = Literal["user", "assistant"]
Sees = Literal["turn", "exchange", "dialogue", "conversation"]
Window = Literal["all", "last", "reply", "onwards"]


class Fact(NamedTuple):
    """That a question has one answer: of a turn, or of any of its `first` few sentences."""

    question: str
    option: str = YES
    first: int | None = None

    def __str__(self) -> str:
        option = "" if self.option in (YES, EVERY) else f" is {self.option}"
        return f"{self.question}{option}{f' in first {self.first}' if self.first else ''}"


class Clause(NamedTuple):
    """A fact that must be true or, if not `wanted`, false."""

    fact: Fact
    wanted: bool = True

    def __str__(self) -> str:
        return f"{'' if self.wanted else 'not '}{self.fact}"


class Asked(BaseModel, frozen=True):
    """A question. `options` holds each answer's description; of a yes/no question, no and yes.

    With `code`, no judge is asked. With `memory`, it is asked only where the product declares that
    or does not, and `otherwise` is its answer elsewhere.
    """

    ask: str
    options: dict[str, str | None]
    is_choice: bool = False
    sees: Sees = "dialogue"
    by_sentence: bool = False
    thresholds: Thresholds | None = None
    code: Code | None = None
    memory: bool | None = None
    otherwise: bool = False


class Cue(BaseModel, frozen=True):
    """What opens a check's window, once it has been true of `at_least` turns of one speaker.

    Any clause of `or_when` will do in its place.
    """

    when: Clause
    speaker: Speaker = "user"
    at_least: int = 1
    or_when: tuple[Clause, ...] = ()

    @property
    def clauses(self) -> tuple[Clause, ...]:
        """All that would open the window."""
        return (self.when, *self.or_when)

    def __str__(self) -> str:
        return " or ".join(in_words([clause]) for clause in self.clauses)


class Check(BaseModel, frozen=True):
    """Each entry of `fail_if` is a set of clauses that together fail a reply.

    The tools that are `never_called` are known to be spelt rightly. With `tags`, it applies only to
    the scenarios that have one of them or that list the check, where a conversation says so.
    """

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
    never_called: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @cached_property
    def codes(self) -> list[Code]:
        """Its questions that code answers."""
        return [asked.code for asked in self.questions.values() if asked.code]

    @cached_property
    def options(self) -> dict[str, tuple[str, ...]]:
        """The answers that each of its questions may have, in order."""
        return {name: tuple(asked.options) for name, asked in self.questions.items()}

    @cached_property
    def is_exact(self) -> bool:
        """Whether code answers all of its questions, so that there is no judge to doubt."""
        return len(self.codes) == len(self.questions)

    @cached_property
    def is_whole(self) -> bool:
        """Whether code answers it once, for the conversation, and not turn by turn."""
        return self.is_exact and not self.cue and all(code.is_whole for code in self.codes)

    @cached_property
    def uses(self) -> list[tuple[Fact, Speaker]]:
        """Each fact that it reads, with the speaker of whose turns it is read."""
        cue = [(c.fact, self.cue.speaker) for c in self.cue.clauses] if self.cue else []
        return [*((fact, "assistant") for fact in self.facts), *cue]

    @cached_property
    def walked(self) -> dict[Any, Any]:
        """The steps of its rule that have been worked out. Conversations share nearly all."""
        return {}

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
        codes = (self.questions[c.fact.question].code for c in self.applies_if if c.wanted)
        is_by_turn = not all(code and code.is_whole for code in codes)
        if is_by_turn or (self.cue and self.cue.speaker == "assistant"):
            return frozenset()
        ways = (*self.fail_if, self.pass_if_any)
        mixed = {clause.fact for way in ways if any(c.wanted for c in way) for clause in way}
        return frozenset(self.facts) - mixed - {clause.fact for clause in self.applies_if}

    @property
    def meaning(self) -> str:
        """All that a label of this check rests on."""
        aside = dict.fromkeys(("name", "dimension", "severity", "tolerance", "never_called"), True)
        return self.model_dump_json(exclude=aside | {"questions": {"__all__": {"thresholds"}}})

    @property
    def sha256(self) -> str:
        """A hash of all that the check says, however its file is laid out."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()


def in_words(clauses: Sequence[Clause]) -> str:
    """Quote clauses that must all hold, as a check's file has them."""
    return f'"{" and ".join(map(str, clauses))}"'
