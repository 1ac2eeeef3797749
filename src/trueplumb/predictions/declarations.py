"""What rows declare about themselves: their type, kind of probability, id and weight."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions.hints import NONE
from trueplumb.predictions.roles import holds_labels, share_of
from trueplumb.predictions.rows import UNKNOWN, constant
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Ints

_TELLING_ROWS, _MOST_STRATA = 10, 12
# No column of a tally has more values than this share of its rows.
_SHARED = 0.75
_PLAINLY_COUNTS = frozenset({"count", "counts", "n_rows", "num_rows", "row_count"})
_OF_PREDICTIONS = names.INDEX.union(*names.GOLD, names.PREDICTED, names.CORRECT)

TYPE_CODES: dict[str, int] = {name: at for at, name in enumerate(QUESTION_TYPES)}
TYPE_CODES["yes_no"] = TYPE_CODES["noul"]
_KIND_CODES: dict[str, int] = {name: at for at, name in enumerate(PROBABILITY_KINDS)}


def declared_types(sieve: Sieve, *, surely: bool = False) -> Ints:
    """Return each row's declared type, or UNKNOWN. A `type` column of other things is ignored.

    `surely` says that a `question_type` column holds these types whatever its values are.
    """
    columns = [column for column in sieve.table.columns if column.key in names.TYPE]
    sure = "question_type" if surely else None
    return _declared(sieve, columns, TYPE_CODES, "question type", sure)


def declared_kinds(sieve: Sieve) -> Ints:
    """Return each row's declared kind of probability, or UNKNOWN."""
    columns = [column for column in sieve.table.columns if column.words & {"kind", "semantics"}]
    return _declared(sieve, columns, _KIND_CODES, "kind of probability")


def _declared(
    sieve: Sieve, columns: list[Column], codes: dict[str, int], what: str, sure: str | None = None
) -> Ints:
    def code(label: str) -> int:
        return codes.get(name_key(label), UNKNOWN)

    for column in (c for c in columns if c.shape == "text"):
        if column.key == sure or share_of(column, lambda label: code(label) >= 0) > 0.5:
            stated, known = column.labels.mapped(code), ", ".join(c for c in codes if c != "yes_no")
            for row in np.flatnonzero((stated < 0) & (column.labels.codes >= 0)).tolist():
                sieve.drop_row(row, f"the {what} {quoted(column.cell(row))} is not one of {known}")
            return stated
    return constant(UNKNOWN, len(sieve.kept))


def identifier(table: Table) -> Column | None:
    """Return the column that identifies the rows, if there is one."""
    return next((c for c in table.columns if c.key in names.IDENTIFIER and holds_labels(c)), None)


def unique_columns(table: Table) -> list[Column]:
    """List the named columns whose values could tell the rows apart, likeliest first."""
    samples = {c: c.sample for c in table.columns if c.named and holds_labels(c)}
    varied = [c for c, sample in samples.items() if len(sample) == sample.distinct >= _TELLING_ROWS]
    unique = [column for column in varied if column.distinct == len(table)]
    return sorted(unique, key=lambda column: "id" not in column.words)


def weight_like(table: Table, taken: Iterable[str | None] = ()) -> list[Column]:
    """List the columns, but for those `taken`, whose names may mean weights or counts."""
    alike = [c for c in table.columns if _key(c) in names.COUNTS or _says_weight(c)]
    used = [table.find(name) for name in taken if name] if alike else []
    # Weights that are written badly must not be taken for words, and ignored.
    numeric = (c for c in alike if c.shape == "number" or (c.shape == "text" and _is_qualified(c)))
    return [c for c in numeric if c not in used]


def plain_weights(table: Table, taken: Iterable[str | None] = ()) -> list[Column]:
    """List those of them that are used unasked. The values must bear out a bare name."""
    return [
        c
        for c in _named_plainly(table, taken)
        if _is_qualified(c) or (_is_a_tally(table, c) if says_counts(c) else _shows_a_design(c))
    ]


def _named_plainly(table: Table, taken: Iterable[str | None]) -> list[Column]:
    """Among other features, a bare `weight` or `count` may be one of them."""
    alike = [c for c in weight_like(table, taken) if _varies(c) or _is_qualified(c)]
    if not alike:
        return []
    known = [*alike, *map(table.find, filter(None, taken))]
    alone = not any(
        _is_feature(c) or c.words & names.SIZES for c in table.columns if c not in known
    )
    bare = {"weight", "weights", *_PLAINLY_COUNTS} if alone else set()
    return [c for c in alike if _is_qualified(c) or _key(c) in bare]


