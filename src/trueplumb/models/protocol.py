"""What every model offers: a state and typed questions in, a distribution per question out.

A `Model` answers in this process. A `Service` only writes requests and reads replies, so that the
engine can price, send, retry and cache them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, PositiveInt

from trueplumb.questions import Answer, Example, ProbabilityKind, Question, Request

Say = Callable[[str], None]


class Limits(BaseModel):
    """The most that a model takes; None where no limit is known.

    A question with more `options` or `levels` is not sent, and counts as over the limit. A request
    with more `questions` is split. `batch` is the most requests in one call of `answer`. Length
    in `tokens` is for the model itself to enforce, since only it can count them. One that
    `writes` takes `text` questions too.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    options: PositiveInt | None = None
    levels: PositiveInt | None = None
    questions: PositiveInt | None = None
    tokens: PositiveInt | None = None
    batch: PositiveInt = 1
    writes: bool = False


def limit_passed(limits: Limits, question: Question) -> str | None:
    """Say which limit a question is over, if any."""
    if question.type == "text":
        return None if limits.writes else "this model only chooses, and writes no text"
    most = limits.levels if question.type == "score" and limits.levels else limits.options
    if most is None or len(question.options) <= most:
        return None
    what = "levels" if question.type == "score" else "options"
    return f"the question has {len(question.options):,} {what}, and the limit is {most:,}"


class ModelCard(BaseModel):
    """What a report says about a model. `notes` are shown in every report.

    `version` must change whenever the answers could. A model that has one is cached, and a run is
    not resumed with another. One that is `text_only` is never shown the question or its options.
    """

    title: str
    probability_kind: ProbabilityKind | None = None
    limits: Limits = Limits()
    version: str | None = None
    text_only: bool = False
    notes: list[str] = []
    details: dict[str, Any] = {}


class Model(Protocol):
    """A model that is ready to answer in this process."""

    @property
    def card(self) -> ModelCard:
        """What to record about this model."""

    def answer(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        """Return each request's answers by question name, in the order of the requests."""


class Endpoint(NamedTuple):
    """Where requests go. It holds the names of keys, as `${NAME}` or `key_env`, and never a key.

    `vendor` is the provider's name in genai-prices, and `price` one that a service file states.
    `withheld` is a key that belongs to another address. Where .env chose the address, only
    `dotenv_keys` go to it, and none of the environment's.
    """

    url: str
    key_env: str | None = None
    key_needed: bool = False
    headers: Mapping[str, str] = {}
    vendor: str | None = None
    price: Mapping[str, Any] | None = None
    timeout: float = 60.0
    retries: int = 3
    withheld: str | None = None
    dotenv_keys: bool = False


class Tokens(NamedTuple):
    """A reply's token counts. `input` includes those read from and written to a vendor's cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Receipt(NamedTuple):
    """What a reply says about itself: who answered, its id, its tokens, and what was billed."""

    model: str | None = None
    id: str | None = None
    tokens: Tokens | None = None
    usd: float | None = None


class Service(Protocol):
    """A model behind an HTTP endpoint. `asked` is the name that it goes by there."""

    card: ModelCard
    endpoint: Endpoint
    asked: str

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""

    def output_tokens(self, request: Request) -> int:
        """Return the most tokens that the reply can be billed for."""

    def answers(self, request: Request, reply: Any) -> dict[str, Answer]:
        """Read a reply. One that shows that no request can succeed raises ModelUnavailableError."""

    def receipt(self, reply: Any) -> Receipt:
        """Read what a reply says about itself."""


class Spec(BaseModel):
    """A model as the user named it, with the content of any file that describes it."""

    name: str
    provider: str
    target: str = ""
    options: dict[str, str] = {}
    file: dict[str, Any] = {}


@dataclass(frozen=True)
class Material:
    """What a model may know before it is asked.

    `truth` holds the true labels by request and question. Only the mock and the majority baseline
    are given it.
    """

    questions: Sequence[Question] = ()
    examples: Sequence[Example] = ()
    truth: Mapping[tuple[str, str], str] = field(default_factory=dict)
    seed: int = 0
