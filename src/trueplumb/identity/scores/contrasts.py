"""Learn afresh to tell an archive from its reference, which needs no candidate for the cause."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from trueplumb.identity.analysis.signs import gains, rival_shares, topic_sign
from trueplumb.identity.archives.rows import is_enough
from trueplumb.identity.scores import distance
from trueplumb.identity.scores.arrays import Contrast, Distance, Scored
from trueplumb.identity.scores.tally import LONG, MOST_A_SIDE, MOST_KEPT, Tally
from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import learn
from trueplumb.identity.text.features import Buckets
from trueplumb.identity.text.subjects import topics
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.mixture import difference

_FOLDS, _LEAST_MIXED, _PLAIN_LEAD = 5, 0.1, 0.3
_SAME_PROMPTS, _INTERMINGLED = 0.8, 0.42
# How far an archive must lean to a rival, in standard errors.
_WORTH_A_LOOK, _WORTH_A_MIX = 1.5, 2.0
# A stratum is of a new kind if the archive has this many times the reference's share of it.
_UNEVEN, _MOST_WEIGHT = 3.0, 8.0
_Texts = Sequence[tuple[int, str]]


def add_contrasts(scored: Scored, tally: Tally, places: Ints, known: Ints, rng: Generator) -> None:
    """Set the archive's kept responses against the reference's, by style and by topic.

    `places` gives each entry's row among the responses, and `known` each item's number in the
    reference.
    """
    sides = _Sides(scored, tally, places, known, rng)
    scored.facts.uncompared = not sides.are_enough(np.ones(len(sides.rows), bool))
    if not scored.facts.uncompared:
        # More threads gain little here, and would add in another order.
        with threadpool_limits(1, "blas"):
            sides.compare()


class _Sides:
    """Some of the archive's rows, and then the route's responses to some of the reference's items.

    `rows` is -1 for the reference's side. `few` marks those that a classifier is given.
    """

    def __init__(
        self, scored: Scored, tally: Tally, places: Ints, known: Ints, rng: Generator
    ) -> None:
        self.scored, self.tally, self.task, self.rng = scored, tally, tally.task, rng
        task, responses, own = (
            tally.task,
            scored.responses,
            tally.task.excerpt.responses[tally.route],
        )
        usable = (kept for kept in sorted(tally.kept, reverse=True) if places[kept.entry] >= 0)
        ours = [kept for kept in usable if not responses.new[places[kept.entry]]]
        again = [kept for kept in ours if known[kept.item] in own]
        items = [int(known[kept.item]) for kept in again]
        self.paired = scored.facts.same_items and is_enough(task.items.clusters[items].tolist())
        if not self.paired:
            in_use = set(scored.references.clusters.tolist())
            items = [at for at in own if task.items.clusters[at] in in_use][:MOST_KEPT]
        self.kept, self.items = again if self.paired else ours, items
        rows, theirs = places[[kept.entry for kept in self.kept]], task.items.clusters[items]
        self.clusters = np.append(theirs if self.paired else responses.clusters[rows], theirs)
        self.rows = np.append(rows, [-1] * len(items)).astype(np.int64)
        self.ours, self.few = self.rows >= 0, np.r_[: len(rows), : len(items)] < MOST_A_SIDE
        self.texts = [*(kept.text for kept in self.kept), *(own[at] for at in items)]

    def are_enough(self, marked: Bools) -> bool:
        """Say whether some rows leave both sides enough for a test."""
        sides = marked & self.ours, marked & ~self.ours
        return all(is_enough(self.clusters[side].tolist()) for side in sides)

    def compare(self) -> None:
        """Add the contrasts, the distance and the oddness."""
        scored, task, facts, count = self.scored, self.task, self.scored.facts, len(self.kept)
        self.features = task.compared(self.texts[:count], kept=False)
        self.features += task.compared(self.texts[count:], kept=True)
        mix = self._mix()
        prompts = None if self.paired or not task.card.text else self._add_topics(mix)
        used = np.ones(len(self.rows), bool) if prompts is None else self._match(prompts)
        if not self.are_enough(used):
            facts.uncompared = True
            return
        features, ours = [self.features[at] for at in used.nonzero()[0]], self.ours[used]
        like = prompts and prompts.only(used.nonzero()[0])
        clusters = self.clusters[used]
        strata = like.strata if like and facts.matched else np.zeros(len(ours), np.int64)
        value, error, leanings = distance.distance_of(features, ours, clusters, like)
        long = np.mean([len(self.texts[at]) >= LONG for at in (used & self.ours).nonzero()[0]])
        # Outlines show about half of a distance, so they would bound a share too low.
        value, error, long = np.round([value, error, long * task.card.text], 5).tolist()
        facts.distance = Distance(value=value, error=error, rows=ours.sum(), long=long)
        # Topics that differ even within the strata would show as quirks.
        if not (facts.matched and (topic := topic_sign(scored.topic)) and topic.fires):
            facts.distance.quirks = distance.quirks(features, ours, clusters, strata, self.rng)
        if facts.matched:
            facts.distance.habit = round(distance.habit(features, ours, clusters, strata), 3)
            scored.style = Contrast(leanings.round(5), self.rows[used], clusters)
        # Where the clusters are guessed, the classifier could learn each by heart.
        elif self.paired or self.tally.grouped or not task.card.clustered:
            scored.style = self._against(mix)
        if not (self.paired or task.card.clustered):
            self._add_oddness()

    def _add_topics(self, mix: Ints) -> distance.Prompts | None:
        """Join the twins, and set the sides' topics against each other. Return any prompts."""
        excerpt, facts, clustered = self.task.excerpt, self.scored.facts, self.task.card.clustered
        asked = [*(kept.prompt for kept in self.kept), *map(excerpt.prompts.get, self.items)]
        theirs = map(partial(self.task.response_to, route=self.tally.route), self.items, mix)
        texts, prompts = [*self.texts[: len(self.kept)], *theirs], None
        if all(asked):
            facts.by_prompts = facts.same_work = True
            self.clusters = twins.by_prompts(self.clusters, asked)
            # The reference's other items are sorted too, since the rivals' rows may be of those.
            others = sorted(excerpt.prompts.keys() - set(self.items))
            self.sorted = [*self.items, *(others[:MOST_KEPT] if facts.rivals else ())]
            texts = [kept.cue or "" for kept in self.kept]
            texts += [excerpt.cues.get(at) or excerpt.prompts[at] for at in self.sorted]
            prompts = distance.sorted_prompts(texts, self.ours, self.clusters)
        elif not clustered:
            self.clusters = twins.across(self.clusters, texts, self.ours)[0]
        clusters, few = self.clusters[self.few], [texts[at] for at in self.few.nonzero()[0]]
        marks = topics(few, None if clustered else clusters.tolist())
        self.scored.topic = _contrast(marks, self.rows[self.few], clusters, self.rng, least=1)
        return prompts

    def _match(self, prompts: distance.Prompts) -> Bools:
        """If the prompts differ, keep to like ones. Return the rows that have some on both sides.

        The archive's other rows count as of new kinds, and the reference is weighed to its mix.
        """
        scored, task, ours, facts = self.scored, self.task, self.ours, self.scored.facts
        strata, topic = prompts.strata[: len(ours)], topic_sign(scored.topic)
        if not (
            (topic and topic.fires) or distance.imbalance(strata, ours, self.clusters) > _UNEVEN
        ):
            return np.ones(len(ours), bool)
        size = prompts.strata.max() + 1
        here, there = (np.bincount(strata[side], None, size) / side.sum() for side in (ours, ~ours))
        ratios = np.where(here <= _MOST_WEIGHT * there, here / (there + 1e-12), 0)
        used, responses = ratios[strata] > 0, scored.responses
        unseen = max(1 - ours.sum() / (responses.weights @ ~responses.new), 0)
        facts.matched, facts.unmatched = True, round(unseen * (1 - used[ours].mean()), 6)
        if len(lone := self.rows[ours & ~used]):
            responses.new[np.isin(responses.items, responses.items[lone])] = True
            facts.new_kinds.append("prompts unlike the reference's")
        weights = np.zeros(len(task.items.keys))
        weights[self.sorted] = ratios[prompts.strata[len(self.kept) :]]
        # The weights add up to the effective number of items.
        weights *= weights.sum() / (weights @ weights + 1e-12)
        tally = self.tally
        scored.references = task.references(tally.route, tally.rivals, weights[task.draws.items])
        if self.are_enough(left := used & self.few):
            scores = distance.centred(scored.topic.scores, strata[self.few])[used[self.few]]
            scored.topic = Contrast(scores.round(6), self.rows[left], self.clusters[left])
        return used

    def _mix(self) -> Ints:
        """Draw writers as the archive seems to mix them, so that no candidate explains the rest."""
        scored, tally = self.scored, self.tally
        sample = scored.responses.sample(scored.responses.odds, self.rows[self.ours & self.few])
        shares = rival_shares(sample, scored.references)
        shares[(shares < _LEAST_MIXED) | (_accused(scored, _WORTH_A_MIX) is None)] = 0
        shares = np.insert(shares, 0, max(1 - shares.sum(), 0))
        return self.rng.choice([tally.route, *tally.rivals], len(self.items), p=shares)

    def _against(self, writers: Ints) -> Contrast:
        """Set the archive against the reference's items as these writers answered them."""
        task, route, count = self.task, self.tally.route, len(self.kept)
        features = list(self.features)
        others = (writers != route)[:MOST_A_SIDE].nonzero()[0]
        texts = [task.response_to(self.items[at], writers[at], route) for at in others]
        for at, own in zip(others, task.compared(texts, kept=True), strict=True):
            features[count + at] = own
        features = [features[at] for at in self.few.nonzero()[0]]
        return _contrast(features, self.rows[self.few], self.clusters[self.few], self.rng)

    def _add_oddness(self) -> None:
        """Rank the rows that look like a rival's by how unlike an even mix of it and the route.

        The rival's own rows rank low, since the mix has more of those than the archive has. Rows
        on new subjects are like neither, and rank high.
        """
        scored, tally = self.scored, self.tally
        if (rival := _accused(scored, _WORTH_A_LOOK)) is not None:
            halves = np.resize([tally.route, tally.rivals[rival]], len(self.items))
            rows = self.rows[self.ours & self.few]
            leaning = gains(scored.responses.sample(scored.responses.odds, rows)).values[:, rival]
            leaning[scored.responses.new[rows]] = 0
            scored.facts.oddness = _mean_rank(self._against(halves).scores[: len(rows)], leaning)


def _accused(scored: Scored, least: float) -> int | None:
    """Return the rival that the archive leans to most, if it leans far enough to matter."""
    sides = gains(scored.responses.familiar()), gains(scored.references.samples()[0])
    rivals = range(len(scored.facts.rivals))
    steps = (difference(*(side.of(side.values[:, at]) for side in sides)) for at in rivals)
    leans = [step / (error + 1e-12) for step, error in steps]
    return int(np.argmax(leans)) if max(leans, default=0) > least else None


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
    draws = [[own] for own in features]
    scores = learn(draws, classes, folds, least).scores_of(draws, folds)
    return Contrast(scores[:, 0].round(6), rows, clusters)
