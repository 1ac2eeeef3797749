"""OpenAI's decisions route."""

from typing import Any

from trueplumb.models import prompts
from trueplumb.models.answers import failed, from_map, from_yes
from trueplumb.models.protocol import Limits, Material, ModelCard, Spec
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.questions import Answer, Question, Request

# The limits of an `input_json` part. A larger state goes as text.
_MOST_BYTES, _MOST_VALUES, _MOST_LEVELS = 256 * 1_024, 10_000, 32


class Decisions(Service):
    """Asks choice, score and predicate questions natively, up to 400 in a request."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self.asked = spec.target
        self.endpoint = vendor_endpoint(spec, "/decisions", "openai-decisions")
        self.card = ModelCard(
            title=spec.name,
            limits=Limits(options=255, questions=400),
            notes=prompts.notes_on(material.questions, natively=True),
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        state: Any = prompts.as_text(request.state)
        parts = request.state if isinstance(request.state, list) else [request.state]
        if parts and all(isinstance(part, dict) for part in parts) and _fits(request.state, state):
            state = [{"role": "user", "content": [{"type": "input_json", "data": request.state}]}]
        questions = [
            _openai_question(name, question) for name, question in request.questions.items()
        ]
        return {"model": self.asked, "input": state, "questions": questions}

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        """The answers come in the order of the questions."""
        if len(reply["answers"]) != len(names := list(request.questions)):
            raise ValueError(f"{len(reply['answers'])} answers to {len(names)} questions")
        question, said = request.questions[name], reply["answers"][names.index(name)]
        if said.get("name") not in (None, name):
            raise ValueError("the answers are out of order")
        if said["type"] == "refusal":
            return failed("refused", "the model refused")
        if question.type == "noul":
            return from_yes(question, said["probability"])
        stated = {entry["value"]: entry["probability"] for entry in said["probabilities"]}
        if question.type == "choice":
            return from_map(question, stated, said["choice"], said.get("confidence"))
        levels = dict(enumerate(question.options))
        by_level = {levels[at]: probability for at, probability in stated.items()}
        return from_map(question, by_level, None, said.get("confidence"))


def _fits(state: Any, text: str) -> bool:
    level, values, levels = [state], 1, 0
    while holders := [value for value in level if isinstance(value, dict | list)]:
        level = [v for own in holders for v in (own.values() if isinstance(own, dict) else own)]
        values, levels = values + len(level), levels + 1
    size = len(text.encode(errors="backslashreplace"))
    return size <= _MOST_BYTES and values <= _MOST_VALUES and levels <= _MOST_LEVELS


def _openai_question(name: str, question: Question) -> dict[str, Any]:
    asked = prompts.instructions(question)
    if question.type == "noul":
        no, yes = prompts.meanings(question)
        meanings = [f"{word} means: {text}" for word, text in (("Yes", yes), ("No", no)) if text]
        return {"type": "predicate", "name": name, "instructions": "\n".join([asked, *meanings])}
    field, key = ("choices", "value") if question.type == "choice" else ("levels", "label")
    listed = [
        {key: option} | ({"description": description} if description else {})
        for option, description in zip(question.options, question.descriptions, strict=True)
    ]
    return {"type": question.type, "name": name, "instructions": asked, field: listed}
