"""Find the rows of a log that the watch has already: by their ids, or as a stretch of a file."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trueplumb.monitor.logs.keys import Digests, digest_of_rows, keys_of, mixed
from trueplumb.monitor.logs.labels import Labels
from trueplumb.monitor.logs.rows import Piece
from trueplumb.monitor.watch.store import LOG, Store
from trueplumb.stats.arrays import Ints

# A file is known by so many rows at its start, at its end, and at intervals.
_ANCHOR, _INTERVAL = 16, 2**15
# Rows that agree by chance less often than 1 in 2 to this power are the same rows.
_BITS, _BITS_OF_A_NUMBER = 32, 12
_OPENING, _MOST_TRIED = 64, 64
_TELLING, _FEW_ROWS = 20, 3


class Ids(NamedTuple):
    """Each row's key, and its place in the log or -1. `recur` says that the ids are reused."""

    keys: Ints
    places: Ints
    recur: bool
    count_the_rows: bool


def by_id(store: Store, piece: Piece) -> Ids | None:
    """Look a log's rows up, if they have ids. An id that has another prediction is another row."""
    if piece.context.id is None:
        return None
    (keys, blank), check = keys_of(piece.context.id), piece.rows["check"]
    if blank.all():
        return None
    if blank.any():
        # A row with a blank id is known by the one before it.
        every = np.arange(keys.size)
        before = np.maximum.accumulate(np.where(blank, 0, every))
        keys = np.where(blank, digest_of_rows(keys[before], every - before).view(np.int64), keys)
    steps, first = np.diff(np.sort(keys)), check.copy()
    count_the_rows = keys.min() in (0, 1) and bool((steps == 1).all())
    if not steps.all():
        _, places, member = np.unique(keys, return_index=True, return_inverse=True)
        first = check[places[member]]
    places = store.places_of(keys)
    known = np.flatnonzero(places >= 0)
    first[known] = (kept := store.take(LOG, places[known]))["check"]
    if (others := np.flatnonzero(check != first)).size:
        keys = keys.copy()
        keys[others] = digest_of_rows(keys[others], check[others]).view(np.int64)
        places[others] = store.places_of(keys[others])
    strangers = int((places[known] < 0).sum())
    recur = 2 * strangers > max(known.size if count_the_rows else keys.size, _FEW_ROWS)
    if count_the_rows and known.size and not _are_telling(check):
        # Where all predictions are alike, only the labels can show these to be other rows.
        right = piece.labels.take(known).settled(piece.rows[known], store.record.rules).right
        differ = (kept["right"] >= 0) & (right >= 0) & (kept["right"] != right)
        recur |= bool(differ.sum() > (right == 0).sum() / 2)
    return Ids(keys, places, recur, count_the_rows)


class Stretch:
    """A log with no ids, in the order of time. Its rows are known by what they hold."""

    def __init__(self, store: Store, piece: Piece, order: Ints) -> None:
        self._store, self._name, self._order = store, piece.table.name, order
        rows = piece.rows
        marks = digest_of_rows(rows["p"], rows["said"], rows["time"])[order]
        self._is_telling = _are_telling(marks)
        # Labels may be filled in later, so they take part only where nothing else tells rows apart.
        self._marks = marks if self._is_telling else _with_labels(marks, piece.labels.take(order))
        self._windows = _windows(self._marks)
        self._digest = int(mixed(self._marks).view(np.int64).sum())

    def places(self) -> Ints:
        """Return the place in the log of each of the table's rows, or -1."""
        marks, places = self._marks, np.full(self._marks.size, -1)
        for file, name, shift in self._alignments():
            blobs = self._store.run("SELECT marks, places FROM files WHERE rowid = ?", file)[0]
            theirs, kept = np.frombuffer(blobs[0], "<u8"), np.frombuffer(blobs[1], "<i8")
            ours = np.arange(max(shift or 0, 0), min(marks.size, (shift or 0) + theirs.size))
            at = ours - (shift or 0)
            if shift is None and not np.array_equal(marks, theirs) and self._is_telling:
                ours, at = np.argsort(marks, kind="stable"), np.argsort(theirs, kind="stable")
            agree = marks[ours] == theirs[at]
            # An export may have been read while its last line was being written.
            ours, at = (
                own[: -1 if agree.size > 1 and not agree[-1] else None] for own in (ours, at)
            )
            is_same_file = name == self._name and not shift
            if agree[: ours.size].all() and (is_same_file or self._bits(ours) >= _BITS):
                places[self._order[ours]] = kept[at]
            if places.min() >= 0:
                break
        return places

    def remember(self, places: Ints) -> None:
        """Keep what the file held, and where its rows are."""
        anchors = self._windows[_anchor_places(self._marks.size)]
        blobs = (own.astype("<i8").tobytes() for own in (anchors, self._marks, places[self._order]))
        known = self._name, self._marks.size, self._digest
        self._store.run("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", *known, *blobs)

    def _alignments(self) -> Iterator[tuple[int, str, int | None]]:
        """Yield earlier files, and where each would start among these rows; None if it is all."""
        query = "SELECT rowid, name, length, digest, anchors FROM files ORDER BY rowid DESC"
        files, n = self._store.run(query), self._marks.size
        yield from ((f[0], f[1], None) for f in files if (f[2], f[3]) == (n, self._digest))
        if not files:
            return
        anchors = np.frombuffer(b"".join(f[4] for f in files), "<u8")
        hits = np.flatnonzero(np.isin(self._windows, anchors))
        values, first, counts = np.unique(
            self._windows[hits], return_index=True, return_counts=True
        )
        lone = dict(
            zip(values[counts == 1].tolist(), hits[first[counts == 1]].tolist(), strict=True)
        )
        opening, tried = self._windows[:1].tolist(), 0
        for file, name, length, _, blob in files:
            own = np.frombuffer(blob, "<u8").tolist()
            shifts = {
                lone[a] - at for a, at in zip(own, _anchor_places(length), strict=True) if a in lone
            }
            if own[:1] == opening or (min(length, n) < _ANCHOR and tried < _MOST_TRIED):
                shifts.add(0)
            yield from ((file, name, shift) for shift in sorted(shifts))
            if (tried := tried + len(shifts)) > _MOST_TRIED and not self._is_telling:
                return

    def _bits(self, rows: Ints) -> float:
        """Say how surprising it would be for other rows to agree with these."""
        if self._is_telling:
            return rows.size * _BITS_OF_A_NUMBER
        _, member, counts = np.unique(self._marks, return_inverse=True, return_counts=True)
        return float(-np.log2(counts[member[rows]] / member.size).sum())


def _are_telling(marks: np.ndarray) -> bool:
    opening = marks[:_OPENING]
    return bool(np.unique(opening).size > min(opening.size / 2, _TELLING))


def _with_labels(marks: Digests, labels: Labels) -> Digests:
    return digest_of_rows(marks, labels.truth, labels.right)


def _windows(marks: Digests) -> Digests:
    """Digest each run of rows, by the place of its first."""
    windows = np.zeros(max(marks.size - _ANCHOR + 1, 0), np.uint64)
    for at, factor in enumerate(mixed(np.arange(_ANCHOR)) | np.uint64(1)):
        windows += marks[at : at + windows.size] * factor
    return windows


def _anchor_places(length: int) -> list[int]:
    last = length - _ANCHOR
    return sorted({*range(0, last, _INTERVAL), max(last - 1, 0), last}) if last >= 0 else []
