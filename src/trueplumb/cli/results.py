"""End a measuring command: its result, its files and its exit code."""

import sys
from dataclasses import replace
from pathlib import Path

import typer

from trueplumb.cli import ci_files
from trueplumb.cli.groups import Output
from trueplumb.cli.output import GATE_CODES, print_sections, say
from trueplumb.errors import StoppedError, TrueplumbError, told
from trueplumb.evidence.card import CARD_FILE
from trueplumb.evidence.findings import gate_verdict, lacks_answers
from trueplumb.runs.outcome import Outcome

_ANNOUNCED = {
    "to-label.csv": "Rows to label",
    "transcripts.jsonl": "Transcripts",
    "thresholds.json": "Fitted thresholds",
    "pins.py": "Pins, for pytest",
    "drifts.py": "A failing test for each drift",
    "pull-request.md": "Text for a pull request",
    "conservative-change.patch": "The conservative rewrite",
    "bold-change.patch": "The bold rewrite",
}


def finish(outcome: Outcome, output: Output, save_policy: Path | None = None) -> None:
    """Write a run's result and where its files are, and exit as `--gate` asks."""
    # A run that stopped with nothing to measure gets its one message, and no report.
    has_report = not outcome.stopped or any(
        f.id == "answered" and f.value for f in outcome.findings.findings
    )
    if output.as_json:
        sys.stdout.write(outcome.findings.as_json())
    elif has_report:
        print_sections(outcome.document.screen)
    sys.stdout.flush()
    if outcome.dry:
        if output.gate or output.junit or output.summary:
            say("A dry run has no verdict, so nothing was gated or written.")
        return
    _announce_files(outcome, has_report=has_report)
    try:
        _conclude(outcome, save_policy)
    except (TrueplumbError, OSError) as error:
        ci_files.save_for_ci(replace(outcome, stopped=told(error)), output.junit, output.summary)
        raise
    ci_files.save_for_ci(outcome, output.junit, output.summary)
    if output.gate:
        raise typer.Exit(GATE_CODES[gate_verdict(outcome.findings.findings)])


def _conclude(outcome: Outcome, save_policy: Path | None) -> None:
    if outcome.stopped:
        if save_policy is not None:
            say(f"{save_policy} was not written. Give --save-policy again when you go on.")
        raise StoppedError(outcome.stopped)
    if outcome.bundle is not None and lacks_answers(outcome.findings):
        say(f"To ask again what is lacking: trueplumb resume {outcome.bundle.in_shell}")
    if save_policy is not None:
        ci_files.save_policy(outcome, save_policy)


def _announce_files(outcome: Outcome, *, has_report: bool) -> None:
    if outcome.bundle is not None and has_report:
        say(f"Report: {outcome.bundle.path / 'report.html'}")
        if outcome.document.seal:
            say(f"Card, with room for your commentary: {outcome.bundle.path / CARD_FILE}")
    if outcome.bundle is not None and outcome.kept_aside:
        say(
            "The old card was about other answers, or was edited outside its commentary. It is "
            f"kept whole as {outcome.bundle.path / outcome.kept_aside}"
        )
    names = sorted(outcome.attachments.keys() & _ANNOUNCED)
    if outcome.bundle is not None:
        for name in names:
            say(f"{_ANNOUNCED[name]}: {outcome.bundle.path / name}")
    elif names:
        say(f"This run is not saved, so it has no {' or '.join(names)}.")
