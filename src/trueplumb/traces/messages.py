"""One message, as chat APIs, agent frameworks, ShareGPT and help desks write it."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from trueplumb.phrases import quoted
from trueplumb.traces.fields import (
    Fields,
    UnusableError,
    by_key,
    filled,
    first_in,
    is_true,
    key_of,
    keyed,
    list_in,
    name_in,
)
from trueplumb.traces.parts import (
    Media,
    Part,
    Reasoning,
    ToolResult,
    ToolUse,
    as_text,
    call_in,
    family_of,
    parts_of,
    result_in,
    text_of,
)

Role = Literal["system", "user", "assistant", "tool"]

ROLE = ("role", "from", "speaker", "author", "sender", "author_role")
CONTENT = ("content", "value", "text", "message", "utterance", "body", "parts")
CALLS: tuple[str, ...] = ("tool_calls", "tool_call", "function_call", "function_calls")
CALLS += ("tool_invocations", "tools_called", "invalid_tool_calls")
REASONING = ("reasoning_content", "reasoning", "thinking", "thinking_blocks", "reasoning_details")
_NAMES: dict[Role, str] = {
    "user": "user human customer client caller visitor caregiver patient prompter",
    "assistant": "assistant gpt chatgpt bot chatbot agent ai model",
    "system": "system developer",
    "tool": "tool function function_response tool_response tool_result observation ipython",
}
ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
SPEAKERS = {name for name, role in ROLES.items() if role != "tool"}
_SAID = (*CONTENT, "refusal", "audio", "tool_messages", *REASONING)
_FLAGS = ("cut", "truncated", "is_truncated")
_ENDINGS = ("finish_reason", "stop_reason", "done_reason", "status")
_CUT_SHORT = {"length", "max_tokens", "max_output_tokens", "content_filter", "incomplete"}
_CUT_SHORT |= {"model_length", "model_context_window_exceeded", "safety", "recitation"}
_OF_CALLS = frozenset((*CALLS, "tool_name", "additional_kwargs"))
_OF_AN_END = frozenset((*_FLAGS, *_ENDINGS, "response_metadata"))
# Where LangChain and LiteLLM keep what their own messages have no field for.
_EXTRAS = ("additional_kwargs", "provider_specific_fields")
_OF_MORE = frozenset((*REASONING, "refusal", "audio", "images", *_EXTRAS))
RARE = _OF_CALLS | _OF_AN_END | _OF_MORE | {"sitting", "metadata", "meta", "parts"}


class Said(NamedTuple):
    """What a speaker said and did at once. Its `results` come last.

    It is `cut` if the record says that it ends early.
    """

    speaker: str
    text: str = ""
    calls: tuple[ToolUse, ...] = ()
    results: tuple[ToolResult, ...] = ()
    reasoning: str = ""
    cut: bool = False
    has_media: bool = False
    sitting: int = 1

    @property
    def role(self) -> Role | None:
        """The role that the speaker's name usually has."""
        return _role_of(self.speaker)


@lru_cache(maxsize=1024)
def _role_of(speaker: str) -> Role | None:
    return "assistant" if (key := key_of(speaker)) in CALLS else ROLES.get(key)


def read_messages(records: Iterable[Any], *, strict: bool = True) -> list[Said]:
    """Read a list of messages. Unless it is `strict`, an unknown object is taken as its JSON."""
    said: list[Said] = []
    for number, record in enumerate(records, 1):
        if type(record) is dict and len(record) == 2:
            role, text = record.get("role"), record.get("content")
            if type(text) is type(role) is str and role in SPEAKERS:
                said.append(Said(role, as_text(text)))
                continue
        # Langfuse's handler for LangChain puts a tool's name in place of its role.
        if not strict and isinstance(record, dict) and _names_a_tool(record.get("role"), said):
            record = {**record, "role": "tool", "name": record["role"]}  # noqa: PLW2901
        try:
            said += [record] if isinstance(record, Said) else _read(record, strict=strict)
        except UnusableError as error:
            cause = error.args[0].replace("it ", f"message {number} ", 1)
            raise UnusableError(cause, error.args[1]) from None
    return said


def is_message(value: object) -> bool:
    """Say whether a value is a chat API's message, or an item of OpenAI's Responses API."""
    if not isinstance(value, (dict, Mapping)):
        return isinstance(value, Said)
    return "role" in value or "role" in _as_chat(value)


def is_cut(fields: Fields) -> bool:
    """Say whether a message or a record states that its text ends early."""
    for key in _OF_AN_END.intersection(fields):
        if key in _FLAGS:
            is_so = is_true(fields[key])
        elif isinstance(value := fields[key], str):
            # A tool's message has the `status` "error", and is whole.
            is_so = key_of(value) in _CUT_SHORT or (value == "error" and key != "status")
        else:
            is_so = key not in _ENDINGS and isinstance(value, dict) and is_cut(by_key(value))
        if is_so:
            return True
    return False


def _names_a_tool(speaker: object, said: list[Said]) -> bool:
    is_known = not isinstance(speaker, str) or speaker in ROLES
    return not is_known and any(use.name == speaker for own in said for use in own.calls)


