"""The learner that appendix D.2 prints for an online MDP. Its regret can be linear."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..game import AbstractProblem, AbstractTabularProblem
from ..numerics import deterministic_policies, replace
from ._occupancies import Rate, Table
from ._tabular import AbstractTabular

MOST_POLICIES = 65_536


class Mixture(eqx.Module):
    policies: Float[Array, "policy state action"]
    occupancies: Float[Array, "policy state action"]
    behind: Float[Array, " policy"]
    rate: Rate

    @property
    def policy(self) -> Table:
        return jnp.tensordot(jax.nn.softmax(-self.rate.value * self.behind), self.policies, 1)

    def advance(self, move: Table, round: Int[Array, ""]) -> Self:
        behind = self.behind + jnp.tensordot(self.occupancies, move - move.min(), 2)
        return replace(self, behind=behind - behind.min(), rate=self.rate.after(move))


class PrintedMDPHedge(AbstractTabular):
    """Hedge over the deterministic policies, which acts with each state's marginal.

    The stationary loss is not linear in the policy, so the marginal does not pay the mixture's
    loss, and `adversaries.RotatingLosses` forces a linear regret. `OREPS` mixes occupancies.
    """

    def widen(self, problem: AbstractProblem) -> AbstractTabularProblem:
        mdp = super().widen(problem)
        states, actions, _ = mdp.transitions.shape
        if actions**states > MOST_POLICIES:
            raise ValueError(
                f"PrintedMDPHedge needs at most {MOST_POLICIES:,} deterministic policies, and this "
                f"MDP has {actions}**{states}."
            )
        if not mdp.mixes:
            raise ValueError(
                "PrintedMDPHedge needs an MDP in which every policy's chain contracts in one step."
            )
        return mdp

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Mixture:
        mdp = self.widen(problem)
        policies = deterministic_policies(*mdp.transitions.shape[:2])
        rate = Rate.fixed(self.learning_rate / mdp.printed_weight(horizon), mdp.constants.width)
        return Mixture(policies, jax.vmap(mdp.occupancy)(policies), jnp.zeros(len(policies)), rate)
