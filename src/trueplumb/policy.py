"""Apply a saved policy in production: recalibrate a probability, and say what to do about it.

For one row, this module needs the standard library alone, so it can be copied into another project.

    shipped = policy.load("policy.json")
    decision = shipped.apply({"billing": 0.93, "returns": 0.07})
    if decision.act: ...
"""

import json
import math
import os
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

__all__ = ["Decision", "Policy", "load"]

FORMAT = 2
# The keys that change what a rule decides, and that a reader of format 1 would pass over.
NEW_KEYS = frozenset({"label", "options", "per", "flag", "costs", "sets"})
# Expected costs that differ by less than this factor are a tie, which goes to the first.
TIE = 1 + 1e-6
FLAG_ENDS = ("yes_from", "no_below")
NO_INPUT: dict[str, Any] = {"columns": [], "answer": None, "scale": None}
BLANK = "(blank)"
NOT_A_PROBABILITY = "A probability is not a number from 0 to 1. For logits, say logits=True."
NEEDS_ANSWER = "This policy needs the model's answer too. Give it as answer=."
NEEDS_LABELS = "Give the probabilities of {} alone, or name one label with label=."
NEEDS_EVERY = "This policy needs every option's probability, as a map or a list."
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

Rule = dict[str, Any]


@dataclass(frozen=True)
class Decision:
    """What a policy makes of one prediction. A field is None if the policy has no rule for it.

    Attributes:
        answer: The model's own, unless the policy decides by `flag` or by costs.
        act: Whether to act on that answer, and not to escalate the row or review it.
        probability: The recalibrated probability of the model's answer or, for yes/no, of yes.
        probabilities: Every option's, if they were all given.
        model_answer: The model's own answer.
        flag: "yes", "review" or "no", by the promises of precision, recall and false positives.
        cheapest: The decision of least expected cost, or None where escalating costs less.
        set: The prediction set or, of several labels, those that are answered yes.
        flags: Each class's flag, where the promises are for each class against the rest.
        labels: Each label's own decision.
    """

    answer: str | None
    act: bool
    probability: float
    probabilities: dict[str, float] | None
    model_answer: str | None = None
    flag: str | None = None
    cheapest: str | None = None
    set: tuple[str, ...] | None = None
    flags: dict[str, str] | None = None
    labels: "dict[str, Decision] | None" = None


class Policy:
    """A recalibration and the ways to decide, for each type of question. Get one from `load`."""

    def __init__(self, content: Any) -> None:
        stated = content.get("format") if isinstance(content, dict) else None
        if type(stated) is not int or stated < 1:
            raise ValueError("it is not a policy. Save one from a calibration run.")
        if stated > FORMAT:
            raise ValueError(
                f"it has format {stated}, and this trueplumb reads up to {FORMAT}. Upgrade."
            )
        if (part := _damaged_part(content)) is not None:
            raise ValueError(f"{part} is damaged. Restore it, or save it from its run again.")
        self._content = content

    @property
    def decides(self) -> bool:
        """Whether the policy holds any way to decide, and not only a recalibration."""
        return any(
            "costs" in rule
            or sets_of(rule)
            or any(map(is_set, [rule["threshold"], *map(rule.get("flag", {}).get, FLAG_ENDS)]))
            for rule in self._content["rules"]
        )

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

    @overload
    def apply(
        self, probabilities: float | Mapping[Any, float], answer: object = None, **options: Any
    ) -> Decision: ...

    @overload
    def apply(self, probabilities: Any, answer: object = None, **options: Any) -> Any: ...

    def apply(  # type: ignore[misc]
        self,
        probabilities: Any,
        answer: object = None,
        *,
        slice: object = ...,
        label: object = None,
        type: str | None = None,
        logits: bool = False,
    ) -> Any:
        """Return the `Decision` on one prediction or, on a table of them, what `apply_many` does.

        Args:
            probabilities: As the model gave them when the policy was made: a map or a pandas
                Series by option, a list in the order of the model's classes, or one number
                (P(yes), or the probability of the answer given).
            answer: The model's own answer, if it is not simply the most probable.
            slice: The row's value of the column, if the policy has a threshold for each.
            label: The one label that the probability is of, if the policy has rules for several.
            type: "choice", "noul" or "score", if the policy has rules for several.
            logits: Whether the numbers are logits.

        Raises:
            ValueError: The prediction is not of the kind that the policy was made for.
        """
        if _are_many(probabilities, answer, self._content["rules"], label, logits):
            given = {"slice": slice, "label": label, "type": type, "logits": logits}
            return self.apply_many(probabilities, answer, **given)
        rules = rules_for(self._content["rules"], type, label)
        require_slicing(rules[0], slice)
        try:
            if label is None and "label" in rules[0]:
                return _of_labels(rules, probabilities, answer, slice, logits=logits)
            return _decision(rules[0], probabilities, answer, slice, logits=logits)
        except TypeError:
            raise ValueError("Give the probabilities as numbers: a map, a list or one.") from None

    def apply_many(self, probabilities: Any, answer: object = None, **options: Any) -> Any:
        """Decide on many predictions, with the fields of `Decision` as columns. Needs trueplumb.

        A pandas or polars frame or series gives a frame with the same index, and an array or a
        list gives arrays. A row that cannot be used is not acted on, and its `problem` says why.

        The arguments are those of `apply`; `answer` and `slice` take a value a row, or the name of
        a column. `columns` names a frame's probabilities, and `scale` may be "percent".
        """
        try:
            from trueplumb.production.inputs import apply_many
        except ImportError as error:
            raise ValueError("Give one row at a time, or install trueplumb.") from error
        return apply_many(self._content, probabilities, answer, **options)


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


