"""The files that a run hands over. Each follows from the plan and the ledger alone."""

import difflib
import io
import json
from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.refactor.dossier.pytest_file import pytest_file
from trueplumb.refactor.findings import CandidateDetails, candidates_in
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.records import Pin, Records
from trueplumb.refactor.sections.document import pull_request
from trueplumb.refactor.source.program import Program, zipped
from trueplumb.report.markdown import as_markdown

_EVIDENCE_FORMAT = 1
_PINS = (
    "What the original does, pinned by trueplumb. These pass for as long as that stays the same."
)
_DRIFTS = "Where a rewrite drifts, found by trueplumb. These pass on the original, and fail on it."


def dossier_of(plan: Plan, records: Records, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the evidence and the pins, and each candidate's patch, tests and pull request."""
    if (survey := records.survey) is None:
        return {}
    experiment, subject = Experiment(plan), plan.record.subject
    original = experiment.original
    evidence = {
        "format": _EVIDENCE_FORMAT,
        "subject": subject,
        "sha256": plan.record.sha256,
        "findings": [finding.model_dump(mode="json") for finding in findings],
        "stages": [record.model_dump() for record in records.every],
    }
    files = {"evidence.json": json.dumps(evidence, indent=1).encode() + b"\n"}
    if pins := {target: own for target in records.pinned if (own := records.pins(target))}:
        # Not under a test's name, or the user's own pytest would collect it from the results.
        files["pins.py"] = pytest_file(_PINS, pins, original, survey)
        packed = {**original.files, "test_pins.py": files["pins.py"]}
        files["pins.zip"] = zipped({f"pins/{name}": content for name, content in packed.items()})
    for whole in candidates_in(findings):
        name = CandidateDetails.of(whole).candidate
        if (record := records.candidates.get(name)) is None or record.problem:
            continue
        start, candidate = f"{name}-" if whole.scope else "", experiment.candidate(record.text)
        if patch := b"".join(_patch(original, candidate, experiment.settings.files)):
            files[f"{start}change.patch"] = patch
        if drifts := {
            probe.target: [Pin(steps=drift.steps, seen=drift.original) for drift in probe.drifts]
            for probe in records.probed.values()
            if probe.candidate == name and probe.drifts
        }:
            files[f"{start}drifts.py"] = pytest_file(_DRIFTS, drifts, original, survey)
        text = as_markdown(pull_request(subject, whole, findings))
        files[f"{start}pull-request.md"] = text.encode()
    return files


def _patch(original: Program, candidate: Program, examined: Sequence[str]) -> Iterator[bytes]:
    """Yield a plain unified diff, which `git apply` reads from the folder that it is run in."""
    for file in (file for file in original.differing(candidate) if file in examined):
        sides = ("a", original.files), ("b", candidate.files)
        old, new = (io.BytesIO(files.get(file, b"")).readlines() for _, files in sides)
        a, b = (f"{side}/{file}\t" if file in files else "/dev/null" for side, files in sides)
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, a.encode(), b.encode()):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
