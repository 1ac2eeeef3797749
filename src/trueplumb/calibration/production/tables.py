"""What a policy decides on each row of a table, in any layout and with no true labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.calibration.production import arrays
from trueplumb.calibration.production.decisions import (
    Coded,
    Decisions,
    of_predictions,
    undecided,
    with_rows,
)
from trueplumb.errors import UsageError
from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import Options
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.policy import Rule
from trueplumb.predictions.declarations import declared_kinds, declared_types
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.probabilities.scale import as_probabilities
from trueplumb.predictions.roles import says_wrong
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.predictions.unlabelled import read_unlabelled
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.spelling import named

_FILLER = names.NUMBER_WORDS | names.PERCENT_WORDS | {"of", "is", "class"}


@dataclass(frozen=True)
class Request:
    """A policy, and what the user has said about a table. `slice` is a column, or the values."""

    content: dict[str, Any]
    hints: Hints
    slice: str | Coded | None = None
    label: object = None
    type: str | None = None

    def plain_columns(self, rules: list[Rule], titles: Sequence[str]) -> tuple[list[str], Any]:
        """Find a column for each class or label, in order, by name alone; and their scale.

        Those that made the policy come first. What the numbers are is never guessed from their
        values, which could read each small batch in another way.
        """
        rule, hints, made = rules[0], self.hints, self.content.get("input", {})
        is_many = "label" in rule and self.label is None
        wanted = [r["label"] for r in rules] if is_many else rule.get("options", rule["classes"])
        lone = not is_many and (rule["type"] == "noul" or not wanted)
        known = [title for name in made.get("columns", ()) if (title := _among(titles, name))]
        known = known if len(known) == len(made.get("columns", ())) else []
        if given := [*hints.probability]:
            given = given if given[0] in titles else ",".join(given).split(",")
            given = [_among(titles, name) or name for name in given]
        if known and given in ([], known) and self.label is None:
            in_order = (is_many or rule["type"] == "score") and _by_class(known, wanted)
            return in_order or known, hints.scale or made["scale"]
        numbered = [str(at) for at in range(len(wanted))]
        found = (
            (given and (_by_class(given, wanted) or given))
            or _by_class(titles, wanted)
            or (numbered if len(wanted) > 1 and sorted(titles) == sorted(numbered) else [])
            or (_by_class(titles, rule["classes"][1:]) if lone else [])
            or ([*titles] if lone and len(titles) == 1 else [])
        )
        said = {word for title in found[:1] for word in name_key(title).split("_")}
        is_plain = said.isdisjoint(names.LOG_WORDS | names.PERCENT_WORDS | {"log"})
        return found, hints.scale or ("probability" if is_plain else None)

    def answer_column(self, titles: Sequence[str]) -> str | None:
        """Name the column of the model's answers, if the user or the policy knows it."""
        made = self.content.get("input", {}).get("answer")
        return self.hints.predicted or (made and _among(titles, made))


def of_table(request: Request, table: Table) -> Decisions:
    """Decide on each row. One that cannot be used is not acted on."""
    every, sieve = request.content["rules"], Sieve(table)
    types = declared_types(sieve)
    is_declared = bool((types != UNKNOWN).any())
    if request.type or not is_declared:
        groups = [policy.rules_for(every, request.type, request.label)]
    else:
        kinds = dict.fromkeys(rule["type"] for rule in every)
        groups = [policy.rules_for(every, kind, request.label) for kind in kinds]
    sieve.drop(declared_kinds(sieve) == PROBABILITY_KINDS.index("none"), "it has no probability")
    codes = [QUESTION_TYPES.index(rules[0]["type"]) for rules in groups]
    types = np.where(types == UNKNOWN, codes[0] if len(codes) == 1 else UNKNOWN, types)
    sieve.drop(~np.isin(types, codes), "the policy has no rule for its type of question")
    whole = undecided(groups[0][0] if len(groups) == 1 else None, len(table))
    for row, aside in sieve.set_aside.items():
        whole.problem[row] = _sentence(aside.cause)
    for rules, code in zip(groups, codes, strict=True):
        if (at := np.flatnonzero((types == code) & sieve.kept)).size or not len(table):
            slices = _slices(request, rules[0], table)
            given = request, rules, table.take(at), slices and slices.take(at)
            part = None if is_declared and not request.hints.probability else _of_columns(*given)
            part = _of_any_layout(*given, is_declared) if part is None and at.size else part
            whole = whole if part is None else with_rows(whole, at, part)
    return whole


def _of_columns(
    request: Request, rules: list[Rule], table: Table, slices: Coded | None
) -> Decisions | None:
    """Decide on columns of plain numbers; None if the table is laid out in another way."""
    rule, titles = rules[0], [column.name for column in table.columns]
    found, scale = request.plain_columns(rules, titles)
    columns = [_column(table, title) for title in found]
    is_many = "label" in rule and request.label is None
    nested = any(c.shape not in ("number", "text", "empty") for c in columns)
    inverted = rule["type"] != "noul" and len(columns) == 1 and says_wrong(columns[0])
    if not columns or scale is None or nested or inverted:
        return None
    numbers = np.column_stack([column.numbers for column in columns])
    if scale == "percent" and columns[0].sample.strings.str.contains("%").any():
        scale = "probability"
    if is_many:
        return arrays.of_each_label(rules, numbers, scale, slices)
    answers = None
    named_so = (title for title in titles if name_key(title) in names.PREDICTED)
    rivals = (t for t in named_so if t not in found and not _column(table, t).fractional)
    if title := request.answer_column(titles) or next(rivals, None):
        labels, options = _column(table, title).labels, Options(rule.get("options", rule["classes"]))
        are_places = all(name.isdecimal() and options.find(name) < 0 for name in labels.names)
        if labels.names and are_places and len(columns) > 1:
            return None
        answers = Coded([*map(options.spelling, labels.names), None], labels.codes)
    numbers = as_probabilities(numbers[:, 0] if len(columns) == 1 else numbers, scale)
    return arrays.of_numbers(rule, numbers, answers, slices)


