"""The details of identity's findings."""

from trueplumb.evidence.findings import Details
from trueplumb.identity.archives.rows import Origin
from trueplumb.identity.rulings.ruling import Ruling


class ModelDetails(Details):
    """What a model is, and what it was made from."""

    id: str
    version: int
    method: int
    routes: list[str]
    sources: list[Origin]


class SeparationDetails(Details):
    """A task's routes, and the notes that its fit left in the model."""

    notes: list[str]
    routes: list[str] = []


class PairDetails(Details):
    """Whether two routes differ, and the smallest detectable swap each way in so many rows."""

    distinct: bool
    least_shares: list[float | None]
    far: float
    rows: int


class CurveDetails(Details):
    """The rates of misses, by false-alarm rate and then by swapped share."""

    fars: list[float]
    swaps: list[float]
    mean: list[list[float]]
    worst: list[list[float]]


class IdentityDetails(Details):
    """A ruling. `remarks` are the notes that were frozen with its scores, and begin its `notes`.

    `new` is the share of the items that are of new kinds, and `unknown` all that no bound covers.
    `nearest` is the rival that the responses lean to most, whether or not it explains them.
    `matched` says that the prompts differ, and that only like ones were compared.
    """

    ruling_id: str
    ruling: Ruling
    archive: str
    far: float
    least_share: float | None
    substitute: str | None
    notes: list[str] = []
    remarks: list[str] = []
    unit: str = "line"
    is_copy: bool = False
    new: float = 0
    new_kinds: list[str] = []
    unknown: float = 0
    clusters: int = 0
    most_asked: int = 0
    nearest: str | None = None
    matched: bool = False


class SignDetails(Details):
    """A test. `now` and `before` are the rates of repeats, and `by_prompts` is of the topics."""

    name: str = ""
    fires: bool = False
    allowed: float = 0
    now: float = 0
    before: float = 0
    by_prompts: bool = False


class RivalDetails(Details):
    """How like a rival's are the archive, the route's reference and the rival's, in that order."""

    t: float
    least_share: float | None
    looks_like: dict[str, float]
    edges: list[float]
    histograms: list[list[float]]


class FailureDetails(Details):
    """The failed requests. `most_failed` is their share of items or of requests, if larger."""

    empty: int
    errors: int
    most_failed: float = 0
    error_example: str | None = None
    first_failure: int | None = None


class Suspect(Details):
    """A row, and the share of the route's reference that looks as foreign."""

    line: int
    item: str
    like: str | None
    log_odds: float
    in_reference: float
    excerpt: str


class SuspectDetails(Details):
    """The rows that look least like the route."""

    rows: list[Suspect]
    unit: str


class Stretch(Details):
    """Rows around one time, and the share of them that look foreign."""

    time: float
    rows: int
    foreign: float


class OnsetDetails(Details):
    """When a change began, and ended if it did. `untimed` is the share of rows that is left out."""

    start: str
    earliest: str
    latest: str
    end: str | None
    from_the_first_row: bool
    first: float
    last: float
    stretches: list[Stretch]
    untimed: float = 0
