"""Pair two runs' judgments, and rule on each check: do the judges differ too often?"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path

from pydantic import BaseModel

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import Verdict, worst_of
from trueplumb.judge.analysis.judged import Judged, judged_in
from trueplumb.judge.analysis.samples import Item, Open, verdicts
from trueplumb.judge.analysis.validation import kappa, validated_in, validation_findings
from trueplumb.judge.checks.judgments import Judgment
from trueplumb.judge.checks.rules import OUTCOMES, Outcome
from trueplumb.judge.findings import Cited, DifferenceDetails, DisagreementDetails, JudgesDetails
from trueplumb.judge.judges import sections
from trueplumb.judge.options import Tolerated
from trueplumb.judge.study import USUAL_TRUST, Study
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.judge.versions import instrument as versions
from trueplumb.metrics.settings import MeasureSettings, checked
from trueplumb.phrases import listed
from trueplumb.runs import outcome
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.stats.paired import sign_test

_PAIRS_FILE = "pairs.jsonl"


class Settings(BaseModel):
    """The settings of plan.json. `validated` holds the checks on which each judge is."""

    models: list[str]
    limit: None = None
    measure: MeasureSettings
    notes: list[str]
    unpaired: int = 0
    lone_checks: list[str] = []
    validated: list[list[str]] = [[], []]
    trust: float = USUAL_TRUST


class Pair(BaseModel):
    """Both judgments of one conversation and check, with a label that fitted neither judge."""

    first: Judgment
    second: Judgment
    label: Outcome | None = None
    group: int | None = None

    @property
    def sides(self) -> tuple[Judgment, Judgment]:
        """Both, in order."""
        return self.first, self.second

    @property
    def apart(self) -> set[bool]:
        """Whether they differ. Two that are UNCLEAR may yet, and so may any that is lacking."""
        verdicts = {self.first.verdict, self.second.verdict}
        if len(verdicts) > 1 and None not in verdicts:
            return {True}
        return {False} if verdicts <= {*OUTCOMES} else {False, True}


def paired(
    names: Sequence[str], runs: Sequence[Judged], measure: MeasureSettings
) -> tuple[list[Pair], Settings]:
    """Return what a comparison of two named runs freezes."""
    studies, (ours, theirs) = [run.study for run in runs], map(_by_content, runs)
    # The groups are those of the run that has the fewer.
    fewer = min((0, 1), key=lambda at: groups.n if (groups := studies[at].groups) else math.inf)
    pairs = [
        Pair(first=a, second=b, label=_one_label(one, other), group=(one, other)[fewer].group)
        for key, own in ours.items()
        for (a, one), (b, other) in zip(own, theirs[key], strict=False)
    ]
    if not pairs:
        raise InputError(
            f"{' and '.join(names)} judge no conversation by the same check. Judge the first one's "
            f"again: trueplumb judge run {names[0]} --model OTHER"
        )
    judges = list(map(_name, studies))
    settings = Settings(
        models=judges if len(set(judges)) > 1 else [f"{judges[0]} ({name})" for name in names],
        measure=measure,
        notes=[*_differences(*studies), *studies[fewer].group_notes],
        unpaired=_unpaired(studies, len(pairs) // len({pair.first.check for pair in pairs})),
        lone_checks=sorted(runs[0].cases.keys() ^ runs[1].cases.keys()),
        validated=[sorted(validated_in(validation_findings(r._replace(bare=1)))) for r in runs],
        trust=studies[0].settings.trust,
    )
    return pairs, settings


def _name(study: Study) -> str:
    if study.learned:
        return f"learned on {study.judge}" if study.judge else "learned"
    return study.judge or "code"


def _by_content(run: Judged) -> Mapping[tuple[str, str], list[tuple[Judgment, Item]]]:
    by_content = defaultdict(list)
    for check in (own.id for own in run.study.judged_checks):
        for case, item in zip(run.cases[check], run.items[check], strict=True):
            by_content[check, case.conversation.digest].append((case.judgment, item))
    return by_content


def _one_label(first: Item, second: Item) -> Outcome | None:
    labels = {first.label, second.label} - {None}
    return labels.pop() if len(labels) == 1 and not (first.spent or second.spent) else None


def _unpaired(studies: Sequence[Study], shared: int) -> int:
    """Count the conversations that lack a partner, but for those that a random sample explains."""
    alone = [len(s.conversations) + len(s.settings.left_out) - shared for s in studies]
    unlimited = [s.settings.limit is None for s in reversed(studies)]
    return max(compress(alone, unlimited), default=min(alone))


def _differences(first: Study, second: Study) -> Iterator[str]:
    others = {check.id: check for check in second.checks}
    pairs = [(check, others[check.id]) for check in first.checks if check.id in others]
    if changed := [a.id for a, b in pairs if a.sha256 != b.sha256]:
        yield f"The runs also word these checks differently: {listed(changed)}."
    if moved := [a.id for a, b in pairs if first.thresholds(a) != second.thresholds(b)]:
        yield f"The runs have different thresholds for {listed(moved)}."
    if first.settings.context != second.settings.context:
        yield "The runs show the judges different numbers of earlier turns."


class Judges(Instrument[Tolerated]):
    """Where do two judges differ?"""

    name, method, options = "judges", 2, Tolerated
    worded, sections = staticmethod(sections.worded), staticmethod(sections.document)

    def plan(self, _: Tolerated) -> Plan:
        """Refuse, since the plan is made of two runs."""
        raise UsageError("Name two runs of a judge: trueplumb compare OLD NEW")

    def compare(
        self, sides: Sequence[Bundle | str], measure: MeasureSettings, results: Path | None
    ) -> outcome.Outcome:
        """Set the runs of two judges side by side, or those of two versions."""
        runs = [s for s in sides if isinstance(s, Bundle) and s.record().instrument == "judge"]
        if not len(runs) == len(sides) == 2:
            raise UsageError("Name two runs of a judge to compare, or use `judge board` for more.")
        Tolerated(tolerance=measure.tolerance)  # refuses 0
        for run in runs:
            finished_findings(run)
        judged = [judged_in(Study(run.plan()), run.ledger()) for run in runs]
        names = [run.name for run in runs]
        if versions.are_versions(judged[0].study, judged[1].study):
            return versions.INSTRUMENT.of_runs(names, judged, measure, results)
        pairs, settings = paired(names, judged, measure)
        inputs = {_PAIRS_FILE: as_lines(pairs)}
        plan = self.frozen(" and ".join(names), inputs, settings.model_dump(mode="json"))
        return outcome.derived_as_run(self, plan, Ledger(), results)

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Rule on each check."""
        pairs = list(map(Pair.model_validate_json, plan.inputs[_PAIRS_FILE].splitlines()))
        return compared(pairs, checked(Settings, plan.record.settings))


