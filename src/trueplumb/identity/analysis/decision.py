"""From the signs to one verdict, and the bounds on the share that go with it."""

import math
from dataclasses import replace

import numpy as np

from trueplumb.evidence.verdicts import verdict_of
from trueplumb.identity.analysis import signs
from trueplumb.identity.analysis.signs import Name, Sign
from trueplumb.identity.archives.rows import LEAST_ITEMS
from trueplumb.identity.options import Limits
from trueplumb.identity.scores.arrays import Scored

MOST_FAILED = 0.05
# The topics show only a part of a shift in the items: a smaller part in prose than in templates.
_REACH_IN_PROSE, _REACH_IN_TEMPLATES = 2.0, 1.25
# New items scatter the responses among the candidates. They do not give so many to the rivals.
_ALL_A_RIVALS = 0.75
# Nor, where like is set beside like, do they make so many unlike the reference's.
_MOSTLY_UNLIKE = 0.6
# The share of the responses that must be long, if their style alone is to earn a pass.
_LEAST_LONG = 1 / 3
_SMALL_SWAP, _ODD = 0.2, 0.45
_WHOLLY, _A_TRACE = 0.85, 0.02
_UNBOUNDED = {"COPY_OF_REFERENCE", "NOT_COMPARED"}
_WORTH_A_DOUBT, _PAST_CHANCE = 0.1, 1.25


