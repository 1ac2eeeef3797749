"""Batches of like length, so that little is padded."""

from collections.abc import Iterator, Sequence

# A batch may hold the keys and values of this many times the tokens that it reads.
_HELD_PER_TOKEN = 16


def batch_tokens(device: str) -> int:
    """Return the tokens of one forward pass."""
    return 1_024 if device == "cpu" else 8_192


def by_length(lengths: Sequence[int], most: int, shared: int = 0) -> Iterator[list[int]]:
    """Yield the places of batches of at most so many tokens. A longer text is a batch alone.

    `shared` counts the tokens of a start that every row holds, and none reads again.
    """
    batch: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        rows, width = len(batch) + 1, lengths[at]
        if batch and (rows * width > most or rows * (width + shared) > _HELD_PER_TOKEN * most):
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch
