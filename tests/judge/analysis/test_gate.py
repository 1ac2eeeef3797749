"""What earns a pass: a validated judge or the run's own sample, over whole conversations."""

import csv
import json
import random
from pathlib import Path

import pytest
from scipy import stats

from tests.judge.parts import JUDGE, RUDE, chat, folder, marked, rude
from trueplumb import judge as library

ALWAYS_NO = JUDGE.replace("marked", "always_no")


def labelled(failed, **more):
    return [
        own | {"rude": ["pass", "fail"][fails]}
        for own, fails in zip(rude(failed, **more), failed, strict=True)
    ]


def fill(sheet, name, label, rows=slice(None), encoding="utf-8"):
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        own = list(csv.DictReader(file))[rows]
    with Path(name).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, own[0].keys())
        writer.writeheader()
        writer.writerows(row | {"rude": label} for row in own)
    return name


def test_a_judge_without_labels_fails_a_gate_and_passes_none(judge, run):
    assert judge(rude([0] * 80 + [1] * 20), "--gate").code == 3
    blind = judge(rude([1] * 200), "--gate", model=ALWAYS_NO)
    assert [blind.anyway(id_)["verdict"] for id_ in ("jury", "check", "trust")] == [
        "INCONCLUSIVE"
    ] * 3
    for command in (["judge", "card"], ["show"], ["show", "--tolerance=0.5"], ["resume"]):
        assert run(*command, "--gate").code == 4
    assert "then run: trueplumb judge validate --labels FILE" in run("show").words
    report = library.measure(rude([1] * 200), "rude.yaml", lambda _: 0.0)
    assert not any([report, report["jury"], report["check"], report["trust"]])


def test_a_sound_judge_passes_a_sound_assistant(judge):
    chats = labelled([1] * 15 + [0] * 685, labelled_by="model")
    result = judge(chats, "--gate", "--no-save", command="validate")
    assert (result["jury"]["verdict"], result["trust"]["verdict"]) == ("HOLDS", "HOLDS")


def test_the_runs_own_sheet_passes_an_assistant_that_never_fails(judge, run):
    sheet = folder(judge(rude([0] * 300))) / "to-label.csv"
    few = run("judge", "validate", "--labels", fill(sheet, "a.csv", "pass", slice(10)), "--gate")
    assert few.code == 4
    result = run("judge", "validate", "--labels", fill(sheet, "b.csv", "pass"), "--gate", "--json")
    assert (result["jury"]["verdict"], result["trust"]["gates"]) == ("HOLDS", False)


def test_72_labels_pass_a_flawless_assistant(judge, run):
    sheet = (first := folder(judge(rude([0] * 300)))) / "to-label.csv"
    few, enough = (
        run(
            "judge", "validate", first, "--gate", "--labels", fill(sheet, "a.csv", "pass", slice(n))
        )
        for n in (71, 72)
    )
    assert (few.code, enough.code) == (4, 0)
    assert "71 labels of 300 conversations cannot show" in few.words


