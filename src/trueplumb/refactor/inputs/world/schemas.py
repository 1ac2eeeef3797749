"""From what a route or a command declares, as a JSON Schema, to the kind of a value."""

from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.guesser import Guesser
from trueplumb.refactor.inputs.scalars import Date, Int
from trueplumb.refactor.inputs.texts import Text, address
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Draw, Kind
from trueplumb.refactor.inputs.world.facts import Outline
from trueplumb.refactor.inputs.world.reads import json_of

_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "default")
_UUIDS = [repr(f"00000000-0000-4000-8000-00000000000{n}") for n in range(3)]
_FORMATS: dict[str, Kind] = {
    "date": Fixed("str({})", [Date()], "date"),
    "date-time": Fixed("str({}) + 'T12:30:00'", [Date()], "date"),
    "uuid": OneOf(_UUIDS, "UUID"),
    "email": Text(styles=[address]),
    "uri": OneOf(["'https://example.com/a'"]),
    "boolean": OneOf(["False", "True"], "bool"),
    "null": OneOf(["None"]),
    "output": OneOf(["'out.txt'", "'-'"], "a new file"),
    "folder": OneOf(["'.'", "'out'"], "a folder"),
}


def of_schema(schema: Outline, use: Use, guesser: Guesser) -> Kind:
    """Return the kind of a value. It is mostly valid, and at times just beyond a limit."""
    form, use = schema.get("type"), use.root
    if "enum" in schema or "const" in schema:
        return OneOf([*map(repr, schema.get("enum") or [schema.get("const")])])
    if members := [own for name in ("anyOf", "oneOf", "allOf") for own in schema.get(name, ())]:
        kinds = [(of_schema(own, use, guesser), own.get("type") == "null") for own in members]
        return Either([kind for kind, is_null in kinds for _ in range(1 if is_null else 4)])
    if known := _FORMATS.get(schema.get("format", "")) or _FORMATS.get(str(form)):
        return known
    if fields := schema.get("properties"):
        slots = []
        for name, own in fields.items():
            kind = of_schema(own, use.part(("attribute", name)).called(name), guesser)
            slots.append(Slot(name, f"{name!r}: ", kind, name not in schema.get("required", ())))
        return Slots("{", slots, "}")
    if form == "array":
        return Many(of_schema(schema.get("items", {}), use.part("item"), guesser))
    if form == "object":
        return json_of(use.vote("dict"), guesser)
    limits = [own for name in _LIMITS if isinstance(own := schema.get(name), int | float | str)]
    use.constants += [own for own in limits if own not in use.constants]
    if form in ("integer", "number"):
        kind = guesser.kind({"is": "int" if form == "integer" else "float", "guessed": True}, use)
        is_id = any(name == "id" or name.endswith("_id") for name in use.names)
        return Either([kind, OneOf("112")]) if is_id else kind
    if form == "path":
        return Either([guesser.kind({"is": "path"}, use)] * 3 + [OneOf(["'new.db'"])])
    text = guesser.kind({"is": "str"}, use)
    if "minLength" in schema or "maxLength" in schema:
        lengths = [schema[name] for name in ("minLength", "maxLength") if name in schema]
        return Either([text, _Long([own for own in lengths if own < 2_000] or [1])])
    return text


class _Long(Int):
    """A text of about one of some lengths."""

    name, family = "str", ""

    def draw(self, draw: Draw) -> int:
        return max(int(draw.pick(self._met)) + draw.pick((0, 0, 0, 1, -1)), 0)

    def write(self, data: int) -> str:
        return repr("a" * data) if data < 10 else f"'a' * {min(data, 5_000)}"
