"""What a judge's run takes, and a run of scenarios."""

from dataclasses import replace
from typing import Annotated

from trueplumb.judge.files import packs
from trueplumb.options import LOCAL, Option
from trueplumb.runs import options as shared

DEFAULT_JUDGE = "entailment"
_Functions = Annotated[
    tuple[object, ...],
    Option("The Python functions that checks name.", "FILE.py", takes="file", only=LOCAL),
]


class Tolerated(shared.Tested, shared.Measuring):
    """The limit on a rate. No number of conversations would show one of 0."""

    tolerance: Annotated[
        float,
        Option(
            "The failure rate allowed, unless a check sets its own.",
            "T",
            gt=0,
            lt=1,
            stage="derive",
        ),
    ] = 0.05


class JudgeOptions(
    shared.InSheet, shared.Strict, shared.Grouped, shared.Placed, shared.Asking, Tolerated
):
    """Judge conversations against checks, or continue a planned run.

    trueplumb judge run chats.jsonl --checks customer-support

    A judge's run with other checks, another judge or other settings is judged anew, as a new run.
    With labels, the judge is validated too.
    """

    sources: Annotated[
        tuple[object, ...],
        Option(
            "Transcripts in files or folders, a pack's examples, or a saved run (the latest).",
            "SOURCE...",
            takes="file",
            argument=True,
            keyword="conversations",
            field="file",
        ),
    ] = ()
    pack: Annotated[str | None, Option("A shipped pack.", choices=packs(), label="Checks")] = None
    checks: Annotated[
        tuple[str, ...],
        Option("Checks, besides a pack's.", "PACK|PATH", takes="file", label="Own checks (YAML)"),
    ] = ()
    functions: _Functions = ()
    model: Annotated[
        object,
        Option(
            f"The judge ({DEFAULT_JUDGE}).",
            takes="model",
            flags=("--model", "--judge"),
            label="Judge",
        ),
    ] = None
    labels: Annotated[
        tuple[object, ...],
        Option(
            "The labels, unless the transcripts hold them. A later file corrects an earlier one.",
            takes="file",
            label="Labels to test the judge",
        ),
    ] = ()
    gold: Annotated[
        tuple[str, ...],
        Option("The column of labels.", "[CHECK=]COL", takes="column", label="Column of labels"),
    ] = ()
    failed: Annotated[
        str | None,
        Option(
            "The label that marks a failure, such as true.", "VALUE", label="The label of a failure"
        ),
    ] = None
    trust: Annotated[
        float | None,
        Option("The sensitivity and specificity that the judge needs (0.7).", "S", ge=0.5, lt=1),
    ] = None
    learn: Annotated[
        bool,
        Option(
            "Learn from the labels: on top of a judge that is named, or else alone.",
            label="Teach a judge with the labels",
        ),
    ] = False
    hold_out: Annotated[
        float | None,
        Option(
            "The share of groups to keep for validating the learned judge.", "SHARE", gt=0, lt=1
        ),
    ] = None
    learned: Annotated[
        object, Option("A judge that was taught before.", takes="file", label="A learned judge")
    ] = None
    thresholds: Annotated[
        str | None,
        Option(
            "The probabilities that mean no and yes (0.35,0.65), or a thresholds.json.",
            "NO,YES|FILE",
            only=LOCAL,
        ),
    ] = None
    context: Annotated[int | None, Option("The most earlier turns to show the judge.", ge=0)] = None
    name: Annotated[str | None, Option("The model that wrote the transcripts.", "NAME")] = None
    assistant: Annotated[
        str | None,
        Option(
            "The speaker to judge, if it has another name.", "NAME", label="The speaker to judge"
        ),
    ] = None
    memory: Annotated[bool, Option("The assistant remembers earlier sessions.")] = False
    limit: Annotated[
        int | None, replace(shared.sample_size("Judge a random sample."), label="Sample size")
    ] = None

    versions: Annotated[
        str | None,
        Option(
            "Compare versions: by model, source, or a field's values. A + joins values.",
            "FIELD[=OLD,NEW]",
            stage="derive",
            label="Compare versions, by",
        ),
    ] = None
    margin: Annotated[
        float | None,
        Option("How much more the new version may fail (0.05).", "M", gt=0, lt=1, stage="derive"),
    ] = None

    @property
    def only_compares(self) -> bool:
        """Whether the comparison of versions is the only claim."""
        return False

    @property
    def validates(self) -> bool:
        """Whether the judge is to be set against labels."""
        return bool(self.labels or self.gold or self.failed or self.trust or self.learn)

    @property
    def asks_anew(self) -> bool:
        """Whether these change the requests, so that a saved run's answers will not do."""
        asked = {"pack", "checks", "model", "context", "limit", "name", "assistant", "memory"}
        return not self.model_fields_set.isdisjoint(
            {*asked, "functions", "learned", *self.placement}
        )


class ConverseOptions(shared.Placed, shared.Asking, shared.Measuring):
    """Play scripted scenarios against chat models.

    trueplumb judge converse customer-support --model openai:gpt-6-luna --max-cost-usd 1

    With --checks, --gate reads their verdict. With none, it needs every conversation finished.
    """

    scenarios: Annotated[
        tuple[str, ...],
        Option("Files, folders or packs.", "SCENARIOS...", argument=True, required=True),
    ] = ()
    model: Annotated[
        tuple[str, ...], Option("The chat model. Repeat it for more.", takes="model", required=True)
    ] = ()
    system: Annotated[
        str | None, Option("A system prompt, in place of the scenarios'.", takes="file")
    ] = None
    memory: Annotated[bool, Option("Let each session see the earlier ones.")] = True
    repeats: Annotated[int, Option("The trials of each scenario.", ge=1, le=1_000)] = 1
    temperature: Annotated[
        float | None, Option("The temperature of the replies.", "T", ge=0, le=2)
    ] = None
    checks: Annotated[
        tuple[str, ...],
        Option("Judge the conversations by these checks.", "PACK|PATH", takes="file"),
    ] = ()
    functions: _Functions = ()
    judge: Annotated[
        str, Option("The judge of `judged` branches and of any checks.", takes="model")
    ] = DEFAULT_JUDGE
    limit: Annotated[int | None, shared.sample_size("Play a random sample of this many.")] = None
