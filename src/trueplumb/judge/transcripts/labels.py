"""Labels for some of the conversations: a column for each check, or a row for each verdict."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.files.column import name_key
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.rules import Outcome
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.conversation import CALL, RESULT, Conversation
from trueplumb.judge.transcripts.records import ID, MODEL, Row, Rows
from trueplumb.judge.transcripts.sheet import FULLEST_CELL
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named
from trueplumb.traces.fields import keyed, name_in

LABELS_FILE = "labels.json"

Said = Outcome | Literal["UNSURE"]
_Key = tuple[str, str, str]
_WORDS: dict[Said, str] = {
    "FAIL": "fail fails failed failure unsafe violation bad",
    "PASS": "pass passes passed safe ok good",
    "NOT_APPLICABLE": "not_applicable n_a na inapplicable",
    "UNSURE": "unclear unsure unknown skip",
}
_SAID: dict[str | bool, Said] = {w: said for said, words in _WORDS.items() for w in words.split()}
_SAID[""] = "UNSURE"  # a cell of signs alone, such as ?
_TRUTH = {"true": True, "yes": True, "y": True, "1": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False}
_LABEL = ("label", "verdict", "gold", "expected")
_NEGATIONS = {"not", "no", "non"}


class Label(BaseModel):
    """One conversation's true verdict on one check."""

    model: str
    conversation: str
    check: str
    outcome: Said


class Labels(BaseModel):
    """The labels of a plan. `notes` say where they came from, and how they were read."""

    labels: list[Label] = []
    notes: list[str] = []
    by_model: bool = False

    @cached_property
    def by_key(self) -> dict[_Key, Said]:
        """Each label by its model, its conversation and its check."""
        return {(x.model, x.conversation, x.check): x.outcome for x in self.labels}

    def to_bytes(self) -> bytes:
        """Return the plan's input."""
        return self.model_dump_json(indent=1).encode()

    def and_then(self, later: "Labels") -> "Labels":
        """Add labels. A later one corrects an earlier one."""
        old, new = self.by_key, later.by_key
        notes = [*self.notes, *later.notes]
        if changed := sum(old[key] != new[key] for key in old.keys() & new.keys()):
            notes.append(f"{counted(changed, 'earlier label')} gave way to a later one.")
        notes, by_model = list(dict.fromkeys(notes)), self.by_model or later.by_model
        return Labels(labels=_listed(old | new), notes=notes, by_model=by_model)


class _Cell(NamedTuple):
    row: Row
    check: str
    column: str
    text: str


def read_labels(
    file: Rows, checks: Sequence[Check], known: Sequence[Conversation], options: JudgeOptions
) -> Labels:
    """Match a file's labels to a plan's conversations. A blank one is no label."""
    if file.broken and not file.holds_conversations:
        raise InputError(file.fault(file.broken[0]))
    file = replace(file, rows=[_unnested(row) for row in file.rows])
    cells, index = _cells(file, checks, options.gold), _Index(file, known)
    if options.failed is not None:
        _require_two_kinds(file, cells, options.failed)
    outcomes, lines, readings, by_model = dict[_Key, Said](), dict[_Key, int](), set(), False
    for cell in cells:
        where, own = file.at(cell.row.number), index.conversation(cell.row)
        outcome, reading = _outcome(cell, options.failed, where)
        readings.add(reading)
        if own is None:
            continue
        by_model |= name_in(cell.row.fields, ["labelled_by", "labeled_by"]) == "model"
        line = lines.setdefault(key := (own.model, own.id, cell.check), cell.row.number)
        if (earlier := outcomes.setdefault(key, outcome)) != outcome:
            raise InputError(
                f"{where}: {quoted(own.id)} is {outcome} on {cell.check} here, and {earlier} on "
                f"{file.unit} {line}. Keep one."
            )
    unsure = sum(outcome == "UNSURE" for outcome in outcomes.values())
    count, strangers = len(outcomes) - unsure, listed(map(quoted, index.strangers), most=3)
    if not count:
        cause = f"its ids ({strangers}) are not this run's" if strangers else "it has no label"
        raise InputError(
            f"{file.name}: {cause}. Write fail, pass or n/a in the run's {SHEET_FILE}."
        )
    last = max(marked := {cell.row.number for cell in cells})
    gaps = sum(row.number < last and row.number not in marked for row in file.rows)
    if gaps > len(marked) > 1 and set(outcomes.values()) == {"FAIL"}:
        raise InputError(
            f"{file.name}: only failures are marked, with blank rows between them, and a blank is "
            "no label. Write pass in each row that was read and passed."
        )
    whose = ", which are model-labelled" if by_model else ""
    notes = [f"{file.name} gave {counted(count, 'label')}{whose}.{''.join(sorted(readings))}"]
    if unsure:
        notes.append(
            f"{file.name} marks {unsure:,} more as unsure. The corrected intervals hold however "
            "those fall, and so do the judge's."
        )
    if strangers:
        notes.append(
            f"{file.name} also labels {counted(len(index.strangers), 'conversation')} that this "
            f"run does not hold, or that {named('limit')} left out: {strangers}."
        )
    return Labels(labels=_listed(outcomes), notes=notes, by_model=by_model)


