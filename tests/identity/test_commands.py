import gzip
import json
from pathlib import Path

import pytest

from benchmarks.identity.demo_responses import fit_demo_model
from tests.identity.responses import OLDER, ROUTE, SEEN, SIBLING, records, swapped, texts
from trueplumb import identity
from trueplumb.identity import demo
from trueplumb.identity.reference.gate import baseline_of
from trueplumb.identity.sections import sentences

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def reference(write):
    return [
        write(f"{name}.jsonl", records(texts(route, SEEN[:50])))
        for name, route in (("big", ROUTE), ("old", OLDER))
    ]


def test_the_demo_passes_one_month_and_catches_the_other(run):
    result = run("demo", "identity", "--json", "--no-save")
    assert [f["verdict"] for f in result.all("identity")] == ["HOLDS", "FAILS"]
    assert result.all("identity")[1]["details"]["substitute"] == SIBLING
    assert (
        result["onset"]["details"]["earliest"]
        <= "2026-02-16T00:00:00Z"
        <= result["onset"]["details"]["latest"]
    )


def test_the_packaged_model_is_what_its_responses_give(model):
    fresh, packaged = baseline_of(fit_demo_model()), baseline_of(model)
    assert fresh.corpus == packaged.corpus
    for name, point in packaged.points.items():
        assert fresh.points[name] == pytest.approx(point, abs=0.002)


def test_fit_prints_its_pairs_and_curve_and_its_own_file_is_noticed(run, reference):
    result = run("identity", "fit", *reference, "--out", "m")
    assert "tells its 2 routes apart" in result.words
    assert "False alarms 5% swapped" in result.words
    assert run("verify").code == 0
    again = run("identity", "score", reference[0], "--against", "m", "--gate", "--no-save")
    assert again.code == 4
    assert "copy of the reference" in again.words
    for printed in (result, again):
        assert "Read with responses in `response`, items in `item`." in printed.words


def test_fit_replaces_no_other_file(run, reference):
    before = reference[0].read_bytes()
    assert run("identity", "fit", *reference, "--out", reference[0]).code == 2
    assert reference[0].read_bytes() == before


def test_an_earlier_archive_serves_in_place_of_a_model(run, write):
    june, july = (
        write(f"{n}.jsonl", records(texts(r))) for n, r in (("june", ROUTE), ("july", OLDER))
    )
    assert run("identity", "score", july, "--against", june, "--gate", "--no-save").code == 3


def test_several_archives_are_fitted_as_fit_would(run, write, reference):
    later = f"big={write('later.jsonl', records(swapped(60)))}"
    run("identity", "fit", *reference, "--out", "m", "--no-save")
    fitted, at_once = (
        run("identity", "score", later, *against, "--json", "--no-save")["identity"]["details"]
        for against in (["--against", "m"], ["--against", reference[0], "--against", reference[1]])
    )
    assert (at_once["ruling_id"], at_once["substitute"]) == (fitted["ruling_id"], "old")
    assert "Add the reference" in run("identity", "score", later).err


def test_the_library_rules_on_a_file_as_the_command_does(model, score, write):
    rows = [{"q": row["item"], "said": row["response"]} for row in records(swapped(60))]
    command = score(rows, "--response", "said", "--item", "q")["identity"]["details"]
    path = write("same.jsonl", rows)
    for given in (path, str(path)):
        found = identity.score(model, given, route=ROUTE, response="said", item="q")["identity"]
        assert found.details["ruling_id"] == command["ruling_id"]
    with pytest.raises(ValueError, match="Name one with response="):
        identity.score(model, path, route=ROUTE)
    with pytest.raises(ValueError, match="groups= does not go with"):
        identity.score(model, path, route=ROUTE, response="said", groups=range(150))
    with pytest.raises(ValueError, match="group= does not go with"):
        identity.score(model, texts(), route=ROUTE, group="q")


