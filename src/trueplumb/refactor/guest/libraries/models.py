"""What pydantic and attrs make of a class's fields, so that probes can try their validation."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..descriptions import Describer

Shape = dict[str, Any]
_Read = Callable[[Any], Shape]

_LIMITS = {"ge": "low", "gt": "low", "le": "high", "lt": "high", "min_length": "shortest"}
_LIMITS |= {"max_length": "longest", "pattern": "pattern", "regex": "pattern"}
_ADDRESSES = ["'a@example.com'", "'B.c@Example.org'"]
_URLS = ["'https://example.com'", "'http://Example.org/a?b=1'"]
_WRITTEN = {"EmailStr": _ADDRESSES, "NameEmail": _ADDRESSES, "HttpUrl": _URLS, "AnyUrl": _URLS}
_WRITTEN |= {"AnyHttpUrl": _URLS, "Url": _URLS, "AwareDatetime": ["'2024-01-31T12:00:00Z'"]}
_WRITTEN["SecretStr"] = [f"load('pydantic').SecretStr({own!r})" for own in ("", "a", "Abcdef12!")]
# What a field may declare that no probe is sure to show.
_DECLARED = "alias validation_alias serialization_alias exclude frozen validate_default "
_DECLARED += "discriminator strict multiple_of max_digits decimal_places allow_inf_nan union_mode "
_DECLARED += "title description examples json_schema_extra deprecated"
_LONGEST_DRAWN = 250


def form_of(package: str, name: str) -> Shape | None:
    """Return the values of one of pydantic's own types."""
    is_known = package.startswith("pydantic") and name in _WRITTEN
    return {"is": "one_of", "sources": _WRITTEN[name]} if is_known else None


def bounded(shape: Shape, notes: Iterable[Any]) -> Shape:
    """Return a shape with the limits that some notes on a type declare, if any do."""
    limits = {}
    for note in _flat(notes):
        for key, limit in _LIMITS.items():
            value = getattr(note, key, None)
            if type(value := getattr(value, "pattern", value)) in (int, float, str):
                limits[limit] = value
    if limits and shape["is"] == "union":
        return shape | {"of": [bounded(own, notes) for own in shape["of"]]}
    return {"is": "bounded", "of": [shape], **limits} if limits and shape["is"] != "None" else shape


def parameters(kind: type, read: _Read) -> list[Shape] | None:
    """Return the keywords that a model takes. Another class has None."""
    if (fields := _fields(kind)) is None:
        return None
    return [
        _keyword(_alias(field) or name, bounded(read(field.annotation), [_info(field)]))
        | {"optional": not _is_required(field), "field": name}
        for name, field in fields.items()
    ]


def with_validation(kind: type, about: Shape) -> Shape:
    """Let a class's own probes pass what its validation must refuse, and show what it made."""
    strict = about["parameters"]
    if (fields := _fields(kind)) is None:
        attributes = getattr(kind, "__attrs_attrs__", ())
        checked = {a.name for a in attributes if a.converter or "instance_of" in repr(a.validator)}
        return about | {"parameters": [_lax(p, 1) if p["name"] in checked else p for p in strict]}
    config, members = _config(kind), dict(about["members"])
    rare = {"is": "union", "of": [*[{"is": "one_of", "sources": [""]}] * 5, {"is": "int"}]}
    others = sorted({*fields} - {own["name"] for own in strict})[:2]
    extra = [_keyword(name, rare) for name in ("unknown", *others)]
    flags = [_keyword(name, {"is": "bool"}) for name in ("by_alias", "exclude_unset")]
    for name in (
        ("model_dump", "model_dump_json") if hasattr(kind, "model_dump") else ("dict", "json")
    ):
        members.setdefault(name, {"parameters": flags})
    is_guarded = config.keys() & {"frozen", "validate_assignment", "allow_mutation"}
    for own in strict[: 1 if config.get("frozen") else None]:
        # An assignment that nothing validates must not break what the methods rely on.
        if is_guarded or (own["shape"]["is"] != "bounded" and not _validators(kind)):
            value = (_lax(own, 0) if is_guarded else own) | {"form": "plain", "optional": False}
            members.setdefault(own["field"], {"setter": [value | {"name": "value"}]})
    if config.get("from_attributes"):
        source = {"is": "made", "name": kind.__name__, "source": "SimpleNamespace"}
        value = _keyword("obj", source | {"parameters": strict}) | {
            "form": "plain",
            "optional": False,
        }
        members.setdefault("model_validate", {"static": True, "parameters": [value]})
    lax = [_lax(own, len(strict)) for own in strict]
    return about | {
        "parameters": lax + extra,
        "members": members,
        "hooks": sorted(_validators(kind)),
    }


