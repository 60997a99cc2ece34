"""Every learner's `policy_regret` on ten times the rounds, against the same on the rounds."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import plain_jax as plain
from race import Job, Race

import olwd_jax as olwd
from olwd_jax import learners as L, problems as P, spaces

PLANT = plain.random_plant(4, 2)
RUNS, ROUNDS = 8, 2500


def own_functions():
    A, B, Q, R = plain.random_plant(2, 1)
    step, loss = plain.lq_functions(A, B, Q, R)
    gains = spaces.Ball((1, 2), 0.3)
    return olwd.make_problem(lambda *x: jnp.tanh(step(*x)), loss, jnp.zeros(2), gains)


GAMES = {
    "LQ": lambda: P.DisturbedLQ(*PLANT),
    "changing costs": lambda: P.OnlineLQR(*PLANT[:2], moves=spaces.CostPairs(4, 2, 4, 0.1)),
    "own functions": own_functions,
    "10 experts": lambda: P.SwitchingCost(P.Experts(10)),
    "simplex": lambda: P.Experts(10, mixed=True),
    "tracking": lambda: P.Tracking(*PLANT[:3]),
    "MDP": lambda: P.OnlineMDP(np.random.default_rng(0).dirichlet(np.ones(5), (5, 3))),
}
ROWS = [
    (L.Fixed(np.zeros((2, 4))), "LQ"),
    *((learner(), "LQ") for learner in (L.Riccati, L.HInfinity, L.PI, L.Thermostat, L.GPC, L.BPC)),
    (L.MiniBatch(L.GPC()), "LQ"),
    (L.Doubling(L.GPC()), "LQ"),
    *((learner(), "LQ") for learner in (L.GAPS, L.RERM, L.FTPL, L.FollowTheLeader)),
    (L.SDP(), "changing costs"),
    (L.Optax(optax.adam(0.01)), "own functions"),
    *((learner(), "own functions") for learner in (L.OnlineGradientDescent, L.GAPS, L.RERM)),
    *((learner(), "10 experts") for learner in (L.Hedge, L.LazyHedge, L.RERM, L.FTPL)),
    *((learner(), "simplex") for learner in (L.LazyProjectedGradient, L.MirrorDescent)),
    (L.Tracker(), "tracking"),
    *((learner(), "MDP") for learner in (L.OREPS, L.MDPE, L.PrintedMDPHedge, L.RERM, L.FTPL)),
]


def growth(learner, game):
    problem = GAMES[game]()

    def push(key):
        return jax.random.normal(key, problem.initial_state.shape)

    def check(*statuses):
        assert (np.array(statuses) == olwd.Status.OK).all()

    adversary = olwd.adversaries.IID(push if problem.moves is None else problem.moves.sample)

    def run(horizon):
        return olwd.policy_regret(problem, learner, adversary, horizon=horizon, runs=RUNS).status

    return Race(partial(run, 10 * ROUNDS), (partial(run, ROUNDS),), check)


def jobs(random):
    assert {type(learner).__name__ for learner, _ in ROWS} == set(L.__all__)
    # With no summary, RERM replays the past at each of its solves, which makes T^1.5.
    return [
        Job(
            f"`{(name := type(learner).__name__)}`, {game}",
            partial(growth, learner, game),
            most=32 if (name, game) == ("RERM", "own functions") else 12,
        )
        for learner, game in ROWS
    ]
