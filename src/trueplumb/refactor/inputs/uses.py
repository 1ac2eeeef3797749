"""The evidence that code gives of a value's type, gathered in one place for each value."""

import re
from collections import Counter
from collections.abc import Iterator

_SUGGESTED = {
    "str": "name text title label code sku email word line s string slug key tag status kind type "
    "category prefix suffix sep separator delimiter country currency region message url user "
    "customer address city phone query sentence token char ch letter unit zone plan tier role mode "
    "owner author password username path filename method raw comment description",
    "int": "n k i j count qty quantity cents pence pennies day year month week index idx size "
    "limit page width length age minute second seat copy num step offset capacity position "
    "priority level digit night guest attempt retry id point part bytes max min top stock",
    "float": "price amount rate weight kg km score temperature temp reading ratio percent pct "
    "discount total subtotal cost balance income salary distance height fee tax factor grade mile "
    "hour celsius fahrenheit speed value sample measurement x y",
    "date": "date today deadline birthday born due",
    "bool": "is has flag enabled active strict verbose reverse express member allow include",
    "dict": "mapping config settings options table counts by lookup",
}
_BY_WORD = {word: kind for kind, words in _SUGGESTED.items() for word in words.split()}
_SAID = {
    "list": "list|lists|sequence|array",
    "dict": "dict|dictionary|mapping|maps",
    "set": "set of",
    "iterable": "iterable|iterator|generator|stream",
    "str": "str|strings?|text",
    "int": "ints?|integers?|whole|cents|pence",
    "float": "floats?|fractional|real",
    "Decimal": "Decimals?",
    "datetime": "datetimes?",
    "date": "dates?",
    "bool": "bool|boolean|True|False",
    "number": "numbers?|numeric",
}
COLLECTIONS = ("list", "dict", "set", "iterable")


class Use:
    """Values that the code treats alike share one of these. Read it through `root`.

    `parts` holds the uses of "item", "key" and "value"; of ("field", key); and of ("attribute",
    name). `near` are those that it is added to or made from, and `splits` those it is cut into.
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

    def part(self, key: object) -> "Use":
        """Return the use of a part."""
        return self.root.parts.setdefault(key, Use()).root

    def same(self, other: "Use") -> "Use":
        """Join two uses, and their parts."""
        kept, gone = self.root, other.root
        if kept is not gone:
            gone._parent = kept
            for kind, weight in gone.votes.items():
                kept.vote(kind, weight)
            for name in ("names", "constants", "near", "splits", "forms", "operands"):
                getattr(kept, name).extend(getattr(gone, name))
            kept.optional |= gone.optional
            for key, part in list(gone.parts.items()):
                kept.root.parts.setdefault(key, part).same(part)
        return kept.root

    def named(self, tag: str) -> dict[object, "Use"]:
        """Return its fields or its attributes."""
        own = self.root.parts.items()
        return {key[1]: use.root for key, use in own if isinstance(key, tuple) and key[0] == tag}

    def around(self) -> Iterator["Use"]:
        """Yield the uses that arithmetic ties to it, up to three steps away."""
        seen, edge = {self.root: None}, [self.root]
        for _ in range(3):
            near = dict.fromkeys(own.root for use in edge for own in use.near)
            edge = [use for use in near if use not in seen]
            seen |= dict.fromkeys(edge)
            yield from edge


def words_of(name: str) -> list[str]:
    """Split a name into lower-case words."""
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]


def singular(word: str) -> str:
    """Return a word without its plural's ending."""
    plural = word.endswith("s") and not word.endswith(("ss", "us", "is")) and len(word) > 1
    return re.sub("ies$", "y", word).removesuffix("s") if plural else word


def suggested(name: str) -> str | None:
    """Return the type that a name suggests. A unit outweighs what it measures."""
    words = words_of(name)
    if words[:1] in (["is"], ["has"]):
        return "bool"
    found = [_BY_WORD.get(word) or _BY_WORD.get(singular(word)) for word in reversed(words)]
    return "int" if {"cents", "pence"} & {*words} else next(filter(None, found), None)


def read_docstring(text: str, parameters: dict[str, Use]) -> None:
    """Take as evidence what a docstring says after each parameter's name."""
    text = re.split(r"\n\s*(?:Returns?|Yields?|Raises|:returns?|:rtype|>>>)\b", text)[0]
    names = "|".join(map(re.escape, parameters))
    clauses = re.findall(rf"\b({names})\b((?:(?!\b(?:{names})\b|[Rr]eturn)[^.;])*)", text)
    for name, clause in clauses if parameters else ():
        use = parameters[name]
        if re.search(r"\bNone\b", clause):
            use.vote("None")
        found = ((re.search(rf"\b(?:{words})\b", clause), kind) for kind, words in _SAID.items())
        for _, kind in sorted((where.start(), kind) for where, kind in found if where):
            use.vote(kind, 1.5)
            if kind not in COLLECTIONS:
                break
            use = use.part("value" if kind == "dict" else "item")
    if re.search(rf"\b(?:{_SAID['iterable']})\b", text) and len(parameters) == 1:
        next(iter(parameters.values())).vote("iterable", 1.5)
