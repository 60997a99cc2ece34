"""What the learners share whose step comes from the problem's constants."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree

from ..game import AbstractLearner, Distribution, Policy
from ..numerics import as_number, check_positive


def as_learning_rate(value: ArrayLike) -> Float[Array, ""]:
    """A factor on a default step."""
    learning_rate = as_number("learning_rate", value)
    check_positive("learning_rate", learning_rate)
    return learning_rate


def stretches(horizon: int, hold: int) -> Float[Array, ""]:
    """How many policies are played, if each is held for `hold` rounds."""
    return jnp.asarray(-(-horizon // hold), float)


class AbstractTuned(AbstractLearner):
    """Its step and its guarantee allow for a wrapper that holds its policies."""

    learning_rate: Float[Array, ""]
    hold: int
    """The rounds for which each policy is played. `MiniBatch` sets it."""


class AbstractDeterministic(AbstractLearner):
    """Plays its carry's `policy`."""

    def act(self, carry: PyTree, key: PRNGKeyArray | None = None) -> Policy:
        return carry.policy

    def distribution(self, carry: PyTree) -> Distribution:
        return Distribution.at(self.act(carry))
