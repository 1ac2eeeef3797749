"""NumPy's arrays, with the types and the axes that the code is meant for."""

import ast
from typing import TYPE_CHECKING, Any

from trueplumb.refactor.inputs.analysis.scopes import is_named, mention, with_callees
from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Parts
from trueplumb.refactor.inputs.libraries.cells import GAP, OF_ANY_LENGTH, Cell, Cells, Count, Label
from trueplumb.refactor.inputs.shapes import Shape
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_OF_TABLES = {"axis", "T", "transpose", "dot", "matmul", "trace", "diag", "inv", "det"}
_NAMED = {"bool": "mask flags", "int": "indices idx labels counts ids y_true y_pred"}
_OF_ANY_SHAPE = {"ravel", "flatten", "flat", "ndim", "reshape"}


def _array(_: "Guesser", shape: Shape, use: Use) -> Kind:
    scopes, name = with_callees(use.scopes), next(iter(use.names), "")
    item = use.part("item")
    numbers = (own for part in (use, item, use.part("value")) for own in part.constants)
    met = [own for own in numbers if isinstance(own, int | float) and abs(own) < 1e15]
    named = (dtype for dtype, words in _NAMED.items() if is_named(name, words))
    dtype = shape.get("dtype") or next(named, "")
    number, is_aligned = Cell(met), not mention(scopes, OF_ANY_LENGTH)
    items: list[tuple[Kind, str]] = [(number, "float")] * 3
    items += [(Either([*[number] * 5, OneOf([GAP])]), "float"), (Count(met), "int")]
    if dtype.startswith(("int", "uint", "bool", "str")):
        kinds = {"b": OneOf(["False", "True"]), "s": Label(), "u": OneOf([*"01239", "200", "255"])}
        items = [(kinds.get(dtype[0], Count(met)), dtype)]
    elif dtype:
        items = [(kind, dtype) for kind, own in items if own == "float"]
    nodes = (node for scope in scopes for node in scope.nodes)
    is_table = mention(scopes, _OF_TABLES) or any(map(_has_two_axes, nodes)) or item.parts
    widths = [0, 2, 2, 3] if is_table else [0, 0, 0, 2] if mention(scopes, _OF_ANY_SHAPE) else [0]
    empty = "(0, 2)" if is_table else "0"
    return Either(
        [
            _Array(Cells(_row(kind, width), aligned=is_aligned), empty, own)
            for width in widths
            for kind, own in items
        ]
    )


class _Array(Fixed):
    """One with no cells has the shape that is `empty`."""

    def __init__(self, cells: Kind, empty: str, dtype: str) -> None:
        super().__init__("", [cells], "array")
        self._empty, self._dtype = empty, dtype

    def write(self, data: Parts) -> str:
        cells, is_plain = str(data[0]), self._dtype in ("float", "int", "bool", "float64", "int64")
        if not cells:
            return f"load('numpy').zeros({self._empty}, {self._dtype!r})"
        return f"load('numpy').array([{cells}]{'' if is_plain else f', {self._dtype!r}'})"


def _row(item: Kind, width: int) -> Kind:
    return Fixed(f"[{', '.join(['{}'] * width)}]", [item] * width) if width else item


def _has_two_axes(node: Any) -> bool:
    match node:
        case ast.Subscript(ast.Attribute(attr="shape"), ast.Constant(1)) | ast.MatMult():
            return True
        case ast.Assign([ast.Tuple([_, _])], ast.Attribute(attr="shape")):
            return True
    return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple)


MAKERS = {"array": _array}
