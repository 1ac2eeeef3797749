"""Real processes that are killed, interrupted or run out of disk, here and on a real cluster."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import psutil
import pytest

from tests.real_parts import SMOL
from tests.scripted import entries, lasting, tickets, unsealed


def until(condition, process=None):
    deadline = time.monotonic() + 240
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*args, **more):
        command = [sys.executable, "-m", "trueplumb", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = os.environ | {"OMP_NUM_THREADS": "1"}
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path, env=env, start_new_session=True, **pipes, **more
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def job(server, write):
    server.delay = 0.05
    return [
        "calibration",
        write("t.csv", tickets(150)),
        "--model",
        "typesafe:jev",
        "--base-url",
        server.url,
        "--json",
    ]


def bought(server):
    return Counter(str(seen.ticket + 2) for seen in server.seen)


def test_kill_9_loses_no_recorded_answer_and_buys_none_twice(server, job, start, run, ledger):
    process, recorded = start(*job, "--no-cache"), set()
    for sent in (30, 70, 110):
        until(lambda sent=sent: len(server.seen) >= sent, process)
        process.kill()
        process.wait()
        assert recorded <= (recorded := {entry["request"] for entry in ledger("answer")})
        time.sleep(0.2)
        before = bought(server)
        assert "trueplumb resume" in run("show").err
        process = start("resume", "--json")
    resumed = json.loads(process.communicate()[0])["findings"]
    assert all(bought(server)[request] == before[request] for request in recorded)
    assert Counter(entry["request"] for entry in ledger("answer")) == dict.fromkeys(
        bought(server), 1
    )
    assert lasting(resumed) == lasting(run(*job, "--no-save").findings)
    assert run("verify").code == 0


@pytest.mark.parametrize("flags", [[], ["--cluster", "local"]], ids=["here", "cluster"])
def test_ctrl_c_waits_for_the_open_requests_and_keeps_others_out(
    server, job, start, run, ledger, flags
):
    server.delay = 0.5
    process = start(*job, *flags)
    until(lambda: len(server.seen) >= 9, process)
    assert "another process" in run("resume").err
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == ({"127.0.0.1"} if flags else set())
    os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate()
    assert (process.returncode, out, "Traceback" in err) == (130, "", False)
    assert "trueplumb resume" in err
    assert len(ledger("answer")) == len(server.seen) < 150


def test_a_full_disk_stops_the_run_and_loses_no_recorded_answer(server, job, start, run, ledger):
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
    process = start(*job, "--no-cache", preexec_fn=full)
    _, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (1, False)
    assert "cannot be written" in err
    assert "trueplumb resume" in err
    recorded = [entry["request"] for entry in ledger("answer")]
    assert 10 < len(recorded) < 150
    resumed = run("resume", "--json")
    assert {bought(server)[request] for request in recorded} == {1}
    assert lasting(resumed.findings) == lasting(run(*job, "--no-save").findings)


def test_resume_keeps_the_rows_and_can_leave_the_bundle_as_it_is(run, write, tmp_path):
    whole = run(
        "calibration", write("t.csv", tickets(30)), "--model", "mock", "--seed", 3, "--json"
    )
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(path.parent)
    path.write_bytes(cut := path.read_bytes()[:-900])
    assert run("resume", "--seed", 4).code == run("resume", "--limit", 5).code == 2
    assert run("resume", "--dry-run", "--json")["estimate"]["n"] == 30 - len(
        entries(path.parent, "answer")
    )
    assert run("resume", "--no-save", "--json").findings == whole.findings
    assert path.read_bytes() == cut
    assert run("resume", "--seed", 3, "--json").out == whole.out


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    quiet = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", silence_logs=50, **quiet
    ) as cluster:
        yield cluster


def test_a_worker_that_dies_costs_only_its_open_requests(server, job, start, run, ledger, cluster):
    server.delay = 0.2
    process = start(*job, "--cluster", cluster.scheduler_address, "--concurrency", 8)
    until(lambda: len(server.seen) >= 44, process)
    os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
    out, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (0, False), err
    assert "is gone" in err
    # Nothing was sent without a reservation, as it would be if Dask ran a lost task again.
    assert 150 <= len(server.seen) <= len(ledger("reservation")) <= 158
    assert len(ledger("retry")) == len(ledger("reservation")) - 150 > 0
    assert len(ledger("answer")) == 150
    server.delay = 0
    assert lasting(json.loads(out)["findings"]) == lasting(run(*job, "--no-save").findings)


def test_a_task_that_never_runs_is_given_up(server, cluster, monkeypatch):
    from distributed import Client, Event

    from trueplumb.engine.cluster import Cluster
    from trueplumb.models.protocol import Endpoint

    monkeypatch.setattr("trueplumb.engine.cluster._PATIENCE_SECONDS", 2.0)
    with Client(cluster) as other, closing(Cluster(cluster.scheduler_address, print)) as workers:
        workers.connect("m", Endpoint(server.url, timeout=0.1))
        free = Event(client=other)
        hogs = [
            other.submit(Event.wait, free, 60, workers=[address], pure=False, priority=9)
            for address in other.nthreads()
        ]
        while not all(other.call_stack().get(address) for address in other.nthreads()):
            time.sleep(0.02)
        workers.submit(7, "m", b"{}")
        found = next(filter(None, (workers.collect(0.1) for _ in range(3000))), None)
        free.set()
        assert all(other.gather(hogs))
    assert found == [(7, None)]


def test_a_cluster_has_one_budget(server, job, run, cluster):
    job[3] = "openai:gpt-6-sol"
    result = run(
        *job, "--cluster", cluster.scheduler_address, "--max-cost-usd", 0.01, "--concurrency", 32
    )
    assert "Stopped at the ceiling" in result.err
    assert 0.006 < result.anyway("spend")["value"] <= 0.01
    assert result.anyway("spend")["n"] == len(server.seen)


def test_a_local_model_runs_on_the_workers_and_outlives_one(run, write, tmp_path, cluster):
    code = f"""
