"""A baseline of rules: the option with the most matching words wins."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models.answers import failed, from_label, position
from trueplumb.models.prompts import as_text
from trueplumb.models.protocol import Limits, Material, ModelCard, Say, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import Answer, Question, Request


class _Rules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rules: dict[str, list[str] | str]
    default: str | None = None


def read_file(source: str) -> dict[str, Any]:
    """Read a file of rules, with or without its `rules:` line."""
    content, name = read_document(source)
    if isinstance(content, dict) and not isinstance(content.get("rules"), dict):
        content = {"rules": content}
    found = as_record(content, _Rules, name)
    for option, words in found.rules.items():
        try:
            _patterns(words)
        except re.error as error:
            raise InputError(
                f"{name}: a pattern for {quoted(option)} is not valid ({error}). Correct it."
            ) from None
    return found.model_dump()


class KeywordModel:
    """Answers with no probability. Of options that tie, the first in the file wins."""

    def __init__(self, spec: Spec, material: Material, _: Say) -> None:
        found = _Rules.model_validate(spec.file)
        self._rules = {option: _patterns(words) for option, words in found.rules.items()}
        self._default = found.default
        named = [*found.rules, *filter(None, [found.default])]
        unasked = [n for n in named if all(position(q, n) < 0 for q in material.questions)]
        if len(unasked) == len(named) or found.default in unasked:
            raise InputError(
                f"{spec.target}: its rules are for {listed(unasked) or 'nothing'}, and the options "
                f"are {listed(material.questions[0].options)}. Name those in the rules."
            )
        self.card = ModelCard(
            title=f"the keyword rules in {spec.target}",
            probability_kind="none",
            limits=Limits(batch=512),
            text_only=True,
            notes=[f"These rules name no option, and were not used: {listed(unasked)}."]
            * bool(unasked),
        )

    def answer(self, requests: Sequence[Request]) -> list[dict[str, Answer]]:
        """Count each option's matches in each state."""
        return [
            {name: self._answer(as_text(r.state), q) for name, q in r.questions.items()}
            for r in requests
        ]

    def _answer(self, text: str, question: Question) -> Answer:
        hits = {
            option: sum(bool(pattern.search(text)) for pattern in patterns)
            for option, patterns in self._rules.items()
            if position(question, option) >= 0
        }
        if any(hits.values()):
            return from_label(question, max(hits, key=hits.__getitem__))
        if self._default is None:
            return failed("abstained", "no rule matched")
        return from_label(question, self._default)


open_model = KeywordModel


def _patterns(words: list[str] | str) -> list[re.Pattern[str]]:
    if isinstance(words, str):
        words = [words] if words.startswith("/") else words.split(",")
    return [_pattern(word.strip()) for word in words if word.strip()]


def _pattern(word: str) -> re.Pattern[str]:
    if len(word) > 2 and word[0] == word[-1] == "/":
        return re.compile(word[1:-1], re.IGNORECASE)
    phrase = r"\s+".join(map(re.escape, word.split()))
    # Scripts from Thai onwards are mostly written without spaces, so they have no word edges.
    spaced = max(word) < "\u0e00"
    return re.compile(rf"(?<!\w){phrase}(?!\w)" if spaced else phrase, re.IGNORECASE)
