import pytest

from tests.monitor.logs import saved_policy


@pytest.fixture
def csv(write):
    return lambda name, frame: write(name, frame.write_csv())


@pytest.fixture
def look(run, write):
    """Run the monitor on a policy of 5% error from a confidence of 0.9."""
    path = saved_policy(write)
    return lambda *words: run("monitor", *words, "--policy", path, "--json")
