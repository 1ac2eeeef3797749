"""The evidence that code gives of a value's type: its name, its operators and its calls."""

import ast
import re
from collections.abc import Sequence
from functools import cache

from trueplumb.refactor.inputs.uses import Use

_SUGGESTED = {
    "str": "name text title label code sku email word line s string slug key tag status kind type "
    "category prefix suffix sep separator delimiter country currency region message url user "
    "customer address city phone query sentence token char ch letter unit zone plan tier role mode "
    "owner author password username path filename method raw comment description",
    "int": "n k i j count qty quantity cents pence pennies day year month week index idx size "
    "limit page width length age minute second seat copy num step offset capacity position "
    "priority level digit night guest attempt retry id point part bytes max min top stock",
    "float": "price amount rate weight kg km score temperature temp reading ratio percent pct "
    "discount total subtotal cost balance income salary distance height fee tax factor grade mile "
    "hour celsius fahrenheit speed value sample measurement x y",
    "date": "date today deadline birthday born due",
    "bool": "is has flag enabled active strict verbose reverse express member allow include",
    "dict": "mapping config settings options table counts by lookup",
}
_BY_WORD = {word: kind for kind, words in _SUGGESTED.items() for word in words.split()}
_SAID = {
    "DataFrame": "DataFrame|dataframe",
    "Series": "Series",
    "array": "ndarray|np.array|numpy array",
    "list": "list|lists|sequence|array",
    "dict": "dict|dictionary|mapping|maps",
    "set": "set of",
    "iterable": "iterable|iterator|generator|stream",
    "str": "str|strings?|text",
    "int": "ints?|integers?|whole|cents|pence",
    "float": "floats?|fractional|real",
    "Decimal": "Decimals?",
    "datetime": "datetimes?",
    "date": "dates?",
    "bool": "bool|boolean|True|False",
    "number": "numbers?|numeric",
}
_ANNOTATED = {own: own for own in ("int", "float", "str", "bool", "date", "datetime", "Decimal")}
_ANNOTATED |= {
    own: own.lower() for own in ("list", "List", "dict", "Dict", "set", "Set", "Callable")
}
_ANNOTATED |= {"Sequence": "list", "Mapping": "dict", "MutableMapping": "dict"}
COLLECTIONS = ("list", "dict", "set", "iterable")
_SAME_TEXT = "strip lstrip rstrip lower upper title casefold capitalize swapcase replace zfill "
_SAME_TEXT += "ljust rjust center removeprefix removesuffix translate expandtabs format"
_OF_TEXT = "startswith endswith isdigit isalpha isalnum isspace isupper islower isdecimal "
_OF_TEXT += "isnumeric isascii istitle isidentifier find rfind encode"
_SPLITS = ("split", "rsplit", "partition", "rpartition", "splitlines")
# The members that only one type has.
ATTRIBUTES = dict.fromkeys(("year", "month", "day"), "date")
ATTRIBUTES |= dict.fromkeys(("hour", "minute", "tzinfo"), "datetime")
ATTRIBUTES |= dict.fromkeys(("days", "seconds"), "timedelta")
_METHODS = dict.fromkeys(("weekday", "isoweekday", "isocalendar", "toordinal"), "date")
_METHODS |= dict.fromkeys(("isoformat", "strftime", "timetuple"), "date")
_METHODS |= {"timestamp": "datetime", "astimezone": "datetime", "total_seconds": "timedelta"}
_METHODS["quantize"] = "Decimal"
_SAME_ITEMS = "list tuple sorted reversed set frozenset deque filter chain islice takewhile "
_SAME_ITEMS += "dropwhile nlargest nsmallest accumulate cycle"
_OF_NUMBERS = "sum fsum prod mean median fmean stdev pstdev variance"
_OF_A_NUMBER = "abs round floor ceil trunc sqrt log log2 log10 exp pow copysign isclose fabs"
_OF_WHOLE = "range divmod chr bin hex gcd factorial isqrt comb monthrange isleap"
_READERS = {"json.load": "json", "json.loads": "json", "csv.reader": "csv"}
_READERS |= dict.fromkeys(("csv.DictReader", "DictReader"), "csv")
SEARCHES = ("match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "normalize")


@cache
def words_of(name: str) -> Sequence[str]:
    """Split a name into lower-case words."""
    return tuple(word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name))


