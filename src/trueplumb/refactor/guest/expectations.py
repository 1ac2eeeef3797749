"""What was seen of a call, and whether another call agrees with it."""

import re

Seen = dict[str, str]
VARIES, SLOW = "<varies>", "by running out of time"


class Like:
    """Equals any text that differs from its own only where that has <varies>."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        pattern = ".*?".join(map(re.escape, self.text.split(VARIES)))
        return isinstance(other, str) and re.fullmatch(pattern, other, re.DOTALL) is not None

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return f"Like({self.text!r})"


def agrees(expected: list[Seen], seen: list[Seen]) -> bool:
    """Say whether a run is as expected, wherever that does not vary."""
    return expected == seen or seen == [{a: Like(t) for a, t in own.items()} for own in expected]
