import json
import shutil
from pathlib import Path

import pytest

from tests.identity.responses import records, swapped
from tests.scripted import tickets
from trueplumb import identity
from trueplumb.identity.rulings.ruling import sha256_of
from trueplumb.identity.rulings.store import Store

FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.fixture
def store(tmp_path):
    """Rulings as the first release kept them: a pass, a swap, and the pass withdrawn."""
    shutil.copytree(FROZEN / "published", tmp_path / "results")
    return Store(tmp_path / "results" / "rulings.jsonl")


def test_rulings_are_byte_stable_and_their_certificates_outlive_a_move(run, score, tmp_path):
    first = score(records(swapped(60)), "--window", "2026-06-01/2026-06-30", save=True)
    kept = (tmp_path / "results" / "rulings.jsonl").read_bytes()
    again = score(
        records(swapped(60)), "--window", "2026-06-01/2026-06-30", name="b.jsonl", save=True
    )
    assert "already in" in again.err
    assert (tmp_path / "results" / "rulings.jsonl").read_bytes() == kept
    line = run("identity", "certify", "archive.jsonl", "--out", "results/c.json", "--gate")
    assert (line.code, line.out.count("\n")) == (3, 1)
    for words in (
        "SUBSTITUTED",
        "2026-06-01/2026-06-30",
        "never about weights",
        first["identity"]["details"]["ruling_id"],
    ):
        assert words in line.out
    (tmp_path / "results").rename(tmp_path / "moved")
    assert run("identity", "verify", "moved/c.json", "--archive", "b.jsonl").code == 0
    assert run("identity", "verify", "moved/c.json", "--archive", "moved/c.json").code == 1
    assert run("verify", "--results", "moved").code == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda lines: [lines[0], lines[1].replace("SUBSTITUTED", "SAME-PRODUCER"), lines[2]],
            "line 2: the ruling",
        ),
        (lambda lines: [lines[0], lines[2]], "line 2: the ruling before"),
        (lambda lines: lines[1:], "line 1: the ruling before"),
        (lambda lines: lines[:2], "The last were removed"),
        (lambda _: [], "The last were removed"),
        (
            lambda lines: [*lines[:2], lines[2].replace('"archive":"', '"archive":"x')],
            "is not the one",
        ),
        (lambda lines: [*lines, "{"], "line 4: it is damaged, or is no ruling"),
    ],
)
def test_an_edited_or_removed_ruling_is_detected(run, score, store, change, message):
    lines = store.path.read_text("utf-8").splitlines(keepends=True)
    store.path.write_text("".join(change(lines)), "utf-8")
    for result in (
        run("identity", "rulings"),
        run("identity", "verify", "results/swap.json"),
        score(save=True),
    ):
        assert result.code == 1
        assert message in " ".join((result.out + result.err).split())


def test_a_lost_head_is_detected_but_one_left_behind_by_a_kill_is_not(run, store):
    before = store.head_path.read_bytes()
    assert run("identity", "supersede", store.chain()[1].id, "--reason", "Wrong file.").code == 0
    store.head_path.write_bytes(before)
    assert run("identity", "rulings").code == 0
    store.head_path.unlink()
    assert run("identity", "rulings").code == 1


def test_supersede_adds_a_ruling_and_edits_none(run, store):
    before, (passed, swap, withdrawn) = store.path.read_bytes(), store.chain()
    assert run("identity", "verify", "results/swap.json").code == 0
    assert "was superseded" in run("identity", "certify", passed.id).err
    assert run("identity", "supersede", swap.id, swap.id, "--reason", "x").code == 2
    assert (
        run("identity", "supersede", swap.id[5:11], withdrawn.id, "--reason", "Wrong file.").code
        == 0
    )
    assert store.path.read_bytes().startswith(before)
    listed = json.loads(run("identity", "rulings", "--json").out)["rulings"]
    assert (listed[1]["superseded_by"], listed[3]["why"]) == (listed[3]["id"], "Wrong file.")
    result = run("identity", "verify", "results/swap.json")
    assert result.code == 1
    assert "superseded" in result.out


def test_an_edited_certificate_or_one_without_its_rulings_is_not_verified(run, store, write):
    text = store.path.with_name("swap.json").read_text("utf-8")
    edited = write("edited.json", text.replace('"line": "SUBSTITUTED', '"line": "SAME-PRODUCER'))
    assert "was edited" in run("identity", "verify", edited).words
    shutil.rmtree(store.path.parent)
    assert run("identity", "verify", write("alone.json", text)).code == 1


def test_a_certificate_with_another_line_and_a_matching_id_is_not_verified(run, store, write):
    content = json.loads(store.path.with_name("swap.json").read_bytes())
    del content["id"]
    content["line"] = content["line"].replace("SUBSTITUTED", "SAME-PRODUCER")
    path = write("c.json", json.dumps(content | {"id": f"tp-c-{sha256_of(content)[:24]}"}))
    result = run("identity", "verify", path)
    assert (result.code, "does not say what its ruling says" in result.words) == (1, True)


@pytest.mark.usefixtures("store")
def test_a_certificate_replaces_no_other_file(run, write):
    notes = write("notes.json", "{}")
    assert run("identity", "certify", "--out", notes).code == 2
    assert notes.read_text("utf-8") == "{}"


def test_withdrawing_a_ruling_withdraws_what_restates_it(run, store):
    _, swap, withdrawn = store.chain()
    _, restated = store.supersede(withdrawn.id, swap.id, "It was this one.")
    assert f"which supersedes {withdrawn.id}" in run("identity", "certify", restated.id).out
    store.supersede(swap.id, None, "Not this one either.")
    assert "was superseded" in run("identity", "certify", restated.id).err


def test_a_file_of_several_windows_is_not_certified_by_one(run, score):
    score(
        [row | {"window": "ab"[at // 75]} for at, row in enumerate(records(swapped(60)))], save=True
    )
    result = run("identity", "certify", "archive.jsonl")
    assert result.code == 2
    assert "SUBSTITUTED, b" in result.err
    first = run("identity", "certify", "archive.jsonl", "--window", "a", "--json").out
    assert json.loads(first) == identity.certify("results/rulings.jsonl", window="a")
    assert json.loads(first)["ruling"]["window"] == "a"
    assert run("identity", "certify", "--route", "nobody").code == 2


@pytest.mark.usefixtures("store")
def test_a_mistyped_archive_is_named_as_a_missing_file(run):
    for words in (["certify"], ["verify", "results/swap.json", "--archive"]):
        result = run("identity", *words, "jnue.jsonl")
        assert (result.code, result.err) == (
            1,
            "jnue.jsonl: there is no such file. Check the path.\n",
        )


def test_a_ruling_on_a_saved_run_is_certified_by_its_folder(run, write, tmp_path):
    run("calibration", write("t.csv", tickets(30)), "--model", "mock")
    (folder,) = tmp_path.glob("results/2*")
    earlier = write("mock.jsonl", records()[:30])
    assert run("identity", "score", folder, "--against", earlier).code == 0
    assert run("identity", "certify", folder, "--out", "c.json").code == 0
    assert run("identity", "verify", "c.json", "--archive", folder).code == 0
