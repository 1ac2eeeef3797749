"""The files that a run hands over. Each follows from the plan and the ledger alone."""

import difflib
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.refactor.findings import CandidateDetails, candidates_in
from trueplumb.refactor.guest.descriptions import VARIES
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.records import Pin, Records, SurveyRecord
from trueplumb.refactor.sandbox.lab import ZONE
from trueplumb.refactor.sandbox.local import GUEST
from trueplumb.refactor.sections import pull_request
from trueplumb.refactor.source.program import Program, zipped
from trueplumb.report.markdown import as_markdown

_EVIDENCE_FORMAT = 1
_PINS = (
    "What the original does, pinned by trueplumb. These pass for as long as that stays the same."
)
_DRIFTS = "Where a rewrite drifts, found by trueplumb. These pass on the original, and fail on it."
_IMPORTS = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def dossier_of(plan: Plan, ledger: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the evidence and the pins, and each candidate's patch, tests and pull request."""
    records = Records(ledger)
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
    # The calls of the project's own tests are left to those tests.
    kept = {
        name: [p for p in records.pins(name) if not is_case(p.steps)] for name in records.pinned
    }
    if pins := {target: own for target, own in kept.items() if own}:
        # Not under a test's name, or the user's own pytest would collect it from the results.
        files["pins.py"] = _pytest_file(_PINS, pins, original, survey)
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
            files[f"{start}drifts.py"] = _pytest_file(_DRIFTS, drifts, original, survey)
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


def _pytest_file(
    about: str, pins: Mapping[str, Sequence[Pin]], program: Program, survey: SurveyRecord
) -> bytes:
    """Return each target's tests, then their fixtures and the code that watches a call."""
    files = {entry.label: entry.file for entry in survey.entries}
    settings = {
        "PATHS": list(program.paths),
        "TOPS": sorted(program.tops()),
        "FILES": {program.module(files[target]): files[target] for target in pins},
        "FIELDS": survey.fields,
        "ZONE": ZONE,
    }
    parts = [
        f'"""{about}\n\nRun it from the folder that holds the program. To test a rewrite that lies '
        'elsewhere,\nname its file in the environment variable PINNED_FILE.\n"""\n\n'
        + "\n".join(f"{name} = {value!r}" for name, value in settings.items())
    ]
    counts = Counter[str]()
    for target, of_target in pins.items():
        name, module = re.sub(r"\W", "_", target), program.module(files[target])
        for pin in of_target:
            counts[name] += 1
            head = f"def test_{name}_{counts[name]}(see, load):\n    m = load({module!r})\n"
            parts.append(head + ("\n".join(_assertions(pin)) or "    assert m"))
    parts.append(Path(__file__).with_name("fixtures.txt").read_text("utf-8").rstrip())
    parts += _copies(step for own in pins.values() for pin in own for step in pin.steps)
    return ("\n\n\n".join(parts) + "\n").encode(errors="backslashreplace")


def _copies(steps: Iterable[str]) -> Iterator[str]:
    """Yield, as comments, each of the guest's modules that the steps need."""
    paths = [GUEST / "watch.py", GUEST / "names.py", *_libraries("\n".join(steps))]
    for path in paths:
        text = path.read_text("utf-8")
        needed = [*_libraries(text)]
        for dots, module, names in _IMPORTS.findall(text):
            start = path.parents[len(dots) - 1].joinpath(*module.split("."))
            needed += [Path(f"{start}.py"), *(start / f"{n}.py" for n in re.findall(r"\w+", names))]
        paths += [own for own in dict.fromkeys(needed) if own.is_file() and own not in paths]
        name = ".".join(path.relative_to(GUEST).with_suffix("").parts)
        yield "\n".join([f"#: {name}", *(f"#| {line}".rstrip() for line in text.splitlines())])


def _libraries(text: str) -> Iterator[Path]:
    """A step of a library, such as `see.http.answer`, imports it."""
    paths = (GUEST / "libraries" / f"{name}.py" for name in re.findall(r"see\.(\w+)[.(]", text))
    return (path for path in dict.fromkeys(paths) if path.is_file())


def _assertions(pin: Pin) -> Iterator[str]:
    for step, seen in zip(pin.steps, pin.seen, strict=False):
        items = [f"{a!r}: {f'Like({t!r})' if VARIES in t else repr(t)}" for a, t in seen.items()]
        line = f"    assert {step} == {{{', '.join(items)}}}"
        spread = [f"    assert {step} == {{", *(f"        {item}," for item in items), "    }"]
        yield from spread if len(line) > 100 else [line]
