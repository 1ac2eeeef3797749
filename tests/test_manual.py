import re
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
from click.testing import CliRunner
from distributed.cli import dask_scheduler, dask_worker

from tests.scripted import tickets
from trueplumb import cli
from trueplumb.judge.check_files import read_checks
from trueplumb.judge.converse.scenarios import read_scenarios

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_librarys_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "library.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["cut"].value > 0.5
    assert names["ruling"].details["substitute"] == "small"
    assert names["rate"].value == pytest.approx(0.5)
    assert names["found"].details["witness"] == "half(-1)"


def test_the_manuals_check_and_scenario_are_read(write):
    def example(page):
        text = (ROOT / "docs" / page).read_text("utf-8")
        return [str(write("example.yaml", re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)[0]))]

    assert read_checks(example("checks.md"))[0].window == "onwards"
    assert len(read_scenarios(example("conversations.md"))[0].lines[1].branches) == 3


@pytest.fixture(scope="module")
def own_helps():
    commands = ("calibration", "show", "floor", "stress", "generate", "canary", "refactor")
    identity = ("fit", "score", "certify", "verify", "supersede", "gate", "corpus pin")
    commands += tuple(f"identity {command}" for command in identity)
    commands += (
        "compare",
        "archive",
        "runs",
        "serve",
        "judge converse",
        "judge validate",
        "judge board",
    )
    with redirect_stdout(StringIO()) as out:
        for command in commands:
            with pytest.raises(SystemExit):
                cli.main([*command.split(), "--help"])
    return out.getvalue()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_flag_exists(page, own_helps):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                "-".join(re.findall(r"\w+", h.lower().replace("'", ""))) for h in headings
            ]
    helps = own_helps + "".join(
        CliRunner().invoke(main, "--help").output
        for main in (dask_scheduler.main, dask_worker.main)
        if "dask " in text
    )
    if "benchmarks.refactor" in text:
        command = [sys.executable, "-m", "benchmarks.refactor", "--help"]
        helps += subprocess.check_output(command, cwd=ROOT, text=True)
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) <= set(
        re.findall(r"--[a-z-]+", helps)
    )


def test_the_examples_of_own_models_run(measure_file, write):
    page = (ROOT / "docs" / "own-models.md").read_text("utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    file = write("from_the_manual.py", f"{code}\nacme = Acme('large')")
    result = measure_file(
        tickets(6), *(f"--model=python:{file}:{name}" for name in ("route", "ask", "acme"))
    )
    assert [finding["value"] for finding in result.all("answered")] == [1, 1, 1]
