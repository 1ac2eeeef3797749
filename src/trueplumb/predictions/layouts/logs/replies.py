"""Replies in OpenAI's forms (chat, legacy completions, Responses), alone or in a batch's output."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import name_key
from trueplumb.files.paths import getter
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import tokens
from trueplumb.predictions.layouts.logs.log import (
    CONFIDENCE,
    FAULT,
    MODEL,
    NO_ANSWER,
    PREDICTED,
    TOKENS,
    Columns,
    Log,
    Record,
    Request,
    Source,
    failed,
)
from trueplumb.predictions.layouts.logs.nested import PlainFields
from trueplumb.spelling import named

_DEEPEST = 6
_REFUSED = "the model refused to answer\nAsk it again."
_CALLED = "the reply is a call to a tool, and no answer\nAsk for a text or a structured reply."


class Replies(Log):
    """The reply may lie anywhere in a record, beside the user's own fields."""

    tool = "OpenAI's replies"
    fields = (PREDICTED, CONFIDENCE, TOKENS, MODEL, FAULT)

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        records, hints = source.first.records, request.hints
        self.reply_in: Callable[[Record], Any] = lambda _: None
        self.plain = PlainFields(source, keeps_scores=False)
        self.ways, self.several, self.all_single = Counter[str](), False, True
        # The words that every row lists, until one differs; and whether any row lists two.
        self.options: list[str] | None = []
        self.has_rivals = False
        self.words = tokens.Words()
        get = getter(hints.predicted or "")
        is_column = any(get(record) is not None for record in records)
        self.field = None if is_column or hints.predicted == PREDICTED else hints.predicted
        self.path = _named_reply(hints)
        self.reads = {self.field or "", self.path or ""}

    @staticmethod
    def fits(record: Record, request: Request, /) -> bool:
        """Leave alone a record whose probabilities the user has named, or that states its own."""
        hints = request.hints
        if path := _named_reply(hints):
            return _is_reply(getter(path)(record))
        if "custom_id" in record and "error" in record:
            response = record.get("response", "")
            if response is None or (isinstance(response, dict) and "status_code" in response):
                return True
        if (found := next(_replies(record, ()), None)) is None:
            return False
        stating = names.NUMBER_WORDS - names.REPLY_WORDS - names.LOG_PROBABILITY_WORDS
        states = any(stating & {*name_key(key).split("_")} for key in record)
        has_tokens = isinstance(found[1], list) or re.search(
            "'(token_)?logprobs?': [-\\d[]", str(found[1])
        )
        return not states or hints.of_answer or bool(has_tokens)

    def advice(self) -> str:
        """Name the parameters of each API."""
        return (
            'To get probabilities, send "logprobs": true and "top_logprobs": 5 with each request; '
            'to the Responses API, "include": ["message.output_text.logprobs"]. Models that reason '
            "may give none."
        )

    def other_fields(self, records: list[Record]) -> dict[str, list[Any]]:
        """A batch's `id` is the request's, and its `custom_id` the row's."""
        columns = self.plain.of(records)
        if "custom_id" in columns:
            columns.pop("id", None)
        return columns

    def row(self, record: Record) -> tuple[Any, ...]:
        """Read the first choice of a reply."""
        try:
            model, content, fault, logprobs = self._parts(self.reply_in(record))
        except (LookupError, TypeError, AttributeError):
            reply = self._located(record)
            if reply is None or (isinstance(reply, dict) and reply.get("error")):
                return None, None, None, None, _failure(record, reply)
            model, content, fault, logprobs = self._parts(reply)
        if fault:
            return None, None, None, model, fault
        own = tokens.tokens_in(logprobs)
        if len(own) == 1 and (word := own[0]["token"].strip()).isascii() and word.isalnum():
            self.ways[tokens.WHOLE] += 1
            return word, *self._numbers(*tokens.chance_of_token(own[0], word)), model, None
        text = tokens.Reply(own, content)
        if text.start == text.end:
            cause = "the reply ends before its answer\nAllow the model more tokens."
            return None, None, None, model, cause
        span = text.answer(self.field, self.request.hints.classes)
        self.ways[span.how] += 1
        answer = text.said(span) or NO_ANSWER
        if not own:
            return answer, None, None, model, None
        chance, top = text.chance(span)
        if top is None:
            self.all_single, self.options = False, None
            top = [{"token": answer, "logprob": math.log(chance or 1e-300)}]
        return answer, *self._numbers(chance, top), model, None

    def finished(self, columns: Columns) -> Columns:
        """Keep the likeliest tokens if they are options, or if an option works on them."""
        if self.field and not any(way.startswith("the field") for way in self.ways):
            raise InputError(
                f"{self.source.stream.name}: {quoted(self.field)} is neither a column nor a field "
                f"of the replies. Correct {named('predicted')}."
            )
        if not (self.has_rivals and (self.options or self.request.needs_classes)):
            columns.pop(TOKENS, None)
        elif self.options and not self.request.needs_classes:
            lists = columns[TOKENS].cast(pl.Array(pl.Float64, len(self.options)))
            columns[TOKENS] = lists.arr.to_struct(self.options)
        if CONFIDENCE in columns and not (self.all_single and {*self.ways} == {tokens.WHOLE}):
            self.notes.append(tokens.note_on_answers(self.ways))
        if self.several:
            self.notes.append("Where a reply has several choices, the first is measured.")
        answers = columns.get(PREDICTED, pl.Series()).drop_nulls().head(300)
        if 2 * sum(answer.count(" ") > 2 for answer in answers) > len(answers):
            option = named("classes", [*"ABC"])
            self.notes.append(f"To find each answer within a sentence, list them with {option}.")
        return columns

    def _numbers(self, chance: float, top: list[tokens.Token]) -> tuple[float, Any]:
        """Options are kept as a list a row, which takes a tenth of the memory of a map."""
        if self.options is None and not self.request.needs_classes:
            return chance, None
        logprobs = self.words.logprobs(top)
        if len(logprobs) > 1:
            self.has_rivals = True
        if self.request.needs_classes:
            return chance, logprobs
        self.options = self.options or sorted(logprobs)
        numbers = [*map(logprobs.get, self.options)]
        if len(numbers) != len(logprobs) or None in numbers:
            self.options = None
        return chance, numbers

    def _located(self, record: Record) -> Any:
        if self.path:
            paths = [self.path] if _is_reply(getter(self.path)(record)) else []
        else:
            paths = [".".join(map(str, steps)) for steps, _ in _replies(record, ())]
        if len(paths) > 1:
            raise InputError(
                f"{self.source.stream.name}: a record holds several replies "
                f"({listed(map(quoted, paths))}). Choose with {named('probability', paths[0])}."
            )
        if not paths:
            return None
        self.reply_in = getter(paths[0]) if paths[0] else lambda record: record
        self.plain.leave_out([paths[0].partition(".")[0]] if paths[0] else _OF_A_REPLY)
        return self.reply_in(record)

    def _parts(self, reply: Any) -> tuple[Any, Any, Any, Any]:
        """Return a reply's model, its text, any fault, and its tokens' log-probabilities."""
        if (isinstance(reply, list) and reply) or "token_logprobs" in reply:
            return None, None, None, reply
        if choices := reply.get("choices"):
            self.several |= len(choices) > 1
            choice, message = choices[0], choices[0].get("message") or {}
            content = message.get("content") or choice.get("text")
            if type(content) is list:
                content = "".join([part.get("text") or "" for part in content])
            fault = None
            if message.get("refusal") or choice.get("finish_reason") == "content_filter":
                fault = _REFUSED
            elif not content and message.get("tool_calls"):
                fault = _CALLED
            return reply.get("model"), content, fault, choice.get("logprobs")
        messages = [item for item in reply["output"] if item["type"] == "message"]
        if reply.get("error"):
            raise KeyError("output")
        parts = messages[-1]["content"] if messages else []
        text = "".join([part.get("text") or "" for part in parts])
        logprobs = [token for part in parts for token in part.get("logprobs") or ()]
        fault = _REFUSED if any(part.get("refusal") for part in parts) else None
        if not parts and any(item["type"] == "function_call" for item in reply["output"]):
            fault = _CALLED
        return reply.get("model"), text, fault, logprobs


