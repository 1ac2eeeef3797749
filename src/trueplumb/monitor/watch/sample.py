"""What the log says of labels that are said to be a random sample."""

import numpy as np

from trueplumb import policy
from trueplumb.monitor.watch.claims import Claim, Outcomes
from trueplumb.monitor.watch.record import UNUSABLE, Record, Rows
from trueplumb.stats.arrays import Amounts
from trueplumb.stats.sequential.ratio import Moments

# Labels are not random if they favour one kind of row by so many standard errors.
_UNEVEN = 5


def is_uneven(record: Record, claim: Claim, outcomes: Outcomes, rows: Rows) -> bool:
    """Say whether a claim's labels favour a decision, a slice or a range of probabilities.

    A group may be labelled as a whole, so its last row stands for it.
    """
    rule, at = outcomes.promise.rule, outcomes.ends
    at = at[rows["use"][at, rule] != UNUSABLE]
    labelled, p = rows["right"][at, rule] >= 0, rows["p"][at, rule]
    if labelled.all() or not labelled.any():
        return False
    kinds = [rows["act"][at, rule], np.searchsorted(np.quantile(p, [0.25, 0.5, 0.75]), p)]
    if not policy.flags_each_class(record.rules[rule]):
        kinds.append(rows["flag"][at, rule, 0])
    if claim.column < 0:
        kinds += list(rows["slice"][at].T)
    return any(_favours_one(own, labelled) for own in kinds)


def _favours_one(kinds: Amounts, labelled: Amounts) -> bool:
    kinds = kinds - kinds.min()
    sizes, counts = np.bincount(kinds), np.bincount(kinds, labelled)
    # The added one keeps a lone label among a few rare rows from looking like a preference.
    variance = labelled.var() * sizes * (1 - sizes / kinds.size) + 1
    return bool(((counts - sizes * labelled.mean()) ** 2 > _UNEVEN**2 * variance).any())


def with_unusable(sums: Moments, outcomes: Outcomes, rows: Rows) -> Moments:
    """Add the log's unusable rows, which get no label, as often as the others are sampled."""
    is_lost = rows["use"][outcomes.at, outcomes.promise.rule] == UNUSABLE
    if not is_lost.any():
        return sums
    counted = outcomes.weight[(outcomes.counts != 0) & ~outcomes.is_open].sum()
    labelled = rows["right"][outcomes.at[~is_lost], outcomes.promise.rule] >= 0
    # The sample may reach further back than these rows, so it is scaled by the rows that count.
    lost = outcomes.weight[is_lost].sum() * labelled.mean() * sums.size / counted if counted else 0
    lost = lost or sums.size
    squared, sign = lost * sums.cap, -1 if outcomes.is_gap else 1
    return Moments(*np.add(sums, [lost, lost, squared, sign * squared, squared, 0]).tolist())
