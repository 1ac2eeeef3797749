"""What a model is asked, and what it answers."""

from collections.abc import Collection
from typing import Literal, Self, get_args

from pydantic import BaseModel, JsonValue, model_validator

QuestionType = Literal["choice", "noul", "score"]
# Rows store a kind by its position, so a new one goes last.
ProbabilityKind = Literal[
    "calibrated_claim",
    "restricted_softmax",
    "none",
    "stated_confidence",
    "sample_agreement",
    "field_probability",
]
# Only an "error" is always asked again. The others are the model's own last word.
Failure = Literal["refused", "abstained", "over_limit", "off_label", "unreadable", "error"]

QUESTION_TYPES: tuple[QuestionType, ...] = get_args(QuestionType)
PROBABILITY_KINDS: tuple[ProbabilityKind, ...] = get_args(ProbabilityKind)


class Question(BaseModel, frozen=True, defer_build=True):
    """One choice, yes/no (`noul`) or ordered-level (`score`) question.

    The options of a yes/no question are no, then yes; those of a score run from lowest to highest.
    `descriptions` follows `options`. A `text` question has none, and asks for a written reply.
    """

    type: QuestionType | Literal["text"]
    instructions: str | None = None
    options: tuple[str, ...]
    descriptions: tuple[str | None, ...]

    @model_validator(mode="after")
    def _offers_a_choice(self) -> Self:
        count = len(self.options)
        if (count < 2 and self.type != "text") or count != len(self.descriptions):
            raise ValueError("a question needs two or more options, each with its description")
        return self


WRITE = Question.model_construct(type="text", options=(), descriptions=())


class Request(BaseModel, frozen=True, defer_build=True):
    """A state and the questions about it, for one model. It never holds a gold label.

    Requests that differ in `repeat` alone are each sent, and cached apart. A local model gets
    those of one `batch` together, so that its time can be told by kind of request. An error in
    one that `may_fail` is no sign that the model is down.
    """

    id: str
    model: str
    state: JsonValue
    questions: dict[str, Question]
    repeat: int = 0
    batch: str = ""
    may_fail: bool = False

    def only(self, names: Collection[str], model: str | None = None) -> Self:
        """Return the request with these of its questions, perhaps for another model."""
        if len(names) == len(self.questions) and model in (None, self.model):
            return self
        questions = {name: own for name, own in self.questions.items() if name in names}
        return self.model_copy(update={"model": model or self.model, "questions": questions})


class Answer(BaseModel, frozen=True, allow_inf_nan=False, defer_build=True):
    """A model's answer to one question or, with `failure` and its `cause`, the lack of one.

    `probabilities` follows the question's options, as the model stated them; one that is not known
    is None. `partial` says that they are no whole distribution, and so are never renormalised.
    `confidence` is a vendor's ranking signal. Of a language model, `covered` is the share of its
    next token that went to the options, and `slack` is how far options that were not seen could
    raise the probability of the answer. `text` is the reply to a `text` question. A model that
    `thought` wrote reasoning before it answered.
    """

    chosen: str | None = None
    probabilities: tuple[float | None, ...] | None = None
    partial: bool = False
    confidence: float | None = None
    covered: float | None = None
    slack: float | None = None
    text: str | None = None
    truncated: bool = False
    thought: bool = False
    failure: Failure | None = None
    cause: str | None = None


class Example(BaseModel, frozen=True, defer_build=True):
    """A labelled row that a model may learn from."""

    state: JsonValue
    question: Question
    gold: str
