"""Apply a saved policy in production: recalibrate a probability, and say whether to act on it.

This module needs the standard library alone, so it can also be copied into another project.

    shipped = policy.load("policy.json")
    decision = shipped.apply({"billing": 0.93, "returns": 0.07})
    if decision.act: ...
"""

import json
import math
import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsFloat

__all__ = ["Decision", "Policy", "load"]

FORMAT = 1
_MOST_BYTES = 10_000_000
# Single precision misses a value on a grid by this much, and rounding misses 0 and 1 by that.
_FLOAT_NOISE = 1e-7
_OVERSHOOT = 1e-4
# No fitted parameter comes near this, and a larger one could overflow.
_LARGEST = 1e15
# Each method's parts: its lone numbers, and its lists that hold one entry a class.
_PARTS = {
    "temperature": (("temperature",), ()),
    "temperature_per_label": (("temperature",), ()),
    "vector": ((), ("slopes", "offsets")),
    "matrix": ((), ("weights", "offsets")),
    "isotonic_per_class": ((), ("curves",)),
    "platt": (("slope", "offset"), ()),
    "beta": (("a", "b", "c"), ()),
    "isotonic": ((), ()),
}

Probabilities = SupportsFloat | Mapping[Any, SupportsFloat] | Iterable[SupportsFloat]


@dataclass(frozen=True)
class Decision:
    """What a policy makes of one prediction.

    `answer` is the model's own. `probability` is the recalibrated probability of that answer or,
    for a yes/no question, of yes. `probabilities` holds every option's, if they were all given.
    """

    answer: str | None
    act: bool
    probability: float
    probabilities: dict[str, float] | None


class Policy:
    """A recalibration and a threshold for each type of question. Get one from `load`."""

    def __init__(self, content: Any) -> None:
        stated = content.get("format") if isinstance(content, dict) else None
        if type(stated) is not int or stated < 1:
            raise ValueError("it is not a policy. Save one from a calibration run.")
        if stated > FORMAT:
            raise ValueError(
                f"it has format {stated}, and this trueplumb reads up to {FORMAT}. Upgrade."
            )
        if (part := _damaged_part(content.get("rules"))) is not None:
            raise ValueError(f"{part} is damaged. Restore it, or save it from its run again.")
        self._content = content

    def to_json(self) -> str:
        """Return the text of the policy's file."""
        rules = ",\n".join(
            " {\n"
            + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in rule.items())
            + "\n }"
            for rule in self._content["rules"]
        )
        head = json.dumps({key: value for key, value in self._content.items() if key != "rules"})
        return f'{head[:-1]}, "rules": [\n{rules}\n]}}\n'

    def apply(
        self,
        probabilities: Probabilities,
        answer: object = None,
        *,
        type: str | None = None,
        logits: bool = False,
    ) -> Decision:
        """Decide on one prediction.

        Args:
            probabilities: As the model gave them when the policy was made: a map or a pandas
                Series by option, a list in the order of the policy's classes, or one number
                (P(yes), or the probability of the answer given).
            answer: The model's own answer, if it is not simply the most probable.
            type: "choice", "noul" or "score", if the policy has rules for several.
            logits: Whether the numbers are logits.

        Raises:
            ValueError: The prediction is not of the kind that the policy was made for.
        """
        rules = self._content["rules"]
        if len(fitting := [rule for rule in rules if type in (None, rule["type"])]) != 1:
            types = ", ".join(repr(rule["type"]) for rule in rules)
            raise ValueError(f"This policy has rules for {types}. Name one with type=.")
        rule = fitting[0]
        try:
            names, stated = _distribution(rule, probabilities, logits=logits)
        except TypeError:
            raise ValueError(
                "Give one row's probabilities: a map, a flat list or a number."
            ) from None
        stated = [_on_grid(p, rule["grid"]) for p in stated]
        if names is None:
            said, given, focus = (None if answer is None else str(answer)), 1, 1
        else:
            given = _answer(rule, names, stated, answer)
            said, focus = names[given], (1 if rule["type"] == "noul" else given)
        recalibrated = _recalibrated(rule, stated, focus, said)
        confidence = (recalibrated if rule["after_map"] else stated)[given]
        act = rule["threshold"] is not None and confidence >= rule["threshold"]
        whole = None if names is None else dict(zip(names, recalibrated, strict=True))
        return Decision(said, act, recalibrated[focus], whole)


