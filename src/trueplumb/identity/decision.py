"""From the signs to one verdict, and the bounds on the share that go with it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.identity import signs
from trueplumb.identity.scored import Scored
from trueplumb.identity.settings import LEAST_ITEMS, Settings
from trueplumb.identity.signs import Name, Rival, Sign

Obstacle = Literal[
    "COPY_OF_REFERENCE",
    "FAILED_REQUESTS",
    "NEW_KINDS_OF_ITEM",
    "TOO_FEW_ROWS",
    "LEAKY_MODEL",
    "OUTDATED_SCORES",
    "OTHER_WORK",
    "ITEMS_UNLIKE",
    "PARTLY_UNLIKE",
    "SUSPECTS_UNLIKE",
    "ROUTES_ALIKE",
    "NO_CANDIDATES",
    "UNEVEN_DRAWS",
    "BOUND_TOO_WIDE",
]
MOST_FAILED = 0.05
# The topics show only a part of a shift in the items: a smaller part in prose than in templates.
_REACH_IN_PROSE, _REACH_IN_TEMPLATES = 2.0, 1.25
# New items scatter the responses among the candidates. They do not give so many to the rivals.
_ALL_A_RIVALS = 0.75
_SMALL_SWAP, _ODD = 0.2, 0.45
_WHOLLY, _A_TRACE = 0.85, 0.02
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
    new = float(responses.weights @ responses.new) / len(facts.items)
    other_work = _is_other_work(scored, found, topic, new)
    odd = _has_odd_suspects(scored, found)
    fired = [
        name
        for name, sign in found.items()
        if sign.fires
        and sign.low > min(explained, _ALL_A_RIVALS if name == "candidates" else 1)
        and not (other_work or facts.leaky or (odd and name == "candidates"))
    ]
    fired.sort(key=lambda name: -found[name].low)
    bounding, unknown = _bounding(scored, found, len(facts.items), facts.failed + new, settings)
    high = _upper_bound(bounding, unknown)
    tested = 1 - facts.failed - new
    foreign = "unlike" in found and found["unlike"].low > _WORTH_A_DOUBT
    doubtful = "unlike" in found and found["unlike"].share > max(
        _WORTH_A_DOUBT, _WELL_PAST_CHANCE * found["unlike"].chance[1]
    )
    # The share that a ruling gives is that of the sign that decided it.
    deciding = [found[name] for name in fired] or ([found["unlike"]] if doubtful else bounding)
    lead = next(iter(deciding or found.values()), None)
    familiar = responses.sample(responses.weights, ~responses.new)
    marks: dict[Obstacle, bool] = {
        "COPY_OF_REFERENCE": facts.is_copy,
        "FAILED_REQUESTS": facts.most_failed > MOST_FAILED,
        "NEW_KINDS_OF_ITEM": new > MOST_FAILED and high >= settings.fraction,
        "TOO_FEW_ROWS": not signs.enough(familiar),
        "LEAKY_MODEL": facts.leaky,
        "OUTDATED_SCORES": facts.outdated,
        "OTHER_WORK": other_work and not shifted,
        "ITEMS_UNLIKE": shifted,
        "PARTLY_UNLIKE": doubtful and not (shifted or other_work),
        "SUSPECTS_UNLIKE": odd and not (shifted or other_work),
        "ROUTES_ALIKE": not all(rival.distinct for rival in rivals),
        "NO_CANDIDATES": not (facts.rivals or bounding or shifted or doubtful) and bool(found),
    }
    obstacles = [] if fired else [name for name, marked in marks.items() if marked]
    if not fired and not obstacles and high >= settings.fraction:
        obstacles = ["BOUND_TOO_WIDE"]
    low = 0.0 if lead is None else lead.low * tested
    if facts.asked:
        by_response = _bounds_by_response(
            scored, fired[0] if fired else "candidates", low, settings
        )
        low, high = min(low, by_response[0]), max(high, by_response[1])
        if not fired and not obstacles and high >= settings.fraction:
            obstacles = ["UNEVEN_DRAWS"]
    # What the signs say of other work, or through a leaky model, is no share of anything.
    void = not fired and (shifted or other_work or facts.leaky)
    unbounded = facts.outdated or "unlike" in fired or "COPY_OF_REFERENCE" in obstacles
    if void or doubtful or shifted or unbounded:
        high = 1.0
    least = found["candidates"].least if "candidates" in found else _least_of(found)
    if least is not None:
        least = math.ceil(round(100 * (least + max(explained, 0)), 6)) / 100
    untested = other_work or facts.leaky or (facts.is_copy and not fired)
    return Decision(
        verdict=verdict_of(holds=high < settings.fraction, fails=bool(fired), unseen=obstacles),
        fired=fired,
        obstacles=obstacles,
        signs=found,
        rivals=rivals,
        topic=topic,
        repeat_rates=rates,
        share=None if lead is None or void else lead.share * tested,
        low=0.0 if void or (odd and not fired) else low,
        high=high,
        chance=None if lead is None else lead.chance,
        least=least if least is not None and least <= 1 and not untested else None,
        unknown=unknown,
        new=new,
        foreign=foreign or "unlike" in fired,
        tested=(round(familiar.size), familiar.groups),
        rows_needed=_rows_needed(scored, lead, unknown, obstacles, settings),
    )


def _is_other_work(scored: Scored, found: dict[Name, Sign], topic: Sign | None, new: float) -> bool:
    """Say whether the archive has too little in common with the reference to be set beside it."""
    if topic is not None and topic.fires and topic.share > _WHOLLY:
        return True
    unlike = "unlike" in found and found["unlike"].share > _WHOLLY
    # Where items were not paired, the topics were tested, and that shows the work to be alike.
    tested = topic is not None and scored.arrays.topic.scores.std() > 0
    alike = scored.facts.same_work or tested or scored.facts.repeated > _A_TRACE
    return unlike and (new > 0.5 or not alike)


def _has_odd_suspects(scored: Scored, found: dict[Name, Sign]) -> bool:
    """Say whether a small swap shows only in rows that are not like the rival's own either."""
    sign = found.get("candidates")
    small = sign is not None and sign.fires and sign.share <= _SMALL_SWAP
    return small and (scored.facts.oddness or 0) > _ODD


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
    scored: Scored, found: dict[Name, Sign], whole: float, untested: float, settings: Settings
) -> tuple[list[Sign], float]:
    """Return the signs that bound the share from above, and the share of rows that they leave.

    `whole` is the weight of all rows, the failed ones too.
    """
    facts, responses = scored.facts, scored.arrays.responses
    if facts.rivals:
        names: list[Name] = ["candidates", "repeats"] if "candidates" in found else []
        return [found[name] for name in names if name in found], untested
    # With no candidates, only a long response that is repeated to the letter speaks for the route.
    rows = responses.long & ~np.isnan(responses.repeats)
    again = signs.repeats_sign(responses, rows, np.nan_to_num(responses.base, nan=1), settings)
    if again is None or again[1] < 0.5:
        return [], untested
    return [again[0]], 1 - float(responses.weights @ rows) / whole


