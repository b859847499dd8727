"""Writes each point's name beside it, where it hides no other name or point."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

from plots.style import font_scale

_GAPS = 4.5, 10, 17, 25, 34, 45, 58  # in points; beyond the first, a line leads to the name
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 22, 158, 338, 202, 68, 112, 292, 248])
_MARKER_RADIUS = 3.2
_LEADER = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2.5}


def name_points(axes: Any, names: list[str], places: list[tuple[float, float]]) -> None:
    """The panel must have its final size and limits. The most crowded points choose first."""
    pixels = axes.figure.dpi / 72
    centres = axes.transData.transform(places)
    taken = [Bbox([centre, centre]).padded(_MARKER_RADIUS * pixels) for centre in centres]
    closeness = 1 / (10 * pixels + np.linalg.norm(centres[:, None] - centres, axis=2))
    for point in np.argsort(-closeness.sum(axis=1), kind="stable"):
        label = axes.annotate(
            names[point],
            places[point],
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=6.5 * font_scale(),
            in_layout=False,
        )
        axes.figure.typeset(label)
        half = label.get_window_extent().size / 2 + 0.5 * pixels
        offset, box, leader = _best_place(centres, point, half, taken, axes.bbox, pixels)
        label.set_position(((box.min + half) - centres[point]) / pixels)
        if leader:
            line = {"textcoords": "offset points", "arrowprops": _LEADER, "in_layout": False}
            axes.annotate("", places[point], tuple(offset), **line)
        taken += [box, *leader]


def _best_place(
    centres: Any, point: int, half: Any, taken: list[Bbox], frame: Bbox, pixels: float
) -> Any:
    """The nearest that is free and clearly this point's, or else the one that hides least."""
    centre, others = centres[point], np.delete(centres, point, axis=0)
    corners = np.array([box.get_points() for box in taken])

    def hidden(box: Bbox) -> float:
        overlaps = np.minimum(corners[:, 1], box.max) - np.maximum(corners[:, 0], box.min)
        return overlaps.clip(0).prod(axis=1).sum()

    best: tuple[float, Any] = np.inf, None
    for gap, angle in product(_GAPS, _ANGLES):
        direction = np.array([np.cos(angle), np.sin(angle)])
        side = np.sign(direction.round(6))
        middle = centre + gap * pixels * direction + side * half
        box = Bbox([middle - half, middle + half])
        steps = centre + np.arange(6, gap, 2)[:, None] * pixels * direction
        leader = [Bbox([step, step]).padded(pixels) for step in steps]
        outside = not (frame.contains(*box.min) and frame.contains(*box.max))
        cost = hidden(box) + sum(map(hidden, leader)) + outside * box.width * box.height
        distances = np.linalg.norm(others - others.clip(box.min, box.max), axis=1)
        cost += not leader and (distances < (gap + 2) * pixels).any()
        if cost < best[0]:
            best = cost, (gap * direction, box, leader)
        if not cost:
            break
    return best[1]
