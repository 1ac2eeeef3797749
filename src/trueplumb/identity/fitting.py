"""Learn a model from reference archives."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import numpy as np
from threadpoolctl import threadpool_limits

from trueplumb.errors import InputError
from trueplumb.identity import failures, subjects
from trueplumb.identity.features import digest, patterns, plain
from trueplumb.identity.learning import Classifier, learn
from trueplumb.identity.model import (
    KEPT_TEXTS,
    Card,
    Draws,
    Excerpt,
    Items,
    Learnt,
    Model,
    Task,
    TaskCard,
)
from trueplumb.identity.rows import Archive, Row
from trueplumb.measures.settings import MeasureSettings
from trueplumb.phrases import counted, percent, quoted, shortened
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.mixture import log_odds_line

LEAST_ITEMS, LEAST_CLUSTERS = 25, 8
_FOLDS, _MOST_ROWS, _MOST_DRAWS = 10, 12_000, 8
_REPETITIVE = 0.1


@dataclass
class _Item:
    """An item, and how often each route wrote each response to it."""

    key: str
    group: str
    prompt: str | None
    named: bool
    responses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


@dataclass
class _Reference:
    """One task's responses, as they are read."""

    items: dict[str, _Item] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    given: Counter[str] = field(default_factory=Counter)
    unnamed: Counter[str] = field(default_factory=Counter)

    def add(self, route: str, row: Row) -> None:
        # Rows without names are aligned by position, under names that no archive can have.
        self.unnamed[route] += row.item is None
        key = f"\0{self.unnamed[route]}" if row.item is None else row.item
        item = self.items.setdefault(
            key, _Item(key, row.group or key, row.prompt, row.item is not None)
        )
        self.given[route] += max(len(row.draws), 1)
        texts = (plain(draw) for draw in row.draws if draw is not None)
        item.responses[route].update(text for text in texts if not failures.is_blank(text))
        self.kinds.update(row.kinds)


def fit_model(
    archives: Iterable[Archive], *, version: int, seed: int, say: Callable[[str], None]
) -> Model:
    """Learn each task's routes. Every archive or row must name its route."""
    references: defaultdict[str, _Reference] = defaultdict(_Reference)
    sources = []
    for archive in archives:
        origin = archive.origin
        for row in archive.rows:
            if (route := row.route or origin.route) is None:
                raise InputError(
                    f"{origin.name}, {origin.unit} {row.line}: it names no route. Fill that in."
                )
            references[origin.task or ""].add(route, row)
        sources.append(origin)
    rng, tasks = MeasureSettings(seed=seed).rng, {}
    for name, reference in sorted(references.items()):
        routes, items = counted(len(reference.given), "route"), len(reference.items)
        say(f"Learning {routes} from {counted(items, 'item')}{f' of {name}' * bool(name)}.")
        # More threads gain little here, and would add in another order.
        with threadpool_limits(1, "blas"):
            tasks[name] = _task(name, reference, rng("folds"))
    sources.sort(key=lambda origin: (origin.task or "", origin.route or "", origin.sha256))
    card = Card(version=version, seed=seed, sources=sources, tasks=[t.card for t in tasks.values()])
    return Model(card, tasks)


