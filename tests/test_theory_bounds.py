"""The paper's bounds, against exact values and the formulas of the paper."""

import jax
import numpy as np
import pytest
import theory_references as reference
from hypothesis import given, strategies as st
from theory_references import CASES, linear_game, stored_game

import olwd_jax as olwd
from olwd_jax import analysis
from olwd_jax.analysis import Kind


@given(st.booleans().flatmap(reference.tables), st.integers(1, 4))
def test_every_proven_bound_holds_on_random_games(game, horizon):
    with jax.enable_x64(True):
        problem = olwd.problems.FiniteGame(*game)
        bounds = analysis.all_bounds(problem, horizon=horizon)
        values = [
            olwd.minimax_value(problem, horizon=horizon, adaptive=a).upper for a in (False, True)
        ]
    assert bounds[0].name == "Theorem 1"
    assert np.isfinite(bounds[0].value)
    for bound in bounds:
        assert bound.kind == Kind.PROVEN
        assert values[bound.adaptive] <= bound.value + 1e-9


@given(reference.tables())
def test_theorem_1_has_room_for_the_least_stable_learner(game):
    count, _, moves = game[0].shape
    every = reference.sequences(count, 3), reference.sequences(moves, 3)
    worst = np.abs([reference.gaps(game, list(p), m) for p in every[0] for m in every[1]]).max(
        axis=0
    )
    terms = analysis.theorem_1(olwd.problems.FiniteGame(*game), horizon=3).terms
    assert worst.sum() - 1e-5 <= terms["stability"] <= 2 * worst.max() + 1e-5
    late = reference.tree_complexity(game, 3, late=True)
    assert terms["complexity"] == pytest.approx(2 * late, abs=1e-5)


def test_the_two_digit_code_breaks_the_printed_theorem():
    problem = stored_game("two_digit_code")
    printed, fixed = (analysis.theorem_1(problem, horizon=2, printed=p) for p in (True, False))
    assert printed.terms == {"stability": 0, "complexity": 1.5, "regulariser": 0}
    assert printed.value < olwd.minimax_value(problem, horizon=2).lower < fixed.value == 2
    assert (printed.kind, fixed.kind) == (Kind.UNPROVEN, Kind.PROVEN)


def test_proposition_2_takes_the_best_batch_and_covers_oblivious_adversaries_only():
    problem, horizon = stored_game("switching_cost_one"), 1000
    by_batch = {
        size: np.ceil(horizon / size)
        - 1
        + 2 * size * 2 * np.sqrt(np.ceil(horizon / size) * np.log(2) / 2)
        for size in range(1, 200)
    }
    bound = analysis.proposition_2(problem, horizon=horizon)
    assert bound.settings["batch"] == min(by_batch, key=by_batch.get)
    assert bound.value == pytest.approx(min(by_batch.values()))
    assert not bound.adaptive
    assert analysis.proposition_2(problem, horizon=horizon, batch=7).value == pytest.approx(
        by_batch[7]
    )


def test_corollary_5_on_a_switching_cost():
    terms = analysis.corollary_5(stored_game("switching_cost_quarter"), horizon=8).terms
    cover = CASES["two_experts"]["sequential_rademacher"][7]
    assert terms == {"stability": 2, "complexity": 2 * cover, "regulariser": 0, "mixing gap": 0.25}


def test_corollary_5_gives_equation_24_on_the_movement_game():
    problem = olwd.problems.MovementGame(8.0)
    bound = analysis.corollary_5(problem, horizon=8000)
    assert bound.settings["strength"] == pytest.approx(np.sqrt(2 * 8 * 8000))
    assert bound.terms["stability"] + bound.terms["regulariser"] == pytest.approx(
        1 + np.sqrt(128_000)
    )
    value = olwd.minimax_value(problem, horizon=8000)
    assert value.lower == pytest.approx(177.4, abs=0.05)
    assert 350 < value.upper < 375


def test_without_constants_nothing_is_claimed():
    assert {bound.value for bound in analysis.all_bounds(linear_game(3), horizon=9)} == {np.inf}
    value = olwd.minimax_value(linear_game(3), horizon=9)
    assert (value.lower, value.upper) == (0, np.inf)


@pytest.mark.slow
def test_an_estimate_is_named_so_and_tunes_the_strength():
    bound = analysis.corollary_5(olwd.problems.MovementGame(1.0), horizon=16, estimate=True)
    assert (bound.name, bound.kind) == ("Corollary 5, estimated", Kind.ESTIMATE)
    # The RERM moves by 1 / strength a round, and the regulariser's range is a half.
    strength = bound.settings["strength"]
    assert 2 <= strength <= 16
    expected = {
        "stability": 16 / strength,
        "complexity": 8,
        "regulariser": strength / 2,
        "mixing gap": 1,
    }
    assert bound.terms == pytest.approx(expected, rel=0.03)


def test_the_mdp_bounds_have_the_papers_constants():
    transitions = np.array([[[0.9, 0.1], [0.1, 0.9]]] * 2)
    printed, proven = analysis.appendix_bounds(olwd.problems.OnlineMDP(transitions), horizon=10**6)
    tau = -1 / np.log(0.8)
    assert (printed.kind, printed.value) == (Kind.UNPROVEN, pytest.approx(21126, abs=1))
    assert proven.value == pytest.approx(
        np.sqrt((2 * tau + 3) * 1e6 * np.log(4) / 2) + 2 * tau + 2, rel=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build", "name", "rate"),
    [
        (olwd.problems.Isotron, "D.1", (0.49, 0.5)),
        (lambda: olwd.problems.Tracking(0.5, 1.0), "D.4", (0, 0.1)),
        (lambda: olwd.problems.NonlinearControl(0.5, 1.0), "D.5", (0.5, 0.56)),
    ],
)
def test_the_examples_grow_at_their_rates(build, name, rate):
    problem = build()
    short, long = (analysis.appendix_bounds(problem, horizon=t)[0] for t in (10**4, 10**6))
    assert (short.name, short.adaptive) == (name, name != "D.5")
    assert rate[0] < np.log(long.value / short.value) / np.log(100) <= rate[1]
    other = problem.with_policies(olwd.spaces.Finite(problem.policies.net(2)))
    assert analysis.appendix_bounds(other, horizon=10) == []


def test_the_lqr_bound():
    plant, options = olwd.problems.OnlineLQR(0.5, 1.0), {"kappa": 1, "gamma": 0.5, "trace": 2}
    bound = analysis.lqr_bound(plant, horizon=10**4, **options)
    regret = 2 * 4 * 2 * np.sqrt((1 + 2 * np.sqrt(2) * 16) * 1e4)
    assert bound.terms == pytest.approx({"regret and movement": regret, "mixing gap": 16})
    assert analysis.lqr_bound(plant, horizon=10, **options).value == np.inf


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (olwd.spaces.Ball(1), "hold a disturbance"),
        (olwd.spaces.CostPairs(1, 1, 5), "the 5 that"),
    ],
)
def test_the_lqr_bound_refuses_moves_that_it_does_not_cover(moves, message):
    plant = olwd.problems.OnlineLQR(0.5, 1.0, moves=moves)
    with pytest.raises(ValueError, match=message):
        analysis.lqr_bound(plant, horizon=10**4, kappa=1, gamma=0.5, trace=2)
