"""Expense claims that break at most one of four clauses."""

from datetime import date, timedelta

from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.tasks import HIDDEN, Case, Record
from trueplumb.stress.generators.voice import Voice

CLAUSES = ("C1", "C2", "C3", "C4")
# The field of a claim that each clause is about.
PLAIN_FIELDS = dict(zip(CLAUSES, ("hotel", "filed", "approved_by", "receipts"), strict=True))
POLICY_FIELDS = dict(zip(CLAUSES, ("hotel", "project", "approved_by", "receipts"), strict=True))


def _gold(clause: str, severity: int) -> dict[str, str | int]:
    violated = clause if severity else "none"
    return {"violated_clause": violated, "compliant": not severity, "severity": severity}


def _head(say: Voice) -> Record:
    return {"claim": f"E-{say.reference}", "claimant": say("person"), "purpose": say("purpose")}


def plain(say: Voice) -> Case:
    """Write a claim that keeps or breaks one clause, and keeps the others."""
    dice = say.dice
    clause, other, *_ = dice.shuffled(CLAUSES)
    broken, large = dice.chance(0.6), dice.chance(0.5)
    nights, ended = dice.between(1, 2), date(2024, 1, 1) + timedelta(dice.between(0, 700))
    # Each pair is by whether the clause is broken, or by whether the claim is large.
    rates = dice.between(70, 175), dice.between(190, 290)
    delays = dice.between(1, 25), dice.between(38, 95)
    approvers = say("approver"), say("person")
    fares = dice.between(40, 390), dice.between(1_000, 1_900)

    def claim(breaks: bool, is_large: bool) -> Record:
        c1, c2, c3, c4 = (breaks and each == clause for each in CLAUSES)
        return _head(say) | {
            "trip_ended": ended.isoformat(),
            "filed": (ended + timedelta(delays[c2])).isoformat(),
            "hotel": say("hotel", nights=("1 night", "2 nights")[nights - 1], rate=rates[c1]),
            "travel": say("travel", fare=fares[is_large]),
            "total": f"EUR {nights * rates[c1] + fares[is_large]}",
            "approved_by": approvers[c3],
            "receipts": say("receipts.lacking" if c4 else "receipts.whole"),
        }

    state, gold = claim(broken, large), _gold(clause, broken * (1 + large))
    # The total would give a hotel's rate away.
    hidden = [PLAIN_FIELDS[clause], *(["total"] if clause == "C1" else [])]
    return Case(
        state=state,
        gold=gold,
        unknowable=state | dict.fromkeys(hidden, HIDDEN),
        unknown=list(gold),
        distracted=state | {"history": say("aside", matter=say(f"matter.{other}"))},
        ladder={0: claim(False, False), 1: claim(True, False), 2: claim(True, True)},
    )


def policy(say: Voice, corner: Corner) -> Case:
    """Write a claim that names a hotel, a project, an approver, an app and a client."""
    clause, other, *_ = corner.dice.shuffled(CLAUSES)
    checks = corner.checks(CLAUSES, [clause])
    client = corner.any_of("client", (1, 2))

    def claim(tested: str, client_name: str) -> Record:
        named = {each: check.name for each, check in checks.items()} | {clause: tested}
        fields = {POLICY_FIELDS[each]: say(f"names.{each}", name=named[each]) for each in CLAUSES}
        return _head(say) | {"client": client_name} | fields | {"travel": say("journey")}

    check = checks[clause]
    state = claim(check.name, client.name)
    gold = _gold(clause, int(client.outcome) if check.outcome == "true" else 0)
    rungs = [("false", 1), ("true", 1), ("true", 2)]
    earlier = say("aside", matter=say(f"matter.named.{other}", name=checks[other].decoy))
    return Case(
        state=state,
        gold=gold,
        unknowable=state | {POLICY_FIELDS[clause]: HIDDEN},
        unknown=list(gold),
        distracted=state | {"history": earlier},
        ladder={
            level: claim(check.name_for(broken), client.name_for(weight))
            for level, (broken, weight) in enumerate(rungs)
        },
    )
