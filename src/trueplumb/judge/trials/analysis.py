"""pass^k and pass@k with intervals by task, and the tasks that both pass and fail."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.trials.findings import FlakyDetails, FlakyTask, PassDetails
from trueplumb.judge.trials.series import Series, scores_in, series_of
from trueplumb.judge.trials.tasks import Tasks
from trueplumb.stats.arrays import Ints
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.trials import Terms, all_of, all_of_range

_USUAL_KS = (*range(1, 11), 16, 20, 32, 50, 64, 100)
_MOST_FLAKY, _MOST_FAILED = 200, 8


class Runs(NamedTuple):
    """Each conversation's `task`, from 0, and each task's `trials`, `cluster` and first place.

    So many more records are `unread`.
    """

    task: Ints
    trials: Ints
    cluster: Ints
    first: Ints
    unread: int

    @classmethod
    def of(cls, tasks: Sequence[int], clusters: Sequence[int], unread: int = 0) -> Self:
        """Take each conversation's task and cluster."""
        _, first, task = np.unique(tasks, return_index=True, return_inverse=True)
        return cls(task, np.bincount(task), np.array(clusters)[first], first, unread)

    @property
    def most_k(self) -> int:
        """The most trials that half of the tasks have."""
        return int(np.sort(self.trials)[self.trials.size // 2])

    def tally(self, marked: np.ndarray) -> Ints:
        """Count each task's marked trials."""
        return np.bincount(self.task[marked], minlength=self.trials.size)


def trial_findings(
    judged: Judged, tasks: Tasks, parts: Sequence[tuple[dict[str, str], list[int]]]
) -> Iterator[Finding]:
    """Yield the figures of each part of a run, such as a model, whose tasks are repeated."""
    study, scores = judged.study, None
    for scope, places in parts:
        unread = sum(out.model in (None, scope["model"]) for out in study.settings.left_out)
        task, cluster = ([own[at] for at in places] for own in (tasks.of, tasks.clusters))
        runs = Runs.of(task, cluster, unread)
        if runs.most_k < 2:
            continue
        scores = scores_in(study.conversations) if scores is None else scores
        names = [tasks.names[places[at]] for at in runs.first.tolist()]
        ids = [study.conversations[at].id for at in places]
        for series in series_of(judged, places, scores):
            own = scope | {series.kind: series.name}
            yield from pass_findings(own, series, runs, study.measure.alpha)
            yield _flaky(own, series, runs, names, ids, tasks.by)


def pass_findings(
    scope: dict[str, str], series: Series, runs: Runs, alpha: float
) -> Iterator[Finding]:
    """Yield pass^k for each k, and then pass@k, which is 1 less the chance that all k fail."""
    fails = series.column(lambda mark: mark.best_known)
    passed, failed = runs.tally(fails == 0), runs.tally(fails == 1)
    missed, alarmed = _errors(series, runs, alpha / 2)
    for id_, hits, misses in (("pass_all", passed, failed), ("pass_any", failed, passed)):
        for k in sorted({*(k for k in _USUAL_KS if k < runs.most_k), runs.most_k}):
            ends = all_of_range(hits, runs.trials - misses, runs.trials, k)
            terms = Terms.of(*ends, runs.cluster, (0.0, 1.0))
            terms = terms.with_unread(runs.unread, min(k / runs.trials.mean(), 1.0), (0.0, 1.0))
            whole, value = hits + misses >= k, None
            (least, most), (low, high) = terms.range, terms.bounds()(alpha / 2)
            # The few tasks whose trials are all decided are no fair sample of the others.
            if 2 * whole.sum() >= whole.size:
                value = float(all_of(hits[whole], (hits + misses)[whole], k).mean())
            if id_ == "pass_any":
                least, most, low, high = 1 - most, 1 - least, 1 - high, 1 - low
                value = None if value is None else 1 - value
            # One wrong verdict among k trials is enough to change what they come to.
            low = least - k * missed[0] - math.hypot(least - low, k * missed[1])
            high = most + k * alarmed[0] + math.hypot(high - most, k * alarmed[1])
            seen = least if value is None else value
            yield Finding(
                id=id_,
                scope=scope | {"k": str(k)},
                value=value,
                n=int(whole.sum()),
                interval=(max(min(low, seen), 0.0), min(max(high, seen), 1.0)),
                alpha=alpha,
                details=PassDetails(range=[least, most], basis=series.basis).dump(),
            )


def _errors(series: Series, runs: Runs, alpha: float) -> list[tuple[float, float]]:
    """Return the shares of the trials that have no label and are wrongly passed, or wrongly failed.

    Each comes with how much more it may be.
    """
    if series.basis != "labels":
        return [(0.0, 0.0)] * 2
    judged, known = series.column(lambda m: m.fails), series.column(lambda m: m.best_known)
    labelled = series.column(lambda mark: mark.truths is not None) == 1
    weight, strata, errors = 1 / runs.trials[runs.task] / runs.trials.size, series.strata, []
    for verdict in (0, 1):
        share = more = 0.0
        for stratum in np.unique(strata[judged == verdict]):
            alike = (strata == stratum) & (judged == verdict)
            read, rest = alike & labelled, weight[alike & ~labelled]
            rate = most = 1.0
            if (wrong := known[read] != verdict).size:
                rate = float(wrong.mean())
                most = share_bounds(wrong, runs.cluster[runs.task[read]], alpha=alpha)[1]
            share, more = share + rest.sum() * rate, math.hypot(more, rest.sum() * (most - rate))
        errors.append((share, more))
    return errors


def _flaky(
    scope: dict[str, str],
    series: Series,
    runs: Runs,
    names: Sequence[str],
    ids: Sequence[str],
    by: str,
) -> Finding:
    fails = series.column(lambda mark: mark.best_known)
    passed, failed = runs.tally(fails == 0), runs.tally(fails == 1)
    flaky = np.flatnonzero(passed * failed)
    listed = flaky[np.argsort((passed / runs.trials)[flaky], kind="stable")][:_MOST_FLAKY]
    failures = defaultdict(list)
    for at in np.flatnonzero((fails == 1) & np.isin(runs.task, listed)).tolist():
        failures[runs.task[at]].append(ids[at])
    always, never = (int((own == runs.trials).sum()) for own in (passed, failed))
    details = FlakyDetails(
        by=by,
        basis=series.basis,
        trials=[runs.trials.min(), runs.trials.max()],
        always=always,
        never=never,
        open=runs.trials.size - always - never - flaky.size,
        unknown=np.isnan(fails).sum(),
        unread=runs.unread,
        tasks=[
            FlakyTask(
                task=names[at],
                passed=passed[at],
                trials=runs.trials[at],
                failed=failures[at][:_MOST_FAILED],
            )
            for at in listed.tolist()
        ],
    )
    return Finding(
        id="flaky", scope=scope, value=flaky.size, n=runs.trials.size, details=details.dump()
    )
