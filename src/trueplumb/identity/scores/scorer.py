"""Set an archive beside a model's reference, one route and window at a time.

Two data sets can share their ids. Responses may repeat rightly, at temperature 0, or as a copy.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.identity.analysis.signs import PART_OF_FAR, suspect_rows
from trueplumb.identity.archives.rows import Archive, Origin, Row, as_in_file_name
from trueplumb.identity.archives.windows import moment, period_of, time_remedy
from trueplumb.identity.options import IdentityOptions
from trueplumb.identity.reference.model import Model, Task
from trueplumb.identity.scores.arrays import Facts, Responses, Scored, is_leaky
from trueplumb.identity.scores.contrasts import add_contrasts
from trueplumb.identity.scores.tally import LONG, Entry, Tally
from trueplumb.identity.text import failures
from trueplumb.identity.text.subjects import partner_ranks
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named, spelled_for_reports
from trueplumb.stats.arrays import Bools, Floats, Ints

_SAME_ITEMS = 0.9
_MOST_PARTS, _MOST_KEPT, _ROWS_BETWEEN_NOTES = 200, 10_000, 10_000
_MOST_STRANGERS, _MOST_REMADE, _LEAST_CHECKED = 0.4, 0.15, 0.25
# A response to another item has a rank of one half on average.
_OWN_SUBJECT, _BEYOND_CHANCE = 0.8, 0.62
_LEAST_RESPONSES, _COPY, _SURE_COPY, _PAST_BASE = 20, 0.95, 0.99, 0.25


def score_archive(
    model: Model, archive: Archive, options: IdentityOptions, watcher: Watcher
) -> Iterator[Scored]:
    """Read an archive once, and yield each route's part of it in each window."""
    origin = archive.origin
    task = _task_named(model, options.task, origin.task)
    routes, route_of = task.card.routes, cache(partial(_route_named, task.card.routes, origin.name))
    wanted = {_candidate_named(routes, name) for name in options.candidates} or routes
    chosen = [at for at, route in enumerate(routes) if route in wanted]
    tallies: dict[tuple[str, str | None], Tally] = {}
    for count, row in enumerate(archive.rows, 1):
        route, window = route_of(row.route or origin.route), row.window or origin.window
        _require_in_window(origin, row, window)
        if (route, window) not in tallies:
            at = task.card.routes.index(route)
            tallies[route, window] = Tally(task, at, [other for other in chosen if other != at])
            for tally in tallies.values():
                tally.keep(_MOST_KEPT // len(tallies))
        tallies[route, window].add(row)
        if len(tallies) > _MOST_PARTS:
            raise InputError(
                f"{origin.place(row.line)}: there are more than {_MOST_PARTS} routes and windows. "
                f"Give one window for all rows with {named('window')}."
            )
        if count % _ROWS_BETWEEN_NOTES == 0:
            watcher.say(f"Scored {count:,} rows.")
    for route, window in sorted(tallies, key=lambda key: (key[0], key[1] or "")):
        tallies[route, window].flush()
        yield _scored(model, origin, window, tallies[route, window], options.seed)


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
    if len(alike := _routes_called(routes, declared) if declared else routes) == 1:
        return alike[0]
    cause = f"the model has no route {quoted(declared)}" if declared else "it declares no route"
    raise UsageError(
        f"{source}: {cause}. Name the one that it is credited to with {named('route')}: "
        f"{listed(routes, most=12)}."
    )


def _candidate_named(routes: Sequence[str], name: str) -> str:
    if len(alike := _routes_called(routes, name)) != 1:
        raise UsageError(
            f"The model has no route {quoted(name)}. Give {named('candidates')} some of "
            f"{listed(routes, most=12)}."
        )
    return alike[0]


def _routes_called(routes: Sequence[str], name: str) -> list[str]:
    alike = [route for route in routes if as_in_file_name(route) == as_in_file_name(name)]
    return [route for route in alike if route == name] or alike


def _scored(model: Model, origin: Origin, window: str | None, tally: Tally, seed: int) -> Scored:
    task, items, at, errors = tally.task, tally.items, tally.route, _errors(tally)
    entries = [entry for entry, error in zip(tally.entries, errors, strict=True) if not error]
    faulty = [entry for entry, error in zip(tally.entries, errors, strict=True) if error]
    numbers = np.array([entry.item for entry in entries], np.int64)
    known, exact, borne_out = _pair_items(tally, numbers)
    vouched = (known >= 0) & [item.by_prompt for item in items]
    # Where both sides have prompts, those tell which items are new, and the wording does not.
    prompted = task.has_prompts and all(items[entry.item].prompt is not None for entry in entries)
    weights = np.array([entry.draws / items[entry.item].requests for entry in entries])
    same_items = bool(weights @ (known[numbers] >= 0) >= _SAME_ITEMS * weights.sum() > 0)
    repeats, base = _item_repeats(tally, entries, exact)
    scores = np.array([e.scores for e in entries]).reshape(len(entries), task.corners.shape[1])
    lengths = np.array([entry.look.length for entry in entries], np.int64)
    responses = Responses(
        items=numbers,
        clusters=tally.clusters()[numbers],
        lines=np.array([entry.line for entry in entries], np.int64),
        weights=weights,
        times=np.array([entry.time for entry in entries]),
        odds=task.evidence(scores, lengths, at, tally.rivals),
        new=_new_items(tally, known, vouched | prompted)[numbers],
        long=lengths >= LONG,
        repeats=repeats,
        base=base,
    )
    if task.card.clustered and not tally.grouped:
        with spelled_for_reports():
            tally.notes.append(
                "The reference came in clusters and this archive names none, so they were guessed "
                "where its items or their wording allow. For the stated error rates, use "
                f"{named('group')}."
            )
    asked, distinct = [item.requests for item in items], np.unique([e.digest for e in entries])
    repeated = float(np.isin(distinct, task.digests).mean()) if entries else 0.0
    # The prompts, the task's name or the responses' subjects may show that the work is the same.
    same_task = origin.task == task.card.name if origin.task and task.card.name else borne_out
    by_route = (task.draws.routes == route for route in range(len(task.card.routes)))
    clusters = [task.items.clusters[task.draws.items[rows]] for rows in by_route]
    facts = Facts(
        origin=origin,
        route=task.card.routes[at],
        window=window,
        task=task.card.name,
        model=model.id,
        version=model.card.version,
        rivals=[task.card.routes[rival] for rival in tally.rivals],
        items=[item.name for item in items],
        requests=sum(asked),
        asked=asked if len(set(asked)) > 1 else [],
        empty=len(tally.empty_lines),
        errors=sum(entry.draws for entry in faulty),
        error_example=Counter(e.excerpt for e in faulty).most_common(1)[0][0] if faulty else None,
        failed=round(1 - float(weights.sum()) / len(items), 9) + 0.0,
        first_failure=min([*tally.empty_lines, *(e.line for e in faulty)], default=None),
        new_kinds=[kind for kind, _ in tally.new_kinds.most_common(20)],
        same_items=same_items,
        same_work=bool(vouched.mean() > 0.5) or same_task,
        leaky=is_leaky(clusters, model.card.method),
        templated=bool(len(task.templates.sketches)),
        repeated=repeated,
        is_copy=any(source.sha256 == origin.sha256 for source in model.card.sources)
        or _looks_copied(tally, distinct, repeated, same_items=same_items),
        notes=tally.notes,
    )
    # The reference's rows that match the archive's are of the same items, or else of known kinds.
    familiar = ~task.draws.lone | np.isin(task.items.clusters[task.draws.items], responses.clusters)
    matching = np.isin(task.draws.items, known[numbers]) if same_items else familiar | prompted
    scored = Scored(facts, responses, task.references(at, tally.rivals, matching))
    places = np.where(errors, -1, np.cumsum(~errors) - 1)
    add_contrasts(scored, tally, places, known, MeasureSettings(seed=seed).rng("contrasts"))
    suspects = (row for sign in PART_OF_FAR for row in suspect_rows(scored, sign))
    facts.excerpts = {row: entries[row].excerpt for row in suspects}
    return scored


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
        set(tally.task.forms.tolist()),
        repetitive=tally.task.card.repetitive,
        may_be_cached=all(item.prompt is None for item in asked),
    )


