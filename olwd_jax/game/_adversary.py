"""The interface of an adversary."""

import abc
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, PyTree

from ..numerics import (
    Stream,
    across,
    as_arrays,
    batch_first,
    batch_last,
    in_chunks,
    keys_at,
    stream,
)
from ._learner import Distribution
from ._problem import AbstractProblem, Move, Policy

OBSERVABLE = frozenset({"policy", "distribution"})


class Observation(eqx.Module):
    """What an adversary is told after a round. It never sees the state or the noise."""

    round: Int[Array, ""]
    move: Move
    """Its own move."""
    policy: Policy = None
    """The learner's policy, if the adversary declared that it reads it."""


class AbstractAdversary(eqx.Module):
    """Picks a move each round. Written for one run; all that changes is in the carry."""

    reads: ClassVar[frozenset[str]] = frozenset()
    """Which of "policy" and "distribution" it needs. With neither it is oblivious."""

    @property
    def random(self) -> bool:
        """False promises that the key is ignored, so that runs can share moves and comparator."""
        return True

    @abc.abstractmethod
    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> PyTree:
        """The first carry. Its shapes and dtypes never change."""

    @abc.abstractmethod
    def act(self, carry: PyTree, key: PRNGKeyArray) -> Move:
        """This round's move."""

    @abc.abstractmethod
    def update(self, carry: PyTree, observation: Observation) -> PyTree:
        """The carry after the round."""

    def anticipate(self, carry: PyTree, distribution: Distribution) -> PyTree:
        """Read the law of the learner's coming policy. Called before `act`, if declared."""
        return carry

    def sequence(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Move:
        """All the moves of an oblivious adversary in the run with this key."""
        start = self.init(problem, horizon, stream(key, Stream.ADVERSARY_START))
        start, fixed = eqx.partition(start, eqx.is_array_like)

        def one_round(carry: PyTree, inputs: tuple[Array, PRNGKeyArray]) -> tuple[PyTree, Move]:
            carry = eqx.combine(carry, fixed)
            move = as_arrays(self.act(carry, inputs[1]))
            carry = self.update(carry, Observation(inputs[0], move))
            return eqx.filter(carry, eqx.is_array_like), move

        rounds = jnp.arange(horizon)
        keys = keys_at(stream(key, Stream.ADVERSARY), rounds)
        return jax.lax.scan(one_round, start, (rounds, keys))[1]


class AbstractMemorylessAdversary(AbstractAdversary):
    """An oblivious adversary whose move is a function of the round, so all are made at once."""

    @abc.abstractmethod
    def move(self, problem: AbstractProblem, round: Int[Array, ""], key: PRNGKeyArray) -> Move:
        """The move of `round`, counted from 0, given that round's key."""

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> PyTree:
        return problem, jnp.zeros((), int)

    def act(self, carry: PyTree, key: PRNGKeyArray) -> Move:
        return self.move(carry[0], carry[1], key)

    def update(self, carry: PyTree, observation: Observation) -> PyTree:
        return carry[0], carry[1] + 1

    def sequence(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Move:
        def one_round(round: Array, key: PRNGKeyArray) -> Move:
            return as_arrays(self.move(problem, round, key))

        def chunk(rounds: Array) -> Move:
            inputs = batch_last((rounds, keys_at(stream(key, Stream.ADVERSARY), rounds)))
            # Fused with the transpose, the draws would not fill the vector lanes.
            moves = jax.lax.optimization_barrier(across(one_round, *inputs))
            return batch_first(moves, len(rounds))

        return in_chunks(chunk, jnp.arange(horizon), 4096)
