"""Three specimens and their rewrites. One rewrite is sound, and two are not."""

from dataclasses import replace
from pathlib import Path

from trueplumb.evidence.plan import Plan
from trueplumb.refactor.planning import Job, plan_files


def demo_plan(seed: int) -> Plan:
    """Plan all three."""
    here = Path(__file__).parent
    plan = plan_files(
        here / "before/specimens.py", here / "after/specimens.py", Job(seconds=9, seed=seed)
    )
    return replace(plan, record=plan.record.model_copy(update={"subject": "three specimens"}))
