"""What a request may ask for. It names files by their uploads' ids, and never by a path."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from trueplumb.predictions.hints import Scale
from trueplumb.web.uploads import ID_PATTERN

FileId = Annotated[str, Field(pattern=ID_PATTERN)]
InstrumentName = Literal["calibration", "stress", "identity", "judge", "refactor"]
_MOST_SECONDS, _MOST_ITEMS = 600, 1_000_000


class _Body(BaseModel):
    # With a limit on its length, a string is also checked to be Unicode.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=2**20)


class Consent(_Body):
    """Paid work needs a ceiling, or `yes`."""

    max_cost_usd: float | None = None
    yes: bool = False


class Decisions(_Body):
    """A cut to guarantee, and a cascade to price."""

    max_error: float | None = None
    escalation_cost: float | None = None
    error_cost: float | None = None


class _Asked(Consent):
    """With no `group`, repeated ids and texts make groups, unless there is `no_group`."""

    group: str | None = None
    no_group: bool = False
    model: str | None = None
    limit: Annotated[int, Field(ge=1, le=_MOST_ITEMS)] | None = None
    tolerance: float | None = None
    sheet: str | None = None


class _Labelled(_Asked):
    """`labels` is a file of the true labels. With it, `gold` names one of that file's columns."""

    labels: FileId | None = None
    question: FileId | None = None
    examples: FileId | None = None
    gold: str | None = None
    text: str | None = None
    classes: list[str] = []
    ordered: bool = False


class Calibration(_Labelled, Decisions):
    """The fields are named for the flags of `trueplumb calibration`."""

    instrument: Literal["calibration"]
    file: FileId
    probability: list[str] = []
    predicted: str | None = None
    correct: str | None = None
    positive: str | None = None
    scale: Scale | None = None
    by: list[str] = []


class Stress(_Labelled):
    """A file, or a generated `task`."""

    instrument: Literal["stress"]
    file: FileId | None = None
    task: str | None = None
    suite: list[str] = []


class Identity(_Body):
    """`against` is a fitted model, an earlier archive, or several archives to fit one on."""

    instrument: Literal["identity"]
    file: FileId
    against: list[FileId] = []
    route: str | None = None
    window: str | None = None
    task: str | None = None
    response: str | None = None
    item: str | None = None
    group: str | None = None
    sheet: str | None = None


class Judge(_Asked):
    """The checks are a shipped `pack`, a file of `checks`, or both. Files of `labels` add up."""

    instrument: Literal["judge"]
    file: FileId
    pack: str | None = None
    checks: FileId | None = None
    labels: FileId | list[FileId] | None = None
    gold: str | None = None
    failed: str | None = None
    assistant: str | None = None


class Refactor(_Body):
    """Two versions of some code."""

    instrument: Literal["refactor"]
    before: str
    after: str
    seconds: Annotated[float, Field(gt=0, le=_MOST_SECONDS)] | None = None


class Demo(_Body):
    """An instrument's demo."""

    demo: InstrumentName


class Pair(_Body):
    """Two runs to compare on the rows that they share. With no `tolerance`, their own is used."""

    compare: tuple[str, str]
    tolerance: float | None = None


class Resume(_Body):
    """A run to go on with."""

    resume: str
    consent: Consent


class Revise(_Body):
    """A finished run, to be measured again as a new one."""

    revise: str
    decisions: Decisions


FileOrder = Calibration | Stress | Identity | Judge
Order = FileOrder | Refactor
Work = Order | Demo | Pair | Resume | Revise
