"""From annotations and from use, to the kinds that a function's inputs are drawn from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Literal, cast

from trueplumb.refactor.inputs import arguments, texts
from trueplumb.refactor.inputs.analysis.evidence import singular, words_of
from trueplumb.refactor.inputs.analysis.ranks import may_be_fractional, ranked, tested_for, untested
from trueplumb.refactor.inputs.attributes import settable
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.inference import Uses
from trueplumb.refactor.inputs.libraries import models, standard
from trueplumb.refactor.inputs.libraries.registry import MAKERS
from trueplumb.refactor.inputs.scalars import Date, Duration, Exact, Float, Int, Moment
from trueplumb.refactor.inputs.shapes import UNKNOWN as UNKNOWN
from trueplumb.refactor.inputs.shapes import Shape as Shape
from trueplumb.refactor.inputs.shapes import UnbuildableError as UnbuildableError
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind

# How a number with no annotation is drawn. "stray" draws what the code was not meant for.
Manner = Literal["whole", "fractional", "stray"]

_NONE, _BOOL = OneOf(["None"]), OneOf(["False", "True"], "bool")
_MANY = ("list", "tuple", "set", "frozenset", "deque", "sequence", "iterable", "iterator")
_DEEPEST, _MOST_NESTED = 5, 2
# The kinds that may be made for one object, by how many others it lies in.
_SHARES = (400, 100, 40, 20, 10, 0)


class Guesser:
    """Makes kinds. Where it must guess, it takes the likeliest type that `choices` does not skip.

    `module` is as `guest.reflection` describes it. `doubts` counts the other types that each guess
    could have been, and `frames` are the uses of the data frames that a call takes. The kinds
    that a user has `offered` go by the name of a parameter or of a class. `unfaked` are the
    functions in which the rewrite uses a member that its fake was not given.
    """

    def __init__(self, uses: Uses, module: Shape, manner: Manner, choices: Mapping[Use, int]):
        self.uses, self._manner, self._choices = uses, manner, choices
        self.members: Mapping[str, Shape] = module.get("members", {})
        self.interfaces: Mapping[str, Shape] = module.get("interfaces", {})
        self.offered: Mapping[str, Kind] = {}
        self.doubts: dict[Use, int] = {}
        self.unfaked: set[str] = set()
        self.frames: list[Use] = []
        self._made: dict[tuple[Use, str, int, int], Kind] = {}
        self._open: list[Use] = []
        self._nesting: list[object] = []
        self._allowed: float = math.inf

    def call(self, head: str, function: str, parameters: Sequence[Shape], name: str = "") -> Slots:
        """Return the kind of a call, written after `head`."""
        return arguments.call(self, head, function, parameters, name)

    @contextmanager
    def nested(self, what: object) -> Iterator[int]:
        """Make the parts of something, and say how many of its like it lies in, or is too deep."""
        share, outer = _SHARES[min(len(self._nesting), len(_SHARES) - 1)], self._allowed
        self._allowed = min(outer, len(self._made) + share)
        self._nesting.append(what)
        try:
            yield self._nesting.count(what) - 1 + 2 * (self.is_spent or not share)
        finally:
            self._nesting.pop()
            self._allowed = outer

    @property
    def is_spent(self) -> bool:
        """Whether the object that is being made has so many parts that it gets no more objects."""
        return len(self._made) >= self._allowed

    def text(self, use: Use) -> Kind:
        """Return the kind of a text, in the forms that the code parses it in."""
        return _text(use.root)

    def kind(self, shape: Shape, use: Use) -> Kind:
        """Return the kind of one value. Its annotation decides, as far as that goes."""
        if shape["is"] == "given":
            return cast(Kind, shape["kind"])
        if shape.get("name") in self.offered:
            return self.offered[shape["name"]]
        use, is_guessed = use.root, shape["is"] == "unknown"
        nested = self._open.count(use) if is_guessed else 0
        if (key := (use, repr(shape), nested, len(self._nesting))) in self._made:
            return self._made[key]
        if self._is_too_deep(shape, use):
            return _leaf(use)
        outer, self._open = self._open, [*self._open, use] if is_guessed else self._open
        try:
            kind = self._guessed(use) if is_guessed else self.stated(shape, use)
        finally:
            self._open = outer
        if nested and tested_for(use):
            kind = Either([kind, *[_leaf(use)] * 2])
        if self._manner == "stray" and not kind.compound:
            kind = Either([kind] * 7 + [_NONE])
        return self._made.setdefault(key, kind)

    def _is_too_deep(self, shape: Shape, use: Use) -> bool:
        nested = self._open.count(use)
        deep = nested > _MOST_NESTED or len(self._open) > _DEEPEST
        # A value seems to hold its like wherever a helper is given both it and its items.
        scopes = (scope for own in self._open for scope in own.root.scopes)
        deep = deep or (nested > 0 and not any(scope.repeats for scope in scopes))
        deep = deep or (self.is_spent and bool(use.root.parts) and len(self._open) > 1)
        return deep and shape["is"] == "unknown"

    def stated(self, shape: Shape, use: Use) -> Kind:
        """Return the kind of a value of a known form."""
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
            return self._instance(shape, use)
        if form in ("bounded", "lax"):
            return models.validated(shape, self.kind(inner[0], use))
        if form == "union":
            kinds = []
            for member in [own for own in shape["of"] if not self._is_beyond(own)] or shape["of"]:
                with suppress(UnbuildableError):
                    kind = self.kind(member, use)
                    kinds += [kind] * (1 if kind is _NONE else 3)
            if kinds:
                return Either(kinds)
        if form == "one_of" and shape["sources"]:
            return OneOf(shape["sources"])
        return MAKERS[form](self, shape, use) if form in MAKERS else self._scalar(form, use, shape)

    def _instance(self, shape: Shape, use: Use) -> Kind:
        """A constructor that takes any keywords is given the attributes that are read."""
        name, about = shape["name"], self.interfaces.get(shape["source"], shape)
        if self._is_beyond(shape) or "parameters" not in about:
            return self.stated({**shape, "is": "foreign"}, use)
        parameters = about["parameters"]
        if any(own["form"] == "keywords" for own in parameters):
            keywords = self.uses.of(f"{name}.__init__", "**")
            for key, part in () if keywords.named("field") else use.named("attribute").items():
                keywords.part(("field", key)).same(part)
        read = {str(key): part for key, part in use.named("attribute").items()}
        for key, part in read.items():
            self.uses.attribute(name, key).meets(part.constants)
        with self.nested(shape["source"]):
            made = self.call(f"{shape['source']}(", f"{name}.__init__", parameters, name)
            later = settable(self, name, about, read | {own.name: own.reply for own in use.calls})
            slots = [Slot(key, f"{key}=", kind, optional=True) for key, kind in later]
        if not slots:
            return made
        return Either([made, *[Slots("having(", [Slot("", "", made), *slots], ")", name)] * 3])

    def _is_beyond(self, shape: Shape) -> bool:
        """Say whether an instance would lie in too many others to be built."""
        is_deep = len(self._nesting) > 3 or self._nesting.count(shape.get("source")) > _MOST_NESTED
        return (is_deep or self.is_spent) and shape["is"] == "made"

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
            "str": lambda: self._named(use, "{}"),
            "path": lambda: self._named(use, "Path({})"),
            "bytes": lambda: Fixed("{}.encode()", [_text(use)], "bytes"),
            "UUID": lambda: Fixed("UUID(int=abs({}))", [Int()], "UUID"),
            "bool": lambda: _BOOL,
            "None": lambda: _NONE,
            "date": Date,
            "datetime": lambda: _moment(use),
            "time": lambda: Moment(dated=False),
            "timedelta": Duration,
        }
        if form not in makers:
            raise UnbuildableError(shape.get("name", "a type that holds itself"))
        return makers[form]()

    def _named(self, use: Use, template: str) -> Kind:
        """Return the kind of a text or a path, which may name a database, a file or a column."""
        if opened := use.parts.get(("content", "database")):
            return Fixed(template, [self.stated({"is": "database file"}, opened.root)])
        if template != "{}":
            return standard.path(self, use)
        if use.votes["file"]:
            return standard.file_name(self, use, "{}")
        if "column" in use.flags:
            return OneOf([repr(own) for own in use.constants if isinstance(own, str)], "str")
        decoded = standard.content(self, use)
        return Either([*[decoded] * 5, _text(use)]) if decoded else _text(use)

    def _many(self, form: str, shape: Shape, use: Use) -> Kind:
        item = use.part("item")
        for part in (use.parts.get("value"), *use.named("field").values()):
            item = item.same(part) if part else item
        item.names += [singular(name) for name in use.names[:1]]
        is_endless = item.parts and not tested_for(item) and self._is_too_deep(shape, item)
        if is_endless or self._is_beyond(shape):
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
        key.meets(fields)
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
        if shape := self._annotated(use):
            return self.stated(shape, use)
        likely = ranked(use)
        self.doubts[use] = len(likely)
        forms = [likely[self._choices.get(use, 0) % len(likely)]]
        forms += [*tested_for(use), *untested(use)]
        kinds = [self._of_form(form, use) for form in dict.fromkeys(forms)]
        for name, about in self.members.items():
            if use.votes[f"may be {name}"] and "shape" in about:
                with suppress(UnbuildableError):
                    kinds.append(self.stated(about["shape"], use))
        if use.votes["None"] >= 2:
            kinds = [*kinds * 4, _NONE]
        return Either(kinds) if kinds[1:] else kinds[0]

    def _of_form(self, form: str, use: Use) -> Kind:
        if form == "row":
            width = 1 + max((at for at in use.named("field") if isinstance(at, int)), default=1)
            return self.stated({"is": "row", "of": [UNKNOWN] * min(max(width, 2), 12)}, use)
        if form == "number":
            form = "float" if self._manner == "fractional" and may_be_fractional(use) else "int"
        return self.stated({"is": form, "guessed": True}, use)

    def _annotated(self, use: Use) -> Shape | None:
        """Return the class that a value is a row of, or the parameter's that it is passed on as.

        A keyword that is handed on has that very type. Another value may have only a part of it.
        """
        for flag in sorted(own for own in use.flags if own.startswith("is ")):
            if model := self.members.get(flag[3:], {}).get("shape"):
                return cast(Shape, model)
        for function, name in use.stated:
            *_, owner, method = ["", *function.split(".")]
            about = self.members.get(owner or method, {})
            about = about.get("members", {}).get(method, about) if owner else about
            shapes = {own["name"]: own["shape"] for own in about.get("parameters", ())}
            shape: Shape = shapes.get(name, UNKNOWN)
            is_keyword = f"keyword {name}" in use.flags and shape != UNKNOWN
            if is_keyword or shape["is"] in ("made", "one_of", *MAKERS):
                return shape
        return None


def _moment(use: Use) -> Kind:
    """A time has a zone now and then, if the code looks for one."""
    if not any(own.words & {"tzinfo", "astimezone", "utc", "UTC"} for own in use.scopes):
        return Moment()
    zoned = Fixed("{}.replace(tzinfo={})", [Moment(), OneOf(standard.ZONES)], "datetime")
    return Either([Moment(), zoned])


def _leaf(use: Use) -> Kind:
    """Return what ends a value that holds its own kind, such as a tree."""
    may_be_none = use.votes["None"] >= 2 or (use.parts and use.votes["tested"])
    ends: list[Kind] = [_NONE] if may_be_none else []
    if tested_for(use) or not ends:
        is_text = use.votes["may be str"] or use.votes["str"] >= 3
        is_number = not is_text or any(use.votes[own] for own in ("number", "int", "may be int"))
        ends += [*[Int(), Int()] * is_number, *([_text(use)] if is_text else [])]
    return Either(ends)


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
