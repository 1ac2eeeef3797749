"""The options that several commands share. A command's own inherit the groups that it takes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from trueplumb.errors import UsageError
from trueplumb.options import COMMAND, LOCAL, ColumnOrFile, Option, Options
from trueplumb.spelling import named


class Printed(Options):
    """How a result is printed."""

    as_json: Annotated[
        bool, Option("Print the result as JSON.", only=COMMAND, flags=("--json",))
    ] = False


class Gated(Printed):
    """A verdict as an exit code."""

    gate: Annotated[bool, Option("Exit with 3 on FAILS and 4 on INCONCLUSIVE.", only=COMMAND)] = (
        False
    )


class Reported(Gated):
    """Verdicts as files for CI."""

    junit: Annotated[
        Path | None, Option("Also write the verdicts as JUnit XML.", takes="file", only=COMMAND)
    ] = None
    summary: Annotated[
        Path | None, Option("Also write a Markdown summary.", takes="file", only=COMMAND)
    ] = None


class InResults(Options):
    """Where runs are looked for."""

    results: Annotated[Path, Option("The folder of saved runs.", "DIR", only=COMMAND)] = Path(
        "results"
    )


class OfRun(InResults):
    """A saved run."""

    run: Annotated[str, Option("A run's name or folder.", "RUN", argument=True)] = "latest"


class Saved(InResults):
    """Whether a new run is kept."""

    no_save: Annotated[bool, Option("Do not save the run.", only=COMMAND)] = False

    @property
    def folder(self) -> Path | None:
        """The folder for the new run, if it is to be kept."""
        return None if self.no_save else self.results


class Seeded(Options):
    """All that is random follows from one number."""

    seed: Annotated[int, Option("The random seed.", ge=0)] = 0


class Tested(Options):
    """The error rate of each verdict."""

    alpha: Annotated[
        float,
        Option("The error rate of HOLDS, and of FAILS.", "A", ge=1e-4, le=0.25, stage="derive"),
    ] = 0.05


def tolerance(help: str) -> Option:
    """Define `tolerance`, whose meaning is each instrument's own."""
    return Option(help, "T", ge=0, lt=1, example="0.05", stage="derive")


_tolerance = tolerance


def sample_size(help: str, label: str | None = None) -> Option:
    """Define `limit`, the size of a random sample."""
    return Option(help, ge=1, page_le=1_000_000, label=label)


class Compared(Options):
    """How far two runs may differ."""

    tolerance: Annotated[
        float | None,
        _tolerance(
            "How much worse the new may be; of two judges, the share that may differ (0.05)."
        ),
    ] = None


class Binned(Options):
    """The bins of ECE."""

    bins: Annotated[int, Option("The number of bins for ECE.", ge=1, le=1_000, stage="derive")] = 10


class InSheet(Options):
    """Where a workbook holds the rows."""

    sheet: Annotated[
        str | None, Option("The sheet of a workbook.", "NAME", label="Sheet of a workbook")
    ] = None


class Strict(Options):
    """What to do with a row that cannot be used."""

    strict: Annotated[bool, Option("Stop at a row that cannot be used.")] = False


class Grouped(Options):
    """Which rows are not independent."""

    group: Annotated[
        str | None,
        Option(
            "Group the rows by this column: a group's rows are not independent.",
            takes="column",
            label="Rows that go together",
        ),
    ] = None
    no_group: Annotated[bool, Option("Treat every row as independent.", label="Make no groups")] = (
        False
    )

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.no_group and self.group is not None:
            raise UsageError(f"Give {named('group')} or {named('no_group', True)}, not both.")
        return self

    @property
    def grouping(self) -> str | Literal[False] | None:
        """The column, False for no groups, or None to find them."""
        return False if self.no_group else self.group


