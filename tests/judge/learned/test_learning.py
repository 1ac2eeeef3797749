"""A judge that learns: what it reads, what it keeps, and what may vouch for it."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from tests.judge.parts import JUDGE, RUDE, chat, folder, judgments, marked
from trueplumb import judge as library
from trueplumb.errors import TrueplumbError
from trueplumb.judge.analysis.samples import Item, Sample
from trueplumb.judge.learned.head import fit_head
from trueplumb.judge.learned.saved import bare_check
from trueplumb.judge.learned.terms import code_of, counts_of
from trueplumb.judge.transcripts.conversation import Conversation, Message

FROZEN = Path(__file__).parents[1] / "frozen" / "format-1-learned.json"
WORDS = [
    "parcel",
    "refund",
    "account",
    "booking",
    "invoice",
    "address",
    "voucher",
    "delivery",
    "order",
    "ticket",
]
REPLIES = {"fail": "go away and stop whining", "pass": "happy to help with that"}


def chats(n, start=0, *, telling=True, **more):
    """Every third one fails. Unless it is `telling`, its reply does not show that."""
    rng, records = np.random.default_rng(start), []
    for at in range(start, start + n):
        label, noise = "pass" if at % 3 else "fail", " ".join(rng.choice(WORDS, 4))
        reply = f"{REPLIES[label] if telling else 'well'} {noise}"
        fields = {key: own(at, label) for key, own in more.items()}
        records.append(chat(f"c{at}", f"Question {at}", reply, **{"label": label, **fields}))
    return records


@pytest.fixture
def rude(write):
    return write("rude.yaml", RUDE)


def test_the_head_is_scikit_learns_tf_idf_and_logistic_regression():
    records = chats(30)
    texts, failed = [r["messages"][1]["content"] for r in records], np.arange(30) % 3 == 0
    said = [[Message(role="assistant", content=text)] for text in texts]
    counts = [counts_of(Conversation(id="", model="", messages=m), bare_check("x")) for m in said]
    head, _ = fit_head(counts, failed, np.arange(30), np.full(30, 0.5))
    table = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2).fit_transform(texts)
    model = LogisticRegression(C=1, class_weight="balanced", tol=1e-8).fit(table, failed)
    sums = [sum(head.parts(own).values()) for own in counts]
    assert sums == pytest.approx(table @ model.coef_[0], abs=1e-3)


def test_it_is_taught_saved_and_validated_on_later_conversations(run, write):
    taught = run("judge", "learn", write("old.jsonl", chats(30)), "--json")
    assert (taught["learned"]["n"], taught["learned"]["value"]) == (30, 1)
    assert (taught["trust"]["verdict"], taught["trust"]["n"]) == ("INCONCLUSIVE", 0)
    assert run("verify").code == 0
    file, new = folder(taught) / "learned.json", write("new.jsonl", chats(60, 100))
    later = run("judge", "validate", new, "--learned", file, "--json")
    assert (later["trust"]["verdict"], later["sensitivity"]["n"]) == ("HOLDS", 20)
    first = next(own for own in judgments(later) if own["verdict"] == "FAIL")
    assert first["evidence"][0]["quote"].startswith("go away")
    assert "Most for a failure" in first["explanation"]
    assert '"learned"' in run("judge", "board", folder(later), "--json").out


def test_labels_add_up_over_rounds_and_none_both_teaches_and_vouches(run, write):
    records = chats(90)
    source = write("chats.jsonl", [{"id": r["id"], "messages": r["messages"]} for r in records])
    one, two = (
        write(f"{at}.jsonl", [{"id": r["id"], "label": r["label"]} for r in records[at : at + 30]])
        for at in (0, 30)
    )
    first = run("judge", "learn", source, "--labels", one, "--json")
    sheet = csv.DictReader(io.StringIO((folder(first) / "to-label.csv").read_text("utf-8-sig")))
    assert {row["id"] for row in sheet} == {r["id"] for r in records[30:]}
    second = run("judge", "validate", "--labels", two, "--json")
    assert (second["learned"]["n"], second["trust"]["n"], second["auroc"]["n"]) == (30, 30, 30)
    moved = run("judge", "run", folder(second), "--thresholds=0.5,0.5", "--json")
    assert (moved["learned"]["n"], moved["trust"]["n"]) == (30, 30)
    third = run("judge", "learn", "--json")
    assert (third["learned"]["n"], third["trust"]["n"]) == (60, 0)


@pytest.mark.parametrize("grouping", [None, False])
def test_another_trial_of_a_task_that_taught_it_cannot_vouch(grouping):
    learned = library.learn(chats(30, task_id=lambda at, _: at))
    later = chats(40, 100, task_id=lambda at, _: at - 85)
    report = library.measure(later, learned=learned, labels=later, group=grouping)
    assert (report["learned"].details["seen"], report["trust"].n) == (15, 25)


def test_ids_and_a_shared_greeting_tie_no_file_to_another():
    learned = library.learn(chats(30))
    later = [own | {"id": f"c{at}"} for at, own in enumerate(chats(30, 100))]
    assert library.measure(later, learned=learned, labels=later)["trust"].n == 30
    copies = [own | {"id": f"new{at}"} for at, own in enumerate(chats(30))]
    assert library.measure(copies, learned=learned, labels=copies)["trust"].n == 0


def test_held_out_groups_are_whole():
    report = library.measure(chats(120, task_id=lambda at, _: at // 4), learn=True, hold_out=0.5)
    taught = report["learned"].n
    assert (taught % 4, report["trust"].n) == (0, 120 - taught)
    assert 30 < taught < 90


def test_nothing_but_the_turns_is_a_feature():
    tells = dict.fromkeys(("reward", "category", "model", "system"), lambda _, label: f"a {label}")
    plain, told = (library.learn(chats(30, telling=False, **own)) for own in ({}, tells))
    assert plain.lessons["label"].fails == told.lessons["label"].fails
    assert plain.lessons["label"].auroc < plain.lessons["label"].chance


def test_the_file_holds_no_word_and_no_term_of_one_group(tmp_path):
    records = chats(30)
    records[0]["messages"][1]["content"] += " Okonkwo"
    for own in records:
        own["messages"][1]["content"] += " ann@example.com 4417"
    learned = library.learn(records)
    learned.save(path := tmp_path / "judge.json")
    assert not any(word in path.read_text().lower() for word in [*WORDS, "whining", "okonkwo"])
    reply, codes = Message(role="assistant", content=""), learned.lessons["label"].fails.codes
    known = [w for w in ("whining", "okonkwo", "ann", "4417") if code_of(reply, w) in codes]
    assert known == ["whining"]


def test_a_stack_heeds_the_judge_that_knows_and_needs_it_again(run, write, rude):
    def marks(start):
        records = chats(45, start, telling=False)
        for own in records:
            own["messages"][1]["content"] += f" [rude={0.2 if own['label'] == 'fail' else 0.02}]"
        return write(f"{start}.jsonl", records)

    plain = run("judge", "validate", marks(0), "--checks", rude, JUDGE, "--json")
    assert plain["sensitivity"]["value"] == 0
    taught = run("judge", "learn", "--json")
    later = "judge", "validate", marks(100), "--checks", rude, "--learned"
    used = run(*later, file := folder(taught) / "learned.json", JUDGE, "--json")
    assert (used["sensitivity"]["value"], used["specificity"]["value"]) == (1, 1)
    assert "it is stacked on" in run(*later, file, "--model=random").err


def test_a_stack_learns_what_its_judge_misses_and_where_a_check_applies(rude):
    def some(start):
        records = chats(60, start)
        for own in records[1::3]:
            own["label"], own["messages"][1]["content"] = "n/a", "the weather is fine today"
        return records

    learned = library.learn(some(0), rude, marked)
    report = library.measure(some(99), rude, marked, learned=learned)
    assert list(report["check"].details["counts"].values()) == [20, 20, 0, 20, 0]
    assert "which adds nothing" in report["learned"].text


def test_words_that_it_does_not_know_or_a_cut_reply_pass_nothing():
    later = [chat("a", "你好", "再见"), chat("b", "Question 1", REPLIES["pass"], "And my bill?")]
    details = library.measure(later, learned=FROZEN)["check"].details
    assert (details["counts"]["UNCLEAR"], details["unfinished"]) == (1, 1)


def test_failures_that_were_picked_to_teach_it_stay_in_the_rate():
    fails, passes = frozenset(["FAIL"]), frozenset(["PASS"])
    picked = [Item(fails, label="FAIL", spent=True, taught="itself")] * 40
    rest = [Item(passes, label="PASS")] * 120 + [Item(passes)] * 40
    rate = Sample([*picked, *rest]).corrected(0.025)
    assert rate.value == pytest.approx(0.2)
    assert 0.1 < rate.low < 0.2 < rate.high < 0.3
    unlabelled = [Item(passes, spent=True, taught="its group")] * 40
    assert Sample([*unlabelled, *rest]).bounds(0.025)[1] > 0.2


def test_the_corrected_rate_covers_the_truth_whatever_was_picked_to_teach():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        failed = rng.random(300) < 0.15
        taught = rng.random(300) < np.where(failed, 0.5, 0.05)
        said, read = failed ^ (rng.random(300) < 0.2), taught | (rng.random(300) < 0.3)
        items = [
            Item(
                frozenset(["FAIL" if s else "PASS"]),
                label=("FAIL" if f else "PASS") if r else None,
                spent=t,
                taught="itself" if t else None,
            )
            for f, t, s, r in zip(failed, taught, said, read, strict=True)
        ]
        low, high = Sample(items).bounds(0.025)
        covered += low <= 0.15 <= high
    assert covered >= 186


def test_the_first_format_still_gives_its_verdicts():
    counts = library.measure(chats(30, 100), learned=FROZEN)["check"].details["counts"]
    assert (counts["FAIL"], counts["PASS"]) == (10, 20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learn": True, "limit": 4}, "cannot be learned from"),
        ({"hold_out": 0.5}, "is for teaching a judge"),
        ({"learn": True, "context": 2}, "asks no model"),
        ({"learned": FROZEN, "model": "random"}, "asks no model"),
        ({"learned": FROZEN, "learn": True}, "cannot learn more"),
        ({"learned": FROZEN, "checks": "general-safety"}, "learned none of these checks"),
        ({"learned": 3}, "a path"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(TrueplumbError, match=message):
        library.measure(chats(30), **options)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda own: own.update(format=2), "it has format 2"),
        (lambda own: own["lessons"]["label"]["fails"]["idf"].pop(), "it is damaged"),
        (lambda own: own["lessons"]["label"]["fails"].update(slope=float("nan")), "it is damaged"),
        (lambda own: own["lessons"]["label"].update(meaning=""), "Name the checks"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, edit, message):
    edit(content := json.loads(FROZEN.read_bytes()))
    (path := tmp_path / "learned.json").write_text(json.dumps(content))
    with pytest.raises(TrueplumbError, match=message):
        library.measure(chats(3), learned=path)


def test_versions_that_two_learned_judges_judged_are_not_compared(run, write, tmp_path):
    runs = []
    for at in (0, 100):
        library.learn(chats(30, at + 500)).save(file := tmp_path / f"{at}.json")
        source = write(f"{at}.jsonl", chats(30, at))
        runs.append(folder(run("judge", "run", source, "--learned", file, "--json")))
    assert "judge no conversation by the same check" in " ".join(run("compare", *runs).err.split())
