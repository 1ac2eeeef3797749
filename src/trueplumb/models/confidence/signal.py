"""The ways in which a chat model is read, with what each asks for and what its number is."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from trueplumb.errors import UsageError
from trueplumb.models import prompts
from trueplumb.models.confidence.replies import named_answer, stated_answer
from trueplumb.models.protocol import Spec
from trueplumb.models.providers import STRUCTURED
from trueplumb.questions import Answer, ProbabilityKind, Question

WITHOUT_LOGPROBS = (
    "add ,read=stated to the model's name for the confidence that it states, ,read=samples for the "
    "agreement of several samples, or ,read=text to measure its answers alone"
)

_USUAL_SAMPLES, _MOST_SAMPLES = 5, 100
_KINDS: dict[str, ProbabilityKind] = {
    "text": "none",
    "stated": "stated_confidence",
    "samples": "sample_agreement",
    "field": "field_probability",
}
_BY_LETTER = "Options were offered by letter, and read from the letters' log-probabilities."
_NOTES = {
    "text": "The model wrote its answers as text, which comes with no probability. Add "
    ",read=stated or ,read=samples to its name to get one.",
    "stated": "The probability is the confidence that the model wrote beside its answer.",
    "field": "The probability is that of the tokens of the answer's field in a JSON reply.",
}
_SHOWN = {
    "reason": '"<your reasoning, in brief>"',
    "answer": '"<the name of one option>"',
    "confidence": "<the probability that your answer is right, from 0 to 1>",
}


class Signal(NamedTuple):
    """How one model is `read`. One that `explains` writes a reason before its answer."""

    read: str
    samples: int = 1
    explains: bool = False

    @classmethod
    def of(cls, spec: Spec, *ways: str) -> Self:
        """Return the way that a model's options choose, of these. The first is the default."""
        read = spec.one_of("read", *dict.fromkeys(ways))
        samples = spec.count("samples", _USUAL_SAMPLES) if read == "samples" else 1
        if read == "samples" and not 2 <= samples <= _MOST_SAMPLES:
            raise UsageError(f"{spec.name}: samples is {samples}. Give 2 to {_MOST_SAMPLES}.")
        return cls(read, samples, spec.one_of("explain", "no", "yes") == "yes")

    @property
    def kind(self) -> ProbabilityKind:
        """The kind of probability that it gives."""
        return _KINDS.get(self.read, "restricted_softmax")

    @property
    def note(self) -> str:
        """What every report says of it."""
        if self.read != "samples":
            return _NOTES.get(self.read, _BY_LETTER)
        k = self.samples
        split = sum(math.comb(k, yes) * max(yes, k - yes) for yes in range(k + 1)) / 2**k / k
        return (
            f"The probability is the share of {k} samples that gave the answer. That is coarse, "
            "and can alone fail a calibrated model: one that is split evenly between two options "
            f"shows {split:.2f} on average, not 0.50."
        )

    @property
    def details(self) -> dict[str, Any]:
        """What a model's card keeps of it."""
        return {"read": self.read} | ({"samples": self.samples} if self.samples > 1 else {})

    @property
    def closing(self) -> str | None:
        """The last sentence of a prompt, if it asks for a JSON object."""
        if self.read not in STRUCTURED:
            return None
        shown = ", ".join(f'"{field}": {_SHOWN[field]}' for field in self._keys)
        return f"Reply with one JSON object, and nothing else: {{{shown}}}"

    def schema(self, question: Question) -> dict[str, Any]:
        """Return the JSON schema of a reply."""
        types: Mapping[str, Any] = {
            "reason": {"type": "string"},
            "answer": {"type": "string", "enum": list(prompts.names(question))},
            "confidence": {"type": "number"},
        }
        return {
            "type": "object",
            "properties": {field: types[field] for field in self._keys},
            "required": self._keys,
            "additionalProperties": False,
        }

    def answer(self, question: Question, text: str) -> Answer:
        """Read a written reply, whose reasoning has been taken off."""
        return (stated_answer if self.read == "stated" else named_answer)(question, text)

    @property
    def _keys(self) -> list[str]:
        wanted = {"reason": self.explains, "answer": True, "confidence": self.read == "stated"}
        return [field for field in wanted if wanted[field]]
