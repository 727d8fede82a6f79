"""`vs.fit` as a classifier, a regressor and an encoder."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from varsmith.api.fitting import fit
from varsmith.errors import VarsmithError, VarsmithWarning, quote
from varsmith.model.history import History
from varsmith.model.mask import Mask
from varsmith.sklearn.base import WEIGHT, Encoder, Wrapper, two_classes
from varsmith.sklearn.basis import column_means, mask_columns
from varsmith.stats.arrays import Floats

_TAKEN = ("target", "event", "weight", "holdout", "holdout_from", "challengers", "seed", "tables")


class _Masked(Wrapper):
    def __init__(
        self,
        *,
        masks: Mapping[str, Mask] | None = None,
        histories: Sequence[History] | None = None,
        special: Mapping[str, Any] | None = None,
        max_variables: int | None = None,
        max_pieces: int | None = None,
        cv: Any = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.masks = masks
        self.histories = histories
        self.special = special
        self.max_variables = max_variables
        self.max_pieces = max_pieces
        self.cv = cv
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search and fit on every row, and keep the result as `model_`."""
        self._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, **defaults: Any) -> pl.DataFrame:
        own, more = self.get_params(deep=False), dict(self.settings or {})
        del own["settings"], own["random_state"]
        if taken := [name for name in more if name in _TAKEN or name in own]:
            raise VarsmithError(
                f"settings can't hold {quote(taken[0])}. Use the estimator's parameters and those of fit, or vs.fit."
            )
        table, roles = self._problem(X, y, sample_weight)
        self.model_ = fit(table, **(defaults | more | own | roles))
        return table

    def _predict(self, X: Any) -> Floats:
        table = self._table(X)
        return self.model_.predict(table)


class MaskedClassifier(ClassifierMixin, _Masked):
    """A logistic regression on masked variables, for two classes. The later of `classes_` is the event.

    Parameters
    ----------
    masks, histories, special, max_variables, max_pieces
        As for `varsmith.fit`. Columns with no names are called x0, x1 and so on.
    settings : dict, optional
        Any other setting of `varsmith.fit`, such as ``exclude`` or ``key``.
    cv : int, str or splitter, optional
        A number of folds, a column of fold labels, or a scikit-learn splitter such as KFold.
    random_state : int, RandomState or None
        Decides the folds.

    Attributes
    ----------
    model_ : varsmith.Model
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _target(self, y: Any) -> Floats:
        self.classes_ = two_classes(y)
        return super()._target(y)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`."""
        event = self._predict(X)
        return np.column_stack([1 - event, event])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class."""
        event = self._predict(X) > 0.5
        return self.classes_[event.astype(int)]


class MaskedRegressor(RegressorMixin, _Masked):
    """A GLM on masked variables, with the parameters and `model_` of `MaskedClassifier`.

    It is Gaussian unless `settings` names a ``family``, or an ``exposure`` column of X, which makes it Poisson.
    """

    def _target(self, y: Any) -> Floats:
        return np.asarray(y, float)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search and fit on every row, and keep the result as `model_`."""
        self._fit(X, y, sample_weight, family="poisson" if (self.settings or {}).get("exposure") else "gaussian")
        return self

    def predict(self, X: Any) -> Floats:
        """The mean."""
        return self._predict(X)


class MaskEncoder(Encoder, _Masked):
    """The steps, ramps and flags of a fitted model, as columns for any other fitter.

    It has the parameters and `model_` of `MaskedClassifier`. A `y` of two values is binary, unless `settings` names
    a ``family``.
    """

    def _target(self, y: Any) -> Floats:
        numeric = (self.settings or {}).get("family", "binomial") != "binomial"
        return np.asarray(y, float) if numeric else super()._target(y)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the masks on every row."""
        table = self._fit(X, y, sample_weight)
        weight = np.ones(table.height) if sample_weight is None else table[WEIGHT].to_numpy()
        self._outputs, self._means = column_means(self.model_.fitted, table, weight)
        if not self._outputs:
            warnings.warn("No variable predicts y, so there are no columns to give.", VarsmithWarning, stacklevel=2)
        return self

    def transform(self, X: Any) -> Floats:
        """A value never seen in fitting gets its variable's average columns, as in the model itself."""
        table = self._table(X)
        return mask_columns(self.model_.fitted, table, self._means)