def _task(name: str, reference: _Reference, rng: np.random.Generator) -> Task:
    routes = sorted(reference.given)
    notes, forms, repetitive = _drop_errors(reference, routes)
    every = sorted(
        (item for item in reference.items.values() if any(item.responses.values())),
        key=lambda item: digest(item.key),
    )
    items = every[: _MOST_ROWS // len(routes)]
    if len(items) < len(every):
        notes.append(f"A sample of {len(items):,} of the {len(every):,} items was learnt.")
    for route in routes:
        _require_enough(name, route, [item for item in items if item.responses[route]])
    index = _index(items, routes, rng)
    rows = [
        (r, at, dict(item.responses[route].most_common(_MOST_DRAWS)))
        for r, route in enumerate(routes)
        for at, item in enumerate(items)
        if item.responses[route]
    ]
    classes, numbers = (np.array([row[part] for row in rows], np.int64) for part in (0, 1))
    folds = index.cluster_folds[index.clusters[numbers]]
    classifier, scores = _cross_fitted([list(texts) for *_, texts in rows], classes, folds)
    firsts = [next(iter(items[at].responses[routes[r]])) for r, at, _ in rows]
    templates, lone = subjects.Templates.of(firsts, index.clusters[numbers], folds)
    sizes = [len(texts) for *_, texts in rows]
    draws = Draws(
        routes=classes.repeat(sizes),
        items=numbers.repeat(sizes),
        counts=np.array([count for *_, texts in rows for count in texts.values()], np.int64),
        weights=np.array([n / sum(t.values()) for *_, t in rows for n in t.values()]),
        digests=np.array([digest(text) for *_, texts in rows for text in texts], np.int64),
        scores=scores,
        lone=lone.repeat(sizes),
    )
    digests = {digest(t) for item in every for texts in item.responses.values() for t in texts}
    learnt = Learnt(
        classifier,
        _lines(draws, len(routes)),
        templates,
        index,
        draws,
        np.array(sorted(digests), np.int64),
        np.array(sorted(forms), np.int64),
    )
    kept: list[dict[int, str]] = [{} for _ in routes]
    for (r, at, _), text in zip(rows, firsts, strict=True):
        if len(kept[r]) < KEPT_TEXTS:
            kept[r][at] = text
    prompts = {at: plain(p) for at in sorted(set().union(*kept)) if (p := items[at].prompt)}
    card = TaskCard(
        name=name, routes=routes, kinds=sorted(reference.kinds), repetitive=repetitive, notes=notes
    )
    return Task(card, learnt, Excerpt(kept, prompts))


def _drop_errors(reference: _Reference, routes: Sequence[str]) -> tuple[list[str], set[int], bool]:
    """Take repeated errors out. Return notes, the forms that are left, and whether they repeat."""
    found = {
        route: [(item, text) for item in reference.items.values() for text in item.responses[route]]
        for route in routes
    }
    look_at = cache(failures.look_at)
    looks = {route: [look_at(text) for _, text in found[route]] for route in routes}
    writers = Counter(form for own in looks.values() for form in {look.form for look in own})
    # A form that several routes share is an answer. A lone route's can only be taken on trust.
    shared = {form for form, count in writers.items() if count > 1 or len(routes) == 1}
    notes, forms, repeats = [], set(), []
    for route in routes:
        clusters = [digest(item.group) for item, _ in found[route]]
        spread = failures.spreads(looks[route], clusters)
        errors = failures.errors_among(looks[route], clusters, shared, repetitive=True)
        example = ""
        for (item, text), look, error in zip(found[route], looks[route], errors, strict=True):
            if error:
                example = f", such as {quoted(shortened(text, 60))}"
                del item.responses[route][text]
            else:
                forms.add(look.form)
                repeats.append(spread[look.form] >= 3)
        left = sum(item.responses[route].total() for item in reference.items.values())
        if failed := reference.given[route] - left:
            share = percent(failed / reference.given[route])
            notes.append(
                f"{route}: {counted(failed, 'failed request')} ({share}) were left out: empty "
                f"responses or repeated errors{example}."
            )
    return notes, forms, sum(repeats) > _REPETITIVE * len(repeats)


def _require_enough(task: str, route: str, items: Sequence[_Item]) -> None:
    clusters = len({item.group for item in items})
    if len(items) < LEAST_ITEMS or clusters < LEAST_CLUSTERS:
        raise InputError(
            f"The route {quoted(route)} has usable responses to {counted(len(items), 'item')} in "
            f"{counted(clusters, 'cluster')}{f' of the task {quoted(task)}' * bool(task)}. A "
            f"reference needs {LEAST_ITEMS} items in {LEAST_CLUSTERS} clusters, and does well with "
            "200. Empty responses and repeated errors do not count. Give more, or leave it out."
        )


def _index(items: Sequence[_Item], routes: Sequence[str], rng: np.random.Generator) -> Items:
    keys, clusters = np.unique([digest(item.group) for item in items], return_inverse=True)
    # The largest clusters are dealt out first, so that the folds are of like size.
    order = np.lexsort((rng.random(len(keys)), -np.bincount(clusters)))
    folds = np.empty(len(keys), np.int64)
    folds[order] = np.arange(len(keys)) % _FOLDS
    firsts = [
        [next(iter(item.responses[route])) for route in routes if item.responses[route]]
        for item in items
    ]
    return Items(
        keys=np.array([digest(item.key) if item.named else 0 for item in items], np.int64),
        prompts=np.array([digest(plain(i.prompt)) if i.prompt else 0 for i in items], np.int64),
        anchors=subjects.anchors(firsts),
        clusters=clusters.astype(np.int64),
        cluster_keys=keys,
        cluster_folds=folds,
    )


def _cross_fitted(
    rows: Sequence[Sequence[str]], classes: Ints, folds: Ints
) -> tuple[Classifier, Floats]:
    if not classes.any():
        nothing = np.zeros((int(folds.max()) + 1, 0))
        roots = np.zeros((len(nothing), 0, 0), np.int8)
        blank = Classifier(np.zeros(0, np.uint32), roots, nothing, nothing)
        return blank, np.zeros((sum(map(len, rows)), 0))
    found = {text: patterns(text) for text in {text for texts in rows for text in texts}}
    classifier = learn([[found[text] for text in texts] for texts in rows], classes, folds)
    scores = [
        classifier.scores(found[text], fold)
        for texts, fold in zip(rows, folds.tolist(), strict=True)
        for text in texts
    ]
    return classifier, np.array(scores)


def _lines(draws: Draws, routes: int) -> Floats:
    lines = np.zeros((routes, routes, routes))
    weights = draws.weights * np.where(draws.lone, 0.01, 1)
    for a, b in combinations(range(routes), 2):
        pair = (draws.routes == a) | (draws.routes == b)
        labels = (draws.routes[pair] == b).astype(np.float64)
        lines[a, b] = log_odds_line(draws.scores[pair], labels, weights[pair]).round(6)
        lines[b, a] = -lines[a, b]
    return lines
