"""Approximate neighbours: the nearest among the rows that stand close in some orderings."""

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels.distance import squared_distance
from outlierbench.neighbors.kernels.jit import MOST_WORK, inlined, kernel, non_negative, read_only
from outlierbench.system.tally import count_distances
from outlierbench.system.threads import in_parallel, spans, stop_if_interrupted

_SORT_STEPS = 100  # about what sorting costs for each candidate


class WindowSearch:
    """`members` and `distances` hold each row's k nearest so far, by distance and then number."""

    def __init__(self, count: int, k: int) -> None:
        self._k = k
        self.members: Ints = np.full((count, k), -1, np.int32)
        self._squared = np.full((count, k), np.inf)

    @property
    def distances(self) -> Floats:
        return np.sqrt(self._squared)

    def add_ordering(self, all_rows: Floats, order: Ints) -> None:
        """Offers each row its k predecessors and its k successors."""
        k = self._k

        def search(span: tuple[int, int]) -> None:
            first = max(span[0] - k, 0)
            numbers = read_only(order[first : span[1] + k], np.int32)
            start, stop = span[0] - first, span[1] - first
            window = np.empty((len(numbers), k))
            rows, found = all_rows[numbers], (self.members, self._squared)
            spare = np.empty((2, 3 * k), np.int32), np.empty((2, 3 * k))
            step = max(1, MOST_WORK // (4 * k * (_SORT_STEPS + rows.shape[1])))
            for begin in range(0, stop, step):
                stop_if_interrupted()
                _offer(rows, numbers, start, begin, min(begin + step, stop), window, *found, *spare)

        in_parallel(search, spans(len(order), 1024, 4096))
        count_distances(np.minimum(np.arange(len(order)), k).sum())


@kernel
def _offer(
    rows: Floats,
    numbers: Ints,
    start: int,
    begin: int,
    end: int,
    window: Floats,
    members: Ints,
    squared: Floats,
    new_members: Ints,
    new_squared: Floats,
) -> None:
    """Works on the places from `begin` to `end`. Those before `start` only supply distances.

    `window[i, j]` gets the distance from i to its successor j + 1, which serves both rows.
    """
    k = window.shape[1]
    for place in range(begin, end):
        ahead = min(k, len(rows) - 1 - place)
        for step in range(ahead):
            window[place, step] = squared_distance(rows, place, rows, place + step + 1)
        if place < start:
            continue
        row, count = numbers[place], 0
        farthest = squared[row, k - 1]
        for step in range(ahead):
            value = window[place, step]
            new_members[0, count], new_squared[0, count] = numbers[place + step + 1], value
            count = non_negative(count + (value <= farthest))
        for step in range(min(k, place)):
            value = window[place - step - 1, step]
            new_members[0, count], new_squared[0, count] = numbers[place - step - 1], value
            count = non_negative(count + (value <= farthest))
        if count:
            _keep_nearest(members[row], squared[row], new_members, new_squared, count)


@inlined
def _keep_nearest(
    members: Ints, squared: Floats, new_members: Ints, new_squared: Floats, count: int
) -> None:
    """Merge-sorts the new candidates, and merges them with the k held, of which some may be."""
    k, side, width = len(members), 0, 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            _merge(new_members, new_squared, side, start, middle, stop)
        side, width = 1 - side, 2 * width
    count = min(count, k)
    for rank in range(k):
        new_members[side, count + rank], new_squared[side, count + rank] = (
            members[rank],
            squared[rank],
        )
    _merge(new_members, new_squared, side, 0, count, count + k)
    rank, previous = 0, -1
    for place in range(count + k):
        member = new_members[1 - side, place]
        members[rank], squared[rank] = member, new_squared[1 - side, place]
        rank, previous = non_negative(rank + (member != previous)), member
        if rank == k:
            break


@inlined
def _merge(members: Ints, squared: Floats, side: int, start: int, middle: int, stop: int) -> None:
    """Merges two sorted runs on one side of the arrays into the other side."""
    side, other = non_negative(side), non_negative(1 - side)
    left, right = non_negative(start), non_negative(middle)
    for place in range(start, stop):
        take_left = right == stop
        if left < middle and right < stop:
            a, b = squared[side, left], squared[side, right]
            take_left = (a < b) | ((a == b) & (members[side, left] < members[side, right]))
        taken = left if take_left else right
        members[other, non_negative(place)] = members[side, taken]
        squared[other, non_negative(place)] = squared[side, taken]
        left, right = non_negative(left + take_left), non_negative(right + 1 - take_left)
