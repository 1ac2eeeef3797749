import io
import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.scripted import tickets
from tests.web.parts import HALF, as_csv, events_of, predictions, until
from trueplumb import policy
from trueplumb.web import jobs


def test_an_unknown_run_gets_404_before_any_stream(site):
    answer = site.http.get("/api/runs/2026-01-01_00-00-00Z/events")
    assert (answer.status_code, answer.headers["content-type"]) == (404, "application/json")


def test_a_stream_is_the_ledger_and_goes_on_from_any_event(recorded):
    run = recorded.recorded["calibration"]
    ledger = [
        json.loads(line)
        for line in (recorded.results / run / "answers.jsonl").read_text().splitlines()
    ]
    whole = events_of(recorded, run)
    numbered = [(int(id_), event) for id_, event in whole if "seq" in event]
    assert [(id_, event["kind"]) for id_, event in numbered] == [
        (e["seq"], e["kind"]) for e in ledger
    ]
    assert numbered[-1][1]["answers"][0]["answer"] == ledger[-1]["answers"]["label"]["chosen"]
    assert (whole[0][1]["kind"], whole[-1][1]["kind"]) == ("plan", "end")
    assert events_of(recorded, run, **{"Last-Event-ID": "99"}) == [whole[0], *whole[101:]]
    again = recorded.http.get(f"/api/runs/{run}/events", headers={"Last-Event-ID": whole[-1][0]})
    assert again.status_code == 204
    assert recorded.http.get(f"/api/runs/{run}/events?after=x").status_code == 422


def test_a_damaged_run_streams_what_it_has_and_says_so(recorded):
    run = recorded.recorded["calibration"]
    lines = (recorded.results / run / "answers.jsonl").read_bytes().splitlines(keepends=True)
    (recorded.results / run / "answers.jsonl").write_bytes(
        b"".join([*lines[:5], b"[]\n", lines[6][:20]])
    )
    (recorded.results / run / "findings.json").write_text("{")
    events = [event for _, event in events_of(recorded, run)]
    assert [event["kind"] for event in events[-3:]] == ["answer", "damaged", "end"]
    assert (events[-1]["status"], "is damaged" in events[-1]["error"]) == ("unreadable", True)


def test_three_requests_at_once_start_one_run_with_the_command_lines_findings(site, run, write):
    content = as_csv(*predictions(400))
    order = {"instrument": "calibration", "file": site.upload("p.csv", content), "max_error": 0.2}
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: site.http.post("/api/runs", json=order), range(3)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 201]
    (name,) = {answer.json()["run"] for answer in answers}
    assert [own["run"] for own in site.runs()] == [name]
    own = run(
        "calibration",
        write("p.csv", content),
        "--max-error",
        0.2,
        "--json",
        "--no-save",
        "--save-policy",
        "policy.json",
    )
    assert [f["text"] for f in site.findings(name)] == [f["text"] for f in own.findings]
    assert site.http.get(f"/api/runs/{name}/policy").text == policy.load("policy.json").to_json()
    zipfile.ZipFile(io.BytesIO(site.http.get(f"/api/runs/{name}/zip").content)).extractall("copy")
    assert run("verify", f"copy/{name}").code == 0
    assert (
        site.http.get(f"/api/runs/{name}/files/report.html")
        .headers["content-disposition"]
        .startswith("attachment")
    )