def rules_for(rules: list[Rule], type_: str | None, label: object = None) -> list[Rule]:
    """Return the one rule for a type of question, or the rule of each of its labels."""
    fitting = [rule for rule in rules if type_ in (None, rule["type"])]
    if len({rule["type"] for rule in fitting}) != 1:
        types = ", ".join(dict.fromkeys(repr(rule["type"]) for rule in rules))
        raise ValueError(f"This policy has rules for {types}. Name one with type=.")
    if label is None:
        return fitting
    labels = [rule["label"] for rule in fitting if "label" in rule]
    if (at := place(labels, label)) is None:
        raise ValueError(f"This policy has no rule for the label {label!r}, only for {labels}.")
    return [fitting[at]]


def decides_by(rule: Rule) -> str:
    """Name the part that gives `answer` and `act`. A promise outranks a saving."""
    others = (key for key in ("flag", "costs") if key in rule and rule["max_error"] is None)
    return next(others, "threshold")


def _are_many(given: Any, answer: object, rules: list[Rule], label: object, logits: bool) -> bool:
    """Tell a table from one row. A flat array is one row's distribution wherever it could be."""
    if isinstance(given, list | tuple):
        return bool(given) and isinstance(given[0], list | tuple | Mapping)
    axes = 2 if hasattr(type(given), "columns") else len(getattr(given, "shape", ()))
    if axes != 1 or (label is None and "label" in rules[0]):
        return axes > 1
    rule, options, is_series = rules[0], offered(rules[0]), hasattr(given, "iloc")
    if len(getattr(answer, "shape", ())) == 1:
        return True
    if is_series and (_takes_others(rule) or any(name in given.index for name in options)):
        return False
    if all(own["type"] == "noul" for own in rules):
        return len(given) != len(options)
    if len(rules) > 1 or options or needs_every(rule) or logits:
        return False
    return not abs(float(given.sum()) - 1) <= most_missed(rule, len(given))


def _of_labels(
    rules: list[Rule], given: Any, answer: object, slice_: object, *, logits: bool
) -> Decision:
    """Decide on each label. The row is acted on only if every label is."""
    labels = [rule["label"] for rule in rules]
    named = _by_name(given, labels)
    values = (
        [value for _, value in named]
        if named
        else list(given if isinstance(given, Iterable) else ())
    )
    names = [str(name) for name, _ in named] if named else labels
    places = [at for name in labels if (at := place(names, name)) is not None]
    if not len(places) == len(labels) == len(values) or answer is not None:
        raise ValueError(NEEDS_LABELS.format(labels))
    each = {
        rule["label"]: _decision(rule, values[at], None, slice_, logits=logits)
        for rule, at in zip(rules, places, strict=True)
    }
    yes = tuple(rule["label"] for rule in rules if each[rule["label"]].answer == rule["classes"][1])
    of_yes = {name: decision.probability for name, decision in each.items()}
    act = all(decision.act for decision in each.values())
    return Decision(None, act, max(of_yes.values()), of_yes, set=yes, labels=each)