def machinery(kind: type) -> set[str]:
    """Return a model's members that are there for pydantic, and not for callers."""
    if _fields(kind) is None:
        return set()
    base = next(own for own in kind.__mro__[::-1] if own.__name__ == "BaseModel")
    return {"Config", *_validators(kind), *(own for own in dir(base) if own.startswith("model_"))}


def traits(kind: type, read: _Read) -> Iterator[str]:
    """Yield a model's settings and each field's declaration, however they are written."""
    if (fields := _fields(kind)) is None:
        return
    describe = Describer({})
    yield f"has the settings {describe(dict(sorted(_config(kind).items())), '')}"
    for name, field in fields.items():
        notes = [*_flat([_info(field)])]
        said = {
            k: v for n in notes for k in _DECLARED.split() if (v := getattr(n, k, None)) is not None
        }
        lengths = (getattr(note, "max_length", None) or 0 for note in notes)
        said |= {"max_length": most} if (most := max(lengths)) > _LONGEST_DRAWN else {}
        settings = "".join(f", {key}={describe(said[key], '')}" for key in sorted(said))
        yield f"has the field {name} as {_written(read(field.annotation))}{settings}"


def _written(shape: Shape) -> str:
    """Write a type in one way, less the limits that probes try."""
    inner = [_written(own) for own in shape.get("of", ())] + shape.get("sources", [])
    if shape["is"] in ("bounded", "union", "one_of"):
        return " | ".join(sorted(set(inner)))
    return str(shape.get("name", shape["is"])) + (f"[{', '.join(inner)}]" if inner else "")


def _fields(kind: type) -> dict[str, Any] | None:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    if ("pydantic", "BaseModel") not in bases:
        return None
    return dict(getattr(kind, "model_fields" if hasattr(kind, "model_dump") else "__fields__"))


def _config(kind: Any) -> dict[str, Any]:
    """Return the settings that differ from pydantic's own."""
    if hasattr(kind, "model_config"):
        given = dict(kind.model_config)
        usual = getattr(sys.modules.get("pydantic._internal._config"), "config_defaults", {})
        usual = {**usual, "extra": "ignore"}
    else:
        base = kind.__config__.__mro__[-2]
        usual = {key: own for key, own in vars(base).items() if not hasattr(own, "__get__")}
        given = {key: getattr(kind.__config__, key) for key in usual if key[0] != "_"}
    return {k: v for k, v in given.items() if k != "fields" and v != usual.get(k, ...)}


def _validators(kind: Any) -> set[str]:
    if (decorators := getattr(kind, "__pydantic_decorators__", None)) is not None:
        groups = (name for name in dir(decorators) if name.endswith(("validators", "serializers")))
        return {name for group in groups for name in getattr(decorators, group)}
    marks = ("__validator_config__", "__root_validator_config__")
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return {name for name, own in members if any(hasattr(own, mark) for mark in marks)}


def _flat(notes: Iterable[Any]) -> Iterator[Any]:
    for note in notes:
        yield note
        inner = getattr(note, "metadata", ())
        yield from _flat(inner) if isinstance(inner, list) else ()


def _info(field: Any) -> Any:
    return getattr(field, "field_info", field)


def _alias(field: Any) -> str | None:
    alias = getattr(field, "validation_alias", None) or field.alias
    alias = getattr(alias, "choices", [alias])[0]
    return alias if isinstance(alias, str) else None


def _is_required(field: Any) -> bool:
    return bool(field.is_required() if hasattr(field, "is_required") else field.required)


def _keyword(name: str, shape: Shape) -> Shape:
    return {
        "name": name,
        "form": "keyword",
        "optional": True,
        "named": False,
        "default": "",
        "shape": shape,
    }


def _lax(parameter: Shape, fields: int) -> Shape:
    is_named = parameter["form"] == "keyword" and fields > 0
    return parameter | {
        "shape": {"is": "lax", "of": [parameter["shape"]], "fields": fields, "named": is_named}
    }
