"""What a stress plan keeps under inputs/ and in its settings, and how it is read back."""

import gzip
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Example, Question
from trueplumb.stress.probes import Probe, Put
from trueplumb.stress.study import Facts

METHOD = 2
GIVEN_FILE = "answers.json.gz"
_PROBES_FILE = "probes.json.gz"
_FACTS_FILE = "items.json"
_READING_FILE = "reading.json"


class Probes(NamedTuple):
    """Every probe in its order, with its item and its questions' places in the table."""

    probes: list[Probe]
    items: list[int]
    places: list[dict[str, int]]
    questions: list[Question]
    examples: list[Example]


def probes_file(
    probes: Iterable[tuple[int, Probe]],
    examples: Iterable[Example] = (),
    questions: Iterable[Question] = (),
) -> dict[str, bytes]:
    """Keep each distinct state and question once. Changed texts are kept, not made again."""
    table = {question: at for at, question in enumerate(questions)}
    states: dict[str, int] = {}
    last: tuple[Any, int] = (table, 0)

    def place(question: Question) -> int:
        return table.setdefault(question, len(table))

    lines: list[tuple[Any, ...]] = []
    extras = []
    for item, (arm, state, asked, beside, repeat, extra) in probes:
        if extra:
            extras.append(len(lines))
        if state is not last[0]:
            last = state, states.setdefault(json.dumps(state), len(states))
        own = {name: (place(question), gold) for name, (question, gold) in asked.items()}
        lines.append((item, arm, last[1], own, {n: place(q) for n, q in beside.items()}, repeat))
    content = {
        "probes": lines,
        "extra": extras,
        "examples": [(e.state, place(e.question), e.gold) for e in examples],
        "questions": [question.model_dump() for question in table],
    }
    text = f'{json.dumps(content)[:-1]}, "states": [{",".join(states)}]}}'
    return {_PROBES_FILE: gzip.compress(text.encode(), 3, mtime=0)}


def probes_of(plan: Plan) -> Probes:
    """Read a plan's probes."""
    return _read(plan.inputs[_PROBES_FILE])


def frozen(
    files: Mapping[str, bytes],
    facts: Facts,
    reading: Reading,
    settings: MeasureSettings,
    **more: Any,
) -> Plan:
    """Freeze a plan."""
    hiding = sum(not row.unlabelled for row in reading.set_aside)
    facts = facts.model_copy(update={"unread": (facts.unread or 0) + hiding})
    inputs = {
        **files,
        _FACTS_FILE: facts.model_dump_json().encode(),
        _READING_FILE: reading.model_dump_json(indent=1).encode(),
    }
    record = PlanRecord(
        instrument="stress",
        method=METHOD,
        subject=reading.source,
        settings={"models": [], "alone": [], "limit": None, "measure": asdict(settings)} | more,
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def facts_of(plan: Plan) -> Facts:
    """Return what is known of the plan's items."""
    return Facts.model_validate_json(plan.inputs[_FACTS_FILE])


def reading_of(plan: Plan) -> Reading:
    """Return how the plan's items were read."""
    return Reading.model_validate_json(plan.inputs[_READING_FILE])


def settings_of(plan: Plan) -> MeasureSettings:
    """Return the tolerance, the error rate and the seed."""
    return MeasureSettings(**plan.record.settings["measure"])


@lru_cache(maxsize=1)
def _read(packed: bytes) -> Probes:
    content = json.loads(gzip.decompress(packed))
    table, states = list(map(Question.model_validate, content["questions"])), content["states"]
    found = Probes([], [], [], table, [])
    extras = set(content.get("extra", ()))
    for number, (item, arm, state, asked, beside, repeat) in enumerate(content["probes"]):
        puts = {name: Put(table[at], gold) for name, (at, gold) in asked.items()}
        others = {name: table[at] for name, at in beside.items()}
        found.probes.append(Probe(arm, states[state], puts, others, repeat, number in extras))
        found.items.append(item)
        found.places.append({name: at for name, (at, _) in asked.items()})
    found.examples.extend(
        Example(state=s, question=table[q], gold=g) for s, q, g in content["examples"]
    )
    return found
