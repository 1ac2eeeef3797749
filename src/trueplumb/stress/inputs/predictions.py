"""Read sys1bench's files of predictions, one question a line."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from pydantic import BaseModel
from typing_extensions import TypedDict

from trueplumb.errors import InputError
from trueplumb.files.labels import Options
from trueplumb.files.table import Reading, SetAside
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import Question, QuestionType
from trueplumb.stress.analysis.answers import NONE, Row
from trueplumb.stress.inputs.layout import OF_A_TABLE, Input, checked, set_aside
from trueplumb.stress.items import NONE_OF_THE_ABOVE, Facts
from trueplumb.stress.options import StressOptions
from trueplumb.stress.probes import MAIN
from trueplumb.stress.suites import audits, calibration, framing, robustness

_ARMS = {"state_only": audits.NO_QUESTION, "options_only": calibration.NO_TEXT}
_FRAMINGS = {
    "f0": MAIN,
    "crit_label_only": framing.NAMES_ONLY,
    "crit_with_negatives": framing.NEGATIVES,
    "crit_vague": framing.VAGUE,
    "crit_swapped": framing.SWAPPED,
}
# The twins that `generate --controls` names after their item; None for those that need a re-ask.
_TWINS = {
    "unknowable": calibration.UNKNOWABLE,
    "distractor": robustness.DISTRACTED,
    "none_of_the_above": robustness.NONE_FITS,
} | dict.fromkeys(("label_noise", "rung1", "rung2", "rung3"))
_TWIN_ENDS = tuple(f"-{twin}" for twin in _TWINS)
_NUMBERED = {"para": framing.WORDING, "adv": framing.LEADING, "p": framing.SHUFFLED}
_OF_ASKING = ("model", "examples", "change", "limit", "full", "framings", "reword", "cost_matrix")
_REPEAT = "said before (not used)"
_OTHER_ANSWER = "said before with another answer (not used; two runs need two `model_id`s)"
# sys1bench rescales a total this near to 1, and fails any other.
_NEAR_ONE = 0.02
_finder = lru_cache(maxsize=256)(Options)


class _Flags(TypedDict, total=False):
    unknowable: bool | None
    noise_injected: bool | None
    decomposition_of: str | None


class _Prediction(BaseModel, coerce_numbers_to_str=True):
    task_id: str
    question_key: str
    primitive: QuestionType
    option_keys: tuple[str, ...]
    probs: list[float | None] | None = None
    argmax: str | bool | None = None
    ground_truth: str | bool | None = None
    framing_id: str = "f0"
    permutation_id: str = "p0"
    arm: str | None = None
    model_id: str = "the model"
    error: object = None
    abstained: bool | None = None
    truncated: bool | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    controls: _Flags | None = None
    metadata: _Flags | None = None


def fits(inputs: Sequence[Input]) -> bool:
    """Tell a file of predictions by its keys."""
    return all(each.has_keys("task_id", "question_key", "option_keys") for each in inputs)


class Predictions:
    """Files of predictions, read as one: each model's `rows`, by item, question and arm."""

    def __init__(self, inputs: Sequence[Input], options: StressOptions) -> None:
        options.refuse(OF_A_TABLE, "describes a table of texts, but these are predictions")
        options.refuse(_OF_ASKING, "does not apply to predictions, which are scored as they are")
        self.rows: dict[str, dict[tuple[int, str, str], Row]] = {}
        self.facts = Facts(ids=[], clusters=[], mislabelled=[])
        self._items: dict[str, int] = {}
        self._types: dict[str, str] = {}
        self._truths: dict[tuple[int, str], str | None] = {}
        self._remarks: dict[str, list[int]] = defaultdict(list)
        aside, twins = {each.records: list[SetAside]() for each in inputs}, []
        for file, rejected in aside.items():
            for line, record in checked(file, _Prediction, rejected):
                if record.task_id.endswith(_TWIN_ENDS):
                    twins.append((rejected, line, record))
                else:
                    set_aside(rejected, line, self._add(record, line))
        # A twin may be listed before its item, or in an earlier file.
        for rejected, line, record in twins:
            set_aside(rejected, line, self._add(record, line))
        unit = inputs[0].records.unit if len(inputs) == 1 else "line"
        read_as = f"Read as sys1bench predictions for {listed(self._types, most=9)}."
        names = listed(file.name for file in aside)
        self.reading = whole = Reading(source=names, unit=unit, description=read_as)
        for file, rejected in aside.items():
            where = f"in {file.name}, " if len(inputs) > 1 else ""
            for row in sorted(rejected, key=lambda row: row.line):
                set_aside(whole.set_aside, row.line, where + row.cause, row.mend)
        for why, lines in self._remarks.items():
            whole.notes.append(f"{counted(len(lines), unit)} {why}, from {unit} {min(lines):,}.")
        if not self.rows:
            if whole.set_aside:
                raise whole.nothing_left()
            raise InputError(f"{whole.source}: no line can be used. {' '.join(whole.notes)}")
        # A changed answer cannot be read without the unchanged one.
        unpaired = {
            (model, item, name)
            for model, own in self.rows.items()
            for item, name, arm in own
            if arm != calibration.UNKNOWABLE and (item, name, MAIN) not in own
        }
        self.facts.ids, self.facts.clusters = list(self._items), list(self._items.values())
        self.facts.unread = len(self._remarks.get(_OTHER_ANSWER, ())) + len(unpaired)

    def _add(self, record: _Prediction, line: int) -> str | None:
        """Keep one line, or say why it cannot be kept."""
        name, type_, id_, arm = record.question_key, record.primitive, record.task_id, _arm(record)
        if not len(offered := set(record.option_keys)) == len(record.option_keys) >= 2:
            return "`option_keys` must hold two or more different options"
        if type_ == "noul" and offered != {"true", "false"}:
            return 'the `option_keys` of a noul must be "true" and "false"'
        if (before := self._types.setdefault(name, type_)) != type_:
            return f"{quoted(name)} is a {type_} here, and was a {before}"
        if id_.endswith(_TWIN_ENDS) and (twin := id_.rpartition("-"))[0] in self._items:
            id_, arm = twin[0], _TWINS[twin[2]] if arm in (MAIN, calibration.UNKNOWABLE) else None
        if arm is None or record.ground_truth is None:
            why = "with no true label" if arm else "of another arm, or with two changes at once"
            self._remarks[f"{why} (not used)"].append(line)
            return None
        keys, stated = _as_asked(record)
        if (item := self._items.setdefault(id_, len(self._items))) == len(self.facts.mislabelled):
            self.facts.mislabelled.append(False)
        truth = _label(keys, gold := _place(keys, record.ground_truth))
        if arm == MAIN and self._truths.setdefault((item, name), truth) != truth:
            return f"the id {quoted(record.task_id)} was used before, with another true label"
        chosen, sure, whole, failure = _answer(record, keys, stated)
        own = self.rows.setdefault(record.model_id, {})
        if (first := own.get((item, name, arm))) is not None:
            # A line that is repeated may have been shuffled anew.
            shown = first.question.options
            if set(shown) != set(keys) or _label(shown, first.gold) != truth:
                return f"the id {quoted(record.task_id)} was used before, for another item"
            same = _label(shown, first.chosen) == _label(keys, chosen)
            same = same or (arm != MAIN and shown != keys)
            self._remarks[_REPEAT if same else _OTHER_ANSWER].append(line)
            return None
        answer = gold, chosen, sure, whole, failure, bool(record.truncated), NONE
        spent = _known(record.latency_ms) / 1_000, _known(record.cost_usd)
        own[item, name, arm] = row = Row(item, name, arm, _question(type_, keys), *answer, *spent)
        for remark in _remarks(row, abstained=bool(record.abstained)):
            self._remarks[remark].append(line)
        about = record.metadata or {}
        if part_of := about.get("decomposition_of"):
            self.facts.parts[name] = part_of
        self.facts.mislabelled[item] |= bool(about.get("noise_injected"))
        return None


