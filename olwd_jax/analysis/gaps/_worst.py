"""The stability of a learner in the worst case over moves."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ...adversaries import Replay
from ...game import (
    PARTICLES,
    AbstractLearner,
    AbstractProblem,
    Game,
    Move,
    play_runs,
    set_up,
)
from ...numerics import as_count, as_key
from .._derived import move_space
from .._quantities import CONFIDENCE, OutOfReach, WorstCase, attempt, check_confidence
from .._structure import influence, may_read
from ._along import averaged, is_noisy, played_gaps
from ._sequences import Search, check_length, count_sequences, no_gap, over_draws, worst_case


def _may_draw(game: Game, move: Move) -> bool:
    """False proves that the learner's policies do not depend on its keys."""
    moves = jax.tree.map(lambda x: jnp.broadcast_to(x, (1, game.horizon, *x.shape)), move)
    return may_read(
        lambda key: play_runs(game, key[None], moves, full=True).policies, jax.random.key(0)
    )


def worst_stability(
    problem: AbstractProblem,
    learner: AbstractLearner,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    stationary: bool = False,
    method: str = "auto",
    generations: int = 30,
    runs: int = 64,
    confidence: float = CONFIDENCE,
    particles: int = PARTICLES,
) -> WorstCase:
    r"""$\sum_t \beta_t$: each round's greatest absolute gap over all sequences of moves, summed.

    A gap is averaged over the noise and the learner's draws before its size is taken. The result
    is exact if there are neither and all sequences can be tried. Otherwise `lower` is searched.

    Args:
        problem, learner, horizon, key, stationary, particles: As for `run_stability`.
        method: "auto", "exact", which refuses a game that does not fit, or "search".
        generations: The rounds of the search, each of 32 sequences.
        runs: The runs on each sequence, if they differ.
        confidence: The level of `lower` if they do.
    """
    space = move_space(problem, "The worst stability")
    game = averaged(set_up(problem, learner, Replay(()), horizon), particles)
    search = Search(32, as_count("generations", generations, least=0))
    check_confidence(confidence)
    who = influence(game.problem)
    if not (who.state if stationary else who.learner):
        return no_gap(game.horizon)
    check_length(game.horizon)
    random = is_noisy(game, stationary) or _may_draw(game, problem.as_move(space.centre))
    runs = as_count("runs", runs, least=2) if random else 1

    def countable() -> int:
        count = count_sequences(space, game.horizon)
        if random:
            raise OutOfReach("the learner's draws or the noise can be averaged only by sampling")
        return count

    def gaps(sequences: Move, keys: PRNGKeyArray) -> Array:
        moves = problem.as_move(sequences, ("run", "round"))
        return played_gaps(game, keys, moves, stationary, particles)

    count, note = attempt(countable, method)
    return worst_case(
        *(over_draws(gaps, runs), space, game.horizon, as_key(key), None if count else search),
        upper=math.inf,
        confidence=confidence,
        note=note,
    )
