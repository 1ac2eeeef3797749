import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tests import real_parts
from tests.real_parts import lacking
from tests.scripted import ScriptedServer, entries, tickets
from trueplumb.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def one_thread_a_worker():
    import scipy.optimize  # noqa: F401 - loads its own BLAS, which the limit must reach
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


@pytest.fixture(scope="session", autouse=True)
def own_record_of_consent(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        lacking("the public data sets are not beside the checkout, in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def minilm():
    from trueplumb.errors import ModelUnavailableError
    from trueplumb.models.local.encoder import Encoder

    try:
        return Encoder(print)
    except ModelUnavailableError as error:
        lacking(str(error))


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        lacking("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def findings(self):
        assert self.code == 0, self.err
        return json.loads(self.out)["findings"]

    def anyway(self, id_):
        """Return a finding of a run that stopped."""
        return next(finding for finding in json.loads(self.out)["findings"] if finding["id"] == id_)

    def all(self, id_):
        return [finding for finding in self.findings if finding["id"] == id_]

    def __getitem__(self, id_):
        return next(finding for finding in self.findings if finding["id"] == id_)

    @property
    def words(self):
        return " ".join(self.out.split())


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


def saved(path, content):
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def write(tmp_path):
    """Save text, bytes, or a list of records as JSON Lines."""
    return lambda name, content: saved(tmp_path / name, content)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Save likewise for a property test, which cannot take a folder a test. Gives a string."""
    folder = tmp_path_factory.mktemp("files")
    return lambda name, content: str(saved(folder / name, content))


@pytest.fixture
def measure_file(run, write):
    """Save a file and measure it, as JSON and without a bundle."""

    def measure_file(content, *flags, name="rows.csv"):
        if isinstance(content, list) and name == "rows.csv":
            name = "rows.jsonl"
        path = content if isinstance(content, Path) else write(name, content)
        return run("calibration", path, "--json", "--no-save", *flags)

    return measure_file


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    """Keep a developer's own keys and addresses out of every test."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_DEFAULT_MODEL")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def ask(run, write, server):
    """Put some tickets to a model at the scripted server, as JSON."""

    def ask(model, *flags, rows=12):
        file = write("tickets.csv", tickets(rows)) if isinstance(rows, int) else rows
        return run(
            "calibration", file, "--model", model, "--base-url", server.url, "--json", *flags
        )

    return ask


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("trueplumb.engine.retries.backoff", lambda _: 0.01)


@pytest.fixture
def ledger(tmp_path):
    """Read the latest run's entries of one kind."""
    return lambda kind: entries(max(tmp_path.glob("results/2*")), kind)


@pytest.fixture(scope="session")
def checkpoint():
    """Download a checkpoint, and return the name that trueplumb knows it by."""

    def checkpoint(repository):
        try:
            real_parts.download(repository)
        except Exception as error:
            lacking(f"{repository} cannot be downloaded: {error}")
        return f"hf:{repository}"

    return checkpoint


@pytest.fixture(scope="session")
def llama(checkpoint):
    if real_parts.llama_server_path() is None:
        lacking("llama.cpp's llama-server is not on the PATH")
    checkpoint(real_parts.SMOL)
    with real_parts.llama_server() as url:
        yield f"{url}/v1"
