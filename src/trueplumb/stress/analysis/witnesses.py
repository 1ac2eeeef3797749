"""The pairs of requests that broke."""

from collections.abc import Callable
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from trueplumb.models.prompts import as_text
from trueplumb.phrases import shortened
from trueplumb.stats.arrays import Bools
from trueplumb.stress.analysis.answers import NONE, Answers
from trueplumb.stress.analysis.study import Sheet
from trueplumb.stress.findings import ShownAnswer, Witness
from trueplumb.stress.probes.questions import ask_and_policy
from trueplumb.stress.probes.subjects import Probe

WIDTH = 300


def witnesses(
    sheet: Sheet, broke: Bools, after: Answers | None = None, before: Answers | None = None
) -> Callable[[], list[Witness]]:
    """Return the way to show a few marked items: first those rightly and surely answered before."""
    first = before or sheet.main

    def shown() -> list[Witness]:
        items = np.flatnonzero(broke)
        order = np.lexsort((-first.sureness[items], ~first.right[items]))
        return [_pair(sheet, item, first, after) for item in items[order[: sheet.study.pairs]]]

    return shown


def _pair(sheet: Sheet, item: int, before: Answers, after: Answers | None) -> Witness:
    def answer(own: Answers) -> ShownAnswer:
        place, sure = own.place[item], own.confidence[item]
        return ShownAnswer(
            answer=None if place == NONE else own.options(item)[place],
            probability=None if np.isnan(sure) else sure,
            right=None if NONE in (place, own.gold[item]) else bool(own.right[item]),
        )

    texts: dict[str, Any] = {}
    if before.probe[item] != NONE:
        first = (probes := sheet.study.probes)[before.probe[item]]
        texts["text"] = shortened(as_text(first.state), WIDTH)
        texts |= _change(sheet.name, first, probes[after.probe[item]]) if after else {}
    return Witness(
        item=sheet.study.facts.ids[item],
        gold=before.truth(item),
        before=answer(before),
        after=answer(after) if after else None,
        **texts,
    )


def _change(name: str, first: Probe, second: Probe) -> dict[str, Any]:
    if second.state != first.state:
        was, now = as_text(first.state), as_text(second.state)
        if len(now) > len(was) + 2 * WIDTH and (at := now.find(was.strip("{}[] \n"))) >= 0:
            return {"kind": "padded", "parts": [f"{at:,}", f"{len(now):,}"]}
        start = max(sum(takewhile(bool, map(eq, was, now))) - WIDTH // 3, 0)
        return {"change": ("…" if start else "") + shortened(now[start:], WIDTH)}
    fellows = [put.question for own, put in second.asked.items() if own != name]
    if others := [*fellows, *second.beside.values()]:
        return {"kind": "beside", "parts": [ask_and_policy(other)[0] for other in others]}
    old, new = first.asked[name].question, second.asked[name].question
    asked, ask = ask_and_policy(old)[0], ask_and_policy(new)[0]
    gone = [option for option in old.options if option not in new.options]
    if ask != asked:
        kind, parts = "reworded", [shortened(ask, WIDTH)]
    elif new.type != old.type:
        kind, parts = "as_choice", []
    else:
        kind, parts = ("gone", gone) if len(gone) == 1 else ("options", list(new.options))
    return {"asked": shortened(asked, WIDTH), "kind": kind, "parts": parts}
