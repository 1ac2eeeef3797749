"""Labelled texts for a model to learn from before it is measured."""

from dataclasses import replace

from trueplumb.errors import InputError
from trueplumb.files.labels import Options
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading
from trueplumb.phrases import counted, listed
from trueplumb.predictions.hints import Hints, LabelOptions
from trueplumb.predictions.question_file import QuestionFile
from trueplumb.predictions.texts import LabelledRow, read_labelled, state_key
from trueplumb.spelling import named


def read_examples(
    source: str,
    given: LabelOptions,
    rows: list[LabelledRow],
    stated: QuestionFile | None,
    reading: Reading,
) -> list[LabelledRow]:
    """Read examples, spelt as the measured rows spell their labels, and never one of those rows."""
    table, said = read_table(source), Hints.of(given)
    options = list(
        dict.fromkeys(o for q in dict.fromkeys(r.question for r in rows) for o in q.options)
    )
    hints = Hints(
        gold=said.gold if table.find(said.gold or "") else None,
        text=said.text if table.find(said.text or "") else None,
        classes=tuple(options),
        ordered=said.ordered,
    )
    found, theirs = read_labelled(table, hints, stated)
    if given.strict:
        theirs.require_every_row(named("strict", True))
    reading.notes += theirs.aside_notes("example")
    measured = {state_key(row.state) for row in rows}
    unseen = [example for example in found if state_key(example.state) not in measured]
    if not unseen:
        raise InputError(
            f"{table.name}: every example is also a row to be measured, so the result would "
            "flatter the model. Give examples that are not in that file."
        )
    if shared := len(found) - len(unseen):
        reading.notes.append(
            f"Left out of learning: {counted(shared, 'example')} whose text is also a measured row."
        )
    finder = Options(options)
    unseen = [
        replace(e, gold=options[at]) if (at := finder.find(e.gold)) >= 0 else e for e in unseen
    ]
    if untaught := sorted(set(options) - {example.gold for example in unseen}):
        reading.notes.append(
            f"No example shows {listed(untaught)}, so the model will seldom say so."
        )
    return unseen
