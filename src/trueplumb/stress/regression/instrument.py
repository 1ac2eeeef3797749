"""A comparison as a kind of run. Its plan holds the runs whole, so it verifies without them."""

import gzip
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import LEDGER_FILE, PLAN_FILE, Bundle
from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan, PlanRecord
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import listed
from trueplumb.runs import options as shared
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.stress import instrument as stress
from trueplumb.stress.analysis.baseline import reads_the_items
from trueplumb.stress.analysis.claims import Claim, ruled
from trueplumb.stress.analysis.verdicts import counts_of, judged
from trueplumb.stress.options import StressOptions
from trueplumb.stress.regression import sections as words
from trueplumb.stress.regression.claims import compared, sides_of
from trueplumb.stress.regression.findings import (
    PairDetails,
    RegressionDetails,
    RunDetails,
    Untested,
)
from trueplumb.stress.regression.pairing import Pairing, Side

_PACKED_LEDGER = f"{LEDGER_FILE}.gz"
# These are of one run as a whole, and have no place among several.
_OF_A_RUN = ("stress", "suite", "skipped", "wordings", "difference", "text_only", "router")


class RegressionOptions(shared.Compared, shared.Tested, shared.Binned, shared.Saved):
    """What a comparison of stress runs takes."""


class Run(NamedTuple):
    """A finished stress run."""

    name: str
    plan: Plan
    ledger: Ledger

    @classmethod
    def of(cls, source: Bundle | str) -> "Run":
        """Open a saved run, or score a file of sys1bench's predictions."""
        if isinstance(source, str):
            plan = stress.INSTRUMENT.plan(StressOptions(sources=source))
            if plan.record.settings["models"]:
                raise UsageError(f"{source}: it holds no answers. Stress it, and compare that run.")
            return cls(plan.record.subject, plan, Ledger())
        finished_findings(source)
        if (plan := source.plan()).instrument != "stress":
            raise UsageError(
                f"{source.name}: it is a {plan.instrument} run, and not one of stress. Compare "
                "runs of one instrument."
            )
        return cls(source.name, plan, source.ledger())