def _of_any_layout(
    request: Request, rules: list[Rule], table: Table, slices: Coded | None, is_declared: bool
) -> Decisions:
    rule, hints, made = rules[0], request.hints, request.content.get("input", {})
    titles, yes_no = [column.name for column in table.columns], rule["type"] == "noul"
    if "label" in rule and request.label is None:
        from trueplumb.predictions.multilabel.scores import scores_for

        numbers = scores_for(table, hints, [rule["label"] for rule in rules])
        return arrays.of_each_label(rules, numbers, "probability", slices)
    classes = rule.get("options", rule["classes"])
    hints = replace(hints, predicted=request.answer_column(titles))
    found, scale = request.plain_columns(rules, titles)
    if found and found == made.get("columns") and not is_declared:
        scale, order = None if scale == "log probability" else scale, classes if found[1:] else ()
        hints = replace(hints, probability=tuple(found), classes=tuple(order), scale=scale)
    if yes_no and not (is_declared and Options(rule["classes"]).yes() == 1):
        hints = replace(hints, positive=rule["classes"][1])
    sliced = table.find(request.slice if isinstance(request.slice, str) else _by(rule))
    kept = [c for c in table.columns if c is not sliced or c.key in names.PREDICTED | names.TYPE]
    rows, reading = read_unlabelled(replace(table, columns=kept, unread=[]), hints, classes)
    if ((rows.type == QUESTION_TYPES.index("noul")) != yes_no).any():
        raise table.error(
            f"it is not laid out as the rows that made the policy. {reading.description} Give "
            f"the same columns, or name them with {named('probability')}."
        )
    whole, at = undecided(rule, len(table)), np.searchsorted(table.lines, rows.line)
    whole.problem[:] = "It has no prediction."
    for aside in reading.set_aside:
        whole.problem[table.lines == aside.line] = _sentence(aside.cause)
    return with_rows(whole, at, of_predictions(rule, rows, slices and slices.take(at)))


def _by(rule: Rule) -> str | None:
    return rule.get("per", {}).get("by")  # type: ignore[no-any-return]


def _slices(request: Request, rule: Rule, table: Table) -> Coded | None:
    if (by := _by(rule)) is None:
        if request.slice is not None:
            raise UsageError(
                f"This policy has no threshold by a column. Leave out {named('slice')}."
            )
        return None
    if isinstance(request.slice, Coded):
        return request.slice
    titles = [column.name for column in table.columns]
    if (title := _among(titles, request.slice or by)) is None:
        raise table.error(
            f"the policy has a threshold for each {quoted(by)}, and there is no column "
            f"{quoted(request.slice or by)}. {table.listing()} Name it with {named('slice')}."
        )
    column = _column(table, title)
    if (ends := rule["per"].get("ends")) and column.shape == "number":
        places = np.where(np.isfinite(column.numbers), np.searchsorted(ends, column.numbers), -1)
        return Coded([*rule["per"]["names"], None], places)
    return Coded([*column.labels.names, None], column.labels.codes)


def _column(table: Table, title: str) -> Column:
    exact = [column for column in table.columns if column.name == title]
    return exact[0] if exact else table.column(title)


def _among(titles: Sequence[str], name: str) -> str | None:
    alike = (title for title in titles if name_key(title) == name_key(name) != "")
    return name if name in titles else next(alike, None)


def _by_class(titles: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Find the one set of columns named for all the classes, as `p_cat, p_dog` or `cat, dog` are.

    A bare name may be that of the true labels, so it counts last, and never alone.
    """
    options = Options([name_key(name) for name in classes])
    sets: dict[str, dict[int, str]] = defaultdict(dict)
    for title in titles:
        words = name_key(title).split("_")
        cuts = [(words[:at], words[at:]) for at in (1, 2)] + [(words[-1:], words[:-1])]
        for affix, rest in cuts:
            if set(affix) <= _FILLER and (at := options.find("_".join(rest))) >= 0:
                sets["_".join(affix)].setdefault(at, title)
    whole = [own for own in sets.values() if len(own) == len(classes)]
    if whole or len(classes) < 2:
        return [whole[0][at] for at in range(len(classes))] if len(whole) == 1 else []
    places = list(map(Options(titles).find, classes))
    return [titles[at] for at in places] if min(places) >= 0 else []


def _sentence(cause: str) -> str:
    return f"{cause[:1].upper()}{cause[1:]}."


def as_columns(decisions: Decisions) -> list[pl.Series]:
    """Return each field that the policy has a rule for, with a column for each class or label."""
    columns = []
    for name, values in vars(decisions).items():
        if name == "labels" and values:
            kept = ("answer", "act", "flag", "cheapest", "set")
            for label, own in values.items():
                columns += [c.alias(f"{c.name}_{label}") for c in as_columns(own) if c.name in kept]
        elif isinstance(values, dict):
            prefix = "p" if name == "probabilities" else "flag"
            columns += [_series(f"{prefix}_{key}", own) for key, own in values.items()]
        elif values is not None and not (decisions.labels and name.endswith("answer")):
            columns.append(_series(name, values))
    return sorted(columns, key=lambda column: column.name == "problem")


def _series(name: str, values: Any) -> pl.Series:
    if name == "set":
        sets = arrays.coded(values, len(values), name)
        return pl.Series(name, [s and list(s) for s in sets.values], pl.List(pl.String))[sets.codes]
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values, nan_to_null=True)
