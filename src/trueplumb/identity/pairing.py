"""Is an item with an id of the reference's the same item? Two data sets can share their ids."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from trueplumb.identity.subjects import partner_ranks
from trueplumb.identity.tally import Tally
from trueplumb.phrases import counted
from trueplumb.stats.arrays import Floats, Ints

_MOST_STRANGERS, _LEAST_CHECKED = 0.4, 0.25
# A response to another item has a rank of one half on average.
_OWN_SUBJECT, _BEYOND_CHANCE = 0.8, 0.62


class Pairing(NamedTuple):
    """Each item's number in the reference, or -1.

    `known` items are about the same things. `exact` ones agree in their details too, as they must
    if a response is to be repeated to the letter. `borne_out` says that more than the ids shows
    them to be about the same things.
    """

    known: Ints
    exact: Ints
    notes: list[str]
    borne_out: bool = False


def pair_items(tally: Tally, route: int, answered: Collection[int]) -> Pairing:
    """Take the ids at their word, unless prompts or responses speak against them."""
    items = tally.items
    known = np.array([-1 if item.known is None else item.known for item in items], np.int64)
    named = (known >= 0) & np.isin(np.arange(len(items)), list(answered))
    nothing, ranks = np.full(len(items), -1), _ranks(tally, route)
    if not named.any():
        return Pairing(nothing, nothing, [])
    checked = named & np.array([item.same is not None for item in items])
    differs = named & np.array([item.same is False for item in items])
    ranked = ~np.isnan(ranks)
    usual = ranks[differs & ranked].mean() if (differs & ranked).any() else 0.0
    elsewhere = np.where(ranked, ranks, usual) < _OWN_SUBJECT
    strangers = differs & (elsewhere | np.array([item.by_prompt for item in items]))
    if strangers.sum() > _MOST_STRANGERS * checked.sum():
        note = (
            f"Ids are shared with the reference, but {strangers.sum():,} of "
            f"{counted(int(checked.sum()), 'item')} seem to be about something else. All were "
            "taken as other items."
        )
        return Pairing(nothing, nothing, [note])
    known[strangers] = -1
    related = bool(ranked.any() and ranks[ranked].mean() >= _BEYOND_CHANCE)
    if checked.sum() >= _LEAST_CHECKED * named.sum():
        borne_out = differs.sum() <= _MOST_STRANGERS * checked.sum()
    else:
        borne_out = related
    if borne_out:
        return Pairing(known, np.where(differs, -1, known), [], borne_out=True)
    note = (
        "The responses do not show that the items are the reference's in every detail, so exact "
        "repeats were not compared. A column of prompts on both sides would show it."
    )
    return Pairing(known, nothing, [note], related)


def _ranks(tally: Tally, route: int) -> Floats:
    """Rank each kept response's own reference among the others by nearness; NaN for the rest."""
    theirs, pairs = tally.task.excerpt.responses[route], {}
    for kept in sorted(tally.kept):
        at = tally.entries[kept.entry].item
        if (item := tally.items[at].known) is not None and item in theirs:
            pairs[at] = (kept.text, theirs[item])
    ranks = np.full(len(tally.items), np.nan)
    if len(pairs) > 1:
        ranks[list(pairs)] = partner_ranks(list(pairs.values()))
    return ranks
