"""Learners that see only the surface of an item, judged on items that they did not learn."""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from trueplumb.models.prompts import as_text, spoken
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stress.analysis.answers import NONE
from trueplumb.stress.probes.questions import described
from trueplumb.stress.probes.subjects import Probe

FOLDS = 3
_TREES = 40
_FEATURES = 5_000
_MOST_CHARACTERS = 4_000


def surface_scores(probes: Sequence[Probe], name: str, folds: Ints, seed: int) -> dict[str, Floats]:
    """Return how right each learner is on each item."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    puts = [probe.asked[name] for probe in probes]
    codes = np.unique([put.gold or "" for put in puts], return_inverse=True)[1]
    texts = [
        f"{as_text(probe.state)[:_MOST_CHARACTERS]}\n{put.question.instructions or ''}\nitem"
        for probe, put in zip(probes, puts, strict=True)
    ]
    tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=_FEATURES, sublinear_tf=True)
    features = tfidf.fit_transform(texts)
    learners = {
        "logistic regression": LogisticRegression(C=10, max_iter=100, tol=1e-3),
        "a forest": RandomForestClassifier(_TREES, random_state=seed % 2**32),
    }
    scores = {title: np.zeros(len(probes)) for title in learners}
    for fold in np.unique(folds):
        known, new = folds != fold, folds == fold
        seen = np.unique(codes[known])
        for title, learner in learners.items():
            if seen.size < 2:
                scores[title][new] = np.isin(codes[new], seen)
                continue
            with threadpool_limits(1), warnings.catch_warnings():
                # Few items of many labels, or a fit that ends early, only weaken a learner.
                warnings.simplefilter("ignore", UserWarning)
                guessed = learner.fit(features[known], codes[known]).predict(features[new])
            scores[title][new] = guessed == codes[new]
    if puts[0].question.type == "choice":
        scores["word overlap"] = np.array([_overlap(probe, name) for probe in probes])
    return scores


def named_alone(probe: Probe, name: str) -> int:
    """Return the place of the one option whose name the state holds, or NONE."""
    text = _spaced(as_text(probe.state))
    options = probe.asked[name].question.options
    found = [at for at, option in enumerate(options) if any(way in text for way in _names(option))]
    return found[0] if len(found) == 1 else NONE


@lru_cache(maxsize=4_096)
def _names(option: str) -> frozenset[str]:
    """Write `cardArrival` both as it is and as "card arrival"."""
    return frozenset(way for way in map(_spaced, (option, spoken(option))) if way.strip())


def _spaced(text: str) -> str:
    """Put spaces around each word and each sign, so that a name is found only whole."""
    pieces = re.findall(r"[^\W_]+|[^\w\s-]", text.casefold())
    return f" {' '.join(pieces)} "


def _overlap(probe: Probe, name: str) -> float:
    """Pick the option that shares most words with the state; a tie is shared out."""
    (question, gold), own = probe.asked[name], _words(as_text(probe.state))
    texts = described(question).items()
    shared = {option: len(own & _words(f"{spoken(option)} {text or ''}")) for option, text in texts}
    counts = list(shared.values())
    return (shared.get(gold or "") == max(counts)) / counts.count(max(counts))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
