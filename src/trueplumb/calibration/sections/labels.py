"""The report on multi-label rows. Each label is worded and laid out as a report of its own is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from trueplumb.calibration.findings.costs import CascadeDetails
from trueplumb.calibration.findings.figures import (
    ClaimDetails,
    EventsDetails,
    RecalibrationDetails,
)
from trueplumb.calibration.findings.labels import ALL_LABELS, LABEL, LabelsDetails
from trueplumb.calibration.sections import figures
from trueplumb.calibration.sections.phrases import Group, by_scope, joined
from trueplumb.calibration.sections.threshold import typed
from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics.findings import RowsDetails
from trueplumb.metrics.sections.figures import floor_of
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    figure,
    listed,
    percent,
    points,
    quoted,
    short_name,
)
from trueplumb.report.sections import (
    Document,
    Heading,
    Mark,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Spans,
    Table,
    Tone,
    lead_and_rest,
)
from trueplumb.spelling import named, reader

_ON_SCREEN, _IN_FULL, _PLOTTED, _WARNINGS_SHOWN = 8, 12, 25, 3
_CLAIMS = {
    "threshold": "The limit on errors",
    "precision": "The promise on precision",
    "recall": "The promise on recall",
    "fpr": "The promise on false positives",
    "sets": "The promise on coverage",
    "min_accuracy": "The least accuracy",
    "min_auroc": "The least AUROC",
    "slices": "Honesty in every slice by {by}",
    "no_worse": 'The claim "{new} is no worse than {old}"',
}
_ADVICE = {"cascade": "Cheapest to act from", "unlabelled": "Automated"}
_HAS_A_THRESHOLD = ("threshold", "precision", "recall", "fpr")
_TONES: dict[str, Tone] = {"FAILS": "alert", "INCONCLUSIVE": "open", "HOLDS": "good"}

_Word = Callable[[Iterable[Finding]], list[Finding]]
_LayOut = Callable[[Sequence[Finding]], Document]


def are_in(findings: Sequence[Finding]) -> bool:
    """Say whether these are the findings of multi-label rows."""
    return any(ALL_LABELS in finding.scope for finding in findings)


def _apart(findings: Sequence[Finding]) -> dict[str | None, list[Finding]]:
    """Gather each label's findings as if they were alone; those of no label come under None."""
    own: dict[str | None, list[Finding]] = {}
    for finding in findings:
        scope = {key: value for key, value in finding.scope.items() if key != LABEL}
        own.setdefault(finding.scope.get(LABEL), []).append(
            finding.model_copy(update={"scope": scope})
        )
    return own


def worded(findings: Sequence[Finding], word: _Word) -> list[Finding]:
    """Word each label's findings, and then the verdicts on all, which quote the worst label's."""
    plain = [finding for finding in findings if ALL_LABELS not in finding.scope]
    said = {label: iter(word(own)) for label, own in _apart(plain).items()}
    plain = [next(said[f.scope.get(LABEL)]).model_copy(update={"scope": f.scope}) for f in plain]
    plain = [
        _naming(f) if (f.gates or f.id == "calibration") and LABEL in f.scope else f for f in plain
    ]
    return [*(_summary(f, plain) for f in findings if ALL_LABELS in f.scope), *plain]


def _naming(finding: Finding) -> Finding:
    """Begin with the label, since verdicts are also listed on their own."""
    start, lead = f"For {quoted(finding.scope[LABEL])}: ", Captions.of(finding).lead
    return finding.worded(start + finding.text, **({"lead": start + lead} if lead else {}))


def _parts(summary: Finding, findings: Sequence[Finding]) -> dict[str, Finding]:
    """Return each label's finding of the claim that a summary rules on."""
    scope = {key: value for key, value in summary.scope.items() if key != ALL_LABELS}
    return {
        f.scope[LABEL]: f
        for f in findings
        if f.id == summary.id
        and LABEL in f.scope
        and scope == {key: value for key, value in f.scope.items() if key not in (LABEL, "type")}
    }


