"""scikit-learn's linear models on Nyström or projected features, for tables too long for a full matrix."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.svm import LinearSVC

from qkcore.errors import check_choice, check_positive
from qkcore.estimators.base import Weighted
from qkcore.estimators.classification import Classifier, class_weights
from qkcore.estimators.regression import Regressor
from qkcore.estimators.transformers import Features, Nystroem, ProjectedFeatures, row_batches
from qkcore.kernels import Plan, ProjectedKernel


@dataclass(eq=False, repr=False)
class LinearModel(Weighted):
    """Here the precomputed "matrix" is the table of features."""

    C: float = 1.0
    """The inverse strength of the penalty. A ridge's alpha is 1/C."""

    search: ClassVar = {"C": (0.1, 1.0, 10.0, 100.0, 1000.0)}
    pairwise = False

    @abstractmethod
    def transformer(self) -> Features:
        """The unfitted transformer that gives the features."""

    @abstractmethod
    def _adopt(self, transformer: Any) -> None:
        """Take from the fitted transformer what prediction needs."""

    def precompute(self, X: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
        features = self.transformer().set_output(transform="default").fit_transform(X, y)
        return features, features

    def training_predictions(self) -> np.ndarray:
        return self._training_predictions

    def plan(self, X: np.ndarray, y: Any, X_test: np.ndarray) -> tuple[Plan, Plan]:
        training, test = self.transformer().plan(X, y, X_test)
        return replace(training, memory_bytes=2 * training.memory_bytes), test  # The solver takes a copy.

    def _learn(self, X: np.ndarray, y: Any, weights: np.ndarray | None) -> np.ndarray:
        transformer = self.transformer().set_output(transform="default")
        features = transformer.fit_transform(self._named(X), y)
        self._training_predictions = self.fit_precomputed(features, y, None, weights).predict_precomputed(
            features
        )
        self.kernel_ = transformer.kernel_
        self._adopt(transformer)
        return transformer.support_vectors_

    def _batches(self, X: np.ndarray, columns: int) -> Iterator[np.ndarray]:
        return (X[rows] for rows in row_batches(len(X)))


@dataclass(eq=False, repr=False, kw_only=True)
class OnLandmarks(LinearModel):
    n_components: int = 500
    """The number of landmarks."""
    random_state: int = 0

    def transformer(self) -> Nystroem:
        return Nystroem(self.kernel, self.n_components, random_state=self.random_state)

    def _adopt(self, transformer: Nystroem) -> None:
        """The two linear maps become one, on the entries against the landmarks."""
        self.kernel_result_, self.support_ = transformer.kernel_result_, transformer.support_
        self.coefficients_ = transformer.normalization_ @ self.coefficients_


class OnProjections(LinearModel):
    kernel_: ProjectedKernel

    def transformer(self) -> ProjectedFeatures:
        return ProjectedFeatures(self.kernel)

    def _adopt(self, transformer: ProjectedFeatures) -> None:
        self.support_ = np.arange(0)

    def _block(self, X: np.ndarray) -> np.ndarray:
        return self.kernel_.features(X)


@dataclass(eq=False, repr=False)
class LinearClassifier(Classifier, LinearModel):
    _: KW_ONLY
    linear: Literal["ridge", "logistic", "svm"] = "ridge"
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    def solver(self) -> BaseEstimator:
        C = check_positive("C", self.C)
        solvers = {
            "ridge": RidgeClassifier(1 / C),
            "logistic": LogisticRegression(C=C, solver="newton-cg"),
            "svm": LinearSVC(C=C, dual=False),
        }
        check_choice("linear model", self.linear, solvers)
        return solvers[self.linear].set_params(class_weight=self.class_weight)

    def _solve(self, matrix: np.ndarray, y: Any, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        solver = self.solver().set_params(class_weight=class_weights(self, y)).fit(matrix, y, weights)
        self.classes_ = solver.classes_
        return np.atleast_2d(solver.coef_).T, np.atleast_1d(solver.intercept_)


class LinearRegressor(Regressor, LinearModel):
    study_defaults: ClassVar = {}

    def solver(self) -> Ridge:
        return Ridge(1 / check_positive("C", self.C))

    def _regress(self, matrix: np.ndarray, Y: np.ndarray, weights: Any) -> tuple[np.ndarray, Any]:
        ridge = self.solver().fit(matrix, Y[:, 0], weights)
        return ridge.coef_[:, None], ridge.intercept_


@dataclass(eq=False, repr=False)
class NystroemClassifier(LinearClassifier, OnLandmarks, name="nystroem_classifier"):
    """`Nystroem`, and then `RidgeClassifier`, `LogisticRegression` or `LinearSVC`."""


@dataclass(eq=False, repr=False)
class NystroemRegressor(LinearRegressor, OnLandmarks, name="nystroem_regressor"):
    """`Nystroem`, and then `Ridge`."""


@dataclass(eq=False, repr=False)
class ProjectedClassifier(LinearClassifier, OnProjections, name="projected_classifier"):
    """`ProjectedFeatures`, and then `RidgeClassifier`, `LogisticRegression` or `LinearSVC`."""


@dataclass(eq=False, repr=False)
class ProjectedRegressor(LinearRegressor, OnProjections, name="projected_regressor"):
    """`ProjectedFeatures`, and then `Ridge`."""
