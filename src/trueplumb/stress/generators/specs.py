"""A task's questions, policies, rewordings and costs, as its file in `questions/` states them."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any, get_args

import yaml
from pydantic import BaseModel

from trueplumb.questions import Question, QuestionType
from trueplumb.stress.generators import Tier
from trueplumb.stress.items import POLICY, Costs, Labelled, Wordings

TIERS = get_args(Tier)


class Entry(Wordings, extra="forbid"):
    """One question in one tier. Braces in `rule` name the look-ups that it states.

    A wrong choice costs what it costs to have `missed` the truth plus what the decision `wasted`.
    A wrong score costs `under` or `over` for each level that it is out by.
    """

    type: QuestionType
    ask: str
    rule: str
    options: dict[str, str | None] = {"false": None, "true": None}
    part_of: str | None = None
    missed: dict[str, float] = {}
    wasted: dict[str, float] = {}
    under: float = 0
    over: float = 0

    def cost(self, truth: str, decision: str) -> float:
        """Return the cost of a decision."""
        if truth == decision:
            return 0.0
        if self.type != "score":
            return self.missed.get(truth, 0.0) + self.wasted.get(decision, 0.0)
        short = int(truth) - int(decision)
        return short * self.under if short > 0 else -short * self.over


class Table(BaseModel):
    """The wording of a look-up: a `row` puts a name in a group, and a `rule` judges the group."""

    row: str
    rule: str
    says: dict[str, str] = {}


class Spec(BaseModel):
    """All that is asked in one task. `entries` is by tier and by question."""

    domain: str
    prefix: str
    entries: dict[str, dict[str, Entry]]
    tables: dict[str, Table]

    def labelled(
        self, tier: str, lookups: Mapping[str, str], gold: Mapping[str, str]
    ) -> dict[str, Labelled]:
        """Write an item's questions, given its labels and the text of its look-ups."""
        return {
            name: Labelled(
                question=Question(
                    type=entry.type,
                    instructions=f"{entry.ask}{POLICY} {entry.rule.format_map(lookups)}",
                    options=tuple(entry.options),
                    descriptions=tuple(entry.options.values()),
                ),
                gold=gold[name],
                group=f"{self.prefix}.{name.replace('sub_', 'sub.')}",
                part_of=entry.part_of,
            )
            for name, entry in self.entries[tier].items()
        }

    def costs(self, tier: str) -> Costs:
        """Return the cost matrix of each main question."""
        return {
            name: {truth: {d: own.cost(truth, d) for d in own.options} for truth in own.options}
            for name, own in self.entries[tier].items()
            if own.part_of is None
        }


def read_yaml(folder: str, stem: str) -> Any:
    """Read a packaged file. Every value stays a string, so that `true` and `0` name options."""
    file = resources.files(__package__) / folder / f"{stem}.yaml"
    return yaml.load(file.read_text("utf-8"), getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # noqa: S506


@cache
def spec_of(stem: str) -> Spec:
    """Read a task's file, in which what a question says under a tier's name overrides the rest."""
    stated = read_yaml("questions", stem)
    questions = stated.pop("questions")
    entries = {
        tier: {
            name: {key: value for key, value in fields.items() if key not in TIERS} | fields[tier]
            for name, fields in questions.items()
        }
        for tier in TIERS
    }
    return Spec.model_validate(stated | {"entries": entries})
