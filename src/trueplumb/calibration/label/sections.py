"""A labelling loop's report: each finding's words, and the picture of the bounds closing in."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from trueplumb.calibration.findings.promises import RATES, RateDetails
from trueplumb.calibration.findings.slices import SlicesDetails
from trueplumb.calibration.findings.threshold import ThresholdDetails
from trueplumb.calibration.label.findings import (
    HonestyDetails,
    LoopDetails,
    SearchDetails,
    ShareDetails,
    Traced,
)
from trueplumb.calibration.label.loop import FIRST_LABELS
from trueplumb.calibration.sections.phrases import gaps_in_words, joined
from trueplumb.calibration.sections.policy import worded_policy
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import RowsDetails
from trueplumb.metrics.sections.rows import rows, set_aside_notes, set_aside_table
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    exact_percent,
    figure,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.report.sections import (
    Band,
    Document,
    Heading,
    Line,
    Notes,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Table,
    lead_and_rest,
)

_FIGURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "true_rate": "The true rate",
}
_SLICES_ON_SCREEN = 12


def _lost(finding: Finding) -> list[str]:
    lost = Traced.of(finding).lost
    counts = "counts at its" if lost == 1 else "count at their"
    said = f"{counted(lost, 'drawn row')} with no label or no prediction {counts} worst."
    return [said] if lost else []


def _too_few(finding: Finding) -> str:
    return f"{counted(finding.n, 'label')} cannot show" if finding.n else "No label shows yet"


def _calibration(finding: Finding) -> Finding:
    details, (low, high) = HonestyDetails.of(finding), finding.interval or (0.0, 1.0)
    labels, limit = counted(finding.n, "label"), f"{details.tolerance:g}"
    lead = {
        "HOLDS": f"These probabilities are honest, to within an ECE of {limit}.",
        "FAILS": "These probabilities are not honest.",
    }.get(finding.verdict or "", f"{_too_few(finding)} whether these probabilities are honest.")
    sentences = [lead, *(["This is not a pass."] if finding.verdict == "INCONCLUSIVE" else [])]
    if finding.value is not None:
        sentences.append(
            f"The true ECE is between {at_least(low)} and {at_most(high)}, against a tolerance of "
            f"{limit}. On the {labels} it is {figure(finding.value)}, which noise inflates."
        )
    if details.lean_interval and details.lean_interval[0] > details.tolerance:
        sentences.append("That is for the probability of one class: the model leans to a class.")
    is_within = high <= details.tolerance and finding.verdict == "INCONCLUSIVE"
    for rare in details.rare_outcomes:
        if rare.verdict == "FAILS" or (is_within and rare.verdict != "HOLDS"):
            which = (
                "are off by more than" if rare.verdict == "FAILS" else "are yet to be shown within"
            )
            sentences.append(
                f"The share of {rare.name} is {percent(rare.observed)} where "
                f"{percent(rare.expected)} was expected. The two {which} a factor of "
                f"{details.factor:g}."
            )
    if finding.verdict == "INCONCLUSIVE" and details.deferred:
        sentences.append(f"The first {FIRST_LABELS} labels go to the threshold.")
    elif finding.verdict == "INCONCLUSIVE" and finding.n < details.labels_if_perfect:
        sentences.append(f"A perfect model needs about {details.labels_if_perfect:,} labels.")
    return joined(finding, [*sentences, *_lost(finding)])


def _trust(finding: Finding) -> Finding:
    both = (
        f"sensitivity and specificity are at least {exact_percent(ShareDetails.of(finding).least)}"
    )
    lead = {
        "HOLDS": f"The judge's {both}.",
        "FAILS": f"It is not true that the judge's {both}.",
    }.get(finding.verdict or "", f"{_too_few(finding)} that the judge's {both}.")
    return joined(finding, [lead, *_lost(finding)])


def _share(finding: Finding) -> Finding:
    name, judged = _FIGURES[finding.id], ShareDetails.of(finding).judged_rate
    if finding.value is None:
        return finding.worded(f"{name} rests on no label yet.")
    beside = "" if judged is None else f" The judge says {percent(judged)}."
    said = (
        f"{name} is {percent(finding.value)} ({_range(finding)}), on {counted(finding.n, 'label')}."
    )
    return finding.worded(said + beside)


def _range(finding: Finding) -> str:
    low, high = finding.interval or (0.0, 1.0)
    if finding.id == "calibration":
        return f"{at_least(low)} to {at_most(high)}"
    return f"{percent_bound(low, up=False)} to {percent_bound(high, up=True)}"


def _promise(finding: Finding, promise: str, found: Iterable[str], by: Sequence[str]) -> Finding:
    promise += f", for each {' and each '.join(map(quoted, by))} too" if by else ""
    is_open = SearchDetails.of(finding).may_improve
    if finding.value is None:
        lead = f"No threshold can {'yet ' * is_open}promise {promise}."
        why = (
            "More labels may give one."
            if is_open
            else "More of these rows are unlikely to give one."
        )
        return joined(finding, [lead, *(finding.unseen or [why])])
    lead, *rest = found
    kept = f"It promises {promise}, {sureness(finding.alpha or 0)}."
    more = ["More labels may improve it."] if is_open else []
    return joined(finding, [lead, kept, *rest, *more, *_lost(finding)])


def _threshold(finding: Finding) -> Finding:
    details = ThresholdDetails.of(finding)
    found = [
        f"Act at a confidence of {finding.value} or more: that automates "
        f"{percent(details.coverage)} of the rows.",
        f"Of the {details.automated:,} labelled there, {details.errors:,} are wrong.",
    ]
    return _promise(finding, f"at most {exact_percent(details.max_error)} error", found, details.by)


def _rate(finding: Finding) -> Finding:
    details = RateDetails.of(finding)
    limit, band = exact_percent(details.limit), details.band
    promise = {
        "precision": f"a precision of at least {limit}",
        "recall": f"a recall of at least {limit}",
        "fpr": f"a false-positive rate of at most {limit}",
    }[finding.id]
    found = [
        f"Flag where the probability of {quoted(details.positive or 'yes')} is {finding.value} or "
        f"more: that is {percent(details.flagged.share if details.flagged else 0)} of the rows."
    ]
    if finding.id == "recall" and band and band.block is not None and band.reviewed:
        found.append(f"Review the {percent(band.reviewed)} of rows from there up to {band.block}.")
    return _promise(finding, promise, found, details.by)


def _slices(finding: Finding) -> Finding:
    details, failing = SlicesDetails.of(finding), int(finding.value or 0)
    open_ = details.slices - details.holding - failing
    lead = (
        f"Of {counted(details.slices, 'slice')} by {quoted(finding.scope['by'])}, the claim holds "
        f"in {details.holding:,}, fails in {failing:,} and is open in {open_:,}."
    )
    return joined(finding, [lead, *finding.unseen])


def _standing(finding: Finding) -> Finding:
    details, labels = LoopDetails.of(finding), counted(int(finding.value or 0), "label")
    lead = {
        "open": f"Keep labelling: {labels} so far." if finding.value else "Label the first rows.",
        "waiting": f"Only the {counted(details.held, 'row')} that went out can help. Label those.",
        "settled": f"It is settled, after {labels}.",
        "used_up": f"No row that could help is left, after {labels}. Start again with more rows.",
    }[details.state]
    notes = {
        f"Out to be labelled: {counted(details.held, 'row')}.": details.held
        and details.state == "open",
        f"Skipped: {details.skipped:,}. Label them, or they count at their worst.": details.skipped,
        f"Rows whose labels disagree: {details.disputed:,}. Undo each, and label it "
        "again.": details.disputed,
        f"Labels that do not count yet: {details.unused:,}. Each counts once the draw has reached "
        "its row, and the rows before it are back.": details.unused,
        f"One row is drawn from each of the {details.groups or 0:,} groups.": details.groups,
    }
    return joined(finding, [lead, *(note for note, applies in notes.items() if applies)])


_WORDING: dict[str, Callable[[Finding], Finding]] = {
    "calibration": _calibration,
    "trust": _trust,
    "threshold": _threshold,
    "slices": _slices,
    "labelling": _standing,
    "policy": worded_policy,
    "rows": rows,
    **dict.fromkeys(_FIGURES, _share),
    **dict.fromkeys(RATES, _rate),
}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Give each of the loop's findings its words, and leave any others as they are."""
    gaps = (gaps_in_words(finding) if finding.unseen else finding for finding in findings)
    return [_WORDING[own.id](own) if own.id in _WORDING else own for own in gaps]


