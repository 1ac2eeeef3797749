"""The time of a request, by its size."""

from types import SimpleNamespace

import pytest

from tests.scripted import TEAMS
from tests.stress import reader
from trueplumb import stress
from trueplumb.engine import workers


def test_a_model_that_takes_batches_is_timed_at_each_length(write, monkeypatch):
    """Its clock moves by a microsecond a character."""
    clock = SimpleNamespace(now=0.0)

    class Estimator:
        classes_ = TEAMS

        def predict(self, texts):
            clock.now += sum(map(len, texts)) / 1e6
            return [TEAMS[0]] * len(texts)

    monkeypatch.setattr(workers.time, "perf_counter", lambda: clock.now)
    report = stress.measure(write("t.csv", reader.texts(6)), Estimator(), suites="scaling")
    times = [finding for finding in report if finding.id == "request_time"]
    expected = [4 * tokens / 1e6 for tokens in (128, 512, 2_048, 8_192, 32_000)]
    assert [own.value for own in times] == pytest.approx(expected, abs=1e-4)
    assert times[0].details["unchanged"] == pytest.approx(37e-6, abs=2e-6)
    assert "Time by tokens of text" in report._repr_html_()
