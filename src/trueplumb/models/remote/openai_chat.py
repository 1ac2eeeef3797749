"""OpenAI-compatible chat: OpenAI, Nebius, vLLM, llama.cpp, Ollama and their like."""

import re
from typing import Any

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import prompts
from trueplumb.models.answers import all_failed, dig, failed
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.models.remote.logprobs import answer_from_tokens
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.questions import Answer, Request

# OpenAI's own models. The newer ones refuse `max_tokens`, which alone Ollama obeys.
_OPENAIS = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt)")
_SHORTEST_CONTEXT = 500
_THINKING = re.compile(r"\s*(<|\[)(think|thought|reason|\|channel)", re.IGNORECASE)
_BY_LETTER = "Options were offered by letter, and read from the letters' log-probabilities."
_BY_TEXT = "The model wrote its answers as text, which comes with no probability."


class Chat(Service):
    """Asks one question a request, and reads log-probabilities or, with `read=text`, the text."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self.asked = spec.target
        vendor = "openai" if spec.provider == "openai" else None
        self.endpoint = vendor_endpoint(spec, "/chat/completions", vendor)
        self._by_text = spec.one_of("read", "logprobs", "text") == "text"
        self._top = spec.count("top", 20)
        self._most_tokens = spec.count("max_tokens", 1_024)
        self._openais = bool(_OPENAIS.match(self.asked)) or "//api.openai.com/" in self.endpoint.url
        note, most = (_BY_TEXT, None) if self._by_text else (_BY_LETTER, len(prompts.LETTER_PAIRS))
        self.card = ModelCard(
            title=spec.name,
            probability_kind="none" if self._by_text else "restricted_softmax",
            limits=Limits(questions=1, options=most, writes=True),
            notes=[note, *prompts.notes_on(material.questions)],
            details={"read": "text"} if self._by_text else {"read": "logprobs", "top": self._top},
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        (question,) = request.questions.values()
        by_text = self._by_text or question.type == "text"
        marks = None if by_text else prompts.letters(len(question.options))
        limit = "max_completion_tokens" if self._openais else "max_tokens"
        body = {
            "model": self.asked,
            "messages": prompts.conversation(request.state, question, marks),
            limit: self.output_tokens(request),
        }
        if by_text:
            # OpenAI's reasoning models refuse any temperature.
            return body if self._openais else body | {"temperature": 0}
        return body | {"temperature": 0, "logprobs": True, "top_logprobs": self._top}

    def output_tokens(self, request: Request) -> int:
        """Return the limit that the request sets: a token for each letter of a mark."""
        (question,) = request.questions.values()
        if self._by_text or question.type == "text":
            return self._most_tokens
        return 1 if len(question.options) <= len(prompts.LETTERS) else 2

    def answers(self, request: Request, reply: Any) -> Answers:
        """Read a reply. One to a prompt that the server cut short is no answer."""
        # Ollama cuts a prompt to its context without a word. No tokenizer has fewer tokens than
        # the text has words, and no context is shorter than this.
        words, tokens = len(prompts.as_text(request.state).split()), self.receipt(reply).tokens
        if tokens is not None and _SHORTEST_CONTEXT <= tokens.input < words:
            cause = f"the server read {tokens.input:,} tokens of a text of {words:,} words"
            return all_failed(request, "over_limit", cause)
        return super().answers(request, reply)

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        question, choice = request.questions[name], reply["choices"][0]
        refusal, ended = dig(choice, "message", "refusal"), choice.get("finish_reason")
        if ended == "error" or choice.get("error"):
            return failed("error", "the service failed while it answered")
        if refusal or ended == "content_filter":
            return failed("refused", str(refusal or "the vendor's filter stopped the answer"))
        if question.type == "text":
            return prompts.written(choice["message"]["content"] or "", cut=ended == "length")
        if self._by_text and ended == "length":
            return failed("over_limit", f"the reply was cut at max_tokens={self._most_tokens}")
        if self._by_text:
            return prompts.written_answer(question, choice["message"]["content"] or "")
        content = dig(choice, "logprobs", "content")
        if content == [] and not dig(choice, "message", "content"):
            return failed("off_label", "the reply is empty")
        if not dig(content, 0, "top_logprobs"):
            raise ModelUnavailableError(
                "the server answered without log-probabilities (`logprobs` is null or empty), so "
                "there is no probability to measure. Use a server and a model that give them, or "
                "add ,read=text to the model's name to measure its answers alone"
            )
        if _THINKING.match(str(dig(content, 0, "token"))):
            raise ModelUnavailableError(
                "the model thinks before it answers, so its first token is no answer. Turn its "
                "thinking off at the server, or add ,read=text to the model's name to measure its "
                "answers alone"
            )
        return answer_from_tokens(question, prompts.letters(len(question.options)), content)
