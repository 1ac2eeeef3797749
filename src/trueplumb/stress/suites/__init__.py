"""The suites, a module each. Their words are in sections/sentences.py.

`probes(subject)` yields what an item is asked besides its questions as they are. `results(study)`
yields the claims to rule on, the other figures, and what could not be tested.
"""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

from trueplumb.errors import UsageError
from trueplumb.phrases import quoted

SUITES = {
    "calibration": "Are its probabilities honest, also where the answer cannot be known?",
    "framing": "Do its answers survive other wordings and other orders of the options?",
    "scaling": "Do they survive more options and longer texts?",
    "robustness": "Do they survive noise in the text, and can it say that no option fits?",
    "interference": "Do they survive other questions in the same request?",
    "ordinal": "Do its levels rise with the truth, on any scale?",
    "consistency": "Do its yes/no answers agree with their negations, and with a choice?",
    "decision": "Is acting on it cheaper than deciding blind, and what does a router save?",
    "audits": "Can the items be answered without reading them, and does it favour a place?",
}
# The user's own changes run with `--change`, and are no part of "all".
CUSTOM, ABOUT_CUSTOM = "custom", "Do your own changes to the text do what they must?"


def suite_named(name: str) -> ModuleType:
    """Import a suite."""
    return importlib.import_module(f"{__name__}.{name}")


def chosen_suites(names: str | Iterable[str]) -> list[str]:
    """Return the suites that a user names, in their usual order; all of them if none."""
    words = map(
        str, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    )
    chosen = [part.strip().lower() for word in words for part in word.split(",")]
    for name in (name for name in chosen if name not in (*SUITES, "all")):
        close = difflib.get_close_matches(name, SUITES, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise UsageError(f"There is no suite {quoted(name)}.{hint} They are {', '.join(SUITES)}.")
    return [name for name in SUITES if not chosen or name in chosen or "all" in chosen]
