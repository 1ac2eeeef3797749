"""From the signs to one verdict, and the bounds on the share that go with it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueplumb.evidence.verdicts import Verdict
from trueplumb.identity import signs
from trueplumb.identity.scored import Scored
from trueplumb.identity.settings import LEAST_ITEMS, Settings
from trueplumb.identity.signs import Name, Rival, Sign

Obstacle = Literal[
    "COPY_OF_REFERENCE",
    "FAILED_REQUESTS",
    "NEW_KINDS_OF_ITEM",
    "TOO_FEW_ROWS",
    "ITEMS_UNLIKE",
    "PARTLY_UNLIKE",
    "ROUTES_ALIKE",
    "NO_CANDIDATES",
    "BOUND_TOO_WIDE",
]
MOST_FAILED = 0.05
# The topics show only a part of a shift in the items: a smaller part in prose than in templates.
_REACH_IN_PROSE, _REACH_IN_TEMPLATES = 2.0, 1.25
# New items scatter the responses among the candidates. They do not give so many to the rivals.
_ALL_A_RIVALS = 0.75
_WORTH_A_DOUBT, _WELL_PAST_CHANCE = 0.1, 1.25


@dataclass(frozen=True)
class Decision:
    """A verdict with all that it rests on. `fired` names the signs behind a FAILS, best first.

    `unknown` is the share of the rows that no bound covers, and `new` the part in new kinds.
    `foreign` says that no candidate explains the change. `tested` counts items and clusters.
    """

    verdict: Verdict
    fired: list[Name]
    obstacles: list[Obstacle]
    signs: dict[Name, Sign]
    rivals: list[Rival]
    topic: Sign | None
    repeat_rates: tuple[float, float] | None
    share: float | None
    low: float
    high: float
    chance: tuple[float, float] | None
    least: float | None
    unknown: float
    new: float
    foreign: bool
    tested: tuple[int, int]
    rows_needed: int | None

    @property
    def rival(self) -> int | None:
        """The likeliest substitute among the candidates, if their test showed one."""
        if "candidates" not in self.fired:
            return None
        return max(range(len(self.rivals)), key=lambda at: self.rivals[at][:2])


def decide(scored: Scored, settings: Settings) -> Decision:
    """Rule on one route's responses in one window. Only other items can hold a FAILS back."""
    facts, responses = scored.facts, scored.arrays.responses
    found, rivals, rates = _signs(scored, settings)
    topic = signs.topic_sign(scored.arrays.topic)
    shifted = topic is not None and topic.fires
    # Other items can pass for another producer, in as large a share as they make up.
    reach = _REACH_IN_TEMPLATES if facts.templated else _REACH_IN_PROSE
    explained = reach * topic.share if topic and shifted else -1.0
    fired = [
        name
        for name, sign in found.items()
        if sign.fires and sign.low > min(explained, _ALL_A_RIVALS if name == "candidates" else 1)
    ]
    fired.sort(key=lambda name: -found[name].low)
    new = float(responses.weights @ responses.new) / len(facts.items)
    bounding, unknown = _bounding(scored, found, new, settings)
    high = unknown + (1 - unknown) * max((sign.high for sign in bounding), default=1.0)
    lead = found[fired[0]] if fired else next(iter(bounding or found.values()), None)
    tested = 1 - facts.failed - new
    foreign = "unlike" in found and found["unlike"].low > _WORTH_A_DOUBT
    doubtful = "unlike" in found and found["unlike"].share > max(
        _WORTH_A_DOUBT, _WELL_PAST_CHANCE * found["unlike"].chance[1]
    )
    familiar = responses.sample(responses.weights, ~responses.new)
    marks: dict[Obstacle, bool] = {
        "COPY_OF_REFERENCE": facts.is_copy,
        "FAILED_REQUESTS": facts.failed > MOST_FAILED,
        "NEW_KINDS_OF_ITEM": new > MOST_FAILED and high >= settings.fraction,
        "TOO_FEW_ROWS": not signs.enough(familiar),
        "ITEMS_UNLIKE": shifted,
        "PARTLY_UNLIKE": doubtful and not shifted,
        "ROUTES_ALIKE": not all(rival.distinct for rival in rivals),
        "NO_CANDIDATES": not (facts.rivals or bounding or shifted or doubtful) and bool(found),
    }
    obstacles = [] if fired else [name for name, marked in marks.items() if marked]
    if not fired and not obstacles and high >= settings.fraction:
        obstacles = ["BOUND_TOO_WIDE"]
    if doubtful or shifted or "unlike" in fired or "COPY_OF_REFERENCE" in obstacles:
        high = 1.0
    least = found["candidates"].least if "candidates" in found else _least_of(found)
    if least is not None:
        least = math.ceil(round(100 * (least + max(explained, 0)), 6)) / 100
    return Decision(
        verdict="FAILS" if fired else "INCONCLUSIVE" if obstacles else "HOLDS",
        fired=fired,
        obstacles=obstacles,
        signs=found,
        rivals=rivals,
        topic=topic,
        repeat_rates=rates,
        share=None if lead is None else lead.share * tested,
        low=0.0 if lead is None or (shifted and not fired) else lead.low * tested,
        high=high,
        chance=None if lead is None else lead.chance,
        least=least if least is not None and least <= 1 and (fired or not facts.is_copy) else None,
        unknown=unknown,
        new=new,
        foreign=foreign or "unlike" in fired,
        tested=(round(familiar.size), familiar.groups),
        rows_needed=_rows_needed(scored, lead, unknown, obstacles, settings),
    )