class Decision:
    """A verdict with all that it rests on. Only other items can hold a FAILS back.

    `fired` names the signs behind a FAILS, best first, and `lead` is the one whose share is given.
    `unknown` is the share of the rows that no bound covers, and `new` the part in new kinds.
    `rival` is the likeliest substitute if the candidates' test showed one, and `explained` says
    that it accounts for the change. `distance` is from the route's own reference, and `by_style`
    says that the upper bound rests on it alone.
    """

    def __init__(self, scored: Scored, limits: Limits) -> None:
        facts, responses = scored.facts, scored.responses
        self.signs = tests = _signs(scored, limits)
        self.topic = topic = signs.topic_sign(scored.topic)
        self.new = new = float(responses.weights @ responses.new) / len(facts.items)
        self.distance = distance = signs.distance_sign(facts.distance, limits)
        candidates, unlike = tests.get("candidates"), tests.get("unlike")
        self.rivals, self.familiar = candidates.rivals if candidates else (), responses.familiar()
        shifted = topic is not None and topic.fires
        # Other items can pass for another producer, in as large a share as they make up.
        reach = _REACH_IN_TEMPLATES if facts.templated else _REACH_IN_PROSE
        by_items = reach * topic.share if topic and shifted else -1.0
        by_items = max(by_items, 0) + facts.unmatched if facts.unmatched else by_items
        sure = {"candidates": _ALL_A_RIVALS, "unlike": _MOSTLY_UNLIKE if facts.matched else 1}
        other_work = _is_other_work(scored, unlike, topic, new)
        # A small swap may show only in rows that are not like the rival's own either.
        small = candidates and candidates.fires and candidates.share <= _SMALL_SWAP
        odd = small and (facts.oddness or 0) > _ODD
        self.fired = fired = [
            name
            for name, sign in sorted(tests.items(), key=lambda test: -test[1].low)
            if sign.fires
            and sign.low > min(by_items, sure.get(name, 1))
            and not (other_work or facts.leaky or (odd and name == "candidates"))
            # Without the reference's text, nothing tells other items from another producer.
            and not (name == "unlike" and topic is None and not facts.same_items)
        ]
        standings = [(rival.share, rival.t) for rival in self.rivals]
        self.rival = standings.index(max(standings)) if "candidates" in fired else None
        foreign = "unlike" in fired or (unlike and unlike.low > _WORTH_A_DOUBT)
        self.explained = self.rival is not None and not foreign

        tested = 1 - facts.failed - new
        untested = facts.failed + new + tested * facts.unmatched
        bounding, self.unknown = _bounding(scored, tests, len(facts.items), untested, limits)
        high = _upper_bound(bounding, self.unknown)
        self.by_style = False
        if not (facts.rivals or bounding) and distance and _shows_style(scored):
            bounding, self.by_style = [distance], True
            high = _upper_bound(bounding, self.unknown)
        doubtful, strange = _doubts(scored, tests, distance, by_style=self.by_style)
        # Where like was set beside like, other topics count only if some sign is amiss.
        if facts.matched and not (doubtful or strange or any(s.fires for s in tests.values())):
            shifted = False
        deciding = [tests[name] for name in fired] or ([tests["unlike"]] if doubtful else bounding)
        self.lead = lead = next(iter(deciding or tests.values()), None)
        marks = {
            "COPY_OF_REFERENCE": facts.is_copy,
            "FAILED_REQUESTS": facts.most_failed > MOST_FAILED,
            "NEW_KINDS_OF_ITEM": new > MOST_FAILED and high >= limits.fraction,
            "TOO_FEW_ROWS": not signs.enough(self.familiar),
            "LEAKY_MODEL": facts.leaky,
            "OUTDATED_SCORES": facts.outdated,
            "OTHER_WORK": other_work and not shifted,
            "ITEMS_UNLIKE": shifted,
            "PARTLY_UNLIKE": doubtful and not (shifted or other_work),
            "UNLIKE_ITS_ROUTE": strange and not (shifted or other_work or doubtful or odd),
            "NOT_COMPARED": facts.uncompared
            and "repeats" not in tests
            and signs.enough(self.familiar),
            "SUSPECTS_UNLIKE": odd and not (shifted or other_work),
            "ROUTES_ALIKE": not all(rival.distinct for rival in self.rivals),
            "NO_CANDIDATES": (tests or distance)
            and not (facts.rivals or shifted or doubtful or strange)
            and (not bounding or (self.by_style and high >= limits.fraction)),
        }
        self.obstacles = obstacles = [name for name, mark in marks.items() if mark and not fired]
        if not fired and not obstacles and any(sign.fires for sign in tests.values()):
            obstacles.append("ITEMS_UNLIKE")
        if not fired and not obstacles and high >= limits.fraction:
            obstacles.append("BOUND_TOO_WIDE")
        low = lead.low * tested if lead else 0.0
        if facts.asked:
            by_response = _bounds_by_response(scored, next(iter(fired), "candidates"), low, limits)
            most = _most_asked(facts.asked, high) if self.by_style else by_response[1]
            low, high = min(low, by_response[0]), max(high, most)
            if not fired and not obstacles and high >= limits.fraction:
                obstacles.append("UNEVEN_DRAWS")

        # What the signs say of other work, or through a leaky model, is no share of anything.
        void = not fired and (shifted or other_work or facts.leaky)
        unbounded = facts.outdated or "unlike" in fired or bool(_UNBOUNDED & {*obstacles})
        self.share = lead.share * tested if lead and not void else None
        self.low = 0.0 if void or (odd and not fired) else low
        # A rival's share makes an archive unlike its route too.
        unbounded = unbounded or (strange and not self.explained)
        self.high = 1.0 if void or doubtful or shifted or unbounded else high
        holds = self.high < limits.fraction
        self.verdict = verdict_of(holds=holds, fails=bool(fired), unseen=obstacles)
        leasts = (sign.least for sign in tests.values() if sign.least is not None)
        least = candidates.least if candidates else min(leasts, default=None)
        if least is not None:
            least = math.ceil(round(100 * (least + max(by_items, 0)), 6)) / 100
        blind = other_work or facts.leaky or "COPY_OF_REFERENCE" in obstacles
        self.least = least if least is not None and least <= 1 and not blind else None


def _is_other_work(scored: Scored, unlike: Sign | None, topic: Sign | None, new: float) -> bool:
    """Say whether the archive has too little in common with the reference to be set beside it."""
    if topic is not None and topic.fires and topic.share > _WHOLLY and not scored.facts.matched:
        return True
    # Where items were not paired, the topics were tested, and that shows the work to be alike.
    tested = topic is not None and scored.topic.scores.std() > 0
    alike = scored.facts.same_work or tested or scored.facts.repeated > _A_TRACE
    return unlike is not None and unlike.share > _WHOLLY and (new > 0.5 or not alike)


def _doubts(
    scored: Scored, tests: dict[Name, Sign], distance: Sign | None, *, by_style: bool
) -> tuple[bool, bool]:
    """Say whether too many responses are unlike the reference's, and whether all together are."""
    unlike, repeats, matched = tests.get("unlike"), tests.get("repeats"), scored.facts.matched
    least = max(_WORTH_A_DOUBT, _PAST_CHANCE * unlike.chance.p95) if unlike else 1
    many = unlike is not None and (unlike.fires if matched else unlike.share > least)
    # Responses that are repeated to the letter need no more showing, if the bound rests on them.
    are_repeated = repeats is not None and repeats.rates["now"] >= 0.5 and not by_style
    return many, distance is not None and distance.fires and not are_repeated


