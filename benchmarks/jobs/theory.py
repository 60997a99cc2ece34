"""Trees, exact values and stability."""

from functools import partial

import jax.numpy as jnp
import numpy as np
import plain_games
import plain_jax as plain
from race import Job, Race, near, normal
from scipy import stats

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


def finite_game():
    """Three policies and two moves. The state is the last policy."""
    loss = np.random.default_rng(0).random((3, 3, 2))
    tables = jnp.asarray(loss), jnp.asarray(np.indices(loss.shape)[0])
    return P.FiniteGame(*tables), tables


def experts(function, baseline, horizon):
    """Without a `baseline` the horizon is past all enumeration."""
    problem, baselines = two_experts(), (partial(baseline, horizon),) if baseline else ()
    return Race(lambda: function(problem, horizon=horizon).upper, baselines)


def stability(ahead, horizon):
    problem, tables = finite_game()
    leader = () if ahead else (olwd.learners.FollowTheLeader(),)
    function = analysis.dual_stability if ahead else analysis.worst_stability
    return Race(
        lambda: function(problem, *leader, horizon=horizon).lower,
        (lambda: jnp.abs(plain_games.leader_gaps(horizon, ahead, *tables)).max(axis=0).sum(),),
        near(0.25 if ahead else 1e-4),
    )


def mixing(horizon):
    problem, tables = finite_game()
    baseline = partial(plain_games.mixing_gap, horizon, *tables)
    return Race(lambda: analysis.mixing_gap(problem, horizon=horizon).upper, (baseline,))


def dual(horizon):
    (problem, tables), moves = finite_game(), np.random.default_rng(0).integers(2, size=horizon)
    adversary = olwd.adversaries.Replay(moves)
    return Race(
        lambda: analysis.play_dual(problem, adversary, horizon=horizon).stability.gaps[0],
        (partial(plain_games.gaps_of_leader, True, *tables, jnp.asarray(moves)),),
    )


def searched(function, horizon, *learner):
    return Race(partial(function, P.MovementGame(), *learner, horizon=horizon))


def fit(random, seeds):
    horizons = [100, 400, 1600]
    regret = np.sqrt(horizons)[:, None] + random.normal(size=(3, seeds))

    def exponent(table, axis):
        return np.polyfit(np.log(horizons), np.log(table.mean(axis=axis)), 1)[0]

    def peer():
        options = {"n_resamples": 2000, "method": "percentile", "paired": True}
        return stats.bootstrap(
            tuple(regret), lambda *rows, axis: exponent(np.stack(rows), axis), **options
        ).confidence_interval

    def ours():
        rate = analysis.fit_rate(horizons, regret)
        return rate.lower, rate.upper

    return Race(ours, (peer,), near(0.05))


def jobs(random):
    states, depth, policies = map(int, random.integers([2, 8, 30], [8, 14, 400]))
    value = partial(experts, olwd.minimax_value, plain_games.two_experts_value)
    complexity = partial(experts, olwd.rademacher, plain_games.two_experts_complexity)
    exact = {
        "`minimax_value`, two experts": (value, 8, 22),
        "`rademacher`, two experts": (complexity, 4, 12),
        "`worst_stability`, finite game": (partial(stability, False), 6, 16),
        "`dual_stability`, finite game": (partial(stability, True), 6, 16),
        "`mixing_gap`, finite game": (mixing, 6, 16),
        "`play_dual`, finite game": (dual, 16, 1000),
    }
    lazy = olwd.learners.LazyProjectedGradient()
    return [
        Job("`tree_values`, depth 14, 256 policies, 4 states", partial(tree, 4, 2, 14, 256), 30),
        Job(
            f"fresh: `tree_values`, depth {depth}, {policies} policies, {states} states",
            partial(tree, states, 1, depth, policies),
            1,
        ),
        *(
            Job(f"{name}, {horizon:,} rounds", partial(set_up, horizon))
            for name, (set_up, *horizons) in exact.items()
            for horizon in horizons
        ),
        Job(
            "`minimax_value`, two experts, 1,000 rounds",
            partial(experts, olwd.minimax_value, None, 1000),
            most=10,
        ),
        Job("`rademacher`, searched, 16 rounds", partial(searched, olwd.rademacher, 16)),
        Job(
            "`worst_stability`, searched, 32 rounds",
            partial(searched, analysis.worst_stability, 32, lazy),
        ),
        Job("`mixing_gap`, searched, 32 rounds", partial(searched, analysis.mixing_gap, 32)),
        *(Job(f"`fit_rate`, {n:,} seeds", partial(fit, random, n)) for n in (16, 2000)),
    ]
