"""Run code that was written for one policy or one run on a batch, with the batch on the last axis.

There the batch fills the processor's vector lanes. Only the leaves that differ across the batch
carry that axis, and `Lanes` marks them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.extend import core
from jaxtyping import Array, PyTree

from ._rewrite import batched_outputs, evaluate_batch_last
from ._trees import leading_size


class Lanes(eqx.Module):
    """An array whose last axis is the batch."""

    array: Array


def _is_lanes(node: Any) -> bool:
    return isinstance(node, Lanes)


def _flatten(tree: PyTree) -> tuple[list[Any], list[bool], Any]:
    nodes, structure = jax.tree.flatten(tree, is_leaf=_is_lanes)
    flags = [_is_lanes(node) for node in nodes]
    return [node.array if _is_lanes(node) else node for node in nodes], flags, structure


def _unflatten(arrays: Sequence[Any], flags: Sequence[bool], structure: Any) -> PyTree:
    pairs = zip(arrays, flags, strict=True)
    return structure.unflatten([Lanes(array) if flag else array for array, flag in pairs])


def batch_last(tree: PyTree) -> PyTree:
    """Turn the leading axis into lanes. A batch of one has no use for them."""
    if leading_size(tree) == 1:
        return jax.tree.map(lambda leaf: leaf[0], tree)
    return jax.tree.map(lambda leaf: Lanes(jnp.moveaxis(leaf, 0, -1)), tree)


def batch_first(tree: PyTree, width: int) -> PyTree:
    """Give every leaf a leading batch axis, repeating those that the lanes share."""

    def lead(node: Any) -> Array:
        if _is_lanes(node):
            return jnp.moveaxis(node.array, -1, 0)
        return jnp.broadcast_to(node, (width, *jnp.shape(node)))

    return jax.tree.map(lead, tree, is_leaf=_is_lanes)


def one_lane(tree: PyTree, *, skip: int = 0) -> PyTree:
    """The shapes of one lane of `tree`, less its first `skip` axes."""
    arrays, flags, structure = _flatten(tree)
    return structure.unflatten(
        jax.ShapeDtypeStruct(array.shape[skip : len(array.shape) - flag], array.dtype)
        for array, flag in zip(arrays, flags, strict=True)
    )


class Program:
    """A function of one lane, traced once on `shapes` and then applied to lanes.

    With `rewrite`, its small matrix products become multiply-adds, and its draws lose their
    loop. That pays for the short expressions of one round, and costs compile time for long ones.
    """

    def __init__(self, function: Callable[..., Any], *shapes: PyTree, rewrite: bool) -> None:
        # The fresh closure keeps JAX from reusing a trace that saw other closed-over values.
        trace = jax.make_jaxpr(lambda *args: function(*args), return_shape=True)
        self._closed, self.shapes = trace(*shapes)
        self._rewrite = rewrite

    def __call__(self, *args: PyTree) -> Any:
        arrays, flags, _ = _flatten(args)
        out_flags = batched_outputs(self._closed, flags)
        if self._rewrite:
            outputs = evaluate_batch_last(self._closed, flags, *arrays)
        else:
            single = core.jaxpr_as_fun(self._closed)
            in_axes, out_axes = ([-1 if flag else None for flag in f] for f in (flags, out_flags))
            outputs = (jax.vmap(single, in_axes, out_axes) if any(flags) else single)(*arrays)
        outputs = [jnp.asarray(output) for output in outputs]
        return _unflatten(outputs, out_flags, jax.tree.structure(self.shapes))

    def scan(
        self, carry: PyTree, inputs: PyTree, *fixed: PyTree, length: int, reverse: bool = False
    ) -> tuple[Any, Any]:
        """Loop a program of `(carry, inputs, *fixed)`, from a carry that `widen` has prepared."""

        def body(carry: PyTree, inputs: PyTree) -> tuple[PyTree, PyTree]:
            following, outputs = self(carry, inputs, *fixed)
            return like(following, carry), outputs

        return jax.lax.scan(body, carry, inputs, length=length, reverse=reverse)

    def widen(self, carry: PyTree, *others: PyTree) -> PyTree:
        """Give lanes to each leaf of `carry` that a loop over this program would give them.

        The program takes the carry first and returns it first. Of `others`, only which leaves
        have lanes and how many matters.
        """
        arrays, flags, structure = _flatten(carry)
        other_arrays, other_flags, _ = _flatten(others)
        every = zip(arrays + other_arrays, flags + other_flags, strict=True)
        width = next((array.shape[-1] for array, flag in every if flag), 1)
        while True:
            reached = batched_outputs(self._closed, flags + other_flags)
            new = [index for index, flag in enumerate(flags) if reached[index] and not flag]
            if not new:
                return _unflatten(arrays, flags, structure)
            for index in new:
                array = arrays[index]
                arrays[index] = jnp.broadcast_to(array[..., None], (*array.shape, width))
                flags[index] = True


def like(tree: PyTree, model: PyTree) -> PyTree:
    """`tree` with lanes wherever `model` has them, as the carry of a loop must keep."""

    def match(node: Any, wanted: Any) -> Any:
        if _is_lanes(wanted) and not _is_lanes(node):
            return Lanes(jnp.broadcast_to(node[..., None], wanted.array.shape))
        return node

    return jax.tree.map(match, tree, model, is_leaf=_is_lanes)


def across(function: Callable[..., Any], *args: PyTree, rewrite: bool = True) -> Any:
    """Apply a function of one lane to every lane, once."""
    return Program(function, *one_lane(args), rewrite=rewrite)(*args)