def _decision(
    rule: Rule, probabilities: Any, answer: object, slice_: object, *, logits: bool
) -> Decision:
    names, stated, given = _prediction(rule, probabilities, answer, logits=logits)
    stated = [_on_grid(p, rule["grid"]) for p in stated]
    if given is None:
        given = int(stated[1] >= 0.5) if rule["type"] == "noul" else stated.index(max(stated))
    said = names[given] if names else None if answer is None else str(answer)
    focus = 1 if rule["type"] == "noul" else given
    recalibrated = compared = _recalibrated(rule, stated, focus, said)
    if rule["map"]:
        compared = [shortened(p) for p in recalibrated]
        compared = [1 - compared[1], compared[1]] if rule["type"] == "noul" else compared
    key = slice_name(rule, said, slice_)

    def read_by(part: dict[str, Any]) -> list[float]:
        return compared if part.get("after_map") else stated

    act = read_by(rule)[given] >= threshold_of(rule["threshold"], key)
    outcomes: dict[str, tuple[str | None, bool]] = {"threshold": (said, act)}
    flag = flags = cheapest = chosen = None
    if (part := rule.get("flag")) and flags_each_class(rule):
        flags = {name: _flag(part, p, name) for name, p in zip(names, read_by(part), strict=True)}
        standing = [name for name in names if flags[name] != "no"]
        is_clear = [flags[name] for name in standing] == ["yes"]
        outcomes["flag"] = standing[0] if is_clear else None, is_clear
    elif part:
        flag = _flag(part, read_by(part)[1], key)
        outcomes["flag"] = (None, False) if flag == "review" else (names[flag == "yes"], True)
    if part := rule.get("costs"):
        outcomes["costs"] = best, is_sure = _least_cost(rule, names, read_by(part))
        cheapest = best if is_sure else None
    if part := sets_of(rule):
        pairs = zip(names, read_by(part), strict=True)
        chosen = tuple(name for name, p in pairs if p >= set_threshold(part, name))
    whole = dict(zip(names, recalibrated, strict=True)) if names else None
    decided, act = outcomes[decides_by(rule)]
    return Decision(decided, act, recalibrated[focus], whole, said, flag, cheapest, chosen, flags)


def shortened(p: Any) -> Any:
    """Round a recalibrated probability, or an array, to 36 bits, so that machines agree on ties.

    This is Veltkamp's splitting (Dekker 1971).
    """
    scaled = p * (2**17 + 1)
    return scaled - (scaled - p)


def _flag(part: dict[str, Any], p: float, key: str | None) -> str:
    if p >= threshold_of(part["yes_from"], key):
        return "yes"
    return "no" if p < threshold_of(part["no_below"], key, 0) else "review"


def flags_each_class(rule: Rule) -> bool:
    """Say whether the promises are for each class against the rest, on that class's probability."""
    return "per" in rule and rule["per"]["by"] is None


def _least_cost(rule: Rule, names: list[str], weights: list[float]) -> tuple[str, bool]:
    """Return the decision of least expected cost, and whether it costs no more than escalating."""
    costs, total = rule["costs"], sum(weights)
    expected = [
        sum(cost * weight for cost, weight in zip(column, weights, strict=True)) / total
        for column in zip(*cost_rows(rule, names), strict=True)
    ]
    least, limit = min(expected), costs["escalate_above"]
    best = next(at for at, cost in enumerate(expected) if cost <= least * TIE)
    return costs["decisions"][best], limit is None or least <= limit * TIE


def cost_rows(rule: Rule, names: list[str]) -> list[list[float]]:
    """Return the rule's costs for each of these classes, which it knows."""
    return [rule["costs"]["matrix"][place(rule["classes"], name)] for name in names]


def sets_of(rule: Rule) -> dict[str, Any] | None:
    """Return a rule's prediction sets, unless their coverage could not be promised."""
    sets = rule.get("sets")
    return sets if sets and is_set(sets["thresholds"] or sets["threshold"]) else None


def set_threshold(sets: dict[str, Any], name: str) -> float:
    """Return the probability from which a class is in the set. With none, it always is."""
    return threshold_of(sets["thresholds"] or sets["threshold"], name, 0)


