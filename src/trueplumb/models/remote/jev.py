"""The Jev wire format, as TypeSafe, OpenRouter, Laya, Ollama and vLLM serve it."""

from typing import Any

from trueplumb.errors import UsageError
from trueplumb.models import prompts
from trueplumb.models.answers import dig, failed, from_label, from_map, from_yes, word
from trueplumb.models.protocol import Limits, Material, ModelCard, Spec
from trueplumb.models.providers import PROVIDERS
from trueplumb.models.remote.addresses import same_origin
from trueplumb.models.remote.service import Service, vendor_endpoint
from trueplumb.models.remote.usage import Receipt
from trueplumb.questions import Answer, Question, Request

# Each provider's route, its name in genai-prices, and its limits.
_JEV = Limits(options=255, levels=10, tokens=32_768)
_SERVERS = {
    "typesafe": ("/v1/systemone", "typesafe", _JEV),
    "openrouter": ("/api/alpha/decisions", "openrouter", _JEV),
    "laya": ("/v1/systemone", None, Limits(options=100, levels=32, questions=64)),
}
# TypeSafe's own SDK waits for 10 s, so a minute's silence there is a fault.
_TYPESAFE_SECONDS = 60.0
_OTHERWISE = "Any other case"


class Jev(Service):
    """Asks choice, score and yes/no questions natively, several in a request."""

    def __init__(self, spec: Spec, material: Material) -> None:
        route, vendor, limits = _SERVERS[spec.provider]
        self.asked = spec.target
        self.endpoint = vendor_endpoint(spec, route, vendor)
        if same_origin(self.endpoint.url, PROVIDERS["typesafe"].url):
            self.endpoint = self.endpoint._replace(timeout=_TYPESAFE_SECONDS)
        at_openrouter = same_origin(self.endpoint.url, PROVIDERS["openrouter"].url)
        self._no_nulls = spec.provider == "openrouter" or at_openrouter
        for key in sorted(spec.options.keys() & {"subfolder", "revision", "device"}):
            raise UsageError(
                f"{spec.name}: {key} is for a checkpoint that is loaded here, and a server "
                f"chooses its own. Leave out {key}, or the server's address."
            )
        budgets = (key for key in ("max_len", "head_max_len") if key in spec.options)
        self._budgets = {key: spec.count(key, 0) for key in budgets}
        if "max_len" in self._budgets:
            limits = limits.model_copy(update={"tokens": self._budgets["max_len"]})
        self.card = ModelCard(
            title=spec.name,
            probability_kind="calibrated_claim",
            limits=limits,
            notes=prompts.notes_on(material.questions, natively=True),
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        questions = wire_questions(request, no_nulls=self._no_nulls)
        body = {"model": self.asked, "state": wire_state(request), "questions": questions}
        return body | self._budgets

    def receipt(self, reply: Any) -> Receipt:
        """Read the usage. Laya's checkpoints share one `model`, and `routing` names each."""
        receipt = super().receipt(reply)
        return receipt._replace(model=word(dig(reply, "routing", "model")) or receipt.model)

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
        if no_nulls and (no or yes):
            no, yes = no or _OTHERWISE, yes or _OTHERWISE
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
