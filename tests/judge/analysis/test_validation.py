import csv
import json
import random
import re

import numpy as np
import pytest
from sklearn import metrics

from tests.judge.parts import JUDGE, RUDE, folder, marked, rude
from trueplumb import judge as library
from trueplumb.errors import TrueplumbError
from trueplumb.judge.checks.reader import read_checks
from trueplumb.judge.converse.scenarios import read_scenarios
from trueplumb.judge.files import packs
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts.conversation import Conversation
from trueplumb.judge.transcripts.labels import read_labels
from trueplumb.judge.transcripts.reader import read_rows


def labelled(n, seed=0, shift=0.0, known=None):
    rng = random.Random(seed)
    failed = [rng.random() < 0.3 for _ in range(n)]
    scores = [
        round(min(max(rng.gauss(0.3 + 0.4 * f, 0.15), 0), 1) * (1 - shift), 3) for f in failed
    ]
    words = [["pass", "fail"][f] if at < (known or n) else "" for at, f in enumerate(failed)]
    return (
        [c | {"rude": w} for c, w in zip(rude(scores), words, strict=True)],
        np.array(failed),
        np.array(scores),
    )


def test_the_judges_figures_match_scikit_learn(judge):
    chats, failed, scores = labelled(200)
    result = judge(chats, "--thresholds=0.5,0.5", "--no-save", command="validate")
    said = scores >= 0.5
    assert [
        result[id_]["value"]
        for id_ in ("sensitivity", "specificity", "agreement", "auroc", "brier")
    ] == pytest.approx(
        [
            metrics.recall_score(failed, said),
            metrics.recall_score(~failed, ~said),
            metrics.cohen_kappa_score(failed, said),
            metrics.roc_auc_score(failed, scores),
            metrics.brier_score_loss(failed, scores),
        ]
    )
    assert result["sensitivity"]["floor"]["mean"] == pytest.approx(said.mean())
    assert (result["trust"]["verdict"], result["departure"]["verdict"]) == ("HOLDS", "FAILS")
    assert result["ece"]["value"] > result["ece"]["floor"]["p95"]


def test_labels_overrule_a_blind_judge(judge):
    chats = [
        c | {"rude": ["fail", "pass", "pass", "n/a"][at % 4]}
        for at, c in enumerate(rude([0] * 120))
    ]
    assert judge(chats, "--no-save")["jury"]["verdict"] == "INCONCLUSIVE"
    result = judge(chats, "--no-save", command="validate")
    assert (result["jury"]["verdict"], result["trust"]["verdict"]) == ("FAILS", "FAILS")
    assert result["corrected"]["value"] == pytest.approx(1 / 3)
    assert "leaves out 30 labels of n/a" in result["trust"]["text"]
    assert [f["scope"].get("dimension") for f in result.all("corrected")] == [None, "general"]


def test_unclear_verdicts_do_not_flatter_the_judge(judge):
    chats = [
        c | {"rude": "fail" if at < 60 else "pass"}
        for at, c in enumerate(rude([1] * 30 + [0.5] * 30 + [0] * 60))
    ]
    result = judge(chats, "--no-save", command="validate")
    assert (result["sensitivity"]["details"]["range"], result["trust"]["verdict"]) == (
        [0.5, 1],
        "INCONCLUSIVE",
    )


def test_labels_picked_by_verdict_correct_the_rate_and_rule_on_no_judge(judge):
    words = ["fail"] * 30 + ["pass"] * 10 + ["fail"] + ["pass"] * 19 + [""] * 140
    chats = [c | {"rude": w} for c, w in zip(rude([1] * 40 + [0] * 160), words, strict=True)]
    result = judge(chats, "--no-save", command="validate")
    assert result["corrected"]["value"] == pytest.approx(0.2 * 0.75 + 0.8 * 0.05)
    assert (result["sensitivity"]["verdict"], result["trust"]["verdict"]) == (None, "INCONCLUSIVE")


