import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration.scenarios import softmax_rows
from trueplumb.calibration import instrument

CLASSES = np.array(["ant", "bee", "cat", "dog", "eel"])
COSTS = ("--escalation-cost", 1, "--error-cost", 5)
TEXTS = "text,label,lang\n" + "".join(
    f"text {at},{'abc'[at % 3]},{'xy'[at % 2]}\n" for at in range(400)
)


def frame(n=1_500, seed=0, temperature=1.4):
    p, gold = softmax_rows(np.random.default_rng(seed), n, temperature)
    columns = {"id": [f"r{seed}-{at}" for at in range(n)], "gold": CLASSES[gold]}
    return pd.DataFrame(columns | {f"p_{name}": p[:, at] for at, name in enumerate(CLASSES)})


@pytest.fixture
def save(write):
    return lambda name, rows: write(name, rows.to_csv(index=False))


@pytest.fixture
def saved_run(run, write, tmp_path):
    name = json.loads(run("calibration", write("t.csv", TEXTS), "--model", "mock", "--json").out)[
        "run"
    ]
    return tmp_path / "results" / name


def test_one_command_gives_a_verdict_a_recalibration_a_threshold_and_a_saving(run, save, tmp_path):
    made = run(
        "calibration",
        save("a.csv", frame()),
        "--max-error",
        0.25,
        *COSTS,
        "--save-policy",
        "p.json",
    )
    heads = [line.split()[0] for line in made.out.splitlines() if line[:1].isupper()]
    assert heads[:4] == ["FAILS", "HOLDS", "ADVICE", "SAVING"]
    assert "Keep it with --save-policy" in run("calibration", "a.csv", "--no-save").words
    assert "a recalibration (temperature) and the guaranteed threshold" in made.err
    assert (tmp_path / "p.json").stat().st_size < 1_500
    kept = run("calibration", save("b.csv", frame(20_000, 1)), "--policy", "p.json", "--gate")
    assert (kept.code, "keeps its promise" in kept.words) == (0, True)
    broken = run("calibration", save("c.csv", frame(3_000, 2, 3)), "--policy", "p.json", "--gate")
    assert (broken.code, "breaks its promise" in broken.words) == (3, True)
    assert all(run("verify", path).code == 0 for path in (tmp_path / "results").glob("2*"))


def test_a_policy_never_replaces_another_kind_of_file(run, save):
    rows = save("a.csv", frame(50))
    assert run("calibration", rows, "--save-policy", rows).code == 2
    assert rows.read_text().startswith("id,gold")


def test_a_threshold_that_cannot_be_promised_is_no_pass(run, save):
    flags = ("calibration", save("a.csv", frame(3_000, temperature=1)), "--gate", "--no-save")
    assert (run(*flags).code, run(*flags, "--max-error", 0.001).code) == (0, 4)


def test_a_second_models_answers_come_from_a_column_a_file_or_a_run(
    run, save, measure_file, tmp_path
):
    rows = frame(600)
    second = np.where(np.arange(600) % 10, rows.gold, "ant")
    answers = pd.DataFrame({"id": rows.id, "predicted": second}).iloc[::-1]
    whole = answers.assign(gold=rows.gold, confidence=0.9)
    run("calibration", save("whole.csv", whole))
    main = save("a.csv", rows.assign(large=second, large_correct=second == rows.gold))
    sources = [
        "large",
        "large_correct",
        save("answers.csv", answers),
        "whole.csv",
        *tmp_path.glob("results/2*"),
    ]
    found = [measure_file(main, *COSTS, "--escalate-to", source)["cascade"] for source in sources]
    assert found[0]["details"]["second_model_accuracy"] == np.mean(second == rows.gold)
    assert all(other == found[0] for other in found)
    assert (
        "no usable answer to 1 row"
        in measure_file(main, *COSTS, "--escalate-to", save("s.csv", whole[1:])).err
    )


