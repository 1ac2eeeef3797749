from types import SimpleNamespace

import pytest

from tests.identity.responses import ROUTE, records, swapped
from trueplumb.errors import InputError
from trueplumb.identity import demo
from trueplumb.identity.instrument import INSTRUMENT
from trueplumb.identity.options import IdentityOptions
from trueplumb.identity.page import PAGE
from trueplumb.runs.history import bundles_in
from trueplumb.runs.page import Preview
from trueplumb.spelling import spelled_for


def test_the_preview_names_the_columns_and_needs_no_reference(write):
    PAGE.preview(None, IdentityOptions(archives=write("a.jsonl", records())), found := Preview())
    assert found.read_as == "Read as responses in `response`, items in `item`."


def test_the_timeline_goes_by_date_and_outlives_the_file_of_rulings(score, tmp_path):
    score(records(swapped(60)), "--window", "2026-07-01/2026-07-31", save=True)
    score(records(), "--window", "2026-06-01/2026-06-30", name="b.jsonl", save=True)
    july, june = sorted(bundles_in(tmp_path / "results"), key=lambda run: run.record().subject)
    run = SimpleNamespace(
        bundle=july, results=july.path.parent, others=lambda: [(june, True)], may_open=bool
    )
    whole = PAGE.views["rulings"](run)
    assert PAGE.views["certificate"](run, whole["rulings"][0]["id"])["verdict"] == "SAME-PRODUCER"
    with pytest.raises(InputError, match="no such ruling"):
        PAGE.views["certificate"](run, "b.jsonl")
    (tmp_path / "results" / "rulings.jsonl.head").unlink()
    broken = PAGE.views["rulings"](run)
    for found in (whole, broken):
        assert [(ruling["verdict"], ruling["run"]) for ruling in found["rulings"]] == [
            ("SAME-PRODUCER", june.name),
            ("SUBSTITUTED", july.name),
        ]
    assert (whole["problem"], "it is missing" in broken["problem"]) == ("", True)


def test_the_page_is_not_told_where_the_rulings_are_kept(write, tmp_path):
    file, results, notes = write("a.jsonl", records()), tmp_path / "results", []
    options = IdentityOptions(archives=file, against=demo.MODEL, route=ROUTE, results=results)
    with spelled_for("page"):
        INSTRUMENT.run(options, SimpleNamespace(say=notes.append))
        assert notes[-1].endswith("added to rulings.jsonl")
        for name in ("rulings.jsonl", "rulings.jsonl.head"):
            (results / name).write_text("[")
            with pytest.raises(InputError, match=f"^{name}"):
                INSTRUMENT.run(options, SimpleNamespace(say=notes.append))
