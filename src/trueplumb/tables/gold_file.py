"""Labels that are kept in a file of their own: the true ones, or a second model's answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from trueplumb.phrases import quoted
from trueplumb.tables import names
from trueplumb.tables.column import Column
from trueplumb.tables.declared import identifier, repeats, unique_columns
from trueplumb.tables.files import read_table
from trueplumb.tables.hints import Hints
from trueplumb.tables.roles import Roles, find_roles
from trueplumb.tables.table import Table


def with_true_labels(table: Table, hints: Hints) -> tuple[Table, Hints]:
    """Join the file of true labels to a table, if `hints.gold` names one and not a column."""
    if hints.gold is None or table.find(hints.gold) is not None:
        return table, hints
    require_file(table, "--gold", hints.gold)
    table, name = with_gold_file(table, read_table(hints.gold), hints.gold_column)
    return table, replace(hints, gold=name)


def require_file(table: Table, flag: str, name: str) -> None:
    """Refuse a flag's value that names neither a column nor a file."""
    if not Path(name).exists():
        raise table.error(
            f"{flag} {quoted(name)} is neither a column nor a file. {table.listing()}"
        )


def with_gold_file(table: Table, labels: Table, column: str | None = None) -> tuple[Table, str]:
    """Add the labels as a column, matched by id or else by position, and return its name."""
    name = labels.name if table.find(labels.name) is None else f"labels of {labels.name}"
    chosen = labels.column(column) if column else _label_column(labels)
    return _joined(table, labels, chosen, name), name


def with_answers_file(table: Table, answers: Table, roles: Roles) -> tuple[Table, str]:
    """Add a second model's answers in the same way, or else whether each of them was right."""
    column = roles.predicted or roles.correct or _label_column(answers)
    if column is roles.gold and column.key in names.GOLD[0]:
        raise answers.error(
            f'no answers were found. {answers.listing()} Name their column "predicted".'
        )
    name = "second model correct" if column is roles.correct else "second model's answer"
    return _joined(table, answers, column, name), name


def _joined(table: Table, labels: Table, column: Column, name: str) -> Table:
    ours, theirs = _shared_key(table, labels)
    if ours is not None and theirs is not None:
        if (repeated := repeats(theirs)).any():
            row = int(repeated.argmax())
            raise labels.error(
                f"the id {quoted(theirs.cell(row))} comes again on {labels.unit} "
                f"{labels.lines[row]}. Give each id one label."
            )
        label_of = dict(zip(_ids(theirs), column.values.to_list(), strict=True))
        label_of.pop(None, None)
        gold = Column.of(name, [label_of.get(key) for key in _ids(ours)])
        table = replace(table, form=f"{table.form}, joined to {labels.name} by {quoted(ours.name)}")
    else:
        for side in (table, labels):
            if side.unread:
                first = side.unread[0]
                raise side.error(
                    f"{side.unit} {first.line} cannot be read ({first.cause}), so rows and labels "
                    f"cannot be paired by position. {first.mend}"
                )
        if not column.named and len(labels) == len(table) + 1 and _has_own_header(column):
            column = column.take(np.arange(1, len(labels)))
        if len(column) != len(table):
            raise table.error(
                f"it has {len(table):,} rows, but {labels.name} has {len(column):,} labels. "
                "Give one label a row, in the same order."
            )
        gold = Column(name, column.values)
        if theirs is not None and table.find(theirs.name) is None:
            # An array has no ids of its own, and these let its run be paired with another.
            table = replace(table, columns=[*table.columns, theirs])
        table = replace(table, form=f"{table.form}, joined to {labels.name} by position")
    return replace(table, columns=[*table.columns, gold])


def _shared_key(table: Table, labels: Table) -> tuple[Column | None, Column | None]:
    ids = identifier(table), identifier(labels)
    if None in ids and len(labels.columns) > 1:
        for theirs in unique_columns(labels):
            ours = table.find(theirs.name)
            if ours is not None and 2 * len(set(_ids(ours)) & set(_ids(theirs))) >= len(table):
                return ours, theirs
    return ids


def _label_column(labels: Table) -> Column:
    if len(labels.columns) == 1:
        return labels.columns[0]
    roles = find_roles(labels, Hints())
    found = [roles.gold] if roles.gold else roles.unnamed_labels()
    if len(found) != 1:
        raise labels.error(
            f'it is not clear where the labels are. {labels.listing()} Name one "gold".'
        )
    return found[0]


def _ids(column: Column) -> list[str | None]:
    names = [*column.labels.names, None]
    return [names[code] for code in column.labels.codes.tolist()]


def _has_own_header(column: Column) -> bool:
    codes = column.labels.codes
    return column.shape == "text" and np.count_nonzero(codes == codes[0]) == 1
