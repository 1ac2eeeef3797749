"""Local models' speed: questions that share a state, and the embedded model beside its peer.

python -m benchmarks.local_models [shared|embedded]
"""

import csv
import statistics
import sys

import numpy as np

from benchmarks.tables import DATA, conclude, print_table
from benchmarks.timers import timed
from tests.real_parts import SMOL
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_model
from trueplumb.models.specs import read_lineup
from trueplumb.questions import Question, Request

TOPICS = ("a card", "a transfer", "a fee", "a refund", "cash", "a PIN", "a currency", "an app")


def banking():
    with (DATA.parent / "labelled" / "banking77-test.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def load(name, questions):
    (spec,) = read_lineup([name]).specs.values()
    return open_model(spec, Material(questions), print)


def shared():
    questions = {
        topic: Question(
            type="noul",
            instructions=f"Does the customer ask about {topic}?",
            options=("no", "yes"),
            descriptions=(None, None),
        )
        for topic in TOPICS
    }
    model, texts, table = (
        load(f"hf:{SMOL}", list(questions.values())),
        [r["text"] for r in banking()],
        [],
    )

    def ask(state, names):
        asked = Request(id="", model="", state=state, questions={n: questions[n] for n in names})
        answers = model.answer([asked])[0]
        return [answers[name].probabilities for name in names]

    ask("Warm up.", TOPICS)
    for messages in (25, 75, 150):
        ratios, gap = [], 0.0
        for start in (0, 1_000, 2_000):
            # A new state each time, and the separate calls first, so that nothing is kept for them.
            state = " ".join(texts[start : start + messages])
            apart, slow = timed(lambda state=state: [ask(state, [t])[0] for t in TOPICS])
            together, fast = timed(lambda state=state: ask(state, TOPICS))
            ratios.append((slow / fast, slow, fast, len(model._encoded(state, ""))))
            gap = max(gap, float(np.abs(np.subtract(apart, together)).max()))
        ratio, slow, fast, tokens = sorted(ratios)[1]
        table.append(
            [f"{tokens:,}", f"{slow:.1f} s", f"{fast:.1f} s", f"{ratio:.1f}", f"{gap:.0e}"]
        )
    print_table(["State's tokens", "Eight calls", "One call", "Ratio", "Largest gap"], table)
    return all(float(row[3]) >= 3 and float(row[4]) < 1e-4 for row in table[1:])


def embedded():
    from sentence_transformers import SentenceTransformer

    rows = banking()
    texts, options = [row["text"] for row in rows], tuple(sorted({row["category"] for row in rows}))
    question = Question(type="choice", options=options, descriptions=(None,) * len(options))
    model, peer = (
        load("embedded", [question]),
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu"),
    )
    rng, table = np.random.default_rng(0), []
    long = [" ".join(rng.choice(texts, 12)) for _ in range(300)]
    for name, states in (
        ("Banking77's 3,080 texts", list(rng.permutation(texts))),
        ("300 texts of 12 messages", long),
    ):
        requests = [
            Request(id="", model="", state=str(s), questions={"q": question}) for s in states
        ]
        size = model.card.limits.batch

        def ours(requests=requests, size=size):
            found = (model.answer(requests[at : at + size]) for at in range(0, len(requests), size))
            return [answers["q"].probabilities for batch in found for answers in batch]

        def theirs(states=states):
            named = peer.encode([option.replace("_", " ") for option in options])
            odds = np.exp(20 * peer.encode(list(map(str, states))) @ named.T)
            return odds / odds.sum(axis=1, keepdims=True)

        turns = [(timed(ours), timed(theirs)) for _ in range(3)]
        own, other = (statistics.median(turn[side][1] for turn in turns) for side in (0, 1))
        gap = np.abs(np.subtract(turns[0][0][0], turns[0][1][0])).max()
        table.append([name, f"{own:.1f} s", f"{other:.1f} s", f"{other / own:.2f}", f"{gap:.0e}"])
    print_table(["Texts", "trueplumb", "sentence-transformers", "Ratio", "Largest gap"], table)
    return all(float(row[3]) >= 1 for row in table)


if __name__ == "__main__":
    parts = {"shared": shared, "embedded": embedded}
    conclude(*(parts[name]() for name in sys.argv[1:] or parts))
