"""Seeded generators of labelled items, each with its control twins."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from trueplumb.errors import UsageError
from trueplumb.phrases import quoted
from trueplumb.stress.generators import compliance, guardrails, logs, phishing, retrieval, tickets
from trueplumb.stress.generators.cases import Case
from trueplumb.stress.generators.dice import Dice
from trueplumb.stress.generators.quads import Corner
from trueplumb.stress.generators.sheets import TIERS, sheet
from trueplumb.stress.generators.voice import Voice
from trueplumb.stress.items import Costs, Item, Wordings

__all__ = ["TASKS", "TIERS", "Generated", "generate", "wordings"]


class _Task(NamedTuple):
    """`stem` names the task's files in `questions/` and, with a language, in `phrases/`."""

    stem: str
    plain: Callable[[Voice], Case]
    policy: Callable[[Voice, Corner], Case]
    languages: tuple[str, ...] = ("en",)


_TASKS = {
    "support_tickets": _Task("tickets", tickets.plain, tickets.policy),
    "phishing_email": _Task("phishing", phishing.plain, phishing.policy),
    "rag_relevance": _Task("retrieval", retrieval.plain, retrieval.policy),
    "log_triage": _Task("logs", logs.plain, logs.policy),
    "policy_compliance": _Task("compliance", compliance.plain, compliance.policy),
    "guardrail_intent": _Task("guardrails", guardrails.plain, guardrails.policy),
    "multilingual_tickets": _Task(
        "tickets", tickets.plain, tickets.policy, ("de", "es", "fr", "hi")
    ),
}
TASKS = tuple(_TASKS)


class Generated(NamedTuple):
    """Items, what each wrong decision about them costs, and their field of work."""

    items: list[Item]
    costs: Costs
    domain: str


def generate(task: str, rows: int, seed: int, tier: str) -> Generated:
    """Make `rows` items. Each depends only on the task, the seed, the tier and its place."""
    if task not in TASKS:
        raise UsageError(f"There is no task {quoted(task)}. Choose one of {', '.join(TASKS)}.")
    if tier not in TIERS:
        raise UsageError(f"There is no tier {quoted(tier)}. Choose {' or '.join(TIERS)}.")
    if rows < 1:
        raise UsageError(f"{rows:,} rows cannot be generated. Ask for 1 or more.")
    asked = sheet(_TASKS[task].stem)
    run = f"{task}-{hashlib.sha256(f'{task} {tier} {seed}'.encode()).hexdigest()[:10]}"
    items = [_item(_TASKS[task], tier, run, place) for place in range(rows)]
    return Generated(items, asked.costs(tier), asked.domain)


def wordings() -> dict[str, Wordings]:
    """Return the other ways to put each generated question, by its ask."""
    return {
        ask: ways for task in _TASKS.values() for ask, ways in sheet(task.stem).wordings().items()
    }


def _item(task: _Task, tier: str, run: str, place: int) -> Item:
    asked, name = sheet(task.stem), f"{run}-{place:06}"
    # A state of the policy tier is worded once for its two items, which differ in their reference.
    dice = Dice(f"{run} state {place if tier == 'plain' else place // 2}")
    language = dice.pick(task.languages)
    reference = Dice(name).between(1_000_000, 9_999_999)
    voice = Voice(f"{task.stem}.{language}", dice, reference)
    if tier == "plain":
        case = task.plain(voice)
        return case.item(name, asked.labelled(tier, case.labels, {}), None, language)
    cluster = f"{run}-q{place // 4:06}"
    corner = Corner(
        Dice(cluster), asked.tables, second_state=place % 4 >= 2, second_policy=place % 2 == 1
    )
    case = task.policy(voice, corner)
    return case.item(name, asked.labelled(tier, case.labels, corner.stated), cluster, language)
