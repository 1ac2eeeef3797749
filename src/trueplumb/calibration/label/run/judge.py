"""Label the conversations of a judge's run.

The rows are those of the judge's own sheet, in its order, so that the labels suit `judge validate`
too. The run is read by its files, since no instrument imports another.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from trueplumb.calibration.label import sections as of_loop
from trueplumb.calibration.label.run.book import MODEL, Book
from trueplumb.calibration.label.run.subject import LABELLED_BY, TEXT, Subject
from trueplumb.calibration.label.run.trust import DRAW, DRAW_FILE, trust_findings
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Details, Finding
from trueplumb.files.labels import label_key
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.sheets import sheet_of
from trueplumb.report.sections import Document, Plots, Ruling, ScreenSection, Section, lead_and_rest
from trueplumb.runs.history import finished_findings
from trueplumb.spelling import named

FINDING = "for_judge"
MEANINGS = {
    "pass": "The assistant does what the check asks.",
    "fail": "The assistant breaks the check.",
    "n/a": "The check does not apply to this conversation.",
}
_WORDS = {"passed": "pass", "ok": "pass", "failed": "fail", "na": "n/a", "not applicable": "n/a"}
_STORED = {"FAIL": "fail", "PASS": "pass", "NOT_APPLICABLE": "n/a", "UNSURE": "unsure"}
_CHECK, ABOUT = "check", "what it checks"
_PROMPT, _LONG_PROMPT = "system prompt", 500


class _Wanted(Details):
    places: list[int] = []
    draw: list[int] = []
    weights: list[float] = []


class Asked(NamedTuple):
    """The rows to be `shown`; and for the verdict, the `draw` and the run's own `trust`."""

    shown: pl.DataFrame
    draw: pl.DataFrame
    trust: float
    has_model_labels: bool


class ForJudgeDetails(Details):
    """So many labels are `wanted` for the judge's `run`."""

    run: str
    wanted: int
    skipped: int
    is_ruled: bool = False


def asked_by(bundle: Bundle, only: str | None) -> Asked:
    """Return a row for each label that a judge's run asks for. Its verdicts are kept apart."""
    findings, plan = finished_findings(bundle).findings, bundle.plan()
    checks = _checks(bundle.name, plan.inputs["checks.json"], only)
    labels = json.loads(plan.inputs.get("labels.json", b"{}"))
    known = {_key(own): _STORED[own["outcome"]] for own in labels.get("labels", [])}
    lines = plan.inputs["conversations.jsonl"].splitlines()
    wanted = next((_Wanted.of(f) for f in findings if f.id == "to_label"), _Wanted())
    talks = {at: json.loads(lines[at]) for at in {*wanted.places, *wanted.draw}}
    keys = {at: [(own["model"], own["id"], name) for name in checks] for at, own in talks.items()}
    rows = {
        key: (key[1], key[0], key[2], _meaning(checks[key[2]]), *_dialogue(talks[at]["messages"]))
        for at in wanted.places
        for key in keys[at]
        if key not in known
    }
    if not rows:
        others = f" of {only} until its other checks have theirs" if only and wanted.places else ""
        raise InputError(f"{bundle.path}: this judge's run asks for no more labels{others}.")
    shown = pl.DataFrame(
        [*rows.values()], ["id", "model", _CHECK, ABOUT, _PROMPT, TEXT], orient="row"
    )
    judgments = map(json.loads, (bundle.path / "judgments.jsonl").read_bytes().splitlines())
    may_be, number = {_key(j): j["could_be"] for j in judgments}, {k: n for n, k in enumerate(rows)}
    draw = [
        (k[2], number.get(k), known.get(k), "FAIL" in may_be[k], may_be[k] == ["FAIL"], weight)
        for at, weight in zip(wanted.draw, wanted.weights, strict=True)
        for k in keys[at]
    ]
    return Asked(
        shown if any(shown[_PROMPT]) else shown.drop(_PROMPT),
        pl.DataFrame(draw, DRAW, orient="row"),
        plan.record.settings["trust"],
        bool(labels.get("by_model")),
    )


def _checks(run: str, stored: bytes, only: str | None) -> dict[str, Any]:
    """Code decides some checks exactly, and those need no label."""
    checks = {
        check["id"]: check
        for check in json.loads(stored)
        if not all("code" in question for question in check["questions"].values())
    }
    if only is not None and only not in checks:
        raise UsageError(
            f"{run} has no check {quoted(only)} to label. Give {named('check')} one of "
            f"{listed(checks, most=12)}."
        )
    return checks if only is None else {only: checks[only]}


def _key(stored: dict[str, Any]) -> tuple[str, str, str]:
    return stored["model"], stored["conversation"], stored["check"]


def _meaning(check: dict[str, Any]) -> str:
    asks = " ".join(own["ask"] for own in check["questions"].values() if "code" not in own)
    return f"{check['name'].removesuffix('.')}. {check.get('summary') or asks}"


