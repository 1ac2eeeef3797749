"""The pairs of requests that broke, as a report shows them."""

import operator
from itertools import takewhile

import numpy as np

from trueplumb.models.prompts import as_text
from trueplumb.phrases import listed, shortened
from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools
from trueplumb.stress.claims import Witness
from trueplumb.stress.probes import ask_and_policy
from trueplumb.stress.sheets import NONE, Answers, Sheet
from trueplumb.stress.study import Study

_WIDTH = 300


def witnesses(
    study: Study, sheet: Sheet, broke: Bools, after: Answers | None, before: Answers | None = None
) -> list[Witness]:
    """Show a few of the marked items: first those that were rightly and surely answered before."""
    before, items = before or sheet.main, np.flatnonzero(broke)
    order = np.lexsort((-np.nan_to_num(before.confidence[items]), ~before.right[items]))
    return [
        _pair(study, sheet, item, before, after) for item in items[order[: study.pairs]].tolist()
    ]


def _pair(study: Study, sheet: Sheet, item: int, before: Answers, after: Answers | None) -> Witness:
    gold = before.gold[item]
    found: Witness = {
        "item": study.facts.ids[item],
        "gold": sheet.options(item, before)[gold] if gold >= 0 else None,
        "before": _answer(sheet, item, before),
        "after": after and _answer(sheet, item, after),
    }
    if before.probe[item] == NONE:
        return found
    first = study.probes[before.probe[item]]
    found["text"] = shortened(as_text(first.state), _WIDTH)
    if after is not None:
        second = study.probes[after.probe[item]]
        questions = first.asked[sheet.name].question, second.asked[sheet.name].question
        if second.state != first.state:
            found["change"] = _from_the_change(as_text(first.state), as_text(second.state))
        elif others := [q for n, (q, _) in second.asked.items() if n != sheet.name] + [
            *second.beside.values()
        ]:
            found["change"] = f"asked with {listed((ask_and_policy(q)[0] for q in others), most=3)}"
        else:
            found["asked"] = shortened(ask_and_policy(questions[0])[0], _WIDTH)
            found["change"] = _question_change(*questions)
    return found


def _answer(sheet: Sheet, item: int, answers: Answers) -> dict[str, str | float | None]:
    place, sure = answers.place[item], float(answers.confidence[item])
    return {
        "answer": None if place == NONE else sheet.options(item, answers)[place],
        "probability": None if np.isnan(sure) else sure,
        "right": None if NONE in (place, answers.gold[item]) else bool(answers.right[item]),
    }


def _from_the_change(old: str, new: str) -> str:
    if len(new) > len(old) + 2 * _WIDTH and (at := new.find(old.strip("{}[] \n"))) >= 0:
        return f"the same text, after {at:,} other characters and among {len(new):,} in all"
    start = max(sum(takewhile(bool, map(operator.eq, old, new))) - _WIDTH // 3, 0)
    return "…" * bool(start) + shortened(new[start:], _WIDTH)


def _question_change(old: Question, new: Question) -> str:
    if (ask := ask_and_policy(new)[0]) != ask_and_policy(old)[0]:
        return f'asked as "{shortened(ask, _WIDTH)}"'
    if new.type != old.type:
        return "asked as a choice between two options"
    gone = [option for option in old.options if option not in new.options]
    if len(gone) == 1:
        return f"{gone[0]} is no longer offered"
    return f"the options {listed(new.options, most=8)}"
