"""What every learner shares: scikit-learn's contract, and the model file."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from tipwatch.core.errors import InputError
from tipwatch.ml import saving

# How a fit was run, and not what it learned. The file holds the seed that `rng` gave.
UNSAVED = ("rng", "workers", "progress")


class Estimator(BaseEstimator, ABC):
    """A learner that can be cloned, copied, pickled and saved, fitted or not.

    A subclass's constructor only stores its arguments. Its `fit` checks them, sets `network_` (None without a network)
    and last `seed_`, and returns self. It names its `KIND` in the model file, and writes `_learned` and `_restore`.
    """

    KIND: ClassVar[str]
    seed_: int
    _stored: saving.StoredNetwork | None = None
    _shortened: tuple[Any, Any] = (None, None)

    @abstractmethod
    def _learned(self) -> dict[str, Any]:
        """All that `fit` found besides the network, as JSON's types and NumPy's."""

    @abstractmethod
    def _restore(self, learned: dict[str, Any]) -> None:
        """The inverse of `_learned`, whose arrays and tuples are lists by now. Reading `network_` loads Keras."""

    @cached_property
    def network_(self) -> Any:
        """The trained Keras model, or None if the estimator has none."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"This {type(self).__name__} has no network_, for it is not trained yet; call fit.")
        return None if self._stored is None else self._stored.open()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the estimator, with all that it has learned, to a .keras file that `ml.load` opens."""
        self._check_fitted()
        saved = saving.Saved(self.network_, self.KIND, self._saved_parameters(), self.seed_, self._learned())
        saving.write(saved, path, overwrite=overwrite)

    @classmethod
    def from_saved(cls, saved: saving.Saved) -> Self:
        """The estimator in a model file; `ml.load` calls this."""
        estimator = cls(**saved.parameters, rng=saved.seed)
        estimator._stored, estimator.seed_ = saved.model, saved.seed
        estimator._restore(saved.fitted)
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return "seed_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        # What a fit compiled cannot be pickled, so a copy is rebuilt just as a saved estimator is.
        kept = {name: value for name, value in vars(self).items() if name in ("seed_", "network_", "_stored")}
        learned = saving.as_json(self._learned()) if self.__sklearn_is_fitted__() else None
        return {"attributes": self.get_params(deep=False) | kept, "learned": learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state["attributes"])
        if state["learned"] is not None:
            self._restore(json.loads(state["learned"]))

    def _saved_parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params(deep=False).items() if name not in UNSAVED}

    def _through(self, shortcut: Callable[[Any], Any] | None) -> Any:
        """The network, or the cheaper model that `shortcut` makes of it, once."""
        if shortcut is None:
            return self.network_
        if self._shortened[0] is not self.network_:
            self._shortened = self.network_, shortcut(self.network_)
        return self._shortened[1]

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise InputError(f"This {type(self).__name__} has not been trained; call fit first.")
