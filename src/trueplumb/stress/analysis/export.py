"""A run's answers to its unchanged items, as records of predictions for `calibration`."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueplumb.errors import InputError
from trueplumb.questions import PROBABILITY_KINDS
from trueplumb.stress.analysis.study import Sheet, Study
from trueplumb.stress.items import NONE_OF_THE_ABOVE


def records(study: Study) -> list[dict[str, Any]]:
    """Return the random sample alone: the extra items of rare classes would tilt every figure."""
    if not study.facts.labelled:
        raise InputError("its items have no true labels. Name a run that has them.")
    sheets = list(study.sheets())
    if not sheets or any(sheet.model in study.stopped for sheet in sheets):
        raise InputError("it lacks answers to its unchanged items. Resume it first.")
    found = [record for sheet in sheets for record in _of_sheet(sheet)]
    idle = {"model"} if len({sheet.model for sheet in sheets}) == 1 else set()
    if len({sheet.name for sheet in sheets}) == len({sheet.type for sheet in sheets}):
        idle.add("question_key")
    idle |= {key for key in ("text", "probability_kind") if not any(own[key] for own in found)}
    return [{key: value for key, value in own.items() if key not in idle} for own in found]


def _of_sheet(sheet: Sheet) -> Iterator[dict[str, Any]]:
    study, main = sheet.study, sheet.main
    # Whether the spare items were asked depends on the answers to these.
    usual = (
        course.layout.item_stage <= course.layout.looks.usual
        if (course := study.courses.get(sheet.model))
        else True
    )
    items = np.flatnonzero(main.asked & study.trusted & usual).tolist()
    kind = int(main.kind[main.answered].max(initial=-1))
    for item in items:
        options, shown = main.options(item), main.shown(item)
        stated = main.stated[item, : len(options)].tolist()
        if not main.whole[item]:
            stated = [shown.probability if option == shown.answer else None for option in options]
        bare = shown.answer is not None and shown.probability is None
        own = int(main.kind[item]) if shown.answer else kind
        record = {
            "id": f"{study.facts.ids[item]}: {sheet.name}",
            "model": sheet.model,
            "question_key": sheet.name,
            "type": sheet.type,
            "text": study.probes[main.probe[item]].state if study.probes else None,
            "group_id": int(study.cluster[item]),
            "options": options,
            "label": main.truth(item) or NONE_OF_THE_ABOVE,
            "predicted": shown.answer,
            "probabilities": None if shown.probability is None else stated,
            "probability_kind": "none" if bare else PROBABILITY_KINDS[own] if own >= 0 else None,
        }
        yield record
    # The rows that the run set aside count against a pass, in the share that a sample would hold.
    for at in range(math.ceil(study.unread * len(items) / (study.facts.usable or len(items) or 1))):
        lost = {"id": f"set aside {at + 1}: {sheet.name}", "group_id": -1 - at, "text": None}
        yield record | lost | {"predicted": None, "probabilities": None}
