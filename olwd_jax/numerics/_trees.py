"""Small operations on pytrees of arrays."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PyTree


def leading_size(tree: PyTree, name: str = "batch") -> int:
    """The length of the leading axis, which every leaf must share."""
    shapes = [leaf.shape for leaf in jax.tree.leaves(tree)]
    if not shapes or () in shapes or len({shape[0] for shape in shapes}) > 1:
        raise ValueError(
            f"`{name}` needs a leading axis of one length on every array, got shapes {shapes}."
        )
    return shapes[0][0]


def tree_size(tree: PyTree) -> int:
    """How many numbers the tree holds."""
    return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(tree))


def structure(tree: PyTree) -> tuple[Any, ...]:
    """Equal for trees that differ only in their arrays' values, and so share compiled code."""
    leaves, nodes = jax.tree.flatten(tree)
    return nodes, *((x.shape, x.dtype) if eqx.is_array(x) else (type(x), x) for x in leaves)


def differences(trees: Sequence[PyTree]) -> PyTree:
    """The arrays in which trees of one `structure` differ, stacked, or None if there are none."""

    def stack(first: Any, *others: Any) -> Array | None:
        if not eqx.is_array(first) or all(other is first for other in others):
            return None
        if jnp.issubdtype(first.dtype, jax.dtypes.prng_key):
            return jnp.stack([first, *others])
        stacked = np.stack([first, *others])
        return None if (stacked == stacked[0]).all() else jnp.asarray(stacked)

    stacked = jax.tree.map(stack, *trees)
    return stacked if jax.tree.leaves(stacked) else None


def take(tree: PyTree, index: Any) -> PyTree:
    """Index the leading axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def select(condition: ArrayLike, yes: PyTree, no: PyTree) -> PyTree:
    """`jnp.where` on every leaf, for one scalar condition."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)


def replace[Module: eqx.Module](module: Module, **fields: Any) -> Module:
    """A copy of a module with other values in some fields, whatever its `__init__` takes."""
    changed = copy.copy(module)
    for name, value in fields.items():
        object.__setattr__(changed, name, value)
    return changed
