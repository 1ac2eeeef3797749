"""Read scenarios from YAML or JSON. Every mistake is named with its line."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from trueplumb.errors import InputError
from trueplumb.files.documents import Place, read_located
from trueplumb.judge.checks.check import YES, Asked
from trueplumb.judge.checks.reader import Text, Texts, Written
from trueplumb.judge.converse import invisiblebench
from trueplumb.judge.converse.script import Branch, Line, Pattern, Scenario
from trueplumb.judge.files import files_in
from trueplumb.phrases import quoted


class _Judged(Written):
    ask: Text
    yes: Text | None = None


class _Branch(Written):
    contains: Texts = []
    matches: Annotated[Pattern, Field(min_length=1)] | None = None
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
            read = invisiblebench.scenario_of if invisiblebench.fits(own) else _scenario
            scenarios.append(scenario := read(own, place, name))
            if scenario.id in places:
                raise InputError(
                    f"{place}: {places[scenario.id]} has the id {quoted(scenario.id)} too. Give "
                    "each scenario its own."
                )
            places[scenario.id] = place
    return scenarios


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
