"""A decision in words: the answer first, then the figures, then the next step."""

from collections.abc import Sequence

from trueplumb.identity.decision import MOST_FAILED, Decision, Obstacle
from trueplumb.identity.earlier import LEAKY
from trueplumb.identity.scored import Facts
from trueplumb.identity.settings import LEAST_CLUSTERS, LEAST_ITEMS, Settings
from trueplumb.identity.signs import Name
from trueplumb.phrases import counted, exact_percent, listed, percent, percent_bound, sureness

RULINGS = {"HOLDS": "SAME-PRODUCER", "FAILS": "SUBSTITUTED", "INCONCLUSIVE": "UNDETERMINED"}
DOES_NOT_SHOW = {
    "NO_WEIGHTS_CLAIM": "It is about the route as served, never about weights.",
    "NO_CAUSE_CLAIM": "It names no cause: a new system prompt, sampler or quantisation is a change "
    "of producer too.",
    "CLOSED_SET": "Its bound covers the named candidates. A model outside them can pass if it "
    "writes much as the route does.",
    "RANDOM_ROWS": "Its shares take swapped rows to be like the rest. A swap of only the easy "
    "items, whose answers are short, is harder to see.",
    "DECLARED_INPUTS": "The route, the window and the reference are taken as declared. Text that "
    "was made to imitate the route can pass.",
}


def lead(facts: Facts, decision: Decision) -> str:
    """Return the ruling's first sentence."""
    word, where = RULINGS[decision.verdict], f" in {facts.window}" if facts.window else ""
    if decision.verdict == "FAILS":
        return f"{word}: another producer answered for {facts.route}{where}."
    if decision.verdict == "HOLDS":
        change = f"swap to {rivals_named(facts.rivals)}" if facts.rivals else "change"
        return f"{word}: the responses credited to {facts.route}{where} show no {change}."
    return (
        f"{word}: this archive cannot show whether {facts.route} wrote it{where}. "
        "This is not a pass."
    )


def unseen(facts: Facts, decision: Decision, settings: Settings) -> list[str]:
    """Say what keeps the archive from a pass, other than a bound that is too wide."""
    names = (name for name in decision.obstacles if name != "BOUND_TOO_WIDE")
    return [_obstacle(name, facts, decision, settings) for name in names]


def support(facts: Facts, decision: Decision, settings: Settings) -> list[str]:
    """Return the sentences that follow the first."""
    if decision.verdict == "INCONCLUSIVE":
        said = [_obstacle(name, facts, decision, settings) for name in decision.obstacles]
    else:
        said = [
            _share(facts, decision, settings),
            *(_fired(name, facts, decision) for name in decision.fired),
        ]
    # These were never tested, so what they could have shown is beside the point.
    untested = {"COPY_OF_REFERENCE", "LEAKY_MODEL", "OTHER_WORK"} & {*decision.obstacles}
    if untested or "UNEVEN_DRAWS" in decision.obstacles:
        return said
    return [*said, detectable(facts, decision, settings)]


def detectable(facts: Facts, decision: Decision, settings: Settings) -> str:
    """Say how small a swap the archive could have shown."""
    rate = f"at a false-alarm rate of {exact_percent(settings.far)}"
    if decision.least is None:
        return f"No swap of any size would be reliably caught here, {rate}."
    rows = "tested responses" if decision.unknown > 0.005 else "responses"
    part = f"{exact_percent(decision.least)} of the {rows}"
    change = (
        f"Swapping {part} for any other candidate's"
        if facts.rivals
        else f"A plain change in {part}"
    )
    return f"{change} would be caught about four times in five, {rate}."


def rivals_named(rivals: Sequence[str]) -> str:
    """Name every candidate in full, since a pass covers just those."""
    return " or ".join(filter(None, [", ".join(rivals[:-1]), rivals[-1]]))


def share_or_none(share: float | None) -> str:
    """Write a smallest detectable swap."""
    return "none" if share is None else exact_percent(share)


def substitute(facts: Facts, decision: Decision) -> str | None:
    """Return the likeliest substitute, if a candidate explains the archive."""
    return None if decision.rival is None or decision.foreign else facts.rivals[decision.rival]


def _share(facts: Facts, decision: Decision, settings: Settings) -> str:
    sure = sureness(settings.measure.alpha)
    low, high = percent_bound(decision.low, up=False), percent_bound(decision.high, up=True)
    estimate = f"The estimate is {decision.share or 0:.1%}"
    if decision.chance:
        estimate += f", where chance alone gives up to {decision.chance[1]:.1%}"
    if decision.verdict == "HOLDS":
        bound = f"At most {high} of them have changed"
        if facts.rivals:
            bound = f"At most {high} of them are by {rivals_named(facts.rivals)}"
        limit = exact_percent(settings.fraction)
        said = f"{bound}, {sure}; a pass needs under {limit}. {estimate}."
        return f"{said} No other model is ruled out." if facts.rivals else said
    if decision.high == 1:
        return f"At least {low} of the responses are another producer's, {sure}. {estimate}."
    whose = "read like another candidate's" if decision.fired[0] == "candidates" else "have changed"
    return f"Between {low} and {high} of the responses {whose}, each bound {sure}. {estimate}."


