"""The parts of the claim that probabilities are honest, in words."""

from typing import Any

from trueplumb.metrics.claim import MISTAKES, NEVER, RIGHT_ANSWERS, Claim, Count
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import counted


def observed(name: str, times: int) -> str:
    """Say how often an outcome came."""
    if name in (MISTAKES, RIGHT_ANSWERS):
        return f"The model made {counted(times, name.removesuffix('s'))}"
    return f"The outcome {name} was observed {counted(times, 'time')}"


def count_in_words(count: Count) -> str:
    """Set a rare outcome's count beside the one that was expected."""
    return f"{observed(count.name, count.observed)}, against {count.expected:,.1f} expected."


def rare_rule(scope: Scope, claim: Claim) -> list[str]:
    """Say what the rule for rare outcomes found, where that bears on the verdict."""
    factor = f"a factor of {scope.settings.factor or 1:g}"
    if claim.counts and claim.verdict == "HOLDS":
        if any(count.is_flawless for count in claim.counts):
            return [f"The rows show that the model errs on under {NEVER:.1%} of such rows."]
        return [f"The rare outcome's true count is within {factor} of the expected one."]
    within = claim.interval[1] <= scope.settings.tolerance
    if within and claim.verdict == "INCONCLUSIVE" and not claim.unseen:
        return [
            f"So rare a count must be shown to be within {factor} of the one expected, unless you "
            "give a tolerance that suits it."
        ]
    return []


def unscored_rows(count: int) -> list[str]:
    """Say how rows with no usable prediction count, if there are any."""
    rows = counted(count, "labelled row")
    said = f"For a pass, the {rows} with no usable prediction must be taken as sure and wrong."
    return [said] if count else []


def details_of(scope: Scope, claim: Claim) -> dict[str, Any]:
    """Return the numbers of those parts of the claim that these rows have."""
    details: dict[str, Any] = {"unscored": claim.unscored} if claim.unscored else {}
    if claim.counts:
        details["factor"] = scope.settings.factor
        details["rare_outcomes"] = [count._asdict() for count in claim.counts]
    return details
