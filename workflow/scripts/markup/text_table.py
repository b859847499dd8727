"""A table as it is read, whatever the format that it is written in."""

from dataclasses import dataclass, field
from typing import NamedTuple


class TableCell(NamedTuple):
    text: str
    deviation: str = ""
    bold: bool = False


@dataclass
class TextTable:
    title: str
    header: list[str] = field(default_factory=list)  # empty if there is nothing to show
    body: list[list[TableCell]] = field(default_factory=list)
    summary: list[list[TableCell]] = field(default_factory=list)  # the rows below the last rule
    notes: str = ""
    names: int = 1  # how many columns name the row
    ends_in_prose: bool = False  # whether the last column is text that may wrap

    def is_text(self, column: int) -> bool:
        return column < self.names or (self.ends_in_prose and column == len(self.header) - 1)
