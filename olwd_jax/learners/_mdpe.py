"""One Hedge for each state of an MDP."""

import math
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..game import AbstractProblem, AbstractTabularProblem, Guarantee
from ..numerics import action_values, replace
from ._occupancies import Rate, Table
from ._tabular import AbstractTabular


class StateExperts(eqx.Module):
    transitions: Float[Array, "state action state"]
    behind: Table
    """The sum of each action's values, less the least in its state."""
    rate: Rate
    discount: Float[Array, ""]

    @property
    def policy(self) -> Table:
        return jax.nn.softmax(-self.rate.value * self.behind)

    def advance(self, move: Table, round: Int[Array, ""]) -> Self:
        values = action_values(self.transitions, self.policy, move - move.min(), self.discount)
        values = values - values.min(axis=1, keepdims=True)
        behind = self.behind + values
        rate = self.rate.after(move if self.rate.tuned else values)
        return replace(self, behind=behind - behind.min(axis=1, keepdims=True), rate=rate)


def _terms(mdp: AbstractTabularProblem) -> tuple[float, Array, Array]:
    """The entropy of the actions, the regret for each round and unit of rate, and `h`."""
    h = 1 / (1 - mdp.contraction)
    entropy = math.log(max(2, mdp.transitions.shape[1]))
    return entropy, (1 + h) ** 2 / 8 + h**2 * (1 + h) / 4, h


class MDPE(AbstractTabular):
    r"""The MDP-E of Even-Dar, Kakade and Mansour: each state's Hedge is fed the action values.

    With $h = 1 / (1 - \text{contraction})$ and losses in [0, 1], those values span at most
    $q = 1 + h$. So each Hedge has regret $\ln A / \eta + \eta T q^2 / 8$, and the policy moves by
    $\eta q / 4$ a round in total variation, for which the state's lag costs $h^2$ times as much.
    The start and the comparator's start cost $h$ each. The rate minimises that sum, which holds
    against any adversary. If no contraction is known, the rate adapts.
    """

    def _rate(self, mdp: AbstractTabularProblem, horizon: int) -> Array:
        entropy, cost, _ = _terms(mdp)
        return self.learning_rate * jnp.sqrt(entropy / cost / horizon)

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> StateExperts:
        mdp = self.widen(problem)
        rate = Rate.adaptive(self.learning_rate * _terms(mdp)[0] ** 0.5)
        rate = Rate.fixed(self._rate(mdp, horizon), mdp.constants.width) if mdp.mixes else rate
        behind = jnp.zeros(mdp.transitions.shape[:2])
        return StateExperts(mdp.transitions, behind, rate, jnp.asarray(mdp.discount(horizon)))

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        mdp = self.widen(problem)
        if not mdp.mixes or mdp.constants.width is None:
            return None
        (entropy, cost, h), rate = _terms(mdp), self._rate(mdp, horizon)
        bound = entropy / rate + rate * horizon * cost + 2 * h
        return Guarantee(mdp.constants.width * bound, True, False, jnp.zeros(()))
