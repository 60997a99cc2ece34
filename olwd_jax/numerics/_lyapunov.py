"""Lyapunov equations and powers of a matrix, by repeated squaring, which runs on any back end."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ._norms import nonzero
from ._products import product

Square = Float[Array, "dim dim"]

_MOST_SQUARINGS = 48


def _series(A: Square, W: Square) -> Square:
    # Once the powers are this small, the terms that are left are below rounding in any sane units.
    small = jnp.finfo(A.dtype).eps ** 1.5

    def unfinished(carry: tuple[Array, Square, Square]) -> Array:
        return (carry[0] < _MOST_SQUARINGS) & (jnp.sum(jnp.abs(carry[1])) > small)

    def double(carry: tuple[Array, Square, Square]) -> tuple[Array, Square, Square]:
        count, power, X = carry
        return count + 1, power @ power, X + power @ X @ power.T

    _, power, X = jax.lax.while_loop(unfinished, double, (jnp.zeros((), int), A, W))
    return jnp.where(jnp.sum(jnp.abs(power)) <= small, X, jnp.inf)


def solve_lyapunov(A: Square, W: Square) -> Square:
    r"""Solve $X = A X A^T + W$, as $\sum_i A^i W (A^i)^T$. Differentiable in both modes.

    Every entry is infinite unless `A` is stable: the equation may then still have a solution,
    but not one that any trajectory reaches.
    """
    return jax.lax.custom_linear_solve(
        lambda X: X - product(A, X, A.T),
        W,
        solve=lambda _, right: _series(A, right),
        transpose_solve=lambda _, right: _series(A.T, right),
    )


def spectral_radius(A: Square) -> Float[Array, ""]:
    """The largest modulus of an eigenvalue, by Gelfand's formula. It has no gradient."""

    def square(carry: tuple[Square, Array], weight: Array) -> tuple[tuple[Square, Array], None]:
        power, log_radius = carry
        size = jnp.max(jnp.abs(power))
        power = power / nonzero(size)
        return (power @ power, log_radius + weight * jnp.log(size)), None

    weights = 0.5 ** jnp.arange(_MOST_SQUARINGS, dtype=A.dtype)
    start = jax.lax.stop_gradient(A), jnp.zeros((), A.dtype)
    return jnp.exp(jax.lax.scan(square, start, weights)[0][1])


def matrix_power(A: Square, exponent: Int[Array, ""]) -> Square:
    """`A` to a power that is known only at run time. It has no gradient."""

    def one_bit(carry: tuple[Array, Square, Square]) -> tuple[Array, Square, Square]:
        left, power, product = carry
        return left // 2, power @ power, jnp.where(left % 2 == 1, product @ power, product)

    start = exponent, jax.lax.stop_gradient(A), jnp.eye(len(A), dtype=A.dtype)
    return jax.lax.while_loop(lambda carry: carry[0] > 0, one_bit, start)[2]


def definite(M: Square, amount: float) -> Square:
    """A positive definite matrix near the semidefinite `M`, whatever each coordinate's unit."""
    diagonal = jnp.diag(M)
    seen = diagonal > jnp.finfo(M.dtype).tiny
    least = jnp.where(seen.any(), jnp.min(jnp.where(seen, diagonal, jnp.inf)), 1)
    return M + amount * jnp.diag(jnp.where(seen, diagonal, least))


def square_root(M: Square) -> Square:
    """A factor `L` with `L @ L.T = M` up to rounding, also if `M` is singular."""
    lifted = definite(M, len(M) * float(jnp.finfo(M.dtype).eps))
    return jnp.where(jnp.diag(M)[:, None] > 0, jnp.linalg.cholesky(lifted), 0)
