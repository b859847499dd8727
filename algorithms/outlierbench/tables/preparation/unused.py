"""The reasons for which the default detector leaves a column out."""

from enum import Enum


class Unused(Enum):
    ID = "an id"
    COUNTER = "a row counter"
    RISING = "a steady rise, as of a clock"
    FREE_TEXT = "free text"
    DATE = "a date"
    EMPTY = "empty"
    OTHER_TYPE = "of a type that cannot be used"
