"""The items that a stress run varies, and their questions in other words or options."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Literal, TypeVar

from pydantic import BaseModel, JsonValue

from trueplumb.files.column import name_key
from trueplumb.models.prompts import instructions
from trueplumb.questions import Question

# A rewording replaces what comes before this in a question's instructions, and keeps the rest.
POLICY = "\n\nPolicy:"
NONE_OF_THE_ABOVE = "none_of_the_above"
_WAYS_OUT = (NONE_OF_THE_ABOVE, "none", "other", "oos", "out_of_scope", "none_of_these")
_NONE_FITS = "None of the other options fits."

# Costs by true label and by decision; and those by question.
Matrix = dict[str, dict[str, float]]
Costs = dict[str, Matrix]
_Thing = TypeVar("_Thing")
_Key = TypeVar("_Key")


def grouped(things: Iterable[_Thing], key: Callable[[_Thing], _Key]) -> dict[_Key, list[_Thing]]:
    """Group things by a key, in the order in which they come."""
    groups: dict[_Key, list[_Thing]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


class Labelled(BaseModel):
    """A question with its true option; None if no option is right.

    `group` names it in a file of framings, and `part_of` names a question that it helps to answer.
    """

    question: Question
    gold: str | None
    group: str | None = None
    part_of: str | None = None


class Twin(BaseModel):
    """Another state for an item's questions. `gold` holds those that are to be asked of it."""

    state: JsonValue
    gold: dict[str, str]


class Item(BaseModel):
    """Items of one `cluster` are not independent.

    `unknowable` lacks the fact that decides, and keeps the labels. `distracted` adds what does not
    matter. `ladder` holds states that differ only in facts which raise a level, lowest first.
    An item that is `only_unknowable` came with no knowable form.
    """

    id: str
    state: JsonValue
    questions: dict[str, Labelled]
    cluster: str | None = None
    language: str = "en"
    mislabelled: bool = False
    unknowable: Twin | None = None
    distracted: Twin | None = None
    ladder: list[Twin] = []
    only_unknowable: bool = False

    def wholes(self, *types: str) -> dict[str, Labelled]:
        """Return the questions of these types, or of any, but none that is a part of another."""
        return {
            name: own
            for name, own in self.questions.items()
            if own.part_of is None and (not types or own.question.type in types)
        }


class Wordings(BaseModel):
    """Other ways to put one question. `with_negatives` says, by option, what it is not for."""

    paraphrases: list[str] = []
    adversarial: list[str] = []
    negations: list[str] = []
    label_only: bool = True
    vague: bool = True
    with_negatives: dict[str, str] = {}


class Expected(BaseModel):
    """What one of the user's own changes must do, to one `question` or to all that it fits.

    An answer stays the "same", or "becomes" another. Or the probability of a `label`, or else the
    level, "moves" so that it `rises` or falls, or only does "not_against" that. An item has up to
    so many `variants`, and `unmatched` pairs had no item.
    """

    name: str
    kind: Literal["same", "becomes", "moves", "not_against"] = "same"
    label: str | None = None
    rises: bool = True
    question: str | None = None
    variants: int = 0
    unmatched: int = 0

    def arm(self, variant: int) -> str:
        """Name the arm of each item's first variant, or of a later one."""
        return f'your change "{self.name}"' + (f", variant {variant + 1}" if variant else "")


class Facts(BaseModel):
    """What is known of the items besides their probes. The lists have an entry for each.

    `parts` maps a question to the one that it helps to answer, and `made` to the choice that it was
    made from. `wordings` holds the source and the first item's wordings, by question and kind.
    Items that are `without_shortcuts` claim that only reading the question can answer it. The items
    were drawn from `usable` ones, which `classes` counts by question and label; without those, from
    no others. `unread` counts the rows that could not be used, and that could hide a fault. Runs
    with one `source`, a digest, drew their items from the same ones.
    """

    ids: list[str]
    clusters: list[int]
    mislabelled: list[bool]
    parts: dict[str, str] = {}
    made: dict[str, str] = {}
    costs: Costs = {}
    wordings: dict[str, dict[str, tuple[str, list[str]]]] = {}
    without_shortcuts: bool = False
    usable: int | None = None
    classes: dict[str, dict[str, int]] = {}
    unread: int | None = None
    changes: list[Expected] = []
    labelled: bool = True
    source: str = ""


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


def without_truth(choice: Labelled, *, way_out: bool = True) -> Labelled | None:
    """Take a choice's true option away; None if it has none, or too few would be left."""
    question = with_way_out(choice.question) if way_out else choice.question
    left = {option: text for option, text in described(question).items() if option != choice.gold}
    if choice.gold in (None, abstain_key(question)) or len(left) < 2:
        return None
    gold = abstain_key(question) if way_out else None
    return choice.model_copy(update={"question": with_options(question, left), "gold": gold})
