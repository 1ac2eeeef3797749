"""Alerts, each with a few lines of a service's log."""

from collections.abc import Iterable

from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.tasks import HIDDEN, Case, Record
from trueplumb.stress.generators.voice import Voice

TEAMS = ("payments", "discovery", "identity", "messaging", "platform")
# Failed requests in a thousand, by severity, kept clear of the policy's limits.
FAILED = ((1, 8), (12, 46), (55, 235), (270, 900))


def _log(say: Voice, faults: Iterable[str]) -> list[str]:
    dice = say.dice
    lines = [f"{dice.pick(('WARN', 'ERROR'))} {fault}" for fault in faults]
    lines += [f"INFO {say(f'routine.{n}')}" for n in range(3) if dice.chance(0.6)]
    second, stamped = dice.between(0, 86_000), []
    for line in dice.shuffled(lines):
        second += dice.between(0, 40)
        stamped.append(f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02} {line}")
    return stamped


def plain(say: Voice) -> Case:
    """Write an alert whose log shows what the service does, and whose rate sets its severity."""
    dice = say.dice
    team, other, *_ = dice.shuffled(TEAMS)
    live, severity = dice.chance(0.75), dice.between(0, 3)
    rates = [f"{dice.between(*span) / 10}%" for span in FAILED]
    state: Record = {
        "alert": f"A-{say.reference}",
        "service": say("service", name=dice.term().lower()),
        "environment": "production" if live else say("rehearsal"),
        "region": say("region"),
        "failed_requests": rates[severity],
        "log": [*_log(say, [say(f"fault.{team}"), say("fault")])],
    }
    return Case(
        state=state,
        gold={"owning_team": team, "page_oncall": live and severity >= 2, "severity": severity},
        unknowable=state | {"failed_requests": HIDDEN},
        unknown=["page_oncall", "severity"] if live else ["severity"],
        distracted=state | {"history": say("aside", matter=say(f"fault.{other}"))},
        ladder={level: state | {"failed_requests": rates[level]} for level in dice.rising(4)},
    )


def policy(say: Voice, corner: Corner) -> Case:
    """Write an alert that names a service, a host pool and an exception, each to be looked up."""
    service = corner.any_of("service", TEAMS)
    pool = corner.yes_or_no("pool")
    error = corner.any_of("error", range(4))
    # The exception's hole stays open, so that every rung has the same times and the same order.
    log = _log(say, [say("thrown", name="{name}"), say("fault")])

    def alert(error_name: str) -> Record:
        return {
            "alert": f"A-{say.reference}",
            "service": service.name.lower(),
            "host": say("host", name=pool.name.lower()),
            "region": say("region"),
            "log": [line.format(name=error_name) for line in log],
        }

    state = alert(error.name)
    earlier = say("aside", matter=say("matter.service", name=service.decoy.lower()))
    return Case(
        state=state,
        gold={
            "owning_team": service.outcome,
            "page_oncall": pool.outcome,
            "severity": error.outcome,
        },
        unknowable=state | {"service": HIDDEN},
        unknown=["owning_team"],
        distracted=state | {"history": earlier},
        ladder={level: alert(error.name_for(level)) for level in say.dice.rising(4)},
    )
