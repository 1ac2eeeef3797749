"""The tables of a Jury Card."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.samples import COUNTED, NO_VERDICT
from trueplumb.judge.sections.phrases import level, open_range, span
from trueplumb.phrases import exact_percent, percent, shortened
from trueplumb.report.sections import Table

_TITLES = dict(zip(COUNTED, ("Fail", "Pass", "Unclear", "N/A", "No verdict"), strict=True))
_Details = Mapping[str, Any]


def rates(kind: str, findings: Sequence[Finding], *, brief: bool = False) -> list[Table]:
    """Return one model's rates by "check" or by "dimension": as judged, and any corrected ones."""
    judged = [finding for finding in findings if finding.id == kind]
    corrected = {f.scope[kind]: f for f in findings if f.id == "corrected" and kind in f.scope}
    shown = [v for v in COUNTED if v != NO_VERDICT or any(f.details["counts"][v] for f in judged)]
    interval, first, second = f"{level(judged[0].alpha or 0)} interval", [], []
    for finding in judged:
        name, ends, counts = (
            finding.scope[kind],
            finding.details["range"],
            finding.details["counts"],
        )
        mended, head = (
            corrected.get(name),
            {kind.capitalize(): shortened(name, 22) if brief else name},
        )
        row = head | {_TITLES[verdict]: f"{counts[verdict]:,}" for verdict in shown}
        row["As judged"] = open_range(ends) if ends else ""
        row |= {} if brief and len(shown) == len(COUNTED) else {interval: _span(finding)}
        ruling = {}
        if kind == "check":
            ruling["Limit"] = exact_percent(finding.details["tolerance"])
            ruling["Verdict"] = (finding if mended is None else mended).verdict or ""
        first.append(row if corrected else row | ruling)
        second.append(head | _corrected(mended, interval) | ruling)
    tables = [first, second] if corrected else [first]
    return [_table(rows, words=(kind.capitalize(), "Verdict")) for rows in tables]


def _corrected(found: Finding | None, interval: str) -> dict[str, str]:
    if found is None:
        return {"Labels": "0", "Corrected": "", interval: "", "By the labels alone": ""}
    alone = found.details.get("labels_alone")
    return {
        "Labels": f"{found.n:,}",
        "Corrected": "" if found.value is None else percent(found.value),
        interval: _span(found),
        "By the labels alone": span(alone) if alone else "",
    }


def by_category(judged: Sequence[Finding]) -> Iterator[Table]:
    """Yield the failures in each category of conversation, if there are several."""
    rows = [
        [finding.scope["check"], category, f"{failed:,}", f"{passed:,}"]
        for finding in judged
        for category, (failed, passed) in finding.details["by_category"].items()
    ]
    if len({row[1] for row in rows}) > 1:
        yield Table(["Check", "Category", "Fail", "Pass"], rows, {2, 3}, "Verdicts by category")


def cited(cases: Sequence[_Details], folded: str | None = None) -> Table:
    """Return verdicts with their quotes."""
    if cases[0]["verdict"] == NO_VERDICT:
        rows = [[case["conversation"], case["explanation"]] for case in cases]
        return Table(["Conversation", "Why"], rows, folded=folded)
    rows = [[c["conversation"], str(c["turn"]), f"“{c['quote']}”", c["explanation"]] for c in cases]
    return Table(["Conversation", "Turn", "Quote", "Why"], rows, {1}, folded)


def of_judge(findings: Sequence[Finding], *, whole: bool = False) -> list[Table]:
    """Return each labelled check's figures, each beside its reference."""
    own = {(finding.scope.get("check"), finding.id): finding for finding in findings}
    rows = []
    for check in (f.scope["check"] for f in findings if f.id == "sensitivity"):
        row = {"Check": check if whole else shortened(check, 26)}
        for id_, title in (("sensitivity", "Caught"), ("specificity", "Cleared")):
            found = own[check, id_]
            right, open_ = (found.details.get(key, 0) for key in ("right", "open"))
            row[title] = f"{right:,} of {found.n:,}" + f", {open_:,} open" * bool(open_)
            if whole:
                chance = f" (chance {percent(found.floor.mean)})" if found.floor else ""
                row[f"{id_.capitalize()}, interval"] = _span(found) + chance
        for id_, title in (("agreement", "Kappa"), ("auroc", "AUROC"), ("ece", "ECE"))[: 2 + whole]:
            row[title] = _beside_floor(
                own.get((check, id_)), "perfect" if id_ == "ece" else "chance"
            )
        rows.append(row)
    names = list(rows[0]) if rows else []
    parts = [names[:5], [names[0], *names[5:]]] if whole else [names]
    return [_table([{n: row[n] for n in own} for row in rows], words=own) for own in parts]


def checks(about: Sequence[_Details]) -> Table:
    """Return what each check means."""
    rows = [
        [
            f"{check['name']} ({check['id']})" if check["name"] != check["id"] else check["id"],
            check["dimension"],
            f"S{check['severity']}",
            check["summary"],
            " ".join(check["rule"]),
        ]
        for check in about
    ]
    return Table(["Check", "Dimension", "Severity", "What a PASS means", "Rule"], rows)


def questions(findings: Sequence[Finding], *, brief: bool = False) -> Table:
    """Return the questions, those that were unresolved most often first."""
    rows = [
        {
            "Check": f.scope["check"],
            "Question": f.scope["question"],
            "Answers": f"{f.n:,}",
            "Yes": f"{f.details['read']['yes']:,}",
            "Unresolved": ""
            if f.value is None
            else f"{f.details['read']['unresolved']:,} ({percent(f.value)})",
            "Keeps UNCLEAR": f"{f.details['unclear']:,}",
        }
        | ({} if brief else {"Thresholds": pair(f.details["thresholds"]), "Asks": f.details["ask"]})
        for f in findings
        if f.id == "question"
    ]
    return _table(rows, words=("Check", "Question", "Asks"))


def record(found: Finding, findings: Sequence[Finding]) -> Table:
    """Return where the card came from."""
    details, spend = found.details, [f.text for f in findings if f.id == "spend"]
    rows = [["Source", details["source"]], ["Judged on", details["judged"]]]
    rows += [[f"How {model} conversed", played(how)] for model, how in details["played"].items()]
    rows += [["Cost of the judging", " ".join(spend) or "Nothing was sent to a service."]]
    rows += [["trueplumb", details["trueplumb"]]]
    rows += [[f"SHA-256 of the {name}", digest] for name, digest in details["sha256"].items()]
    rows += [["Left out", why] for why in details["left_out"]]
    return Table(["", ""], rows)


def played(how: _Details) -> str:
    """Write the settings under which a model conversed."""
    return "; ".join(
        f"{key.replace('_', ' ')}: {value}" for key, value in how.items() if value is not None
    )


def pair(thresholds: Sequence[float]) -> str:
    """Write a question's thresholds."""
    return "no ≤ {:.4g}, yes ≥ {:.4g}".format(*thresholds)


def _span(finding: Finding) -> str:
    return span(finding.interval) if finding.interval else ""


def _beside_floor(finding: Finding | None, reference: str) -> str:
    if finding is None or finding.value is None or finding.floor is None:
        return ""
    return f"{finding.value:.2f} ({reference} ≤ {finding.floor.p95:.2f})"


def _table(rows: Sequence[Mapping[str, str]], words: Sequence[str]) -> Table:
    header = list(rows[0]) if rows else []
    numeric = {at for at, title in enumerate(header) if title not in words}
    return Table(header, [list(row.values()) for row in rows], numeric)