def plots(findings: Sequence[Finding]) -> list[Plot]:
    """Draw how the bounds on all the rows have closed in, and how each threshold has moved."""
    return [plot for own in findings if "slice" not in own.scope for plot in _plot(own)]


def _plot(finding: Finding) -> Iterator[Plot]:
    if not (history := Traced.of(finding).history).labels:
        return
    x, across = history.labels, (0, max(history.labels[-1], finding.n, 1))
    if finding.id in ("threshold", *RATES):
        taken = "automated" if finding.id == "threshold" else "flagged"
        title = f"The threshold for {'error' if finding.id == 'threshold' else finding.id}"
        steps = [at for pair in zip(x, [*x[1:], across[1]], strict=True) for at in pair]
        line = Line(f"share {taken}", "main", steps, [y for y in history.low for _ in range(2)])
        caption = "Each step was a promise that could have been kept."
        yield Plot(title, caption, "labels", f"share of rows {taken}", [line], across, (0, 1))
        return
    if finding.id == "calibration":
        name, word, limit = "The true ECE", "tolerance", HonestyDetails.of(finding).tolerance
        top = min(max(5 * limit, 1.5 * history.high[-1]), 1.0)
    else:
        details, name, top = ShareDetails.of(finding), _FIGURES[finding.id], 1.0
        judged = details.judged_rate
        word, limit = ("needed", details.least) if judged is None else ("as judged", judged)
    band = Band("where it may lie", x, history.low, [min(y, top) for y in history.high])
    caption = "The bounds hold after every label at once, so you may stop at any point."
    layers = band, Line(word, "plain", across, [limit, limit])
    yield Plot(
        name,
        caption,
        "labels",
        name.removeprefix("The ").replace("S", "s"),
        layers,
        across,
        (0, top),
    )


