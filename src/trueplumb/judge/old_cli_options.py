"""The options that the judge's commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trueplumb.cli.groups import Grouping, Placement
from trueplumb.cli.options import Limit, Sheet, option

if TYPE_CHECKING:
    from trueplumb.judge.start import Order

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help="Transcripts in files or folders, a saved run, or a pack's examples.",
        show_default="latest",
    ),
]


@dataclass(frozen=True)
class Judging:
    """What is judged, and how. What is left as None is a saved run's own, or the default."""

    checks: Annotated[list[str] | None, option("PACK|PATH", "The checks. Repeat it for more.")] = (
        None
    )
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            "--judge",
            metavar="PROVIDER:NAME",
            help="The judge.",
            show_default="entailment",
        ),
    ] = None
    thresholds: Annotated[
        str | None,
        option("NO,YES|FILE", "What means no and yes (0.35,0.65), or fitted thresholds."),
    ] = None
    context: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Show the judge at most N earlier turns.")
    ] = None
    tolerance: Annotated[
        float | None, option("T", "The failure rate allowed to a check that states none (0.05).")
    ] = None
    alpha: Annotated[
        float | None, option("A", "How often HOLDS, and FAILS, may be wrong (0.05).")
    ] = None
    seed: Annotated[int | None, option("N", "The seed of all that is random (0).")] = None
    name: Annotated[str | None, option("NAME", "The model that wrote the transcripts.")] = None
    assistant: Annotated[
        str | None, option("NAME", "The speaker to judge, if it has another name.")
    ] = None
    memory: Annotated[
        bool, typer.Option("--memory", help="The product remembers earlier sittings.")
    ] = False
    sheet: Sheet = None
    strict: Annotated[
        bool, typer.Option("--strict", help="Stop at a conversation that cannot be read.")
    ] = False
    limit: Limit = None

    @property
    def measure(self) -> dict[str, Any]:
        """The settings of measure that were given."""
        given = {"tolerance": self.tolerance, "alpha": self.alpha, "seed": self.seed}
        return {name: value for name, value in given.items() if value is not None}

    def asks_anew(self, placement: Placement) -> bool:
        """Say whether these change the requests, so that a saved run's answers will not do."""
        given = self.checks, self.model, self.context, self.limit, self.name, self.assistant
        return self.memory or any(v is not None for v in (*given, *placement.options.values()))

    def order(
        self, sources: list[str] | None, grouping: Grouping, placement: Placement, results: Path
    ) -> "Order":
        """Return these as `runs` takes them."""
        from trueplumb.judge.planning import Job
        from trueplumb.judge.start import Order
        from trueplumb.judge.transcripts import Reading
        from trueplumb.metrics.settings import MeasureSettings

        return Order(
            sources or ["latest"],
            results,
            self.checks or (),
            self.model,
            placement.options,
            Reading(
                self.name, self.assistant, self.memory, self.sheet, self.strict, grouping.group
            ),
            Job(
                MeasureSettings(**self.measure),
                self.thresholds,
                self.context,
                self.limit,
                grouping.choice,
            ),
        )
