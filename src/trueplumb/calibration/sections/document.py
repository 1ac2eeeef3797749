"""The calibration report: each finding's words, and what goes on the screen and on the page."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from trueplumb.calibration.findings.figures import InputDetails
from trueplumb.calibration.sections import answers as bare
from trueplumb.calibration.sections import (
    comparison,
    decisions,
    figures,
    gates,
    labels,
    risk_model,
    sets,
    signals,
    slices,
    verdicts,
)
from trueplumb.calibration.sections.phrases import Group, by_scope, gaps_in_words
from trueplumb.calibration.sections.threshold import threshold
from trueplumb.evidence.findings import Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.findings import AnsweredDetails, EceDetails, ModelDetails, RowsDetails
from trueplumb.metrics.sections import answers
from trueplumb.metrics.sections.rows import set_aside_notes, set_aside_table
from trueplumb.metrics.usage import UNUSABLE
from trueplumb.phrases import counted, listed, percent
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

_WORDING = figures.WORDING | decisions.WORDING | comparison.WORDING
_WORDING |= gates.WORDING | risk_model.WORDING | sets.WORDING | signals.WORDING
_WORDING |= {"events": verdicts.events, "threshold": threshold}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Word each finding that stands alone, and then those that quote others."""
    if labels.are_in(findings := list(findings)):
        return labels.worded(findings, worded)
    alone = shared.worded(_alone(gaps_in_words(f) if f.unseen else f) for f in findings)
    return [_with_others(finding, alone) for finding in alone]


def _alone(finding: Finding) -> Finding:
    if "slice" in finding.scope:
        return (bare.one_slice if finding.id == "accuracy" else slices.one_slice)(finding)
    return _WORDING[finding.id](finding) if finding.id in _WORDING else finding


def _with_others(finding: Finding, findings: Sequence[Finding]) -> Finding:
    if finding.id == "calibration" and not finding.text:
        own = {f.id: f for f in findings if f.scope == finding.scope}
        if "ece" not in own:
            return bare.calibration(finding, own["accuracy"])
        return verdicts.calibration(finding, findings)
    if finding.id == "slices":
        return slices.summary(finding, findings)
    if finding.id in ("threshold", "cascade", "costs"):
        return _of_all_rows(finding, findings)
    return _rows(finding) if finding.id == "rows" else finding


def _of_all_rows(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Say that a share or a saving leaves out the rows that failed, which someone must handle."""
    for answered in (f for f in findings if f.id == "answered"):
        counts, model = AnsweredDetails.of(answered).counts, answered.scope["model"]
        failed = sum(counts[key] for key in UNUSABLE) - counts["missing"]
        if failed and finding.scope.get("model", model) == model:
            share = percent(failed / (answered.n - counts["missing"]))
            return finding.worded(
                f"{finding.text} That is of the answered rows: another {failed:,} ({share}) got no "
                "usable answer, and cannot be automated."
            )
    return finding


def _rows(finding: Finding) -> Finding:
    read = InputDetails.of(finding)
    text, notes = finding.text, list(read.notes)
    if read.unlabelled_unanswered:
        notes.append(
            f"Unlabelled rows with no usable answer: {read.unlabelled_unanswered:,}. They cannot "
            "be automated, and the share that can is of the others."
        )
    if read.incomplete:
        notes.append(f"Too many answers of {listed(read.incomplete)} are lacking to pass a gate.")
        text += f" {notes[-1]}"
    return finding.worded(text, notes=notes)


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out the findings of one calibration run."""
    if labels.are_in(findings):
        return labels.document(findings, sections)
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
    by_task = slices.rulings(findings, of_a_log=True)
    advice = [ruling for scope in scopes for ruling in (*_claims(scope), *decisions.rulings(scope))]
    advice += [*signals.rulings(findings), *slices.rulings(findings)]
    # The screen is short: what was asked for takes the place of the figures and of unasked advice.
    several = len(scopes) > 1
    asked = any(ruling.verdict != "ADVICE" for ruling in [*by_task, *advice])
    keeper = "policy_of(report)" if reader()[0] == "library" else named("save_policy")
    short_advice = [] if asked else [f"{ruling.lead} Keep it with {keeper}." for ruling in advice]
    unasked = [] if several else unadvised + short_advice
    ruled = [finding for finding in findings if finding.id == "no_worse"]
    against_old = [Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f)) for f in ruled]

    def overall(scope: Group, *, brief: bool = False) -> Ruling:
        title = ", ".join(filter(None, [slices.pooled(findings), scope.title]))
        return replace(verdicts.ruling(scope, brief=brief), title=title or None)

    screen: list[ScreenSection] = [
        *against_old,
        *by_task,
        *(overall(scope, brief=several) for scope in scopes),
        *(advice if asked else []),
        *([figures.screen_figures(scopes)] if several or not asked else []),
        *bare.tables(findings, brief=True),
        *signals.tables(findings),
        *comparison.table(findings),
        *answers.screen_table(findings),
        Notes([*unasked, scored, *set_aside_notes(rows), *cautions]),
    ]
    page: list[Section] = [*against_old, *by_task, *map(overall, scopes), *advice]
    if notes := [*unadvised, *set_aside_notes(rows, most=0), *cautions]:
        page.append(Notes(notes))
    page += comparison.page(findings)
    for scope in scopes:
        more = [*risk_model.page(scope), *sets.page(scope), *decisions.page(scope)]
        page += figures.page(scope, read.unit, more)
    page += signals.page(findings)
    page += [*slices.page(findings), *bare.tables(findings, brief=False), *answers.page(findings)]
    page += [*set_aside_table(rows), Heading("How to read this"), Notes(_guide(scopes))]
    return Document(name, scored, screen, page, caveats=differences)


def _claims(scope: Group) -> list[Ruling]:
    claims = (scope[id_] for id_ in (*gates.WORDING, *sets.WORDING) if id_ in scope)
    return [Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f), scope.title) for f in claims]


def _who_answered(findings: Sequence[Finding], rows: Finding) -> str:
    count = counted(int(rows.value or 0), "row")
    second = InputDetails.of(rows).escalated_to
    models = (ModelDetails.of(finding) for finding in findings if finding.id == "model")
    titles = [model.title for model in models if model.name != second]
    then = f". What is escalated is answered by {second}" if second else ""
    by = " and by ".join(titles)
    if len(titles) > 2:
        by = f"{'; '.join(titles[:-1])}; and {titles[-1]}"
    if titles and any(finding.value != 1 for finding in findings if finding.id == "answered"):
        return f"{count} were to be answered by {by}{then}"
    return f"{count} scored" + (f", answered by {by}" if titles else "") + then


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
        *(text for kind, text in answers.KINDS.items() if kind in kinds),
    ]
