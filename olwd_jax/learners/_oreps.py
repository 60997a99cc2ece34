"""Online relative entropy policy search."""

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ..game import AbstractProblem, AbstractTabularProblem, Guarantee
from ._occupancies import EntropicLeader, Rate, entropy_of
from ._tabular import AbstractTabular


class OREPS(AbstractTabular):
    r"""Exponential weights on occupancies: Zimin and Neu's O-REPS (2013), without episodes.

    With mixing time $\tau$ and losses in [0, 1], its regret against any adversary is at most
    $\sqrt{(2\tau + 3) T \ln(SA) / 2} + 2(\tau + 1)$. If no $\tau$ is known, the rate adapts.
    """

    def _rate(self, mdp: AbstractTabularProblem, horizon: int) -> Array:
        return self.learning_rate * jnp.sqrt(
            8 * entropy_of(mdp) / (2 * mdp.mixing_time + 3) / horizon
        )

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> EntropicLeader:
        mdp = self.widen(problem)
        if not mdp.mixes:
            return EntropicLeader.adaptive(mdp, self.learning_rate)
        return EntropicLeader.start(mdp, Rate.fixed(self._rate(mdp, horizon), mdp.constants.width))

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        mdp = self.widen(problem)
        if not mdp.mixes or mdp.constants.width is None:
            return None
        rate, tau = self._rate(mdp, horizon), mdp.mixing_time
        bound = entropy_of(mdp) / rate + rate * horizon * (2 * tau + 3) / 8 + 2 * (tau + 1)
        return Guarantee(mdp.constants.width * bound, True, False, jnp.zeros(()))
