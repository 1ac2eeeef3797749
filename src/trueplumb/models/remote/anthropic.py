"""Anthropic's messages route, which gives no log-probabilities."""

from typing import Any

from trueplumb.errors import UsageError
from trueplumb.models import prompts, thinking
from trueplumb.models.answers import dig, failed
from trueplumb.models.confidence.signal import WITHOUT_LOGPROBS, Signal
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.remote.chat import ChatService
from trueplumb.models.remote.extras import with_extras
from trueplumb.models.remote.service import vendor_endpoint
from trueplumb.questions import Answer, Failure, Request

_VERSION = "2026-10-21"
_THINKING = ("thinking", "redacted_thinking")
_STOPS: dict[str, Failure] = {
    "refusal": "refused",
    "max_tokens": "over_limit",
    "model_context_window_exceeded": "over_limit",
    "schema_enforcement_failed": "off_label",
}


class Messages(ChatService):
    """A schema holds the answer to the options. The route takes no temperature, and samples."""

    def __init__(self, spec: Spec, material: Material) -> None:
        if spec.options.get("read") in ("logprobs", "field"):
            raise UsageError(
                f"{spec.name}: Anthropic gives no log-probabilities. Instead, {WITHOUT_LOGPROBS}."
            )
        super().__init__(spec, material, Signal.of(spec, "text", "stated", "samples"))
        endpoint = vendor_endpoint(spec, "/v1/messages", "anthropic")
        self.endpoint = endpoint._replace(
            headers={"anthropic-version": _VERSION, **endpoint.headers}
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send at first."""
        (question,) = request.questions.values()
        messages = prompts.conversation(request.state, question, None, self.signal.closing)
        body = {"model": self.asked, "max_tokens": self.room(thinks=False), "messages": messages}
        if messages[0]["role"] == "system":
            body |= {"system": messages[0]["content"], "messages": messages[1:]}
        if question.type != "text":
            schema = self.signal.schema(question)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return with_extras(body, self.options)

    def revised_body(self, request: Request) -> Any:
        """Return the JSON, with room to think once the model has needed it."""
        return self.body(request) | {"max_tokens": self.output_tokens(request)}

    def output_tokens(self, _: Request) -> int:
        """Return the limit that the request sets."""
        return self.room(thinks=self.revision > 0)

    def revise(self, _: Request, revision: int, outcome: Any) -> str | None:
        """Give more room to a model whose thinking used it all."""
        thinks = dig(outcome, "content", 0, "type") in _THINKING
        cut = thinks and dig(outcome, "stop_reason") == "max_tokens"
        if revision or not cut or "max_tokens" in self.options:
            return None
        self.revision = 1
        return "it thinks before it answers, so it is given more room"

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        question = request.questions[name]
        stop = reply.get("stop_reason")
        cut = question.type == "text" and stop == "max_tokens"
        if stop in _STOPS and not cut:
            return failed(_STOPS[stop], f"it stopped for {stop}")
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        if question.type == "text":
            return prompts.written(text, cut=cut)
        answer = self.signal.answer(question, thinking.without_thinking(text))
        thought = answer.chosen and any(block["type"] in _THINKING for block in reply["content"])
        return answer.model_copy(update={"thought": bool(thought)})
