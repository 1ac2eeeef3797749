"""Set an archive beside a model's reference, one route and window at a time."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.identity.analysis.signs import PART_OF_FAR, suspect_rows
from trueplumb.identity.archives.rows import LEAST_ITEMS, Archive, Origin, Row, as_in_file_name
from trueplumb.identity.archives.windows import moment, period_of, time_remedy
from trueplumb.identity.reference.model import Model, Task
from trueplumb.identity.scores.arrays import Arrays, Facts, References, Responses, Scored
from trueplumb.identity.scores.contrasts import with_contrasts
from trueplumb.identity.scores.overlap import item_repeats, looks_copied, pair_items, repeated_share
from trueplumb.identity.scores.tally import LONG, Tally
from trueplumb.identity.text import failures
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named, spelled_for_reports
from trueplumb.stats.arrays import Bools, Ints

_SAME_ITEMS = 0.9
_MOST_PARTS, _MOST_KEPT, _ROWS_BETWEEN_NOTES = 200, 10_000, 10_000


def score_archive(
    model: Model, archive: Archive, task: str | None, seed: int, watcher: Watcher
) -> Iterator[Scored]:
    """Read an archive once, and yield each route's part of it in each window."""
    origin = archive.origin
    used = _task_named(model, task, origin.task)
    route_of = cache(partial(_route_named, used.card.routes, origin.name))
    tallies: defaultdict[tuple[str, str | None], Tally] = defaultdict(lambda: Tally(used))
    for count, row in enumerate(archive.rows, 1):
        route, window = route_of(row.route or origin.route), row.window or origin.window
        parts = len(tallies)
        _require_in_window(origin, row, window)
        tallies[route, window].add(row)
        for tally in tallies.values() if len(tallies) > parts else ():
            tally.keep(_MOST_KEPT // len(tallies))
        if len(tallies) > _MOST_PARTS:
            raise InputError(
                f"{origin.place(row.line)}: there are more than {_MOST_PARTS} routes and windows. "
                f"Give one window for all rows with {named('window')}."
            )
        if count % _ROWS_BETWEEN_NOTES == 0:
            watcher.say(f"Scored {count:,} rows.")
    for route, window in sorted(tallies, key=lambda key: (key[0], key[1] or "")):
        yield _scored(model, origin, route, window, tallies[route, window], seed)


def _require_in_window(origin: Origin, row: Row, window: str | None) -> None:
    start, end = period_of(window)
    if isinstance(row.time, str) and math.isfinite(start):
        raise InputError(
            f"{origin.place(row.line)}: its time, {quoted(row.time)}, cannot be read or has two "
            f"meanings. It may be outside the window {window}, so nothing was ruled. "
            + time_remedy()
        )
    if isinstance(row.time, int | float) and not start <= row.time < end:
        raise InputError(
            f"{origin.place(row.line)}: its time, {moment(row.time)}, is outside the window "
            f"{window}, so nothing was ruled. Give a window that holds every row, or take that row "
            "out. Dates with no zone are in UTC."
        )


def _task_named(model: Model, chosen: str | None, declared: str | None) -> Task:
    """Find the task to score against. The only one will do, unless the user chose another."""
    if (name := chosen or declared) in model.tasks:
        return model.tasks[name]
    if len(model.tasks) == 1 and (not chosen or "" in model.tasks):
        return next(iter(model.tasks.values()))
    lacking = f"has no task {quoted(name)}" if name else "holds several tasks"
    raise UsageError(
        f"The model {lacking}. Name the one to score against with {named('task')}: "
        f"{listed(map(quoted, model.tasks))}."
    )


def _route_named(routes: Sequence[str], source: str, declared: str | None) -> str:
    """Find a declared route among a model's. The only one will do, if none is declared."""
    alike = [r for r in routes if not declared or as_in_file_name(r) == as_in_file_name(declared)]
    if len(alike := [r for r in alike if r == declared] or alike) == 1:
        return alike[0]
    cause = f"the model has no route {quoted(declared)}" if declared else "it declares no route"
    raise UsageError(
        f"{source}: {cause}. Name the one that it is credited to with {named('route')}: "
        f"{listed(routes, most=12)}."
    )


def _scored(
    model: Model, origin: Origin, route: str, window: str | None, tally: Tally, seed: int
) -> Scored:
    task, items, at = tally.task, tally.items, tally.task.card.routes.index(route)
    errors = _errors(tally)
    entries = [entry for entry, error in zip(tally.entries, errors, strict=True) if not error]
    faulty = [entry for entry, error in zip(tally.entries, errors, strict=True) if error]
    numbers = np.array([entry.item for entry in entries], np.int64)
    known, exact, notes, borne_out = pair_items(tally, at, set(numbers.tolist()))
    vouched = (known >= 0) & [item.by_prompt for item in items]
    weights = np.array([entry.draws / items[entry.item].requests for entry in entries])
    same_items = bool(weights @ (known[numbers] >= 0) >= _SAME_ITEMS * weights.sum() > 0)
    repeats, base = item_repeats(task, at, entries, exact)
    scores = np.array([entry.scores for entry in entries])
    responses = Responses(
        items=numbers,
        clusters=tally.clusters()[numbers],
        lines=np.array([entry.line for entry in entries], np.int64),
        weights=weights,
        times=np.array([entry.time for entry in entries]),
        odds=task.evidence(scores.reshape(len(entries), len(task.card.routes) - 1), at),
        new=_new_items(tally, known, vouched)[numbers],
        long=np.array([entry.look.length >= LONG for entry in entries], bool),
        repeats=repeats,
        base=base,
    )
    # The reference's rows that match the archive's are of the same items, or else of known kinds.
    draws, clusters = task.learnt.draws, task.learnt.items.clusters
    familiar = ~draws.lone | np.isin(clusters[draws.items], responses.clusters)
    matching = np.isin(draws.items, known[numbers]) if same_items else familiar
    references, rng = references_of(task, at, matching), MeasureSettings(seed=seed).rng("contrasts")
    places = np.where(errors, -1, np.cumsum(~errors) - 1)
    arrays, paired = Arrays(responses, references), known if same_items else None
    arrays, by_prompts, oddness = with_contrasts(arrays, tally, at, places, paired, rng)
    if task.card.clustered and not tally.grouped:
        with spelled_for_reports():
            notes.append(
                "The reference came in clusters and this archive names none, so they were guessed "
                "where its items or their wording allow. For the stated error rates, use "
                f"{named('group')}."
            )
    asked, distinct = [item.requests for item in items], np.unique([e.digest for e in entries])
    suspects = (row for sign in PART_OF_FAR for row in suspect_rows(arrays, sign))
    first_failures = [*tally.first_empty, *(entry.line for entry in faulty[:1])]
    # The prompts, the task's name or the responses' subjects may show that the work is the same.
    same_task = origin.task == task.card.name if origin.task and task.card.name else borne_out
    facts = Facts(
        origin=origin,
        route=route,
        window=window,
        task=task.card.name,
        model=model.id,
        version=model.card.version,
        rivals=[other for other in task.card.routes if other != route],
        items=[item.name for item in items],
        requests=sum(asked),
        asked=asked if len(set(asked)) > 1 else [],
        empty=tally.empty,
        errors=sum(entry.draws for entry in faulty),
        error_example=Counter(e.excerpt for e in faulty).most_common(1)[0][0] if faulty else None,
        failed=round(1 - float(weights.sum()) / len(items), 9) + 0.0,
        first_failure=min(first_failures, default=None),
        new_kinds=[kind for kind, _ in tally.new_kinds.most_common(20)],
        same_items=same_items,
        by_prompts=by_prompts,
        same_work=by_prompts or bool(vouched.mean() > 0.5) or same_task,
        oddness=oddness,
        leaky=references_of(task, at, np.ones_like(draws.lone)).is_leaky(model.card.method),
        templated=bool(len(task.learnt.templates.sketches)),
        repeated=repeated_share(task, distinct),
        is_copy=any(source.sha256 == origin.sha256 for source in model.card.sources)
        or looks_copied(task, at, distinct, same_items=same_items),
        notes=notes,
        excerpts={row: entries[row].excerpt for row in suspects},
    )
    return Scored(facts, arrays)


def _errors(tally: Tally) -> Bools:
    """Mark the repeated errors. One reply to one prompt is no repeat, however often it is asked."""
    asked = [tally.items[entry.item] for entry in tally.entries]
    firsts: dict[tuple[int, int], int] = {}
    clusters = [
        firsts.setdefault((item.prompt, entry.look.form), item.cluster)
        if item.prompt is not None and not entry.look.alarm
        else item.cluster
        for item, entry in zip(asked, tally.entries, strict=True)
    ]
    return failures.errors_among(
        [entry.look for entry in tally.entries],
        clusters,
        set(tally.task.learnt.forms.tolist()),
        repetitive=tally.task.card.repetitive,
        may_be_cached=all(item.prompt is None for item in asked),
    )


def _new_items(tally: Tally, known: Ints, vouched: Bools) -> Bools:
    """Mark the items of new kinds. A cluster that is mostly in new wording is new as a whole.

    An id of the reference's does not make such an item familiar, since other work can be done on
    the same items. Its prompt does, and then it is `vouched` for.
    """
    clusters = np.array([item.cluster for item in tally.items])
    wording = np.array([bool(item.new_wording) for item in tally.items])
    mostly = 2 * np.bincount(clusters, wording) > np.bincount(clusters)
    kinds, calls = np.array([(item.new_kind, item.new_call) for item in tally.items]).T
    new: Bools = ((wording | mostly[clusters]) & ~vouched) | (kinds & (known < 0)) | calls
    return new


def references_of(task: Task, route: int, rows: Bools | None = None) -> References:
    """Return reference responses as one route sees them; by default, those of the usual kinds."""
    draws = task.learnt.draws
    for used in (~draws.lone if rows is None else rows, np.ones(len(draws.lone), bool)):
        sizes = np.bincount(draws.routes[used], draws.weights[used], len(task.card.routes))
        if sizes.min() > LEAST_ITEMS - 0.5:
            break
    sources = np.where(draws.routes == route, 0, draws.routes + (draws.routes < route))
    clusters, odds = task.learnt.items.clusters[draws.items], task.evidence(draws.scores, route)
    return References(sources[used], clusters[used], draws.weights[used], odds[used])
