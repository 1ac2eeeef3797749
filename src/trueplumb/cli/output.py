"""Results to standard output; progress and notes to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping

from rich.console import Console

from trueplumb.report.sections import ScreenSection, visible
from trueplumb.report.terminal import WIDEST, render_terminal

GATE_CODES = {"HOLDS": 0, "FAILS": 3, "INCONCLUSIVE": 4}


def say(message: str) -> None:
    """Write a note or an error."""
    sys.stderr.write(visible(message) + "\n")


def print_sections(sections: Iterable[ScreenSection]) -> None:
    """Write a result in words."""
    console = Console()
    width = min(console.width, WIDEST) if console.is_terminal else WIDEST
    console.print(render_terminal(sections, width), soft_wrap=True)


def print_json(content: Mapping[str, object]) -> None:
    """Write a result as JSON, in ASCII, with the version of its format."""
    sys.stdout.write(json.dumps({"format": 1, **content}, indent=1) + "\n")
