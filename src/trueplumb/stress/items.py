"""The items that a stress run varies: a state, its labelled questions, and any control twins."""

from pydantic import BaseModel, JsonValue

from trueplumb.questions import Question

# A rewording replaces what comes before this in a question's instructions, and keeps the rest.
POLICY = "\n\nPolicy:"

# By question, by true label and by decision.
Costs = dict[str, dict[str, dict[str, float]]]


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


class Wordings(BaseModel):
    """Other ways to put one question. `with_negatives` says, by option, what it is not for."""

    paraphrases: list[str] = []
    adversarial: list[str] = []
    negations: list[str] = []
    label_only: bool = True
    vague: bool = True
    with_negatives: dict[str, str] = {}
