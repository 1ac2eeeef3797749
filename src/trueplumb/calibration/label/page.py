"""A labelling on the page. Each action ends with the tab's next row, and the verdict so far.

The model's answer to a row is told only on request, once the row has a label. That label cannot
then be changed here, since a slip that is put right looks just like one that follows the model.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt

from trueplumb.calibration.analysis.policy import policy_of
from trueplumb.calibration.label.findings import LoopDetails
from trueplumb.calibration.label.instrument import sitting_at, subject_of
from trueplumb.calibration.label.run import judge
from trueplumb.calibration.label.run.book import SHEET, Book
from trueplumb.calibration.label.run.lookup import look_up
from trueplumb.calibration.label.run.options import LabelOptions
from trueplumb.calibration.label.run.predictions import Predicted
from trueplumb.calibration.label.run.subject import TEXT, Subject
from trueplumb.engine.watcher import Quiet
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.phrases import counted, listed, quoted
from trueplumb.report.sections import Plots, Ruling
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.page import Page, Preview

# What tells one tab from another.
_Seat = Annotated[str, Field(pattern=r"^[\w-]{1,40}$")]
# A tab has been left if the others have labelled so many rows while it held one.
_PATIENCE = 20


def turn(bundle: Bundle, seat: _Seat) -> dict[str, Any]:
    """Sit down, or come back."""
    return _after(bundle, seat, lambda *_: None)


def label(bundle: Bundle, seat: _Seat, row: NonNegativeInt, label: str) -> dict[str, Any]:
    """Give a row its label."""
    return _after(bundle, seat, lambda subject, book, by: _give(subject, book, by, row, label))


def skip(bundle: Bundle, seat: _Seat, row: NonNegativeInt) -> dict[str, Any]:
    """Leave a row without a label."""
    return _after(bundle, seat, lambda subject, book, by: _give(subject, book, by, row, None))


def undo(bundle: Bundle, seat: _Seat, row: NonNegativeInt) -> dict[str, Any]:
    """Take back what this tab said of a row, and return to it."""

    def take_back(_: Subject, book: Book, by: str) -> None:
        if row in book.said[by]:
            book.write("undo", by=by, rows=[row])

    return _after(bundle, seat, take_back)


def reveal(bundle: Bundle, seat: _Seat, row: NonNegativeInt) -> dict[str, Any]:
    """Show the model's answer to a row that this tab has labelled."""

    def see(_: Subject, book: Book, by: str) -> None:
        if (label := book.said[by].get(row)) is None:
            raise InputError("The model's answer is shown only once you have labelled the row.")
        if row not in book.seen:
            book.write("seen", by=by, rows=[row], label=label)

    return _after(bundle, seat, see)


def take(bundle: Bundle, seat: _Seat, which: Literal["skipped", "held"]) -> dict[str, Any]:
    """Take on the rows that were skipped, or those that others hold."""

    def hand(_: Subject, book: Book, by: str) -> None:
        others = [row for row, hold in book.held.items() if hold.by != by]
        book.hand(list(book.skipped) if which == "skipped" else others, by)

    return _after(bundle, seat, hand)


def _give(subject: Subject, book: Book, by: str, row: int, label: str | None) -> None:
    if not any(row in entry.rows for entry in book.of_kind("hand") if entry.by == by):
        raise InputError("That row was not handed to this tab. Reload the page.")
    if label is not None and label not in subject.choices(row):
        raise InputError(f"{quoted(label)} is not one of {listed(subject.choices(row))}.")
    is_anothers = row in book.labels and book.giver[row] != by
    if book.seen.get(row, label) != label and not is_anothers:
        label = None
    # A request is sent again if its reply was lost.
    if row in book.held_by(by) or book.said[by].get(row, "") != label:
        book.give({row: label}, by)


