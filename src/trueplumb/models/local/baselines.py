"""Two baselines that never read the text: the commonest label, and a guess."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request

_LIMITS = Limits(batch=512)


class Majority:
    """States how often each option is the true label: among the examples, or else the rows."""

    def __init__(self, material: Material) -> None:
        taught = [example.gold for example in material.examples]
        self._taught = Counter(taught)
        self._own = Counter((name, gold) for (_, name), gold in material.truth.items())
        own_rows = (
            "The majority baseline counts the measured rows' own labels, which flatters its "
            "calibration. Give --examples FILE for it to count instead."
        )
        self.card = ModelCard(
            title="the majority baseline", limits=_LIMITS, notes=[] if taught else [own_rows]
        )

    def answer(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        """Give every state the same answer."""
        return [{name: self._answer(name, q) for name, q in r.questions.items()} for r in requests]

    def _answer(self, name: str, question: Question) -> Answer:
        counts = [self._taught[o] if self._taught else self._own[name, o] for o in question.options]
        counts = counts if any(counts) else [1] * len(counts)
        total, chosen = sum(counts), question.options[counts.index(max(counts))]
        return Answer(chosen=chosen, probabilities=tuple(count / total for count in counts))


class Guess:
    """Gives every option the same probability, and picks one by the seed."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.card = ModelCard(title="the random baseline", limits=_LIMITS, details={"seed": seed})

    def answer(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        """Guess for each request apart, so that batching does not matter."""
        return [{n: self._guess(r.id, n, q) for n, q in r.questions.items()} for r in requests]

    def _guess(self, request: str, name: str, question: Question) -> Answer:
        drawn = int.from_bytes(hashlib.sha256(repr((self._seed, request, name)).encode()).digest())
        count = len(question.options)
        return Answer(chosen=question.options[drawn % count], probabilities=(1 / count,) * count)


def open_model(spec: Spec, material: Material, _: Say) -> Model:
    """Return the baseline that is named."""
    return Majority(material) if spec.provider == "majority" else Guess(material.seed)
