"""A task's items. Its file in `questions/` says what is asked, and its module writes the states."""

import hashlib
import importlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, JsonValue

from trueplumb.questions import Question, QuestionType
from trueplumb.stress.generators import TASKS, Tier
from trueplumb.stress.generators.dice import Dice
from trueplumb.stress.generators.quads import Corner, Table
from trueplumb.stress.generators.voice import Voice, read_yaml
from trueplumb.stress.items import POLICY, Costs, Item, Labelled, Twin, Wordings

Record = dict[str, JsonValue]

# Stands for a removed fact where a gap would itself read as a fact, such as "nobody approved it".
HIDDEN = "[not shown]"
TIERS = get_args(Tier)


class Case(NamedTuple):
    """`unknown` names the questions that `unknowable` leaves open. `ladder` is by level."""

    state: JsonValue
    gold: Mapping[str, str | int]
    unknowable: JsonValue
    unknown: Sequence[str]
    distracted: JsonValue
    ladder: Mapping[int, JsonValue]


class Entry(Wordings, extra="forbid"):
    """One question in one tier. Braces in `rule` name the look-ups that it states.

    A wrong choice costs what it costs to have `missed` the truth plus what the decision `wasted`.
    A wrong score costs `under` or `over` for each level that it is out by.
    """

    type: QuestionType
    ask: str
    rule: str
    options: dict[str, str | None] = {"false": None, "true": None}
    part_of: str | None = None
    missed: dict[str, float] = {}
    wasted: dict[str, float] = {}
    under: float = 0
    over: float = 0

    def cost(self, truth: str, decision: str) -> float:
        """Return the cost of a decision."""
        if truth == decision:
            return 0.0
        if self.type != "score":
            return self.missed.get(truth, 0.0) + self.wasted.get(decision, 0.0)
        short = int(truth) - int(decision)
        return short * self.under if short > 0 else -short * self.over


class Task(BaseModel):
    """All that is asked in one tier of a task. `domain` is its field of work."""

    domain: str
    prefix: str
    questions: dict[str, Entry]
    tables: dict[str, Table]

    def costs(self) -> Costs:
        """Return the cost matrix of each main question."""
        return {
            name: {truth: {d: own.cost(truth, d) for d in own.options} for truth in own.options}
            for name, own in self.questions.items()
            if own.part_of is None
        }

    def item(self, case: Case, lookups: Mapping[str, str], **fields: Any) -> Item:
        """Join a case to its questions, whose policies state its look-ups."""
        gold = {n: str(g).lower() if isinstance(g, bool) else str(g) for n, g in case.gold.items()}
        questions = {}
        for name, entry in self.questions.items():
            question = Question(
                type=entry.type,
                instructions=f"{entry.ask}{POLICY} {entry.rule.format_map(lookups)}",
                options=tuple(entry.options),
                descriptions=tuple(entry.options.values()),
            )
            group = f"{self.prefix}.{name.replace('sub_', 'sub.')}"
            questions[name] = Labelled(
                question=question, gold=gold[name], group=group, part_of=entry.part_of
            )
        score = next(name for name, entry in self.questions.items() if entry.type == "score")
        return Item(
            state=case.state,
            questions=questions,
            unknowable=Twin(state=case.unknowable, gold={key: gold[key] for key in case.unknown}),
            distracted=Twin(state=case.distracted, gold=gold),
            ladder=[Twin(state=rung, gold={score: str(at)}) for at, rung in case.ladder.items()],
            **fields,
        )


@cache
def read_task(task: str, tier: str) -> Task:
    """Read a task's file, in which what a question says under a tier's name overrides the rest."""
    stated = read_yaml("questions", TASKS[task][0])
    questions = {
        name: {key: value for key, value in fields.items() if key not in TIERS} | fields[tier]
        for name, fields in stated["questions"].items()
    }
    return Task.model_validate(stated | {"questions": questions})


def wordings() -> dict[str, Wordings]:
    """Return the other ways to put each generated question, by its ask."""
    tasks = (read_task(task, tier) for task in TASKS for tier in TIERS)
    return {entry.ask: entry for task in tasks for entry in task.questions.values()}


def generate(task: str, rows: int, seed: int, tier: str) -> list[Item]:
    """Make `rows` items."""
    return list(one_by_one(task, rows, seed, tier))


def one_by_one(task: str, rows: int, seed: int, tier: str) -> Iterator[Item]:
    """Yield them. Each depends only on the task, the seed, the tier and its place."""
    (stem, languages), asked = TASKS[task], read_task(task, tier)
    writer = importlib.import_module(f"{__package__}.{stem}")
    run = f"{task}-{hashlib.sha256(f'{task} {tier} {seed}'.encode()).hexdigest()[:10]}"
    for place in range(rows):
        # A state of the policy tier is worded once for two items, which differ in their reference.
        dice = Dice(f"{run} state {place if tier == 'plain' else place // 2}")
        id_, language = f"{run}-{place:06}", dice.pick(languages)
        voice = Voice(f"{stem}.{language}", dice, Dice(id_).between(1_000_000, 9_999_999))
        if tier == "plain":
            case, lookups, quad = writer.plain(voice), {}, None
        else:
            quad, state, policy = f"{run}-q{place // 4:06}", place % 4 >= 2, place % 2 == 1
            corner = Corner(Dice(quad), asked.tables, second_state=state, second_policy=policy)
            case, lookups = writer.policy(voice, corner), corner.stated
        yield asked.item(case, lookups, id=id_, cluster=quad, language=language)
