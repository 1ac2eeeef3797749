"""The identity instrument from Python. It leaves no file behind."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.identity.archives.lists import Column, archive_of
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.archives.table import ROLES, key_of
from trueplumb.identity.instrument import INSTRUMENT
from trueplumb.identity.options import IdentityOptions, Limits, Reading
from trueplumb.identity.reference.model import Model, load
from trueplumb.identity.reference.trainer import fit_model
from trueplumb.identity.rulings.certificates import certified, ruling_for
from trueplumb.identity.rulings.store import Store
from trueplumb.identity.scores.scorer import score_archive
from trueplumb.report.report import Report
from trueplumb.runs.library import keywords

__all__ = ["Model", "certify", "describe", "fit", "load", "score"]


@keywords(Limits, only=["seed"])
def fit(
    responses: Mapping[str, Iterable[Any]],
    *,
    items: Column | Mapping[str, Iterable[Any]] = None,
    groups: Column | Mapping[str, Iterable[Any]] = None,
    kinds: Column | Mapping[str, Iterable[Any]] = None,
    prompts: Column | Mapping[str, Iterable[Any]] = None,
    text: bool = True,
    **options: Any,
) -> Model:
    """Learn what each route's responses look like.

    Args:
        responses: By route, each item's text or list of draws. None is a failed request.
        items: The items' ids: one list for all routes, or one for each. Without them, the routes'
            responses are aligned by position.
        groups: Items that share a value are one cluster, and not independent.
        kinds: What kind each item is. Items of other kinds are later left untested.
        prompts: What each item asked. They tell new items from a new producer best.
        text: Whether the model keeps some responses and prompts. Without them it is small and can
            be handed on, but says less about other items than its own.
        **options: See below.

    Raises:
        TrueplumbError: The input cannot be used. It is also a ValueError.
    """
    if hasattr(frame := cast("Any", responses), "columns"):
        if {"response", "route", "item"} & {key_of(str(name)) for name in frame.columns}:
            raise UsageError(
                "A data frame's columns are taken as the routes, and this one is in long form. "
                "Give {route: its responses}, with `items` for each route."
            )
        responses = {name: frame[name] for name in frame.columns}
    if not isinstance(responses, Mapping) or not responses:
        raise UsageError('Give each route\'s responses by its name: fit({"a": [...], "b": [...]}).')
    archives, columns = [], {"items": items, "groups": groups, "kinds": kinds, "prompts": prompts}
    for route, texts in responses.items():
        lists = {name: c.get(route) if isinstance(c, Mapping) else c for name, c in columns.items()}
        reading = Reading(route=str(route))
        archives.append(archive_of(f"the responses of {route}", texts, lists, reading))
    model = fit_model(archives, 1, Limits(**options).seed, Watcher(), text=text)
    for note in model.card.tasks[0].notes:
        warnings.warn(note, stacklevel=3)
    return model


@keywords(Limits, only=["far"])
def describe(model: Model, **options: Any) -> Report:
    """Report which routes a model tells apart, and its misses against its false alarms."""
    return _report(INSTRUMENT.fit_plan(_checked(model), Limits(**options)))


@keywords(IdentityOptions, only=[*Limits.model_fields, *Reading.model_fields, "candidates"])
def score(
    model: Model,
    responses: Iterable[Any] | os.PathLike[str],
    *,
    items: Column = None,
    groups: Column = None,
    kinds: Column = None,
    prompts: Column = None,
    times: Column = None,
    **options: Any,
) -> Report:
    """Rule on whether `route` wrote these responses. They are read once, one at a time.

    Args:
        model: What `fit` or `load` returned. If it has one route, `route` can be left out.
        responses: A text, or a list of draws, for each item; None is a failed request. Or the
            path of an archive, whose columns are found or named as on the command line.
        items: The items' ids. Those that the fit had are compared with their own reference.
        groups: Items that share a value are one cluster, and not independent.
        kinds: What kind each item is, as in `fit`.
        prompts: What each item asked, as in `fit`.
        times: When each response came: a datetime, ISO 8601 text or seconds from 1970.
        **options: See below.

    Raises:
        TrueplumbError: The input cannot be used. It is also a ValueError.
    """
    chosen, routes = IdentityOptions(**options), _checked(model).routes
    lists = {"items": items, "groups": groups, "kinds": kinds, "prompts": prompts, "times": times}
    if isinstance(responses, os.PathLike) or (
        isinstance(responses, str) and os.path.exists(responses)  # noqa: PTH110
    ):
        unused = [name for name, column in lists.items() if column is not None]
        archive = open_archive(os.fspath(responses), chosen, routes)
    else:
        unused = [name for name in (*ROLES, "sheet", "sidecars") if getattr(chosen, name)]
        archive = archive_of("the responses", responses, lists, chosen)
    if unused:
        raise UsageError(
            f"{unused[0]}= does not go with these responses. Beside a list give lists, as in "
            'items=[...]; of a file name the columns, as in item="id".'
        )
    scores = score_archive(model, archive, chosen, Watcher())
    return _report(INSTRUMENT.score_plan(list(scores), chosen))


def certify(
    rulings: str | os.PathLike[str],
    ruling: str | os.PathLike[str] = "latest",
    *,
    route: str | None = None,
    window: str | None = None,
) -> dict[str, Any]:
    """Return the certificate of a ruling that stands, as `identity certify --json` prints it.

    Args:
        rulings: The file of rulings that the command or the page has kept.
        ruling: Its id, the start of that, or the path of its archive.
        route: Take the last ruling on this route.
        window: Take the last ruling on this window.

    Raises:
        TrueplumbError: There is no such ruling, or it does not stand. It is also a ValueError.
    """
    chain = Store(Path(rulings)).filled_chain()
    return certified(chain, ruling_for(chain, os.fspath(ruling), route, window)).model_dump()


def _checked(model: object) -> Model:
    if not isinstance(model, Model):
        raise UsageError("The first argument is the model that identity.fit or identity.load gave.")
    return model


def _report(plan: Plan) -> Report:
    return Report(INSTRUMENT.findings(plan, Ledger()), INSTRUMENT.sections)
