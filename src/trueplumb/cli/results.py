"""Do a command's work, and end it: its result, its files and its exit code."""

import json
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueplumb import registry
from trueplumb.cli import ci_files
from trueplumb.cli.commands import Borrowing
from trueplumb.cli.output import print_sections, say
from trueplumb.cli.watcher import TerminalWatcher
from trueplumb.errors import StoppedError, TrueplumbError, told
from trueplumb.evidence.card import CARD_FILE
from trueplumb.evidence.findings import Findings, gate_verdict
from trueplumb.metrics.findings import lacks_answers
from trueplumb.options import Options
from trueplumb.runs.command import Command, Reply
from trueplumb.runs.options import Gated, Printed, Reported
from trueplumb.spelling import named

if TYPE_CHECKING:
    from trueplumb.runs.outcome import Outcome

_GATE_CODES = {"HOLDS": 0, "FAILS": 3, "INCONCLUSIVE": 4}


def perform(command: Command, instrument: str | None, given: dict[str, Any]) -> int:
    """Run a command, and return its exit code."""
    # First, so that the last run's pass cannot stand for one that does not start.
    ci_files.require_place(
        *(Path(given[name]) if name in given else None for name in ("junit", "summary"))
    )
    with command.options.spelled_for("command"):
        options = command.options(**given)
        work = pkgutil.resolve_name(command.work) if command.work else None
        as_json = isinstance(options, Printed) and options.as_json
        try:
            result = (work or registry.instrument(str(instrument)).run)(options, TerminalWatcher())
        except StoppedError as error:
            if unsaved := getattr(error, "outcome", None):
                _print(_reply_of(unsaved), as_json=as_json)
            raise
        if result is None:
            return 0
        reply = result if isinstance(result, Reply) else _reply_of(result)
        _print(reply, as_json=as_json)
        if not isinstance(result, Reply):
            _finish(result, options)
            if result.next_step:
                say(result.next_step)
    gates = isinstance(options, Gated) and options.gate
    return _GATE_CODES[reply.verdict] if gates and reply.verdict else reply.code


def _reply_of(outcome: "Outcome") -> Reply:
    screen = outcome.document.screen if _has_report(outcome) else ""
    verdict = None if outcome.dry else gate_verdict(outcome.findings.findings)
    return Reply(screen, outcome.findings, verdict)


def _has_report(outcome: "Outcome") -> bool:
    """A run that stopped with nothing to measure gets its one message, and no report."""
    answered = (f.value for f in outcome.findings.findings if f.id == "answered")
    return not outcome.stopped or any(answered)


def _print(reply: Reply, *, as_json: bool) -> None:
    shown = reply.json if as_json else reply.screen
    if isinstance(shown, Findings):
        sys.stdout.write(shown.as_json())
    elif isinstance(shown, Mapping):
        sys.stdout.write(json.dumps({"format": 1, **shown}, indent=1) + "\n")
    elif isinstance(shown, str):
        sys.stdout.write(shown)
    else:
        print_sections(shown)
    sys.stdout.flush()


def _finish(outcome: "Outcome", options: Options) -> None:
    for_ci = options if isinstance(options, Reported) else Reported()
    if outcome.dry:
        if for_ci.gate or for_ci.junit or for_ci.summary:
            say("A dry run has no verdict, so nothing was gated or written.")
        return
    _announce_files(outcome)
    try:
        _conclude(outcome, options)
    except (TrueplumbError, OSError) as error:
        ci_files.save(outcome, told(error), for_ci)
        raise
    ci_files.save(outcome, None, for_ci)


def _conclude(outcome: "Outcome", options: Options) -> None:
    if isinstance(options, Borrowing):
        options = outcome.instrument.options(**options.handed_on)
    wanted = options.given("finish")
    if outcome.stopped:
        for name, path in wanted.items():
            say(f"{path} was not written. Give {named(name)} again when you resume.")
        raise StoppedError(outcome.stopped)
    if outcome.bundle is not None and lacks_answers(outcome.findings.findings):
        say(f"To ask again for the missing answers: trueplumb resume {outcome.bundle.in_shell}")
    if wanted:
        outcome.instrument.finish(outcome, options, say)


def _announce_files(outcome: "Outcome") -> None:
    announced = outcome.instrument.announced
    names = sorted(outcome.attachments.keys() & announced)
    if outcome.bundle is None:
        if names:
            say(f"This run is not saved, so it has no {' or '.join(names)}.")
        return
    folder = outcome.bundle.path
    if _has_report(outcome):
        say(f"Report: {folder / 'report.html'}")
        if outcome.document.seal:
            say(f"Card, with room for your commentary: {folder / CARD_FILE}")
    if outcome.kept_aside:
        say(
            "The old card was about other answers, or was edited outside its commentary. It is "
            f"kept whole as {folder / outcome.kept_aside}"
        )
    for name in names:
        say(f"{announced[name]}: {folder / name}")