def _is_a_tally(table: Table, count: Column) -> bool:
    """A tally lists combinations of a few values, each once. A count of words comes with items."""
    others = [c for c in table.columns if c is not count and c.named and c.key not in names.INDEX]
    if not others or any(c.distinct > max(_SHARED * len(table), 2) for c in others):
        return False
    cells = pl.DataFrame({str(at): column.strings for at, column in enumerate(others)})
    return cells.n_unique() == len(table)


def _shows_a_design(weight: Column) -> bool:
    """Sampling weights come in a few strata, are scaled, or are one over chances of up to 1."""
    values = weight.numbers[weight.numbers > 0]
    in_strata = np.unique(values).size <= min(_MOST_STRATA, max(values.size / 4, 2))
    is_scaled = 0.5 <= values.mean() <= 2 or abs(values.sum() - 1) < 0.01
    return bool(in_strata or is_scaled or 1 <= values.min() < 1.2)


def says_counts(column: Column) -> bool:
    """Say whether a column of weights is named as one of counts."""
    key = _key(column)
    return key in _PLAINLY_COUNTS or not {"freq", "frequency"}.isdisjoint(key.split("_"))


def weights_of_labels(table: Table, labels: Table, label: Column, options: object) -> Column | None:
    """Return the column of a labels' file that weights the rows of `table`, if one does."""
    if not hasattr(options, "weight"):
        refuse_weights(labels, "here", [label.name])
        return None
    if (name := options.weight) is not None:
        return None if table.find(name) else labels.find(name.rpartition(":")[2])
    said = getattr(options, "weights_are", None)
    found = (weight_like if said else plain_weights)(labels, [label.name])[:1]
    require_unweighted(labels, [label.name, *(column.name for column in found)])
    return found[0] if found else None


def without_weights(table: Table) -> Table:
    """Return a table without what looks like weights, where another table's are the ones used."""
    weights = weight_like(table)
    return replace(table, columns=[c for c in table.columns if c not in weights])


def refuse_weights(
    table: Table, where: str, used: Collection[str] = (), name: str | None = None
) -> None:
    """Stop at weights in a table whose rows cannot be weighted. `name` is the user's column."""
    given = table.find(name) if name else None
    found = [] if name == NONE else _named_plainly(table, used)
    for column in filter(_varies, [given] if given else found):
        raise table.error(
            f"{quoted(column.name)} seems to weight the rows, and weights cannot be used {where}. "
            "Give an even sample of the rows, without that column. If it is no weight, rename it."
        )


def require_unweighted(table: Table, used: Collection[str]) -> None:
    """Stop at a column that was not `used`, and may or may not weight the rows."""
    spare = [c for c in table.columns if c.named and not (c.name in used or c.key in names.INDEX)]
    for column in filter(_varies, weight_like(table, used)):
        others, key = [c for c in spare if c is not column], _key(column)
        # Beside a height, a bare `weight` is that of a person or a thing.
        of_a_thing = key == "weight" and any(other.words & names.SIZES for other in others)
        if not (of_a_thing or (key in names.COUNTS and any(c.shape == "number" for c in others))):
            raise table.error(
                f"{quoted(column.name)} may weight the rows. If so, say "
                f"{named('weight', column.name)}, and {named('weights_are', 'counts')} too if it "
                f"counts rows that were each seen. If not, say {named('weight', NONE)}."
            )


def _key(column: Column) -> str:
    """A nested column is named by its path, and one from another file by that file."""
    return name_key(column.name.replace(":", ".").rpartition(".")[2]) if column.named else ""


def _says_weight(column: Column) -> bool:
    said = set(_key(column).split("_"))
    return bool(said & names.WEIGHT_WORDS) and said <= names.WEIGHT_WORDS | names.WEIGHTING_WORDS


def _is_qualified(column: Column) -> bool:
    """The weight of a class is usually one for training, and stands for no population."""
    key = _key(column)
    return _says_weight(column) and key not in ("weight", "weights", "wt") and "class" not in key


def _varies(column: Column) -> bool:
    values = column.numbers[np.isfinite(column.numbers)]
    return bool(values.size and 0 <= values.min() < values.max())


def _is_feature(column: Column) -> bool:
    if column.key in _OF_PREDICTIONS or column.words & names.NUMBER_WORDS or not column.key:
        return False
    return column.shape == "number" and bool((np.abs(column.sample.numbers - 0.5) > 0.5).any())
