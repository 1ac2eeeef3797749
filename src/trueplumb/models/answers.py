"""What a model stated, checked and turned into an `Answer`. Nothing here mends a reply."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from trueplumb.models.protocol import Receipt, Tokens
from trueplumb.phrases import quoted, shortened
from trueplumb.predictions.labels import Options
from trueplumb.questions import Answer, Failure, Question, Request
from trueplumb.stats.calibration.rounding import sums_to_one

_NOISE = 1e-6
_NUMBERS = (float, int, numbers.Real)
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def failed(failure: Failure, cause: str) -> Answer:
    """Return the lack of an answer."""
    return Answer(failure=failure, cause=_storable(cause, 300).rstrip("."))


def each(request: Request, read: Callable[[str, Question], Answer]) -> dict[str, Answer]:
    """Read every question's answer. One of the wrong shape fails, and its siblings stand."""
    answers = {}
    for name, question in request.questions.items():
        try:
            answers[name] = read(name, question)
        except _WRONG_SHAPE as error:
            lacks = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            answers[name] = failed("unreadable", f"the reply is not as expected ({lacks})")
    return answers


def longest_reply(request: Request) -> int:
    """Return the tokens of a reply that holds a name and a number for every option."""
    return sum(16 + 8 * len(question.options) for question in request.questions.values())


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
    if value is None or isinstance(value, bool) or not isinstance(value, _NUMBERS):
        return None
    try:
        return float(value) if math.isfinite(value) else None
    except OverflowError:
        return None


def usual_receipt(reply: Any) -> Receipt:
    """Read the model, id and usage from where OpenAI, Anthropic and Jev put them."""
    if not isinstance(reply, dict):
        return Receipt()
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    billed = number(usage.get("cost"))
    usd = billed if billed is not None and 0 <= billed < 1e6 else None
    return Receipt(word(reply.get("model")), word(reply.get("id")), _tokens(usage), usd)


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


def whole(value: object) -> int | None:
    """Return a count of tokens, and None for anything else."""
    count = number(value)
    return int(count) if count is not None and 0 <= count < 1e12 else None


def word(value: object) -> str | None:
    """Return a name or an id from a reply, as text that any file can hold."""
    if not isinstance(value, str) or not value.strip():
        return None
    return _storable(value, 200)


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    read = whole(usage.get("input_tokens", usage.get("prompt_tokens")))
    written = whole(usage.get("output_tokens", usage.get("completion_tokens")))
    if read is None or written is None:
        return None
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    if isinstance(details, dict):
        hit = min(whole(details.get("cached_tokens")) or 0, read)
        return Tokens(
            read, written, hit, min(whole(details.get("cache_write_tokens")) or 0, read - hit)
        )
    # Anthropic alone counts cached tokens apart from the input.
    hit = whole(usage.get("cache_read_input_tokens")) or 0
    new = whole(usage.get("cache_creation_input_tokens")) or 0
    return Tokens(read + hit + new, written, hit, new)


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


@lru_cache(maxsize=256)
def _finder(options: tuple[str, ...]) -> Options:
    return Options(options)