read = Predictions


@lru_cache(maxsize=256)
def _question(type_: QuestionType, keys: tuple[str, ...]) -> Question:
    """A file holds a question's options, and not its words."""
    return Question(type=type_, options=keys, descriptions=(None,) * len(keys))


def _remarks(row: Row, *, abstained: bool) -> Iterator[str]:
    if row.gold == NONE:
        yield "whose true label is not in `option_keys` (counted as wrong)"
    if row.failure == "unreadable":
        yield "whose `probs` are no distribution (counted as failed)"
    elif abstained and not row.failure and row.question.options[row.chosen] != NONE_OF_THE_ABOVE:
        yield "marked `abstained`, with an answer (it stands)"
    elif row.stated and row.stated[row.chosen] < max(row.stated):
        yield "whose `argmax` is not the most probable (it stands)"


def _as_asked(record: _Prediction) -> tuple[tuple[str, ...], list[float | None] | None]:
    """Return the options and their probabilities as a run of our own would hold them."""
    keys, stated = record.option_keys, record.probs
    if record.primitive == "noul":
        return (keys[::-1], stated and stated[::-1]) if keys[0] == "true" else (keys, stated)
    if record.ground_truth == NONE_OF_THE_ABOVE not in keys:
        # Abstaining is right here, and sys1bench lists no option for it.
        stated = [*stated, 0.0] if stated and not record.abstained else None
        return (*keys, NONE_OF_THE_ABOVE), stated
    return keys, stated


