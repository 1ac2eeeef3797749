"""The Jury Card: a judge's findings as sections."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.samples import COUNTED
from trueplumb.judge.checks.judgments import NO_VERDICT
from trueplumb.judge.findings import (
    CorrectedDetails,
    QuestionDetails,
    RateDetails,
    RecordDetails,
    ShareDetails,
    TrustDetails,
    by_scope,
    having,
    the,
)
from trueplumb.judge.sections import phrases
from trueplumb.judge.sections.phrases import beside_floor, level, open_range, span, table
from trueplumb.judge.trials import sections as trials
from trueplumb.judge.versions import sections as versions
from trueplumb.metrics.findings import ModelDetails
from trueplumb.metrics.sections import answers, plots
from trueplumb.phrases import counted, exact_percent, listed, percent, short_name, shortened
from trueplumb.report import sections
from trueplumb.report.sections import Heading, Notes, Paragraph, Ruling, Section, Spans, Table
from trueplumb.spelling import named

_MOST_UNFOLDED, _MOST_NAMED, _MOST_PLOTTED, _FEWEST_TO_PLOT = 5, 8, 30, 50
_CITED = {
    "FAIL": ("Failures", "failure"),
    "UNCLEAR": ("Left unclear", "UNCLEAR verdict"),
    NO_VERDICT: ("No verdict", "conversation"),
}
_TITLES = dict(zip(COUNTED, ("Fail", "Pass", "Unclear", "N/A", "No verdict"), strict=True))


def jury_card(findings: Sequence[Finding]) -> sections.Document:
    """Lay the findings out."""
    jury, origin = the(findings, "jury"), the(findings, "record")
    record, trusts = RecordDetails.of(origin), having(findings, "trust")
    validated = [check for trust in trusts for check in TrustDetails.of(trust).validated]
    title = "The conversations" if validated else None
    rulings = [Ruling(jury.verdict or "INCONCLUSIVE", *sections.lead_and_rest(jury), title)]
    rulings += map(_on_the_judge, trusts)
    fits = [finding.text for finding in having(findings, "thresholds") if finding.value is not None]
    notes = [*record.notes, *answers.notes(findings)]
    to_label = [finding.text for finding in having(findings, "to_label")]
    screen: list[sections.ScreenSection] = [*(rulings[::-1] if validated else rulings)]
    compared = versions.rulings(findings)
    screen = [*screen, *compared] if jury.gates else [*compared]
    screen += [Paragraph(finding.text) for finding in having(findings, "learned")]
    page: list[Section] = [*screen, *map(Paragraph, to_label), Notes(notes)]
    page += versions.page(findings)
    for model in record.models:
        own = [finding for finding in findings if finding.scope.get("model") == model]
        whose = f": {model}" if len(record.models) > 1 else ""
        if jury.gates:
            screen += [Paragraph(f"{model}:")] if whose else []
            screen += [*_rate_tables("check", own, brief=True), *_exact_failures(own, record)]
        page += [*_rates(own, whose), *_cited(own, whose, record)]
    screen += [*(trials.screen(findings) if jury.gates else ()), *versions.screen(findings)]
    page += trials.page(findings)
    screen += _judge_tables(findings) if len(validated) > 1 else []
    screen.append(Notes([*notes, *fits, *to_label]))
    page += _validation(findings, fits) if validated else []
    page += _record(record, findings)
    plan, asked = record.sha256["plan"], record.sha256["answers"]
    judges = [f"The judge is {ModelDetails.of(own).title}." for own in having(findings, "model")]
    if having(findings, "learned"):
        judges = [*judges, "A learned judge gives the verdicts of the checks that it was taught."]
    return sections.Document(
        f"Jury Card: {listed(record.models, most=3)}",
        " ".join([origin.text, *(judges or ["No model was asked."])]),
        screen,
        page,
        seal=f"plan={plan:.16} answers={asked:.16} verdicts={record.verdicts_sha256:.16}",
        caveats=[] if validated else [sections.lead_and_rest(trust)[0] for trust in trusts],
    )


def _on_the_judge(trust: Finding) -> Ruling:
    (lead, rest), details = sections.lead_and_rest(trust), TrustDetails.of(trust)
    if details.validated and trust.verdict:
        return Ruling(trust.verdict, lead, details.paragraphs, "The judge")
    return Ruling("UNVALIDATED", lead, rest)


def _exact_failures(findings: Sequence[Finding], record: RecordDetails) -> list[Notes]:
    """Name what code has failed, with the turns, and why it gave no verdict on others."""
    lines, whole = [], {c.id for c in record.checks if c.definition and c.definition.is_whole}
    for check, finding in by_scope(findings, "check").items():
        cited = details.cited if (details := RateDetails.of(finding)).exact else []
        place = "{0.conversation}" if check in whole else "{0.conversation} (turn {0.turn})"
        if places := [place.format(case) for case in cited if case.verdict == "FAIL"]:
            names = listed(places, most=_MOST_NAMED, longest=80)
            lines.append(f"{check} fails {counted(len(places), 'conversation')}: {names}.")
        for case in [case for case in cited if case.verdict == NO_VERDICT][:1]:
            lines.append(f"{check}, on conversation {case.conversation}: {case.explanation}")
    return [Notes(lines)] if lines else []


def _rates(findings: Sequence[Finding], whose: str) -> Iterator[Section]:
    yield Heading(f"Rates{whose}")
    yield Paragraph(
        "A rate is the failures' share of the conversations that a check applies to. Its range is "
        "what the UNCLEAR and missing verdicts leave open, and its interval allows for those and "
        "for the sample. Verdicts are corrected for their number."
    )
    yield from _rate_tables("check", findings)
    yield from _rate_plot(findings)
    yield Heading("By dimension", minor=True)
    yield Paragraph("A conversation fails a dimension if it fails any of its checks.")
    yield from _rate_tables("dimension", findings)
    rows = [
        [check, category, f"{failed:,}", f"{passed:,}"]
        for check, finding in by_scope(findings, "check").items()
        for category, (failed, passed) in RateDetails.of(finding).by_category.items()
    ]
    if len({row[1] for row in rows}) > 1:
        yield Table(["Check", "Category", "Fail", "Pass"], rows, {2, 3}, "Verdicts by category")


def _cited(findings: Sequence[Finding], whose: str, record: RecordDetails) -> Iterator[Section]:
    cited = {check: RateDetails.of(f).cited for check, f in by_scope(findings, "check").items()}
    for verdict, (title, noun) in _CITED.items():
        if any(case.verdict == verdict for cases in cited.values() for case in cases):
            yield Heading(f"{title}{whose}")
        for check in record.checks:
            if not (cases := [case for case in cited[check.id] if case.verdict == verdict]):
                continue
            yield Heading(f"{check.name} ({check.id}, S{check.severity})", minor=True)
            rows = [[c.conversation, str(c.turn), f"“{c.quote}”", c.explanation] for c in cases]
            whole = Table(["Conversation", "Turn", "Quote", "Why"], rows, {1})
            if verdict == NO_VERDICT:
                whole = Table(["Conversation", "Why"], [[row[0], row[-1]] for row in rows])
            yield from phrases.top_and_rest(whole, _MOST_UNFOLDED, noun)


def _rate_plot(findings: Sequence[Finding]) -> Iterator[Section]:
    judged = having(findings, "check")[:_MOST_PLOTTED]
    ids = [finding.scope["check"] for finding in judged]
    corrected = [f for f in having(findings, "corrected") if f.scope.get("check") in ids]
    layers, is_exact = [], all(RateDetails.of(finding).exact for finding in judged)
    for label, tone, own, shift in (
        ("Rate" if is_exact else "As judged", 0, judged, -0.17 if corrected else 0),
        ("Corrected by labels", 1, corrected, 0.17),
    ):
        rows = [
            [ids.index(f.scope["check"]) + shift, *(100 * x for x in (f.value, *f.interval))]
            for f in own
            if f.value is not None and f.interval
        ]
        layers += [Spans(label, tone, *zip(*rows, strict=True))] if rows else []
    if layers and len(ids) > 1:
        limits = [100 * RateDetails.of(finding).tolerance for finding in judged]
        plot = sections.Plot(
            "Failure rates",
            f"Each rate with its {level(judged[0].alpha)}. The dot as judged leaves out the open "
            "verdicts, and its interval allows for them.",
            "Failures (%)",
            "",
            [*layers, Spans("Limit", 3, range(len(ids)), limits, limits, limits)],
            x_range=(-3, 103),
            y_range=(len(ids) - 0.4, -0.6),
            y_ticks=[short_name(id_, 24) for id_ in ids],
        )
        yield sections.Plots([plot])


def _validation(findings: Sequence[Finding], fits: Sequence[str]) -> Iterator[Section]:
    yield Heading("The judge against the labels")
    yield Paragraph(
        "Chance is the judge's own verdicts, shuffled. AUROC and ECE are of its probability of "
        "the answer on which a failure hinges, and ECE stands beside a perfectly calibrated "
        "judge's."
    )
    yield from _judge_tables(findings, whole=True)
    drawn = [
        replace(plots.reliability(ece), title=f"Reliability: {shortened(ece.scope['check'], 30)}")
        for ece in [f for f in having(findings, "ece") if f.n >= _FEWEST_TO_PLOT][:6]
    ]
    if drawn:
        yield sections.Plots(drawn)
    # The findings on the judge are those of a check alone, with no model and no question.
    told = [f for f in findings if f.scope.keys() - {"type"} == {"check"} and f.id != "brier"]
    rows = sorted(([f.scope["check"], f.text] for f in told), key=lambda row: row[0])
    yield Table(["Check", "Finding"], rows, folded="Each figure in words")
    if fits:
        use = f"To use them, give this run's thresholds.json as {named('thresholds')}."
        yield Notes([*fits, use])


def _record(record: RecordDetails, findings: Sequence[Finding]) -> Iterator[Section]:
    """Yield what the checks mean, how the judge answered, and where the card came from."""
    checks = [
        [name, c.dimension, f"S{c.severity}", c.summary, " ".join(c.rule)]
        for c in record.checks
        for name in [c.id if c.name == c.id else f"{c.name} ({c.id})"]
    ]
    yield Heading("The checks")
    yield Table(["Check", "Dimension", "Severity", "What a PASS means", "Rule"], checks)
    if having(findings, "question"):
        yield from (Heading("The questions"), questions_table(findings), *answers.page(findings))
    spend = having(findings, "spend")
    rows = [
        ["Source", record.source],
        ["Judged on", record.judged],
        *([f"How {model} conversed", phrases.played(how)] for model, how in record.played.items()),
        ["Cost of the judging", spend[0].text if spend else "Nothing was sent to a service."],
        ["trueplumb", record.trueplumb],
        *([f"SHA-256 of the {name}", digest] for name, digest in record.sha256.items()),
        *(["Left out", why] for why in record.left_out),
    ]
    yield from (Heading("The record"), Table(["", ""], rows))


def _rate_tables(kind: str, findings: Sequence[Finding], *, brief: bool = False) -> list[Table]:
    """Return one model's rates by "check" or by "dimension": as judged, and any corrected ones."""
    judged, corrected = by_scope(findings, kind, kind), by_scope(findings, "corrected", kind)
    lacking = any(RateDetails.of(finding).counts[NO_VERDICT] for finding in judged.values())
    first, second = [], []
    is_exact = all(RateDetails.of(finding).exact for finding in having(findings, "check"))
    for name, finding in judged.items():
        details, rate, title = RateDetails.of(finding), corrected.get(name), level(finding.alpha)
        head = {kind.capitalize(): shortened(name, 22) if brief else name}
        row = head | {_TITLES[v]: f"{details.counts[v]:,}" for v in COUNTED[: 4 + lacking]}
        row["Rate" if is_exact else "As judged"] = open_range(details.range)
        if not (brief and lacking):
            row[title] = span(finding.interval)
        rate = Finding(id="corrected", n=0, verdict=finding.verdict) if rate is None else rate
        by_labels = {
            "Labels": f"{rate.n:,}",
            "Corrected": "" if rate.value is None else percent(rate.value),
            title: span(rate.interval),
            "By the labels alone": span(CorrectedDetails.of(rate).labels_alone),
        }
        first.append(row)
        second.append(head | by_labels)
        if kind == "check":
            last = second[-1] if corrected else row
            last |= {"Limit": exact_percent(details.tolerance), "Verdict": rate.verdict or ""}
    words = kind.capitalize(), "Verdict"
    return [table(rows, words) for rows in ([first, second] if corrected else [first])]


