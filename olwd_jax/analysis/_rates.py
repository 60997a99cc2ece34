"""How the regret grows with the horizon."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from ..game import AbstractAdversary, AbstractLearner, AbstractProblem, Status
from ..numerics import as_count, even_size
from ._quantities import margin
from ._regret import policy_regret

Growth = Literal["power", "logarithmic", "irregular", "negative", "diverged"]

_RESAMPLES, _AT_ONCE = 2000, 1 << 15
# Growth that is nearer to a logarithm than to this power is called logarithmic.
_SLOWEST_POWER = 1 / 3
_FLAT = 0.05
# The relative error, beyond the seeds' scatter, within which a logarithm must fit.
_CLOSE = 0.1
# A power that is off by this factor at some horizon, beyond that scatter, does not fit.
_FAR = 2.0
_WHY_NOT = {
    "logarithmic": "the regret is logarithmic or slower",
    "irregular": "neither a power nor a logarithm fits",
    "negative": "the mean regret is not positive at every horizon",
    "diverged": "some runs diverged",
}


@dataclasses.dataclass(frozen=True)
class Rate:
    """A fit of `mean regret = constant * horizon ** exponent`.

    Attributes:
        growth: "power", or why an exponent means nothing, in which case the numbers below are NaN.
            "logarithmic" includes all that is slower, and "negative" a mean of 0.
        exponent, constant: Least squares on the logarithms.
        lower, upper: A confidence interval for the exponent, from resampling the seeds. It shows
            their scatter alone, not how well a power fits. With one seed it is infinite.
        horizons, mean: The data.
    """

    growth: Growth
    horizons: np.ndarray
    mean: np.ndarray
    exponent: float = np.nan
    constant: float = np.nan
    lower: float = np.nan
    upper: float = np.nan

    def __str__(self) -> str:
        if self.growth == "power":
            return f"T^{self.exponent:.2f} ({self.lower:.2f} to {self.upper:.2f})"
        return f"no exponent: {_WHY_NOT[self.growth]}"


def _as_horizons(horizons: Any) -> np.ndarray:
    rounds = np.array([as_count("horizons", horizon) for horizon in np.asarray(horizons).tolist()])
    if len(set(rounds)) < max(3, len(rounds)):
        raise ValueError(f"`horizons` must be 3 or more distinct numbers, got {rounds.tolist()}.")
    return rounds


def _misfit(curve: np.ndarray, mean: np.ndarray) -> float:
    """The relative squared error of the best `a + b * curve`."""
    design = np.stack([np.ones_like(curve), curve], axis=1) / mean[:, None]
    return float(np.sum((design @ np.linalg.lstsq(design, np.ones_like(mean))[0] - 1) ** 2))


def _interval(logs: np.ndarray, regret: np.ndarray, confidence: float) -> tuple[float, float]:
    """A paired bootstrap, widened for few seeds as Student's t widens a normal interval."""
    seeds = regret.shape[1]
    if seeds == 1:
        return -np.inf, np.inf
    draws, size = np.random.default_rng(0).integers, even_size(_RESAMPLES, 1 + _AT_ONCE // seeds)
    picks = (draws(seeds, size=(size, seeds)) for _ in range(0, _RESAMPLES, size))
    means = np.hstack([regret.take(pick, axis=1).mean(axis=2) for pick in picks]).T
    sound = (means > 0).all(axis=1)
    if sound.mean() < confidence:
        return -np.inf, np.inf
    slope = np.polyfit(logs, np.log(regret.mean(axis=1)), 1)[0]
    spread = np.polyfit(logs, np.log(means[sound]).T, 1)[0].std() * (seeds / (seeds - 1)) ** 0.5
    half = margin(spread, seeds, (1 + confidence) / 2)
    return float(slope - half), float(slope + half)


def fit_rate(horizons: Sequence[int], regret: ArrayLike, *, confidence: float = 0.95) -> Rate:
    """Fit the exponent of `regret`, whose axes are `[horizon, seed]` or `[horizon]`.

    The regret is logarithmic if `a + b log T` fits its mean closely, and better than both the
    power law and `a + b T^(1/3)`, or if the exponent is below 0.05 with confidence.
    """
    rounds, table = _as_horizons(horizons), np.asarray(regret, np.float64)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(rounds) or not table.size:
        raise ValueError(
            f"`regret` must have axes [horizon, seed] with {len(rounds)} horizons, "
            f"got shape {np.shape(regret)}."
        )
    if not 0 < confidence < 1:
        raise ValueError(f"`confidence` must be between 0 and 1, got {confidence}.")
    mean, logs = table.mean(axis=1), np.log(rounds)
    if not np.isfinite(mean).all():
        return Rate("diverged", rounds, mean)
    if (mean <= 0).any():
        return Rate("negative", rounds, mean)
    exponent, intercept = np.polyfit(logs, np.log(mean), 1)
    low, high = _interval(logs, table, confidence)
    fitted, scatter = np.exp(intercept + exponent * logs), table.var(axis=1) / table.shape[1]
    power, close = np.sum((fitted / mean - 1) ** 2), np.sum(_CLOSE**2 + 4 * scatter / mean**2)
    if _misfit(logs, mean) < min(power, _misfit(rounds**_SLOWEST_POWER, mean), close):
        return Rate("logarithmic", rounds, mean)
    far = np.abs(np.log(fitted / mean)) > np.log(_FAR) + 2 * scatter**0.5 / mean
    if far.any() and (np.diff(mean[np.argsort(rounds)]) < 0).any():
        return Rate("irregular", rounds, mean)
    if (exponent if table.shape[1] == 1 else high) < _FLAT:
        return Rate("logarithmic", rounds, mean)
    return Rate("power", rounds, mean, float(exponent), float(np.exp(intercept)), low, high)


def regret_rate(
    problem: AbstractProblem,
    learner: AbstractLearner,
    adversary: AbstractAdversary,
    *,
    horizons: Sequence[int],
    key: PRNGKeyArray | int = 0,
    runs: int = 16,
    confidence: float = 0.95,
) -> Rate:
    """Play a separate game at each horizon, so that the learner is tuned for it, and `fit_rate`."""
    regrets = []
    for horizon in _as_horizons(horizons).tolist():
        result = policy_regret(problem, learner, adversary, horizon=horizon, key=key, runs=runs)
        regrets.append(np.where(np.asarray(result.status) == Status.OK, result.regret, np.nan))
    return fit_rate(horizons, np.stack(regrets), confidence=confidence)
