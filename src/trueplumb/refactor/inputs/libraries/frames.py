"""NumPy arrays, and the series and data frames of pandas and polars."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Parts
from trueplumb.refactor.inputs.evidence import suggested
from trueplumb.refactor.inputs.libraries.columns import BY_COLUMN, Columns
from trueplumb.refactor.inputs.scalars import Date, Float, Int
from trueplumb.refactor.inputs.scopes import Scope, is_named, with_callees
from trueplumb.refactor.inputs.shapes import Shape
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind, Value

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_OF_FRAMES = {
    "iterrows",
    "itertuples",
    "merge",
    "columns",
    "assign",
    "pivot_table",
    "pivot",
    "melt",
}
_OF_FRAMES |= {"groupby", "set_index", "select_dtypes", "dtypes", "with_columns", "group_by"}
_OF_PANDAS = {"rolling", "shift", "diff", "pct_change", "fillna", "dropna", "ewm", "expanding"}
_OF_PANDAS |= {"iloc", "loc", "isna", "notna", "isnull", "notnull", "value_counts", "resample"}
_OF_PANDAS |= {"sort_values", "ffill", "idxmax", "idxmin", "nunique", "isin", "cummax", "to_numpy"}
_OF_PANDAS |= {"drop_duplicates", "reset_index", "str", "dt", "nlargest"}
_OF_ARRAYS = {"shape", "dtype", "ndim", "reshape", "ravel", "flatten", "astype", "argmax", "argmin"}
_OF_ARRAYS |= {
    "argsort",
    "cumsum",
    "mean",
    "std",
    "sum",
    "dot",
    "clip",
    "tolist",
    "T",
    "max",
    "min",
}
# NumPy's functions whose first argument is seldom an array, or need not be.
_OF_SCALARS = "zeros ones empty full arange linspace eye identity sqrt log log2 log10 exp abs ceil "
_OF_SCALARS += "floor round sin cos tan power isnan isfinite sign seed default_rng float64 radians"
_OF_TABLES = {"axis", "T", "transpose", "dot", "matmul", "trace", "diag", "inv", "det"}
_OF_ANY_SHAPE = {"ravel", "flatten", "flat", "ndim", "reshape"}
_OF_ANY_LENGTH = {"searchsorted", "concatenate", "convolve", "isin", "digitize", "interp", "outer"}
_OF_ANY_LENGTH |= {"append", "intersect1d", "setdiff1d", "concat", "histogram", "newaxis", "align"}
_OF_TIME = {"resample", "asfreq", "to_period", "between_time", "tz_localize", "tz_convert"}
_FACTORS = "n k window period periods factor scale rate offset alpha eps epsilon threshold limit"
_LENGTHS = (0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12)
_INDEXES = {
    "shifted": ", index=range(5, 5 + {n})",
    "reversed": ", index=range({n}, 0, -1)",
    "dated": ", index=load('pandas').date_range('2024-01-29', periods={n})",
}
_GAP = "float('nan')"


def scores(use: Use) -> dict[str, float]:
    """Tell a frame, a series and an array by their members, their names and their libraries."""
    members, packages = _members(use), {own for s in use.scopes for own in s.module.packages}
    # What is made from it by arithmetic is of its type, unless it is a plain factor.
    if not use.constants and not any(is_named(name, _FACTORS) for name in use.names):
        members = members.union(*map(_members, use.near))
    columns = [own for key, own in use.named("field").items() if isinstance(key, str)]
    columns += [use.parts["value"].root] if "value" in use.parts else []
    has_frames = not packages.isdisjoint(("pandas", "polars"))
    score = {form: 20.0 for form in ("DataFrame", "Series", "array") if use.votes[form]}
    is_pandas = bool(members & _OF_PANDAS) and (
        has_frames or bool(members - {"shift", "diff", "str"})
    )
    has_series = any(
        _members(own) & (_OF_PANDAS | _OF_ARRAYS) - {"shift", "str"} for own in columns
    )
    is_named_so = any(is_named(name, "df dataframe") for name in use.names[:2])
    if has_frames and (members & _OF_FRAMES or has_series or (is_pandas and use.named("field"))):
        score["DataFrame"] = 24
    elif is_named_so or members & _OF_FRAMES - {"merge", "assign", "columns", "group_by"}:
        score["DataFrame"] = 22
    if is_pandas or (has_frames and members & _OF_ARRAYS):
        score["Series"] = 21 if is_pandas or "numpy" not in packages else 17
        score.setdefault("DataFrame", 16)
    passed = {flag.removeprefix("numpy.") for flag in use.flags if flag.startswith("numpy.")}
    if "numpy" in packages and (members & _OF_ARRAYS or passed - {*_OF_SCALARS.split()}):
        score.setdefault("array", 18 if members else 7)
    return score


class Cell(Float):
    """A number of the sort that a table holds: mostly small and round, and so often tied."""

    def draw(self, draw: Draw) -> float:
        """Draw a whole number or a half, or else as any float."""
        return super().draw(draw) if draw.chance(0.3) else draw.between(-2, 20) / draw.pick((1, 2))


class Label(Text):
    """A text of the sort that rows are grouped by."""

    def draw(self, draw: Draw) -> str:
        """Draw one of a few, or else as any text."""
        return super().draw(draw) if draw.chance(0.25) else draw.pick([*self._met * 2, *"abc"])


class Cells(Many):
    """The items of a column. Those that are `aligned` are as many as the others of their call."""

    def __init__(self, item: Kind, *, aligned: bool = False) -> None:
        super().__init__(item, "bare")
        self.is_aligned = aligned

    def draw(self, draw: Draw) -> Parts:
        """Draw a few, or enough for one of the code's windows. They may be flat, or in runs."""
        windows = [round(n) for n in draw.pool.numbers if 3 < n <= 250] or [20]
        length = (
            draw.pick(windows) + draw.between(0, 9) if draw.chance(0.2) else draw.pick(_LENGTHS)
        )
        if self.is_aligned:
            length = draw.shared.setdefault("length", length)
        stay, items = draw.pick((0, 0, 0, 0.3, 0.7, 1)), list[Value]()
        while len(items) < length:
            items.append(items[-1] if items and draw.chance(stay) else draw.value(self._item))
        return tuple(items)


