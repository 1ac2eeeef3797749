"""Two baselines that never read the text: the commonest label, and a guess."""

import hashlib
from collections import Counter

from trueplumb.models.prompts import in_a_note
from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request


def majority(_: Spec, material: Material, __: Say) -> Model:
    """State how often each option is the true label: among the examples, or else the rows."""
    taught = Counter(example.gold for example in material.examples)
    own = Counter((name, gold) for (_, name), gold in material.truth.items())

    def answer(_: Request, name: str, question: Question) -> Answer:
        counts = [taught[option] if taught else own[name, option] for option in question.options]
        counts = counts if any(counts) else [1] * len(counts)
        total, chosen = sum(counts), question.options[counts.index(max(counts))]
        return Answer(chosen=chosen, probabilities=tuple(count / total for count in counts))

    card = ModelCard(title="the majority baseline", limits=Limits(batch=512))
    if not taught:
        card.notes.append(
            "The majority baseline counts the measured rows' own labels, which flatters its "
            f"calibration. Give {in_a_note('examples')} for it to count instead."
        )
    return Model.one_by_one(card, answer)


def guess(_: Spec, material: Material, __: Say) -> Model:
    """Give every option the same probability, and pick one by the seed and the request."""

    def answer(request: Request, name: str, question: Question) -> Answer:
        digest = hashlib.sha256(repr((material.seed, request.id, name)).encode()).digest()
        count = len(question.options)
        chosen = question.options[int.from_bytes(digest) % count]
        return Answer(chosen=chosen, probabilities=(1 / count,) * count)

    card = ModelCard(
        title="the random baseline", limits=Limits(batch=512), details={"seed": material.seed}
    )
    return Model.one_by_one(card, answer)
