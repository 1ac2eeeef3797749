"""What a policy holds, in a sentence."""

from trueplumb.calibration.findings.policy import PolicyDetails, Rule
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import listed, quoted
from trueplumb.policy import FLAG_ENDS, decides_by, is_set, sets_of
from trueplumb.stats.recalibration.cross_fit import name_of

_RATES = {"min_precision": "precision", "min_recall": "recall", "max_fpr": "false positives"}


def worded_policy(finding: Finding) -> Finding:
    """List the ways to decide and, of several, name the one that says whether to act."""
    rule = PolicyDetails.of(finding).rule
    subject = f"{'yes/no' if rule['type'] == 'noul' else rule['type']} questions"
    subject = quoted(rule["label"]) if "label" in rule else subject
    ways, leader = _ways(rule), decides_by(rule)
    held = [f"a recalibration ({name_of(rule['map'])})" if rule["map"] else "no recalibration"]
    held += [*ways.values(), *(["prediction sets"] if sets_of(rule) else [])]
    ending = "."
    if leader not in ways:
        held.append("no threshold")
        ending = ", so it never says to act."
    elif len(ways) > 1:
        ending = f". Its `answer` and `act` follow {ways[leader]}."
        if "flag" in ways and leader != "flag":
            ending += " For the promises about flagging, read `flag`."
    elif is_set(rule["threshold"]) and leader == "flag":
        ending = ". It does not apply the cascade's threshold, since a promise takes priority."
    comma = "," if len(held) > 2 else ""
    text = f"For {subject} it holds {listed(held[:-1])}{comma} and {held[-1]}{ending}"
    return finding.worded(text)


def _ways(rule: Rule) -> dict[str, str]:
    by = rule.get("per", {}).get("by")
    each = f" for each {'class' if by is None else quoted(by)}" if "per" in rule else ""
    ways = {}
    if is_set(rule["threshold"]) and rule["max_error"] is not None:
        ways["threshold"] = f"a guaranteed threshold{each}" if each else "the guaranteed threshold"
    elif is_set(rule["threshold"]) and decides_by(rule) == "threshold":
        ways["threshold"] = "the cascade's threshold, which promises no error rate"
    if (flag := rule.get("flag")) and any(is_set(flag[end]) for end in FLAG_ENDS):
        rates = " and ".join(name for key, name in _RATES.items() if flag[key] is not None)
        ways["flag"] = f"the flag for {rates}{each}"
    if costs := rule.get("costs"):
        escalates = "" if costs["escalate_above"] is None else " or an escalation"
        ways["costs"] = f"the decision of least expected cost{escalates}"
    return ways
