"""What several parts of the report say alike, and how they group findings."""

from collections.abc import Iterable, Mapping, Sequence

from trueplumb.calibration.findings.slices import Gaps, SliceName
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, listed, quoted, short_name
from trueplumb.report.sections import Heading
from trueplumb.spelling import named

FILL_IN = "Give every labelled row a prediction, and run again."
FRESH_ROWS = "Check the policy on rows that did not make it."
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
        if "type" in finding.scope and finding.scope.keys() <= {"type", "kind", "model", "label"}:
            groups.setdefault(tuple(finding.scope.values()), Group())[finding.id] = finding
    for group in groups.values():
        group.title = scope_title(group["calibration"].scope, findings)
    return list(groups.values())


def scope_title(scope: Mapping[str, str], findings: Sequence[Finding]) -> str | None:
    """Name a scope by what sets it apart from the others, as in "Yes/no"; None if it is alone."""
    parts = [short_name(scope[key], 40) for key in ("label", "model") if key in scope]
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
    return listed(dict.fromkeys(f"{part.by} is {quoted(part.slice)}" for part in slices))


def gaps_in_words(finding: Finding) -> Finding:
    """Put a sentence in the place of each key in `unseen`."""
    gaps = Gaps.of(finding)
    sentences = {
        "empty": f"No row has a usable prediction where {where(gaps.empty)}.",
        "fitted": f"These rows fitted the policy's recalibration. {FRESH_ROWS}",
        "no_distribution": "Sets need every class's probability, and these rows do not give it.",
        "other_options": "A promise for each class needs the same classes on every row.",
        "outside": "Some true labels are none of the model's classes, so no set can hold them.",
        "reused": "These rows made the policy.",
        "no_probability": "The new model gives no probability on rows where the old one does.",
        "unsliced": f"Its promise is for each slice, so add {named('by', gaps.unsliced)}.",
        "unlike": f"The runs are not sliced alike by {listed(gaps.unsliced)}. Give each the same "
        f"{named('by')}.",
    }
    return finding.worded("", unseen=[sentences[key] for key in finding.unseen])


def joined(finding: Finding, sentences: Iterable[str], **more: list[str]) -> Finding:
    """Word a finding whose first sentence is its `lead`."""
    lead, *rest = sentences
    return finding.worded(" ".join([lead, *rest]), unseen=None, lead=lead, **more)
