"""What a model stated, checked and turned into an `Answer`. Nothing here mends a reply."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from trueplumb.files.labels import Options
from trueplumb.models.protocol import Answers
from trueplumb.phrases import quoted, shortened
from trueplumb.questions import Answer, Failure, Question, Request
from trueplumb.stats.calibration.rounding import sums_to_one

_NOISE = 1e-6
_NUMBERS = (float, int, numbers.Real)
_finder = lru_cache(maxsize=256)(Options)
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def failed(failure: Failure, cause: str) -> Answer:
    """Return the lack of an answer."""
    return Answer(failure=failure, cause=_storable(cause, 300).rstrip("."))


def all_failed(request: Request, failure: Failure, cause: str) -> Answers:
    """Return the lack of an answer to every question."""
    return dict.fromkeys(request.questions, failed(failure, cause))


def each(request: Request, read: Callable[[str, Question], Answer]) -> Answers:
    """Read every question's answer. One of the wrong shape fails, and its siblings stand."""
    answers = {}
    for name, question in request.questions.items():
        try:
            answers[name] = read(name, question)
        except _WRONG_SHAPE as error:
            lacks = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            answers[name] = failed("unreadable", f"the reply is not as expected ({lacks})")
    return answers


def position(question: Question, label: object) -> int:
    """Return the place of the option that a label names, or -1."""
    if isinstance(label, bool) and question.type == "noul":
        return int(label)
    return _finder(question.options).find(str(label))


def from_label(question: Question, label: object) -> Answer:
    """Return an answer that comes with no probability."""
    if (at := position(question, label)) < 0:
        return failed("off_label", f"{quoted(label)} is not an option")
    return Answer(chosen=question.options[at])


def from_yes(question: Question, yes: object, confidence: object = None) -> Answer:
    """Return the answer to a yes/no question from its probability of yes."""
    stated = _probability(yes)
    chosen = question.options[stated >= 0.5]
    return from_list(question, [round(1 - stated, 15), stated], chosen, confidence)


def from_map(
    question: Question, stated: Mapping[Any, Any], chosen: object = None, confidence: object = None
) -> Answer:
    """Return an answer from probabilities by label. An option that is left out is not a zero."""
    listed: list[float | None] = [None] * len(question.options)
    others = {}
    for label, value in stated.items():
        if (at := position(question, label)) < 0:
            others[label] = _probability(value)
        elif listed[at] is None:
            listed[at] = _probability(value)
        else:
            raise ValueError(f"{quoted(label)} is given twice")
    stranger = max(others, key=others.__getitem__, default=None)
    if chosen is None and others and others[stranger] > max(p or 0 for p in listed):
        chosen = stranger
    return from_list(question, listed, chosen, confidence, elsewhere=sum(others.values()))


def from_list(
    question: Question,
    stated: Sequence[Any],
    chosen: object = None,
    confidence: object = None,
    *,
    elsewhere: float = 0.0,
) -> Answer:
    """Return an answer from probabilities in the options' order. The model's own choice counts."""
    if len(stated) != len(question.options):
        raise ValueError(f"{len(stated)} probabilities for {len(question.options)} options")
    listed = tuple(None if value is None else _probability(value) for value in stated)
    known = [value for value in listed if value is not None]
    at = listed.index(max(known, default=None)) if chosen is None else position(question, chosen)
    if at < 0:
        return failed("off_label", f"{quoted(chosen)} is not an option")
    total, unlisted = sum(known) + elsewhere, len(known) < len(listed)
    if not total or not ((unlisted and total < 1) or _is_rounding([*known, elsewhere], total)):
        return failed("unreadable", f"the probabilities add up to {total:.4g}")
    if listed[at] is None:
        return failed("unreadable", f"the answer {quoted(chosen)} has no probability")
    return Answer(
        chosen=question.options[at],
        probabilities=listed,
        partial=unlisted or elsewhere > 0,
        confidence=number(confidence),
    )


def number(value: object) -> float | None:
    """Return a finite number as a float, and None for anything else."""
    with suppress(OverflowError):
        if isinstance(value, _NUMBERS) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    return None


def dig(value: Any, *path: str | int) -> Any:
    """Follow keys and positions into a reply; None where they lead nowhere."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(str(step))
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def word(value: object) -> str | None:
    """Return a name or an id from a reply, as text that any file can hold."""
    return _storable(value, 200) if isinstance(value, str) and value.strip() else None


def _storable(text: str, limit: int) -> str:
    return shortened(text, limit).encode(errors="replace").decode()


def _probability(value: object) -> float:
    if (stated := number(value)) is None or not -_NOISE <= stated <= 1 + _NOISE:
        raise ValueError(f"{quoted(value)} is not a probability")
    return min(max(stated, 0.0), 1.0)


def _is_rounding(known: list[float], total: float) -> bool:
    if abs(total - 1) <= 0.01:
        return True
    steps = (
        s for s in (0.01, 0.001, 0.0001) if all(abs(p / s - round(p / s)) < 1e-4 for p in known)
    )
    return bool(sums_to_one(np.array([known]), next(steps, None))[0])
