import pytest

from tests.identity.responses import ROUTE, records
from trueplumb import identity
from trueplumb.identity import demo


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
