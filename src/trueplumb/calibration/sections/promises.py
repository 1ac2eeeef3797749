"""The sentences of promises about flagging rows."""

from collections.abc import Iterator

from trueplumb.calibration.findings.promises import (
    RATES,
    Flagged,
    Rate,
    RateDetails,
)
from trueplumb.calibration.options import PER_CLASS
from trueplumb.calibration.sections.phrases import (
    FILL_IN,
    FRESH_ROWS,
    Group,
    about_rows,
    joined,
    where,
)
from trueplumb.calibration.sections.threshold import each_of, reuse_warning, typed
from trueplumb.evidence.findings import Captions, Finding
from trueplumb.phrases import (
    counted,
    exact_percent,
    listed,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.report.sections import (
    Ruling,
    lead_and_rest,
)

NAMES: dict[Rate, str] = {
    "precision": "precision",
    "recall": "recall",
    "fpr": "false-positive rate",
}
_AT_WORST = {"precision": "wrongly flagged", "recall": "missed", "fpr": "wrongly flagged"}
_MOST_NAMED = 6


def promise(finding: Finding) -> Finding:
    """Say what to flag, what that promises and what it costs; or what stands in the way."""
    rate, details = next(rate for rate in RATES if rate == finding.id), RateDetails.of(finding)
    if details.of_policy:
        return joined(finding, _checked(finding, rate, details))
    sentences = [
        *(_promised if finding.verdict == "HOLDS" else _unpromised)(finding, rate, details)
    ]
    is_last = len(details.together) > 1 and rate == [*details.together][-1]
    if not (is_last and (band := _together(details))):
        return joined(finding, sentences)
    return joined(finding, [*sentences, *band], notes=band)


def rulings(scope: Group) -> Iterator[Ruling]:
    """Yield each promise, and then the one rule that keeps them all."""
    for finding in (scope[rate] for rate in RATES if rate in scope):
        band = Captions.of(finding).notes
        own = finding.worded(finding.text.removesuffix(" ".join(band)))
        yield Ruling(finding.verdict or "INCONCLUSIVE", *lead_and_rest(own), scope.title)
        if band:
            yield Ruling("NEXT", band[0], band[1:], scope.title)


def claim_of(rate: Rate, limit: float) -> str:
    """Word a promise."""
    side = "most" if rate == "fpr" else "least"
    return f"a {NAMES[rate]} of at {side} {exact_percent(limit)}"


def _scope_of(details: RateDetails) -> str:
    sliced = f" in every slice by {listed(details.by)}" if details.by else ""
    return (f" for {each_of(details.per)}" if details.per else "") + sliced


def probability_of(details: RateDetails) -> str:
    """Name what the threshold is set on."""
    whose = "recalibrated" if details.after_map else "stated"
    return f"the {whose} probability of {quoted(details.positive or 'yes')}"


def _class_rows(rate: Rate, details: RateDetails, rows: int) -> str:
    which = "that are" if rate == "recall" else "that are not"
    return f"{counted(rows, 'row')} {which} {quoted(details.positive or 'yes')}"


def _promised(finding: Finding, rate: Rate, details: RateDetails) -> Iterator[str]:
    claim = claim_of(rate, details.limit) + _scope_of(details)
    at = f"where {probability_of(details)} is {typed(finding.value or 0)} or more"
    if details.per is None and len(details.together) > 1:
        yield f"{claim[0].upper()}{claim[1:]} is kept by flagging {at}."
    elif details.per is None:
        yield f"Flag {at}: that keeps {claim}."
    else:
        yield f"A threshold of its own keeps {claim}."
        yield _thresholds(details)
    others = [NAMES[other] for other in details.together if other != rate]
    together = f", together with the {' and the '.join(others)}" if others else ""
    at_once = ", for all at once" if details.per else ""
    by_rows = f", by the {counted(finding.n, 'held-out row')}" if details.held_out else ""
    yield f"This holds {sureness(finding.alpha or 0)}{at_once}{together}{by_rows}."
    if details.flagged:
        yield _observed(finding, details.flagged, details)
    yield from _unscored(rate, details)
    if rate == "precision" and details.base_rate is not None:
        yield f"Precision falls if the class gets rarer than its {percent(details.base_rate)} here."


def _thresholds(details: RateDetails) -> str:
    found = [own for own in details.each if own.threshold is not None]
    each = (f"{typed(own.threshold or 0)} for {quoted(own.name)}" for own in found)
    whose = "the class's probability" if details.per == PER_CLASS else probability_of(details)
    return f"Flag where {whose} is at least {listed(each, most=_MOST_NAMED, longest=80)}."


def _observed(finding: Finding, flagged: Flagged, details: RateDetails) -> str:
    rates = ((name, getattr(flagged, rate)) for rate, name in NAMES.items())
    figures = ", ".join(f"{name} {percent(value)}" for name, value in rates if value is not None)
    share = percent(flagged.share) + (" by weight" if details.weighted else "")
    return f"Here it flags {flagged.rows:,} of {counted(finding.n, 'row')} ({share}): {figures}."


def _unscored(rate: Rate, details: RateDetails) -> list[str]:
    rows = counted(details.unscored, "labelled row")
    said = f"For a pass, the {rows} with no usable prediction must be taken as {_AT_WORST[rate]}."
    return [said] if details.unscored else []


def _together(details: RateDetails) -> list[str]:
    band = details.band
    if band is None:
        bands = [own.band for own in details.each if None not in (own.band.allow, own.band.block)]
        apart = sum(own.allow != own.block for own in bands)
        whose = "classes" if details.per == PER_CLASS else "slices"
        said = f"For {apart} of {len(details.each)} {whose}, the promises leave a band to review."
        return [said, "The report lists each band."] if apart else []
    if band.block is None and not band.allow:
        return []
    if band.allow == band.block:
        return [f"One threshold keeps every promise: flag at {typed(band.block or 0)} or more."]
    share = percent(band.reviewed) + (" by weight" if details.weighted else "")
    block = "no row" if band.block is None else f"at {typed(band.block)} or more"
    allow = f"below {typed(band.allow)}" if band.allow else "no row"
    return [
        f"Block {block}, allow {allow}, and review the other rows ({share}).",
        "No one threshold is shown to keep every promise."
        + (" A reviewed row counts as caught." if "recall" in details.together else ""),
    ]


def _unpromised(finding: Finding, rate: Rate, details: RateDetails) -> Iterator[str]:
    rows = counted(finding.n, "held-out row" if details.held_out else "row")
    claim, unmet = claim_of(rate, details.limit), [o for o in details.each if o.threshold is None]
    if details.per and unmet:
        claim += f" for {listed(quoted(own.name) for own in unmet)}"
    else:
        claim += _scope_of(details)
    if rate == "precision" and "fpr" in details.together:
        claim += " beside the false-positive rate"
    yield f"On {rows}, no threshold can promise {claim}."
    yield "This is not a pass."
    yield from finding.unseen
    yield from _unscored(rate, details)
    if details.empty:
        return
    if len(unmet) < len(details.each):
        yield f"The others have one. {_thresholds(details)}"
    yield from _obstacle(rate, details)
    if details.reachable:
        yield f"They can promise {claim_of(rate, _rounded(details.reachable, up=rate == 'fpr'))}."
    if finding.rows_needed:
        about = about_rows(finding.rows_needed, grouped=details.grouped)
        yield f"{about} would do for {exact_percent(details.limit)}, if these are typical."
    elif details.unscored:
        yield FILL_IN
    elif rate == "precision" and (details.yes_rows or details.per == PER_CLASS):
        yield "More rows are unlikely to help: no threshold here seems to be so precise."
    elif rate == "fpr" and details.no_rows and not (details.per or details.weakest):
        yield "Too many of them have the highest probability, and no threshold splits a tie."
    else:
        yield "Label rows of the missing class."


def _rounded(share: float, *, up: bool) -> float:
    return float(percent_bound(share, up=up).removesuffix("%")) / 100


def _obstacle(rate: Rate, details: RateDetails) -> Iterator[str]:
    weakest = details.weakest
    if weakest is not None and rate == "precision":
        flags = counted(weakest.rows, "row")
        yield (
            f"Where {where([weakest])}, the likeliest threshold flags {flags}, and "
            f"{weakest.kept or 0:,} rightly."
        )
    elif weakest is not None:
        yield f"Where {where([weakest])}, it rests on {_class_rows(rate, details, weakest.rows)}."
    elif rate != "precision" and details.per is None:
        rows = details.yes_rows if rate == "recall" else details.no_rows
        yield f"It rests on the {_class_rows(rate, details, rows)}."


def _checked(finding: Finding, rate: Rate, check: RateDetails) -> Iterator[str]:
    whose = "its promise of" if check.promised else "the limit,"
    claim = f"{whose} {claim_of(rate, check.limit)}{_scope_of(check)}"
    unmet = [own.name for own in check.each if own.threshold is None]
    if finding.value is None and len(unmet) == len(check.each):
        yield f"The policy has no threshold for {claim_of(rate, check.limit)}. This is not a pass."
        yield "Make a new one, on more rows."
        return
    advice: list[str] = []
    if finding.verdict == "HOLDS":
        yield f"The policy keeps {claim}."
    elif finding.verdict == "FAILS":
        yield f"The policy breaks {claim}."
        advice = ["Set a new threshold on rows like these."]
    elif check.overlap:
        yield f"Rows that made the policy cannot show that it keeps {claim}. This is not a pass."
        advice = [FRESH_ROWS]
    else:
        yield f"These rows cannot tell whether the policy keeps {claim}. This is not a pass."
        advice = [*finding.unseen, *([FILL_IN] if check.unscored else [])]
    if check.overlap and rate == next(iter(check.together)):
        yield reuse_warning(check.overlap)
    if check.flagged:
        low, high = check.bounds
        yield f"Its threshold on {probability_of(check)} is {typed(finding.value or 0)}."
        yield _observed(finding, check.flagged, check)
        yield (
            f"The true {NAMES[rate]} is {percent_bound(low, up=False)} to "
            f"{percent_bound(high, up=True)}, each end {sureness(finding.alpha or 0)}."
        )
    if unmet:
        yield f"It has no threshold for {listed(map(quoted, unmet))}."
    yield from _unscored(rate, check)
    if (weakest := check.weakest) is not None:
        kept, rows = weakest.kept or 0, weakest.rows
        counts = {
            "precision": f"{kept:,} of its {counted(rows, 'flag')} are right",
            "recall": f"it catches {kept:,} of {rows:,}",
            "fpr": f"it wrongly flags {rows - kept:,} of {rows:,}",
        }
        yield f"Where {where([weakest])}, {counts[rate]}."
    yield from advice
    if finding.rows_needed:
        yield f"About {finding.rows_needed:,} rows would settle it."


WORDING = dict.fromkeys(map(str, RATES), promise)
