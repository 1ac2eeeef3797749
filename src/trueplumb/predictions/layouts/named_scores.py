"""Scores beside their names, as pipelines and hosted classifiers write them, however deep."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column, as_number, name_key
from trueplumb.files.json_records import json_table, listed_records
from trueplumb.files.table import Table
from trueplumb.phrases import quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel.scores import zipped
from trueplumb.predictions.probabilities.placeholders import with_class_names
from trueplumb.predictions.roles import holds_labels, leaf
from trueplumb.spelling import named

# The keys of a name and of its score, from the likeliest.
_NAMES: tuple[str, ...] = (
    "label",
    "class_name",
    "tag_name",
    "display_name",
    "name",
    "category",
    "class",
    "tag",
)
_NAMES += ("intent", "topic", "description", "language_code", "category_name", "value")
_SCORES = ("score", "confidence", "confidence_score", "probability", "prob", "proba")
_LISTS_OF_NAMES = ("labels", "display_names", "classes", "class_names", "names", "categories")
_LISTS_OF_SCORES = ("scores", "confidences", "probabilities", "probs")
# What a service writes beside its scores. These are its answers, and might pass for the truth.
_ANSWERS = {
    "SentimentScore": {"sentiment"},
    "confidenceScores": {"sentiment"},
    "confidence_scores": {"sentiment"},
    "category_scores": {"categories", "flagged", "category_applied_input_types"},
    "labels": {"prediction", "predictions", "confidence", "confidences"},
}
_SCORE_MAPS = names.PROBABILITY_WORDS | names.CONFIDENCE_WORDS | {"score", "scores"}
_CELLS, _WIDEST = 30, 200

# Keys, and None for each item of a list.
_Path = tuple[str | None, ...]
_key = cache(name_key)


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Lift the scores out, and give the user's names to classes that have only numbers."""
    lifted, hints = _lifted(table, hints) or (None, hints)
    renamed = with_class_names(table if lifted is None else lifted, hints)
    return None if lifted is None and renamed is table else (renamed, hints)


