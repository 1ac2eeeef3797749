"""What an instrument offers, and how one is found from its name in a plan."""

import importlib
from collections.abc import Sequence
from typing import Protocol, cast

from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.protocol import Material
from trueplumb.phrases import quoted
from trueplumb.questions import Request
from trueplumb.report.sections import Document

_MODULES = {
    "calibration": "calibration.instrument",
    "stress": "stress.instrument",
    "canary": "stress.canary.instrument",
    "identity": "identity.instrument",
    "converse": "judge.converse.instrument",
    "judge": "judge.instrument",
    "judges": "judge.comparing",
    "refactor": "refactor.instrument",
}


class Instrument(Protocol):
    """The functions of an instrument's `instrument` module.

    One whose requests come in rounds also has `foreseen(plan, ledger)`: those of all its rounds,
    as nearly as they can be known, for the estimate. One with work of its own has `check(plan)`,
    which raises before anything is saved, and `work(plan, ledger, watcher, ask)`.
    """

    METHOD: int

    def material(self, plan: Plan) -> Material:
        """Return what the plan's models may know before they are asked."""

    def next_requests(self, plan: Plan, ledger: Ledger, /) -> list[Request]:
        """Return the requests known so far, by model. The engine passes over the answered ones."""

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the findings, as a pure function of the plan and the ledger."""

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay the findings out."""

    def attachments(
        self, plan: Plan, ledger: Ledger, findings: Sequence[Finding], /
    ) -> dict[str, bytes]:
        """Return any derived files besides the findings and the reports."""


def instrument_named(name: str) -> Instrument:
    """Import an instrument."""
    if name not in _MODULES:
        raise InputError(f"This trueplumb has no instrument {quoted(name)}. Upgrade it.")
    return cast("Instrument", importlib.import_module(f"trueplumb.{_MODULES[name]}"))
