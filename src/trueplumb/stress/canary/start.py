"""Run the canary: check a model against its reference, or make one."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.specs import read_lineup
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import Asking, start
from trueplumb.stress.canary.instrument import REFERENCE_FILE, canary_plan
from trueplumb.stress.canary.reference import blank_reference, read_reference, usual_path


def start_canary(
    model: tuple[str, Mapping[str, str | None]],
    reference: Path | None,
    settings: MeasureSettings,
    results: Path,
    watcher: Watcher,
    asking: Asking,
    *,
    update: bool,
    save: bool,
    limit: int | None,
) -> Outcome:
    """Check a model, named with its options; or make its reference, if it has none or `update`."""
    lineup = read_lineup([model[0]], model[1])
    (name,) = lineup.routes
    path = reference or usual_path(results, name)
    # Even one that is to be replaced is read, so that no other file is overwritten.
    old = read_reference(path) if path.exists() and (reference or not update) else None
    making = old is None or update
    if making and reference is not None and not path.absolute().parent.is_dir():
        raise UsageError(f"{path}: a reference cannot be saved there. Name a folder that exists.")
    if making and not (save or reference or asking.dry_run):
        raise UsageError(
            "A reference is to be made, and --no-save would lose it. Leave that out, or name a "
            "file with --reference."
        )
    used = (
        old if old and not update else blank_reference(name, datetime.now(UTC).date().isoformat())
    )
    if limit is not None:
        kept = sorted(settings.rng("limit").permutation(len(used.items))[:limit].tolist())
        used = used.model_copy(update={"items": [used.items[at] for at in kept]})
    uncached = replace(asking, terms=asking.terms._replace(no_cache=True))
    outcome = start(
        canary_plan(used, lineup, settings), results if save else None, watcher, uncached
    )
    if (made := outcome.attachments.get(REFERENCE_FILE)) is not None:
        replaced = " (replaced)" * path.exists()
        write_whole(path, made)
        watcher.say(f"Reference: {path}{replaced}. It changes only with --update.")
    elif making and not outcome.dry and not outcome.stopped:
        return replace(
            outcome, stopped=f"{path} was not written. Mend the failures, and run again."
        )
    return outcome
