"""Derive a run again from its plan and its ledger, and name what differs."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from trueplumb import __version__
from trueplumb.errors import TrueplumbError
from trueplumb.evidence import card
from trueplumb.evidence.bundle import CHECKSUMS_FILE, FINDINGS_FILE, SHEET_FILE, Bundle
from trueplumb.evidence.findings import Finding, Findings
from trueplumb.phrases import listed, shortened
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instruments import instrument_named
from trueplumb.runs.outcome import outcome_of

# Another processor may add in another order, or take a sine or a transform in single precision.
_CLOSE = 1e-5


class Verification(BaseModel):
    """What `verify` found. `cause` is None if the run is as its plan and ledger give it."""

    format: int = 1
    run: str
    same: bool
    cause: Literal["changed_file", "changed_method", "unexplained"] | None
    text: str
    changed_files: list[str]
    differences: list[str]


def verify(bundle: Bundle) -> Verification:
    """Check every file against its checksum, and every finding and report against a fresh one."""
    record = bundle.record()
    if not (bundle.path / CHECKSUMS_FILE).exists():
        finished_findings(bundle)
    changed, method = bundle.changed_files(), instrument_named(record.instrument).METHOD
    if (bundle.path / card.CARD_FILE).is_file() and not card.is_intact(bundle):
        changed.append(card.CARD_FILE)
    differences, redrawn = _differences(bundle)
    cause: Literal["changed_file", "changed_method", "unexplained"] | None = None
    if changed:
        cause = "changed_file"
        text = f"Missing, or changed since the run: {listed(changed)}. Restore from a copy."
    elif differences and record.method != method:
        cause = "changed_method"
        text = (
            f"No file has changed, but the method has: the run used method {record.method} "
            f"(trueplumb {record.trueplumb}), and this is method {method} ({__version__})."
        )
    elif differences or (record.trueplumb == __version__ and "report.md" in redrawn):
        cause, differences = (
            "unexplained",
            differences or [f"{listed(redrawn)} would be written otherwise."],
        )
        text = (
            "The checksums and the method agree, yet the results do not follow from the plan and "
            "the answers. Files were edited with their checksums, or a library computes otherwise."
        )
    else:
        text = "Every file is as it was, and every finding follows from the plan and the answers."
        if redrawn:
            text += f" Today's libraries or wording would write {listed(redrawn)} otherwise."
    return Verification(
        run=bundle.name,
        same=cause is None,
        cause=cause,
        text=text,
        changed_files=changed,
        differences=differences,
    )


def _differences(bundle: Bundle) -> tuple[list[str], list[str]]:
    """Return how the findings differ from fresh ones, and the derived files whose bytes do."""
    try:
        plan, stored = bundle.plan(checked=False), finished_findings(bundle, checked=False)
        fresh = instrument_named(plan.instrument).derive(plan, bundle.ledger())
    except TrueplumbError as error:
        return [f"Nothing can be derived or compared. {error}"], []
    except (LookupError, TypeError, ValueError):
        return ["Nothing can be derived: the plan or an answer is damaged."], []
    # Through JSON, so that both sides hold the same types.
    findings = Findings.model_validate_json(Findings(run=stored.run, findings=fresh).as_json())
    files = outcome_of(plan, bundle.ledger(), findings, bundle).derived_files()
    paths = {name: bundle.path / name for name in files if name != SHEET_FILE}
    redrawn = [
        n for n, path in paths.items() if not path.is_file() or path.read_bytes() != files[n]
    ]
    return list(_of_findings(stored.findings, findings.findings)), redrawn


def _of_findings(stored: Sequence[Finding], fresh: Sequence[Finding]) -> Iterator[str]:
    def by_name(findings: Sequence[Finding]) -> dict[str, dict[str, Any]]:
        named = {}
        for finding in findings:
            where = [*finding.scope.values()] or [finding.details.get("name", "all rows")]
            named[f"{finding.id} ({', '.join(where)})"] = finding.model_dump()
        return named

    old, new = by_name(stored), by_name(fresh)
    for name in dict.fromkeys([*old, *new]):
        if name not in old or name not in new:
            state = "derived, but not" if name in new else "not derived, but is"
            yield f"{name} is {state} in {FINDINGS_FILE}."
        elif found := list(_of_values(old[name], new[name], "")):
            more = f", and {len(found) - 1:,} more of its parts differ" if len(found) > 1 else ""
            yield f"{name}: {found[0]}{more}."


def _of_values(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*old, *new]):
            yield from _of_values(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from _of_values(*pair, f"{path}[{at}]")
    elif old != new and not (
        isinstance(old, float)
        and isinstance(new, float)
        and math.isclose(old, new, rel_tol=_CLOSE, abs_tol=1e-9)
    ):
        was, now = (shortened(str(value), 60) for value in (old, new))
        yield f"{path} is stored as {was} and derived as {now}"