class _Frame(Kind):
    """Rows and an index, written column by column. A series has one column, with no name."""

    compound = True

    def __init__(
        self,
        name: str,
        library: str,
        labels: Sequence[str],
        parts: Sequence[Kind],
        blank: Sequence[str],
    ) -> None:
        self.name = f"{name}[{', '.join(labels)}]" if labels else name
        self._head, self._labels = f"load({library!r}).{name}(", labels
        self._parts, self._blank = parts, blank

    def draw(self, draw: Draw) -> Parts:
        return tuple(map(draw.value, self._parts))

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        return Value(data[0].kind, data[0].kind.nudge(data[0].data, draw)), data[1]

    def write(self, data: Parts) -> str:
        """An empty one is cut from one with a row, so that its columns have their types."""
        rows = [[str(cell) for cell in row.data] for row in data[0].data[0].data]
        tail = ")" if rows else ").head(0)"
        columns = [f"[{', '.join(own)}]" for own in zip(*rows or [self._blank], strict=True)]
        pairs = (f"{label!r}: {own}" for label, own in zip(self._labels, columns, strict=False))
        cells = f"{{{', '.join(pairs)}}}" if self._labels else columns[0]
        index = _INDEXES.get(data[1].data, "").format(n=len(rows) or 1)
        return self._head + cells + index + tail


class _Index(OneOf):
    is_shared = True