def _summary(finding: Finding, findings: Sequence[Finding]) -> Finding:
    tally, parts = LabelsDetails.of(finding), _parts(finding, findings)
    every, faulty = counted(len(parts), "label"), tally.failing or tally.undecided
    some = f"{len(faulty):,} of {every}"
    names = listed(map(quoted, faulty), most=4)
    if finding.id == "calibration":
        tolerance = ClaimDetails.of(next(iter(parts.values()))).tolerance
        lead = {
            "FAILS": f"For {some}, the probabilities are not honest: {names}.",
            "HOLDS": f"For each of {every}, the probabilities are honest to within "
            f"{points(tolerance)} on average.",
            "INCONCLUSIVE": f"For {some}, the rows cannot show whether the probabilities are "
            "honest. This is not a pass.",
        }[finding.verdict or ""]
    else:
        claim = _CLAIMS.get(finding.id, f"The claim {quoted(finding.id)}").format_map(finding.scope)
        lead = {
            "FAILS": f"{claim} fails for {some}: {names}.",
            "HOLDS": f"{claim} holds for all {every} together.",
            "INCONCLUSIVE": f"{claim} is not shown for {some}: {names}. This is not a pass.",
        }[finding.verdict or ""]
    gaps = []
    if tally.unmeasured:
        gaps.append(
            f"No row has both a mark and a probability for "
            f"{listed(map(quoted, tally.unmeasured), most=4)}. Add them, or choose the other "
            f"labels with {named('classes')}."
        )
        lead = lead if faulty else "Not every label could be measured. This is not a pass."
    rest = [parts[label].text for label in (faulty or tally.holding)[:1]]
    if finding.verdict == "HOLDS" and finding.id == "calibration":
        widest = max(part.interval[1] for part in parts.values() if part.interval)
        rest = [f"No label's true ECE is above {at_most(widest)}."]
    worded = joined(finding, [lead, *gaps, *rest])
    return worded.worded(worded.text, unseen=gaps)


def document(findings: Sequence[Finding], lay_out: _LayOut) -> Document:
    """Lay out the verdicts on all the labels, a line for each, and the worst of them in full."""
    summaries = [finding for finding in findings if ALL_LABELS in finding.scope]
    rows = next(finding for finding in findings if finding.id == "rows")
    read, own = RowsDetails.of(rows), _apart(findings)
    # A comparison's verdicts come first, since only they gate.
    rulings = [_ruling(f) for f in sorted(summaries, key=lambda f: not f.gates)]
    order = _worst_first(summaries)
    quiet = rows.worded("", notes=[], set_aside=0, set_aside_rows=[])
    full = {label: lay_out([*own[label], quiet]) for label in order[:_IN_FULL]}
    groups = {label: by_scope(own[label]) for label in order}
    claims = {_heading(f): _parts(f, findings) for f in summaries if f.id != "calibration"}
    for id_, title in _ADVICE.items():
        if advised := {
            f.scope[LABEL]: f for f in findings if f.id == id_ and "model" not in f.scope
        }:
            claims[title] = advised
    scored = f"{counted(int(rows.value or 0), 'row')} scored. {read.read_as}"
    notes = [*_advice(findings), *read.notes, *_warnings(groups)]
    hidden = [f"The report has {counted(len(order) - _ON_SCREEN, 'more label')}."]
    screen: list[ScreenSection] = [
        *rulings,
        _table({label: groups[label] for label in order[:_ON_SCREEN]}, claims, brief=True),
        Notes([*hidden[: len(order) > _ON_SCREEN], scored, *set_aside_notes(rows), *notes]),
    ]
    page: list[Section] = [*rulings]
    if notes := [*set_aside_notes(rows, most=0), *notes]:
        page.append(Notes(notes))
    page += [Heading("Each label"), Paragraph(_corrected(len(order)))]
    page += [Plots([_plot(groups)]), _table(groups, claims, brief=False)]
    for label, report in full.items():
        # Each report ends with the same guide: a heading and its notes.
        page += [Heading(f"Label {quoted(label)}"), *map(_under_a_label, report.page[:-2])]
    if others := order[_IN_FULL:]:
        said = [[label, f.verdict or "", f.text] for label in others for f in own[label] if f.gates]
        page += [Heading("The other labels"), Paragraph(_one_in_full())]
        page.append(Table(["Label", "Verdict", "Why"], said, folded="Their verdicts in words"))
    page += [*set_aside_table(rows), *next(iter(full.values())).page[-2:]]
    compared = any(finding.id == "difference" for finding in findings)
    return Document(
        f"{'Comparison' if compared else 'Calibration'} of {read.source}", scored, screen, page
    )


def _ruling(summary: Finding) -> Ruling:
    title = short_name(summary.scope["model"], 40) if "model" in summary.scope else None
    return Ruling(summary.verdict or "INCONCLUSIVE", *lead_and_rest(summary), title)


def _worst_first(summaries: Sequence[Finding]) -> list[str]:
    tallies = [LabelsDetails.of(f) for f in sorted(summaries, key=lambda f: not f.gates)]
    tiers = zip(*((t.failing, t.undecided, t.holding) for t in tallies), strict=True)
    return list(dict.fromkeys(label for tier in tiers for labels in tier for label in labels))


def _heading(summary: Finding) -> str:
    """Title a claim's column. Those of several models share one."""
    words = {"threshold": "Error limit", "fpr": "FPR", "min_auroc": "Least AUROC"}
    title = words.get(
        summary.id, summary.id.replace("min_", "least ").replace("_", " ").capitalize()
    )
    whose = summary.scope.get("new") or summary.scope.get("model")
    title = f"By {summary.scope['by']}" if summary.id == "slices" else title
    return f"{title}, {short_name(whose, 12)}" if whose else title


