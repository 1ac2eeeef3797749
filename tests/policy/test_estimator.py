import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from trueplumb.calibration.estimator import PolicyClassifier

X, Y = make_classification(
    12_000, 8, n_informative=4, weights=[0.85], class_sep=1.5, flip_y=0, random_state=0
)
SEEN, FRESH = slice(2_000), slice(2_000, None)


class Remembering(LogisticRegression):
    def fit(self, X, y, sample_weight=None):  # noqa: N803
        self.rows_, self.weights_ = np.array(X), sample_weight
        return super().fit(X, y, sample_weight)


@pytest.mark.filterwarnings("ignore:The promise could not be made")
@parametrize_with_checks(
    [PolicyClassifier(LogisticRegression(), max_error=0.2, min_recall=0.9, threshold_per="class")]
)
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("base", "max_error"), [(GaussianNB(), 0.2), (RidgeClassifier(), None)])
def test_its_predictions_keep_the_recall_on_fresh_rows(base, max_error):
    model = PolicyClassifier(base, min_recall=0.9, max_error=max_error).fit(X[SEEN], Y[SEEN])
    model = pickle.loads(pickle.dumps(model))
    said = model.predict(X[FRESH])
    assert said[Y[FRESH] == 1].mean() >= 0.9 > base.fit(X, Y).predict(X)[Y == 1].mean()
    assert said.mean() < 0.8
    assert ((model.decide(X[FRESH]).flag == "yes") == said).all()


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_the_promise_is_tested_on_rows_and_groups_that_its_own_model_never_saw():
    groups, weights = np.arange(2_000) // 4, 1.0 + Y[SEEN]
    model = PolicyClassifier(make_pipeline(Remembering()), max_error=0.3)
    model.fit(X[SEEN], Y[SEEN], sample_weight=weights, groups=groups)
    fitted = np.isin(X[SEEN, 0], model.estimator_[-1].rows_[:, 0])
    assert set(groups[fitted]).isdisjoint(groups[~fitted])
    assert (model.estimator_[-1].weights_ == weights[fitted]).all()
    assert model.report_["threshold"].n == (~fitted).sum() == 600
    assert (
        model.decide(X[SEEN][~fitted]).act.sum() == model.report_["threshold"].details["automated"]
    )
    with pytest.raises(ValueError, match="Keep them apart"):
        model.set_params(cv=TimeSeriesSplit(6)).fit(X[SEEN], Y[SEEN], groups=groups % 7)


def test_a_prefit_model_is_kept_as_it_was():
    base = LogisticRegression().fit(X[FRESH], Y[FRESH])
    models = [PolicyClassifier(base, cv="prefit"), PolicyClassifier(FrozenEstimator(base))]
    said = [m.set_params(max_fpr=0.05).fit(X[SEEN], Y[SEEN]).predict(X) for m in models]
    base.fit(X[SEEN], 1 - Y[SEEN])
    for model in models:
        assert model.report_["fpr"].n == 2_000
        assert (model.predict(X) == said[0]).all()


def test_it_works_in_a_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), PolicyClassifier(LogisticRegression()))
    grid = {"policyclassifier__min_recall": [0.5, 0.9], "policyclassifier__estimator__C": [0.1]}
    search = GridSearchCV(pipeline, grid, scoring="recall", cv=2, error_score="raise")
    assert search.fit(X[SEEN], Y[SEEN]).best_params_["policyclassifier__min_recall"] == 0.9
    assert search.best_score_ >= 0.9


def test_a_frame_gives_the_slices_and_gets_its_index_back():
    frame = (
        pd.DataFrame(X, np.arange(len(X))[::-1]).add_prefix("x").assign(shop=np.arange(len(X)) % 2)
    )
    labels = np.array(["fine", "fraud"])[Y]
    model = PolicyClassifier(GaussianNB(), max_error=0.15, threshold_per="shop").fit(
        frame[SEEN], labels[SEEN]
    )
    decided = model.decide(frame.assign(shop=np.arange(len(X)) % 3))
    assert decided.index.equals(frame.index)
    assert [decided["act"][at::3].any() for at in range(3)] == [True, True, False]


def test_one_class_against_the_rest_and_costs_give_classes_and_whole_probabilities():
    rows, labels = make_classification(2_000, 8, n_informative=4, n_classes=3, random_state=0)
    model = PolicyClassifier(GaussianNB(), positive=0, min_recall=0.9).fit(rows, labels)
    assert np.mean(model.predict(rows)[labels == 0] == 0) >= 0.9
    assert set(model.predict(rows)) == {0, 1, 2}
    np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
    costs = {0: {0: 0, 1: 1, 2: 1}, 1: {0: 1, 1: 0, 2: 1}, 2: {0: 9, 1: 9, 2: 0}}
    model = PolicyClassifier(GaussianNB(), cost_matrix=costs).fit(rows, labels)
    expected = model.predict_proba(rows) @ pd.DataFrame(costs).T.to_numpy()
    assert (model.predict(rows) == expected.argmin(axis=1)).all()


def test_what_it_cannot_do_is_said():
    with pytest.warns(UserWarning, match="The promise could not be made"):
        model = PolicyClassifier(GaussianNB(), max_error=0.001).fit(X[:200], Y[:200])
    assert not model.decide(X).act.any()
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        PolicyClassifier(KNeighborsClassifier()).fit(X[:200], Y[:200], sample_weight=1.0 + Y[:200])