def allowed_difference(scored: Scored, settings: Settings) -> float:
    """Return the share of responses that may differ in style before that counts."""
    return (
        settings.drift if scored.facts.same_items else max(signs.NEW_ITEMS_ALLOWED, settings.drift)
    )


def _signs(
    scored: Scored, settings: Settings
) -> tuple[dict[Name, Sign], list[Rival], tuple[float, float] | None]:
    arrays, responses = scored.arrays, scored.arrays.responses
    found: dict[Name, Sign] = {}
    rivals: list[Rival] = []
    rates = None
    if closed := signs.candidates_sign(responses, arrays.references, settings):
        found["candidates"], rivals = closed
    if again := signs.repeats_sign(responses, ~np.isnan(responses.base), responses.base, settings):
        found["repeats"], rates = again[0], again[1:]
    if unlike := signs.unlike_sign(arrays.style, allowed_difference(scored, settings), settings):
        found["unlike"] = unlike
    return found, rivals, rates


def _bounding(
    scored: Scored, found: dict[Name, Sign], new: float, settings: Settings
) -> tuple[list[Sign], float]:
    """Return the signs that bound the share from above, and the share of rows that they leave."""
    facts, responses = scored.facts, scored.arrays.responses
    if facts.rivals:
        names: list[Name] = ["candidates", "repeats"] if "candidates" in found else []
        return [found[name] for name in names if name in found], facts.failed + new
    # With no candidates, only a long response that is repeated to the letter speaks for the route.
    rows = responses.long & ~np.isnan(responses.repeats)
    again = signs.repeats_sign(responses, rows, np.nan_to_num(responses.base, nan=1), settings)
    if again is None or again[1] < 0.5:
        return [], facts.failed + new
    return [again[0]], 1 - float(responses.weights @ rows) / len(facts.items)


def _least_of(found: dict[Name, Sign]) -> float | None:
    return min((sign.least for sign in found.values() if sign.least is not None), default=None)


def _rows_needed(
    scored: Scored, lead: Sign | None, unknown: float, obstacles: list[Obstacle], settings: Settings
) -> int | None:
    """Estimate the rows that would bring the bound under the fraction, four times in five."""
    if obstacles == ["TOO_FEW_ROWS"] and len(scored.facts.items) < LEAST_ITEMS:
        return 150
    if obstacles != ["BOUND_TOO_WIDE"] or lead is None or not scored.facts.rivals:
        return None
    room = (settings.fraction - unknown) / (1 - unknown) - lead.share
    margin, reference = 1.5 * (lead.high - lead.share), scored.arrays.references.samples()[0].size
    if room <= 0 or margin <= 0:
        return None
    # The squared margin goes as 1/rows + 1/reference, and only the first part can shrink.
    left = (room / margin) ** 2 * (1 / lead.rows + 1 / reference) - 1 / reference
    return max(math.ceil(1 / left / 10) * 10, lead.rows + 10) if left > 0 else None
