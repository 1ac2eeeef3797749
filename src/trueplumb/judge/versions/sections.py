"""The sentences, tables and plots of a comparison of versions."""

import math
from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.findings import having
from trueplumb.judge.sections.phrases import level, table, top_and_rest, untried
from trueplumb.judge.versions.findings import ChangeDetails, ChangedTask, NoWorseDetails
from trueplumb.phrases import counted, listed, p_value, percent, points, short_name, shortened
from trueplumb.report import sections
from trueplumb.report.sections import Heading, Notes, Paragraph, Ruling, Section, Spans, Table

_MOST_UNFOLDED, _MOST_PLOTTED, _FEW, _NAMED = 8, 30, 3, 5
_BASES = {"exact": "", "judge": ", as judged", "labels": ", corrected by labels"}


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give the findings on versions their sentences, and leave the others as they are."""
    told = [_change(finding) if finding.id == "change" else finding for finding in findings]
    return [_no_worse(f, _changes_of(f, told)) if f.id == "no_worse" else f for f in told]


def rulings(findings: Sequence[Finding]) -> list[Ruling]:
    """Return the verdict on each pair of versions, with a title if there are others."""
    title = "The versions" if any(jury.gates for jury in having(findings, "jury")) else None
    return [
        Ruling(head.verdict or "INCONCLUSIVE", *sections.lead_and_rest(head), title)
        for head in having(findings, "no_worse")
    ]


def screen(findings: Sequence[Finding]) -> Iterator[sections.ScreenSection]:
    """Yield each pair's table, and the tasks that got worse."""
    for head in having(findings, "no_worse"):
        changes, notes = _changes_of(head, findings), []
        for change in changes:
            details = ChangeDetails.of(change)
            if details.worse_tasks:
                tasks = ", ".join(shortened(own.task, 40) for own in details.worse_tasks[:_NAMED])
                notes.append(
                    f"On {_name(change)}, {counted(details.worse, 'task')} failed more often "
                    f"({tasks}{', ...' if details.worse > _NAMED else ''}) and "
                    f"{details.better:,} less."
                )
        yield Paragraph(_about(head))
        yield from _table(changes, brief=True)
        if notes := [*_notes(head, findings), *notes[:_FEW]]:
            yield Notes(notes)


def page(findings: Sequence[Finding]) -> Iterator[Section]:
    """Yield each pair's table, its plot, and the conversations that changed."""
    for head in having(findings, "no_worse"):
        changes = _changes_of(head, findings)
        yield Heading(f"Versions: {_new(head)} against {head.scope['old']}")
        yield Paragraph(
            f"{_about(head)} Every task counts once. A check's limit is the margin, times the "
            "share of the conversations that it applies to. Verdicts and differences are "
            "corrected for their number, and the intervals are not."
        )
        yield from _table(changes, brief=False)
        if notes := list(_notes(head, findings)):
            yield Notes(notes)
        yield from _plot(changes)
        for change in changes:
            details = ChangeDetails.of(change)
            yield from _changed(change, details.worse, details.worse_tasks, "more", "new")
            yield from _changed(change, details.better, details.better_tasks, "less", "old")


def _changed(
    change: Finding, n: int, tasks: Sequence[ChangedTask], how: str, whose: str
) -> Iterator[Section]:
    rows = [
        [
            own.task,
            *("{:,} of {:,}".format(*counts) for counts in (own.old, own.new)),
            own.cited.conversation,
            f"Turn {own.cited.turn}: “{own.cited.quote}”" if own.cited.turn else "",
        ]
        for own in tasks
    ]
    if rows:
        header = ["Task", "Old fails", "New fails", f"A failure of the {whose}", "Quote"]
        shown = 4 + any(row[-1] for row in rows)
        yield Heading(f"{_name(change)}: {counted(n, 'task')} failed {how} often", minor=True)
        whole = Table(header[:shown], [row[:shown] for row in rows], {1, 2})
        yield from top_and_rest(whole, _MOST_UNFOLDED, "task")


def _name(change: Finding) -> str:
    return change.scope.get("check") or change.scope["field"]


def _new(head: Finding) -> str:
    return head.scope["new"] + (f" (with {head.scope['of']})" if "of" in head.scope else "")


