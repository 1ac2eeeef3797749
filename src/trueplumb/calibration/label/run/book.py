"""A labelling's ledger, read back: who holds which rows, and what was said of each."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Literal, NamedTuple, get_args
from weakref import WeakValueDictionary

from pydantic import BaseModel, NonNegativeInt, ValidationError

from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import LEDGER_FILE, Bundle
from trueplumb.evidence.ledger import Ledger
from trueplumb.runs.history import ARCHIVE
from trueplumb.runs.trust import require_no_links

Kind = Literal["hand", "label", "skip", "undo", "seen", "aims", "sheet", "returned"]
# Who holds a row or gave a label. Each tab of the page is one too, under a name of its own.
SHEET, FILE, MODEL = "sheet", "file", "model"
_PATIENCE_SECONDS = 20
_OPEN: "WeakValueDictionary[int, Book]" = WeakValueDictionary()


class Entry(BaseModel, frozen=True):
    """A line of the ledger. A label or a skip that `corrects` takes the place of what stood."""

    kind: Kind
    by: str = ""
    rows: list[NonNegativeInt] = []
    label: str = ""
    corrects: bool = False
    aims: dict[str, Any] = {}
    name: str = ""
    sha256: str = ""


class Hold(NamedTuple):
    """Who has a row, and how many labels and skips there were when they got it."""

    by: str
    since: int


class Book:
    """`labels` are those that stand. A row that has two different ones is among the `skipped`.

    `said` has what each labeller last said of each row, oldest first, with None for a skip.
    `seen` has the label that a row had when the page showed the model's answer to it.
    """

    def __init__(self, ledger: Ledger, opening: Callable[[], None] = lambda: None) -> None:
        self.ledger, self._opening = ledger, opening
        self.entries: list[Entry] = []
        self.labels: dict[int, str] = {}
        self.skipped: dict[int, None] = {}
        self.held: dict[int, Hold] = {}
        self.giver: dict[int, str] = {}
        self.seen: dict[int, str] = {}
        self.said = defaultdict[str, dict[int, str | None]](dict)
        self.turns, _OPEN[id(ledger)] = 0, self
        for stored in ledger.entries(*get_args(Kind)):
            try:
                self._apply(Entry.model_validate(stored))
            except ValidationError:
                raise InputError(
                    f"{LEDGER_FILE}: entry {stored.get('seq')} is not a labelling's. Restore the "
                    "file from a copy."
                ) from None

    @classmethod
    def of(cls, ledger: Ledger) -> "Book":
        """Return the book that writes to a ledger, which is up to date, or else read one."""
        return _OPEN.get(id(ledger)) or cls(ledger)

    def of_kind(self, kind: Kind) -> list[Entry]:
        """Return the entries of one kind, oldest first."""
        return [entry for entry in self.entries if entry.kind == kind]

    @property
    def aims(self) -> dict[str, Any]:
        """The options that were given anew since the labelling began."""
        return {name: own for entry in self.of_kind("aims") for name, own in entry.aims.items()}

    def held_by(self, by: str) -> list[int]:
        """Return the rows that a labeller has yet to label, in their order."""
        return [row for row, hold in self.held.items() if hold.by == by]

    def write(self, kind: Kind, **fields: Any) -> None:
        """Add one entry."""
        self._write(kind, [fields])

    def hand(self, rows: Sequence[int], by: str) -> None:
        """Give rows to a labeller, who is to take them first."""
        if rows:
            self.write("hand", by=by, rows=list(rows))

    def give(self, labels: Mapping[int, str | None], by: str) -> None:
        """Add labels, with None for a skip.

        A labeller corrects their own label, or a skipped row. The user's file corrects any.
        """
        entries: dict[Kind, list[dict[str, Any]]] = {"label": [], "skip": []}
        for row, label in labels.items():
            corrects = by == FILE or row in self.skipped or self.giver.get(row) == by
            entry = {"by": by, "rows": [row]} | ({"corrects": True} if corrects else {})
            entries["skip" if label is None else "label"].append(entry | {"label": label or ""})
        for kind, own in entries.items():
            self._write(kind, own)

    def _write(self, kind: Kind, entries: Iterable[Mapping[str, Any]]) -> None:
        if filled := [{key: value for key, value in own.items() if value} for own in entries]:
            self._opening()
            self.ledger.append(kind, filled)
        for entry in filled:
            self._apply(Entry(kind=kind, **entry))

    def _apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        for row in entry.rows if entry.kind in ("label", "skip", "undo") else ():
            self.said[entry.by].pop(row, None)
            if entry.corrects or entry.kind == "undo":
                for known in (self.labels, self.skipped, self.giver):
                    known.pop(row, None)
            if entry.kind != "undo":
                self._take(row, entry.label if entry.kind == "label" else None, entry.by)
        # A sheet that asks again may get the same label as before, which then settles a dispute.
        for row in entry.rows if entry.kind == "sheet" else ():
            self.said[SHEET].pop(row, None)
        if entry.kind == "seen":
            self.seen = dict.fromkeys(entry.rows, entry.label) | self.seen
        if entry.kind in ("hand", "undo"):
            first = dict.fromkeys(entry.rows, Hold(entry.by, self.turns))
            self.held = first | self.held | first

    def _take(self, row: int, label: str | None, by: str) -> None:
        self.said[by][row], self.turns = label, self.turns + 1
        self.held.pop(row, None)
        if row not in self.labels and label is not None:
            self.labels[row], self.giver[row] = label, by
        elif row not in self.labels or label not in (None, self.labels[row]):
            self.labels.pop(row, None)
            self.skipped[row] = None


@contextmanager
def writing(bundle: Bundle) -> Iterator[Book]:
    """Wait for a turn at a run's ledger. The first entry takes away the marks of the run's end."""
    if bundle.path.absolute().parent.name == ARCHIVE:
        raise InputError(
            f"{bundle.name} is archived, and takes no more labels. Move it out of the archive."
        )
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with ExitStack() as held:
        require_no_links(bundle)
        while True:
            try:
                held.enter_context(bundle.locked())
                break
            except TrueplumbError:
                if time.monotonic() > deadline:
                    raise
        # New checksums must not vouch for a ledger that was changed under the old ones.
        bundle.findings()
        yield Book(held.enter_context(closing(bundle.ledger())), bundle.unfinish)
