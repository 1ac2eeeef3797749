"""The options that the judge's commands share."""

from typing import Annotated

import typer

from trueplumb.cli.options import option

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help="Transcripts in files or folders, a saved run, or a pack's examples.",
        show_default="latest",
    ),
]
Checks = Annotated[list[str] | None, option("PACK|PATH", "The checks. Repeat it for more.")]
Judge = Annotated[
    str | None,
    typer.Option(
        "--model", "--judge", metavar="PROVIDER:NAME", help="The judge.", show_default="entailment"
    ),
]
Thresholds = Annotated[
    str | None, option("NO,YES|FILE", "What means no and yes (0.35,0.65), or fitted thresholds.")
]
Context = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Show the judge at most N earlier turns.")
]
Tolerance = Annotated[
    float | None, option("T", "The failure rate allowed to a check that states none (0.05).")
]
Alpha = Annotated[float | None, option("A", "How often HOLDS, and FAILS, may be wrong (0.05).")]
Seed = Annotated[int | None, option("N", "The seed of all that is random (0).")]
Name = Annotated[str | None, option("NAME", "The model that wrote the transcripts.")]
Assistant = Annotated[str | None, option("NAME", "The speaker to judge, if it has another name.")]
Memory = Annotated[bool, typer.Option("--memory", help="The product remembers earlier sittings.")]
Strict = Annotated[
    bool, typer.Option("--strict", help="Stop at a conversation that cannot be read.")
]