def _fired(name: Name, facts: Facts, decision: Decision) -> str:
    if name == "repeats":
        now, before = decision.repeat_rates or (0.0, 0.0)
        return (
            f"On the same items, {percent(now)} of the responses repeat the reference's to the "
            f"letter, where its own draws repeat each other {percent(before)} of the time."
        )
    if name == "unlike":
        return (
            "No mix of the candidates writes like this, so the substitute seems to be none of them."
            if facts.rivals
            else "Its responses can be told from the reference's by their wording."
        )
    rival = facts.rivals[decision.rival or 0]
    if decision.foreign:
        return f"The nearest candidate is {rival}, which does not explain all of the change."
    return f"The likeliest substitute is {rival}, or a model that writes like it."


def _obstacle(name: Obstacle, facts: Facts, decision: Decision, settings: Settings) -> str:
    match name:
        case "COPY_OF_REFERENCE":
            return (
                f"It cannot be told from a copy of the reference, which holds "
                f"{percent(facts.repeated)} of its distinct responses. Score a later collection"
                f"{', on other items if the route never varies' * bool(facts.rivals)}."
            )
        case "FAILED_REQUESTS":
            return (
                f"{percent(facts.most_failed)} of its requests failed, and a pass allows "
                f"{exact_percent(MOST_FAILED)}. Ask those items again."
            )
        case "NEW_KINDS_OF_ITEM":
            return (
                f"{percent(decision.new)} of its items are of kinds that the reference lacks, and "
                "nothing is known of those. Add such work to the reference, or leave it out."
            )
        case "TOO_FEW_ROWS":
            items, clusters = decision.tested
            return (
                f"A test needs usable responses to {LEAST_ITEMS} familiar items in "
                f"{LEAST_CLUSTERS} clusters, and does well with 150. This has "
                f"{counted(items, 'item')} in {counted(clusters, 'cluster')}."
            )
        case "LEAKY_MODEL":
            return LEAKY
        case "OUTDATED_SCORES":
            return (
                "It was scored by an earlier method, which did not allow for its uneven draws or "
                "check its times against the window. Score it again."
            )
        case "UNEVEN_DRAWS":
            return (
                f"Its items were asked unevenly: one has "
                f"{max(facts.asked):,} of the {facts.requests:,} requests. Counted by response, up "
                f"to {percent_bound(decision.high, up=True)} may be another's, and a pass needs "
                f"under {exact_percent(settings.fraction)}. For a ruling on the items alone, "
                "keep one response of each. If the ids are not the items', name the right column "
                "with --item."
            )
        case "OTHER_WORK":
            return (
                "Nearly all of its responses are unlike the reference's, and nothing shows that "
                "the same was asked. That can be other work or a new producer. Give both sides "
                "their prompts, or fit on work like this."
            )
        case "ITEMS_UNLIKE" if facts.by_prompts:
            return (
                "Its prompts are about other things than the reference's, and new items can look "
                "like a new producer. Score responses to the reference's items, or fit on items "
                "like these."
            )
        case "ITEMS_UNLIKE":
            return (
                "Its responses are about other things than the reference's, or put them in other "
                "words. That can be new items or a new producer. Give both sides their prompts, "
                "score the reference's items under their ids, or fit on items like these."
            )
        case "PARTLY_UNLIKE":
            return (
                f"About {percent(decision.share or 0)} of its responses are unlike the "
                "reference's: too many for a pass, and too few to rule out drift or other items."
            )
        case "SUSPECTS_UNLIKE":
            return (
                f"About {percent(decision.share or 0)} of its responses lean towards another "
                "candidate, but they are not like that candidate's own. That can be a few items "
                "of a new kind, or a model that is no candidate. Look at the most suspect rows."
            )
        case "ROUTES_ALIKE":
            alike = [
                n for n, r in zip(facts.rivals, decision.rivals, strict=True) if not r.distinct
            ]
            return (
                f"The model cannot tell this route from {listed(alike)}. Fit on more items, or "
                "without that candidate."
            )
        case "NO_CANDIDATES":
            return (
                "No change was found. But with no other candidate, only long responses that repeat "
                "the reference's to the letter, as on the same items at temperature 0, can rule "
                "one out. Fit with rivals."
            )
        case "BOUND_TOO_WIDE":
            needed = decision.rows_needed
            mend = (
                f"About {needed:,} items would"
                if needed
                else "More items here and in the reference may"
            )
            return (
                f"No substitution was shown. The estimate is {percent(decision.share or 0)}, but "
                f"up to {percent_bound(decision.high, up=True)} is possible, and a pass needs "
                f"under {exact_percent(settings.fraction)}. {mend} settle it."
            )