def singular(word: str) -> str:
    """Return a word without its plural's ending."""
    plural = word.endswith("s") and not word.endswith(("ss", "us", "is", "cls")) and len(word) > 1
    return re.sub("ies$", "y", word).removesuffix("s") if plural else word


def suggested(name: str) -> str | None:
    """Return the type that a name suggests. A unit outweighs what it measures."""
    words = words_of(name)
    if words[:1] in (("is",), ("has",)):
        return "bool"
    kinds = [_BY_WORD.get(word) or _BY_WORD.get(singular(word)) for word in reversed(words)]
    return "int" if {"cents", "pence"} & {*words} else next(filter(None, kinds), None)


def read_docstring(text: str, parameters: dict[str, Use]) -> None:
    """Take as evidence what a docstring says after each parameter's name."""
    if not (text and parameters):
        return
    text = re.sub(r"\b(pd|pandas|np|numpy)\.(?=[SD]|nd)", "", text)
    text = re.split(r"\n\s*(?:Returns?|Yields?|Raises|:returns?|:rtype|>>>)\b", text)[0]
    names = "|".join(map(re.escape, parameters))
    clauses = re.findall(rf"\b({names})\b((?:(?!\b(?:{names})\b|[Rr]eturn)[^.;])*)", text)
    for name, clause in clauses:
        use = parameters[name]
        if re.search(r"\bNone\b", clause):
            use.vote("None")
        said = ((re.search(rf"\b(?:{words})\b", clause), kind) for kind, words in _SAID.items())
        for _, kind in sorted((where.start(), kind) for where, kind in said if where):
            use.vote(kind, 1.5)
            if kind not in COLLECTIONS:
                break
            use = use.part("value" if kind == "dict" else "item")
    if re.search(rf"\b(?:{_SAID['iterable']})\b", text) and len(parameters) == 1:
        next(iter(parameters.values())).vote("iterable", 1.5)


def read_annotation(node: ast.expr | None, use: Use) -> None:
    """Take as evidence the first type that an annotation names."""
    for word in re.findall(r"(\w+)(?![\w.])", ast.unparse(node) if node else ""):
        if word not in ("Optional", "Union", "Annotated"):
            if word in _ANNOTATED:
                use.vote(_ANNOTATED[word], 4)
            return


def of_constant(value: object) -> Use:
    """Return the use of a literal."""
    kind = type(value).__name__
    kind = {"int": "number", "NoneType": "absent"}.get(kind, kind)
    use = Use(kind, weight=3 if kind == "str" else 2)
    use.constants.append(value)
    return use


def tested(use: Use) -> Use:
    """Note that a value's truth is tested, and return the use of that truth."""
    use.vote("tested", 1)
    return Use("bool")


def has_member(use: Use, name: str) -> None:
    """Note that a value has such a member. A span is the difference of two dates."""
    use.vote(kind := ATTRIBUTES.get(name) or _METHODS[name], 3)
    for operand in use.root.operands if kind == "timedelta" else ():
        operand.vote(*(("datetime", 4) if name == "total_seconds" else ("date", 3)))


