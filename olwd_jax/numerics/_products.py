"""Products of small matrices that stay cheap in a loop, and in its gradient."""

import functools

import jax
from jaxtyping import Array

_SMALL = 8


def product(*matrices: Array) -> Array:
    """`matrices[0] @ matrices[1] @ ...`.

    XLA on a CPU calls a library for a transposed product, which every pullback has. That costs a
    microsecond, and stops the loop around it from being compiled as one kernel.
    """

    def pair(left: Array, right: Array) -> Array:
        small = jax.default_backend() == "cpu" and max(*left.shape, *right.shape) <= _SMALL
        return (left[:, :, None] * right).sum(axis=1) if small else left @ right

    return functools.reduce(pair, matrices)
