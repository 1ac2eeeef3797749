"""Compare runs, or files of predictions, that hold the same rows."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trueplumb.calibration.comparison import comparison_plan
from trueplumb.calibration.job import Job
from trueplumb.calibration.plan import make_plan
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.runs.history import find_run, finished_findings


def plan_comparison(sources: Sequence[str], results: Path, settings: MeasureSettings) -> Plan:
    """Plan a comparison. Each side is named for its file or model or, failing that, its run."""
    if len(sources) < 2:
        raise UsageError("Name two or more runs, or files of predictions, to compare.")
    runs = [find_run(source, results) for source in sources if not Path(source).is_file()]
    if any(run.record().instrument == "judge" for run in runs):
        return _of_judges(runs, len(sources), settings)
    opened = [_opened(source, results) for source in sources]
    names = [own for own, _ in opened]
    for choice in zip(*names, strict=True):
        if max(Counter(choice).values()) == 1:
            break
    else:
        choice = tuple(f"{own[-1]} ({at})" for at, own in enumerate(names, 1))
    return comparison_plan(dict(zip(choice, (run for _, run in opened), strict=True)), settings)


def _of_judges(runs: Sequence[Bundle], named: int, settings: MeasureSettings) -> Plan:
    from trueplumb.judge import comparing

    if named != 2 or [run.record().instrument for run in runs] != ["judge", "judge"]:
        raise UsageError(
            "A judge's run is compared with one other. Name two, or use `judge board`."
        )
    for run in runs:
        finished_findings(run)
    first, second = (comparing.Side(run.name, run.plan(), run.ledger()) for run in runs)
    return comparing.comparison_plan(first, second, settings)


def _opened(source: str, results: Path) -> tuple[tuple[str, str, str], tuple[Plan, Ledger]]:
    """Return the names that a side could go by, from the plainest, and its plan and ledger."""
    if Path(source).is_file():
        plan = make_plan(Job(source))
        if plan.record.settings["models"]:
            raise InputError(
                f"{source}: it holds texts and no predictions. Run `trueplumb calibration` on it, "
                "and compare that run."
            )
        return (plan.record.subject, source, source), (plan, Ledger())
    bundle = find_run(source, results)
    finished_findings(bundle)
    plan = bundle.plan()
    if plan.instrument != "calibration":
        raise UsageError(
            f"{source}: it is a {plan.instrument} run, and `compare` takes runs of calibration or "
            "of a judge. "
            "To overlay models, repeat --model in one stress run."
        )
    model = " and ".join(plan.record.settings["models"]) or plan.record.subject
    return (model, plan.record.subject, bundle.name), (plan, bundle.ledger())
