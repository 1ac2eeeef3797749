"""The details of the monitor's findings. Rows are numbered from 1, in the order of their coming."""

from typing import Literal

from trueplumb.evidence.findings import Details

Source = Literal["log", "sample"]
Gap = Literal["no_rows", "reused", "unsliced", "rising", "unknown_lately", "stale", "not_random"]


class Alarm(Details):
    """When an alarm came, about when the change began, and what the rows between them show.

    `rate` counts rows with no label as good.
    """

    row: int
    time: float | None
    source: Source
    began: int
    began_time: float | None
    earliest: int
    latest: int
    from_the_start: bool
    rows: int
    unlabelled: int
    rate: float


class Trail(Details):
    """A claim's share of bad rows in stretches of the watch, with unlabelled rows as good."""

    source: Source
    rows: list[float]
    rates: list[float]
    # The most that chance gives there, 19 times in 20, if the limit is just kept.
    chance: list[float]
    is_whole: bool


class ClaimDetails(Details):
    """One promise, on all the rows or on a slice. The figures are of rows `first` to `last`.

    `worst_lately` bounds the figure on the `lately` newest rows, from the side of its limit.
    """

    limit: float
    margin: float
    source: Source = "log"
    first: int = 0
    last: int = 0
    unlabelled: int = 0
    unusable: int = 0
    lately: int = 0
    worst_lately: float | None
    gaps: list[Gap]
    alarm: Alarm | None
    trail: Trail | None


class MonitorDetails(Details):
    """The first alarm, if any. `claim` is the place among the findings of the one that decides."""

    alarm_row: int | None
    change_row: int | None
    alarm_time: float | None
    change_time: float | None
    claim: int | None
    alarms: int
    claims: int
    margin: float


class ShiftDetails(Details):
    """How the newest rows differ from the first. `answer` is the one whose share moved most."""

    shifted: bool
    before: float
    after: float
    first_rows: int
    answer: str | None = None


class ModelsDetails(Details):
    """Each name of a model that the logs gave, with its first row."""

    shifted: bool
    first_rows: dict[str, int]


class Earlier(Details):
    """Another watch in the same folder."""

    name: str
    source: str | None
    began: str
    rows: int
    alarms: int


class Traffic(Details):
    """The mean probability and the share that is acted on, in stretches of the watch."""

    rows: list[float]
    confidence: list[float]
    automated: list[float] | None


class WatchDetails(Details):
    """The watch as a whole. `awaited` counts the newest rows, up to the last that has a label."""

    name: str
    source: str | None
    began: str
    latest: float | None
    added: int | None
    labelled: int
    to_label: int
    awaited: int
    random_labels: bool
    traffic: Traffic | None
    others: list[Earlier]
    notes: list[str]
