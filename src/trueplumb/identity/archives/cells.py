"""What a cell says: a label, or a response, also from inside a service's reply.

Calls of tools are written as text. A reply with nothing else is a response, and no failed request.
"""

import json
import re
from collections.abc import Iterator

from trueplumb.files.column import parsed
from trueplumb.identity.archives.rows import tidy
from trueplumb.predictions.groups import NOBODY

# The keys under which services and their logs nest a reply's text, outermost first.
_OUTER = ("body", "choices", "candidates", "output", "message")
_WRAPPERS = (*_OUTER, "turns", "content", "parts", "text")
_TOOL_ROLES = ("tool", "function")
_REPLY_KEYS = ("choices", "candidates", "role")
_REPLY = re.compile(r"""\A\s*\{.*["'](choices|candidates|role)["']\s*:""", re.DOTALL)
_NULL_WORDS = frozenset({"null", "nan", "<na>", "#n/a", "undefined", "[object object]"})
_LONGEST_BLANK = 200
CALL_MARK = "[tool call] "
# Where OpenAI's chats, Gemini and Bedrock keep calls, and what the others call such a block.
CALL_KEYS = ("tool_calls", "function_call", "functionCall", "toolUse")
_CALL_TYPES = ("tool_use", "server_tool_use", "function_call", "tool_call", "custom_tool_call")


def draws_of(cell: object, *, several: bool) -> tuple[str | None, ...]:
    """Read a cell as one response or more. In a column of `several`, text may spell a list."""
    spelt = isinstance(cell, str) and (several or _REPLY.search(cell[:2_000]))
    value = parsed(str(cell)) if spelt else None
    if isinstance(value, list) or (isinstance(value, dict) and value.keys() & _REPLY_KEYS):
        cell = value
    while isinstance(cell, dict) and (inner := next((k for k in _WRAPPERS[:2] if k in cell), None)):
        cell = cell[inner]
    if not isinstance(cell, list | tuple):
        return (_reply_of(cell),)
    parts = [part for part in cell if isinstance(part, dict)]
    if any(part.get("role") == "user" for part in parts):
        last = next(part for part in reversed(parts) if part.get("role") not in _TOOL_ROLES)
        return (_reply_of(last) if last.get("role") != "user" else None,)
    blocks = bool(parts) and all("type" in part for part in parts)
    return (_reply_of(cell),) if blocks else tuple(map(_reply_of, cell))


def _reply_of(cell: object) -> str | None:
    return cell if isinstance(cell, str) else with_calls(text_of(cell), cell)


def is_unknown_object(cell: object) -> bool:
    """Say whether a cell is a map with no part that is known to be a reply's text."""
    known = (*_WRAPPERS, *CALL_KEYS, "error", "type")
    return isinstance(cell, dict) and cell.keys().isdisjoint(known)


def text_of(cell: object) -> str | None:
    """Return a cell's text, also from inside a service's reply; None if it has none."""
    if isinstance(cell, str | bytes):
        return cell if isinstance(cell, str) else cell.decode(errors="replace")
    if isinstance(cell, dict) and not is_unknown_object(cell):
        inner = next((key for key in _WRAPPERS if key in cell), None)
        if inner is None or cell.get("error"):
            return None
        return text_of(cell.get("refusal") if cell[inner] is None else cell[inner])
    if isinstance(cell, list | tuple):
        return "\n".join(filter(None, map(text_of, cell))) or None
    return None if (text := str(cell)) in ("None", "nan", "NaT", "<NA>") else text


def label_of(cell: object) -> str | None:
    """Read a name or an id. A spreadsheet's 7.0 is 7."""
    text = tidy(text_of(cell) or "")
    return (text.removesuffix(".0") if text[:-2].isdecimal() else text) or None


def id_of(label: str | None) -> str | None:
    """Return an id, unless it only stands for the lack of one."""
    return None if label is None or label.lower() in NOBODY else label


def is_blank(text: str) -> bool:
    """Say whether a plain response is empty, or a program's word for nothing."""
    is_short = len(text) < _LONGEST_BLANK
    return is_short and (not text.strip("\0\u200b\ufeff") or text.lower() in _NULL_WORDS)


def with_calls(text: str | None, cell: object) -> str | None:
    """Write the calls in a cell after a reply's text, a line each and without their ids."""
    if not (calls := list(_calls(cell, named=False))):
        return text or None
    return "\n".join(calls if not text or is_blank(text.strip()) else [text.rstrip(), *calls])


def without_calls(text: str) -> str:
    """Take the calls off the end of a reply that has a text too."""
    return text if text.startswith(CALL_MARK) else text.partition(f"\n{CALL_MARK}")[0]


def _calls(cell: object, *, named: bool) -> Iterator[str]:
    """Yield each call. `named` says that the key above this cell is one for calls."""
    if named and isinstance(cell, str):
        cell = parsed(cell)
    if isinstance(cell, list | tuple):
        for part in cell:
            yield from _calls(part, named=named)
    elif not isinstance(cell, dict) or cell.get("error"):
        return
    elif named or cell.get("type") in _CALL_TYPES:
        call = cell["function"] if isinstance(cell.get("function"), dict) else cell
        given = next((call[key] for key in ("arguments", "input", "args") if key in call), "")
        if call.get("name"):
            arguments = given if isinstance(given, str) else json.dumps(given, default=str)
            yield f"{CALL_MARK}{call['name']} {arguments}"
    else:
        for key in (*CALL_KEYS, *_OUTER, "content", "parts"):
            yield from _calls(cell.get(key), named=key in CALL_KEYS)
