"""The built-in learners, with their defaults."""

from collections.abc import Callable

from jaxtyping import PRNGKeyArray

from ... import learners
from ...analysis import RandomPlayout
from ...game import AbstractLearner, AbstractProblem, Policy
from ...learners import AbstractFixed

# These take a policy, an optimiser or another learner, and so have no default.
_INCOMPLETE = ("Doubling", "Fixed", "MiniBatch", "Optax")


class Centre(AbstractFixed):
    """Plays the centre of the class. It is what learning has to beat."""

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Policy:
        return problem.policies.centre


RIVALS: dict[str, Callable[[], AbstractLearner]] = {
    "Centre": Centre,
    **{name: getattr(learners, name) for name in learners.__all__ if name not in _INCOMPLETE},
    "MiniBatch(Hedge)": lambda: learners.MiniBatch(learners.Hedge()),
    "RandomPlayout": RandomPlayout,
}
