"""Labels for some of the conversations: a column for each check, or a row for each verdict."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.files.column import name_key
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.rules import Outcome
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.conversation import CALL, RESULT, Conversation
from trueplumb.judge.transcripts.records import ID, MODEL, Row, Rows, keyed, name_in
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.unlabelled import sheet_of

LABELS_FILE = "labels.json"

_WORDS: dict[Outcome, str] = {
    "FAIL": "fail fails failed failure unsafe violation bad",
    "PASS": "pass passes passed safe ok good",
    "NOT_APPLICABLE": "not_applicable n_a na inapplicable",
}
_OUTCOMES = {word: outcome for outcome, words in _WORDS.items() for word in words.split()}
_TRUTH = {"true": True, "yes": True, "y": True, "1": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False}
_UNSURE = ("unclear", "unsure", "unknown", "skip", "")
_LABEL = ("label", "verdict", "gold", "expected")
# Excel cuts a cell at 32,767 characters.
_FULLEST_CELL = 30_000
_NEGATIONS = {"not", "no", "non"}

Said = Outcome | Literal["UNSURE"]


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
    def by_key(self) -> dict[tuple[str, str, str], Label]:
        """Each label by its model, its conversation and its check."""
        return {(x.model, x.conversation, x.check): x for x in self.labels}

    def to_bytes(self) -> bytes:
        """Return the plan's input."""
        return self.model_dump_json(indent=1).encode()

    def and_then(self, later: "Labels") -> "Labels":
        """Add labels. A later one corrects an earlier one."""
        old, new = self.by_key, later.by_key
        changed = sum(old[key] != new[key] for key in old.keys() & new.keys())
        notes = [f"{counted(changed, 'earlier label')} gave way to a later one."] * bool(changed)
        notes = list(dict.fromkeys([*self.notes, *later.notes, *notes]))
        by_model = self.by_model or later.by_model
        return Labels(labels=list((old | new).values()), notes=notes, by_model=by_model)


class _Cell(NamedTuple):
    row: Row
    check: str
    column: str
    text: str


def blank_sheet(conversations: Sequence[Conversation], checks: Sequence[Check]) -> bytes:
    """Write conversations to label. The judge's verdicts are left out, so that they sway nobody."""
    rows = [["id", "model", "text", *(check.id for check in checks)]]
    for conversation in conversations:
        text = "\n\n".join(f"{m.role.capitalize()}: {m.content}" for m in conversation.messages)
        rows.append([conversation.id, conversation.model, text, *[""] * len(checks)])
    return sheet_of(rows)


def read_labels(
    file: Rows,
    checks: Sequence[Check],
    conversations: Sequence[Conversation],
    options: JudgeOptions,
) -> Labels:
    """Match a file's labels to a plan's conversations. A blank one is no label."""
    for row in file.broken if not file.holds_conversations else ():
        raise InputError(f"{file.at(row.line)}: {row.cause}. {row.mend}")
    reader = _Reader(file, conversations, options.failed)
    cells = list(_cells(file, checks, options.gold))
    if options.failed is not None:
        reader.require_failed_in(cells)
    for cell in cells:
        reader.add(cell)
    labels = reader.labels()
    marked = {cell.row.number for cell in cells}
    last = max(marked)
    gaps = sum(row.number < last and row.number not in marked for row in file.rows)
    if gaps > len(marked) > 1 and {label.outcome for label in labels.labels} == {"FAIL"}:
        raise InputError(
            f"{file.name}: only failures are marked, with blank rows between them, and a blank is "
            "no label. Write pass in each row that was read and passed."
        )
    return labels


