"""Texts with their true labels, for a model to answer or to learn from."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from pydantic import JsonValue

from trueplumb.files import labels, limits, names
from trueplumb.files.column import Column
from trueplumb.files.labels import Options, classes_of, in_order, label_key, truth
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.declarations import declared_types
from trueplumb.predictions.draft import Draft, outside_note, reading_of, require_known_order
from trueplumb.predictions.hints import Hints, LabelOptions
from trueplumb.predictions.question_file import QuestionError, QuestionFile, build_question
from trueplumb.predictions.roles import Roles, find_roles, only_gold, relabelled
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.questions import QUESTION_TYPES, Question, QuestionType
from trueplumb.spelling import named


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

    `every_row` keeps a choice whose label is none of its options. A yes/no row with such a label
    has no outcome, and is always set aside.
    """
    text, gold, roles = text_and_gold(table, hints)
    draft = Draft(table, roles, hints)
    gold, options, stated = draft.roles.gold or gold, roles.options, stated or QuestionFile()
    draft.parts.append(f"text in {quoted(text.name)}")
    draft.drop(text.blank, f"there is no text in {quoted(text.name)}", "Fill it in.")
    draft.use(gold, "true label", gold.labels.codes < 0)
    if options is not None:
        questions = _own_questions(draft, options, stated)
        draft.parts.append(f"each row's options in {quoted(options.name)}")
        draft.used[options.name], where = "options", "to the row's options"
    else:
        question = _shared_question(draft, gold, stated)
        questions = dict.fromkeys(np.flatnonzero(draft.kept).tolist(), question)
        draft.parts.append(counted(len(question.options), "option"))
        where = f"to {stated.name}" if stated.described else f"with {named('classes')}"
    states = (text.values if text.values.dtype == pl.Object else text.strings).to_list()
    golds, options_of = relabelled(gold).to_list(), cache(Options)
    rows, missing, mend = [], np.zeros(len(gold), bool), f"Correct it, or add it {where}."
    for row, question in questions.items():
        offered, yes_no = options_of(question.options), question.type == "noul"
        label = offered.names[0] if hints.unlabelled else offered.spelling(golds[row])
        no_label = labels.MISSING_WORDS if yes_no else labels.SURELY_MISSING
        if offered.find(label) < 0 and label_key(label) in no_label:
            missing[row] = True
        elif offered.find(label) < 0 and (yes_no or not every_row):
            draft.drop_row(row, offered.stranger(label), mend)
        elif draft.kept[row]:
            state = states[row].strip() if isinstance(states[row], str) else states[row]
            rows.append(LabelledRow(int(table.lines[row]), state, question, label))
    draft.drop_unlabelled(missing, "its true label is marked as missing")
    if outside := [row.gold for row in rows if row.gold not in row.question.options]:
        if len(outside) == len(rows):
            stranger = Options(rows[0].question.options).stranger(outside[0])
            raise table.error(f"no true label is one of the options. First, {stranger}. {mend}")
        draft.notes.append(outside_note(outside, mend))
    reading = reading_of(table, [draft], [])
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
        roles = roles.assign(gold=spelt_out[0])
    if roles.gold is None:
        candidates = roles.unnamed_labels() or [c for c in roles.rest if len(roles.rest) == 1]
        roles = roles.assign(gold=only_gold(table, candidates))
    if roles.text is None or roles.gold is None:
        raise table.error(
            f"no texts were found to send to a model. {table.listing()} "
            f"Name them with {named('text', 'COLUMN')}."
        )
    return roles.text, roles.gold, roles


