"""Tell whether a problem hides the effect of a policy from the gradient."""

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractProblem,
    Move,
    advance,
    draw_moves,
    first_state,
    play,
    run_keys,
)
from ..learners import Fixed
from ..numerics import compiled, take
from ._common import NO_DERIVATIVE
from ._risk import Risk

POINTS = 8
"""How many policies to compare."""

_ROUNDS = 16


@compiled
def _hidden(problem: AbstractProblem, points: Array, moves: Move, noise: PyTree) -> Bool[Array, ""]:
    moves = take(moves, (0, slice(_ROUNDS)))

    def opening(point: Array) -> tuple[Array, Array]:
        policy = problem.policies.chart().point(point)

        def one_round(state: PyTree, move: Move) -> PyTree:
            state, loss = advance(problem, policy, state, move, noise)
            return state, (ravel_pytree(state)[0].astype(float), loss)

        return jax.lax.scan(one_round, first_state(problem, policy, take(moves, 0)), moves)[1]

    # Reverse mode must exist, but forward mode gives all the slopes at once.
    jax.eval_shape(jax.grad(lambda point: opening(point)[1].sum()), points[0])
    direction = jnp.cos(jnp.arange(points.shape[1], dtype=float))
    values, slopes = jax.lax.map(lambda point: jax.jvp(opening, (point,), (direction,)), points)
    states, losses = (
        (jnp.abs(value - value[0]) > 0).any() & (slope == 0).all()
        for value, slope in zip(values, slopes, strict=True)
    )
    return states | losses


def has_no_gradient(risk: Risk, points: Array, key: PRNGKeyArray) -> bool:
    """Whether these policies differ in their states or their losses, although no slope shows it."""
    problem, moves = risk.problem, risk.source
    if isinstance(moves, AbstractAdversary) and moves.reads:
        moves = play(problem, Fixed(problem.policies.centre), moves, horizon=risk.horizon).moves
    elif isinstance(moves, AbstractAdversary):
        moves = draw_moves(problem, moves, risk.horizon, run_keys(key, 1))
    try:
        return bool(_hidden(problem, points, moves, problem.noise(key)))
    except NO_DERIVATIVE:
        return True  # These rounds have been played before, so it is their derivative that fails.
