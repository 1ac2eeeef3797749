"""The columns that code names in a data frame, and what it expects of each."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from trueplumb.refactor.inputs.analysis.evidence import of_constant
from trueplumb.refactor.inputs.analysis.scopes import Scope
from trueplumb.refactor.inputs.uses import Use

# The methods whose first argument names columns, and the keywords that do.
BY_COLUMN = {"groupby", "group_by", "sort_values", "sort", "set_index", "drop_duplicates", "select"}
BY_COLUMN |= {"value_counts", "col", "astype", "fillna", "explode", "agg", "aggregate", "over"}
BY_COLUMN |= {"drop_nulls", "get_column", "itemgetter", "drop"}
_KEYWORDS = {"by", "on", "left_on", "right_on", "subset", "columns", "index", "values", "id_vars"}
_KEYWORDS |= {"value_vars", "key"}
_GROUPING = ("groupby", "group_by", "value_counts", "over")
_OF_NUMBERS = {"sum", "mean", "median", "std", "cumsum", "rolling", "round", "clip", "abs", "diff"}
_ROWS = ("row", "r", "rec", "record", "df", "g", "grp", "group", "frame", "x", "t")
_NO_COLUMNS = {"loc", "iloc", "at", "iat", "index", "Index", "columns", "values", "shape", "empty"}
_NO_COLUMNS |= {"size", "dtypes", "dtype", "T", "str", "dt", "cat", "height", "width", "schema"}
_QUERIED = re.compile(
    r"""'[^']*'|"[^"]*"|@\w+|\b(?:and|or|not|in|True|False)\b|\.\w+|(\b[a-zA-Z_]\w*)"""
)


class Columns:
    """`named` has the use of each column that some functions read and have not made themselves.

    `keys` are those that frames are joined on, and `read_from` those that each name is indexed by.
    """

    def __init__(self, scopes: Sequence[Scope]) -> None:
        self.named: dict[str, Use] = defaultdict(Use)
        self.keys: set[str] = set()
        self.read_from: dict[str, list[str]] = defaultdict(list)
        for self._scope in scopes:
            nodes, made = self._scope.nodes, set[str]()
            self._called = {node.func for node in nodes if isinstance(node, ast.Call)}
            # What a statement reads comes before what it makes.
            events = [
                (n.lineno, 0, name)
                for n in nodes
                if isinstance(n, ast.expr)
                for name in self._read(n)
            ]
            events += [(end, 1, name) for n in nodes for end, name in self._made(n)]
            for _, is_made, name in sorted(events):
                if is_made:
                    made.add(name)
                elif name not in made:
                    self.named[name].called(name)
            for node in nodes:
                self._expect(node)
                if isinstance(node, ast.Subscript):
                    self.read_from[getattr(node.value, "id", "")] += self._read(node)

    def _read(self, node: ast.expr) -> list[str]:
        texts = self._scope.texts
        match node:
            case ast.Subscript(_, ast.Tuple([_, key]) | key, ast.Load()):
                return texts(key)
            case ast.Attribute(ast.Name(owner), name) if node not in self._called:
                is_row = owner in _ROWS or owner.endswith(("df", "row"))
                return [name] if is_row and name not in _NO_COLUMNS else []
            case ast.Call(ast.Attribute(attr="query" | "eval"), [ast.Constant(str(query)), *_]):
                return [name for name in _QUERIED.findall(query) if name]
            case ast.Call(ast.Attribute(attr=method), args, keywords):
                first = args[0] if args and method in BY_COLUMN else None
                is_value = method in ("fillna", "astype", "agg", "aggregate")
                names = texts(first) if isinstance(first, ast.Dict) or not is_value else []
                names += texts(args[1]) if method in ("nlargest", "nsmallest") and args[1:] else []
                for word in keywords if method not in ("DataFrame", "Series") else ():
                    if word.arg in _KEYWORDS:
                        names += texts(word.value)
                        self.keys.update(texts(word.value) if word.arg == "on" else ())
                    elif method == "agg" and isinstance(word.value, ast.Tuple):
                        names += texts(word.value)[:1]
                return names
        return []

    def _made(self, node: ast.AST) -> Iterator[tuple[int, str]]:
        match node:
            case ast.Assign([ast.Subscript(_, ast.Tuple([_, key]) | key)]):
                yield from ((node.end_lineno or 0, name) for name in self._scope.texts(key))
            case ast.Call(ast.Attribute(attr="assign" | "agg" | "with_columns"), _, keywords):
                yield from ((word.value.end_lineno or 0, str(word.arg)) for word in keywords)
            case ast.Call(ast.Attribute(attr="alias" | "to_frame"), [ast.Constant(str(name))]):
                yield node.end_lineno or 0, name
            case ast.keyword("name", ast.Constant(str(name))):
                yield node.lineno, name
            case ast.keyword("columns", ast.Dict(_, values)):
                yield from (
                    (node.lineno, name) for own in values for name in self._scope.texts(own)
                )

    def _expect(self, node: ast.AST) -> None:
        """Take what is done with a column as evidence of its type."""
        match node:
            case ast.Attribute(owner, "str" | "dt" as accessor):
                self._of(owner).vote("datetime" if accessor == "dt" else "str", 5)
            case ast.Call(ast.Attribute(attr="to_datetime"), [column, *_]):
                self._of(column).vote("str", 6).flag("dated")
            case ast.Compare(left, _, [right]):
                for column, other in ((left, right), (right, left)):
                    self._meets(self._of(column), other)
            case ast.UnaryOp(ast.Invert(), column) | ast.Subscript(_, ast.Subscript() as column):
                self._of(column).vote("bool", 5)
            case ast.BinOp(left, ast.Mult() | ast.Div() | ast.Sub(), right):
                for column in (left, right):
                    self._of(column).vote("number", 3)
            case ast.Call(ast.Attribute(attr=method), [key, *_]) if method in _GROUPING:
                for name in self.named.keys() & self._scope.texts(key):
                    self.named[name].vote("str", 1).flag("key")
            case ast.Call(
                ast.Attribute(column, "fillna" | "isin" | "is_in" | "eq" | "map"), [other]
            ):
                self._meets(self._of(column), other)
            case ast.Call(ast.Attribute(column, method)) if method in _OF_NUMBERS:
                self._of(column).vote("number", 3)

    def _of(self, node: ast.expr) -> Use:
        """Return the use of the column that an expression is."""
        is_column = not isinstance(node, ast.Call) or getattr(node.func, "attr", "") == "col"
        names = self._read(node) if is_column else []
        return self.named.get(names[0], Use()) if len(names) == 1 else Use()

    def _meets(self, column: Use, other: ast.expr) -> None:
        values = [other.value] if isinstance(other, ast.Constant) else self._scope.texts(other)
        for value in values:
            column.same(of_constant(value))
