"""Gradient-based adaptive policy selection."""

from jaxtyping import ArrayLike

from ..numerics import as_count
from ._descent import AbstractDescent


class GAPS(AbstractDescent):
    r"""Projected steps along $\sum_{b < B} \partial \ell_t / \partial \pi_{t-b}$, on its own path.

    This is the learner of Lin, Preiss, Anand, Li, Yue and Wierman (2023), with $B$ = `buffer`. By
    default the sum is not cut off, which needs one recursion in place of $B$. The step adapts to
    the gradients, and under noise the path is that of the state's law.
    """

    def __init__(self, learning_rate: ArrayLike = 1.0, *, buffer: int | None = None) -> None:
        super().__init__(learning_rate, gradient="sensitivity")
        self.buffer = None if buffer is None else as_count("buffer", buffer)
