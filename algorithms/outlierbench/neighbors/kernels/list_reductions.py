"""Sums, k-distances and sorted neighbours, computed from neighbour lists."""

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.candidates import NeighborLists
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.kernels.jit import inlined, kernel, non_negative
from outlierbench.neighbors.kernels.kth_smallest import weighted_kth


@kernel
def sum_within(
    lists: NeighborLists, weights: Ints, values: Floats, radii: Floats, reach: bool, totals: Floats
) -> None:
    for place in range(len(lists.queries)):
        query = lists.queries[place]
        radius = radii[query] * TIE
        total, weight = 0.0, 0
        for entry in range(lists.offsets[place], lists.offsets[place + 1]):
            distance = lists.distances[np.uint64(entry)]
            neighbor = non_negative(lists.neighbors[np.uint64(entry)])
            if distance <= radius:
                value = values[neighbor]
                total += weights[neighbor] * (distance if reach & (distance > value) else value)
                weight += weights[neighbor]
        totals[0, query], totals[1, query] = total, weight


@kernel
def sum_distances_within(
    lists: NeighborLists, weights: Ints, radii: Floats, square: bool, totals: Floats
) -> None:
    """Sums each distance's square, or else what it lacks to the radius, in units of the radius."""
    for place in range(len(lists.queries)):
        query = lists.queries[place]
        radius = radii[query]
        total, weight = 0.0, 0
        for entry in range(lists.offsets[place], lists.offsets[place + 1]):
            distance = lists.distances[np.uint64(entry)]
            neighbor = non_negative(lists.neighbors[np.uint64(entry)])
            if distance <= radius * TIE:
                share = distance / radius if distance else 0.0
                total += weights[neighbor] * (share * share if square else max(1 - share, 0.0))
                weight += weights[neighbor]
        totals[0, query], totals[1, query] = total, weight


@kernel
def sum_reversed(
    lists: NeighborLists,
    weights: Ints,
    values: Floats,
    radii: Floats,
    beyond: Floats,
    totals: Floats,
) -> None:
    """Adds each query's value to the totals of its neighbours, if it lies `beyond` their limit."""
    for place in range(len(lists.queries)):
        query = lists.queries[place]
        radius, weight = radii[query] * TIE, weights[query]
        for entry in range(lists.offsets[place], lists.offsets[place + 1]):
            neighbor = non_negative(lists.neighbors[np.uint64(entry)])
            if beyond[neighbor] * TIE < lists.distances[np.uint64(entry)] <= radius:
                totals[0, neighbor] += weight * values[query]
                totals[1, neighbor] += weight


@kernel
def find_k_distances(
    lists: NeighborLists, weights: Ints, remaining_k: Ints, k_distances: Floats
) -> None:
    for place in range(len(lists.queries)):
        query, start, stop = lists.queries[place], lists.offsets[place], lists.offsets[place + 1]
        k, searched = remaining_k[query], lists.k_distances[place]
        k_distances[query] = (
            weighted_kth(lists.distances, lists.neighbors, start, stop, weights, k, searched)
            if k
            else 0.0
        )


@kernel
def sort_nearest(
    lists: NeighborLists,
    starts: Ints,
    labels: Ints,
    places: Ints,
    tie: float,
    distances: Floats,
    nearest: Ints,
) -> None:
    """A heapsort of each list's first items, by distance and then by label.

    Neighbour i stands for the items `labels[starts[i]:starts[i + 1]]`, which are in ascending
    order. Query q fills row `places[q]` of the outputs, unless that is negative. Distances within
    the factor `tie` of the k-distance count as equal to it.
    """
    k = distances.shape[1]
    for place in range(len(lists.queries)):
        row = places[lists.queries[place]]
        if row < 0:
            continue
        for entry in range(lists.offsets[place], lists.offsets[place + 1]):
            neighbor, distance = lists.neighbors[entry], lists.distances[entry]
            if distance * tie >= lists.k_distances[place]:
                distance = lists.k_distances[place]
            for item in range(starts[neighbor], starts[neighbor + 1]):
                if not _precedes(distance, labels[item], distances[row, 0], nearest[row, 0]):
                    break
                _replace_top(distances, nearest, row, k, distance, labels[item])
        for last in range(k - 1, 0, -1):
            distance, label = distances[row, last], nearest[row, last]
            distances[row, last], nearest[row, last] = distances[row, 0], nearest[row, 0]
            _replace_top(distances, nearest, row, last, distance, label)


@inlined
def _precedes(distance: float, label: int, other_distance: float, other_label: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (label < other_label))


@inlined
def _replace_top(
    distances: Floats, labels: Ints, row: int, size: int, distance: float, label: int
) -> None:
    """Puts an item in the place of the farthest one of a binary heap, and sifts it down."""
    at = 0
    while 2 * at + 1 < size:
        child, other = 2 * at + 1, min(2 * at + 2, size - 1)
        child += _precedes(
            distances[row, child], labels[row, child], distances[row, other], labels[row, other]
        )
        if not _precedes(distance, label, distances[row, child], labels[row, child]):
            break
        distances[row, at], labels[row, at] = distances[row, child], labels[row, child]
        at = child
    distances[row, at], labels[row, at] = distance, label
