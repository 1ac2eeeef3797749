"""Run the manual's `console` blocks, and hold each command to the output that the page shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CONSOLE = re.compile(r"^```console\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WORKED = [page for page in PAGES if CONSOLE.search(page.read_text("utf-8"))]


def steps_of(page):
    """Yield each command of a page, with the text shown under it."""
    for block in CONSOLE.findall(page.read_text("utf-8")):
        for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            yield shlex.split(command, comments=True), shown


def shows(printed, shown):
    """Say whether the pieces between each `...` were printed in order, however they wrap."""
    rest = " ".join(printed.split())
    for piece in filter(None, (" ".join(piece.split()) for piece in shown.split("..."))):
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return True


def test_shown_output_must_be_printed_in_its_order():
    assert shows("HOLDS  at\n  0.05, on 300 rows", "HOLDS at 0.05\n...\n300 rows")
    assert not shows("HOLDS at 0.05, on 300 rows", "300 rows ... HOLDS")
    assert not shows("HOLDS at 0.05", "HOLDS at 0.06")


@pytest.mark.parametrize("page", WORKED, ids=lambda page: page.name)
def test_the_pages_commands_print_what_it_shows(page, run, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    steps = list(steps_of(page))
    for at, (words, shown) in enumerate(steps):
        if words == ["echo", "$?"]:
            continue
        if words[0] == "cat":
            printed = (tmp_path / words[1]).read_text("utf-8")
        else:
            assert words[0] == "trueplumb"
            result = run(*words[1:])
            echoed = [int(code) for then, code in steps[at + 1 : at + 2] if then[0] == "echo"]
            assert [result.code] == (echoed or [0]), result.err
            printed = result.out + result.err
        assert shows(printed, shown), f"{shlex.join(words)} printed:\n{printed}"


def test_the_example_report_is_what_its_command_writes(run, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    page = (ROOT / "examples" / "README.md").read_text("utf-8")
    assert run(*shlex.split(re.findall("^trueplumb (.*)", page, re.MULTILINE)[0])).code == 0
    [made], kept = tmp_path.glob("results/2*"), ROOT / "examples" / "report"
    assert (made / "report.md").read_bytes() == (kept / "report.md").read_bytes()
    # A drawing's last digits follow the processor.
    assert {p.name for p in made.glob("plots/*")} == {p.name for p in kept.glob("plots/*")}
