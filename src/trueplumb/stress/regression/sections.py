"""A comparison's sentences and its report: what got worse, and then the runs side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, dollars, duration, listed, percent, quoted, short_name
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Plots,
    Ruling,
    Section,
    Table,
    lead_and_rest,
)
from trueplumb.spelling import named
from trueplumb.stress.analysis.study import NO_ITEMS
from trueplumb.stress.findings import ClaimDetails
from trueplumb.stress.items import grouped
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.regression.findings import PairDetails, RegressionDetails
from trueplumb.stress.sections import document, plots, tables, verdicts
from trueplumb.stress.sections.sentences import CHECKS, Check

_CHECKS = CHECKS | {
    "accuracy": Check("Wrong answers", "the share of wrong answers"),
    "noise": Check("Noise", "the share of answers that change when asked again"),
    "calibration": Check("Calibration", "ECE"),
    "failures": Check("Failed requests", "the share with no answer"),
}
_WORSE = (
    "How much worse each check got. HOLDS needs the range wholly left of the dashed tolerance. "
    "Where one class decides, the range is that class's."
)
_WORST_SHOWN, _OPEN_SHOWN = 5, 8
_GUIDE = (
    "Each check is compared case by case and class by class, on the items that both runs asked. It "
    "fails if it is shown to be worse by over the tolerance, or to be worse and newly to fail in "
    "its own run. It holds if it is shown not to be worse by over the tolerance. A "
    "check that is itself within the tolerance holds, whatever it was before.",
    "HOLDS says no worse, and not sound: a check that failed in both runs can hold here.",
    "The parts that follow the comparison are each run's own findings, at its own settings.",
)


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give the findings their sentences."""
    checks = [_check(finding) for finding in findings if finding.id == "no_worse"]
    head = _headline(findings[0], checks)
    return [head, *checks, *verdicts.worded_checks(findings[1 + len(checks) :])]


def _check(finding: Finding) -> Finding:
    own, check = ClaimDetails.of(finding), _CHECKS[finding.scope["check"]]
    figures, question = own.figures, finding.scope.get("question")
    where = [] if own.worst in (MAIN, AGAIN) else [f"with {own.worst}"]
    where += [] if question is None else [f"on {quoted(question)}"]
    where += [] if own.worst_class is None else [f"in the class {quoted(own.worst_class)}"]
    now = f"{_points(figures.observed)} points"
    moved = f"is {now}, and the old run has no such case"
    if figures.reference is not None:
        moved = f"goes from {_points(figures.reference)} to {now}"
    lead = f"{', '.join(where)}, {check.measure} {moved}.".removeprefix(", ")
    if own.worst == NO_ITEMS:
        lead = f"the new run asked no item of the class {quoted(own.worst_class)}."
    said = [lead := lead[0].upper() + lead[1:], *_range(finding, own)]
    if figures.absent:
        said.append(f"The new run lacks {percent(figures.absent)} of these items.")
    if figures.failed:
        said.append(f"In the old run, {percent(figures.failed)} of them got no reply.")
    unseen = ["The new run did not test all of it."] if finding.unseen else []
    shown = list(map(verdicts.worded_witness, own.witnesses))
    text = " ".join([*said, *unseen])
    return finding.worded(text, unseen=unseen, title=check.title, lead=lead, witnesses=shown)


def _points(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:.1f}"


def _range(finding: Finding, own: ClaimDetails) -> Iterator[str]:
    least, most = verdicts.span_in_points(*finding.interval or (0, 0))
    limit = f"the tolerance of {100 * own.worst_tolerance:g}"
    if own.broken:
        over = f"which is over {limit}" if own.tolerance else "and fails the new run's own check"
        yield f"That is worse by at least {least} points, {over}."
        if others := [name for name in own.broken if name != own.worst]:
            yield f"It is also worse for: {listed(others, most=8)}."
    elif finding.verdict == "HOLDS":
        yield f"It is worse by at most {most} points, which is within {limit}."
    else:
        yield f"It may be worse by up to {most} points."
    if own.rare_outcomes:
        yield "The count of a rare outcome is not as its probabilities say."


def _headline(head: Finding, ruled: Sequence[Finding]) -> Finding:
    own = RegressionDetails.of(head)
    checks, old = counted(own.fails + own.open + own.holds, "check"), own.pairs[0].old
    since = f"than with {old}" if all(pair.old == old for pair in own.pairs) else "than before"
    lead = {
        "FAILS": f"{own.fails:,} of {checks} got worse {since}.",
        "HOLDS": f"Nothing got worse {since}: all {checks} hold.",
    }.get(str(head.verdict), f"Nothing is shown to be worse {since}, but this is not a pass.")
    said = [
        lead,
        f"{own.holds:,} are no worse and {own.open:,} cannot be told, at a tolerance of "
        f"{100 * own.tolerance:g} points. The chance of any wrong FAILS here is at most "
        f"{100 * (head.alpha or 0):g}%, and so is that of each wrong HOLDS.",
    ]
    several = len({_items(pair, "") for pair in own.pairs}) > 1
    said += dict.fromkeys(_items(p, f"Of {p.new}, " if several else "") for p in own.pairs)
    for pair in (pair for pair in own.pairs if pair.newly_failing and not own.fails):
        titles = listed(_CHECKS[check].title.lower() for check in pair.newly_failing)
        said.append(f"In their own runs, {pair.new} fails where {pair.old} does not: {titles}.")
    unseen = [sentence for pair in own.pairs for sentence in _unseen(pair)]
    if own.open and not own.fails:
        same = f"one file, {named('seed')} and {named('limit')}"
        mend = "More items would settle more" if head.n and own.pairs[0].alike else f"Use {same}"
        if own.stopped_early:
            whole = named("full", True)
            mend = f"A check that stopped early has few items to pair: make both runs with {whole}"
        said.append(f"{mend}.")
        if any(f.verdict != "HOLDS" and ClaimDetails.of(f).figures.failed for f in ruled):
            said.append(
                "Requests that failed in the old run excuse nothing: resume it to ask again."
            )
    return head.worded(" ".join([*said, *unseen]), unseen=unseen, lead=lead)


