"""Rule on each check: do two judges differ on at most the tolerance's share?"""

from collections import Counter
from collections.abc import Iterator, Sequence

from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.judge.analysis.claims import Claim, verdicts
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import Open
from trueplumb.judge.analysis.validation import kappa
from trueplumb.judge.judges import sections
from trueplumb.judge.judges.findings import (
    DifferenceDetails,
    DisagreementDetails,
    Dispute,
    JudgesDetails,
)
from trueplumb.judge.judges.plan import Pair, Settings, paired
from trueplumb.judge.options import Tolerated
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import shortened
from trueplumb.runs.instrument import Instrument
from trueplumb.stats.paired import sign_test

_PAIRS_FILE = "pairs.jsonl"


class Judges(Instrument[Tolerated]):
    """Where do two judges differ?"""

    name, method, options = "judges", 2, Tolerated
    worded, sections = staticmethod(sections.worded), staticmethod(sections.document)

    def plan(self, _: Tolerated) -> Plan:
        """Refuse, since the plan is made of two runs."""
        raise UsageError("Name two runs of a judge: trueplumb compare OLD NEW")

    def plan_of(
        self, names: Sequence[str], runs: Sequence[Judged], measure: MeasureSettings
    ) -> Plan:
        """Plan the comparison of two named runs."""
        Tolerated(tolerance=measure.tolerance)  # refuses 0
        pairs, settings = paired(names, runs, measure)
        inputs = {_PAIRS_FILE: as_lines(pairs, whole=True)}
        return self.frozen(" and ".join(names), inputs, settings.model_dump(mode="json"))

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Rule on each check."""
        pairs = list(map(Pair.model_validate_json, plan.inputs[_PAIRS_FILE].splitlines()))
        return compared(pairs, Settings.model_validate(plan.record.settings))


INSTRUMENT = Judges()


def compared(pairs: Sequence[Pair], settings: Settings) -> list[Finding]:
    """Return the headline, and then each check's findings."""
    by_check, measure, findings = dict[str, list[Pair]](), settings.measure, list[Finding]()
    for pair in pairs:
        by_check.setdefault(pair.first.check, []).append(pair)
    unpaired = [({True, False}, None)] * settings.unpaired
    apart = [Open.of([*((p.apart, p.group) for p in own), *unpaired]) for own in by_check.values()]
    ruled = verdicts([Claim(own.bounds, measure.tolerance) for own in apart], measure.alpha)
    for (check, own), rate, shown in zip(by_check.items(), apart, ruled, strict=True):
        judged = [pair for pair in own if pair.first.verdict and pair.second.verdict]
        failed = [(p.first.verdict == "FAIL", p.second.verdict == "FAIL", p.group) for p in judged]
        findings += [_disagreement(own, rate, shown, settings), kappa(check, failed, measure)]
        findings += _against_labels([pair for pair in judged if pair.label], settings.models)
    unseen = ["checks"] if settings.lone_checks else []
    if "FAILS" not in ruled and any(finding.unseen for finding in findings):
        unseen.append("judge")
    details = JudgesDetails(
        judges=settings.models,
        notes=settings.notes,
        tolerance=measure.tolerance,
        within=worst_of(ruled) == "HOLDS",
        lone_checks=settings.lone_checks,
    )
    headline = Finding(
        id="judges",
        value=sum(rate.least.hits for rate in apart) / len(pairs),
        n=len(pairs),
        verdict=worst_of(ruled, unseen),
        unseen=tuple(unseen),
        alpha=measure.alpha,
        gates=True,
        details=details.dump(),
    )
    return [headline, *findings]


def _is_vouched(pairs: Sequence[Pair], settings: Settings) -> bool:
    """Say whether the second judge is validated, or catches what a validated first one does.

    Where failures are rare, a judge that finds none of them agrees with a sound one on most.
    """
    first, second = (pairs[0].first.check in checks for checks in settings.validated)
    if second or not first:
        return second
    failures = [pair for pair in pairs if (pair.label or pair.first.verdict) == "FAIL"]
    missed = Open.of(({pair.second.verdict != "FAIL"}, pair.group) for pair in failures)
    return bool(missed.bounds(settings.measure.alpha / 2)[1] <= 1 - settings.trust)


def _disagreement(pairs: Sequence[Pair], rate: Open, shown: Verdict, settings: Settings) -> Finding:
    disputes = []
    for pair in (pair for pair in pairs if pair.apart == {True}):
        cited = min(pair.sides, key=lambda side: (side.verdict != "FAIL", not side.evidence))
        dispute = Dispute(
            conversation=pair.first.conversation,
            model=pair.first.model,
            turn=cited.evidence[-1].turn if cited.evidence else None,
            quote=shortened(cited.evidence[-1].quote, 600) if cited.evidence else "",
            sides=[(side.verdict, side.explanation) for side in pair.sides],
            label=pair.label,
        )
        disputes.append(dispute)
    details = DisagreementDetails(
        differing=rate.least.hits,
        open=rate.most.hits - rate.least.hits,
        failures=[sum(pair.sides[at].verdict == "FAIL" for pair in pairs) for at in (0, 1)],
        disputes=disputes,
    )
    unseen = () if shown == "FAILS" or _is_vouched(pairs, settings) else ("judge",)
    return Finding(
        id="disagreement",
        scope={"check": pairs[0].first.check},
        value=rate.range[0],
        n=rate.least.n,
        interval=rate.bounds(settings.measure.alpha / 2),
        verdict=verdict_of(holds=shown == "HOLDS", fails=shown == "FAILS", unseen=unseen),
        unseen=unseen,
        alpha=settings.measure.alpha,
        details=details.dump(),
    )


def _against_labels(pairs: Sequence[Pair], names: list[str]) -> Iterator[Finding]:
    """An UNCLEAR that could be a failure counts as not right, for either judge."""
    # A group has one vote, for the judge that is right on more of it.
    right, leads = [0, 0], Counter[int]()
    for at, pair in enumerate(pairs):
        a, b = ({o == "FAIL" for o in s.could_be} == {pair.label == "FAIL"} for s in pair.sides)
        right = [right[0] + a, right[1] + b]
        leads[-1 - at if pair.group is None else pair.group] += a - b
    if pairs:
        yield Finding(
            id="difference",
            scope={"check": pairs[0].first.check},
            value=right[1] / len(pairs) - right[0] / len(pairs),
            n=len(pairs),
            p_value=sign_test(len(+leads), len(-leads)),
            details=DifferenceDetails(judges=names, right=right).dump(),
        )
