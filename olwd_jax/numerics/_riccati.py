"""The discrete algebraic Riccati equation: doubling finds a stable gain, Newton the best one."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, ArrayLike, Bool, Float

from ._arguments import on_host
from ._compile import compiled
from ._lyapunov import Square, definite, solve_lyapunov, spectral_radius
from ._matrices import as_costs, as_plant
from ._norms import nonzero


class Riccati(eqx.Module):
    """The stabilising solution. The feedback is `u = gain @ x`, not `u = -gain @ x`."""

    cost_to_go: Float[Array, "state state"]
    gain: Float[Array, "input state"]
    input_cost: Float[Array, "input input"]
    """`R + B.T @ cost_to_go @ B`: what an input that departs from the gain's costs in all."""
    radius: Float[Array, ""]
    """The spectral radius of the closed loop."""
    solved: Bool[Array, ""]


def doubling(A: Square, G: Square, Q: Square) -> Square:
    def double(_: int, carry: tuple[Square, Square, Square]) -> tuple[Square, Square, Square]:
        A, G, H = carry
        right = jnp.linalg.solve(jnp.eye(len(A)) + G @ H, jnp.hstack([A, G]))
        to_A, to_G = jnp.hsplit(right, 2)
        return A @ to_A, G + A @ to_G @ A.T, H + A.T @ H @ to_A

    return jax.lax.fori_loop(0, 40, double, (A, G, Q))[2]


def _gain(A: Square, B: Array, R: Square, X: Square) -> Array:
    return -jnp.linalg.solve(R + B.T @ X @ B, B.T @ X @ A)


def _cost_to_go(A: Square, B: Array, Q: Square, R: Square, K: Array) -> Square:
    X = solve_lyapunov((A + B @ K).T, Q + K.T @ R @ K)
    return (X + X.T) / 2


def _newton(A: Square, B: Array, Q: Square, R: Square, K: Array, steps: int) -> Array:
    return jax.lax.fori_loop(0, steps, lambda _, K: _gain(A, B, R, _cost_to_go(A, B, Q, R, K)), K)


def unit_coordinates(X: Square) -> tuple[Square, Square]:
    """The maps to and from coordinates in which the semidefinite `X` is near the identity."""
    to_unit = jnp.linalg.cholesky(definite(X, 1e-4)).T
    return to_unit, solve_triangular(to_unit, jnp.eye(len(X)))


def _rough(A: Square, B: Array, Q: Square, R: Square) -> tuple[Array, Square]:
    """A stabilising gain and its cost-to-go, for costs that are nearly `Q` and `R`."""
    # Doubling needs R invertible, and finds the stabilising solution only if Q sees every mode.
    seen = definite(Q, 1e-2)
    costly = definite(R + 1e-2 * jnp.diag(jnp.diag(B.T @ seen @ B)) * (jnp.diag(R) == 0), 1e-2)
    X = doubling(A, B @ jnp.linalg.solve(costly, B.T), seen)
    return _gain(A, B, costly, X), (X + X.T) / 2


@compiled
def riccati_or_flag(A: Square, B: Array, Q: Square, R: Square) -> Riccati:
    """`solve_riccati` without its checks: a failure shows in `solved`."""
    K, rough = _rough(*jax.lax.stop_gradient((A, B, Q, R)))
    # There the closed loop contracts, so a large gain on a weak input cancels no digits.
    to_unit, from_unit = unit_coordinates(rough)
    A, B, Q = to_unit @ A @ from_unit, to_unit @ B, from_unit.T @ Q @ from_unit
    K = _newton(*jax.lax.stop_gradient((A, B, Q, R, K @ from_unit)), steps=60)
    # The cost is stationary in K, so one more Newton step has the solution's exact derivative.
    X = _cost_to_go(A, B, Q, R, K)
    K = _gain(A, B, R, X)
    closed = A + B @ K
    residual = jnp.abs(Q + K.T @ R @ K + closed.T @ X @ closed - X).max()
    radius, eps = spectral_radius(closed), jnp.finfo(X.dtype).eps
    solved = (residual / nonzero(jnp.abs(X).max()) < jnp.sqrt(eps)) & (radius < 1 - 200 * eps)
    return Riccati(to_unit.T @ X @ to_unit, K @ to_unit, R + B.T @ X @ B, radius, solved)


def stuck_mode(A: Square, B: Array) -> float:
    """The largest modulus of a mode that no input reaches (the Hautus test), or 0."""
    plant, inputs = (np.asarray(on_host(matrix), np.float64) for matrix in (A, B))
    inputs = inputs / np.maximum(np.linalg.norm(inputs, axis=0), 1e-300)

    def stuck(mode: complex) -> bool:
        pencil = np.hstack([plant - mode * np.eye(len(plant)), inputs])
        return bool(np.linalg.svd(pencil, compute_uv=False)[-1] < 1e-6)

    return max((abs(mode) for mode in np.linalg.eigvals(plant) if stuck(mode)), default=0.0)


def solve_riccati(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Riccati:
    r"""Solve $X = Q + A^T X A - A^T X B (R + B^T X B)^{-1} B^T X A$ for the stabilising $X$.

    `A` and `R` may be singular. The answer is checked by its residual and its closed loop, and a
    failure is an error, or `solved=False` under `jit`. Differentiable once in all four matrices.
    """
    A, B = as_plant(A, B)
    solution = riccati_or_flag(A, B, *as_costs(Q, R, B))
    solved = on_host(solution.solved)
    if solved is None or solved:
        return solution
    if (mode := stuck_mode(A, B)) >= 1 - 1e-6:
        raise ValueError(
            f"The plant cannot be stabilised: no input reaches a mode of `A` of modulus {mode:.6g}."
        )
    raise ValueError(
        f"The Riccati equation has no stabilising solution that {A.dtype} can resolve. Either "
        "`Q` ignores a mode on the unit circle, an input is free and has no effect on the cost, "
        "or the plant can barely be stabilised, for which float64 may be enough."
    )
