import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import toys
from references import (
    best_lq_total,
    expected_lqr_losses,
    finite_difference,
    fixed_losses,
    lq_functions,
    lq_total,
    minimum,
    noisy_wave,
    random_plant,
    riccati_gain,
    spectral_radius,
)

import olwd_jax as olwd
from olwd_jax.problems import DisturbedLQ, LQMove, OnlineLQR
from olwd_jax.spaces import Ball, Box, Finite, Simplex

PENDULUM = (
    np.array([[1.0375, 0.05], [0.75, 1]]),
    np.array([[0.0075], [0.15]]),
    np.diag([1, 0.1]),
    np.eye(1) / 1000,
)
PLANTS = {
    "unstable": random_plant(2, 1, 1.3, 1),
    "slow": random_plant(2, 1, 1.0, 62, "slow"),
    "uncontrollable": random_plant(2, 1, 1.1, 4, "uncontrollable"),
    "pendulum": PENDULUM,
}
DISTURBANCES = {
    "wave": lambda horizon: 1e-5 * noisy_wave(horizon, 2, 40, 1028),
    "slow wave": lambda horizon: noisy_wave(horizon, 2, 400),
    "walk": lambda horizon: 1e5 * np.random.default_rng(4).normal(size=(horizon, 2)).cumsum(axis=0),
}


def check_against_scipy(plant, moves, starts=4):
    best = olwd.best_in_hindsight(DisturbedLQ(*plant), moves)
    K = np.asarray(best.policy, float)
    radius = spectral_radius(plant[0] + plant[1] @ K)
    assert best.converged
    assert not best.certified
    assert radius <= 0.99 + 1e-5
    assert best.binds == (radius > 0.9895)
    assert best.value == pytest.approx(lq_total(plant, K, moves), rel=1e-4)
    assert best.value <= best_lq_total(plant, moves, starts=starts) * (1 + 1e-3)
    return best


@pytest.mark.parametrize("horizon", [60, 1000, pytest.param(20_000, marks=pytest.mark.slow)])
def test_the_lq_comparator_is_scipys_optimum(horizon):
    for plant, disturbance in itertools.product(PLANTS.values(), DISTURBANCES.values()):
        check_against_scipy(plant, disturbance(horizon), starts=2 if horizon > 1000 else 5)


def test_a_narrow_optimum_at_the_edge_of_stability():
    assert check_against_scipy(PENDULUM, noisy_wave(60, 2, 40, 4), 6).binds


@pytest.mark.slow
def test_two_inputs_with_a_better_optimum_far_from_the_riccati_gain():
    plant, moves = random_plant(4, 2, 1.3, 2038), noisy_wave(2000, 4, 8, 1030)
    best = check_against_scipy(plant, moves)
    assert best.value < 0.8 * best_lq_total(plant, moves, starts=1)


@pytest.mark.parametrize("period", [40, 4000], ids=["quick gain", "slow gain"])
@pytest.mark.slow
def test_a_long_game(period):
    check_against_scipy(
        PLANTS["slow" if period > 40 else "unstable"], noisy_wave(50_000, 2, period), 1
    )


@pytest.mark.slow
def test_a_gain_that_cancels_a_large_slow_disturbance():
    plant = random_plant(3, 1, 1.0, 20_002, "slow")
    check_against_scipy(
        plant, np.random.default_rng(181).normal(size=(20_000, 3)).cumsum(axis=0), 1
    )


def test_no_disturbance_at_all():
    best = olwd.best_in_hindsight(DisturbedLQ(*PENDULUM), np.zeros((1000, 2)))
    assert best.value == 0
    assert best.converged


