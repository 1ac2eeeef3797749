"""Learn a model from reference archives."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from itertools import combinations, pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError
from trueplumb.identity.archives.rows import Archive, is_clustered
from trueplumb.identity.reference.model import Card, Draws, Excerpt, Items, Model, Task, TaskCard
from trueplumb.identity.reference.responses import Item, Layout, Reference, Spool, taken_apart
from trueplumb.identity.text import subjects
from trueplumb.identity.text.classifier import Classifier, cross_fitted
from trueplumb.identity.text.features import digest, patterns
from trueplumb.identity.text.templates import Templates
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.logistic import log_odds_line

_FOLDS, _MOST_ROWS, _KEPT_TEXTS = 10, 12_000, 1_500


def fit_model(archives: Iterable[Archive], version: int, seed: int, watcher: Watcher) -> Model:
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
                tasks[name] = _task(reference, MeasureSettings(seed=seed).rng("folds"))
    sources.sort(key=lambda origin: (origin.task or "", origin.route or "", origin.sha256))
    card = Card(version=version, seed=seed, sources=sources, tasks=[t.card for t in tasks.values()])
    return Model(card, tasks)


def _task(reference: Reference, rng: np.random.Generator) -> Task:
    routes, every = reference.routes, reference.cleaned()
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
    classifier, scores = _learnt(texts, classes, folds)
    templates, lone = Templates.of(firsts, index.clusters[numbers], folds)
    sizes = list(map(len, rows))
    draws = Draws(
        routes=classes.repeat(sizes),
        items=numbers.repeat(sizes),
        counts=np.array([count for row in rows for count in row.values()], np.int64),
        weights=np.array([count / row.total() for row in rows for count in row.values()]),
        digests=np.array([one.digest for row in rows for one in row], np.int64),
        scores=scores,
        lone=lone.repeat(sizes),
    )
    digests = {one.digest for item in every for own in item.responses.values() for one in own}
    seen = (np.array(sorted(own), np.int64) for own in (digests, reference.forms))
    kept = [
        {int(numbers[at]): firsts[at] for at in np.flatnonzero(classes == r)[:_KEPT_TEXTS]}
        for r in range(len(routes))
    ]
    prompts = {at: p for at in sorted(set().union(*kept)) if (p := layout.prompts[at]) is not None}
    card = TaskCard(
        name=reference.task,
        routes=routes,
        kinds=sorted(reference.kinds),
        repetitive=reference.repetitive,
        clustered=is_clustered([item.group for item in items]),
        notes=list(dict.fromkeys(reference.notes)),
    )
    lines = _lines(draws, len(routes))
    return Task(card, Excerpt(kept, prompts), classifier, lines, templates, index, draws, *seen)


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


def _learnt(rows: list[list[str]], classes: Ints, folds: Ints) -> tuple[Classifier, Floats]:
    if not classes.any():
        nothing = np.zeros((int(folds.max()) + 1, 0))
        roots = np.zeros((len(nothing), 0, 0), np.int8)
        blank = Classifier(np.zeros(0, np.uint32), roots, nothing, nothing)
        return blank, np.zeros((sum(map(len, rows)), 0))
    once = cache(patterns)
    return cross_fitted([list(map(once, texts)) for texts in rows], classes, folds, least=4)


def _lines(draws: Draws, routes: int) -> Floats:
    lines = np.zeros((routes, routes, routes))
    weights = draws.weights * np.where(draws.lone, 0.01, 1)
    for a, b in combinations(range(routes), 2):
        pair = (draws.routes == a) | (draws.routes == b)
        labels = (draws.routes[pair] == b).astype(np.float64)
        lines[a, b] = log_odds_line(draws.scores[pair], labels, weights[pair]).round(6)
        lines[b, a] = -lines[a, b]
    return lines
