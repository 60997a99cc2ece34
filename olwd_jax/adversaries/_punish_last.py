"""Make staying as costly as switching."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ..game import (
    AbstractAdversary,
    AbstractProblem,
    AbstractSwitchingProblem,
    Observation,
    as_structure,
)
from ..spaces import Finite

Carry = tuple[Array, Array]


class PunishLast(AbstractAdversary):
    """On experts with a switching cost `c`, gives the last policy loss 1 with chance `(1 + c) / 2`.

    Otherwise it gives that loss to all the others. For two experts or more and `c` up to 1, every
    learner's mean regret is then at least `c (T - 1) / 2`, so no mini-batching bound can hold for
    adaptive adversaries.
    """

    reads: ClassVar[frozenset[str]] = frozenset({"policy"})

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Carry:
        game = as_structure(problem, AbstractSwitchingProblem, "PunishLast")
        space = problem.policies
        shape = getattr(problem.blank_move, "shape", None)
        if not isinstance(space, Finite) or shape != (space.size,):
            raise TypeError("PunishLast needs SwitchingCost(Experts(...)).")
        return (1 + game.price) / 2, jax.nn.one_hot(space.centre, space.size)

    def act(self, carry: Carry, key: PRNGKeyArray) -> Array:
        chance, last = carry
        return jnp.where(jax.random.uniform(key) < chance, last, 1 - last)

    def update(self, carry: Carry, observation: Observation) -> Carry:
        return carry[0], jax.nn.one_hot(observation.policy, len(carry[1]))