def test_other_words_fail_neither_a_run_nor_its_certificate(run, score, monkeypatch):
    score(records(swapped(60)), save=True)
    run("identity", "certify", "--out", "c.json")
    monkeypatch.setattr(sentences, "_worded", lambda finding, _: finding.worded("Other words."))
    assert (run("verify").code, run("identity", "verify", "c.json").code) == (0, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: demo.MODEL.read_bytes()[:5_000], "the model is damaged"),
        (lambda: '{\n  "calibration": {\n    "corpus_sha256": "x"', "punchmark's own model"),
    ],
)
def test_a_model_that_cannot_be_used_is_no_verdict(run, write, content, message):
    result = run(
        "identity",
        "score",
        write("a.jsonl", records()),
        "--against",
        write("m", content()),
        "--gate",
    )
    assert result.code == 1
    assert message in result.err


def test_users_text_stays_text_in_the_report(score, tmp_path, browser):
    rows = records(
        [f"<img src=x> [a](b) {text}" if at >= 90 else text for at, text in enumerate(swapped(60))]
    )
    score(
        [row | {"time": 1.8e9 + at} for at, row in enumerate(rows)],
        "--window",
        "<i>may</i>",
        save=True,
    )
    page = browser.new_page()
    page.goto(next(tmp_path.glob("results/*/report.html")).as_uri())
    assert (page.locator("img, i").count(), page.locator("svg").count()) == (0, 3)
    assert "<img src=x> [a](b)" in page.inner_text("body")


def test_a_pinned_corpus_verifies_builds_and_notices_a_change(run, reference):
    assert (
        run("identity", "corpus", "pin", f"a={reference[0]}", reference[1], "--out", "c.json").code
        == 0
    )
    assert run("identity", "corpus", "verify", "c.json").code == 0
    assert run("identity", "corpus", "build", "c.json", "--out", "m", "--no-save").code == 0
    assert identity.load("m").routes == ("a", "old")
    reference[0].write_bytes(reference[0].read_bytes() + b"\n")
    reference[1].unlink()
    result = run("identity", "corpus", "verify", "c.json", "--json")
    assert (result.code, json.loads(result.out)["faults"]) == (
        1,
        {"big.jsonl": "changed", "old.jsonl": "missing"},
    )
    assert run("identity", "corpus", "build", "c.json", "--out", "m").code == 1


def test_punchmarks_manifest_is_read_without_its_held_out_archives(run, write):
    sources = [
        {"path": f"{role}.gz", "role": role, "sha256": "sha256:00"} for role in ("fit", "heldout")
    ]
    path = write("MANIFEST.json", json.dumps({"punchmark_schema": "corpus/v1", "sources": sources}))
    assert json.loads(run("identity", "corpus", "verify", path, "--json").out)["faults"] == {
        "fit.gz": "missing"
    }


def test_the_gate_fails_on_a_move_without_a_new_version(run, reference):
    def gate(*fit_flags, writing=False):
        run("identity", "fit", *reference, "--out", "m", "--no-save", *fit_flags)
        return run(
            "identity", "gate", "m", "--baseline", "b.json", *["--write-baseline"] * writing
        ).code

    assert [gate(), gate(writing=True), gate()] == [1, 0, 0]
    assert [gate("--seed", 1), gate("--seed", 1, writing=True)] == [3, 3]
    assert gate("--seed", 1, "--version", 2) == 4
    assert [gate("--seed", 1, "--version", 2, writing=True), gate("--seed", 1)] == [0, 3]


def test_writing_the_first_baseline_is_no_verdict(run):
    words = "identity", "gate", demo.MODEL, "--baseline", "b.json", "--write-baseline", "--json"
    assert [json.loads(run(*words).out)["verdict"] for _ in range(2)] == [None, "HOLDS"]


