"""The public archives, split into a reference and trials on items that the fit never sees."""

import gzip
import hashlib
import json
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.tables import DATA

ARCHIVES = DATA.parent / "archives"
VENDORS = ["gpt4_0613", "claude-2.1", "Meta-Llama-3-70B-Instruct", "Mistral-7B-Instruct-v0.2"]
VERSIONS = ["gpt4_0314", "gpt4_0613", "gpt4_1106_preview", "gpt-4-0125-preview"]
LLAMAS = ["Meta-Llama-3.1-405B-Instruct-Turbo", "Meta-Llama-3.1-70B-Instruct-Turbo"]
SETS = {
    "vendors": ("alpaca", VENDORS),
    "versions": ("alpaca", VERSIONS),
    "arena": ("arena", None),
    "refactor, familiar programs": ("refactor_dev", None),
    "refactor, a fifth new programs": ("refactor_dev", None),
}
SWAPS = (0.05, 0.1, 0.2)
ROWS = 150
_FAMILIES = ("allowlist", "agg", "threshold", "config")


class Trial(NamedTuple):
    """An archive: the row numbers, of which the first `swapped` are the rival's."""

    route: str
    rival: str
    share: float
    rows: list[int]
    swapped: int

    def writers(self):
        """Return who wrote each row."""
        return [self.rival if at < self.swapped else self.route for at in range(len(self.rows))]


@cache
def archives(task):
    """Return each route's rows, in one order."""
    found = {}
    for path in sorted(ARCHIVES.glob(f"*/{task}__*.gz")):
        rows = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
        found[path.name.split("__")[1].removesuffix(".jsonl.gz")] = sorted(rows, key=item_of)
    return found


def item_of(row):
    return " ".join(row[key] for key in ("sample", "variant", "profile", "language"))


def routes_of(name):
    task, routes = SETS[name]
    return {route: archives(task)[route] for route in routes or archives(task)}


def split(name, seed):
    """Return the reference's row numbers, and a function that draws an archive's."""
    rng, rows = np.random.default_rng(seed), next(iter(routes_of(name).values()))
    if not name.startswith("refactor"):
        order, size = rng.permutation(len(rows)), min(len(rows) - ROWS, len(rows) * 5 // 8)
        return sorted(order[:size].tolist()), lambda r: r.permutation(order[size:])[:ROWS]
    # One family of programs is kept out of the fit, with half of the other families' sizes.
    samples = np.array([row["sample"] for row in rows])
    is_new = np.char.startswith(samples, _FAMILIES[seed % len(_FAMILIES)])
    sized = sorted({sample for sample in samples[~is_new] if sample[-1].isdigit()})
    is_held = np.isin(samples, rng.permutation(sized)[: len(sized) // 2])
    held, size = np.flatnonzero(is_held), int(0.8 * is_held.sum())

    def draw(r):
        new = r.permutation(np.flatnonzero(is_new))[: size // 4 * ("new" in name)]
        return r.permutation(np.append(r.permutation(held)[:size], new))

    return np.flatnonzero(~is_new & ~is_held).tolist(), draw


def trials(name, seed, nulls, each):
    """Return `nulls` true archives of each route, and `each` swaps of each size for each pair."""
    draw, routes, found = split(name, seed)[1], list(routes_of(name)), []
    rng = np.random.default_rng([seed, 1])
    for route in routes:
        cases = [(rival, share) for rival in routes if rival != route for share in SWAPS] * each
        for rival, share in [(route, 0.0)] * nulls + cases:
            rows = draw(rng).tolist()
            found.append(Trial(route, rival, share, rows, round(share * len(rows))))
    return found


def write_archives(folder, task, rows_by_route):
    """Write rows as punchmark's archives, with the sidecars that it requires."""
    paths = []
    for route, rows in rows_by_route.items():
        path = folder / f"{task}__{route}.jsonl.gz"
        path.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))
        sidecar = {
            "punchmark_schema": "window/v1",
            "archive": path.name,
            "archive_sha256": f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}",
            "route": route,
            "task": task,
            "window": {"start_utc": "2026-01-01T00:00:00Z", "end_utc": "2026-01-02T00:00:00Z"},
        }
        path.with_name(f"{path.name}.window.json").write_text(json.dumps(sidecar))
        paths.append(path)
    return paths
