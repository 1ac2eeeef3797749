"""Findings about the judge: how it does against labels that fitted none of its thresholds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import polars as pl

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import worst_of
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import Item, Open, group_size, verdicts
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.findings import (
    AgreementDetails,
    LengthDetails,
    ShareDetails,
    TrustDetails,
    having,
)
from trueplumb.judge.study import Study
from trueplumb.metrics import figures
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import GROUP, UNKNOWN, Predictions
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.agreement import agreement

SHARES = ("sensitivity", "specificity")
_FEWEST_BY_LENGTH = 10


def validation_findings(judged: Judged) -> list[Finding]:
    """Return the ruling on the judge, then each check's figures."""
    study, findings, claims, idle = judged.study, list[Finding](), {}, 0
    for check in study.judged_checks:
        if not (labelled := [pair for pair in judged.labelled(check.id) if not pair[1].spent]):
            continue
        # To clear what a check does not apply to is easy, and would hide the false alarms.
        tried = [(c, i) for c, i in labelled if i.label != "NOT_APPLICABLE" or "FAIL" in i.could_be]
        idle += len(labelled) - len(tried)
        items = [item for _, item in tried]
        unsure = [item for item in judged.items[check.id] if item.unsure and not item.spent]
        # Labels that were picked by verdict make the judge look other than it is.
        is_random = not any(judged.sample(model, check.id).is_picked for model in study.sheets)
        for id_ in SHARES:
            wrong = errors([*items, *unsure], misses=id_ == "sensitivity")
            if is_random:
                claims[len(findings)] = wrong.bounds, 1 - study.settings.trust
            findings.append(_share(id_, check.id, items, wrong, study.measure))
        decided = [i for i in items if i.could_be == {"FAIL"} or "FAIL" not in i.could_be]
        pairs = [(item.label == "FAIL", "FAIL" in item.could_be, item.group) for item in decided]
        findings += [kappa(check.id, pairs, study.measure), *_by_length(check.id, tried)]
        findings += [] if judged.bare else _calibration(check, labelled, judged)
    for at, verdict in zip(claims, verdicts([*claims.values()], study.measure.alpha), strict=True):
        findings[at] = findings[at].model_copy(update={"verdict": verdict})
    return [_trust(study, having(findings, *SHARES), idle), *findings]


def validated_in(findings: Sequence[Finding]) -> set[str]:
    """Return the checks on which the judge's sensitivity and its specificity both hold."""
    held = Counter(f.scope["check"] for f in having(findings, *SHARES) if f.verdict == "HOLDS")
    return {check for check, n in held.items() if n == len(SHARES)}


def errors(items: Sequence[Item], *, misses: bool) -> Open:
    """Return the misses among the labelled failures, or the false alarms among the other labels.

    An unsure label may be of either kind, and so may not count.
    """
    return Open.of(
        ({(o == "FAIL") != misses for o in i.could_be} | ({None} if i.unsure else set()), i.group)
        for i in items
        if i.unsure or (i.label and (i.label == "FAIL") == misses)
    )


def kappa(
    check: str, pairs: Sequence[tuple[bool, bool, int | None]], measure: MeasureSettings
) -> Finding:
    """Return Cohen's kappa, given whether each of two sides fails a conversation, and its group."""
    first, second = np.array([pair[:2] for pair in pairs], bool).reshape(-1, 2).T
    size, rng = group_size(group for *_, group in pairs), measure.rng("agreement")
    if (result := agreement(first, second, rng, alpha=measure.alpha / 2, size=size)) is None:
        return Finding(id="agreement", scope={"check": check}, n=len(pairs))
    return Finding(
        id="agreement",
        scope={"check": check},
        value=result.kappa,
        n=len(pairs),
        interval=result.interval,
        floor=Floor(mean=0.0, p95=result.chance.p95),
        p_value=result.chance.p_value,
        alpha=measure.alpha,
        details=AgreementDetails(share=result.share, share_by_chance=result.share_by_chance).dump(),
    )


