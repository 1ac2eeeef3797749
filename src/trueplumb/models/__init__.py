"""Models that can be asked questions. These names are what a plug-in needs."""

from trueplumb.models.protocol import Limits, ModelCard
from trueplumb.questions import Answer, Question, Request

__all__ = ["Answer", "Limits", "ModelCard", "Question", "Request"]
