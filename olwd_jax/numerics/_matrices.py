"""Read and check the matrices of a linear plant and of quadratic costs."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ._arguments import as_floats, check_finite, on_host, place_of


def as_matrix(name: str, value: Any) -> Array:
    """One finite float array, from an array, a number or nested sequences."""
    array = as_floats(value)
    if isinstance(array, list | tuple):
        try:
            array = jnp.asarray(array)
        except (TypeError, ValueError):
            raise ValueError(f"`{name}` must have rows of one length, got {value}.") from None
    check_finite(name, array)
    return array


def as_vector(name: str, value: Any, size: int) -> Float[Array, " size"]:
    """A finite vector of `size` entries."""
    vector = jnp.atleast_1d(as_matrix(name, value))
    if vector.shape != (size,):
        raise ValueError(f"`{name}` must have shape ({size},), got {vector.shape}.")
    return vector


def as_columns(name: str, value: Any, rows: int) -> Float[Array, "rows columns"]:
    """A matrix with one row for each state. A vector is one column."""
    matrix = as_matrix(name, value)
    matrix = matrix.reshape(-1, 1) if matrix.ndim < 2 else matrix
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size:
        raise ValueError(
            f"`{name}` must be a matrix with one row for each of the {rows} states, "
            f"got shape {np.shape(value)}."
        )
    return matrix


def as_plant(A: Any, B: Any) -> tuple[Float[Array, "state state"], Float[Array, "state input"]]:
    """The matrices of `x' = A x + B u`."""
    A = jnp.atleast_2d(as_matrix("A", A))
    if A.ndim != 2 or A.shape[0] != A.shape[1] or not A.size:
        raise ValueError(f"`A` must be a square matrix, got shape {A.shape}.")
    return A, as_columns("B", B, len(A))


def check_semidefinite(name: str, matrices: Array, axes: tuple[str, ...] = ()) -> None:
    """Raise if a known matrix, or one of a stack with leading `axes`, is indefinite."""
    if (values := on_host(matrices)) is None:
        return
    values = (values.astype(np.float64) + values.swapaxes(-1, -2)) / 2
    # On a unit diagonal, so that a large entry cannot hide a negative one in other units.
    scale = np.sqrt(np.abs(np.einsum("...ii->...i", values)))
    scale = np.where(scale > 0, scale, 1e-3 * scale.max(-1, keepdims=True) + 1e-100)
    least = np.linalg.eigvalsh(values / scale[..., None] / scale[..., None, :])[..., 0]
    if (least < -1e-5).any():
        index = tuple(np.argwhere(least < -1e-5)[0])
        raise ValueError(
            f"`{name}` must be positive semidefinite, but is indefinite{place_of(axes, index)}: "
            f"it has the eigenvalue {np.linalg.eigvalsh(values[index])[0]:.6g}."
        )


def as_semidefinite(name: str, value: Any, size: int) -> Float[Array, "size size"]:
    """The symmetric part of a cost or covariance. A number times the identity, or None for it."""
    matrix = as_matrix(name, 1.0 if value is None else value)
    matrix = matrix * jnp.eye(size) if matrix.ndim == 0 else jnp.atleast_2d(matrix)
    if matrix.shape != (size, size):
        raise ValueError(f"`{name}` must have shape ({size}, {size}), got {np.shape(value)}.")
    check_semidefinite(name, matrix)
    return (matrix + matrix.T) / 2


def as_costs(Q: Any, R: Any, B: Array) -> tuple[Array, Array]:
    """The state and input costs of a plant with input matrix `B`."""
    return as_semidefinite("Q", Q, B.shape[0]), as_semidefinite("R", R, B.shape[1])
