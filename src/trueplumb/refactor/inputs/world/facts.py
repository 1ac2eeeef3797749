"""What is known of the world around a target."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from trueplumb.refactor.guest.effects import SENDING
from trueplumb.refactor.inputs.world.reads import Reads
from trueplumb.refactor.source.syntax import Function

# As `guest.libraries.outline` gives it.
Outline = Mapping[str, Any]


class Site(NamedTuple):
    """An app or a command line, which a probe names as `root`.

    The `entries` are the routes or commands that lead to the target, and the `others` set the
    scene. `is_own` says that the target is only called that way. `step` lists them again.
    """

    library: str
    root: str
    entries: Sequence[Outline]
    others: Sequence[Outline]
    is_own: bool
    step: str
    settings: Mapping[str, str]


@dataclass
class World:
    """`code` has the definitions that may run in each version, the nearest first.

    `results` outline what each call returns, and `errors` name the exceptions that the code
    handles. It `asks` for some of "http", "process", "input" and "arguments", reads `variables`,
    and has `written` some files. `neighbours` counts what each method shares with the target.

    What needs a server is faked: the `overrides` of a route's dependencies, by their parameters,
    and the global `clients`, with their modules. The `files` and `databases` that it names are
    made up.
    """

    code: Sequence[Sequence[ast.stmt]] = ()
    results: dict[str, Mapping[str, Outline]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    asks: set[str] = field(default_factory=set)
    site: Site | None = None
    neighbours: dict[str, int] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)
    clients: dict[str, str] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    files: list[str] = field(default_factory=list)
    databases: list[str] = field(default_factory=list)

    @property
    def given(self) -> int:
        """How many things the probes give it."""
        return sum(map(len, (self.asks, self.clients, self.overrides, self.files, self.databases)))

    def meets(self, attempt: str) -> bool:
        """Say whether some probes give the code what another asked for in vain."""
        if attempt == SENDING:
            return "http" in self.asks
        name = attempt.partition("'")[2][:-1]
        return attempt.startswith("use the") and name in (*self.written, *self.files)

    @cached_property
    def original(self) -> "World":
        """That of the original alone."""
        return World(self.code[:1])

    @cached_property
    def own(self) -> "World":
        """That of the target's own text alone."""
        return World([version[:1] for version in self.code])

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node of the code."""
        return [node for version in self.code for top in version for node in ast.walk(top)]

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """Its functions, nested ones too, by their names."""
        functions = dict[str, list[Function]]()
        for node in (own for own in self.nodes if isinstance(own, Function)):
            functions.setdefault(node.name, []).append(node)
        return functions

    @cached_property
    def words(self) -> set[str]:
        """The names, attributes and parameters in the code."""
        fields = (getattr(n, own, None) for n in self.nodes for own in ("id", "attr", "arg"))
        return {word for word in fields if isinstance(word, str)}

    @cached_property
    def constants(self) -> list[Any]:
        """Its constants, with bytes as text."""
        values = (node.value for node in self.nodes if isinstance(node, ast.Constant))
        return [*dict.fromkeys(v.decode("latin-1") if isinstance(v, bytes) else v for v in values)]

    @cached_property
    def texts(self) -> list[str]:
        """Its short texts."""
        return [own for own in self.constants if isinstance(own, str) and len(own) < 80]

    @cached_property
    def reads(self) -> Reads:
        """What it reads of requests and replies."""
        return Reads(self.code, [*self.clients])
