"""The items and the responses that an archive shares with the reference.

Two data sets can share their ids. Responses may repeat rightly, at temperature 0, or as a copy.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.identity.scores.tally import Entry, Tally
from trueplumb.identity.text.subjects import partner_ranks
from trueplumb.phrases import counted
from trueplumb.stats.arrays import Floats, Ints

_MOST_STRANGERS, _LEAST_CHECKED = 0.4, 0.25
# A response to another item has a rank of one half on average.
_OWN_SUBJECT, _BEYOND_CHANCE = 0.8, 0.62
_LEAST_RESPONSES, _COPY, _SURE_COPY, _PAST_BASE = 20, 0.95, 0.99, 0.25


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


def pair_items(tally: Tally, answered: Ints) -> Pairing:
    """Take the ids at their word, unless prompts or responses speak against them."""
    items = tally.items
    known = np.array([-1 if item.known is None else item.known for item in items], np.int64)
    named = (known >= 0) & np.isin(np.arange(len(items)), answered)
    nothing, ranks = np.full(len(items), -1), _ranks(tally)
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
    agree = differs.sum() <= _MOST_STRANGERS * checked.sum()
    if agree if checked.sum() >= _LEAST_CHECKED * named.sum() else related:
        return Pairing(known, np.where(differs, -1, known), [], borne_out=True)
    note = (
        "The responses do not show that the items are the reference's in every detail, so exact "
        "repeats were not compared. A column of prompts on both sides would show it."
    )
    return Pairing(known, nothing, [note], related)


def _ranks(tally: Tally) -> Floats:
    """Rank each kept response's own reference among the others by nearness; NaN for the rest."""
    theirs, pairs = tally.task.excerpt.responses[tally.route], {}
    for kept in sorted(tally.kept):
        if (item := tally.items[kept.item].known) is not None and item in theirs:
            pairs[kept.item] = (kept.text, theirs[item])
    ranks = np.full(len(tally.items), np.nan)
    if len(pairs) > 1:
        ranks[list(pairs)] = partner_ranks(list(pairs.values()))
    return ranks


def item_repeats(tally: Tally, entries: Sequence[Entry], known: Ints) -> tuple[Floats, Floats]:
    """Say if each response repeats one of all but one reference draw, and how often those do."""
    draws = tally.task.draws
    earlier: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for at in np.flatnonzero(draws.routes == tally.route).tolist():
        earlier[int(draws.items[at])][int(draws.digests[at])] = int(draws.counts[at])
    repeats, base = np.full((2, len(entries)), np.nan)
    for at, entry in enumerate(entries):
        if not (counts := earlier.get(int(known[entry.item]))):
            continue
        total, times = counts.total(), counts[entry.digest]
        repeats[at] = 1 - 1 / total if times == 1 < total else min(times, 1)
        if total > 1:
            base[at] = sum(count for count in counts.values() if count > 1) / total
    return repeats, base


def looks_copied(tally: Tally, distinct: Ints, repeated: float, *, same_items: bool) -> bool:
    """Say whether more `distinct` responses are `repeated` than asking again would explain."""
    if len(distinct) < _LEAST_RESPONSES:
        return False
    task, draws, least = tally.task, tally.task.draws, _COPY
    if task.card.repetitive and not same_items:
        pairs = np.unique([draws.digests, task.items.clusters[draws.items]], axis=1)
        digests, clusters = np.unique(pairs[0], return_counts=True)
        # An answer that several clusters share would come again on new items too.
        if np.isin(distinct, digests[clusters == 1]).mean() <= 0.5:
            return False
    own = draws.routes == tally.route
    if (several := own & (np.bincount(draws.items, draws.counts * own)[draws.items] > 1)).any():
        base = float(np.average(draws.counts[several] > 1, weights=draws.weights[several]))
        least = min(base + _PAST_BASE, _SURE_COPY)
    return repeated >= least
