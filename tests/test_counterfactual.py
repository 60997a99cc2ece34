import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from references import finite_difference, fixed_losses, lq_functions, random_plant

import olwd_jax as olwd
from olwd_jax.spaces import Ball, Box, Finite

START = {"x": np.array([0.5, -1, 2]), "count": 0}


def functions(xp, jit):
    """A non-linear problem over pytrees, written once for NumPy and for JAX."""
    A, B, Q, R = random_plant(3, 2, 0.9, 0)

    @jit
    def control(policy, x):
        return xp.clip(xp.einsum("ij,j->i", policy["gain"], x) + policy["bias"], -1, 1)

    def step(policy, state, move):
        x = xp.tanh(A @ state["x"] + B @ control(policy, state["x"])) + move[0]
        return {"x": xp.where(x > 1, 1 + (x - 1) / 2, x), "count": state["count"] + 1}

    def loss(policy, state, move):
        u, x = control(policy, state["x"]), state["x"]
        return move[1] * xp.einsum("i,ij,j", x, Q, x) + u @ R @ u + xp.cos(state["count"])

    return step, loss


def problem():
    bound = {"gain": np.ones((2, 3)), "bias": np.ones(2)}
    space = Box(jax.tree.map(np.negative, bound), bound)
    return olwd.make_problem(*functions(jnp, jax.jit), initial_state=START, policies=space)


def inputs(count, horizon, seed=0):
    rng = np.random.default_rng(seed)
    policies = {"gain": 0.3 * rng.normal(size=(count, 2, 3)), "bias": rng.normal(size=(count, 2))}
    return policies, (rng.normal(size=(horizon, 3)), rng.uniform(size=horizon))


def reference(policies, moves):
    rounds = list(zip(*moves, strict=True))
    each = [{k: v[i] for k, v in policies.items()} for i in range(len(policies["bias"]))]
    return np.array([fixed_losses(*functions(np, lambda f: f), START, p, rounds) for p in each])


