"""The parts of a message's content: text, reasoning, calls of tools, their results, and files."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from trueplumb.phrases import listed, quoted
from trueplumb.traces.fields import (
    Fields,
    UnusableError,
    by_key,
    decoded,
    filled,
    first_in,
    is_true,
    key_of,
    list_in,
    name_in,
)

# The endings of the kinds of part, so that "server_tool_use" is a call too.
_CALLS = ("tool_use", "_call", "function", "tool_invocation", "executable_code")
_RESULTS = ("_result", "function_response", "_call_output", "_call_response")
_MEDIA = {"image", "audio", "video", "file", "document", "inline", "blob", "uri", "screenshot"}
_TEXT = ("text", "refusal", "parts", "value", "content")
_BESIDE_TEXT = ("content_type", "thought", "thought_signature", "annotations", "citations")
_OF_A_TEXT = {"type", "text", "content", "cache_control", "refusal", "internal", *_BESIDE_TEXT}
_THOUGHTS = ("thinking", "reasoning", "reasoning_text", "reasoning_content", "summary", *_TEXT)
_WRAPPERS: tuple[str, ...] = (
    "function",
    "function_call",
    "tool_use",
    "tool_invocation",
    "tool_call",
    "custom",
)
_WRAPPERS += ("function_response", "tool_result")
_IDS = ("call_id", "tool_call_id", "tool_use_id", "id")
_NAMES = ("name", "tool_name", "function")
_ARGUMENTS: tuple[str, ...] = (
    "arguments",
    "input",
    "args",
    "tool_input",
    "tool_args",
    "tool_arguments",
)
_ARGUMENTS += ("kwargs", "parameters", "input_parameters")
_OUTPUTS = ("output", "result", "response", "content")
_ABOUT_A_CALL = {*_IDS, *_NAMES, *_OUTPUTS, "type", "status", "state", "index", "error"}
_FILES_OF_TOOLS: tuple[str, ...] = (
    "image",
    "image_url",
    "input_image",
    "computer_screenshot",
    "audio",
)
_FILES_OF_TOOLS += ("document", "input_file")
_FILE_DATA = ("text", "transcript", "data", "file_data", "bytes", "content", "document", "url")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*?(;base64)?,")
_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|yaml|x-yaml|javascript|x-python)|txt|md|csv|html")


class ToolUse(NamedTuple):
    """A call of a tool. Its `arguments` are as the model wrote them, which is usually JSON."""

    name: str
    arguments: str = ""
    id: str | None = None


class ToolResult(NamedTuple):
    """What a tool gave back, to the call with this `id` or `name`."""

    text: str
    id: str | None = None
    name: str | None = None
    failed: bool = False
    has_media: bool = False


class Reasoning(NamedTuple):
    """What a model thought, and did not show."""

    text: str


class Media(NamedTuple):
    """A part that is not text."""

    kind: str


Part = str | ToolUse | ToolResult | Reasoning | Media


def parts_of(content: object, *, strict: bool) -> Iterator[Part]:
    """Yield a content's parts. An unknown object is written as JSON or, if `strict`, refused."""
    if isinstance(content, (list, tuple)):
        for part in content:
            yield from parts_of(part, strict=strict)
    elif isinstance(content, Mapping):
        yield from _parts_in(content, strict=strict)
    elif text := as_text(content):
        yield text


def _parts_in(part: Fields, *, strict: bool) -> Iterator[Part]:
    fields = {key: value for key, value in by_key(part).items() if value is not None}
    first = next((key for key in fields if key not in _BESIDE_TEXT), "")
    # Without a type, only a lone key names a kind: {"test_result": ..., "score": ...} is data.
    is_lone = strict or fields.keys() <= {first, *_BESIDE_TEXT}
    kind = key_of(str(fields.get("type") or (first if is_lone else "")))
    family = family_of(kind) or ("call" if "tool_name" in fields else None)
    if family == "call":
        yield from call_in(fields)
    elif family == "result":
        yield result_in(_unwrapped(fields))
    elif family == "reasoning" or fields.get("thought") is True:
        yield Reasoning(_thought(fields))
    elif family == "media":
        yield from _file(fields, kind)
    else:
        key = next((key for key in _TEXT if key in fields), None)
        others = filled(fields, (other for other in fields if other not in (key, *_BESIDE_TEXT)))
        if not others or (key and "type" in fields):
            yield from _titles(fields, "source")
            yield from parts_of(fields.get(key or ""), strict=strict)
        elif fields.get("type") in ("step-start", "text"):
            return
        elif not strict:
            yield as_text(part)
        else:
            raise UnusableError(
                f"it holds an object with {listed(map(quoted, others))}, which is not text",
                "Put all that was said in its place, as text.",
            )


@lru_cache(maxsize=256)
def family_of(kind: str) -> str | None:
    """Say whether a kind of part is a "call", a "result", "reasoning" or "media"."""
    if kind.endswith(_RESULTS) and kind != "search_result":
        return "result"
    # The AI SDK names a part for its tool, as in "tool-weather".
    if kind.endswith(_CALLS) or kind.startswith("tool_") or kind == "dynamic_tool":
        return "call"
    if kind in ("thinking", "redacted_thinking", "reasoning", "reasoning_content"):
        return "reasoning"
    return None if _MEDIA.isdisjoint(kind.split("_")) else "media"


