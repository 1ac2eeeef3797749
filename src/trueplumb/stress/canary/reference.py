"""The canary's reference: its fixed items, and what a model answered to them, three times over."""

import json
import re
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from trueplumb import __version__
from trueplumb.errors import InputError
from trueplumb.files.decoding import decode
from trueplumb.files.reader import read_bytes
from trueplumb.phrases import listed
from trueplumb.questions import Answer, Question
from trueplumb.stress.generators.tasks import generate

REFERENCE_FORMAT = 1
DRAWS = 3
_TASKS = {"support_tickets": 100, "phishing_email": 100}
ITEMS = sum(_TASKS.values())
_SEED = 9001
# Probabilities are kept as a model stated them, and rounding can take one a little over 1.
_MOST_STATED = 1.1


class Watched(BaseModel):
    """An item with its questions' places in the table, their true labels, and its old answers."""

    id: str
    state: JsonValue
    questions: dict[str, int]
    gold: dict[str, str | None]
    draws: list[dict[str, Answer]] = []


class Reference(BaseModel):
    """It holds its own items, so that it outlives any change to the generators."""

    format: int = REFERENCE_FORMAT
    trueplumb: str = __version__
    model: str
    day: str
    answered_by: list[str] = []
    questions: list[Question]
    items: list[Watched]

    def to_bytes(self) -> bytes:
        """Return the content of a file."""
        content = self.model_dump(mode="json", exclude_defaults=True)
        versions = {"format": self.format, "trueplumb": self.trueplumb}
        return json.dumps(versions | content).encode() + b"\n"


def blank_reference(model: str, day: str) -> Reference:
    """Return the fixed items, with no answers yet."""
    table: dict[Question, int] = {}
    items = []
    for task, count in _TASKS.items():
        for item in generate(task, count, _SEED, "plain").items:
            own = {name: asked for name, asked in item.questions.items() if asked.part_of is None}
            places = {name: table.setdefault(q.question, len(table)) for name, q in own.items()}
            gold = {name: asked.gold for name, asked in own.items()}
            items.append(Watched(id=item.id, state=item.state, questions=places, gold=gold))
    return Reference(model=model, day=day, questions=list(table), items=items)


def usual_path(results: Path, model: str) -> Path:
    """Return where a model's reference is kept, unless the user says otherwise."""
    return results / f"canary-{re.sub(r'[^A-Za-z0-9._]+', '-', model)[:120]}.json"


def read_reference(path: Path) -> Reference:
    """Read a reference, which must be whole."""
    data, name = read_bytes(str(path))

    def damaged(cause: str) -> InputError:
        return InputError(
            f"{path}: it is not a canary's reference, or is damaged ({cause}). Restore it, or name "
            "another file with --reference."
        )

    try:
        content = json.loads(decode(data, name)[0])
        if (stated := content["format"]) > REFERENCE_FORMAT:
            raise InputError(
                f"{path}: it has format {stated}, and this trueplumb reads up to "
                f"{REFERENCE_FORMAT}. Upgrade."
            )
        found = Reference.model_validate(content)
    except InputError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not valid JSON: {error}") from None
    except (LookupError, TypeError):
        raise damaged("it states no number as its `format`") from None
    broken = [item.id for item in found.items if not _is_whole(item, found.questions)]
    if broken or not found.items:
        raise damaged(f"answers are amiss for {listed(broken)}" if broken else "it has no items")
    return found


def _is_whole(item: Watched, table: list[Question]) -> bool:
    if len(item.draws) != DRAWS or not all(0 <= at < len(table) for at in item.questions.values()):
        return False
    return item.gold.keys() == item.questions.keys() != set() and all(
        name in draw
        and item.gold[name] in (None, *table[at].options)
        and _fits(draw[name], table[at])
        for draw in item.draws
        for name, at in item.questions.items()
    )


def _fits(answer: Answer, question: Question) -> bool:
    """An old answer that was altered would show as a drift of the model."""
    if answer.chosen is None:
        return answer.failure is not None and answer.probabilities is None
    stated = answer.probabilities
    return answer.chosen in question.options and (
        stated is None
        or (
            len(stated) == len(question.options)
            and all(answer.partial if p is None else 0 <= p <= _MOST_STATED for p in stated)
        )
    )
