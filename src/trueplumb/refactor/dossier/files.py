"""The files that a run hands over. Each follows from the plan and the ledger alone."""

import difflib
import json
from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.refactor.dossier.pytest_file import Case, pytest_file
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.records import Records
from trueplumb.refactor.sections.document import not_proved, verdict
from trueplumb.refactor.source.program import Program, zipped
from trueplumb.report.markdown import as_markdown
from trueplumb.report.sections import Document, Paragraph, Section

EVIDENCE_FORMAT = 1
_PINS = (
    "What the original does, pinned by trueplumb. These pass for as long as that stays the same."
)
_DRIFTS = "Where a rewrite drifts, found by trueplumb. These pass on the original, and fail on it."


def dossier_of(plan: Plan, records: Records, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the evidence and the pins, and each candidate's patch, tests and pull request."""
    if records.survey is None:
        return {}
    experiment, fields = Experiment(plan), records.survey.fields
    original, files = (
        experiment.original,
        {entry.label: entry.file for entry in records.survey.entries},
    )
    evidence = {
        "format": EVIDENCE_FORMAT,
        "subject": plan.record.subject,
        "sha256": plan.record.sha256,
        "findings": [finding.model_dump(mode="json") for finding in findings],
        "stages": [record.model_dump() for record in records.every],
    }
    found = {"evidence.json": json.dumps(evidence, indent=1).encode() + b"\n"}
    if cases := [
        Case(t, files[t], pin.steps, pin.seen) for t in records.pinned for pin in records.pins(t)
    ]:
        # Not under a test's name, or the user's own pytest would collect it from the results.
        found["pins.py"] = pytest_file(_PINS, cases, original, fields)
        own = {**original.files, "test_pins.py": found["pins.py"]}
        found["pins.zip"] = zipped({f"pins/{name}": content for name, content in own.items()})
    for whole in (finding for finding in findings if finding.id == "refactor" and finding.gates):
        record = records.candidates.get(whole.details["candidate"])
        if record is None or record.problem:
            continue
        start = f"{record.candidate}-" if whole.scope else ""
        if patch := b"".join(
            _patch(original, experiment.candidate(record.text), experiment.settings.files)
        ):
            found[f"{start}change.patch"] = patch
        probed = (probe for probe in records.probed.values() if probe.candidate == record.candidate)
        if cases := [
            Case(p.target, files[p.target], d.steps, d.original) for p in probed for d in p.drifts
        ]:
            found[f"{start}drifts.py"] = pytest_file(_DRIFTS, cases, original, fields)
        found[f"{start}pull-request.md"] = _pull_request(plan, whole, findings).encode()
    return found


def _pull_request(plan: Plan, whole: Finding, findings: Sequence[Finding]) -> str:
    said = [f.text for f in findings if f.id in ("mutation_score", "survey") and not f.scope]
    page: list[Section] = [
        *verdict(whole, findings, short=False),
        Paragraph(" ".join(said)),
        *not_proved(findings),
    ]
    return as_markdown(
        Document(f"Refactor: {plan.record.subject}", "Checked with trueplumb refactor.", [], page)
    )


def _patch(original: Program, candidate: Program, examined: Sequence[str]) -> Iterator[bytes]:
    """Yield a plain unified diff, which `git apply` reads from the folder that it is run in."""
    for file in (file for file in original.differing(candidate) if file in examined):
        texts, names = [], []
        for side, program in (("a", original), ("b", candidate)):
            *lines, last = program.files.get(file, b"").split(b"\n")
            texts.append(
                [line + b"\n" for line in lines]
                + [last + b"\n\\ No newline at end of file\n"] * bool(last)
            )
            names.append(f"{side}/{file}\t".encode() if file in program.files else b"/dev/null")
        yield from difflib.diff_bytes(difflib.unified_diff, texts[0], texts[1], names[0], names[1])