class Regression(Instrument[RegressionOptions]):
    """What broke since the first run?"""

    name, method, options = "regression", 2, RegressionOptions
    worded, sections = staticmethod(words.worded), staticmethod(words.sections)

    def plan(self, _: RegressionOptions) -> Plan:
        """A comparison is planned from runs."""
        raise UsageError("Name the runs: trueplumb compare OLD NEW.")

    def of_runs(self, runs: Sequence[Run], settings: MeasureSettings) -> Plan:
        """Freeze the runs, the old one first."""
        files: dict[str, bytes] = {}
        for at, (_, plan, ledger) in enumerate(runs, 1):
            answers = gzip.compress(b"".join(ledger.lines()), 1, mtime=0)
            own = {**plan.inputs, PLAN_FILE: plan.record.to_bytes(), _PACKED_LEDGER: answers}
            files |= {f"{at}-{name}": content for name, content in own.items()}
        subject = " and ".join(dict.fromkeys(run.plan.record.subject for run in runs))
        choices = {"runs": [run.name for run in runs], "measure": asdict(settings)}
        return self.frozen(subject, files, choices)

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Return the headline, each check's comparison, and then the runs' own findings."""
        settings, runs = MeasureSettings.of(plan.record), list(_runs_in(plan))
        studies = [stress.studied(run.plan, run.ledger)[0] for run in runs]
        models = [list(dict.fromkeys(own.model for own in study.every_sheet)) for study in studies]
        sides, rows, figures = list[list[Side]](), list[RunDetails](), list[Finding]()
        for run, study, names in zip(runs, studies, _names(models), strict=True):
            if not names:
                raise UsageError(f"{run.name}: it holds no answers. Resume it, or run it again.")
            found = judged(study, suites := run.plan.record.settings["suites"])
            sides.append(sides_of(study, suites, names, settings))
            rows += [_summary(run, side, found) for side in sides[-1]]
            figures += _renamed(found, names)
        every, pairs = list[Claim](), list[PairDetails]()
        for pairing in _pairings(sides, runs):
            claims, untested = compared(pairing)
            every += claims
            pairs.append(_pair(pairing, untested))
        checks = ruled(every, settings.alpha)
        short = (min(case.asked for case in claim.cases) < 1 for claim in every)
        early = sum(
            own and f.verdict == "INCONCLUSIVE" for own, f in zip(short, checks, strict=True)
        )
        details = RegressionDetails(
            **counts_of(checks),
            tolerance=settings.tolerance,
            runs=rows,
            pairs=pairs,
            stopped_early=early,
        )
        gaps = [key for key in ("untested", "stopped", "blind") if any(dict(p)[key] for p in pairs)]
        head = Finding(
            id="regression",
            value=details.fails,
            n=min(pair.shared for pair in pairs),
            verdict=worst_of((check.verdict for check in checks), gaps),
            alpha=settings.alpha,
            gates=True,
            details=details.dump(),
            unseen=tuple(gaps),
        )
        return [head, *checks, *figures]


INSTRUMENT = Regression()


def _runs_in(plan: Plan) -> Iterator[Run]:
    for at, name in enumerate(plan.record.settings["runs"], 1):
        own = {key: data for key, data in plan.inputs.items() if key.startswith(f"{at}-")}
        files = {key.partition("-")[2]: data for key, data in own.items()}
        lines = gzip.decompress(files.pop(_PACKED_LEDGER)).splitlines(keepends=True)
        record = PlanRecord.parse(files.pop(PLAN_FILE), f"{at}-{PLAN_FILE}")
        yield Run(name, Plan(record, files), Ledger(lines=lines))


def _names(models: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """A model that several runs have is told apart by its run."""
    uses = Counter(model for own in models for model in own)
    marks = ["old", "new"] if len(models) == 2 else [f"run {at + 1}" for at in range(len(models))]
    return [
        {model: model if uses[model] == 1 else f"{model} ({mark})" for model in own}
        for own, mark in zip(models, marks, strict=True)
    ]


def _pairings(sides: Sequence[Sequence[Side]], runs: Sequence[Run]) -> Iterator[Pairing]:
    """Each later model goes with the old one of its name, or else with the only one left."""
    olds = {side.model: side for side in sides[0]}
    for news, run in zip(sides[1:], runs[1:], strict=True):
        left = [side for model, side in olds.items() if all(new.model != model for new in news)]
        left = left or list(olds.values())
        for new in news:
            if new.model not in olds and len(left) > 1:
                raise UsageError(
                    f"{run.name}: {new.model} could follow any of {listed(s.model for s in left)}. "
                    "Give it the name of its forerunner, as in MODEL,name=NAME, in both runs."
                )
            yield Pairing(olds.get(new.model, left[0]), new)


def _pair(pairing: Pairing, untested: list[Untested]) -> PairDetails:
    old, new = pairing.old, pairing.new
    shared = (name for name in old.questions if name in new.questions)
    reads = ([reads_the_items(side.sheets[name]) for side in (old, new)] for name in shared)
    failing = ((key, claim) for key, claim in new.claims.items() if new.fails(claim))
    newly = (claim.id for key, claim in failing if not old.fails(old.claims.get(key)))
    return PairDetails(
        old=old.name,
        new=new.name,
        shared=pairing.was.size,
        dropped=pairing.dropped,
        alike=pairing.alike,
        untested=untested,
        newly_failing=list(dict.fromkeys(newly)),
        stopped=any(side.model in side.study.stopped for side in (old, new)),
        blind=any(before and not now for before, now in reads),
    )


def _summary(run: Run, side: Side, findings: Sequence[Finding]) -> RunDetails:
    mains = [side.sheets[name].main for name in side.questions]
    seconds, usd = (
        values[~np.isnan(values)]
        for values in (np.ravel([m.seconds for m in mains]), np.ravel([m.usd for m in mains]))
    )
    own = [f for f in findings if f.scope.get("model", side.model) == side.model]
    whole = all(sheet.model == side.model for sheet in side.study.every_sheet)
    return RunDetails(
        name=side.name,
        run=run.name,
        subject=run.plan.record.subject,
        items=int(side.members(None, None).sum()),
        verdict=gate_verdict(own if whole else own[1:]),
        seconds=np.median(seconds) if seconds.size else None,
        usd=usd.mean() if usd.size else None,
    )


def _renamed(findings: Sequence[Finding], names: dict[str, str]) -> Iterator[Finding]:
    """A run's own findings gate nothing here. One about its items goes with its first model."""
    for finding in (finding for finding in findings if finding.id not in _OF_A_RUN):
        name = names[finding.scope.get("model", next(iter(names)))]
        yield finding.model_copy(update={"scope": finding.scope | {"model": name}, "gates": False})
