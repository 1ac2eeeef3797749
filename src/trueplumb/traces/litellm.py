"""LiteLLM's logs: `StandardLoggingPayload`, and the proxy's spend logs (`SpendLogsPayload`)."""

from collections.abc import Iterator

from trueplumb.traces.fields import Fields, decoded, first_in, map_in, name_in
from trueplumb.traces.log import FAILED, Call, Log, Place

_MARKS = ("spend", "response_cost", "model_group", "litellm_call_id", "proxy_server_request")


class LiteLlm(Log):
    """A record is a call. The model that was asked for is the proxy's `model_group`."""

    name = "LiteLLM"
    advice = "Turn off its turn_off_message_logging, and set store_prompts_in_spend_logs."

    @staticmethod
    def fits(fields: Fields) -> bool:
        """A call centre's table has a `call_type` and a `start_time` too, but no model."""
        is_marked = not fields.keys().isdisjoint(_MARKS) or fields.keys() >= {
            "call_type",
            "response",
        }
        return is_marked and "start_time" in fields and "model" in fields

    def take(self, place: Place, fields: Fields) -> Iterator[Call]:
        """Spend logs keep the request under `proxy_server_request`, and leave `messages` empty."""
        if not self._is_chat(name_in(fields, ("call_type",))):
            return
        metadata, settings = map_in(fields.get("metadata")), map_in(fields.get("model_parameters"))
        sent = map_in(fields.get("proxy_server_request"))
        sent = sent and (map_in(sent.get("body")) or sent)
        model, more = name_in(fields, ("model",)), map_in(metadata.get("requester_metadata"))
        call = Call(
            place,
            id=name_in(fields, ("id", "request_id")),
            asked=name_in(fields, ("model_group",)) or model,
            returned=model,
            trace=name_in(fields, ("trace_id",)),
            session=name_in(fields, ("session_id",)) or name_in(metadata, ("session_id",)),
            user=name_in(fields, ("end_user",)),
            time=name_in(fields, ("start_time",)) or str(fields.get("start_time") or ""),
            follows=name_in(sent or settings, ("previous_response_id",)),
            fields={**more, **fields} if more else fields,
        )
        if "failure" in (fields.get("status"), metadata.get("status")):
            call.fault = FAILED
        system = first_in(sent or settings, ("system", "instructions"))
        request = decoded(fields.get("messages")) or sent
        self._read(call, request, fields.get("response"), system)
        # The proxy writes the group's name over the name that the provider returned.
        if call.returned == call.asked:
            call.returned = model
        yield call
