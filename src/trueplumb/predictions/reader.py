"""Read a table of predictions, in whichever layout it has."""

from dataclasses import replace

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.declarations import declared_kinds, declared_types
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.labels import Options
from trueplumb.predictions.layouts.distributions import read_distributions
from trueplumb.predictions.layouts.layout import Layout, classes_of
from trueplumb.predictions.layouts.logs import plain_columns
from trueplumb.predictions.layouts.one_hot import with_one_label
from trueplumb.predictions.layouts.signs import sign_of_predictions
from trueplumb.predictions.layouts.single import read_answers, read_single
from trueplumb.predictions.layouts.sources import find_source, vendor_confidence
from trueplumb.predictions.roles import Roles, find_roles, words
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant, distinct
from trueplumb.predictions.weights import require_unweighted
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES, QuestionType
from trueplumb.spelling import named

_TYPE_WORDS = {"choice": "choice", "noul": "yes/no", "score": "score", None: "other"}
_NO_PROBABILITY = PROBABILITY_KINDS.index("none")


def holds_predictions(table: Table, hints: Hints) -> bool:
    """Tell a file of predictions from one of texts that a model has yet to answer."""
    roles = find_roles(table, hints)
    if roles.text is None or hints.probability or hints.predicted or hints.correct:
        return True
    if sign_of_predictions(table, hints) is not None:
        return True
    return find_source(table, roles, hints) is not None


def read_predictions(table: Table, hints: Hints) -> tuple[Predictions, Reading]:
    """Return the rows that can be scored, and how they were read.

    Rows of each declared type and kind are read on their own, since their layouts may differ.
    """
    table, hints = with_one_label(plain_columns(table, hints), hints)
    sieve = Sieve(table)
    types, kinds = declared_types(table, sieve), declared_kinds(table, sieve)
    alike = len(distinct(types)) == len(distinct(kinds)) == 1
    group = constant(0, len(table)) if alike else types * (len(PROBABILITY_KINDS) + 1) + kinds
    parts: list[Predictions] = []
    layouts: list[Layout] = []
    errors: list[InputError] = []
    for code in distinct(group if sieve.kept.all() else group[sieve.kept]):
        member = (group == code) & sieve.kept
        rows, first = table if member.all() else table.take(np.flatnonzero(member)), member.argmax()
        try:
            part, layout = _read_group(rows, hints, types[first], kinds[first])
        except InputError as error:
            # A handful of odd rows is set aside; a whole group that is unclear needs an answer.
            if len(rows) >= 0.1 * len(table) and len(rows) > 3:
                raise
            errors.append(error)
            cause, _, mend = str(error).removeprefix(f"{table.name}: ").partition(". ")
            sieve.drop(member, cause, mend)
        else:
            parts.append(part)
            layouts.append(layout)
    if errors and not parts:
        raise errors[0]
    set_aside = [
        *table.unread,
        *table.unanswered,
        *sieve.set_aside,
        *(r for lay in layouts for r in lay.sieve.set_aside),
    ]
    notes = [note for lay in layouts for note in lay.notes]
    reading = Reading(
        source=table.name,
        unit=table.unit,
        description=f"Read as {table.form}: {_described(layouts)}.",
        roles={name: role for layout in layouts for name, role in layout.used.items()},
        notes=list(dict.fromkeys(notes)),
        set_aside=sorted(set_aside, key=lambda row: row.line),
    )
    require_unweighted(table, reading.roles)
    if not sum(map(len, parts)):
        raise reading.nothing_left()
    return Predictions.joined(parts), reading


def _read_group(table: Table, hints: Hints, type_: int, kind: int) -> tuple[Predictions, Layout]:
    undeclared: QuestionType | None = "score" if hints.ordered else None
    declared = undeclared if type_ == UNKNOWN else QUESTION_TYPES[type_]
    roles = find_roles(table, hints)
    if kind == _NO_PROBABILITY:
        layout = Layout(table, roles, hints, declared)
        labelled = [c for c in (layout.roles.gold, layout.roles.predicted) if c]
        classes = classes_of(labelled, layout.notes)
        found = read_answers(layout, np.full(len(table), np.nan), Options(classes))
    elif (located := find_source(table, roles, hints)) is not None:
        source, roles = located
        layout = Layout(table, roles, hints, declared)
        layout.used |= dict.fromkeys((column.name for column in source.columns), "probability")
        found = (read_single if source.layout == "single" else read_distributions)(layout, source)
        signal = vendor_confidence(roles, source)
        if signal is not None and not _restates(signal.numbers, found, layout):
            found = replace(found, signal=signal.numbers)
            layout.used[signal.name] = "ranking signal"
            layout.notes.append(
                f"{quoted(signal.name)} stands beside the probabilities, so it is taken as a "
                "ranking signal: it gets an AUROC and no ECE."
            )
    else:
        for column in roles.rest:
            if column.shape == "text" and words(column) & (
                names.CONFIDENCE_WORDS | {"probability"}
            ):
                commonest = column.labels.counts().most_common(1)[0][0]
                raise table.error(
                    f"{quoted(column.name)} holds mostly words, such as {quoted(commonest)}. "
                    "Write the probability that each stands for, such as 0.9."
                )
        raise table.error(
            f"no probabilities were found. {table.listing()} "
            f"Name them with {named('probability', 'COLUMN')}{_or_ask(table, roles, hints)}."
        )
    return replace(found, kind=constant(kind, len(table))).take(layout.sieve.kept), layout


def _or_ask(table: Table, roles: Roles, hints: Hints) -> str:
    if roles.text is None or (sign := sign_of_predictions(table, hints)) is None:
        how = f"{named('text', 'COLUMN')} and {named('model', 'NAME')}"
        return f", or the texts to put to a model with {how}"
    return (
        f". {quoted(sign.name)} looks like a model's output, so the texts are not put to another "
        f"model unless you name one, as in {named('model', 'embedded')}"
    )


def _restates(signal: np.ndarray, found: Predictions, layout: Layout) -> bool:
    kept = layout.sieve.kept
    return bool(np.allclose(signal[kept], found.probability[kept], atol=1e-6))


def _described(layouts: list[Layout]) -> str:
    """Say what the groups share once, and what sets one apart with its type."""
    shared = (
        [part for part in layouts[0].parts if all(part in lay.parts for lay in layouts)]
        if layouts
        else []
    )
    own = [
        f"{_TYPE_WORDS[lay.declared]} rows: {', '.join(parts)}"
        for lay in layouts
        if (parts := [part for part in lay.parts if part not in shared])
    ]
    return "; ".join(dict.fromkeys(filter(None, [", ".join(shared), *own]))) or "nothing usable"
