"""What a task's generator makes: a state, its labels and its control twins."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import JsonValue

from trueplumb.stress.items import Item, Labelled, Twin

Record = dict[str, JsonValue]

# Stands for a removed fact where a gap would itself read as a fact, such as "nobody approved it".
HIDDEN = "[not shown]"


class Case(NamedTuple):
    """`unknown` names the questions that `unknowable` leaves open. `ladder` is by level."""

    state: JsonValue
    gold: Mapping[str, str | int]
    unknowable: JsonValue
    unknown: Sequence[str]
    distracted: JsonValue
    ladder: Mapping[int, JsonValue]

    @property
    def labels(self) -> dict[str, str]:
        """The gold labels as option names."""
        return {
            name: str(label).lower() if isinstance(label, bool) else str(label)
            for name, label in self.gold.items()
        }

    def item(
        self, name: str, questions: dict[str, Labelled], cluster: str | None, language: str
    ) -> Item:
        """Join the case to its questions."""
        labels = self.labels
        score = next(key for key, asked in questions.items() if asked.question.type == "score")
        return Item(
            id=name,
            state=self.state,
            questions=questions,
            cluster=cluster,
            language=language,
            unknowable=Twin(state=self.unknowable, gold={key: labels[key] for key in self.unknown}),
            distracted=Twin(state=self.distracted, gold=labels),
            ladder=[Twin(state=rung, gold={score: str(at)}) for at, rung in self.ladder.items()],
        )
