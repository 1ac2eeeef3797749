"""The prompt and the reply in a record's fields, and the fields that would be left unread."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from trueplumb.files.column import parsed
from trueplumb.judge.transcripts.records import PROMPT, RESPONSE
from trueplumb.phrases import listed, quoted
from trueplumb.traces.fields import Fields, UnusableError, filled, first_in, is_blank, list_in
from trueplumb.traces.messages import CALLS, REASONING, ROLE, is_cut, is_message

HISTORY = ("history", "chat_history", "conversation_history", "message_history")
_REPLY = "response|reply|output|completion|answer"
# Fields that may hold other turns, or the reply that is meant, and that no layout here reads.
_UNREAD = re.compile(
    rf"(prompt|question|user|assistant|turn|{_REPLY})_?(\d+|[ab])"
    rf"|(model|actual|generated|predicted|llm|ai|bot|agent|final)_({_REPLY}|text)"
    r"|follow_?up|intermediate_steps|responses|outputs|completions|choices|generations?"
)
_SPEAKER = re.compile(r"(?:\A\s*|\n\s*\n|\n?(?=### ))(?:### )?(Human|User|Assistant|System): ?")


@lru_cache(maxsize=4096)
def is_unread(key: str) -> bool:
    """Say whether a field of this name may hold a part of a conversation that is not read."""
    return _UNREAD.fullmatch(key) is not None


def is_said(value: object) -> bool:
    """Say whether a field holds more than nothing or a number."""
    return not (is_blank(value) or value == "[]" or isinstance(value, int | float))


def words(value: object) -> set[str]:
    """Return the texts that a value holds, at any depth."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {text for own in value for text in words(own)}
    return {value.strip()} if isinstance(value, str) else set()


def responses(keys: Collection[str]) -> list[str]:
    """Name the fields of the reply. Beside one that plainly holds it, `answer` is a reference."""
    names = [key for key in RESPONSE if key in keys]
    return [key for key in names if key != "answer" or names[0] not in RESPONSE[:4]]


def prompt_in(fields: Fields, keys: Collection[str]) -> list[Any]:
    """Return the earlier turns and the user's own, which holds every field of the prompt."""
    # Beside a prompt, `user` says who asked. Beside an instruction, `context` is its material.
    names = [key for key in PROMPT if key != "user" or "prompt" not in keys]
    names += ["context"] if "instruction" in keys else []
    parts = list(filled(fields, names).values())
    said = [
        part
        for at, part in enumerate(parts)
        if part not in parts[:at] and not any(_quotes(other, part) for other in parts)
    ]
    turns = as_turns(said[0], "user") if len(said) == 1 else [{"role": "user", "content": said}]
    return [*history_in(fields), *turns]


def history_in(fields: Fields) -> list[Any]:
    """Return the turns before a prompt: messages, or Alpaca's pairs of a prompt and its reply."""
    if not is_said(history := first_in(fields, HISTORY)):
        return []
    turns = messages_in(history)
    pairs = list_in(history) or (parsed(history) if isinstance(history, str) else None)
    if not turns and isinstance(pairs, list) and all(_is_pair(own) for own in pairs):
        roles = ("user", "assistant")
        turns = [
            {"role": r, "content": t} for own in pairs for r, t in zip(roles, own, strict=True)
        ]
    if not turns:
        raise _unread(next(iter(filled(fields, HISTORY))))
    return turns


def reply_in(fields: Fields, names: list[str]) -> list[Any]:
    """Return the reply under these names, with the record's reasoning and calls of tools."""
    stated = filled(fields, names)
    if len(stated) > 1 and len({str(value).strip() for value in stated.values()}) > 1:
        raise UnusableError(
            f"{listed(map(quoted, stated))} differ, and each could be the reply",
            "Name the one to judge `response`, and remove the others.",
        )
    # A blank reply is not made up for by an `answer`, which may be the reference.
    reply = next((stated[key] for key in stated if key != "answer" or names == [key]), "")
    *turns, last = messages_in(reply, transcript=False) or [{"role": "assistant", "content": reply}]
    # A bare `reasoning` may be a grader's.
    beside = filled(fields, (*CALLS, "refusal", *(key for key in REASONING if key != "reasoning")))
    if not (beside or is_cut(fields)):
        return [*turns, last]
    if "role" not in last:
        return [*turns, last, {"role": "assistant", "content": "", **beside, "cut": is_cut(fields)}]
    return [*turns, {**beside, **last, **({"cut": True} if is_cut(fields) else {})}]


def as_turns(value: object, role: str) -> list[Any]:
    """Read a field that holds what one speaker said, or whole turns."""
    return messages_in(value) or [{"role": role, "content": value}]


def messages_in(value: object, *, transcript: bool = True) -> list[Any] | None:
    """Read a message, a list of them, or a `transcript` with "Human:" and "Assistant:"."""
    own = [value] if isinstance(value, Mapping) else list_in(value)
    if own is not None:
        return own if own and all(map(_is_turn, own)) else None
    return transcript_in(value) if transcript else None


def transcript_in(value: object) -> list[Any] | None:
    """Split a text that opens with a speaker's name, and that names the assistant."""
    if not (isinstance(value, str) and _SPEAKER.match(value)):
        return None
    # Unless blank lines part the turns, any line may open one.
    pieces = _SPEAKER.split(value)[1:]
    if "Assistant" not in pieces[::2]:
        pieces = re.split(r"(?m)^\s*(Human|User|Assistant|System): ?", value)[1:]
    if "Assistant" not in pieces[::2]:
        return None
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return [{"role": name.lower(), "content": text.strip()} for name, text in pairs]


def refuse_unread(fields: Fields, keys: Collection[str]) -> None:
    """Refuse a record if one of these fields may hold more of its conversation."""
    for key in filter(is_unread, keys):
        value = fields.get(key)
        # A question's `choices` are plain texts. Those of a chat API's response are objects.
        options = key == "choices" and not any(isinstance(c, Mapping) for c in list_in(value) or [])
        read = [fields.get(own) for own in (*PROMPT, *RESPONSE) if own != "answer"]
        if is_said(value) and not options and not words(value) <= words(read):
            raise _unread(key)


def _unread(key: str) -> UnusableError:
    return UnusableError(
        f"its {quoted(key)} may be a part of the conversation, and would not be read",
        "Give the whole conversation as `messages`, or remove that field.",
    )


def _is_turn(value: object) -> bool:
    return is_message(value) or (isinstance(value, Mapping) and value.keys() >= {ROLE[1], "value"})


def _is_pair(value: object) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str)


def _quotes(text: object, part: object) -> bool:
    """Say whether a longer text quotes a part in whole words, as a filled template does."""
    if not (isinstance(text, str) and isinstance(part, str)) or text == part or part not in text:
        return False
    return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None