def _shared_question(draft: Draft, gold: Column, stated: QuestionFile) -> Question:
    hints, counts = draft.hints, gold.take(np.flatnonzero(draft.kept)).labels.counts()
    options = list(hints.classes or stated.described or classes_of([counts], draft.notes))
    guessed: QuestionType = "noul" if Options(options).yes() >= 0 else "choice"
    type_: QuestionType = "score" if hints.ordered else stated.type or guessed
    if type_ == "noul" and len(options) == 1 and truth(options[0]) is not None:
        options.append("no" if truth(options[0]) else "yes")
    if type_ == "score" and not stated.described and not hints.classes:
        options = in_order(options)
        if hints.ordered:
            require_known_order(draft.table, options)
    if len(options) > limits.OPTIONS:
        raise draft.error(
            f"{quoted(gold.name)} holds {len(options):,} different labels, and the limit is "
            f"{limits.OPTIONS:,}. Name the column of true labels with {named('gold', 'COLUMN')}."
        )
    try:
        return _question(draft, type_, stated.instructions, options, stated.described)
    except QuestionError as error:
        raise draft.error(
            f"the question cannot be asked: {error} ({listed(options) or 'none'}). "
            f"List the options with {named('classes')} or in a {named('question')} file."
        ) from None


def _own_questions(draft: Draft, options: Column, stated: QuestionFile) -> dict[int, Question]:
    """Read plumbline's and JevBench's rows. A question file fills in what a row leaves out."""

    def cells(keys: Collection[str]) -> list[Any]:
        empty = [None] * len(draft.table)
        return next((c.nested for c in draft.table.columns if c.key in keys), empty)

    types = declared_types(draft, surely=True)
    whole = [cell if isinstance(cell, dict) else {} for cell in cells({"question"})]
    instructions, descriptions = cells({"instructions"}), cells(names.DESCRIPTIONS)
    if any("criteria" in question for question in whole) and draft.table.find("expected"):
        draft.notes.append(
            "These are JevBench's rows, asked and scored in trueplumb's way: the figures are not "
            "comparable with JevBench's own."
        )
    built: dict[str, Question] = {}
    questions = {}
    for row in np.flatnonzero(draft.kept).tolist():
        parts = (
            (stated.type or "choice") if types[row] == UNKNOWN else QUESTION_TYPES[types[row]],
            whole[row].get("instructions") or instructions[row] or stated.instructions,
            options.nested[row],
            whole[row].get("criteria") or descriptions[row] or stated.described,
        )
        try:
            if not isinstance(options.nested[row], list):
                raise QuestionError(f"there is no list of options in {quoted(options.name)}")
            if (key := repr(parts)) not in built:
                built[key] = _question(draft, *parts)
            questions[row] = built[key]
        except QuestionError as error:
            draft.drop_row(row, str(error))
    return questions


def _question(draft: Draft, type_: QuestionType, *parts: Any) -> Question:
    if (question := build_question(type_, *parts)).type != type_:
        draft.notes.append(
            "Yes/no rows whose options are not a yes and a no were asked as two-option choices."
        )
    return question


def read_examples(
    source: str,
    options: LabelOptions,
    rows: list[LabelledRow],
    stated: QuestionFile | None,
    reading: Reading,
) -> list[LabelledRow]:
    """Read examples, spelt as the measured rows spell their labels, and never one of those rows."""
    table, hints = read_table(source), Hints.of(options)
    questions = dict.fromkeys(row.question for row in rows)
    classes = Options([*dict.fromkeys(name for q in questions for name in q.options)])
    gold, text = (name if table.find(name) else None for name in (hints.gold, hints.text))
    hints = Hints(gold=gold, text=text, classes=classes.names, ordered=hints.ordered)
    examples, theirs = read_labelled(table, hints, stated)
    if options.strict:
        theirs.require_every_row(named("strict", True))
    reading.notes += theirs.aside_notes("example")
    measured = {state_key(row.state) for row in rows}
    unseen = [example for example in examples if state_key(example.state) not in measured]
    unseen = [replace(example, gold=classes.spelling(example.gold)) for example in unseen]
    if not unseen:
        raise table.error(
            "every example is also a row to be measured, so the result would look too good. "
            "Give examples that are not in that file."
        )
    if shared := len(examples) - len(unseen):
        reading.notes.append(
            f"Left out of learning: {counted(shared, 'example')} whose text is also a measured row."
        )
    if untaught := listed(sorted(set(classes.names) - {example.gold for example in unseen})):
        reading.notes.append(f"No example shows {untaught}, so the model will seldom say so.")
    return unseen
