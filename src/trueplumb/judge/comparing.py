"""Two judges side by side, on the conversations and checks that their runs share."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.judge.claims import Claim, verdicts, worst
from trueplumb.judge.conversations import as_lines
from trueplumb.judge.judgments import Judgment
from trueplumb.judge.planning import require_tolerance
from trueplumb.judge.rate_findings import items_of
from trueplumb.judge.rates import Open
from trueplumb.judge.rules import Outcome
from trueplumb.judge.study import Study
from trueplumb.judge.wording import level, open_range, span
from trueplumb.measures.decision_sections import lead_and_rest
from trueplumb.measures.settings import MeasureSettings
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, exact_percent, listed, p_value, shortened
from trueplumb.questions import Request
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Ruling,
    ScreenSection,
    Section,
    Table,
)
from trueplumb.stats.agreement import agreement, sign_test

METHOD = 1
_PAIRS_FILE = "pairs.jsonl"
_MOST_UNFOLDED = 8


class Side(NamedTuple):
    """A finished run of a judge, and its name."""

    run: str
    plan: Plan
    ledger: Ledger


class _Pair(BaseModel):
    """Both judgments of one conversation and check, with a label that fitted neither judge."""

    first: Judgment
    second: Judgment
    label: Outcome | None = None


def comparison_plan(first: Side, second: Side, measure: MeasureSettings) -> Plan:
    """Pair the judgments of conversations that are the same word for word."""
    require_tolerance(measure)
    studies, sides = [Study(side.plan) for side in (first, second)], []
    for study, side in zip(studies, (first, second), strict=True):
        cases = study.hear(side.ledger).cases
        own: dict[tuple[str, str], list[tuple[Judgment, Outcome | None, bool]]] = {}
        for id_, items in items_of(study, cases).items():
            for case, item in zip(cases[id_], items, strict=True):
                own.setdefault((id_, case.conversation.digest), []).append(
                    (case.judgment, *item[2:4])
                )
        sides.append(own)
    pairs = [
        _Pair(first=a, second=b, label=None if spent or also else _one_label(label, other))
        for key, own in sides[0].items()
        for (a, label, spent), (b, other, also) in zip(own, sides[1].get(key, []), strict=False)
    ]
    if not pairs:
        raise InputError(
            f"{first.run} and {second.run} judge no conversation by the same check. Judge the "
            f"first one's again: trueplumb judge run {first.run} --model OTHER"
        )
    names = [study.judge for study in studies]
    inputs = {_PAIRS_FILE: as_lines(pairs, whole=True)}
    record = PlanRecord(
        instrument="judges",
        method=METHOD,
        subject=f"{first.run} and {second.run}",
        settings={
            "models": names
            if len(set(names)) > 1
            else [f"{names[0]} ({s.run})" for s in (first, second)],
            "limit": None,
            "measure": asdict(measure),
            "notes": list(_differences(studies[0], studies[1], len(pairs))),
        },
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def material(_: Plan) -> Material:
    """A comparison asks no model."""
    return Material()


def next_requests(_plan: Plan, _ledger: Ledger) -> list[Request]:
    """A comparison asks no model."""
    return []


def attachments(_plan: Plan, _ledger: Ledger, _findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return no further file."""
    return {}


