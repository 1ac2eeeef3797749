"""The user's own functions. They run once, as the plan is made, and the plan keeps their answers.

A check's file holds only a function's name. The code comes from whoever starts the run, so no
check, upload or bundle can run any.
"""

import inspect
import runpy
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from trueplumb.errors import InputError, UsageError
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.conditions import Known
from trueplumb.judge.checks.scene import Computed, spoken
from trueplumb.judge.transcripts.conversation import Conversation, Message, Scalar, ToolCall
from trueplumb.phrases import listed, quoted, shortened
from trueplumb.spelling import named, reader

FUNCTIONS_FILE = "functions.json"
COMPUTED = TypeAdapter(list[dict[str, dict[int, Known]]])
_MODULE = "trueplumb_functions"


class Turn(NamedTuple):
    """What a function is given: a turn's `number`, what it says and calls, and all around it."""

    number: int
    text: str
    calls: tuple[ToolCall, ...]
    earlier: list[Message]
    fields: dict[str, Scalar]
    conversation: Conversation


_Function = Callable[[Turn], Any]


def computed(
    checks: Sequence[Check],
    conversations: Sequence[Conversation],
    given: Sequence[object],
    kept: Mapping[Hashable, Computed],
) -> bytes:
    """Return the plan's file of answers. With no function `given`, those that were `kept` serve."""
    speakers, functions = _named_and_given(checks, given)
    with redirect_stdout(sys.stderr):
        answers: list[dict[str, dict[int, Known]]] = [{} for _ in conversations]
        for name, roles in speakers.items():
            for own, conversation in zip(answers, conversations, strict=True):
                if name in functions:
                    own[name] = _run(name, functions[name], conversation, roles)
                elif not given and name in (old := kept.get(identity(conversation), {})):
                    own[name] = dict(old[name])
                else:
                    raise _lacking(name, functions)
            said = [answer for own in answers for answer in own[name].values()]
            if said and not any(isinstance(answer, bool) for answer in said):
                raise InputError(f"{said[0]}, and it answered at no turn. Correct the function.")
    return COMPUTED.dump_json(answers) if speakers else b""


def require_functions(checks: Sequence[Check], given: Sequence[object]) -> None:
    """Refuse functions that do not suit the checks, before anything is paid for."""
    speakers, functions = _named_and_given(checks, given)
    for name in (name for name in speakers if name not in functions):
        raise _lacking(name, functions)


def _named_and_given(
    checks: Sequence[Check], given: Sequence[object]
) -> tuple[dict[str, set[str]], dict[str, _Function]]:
    """Return the speakers that each function of the checks reads, and the given functions."""
    speakers: dict[str, set[str]] = {}
    for check in checks:
        for fact, speaker in check.uses:
            if (code := check.questions[fact.question].code) and code.kind == "function":
                speakers.setdefault(code.name, set()).add(speaker)
    if given and not speakers:
        raise UsageError(
            f"No check names a function, so {named('functions')} would do nothing. Write a "
            "question as {function: NAME}, or leave it out."
        )
    with redirect_stdout(sys.stderr):
        return speakers, {name: own for source in given for name, own in _loaded(source).items()}


def identity(conversation: Conversation) -> Hashable:
    """Say how to know a conversation in another run, which may rename its model for its source."""
    fields = sorted(pair for pair in conversation.fields.items() if pair[0] != "source")
    return conversation.id, conversation.digest, *fields


def _lacking(name: str, functions: Mapping[str, _Function]) -> UsageError:
    mend = f"Give the code that defines it with {named('functions')}"
    if reader()[0] == "page":
        mend = "The page runs no code, so use the command, with --functions FILE.py"
    has = f" The given ones are {listed(functions, most=12)}." if functions else ""
    return UsageError(f"A check needs the function {quoted(name)}. {mend}.{has}")


def _loaded(source: object) -> Mapping[str, _Function]:
    """Return functions by name. Of a file, they are the public ones that it defines itself."""
    if isinstance(source, Mapping) and all(map(callable, source.values())):
        return source
    if callable(source) and hasattr(source, "__name__"):
        return {source.__name__: source}
    if not (isinstance(source, str) and (path := Path(source).expanduser().absolute()).is_file()):
        raise InputError(f"{source}: there is no such file. Name a Python file, or a function.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        names = runpy.run_path(str(path), run_name=_MODULE)
    except (Exception, SystemExit) as error:
        raise InputError(f"{source}: it cannot be loaded ({_told(error)}). Correct it.") from None
    own = {name: f for name, f in names.items() if callable(f) and not inspect.isclass(f)}
    return {n: f for n, f in own.items() if n[0] != "_" and getattr(f, "__module__", "") == _MODULE}


def _run(
    name: str, function: _Function, conversation: Conversation, roles: set[str]
) -> dict[int, Known]:
    # A copy, so that nothing which the function does can change what is judged.
    conversation = Conversation.model_validate(conversation.model_dump())
    answers: dict[int, Known] = {}
    messages, fields = [*conversation.messages], conversation.fields
    for at, own in ((at, own) for at, own in enumerate(messages, 1) if own.role in roles):
        try:
            said = function(
                Turn(at, spoken(own), own.calls, messages[: at - 1], fields, conversation)
            )
        except (Exception, SystemExit) as error:
            answers[at] = f"{name} raised {_told(error)}"
            continue
        lack = f"{name} returned {shortened(repr(said), 40)} in place of True or False"
        answers[at] = bool(said) if isinstance(said, bool | np.bool_) else lack
    return answers


def _told(error: BaseException) -> str:
    return f"{type(error).__name__}: {shortened(str(error), 200)}"