def _shows_style(scored: Scored) -> bool:
    return scored.facts.distance is not None and scored.facts.distance.long >= _LEAST_LONG


def _most_asked(asked: list[int], share: float) -> float:
    """Return the most of the requests that a share of the items can have had."""
    requests = np.append(0, np.sort(asked)[::-1].cumsum())
    return float(np.interp(share * len(asked), range(len(requests)), requests) / requests[-1])


def _signs(scored: Scored, limits: Limits) -> dict[Name, Sign]:
    responses, facts, parts = scored.responses, scored.facts, dict(signs.PART_OF_FAR)
    repeats = signs.repeats_sign(responses, ~np.isnan(responses.base), responses.base, limits)
    parts["unlike"] += 0 if repeats else parts["repeats"]
    parts["unlike"] += 0 if facts.rivals else parts["candidates"]
    familiar, same = responses.familiar(), facts.same_items
    tried: dict[Name, Sign | None] = {
        "candidates": signs.candidates_sign(
            familiar, scored.references, limits, parts["candidates"]
        ),
        "repeats": repeats,
        "unlike": signs.unlike_sign(scored.style, limits, parts["unlike"], same_items=same),
    }
    return {name: sign for name, sign in tried.items() if sign}


def _bounding(
    scored: Scored, tests: dict[Name, Sign], whole: float, untested: float, limits: Limits
) -> tuple[list[Sign], float]:
    """Return the signs that bound the share from above, and the share of rows that they leave.

    `whole` is the weight of all rows, the failed ones too.
    """
    facts, responses = scored.facts, scored.responses
    if facts.rivals:
        bounding = [sign for name, sign in tests.items() if name != "unlike"]
        return bounding if "candidates" in tests else [], untested
    # With no candidates, only a long response that is repeated to the letter speaks for the route.
    rows = responses.long & ~np.isnan(responses.repeats)
    again = signs.repeats_sign(responses, rows, np.nan_to_num(responses.base, nan=1), limits)
    if again is None or again.rates["now"] < 0.5:
        return [], untested
    return [again], 1 - float(responses.weights @ rows) / whole


def _upper_bound(bounding: list[Sign], unknown: float) -> float:
    return unknown + (1 - unknown) * max((sign.high for sign in bounding), default=1.0)


def _bounds_by_response(
    scored: Scored, name: Name, low_by_item: float, limits: Limits
) -> tuple[float, float]:
    """Bound the share again, with each item as heavy as it was asked often.

    An item's draws may all rise and fall together, so the weights add up to Kish's effective
    number of items. The lower bound is that of the sign `name`.
    """
    facts, responses, asked = scored.facts, scored.responses, np.array(scored.facts.asked)
    familiar = asked[np.unique(responses.items[~responses.new])]
    if not familiar.size:
        return 0.0, 1.0
    scale = familiar.sum() / (familiar @ familiar)
    weights, whole = responses.weights * asked[responses.items] * scale, facts.requests * scale
    weighed = replace(scored, responses=replace(responses, weights=weights))
    tests, tested = _signs(weighed, limits), min(weights @ ~responses.new / whole, 1.0)
    high = _upper_bound(*_bounding(weighed, tests, whole, 1 - tested, limits))
    # The sign "unlike" reads one response of each item, so it may have seen the rarest items.
    at_least = low_by_item * asked.min() / asked.mean()
    low = tests[name].low * tested if name in tests and name != "unlike" else 0.0
    return float(max(low, at_least)), float(high)


def rows_needed(scored: Scored, decision: Decision, limits: Limits) -> int | None:
    """Estimate the rows that would bring the bound under the fraction, four times in five."""
    lead, unknown, obstacles = decision.lead, decision.unknown, decision.obstacles
    if obstacles == ["TOO_FEW_ROWS"] and len(scored.facts.items) < LEAST_ITEMS:
        return 150
    if obstacles != ["BOUND_TOO_WIDE"] or lead is None or not scored.facts.rivals:
        return None
    room = (limits.fraction - unknown) / (1 - unknown) - lead.share
    margin, reference = 1.5 * (lead.high - lead.share), scored.references.samples()[0].size
    if room <= 0 or margin <= 0:
        return None
    # The squared margin goes as 1/rows + 1/reference, and only the first part can shrink.
    left = (room / margin) ** 2 * (1 / lead.rows + 1 / reference) - 1 / reference
    return max(math.ceil(1 / left / 10) * 10, lead.rows + 10) if left > 0 else None
