"""From annotations and from use, to the kinds that a function's inputs are drawn from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from trueplumb.refactor.inputs import texts
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.scalars import Date, Duration, Exact, Float, Int, Moment
from trueplumb.refactor.inputs.uses import Use, singular, suggested, words_of
from trueplumb.refactor.inputs.values import Kind

Shape = Mapping[str, Any]
# How a number with no annotation is drawn. "stray" draws what the code was not meant for.
Manner = Literal["whole", "fractional", "stray"]

UNKNOWN: Shape = {"is": "unknown"}
_NONE, _BOOL = OneOf(["None"]), OneOf(["False", "True"], "bool")
_LEFT_OUT = OneOf([""], "left out")
_SCALARS = ("number", "str", "date", "datetime", "timedelta", "Decimal", "bool", "callable")
_MANY = ("list", "tuple", "set", "frozenset", "deque", "sequence", "iterable", "iterator")
_FUNCTIONS = {
    "bool": ["lambda *a: len(str(a)) % 2 == 0", "lambda *a: True", "lambda *a: False"],
    "str": ["lambda *a: str(a)[1:4]", "lambda *a: ''"],
    "int": ["lambda *a: len(str(a)) % 3", "lambda *a: 0"],
    "unknown": ["lambda a=0, *_: a", "lambda *a: len(str(a)) % 3", "lambda *a: None"],
}
_COUNTED = {"cent", "day", "year", "month", "week", "hour", "minute", "second", "byte", "seat"}
_DEEPEST, _MOST_NESTED = 5, 2


class UnbuildableError(Exception):
    """No value of a type can be made. The argument names the type."""


class Guesser:
    """Makes kinds. Where it must guess, it takes the likeliest type that `choices` does not skip.

    `doubts` counts the other types that each guess could have been.
    """

    def __init__(
        self, uses: Uses, members: Mapping[str, Shape], manner: Manner, choices: Mapping[Use, int]
    ) -> None:
        self._uses, self.members, self._manner, self._choices = uses, members, manner, choices
        self.doubts: dict[Use, int] = {}
        self._made: dict[tuple[Use, str, int], Kind] = {}
        self._open: list[Use] = []

    def call(self, head: str, function: str, parameters: Sequence[Shape], name: str = "") -> Slots:
        """Return the kind of a call, written after `head`."""
        slots, owner = [], function.removesuffix(".__init__")
        for at, own in enumerate(p for p in parameters if p["form"] != "keywords"):
            use = self._uses.of(function, at if own["form"] == "plain" else own["name"])
            if not use.names and owner != function:
                use = self._uses.attribute(owner, own["name"])
            use.names.append(own["name"])
            try:
                kind = self.kind(own["shape"], use.part("item") if own["form"] == "many" else use)
            except UnbuildableError:
                if not own["optional"] and own["form"] != "many":
                    raise
                kind = _LEFT_OUT
            kind = _LEFT_OUT if own["optional"] and own["name"].startswith("_") else kind
            label = f"{own['name']}=" if own["form"] == "keyword" else ""
            kind = Many(kind, "bare") if own["form"] == "many" else kind
            slots.append(Slot(own["name"], label, kind, own["optional"]))
        return Slots(head, slots, ")", name)

    def kind(self, shape: Shape, use: Use) -> Kind:
        """Return the kind of one value. Its annotation decides, as far as that goes."""
        use, is_guessed = use.root, shape["is"] == "unknown"
        nested = self._open.count(use) if is_guessed else 0
        if (key := (use, repr(shape), nested)) in self._made:
            return self._made[key]
        if self._is_too_deep(shape, use):
            return _leaf(use)
        outer, self._open = self._open, [*self._open, use] if is_guessed else self._open
        try:
            kind = self._guessed(use) if is_guessed else self._stated(shape, use)
        finally:
            self._open = outer
        if nested and _tested_for(use):
            kind = Either([kind, *[_leaf(use)] * 2])
        if self._manner == "stray" and not kind.compound:
            kind = Either([kind] * 7 + [_NONE])
        return self._made.setdefault(key, kind)

    def _is_too_deep(self, shape: Shape, use: Use) -> bool:
        deep = self._open.count(use) > _MOST_NESTED or len(self._open) > _DEEPEST
        return deep and shape["is"] == "unknown"

    def _stated(self, shape: Shape, use: Use) -> Kind:
        form, inner = shape["is"], [*shape.get("of", ()), UNKNOWN, UNKNOWN]
        if form in ("dict", "Counter", "OrderedDict"):
            values = {"is": "int"} if form == "Counter" else inner[1]
            return self._mapping(form, inner[0], values, use)
        if form in _MANY:
            return self._many(form, inner[0], use)
        if form == "row":
            parts = [self.kind(own, use.part(("field", at))) for at, own in enumerate(shape["of"])]
            blanks = "{}," if len(parts) == 1 else ", ".join("{}" for _ in parts)
            return Fixed(f"({blanks})", parts)
        if form == "record":
            return self._record(shape["fields"], shape["optional"], use)
        if form == "made":
            name = shape["name"]
            return self.call(f"{shape['callee']}(", f"{name}.__init__", shape["parameters"], name)
        if form == "union":
            kinds = []
            for member in shape["of"]:
                with suppress(UnbuildableError):
                    kind = self.kind(member, use)
                    kinds += [kind] * (1 if kind is _NONE else 3)
            if kinds:
                return Either(kinds)
        if form == "one_of" and shape["sources"]:
            return OneOf(shape["sources"])
        if form == "callable" and (inner[0]["is"] == "None" or use.votes["called for effect"]):
            return OneOf(["lambda *a, **k: print(*a, *k.items())"], "function")
        if form == "callable":
            return OneOf(_FUNCTIONS.get(inner[0]["is"], _FUNCTIONS["unknown"]), "function")
        return self._scalar(form, use, shape)

    def _scalar(self, form: str, use: Use, shape: Shape) -> Kind:
        constants = (c for own in (use, *use.around()) for c in own.constants)
        numbers = [float(c) for c in constants if isinstance(c, int | float) and abs(c) < 1e18]
        words = [singular(word) for name in use.names[:3] for word in words_of(name)]
        if self._manner == "stray" and form in ("int", "float"):
            return Either([Int(numbers), Float(numbers, extreme=True)])
        extreme = "guessed" not in shape or bool(use.votes["extreme"])
        fraction = [Int(numbers), OneOf("12348")]
        makers: dict[str, Callable[[], Kind]] = {
            "int": lambda: Int(numbers, words),
            "float": lambda: Float(numbers, extreme=extreme),
            "Decimal": lambda: Exact(numbers),
            "Fraction": lambda: Fixed("Fraction({}, {})", fraction, "Fraction"),
            "str": lambda: _file(use, "{}") if use.votes["file"] else _text(use),
            "path": lambda: _file(use, "Path({})"),
            "bytes": lambda: Fixed("{}.encode()", [_text(use)], "bytes"),
            "UUID": lambda: Fixed("UUID(int=abs({}))", [Int()], "UUID"),
            "bool": lambda: _BOOL,
            "None": lambda: _NONE,
            "date": Date,
            "datetime": Moment,
            "time": lambda: Moment(dated=False),
            "timedelta": Duration,
        }
        if form not in makers:
            raise UnbuildableError(shape.get("name", "a type that holds itself"))
        return makers[form]()

    def _many(self, form: str, shape: Shape, use: Use) -> Kind:
        item = use.part("item")
        for part in (use.parts.get("value"), *use.named("field").values()):
            item = item.same(part) if part else item
        item.names += [singular(name) for name in use.names[:1]]
        is_endless = item.parts and not _tested_for(item) and self._is_too_deep(shape, item)
        if is_endless or shape["is"] == "beyond":
            return OneOf(["[]"])
        kind = self.kind(shape, item)
        forms = {"sequence": ["list", "list", "tuple"], "iterable": ["list", "iterator"]}
        forms |= {"list": ["list", "tuple", "iterator"]} if self._manner == "stray" else {}
        many = [Many(kind, own) for own in forms.get(form, [form])]
        return Either(many) if many[1:] else many[0]

    def _mapping(self, form: str, keys: Shape, values: Shape, use: Use) -> Kind:
        fields = [key for key in use.named("field") if isinstance(key, str)]
        if fields and form == "dict" and "value" not in use.parts:
            return self._record(dict.fromkeys(fields, values), use.optional, use)
        key, value = use.part("key").same(use.part("item")), use.part("value")
        key.constants += fields
        key.names.append("key")
        value.names += [singular(name) for name in use.names[:1]]
        for field in use.named("field").values():
            value.same(field)
        pair = Fixed("{}: {}", [self.kind(keys, key), self.kind(values, value)])
        return Many(pair, form)

    def _record(self, fields: Mapping[str, Shape], optional: Any, use: Use) -> Kind:
        slots = [
            Slot(name, f"{name!r}: ", self.kind(shape, use.part(("field", name))), name in optional)
            for name, shape in fields.items()
        ]
        return Slots("{", slots, "}")

    def _guessed(self, use: Use) -> Kind:
        ranked = _ranked(use)
        self.doubts[use] = len(ranked)
        forms = [ranked[self._choices.get(use, 0) % len(ranked)]]
        forms += _tested_for(use)
        kinds = [self._of_form(form, use) for form in dict.fromkeys(forms)]
        if use.votes["None"] >= 2:
            kinds = [*kinds * 4, _NONE]
        return Either(kinds) if kinds[1:] else kinds[0]

    def _of_form(self, form: str, use: Use) -> Kind:
        if form == "object":
            return self._object(use)
        if form == "row":
            width = 1 + max((at for at in use.named("field") if isinstance(at, int)), default=1)
            return self._stated({"is": "row", "of": [UNKNOWN] * min(max(width, 2), 12)}, use)
        if form == "number":
            form = "float" if self._manner == "fractional" and _may_be_fractional(use) else "int"
        return self._stated({"is": form, "guessed": True}, use)

    def _object(self, use: Use) -> Kind:
        wanted = use.named("attribute")
        for about in self.members.values():
            if "members" in about and {*about["members"], *about["fields"]} >= wanted.keys():
                with suppress(UnbuildableError):
                    return self.kind(about["shape"], use)
        slots = [Slot(str(n), f"{n}=", self.kind(UNKNOWN, own)) for n, own in wanted.items()]
        return Slots("SimpleNamespace(", slots, ")")


def _ranked(use: Use) -> list[str]:
    """Return the types that a value may have, the likeliest first."""
    votes, fields, parts = use.votes, use.named("field"), use.parts
    score: dict[str, float] = Counter({"number": 0.2, "str": 0.1})  # type: ignore[assignment]
    for kind in (*_SCALARS, "bytes", "list", "dict", "set", "row"):
        score[kind] += votes[kind]
    score["number"] += max(votes["int"], votes["float"], votes["bits"] / 2, votes["ordered"] / 4)
    score["Decimal"] += 5 * any(own.votes["Decimal"] for own in use.around())
    score["datetime"] += score["date"] * bool(votes["datetime"])
    if {*+Counter(votes)} <= {"tested", "None", "absent"} and not parts:
        score["bool"] += 0.9 * votes["tested"]
    name, item = next(iter(use.names), ""), parts.get("item", Use()).root
    last = (words_of(name) or [""])[-1]
    plural = singular(last) != last and singular(last) not in _COUNTED
    if hint := suggested(name):
        score["number" if hint in ("int", "float") else hint] += 0.5 if plural else 1
    if parts.keys() & {"item", "value"} or votes["sliced"]:
        letters = item.votes["character"] or {"ch", "c", "char", "letter"} & {*item.names}
        compound = item.parts or max(item.votes["number"], item.votes["int"]) or plural
        score["str"] += 0 if compound and not letters else 4 if letters else 2.2
        score["list"] += 3 - (hint == "str" and not plural)
        score["number"] -= 3
    if "key" in parts:
        key = parts["key"].root
        by_place = max(key.votes["int"], key.votes["number"]) and not votes["dict"]
        score["list" if by_place else "dict"] += 4
    if any(isinstance(key, str) for key in fields):
        score["dict"] += 8
    elif fields:
        score["row" if "item" not in parts and not plural else "list"] += 2
        score["list"] += 1
    score["list"] += 0.7 * plural + 0.3 * bool(votes["searched"])
    score["str"] += votes["searched"] / 2 + 3 * (votes["str"] >= 3)
    score["dict"] += 2 * (votes["dict"] >= 3)
    score["set"] += votes["bits"] / 3
    score["object"] += 6 * bool(use.named("attribute"))
    ranked = sorted((kind for kind in score if score[kind] > 0), key=lambda kind: -score[kind])
    return [("iterable" if kind == "list" and votes["iterable"] else kind) for kind in ranked[:4]]


def _tested_for(use: Use) -> list[str]:
    """Return the types that the code tests a value for."""
    return [form for form in ("int", "float", "str", "list", "dict") if use.votes[f"may be {form}"]]


def _leaf(use: Use) -> Kind:
    """Return what ends a value that holds its own kind, such as a tree."""
    may_be_none = use.votes["None"] >= 2 or (use.parts and use.votes["tested"])
    ends: list[Kind] = [_NONE] if may_be_none else []
    if _tested_for(use) or not ends:
        ends += [Int(), Int(), *([_text(use)] if use.votes["may be str"] else [])]
    return Either(ends)


def _may_be_fractional(use: Use) -> bool:
    """A float counts as intended only on some evidence, and none against."""
    hint = next(filter(None, map(suggested, use.names[:3])), None)
    if use.votes["int"] > use.votes["float"] or (hint == "int" and use.votes["float"] < 3):
        return False
    if any(own.votes["int"] >= 2.5 for own in use.around()) and not use.votes["float"]:
        return False
    return hint == "float" or any(own.votes["float"] for own in (use, *use.around()))


def _text(use: Use, depth: int = 0) -> Kind:
    styles = [texts.numeral if f == "number" else partial(texts.dated, f) for f in use.forms]
    styles += [texts.address] if any("mail" in name for name in use.names) else []
    for separator, pieces in use.splits if depth < 3 else ():
        placed = {at: own for at, own in pieces.named("field").items() if isinstance(at, int)}
        if pieces.root.votes["parted"]:
            placed = {0: placed.get(0, Use()), 1: placed.get(2, Use())}
        item = pieces.part("item")
        uses = [placed.get(at, item) for at in range(min(max(placed, default=0), 12) + 1)]
        parts = [_text(part, depth + 1) for part in uses]
        styles.append(partial(texts.joined, separator, parts))
    return texts.Text([c for c in use.constants if isinstance(c, str)], styles)


def _file(use: Use, template: str) -> Kind:
    content = texts.Text((), [partial(texts.joined, "\n", [_text(use)])])
    return Fixed(template.format("see.file({})"), [content], "a file")
