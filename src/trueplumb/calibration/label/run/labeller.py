"""A model as the labeller. It is asked a batch at a time, and sees what a person would."""

from collections.abc import Callable, Sequence
from itertools import islice

from pydantic import JsonValue

from trueplumb.calibration.label.run.book import MODEL, Book
from trueplumb.calibration.label.run.subject import TEXT, Subject
from trueplumb.engine.results import Results
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.predictions.question_file import build_question
from trueplumb.questions import Question, Request
from trueplumb.runs.instrument import OwnWork

NAMES_OF_ROWS = ("id", "line", "row", "record", "index", "sample", "model")
_BATCH = 50


class Labeller(OwnWork):
    """An answer that is no label is a skip. After an error, the row waits to be asked again."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        ((self.model, self._route),) = Lineup.of(subject.plan).routes.items()

    def question(self, row: int) -> Question:
        """Return what is asked of a row."""
        subject = self._subject
        return build_question(
            "choice", subject.question(row), subject.choices(row), subject.task.meanings
        )

    def questions(self) -> list[Question]:
        """Return each distinct question."""
        rows = range(len(self._subject) if self._subject.task.asks == "option" else 1)
        return list(dict.fromkeys(map(self.question, rows)))

    def requests(self, rows: Sequence[int]) -> list[Request]:
        """Return the request for each of some rows."""
        shown = self._subject.shown.drop(NAMES_OF_ROWS, strict=False)

        def state(row: int) -> JsonValue:
            return shown[TEXT][row] or "" if shown.columns == [TEXT] else shown.row(row, named=True)

        return [
            Request(
                id=str(row),
                model=self.model,
                state=state(row),
                questions={"label": self.question(row)},
            )
            for row in rows
        ]

    def room(self, book: Book) -> int:
        """Return how many more rows the limit allows."""
        limit = int((self._subject.plan.record.settings | book.aims)["limit"])
        return max(limit - len(_handed(book)), 0)

    def foreseen(self, book: Book) -> list[int]:
        """Return the rows that wait, and as many others as could follow."""
        room, taken = self.room(book), {*_handed(book)}
        others = (row for row in range(len(self._subject)) if row not in taken)
        return [*book.held, *islice(others, room if self._upcoming(book) else 0)]

    def _upcoming(self, book: Book) -> list[int]:
        return self._subject.choose(book, min(room, _BATCH)) if (room := self.room(book)) else []

    def action(self) -> str:
        """Say what it would do."""
        return f"take the answers of {self.model} for labels"

    def check(self) -> None:
        """Nothing but the model could stop it."""

    def is_done(self, ledger: Ledger) -> bool:
        """Say whether no row waits, and no more are needed or allowed."""
        return not ((book := Book.of(ledger)).held or self._upcoming(book))

    def do(self, ledger: Ledger, _: Watcher, ask: Callable[[], None]) -> None:
        """Label until the verdict settles, or the limit is reached."""
        book = Book.of(ledger)
        while True:
            try:
                ask()
            finally:
                self._take_answers(book)
            if not (rows := self._upcoming(book)):
                return
            book.hand(rows, MODEL)

    def _take_answers(self, book: Book) -> None:
        rows = list(book.held)
        answers = Results(book.ledger, self._route, self.requests(rows), in_order=False)
        book.give({rows[at]: a.chosen for at, a, *_ in answers if a.failure != "error"}, MODEL)

    def findings(self, book: Book) -> list[Finding]:
        """Return who answered, how often, and at what cost."""
        if not (rows := _handed(book)):
            return []
        results = Results(book.ledger, self._route, self.requests(rows), in_order=False)
        tally = Tally(self.model, len(rows), results.uses, lambda row: f"row {row + 1}")
        for at, answer, *_ in results:
            tally.add(rows[at], answer)
        alpha = MeasureSettings.of(self._subject.plan.record).alpha
        return usage_findings([tally], book.ledger, alpha)


def _handed(book: Book) -> list[int]:
    return list(dict.fromkeys(row for entry in book.of_kind("hand") for row in entry.rows))
