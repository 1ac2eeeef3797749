"""A probe is one request about an item: the item as it is, or with one thing changed."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import JsonValue

from trueplumb.questions import Question
from trueplumb.stress.items import Item, Twin, Wordings
from trueplumb.stress.noise import Filler

# The arms that every suite reads the others against.
MAIN, AGAIN = "unchanged", "asked again"
# Costly arms take only the first items, which are a random sample: so many, or this share if more.
COSTLY_ITEMS, COSTLY_SHARE = 200, 0.4


class Put(NamedTuple):
    """A question as it is put, and its true option if it has one."""

    question: Question
    gold: str | None


class Probe(NamedTuple):
    """`beside` are asked too, in the order of all names, and their answers are not read.

    A `repeat` above 0 keeps it from sharing a cached reply with the same request. An `extra`
    probe is asked for the sake of its item's class, and enters no average. A plan gives each the
    place of its `item`.
    """

    arm: str
    state: JsonValue
    asked: Mapping[str, Put]
    beside: Mapping[str, Question] = {}
    repeat: int = 0
    extra: bool = False
    item: int = 0


@dataclass(frozen=True)
class Subject:
    """An item to vary, with its place in the plan and other wordings of its questions.

    The costly arms take an item that is `early` in the random order, or `scarce`: one of the first
    few of its class.
    """

    item: Item
    place: int
    early: bool
    seed: int
    wordings: Mapping[str, Wordings]
    scarce: bool
    filler: Filler
    own_changes: Sequence[Probe] = ()

    def rng(self, purpose: str) -> random.Random:
        """Return a stream of its own for each item and purpose."""
        return random.Random(f"{self.seed}/{self.item.id}/{purpose}")  # noqa: S311

    def restated(self, arm: str, state: JsonValue) -> Iterator[Probe]:
        """Put each question to another state, unless it is the same."""
        for name, own in self.item.wholes().items() if state != self.item.state else ():
            yield Probe(arm, state, {name: Put(own.question, own.gold)})

    def padded(self, arm: str, tokens: int) -> Iterator[Probe]:
        """Put each question to the state among so many tokens of filler."""
        state = self.filler.padded(self.item.state, tokens, self.place, self.rng(arm))
        return self.restated(arm, state)

    def reworded(self, arm: str, name: str, question: Question) -> Iterator[Probe]:
        """Put one question in another form, unless it is the same."""
        own = self.item.questions[name]
        if question != own.question:
            yield Probe(arm, self.item.state, {name: Put(question, own.gold)})

    def of_twin(self, arm: str, twin: Twin) -> Iterator[Probe]:
        """Put to a twin the questions that it has labels for."""
        for name, own in self.item.wholes().items():
            if name in twin.gold:
                yield Probe(arm, twin.state, {name: Put(own.question, twin.gold[name])})


def twice(state: JsonValue, name: str, put: Put) -> tuple[Probe, Probe]:
    """Ask a question, and ask it again unchanged."""
    return Probe(MAIN, state, {name: put}), Probe(AGAIN, state, {name: put}, repeat=1)
