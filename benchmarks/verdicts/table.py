"""The rows of all the instruments, and the table that their tallies make."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from scipy import special

from benchmarks.verdicts import (
    agents,
    calibration,
    canary,
    figures,
    identity,
    judge,
    labelling,
    labels,
    monitor,
    promises,
    stress,
    stress_own,
    weights,
)
from benchmarks.verdicts.rows import NoRate, Rate, Simulation

PAGE = Path(__file__).parents[2] / "docs" / "error-rates.md"
HEADER = (
    "| Finding | Wrong verdict | Simulated case | Promised | Measured (trials) | Power (trials) "
    "| The case for power |\n|---|---|---|---:|---:|---:|---|"
)
REFACTOR = NoRate(
    ("refactor",),
    "No rate is promised. FAILS shows an input on which the versions differ, and HOLDS is "
    "evidence, not proof: see its [benchmark](benchmarks.md#refactor).",
)
ROWS: dict[str, list[Rate | NoRate]] = {
    "calibration": [
        *calibration.ROWS,
        *figures.ROWS,
        *labels.ROWS,
        *promises.ROWS,
        *weights.ROWS,
        *labelling.ROWS,
    ],
    "stress": [*stress.ROWS, *stress_own.CHANGES],
    "regression": stress_own.COMPARISONS,
    "canary": canary.ROWS,
    "identity": identity.ROWS,
    "judge": [*judge.ROWS, *agents.ROWS],
    "refactor": [REFACTOR],
    "monitor": monitor.ROWS,
}
# A rate is over its promise if a promise that is just kept gives one so high less often than this.
SIGNIFICANT = 0.01

# Of each simulation: the trials, those that gave each key, and those that gave it each verdict.
Tallies = Mapping[Simulation, Counter]
TRIALS = None


def simulations(rows: Iterable[Rate | NoRate]) -> list[Simulation]:
    rates = [row for row in rows if isinstance(row, Rate)]
    return list(dict.fromkeys(own for row in rates for own in (row.limit, *row.right.values())))


def tally(simulation: Simulation, numbers: Iterable[int]) -> Counter:
    counts = Counter()
    for found in map(simulation.run, numbers):
        counts.update([TRIALS, *found, *((key, v) for key in found for v in found[key])])
    return counts


def count(row: Rate, verdict: str, counts: Counter) -> tuple[int, int]:
    """Return the trials that gave a verdict, and all the trials."""
    if not counts[key := row.key or row.ids[0]]:
        raise LookupError(f"No trial gave {key} any verdict, so nothing is measured: {row.case}.")
    return counts[key, verdict], counts[TRIALS]


def is_over(row: Rate, verdict: str, tallies: Tallies) -> bool:
    wrong, trials = count(row, verdict, tallies[row.limit])
    return special.bdtrc(wrong - 1, trials, row.promised) < SIGNIFICANT


def broken(rows: Iterable[Rate | NoRate], tallies: Tallies) -> Iterator[str]:
    for row in rows:
        for verdict in row.right if isinstance(row, Rate) else ():
            if is_over(row, verdict, tallies):
                yield f"{row.ids[0]} {verdict} is over its promise: {row.case}."


def on_page(page: str) -> dict[tuple[str, ...], list[str]]:
    """Return the cells of a page's rows, by the `name_of` each."""
    rows = (line[2:-2].split(" | ") for line in page.splitlines() if line.startswith("| `"))
    return {tuple(cells[:3]): cells for cells in rows}


def name_of(row: Rate | NoRate) -> tuple[str, ...]:
    names = ", ".join(f"`{id_}`" for id_ in row.ids)
    return (
        (names, "", row.why)
        if isinstance(row, NoRate)
        else (names, " / ".join(row.right), row.case)
    )


def table(rows: Mapping[str, Iterable[Rate | NoRate]], tallies: Tallies, kept: Mapping = {}) -> str:
    lines = []
    for instrument, own in rows.items():
        lines.append([f"**{instrument}**", *[""] * 6])
        lines += [kept.get(name_of(row)) or _cells(row, tallies) for row in own]
    return "\n".join([HEADER, *(f"| {' | '.join(cells)} |" for cells in lines)])


def with_table(page: str, new: str) -> str:
    """Replace the page's table, which runs from its header to the next empty line."""
    start = page.index("| Finding |")
    return page[:start] + new + page[page.index("\n\n", start) :]


def _cells(row: Rate | NoRate, tallies: Tallies) -> list[str]:
    if isinstance(row, NoRate):
        return [*name_of(row), "none", "", "", ""]
    wrong = [count(row, verdict, tallies[row.limit]) for verdict in row.right]
    right = [count(row, verdict, tallies[own]) for verdict, own in row.right.items()]
    measured = [
        f"**{hits / trials:.1%}**" if is_over(row, verdict, tallies) else f"{hits / trials:.1%}"
        for verdict, (hits, trials) in zip(row.right, wrong, strict=True)
    ]
    return [
        *name_of(row),
        f"{row.promised:.0%}",
        _with_trials(measured, wrong),
        _with_trials([f"{hits / trials:.0%}" for hits, trials in right], right),
        row.beyond,
    ]


def _with_trials(rates: list[str], counts: list[tuple[int, int]]) -> str:
    return f"{' / '.join(rates)} ({' / '.join(dict.fromkeys(f'{n:,}' for _, n in counts))})"
