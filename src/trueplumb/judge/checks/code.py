"""A question that code answers, as a plan keeps it."""

import re
from collections.abc import Iterator
from fnmatch import translate
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel

from trueplumb.judge.checks.conditions import Condition

Kind = Literal["calls", "called_before", "count", "sequence", "text", "field", "function"]
Order = Literal["in_order", "exactly", "any_order", "same_calls", "only"]
Whose = Literal["turn", "user", "tool"]


class Calls(BaseModel, frozen=True):
    """The calls of any of some `tools` that meet every condition. A `*` in a name is a wildcard.

    A call is `repeated` if an earlier one had the same tool and the same arguments.
    """

    tools: tuple[str, ...]
    arguments: Condition | None = None
    result: Condition | None = None
    failed: bool | None = None
    repeated: bool | None = None

    @property
    def has_conditions(self) -> bool:
        """Whether two calls of one tool may differ by it."""
        return (self.arguments, self.result, self.failed, self.repeated) != (None,) * 4


class Code(BaseModel, frozen=True):
    """What is looked at, and the `condition` on it: on a text, a field, or a number of calls.

    `name` is that of a field or a function. A sequence has `steps`, each of calls in any order, or
    else the name of the field that lists them. The arguments that are the `same` must be so in an
    earlier call and in each of the turn's calls of the `callers`.
    """

    kind: Kind
    calls: Calls | None = None
    condition: Condition | None = None
    name: str = ""
    of: Whose = "turn"
    steps: tuple[tuple[Calls, ...], ...] = ()
    order: Order = "in_order"
    same: tuple[str, ...] = ()
    callers: tuple[str, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Whether it is about the conversation, and so the same at every turn."""
        return self.kind in ("count", "sequence", "field")

    @property
    def all_calls(self) -> list[Calls]:
        """Every description of calls in it."""
        return [self.calls] if self.calls else [own for step in self.steps for own in step]

    @property
    def fields(self) -> Iterator[str]:
        """The fields of the record that it reads."""
        if self.name and self.kind != "function":
            yield self.name
        conditions = (own for calls in self.all_calls for own in (calls.arguments, calls.result))
        for condition in filter(None, (self.condition, *conditions)):
            yield from (own.same_as for own in condition.within() if own.same_as)


@lru_cache(4_096)
def is_among(tool: str, names: tuple[str, ...]) -> bool:
    """Say whether a tool has one of some names."""
    return any(tool == name or ("*" in name and re.match(translate(name), tool)) for name in names)
