"""A baseline of rules: the option with the most matching words wins."""

import re
from typing import Any

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models.answers import failed, from_label, position
from trueplumb.models.prompts import as_text
from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import Answer, Question, Request


class _Rules(BaseModel, extra="forbid"):
    rules: dict[str, list[str] | str]
    default: str | None = None


def read_rules(source: str) -> dict[str, Any]:
    """Read a file of rules, with or without its `rules:` line."""
    content, name = read_document(source)
    if isinstance(content, dict) and not isinstance(content.get("rules"), dict):
        content = {"rules": content}
    file = as_record(content, _Rules, name)
    for option, words in file.rules.items():
        try:
            _patterns(words)
        except re.error as error:
            raise InputError(
                f"{name}: a pattern for {quoted(option)} is not valid ({error}). Correct it."
            ) from None
    return file.model_dump()


def load(spec: Spec, material: Material, _: Say) -> Model:
    """Answer with no probability. Of options that tie, the first in the file wins."""
    file = _Rules.model_validate(spec.file)
    rules = {option: _patterns(words) for option, words in file.rules.items()}
    named = [*rules, *filter(None, [file.default])]
    unasked = [n for n in named if all(position(q, n) < 0 for q in material.questions)]
    if len(unasked) == len(named) or file.default in unasked:
        raise InputError(
            f"{spec.target}: its rules are for {listed(unasked) or 'nothing'}, and the options "
            f"are {listed(material.questions[0].options)}. Name those in the rules."
        )

    def answer(request: Request, _: str, question: Question) -> Answer:
        text, offered = as_text(request.state), (o for o in rules if position(question, o) >= 0)
        hits = {o: sum(bool(pattern.search(text)) for pattern in rules[o]) for o in offered}
        label = max(hits, key=hits.__getitem__) if any(hits.values()) else file.default
        if label is None:
            return failed("abstained", "no rule matched")
        return from_label(question, label)

    title = f"the keyword rules in {spec.target}"
    card = ModelCard(title=title, probability_kind="none", limits=Limits(batch=512), text_only=True)
    if unasked:
        card.notes.append(f"These rules name no option, and were not used: {listed(unasked)}.")
    return Model.one_by_one(card, answer)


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
