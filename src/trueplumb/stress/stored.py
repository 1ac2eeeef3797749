"""What a stress plan keeps under inputs/ and in its settings, and how it is read back."""

import gzip
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from trueplumb.evidence.plan import Plan
from trueplumb.files.table import Reading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Example, Question
from trueplumb.stress.analysis.answers import Row
from trueplumb.stress.items import Facts
from trueplumb.stress.probes.subjects import Probe, Put

_ANSWERS_FILE = "answers.json.gz"
_PROBES_FILE = "probes.json.gz"
_FACTS_FILE = "items.json"
_READING_FILE = "reading.json"


def packed(
    probes: Iterable[Probe] = (),
    examples: Iterable[Example] = (),
    answers: Mapping[str, Mapping[Any, Row]] = {},
) -> dict[str, bytes]:
    """Keep each distinct state and question once. Changed texts are kept, not made again.

    The `answers` of files of predictions are kept by model, and then by field.
    """
    table: dict[Question, int] = {}
    states: dict[str, int] = {}
    last: tuple[Any, int] = (table, 0)

    def place(question: Question) -> int:
        return table.setdefault(question, len(table))

    lines: list[tuple[Any, ...]] = []
    extras, models = [], {}
    for arm, state, asked, beside, repeat, extra, item in probes:
        if extra:
            extras.append(len(lines))
        if state is not last[0]:
            last = state, states.setdefault(json.dumps(state), len(states))
        own = {name: (place(question), gold) for name, (question, gold) in asked.items()}
        lines.append((item, arm, last[1], own, {n: place(q) for n, q in beside.items()}, repeat))
    for model, rows in answers.items():
        columns = dict(zip(Row._fields, zip(*rows.values(), strict=True), strict=True))
        models[model] = columns | {"question": list(map(place, columns["question"]))}
    content = {
        "probes": lines,
        "extra": extras,
        "examples": [(e.state, place(e.question), e.gold) for e in examples],
        "questions": [question.model_dump() for question in table],
    }
    text = f'{json.dumps(content)[:-1]}, "states": [{",".join(states)}]}}'
    files = {_PROBES_FILE: gzip.compress(text.encode(), 3, mtime=0)}
    if models:
        files[_ANSWERS_FILE] = gzip.compress(to_json(models, inf_nan_mode="null"), 1, mtime=0)
    return files


def facts_files(facts: Facts, reading: Reading) -> dict[str, bytes]:
    """Keep what is known of the items, and how they were read."""
    facts.unread = (facts.unread or 0) + sum(not row.unlabelled for row in reading.set_aside)
    return {
        _FACTS_FILE: facts.model_dump_json().encode(),
        _READING_FILE: reading.model_dump_json(indent=1).encode(),
    }


class Inputs:
    """A plan, read back. `ids` name the requests of its probes."""

    def __init__(self, plan: Plan) -> None:
        self.facts = Facts.model_validate_json(plan.inputs[_FACTS_FILE])
        self.reading = Reading.model_validate_json(plan.inputs[_READING_FILE])
        self.settings = MeasureSettings(**plan.record.settings["measure"])
        self.probes, self.examples, self._table = _unpacked(plan.inputs[_PROBES_FILE])
        self.ids = [
            f"{self.facts.ids[p.item]}: {next(iter(p.asked))}, {p.arm}" for p in self.probes
        ]
        self._answers = plan.inputs.get(_ANSWERS_FILE)

    def answers(self) -> Iterator[tuple[str, list[Row]]]:
        """Yield each model's answers, if they came from files of predictions."""
        models = from_json(gzip.decompress(self._answers)) if self._answers else {}
        for model, columns in models.items():
            columns["question"] = [self._table[at] for at in columns["question"]]
            for name in ("confidence", "seconds", "usd"):
                columns[name] = np.array(columns[name], np.float64).tolist()
            yield model, list(map(Row, *(columns[name] for name in Row._fields)))


@lru_cache(maxsize=1)
def _unpacked(file: bytes) -> tuple[list[Probe], list[Example], list[Question]]:
    content = json.loads(gzip.decompress(file))
    table, states = list(map(Question.model_validate, content["questions"])), content["states"]
    probes, extras = [], set(content.get("extra", ()))
    for number, (item, arm, state, asked, beside, repeat) in enumerate(content["probes"]):
        puts = {name: Put(table[at], gold) for name, (at, gold) in asked.items()}
        others = {name: table[at] for name, at in beside.items()}
        probes.append(Probe(arm, states[state], puts, others, repeat, number in extras, item))
    examples = [Example(state=s, question=table[q], gold=g) for s, q, g in content["examples"]]
    return probes, examples, table
