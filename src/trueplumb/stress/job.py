"""What the user asked a stress run to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trueplumb.errors import UsageError
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.groups import Grouping
from trueplumb.predictions.hints import Hints
from trueplumb.stress.suites import chosen_suites


@dataclass(frozen=True)
class Job:
    """`framings`, `question`, `examples` and `cost_matrix` name files, and `reword` a model."""

    settings: MeasureSettings = field(default_factory=MeasureSettings)
    suites: Sequence[str] = ()
    models: Sequence[str] = ()
    model_options: Mapping[str, str | None] = field(default_factory=dict)
    tier: str | None = None
    limit: int | None = None
    framings: str | None = None
    reword: str | None = None
    cost_matrix: str | None = None
    hints: Hints = field(default_factory=Hints)
    question: str | None = None
    examples: str | None = None
    group: Grouping = None
    sheet: str | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        chosen_suites(self.suites)
        if not self.settings.tolerance:
            raise UsageError("No number of items can show a tolerance of 0. Give one such as 0.02.")
        if self.limit is not None and not (isinstance(self.limit, int) and self.limit >= 1):
            raise UsageError(f"The limit is {self.limit}; give a whole number of items, 1 or more.")

    def refuse_file_flags(self, why: str) -> None:
        """Refuse the flags that describe a table of texts."""
        given = vars(self.hints) | vars(self)
        for flag in (
            "gold",
            "text",
            "classes",
            "ordered",
            "question",
            "examples",
            "group",
            "sheet",
        ):
            if given[flag]:
                raise UsageError(f"--{flag} describes a table of texts, but {why}. Leave it out.")
