"""The summaries that need nothing from a problem: a replay of the past, whole or in windows."""

import math
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ..game import (
    AbstractProblem,
    AbstractSummary,
    Move,
    Policy,
    advance,
    first_state,
    unroll,
    unroll_batch,
)
from ..numerics import batch_first, batch_last, in_chunks, may_jump, pairwise_sum, replace, take

_LEAST_WINDOWS = 16
_QUICK_BURN_IN, _QUICK_BODY = 256, 751
_GOLDEN = (5**0.5 - 1) / 2


class Replay(AbstractSummary):
    """The moves themselves. A total costs one pass over the horizon.

    Where the state forgets, the pass is cut into windows that run side by side, each after a
    burn-in. A learner on a long horizon then reads only a spread-out sample of the windows, about
    `32 * sqrt(horizon)` rounds, which makes its `sqrt(horizon)` solves cost linear time in all.
    """

    problem: AbstractProblem
    """Already lifted."""
    moves: Move
    weights: Float[Array, " horizon"] | None
    rounds: Int[Array, ""]
    key: PRNGKeyArray
    horizon: int = eqx.field(static=True)
    burn_in: int | None = eqx.field(static=True)
    """None for one pass from the first round."""
    sampled: bool = eqx.field(static=True)
    shortcuts: bool = eqx.field(static=True, default=True)

    @classmethod
    def empty(
        cls,
        problem: AbstractProblem,
        move: Move,
        horizon: int,
        key: PRNGKeyArray,
        *,
        particles: int,
        sampled: bool = False,
        weights: Array | None = None,
    ) -> Self:
        """Room for `horizon` moves shaped like `move`."""
        moves = jax.tree.map(lambda leaf: jnp.zeros((horizon, *leaf.shape), leaf.dtype), move)
        burn_in = problem.forgets_after
        if burn_in is not None and horizon < _LEAST_WINDOWS * max(burn_in, 16):
            burn_in = None
        rounds = jnp.zeros((), int)
        lifted = problem.lift(particles)
        return cls(lifted, moves, weights, rounds, key, horizon, burn_in, sampled)

    def absorb(self, moves: Move, live: Bool[Array, " round"]) -> Self:
        stored = jax.tree.map(
            lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, self.rounds, 0),
            self.moves,
            moves,
        )
        return replace(self, moves=stored, rounds=self.rounds + live.sum())

    def opening(self, rounds: Int[Array, ""]) -> Self:
        return replace(self, rounds=jnp.minimum(self.rounds, rounds))

    def head(self, rounds: int) -> Self:
        """As `opening`, with a cost that is that of `rounds` alone."""
        return replace(self.opening(jnp.asarray(rounds)), horizon=rounds, burn_in=None)

    @property
    def replays(self) -> bool:
        return True

    @property
    def jumps(self) -> bool:
        """Whether a round may be discontinuous in the policy or the state."""
        problem, policy, move = self.problem, self.problem.policies.centre, take(self.moves, 0)
        noise, state = problem.noise(self.key), first_state(problem, policy, move)
        return may_jump(lambda own: advance(problem, own[0], own[1], move, noise), (policy, state))

    def _at(self, rounds: Int[Array, "..."]) -> tuple[Move, Array | None]:
        # Rounds still to come get a real move, since a blank one may have no finite gradient.
        return take((self.moves, self.weights), jnp.clip(rounds, 0, self.rounds - 1))

    def totals(self, policies: Policy) -> Float[Array, " policy"]:
        moves, weights = self._at(jnp.arange(self.horizon))
        return unroll_batch(
            self.problem, policies, moves, self.horizon, self.key, weights=weights, stop=self.rounds
        )

    def latest(self, policy: Policy, earlier: Self, rounds: int) -> Float[Array, ""]:
        length = self.horizon if self.burn_in is None else self.burn_in + rounds
        first = jnp.maximum(0, self.rounds - length)
        indices = first + jnp.arange(length)
        moves, weights = self._at(indices)
        weights = (indices >= earlier.rounds) * (1.0 if weights is None else weights)
        return unroll(
            self.problem,
            policy,
            moves,
            length,
            self.key,
            weights=weights,
            first=first,
            stop=self.rounds,
        )[0]

    def _windows(
        self, policy: Policy, index: Array, burn_in: int, body: int
    ) -> tuple[Array, Array]:
        """The total and the losses of each window. Window `j` starts at round `j * body`.

        Only the first counts its burn-in, which is exact.
        """

        def chunk(index: Array) -> tuple[Array, Array]:
            offsets = jnp.arange(burn_in + body)
            moves, weights = self._at(index[:, None] * body + offsets)
            counted = ((offsets >= burn_in) | (index[:, None] == 0)).astype(float)
            first, weights, moves = batch_last(
                (index * body, counted if weights is None else counted * weights, moves)
            )
            common = self.problem, policy, moves, len(offsets), self.key
            result = unroll(*common, weights=weights, first=first, stop=self.rounds)
            return batch_first(result, len(index))

        return in_chunks(chunk, index, 256)

    def total(self, policy: Policy) -> Float[Array, ""]:
        if self.burn_in is None:
            return self.totals(take(policy, None))[0]
        burn_in, body = self.burn_in, max(self.burn_in, 16)
        count = -(-(self.horizon - burn_in) // body)
        index, share = jnp.arange(count), jnp.ones(count)
        budget = max(_LEAST_WINDOWS, max(8192, 32 * math.isqrt(self.horizon)) // body)
        if self.sampled and budget < count:
            index, share = self._sample(budget, jnp.maximum(1, -(-(self.rounds - burn_in) // body)))
        return pairwise_sum(share * self._windows(policy, index, burn_in, body)[0])

    def losses(self, policy: Policy) -> Float[Array, " horizon"]:
        """The loss of each round, exactly: windows serve only if the problem vouches for them."""

        def in_order() -> Array:
            moves = self._at(jnp.arange(self.horizon))[0]
            return unroll(self.problem, policy, moves, self.horizon, self.key, stop=self.rounds)[1]

        def side_by_side() -> Array:
            index = jnp.arange(-(-self.horizon // _QUICK_BODY))
            losses = self._windows(policy, index, _QUICK_BURN_IN, _QUICK_BODY)[1]
            first, rest = losses[0, :_QUICK_BURN_IN], losses[:, _QUICK_BURN_IN:].ravel()
            return jnp.concatenate([first, rest])[: self.horizon]

        if not self.shortcuts or self.horizon < 2 * _LEAST_WINDOWS * _QUICK_BODY:
            return in_order()
        forgets = self.problem.forgets_within(policy, _QUICK_BURN_IN)
        return in_order() if forgets is None else jax.lax.cond(forgets, side_by_side, in_order)

    @staticmethod
    def _sample(budget: int, filled: Array) -> tuple[Array, Array]:
        """One window from each of `budget` strata, and how many windows it stands for."""
        edges = jnp.round(jnp.arange(budget + 1) * (filled / budget)).astype(int)
        sizes = jnp.diff(edges)
        # An even spacing could fall in step with periodic moves.
        jitter = (jnp.arange(budget) * _GOLDEN) % 1
        return edges[:-1] + (jitter * sizes).astype(int), sizes.astype(float)
