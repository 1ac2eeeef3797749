"""The verdicts that `--gate` reads, as JUnit XML and as a summary for a pull request."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from trueplumb.evidence.findings import Captions, Findings, gate_verdict
from trueplumb.phrases import counted, shortened
from trueplumb.report.markdown import escaped, fenced, markdown_of
from trueplumb.report.sections import Code, Document, Notes, Table, visible
from trueplumb.report.terminal import WIDEST, render_terminal

JUNIT_MARK = '<testsuites name="trueplumb"'
SUMMARY_MARK = "<!-- trueplumb summary -->"

_WORST_FIRST = ("STOPPED", "FAILS", "INCONCLUSIVE", "HOLDS")
# Most readers of JUnit show a skipped test as green, and INCONCLUSIVE is no pass.
_ELEMENTS = {"STOPPED": "error", "FAILS": "failure", "INCONCLUSIVE": "error"}
# Together these keep a summary within the 65,536 characters of a comment on GitHub.
_MOST_ROWS, _LONGEST_CELL, _LONGEST_REPORT = 8, 600, 20_000


class _Case(NamedTuple):
    name: str
    verdict: str
    text: str


def as_junit(findings: Findings, document: Document, stopped: str | None) -> str:
    """Return one test for each verdict. Only HOLDS passes."""
    cases = list(_cases(findings, stopped))
    kinds = Counter(_ELEMENTS.get(case.verdict) for case in cases)
    counts = {
        "tests": str(len(cases)),
        "failures": str(kinds["failure"]),
        "errors": str(kinds["error"]),
    }
    title = visible(document.title)
    root = ElementTree.Element("testsuites", {"name": "trueplumb", **counts})
    suite = ElementTree.SubElement(root, "testsuite", {"name": title, **counts, "skipped": "0"})
    for name, verdict, text in cases:
        test = ElementTree.SubElement(suite, "testcase", classname=title, name=visible(name))
        said = visible(f"{verdict}: {text}")
        if verdict in _ELEMENTS:
            ElementTree.SubElement(test, _ELEMENTS[verdict], type=verdict, message=said).text = said
        else:
            ElementTree.SubElement(test, "system-out").text = said
    ElementTree.SubElement(suite, "system-out").text = _as_printed(document)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def as_summary(findings: Findings, document: Document, stopped: str | None) -> str:
    """Return Markdown: the worst verdicts, their caveats and, folded, what was printed."""
    cases = sorted(_cases(findings, stopped), key=lambda case: _WORST_FIRST.index(case.verdict))
    rows = [
        [case.verdict, shortened(case.name, 120), shortened(case.text, _LONGEST_CELL)]
        for case in cases[:_MOST_ROWS]
    ]
    rest = Counter(case.verdict for case in cases[_MOST_ROWS:])
    tally = ", ".join(f"{n:,} {verdict}" for verdict, n in rest.items())
    printed = _as_printed(document)
    cut = "\n(The report has the rest.)" if len(printed) > _LONGEST_REPORT else ""
    verdict = "STOPPED" if stopped else gate_verdict(findings.findings)
    blocks = [
        SUMMARY_MARK,
        f"### {verdict}: {escaped(shortened(document.title, 200))}",
        markdown_of([Table(["Verdict", "Claim", "Evidence"], rows)]),
        f"And {counted(rest.total(), 'more verdict')}: {tally}." if rest else "",
        markdown_of(_caveats(document)),
        "<details><summary>What trueplumb printed</summary>",
        fenced(printed[:_LONGEST_REPORT] + cut, "text"),
        "</details>",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cases(findings: Findings, stopped: str | None) -> Iterator[_Case]:
    if stopped:
        yield _Case("run", "STOPPED", stopped)
    gating, seen = [finding for finding in findings.findings if finding.gates], Counter[str]()
    for finding in gating:
        scope = ", ".join(f"{key}={value}" for key, value in finding.scope.items())
        name = f"{finding.id} ({scope})" if scope else finding.id
        seen[name] += 1
        witness = Captions.of(finding).witness
        yield _Case(
            name if seen[name] == 1 else f"{name} {seen[name]}",
            finding.verdict or "INCONCLUSIVE",
            f"{finding.text} The witness: {witness}" if witness else finding.text,
        )
    if not gating and not stopped:
        yield _Case("run", "INCONCLUSIVE", "This run has no verdict, which is not a pass.")


def _caveats(document: Document) -> list[Notes | Code]:
    """Return what does not gate and yet bears on the verdict, and the first witness."""
    items = (item for s in document.screen if isinstance(s, Notes) for item in s.items)
    notes = [*document.caveats, *items]
    code = [Code(s.text[:_LONGEST_CELL]) for s in document.screen if isinstance(s, Code)]
    return [*code[:1], Notes([shortened(note, _LONGEST_CELL) for note in notes[:_MOST_ROWS]])]


def _as_printed(document: Document) -> str:
    return render_terminal(document.screen, WIDEST).plain
