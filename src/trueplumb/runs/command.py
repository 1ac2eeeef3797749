"""A command, and what it gives back, apart from any terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from trueplumb.options import Options

if TYPE_CHECKING:
    from trueplumb.evidence.findings import Findings
    from trueplumb.evidence.verdicts import Verdict
    from trueplumb.report.sections import ScreenSection


@dataclass(frozen=True)
class Command:
    """A command. Its help is the docstring of its options.

    Attributes:
        name: The words after `trueplumb`, such as "judge card".
        options: What it takes.
        work: "module:function", imported when the command runs. The function takes the options and
            a `Watcher`, and returns an `Outcome`, a `Reply` or None. By default it is the `run` of
            the instrument.
        without: Inherited options that it does not offer.
    """

    name: str
    options: type[Options]
    work: str | None = None
    without: Sequence[str] = ()


@dataclass(frozen=True)
class Reply:
    """A result that is no run.

    Attributes:
        screen: What is printed: sections, or a text as it is.
        json: What `--json` prints instead: findings, a text, or an object, which gets a format.
        verdict: What `--gate` reads.
        code: The exit code otherwise.
    """

    screen: "Sequence[ScreenSection] | str" = ()
    json: "Findings | Mapping[str, Any] | str" = ""
    verdict: "Verdict | None" = None
    code: int = 0
