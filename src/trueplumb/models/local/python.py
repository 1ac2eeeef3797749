"""The user's own code: a function, a scikit-learn estimator, or a plug-in's model."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, redirect_stdout
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

from trueplumb.errors import ModelUnavailableError, TrueplumbError, UsageError
from trueplumb.models import answers
from trueplumb.models.local.sources import Sources
from trueplumb.models.prompts import as_text, written
from trueplumb.models.protocol import Answers, Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.models.providers import plug_ins
from trueplumb.phrases import listed, shortened
from trueplumb.questions import PROBABILITY_KINDS, Answer, ProbabilityKind, Question, Request

_Ask = Callable[[Sequence[Request]], list[Any]]


def load(spec: Spec, material: Material, _: Say) -> Model:
    """Import the model, and find how it is to be called."""
    source, point = spec.target.rpartition(":")[0], plug_ins().get(spec.provider)
    if point is None and spec.provider != "python":
        raise ModelUnavailableError(f"{spec.name}: its plug-in is not installed here. Install it.")
    sources = Sources((point.module if point else source).partition(".")[0])
    try:
        with redirect_stdout(sys.stderr), sources.watched():
            code = point.load()(spec.target, **spec.options) if point else imported(spec)
    except TrueplumbError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelUnavailableError(
            f"{spec.name} cannot be loaded: {type(error).__name__}: {shortened(str(error), 300)}"
        ) from None
    if point is None and source.endswith(".py"):
        sources.add(Path(source).absolute())
    return as_model(code, spec, material, sources)


def as_model(code: Any, spec: Spec, material: Material, sources: Sources | None = None) -> Model:
    """Hold whatever the user's code returns to the same checks as a vendor's reply."""
    card, ask = _way_to_ask(code, spec, material)

    def answer(requests: Sequence[Request]) -> list[Answers]:
        # Standard output is for results, which may be JSON.
        with redirect_stdout(sys.stderr), sources.watched() if sources else nullcontext():
            stated = ask(requests)
        return [_read(request, said) for request, said in zip(requests, stated, strict=True)]

    return Model(card, answer, sources.news if sources else dict)


def _way_to_ask(code: Any, spec: Spec, material: Material) -> tuple[ModelCard, _Ask]:
    if isinstance(getattr(code, "card", None), ModelCard) and hasattr(code, "answer"):
        return code.card, code.answer
    kind = spec.one_of("kind", *PROBABILITY_KINDS) if "kind" in spec.options else None
    card = ModelCard(title=spec.name, probability_kind=cast("ProbabilityKind | None", kind))
    if hasattr(code, "predict") and not inspect.isclass(code):
        _require_shared_classes(spec, code, material.questions)
        card.limits, card.text_only = Limits(batch=256), True
        return card, lambda requests: _predicted(code, requests)
    if not callable(code) or inspect.isclass(code) or _arity(code) not in (1, 2):
        raise ModelUnavailableError(
            f"{spec.name} is not a model. Name a fitted estimator, a function of a text, or a "
            "function of a state and its questions."
        )
    card.limits = Limits(writes=True)
    if _arity(code) == 1:
        card.text_only = True
        return card, lambda rs: [dict.fromkeys(r.questions, code(r.state)) for r in rs]
    return card, lambda asked: [code(r.state, dict(r.questions)) for r in asked]


def imported(spec: Spec) -> Any:
    """Return the object that `python:MODULE:NAME` or `python:FILE.py:NAME` names."""
    source, _, name = spec.target.rpartition(":")
    if not source or not name:
        raise UsageError(f"{spec.name}: name it as python:MODULE:NAME, or python:FILE.py:NAME.")
    path = Path(source).absolute() if source.endswith(".py") else None
    folder = str(path.parent if path else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    if path is None:
        module = importlib.import_module(source)
    else:
        place: Any = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(place)
        sys.modules.setdefault(path.stem, module)
        place.loader.exec_module(module)
    return reduce(getattr, name.split("."), module)


def _arity(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 1
    needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    return len(needed) or min(len(parameters), 1)


def _require_shared_classes(spec: Spec, estimator: Any, questions: Sequence[Question]) -> None:
    classes = list(getattr(estimator, "classes_", []))
    if hasattr(estimator, "fit") and not classes:
        raise ModelUnavailableError(f"{spec.name} has no `classes_`. Name a fitted classifier.")
    if classes and all(answers.position(q, c) < 0 for q in questions for c in classes):
        raise ModelUnavailableError(
            f"{spec.name}: none of its classes ({listed(map(str, classes))}) is an option "
            f"({listed(questions[0].options)}). Fit it on these labels."
        )


def _predicted(estimator: Any, requests: Sequence[Request]) -> list[Any]:
    states: Any = [request.state for request in requests]
    if not all(isinstance(state, dict | list) for state in states):
        states = list(map(as_text, states))
    labels = estimator.predict(states)
    if hasattr(estimator, "predict_proba"):
        rows = estimator.predict_proba(states)
        shares = (dict(zip(estimator.classes_, row, strict=True)) for row in rows)
        labels = list(map(_Predicted, labels, shares))
    else:
        labels = list(map(str, labels))
    return [dict.fromkeys(r.questions, own) for r, own in zip(requests, labels, strict=True)]


class _Predicted(NamedTuple):
    """An estimator's own answer counts, since it may have a tuned threshold."""

    label: Any
    probabilities: dict[Any, float]


def _read(request: Request, stated: Any) -> Answers:
    named = isinstance(stated, Mapping) and any(name in stated for name in request.questions)
    if not named and len(request.questions) == 1:
        stated = dict.fromkeys(request.questions, stated)
    return answers.each(request, lambda name, question: _answer(question, stated[name]))


def _answer(question: Question, stated: Any) -> Answer:
    stated = stated.tolist() if hasattr(stated, "tolist") else stated
    match stated:
        case None:
            return answers.failed("abstained", "it returned None")
        case str() if question.type == "text":
            return written(stated)
        case Answer(failure=None, text=str(text)) if question.type == "text":
            return written(text, cut=stated.truncated)
        case Answer(failure=None):
            if stated.probabilities is None:
                checked = answers.from_label(question, stated.chosen)
            else:
                checked = answers.from_list(
                    question, stated.probabilities, stated.chosen, stated.confidence
                )
            return checked.model_copy(update={"truncated": stated.truncated})
        case Answer(failure=failure) if failure:
            return answers.failed(failure, stated.cause or "the model gave no cause")
        case _Predicted():
            return answers.from_map(question, stated.probabilities, stated.label)
        case Mapping():
            return answers.from_map(question, stated)
        case list() | tuple():
            return answers.from_list(question, stated)
        case float() if question.type == "noul":
            return answers.from_yes(question, stated)
    return answers.from_label(question, stated)
