"""The options that several identity commands share."""

from pathlib import Path
from typing import Annotated

import typer

from trueplumb.cli.options import option

Sources = Annotated[
    list[str],
    typer.Argument(metavar="ARCHIVE...", help="Files of responses, or runs; also as ROUTE=FILE."),
]
ModelOut = Annotated[Path, option("MODEL", "The file to write the model to.")]
OneTask = Annotated[str | None, option("NAME", "Take every archive as of this one task.")]
Version = Annotated[
    int, typer.Option(metavar="N", min=1, help="The model's version, which `gate` reads.")
]
Far = Annotated[
    float, typer.Option(metavar="RATE", help="How often a true archive may be ruled SUBSTITUTED.")
]
Response = Annotated[str | None, option("COL", "The column of responses.")]
Item = Annotated[str | None, option("COL", "The column that names each item.")]
Kind = Annotated[str | None, option("COL", "The column that says what kind each item is.")]
Sidecars = Annotated[Path | None, option("DIR", "Where punchmark's sidecars are, if not beside.")]
Rulings = Annotated[
    Path | None, option("FILE", "The file of rulings (rulings.jsonl among the results).")
]
