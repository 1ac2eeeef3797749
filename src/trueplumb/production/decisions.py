"""What a rule decides on many rows at once.

`trueplumb.policy` decides on one row with the standard library alone, step for step as here.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueplumb import policy
from trueplumb.policy import Decision, Rule
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.rounding import snap
from trueplumb.stats.recalibration.steps import Rows, applied, normalised

Objects = NDArray[np.object_]
_FLAGS = ("no", "review", "yes")
_NO, _REVIEW, _YES = range(3)
# So many numbers at a time stay in the processor's cache.
_CELLS = 50_000
# Where each row has its own options, as with tokens, a column for each of more would fill memory.
_MOST_OPTIONS = 200


@dataclass(frozen=True, eq=False)
class Decisions:
    """The fields of a `Decision`, with an entry for each row. `decisions[i]` is that row's.

    `problem` says why a row could not be used, and is None for the others. Such a row is not acted
    on: it has no answer and no probability, its flag is "review", and its set holds every class.
    """

    answer: Objects
    act: Bools
    probability: Floats
    probabilities: dict[str, Floats] | None
    model_answer: Objects
    problem: Objects
    flag: Objects | None = None
    cheapest: Objects | None = None
    set: Objects | None = None
    flags: dict[str, Objects] | None = None
    labels: "dict[str, Decisions] | None" = None

    def __len__(self) -> int:
        return self.act.size

    def __getitem__(self, row: int) -> Decision:
        def entry(column: Any) -> Any:
            if isinstance(column, dict):
                # A row has no probability of an option that only other rows offer.
                entries = ((name, entry(values)) for name, values in column.items())
                return {name: value for name, value in entries if value == value} or None
            if column is None:
                return None
            return column[row] if isinstance(column, Decisions) else column.item(row)

        return Decision(**{own.name: entry(getattr(self, own.name)) for own in fields(Decision)})

    def __iter__(self) -> Iterator[Decision]:
        return map(self.__getitem__, range(len(self)))


class Coded(NamedTuple):
    """A column as its different values, and each row's place among them. The last is also -1."""

    values: Sequence[Any]
    codes: Ints

    def mapped(self, function: Callable[[Any], Any], dtype: type = float) -> Any:
        """Return the function of each row's value."""
        return np.fromiter(map(function, self.values), dtype, len(self.values))[self.codes]

    def take(self, rows: Ints) -> "Coded":
        """Return some of the rows."""
        return Coded(self.values, self.codes[rows])


class Batch(NamedTuple):
    """Sound rows that offer the same options, as `policy._prediction` gives one.

    `stated` is (options, rows). With no `names`, its second line is the probability of the answer.
    `given` is each answer's place in it, and `said` the answers' names.
    """

    names: list[str]
    stated: Floats
    given: Ints
    said: Coded
    slices: Coded | None = None


def undecided(rule: Rule | None, n: int) -> Decisions:
    """Return what a rule makes of rows that cannot be used, to be filled in with the others."""

    def filled(value: object, *, wanted: object = True) -> Any:
        column = np.empty(n if wanted else 0, object)
        column.fill(value)
        return column if wanted else None

    parts, classes = rule or {}, rule["classes"] if rule else []
    each = "flag" in parts and policy.flags_each_class(parts)
    return Decisions(
        *(filled(None), np.zeros(n, bool), np.full(n, np.nan), None, filled(None), filled(None)),
        flag=filled("review", wanted="flag" in parts and not each),
        cheapest=filled(None, wanted="costs" in parts),
        set=filled(tuple(classes), wanted=policy.sets_of(parts)),
        flags={name: filled("review") for name in classes} if each else None,
    )


def with_rows(whole: Decisions, rows: Ints, part: Decisions) -> Decisions:
    """Put the decisions on some rows among those on all, whose arrays are changed in place."""
    if rows.size == len(whole) and (rows[1:] > rows[:-1]).all():
        return part

    def merged(ours: Any, theirs: Any) -> Any:
        if isinstance(theirs, dict):
            ours = ours or {}
            return ours | {name: merged(ours.get(name), theirs[name]) for name in theirs}
        if isinstance(theirs, Decisions):
            return with_rows(ours or undecided(None, len(whole)), rows, theirs)
        if theirs is not None:
            blank = np.nan if theirs.dtype.kind == "f" else None
            ours = np.full(len(whole), blank) if ours is None else ours
            ours[rows] = theirs
        return ours

    return Decisions(**{key: merged(ours, vars(part)[key]) for key, ours in vars(whole).items()})


