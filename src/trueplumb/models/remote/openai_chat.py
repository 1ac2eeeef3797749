"""OpenAI-compatible chat: OpenAI, Azure, OpenRouter, Nebius, vLLM, llama.cpp and Ollama."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from typing import Any, NamedTuple, Self

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import prompts, thinking
from trueplumb.models.answers import all_failed, dig, failed
from trueplumb.models.confidence.field import field_answer
from trueplumb.models.confidence.signal import WITHOUT_LOGPROBS, Signal
from trueplumb.models.confidence.tokens import from_offset, text_of
from trueplumb.models.protocol import Answers, Endpoint, Material, Spec
from trueplumb.models.providers import STRUCTURED
from trueplumb.models.remote.azure import azure_endpoint
from trueplumb.models.remote.chat import ChatService
from trueplumb.models.remote.dialects import FEW_TOKENS, SHORT_LIST, Dialect
from trueplumb.models.remote.extras import with_extras
from trueplumb.models.remote.logprobs import answer_from_tokens
from trueplumb.models.remote.service import vendor_endpoint
from trueplumb.questions import Answer, Question, Request

_SHORTEST_CONTEXT = 500
_BEFORE_A_LETTER = re.compile(r"[\s*`#(\[]*(?:(?:the |final )*answer(?: is)?\W*)?", re.IGNORECASE)
_GIVES_NONE = "This model always reasons, and so gives no log-probabilities."
_ASKED_NOT_TO_THINK = "The model was asked not to think before it answers."
_THINKING_FIELDS = {"reasoning_effort", "reasoning", "thinking", "chat_template_kwargs"}


class _Message(NamedTuple):
    """A reply's `text`, which may begin with reasoning, and any `reasoning` that came apart."""

    text: str
    reasoning: str
    tokens: list[Any]
    cut: bool

    @classmethod
    def of(cls, reply: Any) -> Self:
        choice = dig(reply, "choices", 0)
        text = dig(choice, "message", "content") or ""
        apart = dig(choice, "message", "reasoning_content") or dig(choice, "message", "reasoning")
        if isinstance(text, list):
            text = "".join(str(dig(part, "text")) for part in text if dig(part, "type") == "text")
        tokens = dig(choice, "logprobs", "content")
        tokens = tokens if isinstance(tokens, list) else []
        return cls(str(text), str(apart or ""), tokens, dig(choice, "finish_reason") == "length")

    @property
    def thought(self) -> bool:
        reasoning = self.text[: thinking.answer_start(self.text)]
        return bool((self.reasoning + re.sub(r"<[^>]*>", "", reasoning)).strip())

    @property
    def is_unfinished(self) -> bool:
        """Whether it ends before the model has done thinking."""
        start = thinking.answer_start(self.text)
        if start is None or not self.cut:
            return start is None
        return not (self.text[start:].strip() if start or self.reasoning else self.text)

    def answer_tokens(self) -> list[Any]:
        """Return the tokens from the answer on. Some servers list the reasoning's, and some not."""
        whole, said = text_of(self.tokens), thinking.without_thinking(self.text)
        start = thinking.answer_start(whole)
        if start is None or (self.thought and not start):
            # No mark ends the reasoning among the tokens, so the answer is the text that ends them.
            if not (ending := re.search(rf"{re.escape(said)}\s*(<[^>]*>\s*)*$", whole)):
                raise ValueError("its tokens do not end in its answer")
            start = ending.start()
        lead = _BEFORE_A_LETTER.match(whole, start)
        if not lead or lead.end() == len(whole):
            return from_offset(self.tokens, start)
        # A space before the letter stays in its token, whose rivals may have none.
        tokens = from_offset(self.tokens, start + len(lead[0].rstrip()))
        return list(dropwhile(lambda step: not step["token"].strip(), tokens))


