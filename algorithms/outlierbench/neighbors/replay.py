"""Runs a formula on neighbour graphs whose neighbours are not at hand.

A formula is an ordinary function of graphs, and it looks at other rows only through their means.
So it can be run again with those means answered from elsewhere:

- On many nodes it is run once per mean. Each run gets the sums found so far, and reveals the values
  that the nodes must add up next.
- For new rows, each mean is taken over the values that the fitted rows had at the same point.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.graph import NeighborGraph, needs_one_machine
from outlierbench.neighbors.terms import Term

Formula = Callable[[Sequence[NeighborGraph]], Floats]

_MOST_MEANS = 16  # that get different made-up sums in a trial run


class MeanTaken(NamedTuple):
    """One mean that a formula took on a graph."""

    values: Floats
    term: Term
    sums: Any = None


def run_recorded(
    formula: Formula, graphs: Sequence[NeighborGraph], with_sums: bool = False
) -> tuple[Floats, list[list[MeanTaken]]]:
    """The formula's result, and the means that it took on each graph."""

    def recording(graph: NeighborGraph, log: list[MeanTaken]) -> NeighborGraph:
        def sums(values: Floats, term: Term) -> Floats:
            found = graph._sums(values, term)
            log.append(MeanTaken(_saved(values), term, found if with_sums else None))
            return found

        return replace(graph, _sums=sums)

    logs: list[list[MeanTaken]] = [[] for _ in graphs]
    return formula(list(map(recording, graphs, logs))), logs


def _saved(values: Floats) -> Floats:
    return values.copy() if values.flags.writeable else values


def graph_of_sums(
    k: int, k_distances: Floats, copies: Ints, extent: float, known: Iterable[Floats] = ()
) -> NeighborGraph:
    """A graph for one run, whose first means come from `known` sums. Later ones are dummies."""
    remaining, dummy = iter(known), np.broadcast_to(1.0, (2, len(k_distances)))
    return NeighborGraph(k, k_distances.view(), copies, extent, lambda *_: next(remaining, dummy))


def next_means(
    formula: Formula, graphs: Sequence[NeighborGraph], known: int
) -> dict[int, MeanTaken]:
    """For graphs with that many `known` sums, the next mean on each that has one, by its number."""
    with np.errstate(all="ignore"):
        logs = run_recorded(formula, graphs)[1]
    return {number: log[known] for number, log in enumerate(logs) if known < len(log)}


def terms_of(formula: Formula, k: int) -> list[Term]:
    """The kind of each mean that the formula takes on a graph.

    This is tried on made-up rows. It also refuses a formula that looks at other rows except through
    means, as one does that divides by the highest score. It would be wrong on part of a table.
    """
    made_up = np.random.default_rng(0).uniform(1, 2, (_MOST_MEANS, 2, 8))

    def outcome(rows: slice) -> tuple[list[Term], Floats]:
        k_distances, remaining = made_up[0, 0, rows], cycle(made_up[1:])

        def sums(_: Floats, term: Term) -> Floats:
            return next(remaining)[:, slice(1) if term is Term.TABLE else rows]

        graph = NeighborGraph(k, k_distances, np.zeros(len(k_distances), int), 1.0, sums)
        with np.errstate(all="ignore"):
            scores, [means] = run_recorded(formula, [graph])
        values = [mean.values for mean in means if mean.values.size]
        return [mean.term for mean in means], np.vstack([scores[0], *values])

    (terms, whole), *parts = map(outcome, [slice(8), slice(4), slice(4, 8)])
    if any(other != terms for other, _ in parts) or not np.allclose(
        whole, np.hstack([part for _, part in parts]), rtol=1e-9, atol=0, equal_nan=True
    ):
        raise needs_one_machine("combines rows other than through the graph's means")
    return terms


def run_keeping_values(
    formula: Formula, graphs: Sequence[NeighborGraph]
) -> tuple[Floats, list[Floats]]:
    """The formula's result, and the values of the table's rows that it used, in order."""
    kept: list[Floats] = []

    def keep(values: Floats) -> Floats:
        kept.append(_saved(values))
        return values

    return formula([replace(graph, _of_table=keep) for graph in graphs]), kept


def run_on_new_rows(
    formula: Formula, graphs: Sequence[NeighborGraph], kept: Iterable[Floats]
) -> Floats:
    """The formula's result for new rows, whose means are over the values `kept` in a fit."""
    remaining = iter(kept)
    return formula([replace(graph, _of_table=lambda _: next(remaining)) for graph in graphs])
