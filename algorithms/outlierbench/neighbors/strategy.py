"""Chooses how to search, by trying a few of the queries.

No choice changes a result, and none depends on a clock, so on one kind of processor the work is
the same in every run.
"""

from typing import NamedTuple

import numpy as np

from outlierbench.arrays import Floats, Ints
from outlierbench.neighbors.kernels import tree_search
from outlierbench.neighbors.kernels.candidates import SPARE_ENTRIES, Queries, sure_queries
from outlierbench.neighbors.kernels.distance import TIE
from outlierbench.neighbors.kernels.dot_products import INSTRUCTIONS, MOST_COLUMNS
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import pack
from outlierbench.neighbors.kernels.quantized import Quantizer, expected_errors
from outlierbench.neighbors.kernels.tree import Tree, thinned
from outlierbench.system.threads import in_parallel

_LEAST_LEAVES = 32
_LEAST_PROBES, _MOST_PROBES = 2, 32  # leaves that are searched to see how well the tree prunes
_SAMPLE_QUERIES = 48
_SAMPLE_EXTRA = 32  # neighbours that each of those finds beyond its own
# Below any of these, quantizing does not pay. The last counts the columns of all pairs.
_LEAST_QUERIES, _LEAST_COLUMNS, _LEAST_WORK = 512, 10, 1 << 29
_TILED_SHARE = 0.6  # of the time for all pairs, since each pair serves both of its rows
_UNPRUNED_TREE_SHARE = 1.15  # since its leaves are not full
# The tiled search holds all lists at once, at 12 bytes per entry.
_MOST_TILED_ENTRIES = 1 << 27
_LONGEST_TILED_LIST = 256  # and one more entry for each column

# Costs are in the time that the float32 filter takes for one column of one pair.
_PAIR_COST, _INTEGER_PAIR_COST = 4, 7  # besides the columns
_CANDIDATE_COST, _EXACT_COLUMN_COST = 7000, 20
_LEAST_SAVED = 60_000  # for each query, to pay for quantizing and for the sample that judges it


class Strategy(NamedTuple):
    columns: Ints  # those that differ between any rows
    tiled_size: int = 0  # the typical length of a list in a tiled search, or 0 to use the tree
    quantizer: Quantizer | None = None
    trust: float = 1.0  # see `Queries`
    prunes: bool = True  # whether the tree keeps a query from most rows
    tests_boxes: bool = True


def choose_strategy(tree: Tree, weights: Ints, queries: Queries, columns: Ints) -> Strategy:
    """Only the `columns` differ between any rows. Tiles need the queries to be the tree's rows."""
    own, rows = queries.leaves is tree.leaves, len(weights)
    k = int(queries.remaining_k.max(initial=1))
    may_quantize = (
        bool(INSTRUCTIONS)
        and len(queries.remaining_k) >= _LEAST_QUERIES
        and len(queries.remaining_k) * rows * len(columns) >= _LEAST_WORK
        and _LEAST_COLUMNS <= len(columns) <= MOST_COLUMNS
    )
    if not (may_quantize or (own and len(tree.axes) >= _LEAST_LEAVES)):
        return Strategy(columns)
    of_all_pairs = _TILED_SHARE if own and fits_tiles(k, k, rows, len(columns)) else 1.0
    float32 = _PAIR_COST + len(columns)
    quickest: float = float32
    if may_quantize:
        quickest = min(quickest, _INTEGER_PAIR_COST + INSTRUCTIONS[0].cost * len(columns))
    scanned, sizes = _try_tree(tree, weights, queries, of_all_pairs * quickest / float32)
    if scanned < of_all_pairs * quickest / float32:
        return Strategy(columns)
    size = max(k, int(np.quantile(sizes, 0.95)))
    options = [(scanned * float32 * rows, Strategy(columns, prunes=scanned < 0.5))]
    if own and fits_tiles(k, size, rows, len(columns)):
        options.append((_TILED_SHARE * float32 * rows, Strategy(columns, size)))
    most_saved = min(cost for cost, _ in options) - of_all_pairs * quickest * rows
    if may_quantize and most_saved > _LEAST_SAVED:
        options += _integer_options(tree, queries, columns, k, size)
    return min(options, key=lambda option: option[0])[1]