def _changes_of(head: Finding, findings: Sequence[Finding]) -> list[Finding]:
    return [f for f in having(findings, "change") if f.scope.items() >= head.scope.items()]


def _signed(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:+.1f}"


def _span(change: Finding) -> str:
    low, high = (round(1_000 * end, 6) for end in change.interval or (-1, 1))
    return f"{_signed(math.floor(low) / 1_000)} to {_signed(math.ceil(high) / 1_000)}"


def _change(finding: Finding) -> Finding:
    details, name = ChangeDetails.of(finding), _name(finding)
    text = f"No task has an outcome on {name} in both versions."
    if details.old is not None and details.new is not None:
        shown = f"the new version is {details.shown}" if details.shown else "no difference is shown"
        text = (
            f"Failures on {name} go from {percent(details.old)} to {percent(details.new)}"
            f"{_BASES[details.basis]} ({level(finding.alpha)} {_span(finding)} points): {shown} "
            f"({p_value(finding.p_value or 0)} after Holm's correction)."
        )
    unseen = _untried(finding)
    if "judge" in finding.unseen:
        unseen.append(f"No labels validate the judge on {name} in both versions.")
    return finding.worded(" ".join([text, *unseen]), unseen=unseen)


def _untried(change: Finding) -> list[str]:
    return untried(change, change.scope["new"], ChangeDetails.of(change).uncalled)


def _no_worse(head: Finding, changes: Sequence[Finding]) -> Finding:
    details, new, old = NoWorseDetails.of(head), _new(head), head.scope["old"]
    each = {_name(change): ChangeDetails.of(change) for change in changes}
    claim = f"{new} is no worse than {old}, to within {points(details.margin)}"
    if head.verdict == "FAILS":
        over = listed((_name(own) for own in changes if own.verdict == "FAILS"), most=4)
        lead = f"{new} is worse than {old} by more than {points(details.margin)}, on {over}."
    elif head.verdict == "HOLDS":
        lead = f"{claim}."
    else:
        size = counted(head.n, "task" if _has_tasks(details) else "conversation")
        is_within = all(own.within for own in each.values())
        lead = f"{'This' if is_within else size} cannot show that {claim}. This is not a pass."
    sentences = [
        f"It is {word} on {listed(names, most=4)}."
        for word in ("worse", "better")
        if (names := [n + _BASES[own.basis] for n, own in each.items() if own.shown == word])
    ] or ["No difference is shown between them."]
    if head.verdict == "FAILS":
        sentences = [own.text for own in changes if own.verdict == "FAILS"][:_FEW] + [
            own for own in sentences if own.startswith("It is better")
        ]
    unseen = []
    if details.apart:
        unseen.append(
            f"Not compared, since the versions were not measured alike: {listed(details.apart)}."
        )
    if "calls" in head.unseen:
        unseen += [text for own in changes for text in _untried(own)][:_FEW]
    if "judge" in head.unseen:
        doubted = listed(
            (_name(own) for own in changes if own.unseen and not _untried(own)), most=4
        )
        unseen.append(
            f"On {doubted}, the judge may miss one version's failures, so a pass needs labels of "
            "both, from the top of to-label.csv: trueplumb judge validate RUN --labels FILE"
        )
    return head.worded(
        " ".join([lead, *sentences, *_next_steps(head, changes), *unseen]), unseen=unseen, lead=lead
    )


def _has_tasks(details: NoWorseDetails) -> bool:
    return bool(details.paired) or details.tasks != details.conversations


def _next_steps(head: Finding, changes: Sequence[Finding]) -> Iterator[str]:
    details = NoWorseDetails.of(head)
    open_ = [f for f in changes if f.verdict == "INCONCLUSIVE" and not ChangeDetails.of(f).within]
    if head.verdict != "INCONCLUSIVE":
        return
    if tasks := head.rows_needed:
        most = next(own for own in changes if own.rows_needed == tasks)
        trials = math.ceil(tasks * details.conversations[1] / details.tasks[1])
        size = f"{counted(tasks, 'task')} ({trials:,} trials of each version)"
        if not _has_tasks(details):
            size = f"{counted(tasks, 'conversation')} of each version"
        if ChangeDetails.of(most).basis == "labels":
            size += ", with the same share labelled,"
        which = f" on {_name(most)}" if len(changes) > 1 else ""
        is_seen = ChangeDetails.of(most).shown or (most.value or 0) < 0
        given = "At these rates" if is_seen else "If they are equal"
        yield f"{given}, about {size} would settle it{which}. So might a wider margin."
    if idle := [_name(own) for own in open_ if not ChangeDetails.of(own).limit]:
        yield f"No conversation is known to test {listed(idle)}. Add some, or leave that out."
    elif stuck := [_name(own) for own in open_ if not own.rows_needed]:
        yield f"On {listed(stuck)}, too much is open or too near the limit for more tasks to help."


