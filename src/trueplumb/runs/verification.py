"""Derive a run again from its plan and its ledger, and name what differs."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from trueplumb import __version__
from trueplumb.errors import TrueplumbError
from trueplumb.evidence import card
from trueplumb.evidence.bundle import CHECKSUMS_FILE, FINDINGS_FILE, SHEET_FILE, Bundle
from trueplumb.evidence.findings import Captions, Finding, Findings
from trueplumb.phrases import listed, shortened
from trueplumb.runs.history import finished_findings, reopened
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome

# Another processor may add in another order, or take a sine or a transform in single precision.
_CLOSE = 1e-5
_VERDICT = re.compile(r"\b(?:HOLDS|FAILS|INCONCLUSIVE)\b")
_FIGURE_OR_VERDICT = re.compile(rf"(?<![\w/])\d[\d,]*(?:\.\d+)?|{_VERDICT.pattern}")
_VERDICT_HEADING = re.compile(f"^## {_VERDICT.pattern}", re.MULTILINE)


class Verification(BaseModel):
    """What `verify` found. `cause` is None if the run is as its plan and ledger give it."""

    format: int = 1
    run: str
    same: bool
    cause: Literal["changed_file", "changed_method", "unexplained"] | None
    text: str
    changed_files: list[str]
    differences: list[str]


def verify(instrument: Instrument[Any], bundle: Bundle) -> Verification:
    """Check every file against its checksum, and every figure and verdict against a fresh one.

    A later release may word the same finding otherwise. So a sentence differs only if it has
    today's words around another figure or verdict.
    """
    record = bundle.record()
    if not (bundle.path / CHECKSUMS_FILE).exists():
        finished_findings(bundle)
    changed, method = bundle.changed_files(), instrument.method
    if (bundle.path / card.CARD_FILE).is_file() and not card.is_intact(bundle):
        changed.append(card.CARD_FILE)
    differences, redrawn = _differences(instrument, bundle)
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
    elif differences:
        cause = "unexplained"
        text = (
            "The checksums and the method agree, yet the results do not follow from the plan and "
            "the answers. Files were edited with their checksums, or a library has changed."
        )
    else:
        text = "Every file is as it was, and every finding follows from the plan and the answers."
        if redrawn:
            text += (
                f" Today's libraries or wording would write {listed(redrawn)} otherwise, so only "
                "the checksums vouch for those."
            )
    return Verification(
        run=bundle.name,
        same=cause is None,
        cause=cause,
        text=text,
        changed_files=changed,
        differences=differences,
    )


def _differences(instrument: Instrument[Any], bundle: Bundle) -> tuple[list[str], list[str]]:
    """Return how the findings differ from fresh ones, and the derived files whose bytes do."""
    try:
        plan = bundle.plan(checked=False)
        stored = reopened(instrument, bundle, checked=False).findings
        numbers = instrument.derive(plan, ledger := bundle.ledger())
    except TrueplumbError as error:
        return [f"Nothing can be recomputed or compared. {error}"], []
    except (LookupError, TypeError, ValueError):
        return ["Nothing can be recomputed: the plan or an answer is damaged."], []
    # Through JSON, so that both sides hold the same types.
    fresh, worded = (
        Findings.model_validate_json(Findings(run=stored.run, findings=found).as_json())
        for found in (numbers, instrument.worded(numbers))
    )
    files = Outcome(instrument, worded, source=(plan, ledger)).derived_files()
    paths = {name: bundle.path / name for name in files if name != SHEET_FILE}
    saved = {name: path.read_bytes() if path.is_file() else b"" for name, path in paths.items()}
    differences = list(_of_findings(stored.findings, fresh.findings, worded=False))
    differences = differences or list(_of_findings(stored.findings, worded.findings, worded=True))
    redrawn = [name for name in saved if saved[name] != files[name]]
    return differences or list(_of_reports(saved, files)), redrawn


def _of_reports(saved: dict[str, bytes], fresh: dict[str, bytes]) -> Iterator[str]:
    # The numbers in HTML are mostly its drawings'.
    for name, pattern in ((card.REPORT_FILE, _FIGURE_OR_VERDICT), ("report.html", _VERDICT)):
        old, new = (files[name].decode(errors="replace") for files in (saved, fresh))
        if _VERDICT_HEADING.findall(old) != _VERDICT_HEADING.findall(new):
            yield f"{name} shows other verdicts than the findings have."
        elif line := _altered(old.splitlines(), new.splitlines(), pattern):
            yield f"{name} has another figure or verdict than the findings: {shortened(line, 99)}"


def _altered(old: Sequence[str], new: Sequence[str], pattern: re.Pattern[str]) -> str | None:
    """Return an old line whose words stand as often in the new ones, never with its figures."""
    was, now = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for lines, by_words in ((old, was), (new, now)):
        for line in lines:
            by_words[pattern.sub("", line)].append(line)
    twins = ((lines, now[words]) for words, lines in was.items() if len(lines) == len(now[words]))
    return next((min(gone) for a, b in twins if (gone := set(a) - set(b))), None)


def _of_findings(
    stored: Sequence[Finding], fresh: Sequence[Finding], *, worded: bool
) -> Iterator[str]:
    def by_name(findings: Sequence[Finding]) -> dict[str, dict[str, Any]]:
        named, seen = {}, Counter[str]()
        for finding in findings:
            where = [*finding.scope.values()] or [Captions.of(finding).name or "all rows"]
            seen[name := f"{finding.id} ({', '.join(where)})"] += 1
            parts = finding.model_dump(exclude=set() if worded else {"text"})
            numbered = name if seen[name] == 1 else f"{name}, number {seen[name]},"
            named[numbered] = parts | {"unseen": bool(finding.unseen)}
        return named

    old, new = by_name(stored), by_name(fresh)
    for name in dict.fromkeys([*old, *new]):
        if name not in old or name not in new:
            state = "derived, but not" if name in new else "not derived, but is"
            yield f"{name} is {state} in {FINDINGS_FILE}."
        elif found := list(_of_values(old[name], new[name], "", worded)):
            more = f", and {len(found) - 1:,} more of its parts differ" if len(found) > 1 else ""
            yield f"{name}: {found[0]}{more}."


def _of_values(old: Any, new: Any, path: str, worded: bool) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        # Only the stored details have sentences, and only the fresh may have figures added since.
        for key in filter(old.__contains__, new):
            yield from _of_values(old[key], new[key], f"{path}.{key}".lstrip("."), worded)
        return
    if worded and (was := _sentences(old)) is not None and (now := _sentences(new)) is not None:
        same = not _altered(was, now, _FIGURE_OR_VERDICT)
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for at, (stored, fresh) in enumerate(zip(old, new, strict=True)):
            yield from _of_values(stored, fresh, f"{path}[{at}]", worded)
        return
    elif isinstance(old, float) and isinstance(new, float):
        same = math.isclose(old, new, rel_tol=_CLOSE, abs_tol=1e-9)
    else:
        same = old == new
    if not same:
        stored, fresh = (shortened(str(value), 60) for value in (old, new))
        yield f"{path} is stored as {stored} and recomputed as {fresh}"


def _sentences(value: object) -> list[str] | None:
    """Split a text, or a list of them; None for anything else."""
    texts: list[Any] = value if isinstance(value, list) else ["" if value is None else value]
    if not all(isinstance(text, str) for text in texts):
        return None
    return [sentence for text in texts for sentence in re.split(r"(?<=\.) ", text)]
