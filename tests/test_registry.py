"""An instrument is one folder, tests/tiny here, and one line in the registry."""

import inspect
import json
import os
import pkgutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import tiny
from tests.scripted import Reply, unsealed
from tests.web.conftest import serve, tab  # noqa: F401
from tests.web.parts import alert, drop, events_of, run_button
from trueplumb import TrueplumbError, registry
from trueplumb.cli.commands import COMMANDS

LINES = "".join(f"ticket {at}{' you fool' * (at < 4)}\n" for at in range(40))
MODEL = "def rude(text):\n    return 0.9 if 'fool' in text else 0.1\n"
SAID = "4 of 40 lines are rude, against"


@pytest.fixture(autouse=True)
def its_line(monkeypatch, tmp_path):
    """Add the line here, and in the processes that the server starts."""
    monkeypatch.setitem(registry.PACKAGES, "tiny", "tests.tiny")
    (folder := tmp_path / "startup").mkdir()
    line = "from trueplumb.registry import PACKAGES; PACKAGES['tiny'] = 'tests.tiny'"
    (folder / "sitecustomize.py").write_text(line)
    paths = [str(folder), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))


@pytest.fixture
def model(write):
    return f"python:{write('rude.py', MODEL)}:rude,name=rude"


def test_it_gets_a_command_that_gates_shows_and_verifies(run, write, model):
    assert "Count the rude lines" in run("--help").out
    assert "The share that may be rude.  [default: 0.5]" in run("tiny", "--help").out
    file = write("lines.txt", LINES)
    held = run("tiny", file, "--model", model, "--most-rude", 0.3, "--gate")
    assert (held.code, held.words) == (0, f"HOLDS {SAID} --most-rude 0.3.")
    assert run("verify").code == 0
    assert run("show", "--alpha", 0.0001, "--gate").code == 4
    assert run("show", "--most-rude", 0.01, "--gate").code == 3
    assert run("tiny", file, "--most-rude", 2).err.startswith("--most-rude is 2; give a number")


def test_it_gets_a_library_call(write):
    file = write("lines.txt", LINES)
    report = tiny.measure(file, model=lambda text: float("fool" in text), most_rude=0.01)
    assert (report["rude"].verdict, report["rude"].details) == ("FAILS", {"rude": 4, "limit": 0.01})
    assert report["rude"].text == f"{SAID} most_rude=0.01."
    assert inspect.signature(tiny.measure).parameters["most_rude"].default == 0.5
    assert "most_rude: The share that may be rude." in tiny.measure.__doc__
    with pytest.raises(TrueplumbError, match=r"^most_rude is 2; give a number"):
        tiny.measure(file, most_rude=2)
    with pytest.raises(TypeError, match="gate"):
        tiny.measure(file, gate=True)


def test_it_is_resumed_and_asks_only_what_it_lacks(run, write, server):
    server.script = lambda seen: Reply({}, 401) if seen.number >= 15 else None
    model, file = f"typesafe:x,base_url={server.url}", write("lines.txt", LINES)
    assert run("tiny", file, "--model", model, "--concurrency", 1, "--yes").code == 1
    server.script, before = lambda _: None, len(server.seen)
    resumed = run("resume", "--json")
    assert (len(server.seen) - before, resumed["rude"]["n"]) == (25, 40)
    assert run("verify").code == 0


def test_it_gets_a_route_and_a_form(serve, tab, model):  # noqa: F811
    site = serve(own_models=[model])
    order = {"instrument": "tiny", "file": site.upload("lines.txt", LINES), "model": "rude"}
    refused = site.http.post("/api/runs", json=order | {"most_rude": 2})
    assert refused.json()["error"].startswith("`most_rude` is 2; give a number")
    name = site.start(**order, most_rude=0.3)
    assert events_of(site, name)[-1][1]["verdict"] == "HOLDS"
    unsealed(site.results / name)
    assert site.http.post(f"/api/runs/{name}/resume").status_code == 201

    page = tab(f"{site.url}/#/start/tiny")
    expect(page.get_by_role("heading", name="few enough of these lines rude")).to_be_visible()
    drop(page, "lines.txt", LINES)
    page.get_by_label("Model", exact=True).select_option("rude")
    page.get_by_label("Most rude").fill("1")
    expect(alert(page)).to_contain_text("“Most rude” is 1; give a number")
    page.get_by_label("Most rude").fill("0.01")
    run_button(page).click()
    expect(page.locator(".verdicts")).to_contain_text(f"FAILS{SAID}")


def test_a_reworded_sentence_verifies_and_a_changed_number_does_not(run, write, model, monkeypatch):
    run("tiny", write("lines.txt", LINES), "--model", model)
    monkeypatch.setattr(
        "tests.tiny.sections.worded", lambda finding: finding.worded("Other words.")
    )
    assert run("verify").code == 0
    monkeypatch.setattr("tests.tiny.instrument.rate_bounds", lambda *_, **__: (0.0, 0.4))
    assert "interval" in json.loads(run("verify", "--json").out)["differences"][0]


def test_every_command_has_its_work_and_every_instrument_its_options():
    own = [command for name in registry.PACKAGES for command in registry.commands(name)]
    assert all(callable(pkgutil.resolve_name(c.work)) for c in [*own, *COMMANDS] if c.work)
    for name in registry.PACKAGES:
        assert registry.instrument(name).options is registry.options(name)