def _about(head: Finding) -> str:
    details = NoWorseDetails.of(head)
    how = f"paired on {counted(details.paired, 'task')} by {details.by}"
    return (
        f"{counted(details.conversations[0], 'conversation')} of {head.scope['old']} are set "
        f"against {details.conversations[1]:,} of {_new(head)}, "
        f"{how if details.paired else 'not paired'}. Changes are in percentage points."
    )


def _notes(head: Finding, findings: Sequence[Finding]) -> Iterator[str]:
    details = NoWorseDetails.of(head)
    each = {_name(own): ChangeDetails.of(own) for own in _changes_of(head, findings)}
    if not details.paired:
        yield (
            "The versions share too few tasks to be paired, so both are taken to be drawn from the "
            "same traffic. A column such as task_id would pair them."
        )
    against = [
        f"{counted(n, noun)} {what}"
        for n, noun, what in (
            (details.lone, "task", "that only one version has"),
            (max(details.unread), "record", "of a version that could not be used"),
            (sum(own.open for own in each.values()), "verdict", "left open"),
        )
        if n
    ]
    if against:
        yield f"These count against a pass: {'; '.join(against)}."
    if any(map(_is_narrowly_shown, _changes_of(head, findings))):
        yield (
            "A difference is shown on these tasks, while its interval holds 0, since that also "
            "allows for kinds of task that were not drawn."
        )
    if details.unplaced:
        yield f"Not compared: {counted(details.unplaced, 'conversation')} with no version."
    for basis in ("judge", "labels"):
        if names := [name for name, own in each.items() if own.basis == basis]:
            yield f"{_BASES[basis][2:].capitalize()}: {listed(names)}."


def _is_narrowly_shown(change: Finding) -> bool:
    low, high = change.interval or (0, 0)
    return bool(ChangeDetails.of(change).shown) and low <= 0 <= high


def _table(changes: Sequence[Finding], *, brief: bool) -> Iterator[Table]:
    rows = []
    for change in changes:
        details = ChangeDetails.of(change)
        old, new = ("" if own is None else percent(own) for own in (details.old, details.new))
        rows.append(
            {
                "Failing": shortened(_name(change), 20) if brief else _name(change),
                "Old": old,
                "New": new,
                "Change": "" if change.value is None else _signed(change.value),
                level(change.alpha): _span(change),
                "Shown": details.shown or "none",
                "Limit": _signed(details.limit),
                "Verdict": change.verdict or "",
            }
        )
    if rows:
        yield table(rows, ("Failing", "Shown", "Verdict"))


def _plot(changes: Sequence[Finding]) -> Iterator[Section]:
    if not (known := [own for own in changes if own.value is not None][:_MOST_PLOTTED]):
        return
    rows = [
        [at, *(100 * x for x in (own.value or 0.0, *(own.interval or ())))]
        for at, own in enumerate(known)
    ]
    limits = [100 * ChangeDetails.of(own).limit for own in known]
    ends = [0.0, *limits, *(x for row in rows for x in row[1:])]
    room = max(ends) - min(ends)
    plot = sections.Plot(
        "Change in failures",
        f"The new version less the old, with its {level(known[0].alpha)}. Left of the line is "
        "better. It is no worse if the whole interval is left of the limit.",
        "Percentage points",
        "",
        [
            sections.Reference((0, 0), (len(rows), -1)),
            Spans("Change", 0, *zip(*rows, strict=True)),
            Spans("Limit", 3, [at - 0.15 for at in range(len(rows))], limits, limits, limits),
        ],
        x_range=(min(ends) - room / 20, max(ends) + room / 20),
        y_range=(len(rows) - 0.4, -0.6),
        y_ticks=[short_name(_name(own), 24) for own in known],
    )
    yield sections.Plots([plot])
