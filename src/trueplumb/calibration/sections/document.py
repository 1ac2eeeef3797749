"""The calibration report: what goes on the screen, and what goes on the page."""

from collections.abc import Sequence

from trueplumb.calibration.sections import comparison, decisions, figures, slices
from trueplumb.calibration.sections.phrases import Group, by_scope
from trueplumb.calibration.sections.verdicts import ruling
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import EceDetails, ModelDetails, RowsDetails
from trueplumb.metrics.sections import answers
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.phrases import counted
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Ruling,
    ScreenSection,
    Section,
    lead_and_rest,
)
from trueplumb.spelling import named, reader

_KINDS = {
    "restricted_softmax": "The probabilities are a restricted softmax: they depend on the options "
    "offered, and nobody has claimed that they are calibrated.",
    "calibrated_claim": "The probabilities are a calibrated claim: their source says that they "
    "are calibrated, and this report tests that.",
}


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out the findings of one calibration run."""
    scopes, rows = by_scope(findings), next(f for f in findings if f.id == "rows")
    read = RowsDetails.of(rows)
    cautions = [*answers.notes(findings), *figures.warnings(scopes), *read.notes]
    unadvised = list(filter(None, map(decisions.recalibration_note, scopes)))
    scored = f"{_who_answered(findings, rows)}. {read.read_as}"
    differences = [finding.text for finding in findings if finding.id == "difference"]
    what = "Comparison" if differences else "Calibration"
    name = f"{what} of {read.source}"
    if not scopes:
        nothing = Ruling("INCONCLUSIVE", "No row got a usable answer, so nothing is measured.", [])
        said: list[ScreenSection] = [nothing, Notes([*set_aside_notes(rows), *cautions])]
        return Document(name, scored, said, [*said, *answers.page(findings)])
    advice = [own for scope in scopes for own in decisions.rulings(scope)]
    advice += slices.rulings(findings)
    # The screen is short: what was asked for takes the place of the figures and of unasked advice.
    several = len(scopes) > 1
    asked = any(own.verdict != "MAP" for own in advice)
    keeper = "policy_of(report)" if reader()[0] == "library" else named("save_policy")
    short_advice = [] if asked else [f"{own.lead} Keep it with {keeper}." for own in advice]
    against_old = [
        Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f))
        for f in findings
        if f.id == "no_worse"
    ]
    screen: list[ScreenSection] = [
        *against_old,
        *(ruling(scope, brief=several) for scope in scopes),
        *(advice if asked else []),
        *([figures.screen_figures(scopes)] if several or not asked else []),
        *comparison.table(findings),
        *answers.screen_table(findings),
        Notes(
            [
                *([] if several else unadvised + short_advice),
                scored,
                *set_aside_notes(rows),
                *cautions,
            ]
        ),
    ]
    page: list[Section] = [*against_old, *map(ruling, scopes), *advice]
    if notes := [*unadvised, *set_aside_notes(rows, most=0), *cautions]:
        page.append(Notes(notes))
    page += comparison.page(findings)
    for scope in scopes:
        page += figures.page(scope, read.unit, decisions.page(scope))
    page += [*slices.page(findings), *answers.page(findings)]
    page += [*set_aside_table(rows), Heading("How to read this"), Notes(_guide(scopes))]
    return Document(name, scored, screen, page, caveats=differences)


def _who_answered(findings: Sequence[Finding], rows: Finding) -> str:
    count = counted(int(rows.value or 0), "row")
    titles = [ModelDetails.of(finding).title for finding in findings if finding.id == "model"]
    by = " and by ".join(titles)
    if len(titles) > 2:
        by = f"{'; '.join(titles[:-1])}; and {titles[-1]}"
    if any(finding.value != 1 for finding in findings if finding.id == "answered"):
        return f"{count} were to be answered by {by}"
    return f"{count} scored" + (f", answered by {by}" if titles else "")


def _guide(scopes: Sequence[Group]) -> list[str]:
    alpha = f"{100 * (scopes[0]['calibration'].alpha or 0):g}%"
    kinds = {EceDetails.of(scope["ece"]).probability_kind for scope in scopes if "ece" in scope}
    return [
        f"HOLDS and FAILS are each wrong at most {alpha} of the time, and so is each end of a true "
        "value's range. INCONCLUSIVE is not a pass.",
        "A perfect model is one that states these same probabilities, and whose outcomes follow "
        'them. "Up to" is what it, or chance, stays under 95% of the time.',
        "The verdict is about rows like these, drawn independently or in the groups that the notes "
        "name. It is an average: a model can be honest on the whole and wrong for one kind of "
        f"user, which {named('by', 'COLUMN')} checks.",
        "Choices and ordered levels are measured on the probability of the answer given, and "
        "yes/no questions on the probability of yes. They are never pooled.",
        *(text for kind, text in _KINDS.items() if kind in kinds),
    ]
