"""Several models on the same rows: from runs, from files, or from one file that names them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.inputs import Inputs
from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.sections.answers import about
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.context import MOST_MODELS, SECOND_ANSWER, SECOND_RIGHT, Context
from trueplumb.predictions.pairs import DifferentTruthError, paired, shared_keys
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.rows import BY, GROUP, UNKNOWN, Predictions
from trueplumb.predictions.weights import weighted_alike
from trueplumb.spelling import named
from trueplumb.stats.arrays import Ints


def comparison_plan(runs: Mapping[str, tuple[Plan, Ledger]], settings: MeasureSettings) -> Plan:
    """Plan a comparison of finished runs. It keeps their predictions, and asks no model."""
    sides: dict[str, Predictions] = {}
    readings: dict[str, Reading] = {}
    incomplete: list[str] = []
    for title, (plan, ledger) in runs.items():
        contents = stored.Contents(plan)
        models, reading = contents.sides(ledger), contents.reading
        reading.notes += reading.aside_notes()
        if contents.goals.policy:
            reading.notes.append("Its probabilities are compared as stated, without its policy.")
        incomplete += contents.incomplete
        for model, (rows, tally) in models.items():
            name = title if len(models) == 1 else f"{title}: {model}"
            notes = [*(about(tally, settings.alpha) if tally else []), *reading.notes]
            sides[name], readings[name] = rows, reading.model_copy(update={"notes": notes})
            incomplete += [name] if tally and tally.gates else []
    shared, reading = joined(sides, readings, " and ".join(runs))
    old, first = (next(iter(each.values())) for each in (sides, shared))
    titles = [] if old.context is None else old.context.columns
    lost = [title for title in titles if title.startswith(BY) and first.column(title) is None]
    goals = Goals(no_worse=True, unsliced=sorted(title.removeprefix(BY) for title in lost))
    files = stored.side_files(shared) | stored.reading_files(first, reading)
    choices = {"sides": list(shared), "incomplete": incomplete}
    return stored.frozen(reading.source, files, choices, settings, goals)


def joined(
    sides: Mapping[str, Predictions], readings: Mapping[str, Reading], source: str
) -> tuple[dict[str, Predictions], Reading]:
    """Pair the rows of sides that were read apart, and say how each was read."""
    whose: dict[str, list[str]] = {}
    for name, read in readings.items():
        for note in dict.fromkeys(read.notes):
            whose.setdefault(note, []).append(name)
    notes = [n if len(at) == len(sides) else f"{', '.join(at)}: {n}" for n, at in whose.items()]
    places, how = paired(sides, list(readings.values()))
    notes.append(how)
    shared = weighted_alike(_shared(sides, places))
    context = _one_context(shared, notes)

    first, *others = readings.values()
    description = first.description
    if any(other.description != description for other in others):
        description = " ".join(f"{name}: {read.description}" for name, read in readings.items())
    reading = Reading(source=source, unit=first.unit, description=description, notes=notes)
    return {name: replace(rows, context=context) for name, rows in shared.items()}, reading


def _shared(sides: Mapping[str, Predictions], places: Mapping[str, Ints]) -> dict[str, Predictions]:
    """Keep the rows that all sides have. A side's others may be its mistakes, so they count."""
    return {
        name: rows.take(places[name]).with_unscored(
            rows.take(np.setdiff1d(np.arange(len(rows)), places[name]))
        )
        for name, rows in sides.items()
    }


def _one_context(sides: Mapping[str, Predictions], notes: list[str]) -> pl.DataFrame | None:
    """Keep of the paired rows' contexts only what is true of every side.

    A slice may depend on the model, as one by its answer does, so it is never lent to another.
    """
    held: dict[str, dict[str, pl.Series]] = {}
    for name, rows in sides.items():
        for column in [] if rows.context is None else rows.context.get_columns():
            held.setdefault(column.name, {})[name] = column
    kept = []
    for title, columns in held.items():
        if title == GROUP:
            kept.append(_one_grouping(columns, len(sides), notes))
        elif title.startswith(BY) and (why := _slices_differ(columns, sides)):
            notes.append(f"The slices by {quoted(title.removeprefix(BY))} are left out: {why}.")
        elif title not in (SECOND_ANSWER, SECOND_RIGHT):
            kept.append(next(iter(columns.values())))
    return pl.DataFrame(kept) if kept else None