@pytest.mark.parametrize(("count", "horizon"), [(1, 1), (3, 37), (2100, 5)])
def test_losses_and_totals_match_a_loop(either_precision, count, horizon):
    policies, moves = inputs(count, horizon)
    expected, tolerance = reference(policies, moves), 1e-10 if jax.enable_x64.value else 1e-4
    losses = olwd.counterfactual_losses(problem(), policies, moves)
    totals = olwd.counterfactual_totals(problem(), policies, moves)
    np.testing.assert_allclose(losses, expected, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(totals, expected.sum(axis=1), rtol=tolerance, atol=tolerance)


@given(st.integers(0, 1000))
@pytest.mark.slow
def test_weights_of_either_sign(seed):
    policies, moves = inputs(3, 37, seed)
    weights = np.random.default_rng(seed).choice([-1, 0, 2.5], 37)
    totals = olwd.counterfactual_totals(problem(), policies, moves, weights=weights)
    np.testing.assert_allclose(totals, reference(policies, moves) @ weights, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("count", [1, 40])
def test_gradients_in_both_modes_match_a_loop(float64, count):
    point, unravel = jax.flatten_util.ravel_pytree(inputs(count, 37))
    direction = np.random.default_rng(1).normal(size=point.shape)

    def total(vector):
        return olwd.counterfactual_totals(problem(), *unravel(vector)).sum()

    def plain(vector):
        return reference(*jax.tree.map(np.asarray, unravel(vector))).sum()

    expected = finite_difference(plain, point, direction, 1e-7)
    assert jax.grad(total)(point) @ direction == pytest.approx(expected, rel=1e-5)
    assert jax.jvp(total, (point,), (direction,))[1] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("held", ["closure", "partial", "built in"])
def test_first_and_second_derivatives_in_the_problems_arrays(float64, held):
    (A, B, Q, R), rng = random_plant(3, 2, 0.9, 0), np.random.default_rng(0)
    gains, moves, direction = (
        0.05 * rng.normal(size=(4, 2, 3)),
        rng.normal(size=(20, 3)),
        rng.normal(size=(3, 3)),
    )

    def total(A):
        step, loss = lq_functions(A, B, Q, R)
        if held == "partial":
            step = eqx.Partial(lambda A, *args: lq_functions(A, B, Q, R)[0](*args), A)
        own = olwd.make_problem(step, loss, np.zeros(3), Ball((2, 3)))
        chosen = olwd.problems.DisturbedLQ(A, B, Q, R) if held == "built in" else own
        return olwd.counterfactual_totals(chosen, gains, moves).sum()

    def plain(A):
        return sum(
            fixed_losses(*lq_functions(A, B, Q, R), np.zeros(3), K, moves).sum() for K in gains
        )

    slope, bend = jax.jvp(jax.grad(total), (A,), (direction,))
    assert np.sum(slope * direction) == pytest.approx(finite_difference(plain, A, direction))
    second = finite_difference(
        lambda A: finite_difference(plain, A, direction, 1e-5), A, direction, 1e-5
    )
    assert np.sum(bend * direction) == pytest.approx(second, rel=1e-4)


def test_jit_and_vmap_change_nothing():
    policies, moves = inputs(3, 37)
    several = jax.tree.map(lambda leaf: np.stack([leaf, leaf[::-1]]), moves)
    totals = jax.jit(jax.vmap(lambda m: olwd.counterfactual_totals(problem(), policies, m)))(
        several
    )
    expected = [
        reference(policies, jax.tree.map(lambda x, i=i: x[i], several)).sum(1) for i in (0, 1)
    ]
    np.testing.assert_allclose(totals, expected, rtol=1e-4)


def test_integers_and_lists_are_numbers(either_precision):
    own = olwd.make_problem(
        lambda p, x, w: x / 2 + p * w, lambda p, x, w: x @ x, [1, 0], Box([0, 0], [2, 2])
    )
    losses = olwd.counterfactual_losses(own, [[1, 2]], [[1, 1], [0, 1], [0, 0]])
    np.testing.assert_allclose(losses, [[1, 1.5**2 + 4, 0.75**2 + 9]])
    linear = olwd.problems.DisturbedLQ([[1, 1], [0, 1]], [[0], [1]], [[1, 0], [0, 1]], [[1]])
    assert olwd.counterfactual_totals(linear, [[[-1, -2]]], [[1, 0], [0, 0], [0, 0]]) == 2 + 3


def test_integer_states_can_index_tables():
    table, following = jnp.array([[1.0, 5], [2, 7]]), jnp.array([[1, 0], [0, 0]])
    game = olwd.make_problem(
        lambda p, x, z: following[p, x], lambda p, x, z: table[p, x] + z, 0, Finite([0, 1])
    )
    losses = olwd.counterfactual_losses(game, [0, 1], [0, 0, 1])
    np.testing.assert_array_equal(losses, [[1, 5, 2], [2, 2, 3]])


@pytest.mark.parametrize("count", [1, 16])
def test_a_million_tenths(count):
    constant = olwd.make_problem(lambda p, x, z: x, lambda p, x, z: z + 0 * p, 0.0, Box(0, 1))
    totals = olwd.counterfactual_totals(constant, np.zeros(count), np.full(10**6, 0.1))
    np.testing.assert_allclose(totals, 100_000, rtol=3e-7)


def test_totals_store_nothing_for_each_round():
    def memory(horizon):
        function = jax.jit(lambda *args: olwd.counterfactual_totals(problem(), *args))
        return function.lower(*inputs(256, horizon)).compile().memory_analysis().temp_size_in_bytes

    assert memory(16_000) - memory(1600) < 14_400 * 256 * 4 / 20


def test_a_policy_that_blows_up_costs_infinity_and_spares_the_rest():
    linear = olwd.problems.DisturbedLQ([[0, 1], [-1, 0]], [0, 1])
    totals = olwd.counterfactual_totals(linear, [[[-3, 0]], [[1, 0]]], np.ones((1000, 2)))
    assert totals[0] == np.inf
    assert totals[1] == pytest.approx(3 + 998 * 9)


RATE = 0.5


def decay(policy, x, move):
    return RATE * x


def test_a_changed_global_is_seen_by_the_next_problem(monkeypatch):
    def total():
        own = olwd.make_problem(decay, lambda p, x, z: x, 1.0, Box(0, 1))
        return olwd.counterfactual_totals(own, [0.0], np.zeros(3))

    assert total() == 1.75
    monkeypatch.setitem(globals(), "RATE", 2.0)
    assert total() == 7


def test_a_late_trace_does_not_serve_a_new_problem(monkeypatch):
    def build():
        return olwd.make_problem(decay, lambda p, x, z: x, 1.0, Box(0, 1))

    early = build()
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "RATE", 2.0)
        olwd.counterfactual_totals(early, [0.0], np.zeros(2))
    assert olwd.counterfactual_totals(build(), [0.0], np.zeros(2)) == 1.5


def test_an_array_changed_in_place_is_seen_by_the_next_problem():
    A = np.full((1, 1), 0.1)

    def total():
        own = olwd.make_problem(lambda p, x, z: A @ x, lambda p, x, z: x[0], [1.0], Box(0, 1))
        return float(olwd.counterfactual_totals(own, [0.0], np.zeros(2))[0])

    assert total() == pytest.approx(1.1)
    A[:] = 0.3
    assert total() == pytest.approx(1.3)
    with jax.enable_x64(True):
        assert total() == pytest.approx(1.3, rel=1e-14)


def test_a_problem_from_before_float64_was_switched_on():
    linear = olwd.problems.DisturbedLQ(0.5, 1)
    with jax.enable_x64(True):
        assert olwd.best_in_hindsight(linear, [1, 0, 0], restarts=1).value == pytest.approx(
            1.0625**2
        )


def test_the_same_functions_share_compiled_code():
    def build():
        return olwd.make_problem(
            *lq_functions(*random_plant(3, 2, 0.9, 0)), np.zeros(3), Ball((2, 3))
        )

    assert jax.tree.structure(build()) == jax.tree.structure(build())


def noisy_scalar():
    return olwd.make_problem(
        lambda p, x, z, w: p * x + w,
        lambda p, x, z: z * x**2,
        0,
        Box(-0.9, 0.9),
        noise=jax.random.normal,
    )


def test_particles_average_the_noise():
    losses = olwd.counterfactual_losses(noisy_scalar(), [0.5, -0.5], np.ones(6), particles=20_000)
    variance = (1 - 0.25 ** np.arange(6)) / 0.75
    np.testing.assert_allclose(losses, [variance, variance], rtol=0.04)


def test_policies_share_their_particles():
    totals = olwd.counterfactual_totals(noisy_scalar(), [0.5, 0.5, 0.5001], np.ones(100))
    assert totals[0] == totals[1]
    assert totals[2] - totals[0] == pytest.approx(1e-4 * 98 / 0.75**2, rel=0.1)


def test_stationary_loss_by_iteration():
    own = olwd.make_problem(lambda p, x, z: p * x + z, lambda p, x, z: x**2, 5.0, Box(-1, 1))
    assert olwd.stationary_loss(own, 0.5, 3.0) == pytest.approx(36)
    assert jax.grad(lambda p: olwd.stationary_loss(own, p, 3.0))(0.5) == pytest.approx(
        144, rel=1e-5
    )
    assert olwd.stationary_loss(own, 2.0, 3.0) == np.inf
    with pytest.raises(ValueError, match="not settled"):
        olwd.stationary_loss(own, 0.9999, 3.0)
    assert olwd.stationary_loss(noisy_scalar(), 0.5, 2.0) == pytest.approx(2 / 0.75, rel=0.01)
