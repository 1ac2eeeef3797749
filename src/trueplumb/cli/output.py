"""Results to standard output; progress and notes to standard error."""

import sys
from collections.abc import Iterable

from rich.console import Console

from trueplumb.report.sections import ScreenSection, visible
from trueplumb.report.terminal import WIDEST, render_terminal


def say(message: str) -> None:
    """Write a note or an error."""
    sys.stderr.write(visible(message) + "\n")


def print_sections(sections: Iterable[ScreenSection]) -> None:
    """Write a result in words."""
    console = Console()
    width = min(console.width, WIDEST) if console.is_terminal else WIDEST
    console.print(render_terminal(sections, width), soft_wrap=True)
