"""The fields of a model that validates them: values within their bounds, and others."""

from functools import partial
from typing import Any

from trueplumb.refactor.inputs import texts
from trueplumb.refactor.inputs.compounds import ABSENT, Either, Many, OneOf, Parts
from trueplumb.refactor.inputs.scalars import Float, Int
from trueplumb.refactor.inputs.shapes import Shape
from trueplumb.refactor.inputs.values import Draw, Kind, Value

# What validation converts or refuses.
_OTHERS = ["None", "'1'", "' a '", "''", "1", "0", "-1", "1.0", "1.5", "True", "'true'", "b'a'"]
_OTHERS += ["[]", "['1']", "(1,)", "{}", "'2024-01-31'", "float('nan')"]


def validated(shape: Shape, kind: Kind) -> Kind:
    """Return a field's kind. A "lax" one is now and then of another type, or missing."""
    if shape["is"] == "bounded":
        return _Bounded(kind, shape)
    others = [*[OneOf(_OTHERS)] * 2, *[ABSENT] * shape["named"]]
    lax = Either([*[kind] * 6 * max(shape["fields"], 1), *others])
    lax.name = kind.name
    return lax


class _Bounded(Either):
    """It mostly keeps to its limits, or a model with many would seldom be valid."""

    def __init__(self, kind: Kind, limits: Shape) -> None:
        edges = [limits[key] for key in ("low", "high") if key in limits]
        more: list[Kind] = []
        if edges and kind.family in ("int", "float"):
            more = [Int(edges) if kind.family == "int" else Float(edges)]
        elif isinstance(kind, Many) and 0 < limits.get("shortest", 0) < 50:
            more = [kind.of_about(limits["shortest"])] * 3
        elif "pattern" in limits:
            more = [texts.Text((), [partial(texts.matching, limits["pattern"])], always=True)] * 3
        elif kind.family == "str":
            lengths = [
                limits[key] for key in ("shortest", "longest") if limits.get(key, 1e9) <= 1e6
            ]
            more = [OneOf([f"'a' * {n + step}" for step in (0, 0, 1, -1)]) for n in lengths]
        super().__init__([kind, *more])
        self.name, self._limits = kind.name, limits

    def draw(self, draw: Draw) -> Parts:
        for _ in range(1 if draw.chance(0.1) else 10):
            if self._admits((drawn := super().draw(draw))[0]):
                break
        return drawn

    def _admits(self, value: Value) -> bool:
        limits: Any = self._limits
        if (number := value.kind.number(value.data)) is not None:
            return bool(limits.get("low", number) <= number <= limits.get("high", number))
        if isinstance(value.kind, OneOf) or not isinstance(value.data, str | tuple):
            return True
        if "pattern" in limits and value.kind is self._kinds[0]:
            return False
        return bool(limits.get("shortest", 0) <= len(value.data) <= limits.get("longest", 1e9))
