"""Keep the factors of a pullback's matrix products in memory.

A pullback is a deep expression. Once its products are written out, XLA on a CPU computes each
factor again for every row that reads it, which at 4 states doubles the time of a gradient.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core

from ._rewrite import stored, through_vmap


def _evaluate(closed: core.ClosedJaxpr, args: list[Any]) -> list[Any]:
    jaxpr = closed.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *args], strict=True))
    deep: set[core.Var] = set()  # What a product has gone into since it was last stored.

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, core.Literal) else values[atom]

    for equation in jaxpr.eqns:
        named = [atom for atom in equation.invars if isinstance(atom, core.Var)]
        multiplies = equation.primitive is core.primitives.dot_general_p
        for atom in named if multiplies else ():
            if atom in deep and jnp.issubdtype(values[atom].dtype, jnp.floating):
                values[atom] = stored(values[atom])
                deep.remove(atom)
        inputs = list(map(read, equation.invars))
        if equation.primitive is core.primitives.jit_p:
            outputs = _evaluate(equation.params["jaxpr"], inputs)
        else:
            outputs = through_vmap(jaxpr, equation, inputs, [False] * len(inputs))
        values.update(zip(equation.outvars, outputs, strict=True))
        if multiplies or deep.intersection(named):
            deep.update(equation.outvars)
    return list(map(read, jaxpr.outvars))


def storing_factors(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, in which a factor that rests on another product is computed once."""

    def wrapped(*args: Any) -> Any:
        closed, shapes = jax.make_jaxpr(lambda *args: function(*args), return_shape=True)(*args)
        return jax.tree.unflatten(
            jax.tree.structure(shapes), _evaluate(closed, jax.tree.leaves(args))
        )

    return wrapped if jax.default_backend() == "cpu" else function
