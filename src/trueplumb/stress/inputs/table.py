"""Items from any table of texts and labels: one for each row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from trueplumb.files.reader import read_table
from trueplumb.predictions.context import Context
from trueplumb.predictions.groups import groups_of
from trueplumb.predictions.label_file import with_true_labels
from trueplumb.predictions.question_file import read_question_file
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.texts import read_examples, read_labelled
from trueplumb.questions import Example
from trueplumb.spelling import named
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
    whole, hints = with_true_labels(table, options)
    table = Context(group=options.group).hidden_from(whole, hints)
    if (text := find_roles(table, hints).text) is None:
        raise table.error(
            f"it holds no texts to vary. {table.listing()} Name them with "
            f"{named('text', 'COLUMN')}, or measure predictions with `trueplumb calibration`."
        )
    rows, reading = read_labelled(table, hints, stated)
    several, items = len({row.question.type for row in rows}) > 1, []
    for row in rows:
        name: str = row.question.type if several else "label"
        questions = {name: Labelled(question=row.question, gold=row.gold)}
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
    return Source(items, reading, examples=examples, by_text=by_text)
