"""Constraints on parameters. Each class states its own, and the command line follows from them."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from outlierbench.errors import InputError


class Constraint(NamedTuple):
    """What a parameter means, and which values it may take."""

    kind: type
    meaning: str
    allowed: str
    accepts: Callable[[Any], bool]
    optional: bool = False  # None is allowed too
    has_useful_default: bool = True  # if not, the command line asks for a value

    def checked(self, name: str, value: Any) -> Any:
        """The value as a plain Python one, since arithmetic on NumPy's small integers overflows."""
        if value is None and self.optional:
            return None
        if (isinstance(value, bool) and self.kind is not bool) or not self.accepts(value):
            raise InputError(f"{name} must be {self.allowed}, not {value!r}")
        return self.kind(value)


def whole_number(
    meaning: str, least: int, most: float = math.inf, optional: bool = False
) -> Constraint:
    allowed = f"a whole number from {least}" + (f" to {most}" if most < math.inf else " up")
    return Constraint(
        int,
        meaning,
        allowed,
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
        optional,
    )


def number(
    meaning: str, above: float = 0, below: float = math.inf, optional: bool = False
) -> Constraint:
    sides = {"above": above, "below": below}
    limits = [f"{side} {limit:g}" for side, limit in sides.items() if math.isfinite(limit)]
    return Constraint(
        float,
        meaning,
        f"a number {' and '.join(limits)}".strip(),
        lambda value: isinstance(value, Real) and above < float(value) < below,
        optional,
    )


def one_of(meaning: str, *choices: str) -> Constraint:
    return Constraint(
        str,
        meaning,
        " or ".join(choices),
        lambda value: isinstance(value, str) and value in choices,
    )


# Constraints that unrelated classes share.
K = whole_number("the number of neighbours, not counting the row itself", 1)
RADIUS = number("the radius within which an inlier has k neighbours, in the data's units")._replace(
    has_useful_default=False
)
THETA = number("flag the scores above this")
SEARCH = one_of(
    "how neighbours are searched, which changes no result", "auto", "tree", "loop", "naive"
)
METRIC = one_of("the distance between rows", "euclidean", "cosine")
NOVELTY = Constraint(
    bool,
    "whether scikit-learn's methods for new rows take the place of fit_predict",
    "True or False",
    lambda value: isinstance(value, bool | np.bool_),
)
SEED = whole_number("the seed of the random choices", 0, 2**32 - 1)
NODES = whole_number("the number of workers, of one core each", 1, optional=True)
