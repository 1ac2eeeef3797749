"""A condition on a value: an argument, a tool's result, a text or a field of the record.

A check may be anybody's. So a pattern takes time in proportion to its text, and a schema reaches no
address and takes a bounded number of steps.
"""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal

import jiter
from pydantic import BaseModel, JsonValue
from pydantic_core import SchemaError, SchemaValidator, core_schema

from trueplumb.errors import InputError
from trueplumb.phrases import quoted, shortened

# An answer, or why there is none.
Known = bool | str
Bound = Literal["at_least", "at_most", "more_than", "less_than"]

ABSENT = object()
BOUNDS: dict[Bound, Callable[[float, float], bool]] = {
    "at_least": operator.ge,
    "at_most": operator.le,
    "more_than": operator.gt,
    "less_than": operator.lt,
}
_MOST_REFERENCES = 20_000
_UNBOUNDED = {
    "patternProperties": "Use `propertyNames` with a `pattern`",
    "unevaluatedProperties": "Use `additionalProperties`",
    "unevaluatedItems": "Use `items`",
}
_FENCED = re.compile(r"\s*```(?:json)?\s(.*)```\s*", re.DOTALL)


class Condition(BaseModel, frozen=True):
    """All that is given must hold. `parts` are conditions on what lies at dotted paths within.

    `same_as` names a field of the record, and the `negated` condition must not hold.
    """

    one_of: list[JsonValue] | None = None
    same_as: str | None = None
    contains: list[JsonValue] | None = None
    matches: str | None = None
    bounds: dict[Bound, float] = {}
    length: "Condition | None" = None
    words: "Condition | None" = None
    json_schema: str | None = None
    parts: "dict[str, Condition]" = {}
    present: bool | None = None
    negated: "Condition | None" = None

    def within(self) -> Iterator["Condition"]:
        """Yield it, and every condition that it holds."""
        yield self
        for own in (self.length, self.words, self.negated, *self.parts.values()):
            yield from own.within() if own else ()

    def met_by(self, value: Any, name: str, fields: Mapping[str, Any]) -> Known:
        """Test a value, which a reason calls `name`. One that is ABSENT settles only `present`."""
        if self.present is not None and self.present != (value is not ABSENT and value is not None):
            return False
        if value is ABSENT:
            return self.present is False or f"{name} is missing"
        return all_of(self._tests(value, name, fields))

    def _tests(self, value: Any, name: str, fields: Mapping[str, Any]) -> Iterator[Known]:
        if self.one_of is not None:
            yield any(same(value, own) for own in self.one_of)
        if self.same_as is not None:
            other = fields.get(self.same_as, ABSENT)
            yield f"the field {self.same_as} is missing" if other is ABSENT else same(value, other)
        if self.contains is not None:
            yield _contains(value, self.contains)
        if self.matches is not None:
            yield pattern(self.matches)(_as_text(value))
        for bound, limit in self.bounds.items():
            number = decoded(value)
            is_number = isinstance(number, int | float)
            yield BOUNDS[bound](number, limit) if is_number else f"{name} is not a number"
        if self.length:
            whole = own if isinstance(own := decoded(value), list) else value
            size = len(whole if isinstance(whole, list | dict) else _as_text(whole))
            yield self.length.met_by(size, name, fields)
        if self.words:
            yield self.words.met_by(len(_as_text(value).split()), name, fields)
        if self.json_schema is not None:
            yield schema(self.json_schema)(decoded(value))
        for path, inner in self.parts.items():
            if not isinstance(whole := decoded(value), dict | list):
                yield f"{name} cannot be read as a JSON object"
                break
            values = at_path(whole, path.split("."))
            yield any_of(inner.met_by(part, f"`{path}` in {name}", fields) for part in values)
        if self.negated:
            met = self.negated.met_by(value, name, fields)
            yield not met if isinstance(met, bool) else met


def all_of(answers: Iterable[Known], deciding: bool = False) -> Known:
    """Join answers by `and`: one that is false decides, whatever is unknown."""
    whole: Known = not deciding
    for answer in answers:
        if answer is deciding:
            return deciding
        if isinstance(whole, bool):
            whole = answer
    return whole


def any_of(answers: Iterable[Known]) -> Known:
    """Join answers by `or`."""
    return all_of(answers, deciding=True)


def decoded(value: Any) -> Any:
    """Return what a text stands for as JSON, even in a code fence; ABSENT if it is not JSON."""
    if not isinstance(value, str):
        return value
    text = fenced[1] if "```" in value and (fenced := _FENCED.fullmatch(value)) else value
    text = text.lower() if text.lower() in ("true", "false") else text
    try:
        own = jiter.from_json(text.encode(errors="replace"), allow_inf_nan=False)
    except ValueError:
        return ABSENT
    return ABSENT if isinstance(own, float) and not math.isfinite(own) else own