def derive(plan: Plan, _: Ledger) -> list[Finding]:
    """Rule on each check: do the judges differ on at most the tolerance's share?"""
    names, settings = (
        plan.record.settings["models"],
        MeasureSettings(**plan.record.settings["measure"]),
    )
    by_check: dict[str, list[_Pair]] = {}
    for pair in map(_Pair.model_validate_json, plan.inputs[_PAIRS_FILE].splitlines()):
        by_check.setdefault(pair.first.check, []).append(pair)
    apart = {id_: _apart(pairs) for id_, pairs in by_check.items()}
    ruled = verdicts(
        [Claim(own.bounds, settings.tolerance) for own in apart.values()], settings.alpha
    )
    found = []
    for (id_, pairs), verdict in zip(by_check.items(), ruled, strict=True):
        found.append(
            _disagreement(id_, pairs, apart[id_], settings).model_copy(update={"verdict": verdict})
        )
        found += [_kappa(id_, pairs, settings), *_against_labels(id_, pairs, names)]
    limit, over = (
        exact_percent(settings.tolerance),
        [f.scope["check"] for f in found if f.verdict == "FAILS"],
    )
    lead = {
        "FAILS": (
            f"The judges differ on more than {limit} of the conversations, on "
            f"{listed(over, most=4)}."
        ),
        "HOLDS": f"On every check, the judges differ on at most {limit} of the conversations.",
        "INCONCLUSIVE": (
            f"These conversations cannot show that the judges differ on at most {limit}. This is "
            "not a pass."
        ),
    }[worst(ruled)]
    n, differing = (sum(own.least[at] for own in apart.values()) for at in (1, 0))
    headline = Finding(
        id="judges",
        value=differing / n,
        n=n,
        verdict=worst(ruled),
        alpha=settings.alpha,
        gates=True,
        text=(
            f"{lead} They differ on {differing:,} of {counted(n, 'verdict')}. Two judges that "
            "agree may both be wrong."
        ),
        details={"lead": lead, "judges": names, "notes": plan.record.settings["notes"]},
    )
    return [headline, *found]


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    head, kappas = findings[0], {f.scope["check"]: f for f in findings if f.id == "agreement"}
    (a, b), own = head.details["judges"], [f for f in findings if f.id == "disagreement"]
    header = [
        "Check",
        "A fails",
        "B fails",
        "Differ",
        f"{level(head.alpha or 0)} interval",
        "Kappa",
        "Verdict",
    ]
    rows = [
        [
            f.scope["check"],
            *(f"{count:,}" for count in f.details["failures"]),
            f"{f.details['differing']:,} of {f.n:,}",
            span(f.interval or (0, 1)),
            kappas[f.scope["check"]].details.get("cell", ""),
            f.verdict or "",
        ]
        for f in own
    ]
    better = [finding.text for finding in findings if finding.id == "difference"]
    screen: list[ScreenSection] = [
        Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head)),
        Table(header, rows, {1, 2, 3, 4, 5}),
        Notes([f"A is {a}, and B is {b}.", *better, *head.details["notes"]]),
    ]
    page: list[Section] = [*screen]
    columns = ["Conversation", "Quote", f"A: {a}", f"B: {b}", "Label"]
    for finding in (finding for finding in own if finding.details["cases"]):
        cases, shown = finding.details["cases"], 4 + bool(better)
        cases = [case[:shown] for case in cases]
        page += [
            Heading(f"Where they differ: {finding.scope['check']}"),
            Table(columns[:shown], cases[:_MOST_UNFOLDED]),
        ]
        if rest := cases[_MOST_UNFOLDED:]:
            page.append(Table(columns[:shown], rest, folded=f"{len(rest):,} more"))
    return Document("Two judges", f"A is {a}, and B is {b}.", screen, page, caveats=better)


def _one_label(first: Outcome | None, second: Outcome | None) -> Outcome | None:
    return None if first and second and first != second else first or second


def _differences(first: Study, second: Study, shared: int) -> Iterator[str]:
    others = {check.id: check for check in second.checks}
    pairs = [(check, others[check.id]) for check in first.checks if check.id in others]
    if changed := [a.id for a, b in pairs if a.sha256 != b.sha256]:
        yield f"The runs also word these checks differently: {listed(changed)}."
    if moved := [a.id for a, b in pairs if first.thresholds(a) != second.thresholds(b)]:
        yield f"The runs have different thresholds for {listed(moved)}."
    if first.settings.context != second.settings.context:
        yield "The runs show the judges different numbers of earlier turns."
    if alone := sum(len(s.checks) * len(s.conversations) for s in (first, second)) - 2 * shared:
        yield (
            "Left out, as only one run has the conversation or the check: "
            f"{counted(alone, 'verdict')}."
        )


