"""The methods' ranks on one metric: which datasets count, and what a failure counts as."""

import numpy as np
import pandas as pd
from plots.panels import Panel
from plots.pooling import is_timing
from plots.style import Styles

from comparison.rank_tests import RankTests
from comparison.score_grid import ScoreGrid, common_part, on_common_part, with_methods
from results import better_of

_ALPHA = 0.05


def sign_of(panel: Panel) -> int:
    """What turns the panel's metric into a loss, of which less is better."""
    return 1 if better_of(panel) == "lower" else -1


class Ranking:
    def __init__(self, panel: Panel, rows: pd.DataFrame, styles: Styles) -> None:
        self.rows = with_methods(rows, styles, is_timing(panel["y"]))
        self.grid = grid = ScoreGrid(self.rows, panel["y"])
        self._alpha = panel.get("alpha", _ALPHA)
        losses = sign_of(panel) * grid.means
        if panel.get("failures", "last") == "last":
            # To leave those datasets out would reward a method for failing on the hard ones.
            failed = ~grid.status.isin(["ok", "unrecorded"])
            losses = losses.mask(failed.mul(losses.notna().any(axis=1), axis=0), np.inf)
        self.losses = losses.loc[common_part(losses.notna())]
        self.note = on_common_part("Ranks", losses.notna())
        if np.isinf(self.losses).any(axis=None):
            self.note += " Where a method has no result, it loses to all that have one."

    def tests(self) -> RankTests:
        return RankTests(self.losses if len(self.losses) else pd.DataFrame(), self._alpha)
