"""Any JSON-over-HTTP service, described in a file. sys1bench's `generic_http` files fit."""

import re
from collections import defaultdict
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from trueplumb.errors import InputError, UsageError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models import answers, prompts
from trueplumb.models.answers import dig
from trueplumb.models.protocol import Endpoint, Limits, Material, ModelCard, Spec
from trueplumb.models.remote.addresses import same_origin
from trueplumb.models.remote.keys import SECRET_NAME, VARIABLE, key_names
from trueplumb.models.remote.service import Service
from trueplumb.models.remote.usage import Receipt, Tokens, token_count
from trueplumb.phrases import listed, quoted
from trueplumb.questions import Answer, ProbabilityKind, Question, QuestionType, Request
from trueplumb.spelling import named

_PLACEHOLDER = re.compile(r"\{(state|model_id|questions|instructions|options|descriptions|type)\}")
_LABEL_KEYS = ("label", "value", "key", "name", "class", "option")
_SCORE_KEYS = ("probability", "score", "prob", "p", "confidence")
_SECRET_FIELD = re.compile(r"api.?key|(access|auth|api).?token|secret|password")

# Alternatives, each a key or a path of keys and positions. The first that leads somewhere wins.
_Paths = list[str | list[str | int]] | str


class _Fields(BaseModel, extra="forbid"):
    probs: _Paths = ["probabilities", "distribution"]
    labels: _Paths = []
    p_true: _Paths = ["probability", "p_true"]
    choice: _Paths = ["choice"]
    confidence: _Paths = ["confidence"]
    model_returned: _Paths = ["model"]
    generation_id: _Paths = ["id"]
    input_tokens: _Paths = [["usage", "prompt_tokens"], ["usage", "input_tokens"]]
    output_tokens: _Paths = [["usage", "completion_tokens"], ["usage", "output_tokens"]]


class _Description(BaseModel, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False):
    url: str
    model_id: str = "default"
    auth_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], str] = {}
    body_template: Any = {"model": "{model_id}", "state": "{state}", "questions": "{questions}"}
    type_map: dict[QuestionType | Literal["text"], str] = {"noul": "boolean"}
    answers_path: list[str | int] | str | None = None
    fields: _Fields = _Fields()
    label_map: dict[str, str] = {}
    probability_kind: ProbabilityKind | None = None
    max_options: PositiveInt | None = None
    max_questions: PositiveInt | None = None
    max_state_tokens: PositiveInt | None = None
    timeout_s: PositiveFloat = 30.0
    max_retries: Annotated[int, Field(ge=0, le=20)] = 3
    price_per_m_input: NonNegativeFloat | None = None
    adapter: Literal["generic_http"] = "generic_http"
    deployment: str | None = None


def read_description(source: str) -> dict[str, Any]:
    """Read a service's file, which a bundle will keep and so must hold no key."""
    return description_in(*read_document(source, typed=True))


def description_in(content: object, name: str) -> dict[str, Any]:
    """Check the description of a service that a file holds."""
    if not re.fullmatch(r"[A-Z0-9_]*", str(dig(content, "auth_env") or "")):
        raise InputError(f"{name}: `auth_env` is the name of a variable, in capitals, not the key.")
    described = as_record(content, _Description, name)
    query = parse_qsl(described.url.partition("?")[2])
    body = described.body_template if isinstance(described.body_template, dict) else {}
    for key, value in (*described.headers.items(), *query):
        if SECRET_NAME.search(key) and not VARIABLE.search(value):
            raise InputError(
                f"{name}: `{key}` looks like a key, and this file is kept with the run. "
                "Write ${NAME} there, and set NAME in the environment or in .env."
            )
        if not (value.isascii() and value.isprintable()) and key in described.headers:
            raise InputError(f"{name}: the header `{key}` is not one line of ASCII. Correct it.")
    for key in filter(_SECRET_FIELD.search, map(str.lower, body)):
        raise InputError(
            f"{name}: `{key}` looks like a key, and a body is kept with the run. "
            "Send it by `auth_env`, a header or the URL."
        )
    if "state" not in _placeholders(described.body_template):
        raise InputError(
            f'{name}: `body_template` never sends the text. Put "{{state}}" in it, with the quotes.'
        )
    return described.model_dump(exclude_defaults=True)


