"""A reply that only calls tools, as a text. It is a response, and no failed request."""

import json
from collections.abc import Iterator

from trueplumb.files.column import parsed

MARK = "[tool call] "
KIND = "tool calls"
# Where OpenAI's chats, Gemini and Bedrock keep calls, and what the others call such a block.
KEYS = ("tool_calls", "function_call", "functionCall", "toolUse")
_TYPES = ("tool_use", "server_tool_use", "function_call", "tool_call", "custom_tool_call")
_ARGUMENTS = ("arguments", "input", "args")
_INSIDE = ("body", "choices", "candidates", "output", "message", "content", "parts")


def spelt_calls(cell: object) -> str | None:
    """Write the calls in a reply, a line each and without their ids; None if it has none."""
    return "\n".join(_calls(cell, named=False)) or None


def is_call(text: str) -> bool:
    """Say whether a response was written by `spelt_calls`."""
    return text.startswith(MARK)


def _calls(cell: object, *, named: bool) -> Iterator[str]:
    """Yield each call. `named` says that the key above this cell is one for calls."""
    if named and isinstance(cell, str):
        cell = parsed(cell)
    if isinstance(cell, list | tuple):
        for part in cell:
            yield from _calls(part, named=named)
    elif not isinstance(cell, dict) or cell.get("error"):
        return
    elif named or cell.get("type") in _TYPES:
        call = cell["function"] if isinstance(cell.get("function"), dict) else cell
        given = next((call[key] for key in _ARGUMENTS if key in call), "")
        if call.get("name"):
            arguments = given if isinstance(given, str) else json.dumps(given, default=str)
            yield f"{MARK}{call['name']} {arguments}"
    else:
        for key in (*KEYS, *_INSIDE):
            yield from _calls(cell.get(key), named=key in KEYS)
