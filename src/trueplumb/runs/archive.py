"""Move a finished run to the archive. It is no longer listed, but opens by its name."""

import os
from contextlib import ExitStack
from pathlib import Path

from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.metrics.findings import lacks_answers
from trueplumb.phrases import listed
from trueplumb.runs.history import ARCHIVE, finished_findings
from trueplumb.runs.runner import how_to_resume


def archive(bundle: Bundle, results: Path, *, partial: bool) -> Path:
    """Move a run into the archive, and return its folder there."""
    target = results / ARCHIVE / bundle.name
    if target.exists():
        if target.samefile(bundle.path):
            raise InputError(f"{target}: it is archived already.")
        raise InputError(f"{target}: another run has this name. Rename one.")
    with ExitStack() as lock:
        lock.enter_context(bundle.locked())
        if lacks_answers(finished_findings(bundle).findings) and not partial:
            raise InputError(
                f"{bundle.path}: this run lacks answers. To archive it as it is, add --partial."
                + how_to_resume(bundle, kept=False)
            )
        if changed := bundle.changed_files():
            raise InputError(
                f"{bundle.path}: {listed(changed)} changed since the run. Restore it first."
            )
        if os.name == "nt":
            # Windows moves no folder that holds an open file: not our lock, nor a new writer's.
            lock.close()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            bundle.path.rename(target)
        except OSError as error:
            raise TrueplumbError(
                f"{bundle.path}: it cannot be moved to {target} ({error.strerror}). Give --results "
                "the folder that holds it."
            ) from None
    return target
