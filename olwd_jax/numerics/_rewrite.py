"""Batch a traced function on the last axis, with its tiny matrix products as multiply-adds.

`vmap` moves the batch to the front at most operations, and XLA may then store it there, away from
the vector lanes. So the common operations have a rule here that leaves it last. Every other one,
custom derivatives included, goes through `vmap` as it is. Products outside the batch are written
out too, since a library call for each would be most of the time of a single run.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend import core
from jaxtyping import Array

from ._threefry import bits_program, threefry

# The longest sums that are written out, from measurements on a CPU. A matrix that the whole batch
# shares makes one large library product, which wins sooner than a batch of small ones does.
_MOST_TERMS_SHARED = 8
_MOST_TERMS_BATCHED = 64
# Sums this long, and factors read this often, are worth keeping in memory.
_LEAST_TERMS_STORED = 4
_LEAST_READS_STORED = 16

_ELEMENTWISE = frozenset(
    """abs add add_any and atan2 clamp convert_element_type cos div eq erf exp expm1 ge gt
    integer_pow is_finite le log log1p logistic lt max min mul ne neg not or pow rem rsqrt
    select_n sign sin sqrt square sub tanh xor""".split()  # noqa: SIM905
)


@jax.custom_jvp
def stored(array: Array) -> Array:
    """The same values, which XLA then computes once and not again for every row that reads them.

    Its CPU back end copies cheap operations into each consumer, even across an optimisation
    barrier, but it does not copy a division. This one is by a 1 that XLA cannot see through, and
    LLVM after it can, so it costs nothing.
    """
    bits = lax.bitcast_convert_type(array, f"int{8 * array.dtype.itemsize}")
    return array / ((bits | 1) & 1).astype(array.dtype)


stored.defjvp(lambda primals, tangents: (stored(*primals), tangents[0]))


def _terms(array: Array, summed: Sequence[int], kept: Sequence[int] = ()) -> list[Array]:
    """The slices along the `summed` axes, each with its `kept` axes first."""
    rest = [axis for axis in range(array.ndim) if axis not in summed]
    front = [rest.index(axis) for axis in kept]

    def term(position: tuple[int, ...]) -> Array:
        at = dict(zip(summed, position, strict=True))
        piece = array[tuple(at.get(axis, slice(None)) for axis in range(array.ndim))]
        return jnp.moveaxis(piece, front, range(len(front)))

    return list(map(term, itertools.product(*(range(array.shape[axis]) for axis in summed))))


def _written_out(equation: Any, arrays: list[Array], flags: list[bool]) -> Array | None:
    most = _MOST_TERMS_BATCHED if all(flags) else _MOST_TERMS_SHARED
    summed, batch = equation.params.get("dimension_numbers") or ((equation.params["axes"],), ((),))
    dtypes = {equation.outvars[0].aval.dtype, *(array.dtype for array in arrays)}
    count = math.prod(arrays[0].shape[axis] for axis in summed[0])
    if not 0 < count <= most or len(dtypes) > 1 or dtypes.pop() not in (jnp.float32, jnp.float64):
        return None
    shared = len(batch[0])

    def outer(x: Array, y: Array) -> Array:
        left = jnp.expand_dims(x, range(x.ndim - 1, x.ndim + y.ndim - shared - 2))
        return left * jnp.expand_dims(y, range(shared, x.ndim - 1))

    stores = len(set(flags)) == 1 and jax.default_backend() == "cpu"
    if stores:
        work = count * math.prod(equation.outvars[0].aval.shape)
        arrays = [
            stored(x) if work >= _LEAST_READS_STORED * math.prod(x.shape[:-1]) else x
            for x in arrays
        ]
    factors = zip(*map(_terms, arrays, summed, batch), strict=True)
    total = functools.reduce(operator.add, (functools.reduce(outer, term) for term in factors))
    return stored(total) if stores and total.ndim > 1 and count >= _LEAST_TERMS_STORED else total


def _apply_rule(equation: Any, inputs: list[Any], flags: list[bool]) -> Array | None:
    """The equation's one output with the batch last, or None if there is no rule for it."""
    name, params = equation.primitive.name, equation.params
    if any(jnp.issubdtype(atom.aval.dtype, jax.dtypes.extended) for atom in equation.invars):
        return None

    def arrays() -> list[Array]:
        typed = (jnp.asarray(x, v.aval.dtype) for x, v in zip(inputs, equation.invars, strict=True))
        return [x if flag else x[..., None] for x, flag in zip(typed, flags, strict=True)]

    if name in ("dot_general", "reduce_sum"):
        total = _written_out(equation, arrays(), flags)
        return total if total is None or any(flags) else total[..., 0]
    if not any(flags):
        return None
    width = next(itertools.compress(inputs, flags)).shape[-1]
    shape, first = (*equation.outvars[0].aval.shape, width), inputs[0]
    if name in _ELEMENTWISE:
        return equation.primitive.bind(*(jnp.broadcast_to(x, shape) for x in arrays()), **params)
    if name == "broadcast_in_dim":
        return lax.broadcast_in_dim(first, shape, (*params["broadcast_dimensions"], len(shape) - 1))
    if name == "transpose":
        return lax.transpose(first, (*params["permutation"], len(shape) - 1))
    if name == "reshape" and params["dimensions"] is None:
        return first.reshape(shape)
    if name in ("concatenate", "stack"):
        parts = [jnp.broadcast_to(x, (*x.shape[:-1], width)) for x in arrays()]
        return equation.primitive.bind(*parts, **params)
    return None


