"""Learn afresh to tell an archive from its reference, which needs no candidate for the cause."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from trueplumb.identity.analysis.signs import gains, rival_shares, topic_sign
from trueplumb.identity.archives.rows import is_enough
from trueplumb.identity.scores.arrays import Arrays, Contrast, References, Responses
from trueplumb.identity.scores.tally import MOST_A_SIDE, Tally
from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import cross_fitted
from trueplumb.identity.text.features import Buckets, patterns
from trueplumb.identity.text.subjects import topics
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.mixture import Sample, difference

_FOLDS, _LEAST_MIXED, _PLAIN_LEAD = 5, 0.1, 0.3
_SAME_PROMPTS, _INTERMINGLED = 0.8, 0.42
_WORTH_A_LOOK = 1.0
_Texts = Sequence[tuple[int, str]]


def with_contrasts(
    arrays: Arrays, tally: Tally, route: int, places: Ints, known: Ints | None, rng: Generator
) -> tuple[Arrays, bool, float | None]:
    """Set the archive's kept responses against the reference's, by style and by topic.

    `places` gives each entry's row among the responses. `known` gives each item's number in the
    reference, if the items are the same. The reference's side is mixed from the routes as the
    archive seems to be, so that what is left to find is what no candidate explains.

    Also return whether the topics are those of the prompts, and the oddness: the mean rank of the
    rows that look like a rival's, by how unlike they are to an even mix of route and rival. The
    rival's own rows rank low, since the mix has more of those than the archive has. Rows on new
    subjects are like neither, and rank high.
    """
    task, responses, references = tally.task, arrays.responses, arrays.references
    excerpt = task.excerpt
    ours = [
        kept
        for kept in sorted(tally.kept, reverse=True)
        if places[kept.entry] >= 0 and not responses.new[places[kept.entry]]
    ]
    theirs = list(excerpt.responses[route])
    if known is not None:
        pairs = [(kept, int(known[tally.entries[kept.entry].item])) for kept in ours]
        pairs = [(kept, item) for kept, item in pairs if item in excerpt.responses[route]]
        ours, theirs = [kept for kept, _ in pairs], [item for _, item in pairs]
    else:
        in_use = set(references.clusters.tolist())
        theirs = [item for item in theirs if task.learnt.items.clusters[item] in in_use]
    ours, theirs = ours[:MOST_A_SIDE], theirs[:MOST_A_SIDE]
    rows = places[[kept.entry for kept in ours]]
    sides = (responses.clusters[rows], task.learnt.items.clusters[theirs])
    if not all(is_enough(side.tolist()) for side in sides):
        return arrays, False, None
    if known is not None:
        sides = (sides[1], sides[1])
    mixed = _mixture(route, responses.sample(responses.odds, rows), references)
    drawn = rng.choice(len(mixed), len(theirs), p=mixed)
    mix = [task.response_to(item, drawn[at], route) for at, item in enumerate(theirs)]
    rows, clusters = np.append(rows, [-1] * len(theirs)), np.concatenate(sides)
    texts = [kept.text for kept in ours] + mix
    asked = [*(kept.prompt for kept in ours), *map(excerpt.prompts.get, theirs)]
    prompts = list(filter(None, asked)) if all(asked) else []
    if known is None and prompts:
        clusters = twins.by_prompts(clusters, prompts)
    elif known is None and not task.card.clustered:
        clusters = twins.across(clusters, texts, rows >= 0)
    # Where the clusters are guessed, the classifier could learn each by heart.
    if known is not None or tally.grouped or not task.card.clustered:
        features = [patterns(kept.text) for kept in ours] + [*map(task.patterns_of, mix)]
        arrays = replace(arrays, style=_contrast(features, rows, clusters, rng))
    if known is not None:
        return arrays, False, None
    within = None if task.card.clustered else clusters.tolist()
    topic = _contrast(topics(prompts or texts, within), rows, clusters, rng, least=1)
    oddness = None
    if not task.card.clustered and (rival := _accused(responses, references)) is not None:
        pair = (route, rival + (rival >= route))
        halves = (task.response_to(item, pair[at % 2], route) for at, item in enumerate(theirs))
        features[len(ours) :] = map(task.patterns_of, halves)
        weights = gains(responses.sample(responses.odds, rows[: len(ours)])).values[:, rival]
        oddness = _mean_rank(_contrast(features, rows, clusters, rng).scores[: len(ours)], weights)
    return replace(arrays, topic=topic), bool(prompts), oddness


def _accused(responses: Responses, references: References) -> int | None:
    """Return the rival that the archive leans to most, if it leans far enough to matter."""
    if not responses.odds.shape[1]:
        return None
    sides = gains(responses.familiar()), gains(references.samples()[0])
    steps = [
        difference(*(side.of(side.values[:, rival]) for side in sides))
        for rival in range(responses.odds.shape[1])
    ]
    leans = [step / (error + 1e-12) for step, error in steps]
    return int(np.argmax(leans)) if max(leans) > _WORTH_A_LOOK else None


def _mean_rank(scores: Floats, weights: Floats) -> float | None:
    """Return the scores' mean rank, from 0 to 1, among the rows with a weight above zero."""
    weights = np.maximum(weights, 0)
    ordered = np.sort(scores)
    ranks = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / 2 / len(scores)
    return round(float(weights @ ranks / weights.sum()), 4) if weights.any() else None


def topics_differ(a: _Texts, b: _Texts, rng: Generator, *, are_prompts: bool) -> bool:
    """Say whether two sets of texts, each with its cluster, are plainly on other topics."""
    clusters = np.unique([group for group, _ in (*a, *b)], return_inverse=True)[1]
    rows, texts = np.append(np.arange(len(a)), [-1] * len(b)), [text for _, text in (*a, *b)]
    if are_prompts:
        clusters = twins.by_prompts(clusters, texts)
        alike = np.isin(clusters[: len(a)], clusters[len(a) :]).mean() >= _SAME_PROMPTS
    else:
        clusters = twins.across(clusters, texts, rows >= 0)
        alike = twins.crossing_share(texts, rows >= 0) >= _INTERMINGLED
    # A word that one side always uses, as of a greeting or a prompt's wrapper, is no topic.
    if alike:
        return False
    sign = topic_sign(_contrast(topics(texts, clusters.tolist()), rows, clusters, rng, least=1))
    return sign is not None and sign.fires and sign.share > _PLAIN_LEAD


def _mixture(route: int, sample: Sample, references: References) -> list[float]:
    shares = rival_shares(sample, references) if sample.values.shape[1] else np.zeros(0)
    shares = np.where(shares >= _LEAST_MIXED, shares, 0)
    return [*shares[:route], max(1 - shares.sum(), 0), *shares[route:]]


def _contrast(
    features: Sequence[Buckets],
    rows: Ints,
    clusters: Ints,
    rng: Generator,
    least: int = 4,
) -> Contrast:
    classes, numbers = (rows >= 0).astype(np.int64), np.unique(clusters, return_inverse=True)[1]
    # Each side's clusters are dealt out in turn, so that every fold has its share of both.
    leaning = np.bincount(numbers, classes) / np.bincount(numbers)
    dealt = np.argsort(np.lexsort((rng.random(len(leaning)), np.ceil(leaning) + np.floor(leaning))))
    folds = (dealt % _FOLDS)[numbers]
    _, scores = cross_fitted([[own] for own in features], classes, folds, least)
    return Contrast(scores[:, 0].round(6), rows, clusters)
