"""A question in another form: other words, other options, or no option that fits."""

from collections.abc import Mapping
from functools import lru_cache

from trueplumb.files.column import name_key
from trueplumb.models.prompts import instructions
from trueplumb.questions import Question
from trueplumb.stress.items import POLICY, Labelled

NONE_OF_THE_ABOVE = "none_of_the_above"
_WAYS_OUT = (NONE_OF_THE_ABOVE, "none", "other", "oos", "out_of_scope", "none_of_these")
_NONE_FITS = "None of the other options fits."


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


def abstain_key(question: Question) -> str | None:
    """Return the option by which a question already lets a model say that nothing fits."""
    return next((option for option in question.options if _is_way_out(option)), None)


@lru_cache(maxsize=4_096)
def _is_way_out(option: str) -> bool:
    return name_key(option) in _WAYS_OUT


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
