"""The plan of a run whose answers were given already, in files of predictions."""

import gzip
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic_core import from_json, to_json

from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.spelling import named
from trueplumb.stress import stored
from trueplumb.stress.options import StressOptions
from trueplumb.stress.predictions import Given, read_given
from trueplumb.stress.sheets import Row
from trueplumb.stress.sources import OF_A_TABLE
from trueplumb.stress.suites import chosen_suites


def given_plan(options: StressOptions, files: Sequence[tuple[bytes, str]]) -> Plan:
    """Plan the scoring of files of predictions, which asks nothing."""
    options.refuse(OF_A_TABLE, "describes a table of texts, but these are predictions")
    options.refuse(
        ("model", "tier", "limit", "framings", "reword", "cost_matrix"),
        "does not apply to a file of predictions, which is scored as it is",
    )
    given, reading = read_given(files)
    if options.strict:
        reading.require_every_row(named("strict", True))
    inputs = stored.probes_file((), questions=given.table()) | {stored.GIVEN_FILE: _packed(given)}
    return stored.frozen(
        inputs,
        given.facts(),
        reading,
        MeasureSettings.from_options(options),
        suites=chosen_suites(options.suite),
    )


def given_rows(content: bytes) -> Iterator[tuple[str, list[Row]]]:
    """Read each model's answers back."""
    for model, columns in from_json(gzip.decompress(content)).items():
        for name in ("confidence", "seconds", "usd"):
            columns[name] = np.array(columns[name], np.float64).tolist()
        yield model, list(map(Row, *(columns[name] for name in Row._fields)))


def _packed(given: Given) -> bytes:
    """Return every answer, as a plan keeps them: by model, and then by field."""
    content = {
        model: dict(zip(Row._fields, zip(*own.values(), strict=True), strict=True))
        for model, own in given.rows.items()
    }
    return gzip.compress(to_json(content, inf_nan_mode="null"), 1, mtime=0)
