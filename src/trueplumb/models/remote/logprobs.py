"""An answer from the top log-probabilities of the tokens that a chat model generated.

An option that is not in the list has an unknown probability: at most that of the last entry, and at
most what the list leaves over. Such options are given all the room that they could have, so the
probability of the answer is the least that it can be, and `slack` says how much more it could be.
"""

from collections.abc import Sequence
from typing import Any

from trueplumb.models.answers import failed
from trueplumb.models.confidence.tokens import listed_tokens, text_of
from trueplumb.phrases import quoted
from trueplumb.questions import Answer, Question


def answer_from_tokens(question: Question, marks: Sequence[str], content: Sequence[Any]) -> Answer:
    """Read the options' marks. One that took two tokens is followed along the generated path."""
    known: dict[str, float] = {}
    written, reach = "", 1.0
    covered = chosen = None
    for step in content:
        listed = listed_tokens(step)
        live = [mark for mark in marks if mark.startswith(written)]
        pieces = {
            mark[len(written) : end] for mark in live for end in (len(written) + 1, len(mark))
        }
        mass: dict[str, float] = {}
        for token, probability in listed.items():
            if (piece := token if written else token.strip()) in pieces:
                mass[piece] = mass.get(piece, 0.0) + probability
        seen = sum(mass.values())
        if not seen:
            break
        unseen = sum(written + p in live and p not in mass and p[0] not in mass for p in pieces)
        room = min(unseen * min(listed.values()), max(1 - sum(listed.values()), 0.0))
        covered = min(seen, 1.0) if covered is None else covered
        for piece, probability in mass.items():
            if written + piece in live:
                mark = written + piece
                known[mark] = known.get(mark, 0.0) + reach * probability / (seen + room)
        piece = step["token"] if written else step["token"].strip()
        if piece not in mass:
            break
        if written + piece in live:
            chosen = written + piece
            break
        written, reach = written + piece, reach * mass[piece] / (seen + room)
    if not known:
        said = text_of(content)
        return failed(
            "off_label", f"it wrote {quoted(said)}, and no option was among its top tokens"
        )
    chosen = chosen or max(known, key=known.__getitem__)
    partial = len(known) < len(marks) or sum(known.values()) < 1 - 1e-6
    return Answer(
        chosen=question.options[marks.index(chosen)],
        probabilities=tuple(known.get(mark) for mark in marks),
        partial=partial,
        covered=covered,
        slack=known[chosen] / sum(known.values()) - known[chosen] if partial else None,
    )
