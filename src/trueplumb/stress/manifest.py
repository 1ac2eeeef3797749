"""Items to and from sys1bench's manifest: one JSON object an item."""

import hashlib
import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue

from trueplumb import __version__
from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import Question, QuestionType
from trueplumb.stress import controls
from trueplumb.stress.generators import Generated, generate
from trueplumb.stress.items import Costs, Item, Labelled, Twin
from trueplumb.stress.records import kind_of, records, set_aside
from trueplumb.tables.files import read_bytes
from trueplumb.tables.labels import Options, tidy
from trueplumb.tables.question_file import QuestionError, build_question
from trueplumb.tables.table import Reading

YES_NO = ("false", "true")
_Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Name = str | int


class _Criterion(BaseModel):
    key: _Name | None = None
    level: int | None = None
    description: str | None = None


class _Asked(BaseModel):
    type: QuestionType
    instructions: str | None = None
    criteria: list[_Criterion] | None = None
    ground_truth: bool | _Name | None = None
    framing_group: str | None = None
    decomposition_of: str | None = None
    allow_abstain: bool = False
    abstain_key: str = controls.NONE_OF_THE_ABOVE


class _Entry(BaseModel):
    task_id: _Name
    state: str | dict[str, JsonValue] | list[JsonValue]
    questions: dict[str, _Asked]
    language: str | None = None
    label_provenance: dict[str, Any] | None = None
    controls: dict[str, Any] | None = None
    cost_matrix: dict[str, dict[str, dict[str, _Cost]]] | None = None
    metadata: dict[str, Any] | None = None


def read_manifest(data: bytes, name: str) -> tuple[list[Item], Costs, bool, Reading]:
    """Return the items, their costs, whether they claim to have no shortcut, and the reading."""
    reading = Reading(source=name, unit="line", description="")
    items: dict[str, Item] = {}
    costs: Costs = {}
    types: dict[str, str] = {}
    twins, tiers, unlabelled, uneven = [], set(), 0, set()
    for line, entry in records(data, _Entry, reading):
        try:
            item = _item(entry, types)
        except QuestionError as error:
            set_aside(reading, line, str(error))
            continue
        unlabelled += len(entry.questions) - len(item.questions)
        if "twin_of" in (about := entry.metadata or {}):
            twins.append((line, about, item))
        elif items.setdefault(item.id, item) is not item:
            set_aside(
                reading, line, f"the id {quoted(item.id)} was used before", "Give it its own."
            )
        else:
            tiers.add(str(about.get("tier")))
            uneven |= _merge(costs, entry.cost_matrix or {})
    for line, about, twin in twins:
        if (whole := items.get(str(about["twin_of"]))) is None:
            set_aside(reading, line, "the item that it is a twin of is not in the file")
        else:
            _attach(whole, str(about.get("arm")), twin)
    if unlabelled:
        reading.notes.append(
            f"Not asked: {counted(unlabelled, 'question')} with no `ground_truth`."
        )
    if uneven:
        reading.notes.append(
            f"Items differ in the costs of {listed(sorted(uneven))}; the first count."
        )
    reading.set_aside.sort(key=lambda row: row.line)
    reading.description = (
        f"Read as a sys1bench manifest, with the questions {listed(types, most=9)}."
    )
    if not items:
        raise reading.nothing_left()
    return list(items.values()), costs, tiers == {"policy"}, reading


def manifest_records(
    task: str, rows: int, seed: int, tier: str, *, with_controls: bool = False
) -> Iterator[dict[str, Any]]:
    """Yield a generated task's records, each followed by its twins if they are wanted."""
    made = generate(task, rows, seed, tier)
    source = {"source": "generator", "generator": f"trueplumb.{task}@{__version__}", "seed": seed}
    for item in made.items:
        about = {"tier": tier} | ({"cluster": item.cluster} if item.cluster else {})
        yield _record(item, made, source, about)
        for arm, twin in _twins(item) if with_controls else ():
            named = twin.model_copy(update={"id": f"{item.id}-{arm}"})
            yield _record(named, made, source, about | {"twin_of": item.id, "arm": arm})


