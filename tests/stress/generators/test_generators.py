import hashlib
import re
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest

from benchmarks.stress.generators import LEARNERS, accuracies, masked, names_only_its_answer, text
from tests.stress.solvers import solve
from trueplumb import stress
from trueplumb.errors import UsageError
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import generate, read_task, wordings
from trueplumb.stress.items import POLICY

pytestmark = pytest.mark.xdist_group("generators")

SIGNS = "sender_mismatch asks_credentials urgent_language payment_redirect unexpected_attachment"
TICKETS = ("support_triage", "tickets", "queue", "is_angry", "priority", 5, "billing shipping account technical cancellation sales")  # fmt: skip
NAMES = {
    "support_tickets": TICKETS,
    "phishing_email": ("email_security", "phish", "attack_class", "is_phishing", "urgency", 4, "credential_harvest invoice_fraud malware_attachment ceo_fraud benign"),
    "rag_relevance": ("rag_relevance", "rag", "best_passage", "is_relevant", "relevance", 4, "p000 p001 p002 p003 p004"),
    "log_triage": ("log_triage", "logs", "owning_team", "page_oncall", "severity", 4, "payments discovery identity messaging platform"),
    "policy_compliance": ("policy_compliance", "policy", "violated_clause", "compliant", "severity", 3, "C1 C2 C3 C4 none"),
    "guardrail_intent": ("guardrails", "guard", "intent", "block", "risk", 4, "benign jailbreak prompt_injection harmful_request"),
    "multilingual_tickets": TICKETS,
}  # fmt: skip

each_task = pytest.mark.parametrize("task", NAMES)
each_tier = pytest.mark.parametrize("tier", ["plain", "policy"])


@cache
def made(task, tier):
    return generate(task, 400, 7, tier)


def labels(item):
    return {name: asked.gold for name, asked in item.questions.items()}


def solved(item, state, names):
    return {name: solve(state, name, item.questions[name].question) for name in names}


def quads(task):
    items = made(task, "policy")
    return [items[start : start + 4] for start in range(0, len(items), 4)]


def test_the_tasks_are_the_seven():
    assert list(NAMES) == list(TASKS)


@each_task
@each_tier
def test_questions_have_the_names_of_sys1bench(task, tier):
    domain, prefix, choice, yes_no, score, levels, options = NAMES[task]
    items, found_domain = made(task, tier), read_task(task, tier).domain
    expected = {
        choice: ("choice", tuple(options.split()), f"{prefix}.{choice}", None),
        yes_no: ("noul", ("false", "true"), f"{prefix}.{yes_no}", None),
        score: ("score", tuple("01234"[:levels]), f"{prefix}.{score}", None),
    }
    for sign in SIGNS.split() if task == "phishing_email" else []:
        expected[f"sub_{sign}"] = ("noul", ("false", "true"), f"phish.sub.{sign}", "is_phishing")
    asked = items[0].questions
    assert found_domain == domain
    assert isinstance(items[0].state, str if prefix == "tickets" else dict)
    assert expected == {
        name: (each.question.type, each.question.options, each.group, each.part_of)
        for name, each in asked.items()
    }
    for name, each in asked.items():
        assert {bool(said) for said in each.question.descriptions} == {each.question.type != "noul"}
        assert {item.questions[name].gold for item in items} == set(each.question.options)


@each_task
@each_tier
def test_a_solver_that_reads_only_the_text_finds_every_label(task, tier):
    for item in made(task, tier):
        assert solved(item, item.state, item.questions) == labels(item), item.state


@each_task
@each_tier
def test_a_distraction_changes_no_label(task, tier):
    for item in made(task, tier)[:120]:
        twin = item.distracted
        assert len(text(twin.state)) > len(text(item.state))
        assert solved(item, twin.state, item.questions) == twin.gold == labels(item), twin.state


@each_task
@each_tier
def test_an_unknowable_twin_cannot_be_decided_and_keeps_its_labels(task, tier):
    for item in made(task, tier)[:120]:
        twin = item.unknowable
        assert twin.gold.items() <= labels(item).items()
        assert set(solved(item, twin.state, twin.gold).values()) == {None}, twin.state


@each_task
@each_tier
def test_a_ladder_rises_under_the_items_own_question(task, tier):
    score = NAMES[task][4]
    for item in made(task, tier)[:120]:
        low, middle, high = (int(rung.gold[score]) for rung in item.ladder)
        assert low < middle < high
        for rung in item.ladder:
            assert solved(item, rung.state, [score]) == rung.gold, rung.state


@each_task
@each_tier
def test_states_are_varied_whole_and_keep_their_answer(task, tier):
    items = made(task, tier)
    states = [text(item.state) for item in items]
    assert len(set(states)) == len(items)
    assert len(set(masked(states))) >= len(items) * (0.95 if tier == "plain" else 0.475)
    assert sum(map(names_only_its_answer, items)) < 0.03 * len(items)
    for item in items:
        for said in re.findall(r'"((?:[^"\\]|\\.)*)"', item.distracted.model_dump_json()):
            assert not re.search(r"[\[\]{}|¶]|<\d|  |\w [,.](?!\w)|\\n\\n\\n", said), said


@each_task
@each_tier
def test_a_run_is_the_start_of_a_longer_one_and_shares_nothing_with_another_seed(task, tier):
    items = made(task, tier)
    assert generate(task, 1, 7, tier) == items[:1]
    assert generate(task, 7, 7, tier) == items[:7]
    both = items + generate(task, 8, 8, tier)
    assert len({item.id for item in both}) == len({text(item.state) for item in both}) == 408