@pytest.mark.parametrize(
    "content",
    [
        ",no,yes\nno,0,1.5\nyes,20,0\n",
        "\ufeffCosts in euros;;\r\ntruth;YES;No\r\n\r\nYes;0;20\r\nno;1,5;0\r\n",
        "predicted \\ true,no,yes\nno,0,20\nyes,1.5,0\n",
        "0\t1\n0\t0\t1.5\n1\t20\t0\n",
        '{"no": {"no": 0, "yes": 1.5}, "yes": {"yes": 0, "no": 20}}',
    ],
)
def test_a_cost_matrix_is_read_as_people_save_it(measure_file, write, content):
    result = measure_file(
        "p,y\n0.9,no\n0.2,yes\n0.8,yes\n0.01,no\n", "--cost-matrix", write("m.txt", content)
    )
    assert result["costs"]["details"]["strategies"]["argmax"]["cost"] == pytest.approx(
        21.5 / 4 * 10_000
    )


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (
            ",no,yes\nno,0,much\nyes,1,0\n",
            'm.csv, line 2: deciding "yes" when "no" is true costs "much"',
        ),
        (',no,yes\nno,0,"1,000"\nyes,1,0\n', "no thousands separator"),
        (",no,yes\nno,0,1\n", "no row for yes"),
        ("", "not a table of costs"),
    ],
)
def test_a_faulty_cost_matrix_is_named(measure_file, write, content, says):
    assert (
        says in measure_file("p,y\n0.9,no\n0.2,yes\n", "--cost-matrix", write("m.csv", content)).err
    )


def test_the_sheet_is_a_random_sample_that_can_be_labelled_and_added(
    run, save, tmp_path, measure_file
):
    labelled, traffic = frame(300), frame(30_000, 1).assign(note="=1+1")
    files = (save("a.csv", labelled), "--unlabelled", save("t.csv", traffic.drop(columns="gold")))
    result = run("calibration", *files, "--max-error", 0.4, "--json")
    found, top = result["unlabelled"], traffic.filter(like="p_").max(axis=1)
    assert found["value"] == pytest.approx(np.mean(top >= result["threshold"]["value"]))
    assert "raises the error rate" in found["text"]
    assert "warning" not in found["details"]
    (path,) = tmp_path.glob("results/*/to-label.csv")
    sheet = pd.read_csv(path).assign(gold=lambda s: traffic.set_index("id").gold[s.id].to_numpy())
    assert len(sheet) == sheet.id.nunique() == result["calibration"]["rows_needed"] - 300
    assert set(sheet.note) == {"'=1+1"}
    assert sheet.filter(like="p_").max(axis=1).mean() == pytest.approx(top.mean(), abs=0.03)
    assert measure_file(save("all.csv", pd.concat([labelled, sheet])))["ece"]["n"] == 300 + len(
        sheet
    )


@pytest.mark.parametrize(
    ("labelled", "traffic"),
    [
        (
            "gold,predicted,confidence\n" + "a,a,0.95\nb,b,0.9\n" * 40,
            "predicted,confidence\nc,0.99\nb,0.5\n",
        ),
        ("correct,confidence\n" + "1,0.95\n1,0.9\n" * 40, "confidence\n0.99\n0.5\n"),
        ("is_fraud,score\n" + "1,0.95\n0,0.1\n" * 40, "is_fraud,score\n,0.01\n,0.6\n"),
        (
            "gold,probs\n" + 'a,"{""a"": 0.9, ""b"": 0.1}"\n' * 80,
            'probs\n"{""x"": 0.99, ""y"": 0.01}"\n"{""a"": 0.5, ""b"": 0.5}"\n',
        ),
    ],
)
def test_unlabelled_rows_are_read_in_each_layout(measure_file, write, labelled, traffic):
    found = measure_file(labelled, "--max-error", 0.05, "--unlabelled", write("t.csv", traffic))[
        "unlabelled"
    ]
    assert (found["n"], found["value"]) == (2, 0.5)


def test_unlabelled_texts_are_put_to_the_model_too(run, write, tmp_path):
    traffic = write("u.csv", "text\n" + "".join(f"new {at}\n" for at in range(50)))
    result = run(
        "calibration",
        write("t.csv", TEXTS),
        "--model",
        "mock",
        "--unlabelled",
        traffic,
        "--max-error",
        0.5,
        "--json",
    )
    assert result["unlabelled"]["n"] == 50
    with next(tmp_path.glob("results/*/to-label.csv")).open(encoding="utf-8-sig") as file:
        assert next(csv.reader(file)) == ["text", "label"]


def test_traffic_that_is_unlike_the_labelled_rows_is_pointed_out(measure_file, write):
    traffic = write("t.csv", "confidence\n" + "0.6\n" * 200)
    result = measure_file("correct,confidence\n" + "1,0.9\n" * 200, "--unlabelled", traffic)
    assert "may not carry over" in result["unlabelled"]["details"]["warning"]


