"""A probe is one request about an item: as it is, or with its text or its question changed."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pydantic import JsonValue

from trueplumb.files.column import name_key
from trueplumb.models.prompts import instructions
from trueplumb.questions import Question
from trueplumb.stress.items import POLICY, Item, Labelled, Twin, Wordings
from trueplumb.stress.noise import Filler

# The arms that every suite reads the others against.
MAIN, AGAIN = "unchanged", "asked again"
# Costly arms take only the first items, which are a random sample: so many, or this share if more.
COSTLY_ITEMS, COSTLY_SHARE = 200, 0.4
NONE_OF_THE_ABOVE = "none_of_the_above"
_WAYS_OUT = (NONE_OF_THE_ABOVE, "none", "other", "oos", "out_of_scope", "none_of_these")
_NONE_FITS = "None of the other options fits."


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
    """An item to vary: its place `among` the random sample, and other wordings of its questions.

    A `scarce` item is one of the first few of its class, which even the costly arms take.
    """

    item: Item
    place: int
    among: int
    seed: int
    wordings: Mapping[str, Wordings]
    scarce: bool
    filler: Filler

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


def yes_no(ask: str) -> Question:
    """Return a plain yes/no question."""
    return Question(type="noul", instructions=ask, options=("no", "yes"), descriptions=(None, None))


def ask_and_policy(question: Question) -> tuple[str, str]:
    """Split a question's instructions into what it asks and any policy that follows."""
    ask, mark, policy = instructions(question).partition(POLICY)
    return ask, mark + policy


def with_ask(question: Question, ask: str) -> Question:
    """Return a question that asks in other words, under the same policy."""
    return question.model_copy(update={"instructions": ask + ask_and_policy(question)[1]})


def with_options(question: Question, described: Mapping[str, str | None]) -> Question:
    """Return a question with these options, in this order."""
    update = {"options": tuple(described), "descriptions": tuple(described.values())}
    return question.model_copy(update=update)


def described(question: Question) -> dict[str, str | None]:
    """Return each option's description."""
    return dict(zip(question.options, question.descriptions, strict=True))


@lru_cache(maxsize=256)
def abstain_key(question: Question) -> str | None:
    """Return the option by which a question already lets a model say that nothing fits."""
    return next((option for option in question.options if name_key(option) in _WAYS_OUT), None)


def offering(question: Question, key: str) -> Question:
    """Return a choice that offers this way to say that nothing fits."""
    usual = described(question)
    return with_options(question, usual | {key: usual.get(key, _NONE_FITS)})


def with_way_out(question: Question) -> Question:
    """Return a choice that offers "none of the above", if it has nothing of the kind."""
    return question if abstain_key(question) else offering(question, NONE_OF_THE_ABOVE)


def without_truth(own: Labelled, *, way_out: bool = True) -> Labelled | None:
    """Take a choice's true option away; None if it has none, or too few would be left."""
    question = with_way_out(own.question) if way_out else own.question
    left = {option: text for option, text in described(question).items() if option != own.gold}
    if own.gold in (None, abstain_key(question)) or len(left) < 2:
        return None
    gold = abstain_key(question) if way_out else None
    return own.model_copy(update={"question": with_options(question, left), "gold": gold})
