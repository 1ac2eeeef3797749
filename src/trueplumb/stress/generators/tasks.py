"""A task's items. Its module writes their states, with `plain` and `policy` for the two tiers."""

import hashlib
import importlib
from functools import partial
from typing import NamedTuple, cast

from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.cases import Case
from trueplumb.stress.generators.dice import Dice
from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.specs import spec_of
from trueplumb.stress.generators.voice import Voice
from trueplumb.stress.items import Costs, Item, Wordings


class Generated(NamedTuple):
    """Items, what each wrong decision about them costs, and their field of work."""

    items: list[Item]
    costs: Costs
    domain: str


def generate(task: str, rows: int, seed: int, tier: str) -> Generated:
    """Make `rows` items. Each depends only on the task, the seed, the tier and its place."""
    asked = spec_of(TASKS[task][0])
    run = f"{task}-{hashlib.sha256(f'{task} {tier} {seed}'.encode()).hexdigest()[:10]}"
    items = [_item(*TASKS[task], tier, run, place) for place in range(rows)]
    return Generated(items, asked.costs(tier), asked.domain)


def wordings() -> dict[str, Wordings]:
    """Return the other ways to put each generated question, by its ask."""
    tiers = (tier for stem, _ in TASKS.values() for tier in spec_of(stem).entries.values())
    return {entry.ask: entry for tier in tiers for entry in tier.values()}


def _item(stem: str, languages: list[str], tier: str, run: str, place: int) -> Item:
    asked, name = spec_of(stem), f"{run}-{place:06}"
    writer = importlib.import_module(f"{__package__}.{stem}")
    # A state of the policy tier is worded once for its two items, which differ in their reference.
    dice = Dice(f"{run} state {place if tier == 'plain' else place // 2}")
    language = dice.pick(languages)
    voice = Voice(f"{stem}.{language}", dice, reference=Dice(name).between(1_000_000, 9_999_999))
    cluster, stated = None, {}
    if tier == "plain":
        case = cast("Case", writer.plain(voice))
    else:
        cluster, state, policy = f"{run}-q{place // 4:06}", place % 4 >= 2, place % 2 == 1
        corner = Corner(Dice(cluster), asked.tables, second_state=state, second_policy=policy)
        case, stated = cast("Case", writer.policy(voice, corner)), corner.stated
    return case.item(
        partial(asked.labelled, tier, stated), id=name, cluster=cluster, language=language
    )
