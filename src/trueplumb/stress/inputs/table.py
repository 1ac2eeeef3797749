"""Items from any table of texts and labels: one for each row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.files.labels import Options
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.predictions.context import Context
from trueplumb.predictions.groups import groups_of
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.label_file import with_true_labels
from trueplumb.predictions.question_file import QuestionFile, read_question_file
from trueplumb.predictions.roles import Roles, find_roles, holds_labels, share_of
from trueplumb.predictions.texts import LabelledRow, read_examples, read_labelled
from trueplumb.predictions.unlabelled import STAND_IN, with_stand_in, without_stand_in
from trueplumb.questions import Example
from trueplumb.spelling import named
from trueplumb.stress.inputs import pairs
from trueplumb.stress.inputs.layout import Input, Source
from trueplumb.stress.items import Item, Labelled
from trueplumb.stress.options import StressOptions


def fits(inputs: Sequence[Input]) -> bool:
    """Any one file or data frame may be a table."""
    return len(inputs) == 1


def read(inputs: Sequence[Input], options: StressOptions) -> Source:
    """Read the rows, their groups, and any examples for the model to learn from."""
    table = read_table(inputs[0].source, sheet=options.sheet)
    stated = read_question_file(options.question) if options.question else None
    if of_pairs := bool(options.change and pairs.changed_column(table)):
        table, column = pairs.as_items(table, options.text)
        options = options.model_copy(update={"text": column})
    whole, hints = with_true_labels(table, options)
    table = Context(group=options.group).hidden_from(whole, hints)
    if (text := (roles := find_roles(table, hints)).text) is None:
        raise table.error(
            f"it holds no texts to vary. {table.listing()} Name them with "
            f"{named('text', 'COLUMN')}, or measure predictions with `trueplumb calibration`."
        )
    fitted = next((own.classes_ for own in options.model if hasattr(own, "classes_")), ())
    classes = hints.classes or tuple(stated.described if stated else ()) or tuple(map(str, fitted))
    if labelled := _has_labels(roles, classes):
        rows, reading = read_labelled(table, hints, stated)
    else:
        rows, reading = _unlabelled(table, replace(hints, classes=classes), stated)
    if pairs.changed_column(table):
        reading.notes.append(f"If its rows are pairs of texts, give it to {named('change')}.")
    if of_pairs:
        # A text with several pairs is one item.
        rows = list({(repr(row.state), row.gold): row for row in reversed(rows)}.values())[::-1]
    several, items = len({row.question.type for row in rows}) > 1, []
    for row in rows:
        name: str = row.question.type if several else "label"
        questions = {name: Labelled(question=row.question, gold=row.gold if labelled else None)}
        items.append(Item(id=f"{reading.unit} {row.line}", state=row.state, questions=questions))
    # Groups that were found hold the repeated texts already, unless those are objects.
    by_text = bool(options.group) or text.values.dtype == pl.Object
    places = np.searchsorted(whole.lines, [row.line for row in rows])
    texts = None if by_text else whole.column(text.name)
    if groups := groups_of(whole, options.grouping, places, text=texts, taken=reading.roles):
        reading.notes.append(groups.note)
        for item, group in zip(items, groups.codes, strict=True):
            item.cluster = str(group)
    file = options.examples
    taught = read_examples(file, options, rows, stated, reading) if file else ()
    examples = [Example(state=row.state, question=row.question, gold=row.gold) for row in taught]
    return Source(items, reading, examples=examples, by_text=by_text, labelled=labelled)


def _has_labels(roles: Roles, classes: Sequence[str]) -> bool:
    """Where the classes are known, a column under a name of its own must hold some of them."""
    if roles.gold or not classes or roles.options:
        return bool(roles.gold or roles.rest)
    known, columns = Options(classes), filter(holds_labels, roles.rest)
    return any(share_of(column, lambda label: known.find(label) >= 0) > 0.1 for column in columns)


def _unlabelled(
    table: Table, hints: Hints, stated: QuestionFile | None
) -> tuple[list[LabelledRow], Reading]:
    if not hints.classes:
        raise table.error(
            f"it has no true labels. {table.listing()} Name them with {named('gold')} or, if there "
            f"are none, list the options with {named('classes')} or in a {named('question')} file."
        )
    table = with_stand_in(table, STAND_IN, hints.classes)
    rows, reading = read_labelled(table, replace(hints, gold=STAND_IN, unlabelled=True), stated)
    return rows, without_stand_in(reading)
