"""Label the conversations of a judge's run, for `judge validate`.

That command's bounds are for one look at a random sample. So the rows are those of the judge's own
sheet, in its order, and no verdict here tells the labeller when to stop. The run is read by its
files, since no instrument imports another.
"""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from trueplumb.calibration.label.run.book import MODEL, Book
from trueplumb.calibration.label.run.subject import LABELLED_BY, TEXT, Subject
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Details, Finding
from trueplumb.files.labels import label_key
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.sheets import sheet_of
from trueplumb.report.sections import Document, Ruling, lead_and_rest
from trueplumb.runs.history import finished_findings
from trueplumb.spelling import named

FINDING = "for_judge"
MEANINGS = {
    "pass": "The assistant does what the check asks.",
    "fail": "The assistant breaks the check.",
    "n/a": "The check does not apply to this conversation.",
}
_WORDS = {"passed": "pass", "ok": "pass", "failed": "fail", "na": "n/a", "not applicable": "n/a"}
_CHECK, ABOUT = "check", "what it checks"
_PROMPT, _LONG_PROMPT = "system prompt", 500


class _Wanted(Details):
    places: list[int]


class ForJudgeDetails(Details):
    """So many labels are `wanted` for the judge's `run`."""

    run: str
    wanted: int
    skipped: int


def rows_of(bundle: Bundle, only: str | None) -> pl.DataFrame:
    """Return a row for each label that a judge's run asks for, with nothing of its verdicts."""
    findings, inputs = finished_findings(bundle).findings, bundle.plan().inputs
    checks = {check["id"]: check for check in json.loads(inputs["checks.json"])}
    # Code decides some checks exactly, and those need no label.
    checks = {
        n: c for n, c in checks.items() if not all("code" in q for q in c["questions"].values())
    }
    if only is not None and only not in checks:
        raise UsageError(
            f"{bundle.name} has no check {quoted(only)} to label. Give {named('check')} one of "
            f"{listed(checks, most=12)}."
        )
    labels = json.loads(inputs.get("labels.json", b"{}")).get("labels", [])
    known = {(label["model"], label["conversation"], label["check"]) for label in labels}
    lines = inputs["conversations.jsonl"].splitlines()
    places = (at for f in findings if f.id == "to_label" for at in _Wanted.of(f).places)
    rows = [
        (own["id"], own["model"], name, _meaning(check), *_dialogue(own["messages"]))
        for own in (json.loads(lines[at]) for at in places)
        for name, check in checks.items()
        if only in (None, name) and (own["model"], own["id"], name) not in known
    ]
    if not rows:
        raise InputError(f"{bundle.path}: this judge's run asks for no more labels.")
    shown = pl.DataFrame(rows, ["id", "model", _CHECK, ABOUT, _PROMPT, TEXT], orient="row")
    return shown if any(shown[_PROMPT]) else shown.drop(_PROMPT)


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
        """Count the labels."""
        details = ForJudgeDetails(
            run=str(self.task.judge),
            wanted=len(self),
            skipped=len(book.skipped),
        )
        return [Finding(id=FINDING, value=len(book.labels), n=len(self), details=details.dump())]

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
    said = [lead, "The verdict is that of `trueplumb judge validate`, once they all are."]
    if details.skipped:
        said.append(f"It counts the {details.skipped:,} that were skipped either way.")
    return finding.worded(" ".join(said), lead=lead)


def document(finding: Finding) -> Document:
    """Lay the count out."""
    screen = [Ruling("NEXT", *lead_and_rest(finding))]
    return Document("Labels for a judge", ForJudgeDetails.of(finding).run, screen, screen)
