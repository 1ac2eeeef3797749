"""Pair two runs' judgments of the conversations that are the same word for word."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.analysis.samples import Item
from trueplumb.judge.analysis.validation import validated_in, validation_findings
from trueplumb.judge.checks.judgments import Judgment
from trueplumb.judge.checks.rules import OUTCOMES, Outcome
from trueplumb.judge.study import USUAL_TRUST, Study
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import listed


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
        for (a, one), (b, other) in zip(own, theirs.get(key, []), strict=False)
    ]
    if not pairs:
        raise InputError(
            f"{' and '.join(names)} judge no conversation by the same check. Judge the first one's "
            f"again: trueplumb judge run {names[0]} --model OTHER"
        )
    judges = [study.judge for study in studies]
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


def _by_content(run: Judged) -> Mapping[tuple[str, str], list[tuple[Judgment, Item]]]:
    by_content: dict[tuple[str, str], list[tuple[Judgment, Item]]] = {}
    for check, cases in run.cases.items():
        for case, item in zip(cases, run.items[check], strict=True):
            key = check, case.conversation.digest
            by_content.setdefault(key, []).append((case.judgment, item))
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