def _after(bundle: Bundle, seat: str, act: Callable[[Subject, Book, str], None]) -> dict[str, Any]:
    if models := bundle.record().settings["models"]:
        raise UsageError(f"These rows are labelled by {listed(models)}, and not on the page.")
    by = f"page {seat}"
    with sitting_at(bundle) as sitting:
        subject, book = sitting.subject, sitting.book
        act(subject, book, by)
        row, outcome = _next_row(subject, book, by), sitting.outcome()
    findings, page = outcome.findings.findings, outcome.document.page
    count = next(f for f in findings if f.id in ("labelling", judge.FINDING))
    rulings = [section for section in page if isinstance(section, Ruling)]
    is_settled = subject.is_settled(book)
    return {
        "item": None if row is None else _item(subject, book, row),
        "last": next(
            (_told(subject, book, *said) for said in reversed(book.said[by].items())), None
        ),
        "labelled": count.value,
        "unused": 0 if subject.task.judge else LoopDetails.of(count).unused,
        "total": len(subject) if subject.task.judge else None,
        "skipped": len(book.skipped),
        "elsewhere": 0 if is_settled else len(book.held) - len(book.held_by(by)),
        "rulings": [own for own in rulings if own.verdict != "NEXT"] or rulings,
        "plots": [plot for own in page if isinstance(own, Plots) for plot in own.plots],
        "next": count.text,
        "is_settled": is_settled,
        "judge": subject.task.judge,
        "has_policy": any(finding.id == "policy" for finding in findings),
    }


def _next_row(subject: Subject, book: Book, by: str) -> int | None:
    """Return the row that a tab holds, or else one that another has left, or else a new one."""
    own = book.held_by(by)
    if subject.is_settled(book) and not (own and own[0] in book.skipped):
        return None
    if not own:
        tabs = {row: hold for row, hold in book.held.items() if hold.by != SHEET}
        left = [row for row, hold in tabs.items() if book.turns - hold.since >= _PATIENCE]
        book.hand(own := left[:1] or subject.choose(book, 1), by)
    return own[0] if own else None


def _item(subject: Subject, book: Book, row: int) -> dict[str, Any]:
    cells = subject.shown.row(row, named=True)
    return {
        "row": row,
        "text": cells.pop(TEXT, None),
        "about": cells.pop(judge.ABOUT, None),
        "fields": [(name, value) for name, value in cells.items() if value],
        "question": subject.question(row),
        "fixed": book.seen.get(row),
        "choices": subject.choices(row),
        "meanings": subject.task.meanings,
    }


def _told(subject: Subject, book: Book, row: int, label: str | None) -> dict[str, Any]:
    told = {"row": row, "label": label, "is_seen": row in book.seen}
    return told | (subject.revealed(row, label) if label is not None and row in book.seen else {})


class LabelPage(Page):
    """A labelling stays open, so its view is a desk."""

    actions: ClassVar = {own.__name__: own for own in (turn, label, skip, undo, reveal, take)}
    downloads: ClassVar = {"policy": lambda findings: policy_of(findings).to_json()}

    def preview(
        self, instrument: Instrument[Any], options: LabelOptions, found: Preview, /
    ) -> None:
        """Add how the file is read and what a labeller sees. Its cells would show the answers."""
        found.cells = []
        lookup = look_up(options)
        subject = subject_of(lookup.plan)
        if isinstance(subject, Predicted):
            found.take_reading(subject.reading)
        count = counted(len(subject.choices(0)), "label")
        asked = {"class": f"one of {count}", "option": "one of its options"}
        found.notes.append(
            f"A row shows {listed(map(quoted, subject.shown.columns))}. The labeller says "
            f"{asked.get(subject.task.asks, 'whether the answer is right')}."
        )
        if lookup.bundle is not None:
            found.notes.insert(0, f"This continues the labelling {lookup.bundle.name}.")
        if options.model is not None:
            found.take_estimates(instrument.run(options, Quiet()))
        found.asks = options.model is not None

    def takes_runs(self, _: Mapping[str, Any], /) -> bool:
        """Only a model that the order itself names is ever asked."""
        return True


PAGE = LabelPage()
