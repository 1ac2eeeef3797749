"""What an instrument adds to the page. Its page.py, if it has one, holds one as `PAGE`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from trueplumb.engine.watcher import Quiet
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.files.table import Reading
from trueplumb.metrics.findings import EstimateDetails
from trueplumb.phrases import counted
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Asking
from trueplumb.runs.outcome import Outcome

SET_ASIDE_SHOWN = 3
_Opened = TypeVar("_Opened")


@dataclass
class Preview:
    """What a run would do. With a `problem`, it cannot start.

    `cells` are the first rows of the first columns. It `asks` a model unless the file holds the
    answers. `label_columns` are those of the last file of `labels`, if there is one.
    """

    columns: list[str] = field(default_factory=list)
    # What a field may name beside them: a log's metrics, and dotted paths.
    paths: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    label_columns: list[str] | None = None
    rows: int | None = None
    read_as: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    asks: bool = False
    estimates: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None

    def take_reading(self, reading: Reading) -> None:
        """Add how a file was read, and the first rows that would be set aside."""
        self.read_as, self.roles, self.notes = reading.description, reading.roles, reading.notes
        if aside := reading.set_aside:
            self.notes.append(f"{counted(len(aside), 'row')} would be set aside, and counted.")
            self.notes += map(reading.refusal, aside[:SET_ASIDE_SHOWN])

    def take_estimates(self, dry: Outcome) -> None:
        """Add what each model would be asked."""
        for finding in dry.findings.findings:
            own = EstimateDetails.of(finding)
            self.estimates.append(
                {"text": finding.text, "usd": finding.value, "paid": own.paid, "most": own.most_usd}
            )


class OpenRun(Protocol):
    """A finished run that is whole, as a view gets it."""

    bundle: Bundle
    results: Path

    def kept(self, make: Callable[[Bundle], _Opened]) -> _Opened:
        """Return `make(bundle)`, made once for as long as the run's files stay the same."""

    def others(self) -> list[tuple[Bundle, bool]]:
        """Return the instrument's other runs, oldest first, each with whether it is whole."""

    def may_open(self, path: Path) -> bool:
        """Say whether a path stays inside the results folder."""


class Page:
    """With none of its own, an instrument gets a form of its options, a preview and its report.

    `views` are what its scripts may fetch of a run, by name. Each takes the `OpenRun`, and then
    the query's parameters, which are checked against its annotations. `actions` are alike, but may
    write to the run: each takes the `Bundle`, and then the fields of a POST, and must lock it.
    `downloads` are JSON files that follow from a run's findings, each at /api/runs/RUN/NAME.
    """

    downloads: ClassVar[Mapping[str, Callable[[Sequence[Finding]], str]]] = {}
    views: ClassVar[Mapping[str, Callable[..., Any]]] = {}
    actions: ClassVar[Mapping[str, Callable[..., Any]]] = {}

    def preview(self, instrument: Instrument[Any], options: Any, found: Preview, /) -> None:
        """Add how the files are read and what the run would cost, sending and saving nothing."""
        if isinstance(options, Asking):
            found.take_estimates(instrument.run(options, Quiet()))
            found.asks = bool(found.estimates)
        else:
            instrument.plan(options)

    def takes_runs(self, _: Mapping[str, Any], /) -> bool:
        """Say whether an order with these fields may give `run:RUN` or `run:RUN/FILE` for a file.

        It must not if it would then ask that run's models, which the server may not offer.
        """
        return False

    def health(self, _: Any, /) -> dict[str, Any]:
        """Return what /api/health says of it. It is given the options that `serve` was."""
        return {}

    def refusal(self, _: Any, __: Plan | None, /) -> str | None:
        """Say why a server with these options may not start a run, or resume that of a plan."""
        return None

    def stage_event(self, _: dict[str, Any], /) -> dict[str, Any]:
        """Return what can be watched of one of its own stages in the ledger."""
        return {}

    def is_watched(self, finding: Finding, /) -> bool:
        """Say whether a finding's verdict is sent as an event at the end of a run."""
        return finding.gates
