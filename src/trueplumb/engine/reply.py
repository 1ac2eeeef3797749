"""A model's reply to one request, on its way to the ledger."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from trueplumb.models.protocol import Answers
from trueplumb.questions import Request


class Reply(NamedTuple):
    """A request's answers, and what the ledger is to say of how they came."""

    request: Request
    answers: Answers
    facts: Mapping[str, Any] = {}

    @property
    def by(self) -> str | None:
        """The name of the model that answered, if it said."""
        return self.facts.get("answered_by")

    @property
    def errors(self) -> list[str | None]:
        """The causes of the failures that are not the model's own last word."""
        return [answer.cause for answer in self.answers.values() if answer.failure == "error"]

    def stated(self) -> dict[str, Any]:
        """Return the answers as JSON holds them."""
        return {name: a.model_dump(exclude_defaults=True) for name, a in self.answers.items()}
