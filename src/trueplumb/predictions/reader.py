"""Tell a table of predictions from one of texts, and read it: recast, pick a layout, read rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, as_number, name_key
from trueplumb.files.labels import Options, all_yes_or_no
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions import layouts
from trueplumb.predictions.declarations import declared_kinds, declared_types, require_unweighted
from trueplumb.predictions.draft import Draft, reading_of
from trueplumb.predictions.layouts.answer_confidence import read_answers
from trueplumb.predictions.roles import Hints, Roles, find_roles, holds_labels
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant, distinct
from trueplumb.predictions.texts import text_and_gold
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES, QuestionType
from trueplumb.spelling import named

# What describes the question or the text, in plumbline's and JevBench's rows among others.
_OF_THE_QUESTION = names.DESCRIPTIONS | names.LABEL_TEXT | {"question", "provenance", "criteria"}
_CELLS = 30


def holds_predictions(table: Table, hints: Hints) -> bool:
    """Tell a file of predictions from one of texts that a model has yet to answer."""
    roles = find_roles(table, hints)
    if roles.text is None or hints.probability or sign_of_predictions(table, hints):
        return True
    # A log's lines, such as fastText's with several labels each, may pass for sentences.
    is_recast = layouts.recast(table, hints)[0] is not table
    return is_recast or layouts.pick(table, roles, hints) is not None


def read_predictions(table: Table, hints: Hints) -> tuple[Predictions, Reading]:
    """Return the rows that can be scored, and how they were read.

    Rows of each declared type and kind are read on their own, since their layouts may differ.
    """
    table, hints = layouts.recast(table, hints)
    sieve = Sieve(table)
    types, kinds = declared_types(sieve), declared_kinds(sieve)
    alike = len(distinct(types)) == len(distinct(kinds)) == 1
    group = constant(0, len(table)) if alike else types * (len(PROBABILITY_KINDS) + 1) + kinds
    parts: dict[Draft, Predictions] = {}
    errors: list[InputError] = []
    for code in distinct(group if sieve.kept.all() else group[sieve.kept]):
        member = (group == code) & sieve.kept
        own, first = table if member.all() else table.take(np.flatnonzero(member)), member.argmax()
        try:
            rows, draft = _read_group(own, hints, types[first], kinds[first])
            parts[draft] = replace(rows, kind=constant(kinds[first], len(own))).take(draft.kept)
        except InputError as error:
            # A handful of odd rows is set aside; a whole group that is unclear needs an answer.
            if len(own) >= 0.1 * len(table) and len(own) > 3:
                raise
            errors.append(error)
            cause, _, mend = str(error).removeprefix(f"{table.name}: ").partition(". ")
            sieve.drop(member, cause, mend)
    if errors and not parts:
        raise errors[0]
    reading = reading_of(table, [*parts], [*table.unanswered, *sieve.set_aside.values()])
    require_unweighted(table, reading.roles)
    if not any(parts.values()):
        raise reading.nothing_left()
    return Predictions.joined([*parts.values()]), reading


def _read_group(table: Table, hints: Hints, type_: int, kind: int) -> tuple[Predictions, Draft]:
    undeclared: QuestionType | None = "score" if hints.ordered else None
    declared = undeclared if type_ == UNKNOWN else QUESTION_TYPES[type_]
    roles = find_roles(table, hints)
    if kind == PROBABILITY_KINDS.index("none"):
        draft = Draft(table, roles, hints, declared)
        return read_answers(draft, np.full(len(table), np.nan), draft.classes()), draft
    if (pick := layouts.pick(table, roles, hints)) is None:
        raise _no_probabilities(table, roles, hints)
    rows, draft = pick.read(table, hints, declared)
    spare = (c for c in pick.roles.rest if c.shape == "number" and c not in pick.source.columns)
    signal, stated = next((c for c in spare if c.key == "confidence"), None), rows.probability
    if signal and not np.allclose(draft.of_kept(signal.numbers), draft.of_kept(stated), atol=1e-6):
        rows = replace(rows, signal=signal.numbers)
        draft.used[signal.name] = "ranking signal"
        draft.notes.append(
            f"{quoted(signal.name)} stands beside the probabilities, so it is taken as a "
            "ranking signal: it gets an AUROC and no ECE."
        )
    return rows, draft


def _no_probabilities(table: Table, roles: Roles, hints: Hints) -> InputError:
    for column in roles.rest:
        if column.shape == "text" and column.words & (names.CONFIDENCE_WORDS | {"probability"}):
            commonest = column.labels.counts().most_common(1)[0][0]
            return table.error(
                f"{quoted(column.name)} holds mostly words, such as {quoted(commonest)}. "
                "Write the probability that each stands for, such as 0.9."
            )
    other_way = (
        f". {quoted(sign.name)} looks like a model's output, so the texts are not put to another "
        f"model unless you name one, as in {named('model', 'embedded')}"
        if roles.text and (sign := sign_of_predictions(table, hints))
        else f", or the texts to put to a model with {named('text', 'COLUMN')} and "
        f"{named('model', 'NAME')}"
    )
    return table.error(
        f"no probabilities were found. {table.listing()} "
        f"Name them with {named('probability', 'COLUMN')}{other_way}."
    )


def sign_of_predictions(table: Table, hints: Hints) -> Column | None:
    """Return a column, beside the texts and their labels, that looks like a model's output."""
    roles = find_roles(table, hints)
    with suppress(InputError):
        roles = text_and_gold(table, hints)[2]
    rest = (c for c in roles.rest if name_key(c.name.partition(".")[0]) not in _OF_THE_QUESTION)
    signs = (c for c in rest if _is_output(c) or (roles.gold and _answers(c, roles.gold)))
    return roles.predicted or roles.correct or next(signs, None)


