"""The tables of a stress report, from its findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.metrics.findings import AurcDetails
from trueplumb.phrases import amount, dollars, duration, figure, percent, short_name, shortened
from trueplumb.report.sections import Heading, Paragraph, Section, Table
from trueplumb.stress import findings as details
from trueplumb.stress.sections.sentences import shifted_labels
from trueplumb.stress.sections.verdicts import span_in_points

# A row's cells, by their headings.
_Row = dict[str, str]
_Rows = Callable[[Finding], Iterable[_Row]]
_COUNTED = ("FAILS", "INCONCLUSIVE", "HOLDS")
_SCORES = {
    "ece": "ECE",
    "brier": "Brier",
    "nll": "NLL",
    "auroc": "AUROC",
    "aurc": "AURC",
    "mae": "Levels off",
    "rps": "RPS",
}


def whose(finding: Finding, *, several: bool) -> str:
    """Name a finding's question and, if there are several, its model."""
    keys = ("model", "question", "kind") if several else ("question", "kind")
    return ", ".join(short_name(finding.scope[key], 32) for key in keys if key in finding.scope)


def baselines(findings: Sequence[Finding], *, several: bool) -> Table:
    """Return each question's accuracy beside the baselines, and the model's own noise."""
    noise = {tuple(f.scope.values()): f.value for f in findings if f.id == "noise"}
    learners = {
        f.scope["question"]: max(details.ClaimDetails.of(f).accuracy.values())
        for f in findings
        if f.id == "surface"
    }
    accuracies = [finding for finding in findings if finding.id == "accuracy"]
    return _table(
        {
            "": whose(f, several=several),
            "Accuracy": _share(f.value),
            "Chance": _share(f.floor.mean if f.floor else None),
            "Commonest label": _share(details.AccuracyDetails.of(f).commonest_label),
            "Words alone": _share(learners.get(f.scope["question"])),
            "No answer": _share(details.AccuracyDetails.of(f).failed),
            "Changed when asked again": _share(noise.get(tuple(f.scope.values()))),
            "Items": f"{f.n:,}" if any(other.n != f.n for other in accuracies) else "",
        }
        for f in accuracies
    )


def suites(names: Sequence[str], claims: Sequence[Finding]) -> Table:
    """Return each suite's verdict, and what broke in it. Several models get a column each."""
    models = list(dict.fromkeys(claim.scope["model"] for claim in claims if "model" in claim.scope))
    rows = []
    for name in [*names, None] if names else ():
        if not (own := [claim for claim in claims if claim.scope.get("suite") == name]):
            continue
        ruled = [str(claim.verdict) for claim in own]
        cells = [gate_verdict(own), *(str(ruled.count(verdict)) for verdict in _COUNTED)]
        if len(models) > 1:
            each = ([c for c in own if c.scope.get("model", model) == model] for model in models)
            cells = [gate_verdict(checks) if checks else "" for checks in each]
        broke = (details.WorstCase.of(c).title.lower() for c in own if c.verdict == "FAILS")
        rows.append([name or "answered at all", *cells, ", ".join(dict.fromkeys(broke))])
    if len(models) > 1:
        return Table(["Suite", *(short_name(model, 24) for model in models), "What broke"], rows)
    return Table(["Suite", "Verdict", "Fail", "Unsure", "Hold", "What broke"], rows, {2, 3, 4})


def verdicts(claims: Sequence[Finding], *, several: bool) -> Iterator[Table]:
    """Return a line for each claim, and then for each class that fails one or keeps it open."""
    checks, classes = [], []
    for claim in claims:
        own = details.ClaimDetails.of(claim)
        head, span = [own.title, whose(claim, several=several)], _span(claim.interval or (0, 0))
        needed = f" {claim.rows_needed:,} items would settle it." if claim.rows_needed else ""
        checks.append([*head, claim.verdict or "", span, own.lead + needed])
        for label in own.broken_classes or own.open_classes:
            case, verdict = own.classes[label], "FAILS" if own.broken else "INCONCLUSIVE"
            classes.append([*head, label, verdict, f"{case.n:,}", _span(case.interval), case.case])
    yield Table(["Check", "Of", "Verdict", "Range, in points", "The worst case"], checks, {3})
    if classes:
        header = ["Check", "Of", "Class", "Verdict", "Items", "Range, in points", "The worst case"]
        yield Table(header, classes, {4, 5}, "The classes that do not hold")


def witnesses(shown: Sequence[details.Witness], folded: str | None = None) -> Table:
    """Return the items that broke, with each answer before and after."""
    rows = (
        {
            "Item": own.item,
            "Text": own.text or "",
            "Changed to": own.change or "",
            "True": own.gold or "none of them",
            "Answer": _answer(own.before),
            "Then": _answer(own.after) if own.after else "",
        }
        for own in shown
    )
    return _table(rows, words=6, folded=folded)


