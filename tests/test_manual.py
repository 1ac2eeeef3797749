import re
import shlex
import tomllib
from importlib import import_module
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from distributed.cli import dask_scheduler, dask_worker

from tests.scripted import tickets
from trueplumb import TrueplumbError
from trueplumb.cli.parser import command_line
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.converse.scenarios import read_scenarios

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples" / "README.md"])


def test_the_librarys_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "library.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["threshold"].value > 0.5
    assert names["ruling"].details["substitute"] == "small"
    assert names["rate"].value == pytest.approx(0.5)
    assert names["finding"].details["witness"] == "half(-1)"


def test_the_manuals_check_and_scenario_are_read(write):
    def example(page):
        text = (ROOT / "docs" / "judge" / page).read_text("utf-8")
        return [str(write("example.yaml", re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)[0]))]

    assert read_checks(example("checks.md"))[0].window == "onwards"
    assert len(read_scenarios(example("conversations.md"))[0].lines[1].branches) == 3


def typed_commands(text):
    """Yield the words of each trueplumb command in a page's shell and workflow blocks."""
    for block in re.findall(r"^```(?:sh|yaml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for line in re.findall(
            r"^[ -]*(?:run: )?trueplumb (.*)", block.replace("\\\n", " "), re.MULTILINE
        ):
            yield shlex.split(re.split(r" [|>&]", line)[0], comments=True)


def parse(words):
    """Check a command's name, flags and values as the command line does, and run nothing."""
    command = command_line
    while isinstance(command, click.Group):
        command, words = command.get_command(None, words[0]), words[1:]
    given = command.given(command.make_context("trueplumb", words))
    return command.definition.options(**given)


def test_a_wrong_command_does_not_parse():
    [right, wrong] = typed_commands(
        "```sh\ntrueplumb floor --rows 3 # a\ntrueplumb floor --rows x\n```"
    )
    assert parse(right).rows == 3
    with pytest.raises(TrueplumbError):
        parse(wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_command_link_and_flag_exists(page):
    text = page.read_text("utf-8")
    for words in typed_commands(text):
        parse(words)
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        # The site holds docs/ alone.
        assert ROOT / "docs" not in page.parents or ROOT / "docs" in target.resolve().parents, file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                "-".join(re.findall(r"\w+", h.lower().replace("'", ""))) for h in headings
            ]
    helps = (
        (ROOT / "tests" / "surface.txt").read_text("utf-8")
        + " --help --version "
        + " --log --predict --save-details --logprobs --top-logprobs " * (page.name == "logs.md")
        + " --rho-target --task-as --m-floor --c-floor --stub-cap --ruling --require-chain-valid "
        * (page.name == "coming-from.md")
        + "".join(
            CliRunner().invoke(main, "--help").output
            for main in (dask_scheduler.main, dask_worker.main)
            if "dask " in text
        )
    )
    for name in re.findall(r"-m (benchmarks[.\w]*\w)", text):
        path = name.replace(".", "/")
        files = [*ROOT.glob(f"{path}.py"), *ROOT.glob(f"{path}/__main__.py")]
        assert files, name
        helps += "".join(file.read_text("utf-8") for file in files)
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) <= set(
        re.findall(r"--[a-z-]+", helps)
    )


def test_every_page_is_in_the_contents_and_the_sites_menu():
    docs = ROOT / "docs"
    pages = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")}
    menu = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    assert {page for section in menu for own in section.values() for page in own} == pages
    linked = re.findall(r"\]\(([\w./-]+)", (docs / "README.md").read_text("utf-8"))
    assert pages - set(linked) == {"README.md"}


def test_the_examples_of_own_models_run(measure_file, write):
    page = (ROOT / "docs" / "models" / "own-models.md").read_text("utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    file = write("from_the_manual.py", f"{code}\nacme = Acme('large')")
    result = measure_file(
        tickets(6), *(f"--model=python:{file}:{name}" for name in ("route", "ask", "acme"))
    )
    assert [finding["value"] for finding in result.all("answered")] == [1, 1, 1]


def test_every_benchmark_imports():
    # A peer's script runs under another interpreter.
    for path in sorted(
        set(ROOT.glob("benchmarks/**/*.py")) - set(ROOT.glob("benchmarks/*/peer.py"))
    ):
        import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
