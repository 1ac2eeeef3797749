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
from trueplumb.predictions.declarations import (
    identifier,
    unique_columns,
    weights_of_labels,
    without_weights,
)
from trueplumb.predictions.hints import NONE, Hints, LabelOptions
from trueplumb.predictions.layouts.named_scores import unbatched
from trueplumb.predictions.layouts.one_hot import with_contests
from trueplumb.predictions.multilabel.columns import (
    given_columns,
    holds_marks,
    pairs_in,
    with_labels_apart,
)
from trueplumb.predictions.multilabel.marks import is_delimited, is_nested
from trueplumb.predictions.multilabel.search import truth_columns
from trueplumb.predictions.roles import Roles, find_roles, holds_labels, relabelled, without_ignored
from trueplumb.spelling import named

_UNORDERED = (
    "A batch's output comes in no fixed order, and the labels were joined by position. Give them "
    "the rows' ids."
)


def with_true_labels(table: Table, options: LabelOptions) -> tuple[Table, Hints]:
    """Return a table, joined to any file of true labels, and the hints for reading it."""
    table, hints = with_labels_apart(with_contests(table)), Hints.of(options)
    if table.find(NONE) is not None and hints.no_probabilities:
        hints = replace(hints, probability=(NONE,), no_probabilities=False)
    source, column = options.labels, hints.gold
    if source is None:
        if options.gold is None or table.find(column) is not None:
            return table, hints
        if column and "," in column and all(map(table.find, column.split(","))):
            return table, hints
        source, column = _file_and_column(options.gold)
        require_file(table, "gold", replace(options.gold, name=source))
    table, labels, hints = (
        unbatched(table),
        _with_lists(read_table(source)),
        replace(hints, gold_in_file=True),
    )
    scored = any(c.fractional or c.shape in NUMBERS_IN_CELLS for c in table.columns)
    marks = _marks_in(table, labels, column, hints)
    weights = weights_of_labels(
        table, labels, marks[0] if marks else _chosen(labels, column), options
    )
    hints = replace(
        hints, labels_weight=None if weights is None else _title(table, labels, weights)
    )
    if marks:
        added = {_title(table, labels, c): c for c in filter(None, [weights, *marks])}
        titles = tuple(added)[-len(marks) :]
        return _joined(table, labels, added, weights), replace(hints, gold=None, marks=titles)
    table, name = with_gold_file(table, labels, column, weights)
    # The file may tell which answers were right, and not what the truth is.
    last = replace(table.columns[-1], name=name.rpartition(":")[2])
    if scored and find_roles(replace(table, columns=[last]), Hints()).correct is not None:
        return table, replace(hints, gold=None, correct=name)
    return table, replace(hints, gold=name)


def _with_lists(labels: Table) -> Table:
    """Gather a line's several labels, where a file has no header: fastText's, or a matrix's."""
    first, *others = labels.columns
    if not others or any(column.named for column in labels.columns):
        return labels
    if first.cell(0).startswith("__label__") and len(others) == 1:
        lines = first.strings + " " + others[0].strings.fill_null("")
        lists = lines.str.extract(r"^((?:__label__\S+\s+|__label__\S+$)+)").str.extract_all(r"\S+")
        several = (lists.list.len() > 1).any()
        return replace(labels, columns=[replace(first, values=lists) if several else first])
    if all(set(column.labels.names) <= {"0", "1"} for column in labels.columns):
        matrix = np.column_stack([column.numbers for column in labels.columns])
        return replace(labels, columns=[replace(first, values=pl.Series(matrix))])
    return labels


def _marks_in(table: Table, labels: Table, wanted: str | None, hints: Hints) -> list[Column]:
    """Return a file's columns of yes and no, if it has one for each label and none of labels."""
    if wanted is not None:
        return marks if len(marks := given_columns(labels, [wanted])) > 1 else []
    marks = [c for c in labels.columns if c.named and c.key not in names.INDEX and holds_marks(c)]
    titled = any(c.key in tier for c in labels.columns for tier in (*names.GOLD[:3], names.CORRECT))
    if titled or len(marks) < 2:
        return []
    in_cells = any(c.shape not in ("text", "number", "empty") for c in table.columns)
    paired = [pair.mark for pair in pairs_in(table, replace(hints, gold=None), marks).values()]
    return paired if len(paired) > 1 else marks if in_cells else []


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


def with_gold_file(
    table: Table, labels: Table, column: str | None = None, weights: Column | None = None
) -> tuple[Table, str]:
    """Add any weights and then the labels, matched by id or else by position; name the labels."""
    chosen = _chosen(labels, column)
    added = {_title(table, labels, c): c for c in filter(None, [weights, chosen])}
    table = _joined(table, labels, added, weights)
    if not column and (rivals := _rival_labels(labels, chosen)):
        form = f"{table.form}, whose {listed(quoted(c.name) for c in rivals)} was not used"
        table = replace(table, form=f"{form} (to use it, say {_option(labels, rivals[0])})")
    return table, [*added][-1]


