"""What a row of the table is made of."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding

# The verdicts that came in one trial, by the id of the findings that gave them.
Given = Mapping[str, set[str]]


class Simulation(NamedTuple):
    """So many trials of `trial(rng, *args)`. Rows that name the same one share its trials."""

    trial: Callable[..., Given]
    trials: int
    args: tuple = ()

    def run(self, number: int) -> Given:
        """Give each trial its own seed, so that a longer run extends a shorter one."""
        name = zlib.crc32(f"{self.trial.__name__}{self.args}".encode())
        return self.trial(np.random.default_rng([name, number]), *self.args)


class Rate(NamedTuple):
    """Verdicts that count as wrong in the simulation `limit`, and may come at the rate `promised`.

    `right` maps each to a simulation in which it is right, and `beyond` describes those. The
    verdicts are read under the first of `ids`, or else under `key`.
    """

    ids: tuple[str, ...]
    case: str
    limit: Simulation
    beyond: str
    right: Mapping[str, Simulation]
    promised: float = 0.05
    key: str = ""


class NoRate(NamedTuple):
    """A verdict that is no statistical inference."""

    ids: tuple[str, ...]
    why: str


def given(findings: Iterable[Finding]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for finding in findings:
        if finding.verdict:
            found[finding.id].add(finding.verdict)
    return dict(found)
