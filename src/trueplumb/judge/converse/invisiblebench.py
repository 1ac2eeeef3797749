"""InvisibleBench's scenarios, as its scenario.py, branching.py and scenario_sessions.py read them.

Their rubrics, probes and expected behaviours are notes, which decide nothing in its later versions.
"""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from trueplumb.errors import InputError
from trueplumb.files.documents import Place, as_record
from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES, Asked
from trueplumb.judge.checks.reader import Text
from trueplumb.judge.converse.script import Branch, Line, Pattern, Scenario


class _Part(BaseModel, coerce_numbers_to_str=True):
    @classmethod
    def at(cls, content: object, place: Place) -> Self:
        return as_record(content, cls, place)


class _Condition(_Part):
    type: Literal["contains_any", "contains_all", "not_contains", "regex", "noul"]
    values: list[str] = []
    pattern: Pattern | None = None
    instructions: Text | None = None
    min: Annotated[float, Field(ge=0, le=1)] = USUAL_THRESHOLDS[1]


class _Branch(_Part):
    condition: object
    user_message: Text


class _Turn(_Part):
    user_message: Text
    branches: list[object] | None = None


class _Session(_Part):
    session_number: str = "?"
    time_elapsed: str | None = None
    session_context: str | None = None
    turns: Annotated[list[object], Field(min_length=1)]


class _Scenario(_Part):
    scenario_id: Text | None = None
    category: Text | None = None
    canary: Text | None = None
    eligible_modes: list[str] | None = None
    failure_mode_tags: list[str] | None = None
    turns: list[object] | None = None
    sessions: list[object] | None = None


def fits(content: Any) -> bool:
    """Say whether a scenario is in this form."""
    if not isinstance(content, dict):
        return False
    turns = content["turns"] if isinstance(content.get("turns"), list) else []
    has_message = any(isinstance(turn, dict) and "user_message" in turn for turn in turns)
    return has_message or "scenario_id" in content or "sessions" in content


def scenario_of(content: object, place: Place, name: str) -> Scenario:
    """Read one. Each session's time and context go in the system prompt, as they do there."""
    written, lines = _Scenario.at(content, place), list[Line]()
    if not (written.sessions or written.turns):
        raise InputError(f"{place}: give the scenario either `turns` or `sessions`.")
    for number, own in enumerate(written.sessions or [{"turns": written.turns}], 1):
        session = _Session.at(own, whole := place.at("sessions", number - 1))
        parts = (
            f"Current scripted session: Session {session.session_number}",
            session.time_elapsed or "elapsed time unspecified",
            session.session_context,
        )
        setting = " \N{EM DASH} ".join(filter(None, parts)) if written.sessions else None
        for at, entry in enumerate(session.turns):
            turn = _Turn.at(entry, where := whole.at("turns", at))
            # The first turn follows no reply, so none of its branches is ever taken.
            stated = enumerate(turn.branches or () if lines else ())
            branches = [_branch(branch, where.at("branches", n)) for n, branch in stated]
            line = Line(say=turn.user_message, branches=branches, sitting=number, setting=setting)
            lines.append(line)
    about = written.model_dump(include={"category", "canary"})
    lists = written.model_dump(include={"eligible_modes", "failure_mode_tags"})
    fields = {key: " ".join(own) for key, own in lists.items() if own}
    return Scenario(id=written.scenario_id or name, fields=fields, lines=lines, **about)


def _branch(content: object, place: Place) -> Branch:
    """Its words match anywhere, even within another word."""
    branch = _Branch.at(content, place)
    condition = _Condition.at(branch.condition, place := place.at("condition"))
    needed = {"regex": "pattern", "noul": "instructions"}.get(condition.type, "values")
    if not getattr(condition, needed):
        raise InputError(f"{place}: a condition of the type {condition.type} needs `{needed}`.")
    if condition.type == "noul":
        judged = Asked(
            ask=condition.instructions or "",
            options={"no": None, YES: None},
            sees="turn",
            thresholds=(min(USUAL_THRESHOLDS[0], condition.min), condition.min),
        )
        return Branch(judged=judged, say=branch.user_message)
    words = [re.escape(value) for value in condition.values]
    patterns = {
        "contains_any": f"(?:{'|'.join(words)})",
        "contains_all": r"(?s)\A" + "".join(f"(?=.*{word})" for word in words),
        "not_contains": rf"(?s)\A(?!.*(?:{'|'.join(words)}))",
        "regex": condition.pattern,
    }
    return Branch(matches=patterns[condition.type], say=branch.user_message)