def test_the_frozen_model_baseline_manifest_and_runs_open(run, write):
    model = FROZEN / "routes.model"
    assert run("identity", "gate", model, "--baseline", FROZEN / "baseline.json").code == 0
    assert (
        run("identity", "corpus", "verify", FROZEN / "corpus.json", "--checkout", FROZEN).code == 0
    )
    assert [run("verify", FROZEN / name).code for name in ("fit", "fit-2")] == [0, 0]
    assert json.loads(run("verify", FROZEN / "run", "--json").out)["cause"] == "changed_method"
    assert "SUBSTITUTED" in run("show", FROZEN / "run").out
    stored = json.loads((FROZEN / "run" / "findings.json").read_bytes())["findings"][0]
    archive = write("swap.jsonl", records(swapped(60)))
    fresh = run(
        "identity", "score", archive, "--against", model, "--route", "big", "--json", "--no-save"
    )
    assert fresh["identity"]["value"] == pytest.approx(stored["value"], abs=0.01)


def test_the_shipped_manifest_pins_the_spaghetti_archives(run, data):
    result = run("identity", "corpus", "verify", "spaghetti", "--checkout", data / "archives")
    assert (result.code, result.words) == (0, "8 of 8 archives match the manifest.")


def test_only_the_route_that_changed_in_the_rerun_is_flagged(run, write, data):
    def part_of(task):
        for path in sorted(data.glob(f"archives/spaghetti/{task}__*.gz")):
            rows = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
            kept = [
                r
                for r in rows
                if (r["profile"], r["variant"]) == ("max", "base")
                and r["language"] in ("go", "python")
            ]
            yield write(
                path.name.removesuffix(".gz"),
                [r | {"raw_outputs": r["raw_outputs"][:3]} for r in kept],
            )

    run("identity", "fit", *part_of("refactor_dev"), "--out", "m", "--no-save")
    result = run(
        "identity", "score", *part_of("refactor_rerun"), "--against", "m", "--json", "--no-save"
    )
    flagged = [f["scope"]["route"] for f in result.all("identity") if f["verdict"] == "FAILS"]
    assert (len(result.all("identity")), flagged) == (4, ["meta-llama-Meta-Llama-3.1-8B-Instruct"])


def test_a_choice_of_candidates_is_all_that_a_ruling_names(score):
    ruling = score(None, "--candidates", OLDER)["identity"]["details"]["ruling"]
    assert (ruling["verdict"], ruling["candidates"]) == ("SAME-PRODUCER", sorted([ROUTE, OLDER]))
    named = score(records(swapped(40, SIBLING)), "--candidates", f"{ROUTE},{SIBLING}")
    assert named["identity"]["details"]["substitute"] == SIBLING
    assert 'no route "nobody"' in score(None, "--candidates", "nobody").err


def test_made_up_archives_are_counted_and_their_planted_swap_is_found(run):
    run("identity", "synth", "--out", "a/b", "--routes=2", "--items=50", "--draws=2", "--swap=0.4")
    (counts,) = json.loads(run("identity", "census", "a/b/later.jsonl", "--json").out)["archives"]
    assert [counts[key] for key in ("route", "items", "requests", "empty")] == [
        "route-1",
        50,
        100,
        0,
    ]
    against = [f"--against=a/b/route-{at}.jsonl" for at in (1, 2)]
    found = run("identity", "score", "a/b/later.jsonl", *against, "--json", "--no-save")["identity"]
    assert (found["verdict"], found["value"]) == ("FAILS", pytest.approx(0.4, abs=0.1))


@pytest.mark.parametrize("name", ["routes.model", "routes-2.model"])
def test_a_model_of_each_format_is_saved_again_as_it_was_and_scores(tmp_path, name):
    identity.load(FROZEN / name).save(tmp_path / "m")
    model = identity.load(tmp_path / "m")
    assert model.id == identity.load(FROZEN / name).id
    assert identity.score(model, swapped(60), route="big")["identity"].verdict == "FAILS"