def _is_output(column: Column) -> bool:
    said, scoring = column.words, names.MODEL_WORDS | names.SCORING_WORDS
    if column.key in names.PREDICTED:
        return True
    if column.shape == "text":
        replies = said & names.REPLY_WORDS and not said & names.GOLD_WORDS
        return bool(said & names.MODEL_WORDS or replies) and not said & names.ABOUT_WORDS
    if column.shape == "number":
        signed = column.fractional and bool((column.sample.numbers < 0).any())
        return bool(said & scoring or signed) and not said & names.NO_SCORES
    if said & (scoring | names.REPLY_WORDS):
        return True
    return not said & names.NO_SCORES and _holds_output(column.sample.nested, "")


def _holds_output(value: object, keys: str) -> bool:
    """Look at each plain value of a nested one, with the keys that lead to it."""
    if isinstance(value, dict):
        return any(_holds_output(part, f"{keys} {key}") for key, part in value.items())
    if isinstance(value, list):
        return any(_holds_output(part, keys) for part in value[:_CELLS])
    said, number = set(name_key(keys).split("_")), as_number(value)
    if value is None or said & names.NO_SCORES:
        return False
    if np.isnan(number):
        return bool(said & names.MODEL_WORDS)
    share_or_logit = number < 1 and not number.is_integer()
    return share_or_logit or bool(said & (names.MODEL_WORDS | names.SCORING_WORDS))


def _answers(column: Column, gold: Column) -> bool:
    """Say whether a column gives the true labels' own words, and not always the true one."""
    classes = Options(gold.labels.names)
    # Any feature may hold numbers, or yes and no.
    common = gold.shape == "number" or all_yes_or_no(classes.names)
    if not holds_labels(column) or (common and not column.words & names.ANSWER_WORDS):
        return False
    if column.words & names.GOLD_WORDS - {"label"}:
        return False
    given = column.labels.mapped(classes.find)
    return bool(np.mean(given >= 0) > 0.5 and (given != gold.labels.mapped(classes.find)).any())
