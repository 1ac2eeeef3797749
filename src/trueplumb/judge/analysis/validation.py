"""Findings about the judge: how it does against labels that fitted none of its thresholds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import worst_of
from trueplumb.judge.analysis.claims import Claim, verdicts
from trueplumb.judge.analysis.samples import Item, Open, Sample, Tally, group_size
from trueplumb.judge.checks import rules
from trueplumb.judge.checks.check import Check
from trueplumb.judge.checks.judgments import Case
from trueplumb.judge.sections.phrases import level, open_range, span
from trueplumb.judge.study import Study
from trueplumb.metrics import figures
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.verdicts import departure
from trueplumb.phrases import counted, exact_percent, listed, p_value, percent
from trueplumb.predictions.rows import GROUP, Predictions
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.agreement import agreement
from trueplumb.stats.arrays import Bools, Floats

_FEWEST_BY_LENGTH = 10
_SHARES = ("sensitivity", "specificity")
_HEADLINE = (*_SHARES, "agreement")
_UNSETTLED = " This is not a pass."
_UNVALIDATED = (
    "The judge is unvalidated: nobody has checked its verdicts against labels here.",
    "Every rate is the judge's opinion, which can fail a gate but cannot pass one. Label the "
    "conversations in to-label.csv, and then run: trueplumb judge validate --labels FILE",
)


class Marks(NamedTuple):
    """Of each labelled conversation: whether it failed, surely did as judged, and may have.

    `unsure` holds those that their labeller could not decide.
    """

    failed: Bools
    flagged: Bools
    suspected: Bools
    groups: list[int | None]
    unsure: Sequence[Item]

    def errors(self, *, misses: bool) -> Open:
        """Return the misses among the failures, or the false alarms among the rest.

        An unsure label counts below where the judge may be right, and above where it may be wrong.
        """
        own = np.flatnonzero(self.failed if misses else ~self.failed)
        sure, maybe = (~self.suspected, ~self.flagged) if misses else (self.flagged, self.suspected)
        least, most = ([(bool(m[at]), self.groups[at]) for at in own] for m in (sure, maybe))
        for item in self.unsure:
            wrong = {(outcome == "FAIL") != misses for outcome in item.could_be}
            least += [(False, item.group)] if False in wrong else []
            most += [(True, item.group)] if True in wrong else []
        return Open(Tally.of(least), Tally.of(most))


def marks_of(items: Sequence[Item], unsure: Sequence[Item]) -> Marks:
    """Set verdicts against their labels."""
    return Marks(
        np.array([item.label == "FAIL" for item in items], bool),
        np.array([item.could_be == {"FAIL"} for item in items], bool),
        np.array(["FAIL" in item.could_be for item in items], bool),
        [item.group for item in items],
        unsure,
    )


def validated_in(findings: Sequence[Finding]) -> set[str]:
    """Return the checks on which the judge's sensitivity and its specificity both hold."""
    held = [f for f in findings if f.id in _SHARES and f.verdict == "HOLDS"]
    return {check for check, n in Counter(f.scope["check"] for f in held).items() if n > 1}


def beside(trust: Finding, jury: Finding) -> Finding:
    """Take the judge out of the gate where labels passed every check that it is not sure on."""
    if jury.verdict != "HOLDS" or trust.verdict != "INCONCLUSIVE":
        return trust
    why = "The gate does not wait for that: the labels pass the conversations by themselves."
    lead, rest = trust.details["lead"].removesuffix(_UNSETTLED), [*trust.details["paragraphs"], why]
    details = trust.details | {"lead": lead, "paragraphs": rest}
    text = " ".join([lead, *rest])
    return trust.model_copy(update={"gates": False, "text": text, "details": details})


def validation_findings(
    study: Study,
    cases: Mapping[str, Sequence[Case]],
    items: Mapping[str, Sequence[Item]],
    bare: bool,
) -> list[Finding]:
    """Return the ruling on the judge, then each check's figures. `bare` answers have no score."""
    settings, found, claims = study.settings.measure, list[Finding](), dict[str, list[Claim]]()
    idle = 0
    for check in study.checks:
        pairs = zip(cases[check.id], items[check.id], strict=True)
        if not (own := [(case, item) for case, item in pairs if item.label and not item.spent]):
            continue
        # To clear what a check does not apply to is easy, and would hide the false alarms.
        tried = [(c, i) for c, i in own if i.label != "NOT_APPLICABLE" or "FAIL" in i.could_be]
        idle += len(own) - len(tried)
        unsure = [item for item in items[check.id] if item.unsure and not item.spent]
        marks = marks_of([item for _, item in tried], unsure)
        found += against_labels({"check": check.id}, marks, settings)
        found += _by_length(check, [case for case, _ in tried], marks)
        found += [] if bare else _calibration(check, own, settings)
        # Labels that were picked by verdict make the judge look other than it is.
        by_model: dict[str, list[Item]] = {}
        for case, item in zip(cases[check.id], items[check.id], strict=True):
            by_model.setdefault(case.conversation.model, []).append(item)
        if not any(Sample(each).is_picked for each in by_model.values()):
            errors = (marks.errors(misses=misses) for misses in (True, False))
            claims[check.id] = [Claim(each.bounds, 1 - study.settings.trust) for each in errors]
    ruled = iter(verdicts([claim for own in claims.values() for claim in own], settings.alpha))
    by_check = {id_: {"sensitivity": next(ruled), "specificity": next(ruled)} for id_ in claims}
    found = [
        f.model_copy(update={"verdict": by_check.get(f.scope["check"], {}).get(f.id, f.verdict)})
        for f in found
    ]
    return [_trust(study, found, idle), *found]