def _arm(record: _Prediction) -> str | None:
    framed, order = record.framing_id, record.permutation_id
    if record.arm in _ARMS:
        return _ARMS[record.arm]
    if record.arm not in (None, "main", "corruption") or (order != "p0" and framed != "f0"):
        return None
    if record.controls and record.controls.get("unknowable"):
        return calibration.UNKNOWABLE if (framed, order) == ("f0", "p0") else None
    # Only a choice is shuffled, and only it is corrupted: the others' lines there are repeats.
    if order != "p0" and record.primitive == "choice":
        framed = order
    if framed in _FRAMINGS:
        return _FRAMINGS[framed]
    numbered = re.fullmatch(r"(para|adv|p)(\d+)", framed)
    return numbered and _NUMBERED[numbered[1]] + numbered[2]


def _answer(
    record: _Prediction, keys: tuple[str, ...], stated: list[float | None] | None
) -> tuple[int, float, list[float] | None, str | None]:
    """Return the place chosen, its probability, the whole distribution, and any failure."""
    if record.error:
        return NONE, math.nan, None, "error"
    known = [p for p in stated or () if p is not None and 0 <= p <= 1 + _NEAR_ONE]
    total = sum(known)
    if stated and not (len(known) == len(stated) == len(keys) and abs(total - 1) <= _NEAR_ONE):
        return NONE, math.nan, None, "unreadable"
    label = NONE_OF_THE_ABOVE if record.abstained and NONE_OF_THE_ABOVE in keys else record.argmax
    chosen = known.index(max(known)) if label is None and known else _place(keys, label)
    if chosen == NONE:
        lacking = "error" if label is None else "off_label"
        return NONE, math.nan, None, "abstained" if record.abstained else lacking
    return (chosen, known[chosen] / total, known, None) if known else (chosen, math.nan, None, None)


def _place(keys: tuple[str, ...], label: str | bool | None) -> int:
    """Find a label, also where a spreadsheet has made 1.0 of 1, or TRUE of true."""
    if label in keys:
        return keys.index(label)
    return NONE if label is None else _finder(keys).find(str(label))


def _label(keys: tuple[str, ...], place: int) -> str | None:
    return None if place == NONE else keys[place]


def _known(value: float | None) -> float:
    return value if value is not None and 0 <= value < 1e12 else math.nan
