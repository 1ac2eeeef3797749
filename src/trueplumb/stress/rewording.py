"""Have a chat model write other wordings of the questions, before a plan is frozen."""

import re
from collections.abc import Sequence

from trueplumb.engine.results import Results
from trueplumb.evidence.ledger import Ledger
from trueplumb.models.lineup import Step
from trueplumb.questions import WRITE, Request
from trueplumb.stress.items import Item, Wordings
from trueplumb.stress.probes import ask_and_policy

_PROMPTS = {
    "paraphrases": "Reword the question below in five different ways. Each must ask exactly the "
    "same thing, so that its right answer never differs.",
    "negations": "Write the opposite of the yes/no question below, in two different ways. The "
    "right answer to each must be yes exactly when the right answer to it is no.",
}
_MOST = {"paraphrases": 5, "negations": 2}
_FORM = "Write each as a question, one a line, and nothing else. Do not answer it."
_QUESTION_MARK = re.compile("[?\\uff1f\\u061f]")
_BULLET = re.compile(r"^\s*(?:[-*•]|\(?\d+[.):])\s*")


def rewording_requests(items: Sequence[Item], model: str) -> list[Request]:
    """Return a request for each question's paraphrases, and for each yes/no one's negations."""
    wanted = dict.fromkeys(
        (kind, ask_and_policy(own.question)[0])
        for item in items
        for own in item.questions.values()
        for kind in list(_PROMPTS)[: 1 + (own.question.type == "noul")]
        if own.part_of is None
    )
    return [
        Request(
            id=f"{kind}: {ask}",
            model=model,
            state=f"{_PROMPTS[kind]} {_FORM}\n\nQuestion: {ask}",
            questions={"text": WRITE},
        )
        for kind, ask in wanted
    ]


def written_wordings(
    ledger: Ledger, route: Sequence[Step], requests: Sequence[Request]
) -> tuple[dict[str, Wordings], list[str]]:
    """Return the wordings by what they reword, and why each reply that gave none did not."""
    found: dict[str, Wordings] = {}
    causes = []
    for at, answer, *_ in Results(ledger, route, requests):
        kind, _, ask = requests[at].id.partition(": ")
        lines = (answer.text or "").splitlines()[: -1 if answer.truncated else None]
        asks = (_BULLET.sub("", line).strip(' "*') for line in lines)
        usable = [a for a in dict.fromkeys(asks) if _could_reword(a, ask)][: _MOST[kind]]
        if usable:
            setattr(found.setdefault(ask, Wordings()), kind, usable)
        else:
            causes.append(answer.cause or "its reply held no new wording")
    return found, causes


def _could_reword(line: str, ask: str) -> bool:
    """Pass over a lead-in or an answer, the question itself, and what is far shorter or longer."""
    fits = len(ask) / 4 <= len(line) <= 3 * len(ask) + 100
    return fits and _QUESTION_MARK.search(line) is not None and line.casefold() != ask.casefold()
