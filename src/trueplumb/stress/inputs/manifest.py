"""Items from a sys1bench manifest: one JSON object an item."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue, StrictBool

from trueplumb.evidence.formats import require_format
from trueplumb.files.labels import Options, tidy
from trueplumb.files.table import Reading, SetAside
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.question_file import QuestionError, build_question
from trueplumb.questions import QuestionType
from trueplumb.stress.inputs.layout import CORRECT, OF_A_TABLE, Input, Source, checked, set_aside
from trueplumb.stress.items import NONE_OF_THE_ABOVE, Costs, Item, Labelled, Twin, offering
from trueplumb.stress.options import StressOptions

# The format is sys1bench's. This numbers what `generate` adds under `metadata`, such as twins.
FORMAT_KEY, MANIFEST_FORMAT = "trueplumb_format", 1
_YES_NO = ("false", "true")
_Cost = Annotated[float, Field(ge=0, le=1e15)]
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
    abstain_key: str = NONE_OF_THE_ABOVE


class _About(BaseModel):
    trueplumb_format: Annotated[int, Field(ge=1)] = MANIFEST_FORMAT
    tier: object = None
    cluster: object = None
    twin_of: object = None
    arm: object = None


class _Entry(BaseModel):
    task_id: _Name
    state: str | dict[str, JsonValue] | list[JsonValue]
    questions: dict[str, _Asked]
    language: str | None = None
    label_provenance: dict[str, Any] | None = None
    controls: dict[str, Any] | None = None
    cost_matrix: dict[str, dict[str, dict[str, _Cost]]] | None = None
    metadata: _About | None = None


def fits(inputs: Sequence[Input]) -> bool:
    """Tell a manifest by its keys."""
    return len(inputs) == 1 and inputs[0].has_keys("task_id", "questions")


def read(inputs: Sequence[Input], options: StressOptions) -> Source:
    """Read the items, with their twins and their costs."""
    records = inputs[0].records
    options.refuse(OF_A_TABLE, f"describes a table of texts, but {records.name} is a manifest")
    aside: list[SetAside] = []
    items: dict[str, Item] = {}
    costs: Costs = {}
    types: dict[str, str] = {}
    twins, tiers, unlabelled, uneven = [], set(), 0, set()
    for line, entry in checked(records, _Entry, aside):
        about, where = entry.metadata or _About(), f"{records.name}, {records.unit} {line}"
        require_format(about.trueplumb_format, MANIFEST_FORMAT, where)
        if all(asked.ground_truth is None for asked in entry.questions.values()):
            cause = "no question has a `ground_truth`"
            aside.append(SetAside(line=line, cause=cause, mend=CORRECT, unlabelled=True))
            continue
        try:
            item = _item(entry, about, types)
        except QuestionError as error:
            set_aside(aside, line, str(error))
            continue
        unlabelled += len(entry.questions) - len(item.questions)
        if about.twin_of is not None:
            twins.append((line, about, item))
        elif items.setdefault(item.id, item) is not item:
            set_aside(aside, line, f"the id {quoted(item.id)} was used before", "Give it its own.")
        else:
            tiers.add(str(about.tier))
            uneven |= _merge(costs, entry.cost_matrix or {}, item)
    for line, about, twin in twins:
        set_aside(aside, line, _attach(items.get(str(about.twin_of)), str(about.arm), twin))
    read_as = f"Read as a sys1bench manifest, with the questions {listed(types, most=9)}."
    reading = Reading(source=records.name, unit=records.unit, description=read_as)
    asked = ((name, own) for item in items.values() for name, own in item.questions.items())
    used = {name for name, own in asked if costs.get(name, {}).keys() & own.question.options}
    idle, notes = [name for name in costs if name not in used], reading.notes
    if unlabelled:
        notes.append(f"Not asked: {counted(unlabelled, 'question')} with no `ground_truth`.")
    if uneven:
        notes.append(f"Items differ in the costs of {listed(sorted(uneven))}; the first count.")
    if idle:
        notes.append(f"Not used: the costs of {listed(idle)}, which name no item's option.")
    reading.set_aside = sorted(aside, key=lambda row: row.line)
    if not items:
        raise reading.nothing_left()
    costs = {name: matrix for name, matrix in costs.items() if name in used}
    return Source(list(items.values()), reading, costs, without_shortcuts=tiers == {"policy"})


def _item(entry: _Entry, about: _About, types: dict[str, str]) -> Item:
    asked = {n: _labelled(n, q) for n, q in entry.questions.items() if q.ground_truth is not None}
    if all(own.part_of for own in asked.values()) and not about.twin_of:
        raise QuestionError("every question with a `ground_truth` is a part of another")
    if not as_text(entry.state).strip():
        raise QuestionError("its `state` is empty")
    for name, own in asked.items():
        if (before := types.setdefault(name, own.question.type)) != own.question.type:
            raise QuestionError(f"{quoted(name)} is a {own.question.type} here, and was a {before}")
    unknowable = bool((entry.controls or {}).get("unknowable"))
    item = Item(
        id=str(entry.task_id),
        state=entry.state,
        questions=asked,
        cluster=None if about.cluster is None else str(about.cluster),
        language=entry.language or "en",
        mislabelled=bool((entry.label_provenance or {}).get("noise_injected")),
        only_unknowable=unknowable,
    )
    return item.model_copy(update={"unknowable": _twin(item)}) if unknowable else item


def _labelled(name: str, asked: _Asked) -> Labelled:
    criteria = asked.criteria or []
    if asked.type == "score" and all(c.level is not None for c in criteria):
        criteria = sorted(criteria, key=lambda criterion: criterion.level or 0)
    options = [c.level if c.key is None else c.key for c in criteria]
    try:
        if asked.type == "noul":
            sides = {str(criterion.key): criterion.description for criterion in criteria}
            question = build_question("noul", asked.instructions, _YES_NO, sides)
        elif None in options:
            raise QuestionError("one of its criteria has neither `key` nor `level`")
        else:
            texts = [criterion.description for criterion in criteria]
            question = build_question(asked.type, asked.instructions, options, texts)
    except QuestionError as error:
        raise QuestionError(f"{quoted(name)} cannot be asked: {error}") from None
    if asked.allow_abstain and asked.type == "choice":
        question = offering(question, asked.abstain_key)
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


def _attach(item: Item | None, arm: str, twin: Item) -> str | None:
    """Give an item its twin, or say why it cannot have it."""
    if item is None:
        return "the item that it is a twin of is not in the file"
    if arm in ("label_noise", "none_of_the_above"):
        return None  # The suites make these afresh.
    control = _twin(twin)
    for name, gold in control.gold.items():
        if name not in item.questions or gold not in item.questions[name].question.options:
            return f"its item has no question {quoted(name)} with the option {quoted(gold)}"
    if arm == "unknowable":
        item.unknowable = control
    elif arm == "distractor":
        item.distracted = control
    elif arm.startswith("rung"):
        item.ladder.append(control)
        levels = {name: own.question.options for name, own in item.questions.items()}
        item.ladder.sort(key=lambda rung: [levels[n].index(g) for n, g in rung.gold.items()])
    else:
        return f"`metadata.arm` is {quoted(arm)}, and not unknowable, distractor or a rung"
    return None


def _merge(costs: Costs, more: Costs, item: Item) -> set[str]:
    """Add an item's costs to those known, and name the questions on which they disagree."""
    uneven = set()
    for name, matrix in more.items():
        if matrix == costs.get(name):
            continue
        # Labels are spelled as the options are: True as true, and 1.0 as 1.
        finder = Options(item.questions[name].question.options if name in item.questions else ())
        labels = {label for truth, row in matrix.items() for label in (truth, *row)}
        spelled = {own: (*finder.names, own)[finder.find(own)] for own in labels}
        for truth, row in matrix.items():
            for decision, cost in row.items():
                known = costs.setdefault(name, {}).setdefault(spelled[truth], {})
                if known.setdefault(spelled[decision], cost) != cost:
                    uneven.add(name)
    return uneven
