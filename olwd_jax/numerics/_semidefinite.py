"""Projections on the positive semidefinite cone, with derivatives at repeated eigenvalues."""

from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from ._lyapunov import Square
from ._norms import nonzero
from ._trees import select

Multipliers = Float[Array, " constraint"]

_MOST_EVALUATIONS = 100


class _Clipped(NamedTuple):
    """A symmetric matrix with its negative eigenvalues set to 0, and the derivative of that."""

    value: Square
    vectors: Square
    slopes: Square
    """The divided differences of the clip between each pair of eigenvalues."""

    @classmethod
    def of(cls, M: Square) -> Self:
        values, vectors = jnp.linalg.eigh(jax.lax.stop_gradient(M))
        kept, sizes = jnp.maximum(values, 0), jnp.abs(values)
        slopes = (kept + kept[:, None]) / nonzero(sizes + sizes[:, None])
        return cls(vectors * kept @ vectors.T, vectors, slopes)

    def change(self, direction: Square) -> Square:
        U = self.vectors
        return U @ (self.slopes * (U.T @ ((direction + direction.T) / 2) @ U)) @ U.T

    def at(self, M: Square) -> Square:
        """The value, with its derivative in the `M` that it came from."""
        return self.value + self.change(M - jax.lax.stop_gradient(M))


def positive_part(M: Square) -> Square:
    """The nearest positive semidefinite matrix in the Frobenius norm. Differentiable once."""
    return _Clipped.of(M).at(M)


class _Search(NamedTuple):
    evaluations: Array
    trial: Multipliers
    start: Multipliers
    least: Float[Array, ""]
    """The smallest residual so far."""
    clipped: _Clipped
    curvature: Float[Array, "constraint constraint"]


class Spectrahedron(eqx.Module):
    """Positive semidefinite matrices whose inner products with orthonormal `normals` are fixed."""

    normals: Float[Array, "constraint dim dim"]
    levels: Multipliers

    @classmethod
    def stationary(cls, plant: Float[Array, "state dim"], noise: Square) -> Self:
        """The `S` whose leading block equals `plant @ S @ plant.T + noise`."""
        (d, n), (rows, columns) = plant.shape, np.triu_indices(len(plant))
        first = jnp.eye(d, n)
        raw = (
            first[rows, :, None] * first[columns, None]
            - plant[rows, :, None] * plant[columns, None]
        )
        basis, factor = jnp.linalg.qr(((raw + raw.swapaxes(1, 2)) / 2).reshape(len(rows), -1).T)
        levels = solve_triangular(factor.T, noise[rows, columns], lower=True)
        return cls(basis.T.reshape(-1, n, n), levels)

    def _lifted(self, multipliers: Multipliers) -> Square:
        return jnp.tensordot(multipliers, self.normals, 1)

    def _residual(self, point: Square) -> Multipliers:
        return jnp.tensordot(self.normals, point, 2) - self.levels

    def _search(self, target: Square, guess: Multipliers) -> _Search:
        """Newton's method on the dual, which is convex and whose gradient is the residual."""
        eps = jnp.finfo(target.dtype).eps
        size = jnp.linalg.norm(target) + jnp.linalg.norm(self.levels)
        tolerance, identity = 32 * eps * size, jnp.eye(len(guess))

        def evaluate(search: _Search) -> _Search:
            clipped = _Clipped.of(target + self._lifted(search.trial))
            residual = self._residual(clipped.value)
            error, U = jnp.linalg.norm(residual), clipped.vectors
            turned = jnp.einsum("mai,aj->mij", jnp.einsum("mab,bi->mai", self.normals, U), U)
            turned = turned.reshape(len(guess), -1)
            # Far from the answer too few eigenvalues may be positive, and the dual is then flat.
            damping = 8 * eps + 1e-2 * error / size
            curvature = turned * clipped.slopes.ravel() @ turned.T + damping * identity
            # A step is halved if it passed the lowest point on its line and gained too little.
            good = (error < 0.9 * search.least) | (residual @ (search.trial - search.start) <= 0)
            newton = search.trial - jnp.linalg.solve(curvature, residual), search.trial
            trial, start = select(good, newton, ((search.trial + search.start) / 2, search.start))
            done = error <= tolerance
            return _Search(
                jnp.where(done | jnp.isnan(error), _MOST_EVALUATIONS, search.evaluations + 1),
                jnp.where(done, search.trial, trial),
                start,
                jnp.minimum(error, search.least),
                clipped,
                curvature,
            )

        blank = _Clipped(target, target, target)
        first = _Search(jnp.zeros((), int), guess, guess, jnp.inf + size, blank, identity)
        return jax.lax.while_loop(lambda s: s.evaluations < _MOST_EVALUATIONS, evaluate, first)

    def project(self, target: Square, guess: Multipliers) -> tuple[Square, Multipliers]:
        """The nearest member in the Frobenius norm, and a `guess` for a nearby target.

        Differentiable once in the target and the set. The guess affects only the speed.
        """
        found = Spectrahedron._search(*jax.lax.stop_gradient((self, target, guess)))
        point = found.clipped.at(target + self._lifted(found.trial))
        # One more Newton step has the solution's exact derivative.
        last = jnp.linalg.solve(found.curvature, self._residual(point))
        return point - found.clipped.change(self._lifted(last)), found.trial
