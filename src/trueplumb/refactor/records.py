"""What each stage writes to the ledger. Every figure of a run is derived from these."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger
from trueplumb.refactor.guest.descriptions import Seen

STAGE = "stage"


Cause = Literal[
    "out_of_time", "unbuildable", "unimportable", "original_unfit", "blocked", "unconfirmed",
    "chance", "clock", "encoding", "private_state", "statement", "decorator", "fields", "number",
    "keyword", "parameter", "signature", "trait", "test", "fake", "lost_name", "value", "outside",
    "data", "result", "declared",
]  # fmt: skip
# These doubts name a change in the text, which a reviewer can judge and accept.
ACCEPTABLE = (
    "statement", "decorator", "declared", "fields", "number", "keyword", "signature", "trait",
    "lost_name", "value", "outside",
)  # fmt: skip


def _unwritten(default: Any) -> Any:
    """Return a field that is left out while it has its default, as in the records of old runs."""
    return Field(default=default, exclude_if=lambda value: value == default)


class Doubt(BaseModel):
    """Something that was left unseen: its kind, and the particulars in words."""

    cause: Cause
    text: str


class Surveyed(BaseModel):
    """A function, a class or an edited method of the original. It is pinned if it is `examined`."""

    label: str
    file: str
    line: int
    kind: Literal["function", "class"]
    methods: list[str]
    risks: list[str]
    examined: bool


class SurveyRecord(BaseModel):
    """What the program holds, and where it runs. `fields` are those that instances compare by.

    The records from here on are by this `method`, and take the place of any before it.
    """

    stage: Literal["survey"] = "survey"
    python: str
    isolation: list[str]
    entries: list[Surveyed]
    fields: dict[str, list[str]]
    notes: list[str]
    method: int = Field(default=1, exclude_if=lambda method: method == 1)


class Pin(BaseModel):
    """A probe, and what each of its steps does in the original."""

    steps: list[str]
    seen: list[Seen]


class PinRecord(BaseModel):
    """Each pin was run in `runs` interpreters. A `problem`, with its `cause`, left no pin.

    `flaky` counts the probes whose result varied, such as `example`.
    """

    stage: Literal["pin"] = "pin"
    target: str
    signatures: list[str] = []
    pins: list[Pin] = []
    recorded: int = 0
    runs: int = 0
    flaky: int = 0
    example: list[str] = []
    problem: str | None = None
    cause: Cause = _unwritten("original_unfit")


class Bug(BaseModel):
    """A mutant. One that is `held_out` never served to strengthen the pins."""

    file: str
    line: int
    was: str
    now: str
    held_out: bool


class Planted(Bug):
    """A mutant that was run. One that the pins missed may be caught `by_probes` of the search.

    It is `on_edit` if it lies on a changed line.
    """

    caught: bool
    strengthened: bool = False
    by_probes: bool = _unwritten(False)
    on_edit: bool = _unwritten(False)

    @property
    def is_noticed(self) -> bool:
        """Whether any probe caught it."""
        return self.caught or self.by_probes


class PlantRecord(BaseModel):
    """The mutants, and the pins that were added to catch those that survived."""

    stage: Literal["plant"] = "plant"
    target: str
    mutants: list[Planted] = []
    pins: list[Pin] = []


class Edit(BaseModel):
    """A function that gets a verdict: it was `edited`, or uses a constant or a helper that was.

    It is "called" by the probes, or "proved" the same, or examined "through" its `callers`. A
    "private" one is called first. `adapted` says how many of its users were edited with it, and
    `now` is its new name.
    """

    label: str
    file: str = ""
    line: int = 0
    edited: bool = True
    way: Literal["called", "private", "through", "proved"] = "called"
    callers: list[str] = []
    adapted: Literal["none", "some", "all"] = "none"
    now: str | None = None
    only_raises: bool = False


class Drift(BaseModel):
    """A probe, and what each version did in a new interpreter. With no steps, it is the import.

    `clock` says that either version may read the time, and `rounding` that only the last digits of
    floats differ. One that was accepted says `why`.
    """

    steps: list[str]
    original: list[Seen]
    candidate: list[Seen]
    unsteady: bool = False
    clock: bool = Field(default=False, exclude_if=lambda clock: not clock)
    rounding: bool = Field(default=False, exclude_if=lambda rounding: not rounding)
    why: str | None = Field(default=None, exclude_if=lambda why: not why)


class Review(BaseModel):
    """The drifts that were `accepted` for the `edit` of this digest, or else `every` one.

    So many `probes` and `pins` differed only in that way, or within the `tolerance`. It was
    `reopened` if drifts were accepted only for another edit. The doubts that were `waived` each
    have the reason that was given.
    """

    edit: str
    reopened: bool = False
    tolerance: float | None = None
    accepted: list[Drift] = []
    every: bool = False
    probes: int = 0
    pins: int = 0
    waived: dict[str, str] = _unwritten({})


class CandidateRecord(BaseModel):
    """With no `edits`, it runs the `same` code if its text differs at all.

    In a run by the first method, `broken` has the pins that it fails, for each that it changes.

    A model's candidate has its `text`, and is `by` that model. One with a `problem` was not run.
    """

    stage: Literal["candidate"] = "candidate"
    candidate: str
    by: str | None = None
    text: str | None = None
    problem: str | None = None
    broken: dict[str, list[int]] = {}
    edits: list[Edit] = _unwritten([])
    same: bool = _unwritten(False)
    gaps: list[Doubt | str] = []
    review: Review | None = _unwritten(None)
    notes: list[str] = []


class Line(BaseModel):
    """A changed line of one version. One with a condition may have run, and been `never_false`."""

    version: Literal["original", "candidate"]
    file: str
    line: int
    text: str
    never_false: bool = _unwritten(False)


class ProbedLine(Line):
    """A `helper`'s line lies outside the target. `owner` is any edited function that holds it."""

    reached: bool
    owner: str | None = None
    helper: bool = _unwritten(False)


