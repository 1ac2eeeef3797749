"""Helicone's requests, from its API and export tool (`HeliconeRequest`) or from its dashboard."""

import re
from collections.abc import Iterator

from trueplumb.files.column import as_number
from trueplumb.traces.fields import Fields, decoded, first_in, map_in, name_in
from trueplumb.traces.log import FAILED, Call, Log, Place

_AROUND_A_PATH = re.compile(r"^\w+://[^/]*|/deployments/[^/]*|\?.*")
_MARKS = ("request_id", "request_created_at", "request_body", "response_body", "response_status")
_OF_A_BODY = ("messages", "input", "contents", "prompt", "choices", "output", "content")


class Helicone(Log):
    """A record is a call, with the provider's own request and response as its bodies."""

    name = "Helicone"
    advice = "Export as JSON Lines, with --include-body."

    @staticmethod
    def fits(fields: Fields) -> bool:
        """The dashboard's records have `heliconeMetadata`."""
        return sum(key in fields for key in _MARKS) > 2 or "helicone_metadata" in fields

    def take(self, place: Place, fields: Fields) -> Iterator[Call]:
        """A session is a custom property."""
        if "helicone_metadata" in fields:
            fields = _as_request(fields)
        # Helicone's Python script for exports fetches the stored bodies into a field of its own.
        stored = map_in(fields.get("signed_body_content"))
        request, response = (
            _body(stored.get(key) or fields.get(f"{key}_body")) for key in ("request", "response")
        )
        path = name_in(fields, ("request_path", "target_url")) or ""
        # A tool or a database that the application logged by itself has a `_type`.
        if isinstance(request, dict) and request.get("_type") in ("tool", "vector_db", "data"):
            self._passed[request["_type"]] += 1
            return
        if not self._is_chat(_AROUND_A_PATH.sub("", path)):
            return
        properties = map_in(_object(first_in(fields, ("request_properties", "properties"))))
        call = Call(
            place,
            id=name_in(fields, ("request_id", "response_id")),
            asked=name_in(fields, ("model_override", "request_model")),
            returned=name_in(fields, ("response_model", "model")),
            session=name_in(properties, ["helicone_session_id"]),
            user=name_in(fields, ["request_user_id"]),
            time=str(
                first_in(fields, ("request_created_at", "response_created_at", "created_at")) or ""
            ),
            fields={**properties, **map_in(fields.get("scores")), **fields},
        )
        # A status below 0 is Helicone's own, for a call that timed out or was cancelled.
        status = as_number(fields.get("response_status"))
        if status < 200 or status >= 300:
            call.fault = FAILED
        self._read(call, request, response)
        call.asked = call.asked or call.returned
        yield call


def _as_request(fields: Fields) -> Fields:
    """Name the fields of the dashboard's `MappedLLMRequest` as the API does."""
    about, raw = map_in(fields.get("helicone_metadata")), map_in(fields.get("raw"))
    return {
        "request_id": about.get("request_id") or fields.get("id"),
        "request_created_at": about.get("created_at"),
        "request_path": about.get("path"),
        "request_user_id": about.get("user"),
        "request_properties": about.get("custom_properties"),
        "request_body": raw.get("request"),
        "response_body": raw.get("response"),
        "response_status": map_in(about.get("status")).get("code"),
        "model": fields.get("model"),
        "scores": about.get("scores"),
    }


def _object(cell: object) -> object:
    """The export tool's CSV doubles the quotes in an object once too often."""
    is_doubled = isinstance(cell, str) and cell.startswith('{""')
    return decoded(str(cell).replace('""', '"') if is_doubled else cell)


def _body(cell: object) -> object:
    """Return a body, unless it only says that the real one is stored elsewhere or was omitted."""
    body = _object(cell)
    is_notice = any(key.startswith("helicone_") for key in map_in(body))
    return None if is_notice and map_in(body).keys().isdisjoint(_OF_A_BODY) else body
