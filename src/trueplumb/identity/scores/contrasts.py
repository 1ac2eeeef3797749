"""Learn afresh to tell an archive from its reference, which needs no candidate for the cause."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from trueplumb.identity.analysis.signs import gains, rival_shares, topic_sign
from trueplumb.identity.archives.rows import is_enough
from trueplumb.identity.scores.arrays import Contrast, Scored
from trueplumb.identity.scores.tally import MOST_A_SIDE, Tally
from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import cross_fitted
from trueplumb.identity.text.features import Buckets, patterns
from trueplumb.identity.text.subjects import topics
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.mixture import difference

_FOLDS, _LEAST_MIXED, _PLAIN_LEAD = 5, 0.1, 0.3
_SAME_PROMPTS, _INTERMINGLED = 0.8, 0.42
_WORTH_A_LOOK = 1.0
_Texts = Sequence[tuple[int, str]]


def add_contrasts(scored: Scored, tally: Tally, places: Ints, known: Ints, rng: Generator) -> None:
    """Set the archive's kept responses against the reference's, by style and by topic.

    `places` gives each entry's row among the responses, and `known` each item's number in the
    reference. The reference's side is mixed from the routes as the archive seems to be, so that
    what is left to find is what no candidate explains.

    The oddness is the mean rank of the rows that look like a rival's, by how unlike they are to an
    even mix of route and rival. The rival's own rows rank low, since the mix has more of those than
    the archive has. Rows on new subjects are like neither, and rank high.
    """
    task, route, facts, responses = tally.task, tally.route, scored.facts, scored.responses
    usable = (kept for kept in sorted(tally.kept, reverse=True) if places[kept.entry] >= 0)
    ours = [kept for kept in usable if not responses.new[places[kept.entry]]]
    if facts.same_items:
        ours = [kept for kept in ours if known[kept.item] in task.excerpt.responses[route]]
        theirs = [int(known[kept.item]) for kept in ours]
    else:
        in_use = set(scored.references.clusters.tolist())
        theirs = [at for at in task.excerpt.responses[route] if task.items.clusters[at] in in_use]
    ours, theirs = ours[:MOST_A_SIDE], theirs[:MOST_A_SIDE]
    rows = places[[kept.entry for kept in ours]]
    sample, their_clusters = responses.sample(responses.odds, rows), task.items.clusters[theirs]
    if not (is_enough(sample.clusters.tolist()) and is_enough(their_clusters.tolist())):
        return
    shares = rival_shares(sample, scored.references)
    shares[shares < _LEAST_MIXED] = 0
    shares = np.insert(shares, route, max(1 - shares.sum(), 0))
    drawn = rng.choice(len(shares), len(theirs), p=shares)
    mix = [task.response_to(item, drawn[at], route) for at, item in enumerate(theirs)]
    rows, texts = np.append(rows, [-1] * len(theirs)), [kept.text for kept in ours] + mix
    if facts.same_items:
        scored.style = _contrast([*map(patterns, texts)], rows, np.tile(their_clusters, 2), rng)
        return
    asked = [*(kept.prompt for kept in ours), *map(task.excerpt.prompts.get, theirs)]
    prompts = list(filter(None, asked)) if all(asked) else []
    clusters = np.append(sample.clusters, their_clusters)
    if prompts:
        clusters = twins.by_prompts(clusters, prompts)
        facts.by_prompts = facts.same_work = True
    elif not task.card.clustered:
        clusters = twins.across(clusters, texts, rows >= 0)[0]
    # Where the clusters are guessed, the classifier could learn each by heart.
    if tally.grouped or not task.card.clustered:
        scored.style = _contrast(features := [*map(patterns, texts)], rows, clusters, rng)
    within = None if task.card.clustered else clusters.tolist()
    scored.topic = _contrast(topics(prompts or texts, within), rows, clusters, rng, least=1)
    if not task.card.clustered and (rival := _accused(scored)) is not None:
        pair = (route, rival + (rival >= route))
        halves = (task.response_to(item, pair[at % 2], route) for at, item in enumerate(theirs))
        features[len(ours) :] = map(patterns, halves)
        scores = _contrast(features, rows, clusters, rng).scores[: len(ours)]
        facts.oddness = _mean_rank(scores, gains(sample).values[:, rival])


def _accused(scored: Scored) -> int | None:
    """Return the rival that the archive leans to most, if it leans far enough to matter."""
    sides = gains(scored.responses.familiar()), gains(scored.references.samples()[0])
    rivals = range(len(scored.facts.rivals))
    steps = (difference(*(side.of(side.values[:, at]) for side in sides)) for at in rivals)
    leans = [step / (error + 1e-12) for step, error in steps]
    return int(np.argmax(leans)) if max(leans, default=0) > _WORTH_A_LOOK else None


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
        clusters, crossing = twins.across(clusters, texts, rows >= 0)
        alike = crossing >= _INTERMINGLED
    # A word that one side always uses, as of a greeting or a prompt's wrapper, is no topic.
    if alike:
        return False
    sign = topic_sign(_contrast(topics(texts, clusters.tolist()), rows, clusters, rng, least=1))
    return sign is not None and sign.fires and sign.share > _PLAIN_LEAD


def _contrast(
    features: Sequence[Buckets], rows: Ints, clusters: Ints, rng: Generator, least: int = 4
) -> Contrast:
    classes, numbers = (rows >= 0).astype(np.int64), np.unique(clusters, return_inverse=True)[1]
    # Each side's clusters are dealt out in turn, so that every fold has its share of both.
    leaning = np.bincount(numbers, classes) / np.bincount(numbers)
    dealt = np.argsort(np.lexsort((rng.random(len(leaning)), np.ceil(leaning) + np.floor(leaning))))
    folds = (dealt % _FOLDS)[numbers]
    _, scores = cross_fitted([[own] for own in features], classes, folds, least)
    return Contrast(scores[:, 0].round(6), rows, clusters)
