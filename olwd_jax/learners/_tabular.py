"""What the learners for an online MDP share."""

from typing import ClassVar

from jaxtyping import Array, ArrayLike, Float, PyTree

from ..game import AbstractProblem, AbstractTabularProblem, Feedback, as_structure
from ._tuned import AbstractDeterministic, as_learning_rate


class AbstractTabular(AbstractDeterministic):
    """Its carry has a `policy`, and can `advance` on a move."""

    reads: ClassVar[frozenset[str]] = frozenset({"move"})
    learning_rate: Float[Array, ""]

    def __init__(self, learning_rate: ArrayLike = 1.0) -> None:
        """`learning_rate` is a factor on the default rate."""
        self.learning_rate = as_learning_rate(learning_rate)

    def widen(self, problem: AbstractProblem) -> AbstractTabularProblem:
        return as_structure(problem, AbstractTabularProblem, type(self).__name__)

    def update(self, carry: PyTree, feedback: Feedback) -> PyTree:
        return carry.advance(feedback.move, feedback.round)
