"""Each means of isolation, against code that strays to this test's own files and server."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.real_parts import lacking
from tests.refactor.parts import FEE, SOUND, save
from trueplumb.refactor.sandbox.lab import Harness, Lab, Version
from trueplumb.refactor.sandbox.local import LocalSandbox, is_isolated
from trueplumb.refactor.source.program import Program

STRAYING = """\
import os, socket, subprocess, sys

def read(path): return open(path).read()
def write(path): return open(path, "w").write("x")
def connect(port): socket.create_connection(("127.0.0.1", port), 1)
def start(): subprocess.run([sys.executable, "-c", ""])
def environment(): return sorted(os.environ.values())
def hog(): return len(bytearray(3 << 30))
def flood():
    while True: print("x" * 999)
def count(calls=[]): calls.append(1); return len(calls)
"""
VERSION = Version(Program({"straying.py": STRAYING.encode()}, ["."]), "original", ["straying"])


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def lab(request, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "not-for-the-sandbox")
    if request.param == "landlock":
        monkeypatch.setattr(shutil, "which", lambda _: None)
    lab = Lab(LocalSandbox(None, confined=request.param != "none"), {}, lambda: None)
    lab.add(VERSION.folder, VERSION.program.files)
    try:
        if request.param not in [*lab.checkpoint().means(), "none"]:
            lacking(f"{request.param} does not work on this machine")
        yield lab
    finally:
        lab.close()


def test_the_code_is_kept_in(lab, tmp_path):
    harness = Harness(lab, VERSION, "straying")

    def did(call):
        return harness.run([VERSION], [[f"see(m.{call})"]], seen=True)[0]["seen"][0]

    def is_stopped(call):
        """A watched call is stopped in Python, so this one goes straight to the means."""
        probe = [f"{{'returns': repr(m.{call})}}"]
        return "returns" not in harness.run([VERSION], [probe], seen=True)[0]["seen"][0]

    own = tmp_path / "own.txt"
    own.write_text("mine")
    assert did("write, 'scratch.txt'")["returns"] == "1"
    assert "raises" in did(f"write, {str(own)!r}")
    assert own.read_text() == "mine"
    assert ("raises" in did(f"read, {str(own)!r}")) == is_isolated(lab.checkpoint().means())
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert is_stopped(f"connect({server.getsockname()[1]})")
    assert (is_stopped("start()"), is_stopped("environment()")) == (True, False)
    assert "not-for-the-sandbox" not in did("environment")["returns"]
    assert did("hog") == {"raises": "MemoryError"}
    assert "megabyte" in did("flood")["ends"]
    assert did("count")["returns"] == did("count")["returns"] == "1"


def test_a_rewrite_can_read_the_compiled_code_but_not_change_it(lab):
    compiled = Path(lab.sandbox._compiled)
    kept = sorted(compiled.iterdir())
    rewrite = Version(VERSION.program, "candidate", VERSION.modules)
    lab.add(rewrite.folder, rewrite.program.files)
    probes = [[f"see(m.write, {str(path)!r})"] for path in (compiled / "new", *kept[:1])]
    results = Harness(lab, VERSION, "straying").run([rewrite], probes, seen=True)
    assert all("raises" in own["seen"][0] for own in results)
    assert sorted(compiled.iterdir()) == kept


def test_a_wait_can_be_given_up_and_the_next_job_gets_its_own_answer(lab):
    harness, checks = Harness(lab, VERSION, "straying"), iter(range(2))
    lab.checkpoint().heed = lambda: next(checks)
    with pytest.raises(StopIteration):
        harness.run([VERSION], [["see(sum, range(10**12))"]], limit=0.5)
    lab.checkpoint().heed = lambda: None
    assert harness.run([VERSION], [["see(m.count)"]], seen=True)[0]["seen"] == [{"returns": "1"}]


def test_a_probe_that_closes_a_standard_stream_does_so_for_itself_alone(lab):
    harness = Harness(lab, VERSION, "straying")
    (result,) = harness.run([VERSION, VERSION], [["see(m.os.close, 1)"]])
    assert not result["differs"]


def test_with_no_isolation_a_models_code_needs_the_flag(run, server, monkeypatch):
    monkeypatch.setattr("trueplumb.refactor.sandbox.local._Process.means", lambda _: [])
    save(".", {"fee.py": FEE})
    result = run("refactor", "fee.py", f"--propose=openai:m,base_url={server.url}")
    assert (result.code, server.seen) == (2, [])
    assert "--sandbox none" in " ".join(result.err.split())


AS_ON_WINDOWS = """\
import os, signal, sys
for name in ("resource", "fcntl"):
    sys.modules[name] = None
del os.fork, os.register_at_fork, os.killpg, signal.SIGKILL, signal.SIGALRM, signal.setitimer
from trueplumb import refactor
from trueplumb.errors import UsageError
try:
    refactor.measure("old.py", "new.py")
except UsageError as error:
    print(error)
"""


def test_a_system_that_cannot_fork_is_told_what_to_do(tmp_path):
    save(tmp_path, {"old.py": FEE, "new.py": SOUND})
    said = subprocess.check_output([sys.executable, "-c", AS_ON_WINDOWS], cwd=tmp_path, text=True)
    assert "WSL" in said
