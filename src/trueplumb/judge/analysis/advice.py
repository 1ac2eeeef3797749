"""What would make a run surer: better thresholds, clearer questions, and more labels."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, zip_longest

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import Item, Sample, group_size
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check, Thresholds
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.checks.thresholds import Fit
from trueplumb.judge.findings import (
    CorrectedDetails,
    QuestionDetails,
    RateDetails,
    ThresholdsDetails,
    ToLabelDetails,
    having,
)
from trueplumb.judge.study import Study
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.tails import Z95

FEWEST_OF_A_KIND = 5
_MOST_TRIED = 40
_FIRST_LABELS = 100
_GROWTH = 1.2

_Labelled = Sequence[tuple[Case, Item]]


def threshold_findings(judged: Judged) -> Iterator[Finding]:
    """Fit each labelled check's thresholds on half of its labels, and try them on the others."""
    for check in () if judged.bare else judged.study.questioned_checks:
        if labelled := [pair for pair in judged.labelled(check.id) if pair[0].judgment.verdict]:
            yield _fitted(judged.study, check, labelled)


def _fitted(study: Study, check: Check, labelled: _Labelled) -> Finding:
    fitting, held = list[tuple[Case, Item]](), list[tuple[Case, Item]]()
    for case, item in labelled:
        # A group goes whole, where its first conversation goes. That is dealt by its content, so
        # that no later run or seed moves it across.
        first = case.conversation if item.group is None else study.conversations[item.group]
        (held if int(first.digest, 16) % 2 else fitting).append((case, item))
    if min(_fewest(fitting), _fewest(held)) < FEWEST_OF_A_KIND:
        return Finding(id="thresholds", scope={"check": check.id}, n=len(labelled))
    now = study.thresholds(check)
    best = _fit(check, fitting, now)
    (before, old), (after, new) = (_accuracy(check, held, own) for own in (now, best))
    failed, z = _failed(held), Z95 * group_size(item.group for _, item in held) ** 0.5
    noise = z * np.sqrt(sum((new - old)[k].var(ddof=1) / k.sum() for k in (failed, ~failed))) / 2
    flagged = np.where(failed, new, 1 - new)
    chance = 0.5 + z * flagged.std(ddof=1) * np.sqrt(1 / failed.sum() + 1 / (~failed).sum()) / 2
    spent = study.fitted_on(check.id) | {case.conversation.digest for case, _ in fitting}
    fit = Fit(sha256=check.sha256, questions=best, fitted_on=sorted(spent))
    details = ThresholdsDetails(before=before, fit=fit, labels=len(fitting), noise=noise)
    return Finding(
        id="thresholds",
        scope={"check": check.id},
        value=after,
        n=len(held),
        floor=Floor(mean=0.5, p95=min(float(chance), 1.0)),
        details=details.model_dump(mode="json"),
    )


