"""What a module holds once it is imported, in JSON."""

import collections.abc as abc
import enum
import inspect
import re
import types
from typing import Any

from .annotations import COLLECTIONS, SCALARS, Reader, Shape, is_own
from .descriptions import FUNCTION, OPAQUE, Describer, is_frozen
from .libraries import models
from .versions import Version


def reflect(module: types.ModuleType, version: Version, fields: dict[str, list[str]]) -> Shape:
    """Describe a module that was imported, and what the program's other modules hold by then.

    `members` are its functions and classes, and `values` what it has under each public name: None,
    if that is no plain data. `patterns` are by name, and `traits` by module and then by class.
    `interfaces` are those of the classes that a fake must stand for, by how a probe names each.
    """
    root, reader = version.root, Reader(module)
    members, patterns, traits = Shape(), Shape(), Shape()
    for name, value in vars(module).items():
        if issubclass(type(value), type) and is_own(value):
            stored = [own for own in fields.get(name, ()) if own[-1] != ")"]
            members[name] = reader.of_class(value) | {"fields": stored}
        elif callable(value) and is_own(value):
            members[name] = {"parameters": reader.parameters(value)}
    for home, name, value in _named_in(version):
        if type(value) is re.Pattern and isinstance(value.pattern, str):
            verbose = "(?x)" if value.flags & re.VERBOSE else ""
            patterns.setdefault(name, []).append(verbose + value.pattern)
        elif issubclass(type(value), type) and is_own(value):
            own = [trait.replace(root, "<program>") for trait in _traits(value, reader)]
            traits.setdefault(home, {})[name] = own
    values = {name: _plain(own, root) for name, own in [*vars(module).items()] if name[0] != "_"}
    described = {"members": members, "patterns": patterns, "traits": traits, "values": values}
    return described | {"interfaces": reader.interfaces()}


def _plain(value: Any, root: str = "\0") -> str | None:
    if isinstance(value, (type, types.ModuleType)) or callable(value):
        return None
    text = Describer({})(value, "").replace(root, "<program>")
    return None if FUNCTION in text or OPAQUE in text else text


def _named_in(version: Version) -> abc.Iterator[tuple[str, str, Any]]:
    """Yield the module, the name and the value of what the program's modules and classes hold."""
    for home, module in version.imported().items():
        held = dict(getattr(module, "__dict__", {}))
        for space in (*(vars(v) for v in held.values() if issubclass(type(v), type)), held):
            yield from ((home, name, value) for name, value in list(space.items()))


def _traits(kind: type, reader: Reader) -> abc.Iterator[str]:
    """Yield what callers may rely on, though no call of a method shows it."""
    if kind.__hash__ is not None:
        yield "can be hashed"
    frozen = is_frozen(kind) or issubclass(kind, tuple)
    yield "is frozen" if frozen else "has fields that can be set"
    if kind.__dictoffset__:
        yield "has a __dict__ for any attribute"
    if kind.__weakrefoffset__:
        yield "can be weakly referred to"
    yield from (f"is a kind of {b.__name__}" for b in kind.__mro__[1:] if b.__name__[0] != "_")
    fields = getattr(kind, "__dataclass_fields__", {})
    yield from models.traits(kind, lambda hint: reader.shape(hint, 0, kind))
    for name in sorted({*dir(kind)} - models.machinery(kind)):
        value = inspect.getattr_static(kind, name, None)
        value = value.value if isinstance(value, enum.Enum) else value
        if name[0] != "_" and isinstance(value, (types.FunctionType, staticmethod, classmethod)):
            yield f"has {name}"
        elif name[0] != "_" and name not in fields and not hasattr(value, "__get__"):
            is_data = type(value) in SCALARS or type(value) in (*COLLECTIONS, re.Pattern)
            text = _plain(value) if is_data else None
            yield f"has {name}" + (f" = {text}" if text else "")
