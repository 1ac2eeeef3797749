"""Models that can be asked questions: their names and routes, their prompts and their answers.

The providers are in `remote` and `local`. The names here are what a plug-in needs.
"""

from trueplumb.models.protocol import Limits, ModelCard
from trueplumb.questions import Answer, Question, Request

__all__ = ["Answer", "Limits", "ModelCard", "Question", "Request"]