def of_labels(rules: list[Rule], each: list[Decisions]) -> Decisions:
    """Gather each label's decisions. A row is acted on only if every label is."""
    labels = dict(zip((rule["label"] for rule in rules), each, strict=True))
    problem = each[0].problem
    for own in each[1:]:
        problem = np.where(problem.astype(bool), problem, own.problem)
    yes = [own.answer == rule["classes"][1] for rule, own in zip(rules, each, strict=True)]
    return replace(
        undecided(None, len(each[0])),
        act=np.all([own.act for own in each], axis=0),
        probability=np.max([own.probability for own in each], axis=0),
        probabilities={label: own.probability for label, own in labels.items()},
        problem=problem,
        set=_sets(list(labels), np.array(yes)),
        labels=labels,
    )


def of_predictions(rule: Rule, rows: Predictions, slices: Coded | None) -> Decisions:
    """Decide on rows of one type of question, as they were read from a table."""
    (names, said), yes_no = rows.names(rows.predicted), rule["type"] == "noul"
    whole = undecided(rule, len(rows))
    is_whole = np.zeros(len(rows), bool)
    if rows.distribution is not None and not yes_no:
        is_whole = ~np.isnan(rows.distribution[:, 0])
    kinds = np.where(is_whole, rows.option_set, -1)
    order = np.argsort(kinds, kind="stable")
    groups, refusals = np.split(order, np.searchsorted(kinds[order], distinct(kinds)[1:])), []
    for at in groups:
        try:
            batch = _batch(rule, rows, at, is_whole=is_whole[at[0]])
        except ValueError as error:
            refusals.append(error)
            whole.problem[at] = str(error)
            continue
        answers = batch.said if batch.names else Coded([*names, None], said[at])
        batch = batch._replace(said=answers, slices=slices and slices.take(at))
        part = decide(rule, batch)
        is_wide = len(groups) > 1 and len(names) > _MOST_OPTIONS
        whole = with_rows(whole, at, replace(part, probabilities=None) if is_wide else part)
    if len(refusals) == len(groups):
        raise refusals[0]
    return whole


def _batch(rule: Rule, rows: Predictions, at: Ints, *, is_whole: bool) -> Batch:
    given, p = rows.predicted[at], rows.probability[at]
    names, stated = rule["classes"], np.array([1 - p, p])
    if is_whole and rows.distribution is not None:
        offered = list(rows.option_sets[rows.option_set[at[0]]])
        places = policy.arranged(rule, offered)
        names, given = [offered[place] for place in places], np.argsort(places)[given]
        stated = rows.distribution[at].T[places]
    elif policy.needs_every(rule):
        raise ValueError(policy.NEEDS_EVERY)
    elif rule["type"] != "noul":
        names, given = [], np.ones(at.size, np.int64)
    return Batch(names, stated, given, Coded(names, given))


def decide(rule: Rule, batch: Batch) -> Decisions:
    """Decide on sound rows."""
    names, given, said, n = batch.names, batch.given, batch.said, batch.given.size
    stated = snap(batch.stated.ravel(), rule["grid"]).reshape(batch.stated.shape)
    focus, every = np.ones(n, np.int64) if rule["type"] == "noul" else given, np.arange(n)
    recalibrated = _recalibrated(rule, stated, focus, said)
    keys = slice_names(rule, said, batch.slices)

    def read_by(part: dict[str, Any]) -> Floats:
        if not (part.get("after_map") and rule["map"]):
            return stated
        numbers = policy.shortened(recalibrated)
        return np.array([1 - numbers[1], numbers[1]]) if rule["type"] == "noul" else numbers

    model_answer = said.mapped(lambda name: name, object)
    act = read_by(rule)[given, every] >= thresholds(rule["threshold"], keys)
    outcomes, more = {"threshold": (model_answer, act)}, dict[str, Any]()
    if (part := rule.get("flag")) and policy.flags_each_class(rule):
        pairs = zip(names, read_by(part), strict=True)
        flags = np.array([_flags(part, p, Coded([name], np.zeros(1, int))) for name, p in pairs])
        more["flags"] = {name: _named(_FLAGS, own) for name, own in zip(names, flags, strict=True)}
        is_clear = ((flags != _NO).sum(axis=0) == 1) & (flags == _YES).any(axis=0)
        outcomes["flag"] = _named(names, np.where(is_clear, flags.argmax(axis=0), -1)), is_clear
    elif part:
        flag = _flags(part, read_by(part)[1], keys)
        more["flag"] = _named(_FLAGS, flag)
        outcomes["flag"] = _named([names[0], None, names[1]], flag), flag != _REVIEW
    if part := rule.get("costs"):
        matrix = np.array(policy.cost_rows(rule, names))
        best, is_sure = least_cost(read_by(part).T, matrix, part["escalate_above"])
        more["cheapest"] = _named(part["decisions"], np.where(is_sure, best, -1))
        outcomes["costs"] = _named(part["decisions"], best), is_sure
    if part := policy.sets_of(rule):
        least = np.array([policy.set_threshold(part, name) for name in names])
        more["set"] = _sets(names, read_by(part) >= least[:, None])
    answer, act = outcomes[policy.decides_by(rule)]
    whole = dict(zip(names, recalibrated, strict=True)) if names else None
    no_problem = np.empty(n, object)
    return Decisions(
        answer, act, recalibrated[focus, every], whole, model_answer, no_problem, **more
    )


