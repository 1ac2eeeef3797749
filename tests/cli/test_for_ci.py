import errno
import os
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.scripted import tickets
from trueplumb.evidence.findings import Finding, Findings
from trueplumb.report.ci import as_junit, as_summary
from trueplumb.report.sections import Document, Paragraph

HOSTILE = "</testcase>]]> <img src=x> | [a](http://x) ```\n```\n</details> @all \x00\x1b[2J\uffff"


def rows(stated, true, n):
    luck = random.Random(0)
    return [{"confidence": stated, "correct": luck.random() < true} for _ in range(n)]


def ruled(*verdicts, text="Because.", **scope):
    found = [
        Finding(id="check", n=1, verdict=v, gates=True, text=text, scope=scope) for v in verdicts
    ]
    found.append(Finding(id="departure", n=1, verdict="FAILS", text="It does not gate."))
    return Findings(run=None, findings=found), Document(text, "", [Paragraph(text)], []), None


@pytest.mark.parametrize(
    ("made", "code", "verdict", "element"),
    [
        ((0.9, 0.9, 3000), 0, "HOLDS", "system-out"),
        ((0.9, 0.6, 500), 3, "FAILS", "failure"),
        ((0.9, 0.9, 20), 4, "INCONCLUSIVE", "error"),
    ],
)
def test_the_exit_code_and_both_files_agree(measure_file, tmp_path, made, code, verdict, element):
    flags = "--gate", "--junit", "new/junit.xml", "--summary", "summary.md"
    assert measure_file(rows(*made), *flags).code == code
    suite = ElementTree.parse(tmp_path / "new/junit.xml").find("testsuite")
    [case] = suite.findall("testcase")
    assert case.get("name").startswith("calibration")
    assert [child.tag for child in case] == [element]
    assert (suite.get("failures"), suite.get("errors")) == (
        str(int(code == 3)),
        str(int(code == 4)),
    )
    assert f"\n### {verdict}: " in (tmp_path / "summary.md").read_text("utf-8")


def test_a_run_that_stopped_is_an_error_in_both(run, write, tmp_path):
    model = write("broken.py", "def ask(text):\n    raise RuntimeError('down')")
    flags = f"--model=python:{model}:ask", "--junit=j.xml", "--summary=s.md"
    assert run("calibration", write("t.csv", tickets(6)), *flags).code == 1
    assert ElementTree.parse(tmp_path / "j.xml").find(".//error").get("type") == "STOPPED"
    assert "### STOPPED" in (tmp_path / "s.md").read_text("utf-8")


@pytest.mark.parametrize("flag", ["--junit", "--summary"])
def test_only_a_file_of_the_same_kind_is_replaced(run, write, tmp_path, flag):
    file, mine = write("rows.jsonl", rows(0.9, 0.9, 20)), write("mine.txt", "Keep me.")
    for target in (mine, tmp_path, os.devnull):
        assert run("calibration", file, flag, target).code == 2
    assert mine.read_text() == "Keep me."
    assert not (tmp_path / "results").exists()
    assert run("calibration", file, flag, "--gate").code == 2
    for _ in range(2):
        assert run("calibration", file, flag, "out", "--no-save").code == 0
    assert (tmp_path / "out").exists()
    assert run("calibration", "absent.csv", flag, "out").code == 1
    assert not (tmp_path / "out").exists()


def test_a_policy_that_is_refused_is_no_pass(measure_file, tmp_path):
    good = rows(0.9, 0.9, 3000)
    assert measure_file(good, "--max-error=0.2", "--save-policy=p.json").code == 0
    assert measure_file(good, "--save-policy=p.json", "--summary=s.md").code == 1
    assert "### STOPPED" in (tmp_path / "s.md").read_text("utf-8")


def test_caveats_and_differences_are_not_folded_away(run, write, tmp_path):
    def shown(*words):
        assert run(*words, "--no-save", "--summary=s.md").code == 0
        return (tmp_path / "s.md").read_text("utf-8").partition("<details>")[0]

    assert "This is a mock" in shown("calibration", write("t.csv", tickets(12)), "--model=mock")
    old, new = (
        write(f"{p}.jsonl", [{"p": p if n % 2 else 1 - p, "y": n % 2} for n in range(200)])
        for p in (0.9, 0.4)
    )
    assert "accuracy" in shown("compare", old, new).lower()


def test_a_run_that_rules_on_nothing_is_no_pass():
    assert ElementTree.fromstring(as_junit(*ruled())).get("errors") == "1"
    assert "### INCONCLUSIVE" in as_summary(*ruled())


def test_every_test_has_a_name_of_its_own():
    cases = ElementTree.fromstring(as_junit(*ruled("HOLDS", "FAILS", kind="a"))).iter("testcase")
    assert [case.get("name") for case in cases] == ["check (kind=a)", "check (kind=a) 2"]


def test_a_summary_is_short_and_puts_the_worst_first():
    summary = as_summary(*ruled(*["HOLDS"] * 500, "INCONCLUSIVE", "FAILS", text="_ " * 50_000))
    assert summary.index("| FAILS") < summary.index("| INCONCLUSIVE") < summary.index("| HOLDS")
    assert "And 494 more verdicts: 494 HOLDS." in summary
    assert len(summary) < 65_536


def test_users_text_stays_text():
    told = ruled("FAILS", text=HOSTILE, slice=HOSTILE)
    assert (
        "</testcase>]]> <img src=x>"
        in ElementTree.fromstring(as_junit(*told)).find(".//failure").text
    )
    page = MarkdownIt("commonmark").enable("table").render(as_summary(*told))
    assert [page.count(tag) for tag in ("<img", "<a ", "<td", "</details>", "\x1b")] == [
        0,
        0,
        3,
        1,
        0,
    ]


def test_a_full_disk_is_told_with_the_files_name(measure_file, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = measure_file(rows(0.9, 0.9, 20), "--junit", "junit.xml")
    assert result.code == 1
    assert "junit.xml: No space left on device. Make room" in result.err


def test_the_manuals_workflow_runs_when_its_label_is_added():
    page = (Path(__file__).parents[2] / "docs" / "ci.md").read_text("utf-8")
    workflow = yaml.load(page.split("```yaml\n")[1].partition("```")[0], yaml.BaseLoader)
    assert "labels" in workflow["jobs"]["behaviour"]["if"]
    assert {"opened", "synchronize", "labeled"} <= {*workflow["on"]["pull_request"]["types"]}
