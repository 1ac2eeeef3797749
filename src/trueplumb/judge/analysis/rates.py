"""Findings about the conversations: each check and dimension, as judged and as corrected."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.judge.analysis.claims import Claim, verdicts
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import COUNTED, NO_VERDICT, UNREAD, Sample, together
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.findings import (
    Cited,
    CorrectedDetails,
    JuryDetails,
    RateDetails,
    RulingDetails,
)
from trueplumb.judge.study import Study
from trueplumb.phrases import shortened
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle

_LONGEST_QUOTE = 600


class _Line(NamedTuple):
    """One model under one check. The labels of `drawn` are an unbroken top of its sheet."""

    model: str
    check: Check
    limit: float
    cases: list[Case]
    sample: Sample
    drawn: Sample


def rate_findings(judged: Judged, validated: Collection[str]) -> list[Finding]:
    """Return the headline, then each check's findings, then each dimension's.

    `validated` holds the checks on which the judge is shown to be sound.
    """
    study, lines = judged.study, list(_lines(judged))
    alpha, findings, dimensions = study.measure.alpha, [], defaultdict(list)
    claims = [Claim(line.sample.bounds, line.limit) for line in lines]
    for line, shown in zip(lines, verdicts(claims, alpha), strict=True):
        scope = {"model": line.model, "check": line.check.id}
        *others, deciding = figures(scope, line.sample, alpha, **_about(line))
        # A pass needs a validated judge, or labels that show it with no help from the judge.
        # Those must be the sample that the run drew, since picked passes would show anything.
        alone = line.drawn.by_labels.bounds(alpha / 2)[1] <= line.limit
        vouched = line.check.id in validated or (alone and not study.labels.by_model)
        unseen = () if (vouched and line.sample.labelled) or shown == "FAILS" else ("judge",)
        findings += [*others, _ruled(deciding, line, shown, unseen, alpha / len(lines))]
        dimensions[line.model, line.check.dimension].append(line.sample.items)
    for (model, dimension), items in dimensions.items():
        sample = Sample([together(each) for each in zip(*items, strict=True)])
        findings += figures({"model": model, "dimension": dimension}, sample, alpha)
    return [_jury(study, lines, [finding for finding in findings if finding.verdict]), *findings]


def figures(scope: dict[str, str], sample: Sample, alpha: float, **about: Any) -> list[Finding]:
    """Return a rate as judged and, if there are labels, as corrected."""
    counts, failures = sample.counts, sample.failures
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


def _lines(judged: Judged) -> Iterator[_Line]:
    study = judged.study
    for model, offered in study.sheets.items():
        places = sorted(offered)
        unread = [UNREAD for out in study.settings.left_out if out.model in (None, model)]
        for check in study.checks:
            items, cases = judged.items[check.id], [judged.cases[check.id][at] for at in places]
            sample = Sample([*(items[at] for at in places), *unread])
            drawn = takewhile(lambda item: item.truths or item.spent, (items[at] for at in offered))
            yield _Line(model, check, study.limit(check), cases, sample, Sample(list(drawn)))


def _about(line: _Line) -> dict[str, Any]:
    cited, words, categories = [], [], dict[str, list[int]]()
    for conversation, _, judgment, _ in line.cases:
        if judgment.verdict in ("FAIL", "UNCLEAR", None):
            last = judgment.evidence[-1] if judgment.evidence else None
            own = Cited(
                conversation=conversation.id,
                verdict=judgment.verdict or NO_VERDICT,
                turn=last.turn if last else None,
                quote=shortened(last.quote, _LONGEST_QUOTE) if last else "",
            )
            cited.append(own)
            words.append(judgment.explanation)
        if conversation.category and judgment.verdict in ("FAIL", "PASS"):
            categories.setdefault(conversation.category, [0, 0])[judgment.verdict == "PASS"] += 1
    return {"cited": cited, "words": words, "by_category": categories, "tolerance": line.limit}


def _ruled(
    rate: Finding, line: _Line, shown: Verdict, unseen: Collection[str], alpha: float
) -> Finding:
    """`shown` is what the bounds alone would rule."""
    details, needed = RulingDetails(tolerance=line.limit, within=shown == "HOLDS").dump(), None
    if shown == "INCONCLUSIVE" and rate.interval:
        is_clear = not rate.interval[0] <= line.limit < rate.interval[1]
        details |= RulingDetails(settled_alone=is_clear).dump()
        needed = None if line.sample.labelled else _rows_needed(line.sample, line.limit, alpha)
    verdict = verdict_of(holds=shown == "HOLDS", fails=shown == "FAILS", unseen=unseen)
    details = rate.details | details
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


def _jury(study: Study, lines: Sequence[_Line], ruled: Sequence[Finding]) -> Finding:
    named = dict.fromkeys(out.model for out in study.settings.left_out if out.model)
    absent = [model for model in named if model not in study.sheets]
    verdict = worst_of((finding.verdict for finding in ruled), absent)
    unseen = ["model"] if absent else []
    if verdict != "FAILS" and any(finding.unseen for finding in ruled):
        unseen.append("judge")
    needs = [finding.rows_needed or 0 for finding in ruled if finding.verdict == "INCONCLUSIVE"]
    counts = {key: sum(line.sample.counts[key] for line in lines) for key in COUNTED}
    return Finding(
        id="jury",
        n=len(study.conversations),
        verdict=verdict,
        alpha=study.measure.alpha,
        gates=True,
        rows_needed=max(needs) if verdict == "INCONCLUSIVE" and needs and all(needs) else None,
        unseen=tuple(unseen),
        details=JuryDetails(counts=counts, absent=absent).dump(),
    )
