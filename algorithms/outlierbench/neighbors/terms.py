"""The kinds of sum that a neighbour graph can take."""

from enum import Enum, auto


class Term(Enum):
    """What is added up for each row. Every sum comes with the total weight of its terms."""

    # Over the row's neighbours. Each node can add up those that it holds.
    VALUE = auto()
    REACH = auto()  # the neighbour's value, or its distance if that is larger
    # These two are in units of the row's k-distance, so that no square overflows or vanishes.
    SQUARE = auto()  # the square of the distance
    SHORTFALL = auto()  # how much nearer the neighbour is than the k-distance

    # Over all rows of the table, so one sum serves every row.
    TABLE = auto()

    # These need the edges themselves. The first two take a pair: values and k-distances.
    REVERSE = auto()  # over the rows that have this one as a neighbour
    INFLUENCE = auto()  # over its neighbours and those rows, each once
    CHAIN = auto()  # over the steps of its set-based nearest path

    @property
    def needs_edges(self) -> bool:
        return self in (Term.REVERSE, Term.INFLUENCE, Term.CHAIN)