def _new_items(tally: Tally, known: Ints, vouched: Bools) -> Bools:
    """Mark the items of new kinds. A cluster that is mostly in new wording is new as a whole.

    An id of the reference's does not make such an item familiar, since other work can be done on
    the same items. A prompt does, and then it is `vouched` for.
    """
    clusters = np.array([item.cluster for item in tally.items])
    wording = np.array([bool(item.new_wording) for item in tally.items])
    mostly = 2 * np.bincount(clusters, wording) > np.bincount(clusters)
    kinds, calls = np.array([(item.new_kind, item.new_call) for item in tally.items]).T
    new: Bools = ((wording | mostly[clusters]) & ~vouched) | (kinds & (known < 0)) | calls
    return new


class Pairing(NamedTuple):
    """Each item's number in the reference, or -1.

    `known` items are about the same things. `exact` ones agree in their details too, as they must
    if a response is to be repeated to the letter. `borne_out` says that more than the ids shows
    them to be about the same things.
    """

    known: Ints
    exact: Ints
    borne_out: bool


def _pair_items(tally: Tally, answered: Ints) -> Pairing:
    """Take the ids at their word, unless prompts or responses show them to be other items'."""
    items = tally.items
    known = np.array([-1 if item.known is None else item.known for item in items], np.int64)
    named = (known >= 0) & np.isin(np.arange(len(items)), answered)
    nothing, ranks = np.full(len(items), -1), _ranks(tally)
    if not named.any():
        return Pairing(nothing, nothing, borne_out=False)
    checked = named & np.array([item.same is not None for item in items])
    differs = named & np.array([item.same is False for item in items])
    ranked = ~np.isnan(ranks)
    usual = ranks[differs & ranked].mean() if (differs & ranked).any() else 0.0
    elsewhere = np.where(ranked, ranks, usual) < _OWN_SUBJECT
    strangers = differs & (elsewhere | np.array([item.by_prompt for item in items]))
    if strangers.sum() > _MOST_STRANGERS * checked.sum():
        tally.notes.append(
            f"Ids are shared with the reference, but {strangers.sum():,} of "
            f"{counted(int(checked.sum()), 'item')} seem to be about something else. All were "
            "taken as other items."
        )
        return Pairing(nothing, nothing, borne_out=False)
    known[strangers] = -1
    related = bool(ranked.any() and ranks[ranked].mean() >= _BEYOND_CHANCE)
    # Responses show only some of the items whose details were changed, and prompts show all.
    guessed = differs & ~np.array([item.by_prompt for item in items])
    agree = guessed.sum() <= _MOST_REMADE * checked.sum()
    if agree if checked.sum() >= _LEAST_CHECKED * named.sum() else related:
        return Pairing(known, np.where(differs, -1, known), borne_out=True)
    tally.notes.append(
        "The responses do not show that the items are the reference's in every detail, so exact "
        "repeats were not compared. A column of prompts on both sides would show it."
    )
    return Pairing(known, nothing, related)


