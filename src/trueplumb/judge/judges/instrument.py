"""Two judges side by side, on the conversations and checks that their runs share."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.judge.analysis.claims import Claim, verdicts
from trueplumb.judge.analysis.rates import items_of
from trueplumb.judge.analysis.samples import Item, Open, Tally, group_size
from trueplumb.judge.analysis.validation import validated_in, validation_findings
from trueplumb.judge.checks.judgments import OUTCOMES, Judgment
from trueplumb.judge.checks.rules import Outcome
from trueplumb.judge.options import Tolerated
from trueplumb.judge.sections.phrases import level, open_range, span
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, exact_percent, listed, p_value, shortened
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Ruling,
    ScreenSection,
    Section,
    Table,
    lead_and_rest,
)
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.stats.agreement import agreement, sign_test

_PAIRS_FILE = "pairs.jsonl"
_MOST_UNFOLDED = 8


class _Pair(BaseModel):
    """Both judgments of one conversation and check, with a label that fitted neither judge."""

    first: Judgment
    second: Judgment
    label: Outcome | None = None
    group: int | None = None


class Judges(Instrument[Tolerated]):
    """Rule on each check: do the judges differ on at most the tolerance's share?"""

    name, method, options = "judges", 2, Tolerated

    def plan(self, _: Tolerated) -> Plan:
        """Refuse, since the plan is made of two runs."""
        raise UsageError("Name two runs of a judge: trueplumb compare OLD NEW")

    def plan_of(self, sides: Sequence[Bundle | str], measure: MeasureSettings) -> Plan:
        """Plan the comparison of two finished runs."""
        runs = [s for s in sides if isinstance(s, Bundle) and s.record().instrument == "judge"]
        if not len(runs) == len(sides) == 2:
            raise UsageError(
                "A judge's run is compared with one other. Name two, or use `judge board`."
            )
        for run in runs:
            finished_findings(run)
        Tolerated(tolerance=measure.tolerance)
        return self.frozen(
            *paired(*(Side(r.name, r.plan(), r.ledger()) for r in runs), measure=measure)
        )

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Return the headline, and then each check's findings."""
        return derive(plan)

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give each finding its sentences."""
        return list(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay the findings out."""
        return sections(findings)


INSTRUMENT = Judges()


class Side(NamedTuple):
    """A finished run of a judge, and its name."""

    run: str
    plan: Plan
    ledger: Ledger


