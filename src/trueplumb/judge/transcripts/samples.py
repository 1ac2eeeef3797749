"""A random sample of conversations: of those that were read, or of a log too long to hold."""

from collections.abc import Iterable
from random import Random
from typing import Generic, TypeVar

import numpy as np

from trueplumb.judge.transcripts.conversation import LeftOut, Transcripts
from trueplumb.spelling import named

_LEAST_HELD = 5_000

_Item = TypeVar("_Item")


class Reservoir(Generic[_Item]):
    """Holds all that it is offered or, past its room, a uniform sample (Vitter's Algorithm R).

    It has room for more than `limit`, since some that are drawn cannot be judged.
    """

    def __init__(self, limit: int, seed: int) -> None:
        self._room, self._random = max(2 * limit, _LEAST_HELD), Random(seed)  # noqa: S311
        self.n, self.items = 0, list[_Item]()

    def offer(self, item: _Item) -> None:
        """Count one more."""
        self.n += 1
        if self.n <= self._room:
            self.items.append(item)
        elif (at := int(self._random.random() * self.n)) < self._room:
            self.items[at] = item

    @property
    def is_whole(self) -> bool:
        """Whether it still holds every item, in their order."""
        return self.n <= self._room

    def shuffled(self) -> list[_Item]:
        """Return the items in an order of which every beginning is a uniform sample."""
        return self._random.sample(self.items, len(self.items))


def draw(transcripts: Transcripts, limit: int, rng: np.random.Generator) -> None:
    """Keep a random sample, with those that were drawn among it and cannot be judged."""
    whole, n = transcripts.conversations, len(transcripts.conversations)
    drawn = rng.permutation(n + len(transcripts.left_out))
    kept = set(drawn[: (drawn < n).nonzero()[0][limit - 1] + 1].tolist())
    transcripts.left_out = [own for at, own in enumerate(transcripts.left_out, n) if at in kept]
    transcripts.conversations = [own for at, own in enumerate(whole) if at in kept]
    note_sample(
        transcripts,
        limit,
        n,
        {c.model for c in whole} - {c.model for c in transcripts.conversations},
    )


def note_sample(transcripts: Transcripts, drawn: int, n: int, missed: Iterable[str]) -> None:
    """Say that these are a sample, and leave open the verdicts of the models that it `missed`."""
    transcripts.notes.append(f"These are a random {drawn:,} of {n:,} conversations.")
    for model in sorted(missed):
        why = f"every one of {model}. Raise {named('limit')}."
        transcripts.left_out.append(LeftOut(model=model, why=why))
