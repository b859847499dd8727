"""The default detector."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from outlierbench.arrays import Floats
from outlierbench.checks.array_input import is_spark_frame
from outlierbench.checks.parameters import SEED
from outlierbench.detectors.ensemble.model import Model, sample_positions
from outlierbench.detectors.ensemble.model_file import read_model, write_model
from outlierbench.detectors.ensemble.reasons import Explainer
from outlierbench.detectors.new_rows import NoveltyDetector
from outlierbench.engines.interface import Engine, Job, Task, first_distribution
from outlierbench.errors import InputError
from outlierbench.scores.flagging import FlagRule
from outlierbench.shards import scatter
from outlierbench.system.threads import limit_threads, thread_count
from outlierbench.tables.preparation.raw_table import RawTable


class NeighborEnsemble(NoveltyDetector):
    """Distances to seeded samples of the rows, of several sizes and in several scalings.

    It takes tables as they come, with missing cells, categories, booleans, times and vectors, and
    leaves out ids and free text. It runs in linear time, and no column's unit matters. A score is
    roughly how many standard deviations farther from the samples a row lies than is usual.

    Parameters
    ----------
    contamination : float, optional
        Flag this share of the rows. Without this or `top`, the top 1% are flagged.
    top : int, optional
        Flag this many rows.
    seed : int, default=0
        The seed of the samples.
    engine : {"local", "spark", "mrjob"} or Engine, default="local"
        Where to run. The result is the same.
    nodes : int, optional
        The number of workers, of one core each. By default, every core is used.

    Examples
    --------
    >>> table = pd.DataFrame({"id": range(500), "amount": np.linspace(20, 60, 500).round()})
    >>> table.loc[7, "amount"] = 18_400
    >>> found = NeighborEnsemble(top=1).fit(table)
    >>> found.columns_
    {'id': 'left out: an id', 'amount': 'used as numbers'}
    >>> found.explain(table[found.outliers_]).reason.to_dict()
    {7: 'amount 18,400 (usual ... to ...)'}
    """

    constraints: ClassVar = {"seed": SEED}
    _fitted_: Model

    def __init__(
        self,
        *,
        contamination: float | None = None,
        top: int | None = None,
        seed: int = 0,
        engine: str | Engine = "local",
        nodes: int | None = None,
    ) -> None:
        self.contamination, self.top, self.seed = contamination, top, seed
        self.engine, self.nodes = engine, nodes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def columns_(self) -> dict[str, str]:
        """What is done with each column."""
        check_is_fitted(self)
        return self._fitted_.encoder.treatments

    def fit(self, X: Any, y: Any = None) -> Self:
        """Scores and flags the rows of X: an array, a DataFrame or `NpyParts`.

        A Spark DataFrame's scores stay on the workers, so for those use `score_frame` afterwards.
        """
        if not is_spark_frame(X):
            return super().fit(X)
        from outlierbench.tables.preparation.spark_rows import SparkRows

        with SparkRows.of(X).freeze_rows() as rows:
            return self._fit_on_workers(rows)

    def score_new(self, X: Any) -> Floats:
        """Scores each row of X against the fit, on this machine. A fitted row keeps its score."""
        table = self._matched(X)
        with limit_threads(self.nodes or thread_count()):
            return self._fitted_.scores(table)

    def explain(self, X: Any) -> pd.DataFrame:
        """For each row of X: its most telling `column`, a `reason`, its `score` and `outlier`.

        Reasons take longer than scores, so for a large table pass only the flagged rows.
        """
        table, index = self._matched(X), X.index if isinstance(X, pd.DataFrame) else None
        with limit_threads(self.nodes or thread_count()):
            scores = self._fitted_.scores(table)
            reasons = Explainer(self._fitted_).reasons(table)
        found = pd.DataFrame(reasons, index, ["column", "reason"])
        return found.assign(score=scores, outlier=scores > self.threshold_)

    def score_frame(
        self,
        frame: Any,
        columns: Sequence[str] | str | None = None,
        *,
        names: tuple[str, str, str] = ("score", "outlier", "reason"),
    ) -> Any:
        """A Spark DataFrame with `score`, `outlier` and, for flagged rows, `reason` added.

        A fitted detector scores each partition where it lies, with no shuffle, also in a stream.
        An unfitted one scores the rows among themselves, on the `columns` if any are named, and
        its result is cached until you `unpersist` it. `names` renames the added columns.
        """
        from outlierbench.detectors.ensemble.on_workers import with_findings
        from outlierbench.tables.preparation.spark_rows import SparkRows

        rows = SparkRows.of(frame, columns, reserved=names)
        if hasattr(self, "_fitted_"):
            return with_findings(self._fitted_, rows, names=names)
        detector = self._unfitted_copy()
        with rows.freeze_rows() as frozen_rows:
            model = detector._fit_on_workers(frozen_rows)._fitted_
            return frozen_rows.cache_result(with_findings(model, frozen_rows, names=names))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model for `load`, with mode 0600, since it holds up to 2,048 fitted rows.

        An existing file at `path` is replaced only if it is a model or is empty.
        """
        check_is_fitted(self)
        write_model(self._fitted_, self._fitted_parameters_, Path(path))

    def _flag_rule(self) -> FlagRule:
        return FlagRule.top_share(self.contamination, self.top)

    def _checked_table(self, X: Any, reset: bool) -> Any:
        return RawTable.of(X)

    def _check_size(self, rows: int, engine: Engine | None = None) -> None:
        if rows < 2:
            raise InputError(f"a fit needs at least 2 rows, but got {rows} (n_samples={rows})")
        self._flag_rule().how_many(rows)

    def _score(self, job: Job, table: Any) -> Floats:
        model = Model.fit(
            table.take(sample_positions(len(table), self.seed)), len(table), self.seed
        )
        scatter(job, table, job.engine.partitions(8 * len(table) * len(table.names)))
        scores = np.concatenate(list(job.run(partial(score_shard, model)).values()))
        self._adopt(replace(model, threshold=self._flag_rule().threshold(scores)))
        return scores

    def _fit_on_workers(self, rows: Any) -> Self:
        from outlierbench.detectors.ensemble.on_workers import threshold_of

        fitted = self._unfitted_copy()
        fitted._check_size(rows.row_count)
        sample = rows.take(sample_positions(rows.row_count, fitted.seed))
        model = Model.fit(sample, rows.row_count, fitted.seed)
        fitted._adopt(replace(model, threshold=threshold_of(model, rows, fitted._flag_rule())))
        self.__dict__ = vars(fitted) | self.get_params(deep=False)
        return self

    def _adopt(self, model: Model) -> None:
        self._fitted_, self.n_features_in_ = model, len(model.encoder.names)
        self._fitted_parameters_ = {n: getattr(self, n) for n in ("contamination", "top", "seed")}
        if model.encoder.named:
            self.feature_names_in_ = np.array(model.encoder.names, object)

    def _matched(self, X: Any) -> RawTable:
        check_is_fitted(self)
        if is_spark_frame(X):
            raise InputError("a Spark DataFrame goes to score_frame")
        return self._fitted_.encoder.matched(RawTable.of(X))


@first_distribution
def score_shard(model: Model, task: Task) -> Floats:
    return model.scores(task.inbox[0].rows)


def load(path: str | PathLike[str]) -> NeighborEnsemble:
    """The detector that `NeighborEnsemble.save` wrote. Loading runs no code from the file."""
    model, parameters = read_model(Path(path))
    detector = NeighborEnsemble(**parameters)
    detector._adopt(model)
    return detector