def fits_tiles(k: int, size: int, rows: int, columns: int) -> bool:
    if k > _LONGEST_TILED_LIST + columns:  # the tree's guesses then save more than tiles do
        return False
    longest = _LONGEST_TILED_LIST + columns + min(rows // 32, SPARE_ENTRIES // rows)
    return size <= longest and size * rows <= _MOST_TILED_ENTRIES


def _try_tree(tree: Tree, weights: Ints, queries: Queries, enough: float) -> tuple[float, Ints]:
    """The tree's cost as a share of comparing with every row, and the lengths of some lists."""
    starts = queries.leaves.starts
    count = len(starts) - 1
    probes = min(_MOST_PROBES, max(_LEAST_PROBES, count // 64))
    probed = np.unique(np.linspace(0, count, 2 * probes + 1)[1::2].astype(int)).tolist()
    # One block of each leaf costs the same for each query as all of them would.
    remaining_k = np.zeros_like(queries.remaining_k)
    first_blocks = {
        leaf: slice(starts[leaf], min(starts[leaf] + LANES, starts[leaf + 1])) for leaf in probed
    }
    for block in first_blocks.values():
        remaining_k[block] = queries.remaining_k[block]
    some = queries._replace(remaining_k=remaining_k)

    def probe(leaf: int) -> tuple[int, Ints]:
        [(lists, cost)] = tree_search.find_nearest(tree, weights, some, (leaf, leaf + 1), 1.0, True)
        return cost, np.diff(lists.offsets)[:LANES]

    found: list[tuple[int, Ints]] = []
    # Where the tree is far ahead or prunes nothing, a quarter of the probes already shows it.
    for leaves, margin in (probed[2::4], 4), (probed[::4] + probed[1::2], 1):
        if found := found + in_parallel(probe, leaves):
            costs, sizes = zip(*found, strict=True)
            scanned = sum(costs) * LANES / (sum(map(len, sizes)) * len(weights))
            if margin * scanned < enough or scanned > 1:
                break
    return scanned, np.concatenate(sizes)


def _integer_options(
    tree: Tree, queries: Queries, columns: Ints, k: int, size: int
) -> list[tuple[float, Strategy]]:
    """Each instruction's cost per query, from how many more rows its bounds let through.

    Heavy tails, mixed scales and clusters that lie far apart all show up as many such rows. They
    are counted for a few queries, among one in every `step` rows.
    """
    own, rows, origin = queries.leaves is tree.leaves, tree.leaves.rows, tree.leaves.origin
    step = max(1, min(max(k // 2, 8), len(rows) // 128))
    chosen = np.linspace(0, len(queries.remaining_k) - 1, _SAMPLE_QUERIES).astype(int)
    sample, rank = queries.leaves.rows[chosen], -(-k // step)
    squares = _nearest_squares(tree, step, sample, 2 * rank + size // step + _SAMPLE_EXTRA)
    kth = np.minimum(squares[:, rank - 1], queries.bounds[chosen]).clip(1e-300, 1e300) * TIE**2
    # Rounding errors point in all directions, so a distance lies near the middle of its bounds.
    trust = min(1.0, 0.5 + (1 + np.median(np.count_nonzero(sample != origin, axis=1))) ** -0.5)

    def more_within(slack: Floats) -> Floats:
        near = squares <= (kth + slack)[:, None]
        more = step * (near & (squares > kth[:, None])).sum(axis=1)
        # Where the sample is used up, most rows may get through.
        return np.where(near[:, -1] & (more > 0), np.maximum(more, len(rows) / 8), more)

    options = []
    for place, instruction in enumerate(INSTRUCTIONS):
        errors, rounding = expected_errors(sample[:, columns], origin[columns], instruction)
        t = float(np.median(2 * errors / np.sqrt(kth)).clip(1e-5, 0.5))
        slack = t * kth + 4 * errors**2 / t + 2 * rounding
        longest = size + int(more_within(2 * trust * slack).mean())
        tiled = own and fits_tiles(k, longest, len(rows), len(columns))
        pairs = len(rows) * (_TILED_SHARE if tiled else _UNPRUNED_TREE_SHARE)
        cost = pairs * (_INTEGER_PAIR_COST + instruction.cost * len(columns))
        cost += more_within(slack).mean() * (_CANDIDATE_COST + _EXACT_COLUMN_COST * len(columns))
        strategy = Strategy(
            columns, longest * tiled, Quantizer(place, t), trust, prunes=False, tests_boxes=False
        )
        options.append((cost, strategy))
    return options


def _nearest_squares(tree: Tree, step: int, sample: Floats, count: int) -> Floats:
    """The `count` least squared distances, other than 0, to one in every `step` of the rows."""
    rows, origin = tree.leaves.rows, tree.leaves.origin
    few = thinned(tree, step)
    queries = sure_queries(
        pack(sample, np.arange(0, len(sample) + 1, len(sample) // 2), origin),
        np.full(len(sample), count + 1, np.int32),
        np.full(len(sample), np.inf),
        np.full(len(sample), -1, np.int32),
    )
    once, squares = np.ones(len(rows), np.int64), np.full((len(sample), count), np.inf)

    def search(leaf: int) -> None:
        [(lists, _)] = tree_search.find_nearest(few, once, queries, (leaf, leaf + 1), 1.0, False)
        for query, found in zip(
            lists.queries, np.split(lists.distances, lists.offsets[1:-1]), strict=True
        ):
            nearest = np.sort(found[found > 0])[:count]
            squares[query, : len(nearest)] = nearest**2

    in_parallel(search, range(2))
    return squares