def _slice_table(findings: Sequence[Finding], most: int | None = None) -> list[Table]:
    ruled = [f for f in findings if "slice" in f.scope and f.verdict and f.interval]
    ruled.sort(key=lambda finding: (finding.verdict != "FAILS", finding.verdict == "HOLDS"))
    cells = [
        [
            f.scope["by"],
            f.scope["slice"],
            "ECE" if f.id == "calibration" else f.id,
            f"{f.n:,}",
            _range(f),
            f.verdict or "",
        ]
        for f in ruled[:most]
    ]
    header = ["column", "slice", "figure", "labels", "true value", "verdict"]
    return [Table(header, cells, numeric=[3])] if cells else []


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out the findings of a loop."""
    whole = [finding for finding in findings if "slice" not in finding.scope]
    by_id = {finding.id: finding for finding in whole}
    read, rulings = RowsDetails.of(by_id["rows"]), list[ScreenSection]()
    # What was asked for comes first.
    for finding in sorted(whole, key=lambda own: own.id not in ("threshold", *RATES)):
        if finding.gates and finding.verdict:
            lead, rest = lead_and_rest(finding)
            figures = [by_id[id_].text for id_ in _FIGURES if finding.id == "trust"]
            rulings.append(Ruling(finding.verdict, lead, [*figures, *rest]))
    step = Ruling("NEXT", *lead_and_rest(by_id["labelling"]))
    subtitle = f"{counted(by_id['labelling'].n, 'row')} to choose from. {read.read_as}"
    notes = [*set_aside_notes(by_id["rows"]), *read.notes]
    screen = [*rulings, *_slice_table(findings, _SLICES_ON_SCREEN), step, Notes([subtitle, *notes])]
    page: list[Section] = [*rulings, step, *([Notes(notes)] if notes else [])]
    if drawn := plots(findings):
        page += [Heading("As the labels came"), Plots(drawn)]
    alpha = exact_percent(whole[0].alpha or 0)
    guide = [
        f"HOLDS and FAILS are each wrong at most {alpha} of the time, however often you look and "
        "whenever you stop. INCONCLUSIVE is not a pass.",
        "The verdicts are about further rows like these, and not about this file alone.",
        "They take the labels as true. Starting again with another seed is a second try.",
    ]
    page += [*_slice_table(findings), *set_aside_table(by_id["rows"])]
    page += [Heading("How to read this"), Notes(guide)]
    return Document(f"Labelling {read.source}", subtitle, screen, page)
