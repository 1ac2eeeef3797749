"""The canary's reference: its fixed items, and what a model answered to them, three times over."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, JsonValue

from trueplumb import __version__
from trueplumb.evidence.formats import Stored
from trueplumb.files.file import read_file
from trueplumb.phrases import listed
from trueplumb.questions import Answer, Question
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.items import Item

DRAWS = 3
_TASKS = {"support_tickets": 100, "phishing_email": 100}
_SEED = 9001
# Probabilities are kept as a model stated them, and rounding can take one a little over 1.
_MOST_STATED = 1.1


class Watched(BaseModel):
    """An item with its questions' places in the table, their true labels, and its old answers."""

    id: str
    state: JsonValue
    questions: dict[str, int]
    gold: dict[str, str | None]
    draws: list[dict[str, Answer]] = []

    def arrived(self, *today: Mapping[str, Answer]) -> bool:
        """Say whether each of its requests got a reply."""
        draws = (*self.draws, *today)
        return all(n in d and d[n].failure != "error" for d in draws for n in self.questions)


class Reference(Stored):
    """It holds its own items, so that it outlives any change to the generators."""

    NOUN = "reference of a canary"
    REMEDY = "Restore it, or name another file with --reference."

    format: int = 1
    trueplumb: str = __version__
    model: str
    day: str
    answered_by: list[str] = []
    questions: list[Question]
    items: list[Watched]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a reference, which must be whole."""
        reference = cls.parse(read_file(path).text, path)
        if not reference.items:
            raise cls.damaged(path, "it has no items")
        if broken := [own.id for own in reference.items if not _is_whole(own, reference.questions)]:
            raise cls.damaged(path, f"answers are amiss for {listed(broken)}")
        return reference

    def requests(self) -> list[tuple[str, tuple[Question, ...]]]:
        """Return what is sent of each item."""
        return [
            (json.dumps(item.state), tuple(self.questions[at] for at in item.questions.values()))
            for item in self.items
        ]

    def to_bytes(self) -> bytes:
        """Return the content of a file."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        versions = {"format": self.format, "trueplumb": self.trueplumb}
        return json.dumps(versions | content).encode() + b"\n"


def blank_reference(model: str, day: str, items: Iterable[Item] | None = None) -> Reference:
    """Return these items or the fixed ones, with no answers yet.

    An item that repeats another is left out, since the two would share their replies.
    """
    if items is None:
        items = (item for task, n in _TASKS.items() for item in generate(task, n, _SEED, "plain"))
    table: dict[Question, int] = {}
    watched: dict[str, Watched] = {}
    for item in items:
        own = item.wholes()
        places = {name: table.setdefault(q.question, len(table)) for name, q in own.items()}
        gold = {name: asked.gold for name, asked in own.items()}
        key = json.dumps([item.state, places])
        watched.setdefault(key, Watched(id=item.id, state=item.state, questions=places, gold=gold))
    return Reference(model=model, day=day, questions=list(table), items=list(watched.values()))


def _is_whole(item: Watched, table: list[Question]) -> bool:
    if len(item.draws) != DRAWS or not all(0 <= at < len(table) for at in item.questions.values()):
        return False
    return item.gold.keys() == item.questions.keys() != set() and all(
        name in draw
        and item.gold[name] in (None, *table[at].options)
        and _fits(draw[name], table[at])
        for draw in item.draws
        for name, at in item.questions.items()
    )


def _fits(answer: Answer, question: Question) -> bool:
    """An old answer that was altered would show as a drift of the model."""
    if answer.chosen is None:
        return answer.failure is not None and answer.probabilities is None
    stated = answer.probabilities
    sound = all(answer.partial if p is None else 0 <= p <= _MOST_STATED for p in stated or ())
    whole = stated is None or len(stated) == len(question.options)
    return answer.chosen in question.options and sound and whole
