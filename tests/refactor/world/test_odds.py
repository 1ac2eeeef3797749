"""Other odds are told from another way of drawing."""

import random
from collections import Counter

import pytest

from trueplumb.refactor.search.odds import most_skewed


def tally(draw):
    return Counter(f"returns {draw()!r}" for _ in range(2_000))


def test_equal_odds_are_never_skewed():
    rng = random.Random(0)
    pairs = [
        (lambda: rng.randint(1, 6), lambda: 1 + int(6 * rng.random())),
        (lambda: rng.uniform(0, 2), lambda: 2 - 2 * rng.random()),
        (lambda: rng.randbytes(4).hex(), lambda: f"{rng.getrandbits(32):08x}"),
    ]
    assert not any(most_skewed(tally(a), tally(b)) for a, b in pairs * 10)


@pytest.mark.parametrize(
    ("ours", "theirs", "feature"),
    [
        (lambda r: r.randint(1, 6), lambda r: r.randint(1, 7), "start='returns 7'"),
        (lambda r: r.randbytes(8).hex(), lambda r: r.randbytes(4).hex(), "length="),
        (lambda r: r.random() < 0.1, lambda r: r.random() < 0.2, "start='returns "),
    ],
)
def test_other_odds_name_an_outcome(ours, theirs, feature):
    rng = random.Random(0)
    assert most_skewed(tally(lambda: ours(rng)), tally(lambda: theirs(rng))).startswith(feature)
