import socket
import threading
import time
import zipfile

import httpx2
import pytest
import uvicorn

from trueplumb.web.app import make_app
from trueplumb.web.jobs import Jobs
from trueplumb.web.server import RECORDINGS
from trueplumb.web.site import Site


class Served:
    """The real application on a loopback port, in a thread so that a test can change its limits."""

    def __init__(self, folder, token=None, **choices):
        (folder / "uploads").mkdir(exist_ok=True)
        self.results, self.token, self.port = folder / "results", token, 0
        self.site = Site(results=self.results, uploads=folder / "uploads", **choices)
        self.jobs = Jobs(self.site)
        self.listen()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, timeout=120, trust_env=False)

    def listen(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        app = make_app(
            self.site, self.jobs, "127.0.0.1", self.token, lambda: self.server.should_exit
        )
        self.server = uvicorn.Server(
            uvicorn.Config(app, log_config=None, lifespan="off", ws="none")
        )
        self.thread = threading.Thread(target=self.server.run, args=[[listener]], daemon=True)
        self.thread.start()

    def hang_up(self):
        self.server.should_exit = True
        self.thread.join()

    def upload(self, name, content):
        answer = self.http.post("/api/files", params={"name": name}, content=content)
        assert answer.status_code == 201, answer.text
        return answer.json()["file"]

    def start(self, **order):
        answer = self.http.post("/api/runs", json=order)
        assert answer.status_code == 201, answer.text
        return answer.json()["run"]

    def runs(self):
        return self.http.get("/api/runs").json()["runs"]

    def findings(self, run):
        return self.http.get(f"/api/runs/{run}/files/findings.json").json()["findings"]

    def with_recordings(self):
        with zipfile.ZipFile(RECORDINGS) as recordings:
            recordings.extractall(self.results)
        self.recorded = {run["instrument"]: run["run"] for run in self.runs()}
        return self


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    started = []

    def serve(**choices):
        started.append(Served(tmp_path, **choices))
        return started[-1]

    yield serve
    for served in started:
        served.jobs.close()
        served.hang_up()


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def recorded(site):
    return site.with_recordings()


@pytest.fixture
def gate(server):
    """Let the scripted server answer only so many requests, until more are let through."""

    class Gate:
        open_to = 0

        def __call__(self, seen):
            while seen.number >= self.open_to:
                time.sleep(0.02)

    server.script = gate = Gate()
    yield gate
    gate.open_to = 10**9


@pytest.fixture
def tab(browser):
    """Open tabs. Any script error, and any request to another place, fails the test."""
    faults, contexts = [], []

    def tab(url, **options):
        contexts.append(browser.new_context(**{"reduced_motion": "reduce"} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        own = ("http://127.0.0.1:", "file:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(url)
        return page

    yield tab
    for context in contexts:
        context.close()
    assert not faults