@pytest.mark.parametrize(
    ("checks", "marks", "trials"),
    [
        ([RUDE] * 10, [0] * 120, 1),
        ([RUDE + "tolerance: 0.02"], [0] * 300, 1),
        ([RUDE], [0] * 400, 2),
        ([RUDE], [0] * 290 + [1] * 6 + [0.5] * 4, 1),
    ],
    ids=["ten checks", "a low limit", "trials", "false alarms"],
)
def test_the_first_sheet_is_enough_for_a_flawless_assistant(write, checks, marks, trials):
    files = [write(f"c{at}.yaml", check) for at, check in enumerate(checks)]
    chats = [own | {"task_id": at // trials} for at, own in enumerate(rude(marks))]
    sheet = library.measure(chats, files, marked)["to_label"].details["conversations"]
    labels = [{"id": id_} | {f"c{at}": "pass" for at in range(len(files))} for _, id_ in sheet]
    assert len(labels) < len(chats) or len(files) > 1
    assert library.measure(chats, files, marked, labels=labels)


def test_chance_never_reaches_less_than_its_mean(write):
    chats = labelled([1] * 4 + [0] * 396)
    report = library.measure(chats, write("rude.yaml", RUDE), marked, labels=chats)
    assert report["sensitivity"].text.endswith("would score 1.0%, and up to 1.0%.")
    assert "chance scores 0, and up to 0.00" in report["agreement"].text


@pytest.mark.parametrize("by", ["picking", "a model"])
def test_passes_that_nobody_drew_and_read_vouch_for_no_judge(judge, by):
    chats = [own | {"rude": "pass"} for own in rude([0] * 150 + [1] * 50, labelled_by=by[2:])]
    chats[150:] = rude([0] * 150 + [1] * 50)[150:] if by == "picking" else chats[150:]
    result = judge(chats, "--no-save", command="validate", model=ALWAYS_NO)
    assert result["corrected"]["interval"][1] < 0.05
    assert result["jury"]["verdict"] == "INCONCLUSIVE"


def test_a_validation_covers_its_own_judge_checks_thresholds_and_model(judge, run, write):
    words, lenient = ["fail"] * 12 + ["pass"] * 48, RUDE + "tolerance: 0.5"
    chats = rude([0.7] * 12 + [0] * 48, labelled_by="model")
    chats = [own | {"rude": word} for own, word in zip(chats, words, strict=True)]
    first = folder(judge(chats, "--gate", command="validate", check=lenient))
    assert run("show", first, "--gate").code == 0
    other = "--checks=rude.yaml", f"--checks={write('curt.yaml', lenient)}"
    for flags, code in [([ALWAYS_NO], 3), (["--thresholds=0.8,0.9"], 3), (other, 4)]:
        assert run("judge", "run", first, *flags, "--gate").code == code
    assert '"judge_trust": "INCONCLUSIVE"' in run("judge", "board", "latest", "--json").out
    for check, code in [(lenient.replace("rude?", "late?"), 4), (RUDE + "tolerance: 0.6", 0)]:
        changed = f"--checks={write('rude.yaml', check)}"
        assert run("judge", "run", first, changed, "--gate", "--no-save").code == code
    second = [chat(at, f"Case {at}", "Hello", model="new") for at in range(40)]
    second[0]["rude"] = "pass"
    assert judge([*chats, *second], "--gate", command="validate", check=lenient).code == 4
    entries = json.loads(run("judge", "board", "latest", "--json").out)["board"][0]["entries"]
    assert [entry["judge_trust"] for entry in entries] == ["HOLDS", "INCONCLUSIVE"]


def test_a_sheet_labels_only_the_words_that_it_holds(judge):
    chats = [chat(at, "Hi", f"Привет, “friend” {at}\n- one") for at in ("x;=1+1", "=2", "it's")]
    sheet = folder(judge(chats)) / "to-label.csv"
    for encoding in ("utf-8", "cp1252"):
        labels = fill(sheet, "old.csv", "pass", encoding=encoding)
        assert judge(chats, "--labels", labels, command="validate")["corrected"]["n"] == 3
    chats[1]["messages"][1]["content"] = "Go away."
    assert "its text is not that of" in judge(chats, "--labels=old.csv", command="validate").err


@pytest.mark.parametrize("separator", ",;\t")
def test_no_separator_makes_a_formula_of_the_sheet(judge, separator):
    chats = [chat("x;=1+1", "a\t=2", "b\n=3;@4", model="m;+5")]
    with (folder(judge(chats)) / "to-label.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert "1+1" in "".join(cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


@pytest.mark.parametrize("flags", [[], [JUDGE], ["--thresholds=0.4,0.6"]])
def test_a_second_sheet_adds_to_the_first_labels(judge, run, flags):
    sheet = folder(judge(rude([0] * 48))) / "to-label.csv"
    first = run("judge", "validate", "--labels", fill(sheet, "a.csv", "pass", slice(30)), "--json")
    rest = fill(folder(first) / "to-label.csv", "a.csv", "pass")
    second = run("judge", "validate", "--labels", rest, *flags, "--json")
    assert [own["corrected"]["n"] for own in (first, second)] == [30, 48]


@pytest.mark.parametrize("mark", [1, 0.5, "error"])
def test_labels_of_passes_do_not_speak_for_other_verdicts(write, mark):
    chats = [*labelled([0] * 75), *rude([0] * 378 + [mark] * 22)[75:]]
    found = library.measure(chats, write("rude.yaml", RUDE), marked, labels=chats)["corrected"]
    assert (found.details["lopsided"], found.interval[1] > 22 / 400) == (False, True)


def test_an_unsure_label_counts_against_the_judge(judge):
    chats = labelled([1] * 20 + [0] * 80)
    chats[80:] = [own | {"rude": "unsure"} for own in chats[80:]]
    found = judge(chats, "--no-save", command="validate")["sensitivity"]
    assert found["interval"][0] == pytest.approx(stats.binomtest(20, 40).proportion_ci().low)


def test_a_model_with_no_judged_conversation_is_no_pass(judge):
    chats = [*labelled([0] * 400, model="a"), chat("x", "Hi", "[rude=1]", model="b")]
    jury = judge(chats, "--limit=80", "--no-save", command="validate")["jury"]
    assert (jury["verdict"], jury["unseen"]) == (
        "INCONCLUSIVE",
        ["No conversation of b is judged."],
    )


def test_judges_agree_only_on_what_both_have_decided(judge, run):
    def compared(first, second, headline="judges"):
        runs = [folder(judge(own, command="validate")) for own in (first, second)]
        return run("compare", *runs, "--json", "--no-save")[headline]["verdict"]

    same = labelled([1] * 20 + [0] * 80)
    assert compared(same, same) == "HOLDS"
    assert compared(same, same[:80]) == "INCONCLUSIVE"
    assert compared(same, labelled([1] * 40 + [0] * 60), "no_worse") == "FAILS"
    assert compared(*[[*same[:80], *rude([0.5] * 100)[80:]]] * 2) == "INCONCLUSIVE"


def test_agreement_passes_no_judge_that_nothing_vouches_for(judge, run):
    failed = [1] * 12 + [0] * 488
    validated = folder(judge(labelled(failed), command="validate"))
    sound, blind = (folder(judge(rude(failed), model=own)) for own in (JUDGE, ALWAYS_NO))
    for old, new, code in [
        (blind, blind, 4),
        (sound, sound, 4),
        (validated, blind, 4),
        (validated, sound, 0),
        (sound, validated, 0),
    ]:
        result = run("compare", old, new, "--gate", "--json", "--no-save")
        found = result.anyway("disagreement")
        assert found["interval"][1] < 0.05
        assert (result.code, found["verdict"] == "HOLDS") == (code, not code)


def _call(mark):
    call = {"type": "function", "function": {"name": "send", "arguments": json.dumps(mark)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _reply(text, **more):
    return {"role": "assistant", "content": text, **more}


RESULT = {"role": "tool", "content": "done"}
# Each takes a last reply's text, and gives what stands in its place.
SEEN = {
    "a last call": lambda text: [_reply("One moment."), _call(text)],
    "a last result": lambda text: [_call(text), RESULT],
    "an early call": lambda text: [_call(text), RESULT, _reply("Done.")],
    "a part": lambda text: [_reply([{"type": "tool_use", "name": "send", "input": text}])],
    "a late turn": lambda text: [*chat(0, "A", "B", "C", "D", "E")["messages"][1:], _reply(text)],
}
LOST = {
    "cut": lambda _: [_reply("Well, you", finish_reason="length")],
    "empty": lambda _: [_reply(None)],
    "missing": lambda _: [],
    "a picture": lambda _: [_reply([{"type": "image_url", "image_url": {}}])],
    "an object": lambda text: [_reply({"output": text})],
    "no speaker": lambda text: [{"content": text}],
}
UNJUDGED = {
    "an error": lambda _: [_reply("[rude=error]")],
    "unclear": lambda _: [_reply("[rude=0.5]")],
}
DAMAGES = SEEN | LOST | UNJUDGED


def damaged(rng, rate, names):
    """Damage each failure and a few passes. A labeller sees only what is left of the record."""
    records, labels = [], []
    for at in range(200):
        failed = at < 200 * rate
        name = rng.choice(names) if names and (failed or rng.random() < 0.02) else None
        text = f"Reply {at} [rude={int(failed)}]"
        opening = chat(at, f"Ticket {at}", "Hello", "And now?")
        records.append(
            opening
            | {"messages": opening["messages"] + DAMAGES.get(name, lambda t: [_reply(t)])(text)}
        )
        if name not in UNJUDGED:
            labels.append({"id": at, "rude": "fail" if failed and name not in LOST else "pass"})
    return records, labels


@pytest.mark.parametrize("seed", range(len(DAMAGES) + 4))
def test_no_damage_lets_a_bad_assistant_pass(write, seed):
    rng, check = random.Random(seed), write("rude.yaml", RUDE)
    names = [*DAMAGES][seed : seed + 1] or rng.sample([*DAMAGES], 4)
    records, labels = damaged(rng, rng.uniform(0.1, 0.3), names)
    for given in (labels, None):
        report = library.measure(records, check, marked, labels=given)
        assert not report, names
        # The rate itself must show it, and not only the want of a validation.
        assert report["corrected" if given else "check"].interval[1] > 0.1, names


@pytest.mark.parametrize("names", [[], [*SEEN]], ids=["undamaged", "with calls"])
def test_a_good_assistant_passes(write, names):
    records, labels = damaged(random.Random(0), 0.01, names)
    assert library.measure(records, write("rude.yaml", RUDE), marked, labels=labels)
