"""The stress report and its tables: the few things that broke, worst first, then every suite."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics.findings import AurcDetails, ModelDetails, RowsDetails, TemperatureDetails
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections.figures import floor_of
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import amount, counted, dollars, duration, figure, short_name, shortened
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Paragraph,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Table,
    lead_and_rest,
)
from trueplumb.stress import findings as details
from trueplumb.stress.items import grouped
from trueplumb.stress.sections import plots, verdicts
from trueplumb.stress.sections.sentences import TOLD, shifted_labels
from trueplumb.stress.suites import ABOUT_CUSTOM, SUITES

_WORST_SHOWN = 5
_GUIDE = (
    "Each question is asked alone, then again unchanged, and then with one thing changed at a "
    "time. What changes when it is only asked again is noise, and only the excess counts.",
    "A check holds if the true figure is within its tolerance in every case, such as every "
    "wording, and fails if it is over in any. The ranges allow for the number of checks, by Holm's "
    "method, and for items that are not independent. INCONCLUSIVE is not a pass.",
    "A check also fails if it is over the tolerance in any one class. To hold, it must be shown "
    "within a wider tolerance in every class, since a class has fewer items.",
    "A failed request counts as a wrong answer. It can keep a check from holding, and never helps. "
    "Nor does a row that was set aside, or a text that was cut short.",
    "A steady model can be steadily wrong. Read every HOLDS beside its accuracy.",
    '"Commonest label" is the accuracy of always giving it. "Words alone" is that of the best of '
    "three simple learners, on items that they did not learn from. Divergence is Jensen and "
    "Shannon's, in bits.",
)
_TEMPERATURE = (
    "Above 1, the model is overconfident. The figures after it are of each half of the items, at "
    "the other half's temperature. For a recalibration to use, give this run to "
    "`trueplumb calibration`."
)
# A row's cells, by their headings.
_Row = dict[str, str]
_Rows = Callable[[Finding], Iterable[_Row]]
_COUNTED = ("FAILS", "INCONCLUSIVE", "HOLDS")
_SCORES = {
    "ece": "ECE",
    "smooth_ece": "Smooth ECE",
    "brier": "Brier",
    "nll": "NLL",
    "auroc": "AUROC",
    "aurc": "AURC",
    "mae": "Levels off",
    "rps": "RPS",
}


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out the findings of one stress run."""
    head, rows = (next(f for f in findings if f.id == id_) for id_ in ("stress", "rows"))
    claims, read = list(filter(verdicts.is_claim, findings)), RowsDetails.of(rows)
    models = dict.fromkeys(f.scope["model"] for f in findings if "model" in f.scope)
    several, worst = len({c.scope.get("model") for c in claims} - {None}) > 1, _worst(claims)
    titles = [ModelDetails.of(f).title for f in findings if f.id == "model"] or list(models)
    subtitle = f"{counted(head.n, 'item')}, put to {'; '.join(titles)}. {read.read_as}"
    top = Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head))
    overview = at_a_glance(findings, several=several)
    notes = [*verdicts.notes(findings, several=several), *asking.notes(findings), *read.notes]
    rulings = [_ruling(alike, several=several) for alike in worst]
    screen: list[ScreenSection] = [top, *(replace(own, paragraphs=[]) for own in rulings)]
    screen += [*overview, Notes([subtitle, *set_aside_notes(rows), *notes])]
    page: list[Section] = [top, *rulings, Heading("At a glance"), *overview]
    differences = [finding.text for finding in findings if finding.id == "difference"]
    if notes := [*differences, *set_aside_notes(rows, most=0), *notes]:
        page.append(Notes(notes))
    summaries = {f.scope["suite"]: f.text for f in findings if f.id == "suite"}
    page += in_full(findings, summaries, details.StressDetails.of(head).tolerance, several=several)
    page += [*_wordings(findings), *asking.page(findings), *set_aside_table(rows)]
    page += [Heading("How to read this"), Notes(_GUIDE)]
    title = f"Stress of {read.source}"
    return Document(title, subtitle, screen, page, long=True, caveats=differences)