def least_cost(weights: Floats, matrix: Floats, limit: float | None) -> tuple[Ints, Bools]:
    """Return each row's decision of least expected cost, and whether that is within the limit.

    `weights` are probabilities as (rows, classes), and `matrix` is (classes, decisions).
    """
    expected = matrix.T @ weights.T / weights.sum(axis=1)
    least = expected.min(axis=0)
    best = (expected <= least * policy.TIE).argmax(axis=0)
    return best, least <= (np.inf if limit is None else limit * policy.TIE)


def slice_names(rule: Rule, said: Coded, slices: Coded | None) -> Coded:
    """Name each row's slice. The rule says whether that goes by its answer or by a column."""
    if "per" not in rule:
        return Coded([None], np.zeros(1, int))
    if slices is None:
        return said
    return Coded([policy.slice_name(rule, None, value) for value in slices.values], slices.codes)


def thresholds(value: Any, keys: Coded, missing: float = np.inf) -> Floats:
    """Return each row's threshold, or one for them all."""
    by_name = {key: policy.threshold_of(value, key, missing) for key in set(keys.values)}
    return np.asarray(keys.mapped(by_name.__getitem__))


def _flags(part: dict[str, Any], p: Floats, keys: Coded) -> Ints:
    yes, no = p >= thresholds(part["yes_from"], keys), p < thresholds(part["no_below"], keys, 0)
    return np.where(yes, _YES, np.where(no, _NO, _REVIEW))


def _named(names: Sequence[str | None], places: Ints) -> Objects:
    return np.array([*names, None], object)[places]


def _sets(names: list[str], member: Bools) -> Objects:
    """Turn marks, as (classes, rows), into a tuple of names a row. Each set is made once."""
    packed = np.ascontiguousarray(np.packbits(member, axis=0).T)
    keys = packed.view(np.uint8 if len(names) <= 8 else f"V{packed.shape[1]}").ravel()
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    chosen = (tuple(names[at] for at in np.flatnonzero(member[:, row])) for row in first)
    return np.fromiter(chosen, object, first.size)[codes]


def _recalibrated(rule: Rule, stated: Floats, focus: Ints, said: Coded) -> Floats:
    if not rule["map"]:
        return stated
    width, n = stated.shape
    if not rule["needs_distribution"] and width > 2:
        # It was fitted on the answer's probability alone; the others share what is left.
        answer = focus, np.arange(n)
        lone = np.array([1 - stated[answer], stated[answer]])
        new = _recalibrated(rule, lone, np.ones(n, np.int64), said)[1]
        shared = np.maximum(stated, rule["least"])
        shared[answer] = 0.0
        shared = (1 - new) * shared / shared.sum(axis=0)
        shared[answer] = new
        return np.asarray(shared)
    steps, answers = [], tuple(map(str, said.values))
    for step in rule["map"]:
        if "labels" in step and None in said.values and said.mapped(lambda a: a is None).any():
            raise ValueError(policy.NEEDS_ANSWER)
        own = {name: policy.temperature_of(step, name) for name in answers if "labels" in step}
        steps.append(step | {"labels": own})
    recalibrated, size = np.empty_like(stated), max(_CELLS // width, 100)
    for at in (slice(start, start + size) for start in range(0, n, size)):
        log = normalised(np.log(np.maximum(stated[:, at], rule["least"])))
        rows = Rows(log, focus[at], focus[at], said.codes[at], answers, shared=False)
        np.exp(applied(steps, rows).log, out=recalibrated[:, at])
    return recalibrated
