"""A public table of runs. It is built from counts and names alone, so no text can reach it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import worst_of
from trueplumb.judge.findings import RateDetails, RecordDetails, TrustDetails, by_scope, having, the
from trueplumb.judge.learned.sections import LearnedDetails
from trueplumb.judge.sections.phrases import level, open_range, played, span, table
from trueplumb.metrics.findings import ModelDetails
from trueplumb.phrases import counted, listed, percent
from trueplumb.report import sections
from trueplumb.report.sections import Heading, Notes, Paragraph, Table

BOARD_FORMAT = 1
_FEWEST_LABELS = 30
_Entry = dict[str, Any]
_NO_SCORE = (
    "Each cell is the share of failures among the conversations that it applies to, with its "
    "interval. There is no combined score, and the order is that of the names."
)
_DOUBTS = {
    "UNVALIDATED": "is unvalidated",
    "FAILS": "failed its validation",
    "INCONCLUSIVE": "is not shown to be reliable",
}


def board_of(runs: Mapping[str, Sequence[Finding]]) -> _Entry:
    """Project runs into tables. Only runs with one judge and the same checks share a table."""
    tables: dict[str, _Entry] = {}
    for run, findings in runs.items():
        record = RecordDetails.of(the(findings, "record"))
        judges = list(map(ModelDetails.of, having(findings, "model")))
        lessons = having(findings, "learned")
        shown = {"id", "dimension", "severity", "sha256", "thresholds"}
        terms = {
            "judge": judges[0].name if judges else "learned" if lessons else "code",
            "judge_version": (listed(judges[0].answered_by) or judges[0].version)
            if judges
            else None,
            **({"learned": LearnedDetails.of(lessons[0]).sha256} if lessons else {}),
            "context": record.context,
            "alpha": the(findings, "jury").alpha,
            "checks": [check.model_dump(include=shown) for check in record.checks],
        }
        entries = tables.setdefault(json.dumps(terms), terms | {"entries": []})["entries"]
        entries += [_entry(run, model, findings, record) for model in record.models]
        entries.sort(key=lambda entry: (entry["model"].casefold(), entry["run"]))
    return {"format": BOARD_FORMAT, "board": list(tables.values())}


def board_document(board: _Entry) -> sections.Document:
    """Lay a board out."""
    screen, page = list[sections.ScreenSection](), list[sections.Section]()
    for own in board["board"]:
        entries, title = own["entries"], f"Judged by {own['judge']}"
        about = f"{counted(len(own['checks']), 'check')}, with {level(own['alpha'])}s."
        models = [entry["model"] for entry in entries]
        by_name = {
            e["model"] if models.count(e["model"]) == 1 else f"{e['model']} ({e['run']})": e
            for e in entries
        }
        notes = Notes(list(_cautions(by_name, several=len(board["board"]) > 1)))
        screen += [Paragraph(f"{title}: {about}"), _rates(by_name, "dimension"), notes]
        page += [Heading(title), Paragraph(about), _rates(by_name, "dimension"), notes]
        page += [Heading("By check", minor=True), _rates(by_name, "check")]
        page += [Heading("The runs", minor=True), _runs(entries)]
    return sections.Document("Board", _NO_SCORE, [*screen, Paragraph(_NO_SCORE)], page)


def _entry(run: str, model: str, findings: Sequence[Finding], record: RecordDetails) -> _Entry:
    own, trusts = [f for f in findings if f.scope.get("model") == model], having(findings, "trust")
    n = the(own, "check").n
    checks = [name for name, f in by_scope(own, "check").items() if not RateDetails.of(f).exact]
    labels = {check: finding.n for check, finding in by_scope(own, "corrected").items()}
    # A judge is validated for a model only if enough of the labels are of that model's.
    few = [check for check in checks if labels.get(check, 0) < min(_FEWEST_LABELS, n)]
    trust: str = "UNVALIDATED" if trusts else "EXACT"
    if labels and trusts[0].verdict:
        trust = worst_of([trusts[0].verdict], few)
    entry = {
        "model": model,
        "run": run,
        "judged": record.judged,
        "played": record.played.get(model, {}),
        "conversations": n,
        "judge_trust": trust,
        "unlabelled_checks": [check for check in checks if check not in labels],
        "model_labelled": bool(labels) and TrustDetails.of(trusts[0]).model_labelled,
        "sha256": record.sha256,
    }
    if record.groups:
        entry["groups"] = record.groups
    for kind in ("dimension", "check"):
        corrected = {
            name: {"value": finding.value, "interval": finding.interval, "labels": finding.n}
            for name, finding in by_scope(own, "corrected", kind).items()
        }
        entry[f"{kind}s"] = {
            name: RateDetails.of(finding).model_dump(include={"counts", "range"})
            | {"interval": finding.interval, "corrected": corrected.get(name)}
            for name, finding in by_scope(own, kind, kind).items()
        }
    return entry


def _rates(entries: Mapping[str, _Entry], kind: str) -> Table:
    rows = []
    for name in next(iter(entries.values()))[f"{kind}s"]:
        for model, entry in entries.items():
            rate, corrected = entry[f"{kind}s"][name], ""
            if (own := rate["corrected"]) and own["value"] is not None:
                corrected = f"{percent(own['value'])} ({span(own['interval'])})"
            judged = open_range(rate["range"]) or "never applies"
            rows.append([name, model, judged, span(rate["interval"]), corrected])
    header = [kind.capitalize(), "Model", "As judged", "Interval", "Corrected by labels"]
    shown = 4 + any(row[-1] for row in rows)
    return Table(header[:shown], [row[:shown] for row in rows], {2, 3, 4})


def _runs(entries: Sequence[_Entry]) -> Table:
    rows = [
        {
            "Model": entry["model"],
            "Run": entry["run"],
            "Judged": entry["judged"],
            "Conversations": f"{entry['conversations']:,}",
            "The judge": entry["judge_trust"],
            "How it conversed": played(entry["played"]),
            "Judgments": entry["sha256"]["judgments"][:12],
        }
        for entry in entries
    ]
    return table(rows, rows[0].keys() - {"Conversations"})


def _cautions(entries: Mapping[str, _Entry], *, several: bool) -> Iterator[str]:
    for trust, words in _DOUBTS.items():
        if names := [name for name, entry in entries.items() if entry["judge_trust"] == trust]:
            yield f"The judge {words} for {listed(names)}."
    for name, entry in entries.items():
        if entry["judge_trust"] != "UNVALIDATED" and (bare := entry["unlabelled_checks"]):
            yield f"For {name}, the judge is unvalidated on {listed(bare)}."
    if names := [name for name, entry in entries.items() if entry["model_labelled"]]:
        yield f"The conversations of {listed(names)} are model-labelled."
    if names := [name for name, entry in entries.items() if "groups" in entry]:
        yield f"The intervals of {listed(names)} allow for groups of conversations."
    scripts = {entry["played"].get("scenarios") for entry in entries.values()}
    if len({e["model"] for e in entries.values()}) > 1 and (len(scripts) > 1 or None in scripts):
        yield "These models are not known to have played the same scenarios."
    if several:
        yield "Another table has another judge, checks or thresholds, and is not comparable."
