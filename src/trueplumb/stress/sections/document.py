"""The stress report: the few things that broke, worst first, then every suite."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics.findings import ModelDetails, RowsDetails
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import counted, short_name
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
from trueplumb.stress.sections.sentences import TOLD
from trueplumb.stress.sections.tables import (
    as_share,
    example,
    figure_tables,
    table_of,
    whose,
    witness_table,
)
from trueplumb.stress.suites import ABOUT_CUSTOM, SUITES

_WORST_SHOWN = 5
_GUIDE = (
    "Each question is asked alone, then again unchanged, and then with one thing changed at a "
    "time. What changes when it is only asked again is noise, and only the excess counts.",
    "A check holds if the true figure is within its tolerance in every case, such as every "
    "wording, and fails if it is over in any. The ranges allow for the number of checks, for where "
    "each one stopped, and for items that are not independent. INCONCLUSIVE is not a pass.",
    "A check also fails if it is over the tolerance in any one class. To hold, it must be shown "
    "within a wider tolerance in every class, since a class has fewer items.",
    "A failed request counts as a wrong answer. It can keep a check from holding, and never helps. "
    "Nor does a row that was set aside, or a text that was cut short.",
    "A steady model can be steadily wrong. Read every HOLDS beside its accuracy.",
    '"Commonest label" is the accuracy of always giving it. "Words alone" is that of the best of '
    "three simple learners, on items that they did not learn from. Divergence is Jensen and "
    "Shannon's, in bits.",
)
_COUNTED = ("FAILS", "INCONCLUSIVE", "HOLDS")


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
    yield from figure_tables(own, several=several)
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
            "Accuracy": as_share(f.value),
            "Chance": as_share(f.floor.mean if f.floor else None),
            "Commonest label": as_share(details.AccuracyDetails.of(f).commonest_label),
            "Words alone": as_share(learners.get(f.scope["question"])),
            "No answer": as_share(details.AccuracyDetails.of(f).failed),
            "Changed when asked again": as_share(noise.get(tuple(f.scope.values()))),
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


def _span(interval: Sequence[float]) -> str:
    return " to ".join(verdicts.span_in_points(*interval))