def _items(pair: PairDetails, whose: str) -> str:
    said = f"{whose}{counted(pair.shared, 'item')} can be paired"
    if pair.dropped and not pair.alike:
        return f"{said}, and {pair.dropped:,} that only the old run has count at their worst."
    return f"{said}."


def _unseen(pair: PairDetails) -> Iterator[str]:
    titles = (
        _CHECKS[own.check].title.lower() + (f" ({own.case})" if own.case else "")
        for own in pair.untested
    )
    if lacking := listed(dict.fromkeys(titles), most=8):
        yield f"Tested on {pair.old}, and not in the same way on {pair.new}: {lacking}."
    if pair.stopped:
        yield f"The run of {pair.old} or of {pair.new} stopped, and must be resumed."
    if pair.blind:
        yield f"The answers of {pair.new} are no longer shown to depend on the items."


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    head, checks = findings[0], [finding for finding in findings if finding.id == "no_worse"]
    own, theirs = RegressionDetails.of(head), findings[1 + len(checks) :]
    several, top = len(own.pairs) > 1, Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head))
    checks.sort(key=lambda f: (f.verdict != "FAILS", f.verdict == "HOLDS", -(f.value or 0)))
    broken = [check for check in checks if check.verdict == "FAILS"]
    worst = list(grouped(broken, lambda check: check.scope["check"]).values())[:_WORST_SHOWN]
    rulings = [_ruling(first, several=several) for first, *_ in worst]
    open_ = [check for check in checks if check.verdict != "HOLDS"]
    glance = [_runs(own), *document.at_a_glance(theirs, several=True)]
    screen = [top, *(replace(ruling, paragraphs=[]) for ruling in rulings)]
    unsettled = [_table(open_[:_OPEN_SHOWN], several=several)] if open_ else []
    page: list[Section] = [top, *rulings, Heading("What got worse")]
    page += [Plots(drawn)] if (drawn := list(plots.overview(checks, own.tolerance, _WORSE))) else []
    page.append(_table(checks, several=several))
    for check in (check for check in broken if ClaimDetails.of(check).witnesses):
        shown = ClaimDetails.of(check)
        title = f"Newly broken. {shown.title}: {tables.whose(check, several=several)}"
        page += [Heading(title, minor=True), tables.witness_table(shown.witnesses)]
    suites = dict.fromkeys((f.scope["suite"] for f in theirs if "suite" in f.scope), "")
    page += [Heading("The runs, side by side"), *glance]
    page += document.in_full(theirs, suites, None, several=True)
    page += [Heading("How to read this"), Notes(_GUIDE)]
    subjects = " and ".join(dict.fromkeys(run.subject for run in own.runs))
    names = listed((run.name for run in own.runs), most=12)
    title = f"Stress runs of {subjects}, compared"
    return Document(title, names, [*screen, *unsettled, *glance], page, long=True)


def _ruling(check: Finding, *, several: bool) -> Ruling:
    (lead, rest), own = lead_and_rest(check), ClaimDetails.of(check)
    title = own.title + (f", {check.scope['model']}" if several else "")
    return Ruling("FAILS", lead, [*rest, *map(tables.example, own.witnesses[:1])], title)


def _table(checks: Sequence[Finding], *, several: bool) -> Table:
    rows = []
    for check in checks:
        own = ClaimDetails.of(check)
        old, new = own.figures.reference, own.figures.observed
        of = [
            tables.whose(check, several=several),
            own.worst_class and f"class {own.worst_class}",
        ]
        points = ["" if old is None else _points(old), _points(new)]
        span = " to ".join(verdicts.span_in_points(*check.interval or (0, 0)))
        rows.append(
            [
                own.title,
                ", ".join(filter(None, of)),
                str(check.verdict),
                *points,
                span,
                f"{check.n:,}",
            ]
        )
    header = ["Check", "Of", "Verdict", "Old", "New", "Worse by, in points", "Items"]
    return Table(header, rows, range(3, 7))


def _runs(own: RegressionDetails) -> Table:
    return tables.table_of(
        (
            {
                "Model": short_name(run.name, 32),
                "Run": run.run,
                "Its own verdict": run.verdict or "",
                "Items": f"{run.items:,}",
                "A request": "" if run.seconds is None else duration(run.seconds),
                "100,000 requests": "" if run.usd is None else dollars(100_000 * run.usd),
            }
            for run in own.runs
        ),
        words=3,
    )
