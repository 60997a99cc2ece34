"""Read a user's lists, arrays and numbers, and check their values where those are known."""

import numbers
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree


def float_dtype() -> np.dtype:
    """The working precision: float64 if JAX has it switched on, and float32 otherwise."""
    return jax.dtypes.canonicalize_dtype(np.float64)


def _list_shape(node: Any) -> tuple[int, ...] | None:
    if eqx.is_array_like(node):
        return np.shape(node)
    if isinstance(node, list):
        shapes = {_list_shape(item) for item in node} or {()}
        if len(shapes) == 1 and (shape := shapes.pop()) is not None:
            return (len(node), *shape)
    return None


def as_arrays(tree: PyTree, *, floats: bool = False) -> PyTree:
    """JAX arrays in the working precision. A rectangular list is one array; tuples are structure.

    Integers and booleans stay as they are, since they may be indices, unless `floats` is set.
    """

    def convert(leaf: Any) -> Array:
        if not isinstance(leaf, jax.Array):
            traced = any(isinstance(item, jax.core.Tracer) for item in jax.tree.leaves(leaf))
            leaf = jnp.asarray(leaf) if traced else np.asarray(leaf)
            if leaf.dtype.kind not in "biuf" and not jnp.issubdtype(leaf.dtype, jnp.floating):
                raise TypeError(f"Expected real numbers, got {leaf!r:.80}.")
        if floats or jnp.issubdtype(leaf.dtype, jnp.floating):
            ready = isinstance(leaf, jax.Array) and leaf.dtype == float_dtype()
            return leaf if ready and not leaf.weak_type else jnp.asarray(leaf, float_dtype())
        return jnp.asarray(leaf)

    def is_table(node: Any) -> bool:
        return isinstance(node, list) and _list_shape(node) is not None

    return jax.tree.map(convert, tree, is_leaf=is_table)


def as_floats(tree: PyTree) -> PyTree:
    """`as_arrays`, with every leaf a float."""
    return as_arrays(tree, floats=True)


def as_number(name: str, value: Any) -> Array:
    """One float."""
    if isinstance(value, bool | str) or value is None or np.shape(value) != ():
        raise TypeError(f"`{name}` must be one number, got {value!r}.")
    return as_floats(value)


def on_host(array: Any) -> np.ndarray | None:
    """The values of an array, or None where a transformation hides them."""
    if isinstance(array, jax.core.Tracer):
        array = jax.lax.stop_gradient(array)  # Under `grad` alone the values are known.
    return None if isinstance(array, jax.core.Tracer) else np.asarray(array)


def check_finite(name: str, tree: PyTree, axes: tuple[str, ...] = ()) -> None:
    """Raise if a known value is NaN or infinite. `axes` names the leading axes for the message."""
    for path, leaf in jax.tree.leaves_with_path(tree):
        values = on_host(leaf) if jnp.issubdtype(leaf.dtype, jnp.floating) else None
        if values is not None and not np.isfinite(values).all():
            index = tuple(np.argwhere(~np.isfinite(np.atleast_1d(values)))[0])
            kind = "NaN" if np.isnan(np.atleast_1d(values)[index]) else "an infinite value"
            place = place_of(axes, index)
            label = name + jax.tree_util.keystr(path)
            raise ValueError(f"`{label}` must be finite in {values.dtype}, got {kind}{place}.")


def check_positive(name: str, value: Any, *, zero: bool = False) -> None:
    """Raise unless every known value is finite and above zero, or at it if `zero` allows."""
    for values in map(on_host, jax.tree.leaves(value)):
        if values is None:
            continue
        if not (np.isfinite(values) & (values >= 0 if zero else values > 0)).all():
            bound = "at least 0" if zero else "positive"
            raise ValueError(f"`{name}` must be finite and {bound}, got {values}.")


def as_count(name: str, value: Any, least: int = 1) -> int:
    """A whole number that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"`{name}` must be a whole number, got {value!r}.")
    if int(value) < least:
        raise ValueError(f"`{name}` must be at least {least}, got {value}.")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Raise unless `value` is one of `choices`."""
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def place_of(axes: tuple[str, ...], index: tuple[Any, ...]) -> str:
    """Where an entry lies along the leading `axes`, for a message."""
    return "".join(f" at {axis} {i}" for axis, i in zip(axes, index, strict=False))
