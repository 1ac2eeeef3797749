"""Anthropic's messages route, which gives an answer and no probability."""

import json
from typing import Any

from trueplumb.models import prompts
from trueplumb.models.answers import failed, from_label
from trueplumb.models.protocol import Limits, Material, ModelCard, Spec
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.questions import Answer, Failure, Request

_VERSION = "2026-10-21"
_STOPS: dict[str, Failure] = {
    "refusal": "refused",
    "max_tokens": "over_limit",
    "model_context_window_exceeded": "over_limit",
    "schema_enforcement_failed": "off_label",
}


class Messages(Service):
    """Anthropic's route, which gives no probability. A schema holds the answer to the options."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self.asked = spec.target
        endpoint = vendor_endpoint(spec, "/v1/messages", "anthropic")
        self.endpoint = endpoint._replace(headers={"anthropic-version": _VERSION})
        self._most_tokens = spec.count("max_tokens", 1_024)
        self.card = ModelCard(
            title=spec.name,
            probability_kind="none",
            limits=Limits(questions=1, writes=True),
            notes=prompts.notes_on(material.questions),
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        (question,) = request.questions.values()
        schema = {
            "type": "object",
            "properties": {"answer": {"type": "string", "enum": list(prompts.names(question))}},
            "required": ["answer"],
            "additionalProperties": False,
        }
        messages = prompts.conversation(request.state, question)
        body = {"model": self.asked, "max_tokens": self._most_tokens, "messages": messages}
        if messages[0]["role"] == "system":
            body |= {"system": messages[0]["content"], "messages": messages[1:]}
        held = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        return body if question.type == "text" else body | held

    def output_tokens(self, _: Request) -> int:
        """Return the limit that the request sets."""
        return self._most_tokens

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        question = request.questions[name]
        stop = reply.get("stop_reason")
        cut = question.type == "text" and stop == "max_tokens"
        if stop in _STOPS and not cut:
            return failed(_STOPS[stop], f"it stopped for {stop}")
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        if question.type == "text":
            return prompts.written(text, cut=cut)
        try:
            return from_label(question, json.loads(text)["answer"])
        except (ValueError, LookupError, TypeError):
            # A compatible server may ignore the schema.
            return prompts.written_answer(question, text)