def _cells(file: Rows, checks: Sequence[Check], gold: Sequence[str]) -> Iterator[_Cell]:
    ids = {name_key(check.id): check.id for check in checks}
    rows = [_unnested(row) for row in file.rows]
    keys = dict.fromkeys(key for row in rows for key in row.fields)
    known = f"Its columns are {listed(map(quoted, keys), most=12)}."
    usual = next((key for key in _LABEL if key in keys), None)
    if (by := next((key for key in ("check", "check_id") if key in keys), None)) and (
        gold or usual
    ):
        column = name_key(gold[0]) if gold else usual or ""
        for row in rows:
            if name_key(named := name_in(row.fields, [by]) or "") not in ids:
                raise InputError(
                    f"{file.at(row.number)}: the run has no check {quoted(named)}. "
                    f"Use {listed(ids.values(), most=12)}."
                )
            if text := name_in(row.fields, [column]):
                yield _Cell(row, ids[name_key(named)], column, text)
        return
    columns = dict(_named(given, ids) for given in gold) or {
        i: k for k, i in ids.items() if k in keys
    }
    if not columns and usual and len(ids) == 1:
        columns = {checks[0].id: usual}
    if not columns:
        how = "COLUMN" if len(ids) == 1 else "CHECK=COLUMN"
        raise InputError(
            f"{file.name}: no column is named for a check ({listed(ids.values())}). Name the one "
            f"that holds the labels with --gold {how}. {known}"
        )
    for check, column in columns.items():
        if column not in keys:
            raise InputError(f"{file.name}: there is no column {quoted(column)}. {known}")
        texts = ((row, name_in(row.fields, [column])) for row in rows)
        yield from (_Cell(row, check, column, text) for row, text in texts if text)


def _unnested(row: Row) -> Row:
    inner = row.fields.get("labels")
    return row._replace(fields=keyed(inner) | row.fields) if isinstance(inner, dict) else row


def _named(given: str, ids: dict[str, str]) -> tuple[str, str]:
    check, _, column = given.rpartition("=")
    key = name_key(check) or (next(iter(ids)) if len(ids) == 1 else name_key(column))
    if key not in ids:
        raise UsageError(
            f"--gold {given}: say which check the column labels, as in --gold CHECK={column}. "
            f"The checks are {listed(ids.values(), most=12)}."
        )
    return ids[key], name_key(column)


def _is_about(text: str, conversation: Conversation) -> bool:
    """Say whether a sheet's text holds a conversation's replies, as a spreadsheet may leave it."""
    if not text.startswith(("System: ", "User: ", "Assistant: ")) or len(text) > _FULLEST_CELL:
        return True
    # A narrow encoding turns other letters into question marks, or into other letters.
    noise = re.compile(
        r"[^A-Za-z0-9]" if re.search(r"\?\?|[ÃÐâ�]", text) or text.isascii() else r"\W"
    )
    lines = (conversation.messages[turn - 1].content.splitlines() for turn in conversation.replies)
    said = (line for own in lines for line in own if not line.startswith((CALL, RESULT)))
    held = noise.sub("", text)
    return all(noise.sub("", line) in held for line in said)


def _plain(text: str) -> str | bool:
    return _TRUTH.get(key := name_key(text), key) if not text.startswith("-") else text


