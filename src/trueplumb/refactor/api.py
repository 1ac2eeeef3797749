"""The refactor instrument as a function."""

import os
from typing import Any

from trueplumb.refactor.instrument import Refactor
from trueplumb.refactor.options import RefactorOptions
from trueplumb.report.report import Report
from trueplumb.runs.library import keywords, report_of

_Path = str | os.PathLike[str] | None


@keywords(RefactorOptions)
def measure(before: _Path = None, after: _Path = None, **options: Any) -> Report:
    """Search for an input on which a rewrite behaves differently. Nothing is saved.

    Args:
        before: The original: a file, or a folder that holds packages. With `git`, any path to
            keep to.
        after: The rewrite, likewise. There is none with `propose`.
        **options: The keywords below.

    Returns:
        A report, in which `report["refactor"]` has the verdict and `details["witness"]`.
    """
    files = tuple(os.fspath(path) for path in (before, after) if path is not None)
    return report_of(Refactor(checks_first=False), RefactorOptions(files=files, **options))