def through_vmap(jaxpr: core.Jaxpr, equation: Any, inputs: list[Any], flags: list[bool]) -> Any:
    # As a program of its own, so that JAX binds primitives that carry custom derivatives.
    given = zip(equation.invars, inputs, flags, strict=True)
    named = {atom: (value, flag) for atom, value, flag in given if isinstance(atom, core.Var)}
    debug_info = jaxpr.debug_info.with_unknown_names()
    alone = core.Jaxpr([], list(named), equation.outvars, [equation], equation.effects, debug_info)
    function = core.jaxpr_as_fun(core.ClosedJaxpr(alone, ()))
    if any(flags):
        function = jax.vmap(function, [-1 if flag else None for _, flag in named.values()], -1)
    return function(*(value for value, _ in named.values()))


def among(atoms: Iterable[Any], names: set[core.Var]) -> list[bool]:
    """Which of the atoms are among the names."""
    return [isinstance(atom, core.Var) and atom in names for atom in atoms]


def dependents(jaxpr: core.Jaxpr, batched: Sequence[bool]) -> set[core.Var]:
    """The variables that may depend on the inputs marked in `batched`."""
    names = set(itertools.compress(jaxpr.invars, batched))
    for equation in jaxpr.eqns:
        reached = among(equation.invars, names)
        if equation.primitive is core.primitives.jit_p:
            reached = batched_outputs(equation.params["jaxpr"], reached)
            names.update(itertools.compress(equation.outvars, reached))
        elif any(reached):
            names.update(equation.outvars)
    return names


def batched_outputs(closed: core.ClosedJaxpr, batched: Sequence[bool]) -> list[bool]:
    """Which outputs may depend on the inputs marked in `batched`."""
    return among(closed.jaxpr.outvars, dependents(closed.jaxpr, batched))


def evaluate_batch_last(closed: core.ClosedJaxpr, batched: Sequence[bool], *args: Any) -> list[Any]:
    """Evaluate on `args`, of which the `batched` have the batch last, as `batched_outputs` will."""
    jaxpr = closed.jaxpr
    varying = dependents(jaxpr, batched)
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *args], strict=True))

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, core.Literal) else values[atom]

    for equation in jaxpr.eqns:
        inputs, flags = [read(atom) for atom in equation.invars], among(equation.invars, varying)
        single = not equation.primitive.multiple_results
        if equation.primitive is core.primitives.jit_p:
            outputs = evaluate_batch_last(equation.params["jaxpr"], flags, *inputs)
        elif (program := bits_program(equation)) is not None:
            data = jax.random.key_data(inputs[0])
            outputs = evaluate_batch_last(program, flags, data.mT if flags[0] else data)
        elif equation.primitive.name == "threefry2x32" and jax.default_backend() == "cpu":
            words = threefry(
                *(x if f else jnp.asarray(x)[..., None] for x, f in zip(inputs, flags, strict=True))
            )
            outputs = words if any(flags) else [word[..., 0] for word in words]
        elif single and (output := _apply_rule(equation, inputs, flags)) is not None:
            outputs = [output]
        else:
            outputs = through_vmap(jaxpr, equation, inputs, flags)
        values.update(zip(equation.outvars, outputs, strict=True))
    return [read(atom) for atom in jaxpr.outvars]
