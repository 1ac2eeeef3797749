"""The identity instrument from Python. It leaves no file behind."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from trueplumb.errors import InputError, UsageError
from trueplumb.identity import instrument
from trueplumb.identity.columns import draws_of, id_of, is_unknown_object, key_of, label_of
from trueplumb.identity.fitting import fit_model
from trueplumb.identity.model import Model, card_of
from trueplumb.identity.rows import Archive, Origin, Row, tidy
from trueplumb.identity.scoring import score_archive
from trueplumb.identity.settings import Settings
from trueplumb.identity.windows import given_window, is_day_first, seconds_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, listed, quoted
from trueplumb.report.report import Report

Column = Iterable[Any] | None


def fit(
    responses: Mapping[str, Iterable[Any]],
    *,
    items: Column | Mapping[str, Iterable[Any]] = None,
    groups: Column | Mapping[str, Iterable[Any]] = None,
    kinds: Column | Mapping[str, Iterable[Any]] = None,
    prompts: Column | Mapping[str, Iterable[Any]] = None,
    seed: int = 0,
) -> Model:
    """Learn what each route's responses look like.

    Args:
        responses: By route, each item's text or list of draws. None is a failed request.
        items: The items' ids: one list for all routes, or one for each. Without them, the routes'
            responses are aligned by position.
        groups: Items that share a value are one cluster, and not independent.
        kinds: What kind each item is. Items of other kinds are later left untested.
        prompts: What each item asked. They tell new items from a new producer best.
        seed: The seed of the folds.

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
    archives = []
    for route, texts in responses.items():
        given = {"items": items, "groups": groups, "kinds": kinds, "prompts": prompts}
        own = {name: c.get(route) if isinstance(c, Mapping) else c for name, c in given.items()}
        archives.append(_archive(f"the responses of {route}", str(route), texts, own))
    model = fit_model(archives, version=1, seed=seed, say=lambda _: None)
    for note in card_of(model).tasks[0].notes:
        warnings.warn(note, stacklevel=2)
    return model


def describe(model: Model, *, far: float = 0.01) -> Report:
    """Report which routes a model tells apart, and its misses against its false alarms."""
    _require_model(model)
    return Report(instrument.fit_findings(model, Settings(far)), instrument.sections)


def score(
    model: Model,
    responses: Iterable[Any],
    *,
    route: str | None = None,
    far: float = 0.01,
    fraction: float = 0.25,
    items: Column = None,
    groups: Column = None,
    kinds: Column = None,
    prompts: Column = None,
    times: Column = None,
    window: str | None = None,
    task: str | None = None,
    drift: float = 0.1,
    alpha: float = 0.05,
    seed: int = 0,
) -> Report:
    """Rule on whether `route` wrote these responses. They are read once, one at a time.

    Args:
        model: What `fit` or `load` returned.
        responses: A text, or a list of draws, for each item. None is a failed request.
        route: The route that they are credited to. A model of one route needs none.
        far: How often FAILS may be wrong.
        fraction: HOLDS claims a substituted share below this.
        items: The items' ids. Those that the fit had are compared with their own reference.
        groups: Items that share a value are one cluster, and not independent.
        kinds: What kind each item is, as in `fit`.
        prompts: What each item asked, as in `fit`.
        times: When each response came: a datetime, ISO 8601 text or seconds from 1970.
        window: The period that the ruling is about, as "START/END" or a name.
        task: The task to score against, if the model has several.
        drift: On the same items, the share of responses that may change without a FAILS.
        alpha: How often HOLDS, and each bound on the share, may be wrong.
        seed: The seed of all that is random.

    Raises:
        TrueplumbError: The input cannot be used. It is also a ValueError.
    """
    _require_model(model)
    settings = Settings(far, fraction, drift, MeasureSettings(alpha=alpha, seed=seed))
    given = {"items": items, "groups": groups, "kinds": kinds, "prompts": prompts, "times": times}
    archive = _archive("the responses", route, responses, given)
    archive.origin.window = given_window(window)
    parts = score_archive(model, archive, task=task, seed=seed)
    return Report(instrument.score_findings(parts, settings), instrument.sections)


def _require_model(model: object) -> None:
    if not isinstance(model, Model):
        raise UsageError("The first argument is the model that identity.fit or identity.load gave.")


def _archive(
    name: str, route: str | None, texts: Iterable[Any], given: Mapping[str, Column]
) -> Archive:
    if (
        isinstance(texts, str | bytes | Mapping)
        or not isinstance(texts, Iterable)
        or hasattr(texts, "columns")
    ):
        raise UsageError(f"{name}: give a list or a column of texts, not a {type(texts).__name__}.")
    columns = {role: list(column) for role, column in given.items() if column is not None}
    origin = Origin(name=name, sha256="", unit="index", route=route and tidy(str(route)))
    return Archive(origin, _rows(origin, texts, columns))


def _rows(
    origin: Origin, texts: Iterable[Any], columns: Mapping[str, Sequence[Any]]
) -> Iterator[Row]:
    """Yield the rows. The origin has its hash once they have all been read."""
    content, count = hashlib.sha256(), 0
    day_first = is_day_first(map(str, columns.get("times", ())))
    for at, cell in enumerate(texts):
        count += 1
        own = {role: label_of(column[at]) for role, column in columns.items() if at < len(column)}
        time = seconds_of(stamp, day_first=day_first) if (stamp := own.get("times")) else None
        if stamp and time is None:
            raise InputError(f"times, index {at}: {quoted(stamp)} is no time. Use ISO 8601.")
        if is_unknown_object(cell):
            raise InputError(
                f"{origin.name}, index {at}: it is a dict of {listed(map(str, cell))}. Give the "
                "text alone."
            )
        plain = getattr(cell, "tolist", None) or getattr(cell, "to_list", None)
        draws = draws_of(plain() if plain else cell, several=False)
        kinds = (f"kind={own['kinds']}",) if own.get("kinds") else ()
        content.update(ascii((draws, own)).encode())
        item, prompt = id_of(own.get("items")) or own.get("prompts"), own.get("prompts")
        yield Row(at, draws, item, id_of(own.get("groups")), prompt, kinds, time)
    for role, column in columns.items():
        if len(column) != count:
            raise InputError(
                f"{origin.name}: there are {count:,}, and `{role}` has "
                f"{counted(len(column), 'value')}. Give one for each."
            )
    if not count:
        raise InputError(f"{origin.name}: there are none.")
    origin.sha256 = content.hexdigest()