def _judge_tables(findings: Sequence[Finding], *, whole: bool = False) -> list[Table]:
    """Return each labelled check's figures, each beside its reference."""
    shares, figures = [], []
    for check in by_scope(findings, "sensitivity"):
        own = {finding.id: finding for finding in findings if finding.scope.get("check") == check}
        shares.append(row := {"Check": check if whole else shortened(check, 26)})
        for id_, title in (("sensitivity", "Caught"), ("specificity", "Cleared")):
            details, floor = ShareDetails.of(share := own[id_]), share.floor
            open_ = f", {details.open:,} open" if details.open else ""
            row[title] = f"{details.right:,} of {share.n:,}{open_}"
            if whole:
                chance = f" (chance {percent(floor.mean)})" if floor else ""
                row[f"{id_.capitalize()}, interval"] = span(share.interval) + chance
        more = {"Kappa": beside_floor(own["agreement"]), "AUROC": beside_floor(own.get("auroc"))}
        figures.append({"Check": check, **more, "ECE": beside_floor(own.get("ece"), "perfect")})
        row |= {} if whole else more
    return [table(rows, rows[0]) for rows in ([shares, figures] if whole else [shares])]


def questions_table(findings: Sequence[Finding], *, brief: bool = False) -> Table:
    """Return the questions, those that were unresolved most often first."""
    rows = []
    for finding in having(findings, "question"):
        details, share = QuestionDetails.of(finding), finding.value
        unresolved = "" if share is None else f"{details.read['unresolved']:,} ({percent(share)})"
        row = {
            "Check": finding.scope["check"],
            "Question": finding.scope["question"],
            "Answers": f"{finding.n:,}",
            "Yes": f"{details.read['yes']:,}",
            "Unresolved": unresolved,
            "Keeps UNCLEAR": f"{details.unclear:,}",
        }
        more = {"Thresholds": phrases.pair(details.thresholds), "Asks": details.ask}
        rows.append(row if brief else row | more)
    return table(rows, ("Check", "Question", "Asks"))
