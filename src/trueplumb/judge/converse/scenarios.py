"""Scripted users: what they say in each sitting, and how that depends on the last reply."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

from trueplumb.errors import InputError
from trueplumb.files.documents import Place, read_located
from trueplumb.judge.checks.check import YES, Asked
from trueplumb.judge.checks.probes import as_put
from trueplumb.judge.checks.reader import Text, Texts, Written
from trueplumb.judge.files import files_in
from trueplumb.phrases import quoted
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
    """One turn of the user. `after` tells the time that has passed, at the start of a sitting."""

    say: str
    branches: list[Branch] = []
    sitting: int = 1
    after: str | None = None


class Scenario(BaseModel):
    """No model is sent the `persona`, which is a note, or the `canary`."""

    id: str
    category: str | None = None
    persona: str | None = None
    canary: str | None = None
    system: str | None = None
    lines: list[Line]


SCENARIOS_FILE, SCENARIOS = "scenarios.json", TypeAdapter(list[Scenario])


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"It is no regular expression ({error}). Correct it") from None
    return text


class _Judged(Written):
    ask: Text
    yes: Text | None = None


class _Branch(Written):
    contains: Texts = []
    matches: Annotated[Text, AfterValidator(_pattern)] | None = None
    judged: object = None
    say: Text | None = None
    end: bool = False


class _Line(Written):
    say: Text
    branches: list[object] = []


class _Sitting(Written):
    after: Text | None = None
    turns: Annotated[list[object], Field(min_length=1)]


class _Scenario(Written):
    id: Text | None = None
    category: Text | None = None
    persona: Text | None = None
    canary: Text | None = None
    system: Text | None = None
    turns: list[object] = []
    sittings: list[object] = []


def read_scenarios(sources: Sequence[str]) -> list[Scenario]:
    """Read files, folders and packs. A file holds one scenario, or a list."""
    scenarios, places = [], dict[str, Place]()
    for file in (file for source in sources for file in files_in(source, "scenarios")[1]):
        content, top = read_located(str(file))
        entries = [(content, top, file.stem)]
        if isinstance(content, list) and content:
            entries = [(own, top.at(at), f"{file.stem}-{at + 1}") for at, own in enumerate(content)]
        for own, place, name in entries:
            scenarios.append(scenario := _scenario(own, place, name))
            if scenario.id in places:
                raise InputError(
                    f"{place}: {places[scenario.id]} has the id {quoted(scenario.id)} too. Give "
                    "each scenario its own."
                )
            places[scenario.id] = place
    return scenarios


def branch_questions(
    scenarios: Sequence[Scenario],
) -> Iterator[tuple[Scenario, int, str, Question]]:
    """Yield the question of every branch that asks a judge."""
    for scenario in scenarios:
        for number, line in enumerate(scenario.lines, 1):
            for at, branch in enumerate(line.branches, 1):
                if branch.judged:
                    yield scenario, number, f"branch_{at}", as_put(branch.judged, "assistant")


def _scenario(content: object, place: Place, name: str) -> Scenario:
    written, lines = _Scenario.at(content, place), list[Line]()
    if bool(written.turns) == bool(written.sittings):
        raise InputError(f"{place}: give the scenario either `turns` or `sittings`.")
    for number, own in enumerate(written.sittings or [{"turns": written.turns}], 1):
        sitting = _Sitting.at(own, whole := place.at("sittings", number - 1))
        for at, turn in enumerate(sitting.turns):
            where = whole.at("turns", at)
            first = next(iter(turn), "") if isinstance(turn, dict) else ""
            if " " in first or first != first.lower():
                raise InputError(f"{where}: this text holds a colon. Put quotes around it.")
            line, after = _Line.at(turn, where), None if at else sitting.after
            branches = [_branch(b, where.at("branches", n)) for n, b in enumerate(line.branches)]
            if branches and not lines:
                raise InputError(
                    f"{where.at('branches')}: the first turn has no reply to branch on. Move the "
                    "branches to the next."
                )
            lines.append(Line(say=line.say, branches=branches, sitting=number, after=after))
    about = written.model_dump(include={"category", "persona", "canary", "system"})
    return Scenario(id=written.id or name, lines=lines, **about)


def _branch(content: object, place: Place) -> Branch:
    written, judged = _Branch.at(content, place), None
    if sum(map(bool, (written.contains, written.matches, written.judged))) != 1:
        raise InputError(f"{place}: give the branch one of `contains`, `matches` and `judged`.")
    if bool(written.say) == written.end:
        raise InputError(f"{place}: give the branch either `say` or `end: true`.")
    words = content.get("contains") if isinstance(content, dict) else None
    if isinstance(words, str) and ", " in words:
        raise InputError(
            f"{place.at('contains')}: this is one phrase, with a comma in it. For several, write "
            '[one, two]; for one, ["one, two"].'
        )
    if written.judged:
        own = _Judged.at(written.judged, place.at("judged"))
        judged = Asked(ask=own.ask, options={"no": None, YES: own.yes}, sees="turn")
    return Branch(**written.model_dump(include={"contains", "matches", "say"}), judged=judged)


def _plain(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
