"""The real SDK, against a loopback server that runs each job in a folder of its own."""

import base64
import json
import os
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.refactor.parts import bundle_of, save
from trueplumb.refactor.sandbox.lab import Harness, Lab, Version
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.source.program import Program

HOME, KEY = "/trueplumb", "not-a-real-key"


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        url, kept = urlsplit(self.path), self.server.kept
        name = url.path.split("/")[-1]
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.reply({"error": f"{self.headers['Authorization']} is unknown"}, 403)
        elif "/files/" in url.path:
            self.reply({"error": "none"}, 404)
        else:
            self.reply(kept.get(name, {"uuid": self.server.plain}))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        made = self.operation(json.loads(body)) if self.path.endswith("instances") else body
        self.reply({"uuid": self.keep(made), "sha256": ""})

    def operation(self, asked):
        from contree_sdk._internals.models.instance import ProcessResources, ProcessState

        kept, folder = self.server.kept, str(self.server.folder / uuid4().hex)
        files = kept.get(asked["image"], {}) | {
            p: kept[f["uuid"]] for p, f in asked["files"].items()
        }
        save(folder, {p.removeprefix(f"{HOME}/"): own for p, own in files.items()})
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        out = subprocess.run(
            asked["command"].replace(HOME, folder),
            shell=True,
            input=base64.b64decode(asked["stdin"]["value"]).replace(HOME.encode(), folder.encode()),
            stdout=subprocess.PIPE,
            env=asked["env"] | {"PATH": path},
            check=True,
        ).stdout
        result = {"resources": ProcessResources, "state": ProcessState}
        result = {name: {f.name: 0 for f in fields(kind)} for name, kind in result.items()}
        most = min(asked["truncate_output_at"], self.server.most_output)
        stdout = {"value": base64.b64encode(out[:most]).decode(), "truncated": len(out) > most}
        result |= {"stdout": stdout, "stderr": {"value": ""}}
        image = None if asked["disposable"] else self.keep(files)
        self.server.images.append(image)
        done = {"kind": "instance", "status": "SUCCESS", "duration": 0}
        return done | {
            "metadata": asked | {"result": result},
            "result": {"image": image, "tag": None},
        }

    def keep(self, thing):
        self.server.kept[name := str(uuid4())] = thing
        return name

    def reply(self, content, status=200):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def nebius(refactor, tmp_path, monkeypatch):
    # The SDK uploads every file at once, and a full queue resets a connection.
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 256)
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.kept, server.plain, server.folder = {}, str(uuid4()), tmp_path / "service"
        server.images, server.most_output = [], 10 * 2**20
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("CONTREE_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NEBIUS_PROJECT_ID", "project")

        def nebius(key):
            monkeypatch.setenv("NEBIUS_API_KEY", key)
            return refactor("def f(): return 1\n", "def f(): return 2\n", "--sandbox=nebius")

        nebius.server = server
        yield nebius
        server.shutdown()


def test_a_drift_is_found_through_the_sdk_and_no_image_is_left(nebius):
    result = nebius(KEY)
    assert result["refactor"]["details"]["witness"] == "f()"
    assert "nebius" in result["survey"]["details"]["isolation"]
    assert "never been run against the service" in result["survey"]["text"]
    assert not any(KEY.encode() in path.read_bytes() for path in bundle_of().rglob("*.*"))
    assert set(nebius.server.images) == {None}


@pytest.mark.usefixtures("nebius")
def test_a_tests_call_is_made_there_too(monkeypatch):
    monkeypatch.setenv("NEBIUS_API_KEY", KEY)
    program = Program({"fee.py": b"def fee(days): return 2 * len(days)"}, ["."])
    version = Version(program, "original", ["fee"])
    with closing(Lab(NebiusSandbox(None), {}, lambda: None)) as lab:
        lab.suites.tests = {"test_it.py": b"from fee import fee\ndef test_it(): fee({1: 2}.keys())"}
        lab.suites.modules = {"fee.py": "fee"}
        step = "see.test('test_it.py::test_it', 'fee.py:fee', 1)"
        (result,) = Harness(lab, version, "fee").run([version], [[step]], seen=True)
    assert result["seen"][0]["returns"] == "2"


def test_a_reply_that_the_service_cut_is_not_read(nebius):
    nebius.server.most_output = 100
    assert "the most that Nebius keeps" in nebius(KEY).err


@pytest.mark.parametrize(
    ("key", "said"), [("", "NEBIUS_API_KEY"), ("wrong-key", "Nebius sandbox failed")]
)
def test_a_missing_or_refused_key_is_named_and_not_shown(nebius, key, said):
    result = nebius(key)
    assert (result.code != 0, said in result.err, "wrong-key" in result.err) == (True, True, False)