def test_slices_and_groups_follow_their_rows_past_one_set_aside(measure_file):
    result = measure_file(
        "category,user,p,y\nde,u,0.9,1\nen,u,,1\nen,v,0.2,0\nDE ,w,0.6,0\n",
        "--by",
        "category",
        "--group",
        "user",
    )
    found = {
        f["scope"]["slice"].lower(): f
        for f in result.findings
        if f["id"] == "calibration" and "slice" in f["scope"]
    }
    assert {name: f["details"]["mean_probability"] for name, f in found.items()} == {
        "de": 0.75,
        "en": 0.2,
    }
    assert any("3 groups" in note for note in result["rows"]["details"]["notes"])


def test_texts_are_sliced_too(measure_file):
    assert (
        measure_file(TEXTS, "--model", "mock", "--by", "lang")["slices"]["details"]["slices"] == 2
    )


def differences(result):
    return {f["scope"]["figure"]: f["value"] for f in result.findings if f["id"] == "difference"}


def test_runs_files_and_a_model_column_compare_alike(run, save, measure_file, tmp_path):
    old = frame(500)
    new = old.assign(**(lambda q: q.div(q.sum(axis=1), axis=0))(old.filter(like="p_") ** 0.6)).iloc[
        :0:-1
    ]
    paths = [save("old.csv", old), save("new.csv", new)]
    names = [json.loads(run("calibration", path, "--json").out)["run"] for path in paths]
    by_run = run("compare", *names, "--json")
    long = save("long.csv", pd.concat([old.assign(model="1"), new.assign(model="2")]))
    assert (
        differences(by_run)
        == differences(run("compare", *paths, "--json"))
        == differences(measure_file(long))
    )
    assert differences(by_run)["accuracy"] == 0 < differences(by_run)["nll"]
    assert "1 row of old.csv" in " ".join(by_run["rows"]["details"]["notes"])
    report = tmp_path / "results" / json.loads(by_run.out)["run"] / "report.html"
    assert "Differences" in report.read_text(encoding="utf-8")
    assert run("verify").code == 0


def test_different_rows_are_not_compared(run, save):
    one, other = (save(f"{seed}.csv", frame(100, seed).drop(columns="id")) for seed in (0, 1))
    assert "do not hold the same rows" in run("compare", one, other).err
    assert (
        "no row in common"
        in run("compare", save("a.csv", frame(9)), save("b.csv", frame(9, 1))).err
    )


@pytest.mark.usefixtures("minilm")
def test_several_models_answer_the_same_rows(run, write):
    result = run(
        "calibration", write("t.csv", TEXTS), "--model", "embedded", "--model", "mock", "--json"
    )
    assert result["difference"]["details"]["better"] == "mock"
    assert "This is a mock" in run("show").words


def test_a_comparison_still_calls_a_mock_a_mock(run, saved_run):
    assert "This is a mock" in run("compare", saved_run, saved_run).words


def test_show_takes_new_settings_without_asking_or_changing_anything(
    run, saved_run, monkeypatch, measure_file
):
    flags = ("--bins", 5, "--tolerance", 0.2, "--max-error", 0.3, *COSTS)
    direct = measure_file(TEXTS, "--model", "mock", *flags, name="t.csv")
    monkeypatch.setattr(instrument.INSTRUMENT, "material", None)
    assert run("show", "--json", *flags).findings == direct.findings
    assert run("verify", saved_run).code == 0
    assert run("show", *flags, "--save", "--save-policy", "p.json").code == 0
    assert len(list(saved_run.parent.glob("2*"))) == 2
    assert run("show", "--error-cost", 50, "--json")["cascade"]["details"]["escalation_cost"] == 1
    assert run("verify").code == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "differs"),
    [
        (
            "answers.jsonl",
            '"chosen": "a"',
            '"chosen": "b"',
            "accuracy (choice): value is stored as",
        ),
        ("findings.json", '"n": 400', '"n": 4000', "n is stored as 4000 and recomputed as 400"),
        ("plan.json", '"bins": 10', '"bins": 3', "ece (choice)"),
        ("inputs/rows.jsonl", "text 1", "text 0", "Nothing can be recomputed"),
        ("answers.jsonl", '{"seq": 5', "{broken", "line 6"),
        ("report.html", "mock", "real", ""),
    ],
)
def test_verify_names_the_changed_file_and_what_follows(run, saved_run, name, old, new, differs):
    path = saved_run / name
    path.write_text(path.read_text("utf-8").replace(old, new, 3), "utf-8")
    result = run("verify", "--json")
    found = json.loads(result.out)
    assert (result.code, found["cause"], found["changed_files"]) == (1, "changed_file", [name])
    assert differs in " ".join(found["differences"])


