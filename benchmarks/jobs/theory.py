"""Trees, exact values, stability and bounds."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import plain_jax as plain
from race import Job, Race, normal

import olwd_jax as olwd
from olwd_jax import analysis, problems as P


def tree(states, inputs, depth, policies):
    parts = *plain.lq_functions(*plain.random_plant(states, inputs)), jnp.zeros(states)
    gains, moves = 0.03 * normal(policies, inputs, states), normal(2**depth - 1, states)
    problem = olwd.make_problem(*parts, policies=olwd.spaces.Finite(gains))
    baseline = partial(plain.tree_rademacher, *parts, gains, moves)
    return Race(
        lambda: analysis.tree_values(problem, olwd.Tree(moves), horizon=depth).mean, (baseline,)
    )


def two_experts():
    two = olwd.spaces.Finite([0, 1])
    return olwd.make_problem(
        lambda *_: 0, lambda expert, _, loser: 1.0 * (expert == loser), 0, two, moves=two
    )


def on(problem, function, **options):
    return lambda: Race(partial(function, problem(), **options))


def stability(function, horizon, **options):
    game = P.MovementGame(), olwd.learners.LazyProjectedGradient()
    moves = [olwd.adversaries.IID(game[0].moves.sample)] * (function is analysis.run_stability)
    return Race(partial(function, *game, *moves, horizon=horizon, **options))


def jobs(random):
    states, depth, policies = map(int, random.integers([2, 8, 30], [8, 14, 400]))
    rates = [100, 400, 1600], np.sqrt([[100], [400], [1600]]) + random.normal(size=(3, 1000))
    return [
        Job("tree, depth 14, 256 policies, 4 states", partial(tree, 4, 2, 14, 256), 30),
        Job(
            f"fresh: tree, depth {depth}, {policies} policies, {states} states",
            partial(tree, states, 1, depth, policies),
            1,
        ),
        Job(
            "`minimax_value`, two experts, 10 rounds",
            on(two_experts, olwd.minimax_value, horizon=10),
        ),
        Job(
            "`minimax_value`, two experts, 1,000 rounds",
            on(two_experts, olwd.minimax_value, horizon=1000),
            most=10,
        ),
        Job("`rademacher`, exact, 100 rounds", on(two_experts, olwd.rademacher, horizon=100)),
        Job("`rademacher`, searched, 16 rounds", on(P.MovementGame, olwd.rademacher, horizon=16)),
        Job("`run_stability`, 64 × 500", partial(stability, analysis.run_stability, 500, runs=64)),
        Job("`worst_stability`, 32 rounds", partial(stability, analysis.worst_stability, 32)),
        Job("`mixing_gap`, 32 rounds", on(P.MovementGame, analysis.mixing_gap, horizon=32)),
        Job("`dual_stability`, 8 rounds", on(P.MovementGame, analysis.dual_stability, horizon=8)),
        Job("`all_bounds`, 1,000 rounds", on(P.MovementGame, analysis.all_bounds, horizon=1000)),
        Job("`fit_rate`, 1,000 seeds", lambda: Race(partial(analysis.fit_rate, *rates))),
    ]
