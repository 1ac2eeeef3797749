"""A task's items. Its module writes their states, with `plain` and `policy` for the two tiers."""

import hashlib
import importlib
from typing import NamedTuple

from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.cases import Case
from trueplumb.stress.generators.dice import Dice
from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.sheets import sheet
from trueplumb.stress.generators.voice import Voice
from trueplumb.stress.items import Costs, Item, Wordings


class Generated(NamedTuple):
    """Items, what each wrong decision about them costs, and their field of work."""

    items: list[Item]
    costs: Costs
    domain: str


def generate(task: str, rows: int, seed: int, tier: str) -> Generated:
    """Make `rows` items. Each depends only on the task, the seed, the tier and its place."""
    asked = sheet(TASKS[task][0])
    run = f"{task}-{hashlib.sha256(f'{task} {tier} {seed}'.encode()).hexdigest()[:10]}"
    items = [_item(*TASKS[task], tier, run, place) for place in range(rows)]
    return Generated(items, asked.costs(tier), asked.domain)


def wordings() -> dict[str, Wordings]:
    """Return the other ways to put each generated question, by its ask."""
    return {ask: ways for stem, _ in TASKS.values() for ask, ways in sheet(stem).wordings().items()}


def _item(stem: str, languages: list[str], tier: str, run: str, place: int) -> Item:
    asked, name = sheet(stem), f"{run}-{place:06}"
    writer = importlib.import_module(f"{__package__}.{stem}")
    # A state of the policy tier is worded once for its two items, which differ in their reference.
    dice = Dice(f"{run} state {place if tier == 'plain' else place // 2}")
    language = dice.pick(languages)
    voice = Voice(f"{stem}.{language}", dice, reference=Dice(name).between(1_000_000, 9_999_999))
    if tier == "plain":
        case: Case = writer.plain(voice)
        return case.item(name, asked.labelled(tier, case.labels, {}), None, language)
    cluster = f"{run}-q{place // 4:06}"
    corner = Corner(
        Dice(cluster), asked.tables, second_state=place % 4 >= 2, second_policy=place % 2 == 1
    )
    case = writer.policy(voice, corner)
    return case.item(name, asked.labelled(tier, case.labels, corner.stated), cluster, language)
