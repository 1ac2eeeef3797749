"""One call's logs and labels, added to a watch."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.errors import EmptyError, UsageError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.monitor.logs.context import id_in
from trueplumb.monitor.logs.keys import keys_of
from trueplumb.monitor.logs.labels import Labels, labels_in
from trueplumb.monitor.logs.pieces import label_tables_of, tables_of
from trueplumb.monitor.logs.rows import Piece, hints_for, piece_of, require_answers
from trueplumb.monitor.options import NONE, MonitorOptions
from trueplumb.monitor.watch import repeats
from trueplumb.monitor.watch.audit import ROW, Draw, lacks_label, places_on_sheet
from trueplumb.monitor.watch.record import Rows
from trueplumb.monitor.watch.store import LOG, SAMPLE, Store, as_json, picked
from trueplumb.phrases import counted, quoted
from trueplumb.predictions.declarations import identifier
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.label_file import with_gold_file
from trueplumb.predictions.roles import find_roles, holds_labels
from trueplumb.spelling import named
from trueplumb.stats.arrays import Amounts, Ints

_TALLIES = {
    "repeated": "Counted once, though they came again: {rows}.",
    "disputed": "The log gives another label than before for {rows}, and the first was kept. To "
    "correct a label, give it with {labels}.",
    "corrected": "Corrected: {count}.",
    "early": "Kept until their rows come: {count} of ids that the watch has not seen.",
    "foreign": "Left out, since they are of no row of this watch: {count}.",
}
# A file is sorted by a column that changes value this much less often than it would by chance.
_SORTED, _FEWEST_CHANGES = 0.25, 20


class Intake:
    """Adds rows that are new, and labels to rows old and new. `notes` say what was done."""

    def __init__(self, store: Store, options: MonitorOptions, *, are_new: bool = False) -> None:
        """With `are_new`, rows that have no ids are never taken for earlier ones."""
        self._store, self._record, self._options = store, store.record, options
        self._are_new, self._tally = are_new, Counter[str]()
        self._draw = Draw(
            store, 0 if store.record.terms.random_labels else options.audit, options.seed
        )
        self.notes: list[str] = []

    def add_all(self) -> None:
        """Take the files that the options name."""
        options = self._options
        late = [t for source in options.labels for t in self._any(label_tables_of(source))]
        bare = []
        for source in options.files:
            for table in self._any(tables_of(source, self._record, options)):
                if self._holds_labels_alone(table):
                    bare.append(table)
                elif len(options.files) == len(late) == 1 and self._go_by_position(table, late[0]):
                    joined, title = with_gold_file(table, labels := late.pop())
                    role = (
                        "correct" if any(c.key in names.CORRECT for c in labels.columns) else "gold"
                    )
                    self._add(joined, options.model_copy(update={role: title}))
                else:
                    self._add(table, options)
        for table in bare:
            if self._is_a_log(table):
                self._add(table, options)
            else:
                late.append(table)
        for table in late:
            self._add_labels(table)
        self._draw.finish()
        for key, text in _TALLIES.items():
            if n := self._tally[key]:
                words = {"rows": counted(n, "row"), "count": counted(n, "label")}
                self.notes.append(text.format(**words, labels=named("labels")))

    def _any(self, tables: Iterator[Table]) -> Iterator[Table]:
        """A day may have no traffic, and no labels."""
        try:
            yield from tables
        except EmptyError as error:
            if self._options.strict:
                raise
            self.notes.append(f"{error} Nothing was added from it.")

    def _is_a_log(self, table: Table) -> bool:
        """Where logs hold no probabilities, one looks like labels, but for any answers."""
        record = self._record
        if table.find(ROW) or (record.content and record.has_probabilities):
            return False
        roles = find_roles(table, hints_for(table, self._options, []))
        answers = record.content and record.content["input"]["answer"]
        return bool(roles.predicted or (table.find(answers) if answers else roles.correct))

    def _holds_labels_alone(self, table: Table) -> bool:
        if table.tool or table.find(ROW):
            return not table.tool
        options, made = self._options, (self._record.content or {}).get("input", {})
        numbers = [*made.get("columns", ()), *options.probability, options.confidence]
        cells = (c for c in table.columns if holds_labels(c) and not c.prose)
        is_bare = sum(not c.words & names.NUMBER_WORDS for c in cells) == len(table.columns)
        has_ids = len(table.columns) <= 3 and self._ids_of_labels(table) is not None
        return has_ids and is_bare and not any(map(table.find, filter(None, numbers)))

    def _ids_of_labels(self, table: Table) -> Column | None:
        given = table.find(self._options.id) if self._options.id else None
        return given or id_in(table, self._record, self._options.model_copy(update={"id": None}))

    def _go_by_position(self, table: Table, labels: Table) -> bool:
        has_ids = self._ids_of_labels(labels) and id_in(table, self._record, self._options)
        return not (has_ids or labels.find(ROW) or (self._record.id_column and identifier(labels)))

    def _add(self, table: Table, options: MonitorOptions) -> None:
        store, record = self._store, self._record
        piece = piece_of(table, record, options, self.notes)
        times = piece.context.order(piece.table, piece.rows["time"])
        order = np.arange(len(piece.rows)) if times is None else np.argsort(times, kind="stable")
        keys, places = self._by_id(piece)
        stretch = (
            None if keys is not None or self._are_new else repeats.Stretch(store, piece, order)
        )
        places = places if stretch is None else stretch.places()
        new = order[places[order] < 0]
        if keys is not None and not (np.diff(keys[new]) > 0).all():
            new = new[np.sort(np.unique(keys[new], return_index=True)[1])]
        new = self._unsorted(piece, new, times)
        places[new], first = record.rows + np.arange(new.size), record.rows
        if new.size:
            self._append(piece, new)
        if keys is not None and new.size:
            store.remember(keys[new], first)
            places[places < 0] = store.places_of(keys[places < 0])
            self._claim_waiting(table, keys[new], places[new])
        if stretch is not None and new.size:
            stretch.remember(places)
        if new.size < order.size:
            again = np.setdiff1d(order, new, assume_unique=True)
            self._tally["repeated"] += again.size
            self._label(table, places[again], piece.labels.take(again), corrects=False)
        if piece.is_reused:
            record.reused_to = max(record.reused_to, int(places.max()) + 1)

    def _by_id(self, piece: Piece) -> tuple[Ints | None, Ints]:
        store, record, ids = self._store, self._record, piece.context.id
        unknown = np.full(len(piece.rows), -1)
        if ids is None or (found := repeats.by_id(store, piece)) is None:
            return None, unknown
        record.id_column = ids.name
        if not found.recur and (not record.ids_recur or found.places.min() >= 0):
            return found.keys, found.places
        if not record.ids_recur and (self._options.id or not found.count_the_rows):
            raise piece.table.error(
                f"the ids in {quoted(ids.name)} stood for other rows in an earlier log. Name a "
                f"column that is never reused with {named('id')}, or say {named('id', NONE)}. If "
                f"these are another model's predictions, say {named('restart', True)}."
            )
        record.ids_recur = True
        self.notes.append(
            f"The ids in {quoted(ids.name)} start again in each file, so they are not used."
        )
        return None, unknown

    def _unsorted(self, piece: Piece, new: Ints, times: Amounts | None) -> Ints:
        """Shuffle rows that are sorted by their class or their probability, and so not by time."""
        truth, p = piece.labels.truth[new, 0], np.diff(piece.rows["p"][new, 0])
        if times is not None:
            ties = np.diff(times[new]) == 0
            p = p[ties] if 2 * ties.sum() > ties.size else p[:0]
            truth = truth if p.size else truth[:0]
        by_class = _is_in_runs(truth[truth >= 0])
        fewer, more = sorted([np.count_nonzero(p > 0), np.count_nonzero(p < 0)])
        # In a batch of arrays, a steady fall of the probability is more likely a drift.
        if not (by_class or (more > _FEWEST_CHANGES and fewer < more / 10 and not self._are_new)):
            return new
        self.notes.append(
            f"{piece.table.name} is sorted by {'the true label' if by_class else 'probability'}, "
            "so its rows were taken in a random order."
        )
        new = np.random.default_rng([self._options.seed, self._record.rows]).permutation(new)
        return new if times is None else new[np.argsort(times[new], kind="stable")]

    def _append(self, piece: Piece, new: Ints) -> None:
        record, rows = self._record, picked(piece.rows, new)
        rows["truth"], rows["right"], _ = piece.labels.take(new).settled(rows, record.rules)
        rows["group"] = piece.context.groups(piece.table, new, record, self.notes)
        piece.context.note_models(new, record)
        if (times := rows["time"][np.isfinite(rows["time"])]).size:
            if times.max() < (record.latest or 0):
                self.notes.append(
                    f"{piece.table.name} is older than rows that came before it. Rows are numbered "
                    "in the order of their coming."
                )
            record.latest = max(record.latest or 0, float(times.max()))
        self._draw.offer(piece, new)
        self._draw.unlabelled += int(lacks_label(rows).sum())
        self._count_in(rows, record.rows + np.arange(new.size), (rows["right"] >= 0).any(axis=1))
        self._store.append(LOG, rows)

    def _count_in(self, rows: Rows, places: Ints, is_first_label: Any) -> None:
        """Count rows that get their first label. If labels are random, they join the sample."""
        self._record.labelled += int(is_first_label.sum())
        if self._record.terms.random_labels:
            drawn = picked(rows, is_first_label)
            rows["link"][is_first_label] = self._record.sampled + np.arange(len(drawn))
            drawn["link"] = places[is_first_label]
            self._store.append(SAMPLE, drawn)

    def _add_labels(self, table: Table) -> None:
        store, record = self._store, self._record
        if record.content is None:
            raise UsageError("With no policy, give a log before any labels.")
        tokens, ids = table.find(ROW), self._ids_of_labels(table)
        if tokens is None and (
            ids is None or record.ids_recur or (record.rows and not record.id_column)
        ):
            lacking = (
                f"it has no ids. {table.listing()}"
                if ids is None
                else "the logs had no ids of their own."
            )
            raise table.error(
                f"{lacking} Late labels are joined by id: give the log and the labels a column "
                f'"id", or name theirs with {named("id")}.'
            )
        for row in (row for row in table.unread if not row.unlabelled):
            raise table.error(f"{table.unit} {row.line} cannot be read ({row.cause}). {row.mend}")
        rest = replace(table, columns=[c for c in table.columns if c not in (tokens, ids)])
        hints = hints_for(table, self._options, []) if tokens is None else Hints()
        labels = labels_in(rest, record.rules, Hints(hints.gold, correct=hints.correct), self.notes)
        if not (labels.columns or any(column.shape == "empty" for column in rest.columns)):
            raise table.error(
                f"no labels were found. {table.listing()} Name their column with {named('gold')} "
                f"or {named('correct')}."
            )
        places = np.full(len(table), -1) if tokens is None else places_on_sheet(store, tokens)
        lost = labels.given & (places < 0)
        if ids is not None and not record.ids_recur and lost.any():
            keys, blank = keys_of(ids)
            at = np.flatnonzero(lost & ~blank)
            places[at], lost = store.places_of(keys[at]), lost & blank
            at = at[places[at] < 0]
            pairs = np.hstack([labels.truth[at], labels.right[at]]).astype("<i4")
            early = zip(keys[at].tolist(), map(bytes, pairs), strict=True)
            store.run_each("REPLACE INTO waiting VALUES (?, ?)", early)
            self._tally["early"] += at.size
        self._tally["foreign"] += int(lost.sum())
        added = self._label(table, places[places >= 0], labels.take(places >= 0), corrects=True)
        self.notes.append(f"{table.name} gave {counted(added, 'new label')}.")

    def _claim_waiting(self, table: Table, keys: Ints, places: Ints) -> None:
        """Give new rows the labels that came before them."""
        if not self._store.one("SELECT 1 FROM waiting"):
            return
        query = """SELECT asked.key, label FROM json_each(?) AS asked
            CROSS JOIN waiting ON waiting.key = asked.value"""
        if found := self._store.run(query, as_json(keys)):
            at, blobs = map(list, zip(*found, strict=True))
            pairs = np.frombuffer(b"".join(blobs), "<i4").reshape(len(at), 2, -1)
            self._label(table, places[at], Labels(pairs[:, 0], pairs[:, 1]), corrects=True)
            gone = "DELETE FROM waiting WHERE key IN (SELECT value FROM json_each(?))"
            self._store.run(gone, as_json(keys[at]))

    def _label(self, table: Table, places: Ints, labels: Labels, *, corrects: bool) -> int:
        """Label rows of the log, and count those that had no label. Of several, the last holds."""
        store, record = self._store, self._record
        given = np.flatnonzero(labels.given)[::-1]
        places, last = np.unique(places[given], return_index=True)
        rows, labels = store.take(LOG, places), labels.take(given[last])
        require_answers(table, rows, labels)
        (truth, right, _), lacked = labels.settled(rows, record.rules), lacks_label(rows)
        had, differs = (
            rows["right"] >= 0,
            (right != rows["right"]) | ((truth != rows["truth"]) & (truth >= 0)),
        )
        clashes = (right >= 0) & had & differs & ((rows["truth"] >= 0) | (right != rows["right"]))
        self._tally["corrected" if corrects else "disputed"] += int(clashes.any(axis=1).sum())
        changes = (right >= 0) & differs & (corrects | ~clashes)
        if corrects and clashes.any():
            # An alarm that rested on a wrong label goes with it. The others are raised again.
            record.alarms = {}
        rows["truth"][changes], rows["right"][changes] = truth[changes], right[changes]
        at = np.flatnonzero(changes.any(axis=1))
        rows, places, is_first = picked(rows, at), places[at], ~had[at].any(axis=1)
        if (linked := np.flatnonzero(rows["link"] >= 0)).size:
            copies = store.take(SAMPLE, rows["link"][linked])
            copies["truth"], copies["right"] = rows["truth"][linked], rows["right"][linked]
            store.put(SAMPLE, rows["link"][linked], copies)
            done = json.dumps(places[linked][~lacks_label(copies)].tolist())
            store.run("DELETE FROM sheet WHERE place IN (SELECT value FROM json_each(?))", done)
        self._count_in(rows, places, is_first)
        store.put(LOG, places, rows)
        is_settled = lacked[at] & ~lacks_label(rows)
        self._draw.unlabelled -= int((is_settled & (places >= self._draw.start)).sum())
        return int(is_first.sum())


def _is_in_runs(codes: Amounts) -> bool:
    """Say whether rows come in runs of one class. A change of its share would leave lone rows."""
    shares = np.unique(codes, return_counts=True)[1] / max(codes.size, 1)
    by_chance, changes = codes.size * (1 - shares @ shares), np.flatnonzero(np.diff(codes))
    lone = np.count_nonzero(np.diff(changes) == 1)
    is_rare = by_chance > _FEWEST_CHANGES and changes.size < _SORTED * by_chance
    return bool(is_rare and lone <= _SORTED * changes.size)
