"""Tell from a function's trace whether it may have jumps, which no gradient shows."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend import core
from jaxtyping import PyTree

from ._rewrite import among, dependents

# Tests for equality are left out: they guard single points, which no search would hit.
_STEPS = frozenset("argmax argmin ceil floor ge gt le lt rem round sign sort".split())  # noqa: SIM905


def _jumps(jaxpr: Any, varying: Sequence[bool]) -> bool:
    names = dependents(jaxpr, varying)
    for equation in jaxpr.eqns:
        reached, name = among(equation.invars, names), equation.primitive.name
        atoms = itertools.compress(equation.invars, reached)
        if not any(jnp.issubdtype(atom.aval.dtype, jnp.floating) for atom in atoms):
            continue
        if name in _STEPS or not jnp.issubdtype(
            equation.params.get("new_dtype", float), jnp.inexact
        ):
            return True
        for inner in core.jaxprs_in_params(equation.params):
            if _jumps(inner, reached if name == "jit" else [True] * len(inner.invars)):
                return True
    return False


def may_jump(function: Callable[[PyTree], Any], argument: PyTree) -> bool:
    """Whether it compares, rounds or ranks a number that depends on its argument."""
    jaxpr = jax.make_jaxpr(function)(argument).jaxpr
    return _jumps(jaxpr, [True] * len(jaxpr.invars))
