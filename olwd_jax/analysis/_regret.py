"""Policy regret."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ..game import (
    PARTICLES,
    AbstractAdversary,
    AbstractLearner,
    AbstractProblem,
    draw_moves,
    play_runs,
    run_keys,
    set_up,
)
from ..numerics import as_count, as_floats, in_parallel, pairwise_sum, replace
from ..spaces import AbstractSpace
from ._score import Regret, Rules, comparators, score
from ._stability import averaged, round_gaps

# Rounds of all the runs that one core holds in memory at a time.
_SHARE_ROUNDS = 1 << 22
DIVERGENCE = 1000.0


def _checkpoints(checkpoints: int | Sequence[int], horizon: int) -> Array:
    if isinstance(checkpoints, int):
        count = min(as_count("checkpoints", checkpoints), horizon)
        checkpoints = [horizon * index // count for index in range(1, count + 1)]
    rounds = sorted({horizon, *(as_count("checkpoints", entry) for entry in checkpoints)})
    if rounds[-1] > horizon:
        raise ValueError(f"`checkpoints` must not pass the horizon {horizon}, got {rounds[-1]}.")
    return jnp.asarray(rounds)


def make_rules(
    problem: AbstractProblem,
    horizon: int,
    checkpoints: int | Sequence[int],
    divergence: float = DIVERGENCE,
    restarts: int | None = None,
    particles: int = PARTICLES,
) -> Rules:
    """The checked options of `policy_regret`."""
    if not divergence > 1:
        raise ValueError(f"`divergence` must be above 1, got {divergence}.")
    return Rules(
        problem,
        _checkpoints(checkpoints, horizon),
        as_floats(divergence),
        horizon,
        None if restarts is None else as_count("restarts", restarts),
        as_count("particles", particles),
    )


def policy_regret(
    problem: AbstractProblem,
    learner: AbstractLearner,
    adversary: AbstractAdversary,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    runs: int = 1,
    policies: AbstractSpace | None = None,
    checkpoints: int | Sequence[int] = 1,
    split: bool = False,
    restarts: int | None = None,
    particles: int = PARTICLES,
    divergence: float = DIVERGENCE,
) -> Regret:
    """The learner's total loss less that of the best fixed policy on its own states, in each run.

    The comparator replays the realised moves and minimises the loss averaged over the noise. The
    learner's loss is averaged too if it reads only moves. If it reads more, it plays one path of
    the noise, and the mean over runs estimates its expected loss.

    Args:
        problem, learner, adversary, horizon, key, runs: As for `play`.
        policies: The comparator's class, in place of `problem.policies`. The learner keeps its own.
        checkpoints: The rounds at which `curve` is taken, or how many to space evenly.
        split: Also give `stability` and `counterfactual_regret`, which sum to the regret.
        restarts, particles: As for `best_in_hindsight`.
        divergence: A run has diverged if its total passes this multiple of both the comparator's
            total and the horizon times the mean of its own first 3 losses.
    """
    game, keys = set_up(problem, learner, adversary, horizon), run_keys(key, runs)
    judged = problem if policies is None else problem.with_policies(policies)
    rules = make_rules(judged, game.horizon, checkpoints, divergence, restarts, particles)
    game = averaged(game, particles)
    fixed = not adversary.reads and not adversary.random
    common = draw_moves(problem, adversary, game.horizon, keys) if fixed else None
    shared = comparators(rules, common) if fixed else None

    def share(keys: PRNGKeyArray) -> Regret:
        moves = common if fixed else draw_moves(problem, adversary, game.horizon, keys)
        record = play_runs(game, keys, moves, full=split)
        moves = record.moves if adversary.reads else moves
        result = score(rules, record.losses, moves, keys, shared, game.on_path)
        if not split:
            return result
        arena = game.problem if game.on_path else game.problem.lift(particles)
        gaps = pairwise_sum(round_gaps(arena, record.losses, record.policies, moves, keys).T)
        return replace(result, stability=gaps, counterfactual_regret=result.regret - gaps)

    most = max(1, _SHARE_ROUNDS // game.horizon // (8 if split else 1))
    return in_parallel(share, keys, least=4, most=most)