def _upper_bound(bounding: list[Sign], unknown: float) -> float:
    return unknown + (1 - unknown) * max((sign.high for sign in bounding), default=1.0)


def _bounds_by_response(
    scored: Scored, name: Name, low_by_item: float, settings: Settings
) -> tuple[float, float]:
    """Bound the share again, with each item as heavy as it was asked often.

    An item's draws may all rise and fall together, so the weights add up to Kish's effective
    number of items. The lower bound is that of the sign `name`.
    """
    facts, responses, asked = scored.facts, scored.arrays.responses, np.array(scored.facts.asked)
    familiar = asked[np.unique(responses.items[~responses.new])]
    if not familiar.size:
        return 0.0, 1.0
    scale = familiar.sum() / (familiar @ familiar)
    weights, whole = responses.weights * asked[responses.items] * scale, facts.requests * scale
    weighed = Scored(facts, replace(scored.arrays, responses=replace(responses, weights=weights)))
    found, tested = _signs(weighed, settings)[0], min(weights @ ~responses.new / whole, 1.0)
    high = _upper_bound(*_bounding(weighed, found, whole, 1 - tested, settings))
    # The sign "unlike" reads one response of each item, so it may have seen the rarest items.
    at_least = low_by_item * asked.min() / asked.mean()
    low = found[name].low * tested if name in found and name != "unlike" else 0.0
    return float(max(low, at_least)), float(high)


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
