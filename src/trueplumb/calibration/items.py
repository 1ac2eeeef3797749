"""Labelled rows as a bundle keeps them: each distinct question once, and a line for each row."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT
from trueplumb.predictions.question_file import QuestionFile, build_question
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.predictions.texts import LabelledRow
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES, Answer, ProbabilityKind, Question

ROWS_FILE = "rows.jsonl"
EXAMPLES_FILE = "examples.jsonl"
UNLABELLED_FILE = "unlabelled.jsonl"
_QUESTIONS_FILE = "questions.json"


def items_to_files(items_of: Mapping[str, Sequence[LabelledRow]]) -> dict[str, bytes]:
    """Return the files that keep the rows to ask and the examples to learn from."""
    numbers: dict[Question, int] = {}

    def line(item: LabelledRow) -> bytes:
        record = vars(item) | {"question": numbers.setdefault(item.question, len(numbers))}
        return f"{json.dumps(record, ensure_ascii=False)}\n".encode()

    files = {name: b"".join(map(line, items)) for name, items in items_of.items() if items}
    questions = json.dumps([q.model_dump() for q in numbers], ensure_ascii=False, indent=1)
    return files | {_QUESTIONS_FILE: questions.encode()}


def items_from_files(files: Mapping[str, bytes], name: str) -> list[LabelledRow]:
    """Read the rows or the examples back; none if there is no such file."""
    if name not in files:
        return []
    questions = [Question.model_validate(q) for q in json.loads(files[_QUESTIONS_FILE])]
    records = map(json.loads, files[name].splitlines())
    return [LabelledRow(**row | {"question": questions[row["question"]]}) for row in records]


def unanswered(rows: Sequence[LabelledRow]) -> Predictions:
    """Return all that is known of the rows before a model answers them."""
    sets: dict[tuple[str, ...], int] = {}
    option_set = [sets.setdefault(row.question.options, len(sets)) for row in rows]
    states = (row.state for row in rows)
    texts = [s if isinstance(s, str) else json.dumps(s, ensure_ascii=False) for s in states]
    return Predictions(
        tuple(sets),
        line=np.array([row.line for row in rows]),
        type=np.array([QUESTION_TYPES.index(row.question.type) for row in rows]),
        kind=constant(UNKNOWN, len(rows)),
        option_set=np.array(option_set),
        gold=np.array([_gold_position(row) for row in rows]),
        predicted=constant(UNKNOWN, len(rows)),
        correct=np.zeros(len(rows), bool),
        probability=np.full(len(rows), np.nan),
        text=pl.Series(texts, dtype=pl.String),
    )


def asked_again(rows: Predictions, stated: QuestionFile) -> list[LabelledRow]:
    """Return predictions that have their texts as rows for another model to answer."""

    @cache
    def question(type_: int, option_set: int) -> Question:
        options = rows.option_sets[option_set]
        return build_question(QUESTION_TYPES[type_], stated.instructions, options, stated.described)

    texts = [] if rows.text is None else rows.text.fill_null("").to_list()
    return [
        LabelledRow(
            int(rows.line[at]),
            text,
            question(rows.type[at], rows.option_set[at]),
            rows.label(at, rows.gold[at]) or "",
        )
        for at, text in enumerate(texts)
    ]


def against_the_rest(row: LabelledRow, positive: str) -> LabelledRow:
    """Return a row as the yes/no question of one of its options."""
    others = [name for name in row.question.options if name != positive]
    pair = others[0] if len(others) == 1 else f"not {positive}", positive
    question = Question(type="noul", options=pair, descriptions=(None, None))
    return replace(row, question=question, gold=pair[row.gold == positive])


def as_yes_or_no(answer: Answer, asked: Question, pair: Question) -> Answer:
    """Return an answer to the question that was `asked` as one to that of `against_the_rest`."""
    if answer.chosen is None:
        return answer
    stated, at = answer.probabilities, asked.options.index(pair.options[1])
    yes = None if stated is None else stated[at]
    if stated is not None and yes is not None and not answer.partial:
        yes /= math.fsum(filter(None, stated))
    elif stated is not None and yes is None and len(stated) == 2:
        yes = 1 - (stated[1 - at] or 0)
    chosen = pair.options[answer.chosen == pair.options[1]]
    return Answer(chosen=chosen, probabilities=None if yes is None else (1 - yes, yes))


def with_second(rows: Predictions, second: Predictions) -> Predictions:
    """Add a second model's answers to the same lines. One that it did not give is a mistake."""
    second = second.take(np.argsort(second.line))
    labels, given = second.names(second.predicted)
    # The place after the last stands for no answer.
    at = np.searchsorted(second.line, rows.line)
    at[np.append(second.line, -1)[at] != rows.line] = len(second)
    answers = pl.Series(SECOND_ANSWER, [*labels, None], pl.String).gather(np.append(given, -1)[at])
    right = pl.Series(SECOND_RIGHT, np.append(second.correct, False)[at])
    columns = [*([] if rows.context is None else rows.context), answers, right]
    return replace(rows, context=pl.DataFrame(columns))


def _gold_position(row: LabelledRow) -> int:
    """A label outside the options has no position, so every answer is wrong."""
    options = row.question.options
    return options.index(row.gold) if row.gold in options else UNKNOWN


def answered(
    known: Predictions, answers: Iterable[tuple[int, Answer, ProbabilityKind | None]]
) -> Predictions:
    """Return the rows that have a usable answer, given each with its place and its kind."""
    n, noul = len(known), QUESTION_TYPES.index("noul")
    distribution = np.full((n, max(map(len, known.option_sets))), np.nan)
    predicted, kind = np.full(n, UNKNOWN), np.full(n, UNKNOWN)
    probability, signal, total = np.full(n, np.nan), np.full(n, np.nan), np.ones(n)
    for at, answer, declared in answers:
        if answer.chosen is None:
            continue
        predicted[at] = place = known.option_sets[known.option_set[at]].index(answer.chosen)
        signal[at] = np.nan if answer.confidence is None else answer.confidence
        if declared == "none" or (stated := answer.probabilities) is None:
            kind[at] = PROBABILITY_KINDS.index("none")
            continue
        kind[at] = PROBABILITY_KINDS.index(declared) if declared else UNKNOWN
        probability[at] = stated[place]
        if not answer.partial:
            total[at] = math.fsum(filter(None, stated))
        if known.type[at] == noul:
            probability[at] = 1 - probability[at] if answer.partial and not place else stated[1]
        elif not answer.partial:
            distribution[at, : len(stated)] = stated
    return replace(
        known,
        kind=kind,
        predicted=predicted,
        correct=known.gold == predicted,
        probability=probability,
        total=total,
        distribution=None if np.isnan(distribution[:, 0]).all() else distribution,
        signal=None if np.isnan(signal).all() else signal,
    ).take(predicted != UNKNOWN)
