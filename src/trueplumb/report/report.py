"""What the library returns: findings by id, which print well and draw themselves in a notebook."""

from collections.abc import Callable, Iterator, Sequence

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.report.sections import Document
from trueplumb.spelling import spelled_for


class Report:
    """The findings of one measurement. `report["ece"]` is the first with that id.

    It is true only if `--gate` would pass it. One of a run keeps that run's plan and answers, as
    its `source`.
    """

    def __init__(
        self,
        findings: Sequence[Finding],
        sections: Callable[[Sequence[Finding]], Document],
        source: tuple[Plan, Ledger] | None = None,
    ) -> None:
        self.findings, self.source = tuple(findings), source
        self._layout = sections

    def _sections(self, findings: Sequence[Finding]) -> Document:
        with spelled_for("library"):
            return self._layout(findings)

    def __getitem__(self, id_: str) -> Finding:
        for finding in self.findings:
            if finding.id == id_:
                return finding
        known = ", ".join(dict.fromkeys(finding.id for finding in self.findings))
        raise KeyError(f"there is no finding {id_!r}; this report has {known}")

    def __contains__(self, id_: object) -> bool:
        return any(finding.id == id_ for finding in self.findings)

    def __bool__(self) -> bool:
        return gate_verdict(self.findings) == "HOLDS"

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __repr__(self) -> str:
        from trueplumb.report.terminal import render_terminal

        return render_terminal(self._sections(self.findings).screen, 100).plain

    def _repr_html_(self) -> str:
        from trueplumb.report.pages import html_fragment

        return html_fragment(self._sections(self.findings))
