"""The batch-last evaluation must be `vmap` by other means."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from olwd_jax.numerics import across, batch_first, batch_last, in_chunks, in_parallel

SHARED = np.random.default_rng(0).normal(size=(4, 4)).astype(np.float32)


@jax.custom_vjp
def halved_gradient(x):
    return x


halved_gradient.defvjp(lambda x: (x, None), lambda _, g: (g / 2,))

FUNCTIONS = {
    "products": lambda M, x, s: SHARED @ x + M.T @ (M @ x) * (s @ x),
    "einsum": lambda M, x, s: jnp.einsum("ij,ij,k->ki", M, M, x) + jnp.einsum("ij,j", M, s),
    "outer": lambda M, x, s: jnp.outer(x, s) @ M.T,
    "long sum": lambda M, x, s: (
        jnp.tile(x, 20) @ jnp.tile(M[0], 20) + jnp.tile(s, 5) @ jnp.tile(x, 5)
    ),
    "nested jit": lambda M, x, s: jax.jit(lambda a, b: (jax.jit(jnp.dot)(M, a), 2 * b))(x, s),
    "where and clip": lambda M, x, s: jnp.where(x > s, jnp.clip(M @ x, -1, 1)[0], 2),
    "shapes": lambda M, x, s: jnp.stack([M.reshape(4, 3).T[1], s, jnp.append(x[:3], 1.0)], -1),
    "custom derivatives": lambda M, x, s: jax.nn.relu(M @ halved_gradient(x)),
    "control flow": lambda M, x, s: jax.lax.cond(
        x[0] > 0, lambda: M @ x, lambda: jnp.cumsum(M @ s)
    ),
    "indices": lambda M, x, s: s[jnp.argmax(x)] * M.at[0].set(x)[jnp.sum(x > 0) % 3],
    "integers": lambda M, x, s: (jnp.floor(x).astype(int) @ jnp.arange(4)) * x**2,
    "solve": lambda M, x, s: jnp.linalg.solve(M.T @ M + jnp.eye(4), x).mean(),
    "unused batch": lambda M, x, s: SHARED @ s,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("width", [1, 4, 5])
def test_values_and_gradients_match_vmap(name, width):
    rng = np.random.default_rng(1)
    inputs = [jnp.asarray(rng.normal(size=shape)) for shape in [(width, 3, 4), (width, 4), (4,)]]

    def ours(M, x, s):
        return batch_first(across(FUNCTIONS[name], *batch_last((M, x)), s), width)

    def with_gradient(function):
        def total(*args):
            return sum(jnp.sum(jnp.sin(leaf)) for leaf in jax.tree.leaves(function(*args)))

        return jax.jit(lambda *args: (function(*args), jax.grad(total, (0, 1, 2))(*args)))(*inputs)

    found, expected = with_gradient(ours), with_gradient(jax.vmap(FUNCTIONS[name], (0, 0, None)))
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert a.shape == b.shape
        np.testing.assert_allclose(a, b, rtol=2e-3, atol=2e-3)


def test_small_products_leave_no_library_call():
    function = FUNCTIONS["nested jit"]
    shapes = jnp.ones((8, 3, 4)), jnp.ones((8, 4))
    traced = jax.make_jaxpr(lambda *args: across(function, *batch_last(args), jnp.ones(4)))(*shapes)
    assert "dot_general" not in str(traced)


@pytest.mark.parametrize("length", [1, 7, 10, 23])
def test_pieces_cover_the_batch_once(length):
    batch = jnp.arange(length)
    np.testing.assert_array_equal(in_chunks(lambda x: 2 * x, batch, 4), 2 * batch)
    np.testing.assert_array_equal(in_parallel(lambda x: 2 * x, batch, least=1, most=4), 2 * batch)


def test_threads_keep_the_precision(float64):
    assert in_parallel(lambda x: jnp.ones(len(x)), jnp.arange(8), least=1).dtype == np.float64


@pytest.mark.parametrize(("impl", "count"), [("threefry2x32", 1), ("threefry2x32", 9), ("rbg", 1)])
def test_lanes_draw_the_bits_that_jax_draws(either_precision, impl, count):
    def draw(key):
        keys = jax.random.split(key, 2)
        bits = [jax.random.bits(keys[0], shape, "uint32") for shape in [(), (3,), (2, 5)]]
        bits.append(jax.vmap(lambda key: jax.random.bits(key, (3,)))(keys))
        return bits, jax.random.bits(keys[1], (3,), "uint8"), jax.random.uniform(key, (2,))

    keys = jax.random.split(jax.random.key(7, impl=impl), count)
    found = batch_first(across(draw, batch_last(keys)), count)
    jax.tree.map(np.testing.assert_array_equal, found, jax.vmap(draw)(keys))