def _table(
    groups: dict[str, list[Group]], claims: dict[str, dict[str, Finding]], *, brief: bool
) -> Table:
    """Give a line to each label and model. On the screen, claims take the place of figures."""
    lines = []
    for label, group in _lines(groups):
        head, ece = group["calibration"], group["ece"]
        low, high = head.interval or (0.0, 1.0)
        events, auroc = group["events"], group["auroc"].value
        rarer, count = EventsDetails.of(events), events.value or 0
        is_yes = rarer.subject == quoted(label)
        came, expected = (
            (count, rarer.expected) if is_yes else (head.n - count, head.n - rarer.expected)
        )
        name = short_name(label, 24) if brief else label
        cells = {
            "Label": f"{name}, {group.title}" if group.title else name,
            "Calibration": head.verdict or "",
            "Rows": None if brief else f"{head.n:,}",
            "Yes (expected)": f"{came:,.0f} ({expected:,.0f})",
            "ECE (perfect)": f"{figure(ece.value or 0)} ({figure(floor_of(ece).mean)})",
            "True ECE": f"{at_least(low)} to {at_most(high)}",
            "AUROC": "none" if auroc is None else figure(auroc),
        }
        if brief and claims:
            cells |= dict.fromkeys(("True ECE", "AUROC", "Yes (expected)"))
        cells |= {title: _cell(parts.get(label)) for title, parts in claims.items()}
        lines.append({title: cell for title, cell in cells.items() if cell is not None})
    numeric = range(2, len(lines[0]) - len(claims))
    return Table(list(lines[0]), [list(line.values()) for line in lines], numeric=set(numeric))


def _lines(groups: dict[str, list[Group]]) -> list[tuple[str, Group]]:
    return [(label, group) for label, own in groups.items() for group in own]


def _cell(finding: Finding | None) -> str:
    if finding is None:
        return ""
    if finding.id == "cascade":
        return "never" if (cut := CascadeDetails.of(finding).cut) is None else typed(cut)
    if finding.id == "unlabelled":
        return "none" if finding.value is None else percent(finding.value)
    if finding.id in _HAS_A_THRESHOLD and finding.value is not None:
        return f"{finding.verdict} at {typed(finding.value)}"
    return finding.verdict or ""


def _plot(groups: dict[str, list[Group]]) -> Plot:
    shown = _lines(groups)[:_PLOTTED][::-1]
    heads = [group["calibration"] for _, group in shown]
    tolerance, layers = ClaimDetails.of(heads[0]).tolerance, []
    for verdict, tone in _TONES.items():
        own = [
            (at, f.value or 0, *(f.interval or (0, 1)))
            for at, f in enumerate(heads)
            if f.verdict == verdict
        ]
        layers += [Spans(verdict, tone, *zip(*own, strict=True))] if own else []
    widest = max(tolerance, *(max(f.value or 0, *(f.interval or (0,))) for f in heads))
    return Plot(
        "ECE of each label",
        "Each line is the range of a label's true ECE. A rare label must also come about as often "
        "as expected.",
        "ECE",
        "",
        [*layers, Mark("Tolerance", "plain", tolerance)],
        (0, 1.05 * widest),
        (-0.5, len(shown) - 0.5),
        y_ticks=[short_name(f"{label}, {g.title}" if g.title else label, 24) for label, g in shown],
    )


def _advice(findings: Sequence[Finding]) -> list[str]:
    sought = (finding for finding in findings if finding.id == "recalibration")
    helped = [f.scope[LABEL] for f in sought if RecalibrationDetails.of(f).recommended]
    if not (names := [*map(quoted, dict.fromkeys(helped))]):
        return []
    keeper = "policy_of(report)" if reader()[0] == "library" else named("save_policy")
    return [f"Recalibration would help {listed(names, most=3)}. Keep it with {keeper}."]


def _warnings(groups: dict[str, list[Group]]) -> list[str]:
    """Give the first few cautions about the figures, but for those on rounding."""
    whose: dict[str, list[str]] = {}
    for label, own in groups.items():
        rounding = tuple(group["rounding"].text for group in own)
        for note in (note for note in figures.warnings(own) if not note.endswith(rounding)):
            whose.setdefault(note, []).append(quoted(label))
    return [
        note if len(labels) == len(groups) else f"For {listed(labels, most=3)}: {note}"
        for note, labels in list(whose.items())[:_WARNINGS_SHOWN]
    ]


def _under_a_label(section: Section) -> Section:
    return replace(section, minor=True) if isinstance(section, Heading) else section


def _corrected(labels: int) -> str:
    return (
        f"Verdicts, ranges and promises allow for all {labels:,} labels being tested. A label is "
        "answered yes where its probability is 0.5 or more."
    )


def _one_in_full() -> str:
    return (
        f"For the plots and figures of one of these, run again with {named('positive', 'LABEL')}."
    )