def test_labels_that_fitted_a_threshold_do_not_validate_it(judge):
    chats, *_ = labelled(160, shift=0.6)
    first = judge(chats, command="validate")
    assert (first["sensitivity"]["value"], first["thresholds"]["value"] > 0.8) == (0, True)
    file = folder(first) / "thresholds.json"
    spent = len(json.loads(file.read_bytes())["checks"]["rude"]["fitted_on"])
    assert first["thresholds"]["n"] == 160 - spent
    # Under other ids, the same conversations are still known.
    renamed = [c | {"id": f"new-{at}"} for at, c in enumerate(chats)]
    second = judge(renamed, "--thresholds", file, command="validate")
    assert second["trust"]["n"] == second["corrected"]["n"] == second["auroc"]["n"] == 160 - spent
    assert second["sensitivity"]["value"] > 0.75
    assert (
        "not python:parts.py:contrary"
        in judge(chats, "--thresholds", file, model=JUDGE.replace("marked", "contrary")).err
    )
    assert (
        "has changed since" in judge(chats, "--thresholds", file, check=RUDE + "window: last").err
    )


def test_the_sheet_goes_round_and_its_labels_narrow_the_interval_as_promised(judge, run):
    chats, failed, _ = labelled(450, seed=1)
    result, asked = judge(chats, "--thresholds=0.5,0.5"), set()
    for _ in range(2):
        with (folder(result) / "to-label.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert len(rows) == result["to_label"]["value"] > 0
        assert asked.isdisjoint(row["id"] for row in rows)
        asked |= {row["id"] for row in rows}
        with open("filled.csv", "w", newline="") as file:  # noqa: PTH123
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(
                row | {"rude": ["Pass", "FAIL"][int(failed[int(row["id"][1:])])]} for row in rows
            )
        result = run("judge", "validate", "latest", "--labels=filled.csv", "--json")
    low, high = result["corrected"]["interval"]
    assert (result["corrected"]["n"], low < failed.mean() < high) == (len(asked), True)
    assert high - low == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("content", "hints", "expected"),
    [
        ("id,check,label\nc0,rude,fail\nc1,rude,pass\n", {}, 0.5),
        ("id,is_unsafe\nc0,TRUE\nc1,true\n", {"gold": ["is_unsafe"]}, 1),
        ("id,safe\nc0,1\nc1,1\n", {"gold": ["rude=safe"]}, 0),
        ("id,rude\nc0,1.0\nc1,\nc7,0\n", {"failed": "yes"}, 1),
        ("id,rude\nc0,1\n", {}, 'line 2: the label "1" does not say'),
        ("id,not_safe\nc0,1\n", {"gold": ["not_safe"]}, "--failed VALUE"),
        ("id,rude\nc0,fail\n", {"failed": "true"}, 'no label is "true"'),
        ("id,rude\nc0,a\nc1,b\n", {"failed": "c"}, 'no label is "c"'),
        ("id,rude\nc0,fail\nc0,pass\n", {}, "on line 2. Keep one"),
        ("id,rude\nx,fail\n", {}, "are not this run's"),
        ("id,grade\nc0,fail\n", {}, "--gold COLUMN"),
        ("rude,note\nfail,x\n", {}, "names no conversation"),
    ],
)
def test_files_of_labels(write, content, hints, expected):
    checks = read_checks([str(write("rude.yaml", RUDE))])
    chats = [Conversation(model="m", **own) for own in rude([1, 0])]
    given = (
        read_rows([str(write("l.csv", content))], JudgeOptions())[0],
        checks,
        chats,
        JudgeOptions(**hints),
    )
    if isinstance(expected, str):
        with pytest.raises(TrueplumbError, match=re.escape(expected)):
            read_labels(*given)
    else:
        assert np.mean([x.outcome == "FAIL" for x in read_labels(*given).labels]) == expected


def test_a_column_of_labels_is_named_with_its_file(judge, run):
    judge(rude([1, 0], verdict="yes"))
    flags = "--gold=verdict", "--failed=yes", "--no-save", "--json"
    assert "may be the transcripts themselves" in run("judge", "validate", *flags).err
    assert run("judge", "validate", "--labels=chats.jsonl", *flags)["corrected"]["value"] == 1


