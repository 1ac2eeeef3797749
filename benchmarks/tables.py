"""Print the benchmarks' results as the Markdown tables of docs/benchmarks.md."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data" / "predictions"


def header(title: str, columns: Sequence[str]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")


def row(name: str, cells: Iterable[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    header(columns[0], columns[1:])
    for cells in rows:
        row(cells[0], cells[1:])


def within_alpha(rate: float, trials: int) -> bool:
    """Say whether a true rate of 5% gives one this high in more than one simulation of 100."""
    return rate <= 0.05 + 2.33 * (0.05 * 0.95 / trials) ** 0.5


def conclude(*met: bool) -> None:
    print("\nEvery target is met." if all(met) else "\nA target is missed.")
    sys.exit(not all(met))
