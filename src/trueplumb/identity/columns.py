"""Which of a table's columns hold the responses, the items and what is declared of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import name_key, parsed
from trueplumb.identity import tool_calls
from trueplumb.identity.rows import tidy
from trueplumb.identity.windows import are_durations, is_day_first
from trueplumb.phrases import listed, quoted
from trueplumb.predictions import names
from trueplumb.predictions.groups import NOBODY

_ITEM = ("item", "item_id", "question_id", "prompt_id", "task_id", "custom_id", "example_id")
_ANY_ID = ("sample_id", "doc_id", "id", "uid", "row_id", "idx")
_PROMPT = ("prompt", "instruction", "question", "input", "query")
_GROUP = ("group", "cluster", "group_id", "cluster_id", "conversation_id")
_TIME = ("timestamp", "created_at", "created", "datetime", "tstamp", "ts", "date", "time")
_ROUTE = ("route", "model", "model_name", "model_id", "generator")
_KINDS = ("profile", "language", "tier", "family", "kind")
_PUNCHMARK_ITEM = ("sample", "variant", "profile", "language")
# The keys under which services and their logs nest a reply's text, outermost first.
_WRAPPERS = (
    "body",
    "choices",
    "candidates",
    "output",
    "message",
    "turns",
    "content",
    "parts",
    "text",
)
_TOOL_ROLES = ("tool", "function")
_REPLY_KEYS = ("choices", "candidates", "role")
_REPLY = re.compile(r"""\A\s*\{.*["'](choices|candidates|role)["']\s*:""", re.DOTALL)
_LEAST_PROMPTS = 8


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """Spell a column's name in one way."""
    return name_key(name) or name


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    response: str | None = None
    item: str | None = None
    group: str | None = None
    time: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Columns:
    """Each role's column, by its key. `day_first` is the order of dates such as 03/06/2026."""

    response: str
    item: tuple[str, ...]
    group: str | None
    prompt: str | None
    time: str | None
    route: str | None
    window: str | None
    kinds: tuple[str, ...]
    day_first: bool | None = None

    def describe(self) -> str:
        """Say what was taken for what."""
        roles = {
            "responses": [self.response],
            "items": self.item,
            "clusters": [self.group],
            "prompts": [self.prompt],
            "kinds": self.kinds,
            "times": [self.time],
            "routes": [self.route],
            "windows": [self.window],
        }
        found = {role: " + ".join(filter(None, keys)) for role, keys in roles.items()}
        return ", ".join(f"{role} in `{keys}`" for role, keys in found.items() if keys)


def by_key(record: Mapping[str, Any]) -> dict[str, Any]:
    """Spell a record's keys in one way, and add those of the maps inside it."""
    inner = {
        key_of(f"{name}.{part}"): cell
        for name, value in record.items()
        if isinstance(value, dict)
        for part, cell in value.items()
    }
    return inner | {key_of(name): value for name, value in record.items()}


def find_columns(head: Sequence[Mapping[str, Any]], named: Named, source: str) -> Columns:
    """Tell the columns from a file's first records."""
    spelt = list(dict.fromkeys(name for record in head for name in record))
    records = [by_key(record) for record in head]
    present = {key for record in records for key in record}
    listing = f"Its columns are {listed(map(quoted, spelt), most=12)}."

    def chosen(given: str | None, usual: Iterable[str]) -> str | None:
        if given is not None and key_of(given) not in present:
            raise InputError(f"{source}: there is no column {quoted(given)}. {listing}")
        return key_of(given) if given else next((key for key in usual if key in present), None)

    # A file that opens with punchmark's stubs shows no response in its first rows.
    stubs = ["raw_outputs"] if {"sample", "profile", "language"} == present else []
    rivals = next(filter(None, (sorted(tier & present) for tier in names.RESPONSE)), stubs)
    if named.response is None and len(rivals) != 1:
        cause = (
            f"{listed(map(quoted, rivals))} could each be" if rivals else "no column seems to be"
        )
        raise InputError(f"{source}: {cause} the responses. Name one with --response. {listing}")
    response, prompt = chosen(named.response, ()) or rivals[0], chosen(None, _PROMPT)
    cells = (record.get(response) for record in records if named.response is None)
    if (inner := next((cell for cell in cells if is_unknown_object(cell)), None)) is not None:
        parts = listed(f"{response}.{key}" for key in inner)
        raise InputError(
            f"{source}: `{response}` holds objects, not texts. With --response, name a part "
            f"({parts}), or `{response}` itself to read them whole."
        )
    prompts = {text_of(record.get(prompt or "")) for record in records}
    prompt = (
        prompt if prompt != response and len(prompts) >= min(_LEAST_PROMPTS, len(head)) else None
    )
    # A bare id may name the request, which differs for each route, and not the item.
    item = chosen(named.item, [*_ITEM, "sample", *filter(None, [prompt]), *_ANY_ID])
    naming = _PUNCHMARK_ITEM if item == "sample" and named.item is None else (item,)
    keys = tuple(key for key in naming if key and key in present)
    time = chosen(named.time, _TIME)
    stamps = [stamp for record in records if time and (stamp := label_of(record.get(time)))]
    return Columns(
        response=response,
        item=keys,
        group=chosen(named.group, (*_GROUP, "sample") if keys != ("sample",) else _GROUP),
        prompt=prompt,
        time=None if time == "time" and not named.time and are_durations(stamps) else time,
        route=chosen(None, _ROUTE),
        window=chosen(None, ["window"]),
        kinds=tuple(sorted({chosen(named.kind, ()) or "", *_KINDS} & present)),
        day_first=is_day_first(stamps),
    )


def draws_of(cell: object, *, several: bool) -> tuple[str | None, ...]:
    """Read a cell as one response or more. In a column of `several`, text may spell a list."""
    spelt = isinstance(cell, str) and (several or _REPLY.search(cell[:2_000]))
    if spelt and isinstance(found := parsed(str(cell)), list | dict):
        cell = (
            found if isinstance(found, list) or not found.keys().isdisjoint(_REPLY_KEYS) else cell
        )
    while isinstance(cell, dict) and (inner := next((k for k in _WRAPPERS[:2] if k in cell), None)):
        cell = cell[inner]
    if not isinstance(cell, list | tuple):
        return (_reply_of(cell),)
    parts = [part for part in cell if isinstance(part, dict)]
    if any(part.get("role") == "user" for part in parts):
        last = next(part for part in reversed(parts) if part.get("role") not in _TOOL_ROLES)
        return (_reply_of(last) if last.get("role") != "user" else None,)
    blocks = bool(parts) and all("type" in part for part in parts)
    return (_reply_of(cell),) if blocks else tuple(map(_reply_of, cell))


def _reply_of(cell: object) -> str | None:
    """Return a reply's text or, if it has none, its tool calls."""
    text = text_of(cell)
    return text if text and text.strip() else tool_calls.spelt_calls(cell) or text


def is_unknown_object(cell: object) -> bool:
    """Say whether a cell is a map with no part that is known to be a reply's text."""
    known = (*_WRAPPERS, *tool_calls.KEYS, "error", "type")
    return isinstance(cell, dict) and cell.keys().isdisjoint(known)


def text_of(cell: object) -> str | None:
    """Return a cell's text, also from inside a service's reply; None if it has none."""
    if isinstance(cell, str | bytes):
        return cell if isinstance(cell, str) else cell.decode(errors="replace")
    if isinstance(cell, dict) and not is_unknown_object(cell):
        inner = next((key for key in _WRAPPERS if key in cell), None)
        if inner is None or cell.get("error"):
            return None
        return text_of(cell.get("refusal") if cell[inner] is None else cell[inner])
    if isinstance(cell, list | tuple):
        return "\n".join(filter(None, map(text_of, cell))) or None
    return None if (text := str(cell)) in ("None", "nan", "NaT", "<NA>") else text


def label_of(cell: object) -> str | None:
    """Read a name or an id. A spreadsheet's 7.0 is 7."""
    text = tidy(text_of(cell) or "")
    return (text.removesuffix(".0") if text[:-2].isdecimal() else text) or None


def id_of(label: str | None) -> str | None:
    """Return an id, unless it only stands for the lack of one."""
    return None if label is None or label.lower() in NOBODY else label
