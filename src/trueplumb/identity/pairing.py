"""Is an item with an id of the reference's the same item? Two data sets can share their ids."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from trueplumb.identity.subjects import share_of_own_subject
from trueplumb.identity.tally import Tally
from trueplumb.phrases import counted
from trueplumb.stats.arrays import Ints

_MOST_STRANGERS, _SAME_SUBJECTS, _LOOKED_AT = 0.4, 0.85, 300


class Pairing(NamedTuple):
    """Each item's number in the reference, or -1.

    `known` items are about the same things. `exact` ones agree in their details too, as they must
    if a response is to be repeated to the letter.
    """

    known: Ints
    exact: Ints
    notes: list[str]


def pair_items(tally: Tally, route: int, answered: Collection[int]) -> Pairing:
    """Take the ids at their word, unless prompts or responses speak against them."""
    items = tally.items
    known = np.array([-1 if item.known is None else item.known for item in items], np.int64)
    checks = [items[at].same for at in answered if items[at].same is not None]
    if (strangers := checks.count(False)) <= _MOST_STRANGERS * len(checks):
        return Pairing(known, np.where([item.same is False for item in items], -1, known), [])
    nothing, counts = np.full(len(known), -1), f"{strangers:,} of {counted(len(checks), 'item')}"
    if _same_subjects(tally, route):
        note = (
            f"In {counts}, the responses lack the details of the reference's item with that id. So "
            "exact repeats were not compared."
        )
        return Pairing(known, nothing, [note])
    note = (
        f"Ids are shared with the reference, but {counts} seem to be about something else. All "
        "were taken as other items."
    )
    return Pairing(nothing, nothing, [note])


def _same_subjects(tally: Tally, route: int) -> bool:
    excerpt, pairs = tally.task.excerpt, []
    for kept in sorted(tally.kept, reverse=True)[:_LOOKED_AT]:
        item = tally.items[tally.entries[kept.entry].item].known
        # Where both sides have prompts, their difference has settled it.
        if item in excerpt.responses[route] and not (kept.prompt and item in excerpt.prompts):
            pairs.append((kept.text, excerpt.responses[route][item]))
    return len(pairs) > 1 and share_of_own_subject(pairs) >= _SAME_SUBJECTS
