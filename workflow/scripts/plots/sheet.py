"""A figure's frame: its size, its panels, its legend and its footnote."""

import math
import re
import textwrap
from collections import defaultdict
from typing import Any

import numpy as np
from markup.formulas import Formulas
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from plots.point_names import name_points
from plots.style import font_scale, letters

# Matplotlib omits a label with a leading underscore from legends, as it does its default labels.
_USER_LABEL_WITH_UNDERSCORE = re.compile(r"_(?!(child\d+|container\d+|nolegend_)$)")
_ABOVE: Any = "outside upper center"
# A panel's width and height in inches, and how many fit in a row.
_COLUMN = 3.45, 2.35, 3
_STRIP = 2 * 3.45, 0.7 * 2.35, 1
_PANELS = {"table": _STRIP, "timeline": _STRIP, "ranks": (5.5, 0.8, 1), "tradeoff": (3.45, 3.0, 3)}
_NARROWEST_PANEL = 1.7


class Sheet(Figure):
    """A width or height that the style gives is kept exactly. The other grows to make room."""

    def __init__(self, panels: int, kind: str, style: dict[str, Any], formulas: Formulas) -> None:
        self._formulas, self._shows_footnote = formulas, style.get("footnote") != "caption"
        self.given_width, self._height = style.get("size", (None, None))
        self.footnote = ""
        self._remarks: dict[Any, list[str]] = defaultdict(list)
        self.point_names: list[tuple[Any, str, tuple[float, float]]] = []
        width, height, most_across = _PANELS.get(kind, _COLUMN)
        if self.given_width:
            fitting = int(self.given_width / (_NARROWEST_PANEL * font_scale()))
            most_across = max(1, min(most_across, fitting))
        # A row with fewer panels has wider ones, so that no slot is empty.
        rows = np.array_split(range(panels), math.ceil(panels / most_across))
        counts = [len(row) for row in rows]
        super().__init__((width * counts[0], height * len(counts)), layout="constrained")
        grid = self.add_gridspec(len(counts), across := math.lcm(*counts))
        for row, count in enumerate(counts):
            for place in range(count):
                self.add_subplot(grid[row, place * across // count : (place + 1) * across // count])

    def make_room(self, width: float = 0, height: float = 0) -> None:
        """For a panel that needs this many inches, in a figure that has one per row."""
        needed = width, height * len(self.axes)
        self.set_size_inches(*np.maximum(self.get_size_inches(), needed))

    def remark(self, axes: Any, *sentences: str) -> None:
        """What a panel has to add to the footnote."""
        self._remarks[axes] += sentences

    def typeset(self, text: Text) -> None:
        """Only our formulas are maths. Any other dollar sign stays one."""
        if self._formulas.occur_in(text.get_text()) and not text.get_parse_math():
            text.set_text(self._formulas.convert(text.get_text(), _without_maths, str))
            text.set_parse_math(True)

    def wrapped(self, text: str, characters: float) -> list[str]:
        """No line ends within a formula, or within a setting such as k = 5."""
        joined = self._formulas.convert(text, str, lambda maths: maths.replace(" ", "\0"))
        joined = joined.replace(" = ", "\0=\0")
        lines = textwrap.wrap(joined, max(1, int(characters)), break_long_words=False)
        return [line.replace("\0", " ") for line in lines]

    def finish(self, notes: list[str]) -> None:
        """Adds one legend above the panels and the footnote below them."""
        self.footnote = " ".join([*notes, *self._remarks_by_panel()])
        width, height = self.get_size_inches()
        width = self.given_width or width
        height += self._add_legend(width)
        if self._shows_footnote:
            height += self._add_footnote(width)
        self.set_size_inches(width, self._height or height)
        self._typeset_all()
        if self.point_names:
            self.draw_without_rendering()
        for axes in self.axes:
            if named := [(name, place) for own, name, place in self.point_names if own is axes]:
                name_points(axes, *map(list, zip(*named, strict=True)))

    def _remarks_by_panel(self) -> list[str]:
        """Those of all the panels come once, and the others after their panel's letter."""
        remarks = [dict.fromkeys(self._remarks[axes]) for axes in self.axes]
        shared = [each for each in remarks[0] if all(each in own for own in remarks)]
        rest = [" ".join(each for each in own if each not in shared) for own in remarks]
        lettered = zip(letters(len(rest)), rest, strict=True)
        return [*shared, *(f"{letter} {own}" for letter, own in lettered if own)]

    def _add_legend(self, width: float) -> float:
        entries: dict[str, Any] = {}
        for axes in self.axes:
            artists: list[Any] = [*axes.lines, *axes.collections, *axes.containers]
            for artist in artists:
                if _USER_LABEL_WITH_UNDERSCORE.match(label := artist.get_label() or ""):
                    artist.set_label(f" {label}")
            handles, labels = axes.get_legend_handles_labels()
            entries.update(zip(labels, handles, strict=True))
        if not entries:
            return 0
        widest = (0.55 + 0.058 * max(map(len, entries))) * font_scale()
        columns = max(1, min(len(entries), int(width / widest)))
        self.legend(
            list(entries.values()), list(entries), loc=_ABOVE, ncols=columns, columnspacing=1
        )
        return (0.05 + 0.16 * math.ceil(len(entries) / columns)) * font_scale()

    def _add_footnote(self, width: float) -> float:
        lines = self.wrapped(self.footnote, width * 19.5 / font_scale() / _font_breadth())
        text = "\n".join(lines)
        self.supxlabel(text, x=0.01, ha="left", fontsize=6.3 * font_scale(), color="#444444")
        return 0.11 * len(lines) * font_scale()

    def _typeset_all(self) -> None:
        texts = [*self.texts, *(text for legend in self.legends for text in legend.get_texts())]
        for axes in self.axes:
            texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
            texts += [c.get_text() for table in axes.tables for c in table.get_celld().values()]
        for text in texts:
            self.typeset(text)

    def name_ticks(self, axis: Any, names: list[str], **look: Any) -> None:
        """An axis sets its labels' text anew at each drawing, so it must have the typeset one."""
        labels = axis.set_ticklabels(names, **look)
        for label in labels:
            self.typeset(label)
        axis.set_ticklabels([label.get_text() for label in labels])


def _font_breadth() -> float:
    """How much wider text is in the figure's font than in the default one."""
    own, default = (
        text_to_path.get_text_width_height_descent("the same results", font, ismath=False)[0]
        for font in (FontProperties(), FontProperties(family=["DejaVu Sans"]))
    )
    return own / default


def _without_maths(text: str) -> str:
    return text.replace("$", r"\$")