def threshold_of(value: Any, key: str | None, missing: float = math.inf) -> float:
    """Return a threshold, or that of one slice where `value` is a map of them."""
    if isinstance(value, dict):
        return _entry(value, key, missing)
    return missing if value is None else float(value)


def is_set(value: Any) -> bool:
    """Say whether there is a threshold, for any slice."""
    return any(map(is_set, value.values())) if isinstance(value, dict) else value is not None


def _entry(numbers: dict[str, Any], name: str | None, missing: float) -> float:
    if name is not None and name not in numbers:
        at = place(list(numbers), name)
        name = None if at is None else list(numbers)[at]
    return missing if name is None or numbers[name] is None else float(numbers[name])


def sliced_by(rule: Rule) -> str | None:
    """Name the column that a rule's thresholds go by, if any."""
    return str(rule["per"]["by"]) if "per" in rule and not flags_each_class(rule) else None


def require_slicing(rule: Rule, value: object) -> None:
    """Refuse a slice that is missing, or that the rule would pass over."""
    if (by := sliced_by(rule)) is not None and value is ...:
        raise ValueError(f"This policy has a threshold for each {by!r}. Give the row's as slice=.")
    if by is None and value is not ...:
        raise ValueError("This policy has no threshold for each slice. Leave out slice=.")


def slice_name(rule: Rule, said: str | None, value: Any) -> str | None:
    """Name the slice whose thresholds apply: that of the model's answer, or of a column's value."""
    if (per := rule.get("per")) is None:
        return None
    if per["by"] is None:
        if said is None:
            raise ValueError(NEEDS_ANSWER)
        return said
    if is_blank(value):
        return BLANK
    text = str(value)
    if "ends" not in per:
        return text
    try:
        number = float(value)
    except (TypeError, ValueError):
        return BLANK if _key(text) in ("na", "n/a", "#n/a", "null", "none", "-", "?") else text
    return per["names"][bisect_left(per["ends"], number)] if math.isfinite(number) else BLANK


def is_blank(value: object) -> bool:
    """Say whether a value is missing, in any library's way. "NA" as text is a name."""
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return is_missing or not str(value).strip()


def _damaged_part(content: dict[str, Any]) -> str | None:
    """Name the first part that `apply`, or a later check, could not rely on."""
    rules, read = content.get("rules"), content.get("input", NO_INPUT)
    if not (
        isinstance(read, dict)
        and _are_names(read.get("columns"))
        and isinstance(read.get("answer", 0), str | None)
        and read.get("scale", 0) in (None, "probability", "percent", "logit", "log probability")
    ):
        return "`input`"
    if not (rules and _is_list(rules, lambda rule: isinstance(rule, dict))):
        return "`rules`"
    for number, rule in enumerate(rules, 1):
        for key, is_sound in _checks(rule, rules[: number - 1]).items():
            if key not in rule and (key in NEW_KEYS or key == "by"):
                continue
            try:
                sound = is_sound(rule[key]) and (content["format"] > 1 or key not in NEW_KEYS)
            except (KeyError, TypeError, AttributeError):
                sound = False
            if not sound:
                return f"`{key}` of rule {number}"
    return None


def _checks(rule: Rule, earlier: list[Any]) -> dict[str, Callable[[Any], bool]]:
    """Return a test for each key of a rule. A test may rely on the keys before it."""
    rivals = [other.get("label") for other in earlier if other["type"] == rule.get("type")]

    def is_threshold(value: Any) -> bool:
        is_map = "per" in rule and isinstance(value, dict)
        return all(map(_is_share, value.values() if is_map else [value]))

    return {
        "type": lambda type_: (
            type_ in {"choice", "noul", "score"} and ("label" in rule or not rivals)
        ),
        "label": lambda name: (
            _are_names([name, *rivals]) and name not in rivals and rule["type"] == "noul"
        ),
        "classes": lambda names: _are_names(names) and (rule["type"] != "noul" or len(names) == 2),
        "options": lambda names: (
            _are_names(names) and rule["type"] == "noul" and rule["classes"][1] in names
        ),
        "per": _is_sound_per,
        "threshold": is_threshold,
        "after_map": lambda flag: isinstance(flag, bool),
        "max_error": _is_limit,
        "flag": lambda flag: (
            (rule["type"] == "noul" or flags_each_class(rule))
            and all(is_threshold(flag[key]) for key in FLAG_ENDS)
            and all(_is_limit(flag[key]) for key in ("min_precision", "min_recall", "max_fpr"))
            and isinstance(flag["after_map"], bool)
        ),
        "costs": lambda costs: _are_sound_costs(costs, len(rule["classes"])),
        "sets": lambda sets: (
            0 < sets["coverage"] < 1
            and isinstance(sets["per_class"], bool)
            and all(map(_is_share, [sets["threshold"], *(sets["thresholds"] or {}).values()]))
        ),
        "alpha": lambda alpha: 0 < alpha < 1,
        "map": lambda steps: _is_list(steps, lambda s: _is_sound_step(s, len(rule["classes"]))),
        "needs_distribution": lambda flag: isinstance(flag, bool),
        "least": lambda least: 0 < least < 1,
        "grid": lambda grid: grid is None or _FLOAT_NOISE < grid <= 1,
        "by": _are_names,
        "rows": lambda rows: isinstance(rows, int),
        "fingerprint": lambda digest: isinstance(digest, str),
        "landmarks": lambda marks: _is_list(marks, lambda mark: _is_list(mark, _is_number, 2)),
    }


