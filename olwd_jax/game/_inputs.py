"""Read and check the arguments that the entry points share.

Methods are called through their class: equinox takes as long to bind one as a small job takes.
"""

from typing import Any

import jax
from jaxtyping import Array, PyTree

from ..numerics import as_floats, check_finite, leading_size
from ..spaces import AbstractSpace
from ._adversary import AbstractAdversary
from ._problem import AbstractProblem, Move, Policy
from ._shapes import check_indices, check_shapes


def check_kind(name: str, value: Any, kind: type) -> None:
    """Raise unless `value` is an instance of `kind`."""
    if not isinstance(value, kind):
        got = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise TypeError(f"`{name}` must be an instance of {kind.__name__}, got {got}.")


def check_spaces(policies: Any, moves: Any) -> None:
    """Raise unless `policies` is a space, and `moves` is one or None."""
    for name, space in [("policies", policies), ("moves", policies if moves is None else moves)]:
        if not isinstance(space, AbstractSpace):
            raise TypeError(f"`{name}` must be one of `spaces`, got {type(space).__name__}.")


def check_move_values(problem: AbstractProblem, moves: Move, axes: tuple[str, ...]) -> None:
    """Raise on known moves that are not finite or that the problem cannot take."""
    check_finite("moves", moves, axes)
    type(problem).check_moves(problem, moves, axes)


def read_moves(problem: AbstractProblem, moves: PyTree) -> tuple[Move, int]:
    """A checked sequence of moves, and its length."""
    check_kind("problem", problem, AbstractProblem)
    if isinstance(moves, AbstractAdversary):
        raise TypeError(
            f"`moves` must be arrays, got the adversary {type(moves).__name__}. A `Trace` or a "
            "`Replay` has them as `.moves`, and so has the result of `play`, for each run."
        )
    moves = type(problem).as_move(problem, moves, ("round",))
    length = leading_size(moves, "moves")
    if length == 0:
        raise ValueError("`moves` must hold at least one round, got none.")
    check_move_values(problem, moves, ("round",))
    return moves, length


def read_policies(problem: AbstractProblem, policies: PyTree, axes: tuple[str, ...]) -> Policy:
    """A checked policy, or a batch of them. They need not lie in the comparator's class."""
    name = "policies" if axes else "policy"
    policies = type(problem).as_policy(problem, policies, axes)
    if axes and leading_size(policies, name) == 0:
        raise ValueError("`policies` must hold at least one policy, got none.")
    check_finite(name, policies, axes)
    check_indices(name, policies, problem.policies, axes)
    return policies


def read_weights(weights: Any, length: int) -> Array | None:
    """One finite weight for each round, or None."""
    if weights is None:
        return None
    weights = as_floats(weights)
    check_shapes("weights", weights, jax.ShapeDtypeStruct((length,), float))
    check_finite("weights", weights, ("round",))
    return weights
