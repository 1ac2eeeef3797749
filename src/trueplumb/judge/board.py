"""A public table of runs. It is built from counts and names alone, so no text can reach it."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import worst_of
from trueplumb.judge.sections.phrases import level, open_range, span
from trueplumb.judge.sections.tables import played
from trueplumb.phrases import counted, listed, percent
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Paragraph,
    ScreenSection,
    Section,
    Table,
)

BOARD_FORMAT = 1
_FEWEST_LABELS = 30
_Entry = dict[str, Any]
_NO_SCORE = (
    "Each cell is the share of failures among the conversations that it applies to, with its "
    "interval. There is no combined score, and the order is that of the names."
)


def board_of(runs: Mapping[str, Sequence[Finding]]) -> _Entry:
    """Project runs into tables. Only runs with one judge and the same checks share a table."""
    tables: dict[str, _Entry] = {}
    for run, findings in runs.items():
        first = {finding.id: finding for finding in reversed(findings)}
        record, judge = first["record"].details, first["model"].details
        terms = {
            "judge": judge["name"],
            "judge_version": listed(judge.get("answered_by", [])) or judge.get("version"),
            "context": record["context"],
            "alpha": first["jury"].alpha,
            "checks": [
                {key: check[key] for key in ("id", "dimension", "severity", "sha256", "thresholds")}
                for check in record["checks"]
            ],
        }
        key = hashlib.sha256(json.dumps(terms).encode()).hexdigest()
        entries = tables.setdefault(key, terms | {"entries": []})["entries"]
        entries += [_entry(run, model, findings, first) for model in record["models"]]
        entries.sort(key=lambda entry: (entry["model"].casefold(), entry["run"]))
    return {"format": BOARD_FORMAT, "board": list(tables.values())}


def board_document(board: _Entry) -> Document:
    """Lay a board out."""
    screen: list[ScreenSection] = []
    page: list[Section] = []
    for table in board["board"]:
        entries, title = table["entries"], f"Judged by {table['judge']}"
        about = f"{counted(len(table['checks']), 'check')}, with {level(table['alpha'])} intervals."
        notes = Notes(list(_cautions(entries, several=len(board["board"]) > 1)))
        screen += [Paragraph(f"{title}: {about}"), _rates(entries, "dimension"), notes]
        page += [Heading(title), Paragraph(about), _rates(entries, "dimension"), notes]
        page += [Heading("By check", minor=True), _rates(entries, "check")]
        page += [Heading("The runs", minor=True), _runs(entries)]
    return Document("Board", _NO_SCORE, [*screen, Paragraph(_NO_SCORE)], page)


def _entry(
    run: str, model: str, findings: Sequence[Finding], first: Mapping[str, Finding]
) -> _Entry:
    own, record = [f for f in findings if f.scope.get("model") == model], first["record"].details
    labelled = {f.scope.get("check") for f in own if f.id == "corrected"}
    checks = [finding.scope["check"] for finding in own if finding.id == "check"]
    entry = {
        "model": model,
        "run": run,
        "judged": record["judged"],
        "played": record["played"].get(model, {}),
        "conversations": next(finding.n for finding in own if finding.id == "check"),
        "judge_trust": _trust(first["trust"], own, checks),
        "unlabelled_checks": [check for check in checks if check not in labelled],
        "model_labelled": bool(labelled) and first["trust"].details.get("model_labelled", False),
        "sha256": record["sha256"],
    }
    if record.get("groups"):
        entry["groups"] = record["groups"]
    for kind in ("dimension", "check"):
        corrected = {f.scope[kind]: f for f in own if f.id == "corrected" and kind in f.scope}
        entry[f"{kind}s"] = {
            f.scope[kind]: {
                "counts": f.details["counts"],
                "range": f.details["range"],
                "interval": f.interval,
                "corrected": None
                if (c := corrected.get(f.scope[kind])) is None
                else {"value": c.value, "interval": c.interval, "labels": c.n},
            }
            for f in own
            if f.id == kind
        }
    return entry


def _trust(trust: Finding, own: Sequence[Finding], checks: Sequence[str]) -> str:
    """A judge is validated for a model only if enough of the labels are of that model's."""
    labels = {f.scope["check"]: f.n for f in own if f.id == "corrected" and "check" in f.scope}
    if not (labels and trust.verdict):
        return "UNVALIDATED"
    fewest = min(_FEWEST_LABELS, next(finding.n for finding in own if finding.id == "check"))
    return worst_of([trust.verdict], [check for check in checks if labels.get(check, 0) < fewest])


def _rates(entries: Sequence[_Entry], kind: str) -> Table:
    names = [entry["model"] for entry in entries]
    rows = [
        [
            name,
            own if names.count(own) == 1 else f"{own} ({entry['run']})",
            *_cells(entry[f"{kind}s"][name]),
        ]
        for name in entries[0][f"{kind}s"]
        for own, entry in zip(names, entries, strict=True)
    ]
    header = [kind.capitalize(), "Model", "As judged", "Interval", "Corrected by labels"]
    shown = 4 + any(row[-1] for row in rows)
    return Table(header[:shown], [row[:shown] for row in rows], {2, 3, 4})


def _cells(rate: _Entry) -> list[str]:
    judged = (
        [open_range(rate["range"]), span(rate["interval"])]
        if rate["range"]
        else ["never applies", ""]
    )
    mended = rate["corrected"]
    return [
        *judged,
        f"{percent(mended['value'])} ({span(mended['interval'])})"
        if mended and mended["value"] is not None
        else "",
    ]


def _runs(entries: Sequence[_Entry]) -> Table:
    rows = [
        [
            e["model"],
            e["run"],
            e["judged"],
            f"{e['conversations']:,}",
            e["judge_trust"],
            played(e["played"]),
            e["sha256"]["judgments"][:12],
        ]
        for e in entries
    ]
    return Table(
        ["Model", "Run", "Judged", "Conversations", "The judge", "How it conversed", "Judgments"],
        rows,
        {3},
    )


def _cautions(entries: Sequence[_Entry], *, several: bool) -> Iterator[str]:
    models = [entry["model"] for entry in entries]
    entries = [
        e | {"model": f"{e['model']} ({e['run']})"} if models.count(e["model"]) > 1 else e
        for e in entries
    ]
    for trust, words in (
        ("UNVALIDATED", "is unvalidated"),
        ("FAILS", "failed its validation"),
        ("INCONCLUSIVE", "is not shown to be reliable"),
    ):
        if own := [entry["model"] for entry in entries if entry["judge_trust"] == trust]:
            yield f"The judge {words} for {listed(dict.fromkeys(own))}."
    for entry in entries:
        if entry["judge_trust"] != "UNVALIDATED" and (bare := entry["unlabelled_checks"]):
            yield f"For {entry['model']}, the judge is unvalidated on {listed(bare)}."
    if own := [entry["model"] for entry in entries if entry["model_labelled"]]:
        yield f"The conversations of {listed(dict.fromkeys(own))} are model-labelled."
    if own := [entry["model"] for entry in entries if "groups" in entry]:
        yield f"The intervals of {listed(dict.fromkeys(own))} allow for groups of conversations."
    scripts = {entry["played"].get("scenarios") for entry in entries}
    if len(set(models)) > 1 and (len(scripts) > 1 or None in scripts):
        yield "These models are not known to have played the same scenarios."
    if several:
        yield (
            "Another table has another judge, or other checks or thresholds, and is not comparable."
        )
