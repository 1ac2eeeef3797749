"""The option that a written reply names, and the confidence that it states. Nothing is guessed."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from typing import Any

from trueplumb.models import prompts
from trueplumb.models.answers import failed, from_label
from trueplumb.models.confidence.numbers import NUMBER, probability_in
from trueplumb.phrases import quoted
from trueplumb.questions import Answer, Question

ANSWER_KEYS = ("answer", "final_answer", "label", "choice", "option", "category", "prediction")
_CONFIDENCE_KEYS = ("confidence", "confidence_score", "probability", "certainty")
_IS = r"""["'*\s]{0,8}(?::|=|\bis\b|\bof\b)[:\s*]*"""
_ANSWER = re.compile(
    rf"""\b(?:answer|guess){_IS}(?:"([^"\n]*)"|'([^'\n]*)'|([^\n]*))""", re.IGNORECASE
)
_CONFIDENCE = re.compile(
    rf"(?:\b(?:with|and) )?(?:\b(?:a|my) )?\b(?:confidence|probability|certainty)"
    rf"(?:[ _](?:score|level))?(?:{_IS}| (?=[\d.]))((?:(?!\banswer\W*:)[^\n}}])*)",
    re.IGNORECASE,
)
# As in "billing (90%)" and "Billing. I am 90% sure."
_AT_THE_END = re.compile(
    rf"[\s,;(]{{1,8}}(?:with |I am |I'm )?({NUMBER} ?%?)(?: (?:confiden\w+|sure|certain))?[).]*$",
    re.IGNORECASE,
)
# Other ways to write the same, each with its plain form.
_REWRITES = {
    re.compile(r"<(answer|confidence)>\s*([^<]*)</\1>", re.IGNORECASE): r"\1: \2\n",
    re.compile(r"\\(?:boxed|text)\{([^{}]*)\}"): r"\1",
    re.compile(r"^#+ *(answer|confidence):? *$", re.IGNORECASE | re.MULTILINE): r"\1:",
    re.compile(
        r"(confidence) \(0 ?(?:-|to) ?(1|10|100)\)\W*?: *([\d.]+) *$", re.IGNORECASE | re.MULTILINE
    ): r"\1: \3/\2",
    re.compile(
        rf"\bI(?: a|')m ({NUMBER} ?%) (?:confident|sure|certain) (?:that )?(?=the answer is)",
        re.IGNORECASE,
    ): r"confidence: \1\n",
}
_SIGNS = str.maketrans({"\uff1a": ":", "\u201c": '"', "\u201d": '"'})
_AROUND = " \n\t,;:(|-–—*`{}"  # noqa: RUF001
# These bound the time that a degenerate reply can take.
_LONGEST, _MOST_OBJECTS = 4_000, 64


def named_answer(question: Question, text: str) -> Answer:
    """Read a reply that is an option's name, alone, in a JSON object, or after "Answer:"."""
    if (plain := prompts.written_answer(question, text)).failure is None:
        return plain
    if values := _values(_json_fields(text), ANSWER_KEYS):
        answers = [from_label(question, value) for value in values]
    else:
        said = ("".join(groups).strip(_AROUND) for groups in _ANSWER.findall(_plain(text)))
        values = list(said)
        answers = [prompts.written_answer(question, value) for value in values]
    # A small model may keep the brackets of the form that it was shown.
    for at, value in enumerate(values):
        if answers[at].failure and (inner := re.fullmatch(r"<(.+)>", str(value))):
            answers[at] = from_label(question, inner[1])
    if len({answer.chosen for answer in answers}) > 1:
        return failed("off_label", f"it gave more than one answer, in {quoted(text)}")
    return answers[0] if answers else plain


def stated_answer(question: Question, text: str) -> Answer:
    """Read a reply that names an option and says how likely that is to be right."""
    stated, rest = _values(_json_fields(text), _CONFIDENCE_KEYS), text
    if not stated:
        rest = _plain(text[-_LONGEST:]).strip()
        pattern = _CONFIDENCE if _CONFIDENCE.search(rest) else _AT_THE_END
        stated, rest = pattern.findall(rest), pattern.sub("\n", rest).strip(_AROUND)
        # A reason may speak of the confidence too, as in "my confidence is high".
        stated = [own for own in stated if re.search(r"\d", own)] or stated
    answer = named_answer(question, rest)
    # An option such as "tier 2" ends in a number that is no confidence.
    if not (stated and answer.chosen) or prompts.written_answer(question, text).chosen:
        bare = named_answer(question, text)
        return bare if bare.failure else failed("unreadable", "it stated no confidence")
    try:
        sure, *others = {probability_in(value) for value in stated}
    except ValueError as error:
        return failed("unreadable", str(error))
    if others:
        return failed("unreadable", "it stated more than one confidence")
    return with_confidence(question, answer.chosen, sure)


def with_confidence(question: Question, chosen: str, sure: float) -> Answer:
    """Return an answer that is so sure. Of two options, the other has the rest."""
    if question.type == "noul" and chosen == question.options[0] and sure < 0.5:
        return failed("unreadable", f"it said no with {sure:g}, which may be the chance of yes")
    rest = round(1 - sure, 15) if len(question.options) == 2 else None
    stated = tuple(sure if option == chosen else rest for option in question.options)
    return Answer(chosen=chosen, probabilities=stated, partial=rest is None)


def _plain(text: str) -> str:
    text = text.translate(_SIGNS)
    for pattern, plain in _REWRITES.items():
        text = pattern.sub(plain, text)
    return text


def _json_fields(text: str) -> dict[str, list[Any]]:
    """Gather the fields of every JSON object in a text, whether fenced, nested or repeated."""
    fields, end = defaultdict(list), 0

    def gather(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, value in pairs:
            if not isinstance(value, dict) and value is not None:
                fields[key.casefold().replace(" ", "_")].append(value)
        return dict(pairs)

    decoder = json.JSONDecoder(object_pairs_hook=gather, strict=False)
    for opening in islice(re.finditer(r'\{\s*"', text), _MOST_OBJECTS):
        with suppress(ValueError, RecursionError):
            end = decoder.raw_decode(text, opening.start())[1] if opening.start() >= end else end
    return fields


def _values(fields: dict[str, list[Any]], keys: tuple[str, ...]) -> list[Any]:
    return next((fields[key] for key in keys if key in fields), [])