@pytest.mark.slow
def test_the_affine_class_in_kelvin():
    A, B, Q, R = (
        np.array([[0.8, 0.15], [0.05, 0.9]]),
        np.array([[0.5], [0]]),
        np.diag([1.0, 0]),
        np.eye(1),
    )
    E, target = 1 - A.sum(axis=1, keepdims=True), np.full(2, 294.0)
    outside = 283 + 8 * noisy_wave(700, 1, 24)
    problem = DisturbedLQ(A, B, Q, R, disturbance_matrix=E, setpoint=target, initial_state=target)

    def total(vector):
        K, offset = vector[None, :2], vector[2:]
        if spectral_radius(A + B @ K) > 0.99:
            return 1e9
        # One more state holds the constant 1.
        plant = (
            np.block([[A, np.zeros((2, 1))], [np.zeros((1, 3))]]),
            np.vstack([B, [0]]),
            np.diag([1.0, 0, 0]),
            R,
        )
        pushes = np.vstack([[0, 0, 1], np.column_stack([(outside - 294) @ E.T, np.ones(700)])])
        return lq_total(plant, np.append(K, offset)[None], pushes)

    best = olwd.best_in_hindsight(problem, outside)
    assert best.value == pytest.approx(minimum(total, [np.zeros(3)]), rel=1e-3)
    assert best.value == pytest.approx(
        total(np.append(best.policy.K, best.policy.offset)), rel=1e-4
    )


def test_the_disturbance_feedback_class_is_least_squares():
    (A, B, Q, R), moves = PLANTS["unstable"], noisy_wave(1000, 2, 25)
    K = riccati_gain(A, B, Q, R)

    def residuals(M):
        x, past, rows = np.zeros(2), np.zeros(6), []
        for w in moves:
            u = K @ x + M @ past
            rows += [*x, *(np.sqrt(R[0]) * u)]
            x, past = A @ x + B @ u + w, np.append(w, past[:-2])
        return np.array(rows)

    base = residuals(np.zeros(6))
    M, least = np.linalg.lstsq(np.transpose([residuals(e) - base for e in np.eye(6)]), -base)[:2]
    best = olwd.best_in_hindsight(DisturbedLQ(A, B, Q, R, memory=3), moves)
    assert best.certified
    assert best.value == pytest.approx(least[0], rel=1e-5)
    np.testing.assert_allclose(best.policy.M.ravel(), M, atol=5e-3)


@pytest.mark.parametrize("horizon", [40, 2500])
def test_under_noise_the_expected_loss_is_minimised(horizon):
    A, B, _, _ = PLANTS["unstable"]
    Qs = np.linspace(np.diag([9.0, 0.1]), np.diag([0.1, 3]), horizon)
    Rs = np.linspace(0.1, 2, horizon)[:, None, None]
    best = olwd.best_in_hindsight(OnlineLQR(A, B), LQMove(Q=Qs, R=Rs))

    def total(K):
        return expected_lqr_losses(A, B, np.reshape(K, (1, 2)), np.eye(2), Qs, Rs).sum()

    K = np.asarray(best.policy, float)
    assert best.converged
    assert best.value == pytest.approx(total(K), rel=1e-5)
    assert all(total(K + sign * 0.01 * e) > total(K) for e in np.eye(2) for sign in (1, -1))


def test_changing_costs_with_disturbances():
    (A, B, _, R), w = PLANTS["unstable"], noisy_wave(600, 2, 30)
    Qs = np.where(w[:, :1, None] > 0, np.diag([5.0, 0]), np.diag([0, 1.0]))
    step = lq_functions(A, B, None, R)[0]

    def total(K):
        K, rounds = K[None], list(zip(w, Qs, strict=True))
        losses = fixed_losses(
            lambda K, x, m: step(K, x, m[0]),
            lambda K, x, m: x @ (m[1] + K.T @ R @ K) @ x,
            np.zeros(2),
            K,
            rounds,
        )
        return np.log(losses.sum())

    best = olwd.best_in_hindsight(DisturbedLQ(A, B, R=R), LQMove(w, Q=Qs))
    assert best.value == pytest.approx(np.exp(minimum(total, [best.policy])), rel=1e-4)


def test_a_finite_class_is_enumerated():
    plant, moves = PLANTS["unstable"], noisy_wave(300, 2, 20)
    gains = riccati_gain(*plant) + np.random.default_rng(0).normal(size=(50, 1, 2))
    with np.errstate(all="ignore"):
        totals = np.array([lq_total(plant, K, moves) for K in gains])
    assert np.nanmax(totals) > 1e40
    best = olwd.best_in_hindsight(DisturbedLQ(*plant), moves, policies=Finite(gains))
    assert best.certified
    np.testing.assert_allclose(best.policy, gains[np.nanargmin(totals)], rtol=1e-6)
    assert best.value == pytest.approx(np.nanmin(totals), rel=1e-5)