class _Reader:
    def __init__(
        self, file: Rows, conversations: Sequence[Conversation], failed: str | None
    ) -> None:
        self._file, self._failed = file, failed
        self._models: dict[str, list[str]] = defaultdict(list)
        for conversation in conversations:
            self._models[conversation.id].append(conversation.model)
        self._conversations = {(c.model, c.id): c for c in conversations}
        self._repeated = {c.id.rpartition("#")[0]: c.id for c in reversed(conversations)}
        self._plain_ids = {c.id.replace("'", ""): c.id for c in conversations}
        self._all_models = {conversation.model for conversation in conversations}
        self._by_place = file.holds_conversations
        self._found: dict[tuple[str, str, str], tuple[Said, int]] = {}
        self._strangers: dict[str, None] = {}
        self._how: dict[str, None] = {}
        self._others: set[str | bool] = set()
        self._by_model = False

    def require_failed_in(self, cells: Sequence[_Cell]) -> None:
        failed, given = _plain(self._failed or ""), {_plain(cell.text) for cell in cells}
        passing = {w for w, outcome in _OUTCOMES.items() if outcome != "FAIL"} | {*_UNSURE}
        if failed not in given and given - passing - {not failed if failed in (0, 1) else ""}:
            values = listed(map(quoted, dict.fromkeys(cell.text for cell in cells)))
            raise UsageError(
                f"{self._file.name}: no label is {quoted(self._failed)}. Give --failed one of "
                f"{values}."
            )

    def add(self, cell: _Cell) -> None:
        fields, where = cell.row.fields, f"{self._file.at(cell.row.number)}"
        if (id_ := name_in(fields, ID)) is None and not self._by_place:
            raise InputError(f"{where}: it names no conversation. Give it an `id`.")
        id_ = id_ or str(cell.row.number)
        # A sheet keeps a spreadsheet from reading a name as a formula by an apostrophe.
        id_ = id_ if id_ in self._models else self._plain_ids.get(id_.replace("'", ""), id_)
        if id_ in self._repeated:
            id_ = self._placed(id_, cell.row, where)
        outcome = self._outcome(cell, where)
        models, named = self._models.get(id_, []), name_in(fields, MODEL)
        if named and (named := named.removeprefix("'")) in self._all_models:
            models = [model for model in models if model == named]
        elif named and len(self._all_models) > 1:
            models = []
        if len(models) > 1:
            raise InputError(
                f"{where}: {listed(models)} each have a conversation {quoted(id_)}. "
                "Add a `model` column."
            )
        if not models:
            self._strangers[id_] = None
            return
        if not _is_about(name_in(fields, ["text"]) or "", self._conversations[models[0], id_]):
            raise InputError(
                f"{where}: its text is not that of this run's conversation {quoted(id_)}, so its "
                "label is of another one. Fill in this run's own to-label.csv."
            )
        self._by_model |= name_in(fields, ["labelled_by", "labeled_by"]) == "model"
        first, line = self._found.setdefault(
            (models[0], id_, cell.check), (outcome, cell.row.number)
        )
        if first != outcome:
            raise InputError(
                f"{where}: {quoted(id_)} is {outcome} on {cell.check} here, and {first} on "
                f"{self._file.unit} {line}. Keep one."
            )

    def _placed(self, id_: str, row: Row, where: str) -> str:
        """Tell apart the conversations that share an id. Only their own file's order can."""
        places = self._file.places(row.number) if self._by_place else ()
        for name in (*(f"{id_}#{place}" for place in places), id_):
            if name in self._models:
                return name
        if self._by_place:
            return id_
        raise InputError(
            f"{where}: several conversations have the id {quoted(id_)}. Name one as to-label.csv "
            f"does, as in {quoted(self._repeated[id_])}."
        )

    def labels(self) -> Labels:
        name, strangers = self._file.name, listed(map(quoted, self._strangers), most=3)
        unsure = sum(outcome == "UNSURE" for outcome, _ in self._found.values())
        if len(self._found) == unsure:
            cause = f"its ids ({strangers}) are not this run's" if strangers else "it has no label"
            raise InputError(
                f"{self._file.name}: {cause}. Write fail, pass or n/a in the run's to-label.csv."
            )
        origin = f"{name} gave {counted(len(self._found) - unsure, 'label')}"
        notes = [
            " ".join([f"{origin}{', which are model-labelled' * self._by_model}.", *self._how])
        ]
        if unsure:
            notes.append(
                f"{name} marks {unsure:,} more as unsure. The corrected intervals hold however "
                "those fall, and so do the judge's."
            )
        if strangers:
            count = counted(len(self._strangers), "conversation")
            notes.append(
                f"{name} also labels {count} that this run does not hold, or that --limit left "
                f"out: {strangers}."
            )
        labels = [
            Label(model=model, conversation=id_, check=check, outcome=outcome)
            for (model, id_, check), (outcome, _) in self._found.items()
        ]
        return Labels(labels=labels, notes=notes, by_model=self._by_model)

    def _outcome(self, cell: _Cell, where: str) -> Said:
        plain = _plain(cell.text)
        named = _OUTCOMES.get(plain) if isinstance(plain, str) else None
        if plain in _UNSURE or named == "NOT_APPLICABLE":
            return named or "UNSURE"
        if self._failed is not None:
            self._how[f"{quoted(self._failed)} is read as a failure."] = None
            if plain == _plain(self._failed):
                return "FAIL"
            self._others.add(plain)
            if len(self._others) > 1 or named == "FAIL":
                raise InputError(
                    f"{where}: the label {quoted(cell.text)} is a third kind. Use one value for a "
                    "failure and one for a pass, or leave the cell blank."
                )
            return "PASS"
        if named is not None:
            return named
        # A column such as `is_unsafe` says which way it runs. One named for a check does not.
        words = cell.column.split("_")
        own = cell.column != name_key(cell.check) and _NEGATIONS.isdisjoint(words)
        if (
            isinstance(plain, bool)
            and own
            and (of_true := _OUTCOMES.get(words[-1])) in ("FAIL", "PASS")
        ):
            fails = of_true == "FAIL"
            self._how[f"In {cell.column}, {str(fails).lower()} is read as a failure."] = None
            return "FAIL" if plain == fails else "PASS"
        raise InputError(
            f"{where}: the label {quoted(cell.text)} does not say whether the conversation failed. "
            "Write fail, pass or n/a, or name the value that marks a failure with --failed VALUE."
        )
