"""The commands of the judge instrument."""

from pathlib import Path
from typing import Annotated, Self

from trueplumb.judge.options import ConverseOptions, JudgeOptions
from trueplumb.options import Option, Options
from trueplumb.runs import options as shared
from trueplumb.runs.command import Command


class PlanOptions(JudgeOptions):
    """Save a run's conversations, checks and judge, and estimate its cost. Nothing is sent.

    trueplumb judge plan chats.jsonl --checks customer-support
    """


class ValidateOptions(JudgeOptions):
    """Measure the judge against labels, correct the rates, and fit thresholds.

    trueplumb judge validate latest --labels labelled.csv

    A judge's run needs no model. Transcripts are judged first.
    """

    @property
    def validates(self) -> bool:
        """Always: the transcripts, or the run, may hold the labels."""
        return True


class CompareOptions(JudgeOptions):
    """Is a new version better than an old one, or at least no worse?

    trueplumb judge compare old.jsonl new.jsonl --checks my-checks/ --gate

    Name the old one first. For one log, --versions names the field that tells them apart (model).
    """

    @property
    def only_compares(self) -> bool:
        """Always: the checks' own limits gate nothing."""
        return True

    def with_versions(self) -> Self:
        """Name the versions, unless the user has: the sources, or one source's models."""
        usual = "source" if len(self.sources) > 1 else "model"
        return self.model_copy(update={"versions": self.versions or usual})


class LearnOptions(JudgeOptions):
    """Teach a judge with labels, and save it as learned.json.

    trueplumb judge learn chats.jsonl --gold solved --failed false --hold-out 0.5

    It stands alone, or on top of --model or of a saved run's judge. Use it with --learned.
    """

    learn: Annotated[bool, Option("Always.")] = True


class ExplainOptions(shared.Printed, shared.InResults):
    """Show the rule, the turns and the answers behind a verdict.

    trueplumb judge explain latest late-parcel no-blame
    """

    run: Annotated[str, Option("A run's name or folder.", "RUN", argument=True)] = "latest"
    conversation: Annotated[
        str | None,
        Option("A conversation's id (the first to fail).", "CONVERSATION", argument=True),
    ] = None
    check: Annotated[str | None, Option("A check's id (all).", "CHECK", argument=True)] = None
    model: Annotated[str | None, Option("Whose conversation, if the run has several.", "NAME")] = (
        None
    )


class QuestionsOptions(shared.OfRun, shared.Printed):
    """Rank a run's questions by how often the judge left them unresolved."""


class CardOptions(shared.OfRun, shared.Reported):
    """Write a run's judgments and Jury Card again from its answers, keeping your commentary."""


class BoardOptions(shared.InResults, shared.Printed):
    """Summarise runs in a public table, with no quoted text and no combined score.

    trueplumb judge board results/2* --out board.html
    """

    runs: Annotated[
        tuple[str, ...], Option("Finished runs of a judge.", "RUN...", argument=True, required=True)
    ] = ()
    out: Annotated[Path | None, Option("Write it too, as .html, .md or .json.", takes="file")] = (
        None
    )


class PacksOptions(Options):
    """List the shipped packs of checks and scenarios, or copy one to edit.

    trueplumb judge packs customer-support my-pack
    """

    pack: Annotated[str | None, Option("A pack to copy.", "PACK", argument=True)] = None
    folder: Annotated[
        Path | None, Option("The folder to copy it to (its name).", "FOLDER", argument=True)
    ] = None


_WORK, _NO_VERDICT = "trueplumb.judge.subcommands", ("gate", "junit", "summary")
COMMANDS = [
    Command("judge run", JudgeOptions, f"{_WORK}:run"),
    Command(
        "judge plan",
        PlanOptions,
        f"{_WORK}:plan",
        without=(*_NO_VERDICT, "cluster", "learn", "hold_out"),
    ),
    Command("judge validate", ValidateOptions, f"{_WORK}:run"),
    Command("judge compare", CompareOptions, f"{_WORK}:compare"),
    Command("judge learn", LearnOptions, f"{_WORK}:run", without=("learn", "learned")),
    Command("judge converse", ConverseOptions, "trueplumb.judge.converse.command:converse"),
    Command("judge explain", ExplainOptions, f"{_WORK}:explain"),
    Command("judge questions", QuestionsOptions, f"{_WORK}:questions"),
    Command("judge card", CardOptions, f"{_WORK}:card"),
    Command("judge board", BoardOptions, f"{_WORK}:board"),
    Command("judge packs", PacksOptions, f"{_WORK}:packs"),
]
