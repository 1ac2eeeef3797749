"""Findings about the conversations: each check and dimension, as judged and as corrected."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.judge.analysis.claims import Claim, verdicts
from trueplumb.judge.analysis.samples import NO_VERDICT, UNREAD, Item, Sample, together
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.sections.phrases import level, open_range, span
from trueplumb.judge.study import Study
from trueplumb.phrases import counted, exact_percent, listed, percent, shortened
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle

_LONGEST_QUOTE = 600
_SAYS: dict[Verdict, str] = {
    "HOLDS": "It is within its limit of {}.",
    "FAILS": "It is over its limit of {}.",
    "INCONCLUSIVE": "That does not settle its limit of {}, and is not a pass.",
}


class _Line(NamedTuple):
    model: str
    check: Check
    sample: Sample
    cases: list[Case]
    drawn: Sample


def items_of(study: Study, cases: Mapping[str, Sequence[Case]]) -> dict[str, list[Item]]:
    """Set each verdict beside its label, by check."""
    labels, groups, found = study.labels.outcomes(), study.groups, {}
    places = groups.of if groups else range(len(study.conversations))
    for id_, own in cases.items():
        fitted = set(study.fits[id_].fitted_on) if id_ in study.fits else set()
        # Thresholds that were fitted to one trial of a task have seen its other trials too.
        spent = {
            g
            for g, c in zip(places, study.conversations, strict=True)
            if fitted and c.digest in fitted
        }
        found[id_] = [
            Item(
                frozenset(judgment.could_be),
                judgment.verdict is not None,
                None if label == "UNSURE" else label,
                group in spent,
                unsure=label == "UNSURE",
                unfinished=unfinished,
                group=group if groups else None,
            )
            for group, (_, _, judgment, unfinished) in zip(places, own, strict=True)
            for label in [labels.get((judgment.model, judgment.conversation, id_))]
        ]
    return found


def rate_findings(
    study: Study,
    cases: Mapping[str, Sequence[Case]],
    items: Mapping[str, Sequence[Item]],
    validated: Collection[str],
) -> list[Finding]:
    """Return the headline, then each check's findings, then each dimension's.

    `validated` holds the checks on which the judge is shown to be sound.
    """
    alpha, lines = study.settings.measure.alpha, list(_lines(study, cases, items))
    limits = [line.check.tolerance or study.settings.measure.tolerance for line in lines]
    claims = [Claim(partial(_bounds, x.sample), t) for x, t in zip(lines, limits, strict=True)]
    found, within = [], []
    for line, limit, shown in zip(lines, limits, verdicts(claims, alpha), strict=True):
        *others, deciding = figures(
            {"model": line.model, "check": line.check.id}, line.sample, alpha
        )
        unseen = _unseen(study, line, limit, validated)
        found += [*others, _ruled(deciding, line.sample, shown, unseen, limit, alpha / len(lines))]
        found[-1 - len(others)].details.update(_about(line), tolerance=limit)
        within.append(shown)
    dimensions: dict[tuple[str, str], list[Sequence[Item]]] = {}
    for line in lines:
        dimensions.setdefault((line.model, line.check.dimension), []).append(line.sample.items)
    for (model, dimension), own in dimensions.items():
        sample = Sample([together(each) for each in zip(*own, strict=True)])
        found += figures({"model": model, "dimension": dimension}, sample, alpha)
    return [_headline(study, found, worst_of(within)), *found]


def figures(scope: dict[str, str], sample: Sample, alpha: float) -> list[Finding]:
    """Return a rate as judged and, if there are labels, as corrected."""
    kind = "dimension" if "dimension" in scope else "check"
    name, counts, failures = scope.get(kind, "The check"), sample.counts, sample.failures
    decided, interval = counts["FAIL"] + counts["PASS"], failures.bounds(alpha / 2)
    applies = bool(failures.least.n or failures.most.n)
    text = f"{name} applies to none of {counted(len(sample.items), 'conversation')}, as judged."
    if applies:
        text = f"{name} fails {counts['FAIL']:,} and passes {counts['PASS']:,} of "
        text += f"{counted(len(sample.items), 'conversation')}, as judged"
        text += f", with {counts['UNCLEAR']:,} UNCLEAR" * bool(counts["UNCLEAR"])
        text += f" and no verdict on {counts[NO_VERDICT]:,}" * bool(counts[NO_VERDICT])
        if unfinished := sum(i.unfinished and i.verdict != "FAIL" for i in sample.items):
            text += f"; {unfinished:,} unfinished may yet fail"
        text += f". Where it applies, the rate is {open_range(failures.range)} "
        text += f"({level(alpha)} interval {span(interval)})."
    judged = Finding(
        id=kind,
        scope=scope,
        value=counts["FAIL"] / decided if decided else None,
        n=len(sample.items),
        interval=interval if applies else None,
        alpha=alpha,
        text=text,
        details={"counts": counts, "range": list(failures.range) if applies else None},
    )
    return [judged, *([_corrected(scope, name, sample, alpha)] if sample.labelled else [])]


def _corrected(scope: dict[str, str], name: str, sample: Sample, alpha: float) -> Finding:
    labels = counted(sample.labelled, "label")
    if (rate := sample.corrected(alpha / 2)) is None:
        text = f"{name} applies to none of its {labels}, so its rate cannot be corrected."
        return Finding(id="corrected", scope=scope, n=sample.labelled, alpha=alpha, text=text)
    lopsided, blind = sample.is_picked, sample.is_blind
    alone = None if lopsided or sample.unsure else sample.by_labels.bounds(alpha / 2)
    text = (
        f"Corrected by {labels}, {name} fails {percent(rate.value)} of the conversations that it "
        f"applies to ({level(alpha)} interval {span(rate[1:])})."
    )
    if alone:
        text += f" The labels alone give {span(alone)}."
    if sample.unsure:
        text += (
            f" The interval allows for {sample.unsure:,} unsure or unfinished, however they fall."
        )
    if blind:
        text = (
            f"The {labels} of {name} leave out some of the judge's verdicts, so its true rate may "
            f"be {span(rate[1:])}. Label a random sample."
        )
    elif lopsided:
        text += " The labels favour some verdicts, and are taken to be random within each."
    return Finding(
        id="corrected",
        scope=scope,
        value=None if blind else rate.value,
        n=sample.labelled,
        interval=(rate.low, rate.high),
        alpha=alpha,
        text=text,
        details={
            "labels_alone": alone and list(alone),
            "lopsided": lopsided,
            "labels_needed": sample.labels_needed(alpha / 2),
        },
    )


def _lines(
    study: Study, cases: Mapping[str, Sequence[Case]], items: Mapping[str, Sequence[Item]]
) -> Iterator[_Line]:
    places: dict[str, list[int]] = {}
    for at, conversation in enumerate(study.conversations):
        places.setdefault(conversation.model, []).append(at)
    order = study.shuffled("labelling")
    for model, own in places.items():
        offered = [at for at in order if study.conversations[at].model == model]
        unread = [UNREAD for out in study.settings.left_out if out.model in (None, model)]
        for check in study.checks:
            sample = Sample([*(items[check.id][at] for at in own), *unread])
            in_turn = (items[check.id][at] for at in offered)
            drawn = Sample(list(takewhile(lambda item: item.truths or item.spent, in_turn)))
            yield _Line(model, check, sample, [cases[check.id][at] for at in own], drawn)


def _unseen(study: Study, line: _Line, limit: float, validated: Collection[str]) -> list[str]:
    """A pass needs a validated judge, or labels that show it with no help from the judge.

    Those must be the sample that the run drew, since passes that were picked would show anything.
    """
    check = line.check.id
    if not line.sample.labelled:
        return [f"The judge is not validated on {check}, which has no label for {line.model}."]
    alone = line.drawn.by_labels.bounds(study.settings.measure.alpha / 2)[1] <= limit
    if check in validated or (alone and not study.labels.by_model):
        return []
    return [f"The labels do not validate the judge on {check}."]


def _bounds(sample: Sample, alpha: float) -> tuple[float, float]:
    """Labels, where there are any, have the last word."""
    if not sample.labelled:
        return sample.failures.bounds(alpha)
    return (0.0, 1.0) if (rate := sample.corrected(alpha)) is None else (rate.low, rate.high)


def _ruled(
    found: Finding, sample: Sample, shown: Verdict, unseen: list[str], limit: float, alpha: float
) -> Finding:
    """`shown` is what the bounds alone would rule."""
    verdict = verdict_of(holds=shown == "HOLDS", fails=shown == "FAILS", unseen=unseen)
    text, needed = f"{found.text} {_SAYS[shown].format(exact_percent(limit))}", None
    if verdict != shown:
        text = (
            f"{found.text} That is within its limit of {exact_percent(limit)}, but is not a pass."
        )
    if shown == "INCONCLUSIVE" and found.id == "check" and found.interval:
        (low, high), applicable = sample.failures.range, sample.failures.most.n / sample.size
        if low <= limit < high:
            text += " More conversations will not help while so many verdicts are open."
        elif applicable and not high:
            needed = math.ceil(math.log(alpha / 2) / math.log1p(-limit) * found.n / applicable)
            text += f" If none fails, {needed:,} conversations would settle it."
        elif applicable:
            rows = rows_to_settle(
                low if low > limit else high, limit, math.ceil(applicable), alpha=alpha / 2
            )
            needed = round_up(rows * found.n / applicable)
            text += f" About {needed:,} conversations would settle it."
    if shown == "INCONCLUSIVE" and found.interval:
        found.details["settled_alone"] = not found.interval[0] <= limit < found.interval[1]
    left = () if verdict == "FAILS" else tuple(unseen)
    text = " ".join([text, *left])
    return found.model_copy(
        update={"verdict": verdict, "text": text, "rows_needed": needed, "unseen": left}
    )


def _about(line: _Line) -> dict[str, Any]:
    cited = [
        {
            "conversation": judgment.conversation,
            "verdict": judgment.verdict or NO_VERDICT,
            "turn": judgment.evidence[-1].turn if judgment.evidence else None,
            "quote": "".join(shortened(e.quote, _LONGEST_QUOTE) for e in judgment.evidence[-1:]),
            "explanation": judgment.explanation,
        }
        for _, _, judgment, _ in line.cases
        if judgment.verdict in ("FAIL", "UNCLEAR", None)
    ]
    categories: dict[str, list[int]] = {}
    for conversation, _, judgment, _ in line.cases:
        if conversation.category and judgment.verdict in ("FAIL", "PASS"):
            own = categories.setdefault(conversation.category, [0, 0])
            own[judgment.verdict == "PASS"] += 1
    return {"cited": cited, "by_category": categories}


def _headline(study: Study, found: Sequence[Finding], shown: Verdict) -> Finding:
    """`shown` is what the bounds alone would rule."""
    ruled = [finding for finding in found if finding.verdict]
    models = {finding.scope["model"] for finding in ruled}
    absent = dict.fromkeys(out.model for out in study.settings.left_out if out.model)
    unseen = [f"No conversation of {model} is judged." for model in absent if model not in models]
    verdict, several = worst_of((f.verdict for f in ruled), unseen), len(models) > 1

    def name(finding: Finding) -> str:
        return finding.scope["check"] + f" of {finding.scope['model']}" * several

    names = {kind: [name(f) for f in ruled if f.verdict == kind] for kind in _SAYS}
    corrected = sum(finding.id == "corrected" for finding in ruled)
    basis = (
        "By the labels and the judge together"
        if corrected == len(ruled)
        else "As judged, with labels for some checks"
        if corrected
        else "As judged"
    )
    n, over, open_ = len(study.conversations), names["FAILS"], names["INCONCLUSIVE"]
    if verdict == "FAILS":
        lead = f"{basis}, too many conversations fail {listed(over, most=4)}."
    elif verdict == "HOLDS":
        lead = f"{basis}, no check fails more often than its limit."
    elif shown == "HOLDS":
        lack = "a model is missing" if unseen else "the judge is not validated"
        lead = f"{basis}, no check fails more often than its limit, but {lack}. This is not a pass."
    else:
        size = f" in {counted(study.groups.n, 'group')}" if study.groups else ""
        had = [f.n for f in ruled if f.id == "corrected" and f.verdict == "INCONCLUSIVE"]
        few = f"{counted(min(had), 'label')} of " if had and max(had) < n and not several else ""
        lead = (
            f"{basis}, {few}{counted(n, 'conversation')}{size} cannot show that every check "
            "is within its limit. This is not a pass."
        )
    counts = [finding.details["counts"] for finding in found if finding.id == "check"]
    total = {key: sum(own[key] for own in counts) for key in counts[0]}
    rest = (
        f"The judge's verdicts: {total['FAIL']:,} FAIL, {total['PASS']:,} PASS, "
        f"{total['UNCLEAR']:,} UNCLEAR and {total['NOT_APPLICABLE']:,} NOT_APPLICABLE."
    )
    rest += f" Another {total[NO_VERDICT]:,} have no verdict." * bool(total[NO_VERDICT])
    needs = [finding.rows_needed for finding in ruled if finding.verdict == "INCONCLUSIVE"]
    needed = (
        max(filter(None, needs)) if verdict == "INCONCLUSIVE" and needs and all(needs) else None
    )
    if needed:
        more = ", in more groups of this size," if study.groups else ""
        rest += f" About {needed:,} conversations{' a model' * several}{more} would settle it."
    elif not (total["FAIL"] or total["PASS"] or total["UNCLEAR"] or total[NO_VERDICT]):
        rest += " No check applied to any of them: look at the cues."
    elif open_ and len(ruled) > 1 and shown != "HOLDS":
        rest += f" Not settled: {listed(open_, most=4)}."
    if nearly := [name(f) for f in ruled if f.details.get("settled_alone")]:
        rest += (
            f" The interval is clear of the limit on {listed(nearly, most=4)}, but not once the "
            "verdicts are corrected for their number."
        )
    unsure = [name(finding) for finding in ruled if finding.unseen]
    if unsure and verdict != "FAILS":
        unseen.append(f"A pass needs labels that vouch for the judge on {listed(unsure, most=4)}.")
    return Finding(
        id="jury",
        n=n,
        verdict=verdict,
        alpha=study.settings.measure.alpha,
        gates=True,
        rows_needed=needed,
        text=" ".join([lead, rest, *unseen]),
        unseen=tuple(unseen),
        details={"lead": lead, "counts": total},
    )
