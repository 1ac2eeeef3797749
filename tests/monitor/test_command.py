import json
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.monitor.logs import policy_with, tickets
from tests.web.conftest import serve, tab  # noqa: F401
from tests.web.parts import drop, run_button


def test_the_demo_catches_its_change_and_verifies(run, tmp_path):
    found = run("demo", "monitor", "--json")["monitor"]
    assert found["verdict"] == "FAILS"
    assert '"region" is "Europe"' in found["text"]
    assert found["details"]["alarm_row"] > 12_000
    assert abs(found["details"]["change_row"] - 12_000) < 1_000
    assert run("verify").code == 0
    assert "The alarm" in max(tmp_path.glob("results/2*/report.html")).read_text()
    assert not (tmp_path / "results" / "monitor").exists()


@pytest.mark.parametrize(
    ("error", "code", "element"),
    [(0.01, 0, "system-out"), (0.048, 4, "error"), (0.2, 3, "failure")],
)
def test_a_scheduled_job_gets_an_exit_code_and_junit(look, csv, error, code, element):
    assert look(csv("day.csv", tickets(2_000, error)), "--gate", "--junit", "out.xml").code == code
    assert ElementTree.parse("out.xml").find(".//testcase[@name='monitor']")[0].tag == element


def test_a_saved_look_is_shown_with_another_margin_and_no_other_alpha(look, run, csv):
    look(csv("day.csv", tickets(2_000, 0.048)))
    assert run("show", "--gate", "--margin", 0.03).code == 0
    assert "--alpha cannot apply to a run of monitor" in run("show", "--alpha", 0.2).err


def test_prometheus_gets_each_claim_with_its_labels_escaped(look, csv, tmp_path):
    rows = tickets(1_000, 0.3).with_columns(region=pl.lit('a "b" \\ c'))
    found = look(csv("day.csv", rows), "--by", "region", "--prometheus", "m.prom")
    text, name = (tmp_path / "m.prom").read_text(), found["watch"]["details"]["name"]
    assert f'trueplumb_monitor_alarm{{watch="{name}"}} 1\n' in text
    assert (
        f'_claim_limit{{watch="{name}",claim="error",by="region",slice="a \\"b\\" \\\\ c"}} 0.05\n'
        in text
    )
    assert text.count("# TYPE trueplumb_monitor_claim_alarm gauge\n") == 1
    assert "(replaced)" in look("--prometheus", "m.prom").err
    assert "is not a file of metrics" in look("--prometheus", "day.csv").err


def test_the_output_of_apply_is_a_log(look, run, csv):
    plain = look(csv("day.csv", tickets(500)), "--no-save")
    run("apply", "policy.json", "day.csv", "--out", "decided.parquet")
    assert look("decided.parquet")["error"] == plain["error"]


def test_nested_records_are_read_by_their_paths(look, csv, write):
    rows = tickets(500)
    records = [
        {
            "request": {"key": f"k{r['id']}"},
            "result": {"predicted": r["predicted"], "confidence": r["confidence"]},
            "label": r["label"],
        }
        for r in rows.to_dicts()
    ]
    plain = look(csv("day.csv", rows), "--no-save")
    assert look(write("day.jsonl", records), "--id", "request.key")["error"] == plain["error"]


@pytest.mark.parametrize(
    ("name", "accuracy"),
    [
        ("logs/lm-eval-mathqa.jsonl", 0.125),
        ("predictions/shisa_de1_hard_first17.jsonl", None),
        ("predictions/snacks.csv", None),
        ("logs/nfl_games.csv", None),
        ("predictions/cifar10_wideresnet.npz", None),
    ],
)
def test_real_layouts_give_the_accuracy_that_calibration_does(run, data, name, accuracy):
    accuracy = (
        accuracy
        or run("calibration", data / name, "--json", "--no-save", "--no-recalibrate")["accuracy"][
            "value"
        ]
    )
    found = run("monitor", data / name, "--max-error", 0.5, "--json", "--no-save")
    assert found["error"]["value"] == pytest.approx(1 - accuracy)


def test_a_broken_line_counts_once_and_against_a_pass(look, write):
    lines = tickets(400, 0).write_csv().splitlines()
    lines[100] += ",too,many"
    for _ in range(2):
        found = look(write("day.csv", "\n".join(lines)))
        assert (found["monitor"]["n"], found["error"]["details"]["unusable"]) == (400, 1)
    assert "First, line 101: it has 6 cells" in look("day.csv", "--strict").err


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, [], "There is no watch of this policy yet"),
        ("id,text,label\n1,hello there you,a\n", [], "no probabilities were found"),
        (
            "confidence,label\n0.9,a\n0.95,b\n",
            [],
            "Name the log's column of answers with --predicted",
        ),
        ("confidence,correct\n0.9,1\n", ["--by", "region"], 'there is no column "region"'),
        ("confidence,correct,at\n0.9,1,noon\n", ["--time", "at"], '"at" holds no times'),
        ("confidence,correct,w\n0.9,1,-1\n", ["--weight", "w"], "on line 2, is no weight"),
    ],
)
def test_bad_input_gets_a_message(look, write, content, flags, message):
    refused = look(*([write("day.csv", content)] if content else []), *flags)
    assert refused.code in (1, 2)
    assert message in refused.err


def test_the_page_takes_a_days_log_and_draws_the_timeline(serve, tab):  # noqa: F811
    site = serve()
    policy = site.upload("policy.json", policy_with().to_json())
    order = {
        "instrument": "monitor",
        "policy": policy,
        "file": site.upload("a.csv", tickets(900).write_csv()),
    }
    assert "true labels in" in site.http.post("/api/page/preview", json=order).json()["read_as"]
    assert not (site.results / "monitor").exists()
    assert site.http.post("/api/runs", json=order | {"state": "/tmp"}).status_code == 422
    site.start(**order)

    page = tab(f"{site.url}/#/start/monitor")
    drop(page, "b.csv", tickets(400, 0.3, 900).write_csv())
    content = {
        "name": "policy.json",
        "mimeType": "application/json",
        "buffer": policy_with().to_json().encode(),
    }
    page.get_by_label("Policy", exact=True).set_input_files(content)
    run_button(page).click()
    expect(page.locator(".verdicts")).to_contain_text("Alarm: ")
    expect(page.locator(".verdicts")).to_contain_text("1,300 rows, 400 of them new")
    expect(page.locator(".timeline").first).to_contain_text("The alarm")
    assert json.loads(site.http.get("/api/runs").content)["runs"][-1]["verdict"] == "FAILS"
