"""Logs that hold less than usual: no rows, or no probabilities. And their times."""

import numpy as np
import polars as pl
import pytest

from tests.monitor.logs import figures, tickets
from trueplumb import monitor
from trueplumb.files.column import Column
from trueplumb.monitor.logs.times import seconds_in

ROWS = tickets(600).with_columns(correct=pl.col("label") == pl.col("predicted"))
ERROR = 1 - ROWS["correct"].mean()


@pytest.mark.parametrize("content", ["", "\n", "id,predicted,confidence,label\n", "[]"])
def test_a_day_with_no_traffic_changes_nothing(look, csv, write, content):
    quiet = write("quiet.txt", content)
    assert look(quiet, "--gate").code == 4
    before = look(csv("day.csv", ROWS))
    after = look(quiet, "--labels", quiet)
    assert figures([after["monitor"], after["error"]]) == [before["monitor"], before["error"]]
    assert "Nothing was added from it" in after["watch"]["details"]["notes"][0]
    assert look(quiet, "--strict").code == 1


@pytest.mark.parametrize(
    "columns",
    [["correct"], ["id", "correct"], ["predicted", "label"], ["id", "predicted", "label"]],
)
def test_a_limit_on_the_error_needs_no_probabilities(run, csv, columns):
    days = [csv(f"{at}.csv", ROWS[at : at + 300].select(columns)) for at in (0, 300, 0)]
    found = [run("monitor", day, "--max-error", 0.2, "--json") for day in days][-1]
    assert (found["monitor"]["verdict"], found["monitor"]["n"]) == ("HOLDS", 600)
    assert found["error"]["value"] == pytest.approx(ERROR)
    assert found["monitor"]["details"]["claims"] == 1


def test_answers_with_no_probabilities_get_their_labels_later():
    watch = monitor.Monitor(max_error=0.2).add(predicted=ROWS["predicted"], id=ROWS["id"])
    report = watch.label(ROWS["id"], ROWS["label"]).report()
    assert [own.id for own in report] == ["monitor", "error", "answer_shift", "watch"]
    assert report["error"].value == pytest.approx(ERROR)
    with pytest.raises(ValueError, match="began with logs that had no probabilities"):
        watch.add(confidence=[0.9], correct=[1])


@pytest.mark.parametrize(
    "options",
    [{}, {"max_error": 0.2, "threshold": 0.9}, {"max_error": 0.2, "tolerance": 0.1}],
)
def test_what_needs_probabilities_is_refused_without_them(options):
    with pytest.raises(ValueError, match="no probabilities were found"):
        monitor.measure(correct=ROWS["correct"], **options)


@pytest.mark.parametrize(
    "texts",
    [
        ["2026-06-13T09:30:00.000+02:00", "2026-06-13T07:30:00Z"],
        ["2026-06-13 07:30:00 UTC", "2026-06-13 07:30:00.0 UTC"],
        ["2026-06-13T07:30", "2026/06/13 08:30:00+01"],
        ["13/06/2026 07:30", "13.06.2026 07:30:00"],
        ["Sat, 13 Jun 2026 07:30:00 GMT", "6/13/2026 7:30 AM"],
    ],
)
def test_times_are_read_in_each_form(texts):
    seconds = seconds_in(Column("at", pl.Series([*texts, ""])))
    np.testing.assert_array_equal(seconds, [1_781_335_800, 1_781_335_800, np.nan])
