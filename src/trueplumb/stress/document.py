"""The stress report: the few things that broke, worst first, and then every suite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import counted, quoted
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Table,
    lead_and_rest,
)
from trueplumb.stress import plots, tables
from trueplumb.stress.suites import SUITES

_WORST_SHOWN = 5
# The figures that are told in a sentence each; the others stand in tables.
_TOLD = (
    "unknowable",
    "label_noise",
    "accuracy_range",
    "decomposition",
    "out_of_scope",
    "per_question",
    "complement",
    "router",
    "state_only",
    "surface",
    "doubted_labels",
    "label_conflicts",
)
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
    claims = [finding for finding in findings if "cases" in finding.details]
    summaries = [finding for finding in findings if finding.id == "suite"]
    models = list(dict.fromkeys(f.scope["model"] for f in findings if "model" in f.scope))
    several, worst = len({c.scope.get("model") for c in claims} - {None}) > 1, _worst(claims)
    titles = [f.details["title"] for f in findings if f.id == "model"] or models
    subtitle = f"{counted(head.n, 'item')}, put to {'; '.join(titles)}. {rows.details['read_as']}"
    top = Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head))
    ran = [summary for summary in summaries if summary.verdict]
    overview = [tables.suites(ran, claims), tables.baselines(findings, several=several)]
    overview = [table for table in overview if table.rows]
    notes = [
        *_not_run(summaries),
        *(finding.text for finding in findings if finding.id == "text_only"),
        *_uneven(findings),
        *_deaf(findings, several=several),
        *_wording_notes(findings),
        *asking.notes(findings),
        *rows.details["notes"],
    ]
    screen: list[ScreenSection] = [
        top,
        *(_ruling(alike, several=several, brief=True) for alike in worst),
        *overview,
        Notes([subtitle, *set_aside_notes(rows), *notes]),
    ]
    page: list[Section] = [top, *(_ruling(alike, several=several) for alike in worst)]
    page += [Heading("At a glance"), *overview]
    differences = [finding.text for finding in findings if finding.id == "difference"]
    page += _notes([*differences, *set_aside_notes(rows, most=0), *notes])
    page += _abreast(list(plots.overview(claims, head.details["tolerance"])))
    if failing := [c for c in claims if c.id == "failures" and c.value]:
        page += [Heading("Failed requests"), tables.verdicts(failing, several=several)]
        page += tables.classes(failing, several=several)
    for summary in summaries:
        page += _suite_page(summary, findings, several=several)
    page += [*_wordings(findings), *asking.page(findings), *set_aside_table(rows)]
    page += [Heading("How to read this"), Notes(_GUIDE)]
    return Document(
        f"Stress of {rows.details['source']}",
        subtitle,
        screen,
        page,
        long=True,
        caveats=differences,
    )


def _worst(claims: Sequence[Finding]) -> list[list[Finding]]:
    """Group what broke by check, from that which is surely furthest over its tolerance."""
    broke = [claim for claim in claims if claim.verdict == "FAILS"]
    broke.sort(
        key=lambda c: (c.id != "failures", c.details["tolerance"] - (c.interval or (0, 0))[0])
    )
    groups: dict[str, list[Finding]] = {}
    for claim in broke:
        groups.setdefault(claim.id, []).append(claim)
    return list(groups.values())[:_WORST_SHOWN]


def _ruling(alike: Sequence[Finding], *, several: bool, brief: bool = False) -> Ruling:
    first, *others = alike
    lead, rest = lead_and_rest(first)
    if others:
        also = "; ".join(tables.whose(other, several=several) for other in others)
        rest = [" ".join([*rest, f"The same check fails for {also}."])]
    rest = [] if brief else [*rest, *map(tables.example, first.details["witnesses"][:1])]
    model = f", {first.scope['model']}" if several and "model" in first.scope else ""
    return Ruling("FAILS", lead, rest, first.details["title"] + model)


def _notes(items: Sequence[str]) -> list[Section]:
    return [Notes(items)] if items else []


def _abreast(drawn: Sequence[Plot]) -> list[Section]:
    return [Plots(drawn)] if drawn else []


def _not_run(summaries: Sequence[Finding]) -> list[str]:
    suites: dict[str, list[str]] = {}
    for summary in (summary for summary in summaries if not summary.verdict):
        suites.setdefault(summary.details["why"], []).append(summary.scope["suite"])
    return [f"No check of {', '.join(names)} applies: {why}." for why, names in suites.items()]


def _question(finding: Finding, *, several: bool) -> str:
    return quoted(finding.scope["question"]) + f" ({finding.scope['model']})" * several


def _uneven(findings: Sequence[Finding]) -> list[str]:
    counts = {(f.scope["question"], f.n) for f in findings if f.id == "accuracy"}
    said = "The models were not all asked the same items. Only the differences are paired."
    return [said] * (len(counts) > len(dict(counts)))


def _deaf(findings: Sequence[Finding], *, several: bool) -> list[str]:
    deaf = [f for f in findings if f.details.get("same_probabilities")]
    which = ", ".join(_question(found, several=several) for found in deaf)
    said = f"No wording of {which} moves any probability, so the question may go unread."
    return [said] if deaf else []


def _wording_notes(findings: Sequence[Finding]) -> list[str]:
    kinds: dict[str, dict[str, None]] = {}
    for found in (finding for finding in findings if finding.id == "wordings"):
        kinds.setdefault(found.details["source"], {})[found.scope["kind"]] = None
    return [
        f"The {' and '.join(k for k in own if k != 'adversarial')} come from {source}."
        + " Give your own with --framings FILE, or --reword MODEL." * source.startswith("templates")
        + " Read them in the report." * source.startswith("a model")
        for source, own in kinds.items()
        if source.startswith(("templates", "a model"))
    ]


def _suite_page(
    summary: Finding, findings: Sequence[Finding], *, several: bool
) -> Iterator[Section]:
    suite = summary.scope["suite"]
    own = [f for f in findings if f.scope.get("suite") == suite and f is not summary]
    claims = [finding for finding in own if "cases" in finding.details]
    yield Heading(suite.capitalize())
    yield Paragraph(f"{SUITES[suite]} {summary.text}")
    if not claims:
        return
    yield tables.verdicts(claims, several=several)
    yield from tables.classes(claims, several=several)
    told = [f for id_ in (*_TOLD, "skipped") for f in own if f.id == id_ and f.verdict is None]
    yield from _notes(
        [(f"{f.scope['model']}: " if several and "model" in f.scope else "") + f.text for f in told]
    )
    yield from _abreast(list(plots.of_suite(suite, own)))
    yield from tables.figures(own, several=several)
    for found in (f for f in own if f.verdict != "HOLDS" and f.details.get("witnesses")):
        check = found.details.get("title", "Labels to check")
        title = f"{check}: {tables.whose(found, several=several)}"
        pairs = tables.witnesses(found.details["witnesses"])
        if found.verdict == "FAILS":
            yield Heading(f"What broke. {title}", minor=True)
        yield pairs if found.verdict == "FAILS" else replace(pairs, folded=f"Examples. {title}")


def _wordings(findings: Sequence[Finding]) -> list[Section]:
    kinds = {"paraphrases": "wording", "adversarial": "leading wording", "negations": "negation"}
    rows = [
        [f.scope["question"], f"{kinds[f.scope['kind']]} {number}", ask, f.details["source"]]
        for f in findings
        if f.id == "wordings"
        for number, ask in enumerate(f.details["asks"], 1)
    ]
    return (
        [Heading("The wordings"), Table(["Question", "Arm", "Asked as", "From"], rows)]
        if rows
        else []
    )
