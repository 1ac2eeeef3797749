"""The commands that belong to no instrument."""

from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict

from trueplumb import registry
from trueplumb.options import Definition, Option, Options
from trueplumb.runs import options as shared
from trueplumb.runs.command import Command


class Borrowing(Options):
    """A command that also takes some of the instruments' own options, and hands them on."""

    model_config = ConfigDict(extra="allow")
    STAGES: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def borrowed(cls) -> dict[str, Definition]:
        """Return those options. They have no default here, since the run has its own value."""
        found: dict[str, Definition] = {}
        for name in registry.PACKAGES:
            for command in registry.commands(name):
                for own in filter(cls._takes, command.options.definitions().values()):
                    found.setdefault(own.name, own._replace(default=None))
        return found

    @classmethod
    def _takes(cls, own: Definition) -> bool:
        return own.option.stage in cls.STAGES

    @property
    def handed_on(self) -> dict[str, Any]:
        """The values given for those options."""
        return self.model_extra or {}


class Demo(shared.Demo):
    """Run an instrument on packaged data. It needs no API key."""

    instrument: Annotated[
        str,
        Option(
            f"One of {', '.join(registry.PACKAGES)}.",
            "INSTRUMENT",
            argument=True,
            choices=registry.PACKAGES,
        ),
    ] = next(iter(registry.PACKAGES))


class Serve(shared.InResults, Borrowing):
    """Run, watch and explore every instrument in a browser.

    trueplumb serve --model openai:llama3.2,base_url=http://127.0.0.1:11434/v1
    """

    port: Annotated[int, Option("The port; 0 takes any free one.", ge=0, le=65_535)] = 8642
    host: Annotated[str, Option("Where to listen.", "ADDRESS")] = "127.0.0.1"
    token: Annotated[
        str | None,
        Option(
            "A secret that every user must give. Needed beyond loopback.", envvar="TRUEPLUMB_TOKEN"
        ),
    ] = None
    replay_only: Annotated[bool, Option("Show saved runs, and execute nothing.")] = False
    model: Annotated[
        tuple[str, ...], Option("A model of your own for the page to offer.", takes="model")
    ] = ()

    @classmethod
    def _takes(cls, own: Definition) -> bool:
        return own.option.served


class Models(shared.Printed):
    """List the providers, plug-ins and packaged examples, or print one example.

    trueplumb models http:template > service.yaml
    """

    example: Annotated[
        str | None, Option("A packaged file to print.", "EXAMPLE", argument=True)
    ] = None


class Resume(shared.OfRun, shared.Asking, shared.Reported, shared.Saved, Borrowing):
    """Finish a stopped run, asking only for the missing answers.

    trueplumb resume latest --max-cost-usd 5

    Your own run keeps its cost ceiling and other options, unless you give new ones. Any other
    run first lists what it would run and send.
    """

    STAGES = ("finish",)

    limit: Annotated[int | None, Option("The run's own limit; it cannot change.")] = None
    seed: Annotated[int | None, Option("The run's own seed; it cannot change.")] = None
    trust_bundle: Annotated[
        bool, Option("Run the code and use the addresses of a run that is not yours.")
    ] = False


class Runs(shared.InResults, shared.Printed):
    """List the saved runs, oldest first."""

    archived: Annotated[bool, Option("List the archive instead.")] = False


class Show(shared.OfRun, shared.Reported, Borrowing):
    """Show a saved run again, or with other settings. No model is asked.

    trueplumb show latest --escalation-cost 1 --error-cost 20
    """

    STAGES = ("derive", "finish")

    save: Annotated[bool, Option("Save the result as a new run, with its own report.")] = False


class Compare(shared.Compared, shared.Tested, shared.Binned, shared.Measuring):
    """Is a new model no worse than an old one on the same rows? Where do two judges differ?

    trueplumb compare old.csv new.csv

    --gate passes only if each later model is shown to be no worse than the first. Runs of
    `stress` are compared check by check, in one report. Two runs of `judge` compare two judges or
    two versions; for files of conversations, use `judge compare`.
    """

    sources: Annotated[
        tuple[str, ...],
        Option("Runs, or files of predictions.", "OLD NEW ...", argument=True, required=True),
    ] = ()
    html: Annotated[
        bool, Option("Write one page too: compare.html, or the FILE.html named last.")
    ] = False


class Verify(shared.OfRun, shared.Printed):
    """Recompute a saved run, and list what differs. Exits with 1 if anything does."""


class Archive(shared.InResults):
    """Move a finished run to the archive. It is no longer listed, but opens by its name."""

    run: Annotated[str, Option("A run's name or folder.", "RUN", argument=True, required=True)] = ""
    partial: Annotated[bool, Option("Archive it even if answers are missing.")] = False


class Version(Options):
    """Print the version."""


# In --help, the instruments' own commands follow the first two.
COMMANDS = [
    Command("demo", Demo, "trueplumb.cli.runs:demo"),
    Command("serve", Serve, "trueplumb.cli.installation:serve"),
    Command("models", Models, "trueplumb.cli.installation:models"),
    Command("resume", Resume, "trueplumb.cli.runs:resume"),
    Command("runs", Runs, "trueplumb.cli.runs:runs"),
    Command("show", Show, "trueplumb.cli.runs:show"),
    Command("compare", Compare, "trueplumb.cli.runs:compare"),
    Command("verify", Verify, "trueplumb.cli.runs:verify"),
    Command("archive", Archive, "trueplumb.cli.runs:archive"),
    Command("version", Version, "trueplumb.cli.installation:version"),
]
