import pytest
from scipy import stats

from benchmarks.judge.error_rates import coverage_in_groups
from tests.judge.parts import JUDGE, RUDE, chat, folder, marked, rude
from trueplumb import judge as library

# Twenty tasks of five trials, of which none fails.
BY_TASKS = stats.binomtest(0, 20).proportion_ci().high
BY_ROWS = stats.binomtest(0, 100).proportion_ci().high


def trials(column):
    return [own | {column: f"t{at // 5}", "rude": "pass"} for at, own in enumerate(rude([0] * 100))]


@pytest.mark.parametrize(
    "chats",
    [
        *map(trials, ("task_id", "id", "Question ID", "customer_id", "problem")),
        [chat(at, f"Ticket {at // 5}", "Hello", rude="pass") for at in range(100)],
        [chat(at, f"Ticket {at // 5}", f"Reply {at}", rude="pass") for at in range(100)],
        [
            {"id": at // 5, "trial": at % 5, "prompt": at, "response": "Hi", "rude": "pass"}
            for at in range(100)
        ],
        [{"id": at // 5, "prompt": "Hi", "response": at, "rude": "pass"} for at in range(100)],
    ],
)
def test_trials_of_one_task_count_as_one(judge, chats):
    result = judge(chats, "--no-save", command="validate")
    assert result["corrected"]["n"] == 100
    for id_ in ("check", "dimension", "corrected"):
        assert result[id_]["interval"][1] == pytest.approx(BY_TASKS)
    assert result["specificity"]["interval"][0] == pytest.approx(1 - BY_TASKS)
    assert result["jury"]["verdict"] == "INCONCLUSIVE"
    assert any("these 100 as 20 groups" in note for note in result["record"]["details"]["notes"])


@pytest.mark.parametrize("more", [{"user_id": "me"}, {"model_id": "m"}, {"task_id": None}])
def test_what_every_conversation_shares_makes_no_group(judge, more):
    chats = [chat(at, "Hello", f"Reply {at}", trial_id=at % 20, **more) for at in range(100)]
    assert judge(chats, "--no-save")["check"]["interval"][1] == pytest.approx(BY_ROWS)


@pytest.mark.parametrize("others", [1, 10, 11, 200])
def test_other_conversations_do_not_hide_trials(write, others):
    chats = [chat(at, f"Task {at // 10}", f"Reply {at}") for at in range(100)]
    chats += [chat(-at, f"Order {at} is late", "Sorry") for at in range(1, others + 1)]
    record = library.measure(chats, write("rude.yaml", RUDE), marked)["record"].details
    assert record["groups"] == 10 + others
    assert "turn this off with no_group=True." in record["notes"][0]


@pytest.mark.parametrize(
    "said",
    [
        lambda at: ["Hi", "Hello", f"Order {at} is late"],
        lambda at: [["Hi", "Good morning!", "你好", f"Order {at} is late"][at % 4]],
        lambda at: ["Tell me a story about the sea" if at else "Where is my order?"],
    ],
    ids=["an opening", "greetings", "one prompt"],
)
def test_a_stock_opening_makes_no_group(write, said):
    chats = [chat(at, *said(at), f"Reply {at}", rude="pass") for at in range(100)]
    report = library.measure(chats, write("rude.yaml", RUDE), marked, labels=chats)
    assert (bool(report), report["record"].details["groups"]) == (True, None)


def test_the_column_is_chosen_or_turned_off(judge, run):
    def high(result):
        return pytest.approx(result["check"]["interval"][1])

    assert high(judge(trials("shop"), "--no-save")) == BY_ROWS
    assert high(judge(trials("shop"), "--group=Shop")) == BY_TASKS
    assert high(run("judge", "run", "latest", JUDGE, "--json")) == BY_TASKS
    assert 'no record has a value of "town"' in judge(trials("shop"), "--group=town").err
    assert "not both" in judge(trials("shop"), "--group=shop", "--no-group").err
    judge(trials("task_id"), command="validate")
    assert "--no-group" in run("show").words
    assert 'keeps no column "shop"' in run("judge", "validate", "--group=shop").err
    assert run("judge", "validate", "--no-group", "--gate").code == 0


def test_the_library_takes_the_same_choices(write):
    check = write("rude.yaml", RUDE)
    for column, group, expected in [
        ("task_id", None, BY_TASKS),
        ("task_id", False, BY_ROWS),
        ("shop", "shop", BY_TASKS),
    ]:
        report = library.measure(trials(column), check, marked, group=group)
        assert report["check"].interval[1] == pytest.approx(expected)
    rate = library.corrected_rate([0] * 100, [0] * 100, group=[at // 5 for at in range(100)])
    assert rate.interval[1] == pytest.approx(BY_TASKS)


def test_a_label_must_say_which_trial_it_is_of(judge, write):
    labels = write("labels.csv", "id,rude\nt0,pass\n")
    assert 'as in "t0#1"' in judge(trials("id"), "--labels", labels, command="validate").err


def test_two_judges_are_compared_by_task(judge, run):
    chats = trials("task_id")
    other = JUDGE.replace("marked", "contrary")
    same, also, apart = (
        folder(judge(chats, command="validate", model=model)) for model in (JUDGE, JUDGE, other)
    )
    found = run("compare", same, also, "--json")["disagreement"]
    assert found["interval"][1] == pytest.approx(BY_TASKS)
    found = run("compare", same, apart, "--json")["difference"]
    assert found["p_value"] == pytest.approx(stats.binomtest(0, 20).pvalue)


def test_labels_of_small_groups_may_be_worth_more_than_all_the_rows():
    judged, group = [1] * 20 + [0] * 180, [*range(100), *[100] * 100]
    rate = library.corrected_rate(judged, [*judged[:100], *[None] * 100], group=group)
    assert rate.value == pytest.approx(0.1)


def test_intervals_cover_in_groups_and_would_not_without_them():
    case = [10] * 20, 0.3, 0.9, 120, 120
    assert min(coverage_in_groups(*case)) >= 0.92
    assert max(coverage_in_groups(*case, grouped=False)) < 0.8