def _is_sound_per(per: dict[str, Any]) -> bool:
    ends, names = per.get("ends", []), per["names"] if "ends" in per else [""]
    in_order = _is_list(ends, _is_number) and ends == sorted(ends)
    named = _are_names(names) and len(names) == len(ends) + 1
    return in_order and named and isinstance(per["by"], str | None)


def _are_sound_costs(costs: dict[str, Any], classes: int) -> bool:
    def is_cost(value: Any) -> bool:
        return _is_number(value) and value >= 0

    width = len(costs["decisions"])
    return (
        _are_names(costs["decisions"])
        and width >= classes > 1
        and _is_list(costs["matrix"], lambda row: _is_list(row, is_cost, width), classes)
        and all(
            c is None or is_cost(c) for c in (costs["escalate_above"], costs["escalation_cost"])
        )
        and isinstance(costs["after_map"], bool)
    )


def _are_names(value: Any) -> bool:
    return _is_list(value, lambda name: isinstance(name, str))


def _is_share(value: Any) -> bool:
    return value is None or (_is_number(value) and 0 <= value <= 1)


def _is_limit(value: Any) -> bool:
    return value is None or bool(0 < value < 1)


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
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
    whole, _, decimals = text.partition(".")
    return whole if whole.removeprefix("-").isdecimal() and not decimals.strip("0") else text


def place(names: Sequence[str], label: object) -> int | None:
    """Find a label among names, however it is cased or spaced, and 1.0 as 1."""
    if str(label) in names:
        return names.index(str(label))
    key = _key(label)
    return next((at for at, name in enumerate(names) if _key(name) == key), None)


def _takes_others(rule: Rule) -> bool:
    """A yes/no rule that was made from many classes calls its no "not ...", and takes any."""
    classes, is_open = rule["classes"], rule.keys().isdisjoint({"options", "label"})
    return rule["type"] == "noul" and is_open and classes[0] == f"not {classes[1]}"


def needs_every(rule: Rule) -> bool:
    """Say whether the probability of the answer alone is too little for a rule."""
    by_class = rule["type"] != "noul" and (rule.keys() & {"flag", "costs"} or sets_of(rule))
    return bool(rule["needs_distribution"] or by_class)


def offered(rule: Rule) -> list[str]:
    """Return the model's own classes, in its order. A yes/no rule may be about one of many."""
    return list(rule["options"] if "options" in rule else rule["classes"])


def options_of(rule: Rule, count: int) -> list[str]:
    """Name so many probabilities that came with no names."""
    names = offered(rule) or [str(at) for at in range(count)]
    if count != len(names) or count < 2:
        raise ValueError(f"There are {count} probabilities for the options {names}.")
    return names


def arranged(rule: Rule, names: list[str]) -> list[int]:
    """Return the places of the options that a rule reads, in its order: for yes/no, that of yes."""
    classes, known = rule["classes"], offered(rule)
    if len(names) < 2:
        raise ValueError(f"There are {len(names)} probabilities for the options {known or names}.")
    strangers = [name for name in names if known and place(known, name) is None]
    if strangers and not _takes_others(rule):
        raise ValueError(f"This policy is for {known}, and has not met {strangers}.")
    if rule["type"] == "noul":
        if (yes := place(names, classes[1])) is None:
            raise ValueError(f"This policy needs the probability of {classes[1]!r}.")
        return [yes]
    if not any(_PARTS[step["method"]][1] for step in rule["map"]):
        return list(range(len(names)))
    places = [at for name in classes if (at := place(names, name)) is not None]
    if not len(places) == len(classes) == len(names):
        raise ValueError(f"This policy needs the probabilities of {classes}, and of no others.")
    return places


