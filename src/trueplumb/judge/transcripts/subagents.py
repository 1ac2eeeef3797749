"""What the agents of an Inspect sample said and did that its `messages` lack.

An agent that runs as a tool leaves only its last answer there, and a handoff writes its calls as
text. The sample's events hold them all.
"""

from collections.abc import Iterator
from typing import Any

from trueplumb.traces.fields import Fields, list_in, map_in, name_in
from trueplumb.traces.parts import parts_of, text_of

ATTACHED = "attachment://"
_OF_AN_AGENT, _OF_A_SCORER = ("agent", "subtask"), ("scorers", "scorer")

_Record = dict[str, Any]


def with_subagents(messages: list[Any], sample: Fields, model: str | None) -> list[Any]:
    """Put each missing reply, with its calls' results, where it came among the messages."""
    events = list(_flat(sample.get("events")))
    outputs = list(_outputs(events, model))
    if not outputs or not all(isinstance(own, dict) for own in messages):
        return messages
    places = {key: at for at, own in enumerate(messages) for key in _ids(own)}
    known = [next((places[key] for key in _ids(own) if key in places), None) for own, _ in outputs]
    if not any(at is None and counts for at, (_, counts) in zip(known, outputs, strict=True)):
        return messages
    results, slots = _results(events, sample), [[own] for own in messages]
    users, taken = {at for at, own in enumerate(messages) if own.get("role") == "user"}, set(known)
    # The slot that the next reply follows.
    last = next((max(at - 1, 0) for at in known if at is not None), max(users, default=0))
    for at, (output, counts) in zip(known, outputs, strict=True):
        if at is not None:
            last = at
        elif counts:
            reply = resolved(output, sample)
            answers = [resolved(results[key], sample) for key in _ids(reply) if key in results]
            later = (n for n in range(last + 1, len(slots)) if n not in taken and slots[n])
            if (copy := next((n for n in later if _repeats(slots[n][0], reply)), None)) is None:
                slots[last] += [reply, *answers]
                continue
            last = copy
            slots[last] = [slots[last][0] | {"tool_calls": reply.get("tool_calls")}, *answers]
            # A handoff gives a tool's result to the user to say.
            for n, answer in zip(range(last + 1, len(slots)), answers, strict=False):
                if slots[n] and n in users and _text(slots[n][0]) == _text(answer):
                    slots[n] = []
    return [own for slot in slots for own in slot]


def resolved(value: Any, sample: Fields) -> Any:
    """Put each of a sample's attachments in place of its address."""
    if not (isinstance(attached := sample.get("attachments"), dict) and attached):
        return value
    if isinstance(value, str) and value.startswith(ATTACHED):
        return attached.get(value.removeprefix(ATTACHED), value)
    if isinstance(value, dict):
        return {key: resolved(own, sample) for key, own in value.items()}
    return [resolved(own, sample) for own in value] if isinstance(value, list) else value


def _records(value: object) -> list[_Record]:
    return [own for own in list_in(value) or () if isinstance(own, dict)]


def _flat(events: object, within: str | None = None) -> Iterator[tuple[_Record, str | None]]:
    """Yield each event with the kind of span that it is in. An older log nests the events."""
    kinds: dict[str | None, str | None] = {}
    for event in _records(events):
        kind = kinds.get(name_in(event, ["span_id"]), within)
        if event.get("event") == "span_begin":
            outer, own = kinds.get(name_in(event, ["parent_id"])), name_in(event, ["type"])
            is_own = own in ("tool", *_OF_AN_AGENT, *_OF_A_SCORER) and outer not in _OF_A_SCORER
            kinds[name_in(event, ["id"])] = own if is_own else outer
        elif event.get("event") == "step" and event.get("type") == "scorer":
            within = "scorer"
        yield event, kind
        inner = kind if kind in _OF_A_SCORER else name_in(event, ["event"])
        yield from _flat(event.get("events"), inner)


def _outputs(
    events: list[tuple[_Record, str | None]], model: str | None
) -> Iterator[tuple[_Record, bool]]:
    """Yield each reply, and whether it counts: a draft does not, nor a simulated user's words."""
    for event, kind in events:
        if event.get("event") != "model" or kind in _OF_A_SCORER:
            continue
        is_other = bool(event.get("role")) and event.get("model") != model
        for choice in _records(map_in(event.get("output")).get("choices"))[:1]:
            if isinstance(reply := choice.get("message"), dict) and not event.get("error"):
                acts = kind in _OF_AN_AGENT or bool(reply.get("tool_calls"))
                yield reply | {"stop_reason": choice.get("stop_reason")}, acts and not is_other


def _results(events: list[tuple[_Record, str | None]], sample: Fields) -> dict[str | None, _Record]:
    """Return the tools' messages by their calls' ids. A bridged agent's are only in its inputs."""
    inputs = [map_in(sample.get("events_data")).get("messages")]
    inputs += [event.get("input") for event, _ in events if event.get("event") == "model"]
    given = (own for some in inputs for own in _records(some) if own.get("role") == "tool")
    results = {name_in(own, ["tool_call_id"]): own for own in given}
    for event, _ in events:
        if event.get("event") == "tool":
            result = {"role": "tool", "content": event.get("result"), "error": event.get("error")}
            results[name_in(event, ["id"])] = result | {"tool_call_id": event.get("id")}
    return results


def _ids(message: _Record) -> list[str]:
    """Return a message's id and those of its calls."""
    named = (name_in(own, ["id"]) for own in (message, *_records(message.get("tool_calls"))))
    return list(filter(None, named))


def _text(message: _Record) -> str:
    return text_of(list(parts_of(message.get("content"), strict=False))).strip()


def _repeats(message: _Record, reply: _Record) -> bool:
    """Say whether a message is a handoff's copy of a reply."""
    if message.get("role") != "assistant" or message.get("tool_calls"):
        return False
    calls = [f"{own.get('function')}(" for own in _records(reply.get("tool_calls"))]
    return all(own in _text(message) for own in ([_text(reply)] if _text(reply) else calls))
