"""Read sys1bench's files of predictions, one question a line."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from trueplumb.errors import InputError
from trueplumb.files.table import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.labels import Options
from trueplumb.questions import Question, QuestionType
from trueplumb.stress.controls import NONE_OF_THE_ABOVE, chosen_by_abstaining
from trueplumb.stress.probes import MAIN
from trueplumb.stress.records import records, set_aside
from trueplumb.stress.sheets import NONE, Row
from trueplumb.stress.study import Facts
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
_REPEAT = "said before (not used)"
_OTHER_ANSWER = "said before with another answer (not used; two runs need two `model_id`s)"
# sys1bench rescales a total this near to 1, and fails any other.
_NEAR_ONE = 0.02
_finder = lru_cache(maxsize=256)(Options)


class _Flags(TypedDict, total=False):
    unknowable: bool | None
    noise_injected: bool | None
    decomposition_of: str | None


class _Prediction(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())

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


@dataclass
class Given:
    """Each model's answers, with the table of questions that they point to."""

    rows: dict[str, dict[tuple[int, str, str], Row]] = field(default_factory=dict)
    questions: dict[tuple[QuestionType, tuple[str, ...]], int] = field(default_factory=dict)
    shown: list[tuple[str, ...]] = field(default_factory=list)
    items: dict[str, int] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    mislabelled: set[int] = field(default_factory=set)
    truths: dict[tuple[int, str], str | None] = field(default_factory=dict)
    remarks: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def place_of(self, type_: QuestionType, options: tuple[str, ...]) -> int:
        """Return a question's place in the table, to which it is added if it is new."""
        if (type_, options) not in self.questions:
            self.questions[type_, options] = len(self.shown)
            self.shown.append(options)
        return self.questions[type_, options]

    def table(self) -> list[Question]:
        """Return the questions. The file holds their options, and not their words."""
        return [
            Question(type=t, options=o, descriptions=(None,) * len(o)) for t, o in self.questions
        ]

    def facts(self) -> Facts:
        """Return what the file says of its items."""
        places = range(len(self.items))
        wrong = [at in self.mislabelled for at in places]
        # A changed answer cannot be read without the unchanged one.
        unpaired = {
            (model, item, name)
            for model, own in self.rows.items()
            for item, name, arm in own
            if arm != calibration.UNKNOWABLE and (item, name, MAIN) not in own
        }
        return Facts(
            ids=list(self.items),
            clusters=list(places),
            mislabelled=wrong,
            parts=self.parts,
            unread=len(self.remarks.get(_OTHER_ANSWER, ())) + len(unpaired),
        )


def read_given(files: Sequence[tuple[bytes, str]]) -> tuple[Given, Reading]:
    """Read files of predictions as one."""
    given, twins = Given(), []
    readings = [Reading(source=name, unit="line", description="") for _, name in files]
    for (data, _), reading in zip(files, readings, strict=True):
        for line, record in records(data, _Prediction, reading):
            if record.task_id.endswith(_TWIN_ENDS):
                twins.append((reading, line, record))
            elif cause := _add(given, record, line):
                set_aside(reading, line, cause)
    # A twin may be listed before its item, or in an earlier file.
    for reading, line, record in twins:
        if cause := _add(given, record, line):
            set_aside(reading, line, cause)
    whole = _as_one(readings, given)
    if not given.rows:
        if whole.set_aside:
            raise whole.nothing_left()
        raise InputError(f"{whole.source}: no line can be used. {' '.join(whole.notes)}")
    return given, whole


def _as_one(readings: Sequence[Reading], given: Given) -> Reading:
    whole = Reading(
        source=listed(reading.source for reading in readings),
        unit=readings[0].unit if len(readings) == 1 else "line",
        description=f"Read as sys1bench predictions for {listed(given.types, most=9)}.",
    )
    for reading in readings:
        where = f"in {reading.source}, " if len(readings) > 1 else ""
        for row in sorted(reading.set_aside, key=lambda row: row.line):
            set_aside(whole, row.line, where + row.cause, row.mend)
    for why, lines in given.remarks.items():
        whole.notes.append(
            f"{counted(len(lines), whole.unit)} {why}, from {whole.unit} {min(lines):,}."
        )
    return whole


