"""Times outlierbench beside its peers, checks its answers, prints a table, and draws it."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from cases import CASES, ROOT, Case
from contenders import CONTENDERS
from matplotlib.figure import Figure
from outlierbench.system.hardware import describe_machine
from scipy.spatial.distance import cdist
from watching import Timing, time_contender

OURS = "outlierbench"
_TIE = 1 + 1e-10


def brute_force(X: Any, row: int, case: Case) -> float:
    """One row's score from the textbook, which shares no code with the library. It can be inf."""

    def neighborhood(of: int) -> tuple[Any, float]:
        distances = cdist(X[[of]], X)[0]
        distances[of] = np.inf
        return distances, np.partition(distances, case.k - 1)[case.k - 1]

    distances, radius = neighborhood(row)
    if case.r:
        return max(case.k - (distances <= case.r * _TIE).sum(), 0) / case.k
    if case.is_knn or not radius:
        return radius if case.is_knn else 1.0
    # By the triangle inequality, k-distances at most double with each of the score's three hops.
    X = X[np.append(row, np.flatnonzero(distances <= 8 * radius))]
    near = 1 + np.flatnonzero(cdist(X[:1], X[1:])[0] <= radius * _TIE)
    radii: dict[bytes, float] = {}

    def k_distance(of: int) -> float:
        if (key := X[of].tobytes()) not in radii:
            radii[key] = neighborhood(of)[1]
        return radii[key]

    def density(of: int) -> float:
        distances, radius = neighborhood(of)
        if not radius:
            return np.inf
        members = np.flatnonzero(distances <= radius * _TIE)
        return 1 / np.mean([max(k_distance(other), distances[other]) for other in members.tolist()])

    _, first, copies = np.unique(X[near], axis=0, return_index=True, return_counts=True)
    return float(np.average([density(other) for other in near[first]], weights=copies) / density(0))


def run_case(name: str, peers: list[str], limit: float, patience: float) -> list[dict[str, Any]]:
    case = CASES[name]
    X = np.ascontiguousarray(case.make(), float)
    timings: dict[str, Timing] = {}
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "rows.npy"), X)
        timings[OURS] = time_contender(
            "KNN" if case.is_knn else OURS, file, case.k, case.r, 10 * limit
        )
        scores = np.load(f"{file}.scores.npy")
        # The likeliest winner first, since its time limits the others'.
        for peer in sorted(peers, key=lambda peer: peer != case.first_peer):
            if case.r and peer in ("scikit-learn", "ELKI"):
                continue
            done = [
                timing.seconds
                for each, timing in timings.items()
                if each != OURS and timing.status == "ok"
            ]
            # A peer is stopped once it cannot be the fastest. The cases with targets need the
            # fastest's own time; in the others a lead of `patience` is enough to know.
            enough = min(done, default=limit)
            if case.group in ("real", "shape"):
                enough = min(enough, patience * timings[OURS].seconds)
            elif case.group == "core" and peer == "scikit-learn":
                enough = limit
            timings[peer] = time_contender(peer, file, case.k, case.r, min(limit, enough + 0.5))
    for row in np.random.default_rng(0).choice(len(X), 200 if case.r else 2):
        if np.isfinite(expected := brute_force(X, row, case)):
            np.testing.assert_allclose(scores[row], expected, rtol=1e-9)
    shared = {"case": name, "group": case.group, "rows": len(X), "columns": X.shape[1], "k": case.k}
    return [shared | {"contender": each, **timing._asdict()} for each, timing in timings.items()]


def as_markdown(table: pd.DataFrame) -> str:
    def cell(row: Any) -> str:
        return {"ok": f"{row.seconds:.3g}", "over": f"> {row.seconds:.2g}", "failed": "failed"}[
            row.status
        ]

    names = list(table.contender.unique())
    lines = [["Case", "Rows × columns", *names, "Lead", "MB, ours", "MB, scikit-learn"]]
    lines.append(["---"] * len(lines[0]))
    leads = []
    for name, rows in table.groupby("case", sort=False):
        each = {row.contender: row for row in rows.itertuples()}
        own, learn = each[OURS], each.get("scikit-learn")
        best = min(
            (row for row in each.values() if row is not own and row.status != "failed"),
            key=lambda row: row.seconds,
        )
        lead = f"{'> ' * (best.status == 'over')}{best.seconds / own.seconds:.1f}x"
        memory = f"{'> ' * (learn.status == 'over')}{learn.megabytes:.0f}" if learn else ""
        times = [cell(each[contender]) if contender in each else "" for contender in names]
        lines.append(
            [
                str(name),
                f"{own.rows:,} × {own.columns}",
                *times,
                lead,
                f"{own.megabytes:.0f}",
                memory,
            ]
        )
        if own.group == "core" and learn:
            leads.append([best.seconds / own.seconds, learn.seconds / own.seconds])
    text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if leads:
        fastest, against_learn = np.exp(np.log(leads).mean(axis=0))
        text += f"\n\nGeometric mean of {len(leads)} core LOF cases: "
        text += f"{fastest:.1f}x the best listed peer, {against_learn:.1f}x scikit-learn."
    return f"{text}\n\nSeconds, on {describe_machine()}.\n"


def draw(table: pd.DataFrame, path: Path) -> None:
    cases = list(table.case.unique())
    figure = Figure((10, 1.4 + 0.25 * len(cases)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    colors = ["#000000", "#E69F00", "#56B4E9", "#009E73", "#D55E00", "#CC79A7"]
    for axes, column, label in zip(
        panels, ["seconds", "megabytes"], ["Time (s)", "Peak memory (MB)"], strict=True
    ):
        for name, color, marker in zip(CONTENDERS, colors, "os^Dv<", strict=True):
            for status, face in ("ok", color), ("over", "none"):
                rows = table[(table.contender == name) & (table.status == status)]
                look = {
                    "color": color,
                    "markerfacecolor": face,
                    "label": name if status == "ok" else None,
                }
                axes.plot(rows[column], rows.case.map(cases.index), marker, markersize=5, **look)
        axes.set(xscale="log", xlabel=label, ylim=(len(cases), -1))
        axes.set_yticks(range(len(cases)), cases)
        axes.grid(color="#E8E8E8")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    figure.supxlabel(
        "Hollow marks were stopped at their time limit: the true value lies further right.",
        fontsize=9,
    )
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--peers", nargs="+", default=list(CONTENDERS)[1:], choices=CONTENDERS)
    parser.add_argument("--limit", type=float, default=40, help="seconds for any one peer")
    parser.add_argument(
        "--patience", type=float, default=4, help="stop a peer at this many times our time"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "benchmark")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in arguments.cases or CASES:
        print(name, file=sys.stderr)
        rows += run_case(name, arguments.peers, arguments.limit, arguments.patience)
        pd.DataFrame(rows).to_csv(arguments.output / "speed.csv", index=False)
    draw(table := pd.DataFrame(rows), arguments.output / "speed.png")
    print(as_markdown(table))
