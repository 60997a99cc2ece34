import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from jax.flatten_util import ravel_pytree
from references import random_plant, spectral_radius

from olwd_jax.spaces import Ball, Box, Finite, Simplex, StableGains

CONVEX = {
    "box": lambda: Box({"a": [-1, 0], "b": 2}, {"a": [1, 0.5], "b": 5}),
    "ball": lambda: Ball((2, 2), 3.0),
    "simplex": lambda: Simplex(4),
}


def samples(space, count=200):
    return jax.vmap(space.sample)(jax.random.split(jax.random.key(0), count))


@pytest.mark.parametrize("name", CONVEX)
@given(seed=st.integers(0, 1000))
def test_projection_is_the_nearest_member(name, seed):
    space = CONVEX[name]()
    centre, unravel = ravel_pytree(space.centre)
    point = centre + 5 * np.random.default_rng(seed).normal(size=centre.shape)
    projected = space.project(unravel(point))
    assert space.contains(projected)
    nearest = ravel_pytree(projected)[0]
    assert space.contains(unravel(point)) == np.allclose(point, nearest)
    # No member lies on the point's side of the plane through the projection.
    members = jax.vmap(lambda member: ravel_pytree(member)[0])(samples(space))
    assert np.max((members - nearest) @ (point - nearest)) < 1e-4


@pytest.mark.parametrize("name", CONVEX)
def test_samples_and_charts_stay_inside(name):
    space = CONVEX[name]()
    assert jax.vmap(space.contains)(samples(space)).all()
    chart = space.chart()
    free = 3 * jax.random.normal(jax.random.key(1), (200, len(chart.free(space.centre))))
    assert jax.vmap(lambda z: space.contains(chart.point(z)))(free).all()


def test_a_ball_is_sampled_uniformly():
    radii = np.linalg.norm(samples(Ball(3, 2.0), 4000), axis=1)
    assert np.mean(radii < 1) == pytest.approx(1 / 8, abs=0.02)


def test_gradients_at_zero_are_finite():
    ball = Ball(3, 1.0)
    np.testing.assert_allclose(jax.jacobian(ball.project)(jnp.zeros(3)), np.eye(3))
    np.testing.assert_allclose(jax.jacobian(ball.chart().point)(jnp.zeros(3)), np.eye(3))


def test_finite():
    space = Finite([[0, 1], [2, 3]])
    assert space.contains([2, 3])
    assert not space.contains([0, 3])
    np.testing.assert_array_equal(space.project([1.8, 2.0]), [2, 3])
    assert {tuple(point) for point in samples(space).tolist()} == {(0, 1), (2, 3)}


@pytest.mark.parametrize("radius", [None, 0.3])
def test_stable_gains_are_stable(radius):
    A, B, _, _ = random_plant(3, 2, 1.4, 0)
    space, limit = StableGains(A, B, radius), radius or 0.99
    assert max(spectral_radius(A + B @ K) for K in np.asarray(samples(space))) <= limit + 1e-4
    gains = space.centre + 0.3 * np.random.default_rng(0).normal(size=(200, 2, 3))
    inside = [spectral_radius(A + B @ K) <= limit for K in np.asarray(gains)]
    np.testing.assert_array_equal(jax.vmap(space.contains)(gains), inside)
    np.testing.assert_array_equal(np.isfinite(jax.vmap(space.barrier)(gains)), inside)


def test_the_default_radius_widens_only_for_a_slow_riccati_gain():
    assert StableGains(np.diag([0.5, 0.985]), [1, 0]).radius == pytest.approx(0.99)
    assert StableGains(np.diag([0.5, 0.996]), [1, 0]).radius == pytest.approx(0.998)


def test_gains_that_blow_up_when_alternated_must_be_held():
    space, K = StableGains(np.zeros((2, 2)), np.eye(2)), jnp.array([[0.0, 2], [0, 0]])
    assert space.contains(K)
    assert not space.may_leave(K, jnp.asarray(1))
    assert space.may_leave(K, jnp.asarray(2))
    assert space.may_leave(space.centre, jnp.asarray(1))


@pytest.mark.parametrize("size", [1e3, 1e9, 1e30])
def test_a_far_point_is_projected_onto_the_simplex(size):
    found = Simplex(3, rows=2).project(size * np.array([[1, 2, -1], [1, 1, 0.5]]))
    np.testing.assert_array_equal(found, [[0, 1, 0], [0.5, 0.5, 0]])