def stateless(loss, space, **options):
    return olwd.make_problem(lambda p, x, z: x, lambda p, x, z: loss(p, z), 0.0, space, **options)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Ball(3, 2.0), lambda total: -2 * np.linalg.norm(total)),
        (
            Box([-1, 0, 2], [1, 5, 3]),
            lambda total: np.minimum(total * [-1, 0, 2], total * [1, 5, 3]).sum(),
        ),
        (Simplex(3), np.min),
    ],
    ids=["ball", "box", "simplex"],
)
def test_linear_losses_reach_the_boundary(space, expected):
    moves = np.random.default_rng(0).normal(size=(100, 3))
    best = olwd.best_in_hindsight(stateless(jnp.dot, space, constants={"convex": True}), moves)
    assert best.value == pytest.approx(expected(moves.sum(axis=0)), rel=1e-5)
    assert best.binds
    assert best.certified
    assert space.contains(best.policy)


def test_a_kink_at_the_centre_is_left_and_never_falsely_certified():
    problem = stateless(
        lambda p, z: 5 * jnp.maximum(p[0], -3 * p[0]) + (p[1] - z) ** 2,
        Box([-1, -1], 1),
        constants={"convex": True},
    )
    assert olwd.best_in_hindsight(problem, np.full(100, 0.5)).value < 0.01
    stuck = olwd.best_in_hindsight(problem, np.full(100, 0.5), start=[0, 0], restarts=1)
    assert stuck.value < 0.01 or not stuck.certified


@pytest.mark.slow
def test_derivatives_in_the_class_and_of_second_order():
    def linear(radius):
        return olwd.best_in_hindsight(stateless(jnp.dot, Ball(2, radius)), [[3.0, 4]]).value

    def spread(moves):
        return olwd.best_in_hindsight(stateless(lambda p, z: (p - z) ** 2, Box(-5, 5)), moves).value

    assert jax.grad(linear)(2.0) == pytest.approx(-5, rel=1e-4)
    np.testing.assert_allclose(
        jax.hessian(spread)(jnp.array([1.0, 2])), [[1, -1], [-1, 1]], atol=1e-3
    )


def test_many_local_optima_and_kinks():
    moves = np.random.default_rng(0).normal(size=51)
    grid = np.linspace(-4, 4, 80_001)[:, None]
    best = olwd.best_in_hindsight(
        stateless(lambda p, z: jnp.abs(p - z) + jnp.cos(9 * p), Box(-4, 4)), moves
    )
    assert best.value == pytest.approx(
        (np.abs(grid - moves) + np.cos(9 * grid)).sum(1).min(), abs=2e-3
    )
    assert not best.binds


@pytest.mark.slow
def test_a_class_in_which_almost_every_policy_overflows():
    plant, moves = random_plant(3, 2, 1.5, 5), noisy_wave(1500, 3, 30)
    space = Box(np.full((2, 3), -8), 8)
    best = olwd.best_in_hindsight(
        olwd.make_problem(*lq_functions(*plant), np.zeros(3), space), moves
    )
    assert best.value == pytest.approx(best_lq_total(plant, moves, starts=1), rel=1e-3)


@pytest.mark.parametrize("constants", [None, {"contraction": 0.5}], ids=["replay", "windows"])
def test_weights_of_either_sign(constants):
    rng = np.random.default_rng(0)
    moves, weights = 1 + rng.normal(size=1001), rng.choice([-1.0, 0, 3], 1001)
    reach = 1 - 0.5 ** np.arange(1001)
    policy = np.sum(weights * reach * moves) / np.sum(weights * reach**2)
    best = olwd.best_in_hindsight(toys.tracker(constants=constants), moves, weights=weights)
    assert best.converged
    assert best.policy == pytest.approx(policy, abs=1e-3)
    assert best.value == pytest.approx(np.sum(weights * (policy * reach - moves) ** 2), rel=1e-5)


def test_a_false_promise_to_forget_does_not_falsify_the_value():
    moves = np.linspace(-1, 2, 1001)
    best = olwd.best_in_hindsight(toys.tracker(constants={"memory": 1}), moves)
    replayed = np.sum((float(best.policy) * (1 - 0.5 ** np.arange(1001)) - moves) ** 2)
    assert best.value == pytest.approx(replayed, rel=1e-5)
    assert not best.converged


