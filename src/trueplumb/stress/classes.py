"""The classes of a question: which labels they are, and what is asked of each."""

import math
from collections import Counter
from collections.abc import Iterable

from trueplumb.questions import Question
from trueplumb.stress.items import abstain_key

# A class has only a part of the items, so HOLDS bounds it by a multiple of the tolerance.
_LEAST_MULTIPLE, _GREATEST_MULTIPLE, _WIDEST = 4, 10, 0.5
# A label that most items do not offer is a class once it is true this often.
_FEWEST_IF_NOT_SHARED = 10
# The changed answers that a class at its tolerance would show. With 8, a class holds in spite of
# one or two, and one that is wholly broken fails among a hundred others. With 5, it holds if none.
EVENTS, EVENTS_IF_COSTLY = 8, 5


def class_sizes(labelled: Iterable[tuple[Question, str | None]]) -> dict[str, int]:
    """Count the items of each class, given each item's question and true label.

    Where every item has options of its own, as in an exam, there are no classes. An option that is
    never true is a class with no items, unless it only says that nothing fits.
    """
    pairs = list(labelled)
    true, offered = Counter(gold for _, gold in pairs), Counter[str]()
    for question, count in Counter(question for question, _ in pairs).items():
        way_out = abstain_key(question)
        offered.update({o: count for o in question.options if o != way_out or true[o]})
    return {
        label: true[label]
        for label, count in offered.items()
        if 2 * count >= len(pairs) or true[label] >= _FEWEST_IF_NOT_SHARED
    }


def class_tolerance(tolerance: float, classes: int) -> float:
    """Return the most that HOLDS allows in any one class."""
    multiple = min(max(classes, _LEAST_MULTIPLE), _GREATEST_MULTIPLE)
    return max(min(round(tolerance * multiple, 12), _WIDEST), tolerance)


def class_quota(tolerance: float, classes: int, events: int = EVENTS) -> int:
    """Return how many independent items of each class a run tries to ask."""
    return math.ceil(events / class_tolerance(tolerance, classes))
