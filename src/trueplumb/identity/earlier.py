"""What cannot be trusted in a model, or in stored scores, of the first method."""

import math

import numpy as np

from trueplumb.identity.scored import References, Scored
from trueplumb.identity.windows import period_of

_FIRST_METHOD = 1
LEAKY = (
    "The model was fitted by an earlier method on routes that share few ids, so its scores of its "
    "own reference cannot be trusted. Fit it again."
)


def is_leaky(method: int, references: References) -> bool:
    """Say whether a fit may have put the responses to one prompt in different folds."""
    if method > _FIRST_METHOD:
        return False
    answered = np.unique([references.clusters, references.sources], axis=1)
    routes = np.unique(answered[0], return_counts=True)[1]
    return bool((routes == references.odds.shape[1] + 1).mean() < 0.5)


def reviewed(scored: Scored, method: int) -> Scored:
    """Mark stored scores with the faults that their own method did not look for."""
    if method > _FIRST_METHOD:
        return scored
    faults = {
        "leaky": is_leaky(method, scored.arrays.references),
        "outdated": not (_is_even(scored) and _is_in_window(scored)),
    }
    return Scored(scored.facts.model_copy(update=faults), scored.arrays)


def _is_even(scored: Scored) -> bool:
    """Say whether every answered item can have had the same number of requests."""
    facts, responses = scored.facts, scored.arrays.responses
    answered = max(len(np.unique(responses.items)), 1)
    # An item with no response had as many too, or is the stub of one failed request.
    counts = (
        facts.requests / len(facts.items),
        (facts.requests - len(facts.items) + answered) / answered,
    )
    draws = (np.append(responses.weights, 1) * count for count in counts)
    return any(np.allclose(own, own.round(), rtol=0) for own in draws)


def _is_in_window(scored: Scored) -> bool:
    (start, end), times = period_of(scored.facts.window), scored.arrays.responses.times
    unread = any("is not read as a time" in note for note in scored.facts.origin.notes)
    return math.isinf(start) or not (unread or ((times < start) | (times >= end)).any())
