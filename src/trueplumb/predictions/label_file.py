"""Labels that are kept in a file of their own: the true ones, or a second model's answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column
from trueplumb.files.labels import Options
from trueplumb.files.reader import read_table
from trueplumb.files.table import SetAside, Table
from trueplumb.options import ColumnOrFile
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.declarations import identifier, require_unweighted, unique_columns
from trueplumb.predictions.hints import NONE, Hints, LabelOptions
from trueplumb.predictions.roles import Roles, find_roles, holds_labels, relabelled, without_ignored
from trueplumb.spelling import named


def with_true_labels(table: Table, options: LabelOptions) -> tuple[Table, Hints]:
    """Return a table, joined to any file of true labels, and the hints for reading it."""
    hints = Hints.of(options)
    if table.find(NONE) is not None and hints.no_probabilities:
        hints = replace(hints, probability=(NONE,), no_probabilities=None)
    source, column = options.labels, hints.gold
    if source is None:
        if options.gold is None or table.find(column) is not None:
            return table, hints
        source, column = _file_and_column(options.gold)
        require_file(table, "gold", replace(options.gold, name=source))
    table, name = with_gold_file(table, read_table(source), column)
    scored = any(c.fractional or c.shape in NUMBERS_IN_CELLS for c in table.columns)
    # The file may tell which answers were right, and not what the truth is.
    added = replace(table.columns[-1], name=name.rpartition(":")[2])
    if scored and find_roles(replace(table, columns=[added]), Hints()).correct is not None:
        return table, replace(hints, gold=None, correct=name)
    return table, replace(hints, gold=name)


def names_a_file(value: ColumnOrFile) -> bool:
    """Say whether an option's value is FILE or FILE:COLUMN."""
    return value.may_be_file and Path(_file_and_column(value)[0]).is_file()


def _file_and_column(value: ColumnOrFile) -> tuple[str, str | None]:
    """Split FILE:COLUMN, unless the whole is the name of a file."""
    name = value.name
    colons = [at for at, character in enumerate(name) if character == ":" and value.may_be_file]
    at = next((at for at in reversed(colons) if Path(name[:at]).is_file()), None)
    return (name, None) if at is None or Path(name).exists() else (name[:at], name[at + 1 :])


def require_file(table: Table, option: str, value: ColumnOrFile) -> None:
    """Refuse an option's value, which is no column, unless it may name a file and does."""
    if not value.may_be_file:
        raise table.error(f"there is no column {quoted(value.name)}. {table.listing()}")
    if not Path(value.name).exists():
        raise table.error(
            f"{named(option).removesuffix('=')} {quoted(value.name)} is neither a column nor a "
            f"file. {table.listing()}"
        )


def with_gold_file(table: Table, labels: Table, column: str | None = None) -> tuple[Table, str]:
    """Add the labels as a column, matched by id or else by position, and return its name."""
    chosen = labels.column(column) if column else _label_column(labels)
    require_unweighted(labels, [chosen.name])
    name = f"{labels.name}:{chosen.name}" if chosen.named else labels.name
    name = name if table.find(name) is None else f"labels of {name}"
    table = _joined(table, labels, chosen, name)
    if not column and (rivals := _rival_labels(labels, chosen)):
        form = f"{table.form}, whose {listed(quoted(c.name) for c in rivals)} was not used"
        table = replace(table, form=f"{form} (to use it, say {_option(labels, rivals[0])})")
    return table, name


def with_answers_file(table: Table, answers: Table, roles: Roles) -> tuple[Table, str]:
    """Add a second model's answers in the same way, or else whether each of them was right."""
    column = roles.predicted or roles.correct or _label_column(answers)
    if column is roles.gold and column.key in names.GOLD[0]:
        raise answers.error(
            f'no answers were found. {answers.listing()} Name their column "predicted".'
        )
    name = "second model correct" if column is roles.correct else "second model's answer"
    return replace(_joined(table, answers, column, name), unanswered=table.unanswered), name


def _joined(table: Table, labels: Table, column: Column, name: str) -> Table:
    """Return the table with the column, and with the labelled rows that it lacks."""
    ours, theirs = _shared_key(table, labels)
    if ours is not None and theirs is not None:
        added, how = [Column.of(name, _by_id(labels, column, ours, theirs))], quoted(ours.name)
        lacking = _unanswered(table, labels, column, ours, theirs)
    else:
        added, how, lacking = [Column(name, _by_position(table, labels, column))], "position", []
        if theirs is not None and table.find(theirs.name) is None:
            # An array has no ids of its own, and these let its run be paired with another.
            added.insert(0, theirs)
    form = f"{table.form}, joined to {labels.name} by {how}"
    return replace(table, columns=[*table.columns, *added], form=form, unanswered=lacking)


