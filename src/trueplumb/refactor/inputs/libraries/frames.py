"""The series and data frames of pandas and polars, and how to tell them from arrays."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.analysis.evidence import suggested
from trueplumb.refactor.inputs.analysis.scopes import Scope, is_named, mention, with_callees
from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Parts
from trueplumb.refactor.inputs.libraries.cells import GAP, OF_ANY_LENGTH, Cell, Cells, Count, Label
from trueplumb.refactor.inputs.libraries.columns import BY_COLUMN, Columns
from trueplumb.refactor.inputs.scalars import Date
from trueplumb.refactor.inputs.shapes import Shape
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind, Value

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_OF_FRAMES = {"iterrows", "itertuples", "merge", "columns", "assign", "pivot_table", "pivot"}
_OF_FRAMES.add("melt")
_OF_FRAMES |= {"groupby", "set_index", "select_dtypes", "dtypes", "with_columns", "group_by"}
_OF_PANDAS = {"rolling", "shift", "diff", "pct_change", "fillna", "dropna", "ewm", "expanding"}
_OF_PANDAS |= {"iloc", "loc", "isna", "notna", "isnull", "notnull", "value_counts", "resample"}
_OF_PANDAS |= {"sort_values", "ffill", "idxmax", "idxmin", "nunique", "isin", "cummax", "to_numpy"}
_OF_PANDAS |= {"drop_duplicates", "reset_index", "str", "dt", "nlargest"}
_OF_ARRAYS = {"shape", "dtype", "ndim", "reshape", "ravel", "flatten", "astype", "argmax", "argmin"}
_OF_ARRAYS |= {"argsort", "cumsum", "mean", "std", "sum", "dot", "clip", "tolist", "T"}
_OF_ARRAYS |= {"max", "min"}
# NumPy's functions whose first argument is seldom an array, or need not be.
_OF_SCALARS = "zeros ones empty full arange linspace eye identity sqrt log log2 log10 exp abs ceil "
_OF_SCALARS += "floor round sin cos tan power isnan isfinite sign seed default_rng float64 radians"
_OF_TIME = {"resample", "asfreq", "to_period", "between_time", "tz_localize", "tz_convert"}
_FACTORS = "n k window period periods factor scale rate offset alpha eps epsilon threshold limit"
_BY_PLACE = {"itertuples", "values", "to_numpy", "iloc", "iter_rows", "rows", "columns"}
_OF_GAPS = {"fillna", "dropna", "isna", "notna", "isnull", "notnull", "fill_null", "drop_nulls"}
_OF_PRICES = ("open", "high", "low", "close", "volume")
_BLANKS = {"float": "0.0", "int": "0", "str": "'a'"}
_INDEXES = {
    "shifted": ", index=range(5, 5 + {n})",
    "reversed": ", index=range({n}, 0, -1)",
    "dated": ", index=load('pandas').date_range('2024-01-29', periods={n})",
}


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
    # A fake would take whatever is done to it, and so seem to fit better than the real thing.
    if (has_frames or "numpy" in packages) and max(score.values(), default=0) > 15:
        score["object"] = 0
    return score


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
        columns = [f"[{', '.join(own)}]" for own in zip(*rows or [[*self._blank]], strict=True)]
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
    variants = [columns]
    # A real frame has more columns than one function names.
    if form == "DataFrame" and not mention([s for s in scopes if s.module.original], _BY_PLACE):
        variants = [columns, columns, {**columns, "other": Use()}]
    kind = Either([_table(form, library, own, scopes) for own in variants])
    kind.name = f"{form}[{', '.join(columns)}]" if form == "DataFrame" else form
    return Fixed("{}.lazy()", [kind]) if shape.get("lazy") else kind


def _table(form: str, library: str, columns: dict[str, Use], scopes: Sequence[Scope]) -> Kind:
    """Its numbers are floats, or whole, or floats with gaps."""
    gap = {"float": OneOf([GAP if library == "pandas" else "None"]), "str": OneOf(["None"])}
    floats, whole = (
        [_cell(*own, library, whole=w) for own in columns.items()] for w in (False, True)
    )
    gappy = [Either([*[own] * 4, gap[own.name]]) if own.name in gap else own for own in floats]
    variants = [floats, floats, whole, *[gappy] * (4 if mention(scopes, _OF_GAPS) else 1)]
    is_aligned, row = form == "Series" and not mention(scopes, OF_ANY_LENGTH), "{} " * len(columns)
    rows = [Cells(Fixed(row, own), aligned=is_aligned) for own in variants]
    index = _Index([*_indexes(scopes)] if library == "pandas" else [""], "index")
    blank = [_BLANKS.get(own.name, own.name) for own in floats]
    return _Frame(
        form, library, [*columns] if form == "DataFrame" else [], (Either(rows), index), blank
    )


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
    if any(is_named(name, "ohlc ohlcv") for name in use.names[:1]):
        columns = {name: Use("number") for name in _OF_PRICES} | columns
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
            key.flag("column").vote("str", 4).meets(names)
    return columns or {"a": Use(), "b": Use()}


def _own_column(use: Use) -> Use:
    """A series is a column whose own name says little of its type."""
    column, members = Use().same(use.part("item")), _members(use)
    column.meets(use.constants)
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


def _indexes(scopes: Sequence[Scope]) -> Iterator[str]:
    """An original that counts its way through labels is meant for the plain index alone."""
    ours = [scope for scope in scopes if scope.module.original]
    nodes = [node for scope in ours for node in scope.nodes]
    of_index = {
        n.attr
        for n in nodes
        if isinstance(n, ast.Attribute) and ast.unparse(n.value).endswith(".index")
    }
    if mention(ours, _OF_TIME) or of_index & {"year", "month", "day", "date", "dayofweek", "hour"}:
        yield "dated"
        return
    yield from ("", "", "")
    keys = (
        n
        for n in nodes
        if isinstance(n, ast.Subscript)
        and getattr(n.value, "attr", "") not in ("iloc", "iat", "values", "shape", "index")
    )
    is_counted = mention(ours, {"range", "enumerate"})
    if not any(
        re.fullmatch(r"\(?\d+(, .*)?" + r"|\(?[a-z]\w{0,2}\b.*" * is_counted, ast.unparse(n.slice))
        for n in keys
    ):
        yield from ("shifted", "reversed")


def _members(use: Use) -> set[str]:
    return {*map(str, use.named("attribute")), *(call.name for call in use.root.calls)}


MAKERS = {"DataFrame": _frame, "Series": _frame}