def test_too_many_starts_a_minute_get_429(site, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_A_MINUTE", 1)
    broken = site.http.post(
        "/api/runs", json={"instrument": "refactor", "before": "def f(:", "after": "x"}
    )
    assert (broken.status_code, broken.json()["error"][:19]) == (422, "original.py, line 1")
    answer = site.http.post("/api/demos/identity")
    assert (answer.status_code, 0 < int(answer.headers["retry-after"]) <= 60) == (429, True)


def test_a_run_of_the_command_line_is_listed_followed_and_cancelled(site, server, write):
    server.delay = 0.05
    command = [sys.executable, "-m", "trueplumb", "calibration", write("t.csv", tickets(5000))]
    with subprocess.Popen(
        [*command, "--model", "typesafe:x", "--base-url", server.url], stderr=subprocess.PIPE
    ) as process:
        try:
            (listed,) = until(lambda: server.seen and site.runs())
            assert listed["status"] == "running"
            with ThreadPoolExecutor(1) as pool:
                following = pool.submit(events_of, site, listed["run"])
                until(lambda: len(server.seen) > 40)
                assert site.http.post(f"/api/runs/{listed['run']}/cancel").status_code == 202
            assert process.wait(30) == 130
        finally:
            process.kill()
    events = [event for _, event in following.result()]
    assert sum(event["kind"] == "answer" for event in events) == len(server.seen) < 5000
    assert events[-1]["status"] == "unfinished"
    assert site.http.post(f"/api/runs/{listed['run']}/cancel").status_code == 409


def test_a_worker_that_dies_is_told_of_and_its_run_can_go_on(serve, server, gate):
    site = serve(own_models=[f"typesafe:x,base_url={server.url}"])
    gate.open_to = 10
    run = site.start(
        instrument="calibration", file=site.upload("t.csv", tickets(30)), model="typesafe:x"
    )
    until(lambda: len(server.seen) > 10)
    site.jobs.of(run).process.kill()
    end = events_of(site, run)[-1]
    assert (end[1]["status"], "ended without a word" in end[1]["error"]) == ("unfinished", True)
    gate.open_to = 10**9
    assert site.http.post(f"/api/runs/{run}/resume").status_code == 201
    assert events_of(site, run, **{"Last-Event-ID": end[0]})[-1][1]["status"] == "finished"


@pytest.mark.parametrize("flags", [(), ("--equal-count",), ("--bins", 7)])
def test_thresholds_and_bins_agree_with_a_count_of_the_rows(site, run, write, flags):
    confidence, right = predictions(700, power=1.5)
    confidence = confidence.round(2)
    found = run(
        "calibration",
        write("p.csv", as_csv(confidence, right)),
        "--max-error",
        0.2,
        "--json",
        *flags,
    )
    views = f"/api/page/runs/{json.loads(found.out)['run']}"
    points = site.http.get(
        f"{views}/thresholds?scope=0&escalation_cost=2&error_cost=7&threshold=0.855"
    ).json()["points"]
    for point in points:
        acts = confidence >= (2 if point["threshold"] is None else point["threshold"])
        cost = np.where(acts, 7 * ~right, 2).mean()
        assert (point["acted"], point["errors"]) == (acts.sum(), (acts & ~right).sum())
        assert point["saving"] == pytest.approx(min(2, 7 * (~right).mean()) - cost)
    assert [point["threshold"] for point in points if point["guaranteed"]] == [
        found["threshold"]["value"]
    ]
    assert 0.855 in [point["threshold"] for point in points]
    for at, bin_ in enumerate(found["ece"]["details"]["bins"]):
        rows = site.http.get(f"{views}/rows?scope=0&bin={at}").json()
        assert rows["total"] == bin_["rows"]
        assert all(
            bin_["from"] < confidence[row["line"] - 2] <= bin_["to"] for row in rows["items"]
        )


def test_a_threshold_after_recalibration_is_not_shown_as_guaranteed_on_the_stated_scale(
    site, run, write
):
    file = write("p.csv", as_csv(*predictions(3000, power=3)))
    found = run("calibration", file, "--max-error", 0.2, "--cut-after-map", "--json")
    assert (found["threshold"]["verdict"], found["threshold"]["details"]["after_map"]) == (
        "HOLDS",
        True,
    )
    points = site.http.get(
        f"/api/page/runs/{json.loads(found.out)['run']}/thresholds?scope=0&escalation_cost=1&error_cost=5"
    )
    assert not any(point["guaranteed"] for point in points.json()["points"])


def test_identity_fits_several_references_and_keeps_its_rulings(site, data, run):
    first, second = sorted((data / "archives" / "arena").glob("*.gz"))[:2]
    against = [site.upload(path.name, path.read_bytes()) for path in (first, second)]
    route = first.name.partition("__")[2].removesuffix(".jsonl.gz")
    name = site.start(
        instrument="identity",
        file=site.upload("june.jsonl.gz", second.read_bytes()),
        against=against,
        route=route,
        window="2026-06-01/2026-06-30",
    )
    (ruling,) = site.http.get(f"/api/page/runs/{name}/rulings").json()["rulings"]
    assert (ruling["verdict"], ruling["run"]) == ("SUBSTITUTED", name)
    assert run("identity", "supersede", ruling["id"], "--reason", "a test").code == 0
    later = site.http.get(f"/api/page/runs/{name}/rulings").json()["rulings"]
    assert [own["superseded_by"] for own in later] == [later[1]["id"], None]


def test_a_run_whose_files_changed_says_so_on_every_route(recorded):
    names = recorded.recorded
    (recorded.results / names["calibration"] / "answers.jsonl").unlink()
    for instrument in ("identity", "stress"):
        path = recorded.results / names[instrument] / "findings.json"
        path.write_text(
            json.dumps(
                {"format": 1, "run": None, "findings": [{"id": instrument, "n": 1, "text": ""}]}
            )
        )
    views = "/api/page/runs/{calibration}/".format(**names)
    for path in (
        f"{views}report",
        f"{views}rows?scope=0&bin=0",
        "/api/page/runs/{identity}/rulings",
        "/api/page/runs/{stress}/report",
    ):
        answer = recorded.http.get(path.format(**names))
        assert (answer.status_code, "Restore" in answer.json()["error"]) == (422, True), path


def test_pasted_code_that_leaves_nothing_to_compare_is_refused(site):
    for after, said in (
        (f"# a comment\n{HALF}", "the same code"),
        (HALF.replace("half", "new"), "same name"),
    ):
        answer = site.http.post(
            "/api/runs", json={"instrument": "refactor", "before": HALF, "after": after}
        )
        assert (answer.status_code, said in answer.text) == (422, True)


def test_a_job_that_has_no_run_yet_can_be_given_up(serve, write):
    slow = write("slow.py", "import time\ntime.sleep(600)\n")
    site = serve(own_models=[f"python:{slow}:ask,name=slow"])
    order = {"instrument": "calibration", "file": site.upload("t.csv", tickets(6)), "model": "slow"}
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(site.http.post, "/api/runs", json=order)
        (job,) = until(lambda: site.http.get("/api/runs").json()["starting"])
        site.http.post(f"/api/page/starting/{job['job']}/cancel")
    assert (waiting.result().status_code, site.runs()) == (409, [])