def _by_id(labels: Table, column: Column, ours: Column, theirs: Column) -> list[object]:
    first = theirs.strings.str.strip_chars().is_first_distinct().to_numpy()
    for row in np.flatnonzero(~first & ~theirs.blank).tolist():
        again = f"comes again on {labels.unit} {labels.lines[row]}"
        raise labels.error(f"the id {quoted(theirs.cell(row))} {again}. Give each id one label.")
    for broken in (row for row in labels.unread if not row.unlabelled):
        raise _unreadable(labels, broken, "a row would lose its label")
    label_of = dict(zip(relabelled(theirs), column.values.to_list(), strict=True)) | {None: None}
    return [label_of.get(key) for key in relabelled(ours)]


def _unreadable(table: Table, row: SetAside, so: str) -> InputError:
    return table.error(f"{table.unit} {row.line} cannot be read ({row.cause}), so {so}. {row.mend}")


def _by_position(table: Table, labels: Table, column: Column) -> pl.Series:
    for side in (file for file in (table, labels) if file.unread):
        raise _unreadable(side, side.unread[0], "rows and labels cannot be paired by position")
    one_over = not column.named and len(labels) == len(table) + 1 and column.shape == "text"
    # A first label that never comes again is the column's title.
    if one_over and np.count_nonzero(column.labels.codes == column.labels.codes[0]) == 1:
        column = column.take(np.arange(1, len(labels)))
    if len(column) != len(table):
        raise table.error(
            f"it has {len(table):,} rows, but {labels.name} has {len(column):,} labels. "
            "Give one label a row, in the same order."
        )
    return column.values


def _unanswered(
    table: Table, labels: Table, column: Column, ours: Column, theirs: Column
) -> list[SetAside]:
    """Stand in for the labelled rows that the table lacks, as if they followed its last line."""
    present, labelled = set(ours.labels.names), without_ignored(column).labels.codes >= 0
    rows = [at for at, key in enumerate(relabelled(theirs)) if labelled[at] and key not in present]
    last = max([int(table.lines[-1]), *(row.line for row in table.unread)])
    # A line that could not be read is counted already, and may be the row of one of these.
    rows = rows[sum(not row.unlabelled for row in table.unread) :]
    return [
        SetAside(
            line=last + number,
            cause=f"the file ends with no row for the id {quoted(theirs.cell(row))}, which "
            f"{labels.name} labels on {labels.unit} {labels.lines[row]}",
            mend="Add its prediction or, if the model was never asked, delete the label.",
        )
        for number, row in enumerate(rows, 1)
    ]


def _shared_key(table: Table, labels: Table) -> tuple[Column | None, Column | None]:
    ids = identifier(table), identifier(labels)
    if None in ids and len(labels.columns) > 1:
        for theirs in unique_columns(labels):
            ours = table.find(theirs.name)
            if ours and 2 * len({*ours.labels.names} & {*theirs.labels.names}) >= len(table):
                return ours, theirs
    return ids


def _label_column(labels: Table) -> Column:
    if len(labels.columns) == 1:
        return labels.columns[0]
    try:
        roles = find_roles(labels, Hints())
    except InputError:
        # Its advice would name a column of the wrong file.
        candidates = [c for c in labels.columns if any(c.key in tier for tier in names.GOLD)]
    else:
        known = roles.gold or (roles.correct and labels.column(roles.correct.name))
        candidates = [known] if known else roles.unnamed_labels()
    if len(candidates) != 1:
        example = candidates[0] if candidates else labels.columns[-1]
        raise labels.error(
            f"it is not clear where the labels are. {labels.listing()} "
            f"Name their column, as in {_option(labels, example)}."
        )
    return candidates[0]


def _rival_labels(labels: Table, chosen: Column) -> list[Column]:
    """List the other columns that agree with the chosen one on most rows, but not all."""
    classes = Options(chosen.labels.names)
    ours = chosen.labels.mapped(classes.find)
    others = [c for c in labels.columns if holds_labels(c) and c.key not in names.INDEX]
    others = [c for c in others if len(c.sample.labels.names) <= 2 * len(classes.names)]
    return [c for c in others if 0.6 < np.mean(c.labels.mapped(classes.find) == ours) < 1]


def _option(labels: Table, column: Column) -> str:
    return named("gold", f"{labels.name}:{column.name}")
