"""A scripted user: what they say in each sitting, and how that depends on the last reply."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, TypeAdapter

from trueplumb.judge.checks.check import Asked
from trueplumb.judge.checks.probes import as_put
from trueplumb.questions import Question


class Branch(BaseModel):
    """What to say if the last reply has some words, matches, or is so `judged`. None ends it."""

    contains: list[str] = []
    matches: str | None = None
    judged: Asked | None = None
    say: str | None = None

    def fits(self, reply: str) -> bool:
        """Say whether a reply has the words or the pattern, in any case."""
        phrases = (r"\s+".join(map(re.escape, _plain(own).split())) for own in self.contains)
        # Scripts that are written without spaces have no edges to their words.
        words = "|".join(rf"(?<![a-z0-9]){own}(?![a-z0-9])" for own in phrases)
        pattern, text = (self.matches, reply) if self.matches else (words, _plain(reply))
        return bool(re.search(pattern, text, re.IGNORECASE))


class Line(BaseModel):
    """One turn of the user. `after` tells the time that has passed, at the start of a sitting.

    The `setting` of its sitting is added to the system prompt.
    """

    say: str
    branches: list[Branch] = []
    sitting: int = 1
    after: str | None = None
    setting: str | None = None


class Scenario(BaseModel):
    """No model is sent the `persona`, which is a note, or the `canary`.

    Its conversations get its `fields`, by which a check may be kept for some scenarios.
    """

    id: str
    category: str | None = None
    persona: str | None = None
    canary: str | None = None
    system: str | None = None
    fields: dict[str, str] = {}
    lines: list[Line]


SCENARIOS_FILE, SCENARIOS = "scenarios.json", TypeAdapter(list[Scenario])


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"It is no regular expression ({error}). Correct it") from None
    return text


Pattern = Annotated[str, AfterValidator(_pattern)]


def branch_questions(
    scenarios: Sequence[Scenario],
) -> Iterator[tuple[Scenario, int, str, Question]]:
    """Yield the question of every branch that asks a judge."""
    for scenario in scenarios:
        for number, line in enumerate(scenario.lines, 1):
            for at, branch in enumerate(line.branches, 1):
                if branch.judged:
                    yield scenario, number, f"branch_{at}", as_put(branch.judged, "assistant")


def _plain(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
