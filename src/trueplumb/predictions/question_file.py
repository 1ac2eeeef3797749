"""Questions as users write them: in a YAML or JSON file, or inside a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import as_text, name_key
from trueplumb.files.labels import Options, tidy
from trueplumb.phrases import quoted
from trueplumb.predictions.declarations import TYPE_CODES
from trueplumb.questions import QUESTION_TYPES, Question, QuestionType

_OPTION_KEYS = ("options", "criteria", "labels", "label_descriptions")


class QuestionError(ValueError):
    """A question that cannot be asked. The message is the cause."""


@dataclass(frozen=True)
class QuestionFile:
    """What a question file states. `described` maps each option to its description, in order."""

    name: str = ""
    type: QuestionType | None = None
    instructions: str | None = None
    described: dict[str, str | None] = field(default_factory=dict)


def read_question_file(source: str) -> QuestionFile:
    """Read a question. Every value is kept as text, so that `no` and `1` stay labels."""
    from trueplumb.files.documents import read_document

    document, name = read_document(source)
    if not isinstance(document, dict):
        raise InputError(f"{name}: it is not a map. Give it `instructions:` and `options:`.")
    fields = {name_key(key): value for key, value in document.items()}
    for key in fields.keys() - {"type", "instructions", *_OPTION_KEYS}:
        raise InputError(f"{name}: {quoted(key)} is not known. Use type, instructions and options.")
    if (stated := fields.get("type")) and name_key(str(stated)) not in TYPE_CODES:
        raise InputError(
            f"{name}: the type {quoted(stated)} is not known. Use choice, noul or score."
        )
    described: dict[str, str | None] = {}
    for key in _OPTION_KEYS:
        options = fields.get(key) or {}
        for item in options if isinstance(options, list) else [options]:
            if isinstance(item, dict):
                described |= {tidy(o): _text(d) or described.get(tidy(o)) for o, d in item.items()}
            elif isinstance(options, list) and not isinstance(item, list):
                described.setdefault(tidy(item), None)
            else:
                raise InputError(
                    f"{name}: `{key}` is neither a list nor a map. "
                    "Write one `label: description` a line, indented."
                )
    type_ = QUESTION_TYPES[TYPE_CODES[name_key(str(stated))]] if stated else None
    return QuestionFile(name, type_, _text(fields.get("instructions")), described)


def build_question(
    type_: QuestionType, instructions: object, options: Sequence[object], descriptions: object
) -> Question:
    """Build a question from a row's parts. Descriptions are a map by option, or a list in order."""
    names = [tidy(option) for option in options]
    if len(names) < 2:
        raise QuestionError("it offers fewer than two options")
    if len(names) > limits.OPTIONS:
        raise QuestionError(f"it has {len(names):,} options, and the limit is {limits.OPTIONS:,}")
    if len(set(names)) < len(names) or "" in names:
        raise QuestionError("one of its options is empty or given twice")
    finder = Options(names)
    texts: list[str | None] = [None] * len(names)
    if isinstance(descriptions, Mapping):
        for option, description in descriptions.items():
            if (at := finder.find(str(option))) >= 0:
                texts[at] = _text(description)
    elif isinstance(descriptions, list) and len(descriptions) == len(names):
        texts = [_text(description) for description in descriptions]
    if type_ == "noul" and len(names) != 2:
        raise QuestionError(f"a yes/no question has two options, not {len(names)}")
    if type_ == "noul" and finder.yes() == 0:
        names, texts = names[::-1], texts[::-1]
    return Question(
        type="choice" if type_ == "noul" and finder.yes() < 0 else type_,
        instructions=_text(instructions),
        options=tuple(names),
        descriptions=tuple(texts),
    )


def _text(value: object) -> str | None:
    text = (as_text(value) or "").strip()
    return None if text in ("", "null", "~") else text
