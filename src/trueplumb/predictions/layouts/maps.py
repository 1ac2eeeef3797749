"""A map a row, from each class to its number: all classes, the top k, or the likeliest tokens."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from trueplumb.files.column import Column
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.answers import read_answers
from trueplumb.predictions.probabilities.distributions import read_distributions
from trueplumb.predictions.probabilities.lone_number import LoneNumber
from trueplumb.predictions.probabilities.matrix import Matrix, matrix_of_cells, nested_columns
from trueplumb.predictions.probabilities.source import Search, Source
from trueplumb.predictions.rows import Predictions


def fits(search: Search) -> Iterator[Source]:
    """Yield each column of maps, or of lists such as [{"label": ..., "score": ...}]."""
    return nested_columns(search, "number_map")


def read(draft: Draft, source: Source) -> Predictions:
    """Read the maps, with the spellings of each class added up."""
    column, matrix = source.columns[0], matrix_of_cells(draft, source)
    first = column.sample.nested[0]
    says_token = isinstance(first, list) and "token" in str(first[:1])
    matrix.tokens = says_token or "top_logprobs" in column.key or "tokens" in column.words
    roles = draft.roles
    if not (matrix.tokens or roles.predicted) and max(map(len, matrix.option_sets)) == 1:
        return _of_answers(draft, matrix)
    matrix.top_k = len(set().union(*matrix.option_sets)) > max(map(len, matrix.option_sets))
    # A reply lists its likeliest tokens, even where one row happens to list them all.
    matrix.top_k |= bool(draft.table.tool) and len(matrix.option_sets) > 1
    return read_distributions(draft, matrix, "a map of", f"per row in {source.title}")


def _of_answers(draft: Draft, matrix: Matrix) -> Predictions:
    """Read maps of one entry as the answer given and its probability."""
    name, answers = matrix.source.columns[0].name, [names[0] for names in matrix.option_sets]
    said = Column(name, pl.Series(answers).gather(matrix.option_set))
    draft.roles = draft.roles.assign(predicted=said)
    draft.hints = replace(draft.hints, of_answer=True)
    stated = Column(name, pl.Series(matrix.numbers[:, 0]))
    number = LoneNumber(draft, Source([stated], matrix.source.why))
    draft.parts.append(f"the probability of the answer given in {number.where}")
    return read_answers(draft, number.probability, number.classes)
