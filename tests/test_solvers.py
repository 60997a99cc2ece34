import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from references import finite_difference, random_plant, spectral_radius
from scipy import linalg

from olwd_jax import numerics
from olwd_jax.numerics import solve_lyapunov, solve_riccati

seeds = st.integers(0, 10_000)


def test_riccati_finds_the_stabilising_root(either_precision):
    solution = solve_riccati(2, 1, 0, 1)
    np.testing.assert_allclose(solution.cost_to_go, [[3]], rtol=1e-5)
    np.testing.assert_allclose(2 + solution.gain, [[0.5]], rtol=1e-5)


def test_riccati_takes_a_singular_plant(either_precision):
    solution = solve_riccati([[0, 1], [0, 0]], [0, 1], np.eye(2), 1)
    np.testing.assert_allclose(solution.cost_to_go, np.diag([1, 2]), atol=1e-6)
    np.testing.assert_allclose(solution.gain, [[0, 0]], atol=1e-6)


LAPLACIAN = [[1.01, 0.01, 0], [0.01, 1.01, 0.01], [0, 0.01, 1.01]]


@pytest.mark.parametrize(
    ("plant", "trace"),
    [
        (([[1, 1], [0, 1]], [0, 1], 1, 1), 7.56025723),
        ((LAPLACIAN, np.eye(3), 0.001, 1), 0.13728717),
        (([[1.0375, 0.05], [0.75, 1]], [0.0075, 0.15], np.diag([1, 0.1]), 0.001), 7.47733214),
    ],
)
def test_riccati_on_published_plants(either_precision, plant, trace):
    assert np.trace(solve_riccati(*plant).cost_to_go) == pytest.approx(trace, rel=1e-5)


# Examples 1.1, 1.2 less its cross term, and 2.1 of DAREX (Benner, Laub and Mehrmann, 1995).
@pytest.mark.parametrize(
    "plant",
    [
        ([[2, -1], [1, 0]], [[1], [0]], [[0, 0], [0, 1]], [[0]]),
        ([[0, 1], [0, -1]], [[1, 0], [2, 1]], [[1, 0], [0, 1]], [[9, 3], [3, 1]]),
        ([[4, 3], [-4.5, -3.5]], [[1], [-1]], [[9, 6], [6, 4]], [[1e6]]),
    ],
    ids=["free input", "singular R", "slow"],
)
def test_riccati_on_hard_cases(float64, plant):
    expected = linalg.solve_discrete_are(*(np.array(matrix, float) for matrix in plant))
    np.testing.assert_allclose(solve_riccati(*plant).cost_to_go, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-6, 1e-8])
def test_a_barely_stabilisable_plant_is_solved_or_refused(either_precision, gap):
    plant = np.array([[1 - gap, 0], [1, 0]]), np.array([[gap], [0]]), np.diag([0.0, 1]), np.eye(1)
    solution = None
    with contextlib.suppress(ValueError):
        solution = solve_riccati(*plant)
    if solution is None:
        assert gap < 1000 * jnp.finfo(numerics.float_dtype()).eps
    else:
        expected = linalg.solve_discrete_are(*plant)
        np.testing.assert_allclose(solution.cost_to_go, expected, rtol=2e-3, atol=1e-6)


@given(seeds, st.sampled_from([0.5, 1.0, 1.3]))
def test_riccati_matches_scipy(seed, radius):
    plant = random_plant(4, 1, radius, seed)
    expected = linalg.solve_discrete_are(*plant)
    error = np.abs(solve_riccati(*plant).cost_to_go - expected).max()
    assert error < 1e-3 * np.abs(expected).max()


def test_riccati_keeps_its_digits_under_a_large_gain():
    plant = random_plant(4, 1, 1.3, 10056)
    expected = linalg.solve_discrete_are(*plant)
    assert np.trace(solve_riccati(*plant).cost_to_go) == pytest.approx(np.trace(expected), rel=1e-3)


def test_riccati_gradient(float64):
    A, B, Q, R = random_plant(3, 2, 1.2, 0)
    direction = np.random.default_rng(1).normal(size=A.shape)
    gradient = jax.grad(lambda A: solve_riccati(A, B, Q, R).gain.sum())(A)

    def reference(A):
        X = linalg.solve_discrete_are(A, B, Q, R)
        return -np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A).sum()

    assert np.sum(gradient * direction) == pytest.approx(finite_difference(reference, A, direction))


def test_lyapunov_is_not_transposed():
    X = solve_lyapunov(jnp.array([[0.5, 1], [0, 0.5]]), jnp.eye(2))
    np.testing.assert_allclose(X, [[116 / 27, 8 / 9], [8 / 9, 4 / 3]], rtol=1e-6)


@pytest.mark.parametrize("pole", [1.0, -1.0, 2.0])
def test_lyapunov_is_infinite_without_stability(pole):
    assert solve_lyapunov(jnp.array([[pole]]), jnp.eye(1)) == np.inf


@given(seeds, st.floats(0.05, 2))
def test_spectral_radius_matches_eigenvalues(seed, radius):
    A = random_plant(4, 1, radius, seed)[0]
    found = jax.jit(numerics.spectral_radius)(jnp.asarray(A))
    assert found == pytest.approx(spectral_radius(A), rel=1e-4)
