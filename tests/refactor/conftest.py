import asyncio

import pytest

from tests.refactor.parts import save


@pytest.fixture
def refactor(run, tmp_path):
    """Compare two texts briefly, as JSON."""

    def refactor(before, after, *flags):
        save(tmp_path, {"old.py": before, "new.py": after})
        return run("refactor", "old.py", "new.py", "--seconds=0.3", "--json", *flags)

    return refactor


@pytest.fixture(autouse=True, scope="package")
def _unhurried():
    """A short search on a busy machine must not be cut off."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trueplumb.refactor.search.budget.LEAST", 600)
        yield


@pytest.fixture(autouse=True)
def no_running_loop():
    """Playwright leaves its loop running in a worker that has driven the browser."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    yield
    asyncio._set_running_loop(loop)