class ProbeRecord(BaseModel):
    """Of the `probes`, so many were `drifting`, and so many differed only where they were `flaky`.

    `unfinished` ones were too much for the original. `doubts` say what the probes left unseen, and
    `stray` is a difference on an input that the code was not meant for. `broken` are the pins
    that it fails, and `ran` the edited functions that its witnesses run.
    """

    stage: Literal["probe"] = "probe"
    candidate: str
    target: str
    probes: int = 0
    returned: int = 0
    drifting: int = 0
    flaky: int = 0
    unfinished: int = 0
    drifts: list[Drift] = []
    broken: list[int] = _unwritten([])
    ran: list[str] = _unwritten([])
    doubts: list[Doubt | str] = []
    stray: Drift | None = None
    lines: list[ProbedLine] = []
    review: Review | None = Field(default=None, exclude_if=lambda review: not review)
    seconds: float = 0
    processor_seconds: float = _unwritten(0)


class DossierRecord(BaseModel):
    """The end of the work, and how long this part of it took."""

    stage: Literal["dossier"] = "dossier"
    seconds: float


Record = SurveyRecord | PinRecord | PlantRecord | CandidateRecord | ProbeRecord | DossierRecord
# The engine writes entries of the same kind, with other stages.
_BY_STAGE = {model.model_fields["stage"].default: model for model in get_args(Record)}


class Records:
    """A run's records, by what each is about."""

    def __init__(self, ledger: Ledger) -> None:
        self.every: list[Record] = []
        self.survey: SurveyRecord | None = None
        self.pinned: dict[str, PinRecord] = {}
        self.planted: dict[str, PlantRecord] = {}
        self.candidates: dict[str, CandidateRecord] = {}
        self.probed: dict[tuple[str, str], ProbeRecord] = {}
        self._ledger = ledger
        for entry in ledger.entries(STAGE):
            try:
                if model := _BY_STAGE.get(str(entry.get("stage"))):
                    self._take(model.model_validate(entry))
            except ValidationError:
                raise InputError(
                    f"answers.jsonl: entry {entry.get('seq')}, of the {entry['stage']} stage, is "
                    "damaged. Restore the file from a copy, or run again."
                ) from None

    def add(self, record: Record) -> None:
        """Write a record."""
        self._ledger.append(STAGE, [record.model_dump()])
        self._take(record)

    def pins(self, target: str) -> list[Pin]:
        """Return a target's pins, with those that strengthened them."""
        records = (self.pinned.get(target), self.planted.get(target))
        return [pin for record in records if record for pin in record.pins]

    def _take(self, record: Record) -> None:
        self.every.append(record)
        match record:
            case SurveyRecord():
                self.survey, self.every = record, [record]
                self.pinned, self.planted, self.candidates, self.probed = {}, {}, {}, {}
            case PinRecord():
                self.pinned[record.target] = record
            case PlantRecord():
                self.planted[record.target] = record
            case CandidateRecord():
                self.candidates[record.candidate] = record
            case ProbeRecord():
                self.probed[record.candidate, record.target] = record