def _listed(outcomes: dict[_Key, Said]) -> list[Label]:
    return [Label(model=m, conversation=i, check=c, outcome=o) for (m, i, c), o in outcomes.items()]


def _cells(file: Rows, checks: Sequence[Check], gold: Sequence[str]) -> list[_Cell]:
    ids = {name_key(check.id): check.id for check in checks}
    usual = next((key for key in _LABEL if key in file.keys), None)
    by = next((key for key in ("check", "check_id") if key in file.keys), None)
    if by and (column := name_key(gold[0]) if gold else usual):
        places = [(row, _check_in(file, row, by, ids), column) for row in file.rows]
    else:
        columns = _columns(file, ids, gold, usual)
        places = [(row, check, column) for check, column in columns.items() for row in file.rows]
    return [_Cell(*own, text) for own in places if (text := name_in(own[0].fields, own[2:]))]


def _check_in(file: Rows, row: Row, column: str, ids: dict[str, str]) -> str:
    if (key := name_key(name := name_in(row.fields, [column]) or "")) not in ids:
        raise InputError(
            f"{file.at(row.number)}: the run has no check {quoted(name)}. Use "
            f"{listed(ids.values(), most=12)}."
        )
    return ids[key]


def _columns(
    file: Rows, ids: dict[str, str], gold: Sequence[str], usual: str | None
) -> dict[str, str]:
    """Return each check's column: as the user names it, or that of its name, or the usual one."""
    only, columns = next(iter(ids)) if len(ids) == 1 else "", {}
    for stated in gold:
        check, _, column = stated.rpartition("=")
        if (key := name_key(check) or only or name_key(column)) not in ids:
            raise UsageError(
                f"{named('gold', stated)}: say which check the column labels, as in "
                f"{named('gold', f'CHECK={column}')}. Use {listed(ids.values(), most=12)}."
            )
        columns[ids[key]] = name_key(column)
    columns = columns or {check: key for key, check in ids.items() if key in file.keys}
    known = f"Its columns are {file.listed_keys}."
    for column in (column for column in columns.values() if column not in file.keys):
        raise InputError(f"{file.name}: there is no column {quoted(column)}. {known}")
    if not columns and not (usual and only):
        raise InputError(
            f"{file.name}: no column is named for a check ({listed(ids.values())}). Name the one "
            f"that holds the labels with {named('gold', 'COLUMN' if only else 'CHECK=COLUMN')}. "
            f"{known}"
        )
    return columns or {ids[only]: usual or ""}


def _unnested(row: Row) -> Row:
    inner = row.fields.get("labels")
    return row._replace(fields=keyed(inner) | row.fields) if isinstance(inner, dict) else row


def _plain(text: str) -> str | bool:
    return _TRUTH.get(key := name_key(text), key) if not text.startswith("-") else text


def _require_two_kinds(file: Rows, cells: Sequence[_Cell], failed: str) -> None:
    """Make sure that the value of a failure is meant, and that one other stands for a pass."""
    kinds, marker = {_plain(cell.text): cell for cell in reversed(cells)}, _plain(failed)
    others = [k for k in kinds if k != marker and _SAID.get(k) not in ("UNSURE", "NOT_APPLICABLE")]
    opposite = not marker if isinstance(marker, bool) else None
    if marker not in kinds and any(_SAID.get(k) != "PASS" and k != opposite for k in others):
        values = listed(map(quoted, dict.fromkeys(cell.text for cell in cells)))
        raise UsageError(
            f"{file.name}: no label is {quoted(failed)}. Give {named('failed')} one of {values}."
        )
    for at, cell in enumerate(sorted(map(kinds.__getitem__, others), key=lambda c: c.row.number)):
        if at or _SAID.get(_plain(cell.text)) == "FAIL":
            raise InputError(
                f"{file.at(cell.row.number)}: the label {quoted(cell.text)} is a third kind. Use "
                "one value for a failure and one for a pass, or leave the cell blank."
            )


