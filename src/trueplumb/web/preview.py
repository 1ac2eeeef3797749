"""What a run would do: how its file is read, and what it would cost. Nothing is sent or saved."""

from contextlib import suppress
from typing import Any

from trueplumb import registry
from trueplumb.engine.watcher import Quiet
from trueplumb.errors import TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.files.table import Table
from trueplumb.phrases import shortened
from trueplumb.predictions.layouts.logs.reader import read_input
from trueplumb.runs import runner, trust
from trueplumb.runs.options import Asking
from trueplumb.runs.page import Preview
from trueplumb.web.schemas import Fields, instrument_in, order_options
from trueplumb.web.site import Site
from trueplumb.web.uploads import path_of

_ROWS_SHOWN, _COLUMNS_SHOWN, _WIDEST_CELL = 4, 30, 70


def preview(order: Fields, site: Site) -> Preview:
    """Plan an order and price it, as far as that goes."""
    (name, fields), found = instrument_in(order), Preview()
    if (table := _table(site, fields.get("file"), fields.get("sheet"))) is not None:
        found.columns, found.rows = [column.name for column in table.columns], len(table)
        found.paths = table.paths()
        found.cells = [
            [shortened(c.cell(row), _WIDEST_CELL) for c in table.columns[:_COLUMNS_SHOWN]]
            for row in range(min(len(table), _ROWS_SHOWN))
        ]
    if labels := fields.get("labels"):
        table = _table(site, labels[-1] if isinstance(labels, list) else labels)
        found.label_columns = [] if table is None else [column.name for column in table.columns]
    try:
        dry = {"dry_run": True} if issubclass(registry.options(name), Asking) else {}
        options = order_options(name, fields, site, **dry)
        with options.spelled_for("page"):
            registry.page(name).preview(registry.instrument(name), options, found)
    except TrueplumbError as error:
        found.problem = site.without_uploads(str(error))
    return found


def what_is_left(bundle: Bundle) -> dict[str, Any]:
    """Price what a run still lacks, and give the ceiling that it has."""
    found, dry = Preview(), Asking(dry_run=True)
    found.take_estimates(runner.resume(registry.instrument_of(bundle), bundle, dry, Quiet()))
    terms = trust.standing_terms(bundle, trust.agreed_terms(bundle, bundle.plan()))
    return {"estimates": found.estimates, "ceiling": terms.max_cost_usd}


def _table(site: Site, upload: object, sheet: object = None) -> Table | None:
    """A file that is no table may still be read, and the plan refuses one that cannot be."""
    with suppress(TrueplumbError):
        path = str(path_of(site.uploads, str(upload)))
        return read_input(path, sheet=None if sheet is None else str(sheet))
    return None