def write_manifest(path: Path, made: Iterable[dict[str, Any]]) -> None:
    """Write records whole or not at all, and over no file but a manifest."""
    if path.is_file() and path.stat().st_size and kind_of(read_bytes(str(path))[0]) != "manifest":
        raise UsageError(f"{path}: it exists, and is not a manifest. Name another file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, (json.dumps(r, ensure_ascii=False).encode() + b"\n" for r in made))
    except OSError as error:
        raise TrueplumbError(
            f"{path}: it cannot be written ({error.strerror}). Name another file."
        ) from None


def _item(entry: _Entry, types: dict[str, str]) -> Item:
    asked = {n: _labelled(n, q) for n, q in entry.questions.items() if q.ground_truth is not None}
    if not asked:
        raise QuestionError("no question has a `ground_truth`")
    if not as_text(entry.state).strip():
        raise QuestionError("its `state` is empty")
    for name, own in asked.items():
        if (before := types.setdefault(name, own.question.type)) != own.question.type:
            raise QuestionError(f"{quoted(name)} is a {own.question.type} here, and was a {before}")
    unknowable = bool((entry.controls or {}).get("unknowable"))
    cluster = (entry.metadata or {}).get("cluster")
    item = Item(
        id=str(entry.task_id),
        state=entry.state,
        questions=asked,
        cluster=None if cluster is None else str(cluster),
        language=entry.language or "en",
        mislabelled=bool((entry.label_provenance or {}).get("noise_injected")),
        only_unknowable=unknowable,
    )
    return item.model_copy(update={"unknowable": _twin(item)}) if unknowable else item


def _labelled(name: str, asked: _Asked) -> Labelled:
    criteria = asked.criteria or []
    options = [c.level if c.key is None else c.key for c in criteria]
    try:
        if asked.type == "noul":
            question = build_question("noul", asked.instructions, YES_NO, None)
        elif None in options:
            raise QuestionError("one of its criteria has neither `key` nor `level`")
        else:
            texts = [criterion.description for criterion in criteria]
            question = build_question(asked.type, asked.instructions, options, texts)
    except QuestionError as error:
        raise QuestionError(f"{quoted(name)} cannot be asked: {error}") from None
    if asked.allow_abstain and asked.type == "choice":
        question = controls.offering(question, asked.abstain_key)
    at = Options(question.options).find(truth := tidy(asked.ground_truth))
    if at < 0 and truth != asked.abstain_key:
        raise QuestionError(f"the truth {quoted(truth)} is not an option of {quoted(name)}")
    gold = question.options[at] if at >= 0 else None
    return Labelled(
        question=question, gold=gold, group=asked.framing_group, part_of=asked.decomposition_of
    )


def _twin(item: Item) -> Twin:
    gold = {name: own.gold for name, own in item.questions.items() if own.gold is not None}
    return Twin(state=item.state, gold=gold)


def _attach(item: Item, arm: str, twin: Item) -> None:
    """The twins with a wrong label, or with no true option, are made afresh by the suites."""
    if arm == "unknowable":
        item.unknowable = _twin(twin)
    elif arm == "distractor":
        item.distracted = _twin(twin)
    elif arm.startswith("rung"):
        item.ladder.append(_twin(twin))
        item.ladder.sort(key=lambda rung: [_place(item, n, g) for n, g in rung.gold.items()])


def _place(item: Item, name: str, gold: str) -> int:
    options = item.questions[name].question.options if name in item.questions else ()
    return options.index(gold) if gold in options else 0


def _merge(costs: Costs, more: Costs) -> set[str]:
    """Add an item's costs to those known, and name the questions on which they disagree."""
    return {
        name
        for name, matrix in more.items()
        if matrix != costs.get(name)
        for truth, row in matrix.items()
        for decision, cost in row.items()
        if costs.setdefault(name, {}).setdefault(truth, {}).setdefault(decision, cost) != cost
    }


def _twins(item: Item) -> Iterator[tuple[str, Item]]:
    def of(twin: Twin) -> Item:
        asked = {n: item.questions[n].model_copy(update={"gold": g}) for n, g in twin.gold.items()}
        return item.model_copy(update={"state": twin.state, "questions": asked})

    own = {name: asked for name, asked in item.questions.items() if asked.part_of is None}
    rng = random.Random(item.id)  # noqa: S311
    wrong = {name: controls.mislabelled(asked, rng) for name, asked in own.items()}
    choices = {n: controls.without_truth(q) for n, q in own.items() if q.question.type == "choice"}
    yield from [("unknowable", of(item.unknowable))] if item.unknowable else ()
    yield "label_noise", item.model_copy(update={"questions": wrong, "mislabelled": True})
    yield from [("distractor", of(item.distracted))] if item.distracted else ()
    if narrowed := {name: asked for name, asked in choices.items() if asked}:
        yield "none_of_the_above", item.model_copy(update={"questions": narrowed})
    yield from ((f"rung{number}", of(rung)) for number, rung in enumerate(item.ladder, 1))


def _record(
    item: Item, made: Generated, source: dict[str, Any], about: dict[str, Any]
) -> dict[str, Any]:
    arm = about.get("arm")
    return {
        "task_id": item.id,
        "tier": "G",
        "domain": made.domain,
        "language": item.language,
        "state": item.state,
        "state_tokens": round(len(as_text(item.state)) / 3.6),
        "questions": {name: _asked(own) for name, own in item.questions.items()},
        "label_provenance": source | {"noise_injected": item.mislabelled},
        "controls": {
            "unknowable": arm == "unknowable",
            "none_correct": arm == "none_of_the_above",
            "distractor_density": float(arm == "distractor"),
            "perturbation": None,
            "prior_shift": None,
        },
        "cost_matrix": {name: own for name, own in made.costs.items() if name in item.questions},
        "canary": f"trueplumb-{hashlib.sha256(item.id.encode()).hexdigest()[:12]}",
        "permutation_id": "p0",
        "metadata": about,
    }


def _asked(own: Labelled) -> dict[str, Any]:
    question, gold = own.question, own.gold or ""
    truth = {"noul": gold == "true", "choice": gold}.get(question.type)
    return {
        "type": question.type,
        "instructions": question.instructions,
        "criteria": _criteria(question),
        "ground_truth": int(gold) if truth is None else truth,
        "framing_group": own.group,
        "framing_id": "f0",
        "decomposition_of": own.part_of,
        "allow_abstain": controls.NONE_OF_THE_ABOVE in question.options,
        "abstain_key": controls.NONE_OF_THE_ABOVE,
    }


def _criteria(question: Question) -> list[dict[str, Any]] | None:
    if question.type == "noul":
        return None
    return [
        {"level": int(o), "description": d}
        if question.type == "score"
        else {"key": o, "description": d}
        for o, d in zip(question.options, question.descriptions, strict=True)
        if o != controls.NONE_OF_THE_ABOVE
    ]
