"""Rows of several models are paired by what tells them apart, and by order only as a last resort."""

import io

import numpy as np
import polars as pl
import pytest

from trueplumb.calibration import stored
from trueplumb.calibration.job import Job
from trueplumb.calibration.planning import make_plan
from trueplumb.errors import InputError
from trueplumb.tables.context import Context
from trueplumb.tables.hints import Hints
from trueplumb.tables.pairing import paired

P = np.linspace(0.51, 0.99, 12).round(3)
ROWS = pl.DataFrame(
    {"file": [f"{at}.png" for at in range(12)], "site": [*"nnnnnnssssss"], "y": 1, "p": P}
)


def both(first, second):
    sides = (first.with_columns(model=pl.lit("a")), second.with_columns(model=pl.lit("b")))
    return pl.concat(sides).write_csv()


def sides_of(path, **job):
    return stored.given_sides(make_plan(Job(str(path), **job)))


@pytest.mark.parametrize("context", [Context(), Context(by=("site",)), Context(group="site")])
def test_a_column_that_is_unique_for_each_model_pairs_their_rows(write, context):
    sides = sides_of(write("both.csv", both(ROWS, ROWS.reverse())), context=context)
    assert sides["a"].probability.tolist() == sides["b"].probability.tolist() == P.tolist()


@pytest.mark.parametrize("context", [Context(by=("site",)), Context(group="site")])
def test_one_models_slices_are_never_lent_to_other_rows(write, context):
    rows = ROWS.drop("file")
    assert len(sides_of(write("same.csv", both(rows, rows)), context=context)) == 2
    with pytest.raises(InputError, match='"n" for "a" on line 2, and "s" for "b" on line 14'):
        sides_of(write("both.csv", both(rows, rows.reverse())), context=context)


def test_arrays_are_paired_by_their_ids_or_those_of_their_labels(write):
    def saved(save, *arrays, **named):
        save(buffer := io.BytesIO(), *arrays, **named)
        return buffer.getvalue()

    back = ROWS.reverse()
    npz = write(
        "a.npz", saved(np.savez, ids=np.array(back["file"].to_list()), y=back["y"], p=back["p"])
    )
    npy = write("b.npy", saved(np.save, P))
    gold = write("gold.csv", ROWS.select("y", id="file").write_csv())
    sides = sides_of(npz) | sides_of(npy, hints=Hints(gold=str(gold)))
    places, how = paired(sides)
    assert how == "The rows are paired by id."
    assert (sides["a.npz"].probability == P[places["b.npy"]]).all()
    with pytest.raises(InputError, match=r"b\.npy: it holds no true labels\. Give .* --gold FILE"):
        sides_of(npy)
