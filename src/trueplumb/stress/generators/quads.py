"""Look-ups over invented names, arranged in quads so that no surface feature tells a label.

A state holds a name, a table in the policy puts each name in a group, and a rule gives each group
an outcome. Every name has one row, every group has one rule, and the two lists are shuffled apart,
so no count, length or position depends on the label. The rows come in pairs: a quad's second state
holds the other name of the pair, and its second policy exchanges the pair's outcomes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel

from trueplumb.stress.generators.dice import Dice

NO_YES = ("false", "true")


class Table(BaseModel):
    """The wording of a look-up: a `row` puts a name in a group, and a `rule` judges the group."""

    row: str
    rule: str
    says: dict[str, str] = {}


class Lookup(NamedTuple):
    """Names with their outcomes under one item's policy.

    The item's state holds `name`, which has this `outcome`. The `decoy` would have another.
    """

    name: str
    outcome: str
    decoy: str
    names: list[str]
    outcomes: list[str]

    def name_for(self, outcome: object) -> str:
        """Return a name that has this outcome."""
        return self.names[self.outcomes.index(str(outcome))]


def _exchanged(rows: Sequence[str], wanted: bool) -> list[str]:
    """Exchange the two rows of each pair, if that is wanted. An odd last row stays."""
    return [rows[min(i ^ wanted, len(rows) - 1)] for i in range(len(rows))]


@dataclass
class Corner:
    """One of a quad's four items. All four have equal `dice`, and must draw from them alike."""

    dice: Dice
    tables: Mapping[str, Table]
    second_state: bool
    second_policy: bool
    stated: dict[str, str] = field(default_factory=dict)

    def any_of(self, table: str, outcomes: Iterable[object]) -> Lookup:
        """State a look-up in which the quad alternates between any two of the outcomes."""
        return self.lookup(table, self.dice.shuffled(map(str, outcomes)))

    def yes_or_no(self, table: str) -> Lookup:
        """State a look-up of two names that give yes and two that give no."""
        return self.lookup(table, [*self.dice.shuffled(NO_YES), *NO_YES])

    def checks(self, tables: Iterable[str], failing: Sequence[str]) -> dict[str, Lookup]:
        """State checks. The `failing` all give yes on two corners; any other answer is no."""
        phase = self.dice.shuffled(NO_YES)
        return {
            table: self.lookup(table, phase if table in failing else NO_YES, table in failing)
            for table in tables
        }

    def lookup(self, table: str, outcomes: Sequence[str], alternates: bool = True) -> Lookup:
        """State a look-up in which the quad alternates between the first two outcomes."""
        wording = self.tables[table]
        names = [self.dice.term() for _ in outcomes]
        groups = [self.dice.term() for _ in outcomes]
        ruled = _exchanged(outcomes, alternates and self.second_policy)
        rows = [
            wording.row.format(name=name, lower=name.lower(), group=group)
            for name, group in zip(names, groups, strict=True)
        ]
        rules = [
            wording.rule.format(group=group, outcome=wording.says.get(outcome, outcome))
            for group, outcome in zip(groups, ruled, strict=True)
        ]
        lines = self.dice.shuffled(rows) + self.dice.shuffled(rules)
        self.stated[table] = "".join(f"\n- {line}" for line in lines)
        other = alternates and self.second_state
        names, ruled = _exchanged(names, other), _exchanged(ruled, other)
        return Lookup(names[0], ruled[0], names[1], names, ruled)