class Http(Service):
    """Fills in a body, and finds the answers in the reply by their paths."""

    def __init__(self, spec: Spec, material: Material) -> None:
        self._file = file = _Description.model_validate(spec.file)
        self.asked = spec.options.get("model_id", file.model_id)
        self._several = "questions" in _placeholders(file.body_template)
        url = spec.options.get("base_url", file.url)
        if "base_url" in spec.options and not urlsplit(url).path.strip("/"):
            url = url.rstrip("/") + re.sub(r"^\w+://[^/]*", "", file.url)
        price = {
            "input_usd_per_million": file.price_per_m_input,
            "output_usd_per_million": 0,
            "source": "the service's file",
            "as_of": None,
        }
        # The file's key is for the file's address.
        moved = url != file.url and not same_origin(url, file.url)
        bearer = None if moved else file.auth_env
        key_env = spec.options.get("key_env", bearer)
        if key_env != file.auth_env and key_env in VARIABLE.findall(f"{url} {file.headers}"):
            key_env = bearer
        self.endpoint = Endpoint(
            url.replace("{model_id}", self.asked),
            key_env=key_env or None,
            key_needed="key_env" in spec.options or "base_url" not in spec.options,
            withheld=file.auth_env if moved and "key_env" not in spec.options else None,
            headers=file.headers,
            price=price if file.price_per_m_input else None,
            timeout=file.timeout_s,
            retries=file.max_retries,
        )
        in_file = set(VARIABLE.findall(str(spec.file))) - {spec.options.get("key_env")}
        if moved and (unsaid := [name for name in key_names(self.endpoint) if name in in_file]):
            raise UsageError(
                f"{spec.name}: its file sends {listed(unsaid)} to another address than "
                f"{named('base_url')}. To send it there, add ,key_env={unsaid[0]} to the model's "
                "name, or change the file's `url`."
            )
        self.card = ModelCard(
            title=spec.name,
            probability_kind=file.probability_kind,
            limits=Limits(
                options=file.max_options,
                questions=file.max_questions if self._several else 1,
                tokens=file.max_state_tokens,
            ),
            notes=prompts.notes_on(material.questions, natively=True) if self._several else [],
        )

    def body(self, request: Request) -> Any:
        """Return the JSON to send."""
        first = next(iter(request.questions.values()))
        values = {
            "state": request.state,
            "model_id": self.asked,
            "questions": {name: self._question(q) for name, q in request.questions.items()},
            "instructions": prompts.instructions(first),
            "options": list(first.options),
            "descriptions": list(first.descriptions),
            "type": self._file.type_map.get(first.type, first.type),
        }
        return _filled(self._file.body_template, values)

    def receipt(self, reply: Any) -> Receipt:
        """Read what a reply says about itself. A service that counts no output bills none."""
        fields = self._file.fields
        read = _count(reply, fields.input_tokens)
        written = _count(reply, fields.output_tokens) or 0
        usual, own = super().receipt(reply), None if read is None else Tokens(read, written)
        placed = fields.model_fields_set & {"input_tokens", "output_tokens"}
        return usual._replace(
            model=answers.word(_first(reply, fields.model_returned)),
            id=answers.word(_first(reply, fields.generation_id)),
            tokens=own if placed else usual.tokens or own,
            # A `cost` in a service's own reply may be in any unit.
            usd=None,
        )

    def _question(self, question: Question) -> dict[str, Any]:
        asked: dict[str, Any] = {
            "type": self._file.type_map.get(question.type, question.type),
            "instructions": prompts.instructions(question),
        }
        if question.type != "noul":
            field = "key" if question.type == "choice" else "level"
            keys = question.options if field == "key" else _levels(question)
            described = zip(keys, question.options, question.descriptions, strict=True)
            asked["criteria"] = [{field: key, "description": d or o} for key, o, d in described]
        return asked

    def _answer(self, request: Request, name: str, reply: Any) -> Answer:
        question, path = request.questions[name], self._file.answers_path
        if path is None:
            path = ["answers"] if self._several else []
        entry = dig(_first(reply, [path]), name) if self._several else _first(reply, [path])
        if entry is None:
            raise ValueError(f"nothing is at `answers_path`, {path}; {_holds(reply)}")
        fields, renamed = self._file.fields, dict(self._file.label_map)
        if question.type == "score" and self._several:
            renamed |= dict(zip(map(str, _levels(question)), question.options, strict=True))
        confidence, chosen = _first(entry, fields.confidence), _first(entry, fields.choice)
        chosen = entry if isinstance(entry, str) else chosen
        chosen = renamed.get(str(chosen), chosen)
        by_path = isinstance(entry, dict) or fields.probs != _Fields().probs
        stated = _first(entry, fields.probs) if by_path else entry
        yes = entry if answers.number(entry) is not None else _first(entry, fields.p_true)
        if question.type == "noul" and yes is not None:
            return answers.from_yes(question, yes, confidence)
        if not isinstance(stated, dict | list):
            if chosen is None:
                raise ValueError(
                    "nothing is at `fields.probs`, `fields.p_true` or `fields.choice`; "
                    f"{_holds(entry)}"
                )
            return answers.from_label(question, chosen)
        if isinstance(stated, list) and len(stated) == 1 and isinstance(stated[0], list):
            stated = stated[0]
        if (labels := _first(entry, fields.labels)) is not None:
            stated = dict(zip(labels, stated, strict=True))
        if isinstance(stated, list) and isinstance(stated[0], dict):
            stated = {_first(e, _LABEL_KEYS): _first(e, _SCORE_KEYS) for e in stated}
        if isinstance(stated, list):
            return answers.from_list(question, stated, chosen, confidence)
        by_option = {renamed.get(str(label), label): p for label, p in stated.items()}
        return answers.from_map(question, by_option, chosen, confidence)


