"""A policy for production: make one from a report, save it, and read one back."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from trueplumb import __version__, policy
from trueplumb.calibration.findings import PolicyDetails
from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.spelling import named


def policy_of(report: Iterable[Finding]) -> policy.Policy:
    """Return the policy that a report advises: its recalibration and its threshold, if any.

    Raises:
        TrueplumbError: The report holds no advice, or is about several models.
    """
    rules = [PolicyDetails.of(finding).rule for finding in report if finding.id == "policy"]
    if not rules:
        raise UsageError(
            "There is no policy to make. It comes from one model's probabilities, measured with "
            "a largest error, costs or recalibration, and not from the check of another policy."
        )
    if len({rule["type"] for rule in rules}) < len(rules):
        raise UsageError(
            "A policy is for one model and one kind of probability. Measure one at a time."
        )
    return policy.Policy({"format": policy.FORMAT, "trueplumb": __version__, "rules": rules})


def save_policy(findings: Sequence[Finding], path: Path) -> str:
    """Write a run's policy and say so, unless that would take a threshold out of production."""
    text, replaces = policy_of(findings).to_json(), path.exists()
    if replaces and _has_threshold(path.read_bytes()) and not _has_threshold(text):
        raise TrueplumbError(
            f"{path}: it holds a threshold and the new policy holds none, so it was left as it is. "
            "Delete it first, or name another file."
        )
    write_whole(path, text.encode())
    holds = " ".join(finding.text for finding in findings if finding.id == "policy")
    return f"Policy: {path}{' (replaced)' if replaces else ''}. {holds}"


def _has_threshold(text: str | bytes) -> bool:
    return bool(text) and any(rule["threshold"] is not None for rule in json.loads(text)["rules"])


def read_policy(given: object) -> policy.Policy:
    """Read a policy's file, or take one that the library was given."""
    if isinstance(given, policy.Policy):
        return given
    if not isinstance(given, str):
        raise UsageError(
            f"{named('policy')} takes a policy, such as trueplumb.policy.load(path) returns."
        )
    try:
        return policy.load(given)
    except OSError as error:
        raise InputError(
            f"{given}: it cannot be read ({error.strerror}). Check the path."
        ) from None
    except ValueError as error:
        raise InputError(str(error)) from None
