"""Find the labelling that some options go on with, and what they bring to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from trueplumb.calibration.label.events import Event
from trueplumb.calibration.label.pool import Pool
from trueplumb.calibration.label.run.options import OF_LABELS, LabelOptions
from trueplumb.calibration.label.run.plan import (
    NAME,
    as_stored,
    plan_of_judge,
    plan_of_predictions,
)
from trueplumb.calibration.label.run.sheets import Sheet, digest_of, sheet_in
from trueplumb.calibration.label.run.subject import Task
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.plan import Plan
from trueplumb.files.file import STANDARD_INPUT, open_file
from trueplumb.files.workbook import is_workbook
from trueplumb.models.lineup import Lineup
from trueplumb.models.specs import read_lineup
from trueplumb.runs.history import ARCHIVE, bundles_in, find_run
from trueplumb.spelling import named


@dataclass
class Lookup:
    """With no `bundle`, the `plan` is to begin one. `known` labels came with the predictions."""

    plan: Plan
    bundle: Bundle | None = None
    sheets: list[Sheet] = field(default_factory=list)
    known: Event | None = None


def look_up(options: LabelOptions) -> Lookup:
    """Read as little as will tell the labelling: a run's name, a file's hash, or else its rows."""
    run, labels = _run_named(options), options.labels
    file = None if run or not Path(options.file).is_file() else open_file(options.file)
    # A sheet's name is that in the predictions, unless they are no workbook.
    of_labels = None if file and is_workbook(file) else options.sheet
    handed = labels and Path(labels).is_file() and sheet_in(open_file(labels), of_labels)
    sheets = [handed] if handed else []
    if handed:
        options = options.without(*OF_LABELS, *(["sheet"] if of_labels else []))
    digest = digest_of(file) if file else None
    given, brings = as_stored(options), bool(options.among(*OF_LABELS))
    if run and run.record().instrument == NAME:
        return _of_run(run, options, sheets)
    if digest and not brings:
        same = _latest(options, lambda t: t.file == digest and _holds(t, given))
        if same is not None:
            return Lookup(same.plan(), same, sheets)
    if file and (sheet := sheet_in(file, options.sheet)):
        options = options.without("gold", "sheet")
        return _of_run(run_of(sheet, options.results), options, [sheet, *sheets])
    plan = plan_of_judge(options, run) if run else plan_of_predictions(options, digest)
    rows = Task.in_plan(plan.record).rows
    if (same := _latest(options, lambda task: task.rows == rows)) is None:
        for sheet in sheets:
            raise other_labelling(sheet, options.results)
        return Lookup(plan)
    _require_same_reading(same, options)
    return Lookup(same.plan(), same, sheets, None if run else Pool.from_files(plan.inputs).known)


def _run_named(options: LabelOptions) -> Bundle | None:
    path = Path(options.file)
    is_dated = options.file[:1].isdigit() and not path.suffix
    is_named = options.file == "latest" or is_dated or (options.results / path).is_dir()
    if (path / PLAN_FILE).is_file():
        run = Bundle(path)
    elif is_named and not path.exists() and options.file != STANDARD_INPUT:
        run = find_run(options.file, options.results, (NAME, "judge"))
    else:
        return None
    if (instrument := run.record().instrument) not in (NAME, "judge"):
        raise UsageError(
            f"{options.file}: it is a {instrument} run. Name a file of predictions, a labelling or "
            "a judge's run."
        )
    return run


def _of_run(run: Bundle, options: LabelOptions, sheets: list[Sheet]) -> Lookup:
    for name in options.among("new", *OF_LABELS):
        what = "the predictions" if name == "new" else "a sheet that it wrote, or the predictions"
        raise UsageError(f"{run.name} is a labelling that has begun. {named(name)} needs {what}.")
    if not _has_labeller(plan := run.plan(), options):
        model = next(iter(plan.record.settings["models"]), None)
        how = f"Give {named('model', model)} again." if model else f"Leave out {named('model')}."
        raise UsageError(f"{run.name} is labelled by {model or 'people'}. {how}")
    _require_same_reading(run, options)
    return Lookup(plan, run, sheets)


def _holds(task: Task, given: dict[str, object]) -> bool:
    return all(task.options.get(name) == value for name, value in given.items())


def _require_same_reading(run: Bundle, options: LabelOptions) -> None:
    task, defaults = Task.in_plan(run.record()), LabelOptions().model_dump(mode="json")
    for name, value in as_stored(options).items():
        if name not in ("sheet", "strict") and task.options.get(name, defaults[name]) != value:
            raise UsageError(
                f"These rows are being labelled in {run.name}, which began with another "
                f"{named(name)}. Leave that out, or begin anew with {named('new', True)}."
            )


def _has_labeller(plan: Plan, options: LabelOptions) -> bool:
    """A model's name in a bundle proves nothing, so all the rest of it must be the same."""
    if options.model is None:
        return not plan.record.settings["models"]
    return Lineup.of(plan).to_files() == read_lineup([options.model], options.placement).to_files()


def _labellings(results: Path) -> list[tuple[Bundle, Task]]:
    """Return the labellings in a folder, the latest first."""
    found = []
    for bundle in reversed(bundles_in(results)):
        with suppress(InputError, OSError):
            if (record := bundle.record()).instrument == NAME:
                found.append((bundle, Task.in_plan(record)))
    return found


def _latest(options: LabelOptions, fits: Callable[[Task], bool]) -> Bundle | None:
    if options.new or options.no_save:
        return None
    runs = (bundle for bundle, task in _labellings(options.results) if fits(task))
    return next((run for run in runs if _has_labeller(run.plan(checked=False), options)), None)


def run_of(sheet: Sheet, results: Path) -> Bundle:
    """Find the labelling that handed a sheet out."""
    for bundle, task in (*_labellings(results), *_labellings(results / ARCHIVE)):
        if task.mark == sheet.mark:
            return bundle
    raise sheet.table.error(
        f"it is a sheet of a labelling that is not in {results}. Give its folder with "
        f"{named('results', 'DIR')}."
    )


def other_labelling(sheet: Sheet, results: Path) -> InputError:
    """Build the error for a sheet that was handed to the wrong labelling."""
    run = run_of(sheet, results)
    return sheet.table.error(
        f"it is a sheet of another labelling, that of {run.record().subject} in {run.name}. To add "
        "it to that one, give the sheet alone, in place of the predictions."
    )
