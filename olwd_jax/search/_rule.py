"""An adaptive adversary with parameters to search."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..analysis import Code, Coding
from ..game import AbstractAdversary, AbstractProblem, Move, Observation, Policy
from ..spaces import AbstractSpace, Finite

HIDDEN = 8

_MOST_FEATURES = 64


def features(space: AbstractSpace, policy: Policy) -> Float[Array, " feature"]:
    """A policy as numbers of order 1: which member it is, or else where it lies in its class."""
    flat = ravel_pytree(policy)[0]
    if isinstance(space, Finite):
        seen = jax.vmap(lambda member: (ravel_pytree(member)[0] == flat).all())(space.points)
        return seen[:_MOST_FEATURES].astype(float)
    try:
        return jnp.arcsinh(space.chart().displacement(policy))[:_MOST_FEATURES]
    except TypeError:
        return jnp.arcsinh(flat.astype(float))[:_MOST_FEATURES]


class _Watching(NamedTuple):
    coding: Coding
    policies: AbstractSpace
    round: Int[Array, ""]
    seen: Float[Array, " seen"]


class Rule(AbstractAdversary):
    """Adds to a schedule what a small recurrent network makes of the learner's past policies.

    The network reads the last policy, the last move and its own state. The sum is projected on
    `moves`, or scores its members if it is finite. A rule can meet a learner that it was not found
    for: features of a policy that it has no weights for are ignored.
    """

    reads: ClassVar[frozenset[str]] = frozenset({"policy"})
    moves: AbstractSpace
    schedule: Float[Array, "round code"]
    output: Float[Array, "code seen"]
    recurrence: Float[Array, "hidden seen"]

    @property
    def random(self) -> bool:
        return False

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> _Watching:
        if horizon > len(self.schedule):
            raise ValueError(
                f"Too few moves: `horizon` is {horizon}, but Rule has {len(self.schedule)}."
            )
        nothing = jnp.zeros(self.output.shape[1])
        return _Watching(Coding(self.moves), problem.policies, jnp.zeros((), int), nothing)

    def _code(self, carry: _Watching) -> Code:
        return self.schedule[carry.round] + self.output @ carry.seen

    def act(self, carry: _Watching, key: PRNGKeyArray) -> Move:
        return carry.coding.move(self._code(carry))

    def update(self, carry: _Watching, observation: Observation) -> _Watching:
        parts = [
            jnp.ones(1),
            jnp.tanh(self.recurrence @ carry.seen),
            carry.coding.features(self._code(carry)),
            features(carry.policies, observation.policy),
            jnp.zeros_like(carry.seen),
        ]
        return carry._replace(round=carry.round + 1, seen=jnp.concatenate(parts)[: len(carry.seen)])
