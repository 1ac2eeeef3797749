"""What a task's generator makes: a state, its labels and its control twins."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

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

    def item(self, asked: Callable[[dict[str, str]], dict[str, Labelled]], **more: Any) -> Item:
        """Join the case to its questions, which are written given the labels as option names."""
        labels = {
            n: str(g).lower() if isinstance(g, bool) else str(g) for n, g in self.gold.items()
        }
        questions = asked(labels)
        score = next(name for name, own in questions.items() if own.question.type == "score")
        return Item(
            state=self.state,
            questions=questions,
            unknowable=Twin(state=self.unknowable, gold={key: labels[key] for key in self.unknown}),
            distracted=Twin(state=self.distracted, gold=labels),
            ladder=[Twin(state=rung, gold={score: str(at)}) for at, rung in self.ladder.items()],
            **more,
        )
