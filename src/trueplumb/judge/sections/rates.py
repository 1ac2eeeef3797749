"""The sentences on the conversations: each rate, and the headline."""

from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.samples import NO_VERDICT
from trueplumb.judge.findings import (
    CorrectedDetails,
    JuryDetails,
    RateDetails,
    RecordDetails,
    RulingDetails,
    having,
    the,
)
from trueplumb.judge.sections.phrases import interval, open_range, span
from trueplumb.phrases import counted, exact_percent, listed, percent


def rate(finding: Finding) -> Finding:
    """Word a rate, as judged or as corrected, with any verdict on it."""
    name = finding.scope.get("check") or finding.scope.get("dimension", "The check")
    unseen = f"The labels do not validate the judge on {name}."
    if finding.id == "corrected":
        sentences = [*_corrected(finding, name), *_ruling(finding)]
    else:
        sentences = [_as_judged(finding, name), *_ruling(finding)]
        model = finding.scope["model"]
        unseen = f"The judge is not validated on {name}, which has no label for {model}."
    said, more = [unseen] if finding.unseen else [], {}
    if finding.id == "check":
        details = RateDetails.of(finding)
        explained = zip(details.cited, details.words, strict=True)
        more["cited"] = [case.dump() | {"explanation": why} for case, why in explained]
    return finding.worded(" ".join([*sentences, *said]), unseen=said, **more)


def _as_judged(finding: Finding, name: str) -> str:
    details, size = RateDetails.of(finding), counted(finding.n, "conversation")
    if details.range is None:
        return f"{name} applies to none of {size}, as judged."
    counts = details.counts
    text = f"{name} fails {counts['FAIL']:,} and passes {counts['PASS']:,} of {size}, as judged"
    if counts["UNCLEAR"]:
        text += f", with {counts['UNCLEAR']:,} UNCLEAR"
    if counts[NO_VERDICT]:
        text += f" and no verdict on {counts[NO_VERDICT]:,}"
    if details.unfinished:
        text += f"; {details.unfinished:,} unfinished may yet fail"
    return f"{text}. Where it applies, the rate is {open_range(details.range)} {interval(finding)}."


def _corrected(finding: Finding, name: str) -> Iterator[str]:
    details, labels = CorrectedDetails.of(finding), counted(finding.n, "label")
    if finding.interval is None:
        yield f"{name} applies to none of its {labels}, so its rate cannot be corrected."
    elif finding.value is None:
        yield (
            f"The {labels} of {name} leave out some of the judge's verdicts, so its true rate may "
            f"be {span(finding.interval)}. Label a random sample."
        )
    else:
        yield (
            f"Corrected by {labels}, {name} fails {percent(finding.value)} of the conversations "
            f"that it applies to {interval(finding)}."
        )
        if details.labels_alone:
            yield f"The labels alone give {span(details.labels_alone)}."
        if unsure := details.unsure:
            yield f"The interval allows for {unsure:,} unsure or unfinished, however they fall."
        if details.lopsided:
            yield "The labels favour some verdicts, and are taken to be random within each."


def _ruling(finding: Finding) -> Iterator[str]:
    details = RulingDetails.of(finding)
    limit = f"its limit of {exact_percent(details.tolerance)}"
    if finding.verdict in ("HOLDS", "FAILS"):
        yield f"It is {'within' if details.within else 'over'} {limit}."
    elif details.within:
        yield f"That is within {limit}, but is not a pass."
    elif finding.verdict:
        yield f"That does not settle {limit}, and is not a pass."
        low, high = (finding.id == "check" and RateDetails.of(finding).range) or (0, 0)
        if low <= details.tolerance < high:
            yield "More conversations will not help while so many verdicts are open."
        elif needed := finding.rows_needed:
            about = "About" if high else "If none fails,"
            yield f"{about} {needed:,} conversations would settle it."


def jury(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the headline."""
    details, record = JuryDetails.of(finding), RecordDetails.of(the(findings, "record"))
    ruled = [own for own in having(findings, "check", "corrected") if own.verdict]
    counts, several = details.counts, len(record.models) > 1

    def names(some: Sequence[Finding]) -> str:
        whose = "{check} of {model}" if several else "{check}"
        return listed((whose.format(**own.scope) for own in some), most=4)

    open_ = [own for own in ruled if own.verdict == "INCONCLUSIVE"]
    within = all(RulingDetails.of(own).within for own in ruled)
    if finding.verdict == "FAILS":
        claim = f"too many conversations fail {names([f for f in ruled if f.verdict == 'FAILS'])}."
    elif finding.verdict == "HOLDS":
        claim = "no check fails more often than its limit."
    elif within:
        lack = "a model is missing" if details.absent else "the judge is not validated"
        claim = f"no check fails more often than its limit, but {lack}. This is not a pass."
    else:
        size, labels = counted(finding.n, "conversation"), [f.n for f in having(open_, "corrected")]
        if labels and max(labels) < finding.n and not several:
            size = f"{counted(min(labels), 'label')} of {size}"
        if record.groups:
            size += f" in {counted(record.groups, 'group')}"
        claim = f"{size} cannot show that every check is within its limit. This is not a pass."
    bases = {0: "As judged", len(ruled): "By the labels and the judge together"}
    basis = bases.get(len(having(ruled, "corrected")), "As judged, with labels for some checks")
    lead = f"{basis}, {claim}"
    rest = [
        f"The judge's verdicts: {counts['FAIL']:,} FAIL, {counts['PASS']:,} PASS, "
        f"{counts['UNCLEAR']:,} UNCLEAR and {counts['NOT_APPLICABLE']:,} NOT_APPLICABLE."
    ]
    if counts[NO_VERDICT]:
        rest.append(f"Another {counts[NO_VERDICT]:,} have no verdict.")
    if needed := finding.rows_needed:
        each = " a model" if several else ""
        more = ", in more groups of this size," if record.groups else ""
        rest.append(f"About {needed:,} conversations{each}{more} would settle it.")
    elif counts["NOT_APPLICABLE"] == sum(counts.values()):
        rest.append("No check applied to any of them: look at the cues.")
    elif open_ and len(ruled) > 1 and not within:
        rest.append(f"Not settled: {names(open_)}.")
    if nearly := [own for own in ruled if RulingDetails.of(own).settled_alone]:
        rest.append(
            f"The interval is clear of the limit on {names(nearly)}, but not once the verdicts are "
            "corrected for their number."
        )
    unseen = [f"No conversation of {model} is judged." for model in details.absent]
    if "judge" in finding.unseen:
        doubted = names([own for own in ruled if own.unseen])
        unseen.append(f"A pass needs labels that vouch for the judge on {doubted}.")
    return finding.worded(" ".join([lead, *rest, *unseen]), unseen=unseen, lead=lead)
