"""What every chat service shares: one question a request, read in the way that the user chose."""

from collections.abc import Sequence

from trueplumb.models import prompts
from trueplumb.models.confidence.samples import agreed_answer
from trueplumb.models.confidence.signal import Signal
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.models.remote.service import Service
from trueplumb.questions import Request

_TO_WRITE, _TO_THINK = 1_024, 4_096


class ChatService(Service):
    """A model that writes. One that is sampled several times only chooses."""

    def __init__(self, spec: Spec, material: Material, signal: Signal) -> None:
        self.asked, self.options, self.count = spec.target, spec.options, spec.count
        self.signal, self.samples = signal, signal.samples
        self.card = ModelCard(
            title=spec.name,
            probability_kind=signal.kind,
            limits=Limits(questions=1, writes=signal.samples == 1),
            notes=[signal.note, *prompts.notes_on(material.questions)],
            details=signal.details,
        )
        self.room(thinks=False)

    def room(self, *, thinks: bool) -> int:
        """Return the most tokens of a written reply."""
        return self.count("max_tokens", _TO_THINK if thinks else _TO_WRITE)

    def combined(self, request: Request, parts: Sequence[Answers]) -> Answers:
        """Return the answer on which the most samples agree."""
        if self.samples == 1:
            return parts[0]
        asked = request.questions.items()
        return {name: agreed_answer(own, [part[name] for part in parts]) for name, own in asked}
