"""The tools and fields that checks name, against those that the conversations hold.

A rule about a misspelt tool is never broken, so it would pass whatever the agent did.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from trueplumb.errors import InputError
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.code import Code, is_among
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.phrases import listed, quoted

_LIKELY_TYPO = 0.85


def fields_of(checks: Sequence[Check]) -> list[str]:
    """Return the fields of the record that checks read."""
    return list(dict.fromkeys(name for c in checks for code in c.codes for name in code.fields))


def doubts(checks: Sequence[Check], conversations: Sequence[Conversation]) -> Iterator[str]:
    """Refuse a name that is a likely mistake, and yield a note on any other that is absent."""
    if not any(check.codes for check in checks):
        return
    tools = tools_in(conversations)
    fields = sorted({name for conversation in conversations for name in conversation.fields})
    for check in checks:
        for name in (name for name in fields_of([check]) if name not in fields):
            mend = f"Did you mean {close}?" if (close := _close(name, fields, 0.6)) else ""
            has = f"They have {listed(fields, most=12)}." if fields else "They have none."
            raise InputError(
                f"{check.id}: no conversation has the field {quoted(name)}. {mend or has} "
                "No field that holds a key is kept, and a saved run has few: name the transcripts."
            )
        for name in _absent(check, tools):
            declare = f"If the name is right, add `never_called: {quoted(name)}` to the check."
            absent = f"{check.id}: no conversation calls {quoted(name)}."
            if not tools:
                raise InputError(
                    f"{absent} None calls any tool, so the log may lack its calls. {declare}"
                )
            if close := _close(name, tools, _LIKELY_TYPO):
                raise InputError(f"{absent} Did you mean {close}? {declare}")
            yield f"{absent} They call {listed(tools, most=20)}. {declare}"


def tools_in(conversations: Iterable[Conversation]) -> list[str]:
    """Return the tools that are called."""
    return sorted({call.name for c in conversations for m in c.messages for call in m.calls})


def uncalled(check: Check, tools: Sequence[str]) -> list[str]:
    """Return the absent tools for want of which a pass would show nothing, given the called ones.

    Absence is the very proof of a plain ban, unless the log may lack or have renamed the calls.
    It leaves untried a rule on how, when or how often a tool is called.
    """
    absent = _absent(check, tools)
    doubted = [name for name in absent if not tools or _close(name, tools, _LIKELY_TYPO)]
    needed = [*check.applies_if, *(check.cue.clauses if check.cue else ())]
    joint = [clause for way in check.fail_if if len(way) > 1 for clause in way]
    wanted = {clause.fact.question for clause in (*needed, *joint) if clause.wanted}
    alone = {way[0].fact.question for way in check.fail_if if way[0].wanted}
    for name, asked in check.questions.items():
        if (code := asked.code) and code.calls and set(code.calls.tools) <= set(absent):
            is_read = name in alone or code.kind == "count"
            doubted += code.calls.tools if name in wanted or (is_read and _allows(code)) else ()
    return list(dict.fromkeys(doubted))


def _allows(code: Code) -> bool:
    """Say whether some call of its tools would leave a question's answer as it is with none."""
    if code.calls and code.calls.has_conditions:
        return True
    test = code.condition
    return test is not None and test.met_by(0, "", {}) == test.met_by(1, "", {})


def _absent(check: Check, tools: Sequence[str]) -> list[str]:
    named = dict.fromkeys(n for code in check.codes for own in code.all_calls for n in own.tools)
    undeclared = (name for name in named if name not in check.never_called)
    return [name for name in undeclared if not any(is_among(tool, (name,)) for tool in tools)]


def _close(name: str, known: Sequence[str], least: float) -> str | None:
    """Return a name that differs by case, by its separators, by a prefix, or by a few letters."""
    keys = {"".join(filter(str.isalnum, own.lower())): own for own in known}
    key = "".join(filter(str.isalnum, name.lower()))
    prefixed = (own for own in known if own.endswith((f".{name}", f"__{name}", f"/{name}")))
    return next((keys[own] for own in get_close_matches(key, keys, 1, least)), next(prefixed, None))