def most_missed(rule: Rule, count: int) -> float:
    """Return how far rounding can take the total of so many probabilities from 1."""
    return float(max(0.0101, count * (rule["grid"] or 0) / 2))


def answer_place(rule: Rule, names: list[str], answer: object) -> int:
    """Find the model's answer. For yes/no, any other of the model's classes is a no."""
    given, is_other = place(names, answer), _takes_others(rule) and not is_blank(answer)
    if given is None and not is_other and place(rule.get("options", ()), answer) is None:
        raise ValueError(f"The answer {answer!r} is not one of {names}.")
    return given or 0


def _prediction(
    rule: Rule, given: Any, answer: object, *, logits: bool
) -> tuple[list[str], list[float], int | None]:
    """Return the options, their probabilities and, unless it is the likeliest, the answer's place.

    The probability of an answer alone has no options, and stands second.
    """
    classes, yes_no, likeliest = rule["classes"], rule["type"] == "noul", None
    named = _by_name(given, offered(rule))
    if named is None and not (isinstance(given, Iterable) and getattr(given, "shape", 1) != ()):
        if needs_every(rule):
            raise ValueError(NEEDS_EVERY)
        number = _number(given)
        odds = [0.0, min(max(number, -745), 745)]
        p = _probabilities(odds if logits else [number], logits=logits)[-1]
        if not yes_no:
            return [], [1 - p, p], 1
        names, values = classes, [1 - p, p]
    else:
        for name, value in () if _takes_others(rule) else named or ():
            if isinstance(value, str) and place(offered(rule), name) is None and offered(rule):
                raise ValueError(
                    f"{name!r} is no class. Give the probabilities of {offered(rule)} alone."
                )
        values = [_number(value) for value in (given if named is None else (v for _, v in named))]
        names = options_of(rule, len(values)) if named is None else [str(n) for n, _ in named]
        places, values = arranged(rule, names), _probabilities(values, logits=logits)
        if abs(sum(values) - 1) > most_missed(rule, len(values)):
            raise ValueError(f"The probabilities add up to {sum(values):.4g}, not 1.")
        if "options" in rule:
            likeliest = int(values.index(max(values)) == places[0])
        names, values = [names[at] for at in places], [values[at] for at in places]
        if yes_no:
            names, values = classes, [1 - values[0], values[0]]
    return names, values, likeliest if answer is None else answer_place(rule, names, answer)


def _number(value: Any) -> float:
    """Half precision stands for the decimal that it prints as, as it does in a report."""
    return float(str(value) if type(value).__name__ == "float16" else value)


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
        top = max(values)
        weights = [math.exp(value - top) for value in values]
        total = sum(weights)
        values = [weight / total for weight in weights]
    if not all(-_OVERSHOOT <= value <= 1 + _OVERSHOOT for value in values):
        raise ValueError(NOT_A_PROBABILITY)
    return [min(max(value, 0.0), 1.0) for value in values]


def _on_grid(p: float, grid: float | None) -> float:
    steps = round(1 / grid) if grid else 0
    nearest = round(p * steps) / steps if steps else p
    return nearest if abs(nearest - p) <= _FLOAT_NOISE else p


def _recalibrated(rule: Rule, stated: list[float], focus: int, said: str | None) -> list[float]:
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
            raise ValueError(NEEDS_ANSWER)
        temperature = temperature_of(step, said)
        return [value / temperature for value in log]
    focal, rest = log[focus], _log_total(log[:focus] + log[focus + 1 :])
    if method == "platt":
        logit = step["slope"] * (focal - rest) + step["offset"]
    elif method == "beta":
        logit = step["a"] * focal - step["b"] * rest + step["c"]
    else:
        logit = _interpolated(focal - rest, step)
    return [logit if at == focus else value - rest for at, value in enumerate(log)]


def temperature_of(step: dict[str, Any], said: str) -> float:
    """Return the temperature for one answer."""
    return _entry(step["labels"], said, step["temperature"])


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
