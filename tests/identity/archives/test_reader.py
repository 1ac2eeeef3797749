import csv
import gzip
import hashlib
import io
import json
import tracemalloc

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.identity.damage import mangled, outcome, reshaped
from tests.identity.responses import OLDER, ROUTE, records, swapped, texts
from tests.scripted import tickets
from trueplumb.errors import InputError
from trueplumb.identity import demo
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.options import Reading
from trueplumb.identity.text.features import plain
from trueplumb.traces.times import seconds_of

SOME = records(texts()[:12])


def read(path, **reading):
    archive = open_archive(str(path), Reading(**reading))
    return list(archive.rows), archive.origin


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda frame, path: frame.to_csv(path)),
        (
            "a.csv",
            lambda frame, path: frame.to_csv(
                path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n"
            ),
        ),
        ("a.tsv", lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16")),
        ("a.jsonl.gz", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("a.json", lambda frame, path: frame.to_json(path, orient="records", indent=1)),
        (
            "a.parquet",
            lambda frame, path: pl.DataFrame(frame.to_dict("list")).write_parquet(path),
        ),
        ("a.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    ],
)
def test_every_format_gives_the_same_rows(tmp_path, name, save):
    save(pd.DataFrame(SOME).rename(columns=str.title), tmp_path / name)
    rows, _ = read(tmp_path / name)
    assert [(row.item, plain(row.draws[0])) for row in rows] == [
        (r["item"], plain(r["response"])) for r in SOME
    ]


@pytest.mark.parametrize(
    ("cell", "draws"),
    [
        (
            {
                "response": {
                    "choices": [{"message": {"content": "a"}}, {"message": {"content": None}}]
                }
            },
            ("a", None),
        ),
        ({"response": {"status_code": 200, "body": {"choices": [{"text": "a"}]}}}, ("a",)),
        (
            {"content": [{"type": "thinking", "thinking": "x"}, {"type": "text", "text": "a"}]},
            ("a",),
        ),
        ({"response": {"error": {"message": "down"}}}, (None,)),
        ({"response": "{'id': 1, 'choices': [{'message': {'content': 'a'}}]}"}, ("a",)),
        (
            {"messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]},
            ("a",),
        ),
        ({"raw_outputs": "['a', 'b']"}, ("a", "b")),
        ({"response": "['a', 'b']"}, ("['a', 'b']",)),
    ],
)
def test_responses_are_found_inside_replies_and_lists(write, cell, draws):
    assert read(write("a.jsonl", [cell] * 2))[0][0].draws == draws


@pytest.fixture
def punchmark(write):
    row = {"sample": "s", "variant": "base", "profile": "p", "language": "go", "intrinsic": {}}
    stub = {key: row[key] for key in ("sample", "profile", "language")}
    lines = [
        json.dumps(stub),
        "",
        json.dumps(row | {"raw_outputs": ["a", None], "extra": 1}),
        "{broken",
    ]
    path = write(
        "task__org-name.jsonl.gz", gzip.compress("\ufeff".encode() + "\n".join(lines).encode())
    )
    sidecar = {
        "archive_sha256": f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
        "route": "org/name",
        "task": "task",
        "window": {"start_utc": "2026-06-28T18:00:00+02:00", "end_utc": "2026-06-28T17:04:08.1Z"},
    }
    return path, write(f"{path.name}.window.json", json.dumps(sidecar))


def test_punchmarks_rows_stubs_and_sidecar(punchmark):
    rows, origin = read(punchmark[0])
    assert [(row.line, row.item, row.draws) for row in rows] == [
        (1, None, (None,)),
        (3, "s base p go", ("a", None)),
        (4, None, (None,)),
    ]
    assert (rows[1].group, rows[1].kinds) == ("s", ("language=go", "profile=p"))
    assert (origin.route, origin.task) == ("org/name", "task")
    assert origin.window == "2026-06-28T16:00:00Z/2026-06-28T17:04:09Z"
    assert "The first is line 4: it is not valid JSON" in origin.notes[0]
    punchmark[1].unlink()
    assert read(punchmark[0])[1].model_dump(include={"route", "window"}) == {
        "route": "org-name",
        "window": None,
    }


def test_a_sidecar_of_another_file_and_a_cut_file_are_errors(punchmark):
    whole = punchmark[0].read_bytes()
    punchmark[0].write_bytes(gzip.compress(gzip.decompress(whole) + b"\n"))
    with pytest.raises(InputError, match="describes another file"):
        read(punchmark[0])
    punchmark[0].write_bytes(whole[:-20])
    with pytest.raises(InputError, match="cut short"):
        read(punchmark[0])


def test_an_unclear_column_is_asked_for(write):
    path = write("a.jsonl", [{"response": "a", "completion": "b", "when": "2026-01-01"}] * 2)
    with pytest.raises(InputError, match="could each be the responses"):
        read(path)
    row = read(path, response="Completion", time="when")[0][0]
    assert (row.draws, row.time) == (("b",), 1767225600)
    with pytest.raises(InputError, match=r"name a part \(response.said\)"):
        read(write("a.jsonl", [{"response": {"said": "a"}}] * 2))


def test_a_column_is_named_however_deep_it_lies(write):
    rows = [{"meta": {"q": {"id": 7}}, "out": {"a": {"b": "Yes."}}}] * 2
    for path in (write("a.jsonl", rows), write("a.json", json.dumps(rows, indent=1))):
        row = read(path, response="out.a.b", item="meta.q.id")[0][0]
        assert (row.item, row.draws) == ("7", ("Yes.",))


def test_one_file_gets_a_ruling_for_each_route_and_window(run, write):
    parts = [(ROUTE, "may", texts()), (ROUTE, "june", swapped(75)), (OLDER, "may", texts(OLDER))]
    rows = [
        r | {"model": route, "window": window}
        for route, window, own in parts
        for r in records(own)[::2]
    ]
    flags = (
        "identity",
        "score",
        write("all.jsonl", rows),
        "--against",
        demo.MODEL,
        "--json",
        "--no-save",
    )
    found = {tuple(f["scope"].values()): f["verdict"] for f in run(*flags).all("identity")}
    assert found == {(ROUTE, "may"): "HOLDS", (ROUTE, "june"): "FAILS", (OLDER, "may"): "HOLDS"}
    (only,) = run(*flags, "--route", OLDER).all("identity")
    assert only["details"]["ruling"]["rows_left_out"] == 150
    assert run(*flags, "--route", ROUTE, "--window", "may")["identity"]["verdict"] == "HOLDS"


def test_failed_rows_that_name_no_route_count_against_the_one_that_is_named(write):
    log = [
        {"model": "a", "response": "x"},
        {"error": {"code": 429}},
        {"model": "b", "response": "y"},
    ]
    assert [row.draws for row in read(write("a.jsonl", log), route="a")[0]] == [("x",), (None,)]
    assert read(write("a.jsonl", log[:2]))[1].route == "a"
    with pytest.raises(InputError, match="line 2: it names no route"):
        read(write("a.jsonl", log))


def test_a_saved_run_is_an_archive(run, write, tmp_path):
    run("calibration", write("t.csv", tickets(30)), "--model", "mock", "--model", "majority")
    rows, origin = read(max(tmp_path.glob("results/2*")), route="mock")
    assert len({row.group for row in rows}) == len(rows) == 30
    assert all(row.draws[0] for row in rows)
    assert origin.route == "mock"


def test_json_lines_are_not_held_in_memory(write):
    path = write("a.jsonl", [{"response": "word " * 400}] * 6_000)
    tracemalloc.start()
    count = sum(1 for _ in open_archive(str(path), Reading()).rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 6_000
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize(
    ("spelt", "hours"),
    [
        *[(day, 0) for day in ("2026/06/03", "3.6.2026", "3 Jun 2026", "03-Jun-2026")],
        *[(day, 0) for day in ("June 3, 2026", "1780444800000", "2026-06-03T02:00+02:00")],
        *[(time, 9.5) for time in ("03.06.2026 09:30", "Wed, 03 Jun 2026 09:30:00 GMT")],
        ("3 Jun 2026 11:30 +0200", 9.5),
        *[
            (time, 249.5)
            for time in ("06/13/2026 9:30", "13-6-2026 09:30:00", "6/13/2026, 9:30 AM")
        ],
        *[("6/6/2026 12:30 AM", 72.5), ("6/6/2026 12:30 PM", 84.5), ("6/6/2026 1:00:00 pm", 85)],
        *[(unclear, None) for unclear in ("03/06/2026", "31.6.2026", "3 Juin 2026", "46176")],
        *[(unread, None) for unread in ("3 Jun 2026 9:30 PM", "3 Jun 2026 09:30:00 CEST")],
    ],
)
def test_a_time_is_read_only_if_it_has_one_meaning(spelt, hours):
    assert seconds_of(spelt) == (None if hours is None else 1780444800 + 3600 * hours)


def test_names_are_the_same_however_their_accents_and_lines_were_saved(write):
    rows = [
        {"prompt": f"Caf{e}?{end}Why?", "response": "x", "model": f"caf{e}", "window": f"{e}t{e}"}
        for e, end in (("\xe9", "\n"), ("e\u0301", "\r\n"))
    ]
    path = write("a.jsonl", [row | {"item": row["prompt"]} for row in rows])
    found, origin = read(path, route="cafe\u0301")
    assert [row.item for row in found] == ["Caf\xe9?\nWhy?"] * 2
    assert (origin.route, origin.window, origin.notes) == ("caf\xe9", "\xe9t\xe9", [])


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.just("\n")),
        min_size=2,
        max_size=4,
    )
)
def test_any_responses_are_read_as_they_were_written(tmp_path_factory, said):
    rows = records([f"It is {text}." for text in said])
    for name, save in (("a.csv", as_csv), ("a.jsonl", as_lines)):
        (path := tmp_path_factory.getbasetemp() / name).write_bytes(save(rows))
        assert [{"item": row.item, "response": row.draws[0]} for row in read(path)[0]] == rows


@given(data=st.data())
def test_a_damaged_archive_gives_rows_or_an_error_that_names_it(tmp_path_factory, data):
    row = {"item": 1, "model": "a", "window": "2026-06-01/2026-06-30", "time": "2026-06-03"}
    flat = [row | {"response": "Yes, so."}] * 3
    reply = {"choices": [{"message": {"role": "assistant", "content": "Yes."}}]}
    for name, damaged in (
        ("a.csv", mangled(as_csv(flat))),
        ("a.jsonl.gz", mangled(gzip.compress(as_lines(flat), mtime=0))),
        ("a.jsonl", mangled(as_lines(flat)) | reshaped(as_lines([row | {"response": reply}] * 3))),
    ):
        (path := tmp_path_factory.getbasetemp() / name).write_bytes(data.draw(damaged))
        found, refusal = outcome(read, path)
        if refusal:
            assert refusal.startswith(name)
        else:
            assert {type(draw) for row in found[0] for draw in row.draws} <= {str, type(None)}