import os, pathlib
def model(text):
    folder = pathlib.Path({str(tmp_path)!r})
    if text == "ticket 7" and not list(folder.glob("died")):
        (folder / "died").touch()
        os._exit(1)
    (folder / f"pid-{{os.getpid()}}").touch()
    return [0.5, 0.3, 0.2]
"""
    name = f"python:{write('slow.py', code)}:model"
    result = run(
        "calibration",
        write("t.csv", tickets(30)),
        "--model",
        name,
        "--cluster",
        cluster.scheduler_address,
        "--json",
    )
    assert (result["answered"]["value"], (tmp_path / "died").exists()) == (1, True)
    assert len(list(tmp_path.glob("pid-*"))) > 1
    assert not (tmp_path / f"pid-{os.getpid()}").exists()


@pytest.mark.usefixtures("minilm")
def test_the_demo_gives_the_same_findings_on_a_local_cluster(run, start):
    out, err = start("demo", "--cluster", "local", "--json", "--no-save").communicate()
    assert err == "Asking the embedded model (MiniLM, taught by 178 examples): 300 requests.\n"
    there = {f["id"]: f["value"] for f in lasting(json.loads(out)["findings"])}
    assert there == pytest.approx(
        {f["id"]: f["value"] for f in lasting(run("demo", "--json").findings)}, abs=1e-5
    )


@pytest.mark.xdist_group("checkpoints")
@pytest.mark.usefixtures("minilm")
def test_banking77_goes_through_three_real_models_across_a_kill(
    data, checkpoint, llama, start, run, tmp_path
):
    models = ["embedded", f"{checkpoint(SMOL)},device=cpu", f"openai:smol,top=100,base_url={llama}"]
    job = [
        "calibration",
        data / "labelled" / "banking77-test.csv",
        "--limit",
        4,
        "--concurrency",
        1,
        "--json",
    ]
    process = start(*job, *(f"--model={model}" for model in models))
    until(lambda: sum(len(entries(b, "answer")) for b in tmp_path.glob("results/2*")) >= 9, process)
    process.kill()
    process.wait()
    result = run("resume", "--json")
    (bundle,) = tmp_path.glob("results/2*")
    assert set(Counter((e["model"], e["request"]) for e in entries(bundle, "answer")).values()) == {
        1
    }
    assert [f["details"]["counts"]["missing"] for f in result.all("answered")] == [0, 0, 0]
    assert len({(f["scope"]["a"], f["scope"]["b"]) for f in result.all("difference")}) == 3
    assert run("verify").code == 0


def test_a_workers_message_is_spelled_for_its_reader(write, cluster):
    from trueplumb.engine.cluster import Cluster
    from trueplumb.errors import UsageError
    from trueplumb.models.protocol import Material, Spec
    from trueplumb.spelling import spelled_for

    code = "from trueplumb.errors import UsageError\nfrom trueplumb.spelling import named\nraise UsageError(named('device', 'cpu'))"
    spec = Spec(name="m", provider="python", target=f"{write('refuses.py', code)}:model")
    with (
        closing(Cluster(cluster.scheduler_address, print)) as workers,
        spelled_for("library"),
        pytest.raises(UsageError, match='device="cpu"'),
    ):
        workers.load(spec, Material(), {})
