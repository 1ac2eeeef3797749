"""Read a question that code answers from a check's file."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NoReturn, get_args

import yaml

from trueplumb.errors import InputError
from trueplumb.files.documents import Place
from trueplumb.judge.checks import conditions
from trueplumb.judge.checks.check import Asked
from trueplumb.judge.checks.code import Calls, Code, Order, Whose
from trueplumb.judge.checks.conditions import ABSENT, BOUNDS, Condition, decoded
from trueplumb.phrases import listed, quoted

_FOR_A_JUDGE = ("yes", "no", "options", "sees", "per", "thresholds")
_KINDS = ("calls", "called_before", "count", "sequence", "field", "function")
_OF_CONTENT = ("with", "schema", "matches", "contains")
_OF_NUMBERS = (*BOUNDS, "is")
_TESTS = (*_OF_CONTENT, *_OF_NUMBERS, "one_of", "same_as", "length", "words", "present", "not")
_OF_CALLS = (*_OF_CONTENT, "result", "failed", "repeated")
_BESIDE = {
    "calls": (*_OF_CALLS, "at_least", "more_than"),
    "called_before": (*_OF_CALLS, "at_least", "more_than", "same"),
    "count": (*_OF_CALLS, *_OF_NUMBERS, "same_as"),
    "sequence": ("order",),
    "field": _TESTS,
    "function": (),
    "text": (*(key for key in _TESTS if key != "present"), "of"),
}


def is_code(content: object) -> bool:
    """Say whether a question is written for code, and not for a judge."""
    if not isinstance(content, dict) or not content or "ask" in content:
        return False
    return content.keys().isdisjoint(_FOR_A_JUDGE) or not content.keys().isdisjoint(_KINDS)


def code_question(content: Any, place: Place) -> Asked:
    """Read one. What it asks is what was written, on one line."""
    written = content if place.node is None else _typed(place.node)
    ask = yaml.safe_dump(
        written, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    )
    return Asked(ask=ask.strip(), options={"no": None, "yes": None}, code=_code(written, place))


def _typed(node: yaml.Node) -> Any:
    """Read values as JSON would have them, so that `no` and 01234 stay texts."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _typed(own) for key, own in node.value}
    if isinstance(node, yaml.SequenceNode):
        return list(map(_typed, node.value))
    is_plain = isinstance(node, yaml.ScalarNode) and not node.style
    return own if is_plain and (own := decoded(node.value)) is not ABSENT else node.value


def _code(written: dict[str, Any], place: Place) -> Code:
    kind, *others = [key for key in written if key in _KINDS] or ["text"]
    if others:
        _refuse(place, f"`{kind}` and `{others[0]}` are two questions. Give each its own name")
    if kind in ("calls", "called_before") and (own := {"at_most", "less_than", "is"} & {*written}):
        _refuse(
            place.at(key := min(own)),
            f"`{kind}` counts the calls so far, so `{key}` may hold at first and not at the end. "
            "Use `more_than`, or `count` for the whole conversation",
        )
    _only(written, (*(("ask", *_KINDS) if kind == "text" else (kind,)), *_BESIDE[kind]), place)
    stated, where = written.get(kind), place.at(kind)
    tests = {key: own for key, own in written.items() if key in _TESTS}
    if kind == "sequence":
        return _sequence(stated, _among(written, "order", get_args(Order), place), where)
    if kind == "text":
        whose = _among(written, "of", get_args(Whose), place)
        return Code(kind="text", condition=_condition(tests, place), of=whose)
    if kind in ("field", "function"):
        condition = _condition(tests, place) if tests else None
        name = _word(stated, where)
        return Code(kind="field" if kind == "field" else "function", name=name, condition=condition)
    counts = {key: own for key, own in tests.items() if key not in _OF_CONTENT}
    if kind == "count" and not counts:
        _refuse(where, "say how many calls, as in `at_most: 3`")
    return Code.model_validate(
        {
            "kind": kind,
            "calls": _calls(stated, written, place, kind),
            "condition": _condition(counts, place) if counts else None,
            "same": _words(written["same"], place.at("same")) if "same" in written else (),
        }
    )


