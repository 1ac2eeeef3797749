import pytest

from tests.judge.parts import JUDGE, RUDE, chat, folder, marked
from tests.judge.trials.test_repeats import BAD, runs
from trueplumb import judge as library

SOUND = ["p"] * 100


def version(*tasks, tag="", **more):
    """Give the replies words of their own, as another version's have."""
    chats = runs(*tasks, **more)
    for own in chats:
        own["messages"][1]["content"] += f" {own['id']} {tag}"
    return chats


@pytest.fixture
def compare(run, write):
    def compare(old, new, *flags, check=BAD):
        files = write("old.jsonl", old), write("new.jsonl", new)
        checks = "--checks", write("rude.yaml", check)
        return run("judge", "compare", *files, *checks, "--json", "--gate", *flags)

    return compare


@pytest.mark.parametrize(
    ("old", "new", "code", "shown"),
    [
        (SOUND, SOUND, 0, None),
        (["f"] * 50 + ["p"] * 50, ["f"] * 50 + ["p"] * 50, 0, None),
        (["f"] * 20 + ["p"] * 80, SOUND, 0, "better"),
        (SOUND, ["f"] * 20 + ["p"] * 80, 3, "worse"),
        (SOUND, ["f"] * 7 + ["p"] * 93, 4, "worse"),
        (["p" * 50] * 2, ["p" * 50] * 2, 4, None),
        (SOUND, SOUND[:90], 4, None),
    ],
)
def test_the_gate_reads_only_whether_it_is_no_worse(compare, old, new, code, shown):
    result = compare(version(*old, model="bot"), version(*new, tag="new", model="bot"))
    assert (result.code, result.anyway("change")["details"]["shown"]) == (code, shown)


def test_the_conversations_that_changed_are_cited(compare):
    result = compare(version("pp", "ff", "pf"), version("pf", "pp", "pf", tag="new"))
    details = result.anyway("change")["details"]
    (worse,), (better,) = details["worse_tasks"], details["better_tasks"]
    assert (worse["task"], worse["old"], worse["new"], better["task"]) == (
        "t0",
        [0, 2],
        [1, 2],
        "t1",
    )
    assert (worse["cited"]["conversation"], worse["cited"]["turn"]) == ("t0.1", 2)
    assert result.anyway("change")["value"] == pytest.approx(3 / 6 - 1 / 6 - 3 / 6)


def test_records_that_were_lost_count_against_a_pass(compare):
    lost = [chat(f"x{at}", "No reply follows") for at in range(6)]
    assert compare(version(*SOUND), version(*SOUND, tag="new") + lost).code == 4


def test_a_rule_that_seldom_applies_cannot_hide_within_the_margin(compare):
    check = (
        "questions: {asked: {matches: t1.0}, bad: {matches: BAD}}\napplies_if: asked\nfail_if: bad"
    )
    result = compare(version(*SOUND * 3), version("p", "f", *["p"] * 298, tag="new"), check=check)
    assert result.code == 4


def test_the_records_own_reward_is_compared_too(compare):
    result = compare(version(*SOUND, reward=1), version(*SOUND, tag="new", reward=0))
    assert (result.code, result.anyway("change")["scope"]["field"]) == (3, "reward")


def test_other_traffic_is_compared_without_pairs(compare):
    both = version(*["f"] * 10, *["p"] * 190, *["f"] * 60, *["p"] * 140)
    result = compare(both[:200], both[200:])
    assert (result.code, result.anyway("no_worse")["details"]["paired"]) == (3, 0)
    # Newcombe's interval for 60 of 200 less 10 of 200 is 0.179 to 0.320.
    assert result.anyway("change")["interval"] == pytest.approx([0.179, 0.320], abs=0.012)


def test_each_model_of_both_versions_must_be_no_worse(compare):
    old = version(*SOUND, model="a") + version(*["f"] * 30, *SOUND[30:], tag="b", model="b")
    new = version(*["f"] * 30, *SOUND[30:], tag="a2", model="a") + version(
        *SOUND, tag="b2", model="b"
    )
    assert compare(old, new).code == 3