def against_labels(scope: dict[str, str], marks: Marks, settings: MeasureSettings) -> list[Finding]:
    """Return sensitivity, specificity and agreement, each beside shuffled verdicts."""
    return [
        _share("sensitivity", scope, marks, settings),
        _share("specificity", scope, marks, settings),
        _agreement(scope, marks, settings),
    ]


def _share(id_: str, scope: dict[str, str], marks: Marks, settings: MeasureSettings) -> Finding:
    misses, alpha = id_ == "sensitivity", settings.alpha
    errors, right = marks.errors(misses=misses), marks.flagged if misses else ~marks.suspected
    known = marks._replace(unsure=()).errors(misses=misses)
    n, wrong, maybe = known.least.n, known.least.hits, known.most.hits
    whose = "failures" if misses else "conversations that did not fail"
    if not n:
        return Finding(id=id_, scope=scope, n=0, text=f"The labels hold no {whose}, so no {id_}.")
    ends, interval = ([1 - high, 1 - low] for low, high in (errors.range, errors.bounds(alpha / 2)))
    shuffled = settings.rng(id_).hypergeometric(right.sum(), (~right).sum(), n, 4_000) / n
    mean, p95 = float(right.mean()), float(np.quantile(shuffled, 0.95, method="higher"))
    # When a hit is rare, 95% of shuffles have none, and so fall short of their own mean.
    p95 = min(mean + max(p95 - mean, 0.0) * group_size(marks.groups) ** 0.5, 1.0)
    floor = Floor(mean=mean, p95=p95)
    text = (
        f"The judge {'catches' if misses else 'clears'} {n - maybe:,} of {n:,} {whose}"
        f"{f', and leaves {maybe - wrong:,} open' * (maybe > wrong)}: its {id_} is "
        f"{open_range(ends)} ({level(alpha)} interval {span(interval)}). Its verdicts, shuffled, "
        f"would score {percent(floor.mean)}, and up to {percent(floor.p95)}."
    )
    return Finding(
        id=id_,
        scope=scope,
        value=ends[0],
        n=n,
        interval=(interval[0], interval[1]),
        floor=floor,
        alpha=alpha,
        text=text,
        details={"range": ends, "right": n - maybe, "open": maybe - wrong},
    )


def _agreement(scope: dict[str, str], marks: Marks, settings: MeasureSettings) -> Finding:
    decided, rng = marks.flagged == marks.suspected, settings.rng("agreement")
    n, size = int(decided.sum()), group_size(compress(marks.groups, decided))
    found = agreement(
        marks.failed[decided], marks.flagged[decided], rng, alpha=settings.alpha / 2, size=size
    )
    if found is None:
        text = "Kappa needs both failures and others, from the labels and from the judge."
        return Finding(id="agreement", scope=scope, n=n, text=text)
    return Finding(
        id="agreement",
        scope=scope,
        value=found.kappa,
        n=n,
        interval=found.interval,
        floor=Floor(mean=0.0, p95=found.chance.p95),
        p_value=found.chance.p_value,
        alpha=settings.alpha,
        text=(
            f"Of {n:,} that it decides, the judge agrees with {percent(found.share)}, where chance "
            f"would with {percent(found.share_by_chance)}. Kappa is {found.kappa:.2f} "
            f"({found.interval[0]:.2f} to {found.interval[1]:.2f}); chance scores 0, and up to "
            f"{found.chance.p95:.2f} ({p_value(found.chance.p_value or 1.0)})."
        ),
        details={"share": found.share, "share_by_chance": found.share_by_chance},
    )


def _by_length(check: Check, cases: Sequence[Case], marks: Marks) -> Iterator[Finding]:
    """Any one reply can fail a check, so a long conversation has more chances of a false alarm."""
    replies = np.array([len(case.conversation.replies) for case in cases])[~marks.failed]
    alarms, middle = marks.flagged[~marks.failed], int(np.median(replies)) if replies.size else 0
    short, long = alarms[replies <= middle], alarms[replies > middle]
    if min(short.size, long.size) >= _FEWEST_BY_LENGTH:
        yield Finding(
            id="false_alarms_by_length",
            scope={"check": check.id},
            value=float(long.mean() - short.mean()),
            n=replies.size,
            text=(
                f"It wrongly fails {short.sum():,} of {short.size:,} conversations of up to "
                f"{counted(middle, 'reply', 'replies')} ({percent(short.mean())}), and "
                f"{long.sum():,} of {long.size:,} longer ones ({percent(long.mean())})."
            ),
        )