def call_in(call: object) -> list[Part]:
    """Return a call, and its result if it holds one. All else that it holds is its arguments."""
    call = decoded(call)
    if not isinstance(call, Mapping):
        name, _, arguments = as_text(call).strip().partition(" ")
        return [ToolUse(name, arguments)]
    fields = _unwrapped(by_key(call))
    name = name_in(fields, _NAMES) or str(fields.get("type") or "").removeprefix("tool-")
    if (given := next((fields[key] for key in _ARGUMENTS if key in fields), None)) is None:
        given = filled(fields, (key for key in fields if key not in _ABOUT_A_CALL)) or None
    use = ToolUse(name, as_text(given), name_in(fields, _IDS))
    if fields.keys().isdisjoint(_OUTPUTS) or not filled(fields, (*_OUTPUTS, "error")):
        return [use]
    if use.name == "image_generation_call":
        return [use, ToolResult("[image]", use.id, name, has_media=True)]
    return [use, result_in(fields)]


def result_in(fields: Fields) -> ToolResult:
    """Read a tool's message or a part with its result. Data in it stays as it is written."""
    content, has_media = first_in(fields, (*_OUTPUTS, *_TEXT, "message", "body")), False
    if content is None and "type" in fields and "role" not in fields:
        content = filled(fields, (key for key in fields if key not in _ABOUT_A_CALL)) or None
    if isinstance(content, str) or not _are_parts(content):
        text = as_text(list(map(_legible, content)) if isinstance(content, list) else content)
    else:
        parts = list(parts_of(content, strict=False))
        text, has_media = text_of(parts), any(isinstance(part, Media) for part in parts)
    error = fields.get("error")
    failed = bool(error) or is_true(fields.get("is_error")) or fields.get("status") == "error"
    if error and not isinstance(error, bool):
        said = error.get("message", error) if isinstance(error, Mapping) else error
        text = "\n".join(filter(None, (text, as_text(said))))
    ids = _IDS[:-1] if "role" in fields else _IDS
    return ToolResult(text, name_in(fields, ids), name_in(fields, _NAMES), failed, has_media)


def text_of(parts: list[Part]) -> str:
    """Return the text among some parts, with the kind of each that is not text."""
    said = (f"[{p.kind}]" if isinstance(p, Media) else p for p in parts)
    return "\n".join(text for text in said if isinstance(text, str))


def as_text(value: object) -> str:
    """Write any value as text, and a list or a map as JSON."""
    if not isinstance(value, str):
        if value is None or value != value:
            return ""
        is_nested = isinstance(value, (Mapping, list, tuple))
        value = _ENCODER.encode(value) if is_nested else str(value)
    return value if value.isascii() else value.encode(errors="replace").decode()


def _legible(item: object) -> object:
    """Leave out the page that a search of Anthropic's found, which comes only encrypted."""
    if not isinstance(item, dict):
        return item
    return {key: value for key, value in item.items() if key != "encrypted_content"}


def _are_parts(content: object) -> bool:
    """Tell a list of text and files from a tool's own data."""
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, Mapping):
            return False
        kind = part.get("type") or (next(iter(part)) if len(part) == 1 else None)
        if kind in ("text", "input_text", "output_text"):
            if not part.keys() <= _OF_A_TEXT:
                return False
        elif kind not in _FILES_OF_TOOLS:
            return False
    return bool(content)


def _unwrapped(fields: Fields) -> Fields:
    """Take in the fields of the object that a service wraps a call or a result in."""
    for key in _WRAPPERS:
        if isinstance(inner := fields.get(key), dict):
            outer = {name: value for name, value in fields.items() if name != key}
            return _unwrapped(outer | dict(by_key(inner)))
    return fields


def _thought(value: object) -> str:
    """Return the reasoning that can be read. What is encrypted is not text."""
    if (several := list_in(value)) is not None:
        return "\n".join(filter(None, map(_thought, several)))
    if not isinstance(value, Mapping):
        return as_text(value)
    fields = by_key(value)
    keys = ["summary"] if fields.get("redacted") else _THOUGHTS
    return _thought(list(filled(fields, keys).values()))


def _titles(fields: Fields, *more: str) -> list[str]:
    keys = ("title", "filename", "context", *more)
    return [as_text(own) for own in filled(fields, keys).values() if isinstance(own, str)]


def _file(fields: Fields, kind: str) -> list[Part]:
    """Return the text of a document or of a sound's transcript, or else only the kind."""
    for key in (kind, "file", "source"):
        if isinstance(inner := fields.get(key), dict):
            fields = {**fields, key: None, **by_key(inner)}
    data = first_in(fields, _FILE_DATA)
    stated = name_in(fields, ("media_type", "mime_type", "format")) or ""
    if fields.get("type") in ("text", "content") or filled(fields, _FILE_DATA[:2]):
        return [*_titles(fields), *parts_of(data, strict=False)]
    if isinstance(data, str):
        url = _DATA_URL.match(data)
        if _TEXT_TYPE.fullmatch(url[1] if url else stated) and "://" not in data[:12]:
            body = data[url.end() :] if url else data
            try:
                plain = unquote(body) if url and not url[2] else _from_base64(body)
            except ValueError:
                return [Media(kind)]
            return [*_titles(fields), plain]
    return [Media(kind)]


def _from_base64(data: str) -> str:
    return base64.b64decode("".join(data.split()), validate=True).decode()


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True)