def test_particles_fit_the_expected_loss_and_not_a_path():
    problem = olwd.make_problem(
        lambda p, x, z, w: w, lambda p, x, z: (p - x) ** 2, 0.0, Box(-3, 3), noise=jax.random.normal
    )
    # On one path, the best policy would save a whole round's variance of the 4.
    best = olwd.best_in_hindsight(problem, np.zeros(5), particles=8000)
    assert best.value == pytest.approx(4, rel=0.03)
    assert abs(best.policy) < 0.05


@pytest.mark.slow
def test_derivatives_of_the_value_and_the_policy(float64):
    point, unravel = jax.flatten_util.ravel_pytree(
        (np.array([[0.9, 0.2], [0, 0.8]]), noisy_wave(300, 2, 9))
    )
    direction = np.random.default_rng(0).normal(size=point.shape)

    def solve(vector, radius):
        A, moves = unravel(vector)
        best = olwd.best_in_hindsight(DisturbedLQ(A, [0, 1], radius=radius), moves, restarts=2)
        return jnp.append(best.policy, best.value), best.binds

    derivative, solve = jax.jit(jax.jacrev(solve, has_aux=True)), jax.jit(solve)
    # No pole, one pole and both poles are at the edge.
    for radius in (0.99, 0.7, 0.5):
        slopes, binds = derivative(point, radius)
        assert binds == (radius < 0.99)
        expected = finite_difference(lambda v, r=radius: solve(v, r)[0], point, direction, 1e-4)
        np.testing.assert_allclose(slopes @ direction, expected, rtol=5e-3)


def test_a_threshold_policy_is_as_good_as_a_fine_grid():
    """A battery buys below one price and sells above another, so its total has no gradient."""

    def flow(policy, charge, price, np=jnp):
        selling = np.where(price > policy[1], -np.minimum(2, charge), 0)
        return np.where(price < policy[0], np.minimum(2, 10 - charge), selling)

    def loss(policy, charge, price, np=jnp):
        bought = flow(policy, charge, price, np)
        return price * np.maximum(bought / 0.9, bought * 0.9)

    prices = 70 + 30 * np.sin(np.arange(600) / 4) + 15 * np.random.default_rng(0).normal(size=600)
    grid, charge, totals = np.mgrid[0:100:0.5, 50:150:0.5], 0, 0
    for price in prices:
        totals += loss(grid, charge, price, np)
        charge += flow(grid, charge, price, np)
    battery = olwd.make_problem(lambda *x: x[1] + flow(*x), loss, 0.0, Box([0, 50], [100, 150]))
    assert olwd.best_in_hindsight(battery, prices).value <= totals.min() + 0.1
    assert olwd.best_in_hindsight(battery, prices, restarts=6).value > totals.min() + 1


@pytest.mark.parametrize(
    ("function", "jumps"),
    [
        (lambda x: jnp.clip(jnp.abs(x), 0, 1) + olwd.numerics.norm(x), False),
        (lambda x: x * (jnp.arange(2) > 0), False),
        (lambda x: jax.jit(jnp.round)(x), True),
        (lambda x: x.astype(int), True),
        (lambda x: jax.lax.map(lambda entry: entry > 0, x), True),
        (lambda x: jnp.arange(2)[jnp.argmax(x)], True),
    ],
)
def test_jumps_are_seen_in_a_trace(function, jumps):
    assert olwd.numerics.may_jump(function, jnp.ones(2)) == jumps


def test_a_batch_may_be_a_list_of_policies_but_moves_may_not_be_an_adversary():
    problem = olwd.make_problem(
        lambda *_: 0.0, lambda p, _, z: p["a"] * z, 0.0, Box({"a": 0}, {"a": 3})
    )
    totals = olwd.counterfactual_totals(problem, [{"a": 1}, {"a": 2}], [1.0, 2.0])
    assert totals.tolist() == [3, 6]
    with pytest.raises(TypeError, match=r"`\.moves`"):
        olwd.best_in_hindsight(problem, olwd.adversaries.Replay([1.0]))
