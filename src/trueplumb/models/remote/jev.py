"""The Jev wire format, as TypeSafe, OpenRouter, Laya, Ollama and vLLM serve it."""

from typing import Any

from trueplumb.models import prompts
from trueplumb.models.answers import dig, failed, from_label, from_map, from_yes
from trueplumb.models.protocol import Limits, Material, ModelCard, Spec
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.questions import Answer, Question, Request

# Each provider's route, its name in genai-prices, and its limits.
_JEV = Limits(options=255, levels=10, tokens=32_768)
_SERVERS = {
    "typesafe": ("/v1/systemone", "typesafe", _JEV),
    "openrouter": ("/api/alpha/decisions", "openrouter", _JEV),
    "laya": ("/v1/systemone", None, Limits(options=100, levels=32, questions=64)),
}


class Jev(Service):
    """Asks choice, score and yes/no questions natively, several in a request."""

    def __init__(self, spec: Spec, material: Material) -> None:
        route, vendor, limits = _SERVERS[spec.provider]
        self.asked = spec.target
        self.endpoint = vendor_endpoint(spec, route, vendor)
        self._no_nulls = spec.provider == "openrouter"
        self.card = ModelCard(
            title=spec.name,
            probability_kind="calibrated_claim",
            limits=limits,
            notes=prompts.notes_on(material.questions, natively=True),
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        questions = wire_questions(request, no_nulls=self._no_nulls)
        return {"model": self.asked, "state": wire_state(request), "questions": questions}

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        return wire_answer(reply, name, request.questions[name])


def wire_state(request: Request) -> Any:
    """Return the state, which the format takes as a string, an object or an array."""
    return state if isinstance(state := request.state, dict | list) else prompts.as_text(state)


def wire_questions(request: Request, *, no_nulls: bool = False) -> dict[str, Any]:
    """Return a request's questions in the format."""
    return {name: _jev_question(q, no_nulls) for name, q in request.questions.items()}


def wire_answer(reply: Any, name: str, question: Question) -> Answer:
    """Read an answer. Laya alone says in `usage` what it cut, and which options it merged."""
    cut, merged = dig(reply, "usage", "truncated_questions"), dig(reply, "usage", "options")
    if isinstance(merged, dict) and name in merged:
        return failed("over_limit", "the options were cut until some read the same")
    answer = _jev_answer(question, reply["answers"][name])
    truncated = name in cut if isinstance(cut, list) else dig(reply, "usage", "truncated")
    return answer.model_copy(update={"truncated": True}) if truncated is True else answer


def _jev_question(question: Question, no_nulls: bool) -> dict[str, Any]:
    described = list(zip(question.options, question.descriptions, strict=True))
    criteria: Any
    if question.type == "choice":
        criteria = {o: d or (prompts.spoken(o) if no_nulls else None) for o, d in described}
    elif question.type == "score":
        criteria = [description or option for option, description in described]
    else:
        no, yes = prompts.meanings(question)
        criteria = {key: text for key, text in (("true", yes), ("false", no)) if text}
    asked = {"type": question.type, "instructions": prompts.instructions(question)}
    return asked | ({"criteria": criteria} if criteria else {})


def _jev_answer(question: Question, entry: Any) -> Answer:
    if entry.get("type") == "refusal":
        return failed("refused", "the model refused")
    if entry.get("abstention") == "abstained":
        return failed("abstained", "the model abstained")
    confidence, stated = entry.get("confidence"), entry.get("probabilities")
    if question.type == "noul":
        return from_yes(question, entry["noul"], confidence)
    if question.type == "score":
        levels = dict(enumerate(question.options))
        if stated is None:
            return from_label(question, levels[round(entry["score"])])
        by_level = {levels[int(at)]: probability for at, probability in stated.items()}
        return from_map(question, by_level, None, confidence)
    if entry["choice"] is None:
        return failed("abstained", "the model chose no option")
    if stated is None:
        return from_label(question, entry["choice"])
    return from_map(question, stated, entry["choice"], confidence)
