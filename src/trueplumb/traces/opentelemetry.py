"""OpenTelemetry's traces of calls to models.

The messages are in `gen_ai.input.messages` and `gen_ai.output.messages`; in the events that the
conventions had before 1.37; or in the indexed attributes of OpenLLMetry and of OpenInference.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trueplumb.traces.bodies import messages_of, replies_of, with_system
from trueplumb.traces.fields import (
    Fields,
    UnusableError,
    by_key,
    decoded,
    first_in,
    list_in,
    map_in,
    name_in,
)
from trueplumb.traces.log import FAILED, Call, Log, Place
from trueplumb.traces.messages import Said, is_cut
from trueplumb.traces.parts import ToolResult, ToolUse, as_text
from trueplumb.traces.spans import Event, Span, is_telemetry, items_in, nested

_SESSION: tuple[str, ...] = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_SESSION += ("traceloop.association.properties.session_id",)
_USER = ("user.id", "enduser.id", "langfuse.user.id", "traceloop.association.properties.user_id")
_KIND: tuple[str, ...] = ("gen_ai.operation.name", "openinference.span.kind", "llm.request.type")
_KIND += ("traceloop.span.kind", "langfuse.observation.type")
_OF_A_MODEL = ("chat", "text_completion", "completion", "generate_content", "llm", "generation")
_ASKED = ("gen_ai.request.model", "llm.request.model_name", "langfuse.observation.model.name")
_RETURNED = ("gen_ai.response.model", "llm.response.model_name", "llm.model_name")
_INPUT: tuple[str, ...] = (
    "gen_ai.input.messages",
    "gen_ai.prompt",
    "ai.prompt.messages",
    "input.value",
)
_INPUT += ("langfuse.observation.input",)
_OUTPUT: tuple[str, ...] = ("gen_ai.output.messages", "gen_ai.completion", "output.value")
_OUTPUT += ("langfuse.observation.output",)
_TOOL_INPUT = ("gen_ai.tool.call.arguments", "input.value", "traceloop.entity.input")
_TOOL_OUTPUT = ("gen_ai.tool.call.result", "output.value", "traceloop.entity.output")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_ENDINGS = ("gen_ai.response.finish_reasons", "llm.finish_reason")
# These hold what was said, or the instrumentation's own facts.
_NOT_FIELDS = (
    "gen_ai.",
    "llm.",
    "input.",
    "output.",
    "ai.",
    "traceloop.entity.",
    "langfuse.observation.",
)


@dataclass
class _Heard:
    """What has been read of one span, whose events may come before it or after it."""

    call: Call
    has_span: bool = False
    is_cut: bool = False
    messages: list[Said] = field(default_factory=list)
    replies: list[list[Said]] = field(default_factory=list)


class OpenTelemetry(Log):
    """A span of a model is a call. Other spans may name the session, or be the run of a tool."""

    name = "The instrumentation"
    advice = "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export its logs too."
    fits = staticmethod(is_telemetry)

    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[tuple[str | None, str | None], _Heard] = {}
        self._done: set[tuple[str | None, str | None]] = set()
        # Each call repeats the messages before it, and all may have to wait.
        self._known: dict[Said, Said] = {}

    def take(self, place: Place, fields: Fields) -> Iterator[Call]:
        """A span that holds its own messages needs no event, and is a call at once."""
        for item in items_in(fields):
            if isinstance(item, Span):
                yield from self._span(place, item)
            elif item.name.startswith("gen_ai.") and item.of not in self._done:
                # Without spans, each event with a whole call in it stands alone.
                is_alone = item.of[1] is None and _INPUT[0] in item.attributes
                of = (None, str(len(self._waiting))) if is_alone else item.of
                self._hear(self._heard(place, of), item)

    def rest(self) -> Iterator[Call]:
        """Yield the calls whose messages are in events, or nowhere."""
        waiting = self._waiting.values()
        yield from (self._finished(h) for h in waiting if h.has_span or h.messages or h.replies)

    def _span(self, place: Place, span: Span) -> Iterator[Call]:
        attributes, of = span.attributes, (span.trace, span.id)
        self._note_trace(span.trace, name_in(attributes, _SESSION), name_in(attributes, _USER))
        kind = (name_in(attributes, _KIND) or "").lower()
        is_model = kind in _OF_A_MODEL or (not kind and name_in(attributes, _ASKED) is not None)
        if of in self._done or ("embed" in kind and not self._is_chat(kind)):
            return
        if kind in ("execute_tool", "tool"):
            yield _tool_run(place, span)
        elif is_model or kind == "invoke_agent":
            heard = self._heard(place, of)
            heard.has_span, call = is_model, heard.call
            call.place, call.time, call.parent = place, span.time, span.parent
            call.kind = "model" if is_model else "application"
            call.fault = FAILED if span.failed else call.fault
            call.fields = by_key(
                {k: v for k, v in attributes.items() if not k.startswith(_NOT_FIELDS)}
            )
            self._hear(heard, Event(of, "", attributes))
            for event in () if heard.replies else span.events:
                self._hear(heard, event)
            if heard.replies and heard.messages:
                self._done.update([of] if span.id else [])
                yield self._finished(self._waiting.pop(of))

    def _heard(self, place: Place, of: tuple[str | None, str | None]) -> _Heard:
        if of not in self._waiting:
            self._waiting[of] = _Heard(Call(place, id=of[1], trace=of[0]))
        return self._waiting[of]

    def _hear(self, heard: _Heard, event: Event) -> None:
        call, attributes = heard.call, event.attributes
        settings = map_in(attributes.get("llm.invocation_parameters"))
        call.asked = name_in(attributes, _ASKED) or name_in(settings, ["model"]) or call.asked
        call.returned = name_in(attributes, _RETURNED) or call.returned
        call.session = name_in(attributes, _SESSION) or call.session
        call.response_id = name_in(attributes, ["gen_ai.response.id"]) or call.response_id
        call.follows = name_in(settings, ["previous_response_id"]) or call.follows
        ending = decoded(first_in(attributes, _ENDINGS))
        endings = ending if isinstance(ending, list) else [ending]
        heard.is_cut |= any(is_cut({"finish_reason": own}) for own in endings)
        role, _, noun = event.name.removeprefix("gen_ai.").partition(".")
        try:
            if role == "choice":
                body = {"message": {}, **_body(event)}
                heard.replies += replies_of({"choices": [body]})
            elif noun == "message":
                said = messages_of([{"role": role, **_body(event)}])
                heard.messages += (self._known.setdefault(own, own) for own in said)
            else:
                heard.messages = _messages(attributes) or heard.messages
                heard.replies = _replies(attributes) or heard.replies
        except UnusableError as fault:
            call.fault = UnusableError(*fault.args)

    def _finished(self, heard: _Heard) -> Call:
        call, replies = heard.call, heard.replies
        # With content switched off, a choice is still logged, and is empty.
        if not any(said.text for said in heard.messages):
            replies = [own for own in replies if any(said.text for said in own)]
        if heard.is_cut and len(replies) == 1:
            replies = [[said._replace(cut=True) for said in replies[0]]]
        call.messages, call.replies, call.asked = (
            heard.messages,
            replies,
            call.asked or call.returned,
        )
        return self._checked(call)


def _body(event: Event) -> Fields:
    """Return an event's message. A span's event has no body, and keeps it in its attributes."""
    body = event.body or event.attributes.get("gen_ai.event.content") or event.attributes
    fields = map_in(body) or {"content": body}
    return {k: decoded(v) if k in ("message", "tool_calls") else v for k, v in fields.items()}


def _messages(attributes: Fields) -> list[Said]:
    indexed = _indexed(attributes, "llm.input_messages.", "gen_ai.prompt.", "llm.prompts.")
    request = attributes.get(_INPUT[0]) or indexed or first_in(attributes, _INPUT)
    system = attributes.get("gen_ai.system_instructions")
    return with_system(list_in(system) or system, messages_of(request))


def _replies(attributes: Fields) -> list[list[Said]]:
    """Each output message is a choice, but OpenInference lists there the items of one reply."""
    if items := _indexed(attributes, "llm.output_messages."):
        choices = map_in(attributes.get("output.value")).get("choices")
        is_several = isinstance(choices, list) and len(choices) > 1
        return replies_of({"choices": choices} if is_several else items)
    if choices := list_in(attributes.get(_OUTPUT[0])) or _indexed(attributes, "gen_ai.completion."):
        return [reply for own in choices for reply in replies_of(_as_reply(own))]
    calls = list_in(attributes.get("ai.response.toolCalls"))
    if (text := attributes.get("ai.response.text")) or calls:
        return replies_of({"role": "assistant", "content": text, "tool_calls": calls})
    return replies_of(first_in(attributes, _OUTPUT))


def _as_reply(message: object) -> object:
    return {**message, "role": "assistant"} if isinstance(message, dict) else message


def _indexed(attributes: Fields, *prefixes: str) -> list[Any]:
    for prefix in prefixes:
        if messages := nested(attributes, prefix):
            return list(map(_plain, messages))
    return []


def _plain(message: Any) -> Any:
    """Write an indexed message as a chat API would."""
    if not isinstance(message, dict):
        return message
    message = message["message"] if isinstance(message.get("message"), dict) else message
    if "user" in message and "role" not in message:
        return {"role": "user", "content": message["user"]}
    parts = (own for own in list_in(message.get("contents")) or () if isinstance(own, dict))
    content = [own.get("message_content", own) for own in parts] or message.get("content")
    # OpenLLMetry writes a list of parts as JSON.
    if isinstance(content, str) and content.startswith('[{"') and '"type"' in content:
        content = list_in(content) or content
    if name := message.get("function_call_name"):
        arguments = message.get("function_call_arguments_json")
        message = message | {"function_call": {"name": name, "arguments": arguments}}
    return {**message, "content": content}


def _tool_run(place: Place, span: Span) -> Call:
    attributes = span.attributes
    name, id_ = name_in(attributes, _TOOL_NAME) or "", name_in(attributes, ["gen_ai.tool.call.id"])
    use = ToolUse(name, as_text(first_in(attributes, _TOOL_INPUT)), id_)
    result = ToolResult(as_text(first_in(attributes, _TOOL_OUTPUT)), id_, name, span.failed)
    replies = [[Said("assistant", "", (use,), (result,) if result.text else ())]]
    return Call(place, "tool", span.id, replies=replies, trace=span.trace, time=span.time)
