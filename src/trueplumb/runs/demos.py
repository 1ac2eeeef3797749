"""Each instrument at work on packaged data, with no key and no file."""

from dataclasses import replace
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import Asking, start

# With fewer, not even a check that moves no answer can hold.
_STRESSED_ITEMS = 200


def run_demo(
    instrument: str,
    results: Path,
    watcher: Watcher,
    how: Asking,
    *,
    seed: int = 0,
    limit: int | None = None,
    save: bool = True,
) -> Outcome:
    """Run one demo. Only that instrument is imported."""
    kept = results if save else None
    if instrument == "stress":
        from trueplumb.metrics.settings import MeasureSettings
        from trueplumb.stress.job import Job
        from trueplumb.stress.start import start_stress

        job = Job(MeasureSettings(seed=seed), limit=limit or _STRESSED_ITEMS)
        return start_stress(["support_tickets"], job, kept, watcher, how)
    if instrument == "identity":
        from trueplumb.identity.start import demo_identity

        return demo_identity(seed, limit, kept)
    if instrument == "judge":
        from trueplumb.judge.start_validation import demo_judge

        return demo_judge(seed, limit, results, watcher, how, save=save)
    if instrument == "refactor":
        from trueplumb.refactor.demo import demo_plan as specimens

        return start(specimens(seed), kept, watcher, how)
    from trueplumb.calibration.demo import demo_models, demo_plan

    plan = demo_plan(seed, limit)
    return start(plan, kept, watcher, replace(how, ready=lambda: demo_models(plan, watcher.say)))
