"""Several replies to one prompt: chosen and rejected, an arena's two sides, or a ranked list.

Each reply makes a conversation, and those of a record form a group.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from trueplumb.files.column import parsed
from trueplumb.judge.transcripts.records import (
    ID,
    MODEL,
    RESPONSE,
    Layout,
    Rows,
    Thread,
    list_of_messages,
    refusal,
)
from trueplumb.judge.transcripts.replies import as_turns, is_said, messages_in, prompt_in
from trueplumb.traces.fields import Fields, first_in, keyed, list_in, name_in
from trueplumb.traces.messages import Said, read_messages

_SIDES = [
    ("chosen", "rejected"),
    ("preferred", "non_preferred"),
    ("a", "b"),
    ("0", "1"),
    ("1", "2"),
]
_SIDES += [("j", "k")]
_NOUNS = ("response", "output", "answer", "completion", "conversation", "messages", "human_ref")
# The two fields of each pair of replies, and what each side is called.
_PAIRS = {
    (form.format(noun, one), form.format(noun, other)): (one, other)
    for one, other in _SIDES
    for noun in _NOUNS
    for form in ("{0}_{1}", "{1}_{0}", "{0}{1}")
} | {("chosen", "rejected"): ("chosen", "rejected")}
_BY_FIRST = {pair[0] for pair in _PAIRS}
_LISTS = ("completions", "answers", "responses")
_MODELS = ("model_{}", "{}_model", "generator_{}", "model{}", "{}_model_name", "response_{}_model")


class _Side(NamedTuple):
    name: str
    model: str | None
    reply: Any
    fields: Fields


def _sides(fields: Fields) -> list[_Side]:
    pairs = (pair for pair in _PAIRS if pair[0] in fields and pair[1] in fields)
    for pair in () if _BY_FIRST.isdisjoint(fields) else pairs:
        names = dict(zip(pair, _PAIRS[pair], strict=True))
        # Numbered replies beside numbered prompts, or beside a third, are no pair.
        if names[pair[1]].isdecimal() and any(_goes_on(key, pair[1]) for key in fields):
            continue
        if any(is_said(fields[key]) for key in pair):
            models = {n: name_in(fields, (f.format(n) for f in _MODELS)) for n in names.values()}
            return [_Side(name, models[name], fields[key], {}) for key, name in names.items()]
    # Alpaca's layout ranks replies by listing them.
    ranked = fields.get("output") if "instruction" in fields else None
    if isinstance(ranked, list) and len(ranked) > 1 and _texts(ranked):
        return [_Side(str(at), None, reply, {}) for at, reply in enumerate(ranked, 1)]
    several = [keyed(o) for o in list_in(first_in(fields, _LISTS)) or () if isinstance(o, Mapping)]
    if not all(name_in(own, MODEL) and not own.keys().isdisjoint(RESPONSE) for own in several):
        return []
    return [_Side("", name_in(own, MODEL), first_in(own, RESPONSE), own) for own in several]


def _goes_on(key: str, last: str) -> bool:
    stem, number = last[:-1], last[-1]
    is_prompt = key.rstrip("_0123456789") in ("prompt", "question", "user", "input", "turn")
    return key == f"{stem}{int(number) + 1}" or (is_prompt and key.endswith(number))


def _threads(file: Rows) -> Iterator[Thread]:
    for number, fields in file:
        if not (sides := _sides(fields)):
            mend = "Write it as the others are."
            yield Thread(number, {}, refusal("it holds no pair of replies", mend))
        for side in sides:
            label = side.name if len(side.name) > 1 else f"reply {side.name}"
            model = side.model or ", ".join(filter(None, (name_in(fields, MODEL), label)))
            about = {"model": model, "side": side.name, "group_id": file.places(number)[1]}
            own = {**fields, **side.fields} | about
            id_ = name_in(fields, (*ID, "question_id"))
            yield Thread(number, own, partial(_messages, fields, side.reply), id_)


def _messages(fields: Fields, reply: object) -> list[Said]:
    """Return a side's turns, after the prompt's unless they hold the user's words themselves."""
    prompts, replies = (_texts(own) for own in (fields.get("prompt"), reply))
    if prompts and replies and len(prompts) == len(replies):
        turns = (own for pair in zip(prompts, replies, strict=True) for own in pair)
        roles = ("user", "assistant")
        return read_messages([{"role": roles[at % 2], "content": t} for at, t in enumerate(turns)])
    own = read_messages(as_turns(reply, "assistant"))
    asked = read_messages(_prompt(fields))
    if not any(said.role == "user" for said in own):
        return [*asked, *own]
    if all(said in own for said in asked if said.role == "assistant" and said.text):
        # A prompt that the turns repeat, in whatever template, may still have its own system.
        first = [said for said in asked if said.role == "system" and said not in own]
        told = [said.text.strip() for said in own if said.role == "user"]
        questions = [said.text.strip() for said in asked if said.role == "user"]
        if all(any(t in q or q in t for t in told) for q in questions):
            return [*first, *own]
    return [*asked, *own]


def _prompt(fields: Fields) -> list[Any]:
    if "human_ref_a" in fields:  # Stanford Human Preferences
        return as_turns(fields.get("history"), "user")
    inner = fields.get("input")
    given = list_of_messages(inner if isinstance(inner, Mapping) else fields)
    given = given or messages_in(fields.get("context"))
    if not given:
        return prompt_in(fields, fields)
    # Some sets repeat the chosen conversation whole, as `messages`.
    roles = [said.role for said in read_messages(given)]
    return given[:-1] if roles[-1] == "assistant" else given


def _texts(value: object) -> list[Any] | None:
    """Read a list with a text for each turn, as the arena's tables have."""
    value = parsed(value) if isinstance(value, str) else value
    is_texts = isinstance(value, list) and all(own is None or isinstance(own, str) for own in value)
    return value if isinstance(value, list) and is_texts else None


def _unwrap(document: Fields) -> list[Any] | None:
    """Take a lone record, and not a table with a list for each column."""
    is_table = all(
        _texts(own) is not None and not isinstance(own, str) for own in document.values()
    )
    return [document] if not is_table and _sides(keyed(document)) else None


LAYOUT = Layout("pairs of replies", 1, lambda fields: bool(_sides(fields)), _threads, _unwrap)
