"""The verdict on calibration, in sentences and as the head of a report."""

from collections.abc import Iterator, Mapping

from trueplumb.calibration.findings import ClaimDetails, EventsDetails
from trueplumb.calibration.sections.phrases import FILL_IN, FITTED, Group, about_rows, unscored_rows
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.claim import NEVER, RIGHT_ANSWERS
from trueplumb.metrics.sections.figures import count_in_words, observed
from trueplumb.phrases import at_least, at_most, counted, figure, percent, points, sureness
from trueplumb.report.sections import Ruling


def events(finding: Finding) -> Finding:
    """Say how often the rarer outcome came."""
    own = EventsDetails.of(finding)
    return finding.worded(
        f"{observed(own.subject, int(finding.value or 0))}, against {own.expected:,.1f} expected "
        f"({own.perfect[0]:,} to {own.perfect[1]:,} for a perfect model)."
    )


def calibration(finding: Finding, others: Mapping[str, Finding]) -> Finding:
    """Give the verdict on all the rows, with the sentences of the `others` that it rests on."""
    if "ece" not in others:
        lead = "These rows come with no probability, so their calibration cannot be judged."
        rest = "They get no threshold, saving or slices, and count against any other verdict."
        return finding.worded(f"{lead} {rest}", lead=lead)
    own, rarer = ClaimDetails.of(finding), EventsDetails.of(others["events"])
    lead, *advice = _lead_and_advice(finding, own)
    cautions = list(_cautions(finding, own, rarer))
    told = (others["events"].value, round(rarer.expected, 1))
    untold = [c for c in own.rare_outcomes if (c.observed, round(c.expected, 1)) != told]
    sentences = [
        *([others["events"].text] if rarer.rare else []),
        lead,
        *cautions,
        *(count_in_words(count) for count in untold if count.verdict != "HOLDS"),
        *_rare_rule(finding, own),
        *unscored_rows(own.unscored),
        others["lean" if own.leans else "ece"].text,
        *advice,
    ]
    unseen = [FITTED] if finding.unseen else []
    return finding.worded(" ".join(sentences), unseen=unseen, lead=sentences[0], cautions=cautions)


def ruling(scope: Group, *, brief: bool = False) -> Ruling:
    """Return the verdict and the test of perfect calibration; if brief, only what went wrong."""
    head, departure = scope["calibration"], scope.get("departure")
    own = ClaimDetails.of(head)
    rest = [head.text.removeprefix(own.lead).strip()]
    if together := " ".join(own.cautions):
        before, _, after = rest[0].partition(together)
        rest = [f"{before}{together}", after.strip()]
    if brief:
        rest = rest[:1] if together or departure is None else []
        if departure is not None and departure.verdict == "FAILS":
            rest.append(departure.text.partition(". ")[2])
    elif departure is not None:
        rest.append(departure.text)
    return Ruling(head.verdict or "INCONCLUSIVE", own.lead, rest, scope.title)


def _lead_and_advice(finding: Finding, own: ClaimDetails) -> Iterator[str]:
    low, high = max(own.ece_interval[0], own.lean_interval[0]), own.tightest_tolerance or 0.0
    sure, within = sureness(finding.alpha or 0), points(own.tolerance)
    supported = f"The tightest tolerance that these rows support is {at_most(high)}."
    if not own.tolerance and finding.verdict == "FAILS":
        yield "These probabilities are not perfectly calibrated."
    elif not own.tolerance:
        yield "No number of rows can show perfect calibration. This is not a pass."
        yield supported
    elif finding.verdict == "HOLDS":
        yield f"These probabilities are honest to within {within} on average."
        yield f"The true ECE is at most {at_most(high)}, {sure}."
    elif low > own.tolerance:
        are = "lean, and are" if own.leans else "are"
        yield f"These probabilities {are} off by more than {within} on average."
        yield f"The true ECE is at least {at_least(low)}, {sure}."
    elif finding.verdict == "FAILS":
        yield f"These probabilities are off by a factor of more than {own.factor:g}."
    elif finding.unseen:
        yield "These rows cannot show that the probabilities are honest. This is not a pass."
        yield FITTED
    else:
        how = f"to within {within}" if high > own.tolerance else "about a rare outcome"
        yield (
            f"{counted(finding.n, 'row')} cannot show whether these probabilities are honest "
            f"{how}. This is not a pass."
        )
        yield supported
        yield _next_step(finding.rows_needed, own) if finding.rows_needed else FILL_IN


def _next_step(rows: int, own: ClaimDetails) -> str:
    about = f"{about_rows(rows, grouped=own.grouped)} would settle it"
    if own.assumed_ece == 0 or own.assumed_ratio == 1:
        return f"{about} if the model is in truth perfect."
    if own.assumed_ece is None:
        return f"{about} if the true count is {own.assumed_ratio:.2g} times the expected."
    if own.may_be_perfect and rows == own.rows_if_perfect:
        return f"{about}."
    perfect = f" ({own.rows_if_perfect:,} if it is 0)" if own.may_be_perfect else ""
    side = "low" if own.assumed_ece < own.tolerance else "high"
    return f"{about} if the true ECE is as {side} as {figure(own.assumed_ece)}{perfect}."


def _rare_rule(finding: Finding, own: ClaimDetails) -> Iterator[str]:
    """Say what the rule for rare outcomes found, where that bears on the verdict."""
    factor = f"a factor of {own.factor or 1:g}"
    if own.rare_outcomes and finding.verdict == "HOLDS":
        if any(count.is_flawless for count in own.rare_outcomes):
            yield f"The rows show that the model errs on under {NEVER:.1%} of such rows."
        else:
            yield f"The rare outcome's true count is within {factor} of the expected one."
    within = (own.tightest_tolerance or 0) <= own.tolerance
    if within and own.rare_outcomes and finding.verdict == "INCONCLUSIVE" and not finding.unseen:
        yield (
            f"So rare a count must be shown to be within {factor} of the one expected, unless you "
            "give a tolerance that suits it."
        )


def _cautions(finding: Finding, own: ClaimDetails, rarer: EventsDetails) -> Iterator[str]:
    if own.tolerance_above_base_rate:
        rate, yes_no = rarer.base_rate, finding.scope["type"] == "noul"
        fix = f"; try a tolerance of {rate / 4:.1g}, with equal-count bins" if rate >= 4e-4 else ""
        blind = "that rules it out every time" if yes_no else "that is always certain"
        if rarer.subject == RIGHT_ANSWERS:
            blind = "that always says 0"
        yield (
            f"Beware: the tolerance is above the base rate of {rarer.subject} ({percent(rate)}), "
            f"so a model {blind} would be within it too{fix}."
        )
    if own.grid is not None and own.grid / 2 >= 0.4 * own.tolerance and own.grid >= 0.05:
        yield (
            f"Rounding to {own.grid:g} can alone put them off by {own.grid / 2:g}. The perfect "
            "model below is allowed that; this verdict is on the numbers as stated."
        )
