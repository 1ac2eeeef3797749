"""Texts with their true labels, ready to be put to a model: a plain table, or rows with options."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import JsonValue

from trueplumb.files import limits
from trueplumb.files.column import Column
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions import names
from trueplumb.predictions.declarations import declared_types
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.labels import (
    MISSING_WORDS,
    SURELY_MISSING,
    Options,
    in_order,
    label_key,
    truth,
)
from trueplumb.predictions.layouts.layout import classes_of, outside_note, require_known_order
from trueplumb.predictions.missing_labels import drop_ignored, drop_unlabelled
from trueplumb.predictions.question_file import QuestionError, QuestionFile, build_question
from trueplumb.predictions.roles import Roles, find_roles, no_gold
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.questions import QUESTION_TYPES, Question, QuestionType
from trueplumb.spelling import named

JEVBENCH_NOTE = (
    "These are JevBench's rows, asked and scored in trueplumb's way: the figures are not "
    "comparable with JevBench's own."
)


@dataclass(frozen=True)
class LabelledRow:
    """A state, the question about it, and the true answer."""

    line: int
    state: JsonValue
    question: Question
    gold: str


def read_labelled(
    table: Table, hints: Hints, stated: QuestionFile | None, *, every_row: bool = False
) -> tuple[list[LabelledRow], Reading]:
    """Return the rows that can be asked, and how they were read.

    `every_row` keeps a choice whose label is none of its options.
    """
    text, gold, roles = text_and_gold(table, hints)
    sieve = Sieve(table)
    roles = drop_ignored(sieve, roles, hints)
    gold = roles.gold or gold
    notes: list[str] = []
    sieve.drop(text.blank, f"there is no text in {quoted(text.name)}", "Fill it in.")
    drop_unlabelled(sieve, gold, gold.labels.codes < 0, "true label", roles)
    parts = [f"text in {quoted(text.name)}", f"true label in {quoted(gold.name)}"]
    if roles.options is not None:
        question_of = _own_questions(table, roles.options, stated, sieve, notes)
        parts.append(f"each row's options in {quoted(roles.options.name)}")
        mend = "Correct it, or add it to the row's options."
    else:
        question = _shared_question(
            table, gold.take(np.flatnonzero(sieve.kept)), hints, stated, notes
        )
        question_of = lambda _: question  # noqa: E731
        parts.append(counted(len(question.options), "option"))
        where = f"to {stated.name}" if stated and stated.described else f"with {named('classes')}"
        mend = f"Correct it, or add it {where}."
    rows = _rows(table, text, None if hints.unlabelled else gold, question_of, sieve)
    rows = _without_strangers(table, rows, sieve, mend, keep_choices=every_row)
    if outside := [row.gold for row in rows if row.gold not in row.question.options]:
        if len(outside) == len(rows):
            stranger = Options(rows[0].question.options).stranger(outside[0])
            raise table.error(f"no true label is one of the options. First, {stranger}. {mend}")
        notes.append(outside_note(outside, mend))
    reading = Reading(
        source=table.name,
        unit=table.unit,
        description=f"Read as {table.form}: {', '.join(parts)}.",
        roles={text.name: "text", gold.name: "true label"}
        | ({} if roles.options is None else {roles.options.name: "options"}),
        notes=list(dict.fromkeys(notes)),
        set_aside=sorted([*table.unread, *sieve.set_aside], key=lambda row: row.line),
    )
    if not rows:
        raise reading.nothing_left()
    return rows, reading


def state_key(state: JsonValue) -> str:
    """Return what two copies of one text share."""
    text = state if isinstance(state, str) else json.dumps(state, sort_keys=True)
    return " ".join(text.casefold().split())


def text_and_gold(table: Table, hints: Hints) -> tuple[Column, Column, Roles]:
    """Find the column of texts and that of true labels."""
    roles = find_roles(table, hints)
    spelt_out = [c for c in roles.rest if c.key in names.LABEL_TEXT]
    if spelt_out and hints.gold is None:
        roles = roles.with_gold(spelt_out[0])
    if roles.gold is None:
        candidates = roles.unnamed_labels() or [c for c in roles.rest if len(roles.rest) == 1]
        if len(candidates) != 1:
            raise no_gold(table, hints, candidates)
        roles = roles.with_gold(candidates[0])
    if roles.text is None or roles.gold is None:
        raise table.error(
            f"no texts were found to put to a model. {table.listing()} "
            f"Name them with {named('text', 'COLUMN')}."
        )
    return roles.text, roles.gold, roles


def _shared_question(
    table: Table, gold: Column, hints: Hints, stated: QuestionFile | None, notes: list[str]
) -> Question:
    described = stated.described if stated else {}
    options = list(hints.classes or described or classes_of([gold], notes))
    type_: QuestionType = "noul" if Options(options).yes() >= 0 else "choice"
    type_ = "score" if hints.ordered else stated.type if stated and stated.type else type_
    if type_ == "noul" and len(options) == 1 and truth(options[0]) is not None:
        options.append("no" if truth(options[0]) else "yes")
    if type_ == "score" and not described and not hints.classes:
        options = in_order(options)
        if hints.ordered:
            require_known_order(table, hints, options)
    if len(options) > limits.OPTIONS:
        raise table.error(
            f"{quoted(gold.name)} holds {len(options):,} different labels, and the limit is "
            f"{limits.OPTIONS:,}. Name the column of true labels with {named('gold', 'COLUMN')}."
        )
    try:
        question = build_question(type_, stated and stated.instructions, options, described)
    except QuestionError as error:
        raise table.error(
            f"the question cannot be asked: {error} ({listed(options) or 'none'}). "
            f"List the options with {named('classes')} or in a {named('question')} file."
        ) from None
    _note_recast(type_, question, notes)
    return question


def _own_questions(
    table: Table, options: Column, stated: QuestionFile | None, sieve: Sieve, notes: list[str]
) -> Callable[[int], Question]:
    """Read plumbline's and JevBench's rows. A question file fills in what a row leaves out."""

    def cells(keys: frozenset[str] | set[str]) -> list[Any]:
        found = next((c for c in table.columns if c.key in keys), None)
        return found.nested if found else [None] * len(table)

    types = declared_types(table, sieve, surely=True)
    whole = [cell if isinstance(cell, dict) else {} for cell in cells({"question"})]
    instructions, descriptions = cells({"instructions"}), cells(names.DESCRIPTIONS)
    if any("criteria" in question for question in whole) and table.find("expected"):
        notes.append(JEVBENCH_NOTE)
    default = stated or QuestionFile("", None, None, {})
    built: dict[str, Question] = {}

    def question_of(row: int) -> Question:
        if not isinstance(offered := options.nested[row], list):
            raise QuestionError(f"there is no list of options in {quoted(options.name)}")
        type_ = (default.type or "choice") if types[row] == UNKNOWN else QUESTION_TYPES[types[row]]
        parts = (
            whole[row].get("instructions") or instructions[row] or default.instructions,
            offered,
            whole[row].get("criteria") or descriptions[row] or default.described,
        )
        if (key := repr((type_, parts))) not in built:
            built[key] = build_question(type_, *parts)
            _note_recast(type_, built[key], notes)
        return built[key]

    return question_of


def _note_recast(declared: QuestionType, question: Question, notes: list[str]) -> None:
    if question.type != declared:
        notes.append(
            "Yes/no rows whose options are not a yes and a no were asked as two-option choices."
        )


def _rows(
    table: Table,
    text: Column,
    gold: Column | None,
    question_of: Callable[[int], Question],
    sieve: Sieve,
) -> list[LabelledRow]:
    nested = text.values.dtype == pl.Object
    states = (text.values if nested else text.strings).to_list()
    finders: dict[int, Options] = {}
    rows = []
    for row in np.flatnonzero(sieve.kept).tolist():
        try:
            question = question_of(row)
        except QuestionError as error:
            sieve.drop_row(row, str(error), "Correct it.")
            continue
        if id(question) not in finders:
            finders[id(question)] = Options(question.options)
        finder = finders[id(question)]
        label = question.options[0] if gold is None else gold.labels.names[gold.labels.codes[row]]
        label = question.options[at] if (at := finder.find(label)) >= 0 else label
        state = states[row].strip() if isinstance(states[row], str) else states[row]
        rows.append(LabelledRow(int(table.lines[row]), state, question, label))
    return rows


def _without_strangers(
    table: Table, rows: list[LabelledRow], sieve: Sieve, mend: str, *, keep_choices: bool
) -> list[LabelledRow]:
    """Set aside the rows whose label is no option. A yes/no row with one has no outcome."""
    kept, missing = [], np.zeros(len(table), bool)
    for row in rows:
        options, yes_no = row.question.options, row.question.type == "noul"
        if row.gold in options:
            kept.append(row)
            continue
        at = int(np.searchsorted(table.lines, row.line))
        if label_key(row.gold) in (MISSING_WORDS if yes_no else SURELY_MISSING):
            missing[at] = True
        elif keep_choices and not yes_no:
            kept.append(row)
        else:
            sieve.drop_row(at, Options(options).stranger(row.gold), mend)
    sieve.drop_unlabelled(missing, "its true label is marked as missing")
    return kept
