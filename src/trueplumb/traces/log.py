"""A logged call to a model, and what every tool's log has in common."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple

from trueplumb.phrases import counted
from trueplumb.traces.bodies import messages_of, replies_of, with_system
from trueplumb.traces.fields import Fields, UnusableError, decoded, map_in, name_in
from trueplumb.traces.messages import Said

FAILED = UnusableError("the call failed, and gave no reply", "Make it again, or remove it.")
# What LiteLLM and Langfuse put where they shorten a text.
_SHORTENED = re.compile(r"litellm_truncated|truncated by litellm|<truncated due to size")
_FOLLOWS = "previous_response_id"
_OF_AN_ERROR = {"error", "type", "request_id"}
_OTHER_CALLS = re.compile(
    r"embed(ding)?|moderation|rerank|transcription|speech|image|vector|count_?tokens|batch|file|mcp",
    re.IGNORECASE,
)
_other_call = lru_cache(maxsize=256)(_OTHER_CALLS.search)
_WITHHELD = ("redacted-by-litellm", "__REDACTED__")


class Place(NamedTuple):
    """A record's file, among those that are read together, and its number there."""

    file: int
    line: int


@dataclass(slots=True)
class Call:
    """A request and its replies, of which there are several if it asked for several choices.

    Attributes:
        kind: A "model" was called; a "tool" ran; or an "application" took and gave this.
        asked: The model that the caller named.
        returned: The model that the log says answered.
        time: When it began, as the log writes that.
        fault: Why it has no reply, if it has none.
        follows: The id of the response that it goes on from, whose turns it does not repeat.
        fields: The record's own fields, by lower-case words.
    """

    place: Place
    kind: Literal["model", "tool", "application"] = "model"
    id: str | None = None
    messages: Sequence[Said] = ()
    replies: Sequence[Sequence[Said]] = ()
    asked: str | None = None
    returned: str | None = None
    trace: str | None = None
    parent: str | None = None
    session: str | None = None
    user: str | None = None
    time: str | None = None
    fault: UnusableError | None = None
    response_id: str | None = None
    follows: str | None = None
    fields: Fields = field(default_factory=dict)


class Log:
    """Turns one tool's records into calls. It is given every file of an export in turn."""

    name: ClassVar[str]
    # How to make the tool keep what was said.
    advice: ClassVar[str]

    def __init__(self) -> None:
        # By trace, since another record than a call's own may name them.
        self._sessions: dict[str | None, str] = {}
        self._users: dict[str | None, str] = {}
        self._parents: set[tuple[str | None, str]] = set()
        self._passed = Counter[str]()

    @staticmethod
    def fits(fields: Fields) -> bool:
        """Say whether a record, keyed by lower-case words, is one of this tool's."""
        raise NotImplementedError

    def take(self, place: Place, fields: Fields) -> Iterable[Call]:
        """Return the calls that are whole once this record is read."""
        raise NotImplementedError

    def rest(self) -> Iterable[Call]:
        """Return the calls that had to wait for the end."""
        return ()

    def settled(self, call: Call) -> Call:
        """Add to a call what other records say of it, once all are read."""
        call.session = call.session or self._sessions.get(call.trace)
        call.user = call.user or self._users.get(call.trace)
        # A framework and the SDK under it may each log the same call.
        if call.id and (call.trace, call.id) in self._parents:
            call.kind = "application"
        return call

    def notes(self) -> list[str]:
        """Say what was no call to a chat model."""
        return [
            f"{counted(n, 'call')} of the kind {kind} had no conversation to read."
            for kind, n in self._passed.items()
        ]

    def _note_trace(self, trace: str | None, session: str | None, user: str | None) -> None:
        if trace and session:
            self._sessions[trace] = session
        if trace and user:
            self._users[trace] = user

    def _is_chat(self, kind: str | None) -> bool:
        """Say whether a kind of call or an API's path may be of a chat, and count it if not."""
        other = _other_call(kind or "")
        if other:
            self._passed[other[0].lower()] += 1
        return not other

    def _read(self, call: Call, request: object, response: object, system: object = None) -> Call:
        """Fill in a call from its two bodies."""
        asked, answered = map_in(request := decoded(request)), map_in(body := decoded(response))
        if "response" in answered and str(answered.get("type")).startswith("response."):
            answered = map_in(body := answered["response"])  # the last event of a stream
        is_answer = not answered.keys().isdisjoint(("choices", "candidates", "object", "role"))
        call.asked = call.asked or name_in(asked, ["model"])
        if is_answer:
            call.returned = name_in(answered, ("model", "model_version")) or call.returned
            call.response_id = name_in(answered, ["id"])
            if _FOLLOWS in asked or _FOLLOWS in answered:
                call.follows = name_in(asked, [_FOLLOWS]) or name_in(answered, [_FOLLOWS])
            system = system or answered.get("instructions")
        error = answered.get("error")
        if error and (is_answer or (isinstance(error, dict) and answered.keys() <= _OF_AN_ERROR)):
            call.fault = FAILED
        try:
            call.messages = with_system(system, messages_of(request))
            call.replies = () if call.fault else replies_of(body if is_answer else response)
        except UnusableError as fault:
            call.fault = UnusableError(*fault.args)
        return self._checked(call)

    def _checked(self, call: Call) -> Call:
        """Mark what the tool shortened, and give a call with no reply its fault."""
        call.messages = _marked(call.messages)
        replies, is_kept = [], False
        for reply in filter(None, call.replies):
            replies.append(_after(call.messages, _marked(reply)))
            is_kept |= reply[-1].text not in _WITHHELD
        if not (call.fault or is_kept):
            call.fault = UnusableError(f"{self.name} did not keep its reply", self.advice)
        call.replies = () if call.fault else replies
        if call.replies and call.parent and call.kind == "model":
            self._parents.add((call.trace, call.parent))
        return call


def versions_of(asked: str | None, answered: Collection[str]) -> list[str]:
    """Return the models that a failed call may be of.

    Langfuse writes the dated name that a service returns over the name that was asked for.
    """
    if asked is None or asked in answered:
        return [asked] if asked else []
    return sorted(own for own in answered if re.match(rf"{re.escape(asked)}[-@]\d{{3}}", own)) or [
        asked
    ]


def _after(asked: Sequence[Said], reply: Sequence[Said]) -> Sequence[Said]:
    """Drop the turns that were given, from an output that repeats them."""
    if len(reply) < 2:
        return reply
    given = [(said.role, said.text) for said in asked]
    at = 0
    while at < len(reply) - 1 and (reply[at].role, reply[at].text) in given:
        given.remove((reply[at].role, reply[at].text))
        at += 1
    return reply[at:] if any(said.role != "assistant" for said in reply[:at]) else reply


def _marked(said: Sequence[Said]) -> Sequence[Said]:
    return [
        own._replace(cut=True)
        if own.text in _WITHHELD or ("truncated" in own.text and _SHORTENED.search(own.text))
        else own
        for own in said
    ]