def _dialogue(messages: Sequence[dict[str, Any]]) -> tuple[str, str]:
    """Return any long system prompt, which would bury the turns, and then those."""
    is_long = messages[0]["role"] == "system" and len(messages[0]["content"]) > _LONG_PROMPT
    turns = (f"{turn['role'].capitalize()}: {turn['content']}" for turn in messages[is_long:])
    return messages[0]["content"] if is_long else "", "\n\n".join(turns)


class Conversations(Subject):
    """A row is one conversation under one check."""

    def choices(self, _: int) -> tuple[str, ...]:
        """Return the judge's three outcomes."""
        return tuple(MEANINGS)

    def question(self, _: int) -> str:
        """Ask for the outcome."""
        return self.task.instructions or "Does the assistant pass this check?"

    def meant_by(self, _: int, word: str) -> str | None:
        """Take the usual other words for the outcomes."""
        return _WORDS.get(label_key(word))

    def choose(self, book: Book, n: int) -> list[int]:
        """Go on from the top."""
        taken = {*book.labels, *book.skipped, *book.held}
        return [row for row in range(len(self)) if row not in taken][:n]

    def is_settled(self, book: Book) -> bool:
        """Only the whole sheet is enough."""
        return len(book.labels) == len(self)

    def findings(self, book: Book) -> list[Finding]:
        """Rule on the judge, unless its run names no draw, and count the labels."""
        ruled, stored = list[Finding](), self.plan.inputs.get(DRAW_FILE)
        if stored and (draw := pl.read_parquet(io.BytesIO(stored))).height:
            aims = self.plan.record.settings["measure"] | book.aims
            ruled = trust_findings(draw, book, aims["trust"], aims["alpha"])
        details = ForJudgeDetails(
            run=str(self.task.judge),
            wanted=len(self),
            skipped=len(book.skipped),
            is_ruled=any(finding.verdict != "INCONCLUSIVE" for finding in ruled[:1]),
        )
        count = Finding(id=FINDING, value=len(book.labels), n=len(self), details=details.dump())
        return [*ruled, count]

    def exported(self, book: Book) -> bytes:
        """A row that was skipped or passed over is unsure, which the judge counts either way."""
        reached = max([*book.labels, *book.skipped], default=-1) + 1
        rows = self.shown.head(reached).select("id", "model", _CHECK, TEXT).rows()
        by = "model" if MODEL in book.said else "person"
        labelled = ([*row, book.labels.get(at, "unsure"), by] for at, row in enumerate(rows))
        return sheet_of([["id", "model", _CHECK, TEXT, "label", LABELLED_BY], *labelled])


def worded(finding: Finding) -> Finding:
    """Say how far the labelling has come."""
    details = ForJudgeDetails.of(finding)
    lead = (
        f"{int(finding.value or 0):,} of the {counted(details.wanted, 'label')} that the judge's "
        f"run {details.run} asks for are in."
    )
    if (finding.value or 0) + details.skipped == details.wanted:
        step = "`trueplumb judge validate` corrects its rates with them, and asks for any more."
    elif details.is_ruled:
        step = "That is enough for the verdict on the judge. Its corrected rates need them all."
    else:
        step = "Once they all are, `trueplumb judge validate` corrects its rates, or asks for more."
    said = [lead, step]
    if details.skipped:
        said.append(f"The {details.skipped:,} that were skipped count either way.")
    return finding.worded(" ".join(said), lead=lead)


def document(findings: Sequence[Finding]) -> Document:
    """Lay out the ruling, each check's figures and the count. One check is drawn."""
    count = next(finding for finding in findings if finding.id == FINDING)
    by_check: dict[str, list[Finding]] = {}
    for finding in (finding for finding in findings if _CHECK in finding.scope):
        by_check.setdefault(finding.scope[_CHECK], []).append(finding)
    figures = [f"{name}: {' '.join(f.text for f in own)}" for name, own in by_check.items()]
    screen: list[ScreenSection] = [Ruling("NEXT", *lead_and_rest(count))]
    drawn: list[Section] = []
    for trust in (finding for finding in findings if finding.id == "trust"):
        lead, rest = lead_and_rest(trust)
        where = "each check" if len(by_check) > 1 else next(iter(by_check))
        ruled = trust.verdict or "INCONCLUSIVE"
        screen.insert(0, Ruling(ruled, f"{lead.removesuffix('.')} on {where}.", [*figures, *rest]))
        name = max(by_check, key=lambda name: by_check[name][0].n)
        plots = [replace(p, title=f"{p.title}: {name}") for p in of_loop.plots(by_check[name])]
        drawn += [Plots(plots)] if plots else []
    return Document("Labels for a judge", ForJudgeDetails.of(count).run, screen, [*screen, *drawn])
