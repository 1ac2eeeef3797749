"""What libraries keep of a program's import, and would refuse to be told a second time."""

import sys
from typing import Any


def renew() -> None:
    """Have them forget, before the program is imported again."""
    for name in ("pydantic.class_validators", "pydantic.v1.class_validators"):
        getattr(sys.modules.get(name), "__dict__", {}).get("_FUNCS", set()).clear()
    if metrics := getattr(sys.modules.get("prometheus_client"), "REGISTRY", None):
        metrics._names_to_collectors.clear()
    if registry := tables():
        use_tables(type(registry)())


def tables() -> Any:
    """Return the registry of SQLModel's tables, which each version needs its own of."""
    return getattr(_base(), "_sa_registry", None)


def use_tables(registry: Any) -> None:
    """Have SQLModel use a registry, if there is one."""
    if registry and (base := _base()):
        type.__setattr__(base, "_sa_registry", registry)
        type.__setattr__(base, "metadata", registry.metadata)


def _base() -> Any:
    return getattr(sys.modules.get("sqlmodel"), "SQLModel", None)
