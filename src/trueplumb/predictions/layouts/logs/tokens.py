"""The tokens of a reply: where its answer is, and how likely the model held that answer to be."""

import codecs
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import name_key
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named

Token = dict[str, Any]

WRAPPING = " \t\r\n.,;:!*\"'`()[]{}"
_THOUGHT_ENDS = ("</think>", "</thinking>", "<|channel|>final<|message|>", "[/THINK]")
_THOUGHT_STARTS = ("<think", "<|channel|>analysis", "[THINK]")
_END_MARKS = re.compile(r"(?:\s*(?:<[|｜][^<>]*>|</s>|<eos>|<end_of_turn>))+\s*$")  # noqa: RUF001
_MARKED = re.compile(
    r"(?i:\banswer\W{0,2}(?::| is\b:?)|<answer>)[\s*$]*([^\n<]+?)(?=\.\s|[\n<]|$)"
    r"|\\boxed\{([^{}]+)\}"
)
_LEADING = re.compile(r"[\s*(]*(?:((?i:yes|no|true|false))\**[,.:;!]|([A-Z])\**[).:])\s")
_MEMBER = re.compile(r'"([^"\\]+)"\s*:\s*("(?:[^"\\]|\\.)*"|[-+.\w]+)')
_SPACES = str.maketrans({"\u0120": " ", "\u2581": " ", "\u010a": "\n"})
_ANSWERS = (
    names.PREDICTED | {"answer", "final_answer", "verdict", "classification"},
    *names.GOLD[2:],
)
_EXPLAINING = frozenset({"reason", "reasoning", "rationale", "explanation", "thought", "thoughts"})
WHOLE = "the whole reply"


class Span(NamedTuple):
    """Where an answer lies in a text, and in words how it was found."""

    start: int
    end: int
    how: str


class Reply:
    """A reply's text, which `start`s after any thinking. `tokens` are in the form of chat's."""

    def __init__(self, tokens: Sequence[Token], content: str | None = None) -> None:
        self.tokens, self.pieces = tokens, [token["token"] for token in tokens]
        self.text = text = "".join(self.pieces) if tokens else content or ""
        if tokens and (not text.isascii() or "\\x" in text):
            self.pieces = _decoded(tokens)
            self.text = text = "".join(self.pieces)
        self.start, self.end = 0, len(text)
        if "<" in text or "[" in text:
            ends = (text.rfind(mark) + len(mark) for mark in _THOUGHT_ENDS if mark in text)
            unended = text.lstrip().startswith(_THOUGHT_STARTS)
            self.start = max(ends, default=self.end if unended else 0)
            self.end = marks.start() if (marks := _END_MARKS.search(text, self.start)) else self.end
        # A server may take the thinking out of the message, and leave its tokens in.
        if (
            not self.start
            and content
            and text[: self.end].rstrip().endswith(said := content.strip())
        ):
            self.start = text.rfind(said, 0, self.end) if said else 0

    def trimmed(self, start: int, end: int, how: str) -> Span:
        """Return a part of the text, less the punctuation around it."""
        part = self.text[start:end]
        kept = part.strip(WRAPPING)
        start += part.find(kept)
        # The point of ".5" is no punctuation.
        point = kept[:1].isdigit() and self.text[max(start - 1, 0) : start] == "."
        end = start + len(kept)
        closing = kept.count("(") > kept.count(")") and self.text[end : end + 1] == ")"
        return Span(start - point, end + closing, how)

    def whole(self) -> Span:
        """Return all that is not thinking."""
        return self.trimmed(self.start, self.end, WHOLE)

    def marked(self) -> Span | None:
        """Return what follows the last "Answer:", or is in the last box."""
        if not (found := list(_MARKED.finditer(self.text, self.start, self.end))):
            return None
        start, end = found[-1].span(found[-1].lastindex or 0)
        if leading := _LEADING.match(self.text, start, end):
            start, end = leading.span(leading.lastindex or 0)
        return self.trimmed(start, end, "what the reply calls its answer")

    def mention(self, words: str, how: str) -> Span | None:
        """Return the first place where these words stand, as they are cased if there is one."""
        for flags in (0, re.IGNORECASE) if words else ():
            pattern = re.compile(rf"(?<!\w){re.escape(words)}(?!\w)", flags)
            if found := pattern.search(self.text, self.start, self.end):
                return Span(*found.span(), how)
        return None

    def answer(self, field: str | None, classes: Sequence[str]) -> Span:
        """Find the answer by the reply's own form. `field` names it in a reply that is JSON."""
        whole, text = self.whole(), self.text
        if text[whole.start : whole.end].isalnum():
            return whole
        if text[self.start :].lstrip(" \n`json").startswith("{"):
            return self._member(field) or whole
        if marked := self.marked():
            return marked
        mentions = [m for name in classes if (m := self.mention(name, "the class that it names"))]
        longest = max(mentions, key=lambda m: m.end - m.start, default=None)
        if longest and all(longest.start <= m.start and m.end <= longest.end for m in mentions):
            return longest
        if leading := _LEADING.match(text, self.start, self.end):
            return Span(*leading.span(leading.lastindex or 0), "its first word")
        if (end := text.find("\n", whole.start, whole.end)) > 0:
            return self.trimmed(whole.start, end, "its first line")
        return whole

    def said(self, span: Span) -> str:
        """Return the words of an answer."""
        words = self.text[span.start : span.end]
        if "\\" in words and span.how.startswith("the field"):
            return str(json.loads(f'"{words}"', strict=False))
        return words

    def chance(self, span: Span) -> tuple[float, list[Token] | None]:
        """Return an answer's probability and, if it is one token, the likeliest in its place.

        That of several tokens is their product. That of one is added up over its spellings.
        """
        tokens = self.tokens
        if len(tokens) > 1 and span.start < span.end:
            ends = list(accumulate(map(len, self.pieces)))
            first = bisect_right(ends, span.start)
            # The first bytes of a character have no text of their own.
            while first and not self.pieces[first - 1] and tokens[first - 1].get("bytes"):
                first -= 1
            tokens = tokens[first : bisect_left(ends, span.end) + 1]
        if len(tokens) > 1:
            return math.exp(min(math.fsum([token["logprob"] for token in tokens]), 0)), None
        return chance_of_token(tokens[0], self.text[span.start : span.end])

    def _member(self, field: str | None) -> Span | None:
        members = {m[1]: m for m in _MEMBER.finditer(self.text, self.start, self.end)}
        key = field.rpartition(".")[2] if field else _answer_key(list(members))
        if (member := members.get(key or "")) is None:
            return None
        start, end = member.span(2)
        quotes = member[2].startswith('"')
        return Span(start + quotes, end - quotes, f"the field {quoted(key)}")


