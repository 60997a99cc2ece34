"""The random-playout learner."""

import numpy as np
import pytest
import theory_references as reference
from scipy import stats
from theory_references import CASES, stored_game

import olwd_jax as olwd
from olwd_jax.analysis import RandomPlayout


def mean_regret(problem, learner, moves, runs=4096):
    run = olwd.play(problem, learner, olwd.adversaries.Replay(moves), horizon=len(moves), runs=runs)
    best = olwd.best_in_hindsight(problem, moves).value
    return run.losses.sum(axis=1).mean() - best, stats.sem(run.losses.sum(axis=1))


@pytest.mark.slow
def test_along_the_worst_tree_it_is_covers_optimal_learner():
    # That learner has the same regret on every sequence.
    learner, value = RandomPlayout(olwd.Tree([0])), CASES["two_experts"]["minimax_value"][8]
    for moves in ([0] * 9, [0, 1] * 4 + [0], [1, 1, 1, 0, 0, 0, 0, 0, 1]):
        mean, error = mean_regret(stored_game("two_experts"), learner, moves)
        assert abs(mean - value) < 4 * error < 0.1
    assert learner.guarantee(stored_game("two_experts"), 9) is None


@pytest.mark.slow
def test_it_keeps_its_guarantee_where_the_leader_fails():
    problem, moves = olwd.problems.Experts(2), [[0.5, 0.0]] + [[0.0, 1.0], [1.0, 0.0]] * 100
    promise = RandomPlayout().guarantee(problem, 201)
    assert (promise.adaptive, promise.expected) == (True, True)
    for sequence in (moves, [[1.0, 0.0]] * 201):
        mean, error = mean_regret(problem, RandomPlayout(), sequence, runs=256)
        assert 2 < mean < promise.bound + 4 * error < 10
    assert mean_regret(problem, RandomPlayout(scale=0), moves, runs=256)[0] > 40


def test_the_guarantee_is_the_mean_of_the_highest_walk_plus_the_switches():
    signs = 2 * np.array(reference.sequences(2, 12)).reshape(-1, 3, 4) - 1
    highest = signs.sum(axis=2).max(axis=1).mean()
    assert RandomPlayout().guarantee(olwd.problems.Experts(3), 4).bound == pytest.approx(highest)
    two = signs[:, :2].sum(axis=2).max(axis=1).mean()
    promise = RandomPlayout().guarantee(stored_game("switching_cost_one"), 4)
    assert promise.bound == pytest.approx(2 * two + 3)


def test_it_claims_nothing_outside_its_proof():
    assert RandomPlayout(scale=0.5).guarantee(olwd.problems.Experts(2), 10) is None
    assert RandomPlayout().guarantee(olwd.problems.MovementGame(), 10) is None
    assert RandomPlayout().guarantee(olwd.problems.DisturbedLQ(0.5, 1.0), 10) is None
    with pytest.raises(TypeError, match="loss_range"):
        RandomPlayout().widen(reference.linear_game(3))


def test_where_a_switch_costs_one_playout_is_kept_and_its_law_is_the_same():
    game = olwd.problems.SwitchingCost(olwd.problems.Experts(3))
    moves = olwd.adversaries.Replay(np.random.default_rng(0).uniform([0, 0.2, 0.3], 1, (60, 3)))
    kept, fresh = (
        np.asarray(olwd.play(game, learner, moves, horizon=60, runs=4000).policies)
        for learner in (RandomPlayout(), RandomPlayout(fresh=True))
    )
    np.testing.assert_allclose(*(np.eye(3)[x].mean(axis=0) for x in (kept, fresh)), atol=0.045)
    assert (np.diff(kept) != 0).mean() < (np.diff(fresh) != 0).mean() / 3
    assert not RandomPlayout().guarantee(game, 60).adaptive
