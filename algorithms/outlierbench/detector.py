"""What all detectors share: the scikit-learn interface, the checks and the engine."""

import math
from abc import ABC, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import validate_data

from outlierbench.arrays import Floats, Ints
from outlierbench.checks.array_input import as_plain_numbers
from outlierbench.checks.parameters import NODES, Constraint, number, whole_number
from outlierbench.checks.values import check_values
from outlierbench.engines import Engine, Job, as_engine
from outlierbench.engines.interface import read_clocks
from outlierbench.errors import InputError
from outlierbench.scores.flagging import FlagRule
from outlierbench.shards import NpyParts, Table
from outlierbench.system.hardware import usable_memory

_SURELY_FITS = 1 << 20


class Detector(OutlierMixin, BaseEstimator, ABC):
    """The base class of a detector that runs as stages on any engine.

    A subclass takes `engine` and `nodes` in its constructor, and writes `_score`. Its flags follow
    from its `theta`, `contamination` or `top`. It may state `constraints` on its own parameters,
    which add to those of its base classes.

    Attributes
    ----------
    scores_ : ndarray of float64
        One score per row, in the input's order. Higher is more outlying.
    outliers_ : ndarray of bool
        Whether each row is flagged.
    tasks_ : list of TaskRecord
        The engine's record of each task.

    Examples
    --------
    >>> from outlierbench.shards import scatter, shard
    >>> class RowSum(Detector):
    ...     def __init__(self, top=1, engine="local", nodes=None):
    ...         self.top, self.engine, self.nodes = top, engine, nodes
    ...
    ...     def _score(self, job, table):
    ...         scatter(job, table, job.engine.workers)
    ...         sums = job.run(lambda task: shard(task).rows.sum(axis=1))
    ...         return np.concatenate(list(sums.values()))
    >>> RowSum().fit_predict([[1, 2], [9, 9], [2, 1]])
    array([ 1, -1,  1])
    """

    constraints: ClassVar[dict[str, Constraint]] = {
        "theta": number("flag the scores above this", above=-math.inf, optional=True),
        "contamination": number("flag this share of the rows", below=1, optional=True),
        "top": whole_number("flag this many rows", 1, optional=True),
        "nodes": NODES,
    }
    engine: str | Engine
    nodes: int | None
    _stores_neighbors = False  # whether every row's k neighbours are in memory at once

    def fit(self, X: Any, y: Any = None) -> Self:
        """Scores and flags the rows of X: an array, a pandas DataFrame or `NpyParts`."""
        # The work is done on a copy, so that a fit that fails leaves this detector as it was.
        began, model = read_clocks(), self._unfitted_copy()
        table, engine = model._checked_input(X)
        with engine.job(since=began) as job:
            model.scores_ = model._score(job, table)
            model.outliers_ = model._flag_rule().flags(model.scores_)
        model.tasks_ = job.records
        self.__dict__ = vars(model) | self.get_params(deep=False)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fits, and returns -1 for each outlier of X and 1 for each inlier."""
        return np.where(self.fit(X).outliers_, -1, 1)

    @abstractmethod
    def _score(self, job: Job, table: Table) -> Floats:
        """Runs the algorithm's stages on the job, and returns one score per row."""

    def _flag_rule(self) -> FlagRule:
        return FlagRule(
            getattr(self, "theta", None) or 0.0,
            getattr(self, "contamination", None),
            getattr(self, "top", None),
        )

    def parameter_constraints(self) -> dict[str, Constraint]:
        """The constraints that this class and its bases state, for the parameters that it has."""
        stated: dict[str, Constraint] = {}
        for base in reversed(type(self).__mro__):
            stated |= vars(base).get("constraints", {})
        own = self._get_param_names()
        return {name: stated[name] for name in stated if name in own}

    def check_parameters(self) -> dict[str, Any]:
        """The constrained parameters as plain values. An InputError names one that is wrong."""
        values = {
            name: constraint.checked(name, getattr(self, name))
            for name, constraint in self.parameter_constraints().items()
        }
        if values.get("contamination") is not None and values.get("top") is not None:
            raise InputError("give contamination or top, not both")
        return values

    def _unfitted_copy(self) -> Self:
        model = copy(self)
        unfitted = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        model.__dict__ = unfitted | self.get_params(deep=False) | self.check_parameters()
        return model

    def _checked_input(self, X: Any) -> tuple[Table, Engine]:
        table, engine = self._checked_table(X, reset=True), as_engine(self.engine, self.nodes)
        self._check_size(len(table), engine)
        return table, engine

    def _checked_table(self, X: Any, reset: bool) -> Table:
        if isinstance(X, NpyParts) and reset:
            self.n_features_in_ = X.shape[1]
            return X
        rows = validate_data(
            self,
            as_plain_numbers(X),
            reset=reset,
            dtype=[np.float64, np.float32],
            order="C",
            ensure_all_finite=False,
        )
        check_values(rows, names=getattr(self, "feature_names_in_", None))
        return rows

    def _check_size(self, rows: int, engine: Engine) -> None:
        k = getattr(self, "k", None)
        k = k if isinstance(k, int) else 0
        if rows <= k:
            raise InputError(
                f"k={k} needs at least {k + 1} rows, but the data has {rows} (n_samples={rows})"
            )
        self._flag_rule().how_many(rows)
        if self._stores_neighbors and engine.in_process:
            check_neighbors_fit(rows, getattr(self, "n_features_in_", 0), k)


def searched_row_bytes(columns: int, k: int) -> int:
    """What a row takes in an index, in float64 and float32, with k row numbers and distances."""
    return 13 * columns + 12 * k + 60


def check_neighbors_fit(rows: int, columns: int, k: int) -> None:
    """Refuses a search whose neighbour lists would not fit into memory."""
    needed = rows * searched_row_bytes(columns, k)
    # Reading the limit would be a tenth of a small fit's time.
    if needed > _SURELY_FITS and needed > (memory := usable_memory()):
        raise InputError(
            f"{rows:,} rows with k={k} need {needed / 1e9:,.1f} GB for their neighbours, and "
            f"this process may use {memory / 1e9:,.1f} GB: lower k, or use a cluster"
        )


def scores_by_row(count: int, default: float, blocks: Any) -> Floats:
    """A score for every row: that of the block whose `ids` name it, or else the default."""
    scores = np.full(count, default)
    for block in blocks:
        scores[block.ids] = block.scores
    return scores
