"""Theorem 1, Proposition 2 and Corollary 5."""

import math

import numpy as np
from jaxtyping import PRNGKeyArray

from ...game import AbstractProblem, as_horizon
from ...numerics import as_count, replace
from .._derived import Stationary, move_space
from .._quantities import Bound, Kind
from .._structure import influence, settling_cost
from ..complexity import ceiling, proven_complexity, rademacher, size_of
from ..gaps import dual_stability, mixing_gap, most_instability, proven_mixing_gap, switching_costs

# The strengths to try, as multiples of the one at which the regulariser equals the complexity.
_STRENGTHS = (0.0, 1 / 16, 1 / 4, 1.0, 4.0, 16.0)


def checked_horizon(problem: AbstractProblem, horizon: int) -> int:
    """The horizon of a bound, on a problem that can have one."""
    move_space(problem, "The minimax regret")
    return as_horizon(horizon)


def _bound(name: str, terms: tuple[float, float, float], kind: Kind, strength: float) -> Bound:
    named = dict(zip(("stability", "complexity", "regulariser"), terms, strict=True))
    return Bound(name, named, kind, True, {"strength": strength})


def _estimated(
    name: str,
    problem: AbstractProblem,
    horizon: int,
    key: PRNGKeyArray | int,
    *,
    variant: str = "sequential",
    stationary: bool = False,
    spans: int = 1,
) -> Bound:
    """The terms from searches, at the best of a few strengths. `spans` multiplies the last."""
    complexity = rademacher(
        problem, horizon=horizon, key=key, variant=variant, stationary=stationary, confidence=0.5
    ).lower
    size, found = size_of(problem.policies), []
    span = 0.0 if size is None else size.radius**2 / 2
    for strength in {factor * complexity / span if span else 0.0 for factor in _STRENGTHS}:
        gaps = dual_stability(
            problem, horizon=horizon, key=key, strength=strength, stationary=stationary
        )
        terms = gaps.lower, 2 * complexity, spans * strength * span
        found.append(_bound(f"{name}, estimated", terms, Kind.ESTIMATE, strength))
    return min(found, key=lambda bound: bound.value)


def theorem_1(
    problem: AbstractProblem,
    *,
    horizon: int,
    printed: bool = False,
    estimate: bool = False,
    key: PRNGKeyArray | int = 0,
) -> Bound:
    r"""$V_T \le \sum_t \beta_t + 2 \mathfrak{R}^{late}_T + \lambda (\sup \Omega - \inf \Omega)$.

    Each term is exact or bounded from above, and infinite where nothing is known. The stability is
    that of the least stable learner, so the bound takes $\lambda = 0$.

    Args:
        problem, horizon: The game.
        printed: The paper's form, with the trees of Definition 1 and $2 \lambda \sup \Omega$. It
            can be false when moves drive the state, and its kind is then `UNPROVEN`.
        estimate: Fill the terms from `rademacher` and `dual_stability`, and tune $\lambda$. That
            needs no constants. Both search from below, so the sum is not a bound.
        key: For those searches.
    """
    horizon = checked_horizon(problem, horizon)
    name, variant = ("Theorem 1 as printed", "sequential") if printed else ("Theorem 1", "late")
    if estimate:
        bound = _estimated(name, problem, horizon, key, variant=variant, spans=1 + printed)
    else:
        complexity = proven_complexity(problem, horizon, variant)
        terms = most_instability(problem, horizon, False), 2 * complexity, 0.0
        bound = _bound(name, terms, Kind.PROVEN, 0.0)
    return replace(bound, kind=Kind.UNPROVEN) if printed and influence(problem).adversary else bound


def proposition_2(problem: AbstractProblem, *, horizon: int, batch: int | None = None) -> Bound:
    r"""$\sum_t \beta^\tau_t + 2 \tau \mathfrak{R}_{\lceil T / \tau \rceil}$, for oblivious moves.

    The policy is held for `batch` rounds, by default the number $\tau$ with the least bound. A
    short last batch counts as a whole one in the complexity, which is bounded from the constants.
    """
    horizon = checked_horizon(problem, horizon)
    if batch is not None and as_count("batch", batch) > horizon:
        raise ValueError(f"`batch` must not pass the horizon {horizon}, got {batch}.")
    sizes = np.arange(1, horizon + 1) if batch is None else np.array([batch])
    costs, (whole, rest) = switching_costs(problem, horizon), np.divmod(horizon, sizes)
    # The first batch follows no switch.
    stability = (whole - 1) * np.where(whole > 1, costs[sizes], 0) + costs[rest]
    complexity = 2 * sizes * ceiling(problem, horizon).at(whole + (rest > 0))
    best = np.argmin(stability + complexity)
    terms = {"stability": float(stability[best]), "complexity": float(complexity[best])}
    return Bound("Proposition 2", terms, Kind.PROVEN, False, {"batch": int(sizes[best])})


def _slow_leader(problem: AbstractProblem, horizon: int) -> tuple[float, float, float]:
    """The stability, the regulariser and the strength at which convexity makes the RERM slow."""
    known, size = problem.constants, size_of(problem.policies)
    if not known.stationary_convex or size is None:
        return math.inf, 0.0, 0.0
    if known.lipschitz is None or known.movement is None:
        return math.inf, 0.0, 0.0
    # A step of the RERM is at most `lipschitz / strength` long.
    half = size.radius * math.sqrt(float(known.movement * known.lipschitz) * horizon / 2)
    return settling_cost(problem) + half, half, 2 * half / size.radius**2


def corollary_5(
    problem: AbstractProblem, *, horizon: int, estimate: bool = False, key: PRNGKeyArray | int = 0
) -> Bound:
    r"""Theorem 1 on the stationary losses, plus the mixing gap.

    If the constants say that $\ell_*$ is convex and Lipschitz and give a price of `movement`, the
    stability is that of the RERM at its best strength. The arguments are those of `theorem_1`.
    """
    horizon, name = checked_horizon(problem, horizon), "Corollary 5"
    if estimate:
        bound = _estimated(name, problem, horizon, key, stationary=True)
        gap = mixing_gap(problem, horizon=horizon, key=key).lower
    else:
        options = (
            (most_instability(problem, horizon, True), 0.0, 0.0),
            _slow_leader(problem, horizon),
        )
        stability, regulariser, strength = min(options, key=lambda option: option[0] + option[1])
        complexity = proven_complexity(Stationary(problem), horizon, "sequential")
        bound = _bound(name, (stability, 2 * complexity, regulariser), Kind.PROVEN, strength)
        gap = proven_mixing_gap(problem, horizon)
    return replace(bound, terms=bound.terms | {"mixing gap": gap})