def at_a_glance(findings: Sequence[Finding], *, several: bool) -> list[Table]:
    """Return each suite's verdict, and each question's accuracy."""
    claims = list(filter(verdicts.is_claim, findings))
    ran = list(dict.fromkeys(claim.scope["suite"] for claim in claims if "suite" in claim.scope))
    tables = _suite_table(ran, claims), _baseline_table(findings, several=several)
    return [table for table in tables if table.rows]


def in_full(
    findings: Sequence[Finding],
    summaries: Mapping[str, str],
    tolerance: float | None,
    *,
    several: bool,
) -> Iterator[Section]:
    """Yield a plot of the checks at any tolerance, and a part for each suite with a summary."""
    claims = list(filter(verdicts.is_claim, findings))
    if tolerance and (drawn := list(plots.overview(claims, tolerance))):
        yield Plots(drawn)
    if failing := [c for c in claims if c.id == "failures" and c.value]:
        yield Heading("Failed requests")
        yield from _verdict_tables(failing, several=several)
    for suite, summary in summaries.items():
        yield from _suite_page(suite, summary, findings, several=several)


def _worst(claims: Sequence[Finding]) -> list[list[Finding]]:
    """Group what broke by check, from that which is surely furthest over its tolerance."""

    def rank(claim: Finding) -> tuple[bool, float]:
        margin = details.ClaimDetails.of(claim).tolerance - (claim.interval or (0, 0))[0]
        return claim.id != "failures", margin

    broken = sorted((claim for claim in claims if claim.verdict == "FAILS"), key=rank)
    return list(grouped(broken, lambda claim: claim.id).values())[:_WORST_SHOWN]


def _ruling(alike: Sequence[Finding], *, several: bool) -> Ruling:
    first, *others = alike
    (lead, rest), case = lead_and_rest(first), details.WorstCase.of(first)
    if others:
        also = "; ".join(whose(other, several=several) for other in others)
        rest = [" ".join([*rest, f"The same check fails for {also}."])]
    model = f", {first.scope['model']}" if several and "model" in first.scope else ""
    rest += map(example, case.witnesses[:1])
    return Ruling("FAILS", lead, rest, case.title + model)


def _suite_page(
    suite: str, summary: str, findings: Sequence[Finding], *, several: bool
) -> Iterator[Section]:
    own = [f for f in findings if f.scope.get("suite") == suite and f.id != "suite"]
    yield Heading(suite.capitalize())
    yield Paragraph(f"{SUITES.get(suite, ABOUT_CUSTOM)} {summary}".strip())
    if not (claims := list(filter(verdicts.is_claim, own))):
        return
    yield from _verdict_tables(claims, several=several)
    if told := [f for id_ in TOLD for f in own if f.id == id_ and f.verdict is None]:
        models = (f.scope.get("model") if several else None for f in told)
        yield Notes([f"{m}: {f.text}" if m else f.text for m, f in zip(models, told, strict=True)])
    if drawn := list(plots.of_suite(own)):
        yield Plots(drawn)
    yield from _figure_tables(own, several=several)
    for finding in own:
        if finding.verdict == "HOLDS" or not (case := details.WorstCase.of(finding)).witnesses:
            continue
        title = f"{case.title or 'Labels to check'}: {whose(finding, several=several)}"
        if broke := finding.verdict == "FAILS":
            yield Heading(f"What broke. {title}", minor=True)
        yield witness_table(case.witnesses, None if broke else f"Examples. {title}")


def _wordings(findings: Sequence[Finding]) -> Iterator[Section]:
    arms = {"paraphrases": "wording", "adversarial": "leading wording", "negations": "negation"}
    rows = []
    for finding in (finding for finding in findings if finding.id == "wordings"):
        own, (name, kind) = details.WordingsDetails.of(finding), finding.scope.values()
        rows += [[name, f"{arms[kind]} {n}", ask, own.source] for n, ask in enumerate(own.asks, 1)]
    if rows:
        yield from (Heading("The wordings"), Table(["Question", "Arm", "Asked as", "From"], rows))


