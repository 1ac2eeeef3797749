"""Rows of several models are paired by what tells them apart, and by order only as a last resort."""

import io
import json
import re

import numpy as np
import polars as pl
import pytest

from trueplumb.calibration import compare, stored
from trueplumb.calibration.comparison import comparison_plan
from trueplumb.calibration.instrument import INSTRUMENT
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan
from trueplumb.errors import InputError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import gate_verdict
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.pairs import paired

P = np.linspace(0.51, 0.99, 12).round(3)
ROWS = pl.DataFrame(
    {"file": [f"{at}.png" for at in range(12)], "site": [*"nnnnnnssssss"], "y": 1, "p": P}
)


def both(first, second):
    sides = (first.with_columns(model=pl.lit("a")), second.with_columns(model=pl.lit("b")))
    return pl.concat(sides).write_csv()


def sides_of(path, **options):
    plan = make_plan(CalibrationOptions(file=path, **options))
    return {name: side.rows for name, side in stored.Contents(plan).sides(Ledger()).items()}


@pytest.mark.parametrize("context", [{}, {"by": ("site",)}, {"group": "site"}])
def test_a_column_that_is_unique_for_each_model_pairs_their_rows(write, context):
    sides = sides_of(write("both.csv", both(ROWS, ROWS.reverse())), **context)
    assert sides["a"].probability.tolist() == sides["b"].probability.tolist() == P.tolist()


@pytest.mark.parametrize("context", [{"by": ("site",)}, {"group": "site"}])
def test_one_models_slices_are_never_lent_to_other_rows(write, context):
    rows = ROWS.drop("file")
    assert len(sides_of(write("same.csv", both(rows, rows)), **context)) == 2
    with pytest.raises(InputError, match='"n" for "a" on line 2, and "s" for "b" on line 14'):
        sides_of(write("both.csv", both(rows, rows.reverse())), **context)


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
    sides = sides_of(npz) | sides_of(npy, gold=gold)
    places, how = paired(sides)
    assert how == "The rows are paired by id."
    assert (sides["a.npz"].probability == P[places["b.npy"]]).all()
    with pytest.raises(InputError, match=r"b\.npy: it holds no true labels\. Give .* --gold FILE"):
        sides_of(npy)


def compared(write, **contexts):
    """Compare runs of the same rows, each with its own context. `mine` differs between them."""
    runs = {}
    for at, (name, context) in enumerate(contexts.items()):
        path = write(f"{name}.csv", ROWS.with_columns(mine=ROWS["site"].shift(at)).write_csv())
        runs[name] = make_plan(CalibrationOptions(file=path, **context)), Ledger()
    plan = comparison_plan(runs, MeasureSettings())
    contents = stored.Contents(plan)
    return contents.context.columns, " ".join(contents.reading.notes)


def test_a_comparison_keeps_only_the_slices_that_every_run_states_alike(write):
    columns, notes = compared(write, a={"by": ("site", "mine", "p")}, b={"by": ("mine", "site")})
    assert [name for name in columns if name.startswith("by:")] == ["by:site"]
    assert 'by "mine" are left out: a and b put 2 rows in different ones' in notes
    assert 'by "p" are left out: b was not run with that --by' in notes


def test_a_comparison_has_one_grouping_or_is_refused(write):
    columns, notes = compared(write, a={"by": ("site",)}, b={"by": ("site",), "group": "mine"})
    assert {"group", "by:site"} <= set(columns)
    assert "The groups of b are used for every model" in notes
    assert "every model" not in compared(write, a={"group": "mine"}, b={"group": "site"})[1]
    with pytest.raises(InputError, match="a and b put the same rows into different groups"):
        compared(write, a={"group": "site"}, b={"group": "mine"})


def test_a_comparison_passes_no_gate_that_a_run_lacked_the_answers_for(run, write):
    texts = write("t.csv", "text,label\n" + "".join(f"t{at},{'ab'[at % 2]}\n" for at in range(9)))
    run("calibration", texts, "--model", "mock")
    saved = Bundle(next((texts.parent / "results").glob("2*")))
    answers = [line for line in saved.ledger().lines() if json.loads(line)["kind"] == "answer"]
    early = [line for line in saved.ledger().lines() if line not in answers[5:]]
    runs = {"whole": (saved.plan(), saved.ledger()), "stopped": (saved.plan(), Ledger(None, early))}
    once = comparison_plan(runs, MeasureSettings(tolerance=0.99))
    again = comparison_plan({"once": (once, Ledger()), "whole": runs["whole"]}, MeasureSettings())
    found = INSTRUMENT.findings(once, Ledger())
    assert {f.verdict for f in found if f.id == "calibration"} == {"HOLDS"}
    assert gate_verdict(found) == "INCONCLUSIVE"
    assert stored.Contents(again).incomplete == ["stopped"]


def test_rows_lost_at_opposite_ends_do_not_shift_the_pairs():
    right = [at % 3 > 0 for at in range(12)]
    models = {"a": [np.nan, *P[1:]], "b": [*P[:-1], np.nan]}
    frames = {name: {"confidence": p, "correct": right} for name, p in models.items()}
    with (
        pytest.warns(UserWarning, match="set aside"),
        pytest.raises(InputError, match="cannot be paired by position"),
    ):
        compare(frames)


def test_a_comparison_of_arrays_says_how_each_was_read():
    found = compare(
        {"a": [1.00001, 0.2, 0.7], "b": [[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]]}, [1, 0, 1], positive=1
    )
    assert found["rows"].details["notes"][0].startswith("a: In 1 row, rounding")
    assert found["rows"].details["read_as"].count("Read as") == 2


def test_the_keys_of_a_json_map_are_the_ids_of_its_rows(write):
    path = write("p.json", '{"t1": {"p": 0.9}, "t2": {"p": 0.2}, "t3": {"p": 0.1}}')
    gold = write("gold.csv", "id,y\nt3,0\nt2,0\nt1,1\n")
    assert sides_of(path, gold=gold)["p.json"].gold.tolist() == [1, 0, 0]


def test_names_that_differ_only_at_the_end_can_be_told_apart_in_the_differences():
    names = [f"one-family-of-models-v{at}" for at in (1, 2)]
    report = compare(dict.fromkeys(names, P), ROWS["y"])
    assert re.search(r"models-v1 less \S+models-v2", repr(report))
