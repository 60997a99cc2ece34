"""The compiled loop in which a learner meets an adversary."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from ..numerics import (
    Program,
    Stream,
    across,
    as_arrays,
    batch_first,
    batch_last,
    even_size,
    join,
    keys_at,
    like,
    one_lane,
    overflow_as_inf,
    replace,
    split,
    stream,
    tree_size,
)
from ._adversary import AbstractAdversary, Observation
from ._learner import AbstractLearner, Feedback
from ._problem import AbstractProblem, Move, Policy, State
from ._round import advance, first_state, noise_at
from ._shapes import check_shapes

# Rounds whose randomness is drawn together.
_BLOCK = 64


class Game(eqx.Module):
    """Everything about a match but its randomness."""

    problem: AbstractProblem
    """As the learner widened it."""
    learner: AbstractLearner
    adversary: AbstractAdversary | None
    """None when the moves are drawn beforehand."""
    horizon: int = eqx.field(static=True)
    particles: int | None = eqx.field(static=True, default=None)
    """If set, the state is lifted and the losses are averaged over the noise."""

    @property
    def on_path(self) -> bool:
        """Whether a fixed policy on the learner's path of the noise is a control variate.

        Through a learner that is not averaged, an adaptive adversary's moves depend on the noise.
        A fixed policy's loss on the same path then has another mean.
        """
        return self.particles is None and self.adversary is None


class Record(NamedTuple):
    """What happened, with leading axes `[run, round]`. What was not asked for is None."""

    losses: Float[Array, "run round"]
    policies: Policy = None
    states: State = None
    moves: Move = None


class _Carry(NamedTuple):
    learner: PyTree
    adversary: PyTree
    state: State = None
    own: Game | None = None


class _Inputs(NamedTuple):
    round: Array
    learner_key: PRNGKeyArray
    adversary_key: PRNGKeyArray
    noise: PyTree
    move: Move = None


def _arrays(tree: PyTree) -> PyTree:
    return jax.tree.map(jnp.asarray, eqx.filter(tree, eqx.is_array_like))


def _zeros(shapes: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)


def _reshaped(tree: PyTree, change: Callable[[tuple[int, ...]], tuple[int, ...]]) -> PyTree:
    return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(change(leaf.shape), leaf.dtype), tree)


def as_before(who: str, new: PyTree, old: PyTree) -> PyTree:
    """The arrays of a player's next carry, in the shapes and dtypes of its last."""
    new = _arrays(new)
    check_shapes(f"the {who}'s next carry", new, old)

    def cast(new: Array, old: Array) -> Array:
        if jnp.issubdtype(new.dtype, jnp.floating) and not jnp.issubdtype(old.dtype, jnp.floating):
            raise TypeError(f"The {who}'s carry starts as {old.dtype} and becomes {new.dtype}.")
        return new if new.dtype == old.dtype else new.astype(old.dtype)

    return jax.tree.map(cast, new, old)


def _arena(game: Game) -> AbstractProblem:
    return game.problem.lift(game.particles) if game.particles else game.problem


