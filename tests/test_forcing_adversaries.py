"""The adversaries that force a lower bound, and the counterexample of section 4."""

import itertools

import numpy as np
import pytest
from games import draw
from references import random_plant
from toys import Script

import olwd_jax as olwd
from olwd_jax import adversaries as A, learners as L, problems as P
from olwd_jax.spaces import Ball, Finite


def regret(problem, learner, adversary, horizon, runs=1):
    result = olwd.policy_regret(problem, learner, adversary, horizon=horizon, runs=runs)
    return np.asarray(result.regret)


@pytest.mark.parametrize("learner", [L.Fixed(0), L.LazyHedge(), L.MiniBatch(L.Hedge()), L.FTPL()])
def test_punishing_the_last_policy_forces_linear_regret(learner):
    for price in (0.4, 1):
        found = regret(P.SwitchingCost(price=price), learner, A.PunishLast(), 400, 64)
        assert found.mean() + 3 * found.std() / 8 >= price * 399 / 2


@pytest.mark.parametrize("learner", [L.Hedge(), L.FollowTheLeader()])
def test_fair_signs_give_every_learner_the_trees_rademacher_average(learner):
    loss, following = np.array([[[0, 1], [3, 0]], [[2, 0], [0, 1]]]), np.zeros((2, 2, 2), int)
    following[:, :, 1] = 1
    tree, totals = np.array([0, 1, 0, 0, 0, 1, 0]), []
    for signs in itertools.product((-1, 1), repeat=3):
        node, state, total = 0, 0, 0
        for sign in signs:
            total, state = total + sign * loss[:, state, tree[node]], tree[node]
            node = 2 * node + 1 + (sign > 0)
        totals.append(total.max())
    game = P.Signed(P.FiniteGame(loss, following)), learner, A.FairSigns(tree)
    found = regret(*game, 3, 20_000)
    assert abs(found.mean() - np.mean(totals)) < 3 * found.std() / 20_000**0.5 < 0.1


@pytest.mark.parametrize(
    ("problem", "each_round"), [(P.Experts(), 0.5), (P.MovementGame(0), 1)], ids=["experts", "ball"]
)
def test_the_leader_is_wrong_every_round(problem, each_round):
    found = regret(problem, L.FollowTheLeader(), A.BreakLeader(), 1000)
    assert found == pytest.approx(1000 * each_round, abs=1)


def test_a_learner_that_keeps_switching_has_no_regret_under_a_repeat_penalty():
    learner = Script(np.arange(1, 201) % 3)
    for adversary in (A.Greedy(), A.Constant([0.0, 1, 1])):
        assert regret(P.RepeatPenalty(P.Experts(3)), learner, adversary, 200) <= 1


def test_greedy_hits_the_leader_that_it_foresees():
    problem, corners = P.Experts(), Finite([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    assert regret(problem, L.FollowTheLeader(), A.Greedy(corners, foresee=True), 100) == 50
    assert regret(problem, L.Fixed(0), A.Greedy(), 100) == 100


@pytest.mark.slow
def test_greedy_works_through_the_state_and_keeps_to_its_space():
    problem, unit = P.DisturbedLQ(*random_plant(2, 1, 1.1, 0)), Ball(2)
    played = olwd.play(problem, L.Riccati(), A.Greedy(unit), horizon=200)
    assert np.linalg.norm(played.moves.disturbance, axis=-1).max() <= 1 + 1e-6
    random = A.Replay(draw(unit, 200, 0, edge=True))
    found = [regret(problem, L.Riccati(), each, 200) for each in (A.Greedy(unit), random)]
    assert found[0] > 10 * found[1] > 0


@pytest.mark.parametrize(
    ("problem", "adversary", "cause"),
    [
        (P.Experts(), A.PunishLast(), "needs a problem with a price on switching"),
        (P.MovementGame(), A.PunishLast(), "needs SwitchingCost"),
        (P.MovementGame(dim=2), A.RepairedMovement(), "at least 3 dimensions"),
        (P.Experts(), A.PrintedMovement(), "price on switching"),
        (P.Experts(), A.RotatingLosses(), "needs an MDP"),
        (P.Experts(), A.FairSigns([[0.0, 1]]), "needs Signed"),
        (P.DisturbedLQ(0.5, 1), A.Greedy(), "needs a move space"),
        (P.DisturbedLQ(0.5, 1), A.BreakLeader(), "needs `first` and `second`"),
    ],
)
def test_an_adversary_says_what_it_needs(problem, adversary, cause):
    with pytest.raises(TypeError, match=cause):
        olwd.play(problem, L.Fixed(problem.policies.centre), adversary, horizon=3)
