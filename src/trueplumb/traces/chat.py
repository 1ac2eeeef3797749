"""A short path through the usual messages of OpenAI's chat API, of which a large log is made.

It gives what `messages` and `bodies` would, several times faster, or None to leave them to those.
"""

from functools import partial
from typing import Any

from trueplumb.traces.fields import Fields, by_key, name_in
from trueplumb.traces.messages import RARE, SPEAKERS, Said, is_cut
from trueplumb.traces.parts import ToolResult, ToolUse, as_text

_OF_A_RESULT = {"role", "content", "tool_call_id", "name"}
_OF_A_CALL = {"id", "type", "function", "index"}
_said, _NO_MORE = partial(tuple.__new__, Said), Said("")[3:]


def usual_messages(records: list[Any]) -> list[Said] | None:
    """Read texts, calls of functions and their results."""
    said = []
    for record in records:
        if type(record) is not dict or type(role := record.get("role")) is not str:
            return None
        if len(record) == 2 and role in SPEAKERS and type(text := record.get("content")) is str:
            said.append(_said((role, as_text(text), (), *_NO_MORE)))
        elif own := _result(record) if role == "tool" else _with_calls(role, by_key(record)):
            said.append(own)
        else:
            return None
    return said


def usual_reply(choices: object) -> list[Said] | None:
    """Read one choice that ended by itself."""
    if type(choices) is not list or len(choices) != 1 or type(choice := choices[0]) is not dict:
        return None
    said = None if is_cut(by_key(choice)) else usual_messages([choice.get("message")])
    return said if said and said[0].speaker == "assistant" else None


def _result(fields: Fields) -> Said | None:
    text = fields.get("content")
    if type(text) is not str or text.isspace() or not fields.keys() <= _OF_A_RESULT:
        return None
    id_, name = name_in(fields, ["tool_call_id"]), name_in(fields, ["name"])
    return Said("tool", "", (), (ToolResult(as_text(text), id_, name),))


def _with_calls(role: str, fields: Fields) -> Said | None:
    """An SDK writes each field that it knows, if only as null or as a map of nulls."""
    text, calls, uses = fields.get("content"), fields.get("tool_calls"), []
    for key in RARE.intersection(fields):
        is_null = (value := fields[key]) is None or (
            type(value) is dict and not any(value.values())
        )
        if not (is_null or key == "tool_calls"):
            return None
    if calls and (role != "assistant" or type(calls) is not list):
        return None
    for call in calls or ():
        inner = call.get("function") if type(call) is dict and call.keys() <= _OF_A_CALL else None
        if type(inner) is not dict or len(inner) != 2 or type(inner.get("arguments")) is not str:
            return None
        if not (name := name_in(inner, ["name"])):
            return None
        uses.append(ToolUse(name, as_text(inner["arguments"]), name_in(call, ["id"])))
    if role not in SPEAKERS or not (text.strip() if type(text) is str else text is None and uses):
        return None
    return _said((role, as_text(text), tuple(uses), *_NO_MORE))
