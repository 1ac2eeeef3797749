"""The watch between calls: repeats, order, kills, races and its stored form."""

import gzip
import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.monitor.logs import figures, right, saved_policy, tickets
from trueplumb.files.column import Column
from trueplumb.monitor.logs.keys import keys_of
from trueplumb.monitor.watch import evidence
from trueplumb.monitor.watch.store import BLOCK

FROZEN = Path(__file__).parent / "frozen"
ROWS = tickets(900)
PLAIN = pl.DataFrame({"confidence": 0.96, "correct": right(np.random.default_rng(0), (900, 0.04))})


@pytest.mark.parametrize("rows", [ROWS, ROWS.drop("id")], ids=["ids", "none"])
@pytest.mark.parametrize(
    "parts",
    [
        [(0, 900), (0, 900)],
        [(0, 300), (0, 600), (0, 900)],
        [(0, 400), (300, 700), (600, 900)],
        [(0, 900), (0, 200)],
    ],
    ids=["twice", "grown", "overlapping", "older"],
)
def test_a_row_that_comes_again_counts_once(look, csv, rows, parts):
    whole = look(csv("whole.csv", rows), "--no-save")
    for at, (start, stop) in enumerate(parts):
        last = look(csv(f"export-{at}.csv", rows[start:stop]), "--no-save", "--state", "state")
    assert figures(last.findings) == figures(whole.findings)


def test_rows_that_are_all_alike_are_known_by_their_outcomes(look, csv):
    look(csv("a.csv", PLAIN[:600]), csv("b.csv", PLAIN))
    assert look(csv("copy.csv", PLAIN))["monitor"]["n"] == 900
    flawless = PLAIN.filter("correct")[:50]
    assert (
        look(csv("mon.csv", flawless), csv("tue.csv", flawless), "tue.csv")["monitor"]["n"] == 1_000
    )


@pytest.mark.parametrize("rows", [ROWS, ROWS.drop("id")], ids=["ids", "none"])
def test_a_shuffled_export_fills_in_the_labels(look, csv, rows):
    whole = look(csv("whole.csv", rows), "--no-save")
    look(csv("day.csv", rows.drop("label")), "--audit", 0)
    again = look(csv("later.csv", rows.sample(fraction=1, shuffle=True, seed=0)))
    assert again["error"]["interval"] == whole["error"]["interval"]
    assert (again["watch"]["n"], again["watch"]["details"]["labelled"]) == (900, 900)


def test_ids_that_start_again_each_day_lose_no_row(look, csv):
    look(csv("mon.csv", ROWS))
    assert "stood for other rows" in look(csv("part.csv", tickets(900, seed=1)[50:])).err
    tuesday = csv("tue.csv", tickets(900, seed=1))
    assert look(tuesday)["monitor"]["n"] == look(tuesday, "mon.csv")["monitor"]["n"] == 1_800


