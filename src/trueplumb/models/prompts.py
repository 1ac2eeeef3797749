"""A state and a question in words, for models that have no typed questions of their own."""

import json
import re
import string
from collections.abc import Sequence
from typing import cast

from pydantic import JsonValue

from trueplumb.models.answers import failed, from_label, position
from trueplumb.models.thinking import without_thinking
from trueplumb.questions import Answer, Question
from trueplumb.spelling import named, spelled_for_reports

LETTERS = string.ascii_uppercase
LETTER_PAIRS = [first + second for first in LETTERS for second in LETTERS]
# The tokens that a local language model may write, unless `max_tokens` says otherwise.
MOST_WRITTEN = 256
_BARE_YES = ("yes", "y", "true", "t", "1", "+1")
_ASKED = {
    "choice": "Which option fits the text best?",
    "noul": "Is the answer for this text yes or no?",
    "score": "Which level fits the text best?",
}


def as_text(state: JsonValue) -> str:
    """Return a state as text."""
    return state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)


def instructions(question: Question) -> str:
    """Return what a question asks, or a plain default."""
    if question.type == "noul" and not is_bare(question):
        return question.instructions or "Is the text {1}, or {0}?".format(*question.options)
    return question.instructions or _ASKED[question.type]


def has_words(text: str) -> bool:
    """Say whether a text is more than a number or a sign."""
    return any(map(str.isalpha, text))


def spoken(option: str) -> str:
    """Write `card_arrival` or `cardArrival` as words."""
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", option)


def letters(count: int) -> list[str]:
    """Return A, B, C or, for more than 26 options, AA, AB, AC."""
    return list(LETTERS if count <= len(LETTERS) else LETTER_PAIRS)[:count]


def is_bare(question: Question) -> bool:
    """Say whether the options are a mere yes and no, as 0 and 1 are and "positive" is not."""
    return question.type == "noul" and question.options[1].casefold() in _BARE_YES


def names(question: Question) -> Sequence[str]:
    """Return the options as a prompt shows them."""
    return ("no", "yes") if is_bare(question) else question.options


def meanings(question: Question) -> tuple[str | None, str | None]:
    """Return what no and yes mean: their descriptions, or names that say more than no and yes."""
    no, yes = question.descriptions
    if is_bare(question):
        return no, yes
    return no or question.options[0], yes or question.options[1]


def hypotheses(question: Question) -> list[str]:
    """Return a statement for each option or, for a mere yes and no, the one that yes affirms.

    With no description of yes, that is the last paragraph of the instructions. Statements that
    are joined by OR are given apart, since an NLI model misreads "or". The likeliest one counts.
    """
    if is_bare(question):
        yes = question.descriptions[1] or instructions(question).strip().rpartition("\n\n")[2]
        return re.split(r"(?<=\.)\s+OR\s+", yes)
    return [
        description or f"This example is {spoken(option)}."
        for option, description in zip(question.options, question.descriptions, strict=True)
    ]


def prompt(
    state: JsonValue,
    question: Question,
    marks: Sequence[str] | None = None,
    closing: str | None = None,
) -> list[str]:
    """Return a prompt in two parts, of which the first is the one that other prompts share.

    That is the state, so that many questions about it read it once. But a list of more than 26
    options comes first, since it is the same for every state and is usually the longer.
    """
    lines = _option_lines(question)
    heads = [f"{mark}." for mark in marks] if marks else ["-"] * len(lines)
    order = "Levels, from lowest to highest" if question.type == "score" else "Options"
    listing = "".join(f"{head} {line}\n" for head, line in zip(heads, lines, strict=True))
    asked = f"Question: {instructions(question)}\n{order}:\n{listing}\n"
    text = f"Text:\n{as_text(state)}\n\n"
    what = "name" if not marks else "letter" if len(marks[0]) == 1 else "two letters"
    last = closing or f"Answer with the {what} of one option, and nothing else."
    return [asked, text + last] if len(lines) > len(LETTERS) else [text, asked + last]


def conversation(
    state: JsonValue,
    question: Question,
    marks: Sequence[str] | None = None,
    closing: str | None = None,
) -> list[dict[str, str]]:
    """Return a chat model's messages. A `text` question's state is a prompt, or such messages."""
    if question.type == "text" and isinstance(state, list):
        return cast("list[dict[str, str]]", state)
    parts = [as_text(state)] if question.type == "text" else prompt(state, question, marks, closing)
    return [{"role": "user", "content": "".join(parts)}]


def written(text: str, *, cut: bool = False) -> Answer:
    """Return the reply to a `text` question, without any reasoning that comes before it."""
    said = without_thinking(text).encode(errors="replace").decode()
    return Answer(text=said, truncated=cut) if said else failed("off_label", "the reply is empty")


def written_answer(question: Question, text: str) -> Answer:
    """Read a generated answer, which must be one option's name and no more."""
    said = text.strip()
    if not said:
        return failed("off_label", "the reply is empty")
    bare = re.sub(r"^(?:answer\W*:|- )", "", said.strip("*`"), flags=re.IGNORECASE)
    bare = bare.strip("*`\"'. \n")
    for label in (said, bare):
        if position(question, label) >= 0:
            return from_label(question, label)
    # A model may repeat the option's whole line.
    lines = [line.casefold().strip(". ") for line in _option_lines(question)]
    if bare.casefold() in lines:
        return Answer(chosen=question.options[lines.index(bare.casefold())])
    return from_label(question, said)


def notes_on(questions: Sequence[Question], *, natively: bool = False) -> list[str]:
    """Say what a reader should know about how these questions were put."""
    notes = []
    yes_no = [question for question in questions if question.type == "noul"]
    if yes_no and not natively:
        notes.append("Yes/no questions were asked as choices between two options.")
    if any(not q.instructions and not any(meanings(q)) for q in yes_no):
        notes.append(f"The model was not told what yes means. Say so with {in_a_note('question')}.")
    return notes


def in_a_note(option: str) -> str:
    """Name an option that takes a file in a card's note, which every report of the run repeats."""
    with spelled_for_reports():
        return named(option, "FILE")


def _option_lines(question: Question) -> list[str]:
    described = zip(names(question), question.descriptions, strict=True)
    return [f"{name}: {description}" if description else name for name, description in described]
