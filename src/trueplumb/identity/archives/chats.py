"""What a chat gives a row: the prompt, the cue and the reply."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from trueplumb.files.column import parsed
from trueplumb.identity.archives import cells
from trueplumb.identity.archives.rows import CUE_BREAK, Row, tidy
from trueplumb.traces.fields import UnusableError
from trueplumb.traces.messages import Said, is_message, read_messages

_RULES, _EARLIER, _OF_A_TURN = 300, 3_000, 400


def chat_in(cell: object) -> list[Said]:
    """Return the messages of a cell that holds a chat, and none of any other."""
    if isinstance(cell, str) and cell.startswith("[") and "role" in cell[:2_000]:
        cell = parsed(cell)
    if not (isinstance(cell, list) and any(map(is_message, cell))):
        return []
    try:
        return read_messages(cell, strict=False)
    except UnusableError:
        return []


def before_reply(chat: Sequence[Said]) -> Sequence[Said]:
    """Return what came before a chat's last reply, if a user had spoken by then."""
    last = max((start for start, _ in _replies(chat)), default=0)
    return chat[:last] if any(said.role == "user" for said in chat[:last]) else ()


def turns_of(row: Row, chat: Sequence[Said]) -> Iterator[Row]:
    """Make a row of each reply in a whole conversation. Together they are one cluster."""
    row = row._replace(item=None, group=row.group or row.item or f"\0{row.line}")
    for start, reply in (replies := list(_replies(chat))):
        sent = chat[:start]
        yield row._replace(draws=(draw_of(reply),), prompt=prompt_of(sent), cue=cue_of(sent))
    if not replies:
        yield row._replace(draws=(None,))


def prompt_of(sent: Sequence[Said]) -> str | None:
    """Return the turns that were sent, less the system prompt."""
    spoken = [said for said in sent if said.role != "system"] or sent
    return tidy("\n".join(filter(None, map(_text, spoken)))) or None


def cue_of(sent: Sequence[Said]) -> str | None:
    """Return the start of the system prompt, the earlier turns and the last, in three parts.

    The model's own turns are left out, since they would change with the model.
    """
    rules = "".join(said.text[:_RULES] for said in sent if said.role == "system")[:_RULES]
    turns = [
        " ".join([*(result.name or "" for result in said.results), _text(said)])
        for said in sent
        if said.role not in ("system", "assistant") or said.results
    ]
    earlier = "\n".join(turn[:_OF_A_TURN] for turn in turns[:-1])[-_EARLIER:]
    parts = rules, earlier, "".join(turns[-1:])[:_EARLIER]
    return CUE_BREAK.join(map(tidy, parts)) if any(parts) else None


def draw_of(reply: Sequence[Said]) -> str | None:
    """Return a reply's text, and then its tool calls."""
    own = [said for said in reply if said.role == "assistant"]
    text = "\n".join(said.text for said in own if said.text)
    return cells.with_calls(text, {"tool_calls": [u._asdict() for said in own for u in said.calls]})


def _replies(chat: Sequence[Said]) -> Iterator[tuple[int, list[Said]]]:
    """Yield each reply with its place. Its text and its calls may be several messages."""
    for is_reply, run in groupby(range(len(chat)), lambda at: chat[at].role == "assistant"):
        if is_reply:
            places = list(run)
            yield places[0], [chat[at] for at in places]


def _text(said: Said) -> str:
    if not said.results:
        return said.text
    return "\n".join(filter(None, (said.text, *(result.text for result in said.results))))