def test_every_turn_under_one_id_counts_once(look, csv):
    rows = ROWS.with_columns(pl.col("id") // 3)
    assert "count as 300 groups" in " ".join(look(csv("a.csv", rows))["watch"]["details"]["notes"])
    assert look(csv("b.csv", rows.reverse()))["watch"]["n"] == 900


def test_dates_with_two_meanings_are_not_guessed(look, csv):
    found = look(csv("day.csv", ROWS.with_columns(date=pl.lit("03/06/2026"))))["watch"]["details"]
    assert found["latest"] is None
    assert "does not hold times of one meaning" in found["notes"][0]


def test_an_id_is_one_key_in_every_spelling_and_release():
    keys = [keys_of(Column.of("id", [cell, "x"]))[0][0] for cell in ("7", " 007", "7.0")]
    assert keys == [7, 7, 7] == [keys_of(Column("id", pl.Series([7])))[0][0]] * 3
    short = keys_of(Column.of("id", ["t-8", "t-9"]))[0]
    long = keys_of(Column.of("id", ["t-9", "a much longer id, née 9", "t-"]))[0]
    assert (short[1] - short[0], short[1], len(set(long))) == (1, long[0], 3)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S%.3f+00:00",
        "%s",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_rows_are_put_in_the_order_of_their_times(look, csv, form):
    rows = pl.concat([ROWS, tickets(200, 0.4, 900)])
    time = pl.datetime(2026, 3, 1) + pl.duration(hours=pl.col("id"))
    found = look(csv("log.csv", rows.with_columns(timestamp=time.dt.strftime(form)).reverse()))
    details = found["monitor"]["details"]
    assert 880 < details["change_row"] < details["alarm_row"] < 1_000
    assert details["alarm_time"] == 1_772_323_200 + 3_600 * (details["alarm_row"] - 1)


@pytest.mark.parametrize("column", ["confidence", "label"])
def test_a_sorted_file_is_no_change(look, csv, column):
    rng = np.random.default_rng(0)
    p = rng.uniform(0.9, 1, 20_000) ** 0.8
    truth = np.where(rng.random(p.size) < p, rng.choice(["a", "b"], p.size), "c")
    rows = pl.DataFrame(
        {"confidence": p, "label": truth, "predicted": np.where(truth == "c", "a", truth)}
    )
    found = look(csv("sorted.csv", rows.sort(column)))
    assert found["monitor"]["verdict"] != "FAILS"
    assert "taken in a random order" in found["watch"]["details"]["notes"][-1]


def test_a_new_policy_starts_a_new_watch_and_the_old_is_kept(look, run, csv, write):
    assert look(csv("bad.csv", tickets(500, 0.3)))["monitor"]["verdict"] == "FAILS"
    newer = saved_policy(write, "newer.json", threshold=0.95)
    fresh = run("monitor", csv("day.csv", tickets(300, start=500)), "--policy", newer, "--json")
    assert (fresh["monitor"]["n"], fresh["monitor"]["verdict"]) == (300, "INCONCLUSIVE")
    (old,) = fresh["watch"]["details"]["others"]
    assert (old["source"], old["rows"], old["alarms"] > 0) == ("policy.json", 500, True)
    assert look(csv("good.csv", tickets(3_000, 0, 800)))["monitor"]["verdict"] == "FAILS"
    assert look("good.csv", "--restart")["monitor"]["n"] == look()["monitor"]["n"] == 3_000


def test_a_watch_keeps_its_terms(look, csv):
    look(csv("day.csv", ROWS), "--alpha", 0.01)
    assert look()["monitor"]["alpha"] == 0.01
    assert "This watch began with --alpha 0.01" in look("--alpha", 0.2).err


def test_a_look_that_is_not_saved_changes_nothing(look, csv, tmp_path):
    look(csv("a.csv", ROWS[:500]), "--no-save")
    assert not (tmp_path / "results").exists()
    look("a.csv")
    assert look(csv("b.csv", ROWS[500:]), "--no-save")["monitor"]["n"] == 900
    assert look()["monitor"]["n"] == 500


def test_a_call_that_fails_adds_none_of_its_files(look, csv):
    look(csv("a.csv", ROWS[:500]))
    assert "there is no such file" in look(csv("b.csv", ROWS[500:]), "gone.csv").err
    assert look()["monitor"]["n"] == 500


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "csv.gz"])
def test_a_large_file_is_read_in_pieces_to_the_same_result(
    look, write, tmp_path, monkeypatch, suffix
):
    note = (
        pl.when(pl.col("id") == 4_000)
        .then(pl.lit('two\n"lines"'))
        .otherwise(pl.format("n{}", "id"))
    )
    rows = tickets(6_000).with_columns(remark=note)
    rows.write_parquet(tmp_path / "log.parquet")
    text = rows.write_ndjson() if suffix == "jsonl" else rows.write_csv()
    if suffix != "parquet":
        write(f"log.{suffix}", gzip.compress(text.encode()) if "gz" in suffix else text)
    whole = look(f"log.{suffix}", "--no-save")
    monkeypatch.setattr("trueplumb.monitor.logs.pieces.PIECE_BYTES", 70_000)
    monkeypatch.setattr("trueplumb.monitor.logs.pieces.PIECE_ROWS", 2_500)
    assert figures(look(f"log.{suffix}").findings) == figures(whole.findings)