def _frame(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    form, scopes = shape["is"], with_callees(use.scopes)
    packages = {own for scope in scopes for own in scope.module.packages}
    library = shape.get("library") or (
        "polars" if packages & {"pandas", "polars"} == {"polars"} else "pandas"
    )
    columns = _columns(guesser, use, scopes) if form == "DataFrame" else {"": _own_column(use)}
    gap = {"float": OneOf([_GAP if library == "pandas" else "None"]), "str": OneOf(["None"])}
    is_aligned, variants, blank = form == "Series" and not _says(scopes, _OF_ANY_LENGTH), [], []
    for whole, gaps in ((False, False), (True, False), (False, True)):
        cells = [_cell(name, own, library, whole=whole) for name, own in columns.items()]
        blank = blank or [
            {"float": "0.0", "int": "0", "str": "'a'"}.get(c.name, c.name) for c in cells
        ]
        cells = [Either([*[c] * 4, gap[c.name]]) if gaps and c.name in gap else c for c in cells]
        variants.append(Cells(Fixed(", ".join("{}" for _ in cells), cells), aligned=is_aligned))
    rows = Either([variants[0], *variants])
    index = _Index([*_indexes(scopes)] if library == "pandas" else [""], "index")
    kind = _Frame(form, library, [*columns] if form == "DataFrame" else [], (rows, index), blank)
    return Fixed("{}.lazy()", [kind]) if shape.get("lazy") else kind


def _columns(guesser: "Guesser", use: Use, scopes: Sequence[Scope]) -> dict[str, Use]:
    """Where there are several frames, each has the columns that are read from it, and the keys."""
    found, own = Columns(scopes), use.named("field") | use.named("attribute")
    own = {key: Use() for name in use.names[:1] for key in found.read_from[name]} | own
    others = [
        other for other in guesser.frames if other.root is not use and other.scopes.keys() & scopes
    ]
    theirs = {key for other in others for key in other.named("field") | other.named("attribute")}
    theirs |= {key for other in others for key in found.read_from[other.root.names[0]]}
    is_first = not others or guesser.frames.index(others[0]) > guesser.frames.index(use)
    columns = {
        name: column.same(own[name]) if name in own else column
        for name, column in found.named.items()
        if name in own or name in found.keys or (is_first and name not in theirs)
    }
    # A parameter may name a column.
    keys = [
        call.args[0]
        for call in use.calls
        if call.args and call.name in BY_COLUMN - {"fillna", "astype"}
    ]
    for key in (own.root for own in (*keys, use.parts.get("key")) if own and own.root.names):
        is_listed = key.votes["list"] or "item" in key.parts or key.names[0] in ("columns", "cols")
        if not (key := key.part("item") if is_listed else key).calls and not key.votes["bool"]:
            names = [own for own in key.constants if isinstance(own, str)] or ["a", "b"]
            columns |= {name: Use() for name in names if name not in columns}
            key.flag("column").vote("str", 4).constants += names
    return columns or {"a": Use(), "b": Use()}


def _own_column(use: Use) -> Use:
    """A series is a column whose own name says little of its type."""
    column, members = Use().same(use.part("item")), _members(use)
    column.constants += use.constants
    column.vote("str", 5 * ("str" in members or any(isinstance(c, str) for c in use.constants)))
    return column.vote("datetime", 5 * ("dt" in members)).vote("number", 3)


def _cell(name: str, use: Use, library: str, *, whole: bool) -> Kind:
    """A kind that is no number or text is named by one of its values."""
    votes, hint = use.root.votes, suggested(name)
    met = [own for own in use.root.constants if isinstance(own, int | float) and abs(own) < 1e15]
    if "dated" in use.root.flags:
        return Fixed("str({})", [Date()], "'2024-01-01'")
    if votes["datetime"] or (re.search(r"date|time|_at$", name) and not votes["number"]):
        template = "load('pandas').Timestamp({})" if library == "pandas" else "{}"
        return Fixed(template, [Date()], template.format("date(2024, 1, 1)"))
    if votes["bool"] >= 2 or (hint == "bool" and not votes["number"]):
        return OneOf(["False", "True"], "False")
    if (votes["str"] > votes["number"] and (votes["str"] > 1 or hint != "int")) or (
        hint == "str" and not votes["number"]
    ):
        return Label([own for own in use.root.constants if isinstance(own, str)])
    return Count(met) if hint == "int" or (whole and not votes["float"]) else Cell(met)


class Count(Int):
    """A whole number that fits in a machine's word, even when it is squared."""

    def draw(self, draw: Draw) -> int:
        number = super().draw(draw)
        return number if abs(number) < 10**6 and draw.chance(0.6) else draw.between(0, 5)

    def write(self, data: int) -> str:
        return str(int(math.fmod(data, 10**9)))


def _indexes(scopes: Sequence[Scope]) -> Iterator[str]:
    """An original that counts its way through labels is meant for the plain index alone."""
    ours = [scope for scope in scopes if scope.module.original]
    nodes = [node for scope in ours for node in scope.nodes]
    of_index = {
        n.attr
        for n in nodes
        if isinstance(n, ast.Attribute) and ast.unparse(n.value).endswith(".index")
    }
    if _says(ours, _OF_TIME) or of_index & {"year", "month", "day", "date", "dayofweek", "hour"}:
        yield "dated"
        return
    yield from ("", "", "")
    keys = (
        n
        for n in nodes
        if isinstance(n, ast.Subscript)
        and getattr(n.value, "attr", "") not in ("iloc", "iat", "values", "shape", "index")
    )
    is_counted = _says(ours, {"range", "enumerate"})
    if not any(
        re.fullmatch(r"\(?\d+(, .*)?" + r"|\(?[a-z]\w{0,2}\b.*" * is_counted, ast.unparse(n.slice))
        for n in keys
    ):
        yield from ("shifted", "reversed")


def _array(_: "Guesser", shape: Shape, use: Use) -> Kind:
    scopes, name = with_callees(use.scopes), next(iter(use.names), "")
    ours, item = [scope for scope in scopes if scope.module.original], use.part("item")
    numbers = (own for part in (use, item, use.part("value")) for own in part.constants)
    met = [own for own in numbers if isinstance(own, int | float) and abs(own) < 1e15]
    dtype = shape.get("dtype") or ("bool" if is_named(name, "mask flags") else "")
    dtype = dtype or (
        "int" if is_named(name, "indices idx labels counts ids y_true y_pred") else ""
    )
    number, is_aligned = Cell(met), not _says(scopes, _OF_ANY_LENGTH)
    items: list[tuple[Kind, str]] = [(number, "float")] * 3
    items += [(Either([*[number] * 5, OneOf([_GAP])]), "float"), (Count(met), "int")]
    if dtype.startswith(("int", "uint", "bool", "str")):
        kinds = {"b": OneOf(["False", "True"]), "s": Label(), "u": OneOf([*"01239", "200", "255"])}
        items = [(kinds.get(dtype[0], Count(met)), dtype)]
    elif dtype:
        items = [(kind, dtype) for kind, own in items if own == "float"]
    nodes = (node for scope in ours for node in scope.nodes)
    is_table = _says(ours, _OF_TABLES) or any(map(_has_two_axes, nodes)) or use.part("item").parts
    widths = [0, 2, 3] if is_table else [0, 0, 0, 2] if _says(scopes, _OF_ANY_SHAPE) else [0]
    arrays = [
        _Array(Cells(_row(kind, width), aligned=is_aligned), width, own)
        for width in widths
        for kind, own in items
    ]
    return Either(arrays)


class _Array(Fixed):
    def __init__(self, cells: Kind, width: int, dtype: str) -> None:
        super().__init__("", [cells], "array")
        self._width, self._dtype = width, dtype

    def write(self, data: Parts) -> str:
        cells, is_plain = str(data[0]), self._dtype in ("float", "int", "bool", "float64", "int64")
        if not cells:
            return f"load('numpy').zeros({(0, self._width) if self._width else 0}, {self._dtype!r})"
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


def _members(use: Use) -> set[str]:
    return {*map(str, use.named("attribute")), *(call.name for call in use.root.calls)}


def _says(scopes: Sequence[Scope], words: set[str]) -> bool:
    return any(not scope.words.isdisjoint(words) for scope in scopes)


MAKERS = {"DataFrame": _frame, "Series": _frame, "array": _array}
