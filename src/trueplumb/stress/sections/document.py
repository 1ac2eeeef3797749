"""The stress report: the few things that broke, worst first, and then every suite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import ModelDetails, RowsDetails
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import counted, quoted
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
from trueplumb.spelling import named
from trueplumb.stress import findings as details
from trueplumb.stress.sections import plots, tables
from trueplumb.stress.sections.sentences import TOLD
from trueplumb.stress.sections.verdicts import is_claim
from trueplumb.stress.suites import SUITES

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


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out the findings of one stress run."""
    head, rows = (next(f for f in findings if f.id == id_) for id_ in ("stress", "rows"))
    claims, read = list(filter(is_claim, findings)), RowsDetails.of(rows)
    summaries = [finding for finding in findings if finding.id == "suite"]
    models = dict.fromkeys(f.scope["model"] for f in findings if "model" in f.scope)
    several, worst = len({c.scope.get("model") for c in claims} - {None}) > 1, _worst(claims)
    titles = [ModelDetails.of(f).title for f in findings if f.id == "model"] or list(models)
    subtitle = f"{counted(head.n, 'item')}, put to {'; '.join(titles)}. {read.read_as}"
    top = Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head))
    ran = [summary.scope["suite"] for summary in summaries if summary.verdict]
    overview = [tables.suites(ran, claims), tables.baselines(findings, several=several)]
    overview = [table for table in overview if table.rows]
    notes = [*_notes(findings, several=several), *asking.notes(findings), *read.notes]
    rulings = [_ruling(alike, several=several) for alike in worst]
    screen: list[ScreenSection] = [top, *(replace(own, paragraphs=[]) for own in rulings)]
    screen += [*overview, Notes([subtitle, *set_aside_notes(rows), *notes])]
    page: list[Section] = [top, *rulings, Heading("At a glance"), *overview]
    differences = [finding.text for finding in findings if finding.id == "difference"]
    if notes := [*differences, *set_aside_notes(rows, most=0), *notes]:
        page.append(Notes(notes))
    if drawn := list(plots.overview(claims, details.StressDetails.of(head).tolerance)):
        page.append(Plots(drawn))
    if failing := [c for c in claims if c.id == "failures" and c.value]:
        page += [Heading("Failed requests"), *tables.verdicts(failing, several=several)]
    for summary in summaries:
        page += _suite_page(summary, findings, several=several)
    page += [*_wordings(findings), *asking.page(findings), *set_aside_table(rows)]
    page += [Heading("How to read this"), Notes(_GUIDE)]
    title = f"Stress of {read.source}"
    return Document(title, subtitle, screen, page, long=True, caveats=differences)


def _worst(claims: Sequence[Finding]) -> list[list[Finding]]:
    """Group what broke by check, from that which is surely furthest over its tolerance."""

    def rank(claim: Finding) -> tuple[bool, float]:
        margin = details.ClaimDetails.of(claim).tolerance - (claim.interval or (0, 0))[0]
        return claim.id != "failures", margin

    groups: dict[str, list[Finding]] = {}
    for claim in sorted((claim for claim in claims if claim.verdict == "FAILS"), key=rank):
        groups.setdefault(claim.id, []).append(claim)
    return list(groups.values())[:_WORST_SHOWN]


def _ruling(alike: Sequence[Finding], *, several: bool) -> Ruling:
    first, *others = alike
    (lead, rest), own = lead_and_rest(first), details.WorstCase.of(first)
    if others:
        also = "; ".join(tables.whose(other, several=several) for other in others)
        rest = [" ".join([*rest, f"The same check fails for {also}."])]
    model = f", {first.scope['model']}" if several and "model" in first.scope else ""
    rest += map(tables.example, own.witnesses[:1])
    return Ruling("FAILS", lead, rest, own.title + model)


def _notes(findings: Sequence[Finding], *, several: bool) -> Iterator[str]:
    idle: dict[str, list[str]] = {}
    sources: dict[str, dict[str, None]] = {}
    deaf = []
    for f in findings:
        if f.id == "suite" and not f.verdict:
            idle.setdefault(details.SuiteDetails.of(f).why, []).append(f.scope["suite"])
        elif f.id == "wordings" and f.scope["kind"] != "adversarial":
            sources.setdefault(details.WordingsDetails.of(f).source, {})[f.scope["kind"]] = None
        elif f.id == "accuracy_range" and details.RangeDetails.of(f).same_probabilities:
            deaf.append(quoted(f.scope["question"]) + (f" ({f.scope['model']})" if several else ""))
    yield from (f"No check of {', '.join(names)} applies: {why}." for why, names in idle.items())
    yield from (finding.text for finding in findings if finding.id == "text_only")
    counts = {(f.scope["question"], f.n) for f in findings if f.id == "accuracy"}
    if len(counts) > len(dict(counts)):
        yield "The models were not all asked the same items. Only the differences are paired."
    if which := ", ".join(deaf):
        yield f"No wording of {which} moves any probability, so the question may go unread."
    for source, kinds in sources.items():
        said = f"The {' and '.join(kinds)} come from {source}."
        if source.startswith("templates"):
            ways = f"{named('framings', 'FILE')}, or {named('reword', 'MODEL')}"
            yield f"{said} Give your own with {ways}."
        elif source.startswith("a model"):
            yield f"{said} Read them in the report."


def _suite_page(
    summary: Finding, findings: Sequence[Finding], *, several: bool
) -> Iterator[Section]:
    suite = summary.scope["suite"]
    own = [f for f in findings if f.scope.get("suite") == suite and f is not summary]
    yield Heading(suite.capitalize())
    yield Paragraph(f"{SUITES[suite]} {summary.text}")
    if not (claims := list(filter(is_claim, own))):
        return
    yield from tables.verdicts(claims, several=several)
    if told := [f for id_ in TOLD for f in own if f.id == id_ and f.verdict is None]:
        models = (f.scope.get("model") if several else None for f in told)
        yield Notes([f"{m}: {f.text}" if m else f.text for m, f in zip(models, told, strict=True)])
    if drawn := list(plots.of_suite(own)):
        yield Plots(drawn)
    yield from tables.figures(own, several=several)
    for finding in own:
        if finding.verdict == "HOLDS" or not (case := details.WorstCase.of(finding)).witnesses:
            continue
        title = f"{case.title or 'Labels to check'}: {tables.whose(finding, several=several)}"
        if broke := finding.verdict == "FAILS":
            yield Heading(f"What broke. {title}", minor=True)
        yield tables.witnesses(case.witnesses, None if broke else f"Examples. {title}")


def _wordings(findings: Sequence[Finding]) -> Iterator[Section]:
    arms = {"paraphrases": "wording", "adversarial": "leading wording", "negations": "negation"}
    rows = []
    for finding in (finding for finding in findings if finding.id == "wordings"):
        own, (name, kind) = details.WordingsDetails.of(finding), finding.scope.values()
        rows += [[name, f"{arms[kind]} {n}", ask, own.source] for n, ask in enumerate(own.asks, 1)]
    if rows:
        yield from (Heading("The wordings"), Table(["Question", "Arm", "Asked as", "From"], rows))
