"""Metrics, derived from what a trial stored."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from loading import part_files
from outlierbench import LOF
from outlierbench.arrays import Flags, Floats, Ints
from outlierbench.neighbors import TIE, Index, find_copies
from outlierbench.neighbors.nearest_rows import nearest_rows
from outlierbench.papers.wknnom.wknnom import outlier_factor, weigh
from outlierbench.scores.flagging import FlagRule
from outlierbench.scores.quality import ranking_quality
from outlierbench.shards import NpyParts
from protocols import divide

Metrics = dict[str, Any]


def from_findings(found: Any) -> Metrics:
    metrics = {
        "flagged": found["outliers"].mean(),
        "all_finite": np.isfinite(found["scores"]).all(),
    }
    if pruned := {name: float(found[name]) for name in found if name.startswith("pruned_")}:
        metrics |= pruned | {"pruned": sum(pruned.values())}
    if "sent" in found:
        metrics["sent"] = float(found["sent"])
    if "partition_sizes" in found:
        metrics["load_ratio"] = found["partition_sizes"].max() / found["partition_sizes"].min()
    return metrics


def agreement(flags: Flags, truth: Flags) -> Metrics:
    hits, flagged, true = (int(each.sum()) for each in (flags & truth, flags, truth))
    return {
        "precision": hits / flagged if flagged else np.nan,
        "recall": hits / true if true else np.nan,
        "f1": 2 * hits / (flagged + true) if flagged + true else np.nan,
    }


def _undefined(reasons: dict[str, Any]) -> Metrics:
    """The column that tells why a metric is empty, if any of the reasons holds."""
    holding = [reason for reason, holds in reasons.items() if holds]
    return {"undefined": "; ".join(holding)} if holding else {}


def against_labels(found: Any, data: Path, params: dict[str, Any]) -> Metrics:
    truth, protocol = np.load(data / "labels.npy"), params.get("protocol")
    if protocol:
        truth = truth[_scored_rows(data, tuple(protocol.items()))]
    metrics = agreement(found["outliers"], truth)
    unranked = {
        "one class": truth.all() or not truth.any(),
        "non-finite score": not np.isfinite(found["scores"]).all(),
    }
    if any(unranked.values()):
        metrics |= dict.fromkeys(["roc_auc", "average_precision", "precision_at_n"], np.nan)
    else:
        metrics |= ranking_quality(found["scores"], truth)
    metrics |= _undefined(unranked | {"nothing flagged": not found["outliers"].any()})
    return (
        metrics
        | {
            "sensitivity": metrics["recall"],
            "accuracy": (found["outliers"] == truth).mean(),
            "accuracy_of_none": 1 - truth.mean(),
        }
        | ({} if protocol or not part_files(data) else {"most_copies": _most_copies(data)})
    )


def against_lof(found: Any, data: Path, params: dict[str, Any]) -> Metrics:
    exact = LOF(**{name: params[name] for name in ("k", "theta") if name in params})
    truth = FlagRule(exact.theta).flags(_lof_scores(data, exact.k))
    metrics = agreement(found["outliers"], truth)
    reasons = {"one class": not truth.any(), "nothing flagged": not found["outliers"].any()}
    if "suspects" in found:
        reasons["no suspects"] = not found["suspects"].any()
        metrics["suspect_precision"] = agreement(found["suspects"], truth)["precision"]
    return metrics | _undefined(reasons)


def against_weighted(found: Any, data: Path, params: dict[str, Any]) -> Metrics:
    """Against WKNNOM's own score from exact weighted neighbours. Recall tolerates ties."""
    if "weights" not in found:
        return {"overlap": np.nan, "neighbor_recall": np.nan, "undefined": "no weights"}
    distances = _weighted_distances(data, params["k"], tuple(found["weights"]))
    truth = FlagRule.top_share(params.get("contamination"), params.get("top")).flags(
        outlier_factor(distances)
    )
    radii = distances[found["probes"], -1:] * TIE
    return {
        "overlap": agreement(found["outliers"], truth)["recall"],
        "neighbor_recall": (found["probe_distances"] <= radii).mean(),
    } | _undefined({"one class": not truth.any()})


AGAINST = {"labels": against_labels, "lof": against_lof, "weighted": against_weighted}


def _rows(data: Path) -> Floats:
    return np.asarray(NpyParts(part_files(data)), float)


@lru_cache(16)
def _scored_rows(data: Path, protocol: tuple[tuple[str, Any], ...]) -> Ints:
    return divide(dict(protocol), np.load(data / "labels.npy")).scored


@lru_cache(1024)
def _most_copies(data: Path) -> int:
    return int(find_copies(_rows(data)).weights.max())


@lru_cache(16)
def _lof_scores(data: Path, k: int) -> Floats:
    return LOF(k).fit(_rows(data)).scores_


@lru_cache(4)
def _weighted_distances(data: Path, k: int, weights: tuple[float, ...]) -> Floats:
    return nearest_rows(Index(weigh(_rows(data), np.array(weights))), k)[0]
