"""Several models on the same rows: from runs, from files, or from one file that names them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.sides import sides_of
from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.measures.asks import Asks
from trueplumb.measures.settings import MeasureSettings
from trueplumb.phrases import counted, quoted
from trueplumb.tables import names
from trueplumb.tables.context import GROUP, SECOND_ANSWER, SECOND_RIGHT, Context
from trueplumb.tables.hints import Hints
from trueplumb.tables.pairing import DifferentTruthError, keyed, paired
from trueplumb.tables.predictions import UNKNOWN, Predictions
from trueplumb.tables.read_predictions import read_predictions
from trueplumb.tables.table import Reading, Table

_MOST_MODELS = 12


def aligned(sides: Mapping[str, Predictions], reading: Reading) -> dict[str, Predictions]:
    """Cut the sides down to the rows that they share, in one order, and note how."""
    places, how = paired(sides)
    reading.notes.append(how)
    found = {name: rows.take(places[name]) for name, rows in sides.items()}
    # Groups that any side declares bind the rows of them all.
    contexts = [rows.context for rows in found.values() if rows.context is not None]
    context = next((c for c in contexts if GROUP in c.columns), next(iter(contexts), None))
    return {name: replace(rows, context=context) for name, rows in found.items()}


def comparison_plan(runs: Mapping[str, tuple[Plan, Ledger]], settings: MeasureSettings) -> Plan:
    """Plan a comparison of finished runs. It keeps their predictions, and asks no model."""
    sides: dict[str, Predictions] = {}
    read_as, notes = [], []
    for title, (plan, ledger) in runs.items():
        own, reading = sides_of(plan, ledger), stored.reading_of(plan)
        for name, side in own.items():
            sides[title if len(own) == 1 else f"{title}: {name}"] = side.rows
            said = [side.about[0].text, *side.about[1].details["notes"]] if side.about else []
            notes += [f"{title}: {note}" for note in said]
        read_as.append(f"{title}: {reading.description}")
        notes += [f"{title}: {note}" for note in reading.notes]
        if reading.set_aside:
            first = reading.refusal(reading.set_aside[0])
            notes.append(f"{counted(len(reading.set_aside), 'row')} set aside. First, {first}")
        if stored.choices_of(plan)[1].policy:
            notes.append(f"{title}: its probabilities are compared as stated, without its policy.")
    same = len({line.partition(": Read")[2] for line in read_as}) == 1
    reading = Reading(
        source=" and ".join(runs),
        unit=reading.unit,
        description=reading.description if same else " ".join(read_as),
        notes=notes,
    )
    sides = aligned(sides, reading)
    context = next(iter(sides.values())).context
    if context is not None:
        context = context.drop(SECOND_ANSWER, SECOND_RIGHT, strict=False)
    files = stored.side_files(sides)
    return stored.frozen(files, reading, context, settings, Asks(), sides=list(sides))


def sides_in(
    table: Table, whole: Table, hints: Hints, context: Context
) -> tuple[dict[str, Predictions], Reading] | None:
    """Read a table whose `model` column shows several models answering the same rows."""
    column = next((c for c in table.columns if c.key in names.MODEL), None)
    if column is None or not 1 < len(column.labels.names) <= _MOST_MODELS:
        return None
    if (column.labels.codes < 0).any():
        return None
    sides, readings = {}, []
    try:
        for at, name in enumerate(column.labels.names):
            own = np.flatnonzero(column.labels.codes == at)
            rows, reading = read_predictions(table.take(own), hints)
            # A column such as a file's name tells rows apart only within one model's.
            found = context.read(whole.take(own), rows.line, reading.notes)
            sides[name] = replace(rows, context=found)
            readings.append(reading)
        reading = readings[0].model_copy(
            update={
                "notes": list(dict.fromkeys(note for r in readings for note in r.notes)),
                "set_aside": list({a.line: a for r in readings for a in r.set_aside}.values()),
            }
        )
        reading.notes.append(f"Each model in {quoted(column.name)} is measured on its own.")
        shared = aligned(sides, reading)
    except DifferentTruthError:
        raise
    except InputError:
        return None
    first = next(iter(shared.values()))
    recognised = (first.gold != UNKNOWN).all() or keyed(sides)
    if not recognised or 2 * len(first) < max(map(len, sides.values())):
        return None
    _require_one_context(shared, whole, context)
    return shared, reading


def _require_one_context(sides: Mapping[str, Predictions], whole: Table, context: Context) -> None:
    """Paired rows share their slices and groups, so every model's rows must state the same."""
    for column in (whole.column(name) for name in (*context.by, context.group) if name is not None):
        places = {name: np.searchsorted(whole.lines, rows.line) for name, rows in sides.items()}
        (first, ours), *others = places.items()
        for other, theirs in others:
            differ = column.labels.codes[ours] != column.labels.codes[theirs]
            if differ.any():
                one, two = ours[differ.argmax()], theirs[differ.argmax()]
                raise whole.error(
                    f"{quoted(column.name)} is {quoted(column.cell(one))} for {quoted(first)} on "
                    f"{whole.unit} {whole.lines[one]}, and {quoted(column.cell(two))} for "
                    f"{quoted(other)} on {whole.unit} {whole.lines[two]}, though these are paired "
                    'as one row. If they are different rows, give each row an "id". If the column '
                    "depends on the model, measure each model in a file of its own."
                )


def second_answers(
    rows: Predictions, second: Predictions, source: str, notes: list[str]
) -> list[pl.Series]:
    """Return a second model's answer to each of the rows, as columns of their context."""
    places, how = paired({"the measured file": rows, f"{source} (--escalate-to)": second})
    ours, theirs = places.values()
    if ours.size < len(rows):
        line = np.setdiff1d(rows.line, rows.line[ours])[0]
        raise InputError(
            f"{source}: it has no usable answer to {counted(len(rows) - ours.size, 'row')} of the "
            f"measured file, starting at {line}. Give the second model's answer to every row."
        )
    notes.append(f"The second model's answers are from {source}. {how}")
    second = second.take(theirs)
    labels, given = second.names(second.predicted)
    answers = pl.Series(SECOND_ANSWER, [*labels, None], pl.String).gather(given)
    return [answers, pl.Series(SECOND_RIGHT, second.correct)]
