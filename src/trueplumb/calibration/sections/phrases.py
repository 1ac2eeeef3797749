"""What several parts of the report say alike, and how they group findings."""

from collections.abc import Mapping, Sequence

import numpy as np

from trueplumb.calibration.findings import SliceName
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import Overlap
from trueplumb.phrases import counted, listed, quoted, short_name
from trueplumb.report.sections import Heading

FILL_IN = "Give every labelled row a prediction, and run again."
FRESH_ROWS = "Check the policy on rows that did not make it."
FITTED = f"These rows fitted the policy's recalibration. {FRESH_ROWS}"
_TYPES = {"choice": "Choice", "noul": "Yes/no", "score": "Ordered levels"}


class Group(dict[str, Finding]):
    """The findings of one model, question type and kind, by their id."""

    title: str | None = None

    def heading(self, text: str) -> Heading:
        """Return a heading that says whose it is."""
        return Heading(f"{text}: {self.title}" if self.title else text)


def by_scope(findings: Sequence[Finding]) -> list[Group]:
    """Group the findings that are about all the rows of a scope."""
    groups: dict[tuple[str, ...], Group] = {}
    for finding in findings:
        if "type" in finding.scope and finding.scope.keys() <= {"type", "kind", "model"}:
            groups.setdefault(tuple(finding.scope.values()), Group())[finding.id] = finding
    for group in groups.values():
        group.title = scope_title(group["calibration"].scope, findings)
    return list(groups.values())


def scope_title(scope: Mapping[str, str], findings: Sequence[Finding]) -> str | None:
    """Name a scope by what sets it apart from the others, as in "Yes/no"; None if it is alone."""
    parts = [short_name(scope["model"], 40)] if "model" in scope else []
    if len({f.scope["type"] for f in findings if "type" in f.scope}) > 1 or "kind" in scope:
        kind = f" ({scope['kind'].replace('_', ' ')})" if "kind" in scope else ""
        parts.append(_TYPES[scope["type"]] + kind)
    return ", ".join(parts) or None


def about_rows(rows: int, *, grouped: bool) -> str:
    """Begin the advice to get so many rows."""
    return f"About {rows:,} rows{', in more groups of this size,' if grouped else ''}"


def unscored_rows(count: int) -> list[str]:
    """Say how rows with no usable prediction count, if there are any."""
    rows = counted(count, "labelled row")
    said = f"For a pass, the {rows} with no usable prediction must be taken as sure and wrong."
    return [said] if count else []


def where(slices: Sequence[SliceName]) -> str:
    """Name slices, as in 'language is "de"'."""
    return listed(dict.fromkeys(f"{own.by} is {quoted(own.slice)}" for own in slices))


def no_rows(empty: Sequence[SliceName]) -> str:
    """Say that nothing is known of some slices."""
    return f"No row has a usable prediction where {where(empty)}."


def reuse_warning(overlap: Overlap) -> str:
    """Warn that the rows that made a policy are among those that check it."""
    if overlap == "all":
        return "Beware: these are the very rows that made the policy, so this is no fresh check."
    return (
        f"Beware: about {overlap:.0%} of the rows that made the policy are among these, so this is "
        "no fresh check. Leave them out."
    )


def acted_on(scope: Mapping[str, str], threshold: float, recalibrated: bool = False) -> str:
    """Say which rows a threshold acts on."""
    whose = "the stated P(yes) or P(no)" if scope["type"] == "noul" else "the stated confidence"
    whose = "the answer's recalibrated probability" if recalibrated else whose
    return f"{whose} is {np.format_float_positional(threshold, trim='-')} or more"
