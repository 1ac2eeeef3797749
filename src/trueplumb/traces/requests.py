"""Requests beside their responses: in one record, or in a batch's two files by `custom_id`."""

from collections.abc import Iterator
from typing import Any

from trueplumb.files.column import as_number
from trueplumb.traces.bodies import is_response
from trueplumb.traces.fields import Fields, UnusableError, first_in, keyed, map_in, name_in
from trueplumb.traces.log import FAILED, Call, Log, Place

_REQUEST = ("request", "request_body", "body", "params")
_RESPONSE = ("response", "response_body", "completion", "output", "result")
_ASKING = ("messages", "input", "contents", "prompt")


class Requests(Log):
    """The bodies that went to a service and came back, as OpenAI's and Anthropic's batches do."""

    name = "The file"
    advice = "Give the batch's output together with its input."

    def __init__(self) -> None:
        super().__init__()
        # The halves whose other half has not been read.
        self._requests: dict[str, list[tuple[Place, Fields]]] = {}
        self._responses: dict[str, list[tuple[Place, Fields]]] = {}

    @staticmethod
    def fits(fields: Fields) -> bool:
        """A record holds a service's whole response, or is a line of a batch."""
        request, response = _request(fields), _response(fields)
        if "custom_id" in fields and (request or not fields.keys().isdisjoint(("error", "result"))):
            return request is not fields or bool(response)
        is_whole = is_response(response) or ("stop_reason" in response and "role" in response)
        return is_whole and (bool(request) or "custom_id" in fields)

    @staticmethod
    def unwrap(document: Fields) -> list[Any] | None:
        """Take a file that is one such record."""
        return [document] if Requests.fits(keyed(document)) else None

    def take(self, place: Place, fields: Fields) -> Iterator[Call]:
        """A half waits for the other."""
        key, asks = name_in(fields, ["custom_id"]), bool(_request(fields))
        if key is None or (asks and not fields.keys().isdisjoint((*_RESPONSE, "choices", "error"))):
            yield from self._call(place, fields, fields)
        elif asks and self._responses.get(key):
            place, answer = self._responses[key].pop(0)
            yield from self._call(place, fields, answer)
        elif not asks and self._requests.get(key):
            yield from self._call(place, self._requests[key].pop(0)[1], fields)
        else:
            (self._requests if asks else self._responses).setdefault(key, []).append(
                (place, fields)
            )

    def rest(self) -> Iterator[Call]:
        """Yield the halves that have no other."""
        for place, fields in (half for own in self._responses.values() for half in own):
            yield from self._call(place, {}, fields)
        for place, fields in (half for own in self._requests.values() for half in own):
            for call in self._call(place, fields, {}):
                call.fault = UnusableError("no output has its custom_id", self.advice)
                yield call

    def _call(self, place: Place, asked: Fields, answered: Fields) -> Iterator[Call]:
        fields, response = keyed({**asked, **answered}), _response(answered)
        if not self._is_chat(name_in(asked, ["url"]) or ""):
            return
        call = Call(
            place,
            id=name_in(fields, ("custom_id", "id")),
            asked=name_in(fields, ("model", "model_id", "model_name")),
            trace=name_in(fields, ["trace_id"]),
            session=name_in(fields, ("session_id", "conversation_id", "thread_id")),
            time=name_in(fields, ("timestamp", "created_at")) or name_in(response, ["created"]),
            fields=fields,
        )
        outer = map_in(first_in(answered, _RESPONSE))
        ended = outer.get("type") in ("errored", "canceled", "expired")
        if ended or answered.get("error") or as_number(outer.get("status_code")) >= 300:
            call.fault = FAILED
        self._read(
            call, {"model": None, **_request(asked)}, response or first_in(answered, _RESPONSE)
        )
        call.asked = call.asked or call.returned
        yield call


def _request(fields: Fields) -> Fields:
    """Return the request's body, which may be the record itself."""
    inner = map_in(first_in(fields, _REQUEST))
    for body in (map_in(inner.get("body")), inner, fields):
        if first_in(body, _ASKING) is not None:
            return body
    return {}


def _response(fields: Fields) -> Fields:
    inner = map_in(first_in(fields, _RESPONSE))
    if inner.get("type") == "succeeded":
        return map_in(inner.get("message"))
    return map_in(inner.get("body")) or inner or (fields if "choices" in fields else {})
