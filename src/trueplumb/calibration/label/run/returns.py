"""Take in what a call brings to a labelling: new aims, filled sheets, and labels in the file."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from trueplumb.calibration.label.loop import Loop
from trueplumb.calibration.label.run.book import FILE, SHEET, Book
from trueplumb.calibration.label.run.lookup import Lookup, other_labelling
from trueplumb.calibration.label.run.options import AIMS, LabelOptions
from trueplumb.calibration.label.run.plan import refuse_for_a_judge
from trueplumb.calibration.label.run.predictions import Predicted
from trueplumb.calibration.label.run.sheets import Sheet, digest_of, labels_on, sheet_in
from trueplumb.calibration.label.run.subject import Subject
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.files.file import read_file
from trueplumb.models.protocol import Say
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named

FOLDER = "sheets"
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")


def take_in(
    subject: Subject, book: Book, run: Bundle, found: Lookup, options: LabelOptions, say: Say
) -> None:
    """Write nothing unless all of it can be read."""
    aims = _new_aims(subject, book, options)
    gold = options.gold.name if options.gold and found.sheets else None
    handed = [(sheet.table.name, sheet) for sheet in found.sheets]
    returned: dict[str, tuple[str, Sheet, dict[int, str | None]]] = {}
    for name, sheet in (*_filled_in_place(run.path, book, options.out), *handed):
        if sheet.mark != subject.task.mark:
            raise other_labelling(sheet, options.results)
        if sheet.sha256 not in returned:
            is_named = any(sheet.sha256 == own.sha256 for own in found.sheets)
            labels = labels_on(sheet, subject, gold if is_named else None)
            returned[sheet.sha256] = name, sheet, labels
    if aims:
        book.write("aims", aims=aims)
        changes = listed(named(name, value) for name, value in aims.items())
        say(f"It continues {changes}, and keeps its labels.")
    for name, sheet, labels in returned.values():
        say(f"{sheet.table.name}: {_given(subject, book, labels, SHEET, book.said[SHEET])}")
        book.write("returned", name=name, sha256=sheet.sha256)
    if found.known is not None and isinstance(subject, Predicted):
        brought = subject.labels_in(subject.pool.known) if subject.pool.known else {}
        before = {**brought, **book.said[FILE]}
        said = _given(subject, book, subject.labels_in(found.known), FILE, before)
        say(f"{Path(options.labels or options.file).name}: {said}")


def _new_aims(subject: Subject, book: Book, options: LabelOptions) -> dict[str, float]:
    standing = subject.plan.record.settings["measure"] | subject.plan.record.settings | book.aims
    aims = {name: own for name, own in options.among(*AIMS).items() if own != standing[name]}
    if not isinstance(subject, Predicted):
        refuse_for_a_judge(options)
    elif aims:
        Loop(subject.pool, subject.settings(book, **aims))
    return aims


def _filled_in_place(run: Path, book: Book, out: Path | None) -> Iterator[tuple[str, Sheet]]:
    """Yield the sheets that have changed where they were written, or were saved beside those."""
    kept = [p for p in run.glob(f"{FOLDER}/*") if p.suffix.lower() in _SUFFIXES and p.is_file()]
    # Spreadsheets keep a file of their own beside one that is open.
    kept = [path for path in kept if not path.name.startswith(("~$", "."))]
    replaced = [out] if out is not None and out.is_file() and out.stat().st_size else []
    seen = {entry.sha256 for entry in book.entries}
    last = {entry.name: entry.sha256 for entry in book.of_kind("returned")}
    for path in sorted([*kept, *replaced], key=lambda path: path.stat().st_mtime_ns):
        name, digest = f"{FOLDER}/{path.name}", digest_of(file := read_file(path))
        # One that was changed back to what it once said has changed too.
        if digest in ([last[name]] if name in last and path is not out else seen):
            continue
        if sheet := sheet_in(file):
            yield name, sheet
        elif path is out:
            raise UsageError(f"{out}: it exists, and is not a sheet to label. Name another file.")
        else:
            raise InputError(
                f"{path}: it has no column of keys, so its rows are unknown. Put that column "
                "back, or move the file out of this folder."
            )


def _given(
    subject: Subject,
    book: Book,
    labels: Mapping[int, str | None],
    by: str,
    before: Mapping[int, str | None],
) -> str:
    """Take the labels that a source did not give before, and say what came of them.

    So an old sheet does not undo what was put right on the page since.
    """
    new = {row: own for row, own in labels.items() if row not in before or before[row] != own}
    changed = [row for row in new if row in before]
    first = [f"{subject.name_of(row)} to {quoted(new[row] or 'skip')}" for row in changed[:1]]
    fresh = [row for row in new if row not in before]
    book.give(new, by)
    skips = sum(new[row] is None for row in fresh)
    disputed = sum(row in book.skipped and label is not None for row, label in new.items())
    parts = {
        counted(len(fresh) - skips, "new label"): len(fresh) - skips or not (changed or skips),
        f"{skips:,} skipped": skips,
        f"{len(changed):,} changed ({'first, ' * (len(changed) > 1)}{''.join(first)})": changed,
        f"{len(labels) - len(new):,} taken before": len(labels) - len(new),
        f"{disputed:,} that another labeller disagrees with, and so to be reviewed": disputed,
    }
    return ", ".join(part for part, applies in parts.items() if applies) + "."
