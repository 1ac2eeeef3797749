"""OpenTelemetry's spans and events, from OTLP's JSON or from the SDK's console exporter."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from trueplumb.traces.fields import Fields, by_key, name_in

_BATCHES = {"resource_spans": "spans", "resource_logs": "log_records", "batches": "spans"}
_OF_A_LOG = ("body", "event_name", "observed_time_unix_nano", "time_unix_nano")
_SCALARS = ("string_value", "bool_value", "double_value", "bytes_value")


class Event(NamedTuple):
    """An event of the span `of`, which is a trace's id and a span's."""

    of: tuple[str | None, str | None]
    name: str
    attributes: Fields
    body: Any = None


class Span(NamedTuple):
    """A span. Its `time` is as it was written."""

    trace: str | None
    id: str | None
    parent: str | None
    time: str | None
    failed: bool
    attributes: Fields
    events: list[Event]


def is_telemetry(fields: Fields) -> bool:
    """Say whether a record is a batch of OTLP, a span, a log record, or metrics."""
    if any(isinstance(fields.get(key), list) for key in (*_BATCHES, "resource_metrics")):
        return True
    context = fields.get("context")
    is_of_a_span = "span_id" in fields or (isinstance(context, dict) and "span_id" in context)
    return is_of_a_span and "attributes" in fields


def items_in(fields: Fields) -> Iterator[Span | Event]:
    """Yield the spans and the log records of a batch, or the one that this record is."""
    if "attributes" in fields:
        yield _item(fields)
    for batches, items in _BATCHES.items():
        for resource in _maps(fields.get(batches)):
            for scopes in (own for key, own in resource.items() if key.endswith(("spans", "logs"))):
                yield from (
                    _item(own) for scope in _maps(scopes) for own in _maps(scope.get(items))
                )


def _item(fields: Fields) -> Span | Event:
    ids = fields["context"] if isinstance(fields.get("context"), dict) else fields
    trace, span = _id(ids, "trace_id"), _id(ids, "span_id")
    attributes = _attributes(fields.get("attributes"))
    time = name_in(fields, ("start_time_unix_nano", "start_time"))
    if time is None and not fields.keys().isdisjoint(_OF_A_LOG):
        name = name_in(fields, ["event_name"]) or name_in(attributes, ["event.name"]) or ""
        return Event((trace, span), name, attributes, _value(fields.get("body")))
    status = by_key(own) if isinstance(own := fields.get("status"), dict) else {}
    code = name_in(status, ("code", "status_code")) or ""
    events = [
        Event((trace, span), str(own.get("name")), _attributes(own.get("attributes")))
        for own in _maps(fields.get("events"))
    ]
    failed = code == "2" or code.endswith("ERROR") or "error.type" in attributes
    return Span(
        trace, span, _id(fields, "parent_span_id", "parent_id"), time, failed, attributes, events
    )


def _id(fields: Fields, *keys: str) -> str | None:
    """The console writes 0x before an id, and zeros for none."""
    text = (name_in(fields, keys) or "").removeprefix("0x")
    return text if text.strip("0") else None


def _maps(value: object) -> list[Fields]:
    return (
        [by_key(own) for own in value if isinstance(own, dict)] if isinstance(value, list) else []
    )


def _attributes(value: object) -> Fields:
    if isinstance(value, list):
        pairs = (own for own in value if isinstance(own, dict))
        return {str(own.get("key")): _value(own.get("value")) for own in pairs}
    return value if isinstance(value, Mapping) else {}


def _value(value: Any) -> Any:
    """Read OTLP's `AnyValue`. Any other value stays as it is."""
    if not (isinstance(value, dict) and len(value) == 1):
        return value or None if isinstance(value, dict) else value
    ((kind, inner),) = by_key(value).items()
    if kind in ("kvlist_value", "array_value") and isinstance(inner, dict):
        values = listed if isinstance(listed := inner.get("values"), list) else []
        return _attributes(values) if kind == "kvlist_value" else list(map(_value, values))
    if kind == "int_value" and re.fullmatch(r"-?[0-9]{1,19}", str(inner)):
        return int(inner)
    return inner if kind in _SCALARS else value


def nested(attributes: Fields, prefix: str) -> list[Any]:
    """Rebuild a list from the attributes that index it, such as `prefix.0.role`."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 1].isdecimal():
            *path, last = key[len(prefix) :].split(".")
            node = tree
            for step in path:
                if not isinstance(node.get(step), dict):
                    node[step] = {}
                node = node[step]
            node[last] = value
    return list(_listed(tree))


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(str(key).isdecimal() for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}
