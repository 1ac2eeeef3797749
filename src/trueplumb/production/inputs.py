"""What `Policy.apply_many` takes: an array, a list, a series or a frame."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trueplumb import policy
from trueplumb.phrases import counted
from trueplumb.predictions.hints import Hints, Scale
from trueplumb.production import arrays, frames
from trueplumb.production.request import Request
from trueplumb.spelling import spelled_for

_ONE_COLUMN = "trueplumb:probabilities"
_KEYWORDS = {"probability": "columns", "predicted": "answer"}


def apply_many(
    content: dict[str, Any],
    given: Any,
    answer: Any,
    *,
    slice: Any = ...,
    label: object = None,
    type: str | None = None,
    logits: bool = False,
    columns: Sequence[Any] | str = (),
    scale: Scale | None = None,
) -> Any:
    """Return arrays of decisions or, for a frame or a series, a frame."""
    if scale not in (None, "probability", "percent", "logit") or (logits and scale):
        raise ValueError('Give logits=True, or scale= as "probability", "percent" or "logit".')
    scale = "logit" if logits else scale
    titles = (columns,) if isinstance(columns, str) else tuple(map(str, columns))
    are_maps = isinstance(given, list | tuple) and any(isinstance(row, Mapping) for row in given)
    is_frame = hasattr(given.__class__, "columns")
    is_series = hasattr(given.__class__, "to_frame") and not is_frame
    is_table = is_frame or isinstance(given, Mapping)
    if titles and not is_table:
        raise ValueError("columns= names those of a frame. Give an array in the model's order.")
    if is_table or are_maps or is_series:
        hints = Hints(probability=titles, scale=scale)
        if not is_table:
            hints = Hints(probability=(_ONE_COLUMN,), scale=scale or "probability")
        request = Request(content, hints, label=label, type=type)
        per_row = frames.aligned(answer, given), frames.aligned(slice, given)
        with spelled_for("library", _KEYWORDS):
            decisions = frames.of_frame(
                request, given if is_table else {_ONE_COLUMN: given}, *per_row
            )
    else:
        rules = policy.rules_for(content["rules"], type, label)
        decisions = arrays.of_array(rules, given, answer, slice, scale, every_label=label is None)
    unsure = np.flatnonzero(np.isnan(decisions.probability))
    if unsure.size:
        first = f"First, position {unsure[0]}: {decisions.problem[unsure[0]]}"
        warnings.warn(
            f"Not acted on, as unusable: {counted(unsure.size, 'row')}. {first}", stacklevel=3
        )
    return frames.like(given, decisions) if is_frame or is_series else decisions
