"""What a policy decides on each row of a table, in any layout and with no true labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.errors import InputError, UsageError
from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column
from trueplumb.files.labels import Options
from trueplumb.files.table import SetAside, Sieve, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.policy import Rule
from trueplumb.predictions.declarations import declared_kinds, declared_types
from trueplumb.predictions.multilabel.scores import scores_for
from trueplumb.predictions.probabilities.scale import PLURALS, as_probabilities
from trueplumb.predictions.roles import holds_labels, says_wrong
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.predictions.unlabelled import STAND_IN, read_unlabelled
from trueplumb.production import arrays
from trueplumb.production.decisions import (
    Coded,
    Decisions,
    of_predictions,
    undecided,
    with_rows,
)
from trueplumb.production.request import Request, among
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import NO_ROWS, Ints

_BARE = PROBABILITY_KINDS.index("none")


def of_table(request: Request, table: Table) -> Decisions:
    """Decide on each row by the rule of its type. One that cannot be used is not acted on."""
    every, sieve = request.content["rules"], Sieve(table)
    types = declared_types(sieve)
    is_declared = bool((types != UNKNOWN).any())
    wanted = [request.type] if request.type or not is_declared else [r["type"] for r in every]
    groups = [policy.rules_for(every, own, request.label) for own in dict.fromkeys(wanted)]
    codes = [QUESTION_TYPES.index(rules[0]["type"]) for rules in groups]
    usual = codes[0] if len(codes) == 1 else QUESTION_TYPES.index("choice")
    types = np.where(types == UNKNOWN, usual, types)
    sieve.drop(declared_kinds(sieve) == _BARE, "it has no probability")
    sieve.drop(~np.isin(types, codes), "the policy has no rule for its type of question")
    parts = []
    for rules, code in zip(groups, codes, strict=True):
        if (at := np.flatnonzero((types == code) & sieve.kept)).size or not len(table):
            own = table.take(at)
            given = request, rules, own, _slices(request, rules[0], own)
            part = None if is_declared else _of_columns(*given)
            if part is None and at.size:
                part = _of_any_layout(*given, is_declared=is_declared)
            parts += [] if part is None else [(at, part)]
    if len(parts) == 1 and parts[0][0].size == len(table):
        return parts[0][1]
    whole = undecided(groups[0][0] if len(groups) == 1 else None, len(table))
    for at, part in parts:
        whole = with_rows(whole, at, part)
    return with_problems(whole, table, list(sieve.set_aside.values()))


def with_problems(decisions: Decisions, table: Table, rows: list[SetAside]) -> Decisions:
    """Say why each of these rows could not be used."""
    places = np.searchsorted(table.lines, [row.line for row in rows])
    decisions.problem[places] = [f"{row.cause[:1].upper()}{row.cause[1:]}." for row in rows]
    return decisions


def with_unread(table: Table, lines: Ints = NO_ROWS) -> Table:
    """Give each broken line an empty row in its place, so that the rows still match the file's."""
    lines = np.union1d(np.union1d(lines, table.lines), [row.line for row in table.unread]).astype(
        np.int64
    )
    if lines.size == len(table):
        return table
    places = pl.Series(np.searchsorted(table.lines, lines)).set(
        pl.Series(~np.isin(lines, table.lines)), None
    )
    columns = [replace(column, values=column.values.gather(places)) for column in table.columns]
    return replace(table, columns=columns, lines=lines)


def _of_columns(
    request: Request, rules: list[Rule], table: Table, slices: Coded | None
) -> Decisions | None:
    """Decide on columns of plain numbers; None if the table is laid out in another way."""
    rule, titles = rules[0], [column.name for column in table.columns]
    found, scale = request.numbers(rules, titles)
    columns = [_column(table, title) for title in found]
    if scale is None or any(c.shape in (*NUMBERS_IN_CELLS, "map", "text_list") for c in columns):
        return None
    if rule["type"] != "noul" and len(columns) == 1 and says_wrong(columns[0]):
        return None
    numbers = np.array([column.numbers for column in columns]).T
    if scale == "percent" and columns[0].sample.strings.str.contains("%").any():
        scale = "probability"
    read = f"{PLURALS[scale]} in {listed(map(quoted, found), most=4)}"
    if request.is_of_labels(rules):
        request.notes.append(read)
        return arrays.of_each_label(rules, numbers, scale, slices)
    answers, others = None, (c for c in table.columns if c not in columns)
    called = (c.name for c in others if c.key in names.PREDICTED and holds_labels(c))
    if title := request.answers(titles) or next(called, None):
        labels, options = (
            _column(table, title).labels,
            Options(policy.offered(rule)),
        )
        are_places = all(name.isdecimal() and options.find(name) < 0 for name in labels.names)
        if labels.names and are_places and len(columns) > 1:
            return None
        answers = Coded([*map(options.spelling, labels.names), None], labels.codes)
    request.notes.append(read + (f", predicted label in {quoted(title)}" if title else ""))
    numbers = as_probabilities(numbers[:, 0] if len(columns) == 1 else numbers, scale)
    return arrays.of_numbers(rule, numbers, answers, slices)