def _share(
    id_: str, check: str, items: Sequence[Item], wrong: Open, measure: MeasureSettings
) -> Finding:
    """Return sensitivity or specificity, beside that of the same verdicts shuffled."""
    misses = id_ == "sensitivity"
    surely, maybe = errors(items, misses=misses)
    if not (n := surely.n):
        return Finding(id=id_, scope={"check": check}, n=0)
    right = sum(
        item.could_be == {"FAIL"} if misses else "FAIL" not in item.could_be for item in items
    )
    shuffled = measure.rng(id_).hypergeometric(right, len(items) - right, n, 4_000) / n
    mean, p95 = right / len(items), float(np.quantile(shuffled, 0.95, method="higher"))
    # When a hit is rare, 95% of shuffles have none, and so fall short of their own mean.
    p95 = min(mean + max(p95 - mean, 0.0) * group_size(item.group for item in items) ** 0.5, 1.0)
    (fewest, most), (low, high) = wrong.range, wrong.bounds(measure.alpha / 2)
    details = ShareDetails(
        range=[1 - most, 1 - fewest], right=n - maybe.hits, open=maybe.hits - surely.hits
    )
    return Finding(
        id=id_,
        scope={"check": check},
        value=1 - most,
        n=n,
        interval=(1 - high, 1 - low),
        floor=Floor(mean=mean, p95=p95),
        alpha=measure.alpha,
        details=details.dump(),
    )


def _by_length(check: str, tried: Sequence[tuple[Case, Item]]) -> Iterator[Finding]:
    """Any one reply can fail a check, so a long conversation has more chances of a false alarm."""
    sound = [
        (len(c.conversation.replies), i.could_be == {"FAIL"}) for c, i in tried if i.label != "FAIL"
    ]
    replies, alarms = np.array(sound, int).reshape(-1, 2).T
    middle = int(np.median(replies)) if sound else 0
    short, long = alarms[replies <= middle], alarms[replies > middle]
    if min(short.size, long.size) >= _FEWEST_BY_LENGTH:
        details = LengthDetails(
            replies=middle, short=[short.sum(), short.size], long=[long.sum(), long.size]
        )
        yield Finding(
            id="false_alarms_by_length",
            scope={"check": check},
            value=float(long.mean() - short.mean()),
            n=len(sound),
            details=details.dump(),
        )


def _calibration(
    check: Check, labelled: Sequence[tuple[Case, Item]], judged: Judged
) -> list[Finding]:
    stated = [rules.score(check, c.turns) if i.score is None else i.score for c, i in labelled]
    scores = np.array(stated, float)
    if not (known := ~np.isnan(scores)).any():
        return []
    items, said = [item for _, item in compress(labelled, known)], scores[known] >= 0.5
    failed, groups = np.array([i.label == "FAIL" for i in items]), [i.group for i in items]
    kinds = (use.card.probability_kind for use in judged.uses if use.card)
    kind = next((own for own in kinds if own not in (None, "none")), None)
    rows = Predictions(
        option_sets=(("no failure", "failure"),),
        line=np.arange(1, len(items) + 1),
        type=np.full(len(items), QUESTION_TYPES.index("noul")),
        kind=np.full(len(items), PROBABILITY_KINDS.index(kind) if kind else UNKNOWN),
        option_set=np.zeros(len(items), np.int64),
        gold=failed.astype(np.int64),
        predicted=said.astype(np.int64),
        correct=said == failed,
        probability=scores[known],
        context=None if None in groups else pl.DataFrame({GROUP: groups}),
    )
    scope = Scope(rows, {"type": "noul", "check": check.id}, kind, judged.study.measure)
    ece = figures.ece(scope)
    return [figures.auroc(scope), ece, figures.brier(scope), figures.departure(scope, ece)]


def _trust(study: Study, shares: Sequence[Finding], idle: int) -> Finding:
    checks = list(dict.fromkeys(finding.scope["check"] for finding in shares))
    unlabelled = [check.id for check in study.judged_checks if check.id not in checks]
    details = TrustDetails(
        validated=checks,
        unlabelled=unlabelled,
        least=study.settings.trust,
        idle=idle,
        model_labelled=study.labels.by_model,
        all_spent=bool(study.labels.labels) and not checks,
    )
    return Finding(
        id="trust",
        n=sum(finding.n for finding in shares),
        verdict=worst_of((finding.verdict for finding in shares), unlabelled),
        alpha=study.measure.alpha if checks else None,
        gates=True,
        unseen=("labels",) if unlabelled else (),
        details=details.dump(),
    )
