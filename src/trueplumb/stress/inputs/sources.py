"""Tell what a run is given: a task, a manifest, predictions or, failing those, a table of texts."""

import difflib
from pathlib import Path

from trueplumb.errors import InputError, UsageError
from trueplumb.files.file import STANDARD_INPUT, File, read_file
from trueplumb.files.json_records import Records
from trueplumb.files.reader import read_records, read_table
from trueplumb.files.table import Reading
from trueplumb.runs.options import Labelled
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.inputs import manifest, predictions, table
from trueplumb.stress.inputs.sample import USUAL_ITEMS, Source
from trueplumb.stress.options import StressOptions

_OF_A_TABLE = (*sorted(Labelled.model_fields.keys() - {"strict"}), "question", "examples", "group")
_OF_ASKING = ("model", "tier", "limit", "framings", "reword", "cost_matrix")


def read_sources(options: StressOptions) -> Source | predictions.Predictions:
    """Read the items to ask, or the answers that were given already."""
    opened = [*map(_opened, options.sources), *filter(None, [options.task])]
    if not opened:
        raise UsageError(f"Give a file, or choose a task: {', '.join(TASKS)}.")
    records = [own for own in map(_records, opened) if own is not None]
    if len(records) == len(opened) and all(map(predictions.fits, records)):
        options.refuse(_OF_A_TABLE, "describes a table of texts, but these are predictions")
        options.refuse(_OF_ASKING, "does not apply to predictions, which are scored as they are")
        return predictions.Predictions(records)
    if len(opened) > 1:
        raise UsageError("Name one task or one file. Only files of predictions go together.")
    if isinstance(task := opened[0], str):
        options.refuse(_OF_A_TABLE, f"describes a table of texts, but {task} is generated")
        return _generated(task, options)
    options.refuse(("tier",), "is for generated tasks, and not for files")
    if records and manifest.fits(records[0]):
        why = f"describes a table of texts, but {records[0].name} is a manifest"
        options.refuse(_OF_A_TABLE, why)
        return manifest.read(records[0])
    return table.read(read_table(opened[0], sheet=options.sheet), options)


def _opened(source: object) -> object:
    """Read a file, whose name may be a slip for a task's. A task or a data frame stays as it is."""
    if not isinstance(source, str) or (source in TASKS and not Path(source).is_file()):
        return source
    if source != STANDARD_INPUT and not Path(source).exists() and not Path(source).suffix:
        close = difflib.get_close_matches(source, TASKS, n=1, cutoff=0.5)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(
            f"{source}: there is no such file or task.{hint} The tasks are {', '.join(TASKS)}."
        )
    return read_file(source)


def _records(source: object) -> Records | None:
    is_json = isinstance(source, File) and source.is_json
    return read_records(source, unwrap=lambda record: [record]) if is_json else None


def _generated(task: str, options: StressOptions) -> Source:
    tier = options.tier or "plain"
    made = generate(task, options.limit or USUAL_ITEMS, options.seed, tier)
    for number, item in enumerate(made.items, 1):
        item.id = f"item {number}"
    description = f"Generated, in the {tier} tier, with seed {options.seed}."
    reading = Reading(source=task, unit="item", description=description)
    return Source(made.items, reading, made.costs, without_shortcuts=tier == "policy")