def _fit(check: Check, cases: _Labelled, best: dict[str, Thresholds]) -> dict[str, Thresholds]:
    """Move one question's threshold at a time to the middle of those about as good as the best.

    The very best threshold follows one or two labels, and does worse on new ones. What is left
    unresolved is the gap around it, where the labels say nothing.
    """
    stated = [pair for case, _ in cases for turn in case.turns for pair in turn.facts.items()]
    for name in [*best]:
        gaps = [*pairwise(sorted({p for f, p in stated if f.question == name and p is not None}))]
        if len(gaps) > _MOST_TRIED:
            gaps = [gaps[at] for at in np.linspace(0, len(gaps) - 1, _MOST_TRIED).astype(int)]
        now, _ = _accuracy(check, cases, best)
        scores = [_accuracy(check, cases, best | {name: gap})[0] for gap in gaps]
        least = max(scores, default=0.0) - 0.5 / _fewest(cases)
        if good := [g for g, s in zip(gaps, scores, strict=True) if s > now and s >= least]:
            best = best | {name: good[len(good) // 2]}
    return best


def _accuracy(check: Check, cases: _Labelled, pairs: dict[str, Thresholds]) -> tuple[float, Floats]:
    """Return the balanced accuracy, and each verdict's credit: 1 if right, and a half if open."""
    credit, failed = np.zeros(len(cases)), _failed(cases)
    for at, (case, item) in enumerate(cases):
        steps = rules.walk(check, rules.as_read(case.turns, pairs))
        ways = {outcome == "FAIL" for outcome in rules.outcomes(steps)}
        credit[at] = ((item.label == "FAIL") in ways) / len(ways)
    return float(credit[failed].mean() + credit[~failed].mean()) / 2, credit


def _failed(cases: _Labelled) -> Bools:
    return np.array([item.label == "FAIL" for _, item in cases], bool)


def _fewest(cases: _Labelled) -> int:
    """Count the failures or the others, whichever are fewer."""
    return int(np.bincount(_failed(cases), minlength=2).min())


def question_findings(judged: Judged) -> list[Finding]:
    """Rank the questions by how often they were unresolved."""
    findings = []
    for check in judged.study.questioned_checks:
        judgments = [case.judgment for case in judged.cases[check.id]]
        for name, pair in judged.study.thresholds(check).items():
            read = Counter([u.read for own in judgments for u in own.answers if u.question == name])
            unclear = (own.answers for own in judgments if own.verdict == "UNCLEAR")
            details = QuestionDetails(
                ask=check.questions[name].ask,
                thresholds=list(pair),
                read={key: read[key] for key in ("yes", "no", "unresolved", "lacking")},
                unclear=sum(any(u.decides and u.question == name for u in own) for own in unclear),
            )
            scope, n = {"check": check.id, "question": name}, read.total() - read["lacking"]
            value = read["unresolved"] / n if n else None
            finding = Finding(id="question", scope=scope, value=value, n=n, details=details.dump())
            findings.append(finding)
    return sorted(findings, key=lambda f: (-(f.value or 0), -QuestionDetails.of(f).unclear))


def is_open(findings: Sequence[Finding]) -> bool:
    """Say whether any verdict that labels could settle is INCONCLUSIVE."""
    exact = [f for f in having(findings, "check") if RateDetails.of(f).exact]
    # More conversations settle what code judges, and no label does.
    by_labels = [f for f in findings if f.gates and (f.id != "jury" or not exact)]
    by_labels += [f for f in having(findings, "check", "corrected") if f not in exact]
    return any(finding.verdict == "INCONCLUSIVE" for finding in by_labels)


def to_label(judged: Judged, findings: Sequence[Finding]) -> Finding:
    """Choose conversations at random, since any other choice would bias what the labels show."""
    study = judged.study
    by_check = [judged.items[check.id] for check in study.judged_checks]
    corrected = [finding for finding in having(findings, "corrected") if "check" in finding.scope]
    lacking = {at for own in by_check for at, item in enumerate(own) if item.lacks_label}
    sheets, enough, settling = [], True, False
    for model, offered in study.sheets.items():
        waiting = [at for at in offered if at in lacking]
        known = {f.scope["check"]: f for f in corrected if f.scope["model"] == model}
        wanted = 0
        for check in study.judged_checks:
            if (rate := known.get(check.id)) is None:
                items = [judged.items[check.id][at] for at in waiting]
                wanted, settling = max(wanted, _first_labels(study, check, items)), True
            else:
                needed = CorrectedDetails.of(rate).labels_needed
                wanted = max(wanted, needed - rate.n if needed else len(waiting))
                enough &= bool(needed)
        if is_open(findings) and wanted < (again := max((f.n for f in known.values()), default=0)):
            wanted, settling = again, True
        sheets.append(waiting[:wanted])
    # The models take turns, so that whoever stops early has labelled some of each.
    places = [at for each in zip_longest(*sheets) for at in each if at is not None]
    drawn = _draw(judged, lacking - {*places})
    details = ToLabelDetails(
        places=places,
        draw=list(drawn),
        weights=list(drawn.values()),
        conversations=[[(own := study.conversations[at]).model, own.id] for at in places],
        aim="validate" if not corrected else "settle" if settling else "narrow",
        enough=enough,
    )
    n = len(study.conversations)
    return Finding(id="to_label", value=len(places), n=n, details=details.dump())


def _draw(judged: Judged, unasked: set[int]) -> dict[int, float]:
    """Weigh the first conversation of each group, in the sheets' order, as far as labels reach.

    A large group is likelier to have been met already, and the weight makes up for that.
    """
    study, drawn = judged.study, dict[int, tuple[int, float]]()
    group = study.groups.of if study.groups else range(len(study.conversations))
    sizes, order = Counter(group), chain.from_iterable(zip_longest(*study.sheets.values()))
    largest = max(sizes.values())
    for n, at in enumerate(at for at in order if at is not None):
        if at in unasked:
            break
        if not any(judged.items[check.id][at].spent for check in study.judged_checks):
            weight = (1 - n / len(group)) ** (largest - sizes[group[at]])
            drawn.setdefault(group[at], (at, round(weight, 6)))
    return dict(drawn.values())


def _first_labels(study: Study, check: Check, offered: Sequence[Item]) -> int:
    """Return a number of labels, from the top, that would pass a check if none of them failed."""
    alpha = study.measure.alpha / max(len(study.sheets) * len(study.checks), 2)
    limit = study.limit(check)
    cleared = [
        i._replace(label="NOT_APPLICABLE" if i.verdict == "NOT_APPLICABLE" else "PASS")
        for i in offered
    ]

    def passes(n: int) -> bool:
        sample = Sample([*cleared[:n], *offered[n:]])
        return max(sample.bounds(alpha)[1], sample.by_labels.bounds(alpha)[1]) <= limit

    n = _FIRST_LABELS
    # No more are asked for where the judge finds too many failures, or where all would be too few.
    if n < len(offered) and Sample(offered).failures.range[0] <= limit and passes(len(offered)):
        while not passes(n):
            n = math.ceil(n * _GROWTH)
    return n