def arithmetic(left: Use, operator: ast.operator, right: Use) -> Use:
    """Note what an operator needs of its operands, and return the use of its result."""
    made, pairs = Use(), ((left.root, right.root), (right.root, left.root))
    if left.root.votes["str"] >= 2 and isinstance(operator, ast.Mod):
        return Use("str")
    for one, other in pairs:
        if isinstance(operator, ast.Mult) and (one.votes["str"] or one.votes["list"]):
            other.vote("int", 3)
            return one
        if isinstance(operator, ast.Add | ast.Sub) and one.votes["timedelta"]:
            return other.vote("date", 1 if other.votes["timedelta"] else 3)
        if isinstance(operator, ast.Add) and (one.votes["str"] >= 2 or one.votes["list"]):
            return one.same(other)
    if isinstance(operator, ast.BitOr | ast.BitAnd | ast.BitXor):
        return left.same(right).vote("bits")
    whole = isinstance(operator, ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift)
    made.operands += [left, right] if isinstance(operator, ast.Sub) else []
    for one, _ in pairs:
        one.vote("int" if whole else "number", 2.5 if whole else 1.6)
        one.near.append(made)
        # What is added is of one kind with the sum. A factor need not be.
        if isinstance(operator, ast.Add | ast.Sub) or one.constants:
            made.near.append(one)
    return made.vote("number")


def call_of_method(owner: Use, name: str, args: Sequence[Use], node: ast.Call) -> Use | None:
    """Return the use of a method's result; None if the name is no method that is known."""
    first = node.args[0].value if node.args and isinstance(node.args[0], ast.Constant) else None
    if name == "replace" and not args:
        return owner.vote("date", 3)
    if name in _SAME_TEXT.split():
        return owner.vote("str", 3)
    if name in _OF_TEXT.split():
        owner.vote("str", 3).forms += ["number"] if name in ("isdigit", "isdecimal") else []
        if args and name.endswith(("with", "find")):
            owner.same(args[0].part("item") if args[0].votes["list"] else args[0])
        return Use()
    if name in _SPLITS and len(args) < 3:
        pieces = Use("list")
        separator = "\n" if name == "splitlines" else first if isinstance(first, str) else None
        owner.vote("str", 3).splits.append((separator, pieces))
        for arg in args[:1]:
            arg.vote("str", 3)
        return pieces.vote("parted", 2 * name.endswith("partition"))
    if name == "join" and args:
        owner.vote("str", 3)
        args[0].part("item").vote("str", 3)
        return Use("str")
    if name in _METHODS:
        has_member(owner, name)
        return Use()
    if name in ("get", "setdefault", "pop") and isinstance(first, str):
        owner.vote("dict", 3).optional.add(first)
        field = owner.part(("field", first)).called(first)
        return field.same(args[1]) if args[1:] else field
    return _of_collection(owner, name, args)


def _of_collection(owner: Use, name: str, args: Sequence[Use]) -> Use | None:
    made = Use()
    if name in ("get", "setdefault") or (name == "pop" and args[1:]):
        owner.vote("dict", 3).part("key").same(args[0] if args else made)
        return owner.part("value").same(args[1] if args[1:] else Use("absent"))
    if name in ("items", "most_common"):
        for at, part in enumerate(("key", "value")):
            made.part("item").part(("field", at)).same(owner.vote("dict", 3).part(part))
    elif name in ("keys", "values"):
        made.part("item").same(owner.vote("dict", 3).part(name[:-1]))
    elif name in ("append", "appendleft", "insert", "add", "discard", "remove", "index", "count"):
        kind = {"add": "set", "discard": "set", "index": "sliced", "count": "sliced"}
        owner.vote(kind.get(name, "list")).part("item").same(args[-1] if args else made)
    elif name in ("extend", "union", "intersection", "difference", "issubset", "isdisjoint"):
        item = owner.vote("list" if name == "extend" else "set").part("item")
        item.same(args[0].part("item") if args else made)
        return owner
    elif name == "update" and args:
        owner.vote("dict", 1).same(args[0])
    elif name in ("sort", "reverse", "pop", "popleft"):
        return owner.vote("list", 1).part("item")
    else:
        return owner if name == "copy" and not args else None
    return made


