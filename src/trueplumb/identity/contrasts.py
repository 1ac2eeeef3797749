"""Learn afresh to tell an archive from its reference, which needs no candidate for the cause."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from trueplumb.identity.features import Buckets, patterns
from trueplumb.identity.learning import learn
from trueplumb.identity.scored import Contrast, References, Responses
from trueplumb.identity.settings import LEAST_CLUSTERS, LEAST_ITEMS
from trueplumb.identity.signs import rival_shares, topic_sign
from trueplumb.identity.subjects import topics
from trueplumb.identity.tally import MOST_A_SIDE, Kept, Tally
from trueplumb.stats.arrays import Ints
from trueplumb.stats.mixture import Sample

_FOLDS, _LEAST_MIXED, _PLAIN_LEAD = 5, 0.1, 0.3
_NOTHING = Contrast(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64))


def contrasts(
    tally: Tally,
    route: int,
    responses: Responses,
    references: References,
    places: Ints,
    known: Ints | None,
    rng: np.random.Generator,
) -> tuple[Contrast, Contrast, bool]:
    """Return the contrasts of style and of topic, and whether the topics are those of prompts.

    `places` gives each entry's row among the responses. `known` gives each item's number in the
    reference, if the items are the same. The reference's side is mixed from the routes as the
    archive seems to be, so that what is left to find is what no candidate explains.
    """
    task, excerpt = tally.task, tally.task.excerpt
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
    if any(len(side) < LEAST_ITEMS or len(np.unique(side)) < LEAST_CLUSTERS for side in sides):
        return _NOTHING, _NOTHING, False
    if known is not None:
        sides = (sides[1], sides[1])
    mixed = _mixture(route, responses.sample(responses.odds, rows), references)
    drawn = rng.choice(len(task.card.routes), len(theirs), p=mixed)
    writers = [
        (writer if item in excerpt.responses[writer] else route, item)
        for writer, item in zip(drawn.tolist(), theirs, strict=True)
    ]
    rows, clusters = np.append(rows, [-1] * len(theirs)), np.concatenate(sides)
    style = _NOTHING
    # Where the clusters are guessed, the classifier could learn each by heart.
    if known is not None or tally.grouped or not task.card.clustered:
        found = [patterns(kept.text) for kept in ours] + [task.patterns_of(*w) for w in writers]
        style = _contrast(found, rows, clusters, rng)
    if known is not None:
        return style, _NOTHING, False
    prompts = _prompts(ours, [excerpt.prompts.get(item) for item in theirs])
    texts = prompts or [k.text for k in ours] + [excerpt.responses[w][item] for w, item in writers]
    return style, _contrast(topics(texts), rows, clusters, rng, least=1), bool(prompts)


def topics_differ(
    a: Sequence[tuple[int, str]], b: Sequence[tuple[int, str]], rng: np.random.Generator
) -> bool:
    """Say whether two sets of texts, each with its cluster, are plainly on other topics."""
    clusters = np.unique([group for group, _ in (*a, *b)], return_inverse=True)[1]
    rows, texts = np.append(np.arange(len(a)), [-1] * len(b)), [text for _, text in (*a, *b)]
    sign = topic_sign(_contrast(topics(texts), rows, clusters, rng, least=1))
    return sign is not None and sign.fires and sign.share > _PLAIN_LEAD


def _mixture(route: int, sample: Sample, references: References) -> list[float]:
    shares = rival_shares(sample, references) if sample.values.shape[1] else np.zeros(0)
    shares = np.where(shares >= _LEAST_MIXED, shares, 0)
    return [*shares[:route], max(1 - shares.sum(), 0), *shares[route:]]


def _prompts(ours: Sequence[Kept], theirs: Sequence[str | None]) -> list[str]:
    given = [prompt for prompt in (*(kept.prompt for kept in ours), *theirs) if prompt]
    return given if len(given) == len(ours) + len(theirs) else []


def _contrast(
    found: Sequence[Buckets], rows: Ints, clusters: Ints, rng: np.random.Generator, least: int = 4
) -> Contrast:
    classes, numbers = (rows >= 0).astype(np.int64), np.unique(clusters, return_inverse=True)[1]
    # Each side's clusters are dealt out in turn, so that every fold has its share of both.
    leaning = np.bincount(numbers, classes) / np.bincount(numbers)
    dealt = np.argsort(np.lexsort((rng.random(len(leaning)), np.ceil(leaning) + np.floor(leaning))))
    folds = (dealt % _FOLDS)[numbers]
    with threadpool_limits(1, "blas"):
        classifier = learn([[own] for own in found], classes, folds, least=least)
    scores = [classifier.scores(own, f)[0] for own, f in zip(found, folds.tolist(), strict=True)]
    return Contrast(np.array(scores).round(6), rows, clusters)
