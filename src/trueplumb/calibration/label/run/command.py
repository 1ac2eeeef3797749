"""The `label` command: take in what was filled, and write the next sheet."""

import hashlib
import shlex
from pathlib import Path

from trueplumb.calibration.label.instrument import INSTRUMENT, sitting_at, subject_of
from trueplumb.calibration.label.run.book import SHEET, Book
from trueplumb.calibration.label.run.labeller import Labeller
from trueplumb.calibration.label.run.options import USUAL_ROWS, LabelOptions
from trueplumb.calibration.label.run.returns import FOLDER
from trueplumb.calibration.label.run.sheets import written
from trueplumb.calibration.label.run.subject import CHOICES_FILE, LABELS_FILE, Subject
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.bundle import Bundle, require_place, write_whole
from trueplumb.evidence.writer import is_replaced
from trueplumb.phrases import counted, listed
from trueplumb.runs.outcome import Outcome
from trueplumb.spelling import named

_CHOICES_ON_SCREEN = 8


def label(options: LabelOptions, watcher: Watcher) -> Outcome:
    """Go on with a labelling, and say what to do next."""
    if options.out is not None:
        require_place(options.out, "sheet")
    outcome = INSTRUMENT.run(options, watcher)
    if (bundle := outcome.bundle) is None or outcome.dry:
        return outcome
    if options.model is not None:
        subject, book = subject_of(bundle.plan()), Book(bundle.ledger())
        is_cut = not Labeller(subject).room(book) and subject.choose(book, 1)
        further = f"The limit is reached. To continue, raise it with {named('limit')}."
        outcome.next_step = further if is_cut else _to_judge(subject, bundle, options)
        return outcome
    with sitting_at(bundle) as sitting:
        step = _next_sheet(sitting.subject, sitting.book, bundle, options)
        outcome = sitting.outcome()
    outcome.next_step = step
    return outcome


def _next_sheet(subject: Subject, book: Book, bundle: Bundle, options: LabelOptions) -> str | None:
    """Write the rows that a sheet has left blank, and then new ones. Return the next step."""
    earlier = book.of_kind("sheet")
    size, whose = options.rows or USUAL_ROWS, options.out.stem if options.out else ""
    away = _with_others(book, whose)
    if options.skipped:
        rows = list(book.skipped)[:size]
    elif subject.is_settled(book):
        rows = []
    else:
        blank = [row for row in book.held_by(SHEET) if row not in away]
        is_untouched = earlier and blank and blank == earlier[-1].rows and not options.rows
        more = 0 if is_untouched else size - len(blank)
        rows = list(dict.fromkeys([*blank, *(subject.choose(book, more) if more > 0 else ())]))
        # Rows that a closed tab still holds may be all that is lacking.
        rows = rows[: max(size, len(blank) * bool(is_untouched))] or list(book.held)[:size]
    if not rows:
        return _at_the_end(subject, book, bundle, options)
    is_xlsx = options.xlsx or any(entry.name.endswith(".xlsx") for entry in earlier[-1:])
    path = (
        options.out
        or bundle.path / FOLDER / f"sheet-{len(earlier) + 1}.{'xlsx' if is_xlsx else 'csv'}"
    )
    last = [bundle.path / FOLDER / Path(e.name).name for e in earlier[-1:] if e.rows == rows]
    if not options.out and last and last[0].suffix == path.suffix and last[0].is_file():
        return _how_to_fill(subject, rows, last[0], bundle, options, "It has no label yet")
    content = written(subject, rows, xlsx=path.suffix.lower() == ".xlsx")
    _make_room(path, bundle, book)
    book.hand([row for row in rows if row not in book.skipped], SHEET)
    write_whole(path, content)
    digest = hashlib.sha256(content).hexdigest()
    book.write("sheet", by=whose, rows=rows, name=path.name, sha256=digest)
    step = _how_to_fill(subject, rows, path, bundle, options, "Rows to label")
    if out := listed({name: None for row, name in away.items() if row not in rows}):
        step += f"\nStill out, with other rows: {out}. Later labels count once those are back."
    return step


def _with_others(book: Book, whose: str) -> dict[int, str]:
    """Return each row that is on a sheet of another name which has not come back, and that name."""
    latest = {entry.by: entry for entry in book.of_kind("sheet")}
    return {
        row: entry.name
        for entry in latest.values()
        if entry.by not in ("", whose) and book.held.keys() >= {*entry.rows}
        for row in entry.rows
    }


def _make_room(path: Path, bundle: Bundle, book: Book) -> None:
    """Keep a filled sheet that is to be replaced, since it may hold the labeller's notes too."""
    (bundle.path / FOLDER).mkdir(exist_ok=True)
    if not path.exists():
        return
    digest = hashlib.sha256(content := path.read_bytes()).hexdigest()
    if any(entry.sha256 == digest for entry in book.of_kind("returned")):
        bundle.write(f"{FOLDER}/returned-{digest[:8]}{path.suffix}", content)
    elif all(entry.sha256 != digest for entry in book.of_kind("sheet")):
        is_replaced(path, "sheet of this labelling", digest.encode())


def _again(options: LabelOptions, *words: object) -> str:
    elsewhere = ["--results", options.results] if options.among("results") else []
    return shlex.join(["trueplumb", *map(str, (*words, *elsewhere))])


def _how_to_fill(
    subject: Subject, rows: list[int], path: Path, bundle: Bundle, options: LabelOptions, lead: str
) -> str:
    choices = subject.choices(rows[0])
    if subject.task.asks == "option":
        what = "one of the row's options"
    elif len(choices) > _CHOICES_ON_SCREEN:
        what = f"one of the {len(choices):,} labels in {bundle.path / CHOICES_FILE}"
    else:
        what = f"one of {listed(choices, most=_CHOICES_ON_SCREEN)}"
    back = (
        _again(options, "label", path)
        if not options.out
        else _again(options, "label", path, "--out", path)
    )
    return (
        f"{lead}: {path} ({counted(len(rows), 'row')})\n"
        f'{subject.question(rows[0])} Under "label", write {what}; or skip, if you cannot tell.\n'
        f"Save it, and continue with: {back}\nOr label on the page: {_again(options, 'serve')}"
    )


def _at_the_end(subject: Subject, book: Book, bundle: Bundle, options: LabelOptions) -> str | None:
    said = ["No row is skipped, so no sheet was written."] if options.skipped else []
    if book.skipped and not subject.is_settled(book):
        said.append(f"For a sheet of the skipped rows, add {named('skipped', True)}.")
    elif options.out and not said:
        said.append(f"No row is left to label, so {options.out} was not written.")
    return "\n".join(filter(None, [*said, _to_judge(subject, bundle, options)])) or None


def _to_judge(subject: Subject, bundle: Bundle, options: LabelOptions) -> str | None:
    words = "judge", "validate", subject.task.judge, "--labels", bundle.path / LABELS_FILE
    return subject.task.judge and f"Validate the judge with: {_again(options, *words)}"
