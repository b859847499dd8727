"""Finds the maths in labels. Only the config's labels and captions can introduce a formula."""

import re
from collections.abc import Callable, Iterable
from typing import Any

# Pandoc's rule, under which "$5 to $10" is text: no space just inside, and no digit just after.
_FORMULA = re.compile(r"\$(?![\s$])[^$]+(?<![\s\\])\$(?!\d)")


def formulas_in(label: str) -> list[str]:
    return _FORMULA.findall(label)


class Formulas:
    """A figure's formulas, which are recognised in any text that quotes one of its labels."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        known = sorted({formula for label in labels for formula in formulas_in(label)})
        self._pattern = re.compile(f"({'|'.join(map(re.escape, known)) or '(?!)'})")

    @classmethod
    def of_figure(cls, spec: dict[str, Any]) -> "Formulas":
        axes = [panel.get(key, "") for panel in spec["panels"] for key in ("xlabel", "ylabel")]
        algorithms = [entry.get("label", "") for entry in spec["styles"].values()]
        return cls([spec.get("caption", ""), *axes, *algorithms])

    def occur_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def convert(self, text: str, plain: Callable[[str], str], maths: Callable[[str], str]) -> str:
        """`maths` gets each formula with its dollar signs, and `plain` the text between them."""
        parts = self._pattern.split(text)
        return "".join((maths if i % 2 else plain)(part) for i, part in enumerate(parts))