class Words(dict[str, str]):
    """The word that each token stands for, spelt as it was first seen."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __missing__(self, token: str) -> str:
        word = word_of(token)
        return self.setdefault(token, self._first.setdefault(word.casefold(), word))

    def logprobs(self, top: Sequence[Token]) -> dict[str, float]:
        """Return the log-probability of each word, added up over its spellings."""
        found = {self[token["token"]]: float(token["logprob"]) for token in top}
        if len(found) == len(top):
            return found
        found = {}
        for token in top:
            word, number = self[token["token"]], float(token["logprob"])
            if word in found:
                number = min(math.log(math.exp(number) + math.exp(found[word]) or 1e-300), 0.0)
            found[word] = number
        return found


def chance_of_token(token: Token, answer: str) -> tuple[float, list[Token]]:
    """Return the probability of an answer of one token, and the likeliest tokens with it."""
    own, key, total, seen = token["token"], answer.casefold(), 0.0, False
    for other in (top := token.get("top_logprobs") or []):
        if key in (spelling := other["token"]).casefold() or spelling == own:
            seen = seen or spelling == own
            if spelling == own or word_of(spelling).casefold() == key:
                total += math.exp(other["logprob"])
    if not seen:
        top, total = [*top, token], total + math.exp(token["logprob"])
    return min(total, 1.0), top


def word_of(token: str) -> str:
    """Return a token less the spaces and punctuation around it, unless that is all it has."""
    return (token if token.isascii() else token.translate(_SPACES)).strip(WRAPPING) or token


def tokens_in(logprobs: Any) -> list[Token]:
    """Read the `logprobs` of a chat, of the Responses API or of a legacy completion."""
    if not isinstance(logprobs, dict):
        return logprobs or []
    if logprobs.get("content") or not logprobs.get("tokens"):
        return logprobs.get("content") or []
    texts, numbers = logprobs["tokens"], logprobs["token_logprobs"]
    if None in numbers[:1]:
        raise InputError("its tokens begin with the prompt. Ask again without `echo`.")
    tops = logprobs.get("top_logprobs") or [None] * len(texts)
    return [
        {
            "token": text,
            "logprob": number,
            "top_logprobs": [
                {"token": t, "logprob": n} for t, n in (top or {}).items() if n is not None
            ],
        }
        for text, number, top in zip(texts, numbers, tops, strict=True)
    ]


def note_on_answers(ways: Counter[str]) -> str:
    """Say where the answers were found, and what their probabilities are."""
    where = [f"{how} ({counted(n, 'row')})" for how, n in ways.most_common()]
    return (
        f"The answer is {listed(where) if len(ways) > 1 else next(iter(ways))}. Its probability is "
        "the product of its tokens' probabilities, so a long answer gets a low one."
    )


def _answer_key(keys: list[str]) -> str | None:
    plain = {key: name_key(key) for key in keys}
    unexplained = {k for k in plain.values() if k not in _EXPLAINING | names.CONFIDENCE_WORDS}
    for tier in (*_ANSWERS, unexplained):
        if len(found := [key for key in keys if plain[key] in tier]) == 1:
            return found[0]
        if found:
            raise InputError(
                f"the answer could be in any of the reply's fields {listed(map(quoted, found))}. "
                f"Name it, as in {named('predicted', found[0])}."
            )
    return None


def _decoded(tokens: Sequence[Token]) -> list[str]:
    """A token may hold part of a character, or spell a space as its tokenizer does."""
    if not all(token.get("bytes") for token in tokens if token["token"]):
        return [token["token"].translate(_SPACES) for token in tokens]
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    return [decoder.decode(bytes(token.get("bytes") or ())).translate(_SPACES) for token in tokens]
