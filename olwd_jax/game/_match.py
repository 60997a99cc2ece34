"""Set a game up from a user's arguments, and run shares of its runs from the host."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from ..numerics import as_count, as_key, compiled, in_chunks, keys_at, on_host, take, tree_size
from ._adversary import OBSERVABLE, AbstractAdversary
from ._engine import Game, Record, run_games
from ._inputs import check_kind, check_move_values
from ._learner import READABLE, AbstractLearner
from ._problem import AbstractProblem, Move

MOST_ROUNDS = 1 << 24
"""The longest game. Past it float32 cannot count the rounds."""

# Runs that a CPU plays together, if a policy and a state are small or large. At a power of two, the
# rows of a large carry fall on the same cache lines, which makes GPC at 8 states 3 times slower.
_WIDE, _NARROW, _LARGE = 120, 48, 128


def _check_reads(player: AbstractLearner | AbstractAdversary, allowed: frozenset[str]) -> None:
    if not set(player.reads) <= allowed:
        raise ValueError(
            f"`{type(player).__name__}.reads` must be a set of {sorted(allowed)}, "
            f"got {player.reads!r}."
        )


def as_horizon(horizon: int, most: int = MOST_ROUNDS) -> int:
    """A number of rounds that is within a limit."""
    if as_count("horizon", horizon) > most:
        raise ValueError(f"`horizon` must be at most {most:,}, got {horizon:,}.")
    return int(horizon)


def set_up(
    problem: AbstractProblem, learner: AbstractLearner, adversary: AbstractAdversary, horizon: int
) -> Game:
    """The checked game, on the problem as the learner widens it."""
    check_kind("problem", problem, AbstractProblem)
    check_kind("learner", learner, AbstractLearner)
    check_kind("adversary", adversary, AbstractAdversary)
    _check_reads(learner, READABLE)
    _check_reads(adversary, OBSERVABLE)
    horizon, adaptive = as_horizon(horizon), adversary if adversary.reads else None
    return Game(learner.widen(problem), learner, adaptive, horizon)


@compiled
def _run_keys(key: PRNGKeyArray, runs: int) -> PRNGKeyArray:
    return keys_at(key, jnp.arange(runs))


def run_keys(key: PRNGKeyArray | int, runs: int) -> PRNGKeyArray:
    """The key of each run. It does not depend on how many runs there are."""
    return _run_keys(as_key(key), as_count("runs", runs))


@compiled
def _sequences(
    problem: AbstractProblem, adversary: AbstractAdversary, horizon: int, keys: PRNGKeyArray
) -> Move:
    def one(key: PRNGKeyArray) -> Move:
        return problem.as_move(adversary.sequence(problem, horizon, key), ("round",))

    # Small chunks keep the random bits in cache.
    return in_chunks(jax.vmap(one), keys, max(1, 256 // horizon))


def draw_moves(
    problem: AbstractProblem, adversary: AbstractAdversary, horizon: int, keys: PRNGKeyArray
) -> Move:
    """The checked moves of an oblivious adversary, for each run or, if not random, once for all."""
    if adversary.reads:
        return None
    moves = _sequences(problem, adversary, horizon, keys if adversary.random else keys[:1])
    if adversary.random:
        check_move_values(problem, moves, ("run", "round"))
    else:
        check_move_values(problem, take(moves, 0), ("round",))
    return moves


@compiled
def _play(game: Game, keys: PRNGKeyArray, moves: Move, own: Game | None, full: bool) -> Record:
    def play(keys: PRNGKeyArray, own: Game | None, moves: Move = moves) -> Record:
        return run_games(game, keys, moves, own, full=full)

    common = all(len(leaf) == 1 for leaf in jax.tree.leaves(moves))
    large = tree_size((game.problem.policies.centre, game.problem.initial_state)) > _LARGE
    return in_chunks(
        lambda chunk: play(*chunk),
        (keys, own) if common else (keys, own, moves),
        _NARROW if large else _WIDE,
    )


def play_runs(
    game: Game, keys: PRNGKeyArray, moves: Move, *, full: bool, own: Game | None = None
) -> Record:
    """Play a run for each key, on the result of `draw_moves`, and with its `own` arrays if any."""
    record = _play(game, keys, moves, own, full)
    if own is None:
        check_answers(game, record)
    return record


def check_answers(game: Game, record: Record) -> None:
    """Raise on the known moves of an adaptive adversary that the problem cannot take."""
    if game.adversary is not None and (losses := on_host(record.losses)) is not None:
        # A run that diverged may have dragged its adversary along, which is no fault of the input.
        sound = np.flatnonzero(np.isfinite(losses).all(axis=1))
        check_move_values(game.problem, take(record.moves, sound), ("run", "round"))
