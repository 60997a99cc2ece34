"""The totals of one policy on a batch of rollouts, and their gradient in that policy.

Reverse mode through the library's batched rounds is slower than plain JAX. So the backward pass is
scheduled here: it keeps only the states, and batches the pullback of one unbatched round.
"""

import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractMemorylessAdversary,
    AbstractProblem,
    Move,
    Policy,
    advance,
    draw_moves,
    first_state,
    noise_at,
)
from ..numerics import (
    Program,
    Stream,
    as_arrays,
    batch_first,
    batch_last,
    even_size,
    keys_at,
    one_lane,
    overflow_as_inf,
    pairwise_sum,
    select,
    storing_factors,
    stream,
    tree_size,
)

Totals = Float[Array, " rollout"]
Weigh = Callable[[Totals], Totals]

# From measurements on a CPU: a gradient for each lane is quicker only up to this many numbers.
_SMALL_POLICY = 64


def _floats(tree: PyTree) -> PyTree:
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, tree)


def _zeros(tree: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), _floats(tree))


def _block_size(horizon: int) -> int:
    """About the root of the horizon, and a divisor of it if one is near."""
    most = even_size(horizon, max(16, math.isqrt(horizon)))
    return next((size for size in range(most, most // 2, -1) if horizon % size == 0), most)


def _padded(moves: Move, size: int) -> Move:
    """With the last round repeated to fill a block."""

    def pad(leaf: Array) -> Array:
        widths = [(0, 0), (0, -leaf.shape[1] % size)] + [(0, 0)] * (leaf.ndim - 2)
        return jnp.pad(leaf, widths, "edge")

    return jax.tree.map(pad, moves)


def by_autodiff(
    totals: Callable[[Policy], Totals], policy: Policy, weigh: Weigh
) -> tuple[Totals, Policy]:
    """What `Rollouts.pull_back` gives, for any differentiable totals."""
    found, pull = jax.vjp(lambda floats: totals(eqx.combine(floats, policy)), _floats(policy))
    return found, pull(weigh(found))[0]


class Rollouts:
    """The runs that `play` gives for these keys, inside compiled code, in blocks of rounds.

    `source` is an oblivious adversary, or moves in which these runs begin at `offset`. Rounds from
    `stop` on cost nothing. Every `truncate` rounds the gradient is cut off from earlier states.
    """

    def __init__(
        self,
        problem: AbstractProblem,
        source: AbstractAdversary | Move,
        policy: Policy,
        keys: PRNGKeyArray,
        horizon: int,
        stop: Int[Array, ""],
        truncate: int | None,
        offset: Array | int,
    ) -> None:
        self.problem, self.policy, self.width = problem, policy, len(keys)
        self.size = size = _block_size(horizon)
        self.small, self.key = tree_size(policy) <= _SMALL_POLICY, batch_last(keys)
        streamed = isinstance(source, AbstractMemorylessAdversary)
        if isinstance(source, AbstractAdversary) and not streamed:
            source, offset = draw_moves(problem, source, horizon, keys), 0
        self.stored, self.offset = None if streamed else _padded(source, size), offset
        self.blocks = jnp.arange(0, horizon, size)

        def prepare(key: PRNGKeyArray, start: Array) -> PyTree:
            rounds = start + jnp.arange(size)
            real, moves = jnp.minimum(rounds, horizon - 1), None
            if isinstance(source, AbstractMemorylessAdversary):
                own = stream(key if source.random else jax.random.key(0), Stream.ADVERSARY)
                draw = jax.vmap(lambda *at: as_arrays(source.move(problem, *at)))
                moves = problem.as_move(draw(real, keys_at(own, real)), ("round",))
            cut = None if truncate is None else rounds % truncate == 0
            return moves, noise_at(problem, stream(key, Stream.NOISE), real), rounds < stop, cut

        self._prepare = Program(prepare, *one_lane((self.key, jnp.zeros((), int))), rewrite=True)
        self.inputs = jax.eval_shape(self._inputs, self.blocks[0])
        one = one_lane(self.inputs, skip=1)
        carry = first_state(problem, policy, one[0]), jnp.zeros((), float)
        self.step = Program(self._onward, one_lane(carry), one, policy, rewrite=self.small)
        self.start = self.step.widen(carry, self.inputs, policy)

    def _inputs(self, start: Array) -> PyTree:
        def cut(leaf: Array) -> Array:
            corner = self.offset, start, *[0] * (leaf.ndim - 2)
            shape = min(self.width, len(leaf)), self.size, *leaf.shape[2:]
            return jax.lax.dynamic_slice(leaf, corner, shape)

        moves, *rest = self._prepare(self.key, start)
        return batch_last(jax.tree.map(cut, self.stored)) if moves is None else moves, *rest

    def _round(self, policy: Policy, state: PyTree, inputs: PyTree) -> tuple[PyTree, Array]:
        move, noise, _, cut = inputs
        state = state if cut is None else select(cut, jax.lax.stop_gradient(state), state)
        return advance(self.problem, policy, state, move, noise)

    def _onward(self, carry: PyTree, inputs: PyTree, policy: Policy) -> tuple[PyTree, PyTree]:
        following, loss = select(inputs[2], self._round(policy, carry[0], inputs), (carry[0], 0))
        return (following, carry[1] + loss), carry[0]

    def _backward(self, carry: PyTree, kept: PyTree, policy: Policy, weight: Array) -> PyTree:
        (later, slope), (state, inputs) = carry, kept

        def smooth(*floats: PyTree) -> PyTree:
            whole = eqx.combine(floats, (policy, state))
            return _floats(self._round(whole[0], whole[1], inputs))

        # Rounds that do not count come last, so nothing later depends on them.
        weight = jnp.where(inputs[2], weight, 0)
        by_policy, by_state = jax.vjp(smooth, *_floats((policy, state)))[1]((later, weight))
        return (by_state, optax.tree.add(slope, by_policy)), None

    def _block(self, policy: Policy, state: PyTree, block: PyTree) -> tuple[PyTree, Any, PyTree]:
        inputs, carry = self._inputs(block), (state, self.start[1])
        (state, subtotal), states = self.step.scan(carry, inputs, policy, length=self.size)
        return state, subtotal, (states, inputs)

    def _sum(self, subtotals: Any) -> Totals:
        return overflow_as_inf(batch_first(jax.tree.map(pairwise_sum, subtotals), self.width))

    def totals(self, policy: Policy, checkpoint: bool = False) -> Totals:
        """The total loss of each rollout."""

        def body(state: PyTree, block: PyTree) -> PyTree:
            return self._block(policy, state, block)[:2]

        loop: Any = jax.checkpoint(body, prevent_cse=False) if checkpoint else body
        return self._sum(jax.lax.scan(loop, self.start[0], self.blocks)[1])

    def pull_back(self, weigh: Weigh, checkpoint: bool) -> tuple[Totals, Policy]:
        """The totals, and the gradient of their sum under the weights that `weigh` gives them.

        With `checkpoint`, one state is kept for each block, and the block is played again.
        """
        policy = self.policy
        if not self.small:
            return by_autodiff(lambda own: self.totals(own, checkpoint), policy, weigh)

        def onward(state: PyTree, block: PyTree) -> PyTree:
            following, subtotal, kept = self._block(policy, state, block)
            return following, (subtotal, (state, block) if checkpoint else kept)

        subtotals, kept = jax.lax.scan(onward, self.start[0], self.blocks)[1]
        totals, state = self._sum(subtotals), one_lane(self.start[0])
        weights, carry = batch_last(weigh(totals)), _zeros((state, policy))
        shapes = carry, (state, one_lane(self.inputs, skip=1)), policy, one_lane(weights)
        step = Program(storing_factors(self._backward), *shapes, rewrite=True)

        def backward(carry: PyTree, kept: PyTree) -> PyTree:
            kept = self._block(policy, *kept)[2] if checkpoint else kept
            return step.scan(carry, kept, policy, weights, length=self.size, reverse=True)

        carry = step.widen(carry, (self.start[0], self.inputs), policy, weights)
        slopes = batch_first(jax.lax.scan(backward, carry, kept, reverse=True)[0][1], self.width)
        return totals, jax.tree.map(lambda leaf: leaf.sum(axis=0), slopes)
