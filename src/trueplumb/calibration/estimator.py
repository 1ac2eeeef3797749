"""A scikit-learn classifier that fits a policy for another."""

import warnings
from copy import deepcopy
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupShuffleSplit, check_cv
from sklearn.utils import _safe_indexing, check_array, check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from trueplumb.calibration.api import measure, policy_of
from trueplumb.calibration.findings.policy import PolicyDetails
from trueplumb.calibration.findings.promises import RATES
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import UsageError
from trueplumb.metrics.findings import RowsDetails
from trueplumb.predictions.probabilities.scale import as_probabilities
from trueplumb.production import frames
from trueplumb.production.decisions import Decisions
from trueplumb.stats.arrays import Floats, Ints

__all__ = ["PolicyClassifier"]
_PROMISES = ("threshold", "sets", *RATES)


class PolicyClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a classifier on some rows, and a policy for it on the others.

    The classifier is never fitted again on all the rows, since the promises are about the model
    that they were tested on. One that the held-out rows cannot support gives a warning.

    Args:
        estimator: Any classifier. With no `predict_proba`, its scores are taken as logits.
        cv: The share of rows to hold out; a splitter or a list of splits, whose last split is
            used; or "prefit", for a model that was fitted on other rows. A `FrozenEstimator` is
            prefit too, and stays so in a search.
        threshold_per: "class", or the name or position of a column of X.
        positive: The class that is yes. Of 0 and 1, or no and yes, it need not be named.
        random_state: The seed of the split and of the report. The other keywords are those of
            `trueplumb.calibration.measure`.

    Attributes:
        estimator_: The fitted classifier.
        policy_: The `Policy`, which takes that classifier's probabilities.
        report_: The report on the held-out rows.
        classes_: The classes, in the order of `predict_proba`.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 0.3,
        max_error: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        coverage: float | None = None,
        class_coverage: float | None = None,
        threshold_per: str | int | None = None,
        escalation_cost: float | None = None,
        error_cost: float | None = None,
        cost_matrix: Any = None,
        positive: Any = None,
        base_rate: float | None = None,
        weights_are: str | None = None,
        recalibrate: bool = True,
        cut_after_map: bool = False,
        alpha: float = 0.05,
        random_state: Any = 0,
    ) -> None:
        given = locals()
        for name in self._get_param_names():
            setattr(self, name, given[name])

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        """Fit the classifier and its policy. Rows that share one of the `groups` stay together."""
        if y is None:
            raise UsageError("This estimator requires y to be passed, but the target y is None.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        weights = None if sample_weight is None else _weights(sample_weight, len(y))
        X = X if hasattr(X, "__getitem__") or hasattr(X, "tocsr") else np.asarray(X)  # noqa: N806
        rows, y, groups = indexable(X, y, None if groups is None else np.asarray(groups))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if isinstance(self.estimator, FrozenEstimator) or _is_prefit(self.cv):
            check_is_fitted(self.estimator)
            self.estimator_, held = deepcopy(self.estimator), np.arange(len(y))
        else:
            train, held = self._split(rows, y, groups, seed)
            self.estimator_ = self._fitted(_safe_indexing(rows, train), y[train], weights, train)
        # A support vector machine may be set to score each pair of classes, and not each class.
        shapes = (name for name in self.estimator_.get_params() if name.endswith("_function_shape"))
        self.estimator_.set_params(**dict.fromkeys(shapes, "ovr"))
        self.classes_ = np.union1d(self.estimator_.classes_, y)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        held = held if weights is None else held[weights[held] > 0]
        if not held.size:
            raise UsageError("No sample of any weight is left to test the policy. Give more rows.")
        per_row = {"sample_weight": weights, "group": groups}
        given = {name: values[held] for name, values in per_row.items() if values is not None}
        self._measure(_safe_indexing(rows, held), y[held], given | {"seed": seed})
        return self

    def decide(self, X: Any) -> Any:  # noqa: N803
        """Return the policy's decisions: arrays or, for a frame, a frame with the same index."""
        decisions = self._decided(X, must_be_sound=False)[0]
        return frames.like(X, decisions) if hasattr(type(X), "columns") else decisions

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        """Return each class's probability, recalibrated if that was shown to help."""
        return self._recalibrated(*self._decided(X))

    def predict(self, X: Any) -> Any:  # noqa: N803
        """Return the policy's answer where it acts, and otherwise the likeliest class.

        A `flag` goes before both. A row for review is yes if recall was promised, and else no.
        """
        decisions, stated = self._decided(X)
        scores, rule = self._recalibrated(decisions, stated), self._rule
        answer = decisions.answer.copy()
        answer[~decisions.act] = None
        if decisions.flag is not None:
            reviewed_are_yes = rule["flag"]["min_recall"] is not None
            is_yes = decisions.flag != "no" if reviewed_are_yes else decisions.flag == "yes"
            answer = np.array(rule["classes"], object)[is_yes.astype(int)]
        if rule["type"] == "noul":
            scores[answer == rule["classes"][0], self._names.index(rule["classes"][1])] = -1
        places = scores.argmax(axis=1)
        for at, name in enumerate(self._names):
            places[answer == name] = at
        return self.classes_[places]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = deepcopy(get_tags(self.estimator).input_tags)
        return tags

    def _split(self, rows: Any, y: Any, groups: Any, seed: int) -> tuple[Ints, Ints]:
        if get_tags(self.estimator).input_tags.pairwise:
            raise UsageError('A kernel matrix cannot be split. Fit first, and say cv="prefit".')
        if not (isinstance(self.cv, Real) and 0 < float(self.cv) < 1):
            *_, (train, held) = check_cv(self.cv, y, classifier=True).split(rows, y, groups)
        elif groups is not None:
            splitter = GroupShuffleSplit(1, test_size=self.cv, random_state=seed)
            train, held = next(splitter.split(y, y, groups))
        else:
            # Even steps through the classes give every row one chance, however rare its class.
            rng = np.random.default_rng(seed)
            order = np.lexsort((rng.random(len(y)), np.unique(y, return_inverse=True)[1]))
            is_held = np.diff(np.floor(rng.random() + float(self.cv) * np.arange(len(y) + 1))) > 0
            train, held = np.sort(order[~is_held]), np.sort(order[is_held])
        train, held = np.arange(len(y))[train], np.arange(len(y))[held]
        if not (train.size and held.size):
            raise UsageError(f"With n_samples={len(y)}, no rows can be held out. Give more rows.")
        units = np.arange(len(y)) if groups is None else groups
        if np.isin(units[held], units[train]).any():
            raise UsageError("cv holds out rows or groups that it also fits on. Keep them apart.")
        return train, held

    def _fitted(self, rows: Any, y: Any, weights: Floats | None, train: Ints) -> Any:
        model = last = clone(self.estimator)
        keyword = "sample_weight"
        while hasattr(last, "steps") and not get_config()["enable_metadata_routing"]:
            name, last = last.steps[-1]
            keyword = keyword.replace("sample_weight", f"{name}__sample_weight")
        if weights is None:
            return model.fit(rows, y)
        if has_fit_parameter(last, "sample_weight") or get_config()["enable_metadata_routing"]:
            return model.fit(rows, y, **{keyword: weights[train]})
        message = f"{type(last).__name__} takes no sample_weight, so only the policy is weighted."
        warnings.warn(message, stacklevel=3)
        return model.fit(rows, y)

    def _measure(self, rows: Any, y: Any, given: dict[str, Any]) -> None:
        own = ("estimator", "cv", "random_state")
        given |= {name: value for name, value in self.get_params(False).items() if name not in own}
        names = [str(name) for name in self.classes_]
        if len(names) < 2:
            raise UsageError("There is only one class. Give rows of two or more.")
        if (slices := self._slices(rows)) is not ...:
            per = self.threshold_per
            title = per if isinstance(per, str) else f"column {per}"
            given |= {"by": {title: slices}, "threshold_per": title}
        labels = np.array(names)[np.searchsorted(self.classes_, y)]
        self.report_ = measure(self._stated(rows), labels, classes=names, **given)
        self.policy_ = policy_of(self.report_)
        self._rule = PolicyDetails.of(self.report_["policy"]).rule
        self._names = RowsDetails.of(self.report_["rows"]).options or self._rule["classes"]
        for finding in self.report_:
            if finding.id in _PROMISES and finding.verdict not in ("HOLDS", None):
                warnings.warn(f"The promise could not be made. {finding.text}", stacklevel=3)

    def _slices(self, rows: Any) -> Any:
        if self.threshold_per in (None, PER_CLASS):
            return ...
        column = _safe_indexing(rows, self.threshold_per, axis=1)
        return np.ravel(column.toarray()) if hasattr(column, "toarray") else column

    def _stated(self, rows: Any) -> Floats:
        """Return the classifier's own probabilities, with 0 for a class that it never saw."""
        model = self.estimator_
        if hasattr(model, "predict_proba"):
            own = model.predict_proba(rows)
        elif hasattr(model, "decision_function"):
            own = as_probabilities(np.asarray(model.decision_function(rows), float), "logit")
            own = np.column_stack([1 - own, own]) if own.ndim == 1 else own
        else:
            own = np.asarray(model.predict(rows))[:, None] == model.classes_
        stated = np.zeros((len(own), len(self.classes_)))
        stated[:, np.searchsorted(self.classes_, model.classes_)] = own
        return stated

    def _decided(self, rows: Any, *, must_be_sound: bool = True) -> tuple[Decisions, Floats]:
        check_is_fitted(self, "policy_")
        stated = self._stated(rows)
        decisions = self.policy_.apply_many(stated, slice=self._slices(rows))
        for problem in filter(None, decisions.problem if must_be_sound else ()):
            raise UsageError(f"The classifier gave no usable probabilities for a row. {problem}")
        return decisions, stated

    def _recalibrated(self, decisions: Decisions, stated: Floats) -> Floats:
        if self._rule["type"] != "noul" and decisions.probabilities:
            return np.column_stack([decisions.probabilities[name] for name in self._names])
        # Only the probability of yes was recalibrated; the others share what is left.
        yes = self._names.index(self._rule["classes"][1])
        shares = np.maximum(stated, np.finfo(float).tiny)
        shares[:, yes] = 0
        shares = shares / shares.sum(axis=1, keepdims=True) * (1 - decisions.probability[:, None])
        shares[:, yes] = decisions.probability
        return np.asarray(shares)


def _is_prefit(cv: object) -> bool:
    return isinstance(cv, str) and cv == "prefit"


def _weights(given: Any, n: int) -> Floats:
    weights: Floats = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n,) or weights.min() < 0 or not weights.any():
        raise UsageError(f"sample_weight needs {n:,} weights of 0 or more, and not all zero.")
    return weights
