import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.real_parts import BUILT, lacking
from trueplumb.errors import InputError
from trueplumb.files.reader import read_table

COLUMNS = {"y": ["a", None, "b"], "p": [0.5, None, 0.25], "probs": [[0.5, 0.5], [1.0, 0.0], None]}


@pytest.mark.parametrize(
    "kind",
    [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, lambda c: pd.DataFrame(c).convert_dtypes()],
)
def test_any_librarys_frame_gives_the_same_columns(kind):
    y, p, probs = read_table(kind(COLUMNS)).columns
    assert (y.labels.names, y.labels.codes.tolist()) == (("a", "b"), [0, -1, 1])
    np.testing.assert_array_equal(p.numbers, [0.5, np.nan, 0.25])
    assert probs.nested == COLUMNS["probs"]


@pytest.mark.parametrize(
    ("values", "dtype", "names"),
    [
        ([1, None, 2], "Int64", ("1", "2")),
        ([False, None, True], "boolean", ("False", "True")),
        (["a", None, "b"], "category", ("a", "b")),
        (["a", None, "b"], "string", ("a", "b")),
    ],
)
def test_the_blanks_of_pandas_are_no_labels(values, dtype, names):
    (column,) = read_table(pd.DataFrame({0: pd.Series(values, dtype=dtype)})).columns
    assert (column.name, column.labels.names) == ("0", names)
    assert column.labels.codes.tolist() == [0, -1, 1]


def test_a_frame_that_names_a_column_twice_is_refused():
    with pytest.raises(InputError, match="'p' 2 times"):
        read_table(pd.DataFrame([[0.1, 0.9]], columns=["p", "p"]))


ARROW = """
import pyarrow as pa
from trueplumb.files.reader import read_table

table = pa.table({"y": pa.array(["a", None, "b"]).dictionary_encode(), "id": [1, None, 2**60 + 1]})
for frame in (table, table.to_batches()[0]):
    y, ids = read_table(frame).columns
    print(y.labels.names, y.labels.codes.tolist(), ids.values.to_list())
"""


def test_the_blanks_of_arrow_are_no_labels():
    """pyarrow is kept apart, so that the other tests read pandas without it."""
    if not (folder := BUILT / "pyarrow").is_dir():
        lacking("pyarrow is not among the test parts; run `make test`")
    code = f"import sys; sys.path.append({str(folder)!r}){ARROW}"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.splitlines() == [f"('a', 'b') [0, -1, 1] [1, None, {2**60 + 1}]"] * 2
