"""Seeded inputs, most of them of the kinds that break neighbour searches."""

import numpy as np
import pandas as pd

ONE_MACHINE = {"cof", "inflo", "odin"}  # the methods that refuse several nodes

# A small table with one far row, and the same as text with and without a header.
X = np.random.default_rng(0).normal(size=(60, 3)).round(4)
X[7] = 9
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(name=[f"n{i}" for i in range(60)])
CLEAN = FRAME.to_csv(index=False)
BARE = FRAME[["a", "b", "c"]].to_csv(index=False, header=False)


def _far_outlier(rng, shape):
    X = rng.normal(size=shape)
    X[0] = 1e12
    return X


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 5, shape) * 0.1,
    "binary": lambda rng, shape: rng.integers(0, 2, shape) * 1.0,
    "copies": lambda rng, shape: rng.normal(size=shape)[rng.geometric(0.05, shape[0]) % shape[0]],
    "offset": lambda rng, shape: 1e9 + rng.integers(0, 200, shape) / 8,
    "far clusters": lambda rng, shape: (
        rng.normal(size=shape) + rng.integers(0, 3, (shape[0], 1)) * 1e9
    ),
    "mixed scales": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-8, 9, shape[1])
    ),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "far outlier": _far_outlier,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-100,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e100,
    "every magnitude": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-40, 40, (shape[0], 1))
    ),
    "all equal": lambda rng, shape: np.full(shape, 3.0),
    "fill values": lambda rng, shape: np.where(
        rng.random(shape) < 0.15 / shape[1],
        rng.choice([1e38, -1e36], shape),
        rng.normal(size=shape),
    ),
}


def awkward(kind, seed, most_rows=500):
    """Rows, a k that fits them, and a radius at which some row has its k-th neighbour."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    X = KINDS[kind](rng, (int(rng.integers(8, most_rows)), int(rng.choice([1, 2, 3, 7, 20]))))
    k = int(rng.integers(1, min(len(X), 40)))
    r = np.sort(np.linalg.norm(X - X[-1], axis=1))[k]
    return X, k, float(r) or 1.0


def column(*values):
    return np.array(values, float)[:, None]


def steps(seed, start=20.0):
    """The differences of one-decimal readings, and then a step 100 times the usual."""
    walk = np.random.default_rng(seed).normal(0, 0.3, 3000).cumsum()
    return column(*np.diff((start + walk).round(1)), 30)


def heap_cases(seed):
    """In each, the last row must rank first and be flagged."""
    rng = np.random.default_rng(seed)
    return {
        "spike on a flat signal": column(*[0] * 200, 1000),
        "stray beside a heap": np.vstack([rng.normal(size=(300, 2)), [[50, 50]] * 40, [[50, 90]]]),
        "heap inside a spread": column(*np.linspace(-1, 1, 400), *[0.001] * 100, 3),
        "many zeros": column(*[0] * 500, *rng.exponential(size=1000), 15),
        "copies up to rounding": steps(seed),
        "capped": column(*np.minimum(rng.normal(size=1500), 1), 9),
        "between two levels": column(*[0] * 100, *[10] * 100, 5),
        "several spikes": column(*[7] * 300, 7.5, 9, -4, 500),
    }


def planted(columns, seed, rows=6000, outliers=20):
    """Three clusters with no stragglers, then outliers well away. Also which rows those are."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (3, columns))
    noise = rng.normal(size=(2 * rows, columns))
    noise = noise[np.linalg.norm(noise, axis=1) < columns**0.5 + 2][:rows]
    inliers = centres[rng.integers(0, 3, rows)] + noise
    far = rng.uniform(-30, 30, (50 * outliers, columns))
    far = far[np.linalg.norm(far[:, None] - centres, axis=2).min(axis=1) > 8 + columns**0.5]
    return np.vstack([inliers, far[:outliers]]), np.arange(rows + outliers) >= rows


def orders(rows, seed, first_day=0, days=30):
    """A table with a column of every kind. Later days go on where earlier ones ended."""
    rng = np.random.default_rng(seed)
    minutes = rng.integers(0, days, rows) * 1440 + rng.integers(8 * 60, 20 * 60, rows)
    start = pd.Timestamp("2026-01-01") + pd.Timedelta(days=first_day)
    items, country = 1 + rng.poisson(2, rows), rng.choice(["DE", "FR", "US"], rows)
    topics = np.random.default_rng(0).normal(size=(3, 12))
    table = {
        "order_id": first_day * 10_000 + np.arange(rows),
        "placed": start + pd.to_timedelta(np.sort(minutes), "min"),
        "country": country,
        "currency": np.where(country == "US", "USD", "EUR"),
        "items": np.where(rng.random(rows) < 0.05, np.nan, items),
        "amount": (items * rng.lognormal(2.5, 0.15, rows)).round(2),
        "express": rng.random(rows) < 0.3,
        "topic": list(topics[rng.integers(0, 3, rows)] + rng.normal(0, 0.2, (rows, 12))),
        "note": [f"ring at door {each}" for each in rng.integers(0, 10**6, rows)],
    }
    return pd.DataFrame(table)


def as_csv(frame):
    lists = frame.assign(topic=frame.topic.map(lambda each: str(each.tolist())))
    return lists.to_csv(index=False)
