"""A type as `guest.reflection` describes it. Its "is" names its form."""

from collections.abc import Mapping
from typing import Any

Shape = Mapping[str, Any]
UNKNOWN: Shape = {"is": "unknown"}


class UnbuildableError(Exception):
    """No value of a type can be made. The argument names the type."""
