"""The JUnit report and the summary for a pull request."""

from pathlib import Path
from typing import TYPE_CHECKING

from trueplumb.cli.output import say
from trueplumb.errors import UsageError
from trueplumb.evidence.writer import is_replaced, write_own
from trueplumb.report import ci
from trueplumb.runs.options import Reported

if TYPE_CHECKING:
    from trueplumb.runs.outcome import Outcome

_JUNIT, _SUMMARY = ("JUnit report", ci.JUNIT_MARK.encode()), ("summary", ci.SUMMARY_MARK.encode())


def require_place(junit: Path | None, summary: Path | None) -> None:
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
        if is_replaced(path, *kind):
            path.unlink()


def save(outcome: "Outcome", stopped: str | None, options: Reported) -> None:
    """Write those of the two files that were asked for."""
    if options.junit is not None:
        text = ci.as_junit(outcome.findings, outcome.document, stopped)
        say(write_own(options.junit, text, *_JUNIT))
    if options.summary is not None:
        text = ci.as_summary(outcome.findings, outcome.document, stopped)
        say(write_own(options.summary, text, *_SUMMARY))
