import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tests.identity.responses import OLDER, ROUTE, SEEN, texts
from trueplumb.identity.text import classifier
from trueplumb.identity.text.features import BUCKETS, patterns, plain, tokens_of

ROWS = patterns(text for route in (ROUTE, OLDER) for text in texts(route, SEEN[:40]))
CLASSES, FOLDS = np.repeat([0, 1], 40), np.arange(80) % 4


def test_tokens_are_words_numbers_marks_and_single_wide_characters():
    found = tokens_of(["Café 12,  你好🙂x\n\nok"])
    assert found.lengths.tolist() == [1, 5, 2, 1, 2, 3, 3, 4, 1, 2, 2, 1]


@given(st.text(st.characters(exclude_characters="\r"), max_size=60))
def test_saving_a_text_leaves_its_patterns_as_they_are(text):
    saved = f" {text}\n".replace("\n", "\r\n").replace("7", "3")
    found, again = patterns([plain(text), plain(saved)])
    assert (np.diff(found.astype(int)) > 0).all()
    assert found.max() < BUCKETS
    assert np.array_equal(found, again)


@given(st.lists(st.text("ab1 2\n.,é你\2\3", max_size=12), max_size=5))
def test_a_text_has_the_same_patterns_beside_any_others(some):
    alone = [patterns([text])[0].tolist() for text in some]
    assert [own.tolist() for own in patterns(some)] == alone


def test_a_fold_learns_nothing_from_its_own_labels():
    flipped = np.where(FOLDS == 0, 1 - CLASSES, CLASSES)
    a, b = (classifier.learn([[row] for row in ROWS], own, FOLDS) for own in (CLASSES, flipped))
    assert np.allclose([a.scores(r, 0) for r in ROWS], [b.scores(r, 0) for r in ROWS], atol=1e-3)
    assert not np.allclose(a.scores(ROWS[0], 1), b.scores(ROWS[0], 1), atol=1e-3)


def test_the_solver_finds_scikit_learns_ridge(monkeypatch):
    monkeypatch.setattr(
        classifier, "_scales", lambda uses, *_: np.full(uses.shape[:2], 0.002, np.float32)
    )
    monkeypatch.setattr(classifier, "_SETTLED", 1e-8)
    found = classifier.learn([[row] for row in ROWS], CLASSES, FOLDS)
    table = np.array([np.isin(found.buckets, row) for row in ROWS]) * 0.002**0.5
    expected = Ridge(1).fit(table[FOLDS != 1], (CLASSES[FOLDS != 1] - 0.5) * 2**0.5).predict(table)
    assert np.allclose([found.scores(row, 1)[0] for row in ROWS], expected, atol=0.01)
