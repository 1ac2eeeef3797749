"""Tell a file that holds some model's predictions from one of texts that have yet to be asked."""

from contextlib import suppress

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, as_number, name_key
from trueplumb.files.labels import Options, all_yes_or_no
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.roles import find_roles, holds_labels
from trueplumb.predictions.texts import text_and_gold

# What describes the question or the text, in plumbline's and JevBench's rows among others.
_OF_THE_QUESTION = names.DESCRIPTIONS | names.LABEL_TEXT | {"question", "provenance", "criteria"}
_CELLS = 30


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
    said = column.labels.mapped(classes.find)
    return bool(np.mean(said >= 0) > 0.5 and (said != gold.labels.mapped(classes.find)).any())