def example(shown: details.Witness) -> str:
    """Tell of one item that broke."""
    text = "" if shown.text is None else f', "{shortened(shown.text, 140)}",'
    then = f", and then {_answer(shown.after)}" if shown.after else ""
    truth = f"The truth for {shown.item}{text} is {shown.gold or 'none of the options'}."
    change = "" if shown.change is None else f" The change: {shortened(shown.change, 160)}"
    stop = "." if change[-1:].isalnum() else ""
    return f"{truth} The answer was {_answer(shown.before)}{then}.{change}{stop}"


def figures(findings: Sequence[Finding], *, several: bool) -> Iterator[Section]:
    """Return the tables of one suite's figures."""

    def table(id_: str, rows_of: _Rows, words: int = 1, folded: str | None = None) -> list[Table]:
        own = (finding for finding in findings if finding.id == id_)
        rows = [{"": whose(f, several=several)} | row for f in own for row in rows_of(f)]
        return [_table(rows, words, folded)] if rows else []

    def scores(ece: Finding) -> Iterator[_Row]:
        alike = {finding.id: finding for finding in findings if finding.scope == ece.scope}
        yield {title: _floored(alike.get(id_)) for id_, title in _SCORES.items()}

    for scored in table("ece", scores):
        yield scored
        yield Paragraph(
            "In brackets is what a perfect model would score on the same items or, for AUROC, AURC "
            "and levels off, what chance would. Below is the share of the items, surest first, "
            "that stays within an error. It is the best in hindsight, and promises nothing."
        )
    yield from table("aurc", _coverage)
    yield from table("change", _change, 2, "Every change")
    yield from table("prior_shift", _shift, 2, "Another mix of labels")
    for costs in table("costs", _escalations):
        yield from (Heading("Escalating to one who is always right", minor=True), costs)
    yield from table("router", _sweep, 1, "The router's sweep") if several else ()


def _table(rows: Iterable[_Row], words: int = 1, folded: str | None = None) -> Table:
    """Lay rows out, without the columns that none fills. All but the first few are of numbers."""
    rows = list(rows)
    header = [title for row in rows[:1] for title in row if any(own[title] for own in rows)]
    cells = [[row[title] for title in header] for row in rows]
    return Table(header, cells, range(words, len(header)), folded)


def _span(interval: Sequence[float]) -> str:
    return " to ".join(span_in_points(*interval))


def _share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.1f}%"


def _beside(
    value: float | None, reference: float | None, write: Callable[[float], str] = _share
) -> str:
    if value is None:
        return ""
    return write(value) if reference is None else f"{write(value)} ({write(reference)})"


def _floored(finding: Finding | None, write: Callable[[float], str] = figure) -> str:
    if finding is None:
        return ""
    return _beside(finding.value, finding.floor.mean if finding.floor else None, write)


def _answer(shown: details.ShownAnswer) -> str:
    if shown.answer is None:
        return "no answer"
    said = [] if shown.probability is None else [f"{shown.probability:.0%}"]
    said += ["wrong"] if shown.right is False else []
    return f"{shown.answer} ({', '.join(said)})" if said else shown.answer


def _coverage(aurc: Finding) -> Iterator[_Row]:
    covered = {point.risk: point.coverage for point in AurcDetails.of(aurc).coverage_at_risk}
    yield {f"{risk:.0%} error": _share(covered[risk]) for risk in (0.01, 0.05, 0.1)}


def _change(finding: Finding) -> Iterator[_Row]:
    own = details.ChangeDetails.of(finding)
    yield {
        "With": finding.scope["arm"],
        "Items": f"{finding.n:,}",
        "Changed (noise)": _floored(finding, _share),
        "Accuracy (unchanged)": _beside(own.accuracy, own.accuracy_unchanged),
        "Divergence (noise)": _beside(own.divergence, own.divergence_noise, "{:.3f}".format),
        "ECE (perfect)": _beside(own.ece, own.ece_floor, "{:.3f}".format),
        "Failed": _share(own.failed or None),
        "Cut": _share(own.truncated or None),
    }


def _shift(finding: Finding) -> Iterator[_Row]:
    own = details.ShiftDetails.of(finding)
    yield {
        "If": f"{shifted_labels(finding)} made up {finding.scope['arm']}",
        "Accuracy (now)": _beside(own.accuracy, own.accuracy_unchanged),
        "ECE (perfect on today's mix)": _floored(finding),
    }


def _escalations(finding: Finding) -> Iterator[_Row]:
    own = details.CostsDetails.of(finding)
    for way in own.escalations:
        yield {
            "Below": f"{way.below:g}",
            "Escalated": percent(way.escalated),
            "Mistakes cost, per 10,000": amount(way.cost),
            "With none escalated": amount(own.strategies.argmax),
            "It pays at a fee under": _beside(way.break_even, None, amount),
        }


def _sweep(finding: Finding) -> Iterator[_Row]:
    for point in details.RouterDetails.of(finding).sweep:
        yield {
            "": f"{whose(finding, several=True)}, to {short_name(finding.scope['to'], 32)}",
            "Below": f"{point.threshold:g}",
            "Escalated": _share(point.escalated),
            "Accuracy (at random)": _beside(point.accuracy, point.at_random),
            "Time": _beside(point.seconds, None, duration),
            "100,000 decisions": _beside(point.usd, None, dollars),
        }