def load(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file.

    Raises:
        ValueError: The file is not a policy that this version reads.
    """
    with Path(path).open("rb") as file:
        content = file.read(_MOST_BYTES)
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and error.doc.lstrip().startswith("{"):
            raise ValueError(
                f"{path}, line {error.lineno}: it is not valid JSON ({error.msg}). "
                "Restore it, or save it from its run again."
            ) from None
        parsed = None
    try:
        return Policy(parsed)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _damaged_part(rules: Any) -> str | None:
    """Name the first part that `apply`, or a later check, could not rely on."""
    if not (rules and _is_list(rules, lambda rule: isinstance(rule, dict))):
        return "`rules`"
    for number, rule in enumerate(rules, 1):
        for key, is_sound in _checks(rule, rules[: number - 1]).items():
            try:
                sound = is_sound(({"by": []} | rule)[key])
            except (KeyError, TypeError, AttributeError):
                sound = False
            if not sound:
                return f"`{key}` of rule {number}"
    return None


def _checks(rule: dict[str, Any], earlier: list[Any]) -> dict[str, Callable[[Any], bool]]:
    """Return a test for each key of a rule. A test may rely on the keys before it."""
    return {
        "type": lambda type_: type_ in {"choice", "noul", "score"} - {r["type"] for r in earlier},
        "classes": lambda names: (
            _is_list(names, lambda name: isinstance(name, str))
            and (rule["type"] != "noul" or len(names) == 2)
        ),
        "threshold": lambda value: value is None or (_is_number(value) and 0 <= value <= 1),
        "after_map": lambda flag: isinstance(flag, bool),
        "max_error": lambda limit: limit is None or 0 < limit < 1,
        "alpha": lambda alpha: 0 < alpha < 1,
        "map": lambda steps: _is_list(steps, lambda s: _is_sound_step(s, len(rule["classes"]))),
        "needs_distribution": lambda flag: isinstance(flag, bool),
        "least": lambda least: 0 < least < 1,
        "grid": lambda grid: grid is None or _FLOAT_NOISE < grid <= 1,
        "by": lambda names: _is_list(names, lambda name: isinstance(name, str)),
        "rows": lambda rows: isinstance(rows, int),
        "fingerprint": lambda digest: isinstance(digest, str),
        "landmarks": lambda marks: _is_list(marks, lambda mark: _is_list(mark, _is_number, 2)),
    }


def _is_number(value: Any) -> bool:
    return not isinstance(value, bool) and bool(abs(value) < _LARGEST)


def _is_list(value: Any, is_sound: Callable[[Any], bool], size: int | None = None) -> bool:
    return isinstance(value, list) and size in (None, len(value)) and all(map(is_sound, value))


def _is_curve(curve: dict[str, Any]) -> bool:
    xs, ys = curve["from"], curve["to"]
    numeric = _is_list(xs, _is_number) and _is_list(ys, _is_number, len(xs))
    return numeric and len(xs) > 0 and xs == sorted(xs)


def _is_sound_step(step: dict[str, Any], classes: int) -> bool:
    method, (lone, by_class) = step["method"], _PARTS[step["method"]]
    labelled = list(step["labels"].values()) if method == "temperature_per_label" else []
    entries: dict[str, Callable[[Any], bool]] = {
        "weights": lambda row: _is_list(row, _is_number, classes),
        "curves": _is_curve,
    }
    return (
        all(map(_is_number, [*(step[key] for key in lone), *labelled]))
        and all(t > 1 / _LARGEST for t in (step.get("temperature", 1), *labelled))
        and all(_is_list(step[key], entries.get(key, _is_number), classes) for key in by_class)
        and (classes > 1 or not by_class)
        and (method != "isotonic" or _is_curve(step))
    )


def _key(label: object) -> str:
    return " ".join(str(label).split()).casefold()


def _place(names: list[str], label: object) -> int | None:
    if str(label) in names:
        return names.index(str(label))
    return next((at for at, name in enumerate(names) if _key(name) == _key(label)), None)


def _distribution(
    rule: dict[str, Any], given: Any, *, logits: bool
) -> tuple[list[str] | None, list[float]]:
    """Return the options and their probabilities. A lone one has no names, and stands second."""
    classes, yes_no = rule["classes"], rule["type"] == "noul"
    if (named := _by_name(given, classes)) is not None:
        names, values = [str(name) for name, _ in named], [float(value) for _, value in named]
    elif isinstance(given, Iterable) and getattr(given, "shape", None) != ():
        values = [float(value) for value in given]
        names = classes or [str(at) for at in range(len(values))]
    elif rule["needs_distribution"]:
        raise ValueError("This policy needs every option's probability, as a map or a list.")
    else:
        p = _probabilities([0.0, float(given)] if logits else [float(given)], logits=logits)[-1]
        return (classes if yes_no else None), [1 - p, p]
    if len(values) != len(names) or len(values) < 2:
        raise ValueError(f"There are {len(values)} probabilities for the options {names}.")
    values = _probabilities(values, logits=logits)
    if abs(sum(values) - 1) > max(0.0101, len(values) * (rule["grid"] or 0) / 2):
        raise ValueError(f"The probabilities add up to {sum(values):.4g}, not 1.")
    # A yes/no rule that was made from many classes calls its no "not ...", and takes any others.
    if classes and not (yes_no and classes[0] == f"not {classes[1]}"):
        strangers = [
            name for name in names if name not in classes and _place(classes, name) is None
        ]
        if strangers:
            raise ValueError(f"This policy is for {classes}, and has not met {strangers}.")
    if yes_no:
        if (yes := _place(names, classes[1])) is None:
            raise ValueError(f"This policy needs the probability of {classes[1]!r}.")
        return classes, [1 - values[yes], values[yes]]
    if any(_PARTS[step["method"]][1] for step in rule["map"]):
        places = [at for name in classes if (at := _place(names, name)) is not None]
        if not len(places) == len(classes) == len(names):
            raise ValueError(f"This policy needs the probabilities of {classes}, and of no others.")
        return [names[at] for at in places], [values[at] for at in places]
    return names, values


def _by_name(given: Any, classes: list[str]) -> list[tuple[Any, Any]] | None:
    """Return the entries of a map, a named tuple or a pandas Series; None if they have no names."""
    given = given._asdict() if hasattr(given, "_asdict") else given
    if not hasattr(given, "items"):
        return None
    entries = list(given.items())
    # A Series that was given no index counts from 0, which names no class.
    places = [str(at) for at in range(len(entries))]
    counted = [str(name) for name, _ in entries] == places and set(places) != set(classes)
    return None if counted and hasattr(given, "iloc") else entries


def _probabilities(values: list[float], *, logits: bool) -> list[float]:
    if logits:
        values = [math.exp(value) for value in _normalised(values)]
    if not all(-_OVERSHOOT <= value <= 1 + _OVERSHOOT for value in values):
        raise ValueError("A probability is not a number from 0 to 1. For logits, say logits=True.")
    return [min(max(value, 0.0), 1.0) for value in values]


def _on_grid(p: float, grid: float | None) -> float:
    steps = round(1 / grid) if grid else 0
    nearest = round(p * steps) / steps if steps else p
    return nearest if abs(nearest - p) <= _FLOAT_NOISE else p


def _answer(rule: dict[str, Any], names: list[str], stated: list[float], answer: object) -> int:
    if answer is None:
        return int(stated[1] >= 0.5) if rule["type"] == "noul" else stated.index(max(stated))
    if (given := _place(names, answer)) is None:
        raise ValueError(f"The answer {answer!r} is not one of {names}.")
    return given


def _recalibrated(
    rule: dict[str, Any], stated: list[float], focus: int, said: str | None
) -> list[float]:
    if not rule["map"]:
        return stated
    if not rule["needs_distribution"] and len(stated) > 2:
        # It was fitted on the answer's probability alone; the others share what is left.
        new = _recalibrated(rule, [1 - stated[focus], stated[focus]], 1, said)[1]
        others = [0.0 if at == focus else max(p, rule["least"]) for at, p in enumerate(stated)]
        return [new if at == focus else (1 - new) * p / sum(others) for at, p in enumerate(others)]
    log = _normalised([math.log(max(p, rule["least"])) for p in stated])
    for step in rule["map"]:
        log = _normalised(_stepped(step, log, focus, said))
    return [math.exp(value) for value in log]


def _stepped(step: dict[str, Any], log: list[float], focus: int, said: str | None) -> list[float]:
    method = step["method"]
    if method == "vector":
        return [a * x + b for a, x, b in zip(step["slopes"], log, step["offsets"], strict=True)]
    if method == "matrix":
        sums = (sum(w * x for w, x in zip(row, log, strict=True)) for row in step["weights"])
        return [total + offset for total, offset in zip(sums, step["offsets"], strict=True)]
    if method == "isotonic_per_class":
        logits = (x - _log_total(log[:at] + log[at + 1 :]) for at, x in enumerate(log))
        return [-_log_total([0, -x]) for x in map(_interpolated, logits, step["curves"])]
    if method == "temperature":
        return [value / step["temperature"] for value in log]
    if method == "temperature_per_label":
        if said is None:
            raise ValueError("This policy needs the model's answer too. Give it as answer=.")
        at = _place(list(step["labels"]), said)
        temperature = step["temperature"] if at is None else list(step["labels"].values())[at]
        return [value / temperature for value in log]
    focal, rest = log[focus], _log_total(log[:focus] + log[focus + 1 :])
    if method == "platt":
        logit = step["slope"] * (focal - rest) + step["offset"]
    elif method == "beta":
        logit = step["a"] * focal - step["b"] * rest + step["c"]
    else:
        logit = _interpolated(focal - rest, step)
    return [logit if at == focus else value - rest for at, value in enumerate(log)]


def _interpolated(x: float, curve: dict[str, list[float]]) -> float:
    xs, ys = curve["from"], curve["to"]
    at = bisect_right(xs, x)
    if at in (0, len(xs)):
        return ys[-1 if at else 0]
    return ys[at - 1] + (ys[at] - ys[at - 1]) * (x - xs[at - 1]) / (xs[at] - xs[at - 1])


def _log_total(log: list[float]) -> float:
    top = max(log)
    return top + math.log(sum(math.exp(value - top) for value in log))


def _normalised(log: list[float]) -> list[float]:
    total = _log_total(log)
    return [value - total for value in log]
