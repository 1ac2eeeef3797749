"""What is known of how code uses a value."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from trueplumb.refactor.inputs.analysis.scopes import Scope


class Call(NamedTuple):
    """A call of a value's method, or of the value itself as `__call__`.

    `faults` are the exceptions that the code around it expects.
    """

    name: str
    node: ast.Call
    args: Sequence["Use"]
    reply: "Use"
    scope: Scope
    faults: Sequence[str]
    is_awaited: bool
    is_discarded: bool


class Use:
    """Values that the code treats alike share one of these. Read it through `root`.

    `parts` holds the uses of "item", "key" and "value"; of ("field", key); and of ("attribute",
    name). `near` are those that it is added to or made from, and `splits` those it is cut into.
    ("content", form) is what a file or a text is read as. `scopes` are the functions that name it,
    and `stated` the annotated parameters that it is passed as. `flags` say what is no type.
    """

    def __init__(self, *votes: str, weight: float = 2) -> None:
        self.votes: dict[str, float] = Counter(dict.fromkeys(votes, weight))  # type: ignore[assignment]
        self.names: list[str] = []
        self.constants: list[object] = []
        self.parts: dict[object, Use] = {}
        self.optional: set[object] = set()
        self.near: list[Use] = []
        self.splits: list[tuple[str | None, Use]] = []
        self.forms: list[str] = []
        self.operands: list[Use] = []
        self.calls: list[Call] = []
        self.stated: list[tuple[str, str]] = []
        self.scopes: dict[Scope, None] = {}
        self.flags: set[str] = set()
        self._parent: Use | None = None

    @property
    def root(self) -> "Use":
        """The use that holds the evidence."""
        use = self
        while use._parent is not None:
            use = use._parent
        return use

    def vote(self, kind: str, weight: float = 2) -> "Use":
        """Add evidence of a type."""
        root = self.root
        root.votes[kind] = max(root.votes[kind], weight)
        return root

    def meets(self, constants: Iterable[object]) -> "Use":
        """Add the constants that it lacks."""
        root = self.root
        root.constants += [own for own in dict.fromkeys(constants) if own not in root.constants]
        return root

    def flag(self, flag: str) -> "Use":
        """Add a fact."""
        self.root.flags.add(flag)
        return self.root

    def called(self, name: str) -> "Use":
        """Add a name that it goes by."""
        if name not in self.root.names:
            self.root.names.append(name)
        return self.root

    def part(self, key: object) -> "Use":
        """Return the use of a part."""
        parts = self.root.parts
        return parts[key].root if key in parts else parts.setdefault(key, Use())

    def same(self, other: "Use") -> "Use":
        """Join two uses, and their parts."""
        kept, gone = self.root, other.root
        if kept is not gone:
            gone._parent = kept
            for kind, weight in gone.votes.items():
                kept.vote(kind, weight)
            for name in (
                "names",
                "constants",
                "near",
                "splits",
                "forms",
                "operands",
                "calls",
                "stated",
            ):
                getattr(kept, name).extend(getattr(gone, name))
            kept.optional |= gone.optional
            kept.flags |= gone.flags
            kept.scopes |= gone.scopes
            for key, part in list(gone.parts.items()):
                kept.root.parts.setdefault(key, part).same(part)
        return kept.root

    def named(self, tag: str) -> dict[object, "Use"]:
        """Return its fields or its attributes."""
        parts = self.root.parts.items()
        return {key[1]: use.root for key, use in parts if isinstance(key, tuple) and key[0] == tag}

    def around(self) -> Iterator["Use"]:
        """Yield the uses that arithmetic ties to it, up to three steps away."""
        seen, edge = {self.root: None}, [self.root]
        for _ in range(3):
            near = dict.fromkeys(own.root for use in edge for own in use.near)
            edge = [use for use in near if use not in seen]
            seen |= dict.fromkeys(edge)
            yield from edge
