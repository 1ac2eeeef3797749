"""Identity's verdicts, through its public library. Every trial fits a reference of its own."""

import string
import warnings

import numpy as np

from benchmarks.verdicts.rows import NoRate, Rate, Simulation, given
from trueplumb import identity

ITEMS, FAR = 100, 0.01
_VOCABULARY = "the a route reply model answer note point is has gives and so then"
WORDS = np.array(_VOCABULARY.split())
# How often the route, a rival that is hard to tell from it, and a stranger say "indeed".
ROUTE, RIVAL, STRANGER = 0.03, 0.25, 0.7


def written(rng, habits, length=10):
    """Return a response for each habit."""
    shape = len(habits), length
    habit = rng.random(shape) < np.array(habits)[:, None]
    return [" ".join(words) for words in np.where(habit, "indeed", rng.choice(WORDS, shape))]


def _fitted(rng, rival):
    habits = {"route": ROUTE, "rival": rival}
    return identity.fit({name: written(rng, [habit] * ITEMS) for name, habit in habits.items()})


def separated(rng, rival):
    return given(identity.describe(_fitted(rng, rival)))


def swapped(rng, share):
    archive = written(rng, np.where(rng.random(ITEMS) < share, RIVAL, ROUTE))
    return given(identity.score(_fitted(rng, RIVAL), archive, route="route"))


def popular(rng, share):
    """Ten of 160 items are asked five times, so they make up a quarter of the responses.

    The rival takes those first. An item's draws are one cached reply.
    """
    draws = np.where(np.arange(160) < 10, 5, 1)
    texts = written(rng, np.where(draws.cumsum() <= share * draws.sum(), RIVAL, ROUTE))
    archive = [[text] * count for text, count in zip(texts, draws, strict=True)]
    return given(identity.score(_fitted(rng, RIVAL), archive, route="route"))


def _on_subjects(rng, habits, subjects):
    """Add to each response some of the words that only its prompt calls for."""
    texts = written(rng, habits)
    return [f"{t} {' '.join(rng.choice(own, 8))}" for t, own in zip(texts, subjects, strict=True)]


def by_request(rng, share):
    """The routes answer the same prompts, in another order and with no ids or prompts."""
    letters = rng.choice(list(string.ascii_lowercase), (2, ITEMS, 6, 7))
    asked, later = letters.view("U7")[..., 0]
    habits = {"route": ROUTE, "rival": RIVAL}
    responses = {
        name: _on_subjects(rng, [habit] * ITEMS, rng.permutation(asked))
        for name, habit in habits.items()
    }
    with warnings.catch_warnings(action="ignore"):
        model = identity.fit(responses)
    archive = _on_subjects(rng, np.where(rng.random(ITEMS) < share, RIVAL, ROUTE), later)
    return given(identity.score(model, archive, route="route"))


def drifted(rng, share):
    """A route with no rival repeats itself exactly, but for a share that a stranger writes."""
    items = range(ITEMS // 2)
    before, others = (written(rng, [habit] * len(items), 30) for habit in (ROUTE, STRANGER))
    model = identity.fit({"route": [[text, text] for text in before]}, items=items)
    archive = np.where(rng.random(len(items)) < share, others, before).tolist()
    return given(identity.score(model, archive, items=items))


def restyled(rng, share):
    """New items and no rival. The stranger joins its words with commas, now and then."""

    def replies(foreign):
        texts = written(rng, [ROUTE] * len(foreign), 30)
        return [t.replace(" ", ", ", 3) if f else t for t, f in zip(texts, foreign, strict=True)]

    model = identity.fit({"route": replies([False] * 2 * ITEMS)})
    return given(identity.score(model, replies(rng.random(2 * ITEMS) < share)))


TRUE_ARCHIVES = Simulation(swapped, 500, (0.0,))
TRUE_BY_REQUEST = Simulation(by_request, 200, (0.0,))
ROWS = [
    Rate(
        ("identity",),
        "100 true responses, against 100 of the route and 100 of a close rival",
        TRUE_ARCHIVES,
        "the rival wrote 50%",
        {"FAILS": Simulation(swapped, 20, (0.5,))},
        FAR,
    ),
    Rate(
        ("identity",),
        "the rival wrote 25%",
        Simulation(swapped, 600, (0.25,)),
        "it wrote none",
        {"HOLDS": TRUE_ARCHIVES},
    ),
    Rate(
        ("identity",),
        "the rival wrote 25% of the responses, all to 10 popular items of 160",
        Simulation(popular, 200, (0.25,)),
        "it wrote none",
        {"HOLDS": Simulation(popular, 20, (0.0,))},
    ),
    Rate(
        ("identity",),
        "100 true responses, where the routes answered the same prompts in another order",
        TRUE_BY_REQUEST,
        "the rival wrote 50%",
        {"FAILS": Simulation(by_request, 20, (0.5,))},
        FAR,
    ),
    Rate(
        ("identity",),
        "that reference; the rival wrote 25%",
        Simulation(by_request, 200, (0.25,)),
        "it wrote none",
        {"HOLDS": TRUE_BY_REQUEST},
    ),
    Rate(
        ("identity",),
        "the same 50 items again, with no rival; 10% of the responses change",
        Simulation(drifted, 150, (0.1,)),
        "50% change",
        {"FAILS": Simulation(drifted, 20, (0.5,))},
        FAR,
    ),
    Rate(
        ("identity",),
        "those items; 25% change",
        Simulation(drifted, 80, (0.25,)),
        "5% change",
        {"HOLDS": Simulation(drifted, 20, (0.05,))},
    ),
    Rate(
        ("identity",),
        "200 new items against 200, with no rival; a plainly different writer has 25%",
        Simulation(restyled, 60, (0.25,)),
        "it has none",
        {"HOLDS": Simulation(restyled, 20, (0.0,))},
    ),
    Rate(
        ("separation",),
        "two routes that write alike",
        Simulation(separated, 400, (ROUTE,)),
        "the close rival",
        {"HOLDS": Simulation(separated, 20, (RIVAL,))},
        0.01,
    ),
    NoRate(("identity gate",), "No inference: it compares a model's file with its baseline."),
]