def call_of_function(
    name: str, args: Sequence[Use], named: Sequence[Use], node: ast.Call
) -> Use | None:
    """Return the use of a function's result; None if it is not known."""
    if name in ("date", "datetime", "timedelta", "today", "now"):
        for arg in (*args, *named):
            arg.vote("int", 2.5)
        return Use({"today": "date", "now": "datetime"}.get(name, name), weight=3)
    if not args:
        return Use({"dict": "dict", "set": "set", "list": "list"}.get(name, "shown"))
    first, last, made = args[0], args[-1], Use()
    if name in _OF_WHOLE.split():
        for arg in args:
            arg.vote("int", 3)
        made.part("item").vote("int", 3)
    elif name in _OF_A_NUMBER.split():
        made.vote("number").near.append(first.vote("number"))
        first.root.near.append(made.vote("float", 1.2 * (name == "round")))
    elif name in _OF_NUMBERS.split():
        made.vote("number").near.append(first.part("item").vote("number"))
        first.part("item").near.append(made)
    elif name in ("min", "max"):
        for arg in args[1:]:
            first.same(arg)
        return (first if args[1:] else first.part("item")).vote("ordered")
    elif name in ("int", "float", "Decimal", "Fraction"):
        first.vote("converted").forms.append("number")
        texts = (t for t in map(str, first.root.constants) if t.replace(".", "", 1).isdecimal())
        made.vote(name, 3 if name == "Decimal" else 2).constants += map(float, texts)
    elif name in ("fromisoformat", "strptime"):
        form = next(iter(last.constants), None) if name == "strptime" else "%Y-%m-%d"
        first.vote("str", 4).forms += [form] if isinstance(form, str) else []
        made.vote("date", 3)
    elif name in ("ord", "open", "Path", *SEARCHES):
        text = last if name in SEARCHES else first
        text.vote("str", 3).vote({"ord": "character", "open": "file"}.get(name, "str"), 3)
        if name == "open":
            return text.part(("content", "file"))
        return text if name.startswith(("sub", "norm")) else made
    elif ast.unparse(node.func) in _READERS:
        first.vote("str" if name == "loads" else "open file", 4)
        return first.part(("content", _READERS[ast.unparse(node.func)]))
    elif ast.unparse(node.func) == "sqlite3.connect":
        return first.vote("str", 3).part(("content", "database"))
    elif name in ("TextIOWrapper", "StringIO", "BytesIO"):
        first.vote({"StringIO": "str", "BytesIO": "bytes"}.get(name, "open file"), 4)
        return first.flag(name).part(("content", "file"))
    elif name in ("closing", "cast"):
        return last
    elif name == "isinstance" and args[1:]:
        for word in re.findall(r"(\w+)(?![\w.])", ast.unparse(node.args[-1])):
            first.vote(f"may be {_ANNOTATED.get(word, word)}")
    elif name == "callable":
        first.vote("may be callable")
    elif name in ("isnan", "isinf", "isfinite"):
        first.vote("float", 4).vote("extreme")
    else:
        return _of_items(name, args, made)
    return made


def _of_items(name: str, args: Sequence[Use], made: Use) -> Use | None:
    first = args[0]
    if name in _SAME_ITEMS.split():
        source = args[-1] if name in ("filter", "nlargest", "nsmallest") else first
        made.part("item").same(source.part("item"))
        first.vote("iterable", 1.5 * (name == "islice"))
    elif name in ("enumerate", "zip", "zip_longest", "pairwise"):
        sources: dict[str, list[Use | None]] = {"enumerate": [None, first], "pairwise": [first] * 2}
        for at, use in enumerate(sources.get(name, [*args])):
            made.part("item").part(("field", at)).same(use.part("item") if use else Use("int"))
    elif name in ("Counter", "fromkeys"):
        made.vote("dict").part("key").same(first.part("item"))
    elif name in ("dict", "copy", "deepcopy"):
        return first.vote("dict", 1.5 * (name == "dict"))
    elif name in ("iter", "next"):
        use = first.vote("iterable", 1.5) if name == "iter" else first.part("item")
        return use.vote("absent", 2 * bool(args[1:]))
    elif name in ("len", "any", "all", "map"):
        args[-1].vote("sized").part("item")
        made.vote("number")
    elif name.startswith(("bisect", "insort")) and args[1:]:
        first.part("item").same(args[1]).vote("ordered")
        made.vote("int")
    else:
        return None
    return made
