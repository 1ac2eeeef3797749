"""Results to standard output; progress and notes to standard error."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console

from trueplumb.errors import StoppedError, TrueplumbError, UsageError
from trueplumb.evidence.card import CARD_FILE
from trueplumb.evidence.findings import gate_verdict, lacks_answers
from trueplumb.report.sections import ScreenSection, visible
from trueplumb.report.terminal import render_terminal

if TYPE_CHECKING:
    from trueplumb.runs.running import Outcome

GATE_CODES = {"HOLDS": 0, "FAILS": 3, "INCONCLUSIVE": 4}
_WIDEST = 100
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


def say(message: str) -> None:
    """Write a note or an error."""
    sys.stderr.write(visible(message) + "\n")


def print_sections(sections: Iterable[ScreenSection]) -> None:
    """Write a result in words."""
    console = Console()
    width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    console.print(render_terminal(sections, width), soft_wrap=True)


def finish(
    outcome: "Outcome", *, as_json: bool, gate: bool, save_policy: Path | None = None
) -> None:
    """Write a run's result and where its files are, and exit as `--gate` asks."""
    # A run that stopped with nothing to measure gets its one message, and no report.
    usable = any(f.id == "answered" and f.value for f in outcome.findings.findings)
    if as_json:
        sys.stdout.write(outcome.findings.as_json())
    elif not outcome.stopped or usable:
        print_sections(outcome.document.screen)
    sys.stdout.flush()
    if outcome.dry:
        return
    if outcome.bundle is not None and (not outcome.stopped or usable):
        say(f"Report: {outcome.bundle.path / 'report.html'}")
        if outcome.document.seal:
            say(f"Card, with room for your commentary: {outcome.bundle.path / CARD_FILE}")
    if outcome.bundle is not None and outcome.kept_aside:
        say(
            "The old card was about other answers, or was edited outside its commentary. It is "
            f"kept whole as {outcome.bundle.path / outcome.kept_aside}"
        )
    for name in sorted(outcome.attachments.keys() & _ANNOUNCED):
        unsaved = f"{name} was not written, since this run is not saved."
        say(f"{_ANNOUNCED[name]}: {outcome.bundle.path / name}" if outcome.bundle else unsaved)
    if outcome.stopped:
        if save_policy is not None:
            say(f"{save_policy} was not written. Give --save-policy again when you go on.")
        raise StoppedError(outcome.stopped)
    if outcome.bundle is not None and lacks_answers(outcome.findings):
        again = shlex.quote(str(outcome.bundle.path))
        say(f"To ask again what is lacking: trueplumb resume {again}")
    if save_policy is not None:
        _save_policy(outcome, save_policy)
    if gate:
        raise typer.Exit(GATE_CODES[gate_verdict(outcome.findings.findings)])


def write_own(path: Path, text: str, what: str, mark: bytes) -> None:
    """Write a file. Only one of its own kind, which has `mark` near its start, is replaced."""
    from trueplumb.evidence.bundle import require_place, write_whole

    require_place(path, what)
    if replaces := path.exists() and path.stat().st_size > 0:
        with path.open("rb") as file:
            if mark not in file.read(500):
                raise UsageError(f"{path}: it exists, and is not a {what}. Name another file.")
    write_whole(path, text.encode())
    say(f"{what.capitalize()}: {path}{' (replaced)' * replaces}")


def require_place_for_policy(path: Path | None) -> None:
    """Stop before a run if its policy could not be saved, or would replace some other file."""
    if path is None:
        return
    from trueplumb.evidence.bundle import require_place

    require_place(path, "policy")
    if path.exists() and path.stat().st_size:
        from trueplumb import policy

        try:
            policy.load(path)
        except ValueError:
            raise UsageError(
                f"{path}: it exists, and is not a policy. Name another file."
            ) from None


def _save_policy(outcome: "Outcome", path: Path) -> None:
    from trueplumb.calibration import policy_of
    from trueplumb.evidence.bundle import write_whole

    text, replaces = policy_of(outcome.findings.findings).to_json(), path.exists()
    if replaces and path.stat().st_size and _has_cut(path.read_bytes()) and not _has_cut(text):
        raise TrueplumbError(
            f"{path}: it holds a cut and the new policy holds none, so it was left as it is. "
            "Delete it first, or name another file."
        )
    write_whole(path, text.encode())
    holds = " ".join(f.text for f in outcome.findings.findings if f.id == "policy")
    say(f"Policy: {path}{' (replaced)' if replaces else ''}. {holds}")


def _has_cut(content: str | bytes) -> bool:
    return any(rule["threshold"] is not None for rule in json.loads(content)["rules"])