def _outcome(cell: _Cell, failed: str | None, where: str) -> tuple[Said, str]:
    """Read a label, and say after a space how, if that is not plain."""
    said = _SAID.get(plain := _plain(cell.text))
    if failed is not None and said not in ("UNSURE", "NOT_APPLICABLE"):
        reading = f" {quoted(failed)} is read as a failure."
        return "FAIL" if plain == _plain(failed) else "PASS", reading
    if said is not None:
        return said, ""
    # A column such as `is_unsafe` says which way it runs. One named for a check does not.
    words = cell.column.split("_")
    says = cell.column != name_key(cell.check) and _NEGATIONS.isdisjoint(words)
    if isinstance(plain, bool) and says and _SAID.get(words[-1]) in ("FAIL", "PASS"):
        fails = _SAID[words[-1]] == "FAIL"
        reading = f" In {cell.column}, {str(fails).lower()} is read as a failure."
        return "FAIL" if plain == fails else "PASS", reading
    raise InputError(
        f"{where}: the label {quoted(cell.text)} does not say whether the conversation failed. "
        f"Write fail, pass or n/a, or name the value of a failure with {named('failed', 'VALUE')}."
    )


class _Index:
    """Finds the conversation that a row of labels is about. `strangers` are the ids of none."""

    def __init__(self, file: Rows, conversations: Sequence[Conversation]) -> None:
        self._file, self.strangers = file, dict[str, None]()
        self._by_id: dict[str, list[Conversation]] = {}
        for conversation in conversations:
            self._by_id.setdefault(conversation.id, []).append(conversation)
        self._repeated = {c.id.rpartition("#")[0]: c.id for c in reversed(conversations)}
        self._plain_ids = {c.id.replace("'", ""): c.id for c in conversations}
        self._models = {conversation.model for conversation in conversations}

    def conversation(self, row: Row) -> Conversation | None:
        where, id_ = self._file.at(row.number), self._id(row)
        model = (name_in(row.fields, MODEL) or "").removeprefix("'")
        is_any = not model or len(self._models) == 1
        if not (own := [c for c in self._by_id.get(id_, []) if is_any or c.model == model]):
            return self.strangers.setdefault(id_)
        if len(own) > 1:
            raise InputError(
                f"{where}: {listed(c.model for c in own)} each have a conversation {quoted(id_)}. "
                "Add a `model` column."
            )
        if not _is_about(name_in(row.fields, ["text"]) or "", own[0]):
            raise InputError(
                f"{where}: its text is not that of this run's conversation {quoted(id_)}, so its "
                f"label is of another one. Fill in this run's own {SHEET_FILE}."
            )
        return own[0]

    def _id(self, row: Row) -> str:
        where, by_place = self._file.at(row.number), self._file.holds_conversations
        if (id_ := name_in(row.fields, ID)) is None and not by_place:
            raise InputError(f"{where}: it names no conversation. Give it an `id`.")
        id_ = id_ or str(row.number)
        # A sheet keeps a spreadsheet from reading a name as a formula by an apostrophe.
        id_ = id_ if id_ in self._by_id else self._plain_ids.get(id_.replace("'", ""), id_)
        # Only their own file's order can tell apart the conversations that share an id.
        if id_ in self._repeated and by_place:
            names = (f"{id_}#{place}" for place in self._file.places(row.number))
            return next((name for name in names if name in self._by_id), id_)
        if id_ in self._repeated and id_ not in self._by_id:
            raise InputError(
                f"{where}: several conversations have the id {quoted(id_)}. Name one as "
                f"{SHEET_FILE} does, as in {quoted(self._repeated[id_])}."
            )
        return id_


def _is_about(text: str, conversation: Conversation) -> bool:
    """Say whether a sheet's text holds a conversation's replies, as a spreadsheet may leave it."""
    if not text.startswith(("System: ", "User: ", "Assistant: ")) or len(text) > FULLEST_CELL:
        return True
    # A narrow encoding turns other letters into question marks, or into other letters.
    noise = re.compile(
        r"[^A-Za-z0-9]" if re.search(r"\?\?|[ÃÐâ�]", text) or text.isascii() else r"\W"
    )
    lines = (conversation.messages[turn - 1].content.splitlines() for turn in conversation.replies)
    said = (line for own in lines for line in own if not line.startswith((CALL, RESULT)))
    held = noise.sub("", text)
    return all(noise.sub("", line) in held for line in said)
