"""One metric for each dataset and method, and the datasets on which methods can be compared."""

import textwrap
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from plots.outcomes import NO_VALUE, outcome
from plots.pooling import groups, hidden_settings, origins
from plots.style import Styles

_MOST_NAMED = 3
_CELL = ["dataset_label", "method"]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    """A list that stays short. Names may have commas of their own."""
    names = list(names)
    if len(names) > most + 1:
        return f"{'; '.join(names[:most])}; and {len(names) - most} more"
    return "; ".join(names)


def with_methods(rows: pd.DataFrame, styles: Styles, timed: bool) -> pd.DataFrame:
    """Adds `method`, an algorithm with one choice of its settings, and the method's `look`."""
    names = _told_apart(dict(zip(rows.dataset, rows.dataset_label, strict=True)))
    rows = rows.assign(dataset_label=rows.dataset.map(names))
    labels = _told_apart({name: styles.label(name) for name in rows.algorithm.unique()})
    apart, methods = origins(rows, timed), []
    for algorithm, own in rows.groupby("algorithm", sort=False):
        own = own.drop_duplicates(["dataset", "trial", "repeat", *apart])
        for settings, each in groups(own, [*hidden_settings(own, ["dataset", *apart]), *apart]):
            look = styles.algorithm(algorithm) | {"label": labels[algorithm]}
            look = styles.variant(look, settings)
            methods.append(each.assign(method=look["label"], look=[look] * len(each)))
    return pd.concat(methods)


def _told_apart(labels: dict[str, str]) -> dict[str, str]:
    uses = Counter(labels.values())
    return {name: f"{text} ({name})" if uses[text] > 1 else text for name, text in labels.items()}


class ScoreGrid:
    """Its tables have a row per dataset and a column per method. `rows` have their methods.

    A cell has a mean only if all its seeds, samples and repeats have a value.
    """

    def __init__(self, rows: pd.DataFrame, column: str) -> None:
        values = rows.reindex(columns=[column])[column].astype(float)
        rows = rows.assign(value=values, usable=(rows.status == "ok") & np.isfinite(values))
        cells = rows.groupby(_CELL).agg(
            mean=("value", "mean"), deviation=("value", "std"), usable=("usable", "all")
        )
        cells = cells.where(cells.usable).assign(status="ok", note="")
        spoiled = rows[~rows.groupby(_CELL).usable.transform("all")]
        for cell, each in spoiled.groupby(_CELL):
            reason = outcome(each, column)
            cells.at[cell, "status"], cells.at[cell, "note"] = reason["status"], reason["note"]
        order = {"index": rows.sort_index().dataset_label.unique(), "columns": rows.method.unique()}
        self.means, self.deviations, status, notes = (
            cells[name].unstack().reindex(**order)
            for name in ("mean", "deviation", "status", "note")
        )
        self.status = status.fillna("unrecorded")
        self.notes = notes.fillna(NO_VALUE["unrecorded"])

    def on_missing_cells(self) -> list[str]:
        """A sentence for each kind of failure."""
        sentences = []
        for status, name in NO_VALUE.items():
            hit = self.status == status
            if not hit.any(axis=None):
                continue
            shared = hit.all(axis=1) & (hit.shape[1] > 1)
            places = [f"every method on {_datasets(shared)}"] if shared.any() else []
            places += [
                f"{method} on {_datasets(own)}" for method, own in hit[~shared].items() if own.any()
            ]
            notes = pd.Series(self.notes.to_numpy()[hit.to_numpy()])
            causes = notes.str.extract(r"(?s)\((.*)\)")[0].dropna().unique()
            cause = textwrap.shorten("".join(causes), 100, placeholder=" …")
            if len(causes) > 1:
                cause = "for several reasons, which the table of results gives"
            sentences.append(
                f"{name.capitalize()}{f' ({cause})' if cause else ''}: {some_of(places)}."
            )
        return sentences


def _datasets(chosen: pd.Series) -> str:
    names = chosen.index[chosen]
    return " and ".join(names) if len(names) <= 2 else counted(len(names), "dataset")


def common_part(usable: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The datasets that are usable for every method, and the methods that have any usable one."""
    methods = usable.columns[usable.any()]
    return usable.index[usable[methods].all(axis=1) & (len(methods) > 0)], methods


def on_common_part(what: str, usable: pd.DataFrame) -> str:
    """Says what `common_part` leaves out of some means or ranks."""
    datasets, methods = common_part(usable)
    if datasets.empty:
        return f"There are no {what.lower()}, since no dataset has a result for every method."
    text = f"{what} are over {counted(len(datasets), 'dataset')}"
    if len(left := usable.index.difference(datasets, sort=False)):
        text += f", the same for all methods, and leave out {some_of(left)}"
    if len(absent := usable.columns.difference(methods, sort=False)):
        text += f". Left out, with no value to show: {some_of(absent)}"
    return f"{text}."
