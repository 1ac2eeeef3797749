"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

RESULTS = Path("results")

Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
Results = Annotated[Path, typer.Option(metavar="DIR", help="The folder that keeps the runs.")]
NoSave = Annotated[bool, typer.Option("--no-save", help="Write nothing.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of all that is random.")]
Gate = Annotated[bool, typer.Option("--gate", help="Exit with 3 on FAILS and 4 on INCONCLUSIVE.")]
Tolerance = Annotated[
    float, typer.Option(metavar="T", help="The largest ECE that counts as honest.")
]
Alpha = Annotated[
    float, typer.Option(metavar="A", help="How often HOLDS, and FAILS, may be wrong.")
]
Bins = Annotated[int, typer.Option(metavar="N", help="The number of bins for ECE.")]


def option(metavar: str, text: str) -> Any:
    """Declare an option that has no default to show."""
    return typer.Option(metavar=metavar, help=text, show_default=False)


MaxError = Annotated[
    float | None, option("E", "Find the cut that automates most rows within this error.")
]
EscalationCost = Annotated[float | None, option("X", "What it costs to escalate one row.")]
ErrorCost = Annotated[float | None, option("Y", "What one wrong answer costs, in the same unit.")]
CostMatrix = Annotated[str | None, option("FILE", "The cost of each decision under each truth.")]
CutAfterMap = Annotated[
    bool,
    typer.Option("--cut-after-map", help="Fit the map on half of the rows; cut on the others."),
]
SavePolicy = Annotated[Path | None, option("FILE", "Write the map and the cut, for production.")]

DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the requests and their cost; send nothing.")
]
MaxCost = Annotated[float | None, option("USD", "A ceiling on what the whole run may cost.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to paid work with no ceiling.")]
Prices = Annotated[str | None, option("FILE", "Your own prices; see `trueplumb models prices`.")]
Concurrency = Annotated[int | None, option("N", "The most requests open at once (8).")]
Timeout = Annotated[float | None, option("S", "The seconds to wait for a reply (60).")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Ask afresh, and cache nothing.")]
Cluster = Annotated[str | None, option("ADDRESS", "Ask on a Dask cluster, or on a `local` one.")]
Limit = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Measure a random sample of N rows.")
]