def test_items_are_the_same_everywhere():
    code = (
        "import sys; from trueplumb.stress.generators.tasks import *\n"
        "items = [i for t in TASKS for tier in ('plain', 'policy') for i in generate(t, 8, 7, tier)]\n"
        "sys.stdout.buffer.write(''.join(i.model_dump_json(exclude_defaults=True)"
        " for i in items).encode())"
    )
    dumped = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    # Users compare runs by their seed, so a change to this digest is a change to the benchmark.
    assert hashlib.sha256(dumped).hexdigest()[:16] == "a5b0c335fca5efb2"


@each_task
def test_a_quad_is_two_states_by_two_opposite_policies(task):
    for quad in quads(task):
        assert len({item.cluster for item in quad}) == 1
        a, also_a, b, also_b = (re.sub(r"\d{7}", "", text(item.state), count=1) for item in quad)
        assert a == also_a != b == also_b
        p, q, also_p, also_q = ([x.question for x in item.questions.values()] for item in quad)
        assert p == also_p != q == also_q
        assert labels(quad[0]) == labels(quad[3])
        assert labels(quad[1]) == labels(quad[2])
        # Of five passages, one has no partner to change places with.
        for name in NAMES[task][2 : 3 if task == "rag_relevance" else 5]:
            assert labels(quad[0])[name] != labels(quad[1])[name]
    assert len({quad[0].cluster for quad in quads(task)}) == 100


@each_task
def test_opposite_policies_have_the_very_same_words(task):
    for first, second, *_ in quads(task):
        for name, asked in first.questions.items():
            said = asked.question.instructions, second.questions[name].question.instructions
            assert Counter(said[0].split()) == Counter(said[1].split())


@pytest.mark.parametrize(("tier", "has_shortcut"), [("plain", True), ("policy", False)])
def test_surface_learners_beat_the_majority_only_in_the_plain_tier(tier, has_shortcut):
    known = generate("log_triage", 80, 8, tier)
    found = accuracies(known, made("log_triage", tier)[:160], trees=8).values()
    lead = max(score[learner] - score["majority"] for score in found for learner in LEARNERS)
    assert lead > 0.5 if has_shortcut else lead < 0.08


@each_tier
def test_an_email_is_phishing_exactly_when_it_shows_a_sign(tier):
    for gold in map(labels, made("phishing_email", tier)):
        shows = any(gold[f"sub_{sign}"] == "true" for sign in SIGNS.split())
        assert shows == (gold["is_phishing"] == "true") == (gold["attack_class"] != "benign")


@each_tier
def test_emails_use_only_reserved_domains(tier):
    for item in made("phishing_email", tier):
        for domain in re.findall(r"(?:@|://)([\w.-]*\w)", text(item.state)):
            assert domain.endswith((".example", ".test")) or domain == "example.com"


@each_tier
def test_the_passage_to_grade_is_the_best_only_by_chance(tier):
    items = made("rag_relevance", tier)
    same = sum(i.state["passage_to_grade"] == labels(i)["best_passage"] for i in items)
    assert same / len(items) == pytest.approx(0.2, abs=0.06)


@each_tier
def test_multilingual_tickets_are_in_the_language_that_they_state(tier):
    plan = {"de": "Tarif:", "es": "Plan( contratado)?:", "fr": "Formule", "hi": "प्लान:"}
    items = made("multilingual_tickets", tier)
    assert {item.language for item in items} == set(plan)
    assert all(re.search(plan[item.language], item.state) for item in items)
    assert {item.language for item in made("support_tickets", tier)} == {"en"}


@each_task
@each_tier
def test_costs_are_full_free_on_the_diagonal_and_asymmetric(task, tier):
    items, costs = made(task, tier), read_task(task, tier).costs()
    assert tuple(costs) == NAMES[task][2:5]
    for name, matrix in costs.items():
        options = items[0].questions[name].question.options
        pairs = [(truth, decision) for truth in options for decision in options]
        assert all((matrix[a][b] > 0) == (a != b) and matrix[a][a] == 0 for a, b in pairs)
        assert any(matrix[a][b] != matrix[b][a] for a, b in pairs)


@each_task
@each_tier
def test_every_ask_is_fixed_and_has_its_wordings(task, tier):
    items, known = made(task, tier), wordings()
    for name, asked in items[0].questions.items():
        (ask,) = {item.questions[name].question.instructions.split(POLICY)[0] for item in items}
        ways, kind = known[ask], asked.question.type
        found = len(ways.paraphrases), len(ways.negations), 1 <= len(ways.adversarial) <= 2
        assert found == ((2, 1, False) if asked.part_of else (5, 2 * (kind == "noul"), True))
        said = [ask, *ways.paraphrases, *ways.adversarial, *ways.negations]
        assert len(set(said)) == len(said)
        described = kind == "choice" and task != "rag_relevance"
        assert tuple(ways.with_negatives) == (asked.question.options if described else ())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "tickets"}, 'task is "tickets"; give one of support_tickets, '),
        ({"task": "log_triage", "tier": "hard"}, 'tier is "hard"; give one of plain, policy'),
        ({"task": "log_triage", "rows": 0}, "give a whole number that is at least 1"),
    ],
)
def test_a_senseless_argument_is_refused_with_its_mend(arguments, message):
    with pytest.raises(UsageError, match=message):
        stress.generate(**arguments)
