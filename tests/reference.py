"""The definitions, as plainly as they can be written: every pair, in float64."""

import math

import numpy as np

TIE = 1 + 1e-10


def distances(these, those):
    these, those = np.asarray(these, float), np.asarray(those, float)
    return np.sqrt(((these[:, None] - those[None]) ** 2).sum(axis=2))


def to_others(X):
    D = distances(X, X)
    np.fill_diagonal(D, np.inf)
    return D


def knn(X, k):
    return np.sort(to_others(X))[:, k - 1]


def db(X, k, r):
    return np.maximum(k - (to_others(X) <= r * TIE).sum(axis=1), 0) / k


def knn_mean(X, k, new=None):
    return np.sort(to_others(X) if new is None else distances(new, X))[:, :k].mean(axis=1)


def _neighborhoods(D, k):
    k_distance = np.sort(np.pad(D, ((0, 0), (0, k)), constant_values=np.inf))[:, k - 1]
    return k_distance, (k_distance[:, None] * TIE >= D) & np.isfinite(D)


def _mean(values, near):
    return np.where(near, values, 0).sum(axis=1) / near.sum(axis=1)


def _textbook(D, k, new=None):
    """LOF from the distances between rows, which are infinite where a row is no neighbour.

    `new` holds the distances from new rows to those, to score them instead. The other factors
    below take the same arguments.
    """
    with np.errstate(all="ignore"):
        k_distance, near = _neighborhoods(D, k)
        density = own = 1 / _mean(np.maximum(k_distance, D), near)
        if new is not None:
            _, near = _neighborhoods(new, k)
            own = 1 / _mean(np.maximum(k_distance, new), near)
        return _mean(density, near) / own


def textbook_lof(X, k):
    """Infinite beside a heap, and NaN at one."""
    return _textbook(to_others(X), k)


def _with_heap_rule(factor, X, k, new):
    D = to_others(X)
    N = None if new is None else distances(new, X)
    k_distance = np.sort(D if new is None else N)[:, k - 1]
    in_heap = (D == 0).sum(axis=1) >= k
    with np.errstate(all="ignore"):
        scores = factor(D, k, N)
        if in_heap.any():
            repeat = in_heap & np.tril(D == 0).any(axis=1)
            beside = 1000 * (1 + k_distance / (np.ptp(X, axis=0).max() or 1))
            if (~repeat).sum() > k:
                to_first = None if new is None else N[:, ~repeat]
                as_one_row = np.ones(len(scores))
                chosen = ~repeat if new is None else slice(None)
                as_one_row[chosen] = factor(D[np.ix_(~repeat, ~repeat)], k, to_first)
                beside = np.fmax(as_one_row, factor(np.where(in_heap & (D == 0), np.inf, D), k, N))
            near = _neighborhoods(D if new is None else N, k)[1]
            scores = np.where((near & in_heap).any(axis=1), beside, scores)
    return np.where(k_distance > 0, scores, 1.0)


def lof(X, k, new=None):
    """The scores of X, or of `new` rows against X. So do the detectors below."""
    return _with_heap_rule(_textbook, X, k, new)


def loop(X, k, new=None, significance=3):
    def factor(D, k, new):
        queries = D if new is None else new
        near = _neighborhoods(queries, k)[1]
        standard_distance = np.sqrt(_mean(D**2, _neighborhoods(D, k)[1]))
        return np.sqrt(_mean(queries**2, near)) / _mean(standard_distance, near)

    fitted, own = (_with_heap_rule(factor, X, k, rows) - 1 for rows in (None, new))
    scale = significance * math.sqrt(2 * np.mean(np.where(abs(fitted) > 1e-9, fitted, 0) ** 2))
    return np.array([(math.erf(each / scale) if scale else 1) * (each > 1e-9) for each in own])


def _reverse_neighbors(D, k, new):
    """For each row, or each new one, which rows have it within their k-distance."""
    return _neighborhoods(D, k)[0] * TIE >= (D.T if new is None else new)


def odin(X, k, new=None):
    N = None if new is None else distances(new, X)
    return 1 / (1 + _reverse_neighbors(to_others(X), k, N).sum(axis=1))


def inflo(X, k, new=None):
    def factor(D, k, new):
        k_distance, near = _neighborhoods(D if new is None else new, k)
        influence = near | _reverse_neighbors(D, k, new)
        return _mean(1 / _neighborhoods(D, k)[0], influence) * k_distance

    return _with_heap_rule(factor, X, k, new)


def _chaining_distances(queries, D, k):
    averages = []
    for to_query, near in zip(queries, _neighborhoods(queries, k)[1], strict=True):
        cost, between = to_query[near], D[np.ix_(near, near)]
        between[np.isinf(between)] = 0  # a row and itself, or two rows of a heap
        is_copy, waiting, steps = np.tril(between == 0, -1).any(axis=1), near[near], []
        while len(steps) < k:
            lowest = cost[waiting].min()
            joining = waiting & (cost <= lowest * TIE)
            steps += [lowest] * (joining & ~is_copy).sum() + [0] * (joining & is_copy).sum()
            cost, waiting = np.minimum(cost, between[joining].min(axis=0)), waiting & ~joining
        averages.append(np.average(steps[:k], weights=range(k, 0, -1)))
    return np.array(averages)


def cof(X, k, new=None):
    def factor(D, k, new):
        fitted = _chaining_distances(D, D, k)
        own = fitted if new is None else _chaining_distances(new, D, k)
        return own / _mean(fitted, _neighborhoods(D if new is None else new, k)[1])

    return _with_heap_rule(factor, X, k, new)


def distinct_lof(X, k):
    """MR-DLOF's variant, in which rows at distance 0 are no neighbours."""
    D = distances(X, X)
    if not D.any():
        return np.ones(len(D))
    k_distance = np.array([np.sort(row[row > 0])[:k][-1] for row in D])
    near = (D > 0) & (k_distance[:, None] * TIE >= D)
    density = np.array(
        [1 / np.maximum(k_distance, d)[n].mean() for d, n in zip(D, near, strict=True)]
    )
    return np.array([density[n].mean() for n in near]) / density


def assert_same(scores, expected):
    np.testing.assert_allclose(scores, expected, rtol=1e-9, atol=0)
