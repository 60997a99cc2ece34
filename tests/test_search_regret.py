"""Tuning and the search for adversaries, against finite differences, grids and enumeration."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import references
import toys

import olwd_jax as olwd
from olwd_jax import adversaries as A, learners as L
from olwd_jax.numerics import replace
from olwd_jax.search import SearchFailed, regret_gradient, search_adversary, search_robust, tune
from olwd_jax.spaces import Ball, Box, Finite

slow = pytest.mark.slow
GAINS = np.array([-0.9, -0.6, -0.3, 0.0])


def saturating():
    return olwd.make_problem(
        lambda p, x, z: jnp.tanh(0.5 * x + p), lambda p, x, z: (x - z) ** 2 + p**2, 0.0, Box(-2, 2)
    )


def scalar_plant(policies, moves):
    step, loss = lambda k, x, w: (0.9 + k) * x + w, lambda k, x, w: (1 + k**2) * x**2
    return olwd.make_problem(step, loss, 0.0, policies, moves=moves)


def scalar_totals(gains, sequences):
    """`[gain, sequence]`, by a float64 loop."""
    gains, x, totals = np.reshape(gains, (-1, 1)), 0.0, 0.0
    for w in np.transpose(sequences):
        totals, x = totals + (1 + gains**2) * x**2, (0.9 + gains) * x + w
    return totals


def every(values, horizon):
    return np.array(list(itertools.product(values, repeat=horizon)))


def linear(**options):
    return olwd.problems.DisturbedLQ(*references.random_plant(2, 1, 0.8, seed=0), **options)


@slow
@pytest.mark.parametrize(
    ("problem", "learner", "setting"),
    [
        (lambda: linear(memory=2), lambda: L.GPC(2, 0.7), "learning_rate"),
        (lambda: linear(noise=0.1), lambda: L.GPC(2, 0.7), "learning_rate"),
        (saturating, L.RERM, "strength"),
        (saturating, L.FTPL, "strength"),
        (linear, L.RERM, "strength"),
        (linear, L.FTPL, "strength"),
        (linear, lambda: L.PI(proportional=[[0.1, 0.1]], integral=[[0.01, 0.0]]), "integral"),
    ],
    ids=["GPC", "GPC noisy", "RERM", "FTPL", "RERM linear", "FTPL linear", "PI"],
)
def test_gradients_of_regret_match_finite_differences(float64, problem, learner, setting):
    check_gradients(problem(), learner(), setting)


def test_the_gradient_of_regret_on_a_finite_class(float64):
    plant = olwd.problems.DisturbedLQ(*references.random_plant(2, 1, 0.8, seed=0))
    gains = Finite(np.random.default_rng(0).normal(size=(5, 1, 2)) / 10)
    check_gradients(plant.with_policies(gains), L.GPC(1, 0.7), "learning_rate")


def check_gradients(problem, learner, setting):
    wave = references.noisy_wave(36, 2, 12)
    moves = wave if isinstance(problem, olwd.problems.DisturbedLQ) else 1 + wave[:, 0]
    direction, value = np.random.default_rng(1).normal(size=moves.shape), getattr(learner, setting)

    def regret(value, moves):
        players = replace(learner, **{setting: value}), A.Replay(moves)
        return olwd.policy_regret(problem, *players, horizon=36, runs=2).regret.mean()

    found = regret_gradient(problem, learner, A.Replay(moves), horizon=36, runs=2)
    assert found.regret == pytest.approx(float(regret(value, moves)), rel=1e-6)
    by_setting = references.finite_difference(lambda v: regret(v, moves), value, 1, 1e-5)
    by_moves = references.finite_difference(lambda z: regret(value, z), moves, direction, 1e-5)
    ours = getattr(found.learner, setting).sum(), np.sum(found.adversary.moves * direction)
    assert by_setting != 0
    np.testing.assert_allclose(ours, [by_setting, by_moves], rtol=1e-4)


def test_a_users_learning_rate_is_tuned_on_other_seeds_than_value_it():
    problem = olwd.make_problem(
        lambda p, x, z: x, lambda p, x, z: (p - z) ** 2 / 2, 0.0, Finite([0.0, 1.0])
    )
    noisy, rounds = A.IID(lambda key: 1 + jax.random.normal(key)), np.arange(60)

    def expected(rate):
        """The error starts at 1, shrinks by 1 - rate, and gains that much noise."""
        kept = (1 - rate) ** (2 * rounds)
        return np.sum(kept + rate / (2 - rate) * (1 - kept)) / 2

    found = tune(problem, toys.Descent(1e-3), noisy, horizon=60, rollouts=64, method="gradient")
    assert expected(float(found.learner.rate)) < 1.05 * min(
        map(expected, np.linspace(0.01, 1, 200))
    )
    again = olwd.policy_regret(problem, found.learner, noisy, horizon=60, key=found.key, runs=64)
    assert found.value == pytest.approx(float(again.regret.mean()), rel=1e-5)
    assert found.standard_error == pytest.approx(float(again.regret.std(ddof=1)) / 8, rel=1e-4)
    assert abs(found.value - np.nanmin(found.history)) > 1e-3


def test_the_settings_must_exist():
    game = toys.tracker(), L.MiniBatch(L.OnlineGradientDescent()), A.Constant(1.0)
    with pytest.raises(ValueError, match=r"no setting 'learning_rate'.*'learner\.learning_rate'"):
        tune(*game, horizon=5, settings=["learning_rate"])
    with pytest.raises(ValueError, match="nothing to tune"):
        tune(linear(), L.Riccati(), A.Constant(1.0), horizon=5)


@slow
@pytest.mark.parametrize(
    ("problem", "learner", "start", "options"),
    [
        (lambda: linear(memory=3), lambda rate: L.GPC(3, rate), 1e-3, {}),
        (lambda: linear(memory=3), lambda rate: L.GPC(3, rate), 300.0, {}),
        (toys.tracker, L.OnlineGradientDescent, 1.0, {}),
        (toys.tracker, L.OnlineGradientDescent, 1.0, {"optimiser": optax.adam(0.1), "steps": 12}),
    ],
    ids=["GPC from below", "GPC from above", "descent", "descent by Adam"],
)
def test_tuning_matches_a_fine_grid_for_a_fifth_of_its_runs(problem, learner, start, options):
    problem, wave = problem(), A.Sinusoid(0.5, 40.0, offset=0.5, noise=0.5)
    found = tune(problem, learner(start), wave, horizon=200, **options)
    runs = {"horizon": 200, "key": found.key, "runs": found.runs}
    losses = [
        olwd.play(problem, learner(rate), wave, **runs).losses.sum(axis=1).mean()
        for rate in np.geomspace(1e-3, 1e2, 100)
    ]
    best = np.min(losses) - found.regret.comparator_loss.mean()
    assert found.value < best + 0.05 * abs(best)
    assert found.games < len(losses) * found.runs / 5


@slow
def test_a_learner_that_picks_from_a_list_is_tuned_by_evolution():
    problem = olwd.problems.Experts(3)
    coins = A.IID(lambda key: 1.0 * jax.random.bernoulli(key, jnp.array([0.2, 0.5, 0.5])))
    bounds = {"learning_rate": Box(0.01, 3.0)}
    found = tune(problem, L.Hedge(learning_rate=0.02), coins, horizon=100, settings=bounds)
    # One expert is best throughout, so the greatest step is.
    assert found.method == "evolution"
    assert 2 < found.learner.learning_rate <= 3


def test_the_worst_sequence_for_a_scalar_plant_under_a_fixed_gain():
    problem = scalar_plant(Finite(GAINS), Box(-1, 1))
    found = search_adversary(problem, L.Fixed(-1.2), horizon=9, steps=60, restarts=2)
    totals = scalar_totals([-1.2, *GAINS], every([-1, 0, 1], 9))
    assert found.lower > 0.95 * (totals[0] - totals[1:]).max()
    moves = olwd.play(problem, L.Fixed(-1.2), found.adversary, horizon=9).moves
    assert np.abs(moves).max() <= 1
    totals = scalar_totals([-1.2, *GAINS], np.asarray(moves, float))
    assert found.value == pytest.approx((totals[0] - totals[1:]).max(), rel=1e-5)


@slow
@pytest.mark.parametrize("gain", [-0.1, -0.5, -1.6])
def test_the_same_among_all_gains(gain):
    problem = scalar_plant(Box(-1.8, 0), Box(-1, 1))
    found = search_adversary(problem, L.Fixed(gain), horizon=10)
    totals = scalar_totals([gain, *np.linspace(-1.8, 0, 181)], every([-1, 0, 1], 10))
    assert found.lower > 0.95 * (totals[0] - totals[1:]).max()


def check_finite_game(seed, horizon):
    rng = np.random.default_rng(seed)
    loss, following = rng.random((3, 3, 3)), rng.integers(3, size=(3, 3, 3))
    sequences = every(range(3), horizon)
    shadows, state, paid = np.zeros((3, len(sequences)), int), 0, 0.0
    totals, policies = np.zeros(shadows.shape), np.arange(3)[:, None]
    for move in sequences.T:
        leader = totals.argmin(axis=0)
        paid, state = paid + loss[leader, state, move], following[leader, state, move]
        totals, shadows = totals + loss[policies, shadows, move], following[policies, shadows, move]
    game = olwd.problems.FiniteGame(loss, following)
    found = search_adversary(game, L.FollowTheLeader(), horizon=horizon)
    worst = (paid - totals.min(axis=0)).max()
    assert 0.95 * worst < found.lower < worst + 1e-5


def test_the_worst_sequence_of_an_enumerated_game():
    check_finite_game(0, 7)


@slow
@pytest.mark.parametrize("seed", range(1, 9))
def test_more_enumerated_games(seed):
    check_finite_game(seed, 10)


@slow
def test_an_adaptive_rule_follows_a_learner_that_draws_once():
    """The learner holds a random expert, and pays each round to a rule that has seen which."""

    class Stubborn(L.Riccati.__mro__[1]):
        def init(self, problem, horizon, key):
            return jax.random.randint(key, (), 0, 2)

    game = olwd.problems.Experts(2), Stubborn()
    rule, sequence = (search_adversary(*game, horizon=20, adaptive=flag) for flag in (True, False))
    assert rule.lower > 0.95 * 19
    assert sequence.lower < 10 < sequence.value + 4 * sequence.standard_error
    assert olwd.play(*game, rule.adversary, horizon=20, runs=8).losses[:, 1:].mean() > 0.95


@slow
@pytest.mark.parametrize("plant", [olwd.problems.double_integrator, linear])
def test_against_gpc_the_search_doubles_the_stock_adversaries(plant):
    ball, horizon, learner = Ball(2, 1.0), 200, L.GPC()
    problem = plant(memory=5, moves=ball)
    units = [np.array([np.cos(a), np.sin(a)]) for a in np.arange(8) * np.pi / 8]
    periods = [2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0, 100.0, 200.0]
    stock = [A.Constant(unit) for unit in units]
    stock += [A.Sinusoid(unit, period, phase=np.pi / 2) for unit in units for period in periods]
    stock += [A.Sinusoid(1.0, p, phase=[0, s * np.pi / 2]) for p in periods for s in (-1, 1)]
    stock += [A.Switching([u, -u], hold) for u in units for hold in (1, 2, 3, 5, 10, 25, 50, 100)]
    stock += [A.RandomWalk(step, bound=0.5**0.5) for step in (0.03, 0.1, 0.3, 1.0)]
    stock += [A.IID(ball.sample), A.Greedy(), A.Greedy(foresee=True)]
    most = max(
        olwd.policy_regret(problem, learner, one, horizon=horizon, runs=8).regret.mean()
        for one in stock
    )
    found = search_adversary(problem, learner, horizon=horizon)
    assert np.linalg.norm(found.adversary.moves, axis=1).max() <= 1 + 1e-6
    assert found.lower > 2 * most


@slow
@pytest.mark.parametrize("measure", ["loss", "regret"])
def test_the_robust_gain_has_the_least_worst_case(measure):
    gains, problem = np.linspace(-1.8, 0, 361), scalar_plant(Box(-1.8, 0), Box(-1, 1))
    found = search_robust(problem, horizon=9, measure=measure, start=0.0)
    # Regret is not convex in the moves, so its worst case need not lie on the grid.
    sequences = np.vstack([every([-1, 0, 1], 9), found.adversary.moves])
    totals = scalar_totals([found.policy, *gains], sequences)
    worst = (totals - (measure == "regret") * totals.min(axis=0)).max(axis=1)
    assert worst[0] < 1.02 * worst[1:].min()
    assert found.value == pytest.approx(worst[0], rel=0.05)


def test_an_adversary_needs_a_space_and_a_learner_that_does_not_overflow():
    with pytest.raises(ValueError, match="needs a bounded space of `moves`"):
        search_adversary(toys.tracker(), L.Fixed(0.0), horizon=5)
    problem = scalar_plant(Finite(GAINS), Box(-1, 1))
    with pytest.raises(SearchFailed, match=r"not finite on any.*shorter horizon"):
        search_adversary(problem, L.Fixed(1e10), horizon=9, restarts=2)


def test_the_search_for_an_adversary_turns_to_evolution_where_there_is_no_derivative():
    def loss(policy, state, move):  # Reverse mode cannot go through this loop.
        return policy @ jax.lax.while_loop(lambda z: z[0] > 5, lambda z: z - 1, move)

    unit = Box([-1.0], 1)
    game = olwd.make_problem(lambda *_: 0.0, loss, 0.0, unit, moves=unit), L.Fixed([1.0])
    found = search_adversary(*game, horizon=3, measure="loss", steps=40, restarts=1, progress=False)
    assert (found.method, found.value) == ("evolution", pytest.approx(3, abs=0.05))


@pytest.mark.slow
def test_the_gradient_goes_through_the_oracle_when_each_run_has_its_own_leader():
    """Past 64 rounds of lags, the runs may disagree on whether the long ones matter."""
    plant = olwd.problems.DisturbedLQ(0.9, 1.0, moves=Box([-1.0], 1))
    options = {"horizon": 100, "steps": 4, "restarts": 2, "rollouts": 2, "runs": 8}
    found = search_adversary(plant, L.FTPL(), method="gradient", progress=False, **options)
    assert found.failed == 0
    assert found.value > 0
