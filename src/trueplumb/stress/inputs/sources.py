"""Tell what a run is given: a task, or files in one of the layouts."""

import difflib
import os
from pathlib import Path

from trueplumb.errors import InputError, UsageError
from trueplumb.files.arrays import is_frame
from trueplumb.files.file import STANDARD_INPUT, read_file
from trueplumb.files.table import Reading
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import read_task
from trueplumb.stress.inputs import manifest, predictions, table
from trueplumb.stress.inputs.layout import OF_A_TABLE, Input, Source
from trueplumb.stress.inputs.sample import USUAL_ITEMS, generated
from trueplumb.stress.options import Change, StressOptions

# The first that `fits(inputs)` is to `read(inputs, options)`.
LAYOUTS = (predictions, manifest, table)


def read_sources(options: StressOptions) -> Source | predictions.Predictions:
    """Read the items to ask, or the answers that were given already."""
    opened = [*map(_opened, options.sources), *filter(None, [options.task])]
    tables = [own.source for own in map(Change.of, options.change) if not own.is_function]
    opened = opened or [_opened(own if is_frame(own) else os.fspath(own)) for own in tables[:1]]
    inputs = [each for each in opened if isinstance(each, Input)]
    if not opened:
        raise UsageError(f"Give a file, or choose a task: {', '.join(TASKS)}.")
    if len(opened) == 1 and isinstance(opened[0], str):
        return _generated(opened[0], options)
    layout = next((layout for layout in LAYOUTS if inputs == opened and layout.fits(inputs)), None)
    if layout is None:
        raise UsageError("Name one task or one file. Only files of predictions go together.")
    options.refuse(["tier"], "is for generated tasks, and not for files")
    source: Source | predictions.Predictions = layout.read(inputs, options)
    return source


def _opened(source: object) -> Input | str:
    """Read a file, whose name may be a slip for a task's. A task stays as it is."""
    if not isinstance(source, str):
        return Input(source)
    if source in TASKS and not Path(source).is_file():
        return source
    if source != STANDARD_INPUT and not Path(source).exists() and not Path(source).suffix:
        close = difflib.get_close_matches(source, TASKS, n=1, cutoff=0.5)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(
            f"{source}: there is no such file or task.{hint} The tasks are {', '.join(TASKS)}."
        )
    return Input(read_file(source))


def _generated(task: str, options: StressOptions) -> Source:
    options.refuse(OF_A_TABLE, f"describes a table of texts, but {task} is generated")
    tier = options.tier or "plain"
    items = generated(task, options.limit or USUAL_ITEMS, options)
    description = f"Generated, in the {tier} tier, with seed {options.seed}."
    reading = Reading(source=task, unit="item", description=description)
    costs = read_task(task, tier).costs()
    return Source(items, reading, costs, without_shortcuts=tier == "policy", task=task)
