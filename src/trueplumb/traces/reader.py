"""Tell which tool wrote a log, and read its records as calls."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from trueplumb.traces.fields import Fields, UnusableError, by_key
from trueplumb.traces.helicone import Helicone
from trueplumb.traces.langfuse import Langfuse
from trueplumb.traces.litellm import LiteLlm
from trueplumb.traces.log import Call, Log, Place
from trueplumb.traces.opentelemetry import OpenTelemetry

TOOLS: dict[str, type[Log]] = {
    "LiteLLM's log": LiteLlm,
    "Langfuse's export": Langfuse,
    "Helicone's export": Helicone,
    "OpenTelemetry's traces": OpenTelemetry,
}
# A database or a spreadsheet may lose the capitals that part these words.
_WORDS = "start_time trace_id session_id user_id parent_observation_id provided_model_name"
_UNCASED = {key.replace("_", ""): key for key in _WORDS.split()}


def holds(log: type[Log], record: Mapping[Any, Any]) -> bool:
    """Say whether a record is one of a tool's, or a page of them as its API gives."""
    return any(map(log.fits, _on_page(by_key(record))))


def unwrap(document: Fields) -> list[Any] | None:
    """Return the records of a file that is one JSON object, if that is a tool's."""
    if not any(holds(log, document) for log in TOOLS.values()):
        return None
    return document["data"] if isinstance(document.get("data"), list) else [document]


def calls_in(log: Log, place: Place, record: Mapping[Any, Any]) -> Iterator[Call]:
    """Give a log one more record. One that is not of its kind counts as a call with no reply."""
    for fields in _on_page(by_key(record)):
        if log.fits(fields):
            yield from log.take(place, fields)
        else:
            fault = UnusableError("it is not a record like the others", "Correct it, or remove it.")
            yield Call(place, fault=fault)


def _on_page(fields: Fields) -> Iterable[Fields]:
    if isinstance(page := fields.get("data"), list) and "id" not in fields:
        return (by_key(own) if isinstance(own, Mapping) else {} for own in page)
    if "starttime" in fields:
        fields = {_UNCASED.get(key, key): value for key, value in fields.items()}
    # A callback of LiteLLM's is given the payload under this name.
    inner = fields.get("standard_logging_object")
    return (by_key(inner) if isinstance(inner, dict) else fields,)
