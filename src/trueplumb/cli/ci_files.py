"""Write the files that a user names. Only a file of the same kind is ever replaced."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from trueplumb.cli.output import say
from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.evidence.bundle import require_place, write_whole
from trueplumb.report import ci

if TYPE_CHECKING:
    from trueplumb.runs.outcome import Outcome

_JUNIT, _SUMMARY = ("JUnit report", ci.JUNIT_MARK.encode()), ("summary", ci.SUMMARY_MARK.encode())


def write_own(path: Path, text: str, what: str, mark: bytes) -> None:
    """Write a file. Only one of its own kind, which has `mark` near its start, is replaced."""
    replaces = _is_replaced(path, what, mark)
    write_whole(path, text.encode())
    say(f"{what[0].upper()}{what[1:]}: {path}{' (replaced)' * replaces}")


def require_place_for_ci(junit: Path | None, summary: Path | None) -> None:
    """Stop if either file could not be written, and take away those of an earlier run."""
    if junit and summary and junit.resolve() == summary.resolve():
        raise UsageError(f"{junit}: --junit and --summary both name it. Name two files.")
    for path, kind in ((junit, _JUNIT), (summary, _SUMMARY)):
        if path is None:
            continue
        # An unset variable in `--junit $FILE --gate` would otherwise swallow the gate.
        if str(path).startswith("-"):
            raise UsageError(f"{path}: this is a flag, where the {kind[0]} needs a file. Name one.")
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        # If this run cannot start, the last one's pass must not stand for it.
        if _is_replaced(path, *kind):
            path.unlink()


def save_for_ci(outcome: "Outcome", junit: Path | None, summary: Path | None) -> None:
    """Write those of the two files that were asked for."""
    told = outcome.findings, outcome.document, outcome.stopped
    if junit is not None:
        write_own(junit, ci.as_junit(*told), *_JUNIT)
    if summary is not None:
        write_own(summary, ci.as_summary(*told), *_SUMMARY)


def require_place_for_policy(path: Path | None) -> None:
    """Stop before a run if its policy could not be saved, or would replace some other file."""
    if path is None:
        return
    require_place(path, "policy")
    if path.exists() and path.stat().st_size:
        from trueplumb import policy

        try:
            policy.load(path)
        except ValueError:
            raise UsageError(
                f"{path}: it exists, and is not a policy. Name another file."
            ) from None


def save_policy(outcome: "Outcome", path: Path) -> None:
    """Write a run's policy, unless that would take a cut out of production."""
    from trueplumb.calibration import policy_of

    text, replaces = policy_of(outcome.findings.findings).to_json(), path.exists()
    if replaces and path.stat().st_size and _has_cut(path.read_bytes()) and not _has_cut(text):
        raise TrueplumbError(
            f"{path}: it holds a cut and the new policy holds none, so it was left as it is. "
            "Delete it first, or name another file."
        )
    write_whole(path, text.encode())
    holds = " ".join(f.text for f in outcome.findings.findings if f.id == "policy")
    say(f"Policy: {path}{' (replaced)' if replaces else ''}. {holds}")


def _is_replaced(path: Path, what: str, mark: bytes) -> bool:
    require_place(path, what)
    if not (path.exists() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        if mark not in file.read(500):
            raise UsageError(f"{path}: it exists, and is not a {what}. Name another file.")
    return True


def _has_cut(content: str | bytes) -> bool:
    return any(rule["threshold"] is not None for rule in json.loads(content)["rules"])
