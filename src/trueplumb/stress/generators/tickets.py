"""Support tickets, in any language that has a bank of phrases."""

from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.tasks import Case
from trueplumb.stress.generators.voice import Voice

QUEUES = ("billing", "shipping", "account", "technical", "cancellation", "sales")
# The points that each plan adds to the priority.
PLANS = {"Starter": 0, "Standard": 0, "Silver": 0, "Gold": 1, "Enterprise": 1}


def _ticket(say: Voice, body: str, plan: str | None, *, badge: str = "", aside: str = "") -> str:
    head = [say("heading", reference=say.reference), plan and say("plan_line", plan=plan), badge]
    parts = ["\n".join(filter(None, head)), say("greeting"), body, say("signature"), aside]
    return "\n\n".join(filter(None, parts))


def plain(say: Voice) -> Case:
    """Write a ticket whose priority adds up its deadline, its anger and its plan."""
    dice = say.dice
    queue, other, *_ = dice.shuffled(QUEUES)
    angry, deadline, plan = dice.chance(0.4), dice.between(0, 2), dice.pick(list(PLANS))
    issue, mood = say(f"issue.{queue}"), say("angry" if angry else "calm")
    bodies = [say("body", issue=issue, mood=mood, deadline=say(f"deadline.{n}")) for n in range(3)]
    body, points = bodies[deadline], angry + PLANS[plan]
    return Case(
        state=_ticket(say, body, plan),
        gold={"queue": queue, "is_angry": angry, "priority": deadline + points},
        unknowable=_ticket(say, body, None),
        unknown=["priority"],
        distracted=_ticket(say, body, plan, aside=say("aside", matter=say(f"matter.{other}"))),
        ladder={n + points: _ticket(say, rung, plan) for n, rung in enumerate(bodies)},
    )


def policy(say: Voice, corner: Corner) -> Case:
    """Write a ticket that names a product, a mood badge and a plan, each to be looked up."""
    product = corner.any_of("product", QUEUES)
    mood = corner.yes_or_no("badge")
    plan = corner.any_of("plan", range(5))
    body, badge = say("enquiry", item=product.name), say("badge_line", badge=mood.name)
    aside = say("aside", matter=say("matter.product", item=product.decoy))
    return Case(
        state=_ticket(say, body, plan.name, badge=badge),
        gold={"queue": product.outcome, "is_angry": mood.outcome, "priority": plan.outcome},
        unknowable=_ticket(say, body, None, badge=badge),
        unknown=["priority"],
        distracted=_ticket(say, body, plan.name, badge=badge, aside=aside),
        ladder={n: _ticket(say, body, plan.name_for(n), badge=badge) for n in say.dice.rising(5)},
    )
