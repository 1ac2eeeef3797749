"""Write a labelling's sheets, and read them as people hand them back.

Each row has a key, such as `tp_kqzvhm_1234`: the labelling's mark, and the row's number. No
spreadsheet takes that for a number or a date, so nothing else has to come back as it went out.
"""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from trueplumb.calibration.label.run.subject import TEXT, Subject
from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.file import PARQUET, File
from trueplumb.files.reader import read_table
from trueplumb.files.table import Table
from trueplumb.files.workbook import is_workbook
from trueplumb.phrases import counted, quoted
from trueplumb.predictions.sheets import sheet_of, workbook_of
from trueplumb.spelling import named

_PREFIX, _LABEL = "tp", "label"
_KEY = re.compile(rf"(?i)\b{_PREFIX}_([a-z]{{6}})_(\d{{1,9}})\b")
_LOOKED_AT = 2**18
# Excel holds no more in a cell.
_FULLEST_CELL = 32_000
_COMPARED = 200


class Sheet(NamedTuple):
    """A table that has the keys of the labelling with this `mark`."""

    table: Table
    keys: Column
    mark: str
    sha256: str


def written(subject: Subject, rows: Sequence[int], *, xlsx: bool) -> bytes:
    """Return a sheet of these rows, which shows only what a labeller is to see."""
    shown, choices = subject.shown[list(rows)], [subject.choices(row) for row in rows]
    alike = all(own == choices[0] for own in choices)
    titles = [f"{t} (given)" if t.casefold() in ("key", _LABEL) else t for t in shown.columns]
    cells = [["key", *titles, *([] if alike else ["options"]), _LABEL]]
    for row, values, own in zip(rows, shown.rows(), choices, strict=True):
        texts = [_fitted(value or "") for value in values] + ([] if alike else [" | ".join(own)])
        cells.append([f"{_PREFIX}_{subject.task.mark}_{row}", *texts, ""])
    return workbook_of(cells, choices[0] if alike else ()) if xlsx else sheet_of(cells)


def _fitted(text: str) -> str:
    more = f" … [{counted(len(text) - _FULLEST_CELL, 'more character')}: see the page]"
    return text if len(text) <= _FULLEST_CELL else text[:_FULLEST_CELL] + more


def sheet_in(file: File, name: str | None = None) -> Sheet | None:
    """Read a file, or the sheet of a workbook with this name, if it is one that was handed out."""
    if file.is_binary:
        may_be = is_workbook(file) or file.head.startswith(PARQUET)
    else:
        with file.open() as stream:
            may_be = bool(_KEY.search(stream.read(_LOOKED_AT).decode(file.encoding, "replace")))
    if not may_be:
        return None
    table = read_table(file, sheet=name if is_workbook(file) else None)
    for column in (column for column in table.columns if column.shape == "text"):
        keys = list(filter(None, map(_key_in, column.sample.strings)))
        if 2 * len(keys) > len(column.sample):
            return Sheet(table, column, keys[0][0], digest_of(file))
    return None


def digest_of(file: File) -> str:
    """Hash a file's content."""
    with file.open(unpack=False) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _key_in(cell: str | None) -> tuple[str, int] | None:
    found = _KEY.fullmatch((cell or "").strip())
    return found and (found[1].lower(), int(found[2]))


def labels_on(sheet: Sheet, subject: Subject, gold: str | None) -> dict[int, str | None]:
    """Return the label of each row that has one, or None where it is skipped."""
    table, column = sheet.table, _label_column(sheet, subject, gold)
    for broken in (row for row in table.unread if not row.unlabelled):
        raise InputError(f"{table.name}, {table.unit} {broken.line}: {broken.cause}. {broken.mend}")
    labels: dict[int, str | None] = {}
    places: dict[int, int] = {}
    for at in (at for at in range(len(table)) if column.cell(at)):
        try:
            row = _row_of(sheet.keys.cell(at), subject)
            label = subject.label_in(row, column.cell(at))
            if labels.setdefault(row, label) != label:
                earlier = f"{table.unit} {table.lines[places[row]]}"
                raise InputError(f"it has the key of {earlier}, and another label. Keep one.")
        except InputError as error:
            raise _refusal(table, at, str(error)) from None
        places.setdefault(row, at)
    _require_own_texts(table, places, subject)
    return labels


def _refusal(table: Table, at: int, cause: str) -> InputError:
    return InputError(
        f"{table.name}, {table.unit} {table.lines[at]}: {cause} No label of this sheet was taken."
    )


def _row_of(cell: str, subject: Subject) -> int:
    mark, row = _key_in(cell) or ("", 0)
    if mark and mark != subject.task.mark:
        raise InputError(f"the key {quoted(cell)} is of another labelling. Take its rows out.")
    if not mark or row >= len(subject):
        what = f"{quoted(cell)} is no row's key" if cell else "it has a label and no key"
        raise InputError(f"{what}. Put back the key that the sheet had, or delete the row.")
    return row


def _label_column(sheet: Sheet, subject: Subject, gold: str | None) -> Column:
    """Find the column of labels. One of the user's own is taken only on their word."""
    table = sheet.table
    if gold is not None:
        return table.column(gold)
    given = {table.find(name) for name in subject.shown.columns if name.casefold() != _LABEL}
    others = [c for c in table.columns if c is not sheet.keys and c not in given]
    titled = (c for tier in ({_LABEL}, *names.GOLD[:3]) for c in others if c.key in tier)
    if (column := next(titled, None)) is not None and column.shape != "empty":
        return column
    for other in (c for c in others if c.shape != "empty" and _holds_labels(c, sheet, subject)):
        raise table.error(
            f"it has nothing under {quoted(_LABEL)}, and {quoted(other.name)} seems to hold "
            f"labels. If it does, hand the sheet back with {named('gold', other.name)}."
        )
    if column is None:
        raise table.error(f"it has no column {quoted(_LABEL)}. {table.listing()} Add that title.")
    return column


def _holds_labels(column: Column, sheet: Sheet, subject: Subject) -> bool:
    filled, fitting = [at for at in range(len(column)) if column.cell(at)], 0
    for at in filled:
        with suppress(InputError):
            subject.label_in(_row_of(sheet.keys.cell(at), subject), column.cell(at))
            fitting += 1
    return 2 * fitting > len(filled)


def _require_own_texts(table: Table, places: dict[int, int], subject: Subject) -> None:
    """Stop where some columns were sorted without the others, so that a key has another's text."""
    if (texts := table.find(TEXT)) is None or TEXT not in subject.shown.columns:
        return
    own = {row: _gist(subject.shown[TEXT][row] or "") for row in places}
    others = set(own.values()) - {""}
    for row, at in places.items():
        if (gist := _gist(texts.cell(at))) != own[row] and gist in others:
            raise _refusal(
                table,
                at,
                "its text is that of another key, as when some columns are sorted without the "
                "rest. Undo that.",
            )


def _gist(text: str) -> str:
    return re.sub(r"[\W_]", "", text[: 4 * _COMPARED])[:_COMPARED]
