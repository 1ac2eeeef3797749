"""What `Policy.apply_many` takes: an array, a list, a series or a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueplumb import policy
from trueplumb.calibration.production import arrays
from trueplumb.predictions.hints import Hints, Scale
from trueplumb.spelling import spelled_for

_ONE_COLUMN = "trueplumb:probabilities"
_KEYWORDS = {"probability": "columns", "predicted": "answer"}


def apply_many(
    content: dict[str, Any],
    probabilities: Any,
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
    scale, given = "logit" if logits else scale, probabilities
    are_maps = isinstance(given, list | tuple) and any(isinstance(row, Mapping) for row in given)
    is_frame = isinstance(given, Mapping) or hasattr(given.__class__, "columns")
    is_series = hasattr(given.__class__, "to_frame") and not is_frame
    if not (are_maps or is_frame or is_series):
        if len(columns):
            raise ValueError("columns= names those of a frame. Give an array in the model's order.")
        rules = policy.rules_for(content["rules"], type, label)
        return arrays.of_array(rules, given, answer, slice, scale, every_label=label is None)
    from trueplumb.calibration.production import frames, request

    titles = (columns,) if isinstance(columns, str) else tuple(map(str, columns))
    answer, slices = frames.aligned(answer, given), frames.aligned(slice, given)
    if are_maps or is_series:
        given, titles = {_ONE_COLUMN: given}, (_ONE_COLUMN,)
    hints = Hints(
        probability=titles, scale=scale or ("probability" if titles == (_ONE_COLUMN,) else None)
    )
    with spelled_for("library", _KEYWORDS):
        asked = request.Request(content, hints, label=label, type=type)
        decisions = frames.of_frame(asked, given, answer, slices)
    if are_maps or isinstance(probabilities, Mapping):
        return decisions
    return frames.like(probabilities, decisions)