def test_a_judge_passes_nothing_until_labels_correct_it(write):
    check, old = write("rude.yaml", RUDE), version(*SOUND * 2, model="old")
    new = version(*SOUND * 2, tag="new", model="new")

    def labelled(fails):
        return [
            {"id": c["id"], "model": c["model"], "rude": "fail" if fails(at) else "pass"}
            for at, c in enumerate(old + new)
        ]

    unchecked = library.compare(old, new, check, marked)["no_worse"]
    assert (unchecked.verdict, len(unchecked.unseen)) == ("INCONCLUSIVE", 1)
    assert library.compare(old, new, check, marked, labels=labelled(lambda _: False))
    # The judge misses every failure of the new version.
    labels = labelled(lambda at: at >= 200 and at % 5 < 2)[::2]
    missed = library.compare(old, new, check, marked, labels=labels)
    assert (missed["no_worse"].verdict, missed["change"].value) == ("FAILS", pytest.approx(0.4))
    picked = library.compare(old, new, check, marked, labels=labelled(lambda _: False)[3:-3])
    assert picked["no_worse"].verdict == "INCONCLUSIVE"


def test_each_source_may_hold_its_own_labels(compare):
    old, new = version(*SOUND, model="bot", rude="pass"), version(*SOUND, model="bot", rude="fail")
    assert compare(old, new, JUDGE, "--gold=rude", check=RUDE).anyway("change")["value"] == 1


def test_one_log_is_compared_by_a_field(write):
    chats = version(*SOUND, build="1.0, old") + version(*["f"] * 100, tag="new", build="2")
    check = write("bad.yaml", BAD)
    assert library.compare(chats, None, check, versions="build")["no_worse"].verdict == "FAILS"
    assert library.compare(chats, None, check, versions="build=2,1.0, old")["change"].value == -1


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--versions=release", 'has a field "release"'),
        ("--versions=build=1,3", 'has the build "3"'),
        ("--versions=build=1+2,2", "with no value in both"),
        ("--versions=model", "needs an old and a new version"),
        ("--margin=0.1", "Give --versions too"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_anything_is_asked(judge, tmp_path, flag, words):
    result = judge(version("p", build=1) + version("p", "p", tag="b", build=2)[1:], flag)
    assert (words in result.err, result.code > 0) == (True, True)
    assert not (tmp_path / "results").exists()


def test_two_saved_runs_are_compared_as_versions(run, write):
    def judged(name, tasks, model=JUDGE):
        chats = write(f"{name}.jsonl", version(*tasks, tag=name))
        return folder(
            run("judge", "run", chats, "--checks", write("rude.yaml", RUDE), model, "--json")
        )

    old, new = judged("old", SOUND), judged("new", ["f"] * 20 + ["p"] * 80)
    result = run("compare", old, new, "--json")
    assert (result["no_worse"]["verdict"], result["no_worse"]["scope"]["new"]) == ("FAILS", "new")
    assert run("verify", folder(result)).code == 0
    assert run("compare", old, new, "--tolerance=0.5", "--gate").code == 4
    other = judged("other", SOUND, JUDGE.replace("marked", "always_no"))
    assert "judge both alike" in run("compare", old, other).err


def test_a_check_and_a_score_of_one_name_are_not_taken_for_each_other(run, write):
    bad, own = write("bad.yaml", BAD), write("reward.yaml", BAD)
    folders = []
    for name, more in (("old", ("--checks", own)), ("new", ())):
        chats = write(f"{name}.jsonl", version(*SOUND, tag=name, reward=int(name == "old")))
        folders.append(folder(run("judge", "run", chats, "--checks", bad, *more, "--json")))
    head = run("compare", *folders, "--json")["no_worse"]
    assert (head["verdict"], head["details"]["apart"]) == ("INCONCLUSIVE", ["reward"])
