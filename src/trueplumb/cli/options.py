"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

RESULTS = Path("results")

Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]
Results = Annotated[Path, typer.Option(metavar="DIR", help="The folder that keeps the runs.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of all that is random.")]
Gate = Annotated[bool, typer.Option("--gate", help="Exit with 3 on FAILS and 4 on INCONCLUSIVE.")]
Tolerance = Annotated[
    float | None,
    typer.Option(
        metavar="T",
        help="The largest ECE that counts as honest (0.05, and a factor of 1.5 on a rare outcome).",
    ),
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

Models = Annotated[
    list[str] | None,
    option("PROVIDER:NAME", "Who answers; see `trueplumb models`. Repeat it to compare."),
]
QuestionFile = Annotated[
    str | None, option("FILE", "The instructions and options, in YAML or JSON.")
]
Examples = Annotated[
    str | None, option("FILE", "Labelled texts for the model to learn from first.")
]
Gold = Annotated[
    str | None, option("COL|FILE", "The column of true labels, their file, or FILE:COL.")
]
Text = Annotated[str | None, option("COL", "The column of texts.")]
Group = Annotated[str | None, option("COL", "Rows that share this value are not independent.")]
Ordered = Annotated[
    bool, typer.Option("--ordered", help="The classes are levels, from lowest to highest.")
]
Sheet = Annotated[str | None, option("NAME", "The sheet of a workbook.")]
Strict = Annotated[bool, typer.Option("--strict", help="Stop at a row that cannot be scored.")]

Limit = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Measure a random sample of N rows.")
]


def class_names(given: list[str] | None) -> tuple[str, ...]:
    """Read --classes: one list with commas, or the flag once for each."""
    return tuple(given[0].split(",") if given and len(given) == 1 else given or ())