def _holds(entry: Any) -> str:
    return f"it holds {listed(entry) if isinstance(entry, dict) and entry else quoted(entry)}"


def _levels(question: Question) -> list[int]:
    numbered = all(re.fullmatch(r"-?\d{1,9}", option) for option in question.options)
    return list(map(int, question.options) if numbered else range(len(question.options)))


def _first(reply: Any, paths: Any) -> Any:
    every = [paths] if isinstance(paths, str) else paths
    values = (dig(reply, *([path] if isinstance(path, str) else path)) for path in every)
    return next((value for value in values if value is not None), None)


def _count(reply: Any, paths: Any) -> int | None:
    """sys1bench's own example gives one path here, where a list of alternatives is due."""
    count = token_count(_first(reply, paths))
    return token_count(_first(reply, [paths])) if count is None else count


def _placeholders(template: Any) -> set[str]:
    _filled(template, wanted := defaultdict[str, Any](str))
    return set(wanted)


def _filled(template: Any, values: dict[str, Any]) -> Any:
    """Fill a template in one pass, so that a placeholder in a user's text stays text."""
    if isinstance(template, dict):
        return {key: _filled(part, values) for key, part in template.items()}
    if isinstance(template, list):
        return [_filled(part, values) for part in template]
    if not isinstance(template, str):
        return template
    if alone := _PLACEHOLDER.fullmatch(template):
        return values[alone[1]]
    return _PLACEHOLDER.sub(lambda match: prompts.as_text(values[match[1]]), template)
