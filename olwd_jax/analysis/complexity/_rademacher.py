"""The sequential Rademacher complexity of a problem, by the strongest method that fits."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ...game import PARTICLES, AbstractProblem, as_horizon
from ...numerics import as_count, as_key, check_choice
from .._coding import Coding
from .._derived import Late, Stationary, move_space
from .._quantities import (
    CONFIDENCE,
    Complexity,
    Kind,
    attempt,
    below,
    check_confidence,
)
from .._structure import influence
from ..finite import classical, sequential, tabulate
from ._rules import AbstractRule, Recurrent, Schedule, Written
from ._search import DEEPEST_WRITTEN, climb
from ._upper import ceiling
from ._values import LONGEST_PATH, Paths, sampled_paths, stacked, value_trees

VARIANTS = ("sequential", "late", "classical")


def _exact(problem: AbstractProblem, horizon: int, variant: str) -> float:
    tables = tabulate(problem, horizon, switching=False)
    if variant == "classical":
        return classical(tables, horizon)
    return sequential(tables, horizon, late=variant == "late")


def proven_complexity(problem: AbstractProblem, horizon: int, variant: str) -> float:
    """The least upper bound that needs no search."""
    value = attempt(lambda: _exact(problem, horizon, variant), "auto")[0]
    return float(ceiling(problem, horizon).at(horizon)) if value is None else value


def _search(
    problem: AbstractProblem, horizon: int, variant: str, steps: int, key: PRNGKeyArray
) -> AbstractRule:
    assert problem.moves is not None
    coding, (start, climbing) = Coding(problem.moves), jax.random.split(key)
    # Any tree of Definition 1 is a late one too, and only a gradient can use the extra freedom.
    if variant == "late" and coding.smooth and influence(problem).adversary:
        problem = Late(problem)
        coding = Coding(move_space(problem, "The late complexity"))
    kind = Written if horizon <= DEEPEST_WRITTEN else Recurrent
    rule = (Schedule if variant == "classical" else kind)(coding, horizon, start)
    return climb(problem, rule, horizon, jnp.asarray(steps), climbing) if steps else rule


def rademacher(
    problem: AbstractProblem,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    variant: str = "sequential",
    stationary: bool = False,
    method: str = "auto",
    steps: int = 200,
    paths: Paths = None,
    confidence: float = CONFIDENCE,
    restarts: int = 4,
    particles: int = PARTICLES,
) -> Complexity:
    r"""$\sup \mathbb{E}_\epsilon \sup_\pi \sum_t \epsilon_t \ell^\Phi_t(\pi)$ over trees of moves.

    It is neither divided by the horizon nor taken in absolute value. A finite game is solved
    exactly if it fits. Otherwise `lower` is the value of a tree that gradient ascent found, on
    signs that it was not fitted to, and `upper` comes from the problem's constants.

    Args:
        problem: A game with a space of moves.
        horizon: The number of rounds.
        key: Draws the search's start and the signs.
        variant: "sequential" is Definition 1. In "late", for which Theorem 1 holds, the move that
            drives a step may also follow that round's sign. In "classical" no move follows any.
        stationary: Score stationary losses in place of counterfactual ones.
        method: "auto", "exact", which refuses a game that does not fit, or "search".
        steps: The steps of the ascent.
        paths, confidence, restarts, particles: For valuing the tree, as in `tree_values`.
    """
    move_space(problem, "The Rademacher complexity")
    check_choice("variant", variant, VARIANTS)
    check_confidence(confidence)
    horizon, steps, key = as_count("horizon", horizon), as_count("steps", steps, 0), as_key(key)
    problem = Stationary(problem) if stationary else problem
    value, note = attempt(lambda: _exact(problem, horizon, variant), method)
    if value is not None:
        return Complexity(value, value, Kind.EXACT, "Backward induction.")
    sampled_paths(problem, as_horizon(horizon, LONGEST_PATH), paths)
    searching, valuing = jax.random.split(key)
    tree, limits = _search(problem, horizon, variant, steps, searching), ceiling(problem, horizon)
    found = value_trees(
        *(problem, stacked(tree), horizon, valuing),
        paths=paths,
        confidence=confidence,
        restarts=restarts,
        particles=particles,
    )
    upper, error = float(limits.at(horizon)), float(found.standard_error[0])
    # One fixed policy has a mean of 0 on any tree.
    lower = below(max(0.0, float(found.mean[0] - found.margin[0])), upper, error)
    kind = Kind.ESTIMATE if found.kind == Kind.ESTIMATE else Kind.PROVEN
    how = f"A searched tree on {found.paths:,} paths; above, {limits.reason(horizon)}.{note}"
    return Complexity(lower, upper, kind, how, found.confidence, error, tree)