def _ranks(tally: Tally) -> Floats:
    """Rank each kept response's own reference among the others by nearness; NaN for the rest."""
    theirs, pairs = tally.task.excerpt.responses[tally.route], {}
    for kept in sorted(tally.kept) if tally.task.card.text else ():
        if (item := tally.items[kept.item].known) is not None and item in theirs:
            pairs[kept.item] = (kept.text, theirs[item])
    ranks = np.full(len(tally.items), np.nan)
    if len(pairs) > 1:
        ranks[list(pairs)] = partner_ranks(list(pairs.values()))
    return ranks


def _item_repeats(tally: Tally, entries: Sequence[Entry], known: Ints) -> tuple[Floats, Floats]:
    """Say if each response repeats one of all but one reference draw, and how often those do."""
    draws = tally.task.draws
    earlier: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for at in np.flatnonzero(draws.routes == tally.route).tolist():
        earlier[int(draws.items[at])][int(draws.digests[at])] = int(draws.counts[at])
    repeats, base = np.full((2, len(entries)), np.nan)
    for at, entry in enumerate(entries):
        if not (counts := earlier.get(int(known[entry.item]))):
            continue
        total, times = counts.total(), counts[entry.digest]
        repeats[at] = 1 - 1 / total if times == 1 < total else min(times, 1)
        if total > 1:
            base[at] = sum(count for count in counts.values() if count > 1) / total
    return repeats, base


def _looks_copied(tally: Tally, distinct: Ints, repeated: float, *, same_items: bool) -> bool:
    """Say whether more `distinct` responses are `repeated` than asking again would explain."""
    if len(distinct) < _LEAST_RESPONSES:
        return False
    task, draws, least = tally.task, tally.task.draws, _COPY
    if task.card.repetitive and not same_items:
        pairs = np.unique([draws.digests, task.items.clusters[draws.items]], axis=1)
        digests, clusters = np.unique(pairs[0], return_counts=True)
        # An answer that several clusters share would come again on new items too.
        if np.isin(distinct, digests[clusters == 1]).mean() <= 0.5:
            return False
    own = draws.routes == tally.route
    if (several := own & (np.bincount(draws.items, draws.counts * own)[draws.items] > 1)).any():
        base = float(np.average(draws.counts[several] > 1, weights=draws.weights[several]))
        least = min(base + _PAST_BASE, _SURE_COPY)
    return repeated >= least