class _Referee:
    """The rules for one run. It holds the parts of the carries that are not arrays."""

    def __init__(self, game: Game) -> None:
        self.game, self.fixed = game, _Carry(None, None)
        self.arena = _arena(game)

    def _seated(self, own: Game | None) -> tuple[Game, AbstractProblem]:
        """The game with a run's own arrays, and the problem on which its state moves."""
        game = self.game if own is None else eqx.combine(own, self.game)
        return game, _arena(game) if own and jax.tree.leaves(own.problem) else self.arena

    def start(self, key: PRNGKeyArray, own: Game | None, move_shape: Move) -> _Carry:
        game, arena = self._seated(own)
        problem, horizon = game.problem, game.horizon
        adversary = None
        if game.adversary is not None:
            adversary = game.adversary.init(problem, horizon, stream(key, Stream.ADVERSARY_START))
            move_shape = problem.as_move(game.adversary.act(adversary, key))
        problem = replace(problem, blank_move=_zeros(move_shape))
        learner = game.learner.init(problem, horizon, stream(key, Stream.LEARNER_START))
        policy = problem.as_policy(game.learner.act(learner, key))
        self.fixed = eqx.filter(_Carry(learner, adversary), eqx.is_array_like, inverse=True)
        return _arrays(_Carry(learner, adversary, first_state(arena, policy, move_shape), own))

    def draw(self, key: PRNGKeyArray, own: Game | None, rounds: Array) -> _Inputs:
        return _Inputs(
            rounds,
            keys_at(stream(key, Stream.LEARNER), rounds),
            keys_at(stream(key, Stream.ADVERSARY), rounds),
            noise_at(self._seated(own)[1], stream(key, Stream.NOISE), rounds),
        )

    def one_round(self, carry: _Carry, inputs: _Inputs) -> tuple[_Carry, Record]:
        game, arena = self._seated(carry.own)
        problem, state, move = game.problem, carry.state, inputs.move
        learner = eqx.combine(carry.learner, self.fixed.learner)
        adversary = eqx.combine(carry.adversary, self.fixed.adversary)
        policy = problem.as_policy(game.learner.act(learner, inputs.learner_key))
        if game.adversary is not None:
            if "distribution" in game.adversary.reads:
                adversary = game.adversary.anticipate(adversary, game.learner.distribution(learner))
            move = problem.as_move(game.adversary.act(adversary, inputs.adversary_key))
            seen = policy if "policy" in game.adversary.reads else None
            adversary = game.adversary.update(adversary, Observation(inputs.round, move, seen))
        following, loss = advance(arena, policy, state, move, inputs.noise)

        def gradient() -> Policy:
            return jax.grad(problem.loss)(as_arrays(policy, floats=True), state, move)

        reads = game.learner.reads
        feedback = Feedback(
            inputs.round,
            policy,
            move=move if "move" in reads else None,
            state=state if "state" in reads else None,
            next_state=following if "state" in reads else None,
            loss=loss if "loss" in reads else None,
            gradient=gradient() if "gradient" in reads else None,
        )
        learner = as_before("learner", game.learner.update(learner, feedback), carry.learner)
        adversary = as_before("adversary", adversary, carry.adversary)
        return _Carry(learner, adversary, following, carry.own), Record(loss, policy, state, move)

    def review(self, carry: _Carry, moves: Move) -> _Carry:
        game, learner = self._seated(carry.own)[0], eqx.combine(carry.learner, self.fixed.learner)
        learner = game.learner.review(learner, moves if "move" in game.learner.reads else None)
        return carry._replace(learner=as_before("learner", learner, carry.learner))


def run_games(
    game: Game, keys: PRNGKeyArray, moves: Move, own: Game | None, *, full: bool
) -> Record:
    """Play one run for each key.

    `moves` were drawn beforehand, with one leading entry for each run or one for all. `own`
    holds the arrays of `game` that differ from run to run. The record has the moves of an adaptive
    adversary, and policies and states if it is `full`.
    """
    referee, horizon = _Referee(game), game.horizon
    period = game.learner.review_period(game.problem, horizon)
    size = period or even_size(horizon, _BLOCK)
    key, own = batch_last((keys, own))
    moves = batch_last(moves) if jax.tree.leaves(moves) else moves
    starts, blocks = jnp.arange(0, horizon, size), split(moves, size)
    move_shape = one_lane(moves, skip=1)
    carry = across(lambda key, own: referee.start(key, own, move_shape), key, own, rewrite=False)

    draw = Program(referee.draw, *one_lane((key, own, jnp.arange(size))), rewrite=True)
    inputs = jax.eval_shape(draw, key, own, jnp.arange(size))._replace(move=moves)
    step = Program(referee.one_round, one_lane(carry), one_lane(inputs, skip=1), rewrite=True)
    carry = step.widen(carry, inputs)
    if period is not None:
        shapes = _reshaped(step.shapes[1].moves, lambda shape: (size, *shape))
        review = Program(referee.review, one_lane(carry), shapes, rewrite=False)
        first_round = _reshaped(inputs, lambda shape: shape[1:])
        while True:  # Lanes spread through both programs.
            played = jax.eval_shape(step, carry, first_round)[1].moves
            narrow, carry = carry, step.widen(review.widen(carry, played), inputs)
            if tree_size(carry) == tree_size(narrow):
                break

    def one_block(carry: _Carry, block: tuple[Array, Move]) -> tuple[_Carry, Record]:
        inputs = draw(key, own, block[0] + jnp.arange(size))._replace(move=block[1])
        carry, record = step.scan(carry, inputs, length=size)
        if period is not None:
            carry = like(review(carry, block[1] if game.adversary is None else record.moves), carry)
        record = record if full else record._replace(policies=None, states=None)
        return carry, record._replace(moves=None) if game.adversary is None else record

    record = join(jax.lax.scan(one_block, carry, (starts, blocks))[1], horizon)
    record = batch_first(record, len(keys))
    return record._replace(losses=overflow_as_inf(record.losses))
