"""The state of a labelling loop: a pure function of its pool, its settings and its events."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from trueplumb.calibration.label.claims import Claims
from trueplumb.calibration.label.events import Event
from trueplumb.calibration.label.pool import Pool
from trueplumb.calibration.label.settings import LoopSettings
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import NO_ROWS, Ints
from trueplumb.stats.sequential.candidates import Guess
from trueplumb.stats.sequential.honesty import Ruling
from trueplumb.stats.sequential.search import Search
from trueplumb.stats.sequential.streams import HELD, LOST, UNSEEN, Marks, Stream, in_turn

State = Literal["open", "waiting", "settled", "used_up"]
# While a threshold is sought, the verdict gets none of the first labels, and then one in so many.
FIRST_LABELS, _VERDICT_TURN = 400, 3
# A held row is offered again, once, after this many labels of rows that were handed out later, or
# this many times its batch.
_OVERDUE, _OVERDUE_BATCHES = 100, 3


class Label(NamedTuple):
    """A row's outcome, or None if two labels disagree; and its true class, if that was given."""

    came: bool | None
    name: str | None


class _Batch(NamedTuple):
    """Rows that were handed out together and are not back, and the labels they may wait for."""

    rows: set[int]
    patience: int


class Loop:
    """No order of events can buy a pass: each test reads its rows in an order of its own.

    A row that it reaches and that has no label counts at its worst.
    """

    def __init__(self, pool: Pool, settings: LoopSettings, events: Iterable[Event] = ()) -> None:
        self.pool, self.settings, self.claims = pool, settings, Claims(pool, settings)
        is_scored = self.claims.is_scored
        # The row at each place of the deck, and the place of each row.
        self.rows = np.full(is_scored.size, UNKNOWN)
        self.rows[is_scored] = pool.positions[self.claims.deck.rows[is_scored]]
        self._places = np.full(pool.lines.size, UNKNOWN)
        self._places[self.rows[is_scored]] = np.flatnonzero(is_scored)
        self.marks: Marks = np.where(is_scored, UNSEEN, LOST).astype(np.int8)
        # How many labels there were once each place had its own.
        self.when = np.zeros(is_scored.size, np.int64)
        self.labels: dict[int, Label] = {}
        self.skipped: set[int] = set()
        self._batches: dict[int, _Batch] = {}
        self._batch_of: dict[int, int] = {}
        self._times_handed: dict[int, int] = {}
        self._handed = 0
        self._rulings: dict[int, Ruling] = {}
        if pool.known is not None:
            self.apply(pool.known)
        self.brought = frozenset(self.labels)
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        """Take in an event, or raise an error and change nothing."""
        self.pool.require_rows(event.rows)
        if event.kind == "hand":
            self._hand(event.rows)
        elif event.kind == "label":
            names = event.labels or [None] * len(event.rows)
            self._label(zip(event.rows, self.pool.outcomes(event).tolist(), names, strict=True))
        else:
            for row in event.rows:
                self._take_back(row)
                if event.kind == "undo":
                    self.labels.pop(row, None)
                    self.skipped.discard(row)
                elif event.kind == "skip" and row not in self.labels:
                    self.skipped.add(row)
        self._mark(event.rows)

    def _hand(self, rows: Iterable[int]) -> None:
        fresh = {row for row in rows if row not in self.labels and row not in self.skipped}
        for row in fresh:
            self._take_back(row)
            self._batch_of[row] = self._handed
            self._times_handed[row] = self._times_handed.get(row, 0) + 1
        if fresh:
            self._batches[self._handed] = _Batch(
                fresh, max(_OVERDUE, _OVERDUE_BATCHES * len(fresh))
            )
        self._handed += len(fresh)

    def _label(self, labels: Iterable[tuple[int, bool, str | None]]) -> None:
        answered = []
        for row, came, name in labels:
            answered.append(self._take_back(row))
            self.skipped.discard(row)
            if row not in self.labels and (place := self._places[row]) != UNKNOWN:
                self.when[place] = len(self.labels) + 1
            if self.labels.setdefault(row, Label(came, name)).came != came:
                self.labels[row] = Label(None, None)
        later = np.sort(answered)
        for start, (rows, patience) in self._batches.items():
            overtaken = later.size - int(np.searchsorted(later, start, "right"))
            self._batches[start] = _Batch(rows, patience - overtaken)

    def _take_back(self, row: int) -> int:
        """End a row's being held, and return the batch that held it."""
        if (start := self._batch_of.pop(row, UNKNOWN)) != UNKNOWN:
            self._batches[start].rows.remove(row)
            if not self._batches[start].rows:
                del self._batches[start]
        return start

    def _mark(self, rows: Iterable[int]) -> None:
        for row in rows:
            if (place := self._places[row]) == UNKNOWN:
                continue
            if row in self.labels and (came := self.labels[row].came) is not None:
                mark = int(came)
            elif row in self.labels or row in self.skipped:
                mark = LOST
            else:
                mark = HELD if row in self._batch_of else UNSEEN
            if mark > self.marks[place]:
                for search in self.claims.searches.values():
                    search.forget()
            self.marks[place] = mark
        self._rulings.clear()

    @property
    def held(self) -> list[int]:
        """The rows that were handed out and have not come back."""
        return list(self._batch_of)

    def ruling(self, part: int) -> Ruling:
        """Rule on the claim about one part."""
        if part not in self._rulings:
            self._rulings[part] = self.claims.verdicts[part].ruling(self.marks)
        return self._rulings[part]

    def _undecided(self) -> list[Stream]:
        """Return the streams of the claims that are open."""
        return [c.stream for at, c in enumerate(self.claims.verdicts) if not any(self.ruling(at))]

    def guess(self, search: Search) -> Guess:
        """Fit the labels that were not picked by the user, which may have been by their outcome."""
        own = self.labels.keys() - (() if self.settings.random_labels else self.brought)
        places = np.sort(self._places[np.fromiter(own, np.int64)])
        return Guess(search.rows, self.marks, places[places != UNKNOWN])

    def _overdue(self) -> Iterator[int]:
        for rows, patience in self._batches.values():
            if patience <= 0:
                late = (row for row in rows if self._times_handed[row] == 1)
                yield from sorted(late, key=self._places.__getitem__)

    def _asked(self) -> int:
        return len(self.labels) - len(self.brought) + len(self.skipped) + len(self._batch_of)

    @property
    def is_deferred(self) -> bool:
        """Whether the verdict gets no rows yet, because a threshold is sought."""
        fronts = (s.front(self.marks, self.guess(s)) for s in self.claims.searches.values())
        return self._asked() < FIRST_LABELS and any(fronts)

    def choose(self, n: int) -> list[int]:
        """Return up to n rows to label next, and none if more labels would settle nothing."""
        searches = self.claims.searches.values()
        sought = in_turn((s.wanted(self.marks, self.guess(s), n) for s in searches), n)
        # The slice that has been read least goes first, so that small batches serve them all.
        streams = sorted(self._undecided(), key=lambda stream: stream.read(self.marks).size)
        judged = in_turn((stream.wanted(self.marks, n) for stream in streams), n)
        done = self._asked()
        before, after = (max(at - FIRST_LABELS, 0) // _VERDICT_TURN for at in (done, done + n))
        turns = after - before
        places = in_turn([np.concatenate([judged[:turns], sought, judged])], n)
        overdue = list(self._overdue()) if places.size or self.state == "waiting" else []
        # Where a row stands in its batch must not hint at the model's answer.
        return sorted([*overdue, *self.rows[places].tolist()][:n])

    @property
    def state(self) -> State:
        """Whether rows are left to hand out, only held ones can help, or the loop is over."""
        streams, is_sought = self._undecided(), False
        for search in self.claims.searches.values():
            guess = self.guess(search)
            if search.front(self.marks, guess) is not None:
                if search.wanted(self.marks, guess, 1).size:
                    return "open"
                is_sought = True
        if any(stream.wanted(self.marks, 1).size for stream in streams):
            return "open"
        if is_sought or any((self.marks[s.read(self.marks)] == HELD).any() for s in streams):
            return "waiting"
        return "used_up" if streams else "settled"

    def weights(self) -> dict[int, float]:
        """Return how many rows of the pool each labelled or skipped row stands for.

        That is 0 for a row that no test has reached, since its chance to be labelled is not known.
        """
        deck, rows = self.claims.deck, np.array(sorted({*self.labels, *self.skipped}), np.int64)
        rows, weights = rows[self._places[rows] != UNKNOWN], dict.fromkeys(rows.tolist(), 0.0)
        places: Ints = self._places[rows] if rows.size else NO_ROWS
        streams = [claim.stream for claim in self.claims.verdicts]
        for search in self.claims.searches.values():
            steps = range(search.thresholds.size)
            streams += [trial.stream for step in steps for trial in search.trials(step)]
        chance = np.max([stream.inclusion(self.marks, places) for stream in streams], axis=0)
        drawn = deck.priority[places] < chance * (1 - 1e-12)
        size = deck.size[places] * self.claims.scope.n / deck.size[self.claims.is_scored].sum()
        return weights | dict(
            zip(rows[drawn].tolist(), (size[drawn] / chance[drawn]).tolist(), strict=True)
        )