def _lifted(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Return the table with its scores as a column of maps."""
    if len(hints.probability) > 1 or hints.of_answer or hints.no_probabilities:
        return None
    given = table.find(hints.probability[0]) if hints.probability else None
    if hints.probability and (given is None or given.shape in ("number", "text")):
        return None
    kept = [table.find(name) for name in (hints.gold, hints.predicted, hints.correct, hints.text)]
    found = _side_by_side(table, kept, given) or _nested(table, kept, given)
    if not found:
        return _of_a_pipeline(table, hints)
    spent = {column for _, _, columns in found for column in columns} - {*kept}
    rest = [column for column in table.columns if column not in spent]
    if given is None and any(map(_is_a_probability, rest)):
        return None
    if len(found) > 1:
        (one, *_), (other, *_), *_ = sorted(found, key=lambda each: each[0])
        raise table.error(
            f"the probabilities could be in {quoted(one)} or in {quoted(other)}. Choose with "
            f"{named('probability', one)} or {named('probability', other)}."
        )
    lifted = [Column.of(f"scores of {title}", [*map(_listed, maps)]) for title, maps, _ in found]
    if given is not None:
        hints = replace(hints, probability=(lifted[0].name,))
    truth = [] if hints.gold or hints.correct else _deep_truth(rest)
    return replace(table, columns=[*rest, *truth, *lifted]), hints


def unbatched(table: Table) -> Table:
    """Give each result a row of its own, where a reply holds those of several inputs."""
    for column, path in _shallowest(_nests(table))[:1]:
        for end in (at + 1 for at, step in reversed([*enumerate(path)]) if step is None):
            batches = [_follow(cell, path[:end]) for cell in column.nested]
            if max(map(len, batches)) > 1 and not table.unread:
                results = [
                    one if isinstance(one, dict) else {"scores": one} for b in batches for one in b
                ]
                form = f"{table.form}, a record for each of {_title(column, path[:end])}"
                return json_table(listed_records(table.name, results, form))
    return table


_Found = list[tuple[str, list[dict[str, Any] | None], list[Column]]]


def _side_by_side(table: Table, kept: list[Column | None], given: Column | None) -> _Found:
    """Find a list of names beside a list of scores. A question's options are left to count by."""
    by_key = {c.key: c for c in table.columns if c not in kept and c.shape.endswith("_list")}
    scores = given or next((by_key[key] for key in _LISTS_OF_SCORES if key in by_key), None)
    if scores is None or scores.shape != "number_list":
        return []
    for column in (by_key[key] for key in _LISTS_OF_NAMES if key in by_key):
        first = np.arange(min(len(table), _CELLS))
        maps = list(map(zipped, column.take(first).nested, scores.take(first).nested))
        ranked = all(v == sorted(v, reverse=True) for v in map(_numbers, maps)) and len(maps) > 5
        fitting = column.shape == "text_list" and maps.count(None) <= 0.2 * len(maps)
        if fitting and (ranked or column.key not in names.OPTIONS):
            return [
                (column.name, list(map(zipped, column.nested, scores.nested)), [column, scores])
            ]
    return []


def _nested(table: Table, kept: list[Column | None], given: Column | None) -> _Found:
    found: _Found = []
    for column, path in _shallowest(
        [given] if given else [c for c in _nests(table) if c not in kept]
    ):
        title = _title(column, path)
        holder, _, last = title.rpartition(".")
        answers = [
            c
            for c in table.columns
            if c.name.startswith(holder) and _is_answer(c.name[len(holder) :].lstrip("."), last)
        ]
        as_it_is = column.shape == "number_map" and column.words & names.NUMBER_WORDS
        # The fields of {"label": ..., "score": ...} are columns already, and may mean other things.
        if not path and ((as_it_is and not answers) or _is_one_entry(column.sample.nested[0])):
            return []
        nodes = (_follow(cell, path) for cell in column.nested)
        maps = [_scores(node[0], last) if len(node) == 1 else None for node in nodes]
        for row in _found_nothing(table, column, path) if last == "labelAnnotations" else ():
            maps[row] = maps[row] or {}
        parts = [c for c in table.columns if c.name == title or _is_part(c, title)]
        found.append((title, _without_repeats(maps), [column, *parts, *answers]))
    return found


def _found_nothing(table: Table, column: Column, path: _Path) -> list[int]:
    """List the replies with no error. Cloud Vision's JSON leaves out a list that is empty."""
    if not path:
        errors = [c.strings.is_null().to_numpy() for c in table.columns if c.key == "error"]
        return np.flatnonzero(np.all([np.ones(len(table), bool), *errors], axis=0)).tolist()
    replies = (next(iter(_follow(cell, path[:-1])), None) for cell in column.nested)
    return [at for at, r in enumerate(replies) if isinstance(r, dict) and not r.get("error")]


def _is_answer(name: str, scores: str) -> bool:
    return _key(name.partition(".")[0]) in _ANSWERS.get(scores, ())


def _is_part(column: Column, title: str) -> bool:
    """The true label may have been put among the fields of a reply."""
    is_truth = any(leaf(column) in tier for tier in names.GOLD[:2])
    return column.name.startswith(f"{title}.") and not is_truth


def _nests(table: Table) -> list[Column]:
    """List the columns of lists or maps, but for those that are fields of another."""
    nests = [c for c in table.columns if c.shape in ("map", "text_list", "number_map")]
    titles = {column.name for column in nests}
    own = (c for c in nests if "." not in c.name or c.name.partition(".")[0] not in titles)
    return [c for c in own if not c.words & names.LOG_WORDS and c.key not in names.GOLD[0]]


def _shallowest(columns: list[Column]) -> list[tuple[Column, _Path]]:
    """Find the scores that lie least deep. Those below are of a sentence or a part of an image."""
    seen: Counter[tuple[Column, _Path]] = Counter()
    for column in columns:
        cells = column.sample.nested
        for cell in cells[:: len(cells) // _CELLS + 1]:
            seen.update({(column, path) for path in _paths(cell, (), column.name)})
    depth = {found: sum(step is not None for step in found[1]) for found in seen}
    best = [found for found, _ in seen.most_common() if depth[found] == min(depth.values())]
    return [found for found in best if 2 * seen[found] > seen[best[0]]]


def _paths(node: object, path: _Path, key: str) -> Iterator[_Path]:
    if _scores(node, key):
        yield path
    elif isinstance(node, list):
        for item in node[:3]:
            yield from _paths(item, (*path, None), key)
    elif isinstance(node, dict) and len(node) <= _WIDEST:
        for name, part in node.items():
            yield from _paths(part, (*path, name), str(name))


def _follow(node: object, path: _Path) -> list[Any]:
    nodes = [node]
    for step in path:
        if step is None:
            nodes = [item for each in nodes if isinstance(each, list) for item in each]
        else:
            nodes = [each[step] for each in nodes if isinstance(each, dict) and step in each]
    return nodes


def _title(column: Column, path: _Path) -> str:
    return ".".join([column.name, *(str(step) for step in path if step is not None)])


def _scores(node: object, key: str) -> dict[str, Any] | None:
    """Read a value as a map from names to scores. `key` is the name that it stands under."""
    if isinstance(node, list):
        entries = [_entry(item) for item in node]
        if None in entries:
            return None
        # An object that is found twice in an image counts with its better score.
        ranked = sorted(filter(None, entries), key=lambda entry: -as_number(entry[1]))
        return dict(ranked) | dict(reversed(ranked))
    if not isinstance(node, dict) or not node:
        return None
    fields = _fields(node)
    listing = zipped(_first(fields, _LISTS_OF_NAMES), _first(fields, _LISTS_OF_SCORES))
    if listing is not None:
        return listing
    if all(isinstance(part, dict) for part in node.values()):
        inner = {name: _first(_fields(part), _SCORES) for name, part in node.items()}
        plain = all(len(part) == 1 for part in node.values())
        return inner if plain and len(_numbers(inner)) == len(node) else None
    if _is_one_entry(node) and (entry := _entry(node)):
        return dict([entry])
    numbers = len(_numbers(node))
    called_scores = not _SCORE_MAPS.isdisjoint(_key(key).split("_"))
    filled = sum(value is not None for value in node.values())
    return node if called_scores and numbers == filled > 1 else None


def _is_one_entry(node: object) -> bool:
    flat = isinstance(node, dict) and not any(isinstance(v, list | dict) for v in node.values())
    return flat and _entry(node) is not None


def _fields(item: dict[Any, Any]) -> dict[str, Any]:
    return {_key(str(name)): value for name, value in item.items()}


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _entry(item: object) -> tuple[str, Any] | None:
    """Read {"label": "cat", "score": 0.9}, in any service's words, or ["cat", 0.9]."""
    if isinstance(item, list) and len(item) == 2 and isinstance(item[1], float):
        return (item[0], item[1]) if isinstance(item[0], str) else None
    if not isinstance(item, dict):
        return None
    fields = _fields(item)
    name, score = _first(fields, _NAMES), _first(fields, _SCORES)
    stated = score is not None or not fields.keys().isdisjoint(_SCORES)
    plain = isinstance(name, str | int) and not isinstance(score, list | dict)
    return (str(name), score) if stated and plain else None


def _numbers(scores: dict[str, Any] | None) -> list[float]:
    return [n for value in (scores or {}).values() if not np.isnan(n := as_number(value))]


def _without_repeats(maps: list[dict[str, Any] | None]) -> list[dict[str, Any] | None]:
    """OpenAI's client saves "self-harm" as `self_harm` too, and null for what a model lacks."""
    filled = {k for cell in maps for k, value in (cell or {}).items() if value is not None}
    twins = {_key(name): name for name in filled if "/" in name or "-" in name}
    return [
        cell and {k: v for k, v in cell.items() if k in filled and twins.get(k) not in cell}
        for cell in maps
    ]


def _listed(scores: dict[str, Any] | None) -> list[dict[str, Any]] | None:
    return None if scores is None else [{"label": k, "score": v} for k, v in scores.items()]


def _is_a_probability(column: Column) -> bool:
    called = column.words & (names.PROBABILITY_WORDS | names.CONFIDENCE_WORDS | names.LOG_WORDS)
    scores = column.fractional and column.words & names.SCORE_WORDS
    return bool(called or scores) and "." not in column.name and column.shape.startswith("number")


def _deep_truth(columns: list[Column]) -> list[Column]:
    """Find true labels that lie deeper than the columns go."""
    truths = frozenset().union(*names.GOLD[:3])
    if any(c.key in truths or leaf(c) in truths for c in columns):
        return []

    def paths(node: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for key, part in node.items() if isinstance(node, dict) else ():
            yield from [(*path, key)] if _key(str(key)) in truths else paths(part, (*path, key))

    return [
        Column.of(_title(c, path), [next(iter(_follow(cell, path)), None) for cell in c.nested])
        for c in columns
        if c.shape == "map" and "." in c.name
        for path in paths(c.sample.nested[0], ())
    ]


def _of_a_pipeline(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Beside other true labels, a pipeline's `label` and `score` are its answer and its chance."""
    if hints.predicted or hints.probability or hints.correct:
        return None
    by_name = {column.name: column for column in table.columns}
    for name, label in by_name.items():
        score = by_name.get(name.removesuffix("label") + "score")
        if name.rpartition(".")[2] != "label" or score is None or not score.fractional:
            continue
        others = [c for c in table.columns if c not in (label, score)]
        golds = [c for c in others if c.key in names.GOLD[0] or ("." in name and c.key == "label")]
        truth = table.find(hints.gold) if hints.gold else next(iter(golds), None)
        answers = any(c.key in names.PREDICTED for c in others if holds_labels(c))
        rivals = answers or any(map(_is_a_probability, others))
        if truth in (None, label) or rivals or not holds_labels(label):
            continue
        if np.nanmin(score.numbers) >= (0.5 if len(label.labels.names) <= 2 else 0):
            return table, replace(hints, predicted=name, probability=(score.name,), of_answer=True)
    return None
