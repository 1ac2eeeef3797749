"""The control arms that any item can be given: a wrong label, and no option that fits."""

import random
from collections.abc import Sequence
from functools import lru_cache

from trueplumb.files.column import name_key
from trueplumb.questions import Question
from trueplumb.stress.items import Labelled
from trueplumb.stress.probes import described, with_options

NONE_OF_THE_ABOVE = "none_of_the_above"
_WAYS_OUT = (NONE_OF_THE_ABOVE, "none", "other", "oos", "out_of_scope", "none_of_these")
_NONE_FITS = "None of the other options fits."


def abstain_key(question: Question) -> str | None:
    """Return the option by which a question already lets a model say that nothing fits."""
    return next((option for option in question.options if _is_way_out(option)), None)


@lru_cache(maxsize=4_096)
def _is_way_out(option: str) -> bool:
    return name_key(option) in _WAYS_OUT


def chosen_by_abstaining(options: Sequence[str]) -> str | None:
    """Return "none of the above" if it is offered: to abstain is then to choose it."""
    return NONE_OF_THE_ABOVE if NONE_OF_THE_ABOVE in options else None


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


def mislabelled(own: Labelled, rng: random.Random) -> Labelled:
    """Give a question another label than its true one."""
    wrong = [option for option in own.question.options if option != own.gold]
    return own.model_copy(update={"gold": rng.choice(wrong)})