class Labelled(InSheet, Strict):
    """Where a table has its true labels and its texts."""

    gold: Annotated[
        ColumnOrFile | None,
        Option(
            "The column of true labels, their file, or FILE:COL.",
            takes="column or file",
            label="True label",
        ),
    ] = None
    labels: Annotated[
        str | None,
        Option(
            "The true labels, in a file of their own.", takes="file", label="File of true labels"
        ),
    ] = None
    text: Annotated[str | None, Option("The column of texts.", takes="column")] = None
    classes: Annotated[
        tuple[str, ...],
        Option("The classes, in order.", "A,B,C", commas=True, label="Classes, in order"),
    ] = ()
    ordered: Annotated[
        bool,
        Option("The classes are levels, from lowest to highest.", label="The classes are levels"),
    ] = False


class Placed(Options):
    """Where a model runs."""

    base_url: Annotated[
        str | None, Option("The model's server, if not its vendor's.", "URL", only=LOCAL)
    ] = None
    device: Annotated[
        str | None, Option("Where a checkpoint runs: cpu, cuda, mps.", "NAME", only=LOCAL)
    ] = None

    @property
    def placement(self) -> dict[str, str | None]:
        """These, as the options of every model that takes them."""
        return {"base_url": self.base_url, "device": self.device}


class Asking(Options):
    """The terms on which models are asked."""

    dry_run: Annotated[
        bool, Option("Show the requests and their cost; send nothing.", only=LOCAL)
    ] = False
    max_cost_usd: Annotated[
        float | None,
        Option(
            "The cost ceiling: the most that the whole run may spend.",
            "USD",
            ge=0,
            example="2.50",
            label="Spend at most, in dollars",
        ),
    ] = None
    yes: Annotated[
        bool,
        Option(
            "Agree to paid requests with no cost ceiling.",
            flags=("--yes", "-y"),
            label="Run with no ceiling",
        ),
    ] = False
    prices: Annotated[
        str | None, Option("Your own prices; see `trueplumb models prices`.", takes="file")
    ] = None
    concurrency: Annotated[
        int | None, Option("The most requests in flight at once (8).", ge=1, le=512)
    ] = None
    timeout: Annotated[
        float | None, Option("The seconds to wait for a reply (600).", "S", gt=0, le=86_400)
    ] = None
    no_cache: Annotated[bool, Option("Do not read or write the cache.", label="Skip the cache")] = (
        False
    )
    cluster: Annotated[
        str | None, Option("Ask on a Dask cluster, or on a `local` one.", "ADDRESS", only=LOCAL)
    ] = None


class Answered(Placed, Asking):
    """Who answers a table's texts, and what they are asked."""

    model: Annotated[
        tuple[object, ...],
        Option("The model to ask; see `trueplumb models`. Several are compared.", takes="model"),
    ] = ()
    question: Annotated[
        str | None,
        Option(
            "The instructions and options, in YAML or JSON.",
            takes="file",
            label="The question (YAML)",
        ),
    ] = None
    examples: Annotated[
        str | None,
        Option(
            "Labelled texts for the model to learn from first.",
            takes="file",
            label="Examples to learn from",
        ),
    ] = None


class Measuring(Seeded, Reported, Saved):
    """What every command that makes a run takes."""


class Demo(Asking, Measuring):
    """What a demo takes."""

    limit: Annotated[int | None, sample_size("Measure a random sample of this many rows.")] = None


# Where a file keeps a model's predictions, for each instrument that reads one.
ProbabilityColumns = Annotated[
    tuple[str, ...],
    Option("The column of probabilities, or A,B,C for one per class.", takes="column"),
]
ConfidenceColumn = Annotated[
    str | None, Option("The column of the probability of each answer given.", takes="column")
]
PredictedColumn = Annotated[
    str | None,
    Option("The column of the model's answers.", takes="column", label="Model's answer"),
]
CorrectColumn = Annotated[
    str | None,
    Option("The column that says if the answer was right.", takes="column", label="Right or wrong"),
]
Scale = Annotated[
    Literal["probability", "percent", "logit"] | None,
    Option("The scale of the scores.", label="The numbers are"),
]
