"""Measure how far surface learners get on generated items, beside a solver that reads the rules.

Run `python -m benchmarks.stress.generators`. The learners are trained on another seed.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.tables import conclude, header, row
from tests.stress.solvers import solve
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import TIERS, generate
from trueplumb.stress.items import Item

TRAIN, TEST, MARGIN = 1_200, 2_000, 0.05
LEARNERS = ("logistic", "forest", "layout", "overlap")


def text(state) -> str:
    if isinstance(state, str):
        return state
    return json.dumps(state, ensure_ascii=False).replace("\\n", " ")


def words(passage: str) -> set[str]:
    return set(re.findall(r"\w+", passage.lower()))


def masked(states: Sequence[str]) -> list[str]:
    """Mask numbers, capitalised words and words of under 1% of states, so every invented name."""
    seen = Counter(word for state in states for word in set(re.findall("[a-z]+", state.lower())))

    def mask(found: re.Match) -> str:
        return found[0] if found[0].islower() and seen[found[0]] >= len(states) / 100 else "_"

    return [re.sub(r"\d+|[A-Za-z]+", mask, state) for state in states]


def names_only_its_answer(item: Item) -> bool:
    asked = next(each for each in item.questions.values() if each.question.type == "choice")
    state = text(item.state).lower()
    return [option for option in asked.question.options if option.lower() in state] == [asked.gold]


def counts(texts: Sequence[str]) -> sparse.csr_matrix:
    """Count word and character n-grams. Those of two joined texts are the sum of their counts."""
    place = {each: i for i, each in enumerate(dict.fromkeys(texts))}
    raw = {"n_features": 2**19, "alternate_sign": False, "norm": None}
    found = sparse.hstack(
        [
            HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **raw).transform(place),
            HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **raw).transform(place),
        ]
    )
    return found.tocsr()[[place[each] for each in texts]]


def tf_idf(found: sparse.csr_matrix, train: int) -> sparse.csr_matrix:
    found = found[:, found[:train].getnnz(axis=0) >= 3]
    return TfidfTransformer(sublinear_tf=True).fit(found[:train]).transform(found)


def layout(item: Item) -> list[float]:
    """Describe an item by lengths, counts and positions, in the texts of all of its questions."""
    state = text(item.state).lower()
    found, mentioned = [len(state), len(state.split())], words(state)
    if "best_passage" in item.questions:
        found += [len(passage["text"]) for passage in item.state["passages"]]
        found.append(int(item.state["passage_to_grade"][1:]))
    for asked in item.questions.values():
        policy = asked.question.instructions.lower()
        for option in asked.question.options:
            found += [where(option.lower()) for where in (policy.find, policy.rfind, state.find)]
        for line in policy.splitlines():
            shared = words(line) & mentioned
            at = state.find(max(sorted(shared), key=len)) if shared else -1
            found += [len(line), len(shared), at, sum(map(ord, line[-4:]))]
    return found


def overlaps(items: Sequence[Item], name: str, gold: np.ndarray, train: int) -> list[list[str]]:
    """Guess by the option, the passage or the sentence of the policy that shares most words."""
    by_option, by_sentence, by_passage, nearest = [], [], [], []
    for item in items:
        question, state = item.questions[name].question, words(text(item.state))
        sentences = re.split(r"(?<=\.)\s+", question.instructions.partition("Policy:")[2])
        sentences = {sentence: words(sentence) for sentence in sentences}
        shared = {sentence: len(said & state) for sentence, said in sentences.items()}
        described = dict(zip(question.options, question.descriptions, strict=True))
        by_option.append(max(described, key=lambda o: len(words(f"{o} {described[o]}") & state)))
        naming = {
            option: [shared[s] for s, said in sentences.items() if option.lower() in said]
            for option in question.options
        }
        by_sentence.append(max(naming, key=lambda option: max(naming[option], default=0)))
        nearest.append(re.sub(r"[A-Z]\w+", "_", max(shared, key=shared.__getitem__)))
        if name == "best_passage":
            query = words(item.state["query"])
            best = max(item.state["passages"], key=lambda p: len(words(text(p)) & query))
            by_passage.append(best["id"])
    # A sentence need not name an option, so also learn which label goes with the nearest.
    labels, usual = defaultdict(Counter), Counter(gold[:train])
    for sentence, label in zip(nearest[:train], gold, strict=False):
        labels[sentence][label] += 1
    learnt = [(labels[sentence] or usual).most_common(1)[0][0] for sentence in nearest]
    return [guess[train:] for guess in (by_option, by_sentence, by_passage, learnt) if guess]


def accuracies(known: list[Item], unseen: list[Item], trees: int = 60) -> dict[str, dict]:
    """Return, by question, each learner's accuracy with the view of the item that suits it best."""
    items, train, found = known + unseen, len(known), {}
    states = counts([text(item.state) for item in items])
    layouts = np.array([layout(item) for item in items])
    forest = RandomForestClassifier(trees, random_state=0)
    for name in items[0].questions:
        questions = [item.questions[name].question for item in items]
        gold = np.array([item.questions[name].gold for item in items])
        told = states + counts([question.instructions for question in questions])
        options = counts([f"{q.options} {q.descriptions}" for q in questions])
        views = [tf_idf(view, train) for view in (states, told, told + options)]
        guesses = {
            learner: [model.fit(x[:train], gold[:train]).predict(x[train:]) for x in inputs]
            for learner, model, inputs in [
                ("logistic", LogisticRegression(C=10, max_iter=300), views),
                ("forest", forest, views),
                ("layout", forest, [layouts]),
            ]
        }
        guesses["overlap"] = overlaps(items, name, gold, train)
        guesses["majority"] = list(np.unique(gold))
        guesses["solver"] = [[solve(i.state, name, i.questions[name].question) for i in unseen]]
        found[name] = {
            learner: max(float(np.mean(gold[train:] == guess)) for guess in tried)
            for learner, tried in guesses.items()
        }
    return found


def shortcuts(tier: str) -> bool:
    columns = ("majority", *LEARNERS)
    header(f"{tier} tier: choice / yes-no / score", [*columns, "largest lead", "solver"])
    met = True
    for task in TASKS:
        found = accuracies(*(generate(task, n, seed, tier) for seed, n in enumerate((TRAIN, TEST))))
        scores = list(found.values())
        lead = max(score[learner] - score["majority"] for score in scores for learner in LEARNERS)
        solver = min(score["solver"] for score in scores)
        cells = [" / ".join(f"{score[column]:.2f}" for score in scores[:3]) for column in columns]
        row(f"`{task}`", [*cells, f"{lead:+.3f}", f"{solver:.2f}"])
        met &= solver == 1 and (tier == "plain" or lead <= MARGIN)
    return met


def variety() -> bool:
    header(f"{TEST:,} items: plain / policy", ["distinct", "distinct, masked", "names its answer"])
    met = True
    for task in TASKS:
        shares = []
        for tier in TIERS:
            items = generate(task, TEST, 1, tier)
            states = [text(item.state) for item in items]
            leaks = sum(map(names_only_its_answer, items))
            shares.append([n / TEST for n in (len(set(states)), len(set(masked(states))), leaks)])
            met &= shares[-1][0] > 0.99 and shares[-1][2] < 0.03
        row(f"`{task}`", [f"{a:.1%} / {b:.1%}" for a, b in zip(*shares, strict=True)])
    return met


if __name__ == "__main__":
    threadpool_limits(1)
    conclude(variety(), shortcuts("policy"), shortcuts("plain"))