def _apart(pairs: Sequence[_Pair]) -> Open:
    lacking = sum(None in (p.first.verdict, p.second.verdict) for p in pairs)
    differing = sum(map(_differs, pairs))
    return Open((differing, len(pairs)), (differing + lacking, len(pairs)))


def _differs(pair: _Pair) -> bool:
    own = {pair.first.verdict, pair.second.verdict}
    return len(own) > 1 and None not in own


def _disagreement(
    id_: str, pairs: Sequence[_Pair], apart: Open, settings: MeasureSettings
) -> Finding:
    (differing, n), interval = apart.least, apart.bounds(settings.alpha / 2)
    lacking, cases = apart.most[0] - differing, []
    for pair in filter(_differs, pairs):
        sides = sorted(
            (pair.first, pair.second), key=lambda side: (side.verdict != "FAIL", not side.evidence)
        )
        quote = "".join(
            f"Turn {e.turn}: “{shortened(e.quote, 600)}”" for e in sides[0].evidence[-1:]
        )
        said = [f"{side.verdict}. {side.explanation}" for side in (pair.first, pair.second)]
        cases.append(
            [f"{pair.first.conversation} ({pair.first.model})", quote, *said, pair.label or ""]
        )
    return Finding(
        id="disagreement",
        scope={"check": id_},
        value=differing / n,
        n=n,
        interval=interval,
        alpha=settings.alpha,
        text=(
            f"On {id_} the judges differ on {open_range(apart.range)} of "
            f"{counted(n, 'conversation')} "
            f"({level(settings.alpha)} interval {span(interval)})."
            + f" On {lacking:,} one of them has no verdict."
            * bool(lacking)
        ),
        details={
            "differing": differing,
            "failures": [
                sum(getattr(p, s).verdict == "FAIL" for p in pairs) for s in ("first", "second")
            ],
            "cases": cases,
        },
    )


def _kappa(id_: str, pairs: Sequence[_Pair], settings: MeasureSettings) -> Finding:
    both = [(p.first.verdict, p.second.verdict) for p in pairs]
    failed = np.array([[v == "FAIL" for v in own] for own in both if all(own)], bool).reshape(-1, 2)
    found = agreement(
        failed[:, 0], failed[:, 1], settings.rng("agreement"), alpha=settings.alpha / 2
    )
    if found is None:
        text = f"Kappa on {id_} needs each judge to fail some conversations, and not all."
        return Finding(id="agreement", scope={"check": id_}, n=len(failed), text=text)
    cell = f"{found.kappa:.2f} (chance ≤ {found.chance.p95:.2f})"
    return Finding(
        id="agreement",
        scope={"check": id_},
        value=found.kappa,
        n=len(failed),
        interval=found.interval,
        floor=Floor(mean=0.0, p95=found.chance.p95),
        p_value=found.chance.p_value,
        alpha=settings.alpha,
        text=f"On which conversations fail {id_}, the judges' kappa is {cell}.",
        details={"cell": cell},
    )


def _against_labels(id_: str, pairs: Sequence[_Pair], names: Sequence[str]) -> Iterator[Finding]:
    """An UNCLEAR that could be a failure counts as not right, for either judge."""
    right = np.array(
        [
            [
                {o == "FAIL" for o in side.could_be} == {p.label == "FAIL"}
                for side in (p.first, p.second)
            ]
            for p in pairs
            if p.label and p.first.verdict and p.second.verdict
        ]
    )
    if right.size:
        a, b = right.T
        p = sign_test(int((a & ~b).sum()), int((b & ~a).sum()))
        yield Finding(
            id="difference",
            scope={"check": id_},
            value=float(b.mean() - a.mean()),
            n=len(right),
            p_value=p,
            text=(
                f"Of {counted(len(right), 'label')} on {id_}, A gets {a.sum():,} right and B "
                f"{b.sum():,} ({p_value(p)} if they are equally good)."
            ),
            details={"judges": list(names)},
        )
