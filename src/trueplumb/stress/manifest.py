"""Items from a sys1bench manifest: one JSON object an item."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue, StrictBool

from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import QuestionType
from trueplumb.stress import controls
from trueplumb.stress.items import Costs, Item, Labelled, Twin
from trueplumb.stress.records import records, set_aside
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
    ground_truth: StrictBool | _Name | None = None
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
