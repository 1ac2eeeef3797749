"""Read the texts that models are to answer, and the examples that they may learn from."""

from dataclasses import replace

from trueplumb.calibration.job import Job
from trueplumb.errors import InputError, UsageError
from trueplumb.phrases import counted, listed
from trueplumb.tables.files import read_table
from trueplumb.tables.hints import Hints
from trueplumb.tables.labelled import LabelledRow, read_labelled, state_key
from trueplumb.tables.labels import Options
from trueplumb.tables.question_file import QuestionFile
from trueplumb.tables.table import Reading, Table


def read_texts(
    job: Job, table: Table, hints: Hints, stated: QuestionFile | None
) -> tuple[list[LabelledRow], list[LabelledRow], Reading]:
    """Return the rows to measure, the examples, and how the rows were read."""
    for flag in ("probability", "predicted", "correct", "scale", "positive"):
        if getattr(hints, flag):
            mend = (
                "Name yes and no in a --question file." if flag == "positive" else "Leave it out."
            )
            raise UsageError(
                f"--{flag} describes a file of predictions, but these texts are to be put to a "
                f"model. {mend}"
            )
    rows, reading = read_labelled(table, hints, stated)
    rows = [row for row, kept in zip(rows, job.sampled(len(rows), reading), strict=True) if kept]
    if job.examples is None:
        return rows, [], reading
    return rows, _examples(job, job.examples, rows, stated, reading), reading


def _examples(
    job: Job, source: str, rows: list[LabelledRow], stated: QuestionFile | None, reading: Reading
) -> list[LabelledRow]:
    """Read examples, spelt as the measured rows spell their labels, and never one of those rows."""
    table = read_table(source)
    options = list(
        dict.fromkeys(o for q in dict.fromkeys(r.question for r in rows) for o in q.options)
    )
    hints = Hints(
        gold=job.hints.gold if table.find(job.hints.gold or "") else None,
        text=job.hints.text if table.find(job.hints.text or "") else None,
        classes=tuple(options),
        ordered=job.hints.ordered,
    )
    found, theirs = read_labelled(table, hints, stated)
    if job.strict:
        theirs.require_every_row("--strict")
    if theirs.set_aside:
        first = theirs.refusal(theirs.set_aside[0])
        reading.notes.append(
            f"{counted(len(theirs.set_aside), 'example')} set aside. First, {first}"
        )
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