def _chosen(labels: Table, column: str | None) -> Column:
    return labels.column(column) if column else _label_column(labels)


def _title(table: Table, labels: Table, column: Column) -> str:
    name = f"{labels.name}:{column.name}" if column.named else labels.name
    return name if table.find(name) is None else f"labels of {name}"


def with_answers_file(table: Table, answers: Table, roles: Roles) -> tuple[Table, str]:
    """Add a second model's answers in the same way, or else whether each of them was right."""
    column = roles.predicted or roles.correct or _label_column(answers)
    if column is roles.gold and column.key in names.GOLD[0]:
        raise answers.error(
            f'no answers were found. {answers.listing()} Name their column "predicted".'
        )
    name = "second model correct" if column is roles.correct else "second model's answer"
    return replace(_joined(table, answers, {name: column}), unanswered=table.unanswered), name


def _joined(
    table: Table, labels: Table, columns: dict[str, Column], weights: Column | None = None
) -> Table:
    """Return the table with the columns under these names, and the labelled rows that it lacks."""
    ours, theirs = _shared_key(table, labels)
    last = [*columns.values()][-1]
    if ours is not None and theirs is not None:
        rows, how = _by_id(labels, ours, theirs), quoted(ours.name)
        added = [Column(name, _filled(c).gather(rows)) for name, c in columns.items()]
        lacking = _unanswered(table, labels, last, ours, theirs, weights)
    else:
        added = [Column(name, _by_position(table, labels, c)) for name, c in columns.items()]
        how, lacking = "position", []
        if table.find("custom_id") or (table.find("instance") and table.find("prediction")):
            table = replace(table, notes=(*table.notes, _UNORDERED))
        if theirs is not None and table.find(theirs.name) is None:
            # An array has no ids of its own, and these let its run be paired with another.
            added.insert(0, theirs)
    form = f"{table.form}, joined to {labels.name} by {how}"
    return replace(table, columns=[*table.columns, *added], form=form, unanswered=lacking)


def _by_id(labels: Table, ours: Column, theirs: Column) -> pl.Series:
    """Return the place of each row's id among the labels, or null."""
    first = theirs.strings.str.strip_chars().is_first_distinct().to_numpy()
    for row in np.flatnonzero(~first & ~theirs.blank).tolist():
        again = f"comes again on {labels.unit} {labels.lines[row]}"
        raise labels.error(f"the id {quoted(theirs.cell(row))} {again}. Give each id one label.")
    for broken in (row for row in labels.unread if not row.unlabelled):
        raise _unreadable(labels, broken, "a row would lose its label")
    place = {key: at for at, key in enumerate(relabelled(theirs)) if key is not None}
    return pl.Series([place.get(key) for key in relabelled(ours)], dtype=pl.Int64)


def _filled(column: Column) -> pl.Series:
    """An empty cell may say that no label applies. Null is left for a row that the file lacks."""
    return column.values.fill_null("") if column.values.dtype == pl.String else column.values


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
    # Amazon Comprehend's jobs write their lines in any order.
    line = table.find("Line") if {"File", "Line"} <= {c.name for c in table.columns} else None
    if line is not None and np.array_equal(np.sort(line.numbers), np.arange(len(table))):
        column = column.take(line.numbers.astype(np.int64))
    return _filled(column)


def _unanswered(
    table: Table,
    labels: Table,
    column: Column,
    ours: Column,
    theirs: Column,
    weights: Column | None,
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
            weight=np.nan if weights is None else weights.numbers[row],
        )
        for number, row in enumerate(rows, 1)
    ]


def _shared_key(table: Table, labels: Table) -> tuple[Column | None, Column | None]:
    ids = identifier(table), identifier(labels)
    # A service gives each reply an id of its own, which no file of labels shares.
    apart = ids[0] is None or ids[1] is None or not _shared(ids[0], ids[1])
    for theirs in (
        unique_columns(without_weights(labels)) if apart and len(labels.columns) > 1 else ()
    ):
        texts = (c for c in table.columns if c.shape == theirs.shape == "text")
        for ours in filter(None, [table.find(theirs.name), *texts]):
            if 2 * _shared(ours, theirs) >= len(table):
                return ours, theirs
    return ids


def _shared(ours: Column, theirs: Column) -> int:
    return len({*ours.labels.names} & {*theirs.labels.names})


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
        lists = [c for c in truth_columns(labels, Hints()) if is_nested(c) or is_delimited(c)]
        candidates = [known] if known else lists[:1] or roles.unnamed_labels()
        candidates = candidates or [column for column in labels.columns if is_nested(column)]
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
