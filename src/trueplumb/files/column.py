"""One column of a user's table, read on demand as numbers, labels or nested values."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files.json_values import load_json
from trueplumb.files.labels import MISSING_WORDS, label_key, tidy
from trueplumb.stats.arrays import Bools, Floats, Ints

Shape = Literal["empty", "number", "text", "number_list", "text_list", "number_map", "map"]

NUMBERS_IN_CELLS = ("number_list", "number_map")

_SAMPLE = 300
_SHEET_ERRORS = frozenset({"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"})
_NUMPY_SCALAR = re.compile(r"np\.(?:float\d+|int\d+|str_)\(([^()]*)\)")


class Labels(NamedTuple):
    """A column as its distinct spellings, and each row's position among them (-1 if blank)."""

    names: tuple[str, ...]
    codes: Ints

    def mapped(self, position: Callable[[str], int]) -> Ints:
        """Return `position(label)` for each row, and -1 for a blank one."""
        return np.array([*map(position, self.names), -1], dtype=np.int64)[self.codes]

    def counts(self) -> Counter[str]:
        """Count the rows of each spelling."""
        if len(self.names) <= 4:
            rows = np.array([np.count_nonzero(self.codes == at) for at in range(len(self.names))])
        else:
            rows = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]
        return Counter(dict(zip(self.names, rows.tolist(), strict=True)))


def name_key(name: str) -> str:
    """Reduce a column's name to lower-case words: "True Label" and "trueLabel" are true_label."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def widened(values: np.ndarray) -> Floats:
    """Return numbers in double precision; half precision becomes the decimal that it prints as."""
    if values.dtype != np.float16:
        return values.astype(np.float64, copy=False)
    distinct, where = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[where].reshape(values.shape)


def as_number(value: object) -> float:
    """Read one nested value as a number, or NaN."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return np.nan
    try:
        if isinstance(value, str):
            text = value.strip().replace(",", ".")
            return float(text[:-1]) / 100 if text.endswith("%") else float(text)
        return float(value)
    except (ValueError, OverflowError):
        return np.nan


