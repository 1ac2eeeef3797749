"""Prediction sets: their sentences, the plot of their sizes, and each class's threshold."""

from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context

from trueplumb.calibration.findings.sets import SetsDetails, Shortfall
from trueplumb.calibration.sections.phrases import (
    FILL_IN,
    FRESH_ROWS,
    Group,
    about_rows,
    joined,
    unscored_rows,
    where,
)
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, exact_percent, listed, percent, quoted, sureness
from trueplumb.report.sections import Bars, Plot, Plots, Section, Table


def _sets(finding: Finding) -> Finding:
    sets = SetsDetails.of(finding)
    return joined(finding, (_checked if sets.of_policy else _sought)(finding, sets))


def _sought(finding: Finding, sets: SetsDetails) -> Iterator[str]:
    if finding.verdict != "HOLDS":
        yield f"On {counted(finding.n, 'row')}, no sets can promise to hold {_promise(sets)}."
        yield "This is not a pass."
        yield from _obstacles(finding, sets)
        return
    whose = "recalibrated" if sets.after_map else "stated"
    reaches = "reaches its threshold" if sets.each else f"is {_typed(sets.threshold or 0)} or more"
    yield f"Keep each class whose {whose} probability {reaches}: the set holds {_promise(sets)}."
    yield f"This holds {sureness(finding.alpha or 0)}. {_sizes(finding, sets)}"
    if always := [quoted(own.name) for own in sets.each if not own.threshold]:
        yield f"Every set holds {listed(always, most=4)}, since the rows allow no less."
    yield from unscored_rows(sets.unscored)


def _checked(finding: Finding, sets: SetsDetails) -> Iterator[str]:
    if finding.value is None:
        yield f"The policy makes no sets, so nothing holds {_promise(sets)}."
        yield "This is not a pass."
        return
    if finding.verdict == "HOLDS":
        yield f"The policy's sets hold {_promise(sets)}, as it promised."
    elif finding.verdict == "FAILS":
        yield f"The policy breaks its promise that its sets hold {_promise(sets)}."
    else:
        yield f"These rows cannot tell whether the policy's sets hold {_promise(sets)}."
        yield "This is not a pass."
    yield _sizes(finding, sets)
    yield from _obstacles(finding, sets)
    if sets.overlap and finding.verdict != "FAILS":
        yield FRESH_ROWS


def _promise(sets: SetsDetails) -> str:
    rows = "each class's rows" if sets.per_class else "rows"
    every = f" in every slice by {listed(sets.by)}" if sets.by else ""
    return f"the true class on at least {exact_percent(sets.coverage)} of {rows}{every}"


def _sizes(finding: Finding, sets: SetsDetails) -> str:
    blind = f", where the commonest labels would need {sets.blind_size}" if sets.blind_size else ""
    empty = f", and {percent(sets.sizes[0])} none" if sets.sizes[0] else ""
    return (
        f"Here they hold it on {percent(sets.covered or 0)} of rows, with {finding.value:.2f} of "
        f"{sets.classes:,} classes on average{blind}; {percent(sets.sizes[1])} have one{empty}."
    )


def _obstacles(finding: Finding, sets: SetsDetails) -> Iterator[str]:
    yield from finding.unseen
    yield from unscored_rows(sets.unscored)
    if (weakest := sets.weakest) is not None and (place := _place(weakest)):
        held = f", and its sets hold {percent(weakest.covered or 0)}" if finding.value else ""
        yield f"{place}, there {'is' if weakest.rows == 1 else 'are'} {weakest.rows:,}{held}."
    if weakest is not None and finding.value is None and (weakest.covered or 1) < 1:
        lacking = percent(1 - (weakest.covered or 0))
        yield f"On {lacking} of those rows the true label is none of the model's classes."
    if finding.rows_needed:
        yield f"{about_rows(finding.rows_needed, grouped=sets.grouped)} would settle it."
    elif sets.unscored and finding.verdict == "INCONCLUSIVE":
        yield FILL_IN


def _place(weakest: Shortfall) -> str:
    of_class = [] if weakest.name is None else [f"the true class is {quoted(weakest.name)}"]
    parts = [*of_class, *([where([weakest.part])] if weakest.part else [])]
    return f"Of rows where {' and '.join(parts)}" if parts else ""


def _typed(threshold: float) -> str:
    """Round down, so that a threshold which is typed as printed keeps the promise too."""
    return f"{Context(4, ROUND_FLOOR).create_decimal(repr(threshold)).normalize():g}"


def page(scope: Group) -> list[Section]:
    """Return the plot of the sets' sizes, and any table of the classes."""
    if "sets" not in scope or not (sets := SetsDetails.of(scope["sets"])).sizes:
        return []
    count = len(sets.sizes)
    ticks = [f"{size}{'+' if size == 10 else ''}" for size in range(count)]
    bars = Bars("Rows", "main", [size - 0.5 for size in range(count + 1)], sets.sizes)
    caption = "A set of one class is an answer. An empty set says that no class is likely."
    axes = "Classes in the set", "Share of rows"
    plot = Plot("Sizes of the sets", caption, *axes, [bars], (-0.5, count - 0.5), x_ticks=ticks)
    rows = [
        [own.name, _typed(own.threshold), f"{own.rows:,}", percent(own.covered or 0)]
        for own in sets.each
    ]
    header = ["True class", "Threshold", "Rows", "In their set"]
    table = Table(header, rows, {1, 2, 3}, folded="Each class" if len(rows) > 20 else None)
    return [scope.heading("Prediction sets"), Plots([plot]), *([table] if rows else [])]


WORDING = {"sets": _sets}