_OF_A_REPLY = ("choices", "output", "object", "created", "created_at", "text", "usage", "top_p")


def _named_reply(hints: Hints) -> str | None:
    path = None if hints.of_answer else next(iter(hints.probability), None)
    return None if path == TOKENS else path


def _is_reply(value: Any) -> bool:
    if isinstance(value, list):
        first = value[0] if value else None
        return isinstance(first, dict) and {"token", "logprob", "top_logprobs"} <= first.keys()
    if not isinstance(value, dict):
        return False
    items = value.get("choices") or value.get("output")
    if not (isinstance(items, list) and items and isinstance(first := items[0], dict)):
        return "token_logprobs" in value and "tokens" in value
    if "message" in first or "logprobs" in first or "finish_reason" in first:
        return True
    return first.get("type") in ("message", "reasoning") or value.get("object") == "response"


def _replies(value: Any, steps: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if _is_reply(value):
        yield steps, value
    elif isinstance(value, dict | list) and len(steps) < _DEEPEST:
        for key, part in value.items() if isinstance(value, dict) else enumerate(value[:3]):
            yield from _replies(part, (*steps, key))


def _failure(record: Record, reply: Any) -> str:
    places = ("error", "response.body.error", "response.error", "response.status_code")
    errors = [reply and reply["error"], *(getter(place)(record) for place in places)]
    error = next((error for error in errors if error and error != 200), None)
    return failed(error, "Send it again.") if error else "it holds no reply\nSend it again."