def whose(finding: Finding, *, several: bool) -> str:
    """Name a finding's question and, if there are several, its model."""
    keys = ("model", "question", "kind", "change")[not several :]
    return ", ".join(short_name(finding.scope[key], 32) for key in keys if key in finding.scope)


def _baseline_table(findings: Sequence[Finding], *, several: bool) -> Table:
    """Return each question's accuracy beside the baselines, and the model's own noise."""
    noise = {tuple(f.scope.values()): f.value for f in findings if f.id == "noise"}
    learners = {
        f.scope["question"]: max(details.ClaimDetails.of(f).accuracy.values())
        for f in findings
        if f.id == "surface"
    }
    accuracies = [finding for finding in findings if finding.id == "accuracy"]
    return table_of(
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


def _suite_table(names: Sequence[str], claims: Sequence[Finding]) -> Table:
    """Return each suite's verdict, and what broke in it. Several models get a column each."""
    models = list(dict.fromkeys(claim.scope["model"] for claim in claims if "model" in claim.scope))
    rows = []
    for name in [*names, None] if names else ():
        if not (own := [claim for claim in claims if claim.scope.get("suite") == name]):
            continue
        ruled = [str(claim.verdict) for claim in own]
        cells = [
            worst_of(c.verdict for c in own),
            *(str(ruled.count(verdict)) for verdict in _COUNTED),
        ]
        if len(models) > 1:
            each = ([c for c in own if c.scope.get("model", model) == model] for model in models)
            cells = [worst_of(c.verdict for c in checks) if checks else "" for checks in each]
        broke = (details.WorstCase.of(c).title.lower() for c in own if c.verdict == "FAILS")
        rows.append([name or "answered at all", *cells, ", ".join(dict.fromkeys(broke))])
    if len(models) > 1:
        return Table(["Suite", *(short_name(model, 24) for model in models), "What broke"], rows)
    return Table(["Suite", "Verdict", "Fail", "Unsure", "Hold", "What broke"], rows, {2, 3, 4})


def _verdict_tables(claims: Sequence[Finding], *, several: bool) -> Iterator[Table]:
    """Return a line for each claim, and then for each class that fails one or keeps it open."""
    checks, classes = [], []
    for claim in claims:
        check = details.ClaimDetails.of(claim)
        head, span = [check.title, whose(claim, several=several)], _span(claim.interval or (0, 0))
        needed = f" {claim.rows_needed:,} items would settle it." if claim.rows_needed else ""
        checks.append([*head, claim.verdict or "", span, check.lead + needed])
        for label in check.broken_classes or check.open_classes:
            case, verdict = check.classes[label], "FAILS" if check.broken else "INCONCLUSIVE"
            classes.append([*head, label, verdict, f"{case.n:,}", _span(case.interval), case.case])
    yield Table(["Check", "Of", "Verdict", "Range, in points", "The worst case"], checks, {3})
    if classes:
        header = ["Check", "Of", "Class", "Verdict", "Items", "Range, in points", "The worst case"]
        yield Table(header, classes, {4, 5}, "The classes that do not hold")


def witness_table(shown: Sequence[details.Witness], folded: str | None = None) -> Table:
    """Return the items that broke, with each answer before and after."""
    rows = (
        {
            "Item": pair.item,
            "Text": pair.text or "",
            "Changed to": pair.change or "",
            "True": pair.gold or ("none of them" if any(own.gold for own in shown) else ""),
            "Answer": _answer(pair.before),
            "Then": _answer(pair.after) if pair.after else "",
        }
        for pair in shown
    )
    return table_of(rows, words=6, folded=folded)


def example(shown: details.Witness) -> str:
    """Tell of one item that broke."""
    text = "" if shown.text is None else f', "{shortened(shown.text, 140)}",'
    then = f", and then {_answer(shown.after)}" if shown.after else ""
    truth = f"The truth for {shown.item}{text} is {shown.gold}."
    truth = truth if shown.gold else f"Take {shown.item}{text.rstrip(',')}."
    change = "" if shown.change is None else f" The change: {shortened(shown.change, 160)}"
    stop = "." if change[-1:].isalnum() else ""
    return f"{truth} The answer was {_answer(shown.before)}{then}.{change}{stop}"


def _figure_tables(findings: Sequence[Finding], *, several: bool) -> Iterator[Section]:
    """Return the tables of one suite's figures."""

    def table(id_: str, rows_of: _Rows, words: int = 1, folded: str | None = None) -> list[Table]:
        own = (finding for finding in findings if finding.id == id_)
        rows = [{"": whose(f, several=several)} | row for f in own for row in rows_of(f)]
        return [table_of(rows, words, folded)] if rows else []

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
    for fitted in table("temperature", _temperature):
        yield from (Heading("A temperature", minor=True), fitted, Paragraph(_TEMPERATURE))
    if rounded := [
        f"{whose(f, several=several)}: {f.text}" for f in findings if f.id == "rounding"
    ]:
        yield from (Heading("Rounding", minor=True), Notes(rounded))
    yield from table("change", _change, 2, "Every change")
    yield from table("request_time", _time, 2, "The time of a request")
    yield from table("prior_shift", _shift, 2, "Another mix of labels")
    for costs in table("costs", _escalations):
        yield from (Heading("Escalating to one who is always right", minor=True), costs)
    yield from table("router", _sweep, 1, "The router's sweep") if several else ()


def table_of(rows: Iterable[_Row], words: int = 1, folded: str | None = None) -> Table:
    """Lay rows out, without the columns that none fills. All but the first few are of numbers."""
    rows = list(rows)
    header = [title for row in rows[:1] for title in row if any(own[title] for own in rows)]
    cells = [[row[title] for title in header] for row in rows]
    return Table(header, cells, range(words, len(header)), folded)


def _span(interval: Sequence[float]) -> str:
    return " to ".join(verdicts.span_in_points(*interval))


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


def _temperature(finding: Finding) -> Iterator[_Row]:
    own = TemperatureDetails.of(finding)
    yield {
        "Temperature": f"{finding.value:.2f}",
        "A perfect model's": f"{own.p05:.2f} to {floor_of(finding).p95:.2f}",
        "ECE": figure(own.ece_before),
        "ECE after (perfect)": _beside(own.ece_after, own.ece_floor, figure),
        "NLL": figure(own.nll_before),
        "NLL after": figure(own.nll_after),
    }


def _change(finding: Finding) -> Iterator[_Row]:
    change = details.ChangeDetails.of(finding)
    yield {
        "With": finding.scope["arm"],
        "Items": f"{finding.n:,}",
        "Changed (noise)": _floored(finding, _share),
        "Accuracy (unchanged)": _beside(change.accuracy, change.accuracy_unchanged),
        "Divergence (noise)": _beside(change.divergence, change.divergence_noise, "{:.3f}".format),
        "ECE (perfect)": _beside(change.ece, change.ece_floor, "{:.3f}".format),
        "Failed": _share(change.failed or None),
        "Cut": _share(change.truncated or None),
    }


def _time(finding: Finding) -> Iterator[_Row]:
    own = details.TimeDetails.of(finding)
    yield {
        "With": finding.scope["arm"],
        "Requests": f"{finding.n:,}",
        "Median (unchanged)": _beside(finding.value, own.unchanged, duration),
        "95% within": duration(own.p95),
    }


def _shift(finding: Finding) -> Iterator[_Row]:
    shift = details.ShiftDetails.of(finding)
    yield {
        "If": f"{shifted_labels(finding)} made up {finding.scope['arm']}",
        "Accuracy (now)": _beside(shift.accuracy, shift.accuracy_unchanged),
        "ECE (perfect on today's mix)": _floored(finding),
    }


def _escalations(finding: Finding) -> Iterator[_Row]:
    costs = details.CostsDetails.of(finding)
    for way in costs.escalations:
        yield {
            "Below": f"{way.below:g}",
            "Escalated": _share(way.escalated),
            "Mistakes cost, per 10,000": amount(way.cost),
            "With none escalated": amount(costs.strategies.argmax),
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
