"""The probability of the answer's field in a JSON reply, from the tokens that spell its value.

It is the product of those tokens' probabilities, with that of any listed token that completes the
same value in another way. A listed token that can begin only one other option gives that option
its probability. Only yes and no are renormalised, since what neither gets is no evidence for one.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from trueplumb.models import prompts
from trueplumb.models.answers import failed
from trueplumb.models.confidence.replies import ANSWER_KEYS, named_answer
from trueplumb.models.confidence.tokens import from_offset, listed_tokens, text_of
from trueplumb.questions import Answer, Question

_FIELD = re.compile(
    rf'"(?:{"|".join(ANSWER_KEYS)})"\s*:\s*(?:"((?:[^"\\]|\\.)+)"|([^\s,}}"]+))', re.IGNORECASE
)
# Options that hold less than this of the probability are no whole distribution.
_WHOLE = 0.99


def field_answer(question: Question, chosen: str, content: Sequence[Any]) -> Answer:
    """Find the last field that names the chosen option, so that any reasoning is passed over."""
    steps = list(map(_in_bytes, content))
    fields = reversed(list(_FIELD.finditer(text_of(steps))))
    field = next((own for own in fields if _named(question, own[0]) == chosen), None)
    if field is None:
        return failed("unreadable", 'its tokens hold no field "answer"')
    group, at = (1 if field[1] else 2), question.options.index(chosen)
    spellings = _spellings(prompts.names(question))
    spellings[field[group]] = at
    ends = '"' if field[1] else ",} \n"
    closed = {value + end: option for value, option in spellings.items() for end in ends}

    def fitting(text: str) -> set[int]:
        return {
            o for value, o in closed.items() if value.startswith(text) or text.startswith(value)
        }

    known, written, reach, room = defaultdict[int, float](float), "", 1.0, 0.0
    for step in from_offset(steps, field.start(group)):
        listed = listed_tokens(step)
        if fitting(written) != {at}:
            room += reach * max(min(*listed.values(), 1 - sum(listed.values())), 0.0)
        for token, probability in listed.items():
            if token != step["token"] and len(fits := fitting(written + token)) == 1:
                completes = len(written + token) >= len(field[group])
                known[min(fits)] += reach * probability if completes or fits != {at} else 0.0
        written, reach = written + step["token"], reach * listed[step["token"]]
        # A value that begins a longer option is settled only by the token that ends it.
        if len(written) >= len(field[group]) and fitting(written) <= {at}:
            break
    known[at] += reach
    if question.type == "noul" and len(known) == 1:
        # The other word is given all the probability that an unlisted token could have.
        known[at] /= known[at] + room
    return from_masses(question, at, known)


def from_masses(question: Question, chosen: int, masses: Mapping[int, float]) -> Answer:
    """Return an answer from the probabilities that are known, by the options' places."""
    places, total = range(len(question.options)), sum(masses.values())
    if question.type == "noul" and len(masses) == len(places):
        masses = {at: mass / total for at, mass in masses.items()}
    return Answer(
        chosen=question.options[chosen],
        probabilities=tuple(min(masses[at], 1.0) if at in masses else None for at in places),
        partial=len(masses) < len(places) or sum(masses.values()) < _WHOLE,
    )


def _named(question: Question, field: str) -> str | None:
    return named_answer(question, f"{{{field.encode('latin-1').decode(errors='replace')}}}").chosen


def _spellings(names: Sequence[str]) -> dict[str, int]:
    """Return how JSON may hold each name. Another case yields to a name that is spelled so."""
    return {
        _bytes_of(json.dumps(form(name), ensure_ascii=escaped)[1:-1]): at
        for form in (str.capitalize, str.lower, str.strip)
        for at, name in enumerate(names)
        for escaped in (True, False)
    }


def _in_bytes(entry: Any) -> dict[str, Any]:
    """Write a token a byte to a character, since one may end in the middle of a letter."""
    given = entry.get("bytes")
    token = bytes(list(given)).decode("latin-1") if given else _bytes_of(entry["token"])
    others = [_in_bytes(other) for other in entry.get("top_logprobs") or ()]
    return {"token": token, "logprob": entry["logprob"], "top_logprobs": others}


def _bytes_of(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")