def test_a_day_weighs_only_the_blocks_that_it_touches(look, csv, tmp_path, monkeypatch):
    tickets(6 * BLOCK).with_columns(label=pl.when(pl.col("id") > 9).then("label")).write_parquet(
        tmp_path / "past.parquet"
    )
    look("past.parquet", "--audit", 0, "--no-calibration")
    starts, after = [], evidence._after
    monkeypatch.setattr(evidence, "_after", lambda *args: starts.append(args[2]) or after(*args))
    look(
        csv("day.csv", tickets(100, start=6 * BLOCK)),
        "--labels",
        csv("late.csv", tickets(6 * BLOCK)[:10].select("id", "label")),
    )
    assert starts == [*range(0, (len(starts) - 1) * BLOCK, BLOCK), 6 * BLOCK]
    assert len(starts) <= 4


def started(*words):
    command = [sys.executable, "-m", "trueplumb", "monitor", "--policy", "policy.json", "--json"]
    return subprocess.Popen([*command, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def wait_for_a_write(tmp_path, process):
    while not list(tmp_path.glob("results/monitor/*-journal")):
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_kill_in_the_middle_of_a_call_loses_nothing(look, csv, tmp_path):
    whole = look(csv("whole.csv", ROWS), "--no-save")
    look(csv("a.csv", ROWS[:300]))
    # It has taken one file, and waits for the next on its standard input.
    with started(csv("b.csv", ROWS[300:]), "-") as process:
        wait_for_a_write(tmp_path, process)
        process.send_signal(signal.SIGKILL)
    assert look()["monitor"]["n"] == 300
    assert figures(look("b.csv").findings) == figures(whole.findings)


def test_two_calls_at_once_take_turns(look, csv, tmp_path):
    with started(csv("a.csv", ROWS[:300]), "-") as first:
        wait_for_a_write(tmp_path, first)
        with started(csv("b.csv", ROWS[200:600])) as second:
            with pytest.raises(subprocess.TimeoutExpired):
                second.wait(2)
            first.communicate(ROWS[600:].write_csv().encode())
            assert json.loads(second.communicate()[0])["findings"][0]["n"] == 900
    assert look()["watch"]["details"]["labelled"] == 900


def test_the_frozen_watch_goes_on(run, csv, tmp_path):
    """It holds 600 rows, of which 100 await their labels, and 20 labels that await their rows."""
    assert run("verify", FROZEN / "format-1").code == 0
    (tmp_path / "state").mkdir()
    (stored,) = FROZEN.glob("*.sqlite.gz")
    (tmp_path / "state" / stored.stem).write_bytes(gzip.decompress(stored.read_bytes()))
    words = "monitor", "--policy", FROZEN / "policy.json", "--state", "state", "--json"
    kept = json.loads((FROZEN / "format-1" / "findings.json").read_bytes())["findings"]
    again = run(*words, FROZEN / "no-ids.csv")
    assert [again[id_]["n"] for id_ in ("monitor", "error")] == [kept[0]["n"], kept[1]["n"]]
    assert again["monitor"]["details"] == kept[0]["details"]
    labels = csv(
        "late.csv", pl.DataFrame({"id": [f"t-{at}" for at in range(400, 500)], "correct": True})
    )
    rows = pl.DataFrame(
        {"id": [f"t-{at}" for at in range(500, 520)], "predicted": "billing", "confidence": 0.95}
    )
    later = run(*words, csv("day.csv", rows), "--labels", labels)["watch"]
    assert (later["n"], later["details"]["labelled"], later["details"]["to_label"]) == (620, 620, 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 2", "it has format 2, and this trueplumb reads up to 1. Upgrade."),
        ("DELETE FROM blocks", "some of its rows are missing"),
        ("DROP TABLE ids", "it is damaged, or is no watch"),
        (None, "it is damaged, or is no watch"),
    ],
)
def test_a_later_or_damaged_watch_is_refused(look, csv, tmp_path, damage, message):
    look(csv("day.csv", ROWS))
    (path,) = tmp_path.glob("results/monitor/*.sqlite")
    if damage is None:
        path.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(damage)
    refused = look("day.csv")
    assert (refused.code, refused.out) == (1, "")
    assert message in refused.err
