"""One optimiser for every minimum over policies, and the summaries of the past that it reads."""

from ._comparator import Comparator, best_in_hindsight, find_comparator as find_comparator
from ._follow import Followed as Followed, Plan as Plan, follow as follow
from ._minimise import Minimum as Minimum, minimise as minimise
from ._replay import Replay as Replay
from ._rival import quick_rival as quick_rival
from ._sampled import (
    AbstractSampled as AbstractSampled,
    Evolution as Evolution,
    Reading as Reading,
    polish as polish,
    read as read,
)
from ._settled import Settled as Settled
from ._starts import (
    BLOWN_UP as BLOWN_UP,
    OPENING as OPENING,
    Starts as Starts,
    toward_wall as toward_wall,
)
from ._table import Table as Table

__all__ = [
    "Comparator",
    "best_in_hindsight",
]
