"""What models and transformers share: a kernel that is fixed at `fit`, and a file that holds only data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qkcore.errors import InputError, check_choice
from qkcore.estimators.validation import check_fit_data, check_new_rows
from qkcore.kernels import Kernel, kernel_from_dict, kernel_to_dict
from qkcore.storage import PathLike, load_archive, save_archive

_VERSION = 1

NAMED: dict[str, type[KernelBased]] = {}
"""Each class by the name that saved files use."""


@dataclass(eq=False, repr=False)
class KernelBased(BaseEstimator):
    """A subclass is a dataclass of its settings, and gives its name as in `class QSVC(..., name="svc")`.

    After `fit`, `kernel_` is the kernel with its seed fixed, and `support_vectors_` holds the training rows
    that new rows are compared with.
    """

    kernel: Kernel
    name: ClassVar[str]
    _fitted_arrays: ClassVar[tuple[str, ...]] = ("support_vectors_",)
    """The attributes to save. Those of all a class's bases count too."""

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._fitted_arrays = tuple(
            dict.fromkeys(key for base in cls.__mro__ for key in vars(base).get("_fitted_arrays", ()))
        )
        if name is not None:
            cls.name = name
            NAMED[name] = cls

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_vectors_")

    def _start_fit(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        """Check the data and fix the kernel. Until the fit ends, there is no fitted model."""
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                f"kernel must be one such as qk.FidelityKernel(feature_map), not {self.kernel!r}."
            )
        self.__dict__.pop("support_vectors_", None)
        X, y = check_fit_data(self, X, y)
        self.kernel_ = self.kernel.fitted(X, y)
        return X, y

    def _named(self, X: np.ndarray) -> Any:
        """The rows with their columns' names, if they had any, for the kernel's warnings."""
        if not hasattr(self, "feature_names_in_"):
            return X
        from pandas import DataFrame

        return DataFrame(X, columns=self.feature_names_in_)

    def _new_rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return check_new_rows(self, X)

    def save(self, path: PathLike) -> None:
        """Write what was fitted as data, for `qk.load_estimator`. The training matrix is not included."""
        save_archive(path, "estimator", _VERSION, *self.to_data())

    def to_data(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        check_is_fitted(self)
        parameters = {
            key: _plain(value) for key, value in self.get_params(deep=False).items() if key != "kernel"
        }
        header = {
            "model": self.name,
            "parameters": parameters,
            "kernel": kernel_to_dict(self.kernel),
            "fitted_kernel": kernel_to_dict(self.kernel_),
            "feature_names": list(getattr(self, "feature_names_in_", ())),
        }
        arrays = {name: np.asarray(getattr(self, name)) for name in self._fitted_arrays}
        return header, {name: np.array(a.tolist()) if a.dtype == object else a for name, a in arrays.items()}


def estimator_from_data(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    check_choice("model", header["model"], NAMED)
    parameters = {k: dict(v["items"]) if isinstance(v, dict) else v for k, v in header["parameters"].items()}
    estimator = NAMED[header["model"]](kernel=kernel_from_dict(header["kernel"]), **parameters)
    estimator.kernel_ = kernel_from_dict(header["fitted_kernel"])
    for name in estimator._fitted_arrays:
        setattr(estimator, name, arrays[name])
    estimator.n_features_in_ = estimator.support_vectors_.shape[1]
    if header["feature_names"]:
        estimator.feature_names_in_ = np.array(header["feature_names"], dtype=object)
    return estimator


def load_estimator(path: PathLike) -> Any:
    """Read a model or a transformer that its `save` method wrote."""
    header, arrays = load_archive(path, "estimator", _VERSION)
    try:
        return estimator_from_data(header, arrays)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model ({error!r}). Copy the file again.") from None


def _plain(value: Any) -> Any:
    """A parameter as JSON, in which a mapping's keys could only be text."""
    if isinstance(value, Mapping):
        return {"items": [[_plain(key), _plain(item)] for key, item in value.items()]}
    return value.item() if isinstance(value, np.generic) else value
