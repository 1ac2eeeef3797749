import pytest

from tests.judge.parts import RUDE, chat, folder, marked
from tests.test_examples import ROOT, shows
from trueplumb import judge as library

AIRLINE = ROOT / "examples" / "judge" / "airline"
BAD = "questions: {bad: {matches: BAD}}\nfail_if: bad\n"


def runs(*tasks, key="task_id", **more):
    """Each task is a text with a letter for each trial: f fails, p passes, and ? is unclear."""
    marks = {"f": "BAD [rude=1]", "p": "[rude=0]", "?": "[rude=0.5]"}
    return [
        chat(f"t{task}.{at}", f"Task {task}, try {at}", f"Reply {marks[letter]}", **more)
        | {key: f"t{task}"}
        for task, letters in enumerate(tasks)
        for at, letter in enumerate(letters)
    ]


def values(findings, id_, name):
    return [f.value for f in findings if f.id == id_ and name in f.scope.values()]


def test_one_command_on_tau_airline_needs_no_model(run, data):
    words = "judge", "run", data / "conversations" / "tau-airline.json.gz"
    words += "--checks", AIRLINE / "looks-up-first.yaml", "--versions", "trial=0+1,2+3"
    result = run(*words, "--json")
    cited = result["check"]["details"]["cited"]
    assert (len(cited), all(own["turn"] for own in cited)) == (6, True)
    rewards = [f for f in result.all("pass_all") if f["scope"].get("field") == "reward"]
    assert [f["value"] for f in rewards] == pytest.approx([0.49, 0.39, 0.34, 0.32], abs=0.005)
    assert [f["details"]["shown"] for f in result.all("change")] == [None, None]
    assert (result["no_worse"]["verdict"], result["no_worse"]["n"]) == ("INCONCLUSIVE", 25)
    assert run("verify", folder(result)).code == 0
    manual = (ROOT / "docs" / "judge" / "agents.md").read_text("utf-8")
    assert shows(run(*words).out, manual.split("```text")[1].partition("```")[0])


def test_both_figures_and_the_flaky_tasks(write):
    report = library.measure(runs("pppp", "ppff", "ffff", "pppf"), write("bad.yaml", BAD))
    assert values(report, "pass_all", "bad") == pytest.approx([9 / 16, 10 / 24, 5 / 16, 1 / 4])
    assert values(report, "pass_any", "bad") == pytest.approx([9 / 16, 17 / 24, 3 / 4, 3 / 4])
    assert [(own["task"], own["failed"]) for own in report["flaky"].details["tasks"]] == [
        ("t1", ["t1.2", "t1.3"]),
        ("t3", ["t3.3"]),
    ]


def test_a_task_with_fewer_trials_or_an_open_one_widens_the_range(write):
    report = library.measure(runs("pp", "pp", "p", "p?"), write("rude.yaml", RUDE), marked)
    second = [f for f in report if f.id == "pass_all"][1]
    assert (second.value, second.n, second.details["range"]) == (1, 2, [0.5, 1])
    assert "as judged" in second.text


def test_labels_keep_a_blind_judge_from_vouching_for_every_trial(write):
    chats, check = runs(*["pppp"] * 60), write("rude.yaml", RUDE)
    labels = [{"id": c["id"], "rude": "pass" if at % 5 else "fail"} for at, c in enumerate(chats)]
    alone = library.measure(chats, check, marked)["pass_all"]
    some = library.measure(chats, check, marked, labels=labels[::3])["pass_all"]
    every = library.measure(chats, check, marked, labels=labels)["pass_all"]
    assert some.interval[0] < 0.8 < alone.interval[0]
    assert every.value == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("key", "how", "found"),
    [
        ("case", {"group": "case"}, True),
        ("task_id", {"group": False}, False),
        ("customer_id", {}, False),
        ("persona_id", {}, False),
    ],
)
def test_only_a_task_has_trials(write, key, how, found):
    report = library.measure(runs(*["pf"] * 12, key=key), write("bad.yaml", BAD), **how)
    assert ("pass_all" in report) == found


@pytest.mark.parametrize(
    ("field", "scores", "expected"),
    [
        ("reward", (1.0, 0.5), [0.5, 0]),
        ("success", (True, "false"), [0.5, 0]),
        ("includes", ("C", "I"), [0.5, 0]),
        ("reward", (1, 7), []),
    ],
)
def test_a_records_own_score_needs_no_check(write, field, scores, expected):
    chats = [own | {field: scores[at % 2]} for at, own in enumerate(runs("pp", "pp"))]
    assert values(library.measure(chats, write("bad.yaml", BAD)), "pass_all", field) == expected


def test_pass_k_of_the_reward_needs_no_check_file(run, data):
    result = run("judge", "run", data / "conversations" / "tau-airline.json.gz", "--json")
    passes = [finding["value"] for finding in result.all("pass_all")]
    assert passes == pytest.approx([0.49, 0.39, 0.34, 0.32], abs=0.005)
    assert (result["check"]["value"], result["jury"]["verdict"]) == (0.51, "FAILS")


@pytest.mark.parametrize(
    ("name", "scores"),
    [("reward", [1, 0.5]), ("passed", [True, False]), ("success", ["Yes", "no"]), ("match", "CP")],
)
def test_each_kind_of_score_is_checked_and_a_missing_one_is_open(name, scores):
    chats = runs("ppp")
    for own, score in zip(chats, scores, strict=False):
        own[name] = score
    counts = library.measure(chats)["check"].details["counts"]
    assert [counts[own] for own in ("PASS", "FAIL", "NO_VERDICT")] == [1, 1, 1]
    with pytest.raises(ValueError, match="Name the checks"):
        library.measure(chats, model=marked)


def test_no_figure_is_given_from_the_few_tasks_whose_trials_are_all_decided(write):
    chats = runs("pp", "f?", "f?", "?f", "p?")
    findings = library.measure(chats, write("rude.yaml", RUDE), marked).findings
    assert values(findings, "pass_all", "rude") == [0.4, None]
