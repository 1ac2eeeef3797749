"""Langfuse's traces and observations: from its tables, its API, blob storage, or one download."""

from collections.abc import Iterator, Mapping
from typing import Any

from trueplumb.traces.fields import (
    Fields,
    by_key,
    decoded,
    key_of,
    list_in,
    map_in,
    name_in,
    unquoted,
)
from trueplumb.traces.log import FAILED, Call, Log, Place
from trueplumb.traces.messages import Said
from trueplumb.traces.parts import ToolResult, ToolUse, as_text

_TYPES = {"GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR"}
_TYPES |= {"EMBEDDING", "GUARDRAIL"}
_OF_A_TRACE = {"session_id", "tags", "release"}
_ONLY_OF_A_TRACE = ("bookmarked", "html_path", "observations")


class Langfuse(Log):
    """A generation is a call. A trace, or its root observation, is what the application did."""

    name = "Langfuse"
    advice = "Export the observations with their input and output."

    @staticmethod
    def fits(fields: Fields) -> bool:
        """A record is an observation, a trace, or a trace's or a session's download."""
        return _is_observation(fields) or _is_trace(fields) or any(map(_is_trace, _traces(fields)))

    def take(self, place: Place, fields: Fields) -> Iterator[Call]:
        """A trace may hold its observations, or only their ids."""
        # Older CSV exports write every cell as JSON, so that an id has quotes around it.
        if str(fields.get("id")).startswith('"'):
            fields = {key: unquoted(cell) for key, cell in fields.items()}
        if _is_observation(fields):
            yield from self._observation(place, fields)
            return
        for trace in _traces(fields) or [fields]:
            yield self._application(self._call(place, trace, name_in(trace, ["id"])), trace)
            for own in list_in(fields.get("observations") or trace.get("observations")) or ():
                if isinstance(own, Mapping):
                    yield from self._observation(place, by_key(own))

    def _observation(self, place: Place, fields: Fields) -> Iterator[Call]:
        call, kind = self._call(place, fields, name_in(fields, ["trace_id"])), _type(fields)
        request, response = decoded(fields.get("input")), fields.get("output")
        if kind == "GENERATION" and self._is_chat(_embedding(call.asked)):
            if fields.get("level") == "ERROR":
                call.fault = FAILED
            yield self._read(call, _without_tools(request), response)
        elif kind == "TOOL":
            name, failed = name_in(fields, ["name"]) or "", fields.get("level") == "ERROR"
            result = ToolResult(as_text(response), name=name, failed=failed)
            call.kind = "tool"
            call.replies = [[Said("assistant", "", (ToolUse(name, as_text(request)),), (result,))]]
            yield call
        elif kind == "EMBEDDING":
            self._is_chat("embedding")
        elif kind != "GENERATION" and not call.parent:
            yield self._application(call, fields)

    def _application(self, call: Call, fields: Fields) -> Call:
        call.kind = "application"
        return self._read(call, _without_tools(decoded(fields.get("input"))), fields.get("output"))

    def _call(self, place: Place, fields: Fields, trace: str | None) -> Call:
        metadata = map_in(fields.get("metadata"))
        self._note_trace(trace, name_in(fields, ["session_id"]), name_in(fields, ["user_id"]))
        return Call(
            place,
            id=name_in(fields, ["id"]),
            asked=name_in(fields, ("model", "provided_model_name")) or name_in(metadata, ["model"]),
            trace=trace,
            parent=name_in(fields, ["parent_observation_id"]),
            time=str(fields.get("start_time") or fields.get("timestamp") or ""),
            fields={**metadata, **_scores(fields), **fields},
        )


def _type(fields: Fields) -> str:
    return key_of(str(fields.get("type"))).upper()


def _is_observation(fields: Fields) -> bool:
    return "trace_id" in fields and "start_time" in fields and _type(fields) in _TYPES


def _is_trace(fields: Fields) -> bool:
    is_marked = not fields.keys().isdisjoint(_ONLY_OF_A_TRACE) or fields.keys() >= _OF_A_TRACE
    return is_marked and "id" in fields and "timestamp" in fields and "messages" not in fields


def _traces(fields: Fields) -> list[Fields]:
    """Return the traces in the download of a trace or of a session."""
    inner = [fields["trace"]] if "trace" in fields else list_in(fields.get("traces")) or []
    return [by_key(own) for own in inner if isinstance(own, Mapping)]


def _embedding(model: str | None) -> str | None:
    """Older SDKs log an embedding as a generation."""
    return "embedding" if "embed" in (model or "") else None


def _scores(fields: Fields) -> dict[str, Any]:
    scores = (by_key(own) for own in list_in(fields.get("scores")) or () if isinstance(own, dict))
    return dict(by_key({own.get("name"): own.get("value") for own in scores}))


def _without_tools(request: Any) -> Any:
    """Drop the definitions of tools, which the handler for LangChain lists among the messages."""
    if not isinstance(request, list):
        return request
    return [own for own in request if not _is_definition(own)]


def _is_definition(message: object) -> bool:
    if not (isinstance(message, dict) and message.get("role") == "tool" and len(message) == 2):
        return False
    content = message.get("content")
    inner = content.get("function", content) if isinstance(content, dict) else None
    return isinstance(inner, dict) and inner.keys() >= {"name", "description"}