def _add(given: Given, record: _Prediction, line: int) -> str | None:
    """Keep one line, or say why it cannot be kept."""
    name, type_, id_, arm = record.question_key, record.primitive, record.task_id, _arm(record)
    if fault := _fault_in(type_, record.option_keys):
        return fault
    if (before := given.types.setdefault(name, type_)) != type_:
        return f"{quoted(name)} is a {type_} here, and was a {before}"
    if id_.endswith(_TWIN_ENDS) and (named := id_.rpartition("-"))[0] in given.items:
        id_, arm = named[0], _TWINS[named[2]] if arm in (MAIN, calibration.UNKNOWABLE) else None
    if arm is None or record.ground_truth is None:
        why = "of another arm, or with two changes at once" if arm is None else "with no true label"
        given.remarks[f"{why} (not used)"].append(line)
        return None
    keys, stated = _as_asked(record)
    item, gold = given.items.setdefault(id_, len(given.items)), _place(keys, record.ground_truth)
    truth = _label(keys, gold)
    if arm == MAIN and given.truths.setdefault((item, name), truth) != truth:
        return f"the id {quoted(record.task_id)} was used before, with another true label"
    chosen, sure, whole, failure = _answer(record, keys, stated)
    own = given.rows.setdefault(record.model_id, {})
    if (first := own.get((item, name, arm))) is not None:
        # A line that is repeated may have been shuffled anew.
        shown = given.shown[first.question]
        if set(shown) != set(keys) or _label(shown, first.gold) != truth:
            return f"the id {quoted(record.task_id)} was used before, for another item"
        same = (_label(shown, first.chosen) == _label(keys, chosen)) or (
            arm != MAIN and shown != keys
        )
        given.remarks[_REPEAT if same else _OTHER_ANSWER].append(line)
        return None
    if gold == NONE:
        given.remarks["whose true label is not in `option_keys` (counted as wrong)"].append(line)
    if failure == "unreadable":
        given.remarks["whose `probs` are no distribution (counted as failed)"].append(line)
    elif record.abstained and not failure and keys[chosen] != NONE_OF_THE_ABOVE:
        given.remarks["marked `abstained`, with an answer (it stands)"].append(line)
    elif whole and whole[chosen] < max(whole):
        given.remarks["whose `argmax` is not the most probable (it stands)"].append(line)
    seconds, usd = _known(record.latency_ms) / 1_000, _known(record.cost_usd)
    own[item, name, arm] = Row(
        item, name, arm, given.place_of(type_, keys), gold, chosen, sure, whole, failure,
        bool(record.truncated), NONE, seconds, usd, NONE,
    )  # fmt: skip
    if about := record.metadata:
        if part_of := about.get("decomposition_of"):
            given.parts[name] = part_of
        if about.get("noise_injected"):
            given.mislabelled.add(item)
    return None


@lru_cache(maxsize=256)
def _fault_in(type_: QuestionType, keys: tuple[str, ...]) -> str | None:
    if len(set(keys)) != len(keys) or len(keys) < 2:
        return "`option_keys` must hold two or more different options"
    if type_ == "noul" and set(keys) != {"true", "false"}:
        return 'the `option_keys` of a noul must be "true" and "false"'
    return None


def _as_asked(record: _Prediction) -> tuple[tuple[str, ...], list[float | None] | None]:
    """Return the options and their probabilities as a run of our own would hold them."""
    keys, stated = record.option_keys, record.probs
    if record.primitive == "noul":
        return (keys[::-1], stated and stated[::-1]) if keys[0] == "true" else (keys, stated)
    if record.ground_truth == NONE_OF_THE_ABOVE not in keys:
        # Abstaining is right here, and sys1bench lists no option for it.
        return (*keys, NONE_OF_THE_ABOVE), None if record.abstained or not stated else [
            *stated,
            0.0,
        ]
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
    label = (record.abstained and chosen_by_abstaining(keys)) or record.argmax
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
