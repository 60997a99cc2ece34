"""A user's own learner on a user's own functions: its play, its regret and searches on them."""

from functools import partial
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import plain_games
import plain_jax as plain
from race import Job, Race, near, normal

import olwd_jax as olwd
from olwd_jax import analysis, search
from olwd_jax.spaces import Ball, Box, Finite

from .engine import gaussian

STATES, INPUTS, RATE = 3, 1, 0.01
KEY = jax.random.key(0)
PARTS = *plain.lq_functions(*plain.random_plant(STATES, INPUTS)), jnp.zeros(STATES)
GAIN = jnp.full((INPUTS, STATES), 0.2)


class Descent(olwd.AbstractLearner):
    reads: ClassVar = frozenset({"gradient"})
    rate: jax.Array = eqx.field(default=RATE, converter=jnp.asarray)

    def init(self, problem, horizon, key):
        return GAIN

    def act(self, carry, key):
        return carry

    def update(self, carry, feedback):
        return carry - self.rate * feedback.gradient


def plant(policies=None):
    policies = policies or Ball((INPUTS, STATES))
    return olwd.make_problem(*PARTS, policies, moves=Box(-jnp.ones(STATES), 1))


def on_draws(measure, runs, horizon, rate=RATE):
    return plain_games.on_draws(measure, *PARTS[:2], runs, horizon, PARTS[2], GAIN, rate, KEY)


def game(function, read, measure, runs, horizon):
    """Each side draws its own moves, so their means are compared."""
    players = plant(), Descent(), gaussian(STATES)

    def check(theirs, ours):
        theirs, ours = (np.abs(x).reshape(runs, -1).sum(axis=1) for x in (theirs, ours))
        assert abs(theirs.mean() - ours.mean()) < 6 * theirs.std() / runs**0.5

    def ours():
        return read(function(*players, horizon=horizon, runs=runs))

    return Race(ours, (partial(on_draws, measure, runs, horizon),), check)


def rate(runs, longest):
    horizons, players = (
        [longest // 16, longest // 4, longest],
        (plant(), Descent(), gaussian(STATES)),
    )
    return Race(
        lambda: analysis.regret_rate(*players, horizons=horizons, runs=runs).mean,
        (lambda: np.array([on_draws(plain_games.regret, runs, t).mean() for t in horizons]),),
        near(0.5),
    )


def regret_gradient(horizon):
    moves = normal(horizon, STATES)
    players = plant(), Descent(), olwd.adversaries.Replay(moves)
    slope = jax.jit(partial(plain_games.slope_in_moves, *PARTS))
    return Race(
        lambda: search.regret_gradient(*players, horizon=horizon).adversary.moves,
        (partial(slope, GAIN, RATE, moves),),
        partial(np.testing.assert_allclose, atol=0.05),
    )


def tune(horizon):
    """The baseline is a grid of 32 rates. Both are judged by their loss on its 64 sequences."""
    players, rates = (plant(), Descent(), gaussian(STATES)), jnp.geomspace(1e-4, 0.03, 32)

    def paid(rate):
        return on_draws(plain_games.total, 64, horizon, rate).mean()

    return Race(
        lambda: search.tune(*players, horizon=horizon, progress=False).learner.rate,
        (jax.jit(lambda rates=rates: rates[jnp.nanargmin(jax.vmap(paid)(rates))]),),
        lambda theirs, ours: near(0.01)(paid(theirs), paid(ours)),
    )


def adversary(horizon):
    options = {"horizon": horizon, "measure": "loss", "progress": False}
    players, first = (plant(), olwd.learners.Fixed(GAIN)), normal(4, horizon, STATES) / 10
    return Race(
        lambda: search.search_adversary(*players, **options).value,
        (lambda: plain_games.worst_moves(*PARTS, GAIN, first)[0],),
        near(0.15),
    )


def robust(horizon):
    """Each gain is judged by the worse of the two sides' adversaries."""
    problem, first = plant(), normal(4, horizon, STATES) / 10

    def worst(gain):
        options = {"horizon": horizon, "measure": "loss", "progress": False}
        found = search.search_adversary(problem, olwd.learners.Fixed(gain), **options)
        return max(found.value, plain_games.worst_moves(*PARTS, gain, first)[0])

    def check(theirs, ours):
        near(0.1)(worst(theirs), worst(ours))

    return Race(
        lambda: search.search_robust(problem, horizon=horizon, progress=False).policy,
        (partial(plain_games.robust_gain, *PARTS, 0 * GAIN, first),),
        check,
    )


def searched_tree(depth):
    gains, first = 0.2 * normal(16, INPUTS, STATES), normal(2**depth - 1, STATES) / 4
    problem = plant(Finite(gains))
    return Race(
        lambda: olwd.rademacher(problem, horizon=depth).lower,
        (partial(plain_games.worst_tree, *PARTS, gains, first),),
        near(0.25),
    )


def stationary(rounds):
    move, problem = jnp.ones(STATES), plant()
    return Race(
        partial(olwd.stationary_loss, problem, GAIN, move, rounds=rounds),
        (partial(plain_games.settled_loss, *PARTS, GAIN, move, rounds),),
    )


def jobs(random):
    def size(runs, horizon):
        return [int(most * random.uniform(0.5, 1)) for most in (runs, horizon)]

    games = {
        "play": (olwd.play, lambda run: run.losses, plain_games.total, (2000, 2000)),
        "policy_regret": (olwd.policy_regret, lambda r: r.regret, plain_games.regret, (128, 2000)),
        "run_stability": (analysis.run_stability, lambda s: s.gaps, plain_games.gaps, (64, 1000)),
    }
    listed = [
        Job(f"fresh: `{name}`, {runs:,} × {horizon:,}", partial(game, *parts, runs, horizon), 1)
        for name, (*parts, large) in games.items()
        for runs, horizon in (size(16, 200), size(*large))
    ]
    sized = {
        "regret_rate": (partial(rate, 32), 400, 3200),
        "stationary_loss": (stationary, 256, 1_000_000),
        "regret_gradient": (regret_gradient, 100, 5000),
        "tune": (tune, 100, 2000),
        "search_adversary": (adversary, 20, 500),
        "search_robust": (robust, 20, 200),
        "rademacher": (searched_tree, 3, 6),
    }
    return listed + [
        Job(f"`{name}`, {rounds:,} rounds", partial(set_up, rounds))
        for name, (set_up, *horizons) in sized.items()
        for rounds in horizons
    ]