def _slices_differ(columns: Mapping[str, pl.Series], sides: Iterable[str]) -> str | None:
    if lacking := [name for name in sides if name not in columns]:
        return f"{listed(lacking)} was not run with that {named('by')}"
    (first, ours), *others = columns.items()
    for other, theirs in others:
        if differing := int((ours.cast(pl.String) != theirs.cast(pl.String)).sum()):
            return f"{first} and {other} put {counted(differing, 'row')} in different ones"
    return None


def _one_grouping(groups: Mapping[str, pl.Series], sides: int, notes: list[str]) -> pl.Series:
    """Rows that depend on one another do so for every model, so any side's groups bind them all."""
    (first, ours), *others = groups.items()
    for other, theirs in others:
        pairs = pl.DataFrame({"ours": ours, "theirs": theirs}).n_unique()
        if not pairs == ours.n_unique() == theirs.n_unique():
            raise InputError(
                f"{first} and {other} put the same rows into different groups, and a paired test "
                "needs one grouping. Give both the same, or give it to only one."
            )
    if len(groups) < sides:
        notes.append(f"The groups of {first} are used for every model.")
    return ours


def model_column(table: Table) -> Column | None:
    """Return the column that says which of several models answered each row, if there is one."""
    column = next((c for c in table.columns if c.key in names.MODEL), None)
    return column if column and 1 < len(column.labels.names) <= MOST_MODELS else None


def sides_in(inputs: Inputs) -> tuple[dict[str, Predictions], Reading] | None:
    """Read a table whose `model` column shows several models answering the same rows."""
    table, whole, context = inputs.table, inputs.whole, inputs.context
    if (column := model_column(table)) is None or -1 in column.labels.codes:
        return None
    sides, readings = {}, []
    try:
        for at, name in enumerate(column.labels.names):
            member = np.flatnonzero(column.labels.codes == at)
            rows, reading = read_predictions(table.take(member), inputs.hints)
            # A column such as a file's name tells rows apart only within one model's.
            sides[name] = context.attached(rows, whole.take(member), reading)
            readings.append(reading)
        places, how = paired(sides)
    except DifferentTruthError:
        raise
    except InputError:
        return None
    shared = _shared(sides, places)
    first = next(iter(shared.values()))
    labelled = first.truths is not None or (first.gold != UNKNOWN).all()
    recognised = labelled or shared_keys([*sides.values()])
    if not recognised or 2 * len(first) < max(map(len, sides.values())):
        return None
    _require_one_context(shared, whole, context)
    shared = weighted_alike(shared)
    notes = dict.fromkeys(note for read in readings for note in read.notes)
    reading = readings[0]
    reading.notes = [*notes, f"Each model in {quoted(column.name)} is measured on its own.", how]
    reading.set_aside = list({row.line: row for r in readings for row in r.set_aside}.values())
    kept = inputs.sampled(len(first), reading)
    return {n: replace(s, context=first.context).take(kept) for n, s in shared.items()}, reading


def _require_one_context(sides: Mapping[str, Predictions], whole: Table, context: Context) -> None:
    """Paired rows share their slices and groups, so every model's rows must state the same."""
    places = {name: np.searchsorted(whole.lines, rows.line) for name, rows in sides.items()}
    (first, ours), *others = places.items()
    for column in (whole.column(name) for name in (*context.by, context.group) if name):
        for other, theirs in others:
            if (differ := column.labels.codes[ours] != column.labels.codes[theirs]).any():
                one, two = ours[differ.argmax()], theirs[differ.argmax()]
                raise whole.error(
                    f"{quoted(column.name)} is {quoted(column.cell(one))} for {quoted(first)} on "
                    f"{whole.unit} {whole.lines[one]}, and {quoted(column.cell(two))} for "
                    f"{quoted(other)} on {whole.unit} {whole.lines[two]}, though these are paired "
                    'as one row. If they are different rows, give each row an "id". If the column '
                    "depends on the model, measure each model in a file of its own."
                )
