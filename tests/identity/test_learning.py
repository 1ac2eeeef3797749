import errno
import tempfile
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tests.identity.archives import OLDER, ROUTE, SEEN, texts
from trueplumb import identity
from trueplumb.errors import TrueplumbError
from trueplumb.identity.archives.rows import Row
from trueplumb.identity.reference import responses
from trueplumb.identity.reference.responses import Reference
from trueplumb.identity.text import classifier as learning
from trueplumb.identity.text.features import BUCKETS, patterns, plain, tokens_of

ROWS = [patterns(text) for route in (ROUTE, OLDER) for text in texts(route, SEEN[:40])]
CLASSES, FOLDS = np.repeat([0, 1], 40), np.arange(80) % 4


def test_tokens_are_words_numbers_marks_and_single_wide_characters():
    found = tokens_of("Café 12,  你好🙂x\n\nok".encode())
    assert found.lengths.tolist() == [1, 5, 2, 1, 2, 3, 3, 4, 1, 2, 2, 1]


@given(st.text(st.characters(exclude_characters="\r"), max_size=60))
def test_saving_a_text_leaves_its_patterns_as_they_are(text):
    found = patterns(plain(text))
    assert (np.diff(found.astype(int)) > 0).all()
    assert found.max() < BUCKETS
    assert np.array_equal(
        found, patterns(plain(f" {text}\n".replace("\n", "\r\n").replace("7", "3")))
    )


def test_a_fold_learns_nothing_from_its_own_labels():
    flipped = np.where(FOLDS == 0, 1 - CLASSES, CLASSES)
    a, b = (learning.learn([[row] for row in ROWS], own, FOLDS) for own in (CLASSES, flipped))
    assert np.allclose([a.scores(r, 0) for r in ROWS], [b.scores(r, 0) for r in ROWS], atol=1e-3)
    assert not np.allclose(a.scores(ROWS[0], 1), b.scores(ROWS[0], 1), atol=1e-3)


def test_the_solver_finds_scikit_learns_ridge(monkeypatch):
    monkeypatch.setattr(
        learning, "_scales", lambda uses, *_: np.full(uses.shape[:2], 0.002, np.float32)
    )
    monkeypatch.setattr(learning, "_SETTLED", 1e-8)
    found = learning.learn([[row] for row in ROWS], CLASSES, FOLDS)
    table = np.array([np.isin(found.buckets, row) for row in ROWS]) * 0.002**0.5
    expected = Ridge(1).fit(table[FOLDS != 1], (CLASSES[FOLDS != 1] - 0.5) * 2**0.5).predict(table)
    assert np.allclose([found.scores(row, 1)[0] for row in ROWS], expected, atol=0.01)


def test_a_large_reference_waits_on_disk(monkeypatch):
    monkeypatch.setattr(responses, "_IN_MEMORY", 1_000)
    tracemalloc.start()
    with closing(responses.Spool()) as own:
        reference = Reference("", own)
        for at in range(200):
            text = f"{at} {'word ' * 2_000}"
            reference.add("a", Row(at, (text,), item=text, prompt=text))
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(reference.items) == 200
    assert peak < 200 * len(text) / 4


def test_a_model_is_the_same_if_its_texts_waited_on_disk_and_a_full_one_is_named(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    given = {route: texts(route, SEEN[:30]) for route in (ROUTE, OLDER)}
    held = identity.fit(given, prompts=SEEN[:30])
    monkeypatch.setattr(responses, "_IN_MEMORY", 1_000)
    assert identity.fit(given, prompts=SEEN[:30]).id == held.id
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(TrueplumbError, match=r"No space left on device\).* TMPDIR"):
        identity.fit(given)
