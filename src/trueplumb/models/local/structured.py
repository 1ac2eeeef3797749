"""A local language model's JSON reply, whose answer is held to the options as a schema would."""

import hashlib
import json
import math
from collections.abc import Callable

import numpy as np

from trueplumb.models import prompts
from trueplumb.models.answers import failed
from trueplumb.models.confidence.field import from_masses
from trueplumb.models.confidence.samples import agreed_answer
from trueplumb.models.confidence.signal import Signal
from trueplumb.models.local.next_token import NextToken, Prompt, Tokens
from trueplumb.questions import Answer, Question, Request

_OPENING = '{"answer": "'
_NUMBER_TOKENS = 8


class Structured:
    """`encode` gives the tokens of a prompt and the start of its reply, and `write` goes on."""

    def __init__(
        self,
        signal: Signal,
        encode: Callable[[str, str], Tokens],
        write: Callable[[Tokens, int], tuple[str, bool]],
        next_token: NextToken,
        context: float,
    ) -> None:
        self._signal, self._encode, self._write = signal, encode, write
        self._next, self._context = next_token, context

    def answer(self, request: Request, question: Question) -> Answer:
        """Answer one question."""
        prompt = "".join(prompts.prompt(request.state, question, None, self._signal.closing))
        leads = [
            _OPENING + json.dumps(n, ensure_ascii=False)[1:-1] for n in prompts.names(question)
        ]
        replies = [self._encode(prompt, lead) for lead in leads]
        if (length := max(map(len, replies)) + 2 * _NUMBER_TOKENS) > self._context:
            cause = f"prompt and reply have {length:,} tokens, and the limit is {self._context:,}"
            return failed("over_limit", cause)
        masses = self._masses(self._encode(prompt, _OPENING), replies)
        if not (total := sum(masses)) > 0:
            return failed("unreadable", f"the options' probabilities add up to {total}")
        best = masses.index(max(masses))
        if self._signal.read == "field":
            return from_masses(question, best, dict(enumerate(masses)))
        if self._signal.read == "samples":
            # The stream follows from the request, so that the cache and a resumed run agree.
            seed = hashlib.sha256(f"{request.repeat} {prompt}".encode(errors="replace")).digest()
            chances = np.divide(masses, total)
            drawn = np.random.default_rng(list(seed)).choice(
                len(masses), self._signal.samples, p=chances
            )
            return agreed_answer(question, [Answer(chosen=question.options[at]) for at in drawn])
        lead = f'{leads[best]}", "confidence":'
        said, _ = self._write(self._encode(prompt, lead), _NUMBER_TOKENS)
        return self._signal.answer(question, lead + said.partition("}")[0] + "}")

    def _masses(self, opening: Tokens, replies: list[Tokens]) -> list[float]:
        """Return the probability of each reply's own tokens, less that of longer ones it begins."""
        first, last = min(opening, *replies), max(opening, *replies)
        start = next((at for at, token in enumerate(first) if token != last[at]), len(first))
        wanted: dict[Tokens, set[int]] = {}
        for reply in replies:
            for at in range(start, len(reply)):
                wanted.setdefault(reply[:at], set()).add(reply[at])
        asked = [Prompt(tokens, tuple(sorted(after))) for tokens, after in wanted.items()]
        logs = {
            (*prompt.tokens, token): value
            for prompt, values in self._next.log_probabilities([asked]).items()
            for token, value in zip(prompt.wanted, values, strict=True)
        }
        own = dict[Tokens, float]()
        for reply in sorted(set(replies), key=len, reverse=True):
            reach = math.exp(sum(logs[reply[: at + 1]] for at in range(start, len(reply))))
            longer = sum(mass for other, mass in own.items() if other[: len(reply)] == reply)
            own[reply] = max(reach - longer, 0.0)
        return [own[reply] / replies.count(reply) for reply in replies]
