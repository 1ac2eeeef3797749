"""The stress instrument from Python. It writes nothing but the reference of a canary."""

import json
import os
from pathlib import Path
from typing import Any

from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.files.arrays import is_frame
from trueplumb.files.file import File
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.report.report import Report
from trueplumb.runs.history import find_run
from trueplumb.runs.library import keywords, report_of
from trueplumb.stress.canary.instrument import INSTRUMENT as CANARY
from trueplumb.stress.generators.export import manifest_records
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.options import CanaryOptions, GenerateOptions, StressOptions
from trueplumb.stress.options import Change as Change
from trueplumb.stress.regression.instrument import INSTRUMENT as REGRESSION
from trueplumb.stress.regression.instrument import RegressionOptions, Run


@keywords(GenerateOptions)
def generate(task: str, rows: int = 500, **options: Any) -> list[dict[str, Any]]:
    """Return a task's labelled items, each as a record of a sys1bench manifest.

    Raises:
        TrueplumbError: There is no such task or tier. It is also a ValueError.
    """
    return list(manifest_records(GenerateOptions(task=task, rows=rows, **options)))


@keywords(StressOptions)
def measure(items: Any = None, model: Any = None, **options: Any) -> Report:
    """Find where a model's answers break.

    Args:
        items: A task's name, a data frame, a manifest's records, or a file's path.
        model: A function, a fitted estimator, a name as `--model` takes it, or a list of these.
            The default is the embedded model.
        options: See below. `group=False` makes no groups, as `no_group=True` does.
            `changes` takes a function of a text, a table of pairs, a `Change`, or a list of these.

    Raises:
        TrueplumbError: The input, the model or a setting cannot be used.
    """
    if options.get("group") is False:
        options |= {"group": None, "no_group": True}
    items = _items(items)
    if is_frame(options.get("change")):
        options["change"] = [options["change"]]
    sources = () if items is None else (items,)
    return report_of(INSTRUMENT, StressOptions(sources=sources, model=model, **options))


@keywords(RegressionOptions)
def compare(old: Any, new: Any, *more: Any, **options: Any) -> Report:
    """Say what broke since `old`, check by check. It asks no model.

    Args:
        old: A report of `measure`, or a saved run's name or folder.
        new: Likewise.
        more: Further ones, each of which is set against `old`.
        options: See below.

    Raises:
        TrueplumbError: A run or a setting cannot be used.
    """
    given = RegressionOptions(**options)
    runs = [_run(own, f"report {at}", given) for at, own in enumerate((old, new, *more), 1)]
    plan = REGRESSION.of_runs(runs, MeasureSettings.from_options(given))
    return Report(REGRESSION.findings(plan, Ledger()), REGRESSION.sections)


def _run(source: object, name: str, options: RegressionOptions) -> Run:
    if isinstance(source, Report) and source.source and source.source[0].instrument == "stress":
        return Run(name, *source.source)
    if not isinstance(source, str | os.PathLike):
        raise UsageError("Give reports of stress.measure, or the names or folders of saved runs.")
    path = os.fspath(source)
    return Run.of(path if Path(path).is_file() else find_run(path, options.results, ["stress"]))


@keywords(CanaryOptions)
def drift(items: Any = None, model: Any = None, *, reference: Any, **options: Any) -> Report:
    """Run the canary: has a model changed since its reference was made?

    Args:
        items: As in `measure`, or a list of texts. They need no labels. With None, a new reference
            takes the 200 fixed items, and an old one keeps its own.
        model: A function, a fitted estimator, or a name as `--model` takes it.
        reference: The file of its earlier answers. The first call writes it, and does not pass.
        options: See below. With no labels, `classes` are an estimator's own by default.

    Raises:
        TrueplumbError: The input, the model or a setting cannot be used.
    """
    if model is None:
        raise UsageError("Give the model to watch.")
    if items is not None and not isinstance(items, str | os.PathLike) and not is_frame(items):
        items = [{"text": own} if isinstance(own, str) else own for own in items]
    given = CanaryOptions(items=_items(items), model=model, reference=reference, **options)
    return report_of(CANARY, given)


def _items(items: Any) -> Any:
    if isinstance(items, list) and items and all(isinstance(record, dict) for record in items):
        return File("the records", json.dumps(items, default=str).encode())
    if not (isinstance(items, str | os.PathLike | None) or is_frame(items)):
        raise UsageError("The items must be a task's name, a path, records, or a data frame.")
    return items
