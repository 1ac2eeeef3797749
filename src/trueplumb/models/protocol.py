"""What every model offers: a state and typed questions in, a distribution per question out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field, PositiveInt

from trueplumb.errors import UsageError
from trueplumb.phrases import quoted
from trueplumb.questions import Answer, Example, ProbabilityKind, Question, Request

Say = Callable[[str], None]
# A request's answers, by the names of its questions.
Answers = dict[str, Answer]
# Each file's digest by its name; None for one that changes as the model works, such as its log.
Files = Mapping[str, str | None]


class Limits(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """The most that a model takes; None where no limit is known.

    A question with more `options` or `levels` is not sent, and counts as over the limit. A request
    with more `questions` is split. `batch` is the most requests in one call of `answer`. Length
    in `tokens` is for the model itself to enforce, since only it can count them. One that
    `writes` takes `text` questions too.
    """

    options: PositiveInt | None = None
    levels: PositiveInt | None = None
    questions: PositiveInt | None = None
    tokens: PositiveInt | None = None
    batch: PositiveInt = 1
    writes: bool = False

    def passed_by(self, question: Question) -> str | None:
        """Say which limit a question is over, if any."""
        if question.type == "text":
            return None if self.writes else "this model only chooses, and writes no text"
        most = self.levels if question.type == "score" and self.levels else self.options
        if most is None or len(question.options) <= most:
            return None
        what = "levels" if question.type == "score" else "options"
        return f"the question has {len(question.options):,} {what}, and the limit is {most:,}"


class Origin(NamedTuple):
    """A service's address and the name that it is `asked` by, or a checkpoint's revision."""

    endpoint: str | None = None
    local: bool = True
    asked: str | None = None
    revision: str | None = None


class ModelCard(BaseModel, defer_build=True):
    """What a report says about a model. `notes` are shown in every report.

    `version` must change whenever the answers could. A model that has one is cached, and a run is
    not resumed with another. One that is `text_only` is never shown the question or its options.
    """

    title: str
    probability_kind: ProbabilityKind | None = None
    limits: Limits = Field(default_factory=Limits)
    version: str | None = None
    text_only: bool = False
    notes: list[str] = []
    details: dict[str, Any] = {}

    @property
    def origin(self) -> Origin:
        """What its `details` say of where it is."""
        return Origin(**{key: self.details[key] for key in Origin._fields if key in self.details})


class Model(NamedTuple):
    """A model that is ready in this process. `answer` keeps the order of the requests.

    `new_files` gives what has been learned of its own files since it was last called.
    """

    card: ModelCard
    answer: Callable[[Sequence[Request]], list[Answers]]
    new_files: Callable[[], Files] = dict

    @classmethod
    def one_by_one(cls, card: ModelCard, one: Callable[[Request, str, Question], Answer]) -> Self:
        """Return a model that answers each question apart, given its request and its name."""
        return cls(card, lambda rs: [{n: one(r, n, q) for n, q in r.questions.items()} for r in rs])


class Endpoint(NamedTuple):
    """Where requests go. It holds the names of keys, as `${NAME}` or `key_env`, and never a key.

    `vendor` is the provider's name in genai-prices, and `price` one that a service file states.
    `withheld` is a key that belongs to another address. Where .env chose the address, only
    `dotenv_keys` go to it, and none of the environment's. The key goes as a bearer token, or bare
    under `key_header`. A deployment is `priced_as` the model that it serves.
    """

    url: str
    key_env: str | None = None
    key_needed: bool = False
    headers: Mapping[str, str] = {}
    vendor: str | None = None
    price: Mapping[str, Any] | None = None
    timeout: float = 600.0
    retries: int = 3
    withheld: str | None = None
    dotenv_keys: bool = False
    key_header: str | None = None
    priced_as: str | None = None


class Spec(BaseModel, defer_build=True):
    """A model as the user named it, with its `,key=value` options and any file's content."""

    name: str
    provider: str
    target: str = ""
    options: dict[str, str] = {}
    file: dict[str, Any] = {}

    def one_of(self, key: str, *allowed: str) -> str:
        """Return an option that has a few values, of which the first is the default."""
        if (value := self.options.get(key, allowed[0])) not in allowed:
            raise UsageError(f"{self.name}: {key} is {quoted(value)}. Use {' or '.join(allowed)}.")
        return value

    def count(self, key: str, default: int) -> int:
        """Return an option that is a whole number."""
        value = self.options.get(key, str(default))
        if not (value.isascii() and value.isdigit() and len(value) < 10 and int(value) > 0):
            raise UsageError(f"{self.name}: {key} is {quoted(value)}. Give a whole number above 0.")
        return int(value)

    def number(self, key: str, default: float, least: float, most: float) -> float:
        """Return an option that is a number within limits."""
        with suppress(ValueError):
            if least <= (value := float(self.options.get(key, default))) <= most:
                return value
        stated = quoted(self.options[key])
        raise UsageError(f"{self.name}: {key} is {stated}. Give {least:g} to {most:g}.")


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
