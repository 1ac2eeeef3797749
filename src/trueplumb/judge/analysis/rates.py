"""Findings about the conversations: each check and dimension, as judged and as corrected."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import product, takewhile
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, worst_of
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import (
    COUNTED,
    Item,
    Sample,
    together,
    verdicts,
)
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.checks.names import tools_in, uncalled
from trueplumb.judge.findings import (
    Cited,
    CorrectedDetails,
    JuryDetails,
    RateDetails,
    RulingDetails,
    unseen_by,
)
from trueplumb.judge.study import Study
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle


def rate_findings(judged: Judged, validated: Collection[str]) -> list[Finding]:
    """Return the headline, then each check's findings, then each dimension's.

    `validated` holds the checks on which the judge is shown to be sound.
    """
    study, findings, dimensions = judged.study, list[Finding](), defaultdict(list)
    alpha, rated = study.measure.alpha, list(product(study.sheets, study.checks))
    samples = [judged.sample(model, check.id) for model, check in rated]
    claims = [(s.bounds, study.limit(c)) for (_, c), s in zip(rated, samples, strict=True)]
    tools = {m: tools_in(study.conversations[at] for at in own) for m, own in study.sheets.items()}
    for (model, check), sample, shown in zip(rated, samples, verdicts(claims, alpha), strict=True):
        limit, offered = study.limit(check), study.sheets[model]
        about = _about([judged.cases[check.id][at] for at in sorted(offered)], limit)
        about |= {"exact": True} if (is_exact := check not in study.judged_checks) else {}
        *others, deciding = _figures({"model": model, "check": check.id}, sample, alpha, **about)
        # A pass needs a validated judge, or labels that show it with no help from the judge.
        # Those must be an unbroken top of the sheet, since picked passes would show anything.
        items = (judged.items[check.id][at] for at in offered)
        drawn = Sample(list(takewhile(lambda item: item.truths or item.spent, items)))
        alone = drawn.by_labels.bounds(alpha / 2)[1] <= limit and not study.labels.by_model
        vouched = is_exact or (sample.labelled and (check.id in validated or alone))
        absent, each = uncalled(check, tools[model]), alpha / len(rated)
        unseen = unseen_by(shown, vouched=bool(vouched), uncalled=absent)
        findings += [*others, _ruled(deciding, sample, limit, shown, unseen, absent, each)]
        dimensions[model, check.dimension].append((is_exact, sample.items))
    for (model, dimension), own in dimensions.items():
        # Beside a judge's checks, code's verdicts are their own labels.
        is_mixed = study.labels.labels and not all(is_exact for is_exact, _ in own)
        by_check = [map(_self_labelled, i) if is_exact and is_mixed else i for is_exact, i in own]
        sample = Sample([together(each) for each in zip(*by_check, strict=True)])
        findings += _figures({"model": model, "dimension": dimension}, sample, alpha)
    return [_jury(study, samples, [finding for finding in findings if finding.verdict]), *findings]


def _self_labelled(item: Item) -> Item:
    is_sure = item.has_verdict and len(item.could_be) == 1
    return item._replace(label=min(item.could_be)) if is_sure else item._replace(unsure=True)


def _figures(scope: dict[str, str], sample: Sample, alpha: float, **about: Any) -> list[Finding]:
    """Return a rate as judged and, if there are labels, as corrected."""
    counts, failures = _counts(sample), sample.failures
    decided, applies = counts["FAIL"] + counts["PASS"], failures.least.n or failures.most.n
    details = RateDetails(
        counts=counts,
        range=list(failures.range) if applies else None,
        unfinished=sum(item.unfinished and item.verdict != "FAIL" for item in sample.items),
        **about,
    )
    as_judged = Finding(
        id="dimension" if "dimension" in scope else "check",
        scope=scope,
        value=counts["FAIL"] / decided if decided else None,
        n=len(sample.items),
        interval=failures.bounds(alpha / 2) if applies else None,
        alpha=alpha,
        details=details.dump(),
    )
    return [as_judged, corrected(scope, sample, alpha)] if sample.labelled else [as_judged]


def corrected(scope: dict[str, str], sample: Sample, alpha: float) -> Finding:
    """Return a rate by the labels and the judge together."""
    if (rate := sample.corrected(alpha / 2)) is None:
        return Finding(id="corrected", scope=scope, n=sample.labelled, alpha=alpha)
    is_random = not (sample.is_picked or sample.unsure)
    details = CorrectedDetails(
        labels_alone=list(sample.by_labels.bounds(alpha / 2)) if is_random else None,
        lopsided=sample.is_picked,
        labels_needed=sample.labels_needed(alpha / 2),
        unsure=sample.unsure,
    )
    return Finding(
        id="corrected",
        scope=scope,
        value=None if sample.is_blind else rate.value,
        n=sample.labelled,
        interval=(rate.low, rate.high),
        alpha=alpha,
        details=details.dump(),
    )


def _counts(*samples: Sample) -> dict[str, int]:
    counts = Counter(item.verdict for sample in samples for item in sample.items)
    return {verdict: counts[verdict] for verdict in COUNTED}


def _about(cases: Sequence[Case], limit: float) -> dict[str, Any]:
    categories: dict[str, list[int]] = {}
    for conversation, _, judgment, _ in cases:
        if conversation.category and judgment.verdict in ("FAIL", "PASS"):
            categories.setdefault(conversation.category, [0, 0])[judgment.verdict == "PASS"] += 1
    doubted = [c.judgment for c in cases if c.judgment.verdict in ("FAIL", "UNCLEAR", None)]
    cited, words = [Cited.citing(j) for j in doubted], [j.explanation for j in doubted]
    return {"cited": cited, "words": words, "by_category": categories, "tolerance": limit}


def _ruled(
    rate: Finding,
    sample: Sample,
    limit: float,
    shown: Verdict,
    unseen: Sequence[str],
    absent: list[str],
    alpha: float,
) -> Finding:
    """`shown` is what the bounds alone would rule."""
    is_clear, needed = False, None
    if shown == "INCONCLUSIVE" and rate.interval:
        is_clear = not rate.interval[0] <= limit < rate.interval[1]
        needed = None if sample.labelled else _rows_needed(sample, limit, alpha)
    ruling = RulingDetails(
        tolerance=limit, within=shown == "HOLDS", settled_alone=is_clear, uncalled=absent
    )
    verdict, details = worst_of([shown], unseen), rate.details | ruling.dump()
    return rate.model_copy(
        update={"verdict": verdict, "rows_needed": needed, "unseen": unseen, "details": details}
    )


def _rows_needed(sample: Sample, limit: float, alpha: float) -> int | None:
    """Return the conversations that would settle a limit, unless open verdicts straddle it."""
    (low, high), applicable = sample.failures.range, sample.failures.most.n / sample.size
    if low <= limit < high or not applicable:
        return None
    if not high:
        return math.ceil(math.log(alpha / 2) / math.log1p(-limit) * len(sample.items) / applicable)
    rate = low if low > limit else high
    rows = rows_to_settle(rate, limit, math.ceil(applicable), alpha=alpha / 2)
    return round_up(rows * len(sample.items) / applicable)


def _jury(study: Study, samples: Sequence[Sample], ruled: Sequence[Finding]) -> Finding:
    named = dict.fromkeys(out.model for out in study.settings.left_out if out.model)
    absent = [model for model in named if model not in study.sheets]
    verdict = worst_of((finding.verdict for finding in ruled), absent)
    unseen = ["model"] if absent else []
    if verdict != "FAILS":
        unseen += dict.fromkeys(doubt for finding in ruled for doubt in finding.unseen)
    needs = [finding.rows_needed or 0 for finding in ruled if finding.verdict == "INCONCLUSIVE"]
    return Finding(
        id="jury",
        n=len(study.conversations),
        verdict=verdict,
        alpha=study.measure.alpha,
        gates=True,
        rows_needed=max(needs) if verdict == "INCONCLUSIVE" and needs and all(needs) else None,
        unseen=tuple(unseen),
        details=JuryDetails(counts=_counts(*samples), absent=absent).dump(),
    )