def at_path(value: Any, steps: list[str]) -> list[Any]:
    """Return what lies at a path of keys and positions. A `*` stands for each item in turn."""
    if not steps or value is ABSENT:
        return [value]
    step, *rest = steps
    if isinstance(value, dict) and (key := ".".join(steps)) in value:
        return [value[key]]
    if step == "*" and isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [part for item in items for part in at_path(item, rest)]
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
        return at_path(value[int(step)] if -len(value) <= int(step) < len(value) else ABSENT, rest)
    return at_path(value.get(step, ABSENT) if isinstance(value, dict) else ABSENT, rest)


def same(value: Any, other: Any) -> bool:
    """Compare two values. A table holds numbers as text, so "5" is 5; but "05" is not "5"."""
    if isinstance(value, str) != isinstance(other, str):
        value, other = decoded(value), decoded(other)
    return bool(value == other)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _contains(value: Any, wanted: Iterable[Any]) -> bool:
    if isinstance(value, list):
        return any(same(item, own) for item in value for own in wanted)
    text = _plain(value)
    return any(_plain(own) in text for own in wanted)


def _plain(value: Any) -> str:
    text = _as_text(value).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(text.split())


@lru_cache(256)
def pattern(text: str) -> Callable[[str], bool]:
    """Return a search for a regular expression, by Rust's engine, which never backtracks."""
    try:
        own = SchemaValidator(core_schema.str_schema(pattern=text, regex_engine="rust-regex"))
    except SchemaError as error:
        cause = str(error).strip().rpartition("\n")[2].rpartition("rror: ")[2].rstrip(".")
        mend = "Join two questions with `and not`" if "look-" in cause else "Correct it"
        raise InputError(f"{quoted(text)} is no pattern ({cause}). {mend}.") from None
    return own.isinstance_python


class _EndlessError(Exception):
    """A schema has followed too many references."""


@lru_cache(64)
def schema(text: str) -> Callable[[Any], Known]:
    """Return a test by a JSON Schema, of the draft that it names or else of 2020-12."""
    import jsonschema
    from referencing import Registry

    stated = json.loads(text)
    usual = jsonschema.Draft202012Validator
    is_named = isinstance(stated, dict) and isinstance(stated.get("$schema"), str)
    draft: Any = jsonschema.validators.validator_for(stated, usual) if is_named else usual
    try:
        draft.check_schema(stated, format_checker=None)
    except jsonschema.SchemaError as error:
        cause = shortened(error.message, 100)
        raise InputError(f"it is no JSON Schema ({cause}). Correct it.") from None
    content = _confined(stated)

    def matching(_: Any, wanted: str, value: Any, __: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not pattern(wanted)(value):
            yield jsonschema.ValidationError("no match")

    def test(value: Any) -> Known:
        if value is ABSENT:
            return False
        left[0] = _MOST_REFERENCES
        try:
            return bool(validator.is_valid(value))
        except (_EndlessError, RecursionError):
            return "the schema refers to itself too often"
        except Exception:  # a reference may lead anywhere, where the rest has been checked
            return "the schema refers to what is no schema"

    def counted(keyword: Any) -> Any:
        def follow(*arguments: Any) -> Any:
            left[0] -= 1
            if left[0] < 0:
                raise _EndlessError
            return keyword(*arguments)

        return follow

    left = [0]
    keywords = {key: counted(own) for key, own in draft.VALIDATORS.items() if key[0] == "$"}
    extend: Any = jsonschema.validators.extend
    validator = extend(draft, keywords | {"pattern": matching})(content, registry=Registry())
    return test


def _confined(part: Any) -> Any:
    """Return a schema less its `$schema`, by which the library would leave our keywords behind."""
    if isinstance(part, list):
        return list(map(_confined, part))
    if not isinstance(part, dict):
        return part
    for key in part.keys() & _UNBOUNDED.keys():
        raise InputError(f"`{key}` is not read, since it has no limit on time. {_UNBOUNDED[key]}.")
    for key in ("$ref", "$dynamicRef"):
        if isinstance(target := part.get(key), str) and not target.startswith("#"):
            raise InputError(f"{quoted(target)} is outside the schema. Put it under `$defs`.")
    if isinstance(part.get("pattern"), str):
        pattern(part["pattern"])
    return {key: _confined(own) for key, own in part.items() if key != "$schema"}
