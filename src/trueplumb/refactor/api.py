"""The refactor instrument as a function."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trueplumb.report.report import Report


def measure(
    before: str | os.PathLike[str],
    after: str | os.PathLike[str],
    *,
    function: str | Sequence[str] = (),
    seconds: float | None = None,
    python: str | os.PathLike[str] | None = None,
    tests: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> "Report":
    """Search for an input on which a rewrite behaves differently. Nothing is saved.

    Args:
        before: The original: a file, or a folder that holds packages.
        after: The rewrite, likewise.
        function: The functions or classes to examine. With none, all that changed.
        seconds: The time for the whole search. With none, 8 for each function.
        python: The interpreter that has the program's libraries, if not this one.
        tests: A pytest file or folder, whose calls are pinned too.
        seed: The seed of the inputs and of the planted bugs.

    Returns:
        A report, in which `report["refactor"]` has the verdict and `details["witness"]`.
    """
    from trueplumb.engine.unattended import Quiet
    from trueplumb.evidence.ledger import Ledger
    from trueplumb.refactor import instrument
    from trueplumb.refactor.planning import Job, plan_files
    from trueplumb.report.report import Report

    names = [function] if isinstance(function, str) else function
    job = Job(
        names,
        seconds,
        None if python is None else os.fspath(python),
        [os.fspath(tests)] if tests else [],
        seed=seed,
    )
    plan, ledger = plan_files(Path(before), Path(after), job), Ledger()
    instrument.work(plan, ledger, Quiet(), lambda: None)
    found = instrument.derive(plan, ledger)
    return Report(found, instrument.sections)