def _calls(tools: Any, written: dict[str, Any], place: Place, key: str) -> Calls:
    tests = {name: own for name, own in written.items() if name in _OF_CONTENT}
    return Calls(
        tools=_words(tools, place.at(key)),
        arguments=_condition(tests, place) if tests else None,
        result=_condition(written["result"], place.at("result")) if "result" in written else None,
        failed=_flag(written, "failed", place),
        repeated=_flag(written, "repeated", place),
    )


def _sequence(stated: Any, order: Order, place: Place) -> Code:
    if isinstance(stated, dict) and stated.keys() == {"field"}:
        return Code(kind="sequence", order=order, name=_word(stated["field"], place))
    if not isinstance(stated, list) or not stated or [] in stated:
        _refuse(place, "list the tools, as in [search, book], or name a field: {field: expected}")

    def call(own: Any, where: Place) -> Calls:
        if not isinstance(own, dict):
            return Calls(tools=(_word(own, where),))
        _only(own, ("calls", *_OF_CALLS), where)
        return _calls(own.get("calls"), own, where, "calls")

    steps = [step if isinstance(step, list) else [step] for step in stated]
    read = (tuple(call(own, place.at(at)) for own in step) for at, step in enumerate(steps))
    return Code(kind="sequence", order=order, steps=tuple(read))


def _condition(written: Any, place: Place) -> Condition:
    """A plain value stands for `is`."""
    if not isinstance(written, dict):
        return Condition(one_of=[written])
    if not written:
        _refuse(place, f"give a condition: {listed(_TESTS, most=20)}")
    _only(written, _TESTS, place)
    if {"is", "one_of"} <= written.keys():
        _refuse(place, "give `is` or `one_of`, and not both")
    own: dict[str, Any] = {"present": _flag(written, "present", place), "bounds": {}}
    for key, value in written.items():
        where, several = place.at(key), value if isinstance(value, list) else [value]
        if key in ("one_of", "contains") and (not several or "" in several):
            _refuse(where, f"`{key}` is empty. Write something there")
        if key in ("is", "one_of"):
            own["one_of"] = [value] if key == "is" else several
        elif key == "contains":
            own[key] = several
        elif key in BOUNDS:
            if isinstance(value, bool) or not isinstance(value, int | float):
                _refuse(where, f"`{key}` is {quoted(value)}. Write a plain number")
            own["bounds"][key] = value
        elif key in ("length", "words", "not"):
            own["negated" if key == "not" else key] = _condition(value, where)
        elif key == "with":
            if not (isinstance(value, dict) and value):
                _refuse(where, "`with` takes names and conditions, as in {amount: {at_most: 100}}")
            own["parts"] = {path: _condition(v, where.at(path)) for path, v in value.items()}
        elif key != "present":
            text = json.dumps(value) if key == "schema" else _word(value, where)
            own["json_schema" if key == "schema" else key] = text
            try:
                {"schema": conditions.schema, "matches": conditions.pattern}.get(key, str)(text)
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
    return Condition(**own)


def _only(written: Collection[str], known: Collection[str], place: Place) -> None:
    for key in (key for key in written if key not in known):
        close = get_close_matches(key, known, n=1)
        mend = f"Did you mean `{close[0]}`?" if close else f"Use {listed(known, most=30)}."
        raise InputError(f"{place.at(key)}: `{key}` is not known here. {mend}")


def _among(written: dict[str, Any], key: str, choices: tuple[Any, ...], place: Place) -> Any:
    if (value := written.get(key, choices[0])) not in choices:
        _refuse(place.at(key), f"`{key}` is {quoted(value)}. Use one of {listed(choices)}")
    return value


def _flag(written: dict[str, Any], key: str, place: Place) -> bool | None:
    if key not in written:
        return None
    return _among(written, key, (True, False, "yes", "no"), place) in (True, "yes")


def _word(value: Any, place: Place) -> str:
    if isinstance(value, list | dict | None) or not str(value).strip():
        _refuse(place, "write one name or text there, in quotes if it begins with [, { or *")
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _words(value: Any, place: Place) -> tuple[str, ...]:
    several = value if isinstance(value, list) and value else [value]
    return tuple(_word(own, place) for own in several)


def _refuse(place: Place, cause: str) -> NoReturn:
    raise InputError(f"{place}: {cause}.")