@dataclass(frozen=True, eq=False)
class Column:
    """A named column. `named` is false when the name is only its position.

    A cell that holds `no_label` is blank among the labels.
    """

    name: str
    values: pl.Series
    named: bool = True
    no_label: str = ""

    @classmethod
    def of(cls, name: str, cells: Sequence[Any], *, named: bool = True) -> "Column":
        """Build a column from Python values of any mix of types."""
        types = set(map(type, cells)) - {type(None)}
        if types & {list, dict}:
            return cls(name, pl.Series(cells, dtype=pl.Object), named)
        if types == {float}:
            return cls(name, pl.Series(cells, dtype=pl.Float64), named)
        if types - {str}:
            cells = [None if c is None or c != c else str(c) for c in cells]
        return cls(name, pl.Series(cells, dtype=pl.String), named)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Column":
        """Return the column cut down to these rows."""
        return replace(self, values=self.values.gather(rows))

    @cached_property
    def key(self) -> str:
        """The name as lower-case words; empty if the column has no name."""
        return name_key(self.name) if self.named else ""

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of the name."""
        return frozenset(self.key.split("_"))

    @cached_property
    def sample(self) -> "Column":
        """A few hundred filled cells from the whole length, for telling what the column holds."""
        cells = self.values
        filled = cells.filter(cells != "") if cells.dtype == pl.String else cells.drop_nulls()
        if len(filled) > _SAMPLE:
            filled = filled.gather(np.linspace(0, len(filled) - 1, _SAMPLE).astype(np.int64))
        return Column(self.name, filled, self.named)

    @cached_property
    def shape(self) -> Shape:
        """What most of the filled cells hold."""
        sample = self.sample
        if not len(sample):
            return "empty"
        if sample.values.dtype.is_numeric():
            return "number"
        if isinstance(sample.values.dtype, pl.Array) and sample.values.dtype.inner.is_numeric():
            return "number_list"
        cells = sample.nested
        shapes = Counter(map(_shape_of, cells, sample.numbers))
        if shapes["number"]:
            shapes["text"] -= sum(label_key(c) in MISSING_WORDS for c in cells if type(c) is str)
        del shapes["empty"]
        return shapes.most_common(1)[0][0] if shapes else "empty"

    @cached_property
    def fractional(self) -> bool:
        """Whether the column holds numbers that are not all whole."""
        if self.shape != "number" or self.values.dtype.is_integer():
            return False
        if len(self) > _SAMPLE and self.sample.fractional:
            return True
        numbers = self.numbers[np.isfinite(self.numbers)]
        # One slip in a column of whole numbers does not make it a column of probabilities.
        odd = int(np.count_nonzero(numbers != np.rint(numbers)))
        return odd > 1 or (odd == 1 and numbers.size < 8)

    @cached_property
    def prose(self) -> bool:
        """Whether the column holds sentences rather than labels or identifiers."""
        if self.shape != "text":
            return False
        texts = [str(cell) for cell in self.sample.values.to_list()]
        wordy = np.mean([len(t.split()) > 2 or (len(t) > 8 and not t.isascii()) for t in texts])
        return bool(wordy >= 0.5 and len(set(texts)) > 0.5 * len(texts))

    @cached_property
    def numbers(self) -> Floats:
        """The cells as numbers, NaN where there is none. Takes "0,93" and "93 %"."""
        if self.values.dtype.is_numeric() and not self.values.dtype.is_decimal():
            return widened(self.values.to_numpy())
        if self.values.dtype == pl.Boolean or self.values.dtype.is_nested():
            return np.full(len(self), np.nan)
        plain = self.strings.cast(pl.Float64, strict=False)
        if plain.null_count() == self.strings.null_count():
            return plain.to_numpy()
        text = self.strings.str.normalize("NFKC").str.strip_chars()
        bare = text.str.strip_suffix("%").str.strip_chars_end().str.replace("\u2212", "-")
        number = bare.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        return np.where(text.str.ends_with("%").fill_null(False).to_numpy(), number / 100, number)

    @cached_property
    def strings(self) -> pl.Series:
        """The cells as text; nested values as JSON."""
        if self.values.dtype == pl.Object or self.values.dtype.is_nested():
            return pl.Series([as_text(cell) for cell in self.values.to_list()], dtype=pl.String)
        if self.values.dtype in (pl.Binary, pl.Duration):
            return Column.of(self.name, self.values.to_list()).values
        return self.values.cast(pl.String)

    @cached_property
    def labels(self) -> Labels:
        """The cells as labels. "NA" and "None" are labels; only an empty cell is blank."""
        values = self.values
        if values.dtype == pl.Boolean:
            return Labels(("false", "true"), values.cast(pl.Int64).fill_null(-1).to_numpy())
        if values.dtype.is_numeric() and (small := _small_whole_numbers(values)) is not None:
            return small
        if values.dtype.is_float():
            values = values.fill_nan(None)
        elif not values.dtype.is_integer():
            values = self.strings
        distinct = values.drop_nulls().unique().sort()
        spelt = [tidy(value) for value in distinct.to_list()]
        blank = {"", self.no_label, *_SHEET_ERRORS}
        names = tuple(dict.fromkeys(s for s in spelt if s not in blank))
        position = {name: at for at, name in enumerate(names)}
        codes = np.array([position.get(s, -1) for s in spelt] + [-1], dtype=np.int64)
        place = values.replace_strict(distinct, range(len(distinct)), default=-1) if names else None
        return Labels(names, np.full(len(self), -1) if place is None else codes[place.to_numpy()])

    @cached_property
    def nested(self) -> list[Any]:
        """The cells as Python values, with lists and maps that were saved as text parsed."""
        return [parsed(c) if isinstance(c, str) else c for c in self.values.to_list()]

    @property
    def distinct(self) -> int:
        """The number of different cells."""
        return (self.strings if self.values.dtype == pl.Object else self.values).n_unique()

    @property
    def blank(self) -> Bools:
        """Which cells are empty."""
        return self.strings.str.strip_chars().fill_null("").eq("").to_numpy()

    def cell(self, row: int) -> str:
        """Return one cell as the user wrote it, for a message."""
        return (as_text(self.values.slice(int(row), 1).to_list()[0]) or "").strip()


def _small_whole_numbers(values: pl.Series) -> Labels | None:
    """Read labels such as 0, 1 and 2 by counting them, which is much faster than hashing."""
    if values.null_count() or values.dtype.is_decimal() or not len(values):
        return None
    numbers = values.to_numpy()
    if not 0 <= numbers.min() <= numbers.max() < 2**16:
        return None
    codes = numbers.astype(np.int64, copy=False)
    if values.dtype.is_float() and (codes != numbers).any():
        return None
    seen = np.zeros(int(codes.max()) + 1, bool)
    seen[codes] = True
    names = tuple(map(str, np.flatnonzero(seen)))
    return Labels(names, codes if seen.all() else (np.cumsum(seen) - 1)[codes])


def labelled_numbers(cell: object) -> dict[str, Any] | None:
    """Return a map of labels to numbers, also from a list of {"label": ..., "score": ...}."""
    if isinstance(cell, dict):
        return cell
    if not (isinstance(cell, list) and cell and all(isinstance(item, dict) for item in cell)):
        return None
    for label in ("label", "class", "value", "name", "token_str", "token"):
        for number in ("score", "probability", "prob", "confidence", "logprob"):
            if all(label in item and number in item for item in cell):
                numbers: dict[str, Any] = {}
                for item in cell:
                    # Two tokens may print alike. Spaces keep them apart until they are added up.
                    name = str(item[label])
                    while name in numbers:
                        name += " "
                    numbers[name] = item[number]
                return numbers
    return None


def _shape_of(cell: object, number: float) -> Shape:
    if not isinstance(cell, dict | list):
        return "number" if not np.isnan(number) else "text" if str(cell).strip() else "empty"
    mapping = labelled_numbers(cell)
    values = [v for v in (cell if mapping is None else mapping.values()) if v is not None][:50]
    if not values:
        return "empty"
    numeric = 2 * sum(not np.isnan(as_number(v)) or v != v for v in values) > len(values)
    if mapping is None:
        return "number_list" if numeric else "text_list"
    return "number_map" if numeric else "map"


def as_text(cell: object) -> str | None:
    """Write a cell as text, and a nested one as JSON."""
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return None if cell is None else str(cell)


def parsed(cell: str) -> object:
    """Parse a list or a map as JSON, Python or NumPy prints it; leave anything else as text."""
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return cell
    try:
        return load_json(text, "a cell")
    except InputError:
        text = _NUMPY_SCALAR.sub(r"\1", text)
    if text[0] == "[" and "," not in text:
        numbers = [as_number(part) for part in text[1:-1].replace(";", " ").split()]
        if not np.isnan(numbers).all():
            return numbers
    if text[0] == "[":
        # NumPy prints ['a' 'b'], which Python would read as one text.
        text = re.sub(r"""(['"])\s+(?=['"])""", r"\1, ", text) if "', " not in text else text
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, list | dict) else cell
