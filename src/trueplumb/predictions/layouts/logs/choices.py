"""Multiple choice by log-likelihood: the ways in which tools rank the choices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.phrases import counted
from trueplumb.predictions.layouts.logs.log import GRADE, LOGITS, TARGET, Columns, Log


class Choices(NamedTuple):
    """A question's log-likelihoods, with each choice's text and, if they are known, its tokens.

    `numbers` goes on with each choice's log-likelihood without the question, if that was asked.
    """

    numbers: list[float]
    texts: Sequence[str]
    tokens: Sequence[Sequence[int]] = ()


class Ranking(NamedTuple):
    """What is done to log-likelihoods before the largest is taken as the answer."""

    words: str
    scores: Callable[[Choices], list[float]]


def _per(unit: str, sizes: Callable[[Choices], list[int]]) -> Ranking:
    def scores(choices: Choices) -> list[float]:
        lengths = sizes(choices)
        pairs = zip(choices.numbers, lengths or [], strict=not lengths)
        return [number / size if size else -np.inf for number, size in pairs]

    return Ranking(f" per {unit}", scores)


def _less_the_prior(choices: Choices) -> list[float]:
    half = len(choices.numbers) // 2
    return [a - b for a, b in zip(choices.numbers[:half], choices.numbers[half:], strict=True)]


PLAIN = Ranking("", lambda c: c.numbers[: len(c.texts)])
PER_CHARACTER = _per("character", lambda c: [len(text.removeprefix(" ")) for text in c.texts])
PER_CHARACTER_OR_SPACE = _per("character", lambda c: [len(text) for text in c.texts])
PER_BYTE = _per("byte", lambda c: [len(text.removeprefix(" ").encode()) for text in c.texts])
PER_TOKEN = _per("token", lambda c: [len(tokens) for tokens in c.tokens[: len(c.texts)]])
MUTUAL_INFORMATION = Ranking(", less those without the question", _less_the_prior)


def best_ranking(rankings: Sequence[Ranking], rows: list[tuple[Choices, int, float]]) -> Ranking:
    """Find the ranking that gives the tool's own grades. Each row has its true choice and grade."""

    def disagreements(ranking: Ranking) -> int:
        try:
            return sum((np.argmax(ranking.scores(c)) == gold) != grade for c, gold, grade in rows)
        except ValueError:
            return len(rows) + 1

    return min(rankings, key=disagreements)


def settled(log: Log, columns: Columns, ranking: Ranking, golds: list[pl.Series]) -> Columns:
    """Add the true choices, from whichever of `golds` gives the tool's own grade on every row."""
    if LOGITS not in columns:
        return columns
    log.notes.append(
        f"The probabilities are the softmax of the choices' log-likelihoods{ranking.words}."
    )
    if GRADE not in columns:
        return columns
    logits, right = columns[LOGITS], columns[GRADE] == 1
    top = (logits.arr if logits.dtype == pl.Array else logits.list).arg_max()
    scored = (top.is_not_null() & right.is_not_null()).sum()
    agree = max((((top == gold) == right) for gold in golds), key=pl.Series.sum, default=None)
    if agree is None or agree.count() < 0.9 * int(scored):
        return columns
    if differ := agree.count() - int(agree.sum()):
        log.notes.append(
            f"On {counted(differ, 'row')} the tool's own grade is not that of the likeliest "
            "choice. Its grade is used, beside the probability of the likeliest choice."
        )
    elif agree.count() == scored:
        gold = next(gold for gold in golds if ((top == gold) == right).equals(agree))
        columns[TARGET] = gold
    return columns


def class_names(texts: Sequence[str] | None) -> tuple[str, ...]:
    """Name the classes by choices that every question offers, unless they read as positions."""
    names = tuple(str(text).strip() for text in texts or ())
    telling = len({name.casefold() for name in names if name[:1].isalpha()}) == len(names)
    return names if telling else ()