def paired(first: Side, second: Side, measure: MeasureSettings) -> Any:
    """Pair the judgments of conversations that are the same word for word."""
    studies, sides, validated = [Study(side.plan) for side in (first, second)], [], []
    for study, side in zip(studies, (first, second), strict=True):
        cases = study.hear(side.ledger).cases
        by_check = items_of(study, cases)
        validated.append(sorted(validated_in(validation_findings(study, cases, by_check, True))))
        own: dict[tuple[str, str], list[tuple[Judgment, Item]]] = {}
        for id_, items in by_check.items():
            for case, item in zip(cases[id_], items, strict=True):
                own.setdefault((id_, case.conversation.digest), []).append((case.judgment, item))
        sides.append(own)
    # The groups are those of the run that has the fewer.
    side_ = min((0, 1), key=lambda at: g.n if (g := studies[at].groups) else math.inf)
    pairs = [
        _Pair(first=a, second=b, label=_one_label(one, other), group=(one, other)[side_].group)
        for key, own in sides[0].items()
        for (a, one), (b, other) in zip(own, sides[1].get(key, []), strict=False)
    ]
    if not pairs:
        raise InputError(
            f"{first.run} and {second.run} judge no conversation by the same check. Judge the "
            f"first one's again: trueplumb judge run {first.run} --model OTHER"
        )
    names, checks = [s.judge for s in studies], [{c.id for c in s.checks} for s in studies]
    inputs = {_PAIRS_FILE: as_lines(pairs, whole=True)}
    return (
        f"{first.run} and {second.run}",
        inputs,
        {
            "models": names
            if len(set(names)) > 1
            else [f"{names[0]} ({s.run})" for s in (first, second)],
            "limit": None,
            "measure": asdict(measure),
            "notes": list(_differences(studies[0], studies[1], grouped=studies[side_])),
            "unpaired": _unpaired(studies, len(pairs) // len({p.first.check for p in pairs})),
            "lone_checks": sorted(checks[0] ^ checks[1]),
            "validated": validated,
            "trust": studies[0].settings.trust,
        },
    )


def derive(plan: Plan) -> list[Finding]:
    """Rule on each check: do the judges differ on at most the tolerance's share?"""
    names, settings = (
        plan.record.settings["models"],
        MeasureSettings(**plan.record.settings["measure"]),
    )
    by_check: dict[str, list[_Pair]] = {}
    for pair in map(_Pair.model_validate_json, plan.inputs[_PAIRS_FILE].splitlines()):
        by_check.setdefault(pair.first.check, []).append(pair)
    unpaired, lone = (plan.record.settings.get(key) for key in ("unpaired", "lone_checks"))
    unseen = [f"Only one of the runs has {listed(lone)}."] if lone else []
    doubted = [id_ for id_, own in by_check.items() if not _vouched(own, plan.record.settings)]
    apart = {id_: _apart(pairs, unpaired or 0) for id_, pairs in by_check.items()}
    ruled = verdicts(
        [Claim(own.bounds, settings.tolerance) for own in apart.values()], settings.alpha
    )
    found = []
    for (id_, pairs), shown in zip(by_check.items(), ruled, strict=True):
        doubt = (f"Nothing vouches for B on {id_}.",) if id_ in doubted and shown != "FAILS" else ()
        verdict = verdict_of(holds=shown == "HOLDS", fails=shown == "FAILS", unseen=doubt)
        one = _disagreement(id_, pairs, apart[id_], settings)
        text = " ".join([one.text, *doubt])
        found.append(one.model_copy(update={"verdict": verdict, "unseen": doubt, "text": text}))
        found += [_kappa(id_, pairs, settings), *_against_labels(id_, pairs, names)]
    limit, over = (
        exact_percent(settings.tolerance),
        [f.scope["check"] for f in found if f.verdict == "FAILS"],
    )
    if doubted and not over:
        unseen.append(
            f"On {listed(doubted, most=4)}, B is not validated, nor shown to catch the failures "
            "that a validated A finds. Run: trueplumb judge validate RUN --labels FILE"
        )
    whole, agreed = worst_of(ruled, unseen), worst_of(ruled)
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
    }[agreed]
    if whole != agreed:
        lead = f"The judges differ on at most {limit} of the conversations, but that is not a pass."
    n, differing = sum(map(len, by_check.values())), sum(own.least.hits for own in apart.values())
    headline = Finding(
        id="judges",
        value=differing / n,
        n=n,
        verdict=whole,
        unseen=tuple(unseen),
        alpha=settings.alpha,
        gates=True,
        text=(
            f"{lead} They differ on {differing:,} of {counted(n, 'verdict')}. Two judges that "
            f"agree may both be wrong. {' '.join(unseen)}"
        ).strip(),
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
    open_ = [finding.text for finding in own if finding.details.get("open")]
    better = [finding.text for finding in findings if finding.id == "difference"]
    screen: list[ScreenSection] = [
        Ruling(head.verdict or "INCONCLUSIVE", *lead_and_rest(head)),
        Table(header, rows, {1, 2, 3, 4, 5}),
        Notes([f"A is {a}, and B is {b}.", *open_, *better, *head.details["notes"]]),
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


def _one_label(first: Item, second: Item) -> Outcome | None:
    labels = {first.label, second.label} - {None}
    return labels.pop() if len(labels) == 1 and not (first.spent or second.spent) else None


def _unpaired(studies: Sequence[Study], shared: int) -> int:
    """Count the conversations that lack a partner, but for those that a random --limit explains."""
    alone = [len(s.conversations) + len(s.settings.left_out) - shared for s in studies]
    unlimited = [s.settings.limit is None for s in reversed(studies)]
    return max(compress(alone, unlimited), default=min(alone))


def _differences(first: Study, second: Study, grouped: Study) -> Iterator[str]:
    others = {check.id: check for check in second.checks}
    pairs = [(check, others[check.id]) for check in first.checks if check.id in others]
    if changed := [a.id for a, b in pairs if a.sha256 != b.sha256]:
        yield f"The runs also word these checks differently: {listed(changed)}."
    if moved := [a.id for a, b in pairs if first.thresholds(a) != second.thresholds(b)]:
        yield f"The runs have different thresholds for {listed(moved)}."
    if first.settings.context != second.settings.context:
        yield "The runs show the judges different numbers of earlier turns."
    if grouped.groups:
        yield grouped.groups.note()


def _vouched(pairs: Sequence[_Pair], settings: Mapping[str, Any]) -> bool:
    """Say whether the second judge is validated, or catches what a validated first one does.

    Where failures are rare, a judge that finds none of them agrees with a sound one on most.
    """
    first, second = (pairs[0].first.check in own for own in settings.get("validated", ((), ())))
    if second or not first:
        return second
    failures = [p for p in pairs if (p.label or p.first.verdict) == "FAIL"]
    missed = Tally.of([(p.second.verdict != "FAIL", p.group) for p in failures])
    most = Open(missed, missed).bounds(settings["measure"]["alpha"] / 2)[1]
    return bool(most <= 1 - settings["trust"])


def _apart(pairs: Sequence[_Pair], unpaired: int) -> Open:
    """Verdicts that are both UNCLEAR may yet differ, and so may any that are lacking."""
    least = [(_differs(p), p.group) for p in pairs]
    most = [
        (_differs(p) or not {p.first.verdict, p.second.verdict} <= {*OUTCOMES}, p.group)
        for p in pairs
    ]
    return Open(
        Tally.of([*least, *[(False, None)] * unpaired]),
        Tally.of([*most, *[(True, None)] * unpaired]),
    )


def _differs(pair: _Pair) -> bool:
    own = {pair.first.verdict, pair.second.verdict}
    return len(own) > 1 and None not in own


def _disagreement(
    id_: str, pairs: Sequence[_Pair], apart: Open, settings: MeasureSettings
) -> Finding:
    differing, n, interval = apart.least.hits, apart.least.n, apart.bounds(settings.alpha / 2)
    lacking, cases = apart.most.hits - differing, []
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
            + f" That allows for {lacking:,} that are open, or in one run only."
            * bool(lacking)
        ),
        details={
            "differing": differing,
            "open": lacking,
            "failures": [
                sum(getattr(p, s).verdict == "FAIL" for p in pairs) for s in ("first", "second")
            ],
            "cases": cases,
        },
    )


def _kappa(id_: str, pairs: Sequence[_Pair], settings: MeasureSettings) -> Finding:
    both = [(p.first.verdict, p.second.verdict) for p in pairs]
    failed = np.array([[v == "FAIL" for v in own] for own in both if all(own)], bool).reshape(-1, 2)
    size = group_size(compress((pair.group for pair in pairs), map(all, both)))
    found = agreement(
        failed[:, 0], failed[:, 1], settings.rng("agreement"), alpha=settings.alpha / 2, size=size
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
    pairs = [p for p in pairs if p.label and p.first.verdict and p.second.verdict]
    right = np.array(
        [
            [
                {o == "FAIL" for o in side.could_be} == {p.label == "FAIL"}
                for side in (p.first, p.second)
            ]
            for p in pairs
        ]
    )
    if right.size:
        a, b = right.T
        # A group has one vote, for the judge that is right on more of it.
        leads = Counter[int]()
        for at, pair in enumerate(pairs):
            leads[-1 - at if pair.group is None else pair.group] += int(a[at]) - int(b[at])
        p = sign_test(len(+leads), len(-leads))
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
