"""Online mirror descent."""

from typing import ClassVar

from jaxtyping import ArrayLike

from ._descent import AbstractDescent


class MirrorDescent(AbstractDescent):
    r"""Exponentiated gradient on a `Simplex`, and projected gradient descent on any other class.

    If `optimistic`, it expects each gradient to repeat, and so steps along $2 g_t - g_{t-1}$. With
    an `adaptive` step, its regret then grows only with the changes in the gradient.
    """

    entropic: ClassVar[bool] = True

    def __init__(
        self,
        learning_rate: ArrayLike = 1.0,
        *,
        optimistic: bool = False,
        gradient: str = "auto",
        adaptive: bool = False,
    ) -> None:
        super().__init__(learning_rate, gradient=gradient, adaptive=adaptive)
        self.optimistic = bool(optimistic)
