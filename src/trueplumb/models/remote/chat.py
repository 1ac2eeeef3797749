"""Chat services: OpenAI, Nebius, vLLM, llama.cpp, Ollama and their like, and Anthropic.

An option that is not among a reply's top tokens has an unknown probability: at most that of the
last entry, and at most what the list leaves over. Such options get all the room that they could
have, so the answer's probability is the least that it can be, and `slack` is how much more.
"""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import prompts
from trueplumb.models.answers import all_failed, dig, failed, from_label, number
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.phrases import quoted
from trueplumb.questions import Answer, Failure, Question, Request

# OpenAI's own models. The newer ones refuse `max_tokens`, which alone Ollama obeys.
_OPENAIS = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt)")
_SHORTEST_CONTEXT = 500
_THINKING = re.compile(r"\s*(<|\[)(think|thought|reason|\|channel)", re.IGNORECASE)
_BY_LETTER = "Options were offered by letter, and read from the letters' log-probabilities."
_BY_TEXT = "The model wrote its answers as text, which comes with no probability."
# OpenAI writes -9999 for a token whose probability it does not give.
_SENTINEL = -9_000.0
_ANTHROPIC_VERSION = "2026-10-21"
_ANTHROPIC_STOPS: dict[str, Failure] = {
    "refusal": "refused",
    "max_tokens": "over_limit",
    "model_context_window_exceeded": "over_limit",
    "schema_enforcement_failed": "off_label",
}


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
        return _answer_from_tokens(question, prompts.letters(len(question.options)), content)


def _answer_from_tokens(question: Question, marks: Sequence[str], content: Sequence[Any]) -> Answer:
    """Read the options' marks. One that took two tokens is followed along the generated path."""
    known: dict[str, float] = {}
    written, reach = "", 1.0
    covered = chosen = None
    for step in content:
        listed = _listed(step)
        live = [mark for mark in marks if mark.startswith(written)]
        pieces = {
            mark[len(written) : end] for mark in live for end in (len(written) + 1, len(mark))
        }
        mass: dict[str, float] = {}
        for token, probability in listed.items():
            if (piece := token if written else token.strip()) in pieces:
                mass[piece] = mass.get(piece, 0.0) + probability
        seen = sum(mass.values())
        if not seen:
            break
        unseen = sum(written + p in live and p not in mass and p[0] not in mass for p in pieces)
        room = min(unseen * min(listed.values()), max(1 - sum(listed.values()), 0.0))
        covered = min(seen, 1.0) if covered is None else covered
        for piece, probability in mass.items():
            if written + piece in live:
                mark = written + piece
                known[mark] = known.get(mark, 0.0) + reach * probability / (seen + room)
        piece = step["token"] if written else step["token"].strip()
        if piece not in mass:
            break
        if written + piece in live:
            chosen = written + piece
            break
        written, reach = written + piece, reach * mass[piece] / (seen + room)
    if not known:
        said = "".join(step["token"] for step in content)
        return failed(
            "off_label", f"it wrote {quoted(said)}, and no option was among its top tokens"
        )
    chosen = chosen or max(known, key=known.__getitem__)
    partial = len(known) < len(marks) or sum(known.values()) < 1 - 1e-6
    return Answer(
        chosen=question.options[marks.index(chosen)],
        probabilities=tuple(known.get(mark) for mark in marks),
        partial=partial,
        covered=covered,
        slack=known[chosen] / sum(known.values()) - known[chosen] if partial else None,
    )


def _listed(step: Any) -> dict[str, float]:
    """Return each listed token's probability, with the generated one even if it is not listed."""
    listed: dict[str, float] = {}
    top = list(step["top_logprobs"])
    for entry in top if any(own["token"] == step["token"] for own in top) else (step, *top):
        if entry["logprob"] is None or entry["logprob"] <= _SENTINEL:
            continue
        if (logprob := number(entry["logprob"])) is None or logprob > 1e-3:
            raise ValueError(f"{quoted(entry['logprob'])} is not a log-probability")
        # Different tokens can print alike.
        listed[entry["token"]] = listed.get(entry["token"], 0.0) + math.exp(min(logprob, 0.0))
    if sum(listed.values()) > 1.01:
        raise ValueError(f"the top tokens' probabilities add up to {sum(listed.values()):.4g}")
    return listed


class Messages(Service):
    """Anthropic's route, which gives no probability. A schema holds the answer to the options."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self.asked = spec.target
        endpoint = vendor_endpoint(spec, "/v1/messages", "anthropic")
        self.endpoint = endpoint._replace(headers={"anthropic-version": _ANTHROPIC_VERSION})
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
        if stop in _ANTHROPIC_STOPS and not cut:
            return failed(_ANTHROPIC_STOPS[stop], f"it stopped for {stop}")
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        if question.type == "text":
            return prompts.written(text, cut=cut)
        try:
            return from_label(question, json.loads(text)["answer"])
        except (ValueError, LookupError, TypeError):
            # A compatible server may ignore the schema.
            return prompts.written_answer(question, text)
