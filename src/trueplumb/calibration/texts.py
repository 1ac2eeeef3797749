"""Read the texts that models are to answer, and the examples that they may learn from."""

from trueplumb.calibration.job import Job
from trueplumb.errors import UsageError
from trueplumb.tables.examples import read_examples
from trueplumb.tables.hints import Hints
from trueplumb.tables.labelled import LabelledRow, read_labelled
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
    examples = read_examples(job.examples, rows, job.hints, stated, reading, strict=job.strict)
    return rows, examples, reading
