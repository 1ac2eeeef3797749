"""The tables of a Jury Card."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.samples import COUNTED, NO_VERDICT
from trueplumb.judge.findings import (
    Cited,
    CorrectedDetails,
    QuestionDetails,
    RateDetails,
    RecordDetails,
    ShareDetails,
    by_scope,
    having,
)
from trueplumb.judge.sections.phrases import beside_floor, level, open_range, span
from trueplumb.phrases import exact_percent, percent, shortened
from trueplumb.report.sections import Table

_TITLES = dict(zip(COUNTED, ("Fail", "Pass", "Unclear", "N/A", "No verdict"), strict=True))


def rates(kind: str, findings: Sequence[Finding], *, brief: bool = False) -> list[Table]:
    """Return one model's rates by "check" or by "dimension": as judged, and any corrected ones."""
    judged, corrected = by_scope(findings, kind, kind), by_scope(findings, "corrected", kind)
    lacking = any(RateDetails.of(finding).counts[NO_VERDICT] for finding in judged.values())
    first, second = [], []
    for name, finding in judged.items():
        details, rate, title = RateDetails.of(finding), corrected.get(name), level(finding.alpha)
        head = {kind.capitalize(): shortened(name, 22) if brief else name}
        row = head | {_TITLES[v]: f"{details.counts[v]:,}" for v in COUNTED[: 4 + lacking]}
        row["As judged"] = open_range(details.range)
        if not (brief and lacking):
            row[title] = span(finding.interval)
        rate = Finding(id="corrected", n=0, verdict=finding.verdict) if rate is None else rate
        by_labels = {
            "Labels": f"{rate.n:,}",
            "Corrected": "" if rate.value is None else percent(rate.value),
            title: span(rate.interval),
            "By the labels alone": span(CorrectedDetails.of(rate).labels_alone),
        }
        first.append(row)
        second.append(head | by_labels)
        if kind == "check":
            last = second[-1] if corrected else row
            last |= {"Limit": exact_percent(details.tolerance), "Verdict": rate.verdict or ""}
    words = kind.capitalize(), "Verdict"
    return [table(rows, words) for rows in ([first, second] if corrected else [first])]


def cited(cases: Sequence[Cited], folded: str | None = None) -> Table:
    """Return verdicts with their quotes."""
    if cases[0].verdict == NO_VERDICT:
        rows = [[case.conversation, case.explanation] for case in cases]
        return Table(["Conversation", "Why"], rows, folded=folded)
    rows = [[c.conversation, str(c.turn), f"“{c.quote}”", c.explanation] for c in cases]
    return Table(["Conversation", "Turn", "Quote", "Why"], rows, {1}, folded)


def of_judge(findings: Sequence[Finding], *, whole: bool = False) -> list[Table]:
    """Return each labelled check's figures, each beside its reference."""
    shares, figures = [], []
    for check in by_scope(findings, "sensitivity"):
        own = {finding.id: finding for finding in findings if finding.scope.get("check") == check}
        shares.append(row := {"Check": check if whole else shortened(check, 26)})
        for id_, title in (("sensitivity", "Caught"), ("specificity", "Cleared")):
            details, floor = ShareDetails.of(share := own[id_]), share.floor
            open_ = f", {details.open:,} open" if details.open else ""
            row[title] = f"{details.right:,} of {share.n:,}{open_}"
            if whole:
                chance = f" (chance {percent(floor.mean)})" if floor else ""
                row[f"{id_.capitalize()}, interval"] = span(share.interval) + chance
        more = {"Kappa": beside_floor(own["agreement"]), "AUROC": beside_floor(own.get("auroc"))}
        figures.append({"Check": check, **more, "ECE": beside_floor(own.get("ece"), "perfect")})
        row |= {} if whole else more
    return [table(rows, rows[0]) for rows in ([shares, figures] if whole else [shares])]


def checks(record: RecordDetails) -> Table:
    """Return what each check means."""
    rows = [
        [name, c.dimension, f"S{c.severity}", c.summary, " ".join(c.rule)]
        for c in record.checks
        for name in [c.id if c.name == c.id else f"{c.name} ({c.id})"]
    ]
    return Table(["Check", "Dimension", "Severity", "What a PASS means", "Rule"], rows)


def questions(findings: Sequence[Finding], *, brief: bool = False) -> Table:
    """Return the questions, those that were unresolved most often first."""
    rows = []
    for finding in having(findings, "question"):
        details, share = QuestionDetails.of(finding), finding.value
        unresolved = "" if share is None else f"{details.read['unresolved']:,} ({percent(share)})"
        row = {
            "Check": finding.scope["check"],
            "Question": finding.scope["question"],
            "Answers": f"{finding.n:,}",
            "Yes": f"{details.read['yes']:,}",
            "Unresolved": unresolved,
            "Keeps UNCLEAR": f"{details.unclear:,}",
        }
        more = {"Thresholds": pair(details.thresholds), "Asks": details.ask}
        rows.append(row if brief else row | more)
    return table(rows, ("Check", "Question", "Asks"))


def record(details: RecordDetails, spend: Sequence[Finding]) -> Table:
    """Return where the card came from."""
    rows = [
        ["Source", details.source],
        ["Judged on", details.judged],
        *([f"How {model} conversed", played(how)] for model, how in details.played.items()),
        ["Cost of the judging", spend[0].text if spend else "Nothing was sent to a service."],
        ["trueplumb", details.trueplumb],
        *([f"SHA-256 of the {name}", digest] for name, digest in details.sha256.items()),
        *(["Left out", why] for why in details.left_out),
    ]
    return Table(["", ""], rows)


def played(how: Mapping[str, Any]) -> str:
    """Write the settings under which a model conversed."""
    return "; ".join(f"{key.replace('_', ' ')}: {v}" for key, v in how.items() if v is not None)


def pair(thresholds: Sequence[float]) -> str:
    """Write a question's thresholds."""
    return "no ≤ {:.4g}, yes ≥ {:.4g}".format(*thresholds)


def table(rows: Sequence[Mapping[str, str]], words: Collection[str]) -> Table:
    """Make a table of cells by their titles. All but the columns of `words` hold numbers."""
    numeric = {at for at, title in enumerate(rows[0]) if title not in words}
    return Table(list(rows[0]), [list(row.values()) for row in rows], numeric)
