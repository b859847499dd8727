"""The set-based nearest path through each neighbour list, which COF averages."""

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.candidates import NeighborLists
from outlierbench.neighbors.kernels.distance import TIE, squared_distance
from outlierbench.neighbors.kernels.jit import MOST_WORK, inlined, kernel, non_negative
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import stop_if_interrupted


def sum_chains(
    lists: NeighborLists,
    rows: Floats,
    unit: float,
    cosine: bool,
    weights: Ints,
    radii: Floats,
    steps: Ints,
    totals: Floats,
) -> None:
    """Sets each query's total to the cost of its path of so many `steps`, with falling weights.

    The last step has weight 1, the one before it 2, and so on. `unit` turns a distance between
    `rows` into a Euclidean one. A path that runs out of neighbours costs infinity.
    """
    longest, place = np.diff(lists.offsets).max(initial=0), 0
    members, costs = np.empty(longest, np.int32), np.empty(longest)
    while place < len(lists.queries):
        stop_if_interrupted()
        place, distances = _chains(
            lists, place, rows, unit, cosine, weights, radii, steps, members, costs, totals
        )
        count_distances(distances)


@kernel
def _chains(
    lists: NeighborLists,
    first: int,
    rows: Floats,
    unit: float,
    cosine: bool,
    weights: Ints,
    radii: Floats,
    steps: Ints,
    members: Ints,
    costs: Floats,
    totals: Floats,
) -> tuple[int, int]:
    """Prim's algorithm on each list. Returns the first list not done, and the pairs compared."""
    distances = 0
    for place in range(first, len(lists.queries)):
        if distances * rows.shape[1] > MOST_WORK:
            return place, distances
        query, waiting = lists.queries[place], 0
        for entry in range(lists.offsets[place], lists.offsets[place + 1]):
            if lists.distances[entry] <= radii[query] * TIE:
                members[waiting], costs[waiting] = lists.neighbors[entry], lists.distances[entry]
                waiting += 1
        total, left = 0.0, int(steps[query])
        while left > 0 and waiting:
            # Rows that tie for the next step join together, since no order among them is right.
            before = waiting
            cost, waiting = _move_cheapest_to_end(members, costs, waiting)
            paid = min(before - waiting, left)
            total += cost * (paid * (2 * left - paid + 1) // 2)
            for joined in range(waiting, before):
                left -= weights[members[joined]]  # its copies follow at no cost
            if left > 0:
                for joined in range(waiting, before):
                    _lower_costs(rows, unit, cosine, members[joined], members, costs, waiting)
                distances += waiting * (before - waiting)
        totals[query] = np.inf if left > 0 else total
    return len(lists.queries), distances


@inlined
def _move_cheapest_to_end(members: Ints, costs: Floats, size: int) -> tuple[float, int]:
    """Returns the lowest cost, and how many members cost more."""
    lowest = np.inf
    for at in range(size):
        lowest = min(lowest, costs[at])
    for at in range(size - 1, -1, -1):
        if costs[at] <= lowest * TIE:
            size -= 1
            members[at], members[size] = members[size], members[at]
            costs[at] = costs[size]
    return lowest, size


@inlined
def _lower_costs(
    rows: Floats, unit: float, cosine: bool, joined: int, members: Ints, costs: Floats, size: int
) -> None:
    for at in range(size):
        squared = squared_distance(rows, non_negative(joined), rows, non_negative(members[at]))
        distance = np.sqrt(squared) * unit
        costs[at] = min(costs[at], distance * distance / 2 if cosine else distance)
