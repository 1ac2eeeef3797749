"""The sentences, tables and plots of repeated trials."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.findings import having
from trueplumb.judge.sections.phrases import level, table
from trueplumb.judge.trials.findings import FIGURES, IDS, FlakyDetails, PassDetails
from trueplumb.phrases import counted, listed, short_name, shortened
from trueplumb.report import sections
from trueplumb.report.sections import Heading, Notes, Paragraph, Plot, Section, Table

_MOST_COLUMNS, _MOST_PLOTS, _FEW = 4, 6, 3
_MEANING = "pass^k is the chance that k trials of a task all pass, and pass@k that any does."
_BASES = {
    "judge": "These are as judged, with no allowance for the judge's errors, which also make a "
    "steady task look flaky",
    "labels": "Labels stand in for verdicts, and the intervals allow for the judge's errors on "
    "the other trials",
}


def worded(finding: Finding) -> Finding:
    """Give a finding on trials its sentence, and return any other as it is."""
    if finding.id in FIGURES:
        name, basis = FIGURES[finding.id] + finding.scope["k"], PassDetails.of(finding).basis
        value = "not known" if finding.value is None else f"{finding.value:.2f}"
        low, high = _ends(finding)
        return finding.worded(
            f"{name} of {_name(finding)} is {value}{', as judged' if basis == 'judge' else ''} "
            f"({level(finding.alpha)} {low} to {high}, by task)."
        )
    if finding.id != "flaky":
        return finding
    details = FlakyDetails.of(finding)
    which = f" ({listed(own.task for own in details.tasks)})" if details.tasks else ""
    return finding.worded(
        f"Flaky on {_name(finding)}: {finding.value:,.0f} of {counted(finding.n, 'task')}{which}. "
        f"Every trial passes in {details.always:,}, and fails in {details.never:,}."
    )


def screen(findings: Sequence[Finding]) -> Iterator[sections.ScreenSection]:
    """Yield a short table for each model that has trials."""
    for whose, series in _parts(findings).items():
        flaky = [own[-1] for own in series]
        yield Paragraph(f"Trials{whose}: {_about(flaky[0])} {_MEANING}")
        yield _table(series, list(FIGURES)[: 2 if len(series) <= _FEW else 1], brief=True)
        worst = sorted((own for own in flaky if own.value), key=lambda own: -(own.value or 0))
        if notes := [*(own.text for own in worst[:_FEW]), *_cautions(flaky)]:
            yield Notes(notes)


def page(findings: Sequence[Finding]) -> Iterator[Section]:
    """Yield every figure, its plot, and the flaky tasks."""
    for whose, series in _parts(findings).items():
        flaky = [own[-1] for own in series]
        yield Heading(f"Trials{whose}")
        yield Paragraph(
            f"{_about(flaky[0])} {_MEANING} A trial passes a check unless it fails it. Each figure "
            f"has its {level(series[0][0].alpha)}, by task."
        )
        yield _table(series, list(FIGURES), brief=False)
        yield Notes([*(own.text for own in flaky), *_cautions(flaky)])
        varied = sorted(series, key=lambda own: not own[-1].value)
        yield sections.Plots([_plot(own) for own in varied[:_MOST_PLOTS]])
        for finding in flaky:
            rows = [
                [own.task, f"{own.passed:,} of {own.trials:,}", ", ".join(own.failed)]
                for own in FlakyDetails.of(finding).tasks
            ]
            title = f"The flaky tasks of {_name(finding)}"
            if rows:
                yield Table(["Task", "Passes", "Conversations that fail"], rows, {1}, title)


def _name(finding: Finding) -> str:
    return finding.scope.get("check") or finding.scope["field"]


def _parts(findings: Sequence[Finding]) -> dict[str, list[list[Finding]]]:
    """Return each check's findings, by what to call their model. The last of each is `flaky`."""
    parts = defaultdict[str, dict[str, list[Finding]]](dict)
    for finding in having(findings, *IDS):
        whose = ", ".join(filter(None, map(finding.scope.get, ("model", "version"))))
        parts[whose].setdefault(_name(finding), []).append(finding)
    is_sole = (
        len({finding.scope["model"] for finding in having(findings, "check")}) == len(parts) == 1
    )
    return {"" if is_sole else f" of {whose}": list(own.values()) for whose, own in parts.items()}


def _about(flaky: Finding) -> str:
    details = FlakyDetails.of(flaky)
    trials = " to ".join(f"{n:,}" for n in dict.fromkeys(details.trials))
    return f"{counted(flaky.n, 'task')} by {details.by}, with {trials} trials each."


def _cautions(flaky: Sequence[Finding]) -> Iterator[str]:
    each = {_name(finding): FlakyDetails.of(finding) for finding in flaky}
    if any(own.unknown or own.unread or len(set(own.trials)) > 1 for own in each.values()):
        yield (
            "A figure is of the tasks that have k trials with an outcome. Its interval allows the "
            "trials that are open, unread or lacking to go either way."
        )
    for basis, words in _BASES.items():
        if names := [name for name, own in each.items() if own.basis == basis]:
            yield f"{words}: {listed(names)}."


def _ends(finding: Finding) -> tuple[str, str]:
    low, high = (round(100 * end, 6) for end in finding.interval or (0, 1))
    return f"{math.floor(low) / 100:.2f}", f"{math.ceil(high) / 100:.2f}"


def _table(series: Sequence[Sequence[Finding]], ids: Sequence[str], *, brief: bool) -> Table:
    ks = [finding.scope["k"] for finding in having(series[0], "pass_all")]
    if len(ks) > (_MOST_COLUMNS if brief else 2 * _MOST_COLUMNS):
        steps = _MOST_COLUMNS - 1 if brief else 2 * _MOST_COLUMNS - 1
        ks = [ks[at * (len(ks) - 1) // steps] for at in range(steps + 1)]
    rows = []
    for own in series:
        for id_ in ids:
            name = shortened(_name(own[0]), 18) if brief else _name(own[0])
            rows.append(row := {"Passing": name, "": f"{FIGURES[id_]}k"})
            for finding in (f for f in having(own, id_) if f.scope["k"] in ks):
                value = "?" if finding.value is None else f"{finding.value:.2f}"
                row[f"k = {finding.scope['k']}"] = "{} ({}-{})".format(value, *_ends(finding))
    return table(rows, ("Passing", ""))


def _plot(findings: Sequence[Finding]) -> Plot:
    layers, ks = list[sections.Layer](), [f.scope["k"] for f in having(findings, "pass_all")]
    for tone, (id_, name) in enumerate(FIGURES.items()):
        known = [(ks.index(f.scope["k"]), f) for f in having(findings, id_) if f.value is not None]
        if known:
            x, y = [at for at, _ in known], [f.value or 0.0 for _, f in known]
            low, high = zip(*(f.interval or (0, 1) for _, f in known), strict=True)
            if id_ == "pass_all":
                layers.append(sections.Band(f"{level(known[0][1].alpha)} of {name}k", x, low, high))
            layers.append(sections.Line(f"{name}k", tone, x, y))
    return Plot(
        f"Trials: {short_name(_name(findings[0]), 30)}",
        "The two lines part where the same task both passes and fails.",
        "Trials of a task (k)",
        "Share of the tasks",
        layers,
        x_range=(-0.15, len(ks) - 0.85),
        y_range=(-0.02, 1.02),
        x_ticks=ks,
    )
