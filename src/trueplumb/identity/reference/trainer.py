"""Learn a model from reference archives."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError
from trueplumb.identity.archives.cells import CALL_MARK
from trueplumb.identity.archives.rows import Archive, is_clustered
from trueplumb.identity.reference.model import (
    Card,
    Draws,
    Excerpt,
    Items,
    Model,
    Task,
    TaskCard,
    as_stored,
    inputs_of,
    log_length,
)
from trueplumb.identity.reference.responses import Item, Layout, Reference, Spool, taken_apart
from trueplumb.identity.reference.writers import learn_writers, odds_lines
from trueplumb.identity.text import subjects
from trueplumb.identity.text.classifier import MOST_PATTERNS
from trueplumb.identity.text.features import digest, outline, patterns
from trueplumb.identity.text.templates import Templates
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted

_FOLDS, _MOST_ROWS, _KEPT_TEXTS = 10, 12_000, 1_500
# A model without text is one to hand on, so it is kept small.
_KEPT_OUTLINES, _PATTERNS_WITHOUT_TEXT = 400, 12_000


def fit_model(
    archives: Iterable[Archive], version: int, seed: int, watcher: Watcher, *, text: bool = True
) -> Model:
    """Learn each task's routes. Every archive or row must name its route."""
    references, sources, tasks = dict[str, Reference](), [], {}
    with closing(Spool()) as spool:
        for origin, rows, _ in archives:
            name = origin.task or ""
            reference = references.setdefault(name, Reference(name, spool))
            for row in rows:
                if (route := row.route or origin.route) is None:
                    raise InputError(f"{origin.place(row.line)}: it names no route. Fill that in.")
                reference.add(route, row)
            sources.append(origin)
        for name, reference in sorted(references.items()):
            routes, of = counted(len(reference.asked), "route"), f" of {name}" if name else ""
            watcher.say(f"Learning {routes} from {counted(len(reference.items), 'item')}{of}.")
            # Sums in another order would give the model another id.
            with threadpool_limits(1, "blas"):
                tasks[name] = _task(reference, MeasureSettings(seed=seed).rng("folds"), text=text)
    sources.sort(key=lambda origin: (origin.task or "", origin.route or "", origin.sha256))
    card = Card(version=version, seed=seed, sources=sources, tasks=[t.card for t in tasks.values()])
    return Model(card, tasks)


def _task(reference: Reference, rng: np.random.Generator, *, text: bool) -> Task:
    routes, every = reference.routes, reference.cleaned(quoting=text)
    usable = reference.lined_up(every, rng)
    items = usable[: _MOST_ROWS // len(routes)]
    if len(items) < len(usable):
        items = reference.lined_up(items, rng)
        reference.notes.append(
            f"A sample of {len(items):,} of the {len(usable):,} items was learnt."
        )
    text_at = cache(reference.spool.get)
    layout = Layout(items, routes, text_at)
    if misplaced := layout.misplaced():
        reference.notes.append(
            f"In {misplaced:,} of {len(items):,} items, the routes' responses seem to be to "
            "different prompts. So the ids, or the order of the rows, were not used."
        )
        items = list(taken_apart(items))
        layout = Layout(items, routes, text_at)
    # From here on there is a row for each route and item, the routes one after another.
    index, order = _index(items, layout, rng), np.argsort(layout.routes, kind="stable")
    classes, numbers = layout.routes[order], layout.items[order]
    rows = [items[at].responses[routes[r]] for r, at in zip(classes, numbers, strict=True)]
    firsts, folds = [layout.texts[at] for at in order], index.cluster_folds[index.clusters[numbers]]
    texts = [[text_at(one.place) for one in row] for row in rows]
    distinct = list(dict.fromkeys(chain(*texts)))
    read = dict(zip(distinct, patterns(distinct), strict=True))
    features = [[read[one] for one in own] for own in texts]
    most = MOST_PATTERNS if text else _PATTERNS_WITHOUT_TEXT
    writers = learn_writers(features, classes, folds, most, rng)
    templates, lone = Templates.of(firsts, index.clusters[numbers], folds)
    sizes = list(map(len, rows))
    draws = Draws(
        routes=classes.repeat(sizes),
        items=numbers.repeat(sizes),
        counts=np.array([count for row in rows for count in row.values()], np.int64),
        weights=np.array([count / row.total() for row in rows for count in row.values()]),
        digests=np.array([one.digest for row in rows for one in row], np.int64),
        scores=as_stored(writers.classifier.scores_of(features, folds)),
        lone=lone.repeat(sizes),
        lengths=np.array([len(one) for own in texts for one in own], np.int64),
    )
    digests = {one.digest for item in every for own in item.responses.values() for one in own}
    every_digest, forms = (np.array(sorted(own), np.int64) for own in (digests, reference.forms))
    by_route = [np.flatnonzero(classes == route) for route in range(len(routes))]
    if text:
        kept = [{int(numbers[at]): firsts[at] for at in own[:_KEPT_TEXTS]} for own in by_route]
        asked = sorted(set().union(*kept))
        prompts = {at: prompt for at in asked if (prompt := layout.prompts[at]) is not None}
        cues = {at: text_at(cue) for at in asked if (cue := items[at].cue) is not None}
        excerpt = Excerpt(kept, prompts, cues)
    else:
        few = (own[:_KEPT_OUTLINES] for own in by_route)
        kept = [{int(numbers[at]): outline(features[at][0]) for at in own} for own in few]
        excerpt = Excerpt(kept, {})
    card = TaskCard(
        name=reference.task,
        routes=routes,
        kinds=sorted(reference.kinds),
        repetitive=reference.repetitive,
        clustered=is_clustered([item.group for item in items]),
        lengths=np.quantile(log_length(draws.lengths), [0.01, 0.5, 0.99]).round(3).tolist(),
        text=text,
        calls_tools=any(CALL_MARK in one for one in distinct),
        notes=list(dict.fromkeys(reference.notes)),
    )
    # With no prompts, responses like the lone ones will be left untested.
    weights = np.where(draws.lone & (not excerpt.prompts), 0.01, 1)
    inputs = inputs_of(draws.scores, draws.lengths, card)
    lines = odds_lines(writers, inputs, draws.routes, draws.weights * weights)
    parts = writers.classifier, lines, templates, index, draws, every_digest, forms, writers.corners
    return Task(card, excerpt, *parts)


def _index(items: Sequence[Item], layout: Layout, rng: np.random.Generator) -> Items:
    keys, named = np.unique([item.group for item in items], return_inverse=True)
    clusters = layout.clusters(named)
    # The largest clusters are dealt out first, so that the folds are of like size.
    order = np.lexsort((rng.random(len(keys)), -np.bincount(clusters, minlength=len(keys))))
    folds = np.empty(len(keys), np.int64)
    folds[order] = np.arange(len(keys)) % _FOLDS
    # A cluster that was joined to another keeps its name, and has the other's fold.
    folds[named] = folds[clusters]
    ends = pairwise(np.searchsorted(layout.items, range(len(items) + 1)))
    return Items(
        keys=np.array([item.key if item.named else 0 for item in items], np.int64),
        prompts=np.array([0 if p is None else digest(p) for p in layout.prompts], np.int64),
        anchors=subjects.anchors([layout.texts[start:end] for start, end in ends]),
        clusters=clusters.astype(np.int64),
        cluster_keys=keys,
        cluster_folds=folds,
    )
