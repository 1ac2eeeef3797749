from functools import lru_cache

import pytest

from tests.identity.responses import ROUTE, records
from trueplumb import identity
from trueplumb.identity import demo
from trueplumb.identity.text import features, subjects

PATTERNS, WORDS = lru_cache(4_000)(features.patterns), lru_cache(4_000)(subjects.words_of)


@pytest.fixture(autouse=True)
def nothing_done_twice(monkeypatch):
    """The tests read the same 1,200 responses many times."""
    for module in ("scores.contrasts", "reference.trainer", "scores.tally"):
        monkeypatch.setattr(f"trueplumb.identity.{module}.patterns", PATTERNS)
    for module in ("text.subjects", "text.templates"):
        monkeypatch.setattr(f"trueplumb.identity.{module}.words_of", WORDS)


@pytest.fixture(scope="session")
def model():
    """The packaged model of three small real models."""
    return identity.load(demo.MODEL)


@pytest.fixture
def score(run, write):
    """Save records, and score them against the packaged model as the demo's route."""

    def score(content=None, *flags, name="archive.jsonl", save=False):
        file = write(name, records() if content is None else content)
        flags = (*flags, *["--no-save"] * (not save))
        return run(
            "identity", "score", file, "--against", demo.MODEL, "--route", ROUTE, "--json", *flags
        )

    return score
