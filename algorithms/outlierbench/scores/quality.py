"""How well scores rank the true outliers."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from outlierbench.arrays import Flags, Floats


def ranking_quality(scores: Floats, truth: Flags) -> dict[str, float]:
    """Precision at N takes the N true outliers' count, and shares the last places among ties."""
    count = int(truth.sum())
    cut = np.partition(scores, -count)[-count]
    above, tied = scores > cut, scores == cut
    hits = truth[above].sum() + (count - above.sum()) * truth[tied].mean()
    return {
        "roc_auc": float(roc_auc_score(truth, scores)),
        "average_precision": float(average_precision_score(truth, scores)),
        "precision_at_n": float(hits / count),
    }
