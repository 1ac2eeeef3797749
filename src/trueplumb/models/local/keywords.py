"""A baseline of rules: the option with the most matching words wins."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models.answers import failed, from_label, position
from trueplumb.models.prompts import as_text
from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import Answer, Question, Request

_Words = list[str] | str
_Answering = Callable[[Request, str, Question], Answer]
# The name of a table's only question.
_ONLY_QUESTION = "label"
_NO_MATCH = failed("abstained", "no rule matched")


class _Rules(BaseModel, extra="forbid"):
    """Each option's words or, as sys1bench writes them, each question's patterns."""

    rules: dict[str, _Words | dict[str, _Words]]
    default: str | None = None


def read_rules(source: str) -> dict[str, Any]:
    """Read a file of rules, with or without its `rules:` line."""
    return rules_in(*read_document(source))


def rules_in(content: object, name: str) -> dict[str, Any]:
    """Check the rules that a file holds."""
    if isinstance(content, dict) and not isinstance(content.get("rules"), dict):
        content = {"rules": content}
    return as_record(content, _Rules, name).model_dump()


def load(spec: Spec, material: Material, _: Say) -> Model:
    """Answer with no probability. Of options that tie, the first in the file wins."""
    file, questions = _Rules.model_validate(spec.file), material.questions
    title = f"the keyword rules in {spec.target}"
    card = ModelCard(title=title, probability_kind="none", limits=Limits(batch=512), text_only=True)
    named = [*file.rules, *filter(None, [file.default])]
    unasked = [name for name in named if all(position(q, name) < 0 for q in questions)]
    by_option = {option: own for option, own in file.rules.items() if not isinstance(own, dict)}
    # A list alone is a yes/no question's, and sys1bench names that as in "tickets.is_angry".
    dotted = len(unasked) == len(named) and any("." in name for name in named)
    if len(by_option) < len(file.rules) or dotted:
        if file.default is not None:
            raise InputError(f"{spec.target}: rules by question take no `default`. Remove it.")
        return Model.one_by_one(card, _by_question(spec.target, file, material))
    if len(unasked) == len(named) or file.default in unasked:
        raise InputError(
            f"{spec.target}: its rules are for {listed(unasked) or 'nothing'}, and the options "
            f"are {listed(questions[0].options)}. Name those in the rules."
        )
    if unasked:
        card.notes.append(f"These rules name no option, and were not used: {listed(unasked)}.")
    rules = {o: _compiled(spec.target, o, _as_patterns(own)) for o, own in by_option.items()}

    def answer(request: Request, _: str, question: Question) -> Answer:
        hits = _hits(rules, question, as_text(request.state))
        label = max(hits, key=hits.__getitem__, default=file.default)
        return _NO_MATCH if label is None else from_label(question, label)

    return Model.one_by_one(card, answer)


def _by_question(where: str, file: _Rules, material: Material) -> _Answering:
    """Any match is a yes, the highest level that matches wins, and a pattern may match anywhere."""
    rules = {
        key: {option: _compiled(where, key, own) for option, own in entry.items()}
        if isinstance(entry, dict)
        else _compiled(where, key, entry)
        for key, entry in file.rules.items()
    }

    def fitting(question: Question) -> list[str]:
        return [
            key
            for key, own in rules.items()
            if (
                any(position(question, option) >= 0 for option in own)
                if isinstance(own, dict)
                else question.type == "noul"
            )
        ]

    if not any(map(fitting, material.questions)):
        raise InputError(
            f"{where}: its rules are for {listed(rules)}, and none fits the options "
            f"{listed(material.questions[0].options)}. Name those in the rules."
        )

    def answer(request: Request, name: str, question: Question) -> Answer:
        keys = fitting(question)
        own_keys = [key for key in keys if name in (key, key.rpartition(".")[2])]
        if len(keys := own_keys or (keys if name == _ONLY_QUESTION else [])) > 1:
            raise InputError(f"{where}: the rules for {listed(keys)} fit one question. Keep one.")
        if not keys:
            return failed("abstained", f"no rule is for {quoted(name)}")
        own, state = rules[keys[0]], request.state
        sorted_text = json.dumps(state, sort_keys=True, ensure_ascii=False)
        text = state if isinstance(state, str) else sorted_text
        if isinstance(own, list):
            return from_label(question, any(pattern.search(text) for pattern in own))
        if not (hits := _hits(own, question, text)):
            return _NO_MATCH
        ranks = {o: position(question, o) for o in hits} if question.type == "score" else hits
        return from_label(question, max(ranks, key=ranks.__getitem__))

    return answer


def _hits(rules: dict[str, list[re.Pattern[str]]], question: Question, text: str) -> dict[str, int]:
    """Count the matches of each offered option that has any."""
    offered = (option for option in rules if position(question, option) >= 0)
    return {o: n for o in offered if (n := sum(bool(own.search(text)) for own in rules[o]))}


def _compiled(where: str, key: str, patterns: _Words) -> list[re.Pattern[str]]:
    every = [patterns] if isinstance(patterns, str) else patterns
    try:
        return [re.compile(pattern, re.IGNORECASE) for pattern in every if pattern]
    except (re.error, OverflowError) as error:
        raise InputError(
            f"{where}: a pattern for {quoted(key)} is not valid ({error}). Correct it."
        ) from None


def _as_patterns(words: _Words) -> list[str]:
    if isinstance(words, str):
        words = [words] if words.startswith("/") else words.split(",")
    return [_as_pattern(word.strip()) for word in words if word.strip()]


def _as_pattern(word: str) -> str:
    if len(word) > 2 and word[0] == word[-1] == "/":
        return word[1:-1]
    phrase = r"\s+".join(map(re.escape, word.split()))
    # Scripts from Thai onwards are mostly written without spaces, so they have no word edges.
    spaced = max(word) < "\u0e00"
    return rf"(?<!\w){phrase}(?!\w)" if spaced else phrase
