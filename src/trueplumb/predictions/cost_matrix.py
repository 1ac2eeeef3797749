"""What each decision costs under each truth, from a table or a map of maps."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import as_number, name_key
from trueplumb.files.file import read_file
from trueplumb.files.header import Grid
from trueplumb.files.labels import Options, tidy
from trueplumb.files.reader import read_grid
from trueplumb.phrases import listed, quoted
from trueplumb.stats.arrays import Floats

_DECISION_WORDS = names.PREDICTED_WORDS | {"decision", "decided", "answer", "action"}
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SHAPE = "Give a row for each true class and a column for each decision, with their names."


class CostMatrix(BaseModel):
    """`costs[i][j]` is the cost of `decisions[j]` when `truths[i]` is true."""

    source: str
    truths: list[str]
    decisions: list[str]
    costs: list[list[float]]

    def for_classes(self, classes: Sequence[str]) -> tuple[Floats, list[str]]:
        """Return the costs with the classes first and in their order, and the decisions' names."""
        places = []
        for titles, where in ((self.truths, "row"), (self.decisions, "column")):
            places.append(list(map(Options(titles).find, classes)))
            if missing := [c for c, at in zip(classes, places[-1], strict=True) if at < 0]:
                raise InputError(
                    f"{self.source}: it has no {where} for {listed(missing)}, only for "
                    f"{listed(titles)}. {_SHAPE}"
                )
        columns = [*places[1], *sorted(set(range(len(self.decisions))) - set(places[1]))]
        return np.array(self.costs)[places[0]][:, columns], [self.decisions[at] for at in columns]


def read_cost_matrix(source: Any) -> CostMatrix:
    """Read a table, or a map from each true class to each decision's cost, in a file or not."""
    name, costs = "cost_matrix", source
    if isinstance(source, str):
        file = read_file(source)
        if not (file.is_json or file.name.lower().endswith((".yaml", ".yml"))):
            return _from_grid(read_grid(file))
        from trueplumb.files.documents import parse_document

        name, costs = file.name, parse_document(file.content, file.name)
    maps = isinstance(costs, Mapping) and all(isinstance(r, Mapping) for r in costs.values())
    if not (maps and any(costs.values())):
        raise InputError(f"{name}: give a map from each true class to each decision's cost.")
    decisions = list(dict.fromkeys(decision for row in costs.values() for decision in row))
    rows = [(name, truth, [row.get(d, "") for d in decisions]) for truth, row in costs.items()]
    return _checked(name, decisions, rows)


def _from_grid(grid: Grid) -> CostMatrix:
    name, rows = grid.name, dict(grid.rows())
    filled = {line: np.flatnonzero([bool(c.strip()) for c in rows[line]]) for line in rows}
    filled = {line: places for line, places in filled.items() if places.size > 1}
    if len(filled) < 2:
        raise InputError(f"{name}: it is not a table of costs. {_SHAPE}")
    margin = min(places[0] for places in filled.values())
    (_, header), *body = ((line, rows[line][margin : at[-1] + 1]) for line, at in filled.items())
    decisions = header[1:] if len(header) == len(body[0][1]) else header
    read = _checked(name, decisions, [(f"{name}, {grid.unit} {at}", c[0], c[1:]) for at, c in body])
    # The corner names the rows first, as in "predicted / true".
    if decisions is not header and name_key(header[0]).partition("_")[0] in _DECISION_WORDS:
        turned = np.transpose(read.costs).tolist()
        return CostMatrix(source=name, truths=read.decisions, decisions=read.truths, costs=turned)
    return read


def _checked(name: str, decisions: list[Any], rows: list[tuple[str, Any, list[Any]]]) -> CostMatrix:
    """Take each row as where it is, its true class and its cells."""
    costs, every = [], [str(cell) for _, _, cells in rows for cell in cells]
    for where, truth, cells in rows:
        if len(cells) != len(decisions):
            sizes = f"{len(cells)} costs for {len(decisions)} decisions"
            raise InputError(f"{where}: it has {sizes}. {_SHAPE}")
        costs.append([as_number(str(cell)) for cell in cells])
        for decision, cell, cost in zip(decisions, cells, costs[-1], strict=True):
            if not 0 <= cost < math.inf or _may_be_thousands(cell, every):
                raise InputError(
                    f"{where}: deciding {quoted(decision)} when {quoted(truth)} is true costs "
                    f"{quoted(cell)}. Give a plain number, 0 or more, with no thousands separator."
                )
    truths, decisions = [tidy(truth) for _, truth, _ in rows], list(map(tidy, decisions))
    if len(set(truths)) < len(truths) or len(set(decisions)) < len(decisions):
        raise InputError(f"{name}: it names a class twice. {_SHAPE}")
    return CostMatrix(source=name, truths=truths, decisions=decisions, costs=costs)


def _may_be_thousands(cell: object, every: Sequence[str]) -> bool:
    """Doubt "1,200" always, and "1.200" beside a decimal comma or where it is oddly padded."""
    if not isinstance(cell, str) or not (grouped := _GROUPED.fullmatch(cell.strip())):
        return False
    padded = grouped[0].endswith("0") and not all("." in other for other in every)
    return padded or any("," in other for other in every)