def _read(record: object, *, strict: bool) -> list[Said]:
    if not isinstance(record, (dict, Mapping)):
        raise UnusableError("it is not an object", "Give it a role and a content.")
    fields = by_key(record)
    if not isinstance(speaker := fields.get("role"), str) or not RARE.isdisjoint(fields):
        fields = keyed(_as_chat(fields))
        author = fields.get("author")
        speaker = name_in(by_key(author) if isinstance(author, dict) else fields, ROLE)
    elif speaker in SPEAKERS and isinstance(text := fields.get("content"), str):
        return [Said(speaker, as_text(text))]
    if not speaker:
        raise UnusableError("it has no speaker", "Give it a role: user or assistant.")
    role, sitting, cut = ROLES.get(key := key_of(speaker)), _sitting(fields), is_cut(fields)
    content = first_in(fields, CONTENT)
    parts: list[Part] = []
    if role == "tool":
        parts += _results(fields, content)
    elif key in CALLS:
        parts += (part for own in list_in(content) or [content] for part in call_in(own))
    else:
        parts += parts_of(content, strict=strict)
        if "parts" in fields and content is not fields["parts"]:
            # The AI SDK repeats a message's text among its parts, beside all else.
            more = parts_of(list_in(fields["parts"]), strict=False)
            parts += [
                part for part in more if not (isinstance(part, str) and part in as_text(content))
            ]
        if not _OF_MORE.isdisjoint(fields):
            parts += _beside(fields, parts)
        if role != "system" and not _OF_CALLS.isdisjoint(fields):
            # In tau2-bench the simulated user has tools too.
            is_user = role == "user"
            calls = list_in(fields.get("tool_calls")) or [] if is_user else _calls_in(fields)
            known = {part.id for part in parts if isinstance(part, ToolUse)} - {None}
            # LangChain lists a call in the content and again beside it.
            parts += (p for c in calls for p in call_in(c) if getattr(p, "id", None) not in known)
    if not any(key in fields for key in _SAID) and not (parts and role != "tool"):
        raise UnusableError("it has no text", "Give it a content.")
    return _gathered(parts, Said(speaker, cut=cut, sitting=sitting))


def _gathered(parts: list[Part], blank: Said) -> list[Said]:
    """Put parts together, and begin anew with whatever follows a result."""
    runs: list[list[Part]] = [[]]
    for part in parts:
        if runs[-1] and isinstance(runs[-1][-1], ToolResult) and not isinstance(part, ToolResult):
            runs.append([])
        runs[-1].append(part)
    return [
        Said(
            blank.speaker,
            text_of(run),
            tuple([part for part in run if isinstance(part, ToolUse)]),
            tuple([part for part in run if isinstance(part, ToolResult)]),
            "\n".join([part.text for part in run if isinstance(part, Reasoning) and part.text]),
            blank.cut,
            Media in map(type, run),
            blank.sitting,
        )
        for run in runs
    ]


def _as_chat(fields: Fields) -> Fields:
    """Give a role to an item of the Responses API and to a message of LangChain's."""
    if fields.get("role"):
        return fields
    kind = fields.get("type")
    if kind == "constructor" and isinstance(path := fields.get("id"), list) and path:
        kind = path[-1]
    if not isinstance(kind, str):
        return fields
    name = key_of(kind).removesuffix("_chunk").removesuffix("message").strip("_")
    if name in ("human", "ai", "system", "tool"):
        inner = first_in(fields, ("kwargs", "data"))
        return {**(inner if isinstance(inner, dict) else fields), "role": ROLES[name]}
    family = family_of(key_of(kind))
    if family in (None, "media") or not fields.keys().isdisjoint(ROLE):
        return fields
    return {"role": "tool" if family == "result" else "assistant", "content": [fields]}


def _results(fields: Fields, content: object) -> list[Part]:
    """Read a tool's message, which is one result or holds several."""
    if several := list_in(fields.get("tool_messages")):
        return [result_in(by_key(own)) for own in several if isinstance(own, Mapping)]
    if isinstance(content, list) and content and all(map(_is_result, content)):
        return list(parts_of(content, strict=False))
    # Here alone `id` may be the call's, as in tau2-bench and OpenTelemetry's events.
    return [result_in({"tool_call_id": fields.get("id"), **fields, "role": 1, "content": content})]


def _is_result(part: object) -> bool:
    if not isinstance(part, Mapping):
        return False
    kind = key_of(str(part.get("type") or next(iter(part), "")))
    return kind in ("tool_result", "function_response") or (
        "_call_" in kind and family_of(kind) == "result"
    )


def _beside(fields: Fields, parts: list[Part]) -> list[Part]:
    """Return the refusal, the sound, the pictures and the reasoning that lie beside a content."""
    if isinstance(inner := first_in(fields, _EXTRAS), dict):
        fields = {**inner, **filled(fields, fields)}
    more: list[Part] = [Media("image") for _ in list_in(fields.get("images")) or ()]
    if isinstance(refusal := fields.get("refusal"), str) and refusal not in ("", *parts):
        more.append(as_text(refusal))
    if isinstance(sound := fields.get("audio"), dict):
        more += parts_of({"type": "audio", **sound}, strict=False)
    if (thought := first_in(fields, REASONING)) and Reasoning not in map(type, parts):
        more += parts_of({"type": "reasoning", "reasoning": thought}, strict=False)
    return more


def _calls_in(fields: Fields) -> list[Any]:
    """Return the calls that a message keeps beside its content."""
    inner = fields.get("additional_kwargs")
    stated = (filled(inner, CALLS) if isinstance(inner, Mapping) else {}) | filled(fields, CALLS)
    calls = []
    for own in stated.values():
        calls += [own] if (several := list_in(own)) is None else several
    if not calls and filled(fields, ["tool_name"]):
        calls = [filled(fields, (key for key in fields if key.startswith(("tool_", "arg"))))]
    return calls


def _sitting(fields: Fields) -> int:
    if "sitting" not in fields or (sitting := name_in(fields, ["sitting"])) is None:
        return 1
    if not (sitting.isascii() and sitting.isdigit() and len(sitting) < 7):
        raise UnusableError(f"it has the sitting {quoted(sitting)}", "Number it from 1.")
    return int(sitting)
