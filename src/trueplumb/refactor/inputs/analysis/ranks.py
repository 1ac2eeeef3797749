"""From the evidence of a value's use, to the types that it may have."""

from collections import Counter

from trueplumb.refactor.inputs.analysis.evidence import singular, suggested, words_of
from trueplumb.refactor.inputs.libraries.registry import scores
from trueplumb.refactor.inputs.uses import Use

_SCALARS = ("number", "str", "date", "datetime", "timedelta", "Decimal", "bool", "callable")
_TESTED = {own: own for own in ("int", "float", "str", "list", "dict", "bool", "bytes", "set")}
_TESTED |= {own: own for own in ("tuple", "date", "datetime", "timedelta", "Decimal", "UUID")}
_TESTED["callable"] = "callable"
_TESTED |= {"Path": "path", "Series": "Series", "DataFrame": "DataFrame", "ndarray": "array"}
_PLAIN_EVIDENCE = 3
_COUNTED = {"cent", "day", "year", "month", "week", "hour", "minute", "second", "byte", "seat"}


def ranked(use: Use) -> list[str]:
    """Return the types that a value may have, the likeliest first."""
    votes, fields, parts = use.votes, use.named("field"), use.parts
    score: dict[str, float] = Counter({"number": 0.2, "str": 0.1})  # type: ignore[assignment]
    for kind in (*_SCALARS, "bytes", "list", "dict", "set", "row"):
        score[kind] += votes[kind]
    score["number"] += max(votes["int"], votes["float"], votes["bits"] / 2, votes["ordered"] / 4)
    score["Decimal"] += 5 * any(own.votes["Decimal"] for own in use.around())
    score["datetime"] += score["date"] * bool(votes["datetime"])
    if {*+Counter(votes)} <= {"tested", "None", "absent"} and not parts:
        score["bool"] += 0.9 * votes["tested"]
    name, item = next(iter(use.names), ""), parts.get("item", Use()).root
    last = (words_of(name) or [""])[-1]
    plural = singular(last) != last and singular(last) not in _COUNTED
    if hint := suggested(name):
        score["number" if hint in ("int", "float") else hint] += 0.5 if plural else 1
    if parts.keys() & {"item", "value"} or votes["sliced"]:
        letters = item.votes["character"] or {"ch", "c", "char", "letter"} & {*item.names}
        compound = item.parts or max(item.votes["number"], item.votes["int"]) or plural
        score["str"] += 0 if compound and not letters else 4 if letters else 2.2
        score["list"] += 3 - (hint == "str" and not plural)
        score["number"] -= 3
    if "key" in parts:
        key = parts["key"].root
        by_place = max(key.votes["int"], key.votes["number"]) and not votes["dict"]
        score["list" if by_place else "dict"] += 4
    if any(isinstance(key, str) for key in fields):
        score["dict"] += 8
    elif fields:
        score["row" if "item" not in parts and not plural else "list"] += 2
        score["list"] += 1
    score["list"] += 0.7 * plural + 0.3 * bool(votes["searched"])
    score["str"] += votes["searched"] / 2 + 3 * (votes["str"] >= 3)
    score["dict"] += 2 * (votes["dict"] >= 3)
    score["set"] += votes["bits"] / 3
    score["callable"] *= not votes["may be callable"]
    score.update(scores(use))
    # Where the code plainly shows a type, a number or a text is no other guess.
    if max(score.values()) >= _PLAIN_EVIDENCE:
        score.update({kind: -score[kind] for kind in ("number", "str") if 0 < score[kind] < 0.5})
    forms = sorted((kind for kind in score if score[kind] > 0), key=lambda kind: -score[kind])
    return [("iterable" if kind == "list" and votes["iterable"] else kind) for kind in forms[:4]]


def tested_for(use: Use) -> list[str]:
    """Return the types that the code tests a value for."""
    return [form for name, form in _TESTED.items() if use.votes[f"may be {name}"]]


def untested(use: Use) -> list[str]:
    """A value that is only tested for being a collection may well be a single number or text."""
    tested = {*tested_for(use)}
    if tested.isdisjoint(("list", "dict", "tuple", "set")) or tested & {"str", "int", "float"}:
        return []
    hint = next(filter(None, map(suggested, use.names[:1])), None)
    return ["str" if hint == "str" else "number"] if ranked(use)[0] in ("list", "dict") else []


def may_be_fractional(use: Use) -> bool:
    """A float counts as intended only on some evidence, and none against."""
    hint = next(filter(None, map(suggested, use.names[:3])), None)
    if use.votes["int"] > use.votes["float"] or (hint == "int" and use.votes["float"] < 3):
        return False
    if any(own.votes["int"] >= 2.5 for own in use.around()) and not use.votes["float"]:
        return False
    return hint == "float" or any(own.votes["float"] for own in (use, *use.around()))
