"""A map a row, from each class to its number: all classes, the top k, or the likeliest tokens."""

from collections.abc import Iterator

from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.distributions import read_distributions
from trueplumb.predictions.probabilities.matrix import matrix_of_cells, nested_columns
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
    matrix.top_k = len(set().union(*matrix.option_sets)) > max(map(len, matrix.option_sets))
    return read_distributions(draft, matrix, "a map of", f"per row in {source.title}")