def _of_any_layout(
    request: Request, rules: list[Rule], table: Table, slices: Coded | None, *, is_declared: bool
) -> Decisions:
    rule, titles = rules[0], [column.name for column in table.columns]
    classes, yes_no = policy.offered(rule), rule["type"] == "noul"
    hints = replace(request.hints, predicted=request.answers(titles))
    found, scale = request.numbers(rules, titles)
    if found and found == request.made_from["columns"] and not (is_declared or table.tool):
        hints = replace(
            hints, probability=tuple(found), classes=tuple(classes if found[1:] else ())
        )
        hints = replace(hints, scale=None if scale == "log probability" else scale)
    if request.is_of_labels(rules):
        numbers = scores_for(table, replace(hints, classes=()), [own["label"] for own in rules])
        return arrays.of_each_label(rules, numbers, "probability", slices)
    if yes_no and not (is_declared and Options(classes).yes() == 1):
        hints = replace(hints, positive=rule["classes"][1])
    sliced = table.find(_slice_title(request, rule))
    kept = [c for c in table.columns if c is not sliced or c.key in names.PREDICTED | names.TYPE]
    try:
        rows, reading = read_unlabelled(replace(table, columns=kept, unread=[]), hints, classes)
    except InputError as error:
        if "the positive class" not in str(error):
            raise
        lacking = f"the policy needs the probability of {quoted(hints.positive)}"
        raise table.error(f"{lacking}. {table.listing()} Add it.") from None
    used = (f"{role} in {quoted(name)}" for name, role in reading.roles.items() if name != STAND_IN)
    request.notes.append(read := listed(used, most=5))
    if ((rows.type == QUESTION_TYPES.index("noul")) != yes_no).any() or (rows.kind == _BARE).any():
        raise table.error(
            f"it is not laid out as the rows that made the policy: it has "
            f"{read or 'no probabilities'}. Give the same columns, or name the probabilities with "
            f"{named('probability')}."
        )
    at = np.searchsorted(table.lines, rows.line)
    part = of_predictions(rule, rows, slices and slices.take(at))
    whole = with_rows(undecided(rule, len(table)), at, part)
    return with_problems(whole, table, reading.set_aside)


def _slice_title(request: Request, rule: Rule) -> str | None:
    return request.slice if isinstance(request.slice, str) else policy.sliced_by(rule)


def _slices(request: Request, rule: Rule, table: Table) -> Coded | None:
    if (by := policy.sliced_by(rule)) is None:
        if request.slice is None or any(map(policy.sliced_by, request.content["rules"])):
            return None
        raise UsageError(
            f"This policy has no threshold for each slice. Leave out {named('slice')}."
        )
    if isinstance(request.slice, Coded):
        return request.slice.take(table.lines)
    if (title := among([column.name for column in table.columns], request.slice or by)) is None:
        raise table.error(
            f"the policy has a threshold for each {quoted(by)}, and there is no column "
            f"{quoted(request.slice or by)}. {table.listing()} Name it with {named('slice')}."
        )
    column = _column(table, title)
    if ends := rule["per"].get("ends"):
        # Only the cells that hold no number are read one by one.
        places, odd = (
            np.searchsorted(ends, column.numbers),
            np.flatnonzero(~np.isfinite(column.numbers)),
        )
        cells = arrays.coded(column.take(odd).strings, odd.size, "slice")
        places[odd] = len(ends) + 1 + cells.codes
        slices = Coded([*rule["per"]["names"], *cells.values], places)
    else:
        slices = Coded([*column.labels.names, None], column.labels.codes)
    request.cautions.extend(_unseen(rule, slices, title))
    return slices


def _unseen(rule: Rule, slices: Coded, title: str) -> Iterator[str]:
    """Say how many rows are in slices that the policy never met."""
    each = (rule["threshold"], rule.get("flag", {}).get("yes_from"))
    met = [name for by_slice in each if isinstance(by_slice, dict) for name in by_slice]
    is_new = slices.mapped(
        lambda v: policy.place(met, policy.slice_name(rule, None, v)) is None, bool
    )
    if met and is_new.any():
        first = slices.values[slices.codes[is_new.argmax()]]
        yield (
            f"Not acted on, as the policy has no threshold for their {quoted(title)}: "
            f"{counted(int(is_new.sum()), 'row')}. The first has {quoted(first or '')}."
        )


def _column(table: Table, title: str) -> Column:
    """A table with no rows has its columns too."""
    exact = [column for column in table.columns if column.name == title]
    return exact[0] if exact else table.column(title)