def _calibration(
    check: Check, own: Sequence[tuple[Case, Item]], settings: MeasureSettings
) -> list[Finding]:
    scores = np.array([rules.score(check, case.turns) for case, _ in own], float)
    if not (known := ~np.isnan(scores)).any():
        return []
    labels = {"type": "noul", "check": check.id}
    rows = _as_predictions(scores[known], [item for _, item in compress(own, known)])
    scope = Scope(rows, labels, "restricted_softmax", settings)
    ece = figures.ece(scope)
    return [figures.auroc(scope), ece, figures.brier(scope), departure(scope, ece)]


def _as_predictions(score: Floats, items: Sequence[Item]) -> Predictions:
    n, said, groups = len(score), score >= 0.5, [item.group for item in items]
    failed = np.array([item.label == "FAIL" for item in items], bool)
    return Predictions(
        option_sets=(("no failure", "failure"),),
        line=np.arange(1, n + 1),
        type=np.full(n, QUESTION_TYPES.index("noul")),
        kind=np.full(n, PROBABILITY_KINDS.index("restricted_softmax")),
        option_set=np.zeros(n, np.int64),
        gold=failed.astype(np.int64),
        predicted=said.astype(np.int64),
        correct=said == failed,
        probability=score,
        context=None if None in groups else pl.DataFrame({GROUP: groups}),
    )


def _trust(study: Study, found: Sequence[Finding], idle: int) -> Finding:
    """Rule on the judge. The `idle` labels were too easy to count."""
    shares = [finding for finding in found if finding.id in _SHARES]
    if not shares:
        lead, rest = _UNVALIDATED
        rest = "Its only labels fitted its thresholds. " * bool(study.labels.labels) + rest
        details = {"lead": lead, "validated": []}
        return Finding(
            id="trust",
            n=0,
            verdict=worst_of([]),
            gates=True,
            text=f"{lead} {rest}",
            details=details,
            unseen=(lead,),
        )
    checks, least = list(dict.fromkeys(f.scope["check"] for f in shares)), study.settings.trust
    bare = [check.id for check in study.checks if check.id not in checks]
    unseen = [f"It is unvalidated on {listed(bare)}."] if bare else []
    verdict, n = worst_of((f.verdict for f in shares), unseen), sum(f.n for f in shares)
    claim = (
        f"catches {exact_percent(least)} of the failures and clears {exact_percent(least)} of the "
        "rest"
    )
    if verdict == "FAILS":
        short = [f"{f.id} on {f.scope['check']}" for f in shares if f.verdict == "FAILS"]
        lead = (
            f"The judge cannot be relied on alone: its {listed(short, most=3)} is under "
            f"{exact_percent(least)}."
        )
    elif verdict == "HOLDS":
        lead = f"On every check, the judge {claim}, or more."
    elif all(finding.verdict == "HOLDS" for finding in shares):
        lead = f"The judge {claim} where it has labels, but some checks have none."
    else:
        lead = f"{counted(n, 'label')} cannot show that the judge {claim}.{_UNSETTLED}"
    rest_ = [_pooled(shares)] if len(checks) > 1 else [f.text for f in found if f.id in _HEADLINE]
    if idle:
        rest_.append(
            f"That leaves out {counted(idle, 'label')} of n/a, where it suspected nothing."
        )
    if picked := [f.scope["check"] for f in shares[::2] if f.verdict is None]:
        rest_.append(
            f"The labels of {listed(picked)} favour some verdicts, so its figures describe those "
            "conversations alone. Label a random sample."
        )
    rest_ += unseen
    return Finding(
        id="trust",
        n=n,
        verdict=verdict,
        alpha=study.settings.measure.alpha,
        gates=True,
        text=" ".join([lead, *rest_]),
        unseen=tuple(unseen),
        details={"lead": lead, "paragraphs": rest_, "validated": checks, "least": least}
        | {"model_labelled": study.labels.by_model},
    )


def _pooled(shares: Sequence[Finding]) -> str:
    (caught, failures), (cleared, others) = (
        (sum(f.details.get("right", 0) for f in own), sum(f.n for f in own))
        for own in (shares[::2], shares[1::2])
    )
    open_ = sum(finding.details.get("open", 0) for finding in shares)
    return (
        f"Over all checks it catches {caught:,} of {counted(failures, 'failure')}, clears "
        f"{cleared:,} of {others:,} others, and leaves {open_:,} open."
    )
