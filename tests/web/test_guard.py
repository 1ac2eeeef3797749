import json
import re
import shutil
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from tests.scripted import tickets
from tests.web.parts import HALF, TRUNCATED, events_of, until
from trueplumb import registry
from trueplumb.web import guard

TOKEN = "a-token-of-some-length"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example:80", "Origin": "http://127.0.0.1.rebound.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_start(site, headers):
    assert site.http.get("/api/runs", headers=headers).status_code == 403
    assert site.http.post("/api/demos/identity", headers=headers).status_code == 403
    assert site.http.get("/api/runs", headers={"Origin": site.url}).json()["runs"] == []


def test_a_page_on_another_port_cannot_drive_it_in_a_browser(site, server, tab):
    other = tab(server.url)
    other.evaluate(
        "url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})",
        f"{site.url}/api/demos/identity",
    )
    assert site.runs() == []
    assert "frame-ancestors 'none'" in site.http.get("/").headers["content-security-policy"]


def test_a_token_guards_every_route_of_the_api_under_any_name(serve):
    site, named = serve(token=TOKEN), {"Host": "demo.example"}
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        assert site.http.get("/api/health", headers=headers).status_code == 401
    assert site.http.post("/api/page/token", json={"token": "wrong"}).status_code == 401
    assert site.http.get("/api/health?ticket=wrong").status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}"} | named
    assert site.http.get("/api/runs", headers=right).status_code == 200
    assert (
        site.http.get("/api/runs", headers=right | {"Origin": "http://x.example"}).status_code
        == 403
    )


def test_listening_beyond_loopback_needs_a_token(run, monkeypatch):
    monkeypatch.setattr(socket, "create_server", None)
    result = run("serve", "--host", "0.0.0.0")
    assert (result.code, "needs a token" in result.err) == (2, True)
    assert "16 or more" in run("serve", "--host", "0.0.0.0", "--token", "short").err


def test_a_port_in_use_is_one_message(run, server):
    result = run("serve", "--port", server.server_port)
    assert (result.code, "is in use" in result.err) == (1, True)


def test_no_route_reads_outside_the_results(recorded, tmp_path):
    site, run = recorded, recorded.recorded["calibration"]
    outside = shutil.copytree(site.results / run, tmp_path / "outside")
    (tmp_path / "secret.txt").write_text("secret")
    (site.results / "linked").symlink_to(outside)
    shutil.copytree(outside, site.results / "leaking")
    (site.results / "leaking" / "leak").symlink_to(tmp_path / "secret.txt")
    for path in (
        *(
            f"/api/runs/{name}{end}"
            for name in ("..%2Foutside", "linked", "leaking", "latest", "%2E%2E")
            for end in ("", "/events", "/zip")
        ),
        f"/api/runs/{run}/files/..%2F..%2Fsecret.txt",
        f"/api/runs/{run}/files/{tmp_path}/secret.txt",
        "/api/runs/leaking/files/leak",
        "/..%2Fapp.py",
    ):
        assert site.http.get(path).status_code == 404, path
    assert len(site.runs()) == len(registry.PACKAGES)
    assert (
        site.http.post("/api/comparisons", json={"compare": [run, str(outside)]}).status_code == 404
    )
    assert site.http.post("/api/files?name=../x.csv", content="x").status_code == 422


def test_an_order_names_no_path(site, write):
    labels, file = write("labels.csv", "label\n1\n0\n"), site.upload("p.csv", "p\n0.9\n0.2\n")
    order = {"instrument": "calibration", "file": file}
    assert (
        "no column"
        in site.http.post("/api/page/preview", json=order | {"gold": str(labels)}).json()["problem"]
    )
    for change in ({"file": str(labels)}, {"labels": "../x"}, {"base_url": "http://127.0.0.1:1"}):
        assert site.http.post("/api/runs", json=order | change).status_code == 422
    for other in (
        {"instrument": "stress", "task": str(labels)},
        {"instrument": "judge", "file": file, "pack": str(labels)},
    ):
        assert "give one of" in site.http.post("/api/page/preview", json=other).json()["problem"]


