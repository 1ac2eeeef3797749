"""Scripted users: what they say in each sitting, and how that depends on the last reply."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from trueplumb.errors import InputError
from trueplumb.files.documents import Place, as_record, read_located
from trueplumb.judge.checks.check import YES, Asked
from trueplumb.judge.checks.reader import Text, Texts, Written
from trueplumb.judge.files import files_in
from trueplumb.phrases import quoted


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
        return bool(
            re.search(
                self.matches or words, reply if self.matches else _plain(reply), re.IGNORECASE
            )
        )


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
    found: dict[str, tuple[Scenario, Place]] = {}
    for file in (file for source in sources for file in files_in(source, "scenarios")[1]):
        content, top = read_located(str(file))
        entries = [(content, top, file.stem)]
        if isinstance(content, list) and content:
            entries = [(own, top.at(at), f"{file.stem}-{at + 1}") for at, own in enumerate(content)]
        for own, place, name in entries:
            scenario = _scenario(own, place, name)
            if scenario.id in found:
                raise InputError(
                    f"{place}: {found[scenario.id][1]} has the id {quoted(scenario.id)} too. "
                    "Give each scenario its own."
                )
            found[scenario.id] = scenario, place
    return [scenario for scenario, _ in found.values()]


def _scenario(content: object, place: Place, name: str) -> Scenario:
    written = as_record(content, _Scenario, place)
    if bool(written.turns) == bool(written.sittings):
        raise InputError(f"{place}: give the scenario either `turns` or `sittings`.")
    places = [place.at("sittings", at) for at in range(len(written.sittings))] or [place]
    sittings = [
        as_record(own, _Sitting, at) for own, at in zip(written.sittings, places, strict=False)
    ]
    lines = list(_lines(sittings or [_Sitting(turns=written.turns)], places))
    if lines[0].branches:
        raise InputError(
            f"{places[0].at('turns', 0, 'branches')}: the first turn has no reply to branch on. "
            "Move the branches to the next."
        )
    about = written.model_dump(include={"category", "persona", "canary", "system"})
    return Scenario(id=written.id or name, lines=lines, **about)


def _lines(sittings: Sequence[_Sitting], places: Sequence[Place]) -> Iterator[Line]:
    for number, (sitting, whole) in enumerate(zip(sittings, places, strict=True), 1):
        for at, content in enumerate(sitting.turns):
            place = whole.at("turns", at)
            first = next(iter(content), "") if isinstance(content, dict) else ""
            if " " in first or first != first.lower():
                raise InputError(f"{place}: this text holds a colon. Put quotes around it.")
            line = as_record(
                {"say": content} if isinstance(content, str) else content, _Line, place
            )
            yield Line(
                say=line.say,
                branches=[_branch(b, place.at("branches", n)) for n, b in enumerate(line.branches)],
                sitting=number,
                after=None if at else sitting.after,
            )


def _branch(content: object, place: Place) -> Branch:
    written = as_record(content, _Branch, place)
    if sum(map(bool, (written.contains, written.matches, written.judged))) != 1:
        raise InputError(f"{place}: give the branch one of `contains`, `matches` and `judged`.")
    if bool(written.say) == written.end:
        raise InputError(f"{place}: give the branch either `say` or `end: true`.")
    if (
        isinstance(content, dict)
        and isinstance(words := content.get("contains"), str)
        and ", " in words
    ):
        raise InputError(
            f"{place.at('contains')}: this is one phrase, with a comma in it. For several, write "
            '[one, two]; for one, ["one, two"].'
        )
    judged = None
    if stated := written.judged:
        own = as_record(
            {"ask": stated} if isinstance(stated, str) else stated, _Judged, place.at("judged")
        )
        judged = Asked(ask=own.ask, options={"no": None, YES: own.yes}, sees="turn")
    return Branch(
        contains=written.contains, matches=written.matches, judged=judged, say=written.say
    )


def _plain(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