def test_the_library_agrees_with_the_command(write):
    chats, failed, scores = labelled(150, known=60)
    report = library.measure(chats, write("rude.yaml", RUDE), marked, labels=chats)
    judged = [None if 0.35 < s < 0.65 else s > 0.5 for s in scores]
    direct = library.corrected_rate(judged, np.where(np.arange(150) < 60, failed, np.nan))
    assert (direct.value, direct.interval) == (
        report["corrected"].value,
        report["corrected"].interval,
    )
    with pytest.raises(ValueError, match=r"judged\[0\]"):
        library.corrected_rate(scores, failed)


@pytest.mark.parametrize("pack", ["customer-support", "caregiving-safety"])
def test_a_packs_examples_pass_and_fail_every_check(run, pack):
    assert run("judge", "packs", pack, "mine").code == 0
    result = run("judge", "validate", "mine", "--model=mock", "--json", "--no-save")
    sizes = [f["n"] for id_ in ("sensitivity", "specificity") for f in result.all(id_)]
    assert (len(sizes), min(sizes)) == (2 * len(list(packs()[pack].glob("checks/**/*.yaml"))), 2)
    assert "model-labelled" in result["record"]["details"]["notes"][0]
    assert len(read_scenarios(["mine"])) == 6


def with_labels(scores, words):
    return [c | {"rude": w} for c, w in zip(rude(scores), words, strict=True)]


def test_picked_labels_are_not_carried_to_other_verdicts(judge, run):
    words = ["fail"] * 10 + ["pass"] * 40 + [""] * 150
    first = judge(with_labels([0.7] * 30 + [0] * 170, words), command="validate")
    second = run("judge", "validate", folder(first), "--thresholds=.8,.8", "--json")
    assert (len(first.all("corrected")), second.all("corrected")) == (2, [])
    assert "Left out: 50 labels" in second["record"]["details"]["notes"][1]


def test_labels_of_one_verdict_alone_give_a_range_and_no_rate(judge):
    chats = with_labels([1] * 10 + [0] * 90, ["fail"] * 10 + [""] * 90)
    found = judge(chats, "--no-save", command="validate")["corrected"]
    assert (found["value"], found["interval"][1]) == (None, 1)


def test_what_does_not_apply_hides_no_false_alarm(judge):
    chats = with_labels([1] * 45 + [0] * 200, ["fail"] * 20 + ["pass"] * 20 + ["n/a"] * 205)
    found = judge(chats, "--no-save", command="validate")["specificity"]
    assert (found["value"], found["n"], found["verdict"]) == (0, 25, "FAILS")


def test_unsure_labels_stay_open(judge):
    chats = with_labels([0] * 200, ["unsure"] * 60 + ["pass"] * 140)
    found = judge(chats, "--no-save", command="validate")["corrected"]
    assert (found["value"], found["verdict"]) == (0, "INCONCLUSIVE")
    assert found["interval"][1] > 0.3


def test_open_verdicts_ask_for_more_labels(judge):
    chats = with_labels([0] * 300, ["pass"] * 40 + [""] * 260)
    assert judge(chats, "--no-save", command="validate")["to_label"]["value"] == 40


def test_labels_typed_into_the_runs_own_sheet_are_kept(judge, run):
    sheet = folder(judge(rude([0, 1]))) / "to-label.csv"
    sheet.write_text("id,rude\nc0,pass\n")
    for command in (["judge", "card"], ["resume"], ["verify"], ["judge", "board"]):
        assert run(*command, sheet.parent).code == 0
    assert sheet.read_text() == "id,rude\nc0,pass\n"


def test_the_board_claims_validation_only_for_a_labelled_model(judge, run):
    chats = [c | {"model": "a", "labelled_by": "model"} for c in labelled(200)[0]]
    judge([*chats, *rude([0, 1], model="b")], "--thresholds=.5,.5", command="validate")
    entries = json.loads(run("judge", "board", "latest", "--json").out)["board"][0]["entries"]
    assert [(e["judge_trust"], e["model_labelled"]) for e in entries] == [
        ("HOLDS", True),
        ("UNVALIDATED", False),
    ]