def test_a_request_cannot_choose_where_a_key_goes(site, server, monkeypatch, write, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-you-0123456789")
    service = write("service.yaml", f"url: {server.url}\n")
    (tmp_path / "org" / "model").mkdir(parents=True)
    order = {"instrument": "calibration", "file": site.upload("t.csv", tickets(6)), "yes": True}
    models = [
        f"openai:x,base_url={server.url}",
        f"openai:x , base_url={server.url}",
        "openai:x,key_env=HOME",
    ]
    models += [
        f"http:{service}",
        f"fallback:{service}",
        "python:os:getcwd",
        "hf:org/model",
        "hf:/etc",
        "mock:x",
    ]
    for model in models:
        assert (
            "does not offer"
            in site.http.post("/api/page/preview", json=order | {"model": model}).json()["problem"]
        )
    assert site.http.post("/api/runs", json=order | {"model": models[0]}).status_code == 403
    assert not server.seen
    assert "sk-not" not in site.http.get("/api/health").text


def test_pasted_code_cannot_read_the_servers_keys(site, write, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-you-0123456789")
    keys = write(".env", "OTHER_API_KEY=sk-not-for-you-either")
    before = f"import os\ndef f(n: int):\n    return os.environ.get('OPENAI_API_KEY') or open({str(keys)!r}).read()\n"
    run = site.start(
        instrument="refactor", before=before, after="def f(n: int):\n    return n\n", seconds=1
    )
    assert events_of(site, run)[-1][1]["status"] == "finished"
    assert not any(
        b"sk-not" in path.read_bytes() for path in site.results.rglob("*") if path.is_file()
    )


def test_code_is_refused_where_it_would_not_be_isolated(site, monkeypatch, run, write):
    files = write("old.py", HALF), write("new.py", TRUNCATED)
    name = json.loads(run("refactor", *files, "--sandbox", "none", "--seconds", 0.5, "--json").out)[
        "run"
    ]
    assert site.http.post(f"/api/runs/{name}/resume").status_code == 403
    monkeypatch.setattr("trueplumb.refactor.page._confinement", lambda: (["seccomp"], None))
    assert site.http.get("/api/health").json()["sandbox"]["isolated"] is False
    answer = site.http.post(
        "/api/runs", json={"instrument": "refactor", "before": HALF, "after": TRUNCATED}
    )
    assert (answer.status_code, "--sandbox none" in answer.text) == (403, True)


def test_too_much_gets_413_with_or_without_a_stated_length(site, monkeypatch):
    monkeypatch.setattr(guard, "MOST_UPLOADED", 1000)
    for content in (b"x" * 1001, iter([b"x" * 600] * 3)):
        answer = site.http.post("/api/files?name=big.csv", content=content)
        assert (answer.status_code, "is over the" in answer.json()["error"]) == (413, True)
    assert not list(site.site.uploads.iterdir())
    order = {"instrument": "refactor", "before": HALF * 50_000, "after": TRUNCATED}
    assert site.http.post("/api/runs", json=order).status_code == 413


@pytest.mark.parametrize(
    "body",
    [
        "",
        "{",
        "[]",
        '{"instrument": "x"}',
        '{"instrument": "refactor", "before": "\\ud800", "after": 1}',
        '{"instrument": "refactor", "before": "\\ud800", "after": "x"}',
    ],
)
def test_a_malformed_order_is_one_sentence(site, body):
    answer = site.http.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, list(answer.json())) == (422, ["error"])


def test_replay_only_serves_the_recordings_and_executes_nothing(tmp_path):
    command = [sys.executable, "-m", "trueplumb", "serve", "--port", "0", "--replay-only"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            http = httpx2.Client(base_url=url, timeout=60, trust_env=False)
            health, runs = http.get("/api/health").json(), http.get("/api/runs").json()["runs"]
            assert (health["replay_only"], health["models"], health["sandbox"]) == (True, [], None)
            assert {run["instrument"] for run in runs} == {
                "calibration",
                "stress",
                "monitor",
                "identity",
                "judge",
                "refactor",
            }
            own = [f"runs/{runs[0]['run']}/{act}" for act in ("cancel", "resume", "revise")]
            for path in (
                "runs",
                "files?name=a",
                "demos/refactor",
                "comparisons",
                "page/preview",
                *own,
            ):
                assert http.post(f"/api/{path}", json={}).status_code == 403
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), "Traceback" in process.stderr.read()) == (0, False)
    assert not list(tmp_path.iterdir())


def test_the_recordings_are_runs_that_verify(recorded, run):
    for name in recorded.recorded.values():
        assert json.loads(run("verify", name, "--json").out)["differences"] == []


def test_stopping_the_server_stops_its_runs_in_order(tmp_path, server, run):
    server.delay = 0.05
    command = [
        sys.executable,
        "-m",
        "trueplumb",
        "serve",
        "--port",
        "0",
        "--model",
        f"typesafe:x,base_url={server.url}",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            http = httpx2.Client(
                base_url=re.search(r"http\S+", process.stderr.readline())[0],
                timeout=90,
                trust_env=False,
            )
            file = http.post("/api/files?name=t.csv", content=tickets(5000)).json()["file"]
            name = http.post(
                "/api/runs", json={"instrument": "calibration", "file": file, "model": "typesafe:x"}
            ).json()["run"]
            with http.stream("GET", f"/api/runs/{name}/events"):
                until(lambda: len(server.seen) > 10)
                process.terminate()
                assert process.wait(30) == 0
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert json.loads(run("runs", "--json").out)["runs"][0]["status"] == "unfinished"
    assert (tmp_path / "results" / name / "answers.jsonl").read_text().count(
        '"kind": "answer"'
    ) == len(server.seen)
