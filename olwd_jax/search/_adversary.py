"""The worst adversary for a learner."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from ..adversaries import Replay
from ..analysis import (
    CONFIDENCE,
    Coding,
    Regret,
    check_confidence,
    margin,
    move_space,
    policy_regret,
)
from ..game import AbstractAdversary, AbstractLearner, AbstractProblem, set_up
from ..numerics import as_count, check_choice, compiled, replace
from ..oracle import AbstractSampled, Followed, Reading, follow
from ._breed import breed
from ._common import (
    EVOLUTION,
    GRADIENT,
    NO_DERIVATIVE,
    Found,
    Keys,
    SearchFailed,
    best_of,
    check_options,
    plan_for,
)
from ._families import AbstractFamily, Rules, Sequences
from ._progress import Watcher, reporter
from ._regrets import Match, summarise
from ._rule import features

MEASURES = ("regret", "loss")

_PATTERNS_PER_RESTART = 16
_MUTANTS = 24  # For each step and restart, a little under what evolution spends on it.


class FoundAdversary(Found):
    """The result of `search_adversary`. `value` is the mean regret or loss that it forces."""

    adversary: AbstractAdversary
    lower: float
    """A lower estimate of the learner's worst case: `value` less a margin for sampling."""
    regret: Regret
    """Of the fresh runs."""


class _Objective(AbstractSampled):
    match: Match
    family: AbstractFamily
    rivals: float | None
    """0 to count the learner's loss alone."""

    def read(self, point: Array, key: PRNGKeyArray, rounds: Array) -> Reading:
        values = self.match.with_adversary(self.family.adversary(point)).regrets(key, self.rivals)
        # Moves are bounded, so no step can go too far. An overflow has no gradient, and is avoided.
        value = jnp.where(jnp.isfinite(values).all(), -values.mean(), jnp.inf)
        return Reading(value, jnp.abs(values).mean(), jnp.asarray(jnp.inf, float))


@compiled
def _patterns(family: AbstractFamily, key: PRNGKeyArray, count: int) -> Array:
    return jax.vmap(family.sample)(jax.random.split(key, count))


def search_adversary(
    problem: AbstractProblem,
    learner: AbstractLearner,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    adaptive: bool = False,
    measure: str = "regret",
    optimiser: optax.GradientTransformation | None = None,
    method: str = "auto",
    steps: int = 200,
    restarts: int = 4,
    rollouts: int = 16,
    runs: int = 256,
    confidence: float = CONFIDENCE,
    progress: Watcher = True,
) -> FoundAdversary:
    """The adversary within `problem.moves` that forces the greatest mean policy regret.

    The restarts are the worst of many waves and random sequences. Each step finds a comparator for
    the current moves, and holds it fixed while it takes the gradient through the learner.

    Args:
        problem, learner, horizon, key: As for `policy_regret`.
        adaptive: Search for a `Rule` that reads the learner's past policies, not for a `Replay`.
        measure: "regret", or "loss" for the learner's total loss.
        optimiser: Any of optax's, on the moves' unit-free coordinates. By default Adam.
        method: "gradient", "evolution", or "auto" for the first unless the moves or the learner's
            policies are picked from a list, or the gradient does not exist or is nowhere finite.
        steps, restarts, progress: As for `search_policy`.
        rollouts, runs: The runs of each step and the fresh runs, if the game is random.
        confidence: The one-sided level of `lower`, by Student's approximation.
    """
    check_options(optimiser, method, steps, restarts)
    check_choice("measure", measure, MEASURES)
    check_confidence(confidence)
    coding, keys = Coding(move_space(problem, "The worst adversary")), Keys.of(key)
    if method == GRADIENT and not coding.smooth:
        raise ValueError(
            f"The moves ({type(coding.space).__name__}) have no coordinates for a gradient."
        )
    game, runs = set_up(problem, learner, Replay(()), horizon), as_count("runs", runs, least=2)
    family: AbstractFamily = Sequences(coding, game.horizon)
    if adaptive:
        played = game.problem.policies
        family = Rules(coding, game.horizon, len(features(played, played.centre)))
    patterns = _patterns(family, keys.starting, _PATTERNS_PER_RESTART * restarts)
    first, rollouts = family.adversary(patterns[0]), as_count("rollouts", rollouts)
    match = Match.of(problem, learner, first, horizon, rollouts)
    objective = _Objective(match, family, None if measure == "regret" else 0.0)
    if automatic := method == "auto":
        method = GRADIENT if coding.smooth and not match.choices_are_discrete else EVOLUTION

    starts, values = best_of(objective, patterns, restarts, keys.starting, horizon)
    if not np.isfinite(values[0]):
        raise SearchFailed(
            f"The {measure} is not finite on any of {len(patterns)} first tries: the learner "
            "or the comparator blows up or gives NaN. `play` shows which. Try a shorter horizon."
        )

    def climb(method: str) -> Followed:
        plan = plan_for(
            optimiser, method, steps, horizon, rate=0.1 if adaptive else 0.3, spread=0.7
        )
        report = reporter(progress, "adversary", steps, -1)
        return follow(objective, plan, starts, keys.stepping, report)

    end = None
    if automatic and method == GRADIENT:
        with contextlib.suppress(*NO_DERIVATIVE):
            end = climb(GRADIENT)
        if end is None or not end.sound.any():
            method, end = EVOLUTION, None
    end = climb(method) if end is None else end
    if not end.sound.any():
        raise SearchFailed(
            f"All {restarts} restarts failed: the {measure} is finite, but its gradient in the "
            'moves is not. Try method="evolution", or a shorter horizon.'
        )
    ends = jnp.concatenate([end.last, end.best, starts])
    if not coding.smooth and not adaptive:
        parents, trials = jnp.concatenate([ends, patterns]), _MUTANTS * steps * restarts
        ends = jnp.vstack([ends, breed(objective, parents, keys.stepping, horizon, trials)])
    judge = replace(objective, match=replace(match, runs=4 * rollouts if match.random else 1))
    adversary = family.adversary(best_of(judge, ends, 1, keys.choosing, horizon)[0][0])

    runs = runs if match.random else 1
    regret = policy_regret(
        problem, learner, adversary, horizon=horizon, key=keys.valuing, runs=runs
    )
    value, error, _ = summarise(regret, measure, "against the adversary")
    lower = value - float(margin(error, runs, confidence)) if error > 0 else value
    about = keys.valuing, runs, method, -end.history, int((~end.sound).sum())
    return FoundAdversary(value, error, *about, adversary, lower, regret)
