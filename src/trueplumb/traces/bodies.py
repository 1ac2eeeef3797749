"""The messages in a request and in a response, in the forms of OpenAI, Anthropic and Gemini."""

import re
from collections.abc import Mapping
from typing import Any

from trueplumb.traces.chat import usual_messages, usual_reply
from trueplumb.traces.fields import (
    Fields,
    by_key,
    decoded,
    filled,
    first_in,
    key_of,
    list_in,
    unquoted,
)
from trueplumb.traces.messages import (
    CALLS,
    ROLES,
    Said,
    is_cut,
    is_message,
    read_messages,
)
from trueplumb.traces.parts import as_text, family_of

_SYSTEM = ("system", "system_prompt", "instructions", "system_instruction", "system_instructions")
_LISTS = ("messages", "contents")
# With more than these, an object around an `input` or a `prompt` is an application's own.
_ONLY_OF_A_REQUEST = {"model", "input", "prompt", "tools", *_SYSTEM}
_CUT_JSON = re.compile(r'\[?\s*\{\s*"(role|messages|choices|content|id|model)"\s*:')


def messages_of(request: object) -> list[Said]:
    """Return all that a request put to the model. What has no known form is the user's text."""
    if type(request) is list and (usual := usual_messages(request)):
        return usual
    body, system = decoded(request := unquoted(request)), None
    if isinstance(body, Mapping) and not is_message(body):
        fields = _arguments(by_key(body))
        config = fields.get("config")
        system = first_in(
            {**by_key(config), **fields} if isinstance(config, dict) else fields, _SYSTEM
        )
        is_request = "model" in fields or fields.keys() <= _ONLY_OF_A_REQUEST
        inner = first_in(fields, (*_LISTS, "input", "prompt") if is_request else _LISTS)
        if inner is not None or is_request:
            request = body = inner
        else:
            system = None
    return with_system(system, _spoken(request, body, "user"))


def _arguments(fields: Fields) -> Fields:
    """Look inside the `args` and `kwargs` that a decorator logs of a function's call."""
    args, kwargs = fields.get("args") or [], fields.get("kwargs") or {}
    if not (
        fields.keys() <= {"args", "kwargs"} and isinstance(args, list) and isinstance(kwargs, dict)
    ):
        return fields
    if len(args) == 1 and not kwargs:
        return {"input": args[0]}
    return fields if args else by_key(kwargs)


def with_system(system: object, said: list[Said]) -> list[Said]:
    """Put a system prompt before some messages, unless they open with it."""
    if not system:
        return said
    content = system.get("parts", system) if isinstance(system, dict) else system
    first = read_messages([{"role": "system", "content": content}], strict=False)
    return said if said and said[0].text == first[0].text else [*first, *said]


def replies_of(response: object) -> list[list[Said]]:
    """Return each reply that a response offers. What has no known form is the reply's text."""
    if type(response) is dict and (usual := usual_reply(response.get("choices"))):
        return [usual]
    body = decoded(response := unquoted(response))
    if not is_response(fields := by_key(body) if isinstance(body, Mapping) else {}):
        # A graph's state holds the whole conversation.
        if any(map(is_message, list_in(fields.get("messages")) or ())):
            response = body = fields["messages"]
        return [said] if (said := _spoken(response, body, "assistant")) else []
    if isinstance(choices := first_in(fields, ("choices", "candidates")), list):
        return [_choice(by_key(own)) for own in choices if isinstance(own, Mapping)]
    if isinstance(output := fields.get("output"), list):
        return [_ended(_spoken(output, output, "assistant"), fields)] if output else []
    if isinstance(output, Mapping):
        fields = {**fields, **output}
    return [] if "choices" in fields or "candidates" in fields else [_choice(fields)]


def is_response(fields: Fields) -> bool:
    """Say whether an object is a service's whole response, or one choice of it."""
    for key in ("choices", "candidates"):
        if isinstance(own := fields.get(key), list):
            first = own[0] if own else {"message": None} if "model" in fields else None
            return isinstance(first, Mapping) and not first.keys().isdisjoint(
                ("message", "delta", "finish_reason", "content", "finishReason")
            )
    output = fields.get("output")
    if isinstance(output, list):
        return fields.get("object") == "response" or (bool(output) and is_message(output[0]))
    inner = output if isinstance(output, Mapping) else fields
    return "role" not in fields and any(is_message(inner.get(k)) for k in ("message", "content"))


def _choice(fields: Fields) -> list[Said]:
    message = first_in(fields, ("message", "delta", "content"))
    if not isinstance(message, Mapping):
        message = {"content": first_in(fields, ("text", "content"))}
    message = {"content": None, **message, "role": "assistant"}
    return _ended(read_messages([message], strict=False), fields)


def _ended(said: list[Said], fields: Fields) -> list[Said]:
    return [*said[:-1], said[-1]._replace(cut=True)] if is_cut(fields) else said


def _spoken(written: object, value: Any, role: str) -> list[Said]:
    """Read messages, or else what one speaker said. `value` is what was `written`, decoded."""
    items = value if isinstance(value, list) else [value]
    # LangChain keeps a list of prompts, each of which is a list of messages.
    items = list(map(_from_pair, items))
    items = items[0] if len(items) == 1 and isinstance(items[0], list) else items
    if value is None or value in ("", [], {}):
        return []
    if isinstance(value, str):
        text = written if isinstance(written, str) else value
        return [Said(role, as_text(text), cut=_CUT_JSON.match(text) is not None)]
    if any(map(is_message, items)) or all(map(_is_bare_message, items)):
        return read_messages([_with_role(item, role) for item in items], strict=False)
    if all(map(_is_part, items)):
        return read_messages([{"role": role, "content": items}], strict=False)
    return [Said(role, as_text(written if isinstance(written, str) else value))]


def _from_pair(item: object) -> Any:
    """Read a message that is written as its role and its text."""
    if isinstance(item, list) and len(item) == 2 and str(item[0]) in ROLES:
        return {"role": item[0], "content": item[1]}
    return item


def _with_role(item: object, role: str) -> object:
    if is_message(item):
        return {"content": None, **item} if isinstance(item, dict) and "role" in item else item
    if isinstance(item, dict) and _is_bare_message(item):
        return {**item, "role": role}
    return {"role": role, "content": item}


def _is_bare_message(item: object) -> bool:
    """Say whether an object is a message that leaves its role unsaid."""
    if not isinstance(item, Mapping):
        return False
    fields = by_key(item)
    return bool(filled(fields, CALLS)) or fields.keys() in ({"parts"}, {"content"})


def _is_part(item: object) -> bool:
    if not isinstance(item, Mapping):
        return False
    kind = key_of(str(item.get("type")))
    return kind.endswith("text") or family_of(kind) is not None or "toolName" in item
