"""Check users' policies and moves against the shapes that a problem expects."""

import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from ..numerics import as_arrays, on_host, place_of
from ..spaces import AbstractSpace, Finite


def shapes_of(tree: PyTree) -> str:
    """The shapes of a tree, for a message."""
    return " ".join(str(jax.tree.map(lambda leaf: str(leaf.shape), tree)).replace("'", "").split())


@functools.lru_cache(maxsize=1024)
def _fits(structures: tuple[Any, Any], shapes: tuple[Any, Any], lead: int) -> bool:
    """Cached, since the check would otherwise take as long as a small job."""
    try:
        chex.assert_equal(*structures)
        for shape, wanted in zip(*shapes, strict=True):
            chex.assert_shape(jax.ShapeDtypeStruct(shape, float), (None,) * lead + wanted)
    except AssertionError:
        return False
    return True


def check_shapes(name: str, tree: PyTree, model: PyTree, axes: tuple[str, ...] = ()) -> None:
    """Raise unless `tree` is shaped like `model` behind its leading `axes`."""
    leaves, structures = zip(jax.tree.flatten(tree), jax.tree.flatten(model), strict=True)
    shapes = tuple(tuple(leaf.shape for leaf in side) for side in leaves)
    if not _fits(structures, shapes, len(axes)):
        lead = f"leading axes [{', '.join(axes)}] and then " if axes else ""
        raise ValueError(
            f"`{name}` must have {lead}shape {shapes_of(model)}, got {shapes_of(tree)}."
        )


def as_member(
    name: str, value: PyTree, space: AbstractSpace | None, axes: tuple[str, ...]
) -> PyTree:
    """Arrays shaped like the members of `space`, and floats where those are."""
    tree = as_arrays(value)
    if space is None:
        return tree
    model = space.centre
    if axes and isinstance(tree, list) and not isinstance(model, list):
        for member in tree:
            check_shapes(f"each of {name}", member, model, axes[1:])
        tree = jax.tree.map(lambda *leaves: jnp.stack(leaves), *tree)
    check_shapes(name, tree, model, axes)
    return jax.tree.map(
        lambda leaf, like: as_arrays(leaf, floats=jnp.issubdtype(like.dtype, jnp.floating)),
        tree,
        model,
    )


def check_indices(
    name: str, tree: PyTree, space: AbstractSpace | None, axes: tuple[str, ...] = ()
) -> None:
    """Raise on a known integer that a finite space lacks: as an index, JAX would clamp it."""
    if not isinstance(space, Finite):
        return
    for leaf, points in zip(jax.tree.leaves(tree), jax.tree.leaves(space.points), strict=True):
        values, allowed = on_host(leaf), on_host(points)
        if values is None or allowed is None or allowed.dtype.kind not in "iu":
            continue
        if not (known := np.isin(values, allowed)).all():
            index = tuple(np.argwhere(~known)[0])
            raise ValueError(
                f"`{name}` is out of range{place_of(axes, index)}: got {values[index]}, which is "
                f"not among the space's values ({allowed.min()} to {allowed.max()})."
            )
