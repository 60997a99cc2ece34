"""The forms in which the theory gives a number, each of which says how far it can be trusted."""

import enum
import math
from collections.abc import Callable
from typing import Any

import equinox as eqx
import numpy as np
from scipy.special import stdtrit

from ..game import AbstractAdversary, AbstractLearner, AbstractTree, Move
from ..numerics import check_choice

CONFIDENCE = 0.99
"""The default level of a one-sided confidence limit."""


class Kind(enum.StrEnum):
    """What a number is. Each holds up to the rounding of the problem's own arithmetic."""

    EXACT = "exact"
    PROVEN = "proven"
    """A bound from a theorem, or from a witness that was valued without sampling."""
    ESTIMATE = "estimate"
    """It rests on sampling, or on a search that stands in for a supremum."""
    UNPROVEN = "unproven"
    """A printed formula that can fail, or whose proof has a gap."""


class Interval(eqx.Module):
    """Where a quantity lies. `upper` is always proven, and infinite if nothing is known."""

    lower: float
    upper: float
    kind: Kind = eqx.field(static=True)
    """`EXACT` if the two are equal, `PROVEN` if `lower` is a bound, and otherwise `ESTIMATE`."""
    method: str = eqx.field(static=True)
    """How the two ends were found and, if an exact method did not fit, why."""
    confidence: float | None = None
    """The level at which a sampled `lower` holds, by Student's approximation."""
    standard_error: float = 0.0


class Complexity(Interval):
    """The result of `rademacher`."""

    tree: AbstractTree | None = eqx.field(default=None, repr=False)
    """The tree that gave `lower`, unless that came from backward induction."""


class WorstCase(Interval):
    """The result of `worst_stability`, `dual_stability` and `mixing_gap`."""

    per_round: np.ndarray | None = None
    """Each round's worst gap that was found. The rounds may have different worst sequences."""
    moves: Move = None
    """The one sequence found whose gaps have the greatest sum."""


class MinimaxValue(Interval):
    """The result of `minimax_value`. The strategies are None unless the game was solved."""

    learner: AbstractLearner | None = eqx.field(default=None, repr=False)
    adversary: AbstractAdversary | None = eqx.field(default=None, repr=False)


class Bound(eqx.Module):
    """An upper bound on the minimax regret, or an estimate of one, as a sum of named terms."""

    name: str = eqx.field(static=True)
    terms: dict[str, float]
    kind: Kind = eqx.field(static=True)
    adaptive: bool = eqx.field(static=True)
    """It is about adaptive adversaries, and not only oblivious ones."""
    settings: dict[str, float] = eqx.field(default_factory=dict)
    """What was tuned, such as `strength` or `batch`."""

    @property
    def value(self) -> float:
        """The sum of the terms."""
        return float(sum(self.terms.values()))

    def __str__(self) -> str:
        terms = " + ".join(f"{value:.6g} ({name})" for name, value in self.terms.items())
        return f"{self.name}, {self.kind}: {self.value:.6g} = {terms}"


class OutOfReach(ValueError):
    """An exact method does not apply to this game, or the game is past its limit."""


def attempt[Result](exact: Callable[[], Result], method: str) -> tuple[Result | None, str]:
    """The exact result if `method` allows one, or else None and a note on why there is none."""
    check_choice("method", method, ("auto", "exact", "search"))
    try:
        return None if method == "search" else exact(), ""
    except OutOfReach as reason:
        if method == "exact":
            raise OutOfReach(f"This game has no exact answer here: {reason}.") from None
        return None, f" Not exact, because {reason}."


def check_confidence(confidence: float) -> None:
    """Raise unless `confidence` is a level for a one-sided limit."""
    if not 0.5 <= confidence < 1:
        raise ValueError(f"`confidence` must be at least 0.5 and below 1, got {confidence}.")


def mean_and_error(samples: Any) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the last axis and its standard error, in float64."""
    samples = np.asarray(samples, float)
    return samples.mean(axis=-1), samples.std(axis=-1, ddof=1) / math.sqrt(samples.shape[-1])


def margin(error: Any, count: int, confidence: float) -> np.ndarray:
    """The distance from a mean of `count` samples to its one-sided confidence limit."""
    return stdtrit(count - 1, confidence) * error


def below(lower: float, upper: float, error: float = 0.0) -> float:
    """`lower`, cut off at `upper`. More than chance or rounding can explain is an error."""
    if lower - 4 * error > upper + 1e-4 * max(abs(lower), abs(upper)):
        raise ValueError(
            f"Found a value of {lower:g}, where the problem's `constants` allow at most {upper:g}. "
            "One of them is not true of this problem."
        )
    return min(lower, upper)
