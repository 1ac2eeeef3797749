"""Read the texts that models are to answer, and the examples that they may learn from."""

from trueplumb.calibration.job import Job
from trueplumb.errors import UsageError
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import quoted
from trueplumb.predictions.examples import read_examples
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.signs import sign_of_predictions
from trueplumb.predictions.question_file import QuestionFile
from trueplumb.predictions.reader import holds_predictions
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.texts import LabelledRow, read_labelled
from trueplumb.predictions.weights import require_unweighted


def asks_a_model(job: Job, table: Table, hints: Hints) -> bool:
    """Say whether to put the texts to a model. Only --model sets a file's own predictions aside."""
    if job.models or not holds_predictions(table, hints):
        return True
    given = {"question": job.question, "examples": job.examples, **job.model_options}
    flag = next((name.replace("_", "-") for name, value in given.items() if value), None)
    if flag is None:
        return False
    if find_roles(table, hints).text is None:
        raise table.error(
            f"--{flag} is for texts that are put to a model, and none were found. "
            f"{table.listing()} Leave it out, or name them with --text COLUMN."
        )
    raise table.error(
        f"it seems to hold a model's predictions, and --{flag} is for texts that are put to a "
        "model. To measure the predictions, leave it out. To measure another model on the texts, "
        "name it, as in --model embedded."
    )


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
    rows, reading = read_labelled(table, hints, stated, every_row=True)
    require_unweighted(table, reading.roles)
    if (sign := sign_of_predictions(table, hints)) is not None:
        reading.notes.append(f"{quoted(sign.name)} is not measured: the texts were asked anew.")
    rows = [row for row, kept in zip(rows, job.sampled(len(rows), reading), strict=True) if kept]
    if job.examples is None:
        return rows, [], reading
    examples = read_examples(job.examples, job.options, rows, stated, reading)
    return rows, examples, reading