INSTRUMENT = Judges()


def compared(pairs: Sequence[Pair], settings: Settings) -> list[Finding]:
    """Return the headline, and then each check's findings."""
    by_check, measure, findings = dict[str, list[Pair]](), settings.measure, list[Finding]()
    for pair in pairs:
        by_check.setdefault(pair.first.check, []).append(pair)
    unpaired = [({True, False}, None)] * settings.unpaired
    apart = [Open.of([*((p.apart, p.group) for p in own), *unpaired]) for own in by_check.values()]
    ruled = verdicts([(own.bounds, measure.tolerance) for own in apart], measure.alpha)
    for (check, own), rate, shown in zip(by_check.items(), apart, ruled, strict=True):
        judged = [pair for pair in own if pair.first.verdict and pair.second.verdict]
        failed = [(p.first.verdict == "FAIL", p.second.verdict == "FAIL", p.group) for p in judged]
        findings += [_disagreement(own, rate, shown, settings), kappa(check, failed, measure)]
        if labelled := [pair for pair in judged if pair.label]:
            findings.append(_against_labels(labelled, settings.models))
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
    disputes: list[tuple[str, list[Cited], str]] = []
    for pair in (pair for pair in pairs if pair.apart == {True}):
        sides = [Cited.citing(side, explanation=side.explanation) for side in pair.sides]
        disputes.append((pair.first.model, sides, pair.label or ""))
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
        verdict=worst_of([shown], unseen),
        unseen=unseen,
        alpha=settings.measure.alpha,
        details=details.dump(),
    )


def _against_labels(pairs: Sequence[Pair], names: list[str]) -> Finding:
    """An UNCLEAR that could be a failure counts as not right, for either judge."""
    # A group has one vote, for the judge that is right on more of it.
    right, leads = [0, 0], Counter[int]()
    for at, pair in enumerate(pairs):
        a, b = ({o == "FAIL" for o in s.could_be} == {pair.label == "FAIL"} for s in pair.sides)
        right = [right[0] + a, right[1] + b]
        leads[-1 - at if pair.group is None else pair.group] += a - b
    return Finding(
        id="difference",
        scope={"check": pairs[0].first.check},
        value=right[1] / len(pairs) - right[0] / len(pairs),
        n=len(pairs),
        p_value=sign_test(len(+leads), len(-leads)),
        details=DifferenceDetails(judges=names, right=right).dump(),
    )