class Chat(ChatService):
    """Asks one question a request. By default it reads the log-probabilities of a letter."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self.endpoint, extras = _endpoint(spec), with_extras({}, spec.options)
        at_openai = spec.provider == "azure" or "//api.openai.com/" in self.endpoint.url
        effort = extras.get("reasoning_effort") or dig(extras, "reasoning", "effort")
        first = Dialect.of(
            spec.options.get("model", spec.target), at_openai=at_openai, effort=effort
        )
        gives_none = first.thinks and not first.temperature and "top" not in spec.options
        usual = "stated" if gives_none else "logprobs"
        super().__init__(spec, material, Signal.of(spec, usual, "logprobs", "text", *STRUCTURED))
        self._may_switch = not _THINKING_FIELDS & extras.keys()
        self._dialects, self._answered = [first], -1
        if gives_none and "read" not in spec.options:
            self.card.notes.insert(0, _GIVES_NONE)
        if self.signal.read == "logprobs":
            self.card.limits = self.card.limits.model_copy(
                update={"options": len(prompts.LETTER_PAIRS)}
            )
        self._describe()

    def body(self, request: Request) -> Any:
        """Return the JSON to send at first."""
        return self._body(request, self._dialects[0])

    def revised_body(self, request: Request) -> Any:
        """Return the JSON as the server has shown that it takes it."""
        return self._body(request, self._dialects[-1])

    def output_tokens(self, request: Request) -> int:
        """Return the limit that the request sets."""
        return self._most_tokens(request, self._dialects[-1])

    def revise(self, request: Request, revision: int, outcome: Any) -> str | None:
        """Take up the first change that would alter the request, if its outcome suggests any."""
        sent, refused = self._dialects[revision], isinstance(outcome, str)
        works = self._answered >= revision
        if refused:
            changes = sent.after_refusal(outcome, works=works, is_revised=revision > 0)
        else:
            changes = self._after_reply(request, sent, _Message.of(outcome), works=works)
        body = self._body(request, sent)
        new = next((own for own in changes if self._body(request, own) != body), None)
        if new is None and refused and "logprob" in outcome.lower() and "logprobs" in body:
            mend = "Lower ,top=, or" if "top" in self.options else "To measure it without them,"
            raise ModelUnavailableError(
                f"it refuses to give log-probabilities ({outcome}). {mend} {WITHOUT_LOGPROBS}"
            )
        if new is None and not refused:
            self._answered = max(self._answered, revision)
        if new is not None and revision == self.revision:
            self._dialects.append(new)
            self.revision += 1
            self._describe()
        return None if new is None else new.change_from(sent)

    def answers(self, request: Request, reply: Any) -> Answers:
        """Read a reply. One to a prompt that the server cut short is no answer."""
        # Ollama cuts a prompt to its context without a word. No tokenizer has fewer tokens than
        # the text has words, and no context is shorter than this.
        words, tokens = len(prompts.as_text(request.state).split()), self.receipt(reply).tokens
        if tokens is not None and _SHORTEST_CONTEXT <= tokens.input < words:
            cause = f"the server read {tokens.input:,} tokens of a text of {words:,} words"
            return all_failed(request, "over_limit", cause)
        return super().answers(request, reply)

    def _read(self, request: Request) -> str:
        (question,) = request.questions.values()
        return "text" if question.type == "text" else self.signal.read

    def _top(self, dialect: Dialect) -> int:
        """Every token of a long reply comes with its list, so there that is kept short."""
        is_long = dialect.thinks or self.signal.read == "field"
        return self.count("top", min(dialect.top, SHORT_LIST) if is_long else dialect.top)

    def _most_tokens(self, request: Request, dialect: Dialect) -> int:
        (question,) = request.questions.values()
        if dialect.thinks or self._read(request) != "logprobs":
            return self.room(thinks=dialect.thinks)
        return max(len(prompts.letters(len(question.options))[0]), dialect.fewest_tokens)

    def _body(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        (question,), read = request.questions.values(), self._read(request)
        marks = prompts.letters(len(question.options)) if read == "logprobs" else None
        body: dict[str, Any] = {
            "model": self.asked,
            "messages": prompts.conversation(request.state, question, marks, self.signal.closing),
            dialect.limit: self._most_tokens(request, dialect),
        }
        # One of OpenAI's models writes text as it does by default, when it takes no temperature.
        if not (read == "text" and dialect.is_openais):
            body |= {"temperature": int(read == "samples")} if dialect.temperature else {}
            body |= dialect.switches if self._may_switch else {}
        if read in ("logprobs", "field"):
            body |= {"logprobs": True, "top_logprobs": self._top(dialect)}
        if read in STRUCTURED and dialect.schema:
            held = {"name": "answer", "strict": True, "schema": self.signal.schema(question)}
            body["response_format"] = {"type": "json_schema", "json_schema": held}
        return with_extras(body, self.options)

    def _after_reply(
        self, request: Request, sent: Dialect, message: _Message, *, works: bool
    ) -> Iterator[Dialect]:
        read = self._read(request)
        # One odd token from a model that has been answering is no sign of thinking.
        may_think = not works and message.cut and thinking.may_open_thinking(message.text)
        if message.is_unfinished or may_think:
            # A written reply has had room to think, so to stop that now would mix two models.
            if read == "logprobs" and not sent.thinks:
                yield sent.switched_off()
            yield replace(sent, thinks=True)
        elif read == "field" and message.text and not (message.tokens or works):
            # Some models give log-probabilities only where no schema holds the reply.
            yield replace(sent, schema=False)

    def _describe(self) -> None:
        dialect, notes = self._dialects[-1], self.card.notes
        if self.signal.read in ("logprobs", "field"):
            self.card.details |= {"top": self._top(dialect)}
        notes[:] = [note for note in notes if note != _ASKED_NOT_TO_THINK]
        if dialect.off and self._may_switch and not dialect.thinks and self.signal.read != "text":
            notes.append(_ASKED_NOT_TO_THINK)

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        question, choice = request.questions[name], reply["choices"][0]
        refusal, ended = dig(choice, "message", "refusal"), choice.get("finish_reason")
        if refusal or ended == "content_filter":
            return failed("refused", str(refusal or "the vendor's filter stopped the answer"))
        message = _Message.of(reply)
        if question.type == "text":
            return prompts.written(message.text, cut=message.cut)
        answer = self._option(question, message)
        return (
            answer.model_copy(update={"thought": True})
            if message.thought and answer.chosen
            else answer
        )

    def _option(self, question: Question, message: _Message) -> Answer:
        read, said = self.signal.read, thinking.without_thinking(message.text)
        # A letter is all that was wanted of a short reply, and a long one may be reasoning.
        is_whole = read == "logprobs" and (len(message.tokens) <= FEW_TOKENS or message.thought)
        if message.cut and (message.is_unfinished or not is_whole):
            return failed("over_limit", "the reply was cut short. Allow more with ,max_tokens=N")
        if not said and (message.is_unfinished or message.thought or not message.tokens):
            return failed("off_label", "the reply holds no answer")
        if read not in ("logprobs", "field"):
            return self.signal.answer(question, said)
        needed = "top_logprobs" if read == "logprobs" else "token"
        if not any(dig(token, needed) for token in message.tokens):
            raise ModelUnavailableError(
                "the server answered without log-probabilities (`logprobs` is null or empty). Use "
                f"a server and a model that give them, or {WITHOUT_LOGPROBS}"
            )
        if read == "logprobs":
            marks = prompts.letters(len(question.options))
            return answer_from_tokens(question, marks, message.answer_tokens())
        named = self.signal.answer(question, said)
        return field_answer(question, named.chosen, message.tokens) if named.chosen else named


def _endpoint(spec: Spec) -> Endpoint:
    if spec.provider == "azure":
        return azure_endpoint(spec)
    if spec.provider == "openrouter-chat":
        return vendor_endpoint(spec, "/api/v1/chat/completions", "openrouter")
    return vendor_endpoint(
        spec, "/chat/completions", "openai" if spec.provider == "openai" else None
    )
