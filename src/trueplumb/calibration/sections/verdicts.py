"""The verdicts on all the rows and on each slice: sentences, rulings and tables."""

from collections.abc import Iterator, Sequence

from trueplumb.calibration.findings.figures import ClaimDetails, EventsDetails
from trueplumb.calibration.sections.phrases import FILL_IN, Group, about_rows, joined, unscored_rows
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.claim import NEVER, RIGHT_ANSWERS
from trueplumb.metrics.sections.figures import count_in_words, observed, small_percent
from trueplumb.phrases import at_least, at_most, counted, figure, percent, points, sureness
from trueplumb.report.sections import Ruling


def events(finding: Finding) -> Finding:
    """Say how often the rarer outcome came."""
    rarer = EventsDetails.of(finding)
    came = observed(rarer.subject, finding.value or 0, rarer.expected, rarer.out_of)
    low, high = (
        small_percent(n / rarer.out_of) if rarer.out_of else f"{n:,}" for n in rarer.perfect
    )
    return finding.worded(f"{came} ({low} to {high} for a perfect model).")


def calibration(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Give the verdict on all the rows, with the sentences of the `findings` that it rests on."""
    others = {f.id: f for f in findings if f.scope == finding.scope}
    claim, rarer = ClaimDetails.of(finding), EventsDetails.of(others["events"])
    lead, *advice = _lead_and_advice(finding, claim)
    # Shares of samples lie on a grid without having been rounded to it.
    sampler = others.get("sampler")
    cautions = list(_cautions(finding, claim.changed(grid=None) if sampler else claim, rarer))
    cautions += [sampler.text] if sampler and finding.verdict != "HOLDS" else []
    told = (round(others["events"].value or 0, 1), round(rarer.expected, 1))
    untold = [
        c for c in claim.rare_outcomes if (round(c.observed, 1), round(c.expected, 1)) != told
    ]
    sentences = [
        *([others["events"].text] if rarer.rare else []),
        lead,
        *cautions,
        *(count_in_words(count) for count in untold if count.verdict != "HOLDS"),
        *(_rare_rule(finding, claim) if claim.rare_outcomes else []),
        *unscored_rows(claim.unscored),
        others["lean" if claim.leans else "ece"].text,
        *advice,
    ]
    return joined(finding, sentences, cautions=cautions)


def ruling(scope: Group, *, brief: bool = False) -> Ruling:
    """Return the verdict and the test of perfect calibration; if brief, only what went wrong."""
    head, departure = scope["calibration"], scope.get("departure")
    claim = ClaimDetails.of(head)
    rest = [head.text.removeprefix(claim.lead).strip()]
    if together := " ".join(claim.cautions):
        before, _, after = rest[0].partition(together)
        rest = [f"{before}{together}", after.strip()]
    if brief:
        rest = rest[:1] if together or departure is None else []
        if departure is not None and departure.verdict == "FAILS":
            rest.append(departure.text.partition(". ")[2])
    elif departure is not None:
        rest.append(departure.text)
    return Ruling(head.verdict or "INCONCLUSIVE", claim.lead, rest, scope.title)


def _lead_and_advice(finding: Finding, claim: ClaimDetails) -> Iterator[str]:
    low, high = max(claim.ece_interval[0], claim.lean_interval[0]), claim.tightest_tolerance or 0.0
    sure, within = sureness(finding.alpha or 0), points(claim.tolerance)
    supported = f"The tightest tolerance that these rows support is {at_most(high)}."
    if not claim.tolerance and finding.verdict == "FAILS":
        yield "These probabilities are not perfectly calibrated."
    elif not claim.tolerance:
        yield "No number of rows can show perfect calibration. This is not a pass."
        yield supported
    elif finding.verdict == "HOLDS":
        yield f"These probabilities are honest to within {within} on average."
        yield f"The true ECE is at most {at_most(high)}, {sure}."
    elif low > claim.tolerance:
        are = "lean, and are" if claim.leans else "are"
        yield f"These probabilities {are} off by more than {within} on average."
        yield f"The true ECE is at least {at_least(low)}, {sure}."
    elif finding.verdict == "FAILS":
        yield f"These probabilities are off by a factor of more than {claim.factor:g}."
    elif finding.unseen:
        yield "These rows cannot show that the probabilities are honest. This is not a pass."
        yield from finding.unseen
    else:
        how = f"to within {within}" if high > claim.tolerance else "about a rare outcome"
        yield (
            f"{counted(finding.n, 'row')} cannot show whether these probabilities are honest "
            f"{how}. This is not a pass."
        )
        yield supported
        yield _next_step(finding.rows_needed, claim) if finding.rows_needed else FILL_IN


def _next_step(rows: int, claim: ClaimDetails) -> str:
    about = f"{about_rows(rows, grouped=claim.grouped)} would settle it"
    if claim.assumed_ece == 0 or claim.assumed_ratio == 1:
        return f"{about} if the model is in truth perfect."
    if claim.assumed_ece is None:
        return f"{about} if the true count is {claim.assumed_ratio:.2g} times the expected."
    if claim.may_be_perfect and rows == claim.rows_if_perfect:
        return f"{about}."
    perfect = f" ({claim.rows_if_perfect:,} if it is 0)" if claim.may_be_perfect else ""
    side = "low" if claim.assumed_ece < claim.tolerance else "high"
    return f"{about} if the true ECE is as {side} as {figure(claim.assumed_ece)}{perfect}."


def _rare_rule(finding: Finding, claim: ClaimDetails) -> Iterator[str]:
    """Say what the rule for rare outcomes found, where that bears on the verdict."""
    factor = f"a factor of {claim.factor or 1:g}"
    within = (claim.tightest_tolerance or 0) <= claim.tolerance
    if finding.verdict == "HOLDS" and any(count.is_flawless for count in claim.rare_outcomes):
        yield f"The rows show that the model errs on under {NEVER:.1%} of such rows."
    elif finding.verdict == "HOLDS":
        yield f"The rare outcome's true count is within {factor} of the expected one."
    elif within and finding.verdict == "INCONCLUSIVE" and not finding.unseen:
        yield (
            f"So rare a count must be shown to be within {factor} of the one expected, unless you "
            "give a tolerance that suits it."
        )


def _cautions(finding: Finding, claim: ClaimDetails, rarer: EventsDetails) -> Iterator[str]:
    if claim.tolerance_above_base_rate:
        rate, yes_no = rarer.base_rate, finding.scope["type"] == "noul"
        fix = f"; try a tolerance of {rate / 4:.1g}, with equal-count bins" if rate >= 4e-4 else ""
        blind = "that rules it out every time" if yes_no else "that is always certain"
        if rarer.subject == RIGHT_ANSWERS:
            blind = "that always says 0"
        yield (
            f"Beware: the tolerance is above the base rate of {rarer.subject} ({percent(rate)}), "
            f"so a model {blind} would be within it too{fix}."
        )
    if claim.grid is not None and claim.grid / 2 >= 0.4 * claim.tolerance and claim.grid >= 0.05:
        yield (
            f"Rounding to {claim.grid:g} can alone put them off by {claim.grid / 2:g}. The perfect "
            "model below is allowed that; this verdict is on the numbers as stated."
        )
