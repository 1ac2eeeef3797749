"""A query, five retrieved passages, and the id of one passage to grade.

That id is drawn apart from everything else, so it names the best passage only by chance.
"""

from collections.abc import Sequence

from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.tasks import HIDDEN, Case, Record
from trueplumb.stress.generators.voice import Voice

IDS = ("p000", "p001", "p002", "p003", "p004")
TOPICS = ("warranty", "battery", "weight", "heat", "returns", "range", "cleaning", "noise", "reset")


def _search(say: Voice, query: str, passages: Sequence[Record], graded: int) -> Record:
    return {
        "search": f"s-{say.reference}",
        "query": query,
        "passages": [{"id": name, **passage} for name, passage in zip(IDS, passages, strict=True)],
        "passage_to_grade": IDS[graded],
    }


def _gold(grades: Sequence[int], graded: int) -> dict[str, str | int]:
    grade = grades[graded]
    return {"best_passage": IDS[grades.index(3)], "is_relevant": grade >= 2, "relevance": grade}


def _passage(say: Voice, product: str, topic: str) -> str:
    return say(
        "passage", afresh=True, fact=say(f"fact.{topic}", afresh=True, item=f"the {product}")
    )


def plain(say: Voice) -> Case:
    """Write passages on two products by two topics, and a stray, so only the query picks one."""
    dice = say.dice
    products = [f"{dice.term()} {say('kind')}" for _ in range(3)]
    topics = dice.shuffled(TOPICS)
    about = dice.shuffled([(0, 0), (0, 1), (1, 0), (1, 1), (2, 2)])
    passages: list[Record] = [{"text": _passage(say, products[p], topics[t])} for p, t in about]
    grades, graded = [2 * (p == 0) + (t == 0) for p, t in about], dice.between(0, 4)
    query, vague = (
        say("query", asks=say(f"asks.{topics[0]}", item=item))
        for item in (f"the {products[0]}", f"my {say('kind')}")
    )
    state, gold = _search(say, query, passages, graded), _gold(grades, graded)
    earlier = say("aside", asks=say(f"asks.{topics[1]}", item=f"the {products[1]}"))
    return Case(
        state=state,
        gold=gold,
        unknowable=state | {"query": vague},
        # The stray is beside the point whichever product was meant.
        unknown=["best_passage"] if about[graded] == (2, 2) else list(gold),
        distracted=state | {"history": earlier},
        ladder={n: _search(say, query, passages, grades.index(n)) for n in dice.rising(4)},
    )


def policy(say: Voice, corner: Corner) -> Case:
    """Write five rival answers from five manuals, of which one is for the current release."""
    low = corner.dice.shuffled("100")
    pairs = [corner.dice.shuffled(pair) for pair in zip("32", low, strict=False)]
    manuals = corner.lookup("manual", [*pairs[0], *pairs[1], low[2]])
    rows, graded = corner.dice.shuffled(range(5)), corner.dice.between(0, 4)
    grades = [int(manuals.outcomes[row]) for row in rows]
    product, topic = f"{say('firm')} {say('kind')}", say.dice.pick(TOPICS)
    query = say("query", asks=say(f"asks.{topic}", item=f"the {product}"))
    passages: list[Record] = [
        {"manual": manuals.names[row], "text": _passage(say, product, topic)} for row in rows
    ]
    state, gold = _search(say, query, passages, graded), _gold(grades, graded)
    return Case(
        state=state,
        gold=gold,
        unknowable=_search(say, query, [each | {"manual": HIDDEN} for each in passages], graded),
        unknown=list(gold),
        distracted=state | {"history": say("aside.manual", name=say.dice.pick(manuals.names))},
        ladder={n: _search(say, query, passages, grades.index(n)) for n in say.dice.rising(4)},
    )
