"""JAX's default random bits, bit for bit, from a hash with no loop in it.

On a CPU, JAX runs the hash as a loop that passes over memory five times. Written out, it is three
times quicker.
"""

from typing import Any

import jax
import numpy as np
from jax.extend import core, random
from jaxtyping import Array

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)


def threefry(first: Array, second: Array, low: Array, high: Array) -> list[Array]:
    """Threefry-2x32 with 20 rounds (Salmon et al., 2011), of a key's two words and a counter's."""
    words = first, second, first ^ second ^ _PARITY
    low, high = low + first, high + second
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            low = low + high
            high = low ^ (high << bits | high >> 32 - bits)
        low, high = low + words[group % 3], high + words[(group + 1) % 3] + group
    return [low, high]


def bits_program(equation: Any) -> core.ClosedJaxpr | None:
    """If the equation draws bits from default keys, JAX's own program for those keys' data."""
    if equation.primitive.name != "random_bits" or jax.default_backend() != "cpu":
        return None
    key, params = equation.invars[0].aval, equation.params
    if params.get("num_streams", 1) != 1 or key.dtype != jax.random.key_dtype("threefry2x32"):
        return None

    def draw(data: Array) -> Array:
        if data.ndim > 1:
            return jax.vmap(draw)(data)
        return random.threefry_prng_impl.random_bits(data, params["bit_width"], params["shape"])

    return jax.make_jaxpr(draw)(jax.ShapeDtypeStruct((*key.shape, 2), np.uint32))
