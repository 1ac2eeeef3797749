"""What a rule decides on an array of probabilities, some of whose rows may be faulty."""

from typing import Any

import numpy as np

from trueplumb import policy
from trueplumb.files.column import as_number, widened
from trueplumb.policy import Rule
from trueplumb.predictions.hints import FoundScale
from trueplumb.predictions.probabilities.scale import as_probabilities, in_range
from trueplumb.production.decisions import (
    Batch,
    Coded,
    Decisions,
    decide,
    of_labels,
    undecided,
    with_rows,
)
from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.rounding import snap


def of_array(
    rules: list[Rule], given: Any, answer: Any, slice_: Any, scale: Any, *, every_label: bool
) -> Decisions:
    """Decide on one number a row, or on one for each class or label, in the model's order."""
    numbers = _numbers(given)
    answers = None if answer is None else coded(answer, len(numbers), "answer")
    slices = None if slice_ is ... else coded(slice_, len(numbers), "slice")
    policy.require_slicing(rules[0], slice_)
    if every_label and "label" in rules[0]:
        if answers:
            raise ValueError(policy.NEEDS_LABELS.format([rule["label"] for rule in rules]))
        return of_each_label(rules, numbers, scale or "probability", slices)
    numbers = numbers[:, 0] if numbers.shape[1:] == (1,) else numbers
    return of_numbers(rules[0], as_probabilities(numbers, scale or "probability"), answers, slices)


def of_each_label(
    rules: list[Rule], numbers: Floats, scale: FoundScale, slices: Coded | None
) -> Decisions:
    """Decide on a column for each label."""
    if numbers.shape[1:] != (len(rules),):
        raise ValueError(policy.NEEDS_LABELS.format([rule["label"] for rule in rules]))
    pairs = zip(rules, numbers.T, strict=True)
    each = [of_numbers(rule, as_probabilities(own, scale), None, slices) for rule, own in pairs]
    return of_labels(rules, each)


def coded(values: Any, n: int, name: str) -> Coded:
    """Take one value for all the rows, or a value a row."""
    if isinstance(values, str) or not hasattr(values, "__len__"):
        return Coded([values], np.zeros(n, np.int64))
    cells = values.to_list() if hasattr(values, "to_list") else values
    cells = cells.tolist() if hasattr(cells, "tolist") else cells
    require_length(-1 if n and isinstance(next(iter(cells), 0), list) else len(cells), n, name)
    cells = cells if isinstance(cells, list) else list(cells)
    places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return Coded(list(places), np.fromiter(map(places.__getitem__, cells), np.int64, n))


def require_length(length: int, n: int, name: str) -> None:
    """Refuse values that are not one a row."""
    if length != n:
        raise ValueError(f"There are {n:,} rows. Give {name}= one value for each.")


def _numbers(given: Any) -> Floats:
    given = given.detach().cpu() if hasattr(given, "detach") else given
    try:
        array = (
            np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else np.asarray(given)
        )
    except ValueError:
        raise ValueError("The rows differ in length. Give each as a map by option.") from None
    if array.dtype.kind in "OSU":
        cells = (getattr(cell, "item", lambda cell=cell: cell)() for cell in array.flat)
        array = np.fromiter(map(as_number, cells), float, array.size).reshape(array.shape)
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiub":
        raise ValueError(
            f"The probabilities have the shape {array.shape} and type {array.dtype}. Give one "
            "number a row, or one a row and class."
        )
    return widened(array)


def of_numbers(
    rule: Rule, numbers: Floats, answers: Coded | None, slices: Coded | None
) -> Decisions:
    """Decide on probabilities as (rows,) or (rows, options). A faulty row gets its `problem`."""
    n, yes_no, is_lone = len(numbers), rule["type"] == "noul", numbers.ndim == 1
    if is_lone and policy.needs_every(rule):
        raise ValueError(policy.NEEDS_EVERY)
    offered = [] if is_lone else policy.options_of(rule, numbers.shape[1])
    places = [0] if is_lone else policy.arranged(rule, offered)
    names = rule["classes"] if yes_no else [offered[at] for at in places if offered]
    stated = np.atleast_2d(numbers.T).copy()
    faults = {policy.NOT_A_PROBABILITY: ~in_range(stated).all(axis=0)}
    faults = {"A probability is missing.": np.isnan(stated).any(axis=0)} | faults
    np.clip(stated, 0, 1, out=stated)
    if not is_lone:
        missed = np.abs(stated.sum(axis=0) - 1) > policy.most_missed(rule, len(offered))
        faults["The probabilities do not add up to 1."] = missed
    if is_lone or yes_no:
        p = stated[places[0]]
        given = np.ones(n, np.int64)
        if yes_no and not is_lone and "options" in rule:
            given = (stated.argmax(axis=0) == places[0]).astype(np.int64)
        elif yes_no:
            given = (snap(p, rule["grid"]) >= 0.5).astype(np.int64)
        stated = np.array([1 - p, p])
    else:
        given = stated.argmax(axis=0)
    if answers and names:
        given = answers.mapped(lambda answer: _place(rule, names, answer), np.int64)
        faults[f"The answer is not one of {names}."] = given < 0
    said = Coded(names, given) if names else Coded([None], np.zeros(n, np.int64))
    if answers and not names:
        said = Coded(
            [None if policy.is_blank(a) else str(a) for a in answers.values], answers.codes
        )
        faults["There is no answer."] = said.mapped(lambda answer: answer is None, bool)
    batch, sound = Batch(names, stated, given, said, slices), ~np.any([*faults.values()], axis=0)
    if sound.all():
        return decide(rule, batch)
    whole, at = undecided(rule, n), np.flatnonzero(sound)
    for fault, rows in reversed(faults.items()):
        whole.problem[rows] = fault
    batch = Batch(names, stated[:, at], given[at], said.take(at), slices and slices.take(at))
    return with_rows(whole, at, decide(rule, batch))


def _place(rule: Rule, names: list[str], answer: object) -> int:
    try:
        return policy.answer_place(rule, names, answer)
    except ValueError:
        return -1