def test_verify_tells_a_changed_method_from_a_changed_file(run, saved_run, monkeypatch, tmp_path):
    moved = shutil.move(saved_run, tmp_path / "elsewhere")
    assert "is verified" in run("verify", moved).words
    monkeypatch.setattr("trueplumb.stats.chance._DRAWS", 10)
    assert json.loads(run("verify", moved, "--json").out)["cause"] == "unexplained"
    monkeypatch.setattr(instrument.INSTRUMENT, "method", instrument.INSTRUMENT.method + 1)
    assert "No file has changed, but the method has" in run("verify", moved).words


def test_rows_in_another_order_are_paired_by_any_column_that_tells_them_apart(
    run, save, measure_file
):
    rows = frame(300).assign(confidence=lambda f: f.filter(like="p_").max(axis=1))
    rows = pd.DataFrame(
        {"ticket": rows.id, "confidence": rows.confidence, "correct": rows.gold == "ant"}
    )
    paths = save("a.csv", rows), save("b.csv", rows.sort_values("confidence"))
    assert set(differences(run("compare", *paths, "--json")).values()) == {0}
    answers = save("c.csv", rows[["ticket", "correct"]].iloc[::-1])
    for second in (paths[1], answers):
        assert (
            measure_file(paths[0], *COSTS, "--escalate-to", second)["cascade"]["details"]["cut"]
            == 0
        )


def test_one_id_with_two_true_labels_is_not_pooled_away(measure_file):
    rows = "id,model,p,y\n" + "".join(
        f"{at},{m},0.7,{int(at > 0 or m == 'a')}\n" for m in "ab" for at in range(9)
    )
    assert "do not hold the same rows" in measure_file(rows).err


@pytest.mark.parametrize("ids", [["id"], []])
def test_a_check_knows_the_policys_own_rows_among_others(run, save, ids):
    old, new = (frame(1_000, seed).drop(columns=ids) for seed in (0, 1))
    run(
        "calibration",
        save("old.csv", old),
        "--max-error",
        0.3,
        "--save-policy",
        "p.json",
        "--no-save",
    )
    check = lambda rows: (
        run("calibration", save("later.csv", rows), "--policy", "p.json", "--no-save").words
    )
    assert "no fresh check" in check(pd.concat([new, old[1:]]))
    assert "no fresh check" not in check(new)


def test_a_working_policy_is_not_replaced_by_one_that_never_acts(run, save, tmp_path):
    command = (
        "calibration",
        save("a.csv", frame(600)),
        "--save-policy",
        "p.json",
        "--no-save",
        "--max-error",
    )
    run(*command, 0.4)
    before = (tmp_path / "p.json").read_text()
    assert (run(*command, 0.001).code, (tmp_path / "p.json").read_text()) == (1, before)


def test_the_sheet_is_large_enough_for_the_slices_too(measure_file, save):
    rows = frame(3_000, temperature=1).assign(lang=lambda f: np.where(f.index % 10, "en", "de"))
    traffic = save("t.csv", frame(100, 1).drop(columns="gold"))
    result = measure_file(save("a.csv", rows), "--by", "lang", "--unlabelled", traffic)
    assert result["calibration"]["verdict"] == "HOLDS"
    assert result["unlabelled"]["details"]["more_rows"] > 7_000


def test_classes_put_the_columns_of_levels_in_order(measure_file):
    rows = "gold,high,low,mid\nlow,0.1,0.7,0.2\nhigh,0.5,0.2,0.3\n"
    assert (
        "high, low, mid. For another" in measure_file(rows, "--ordered")["mae"]["details"]["note"]
    )
    found = measure_file(rows, "--ordered", "--classes", "low,mid,high")["mae"]
    assert found["value"] == pytest.approx((0.4 + 0.7) / 2)
