"""Learn an MDP from samples alone, by mirror descent on the reduction."""

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ..game import MOST_ROUNDS
from ..numerics import as_count, check_choice
from ._bases import Bases
from ._constant_step import ConstantStep
from ._gradients import Pairs
from ._learned import Learned, learned_from
from ._mdp import AbstractMDP
from ._reduce import play_reduction
from ._reduction import Reduction
from ._single_pair import MOST_PAIR_ROUNDS, Steps, play_pairs
from ._stages import over_runs, stage_ends

PRESETS = ("sweeps", "pairs", "paper")


def rounds_of(samples: int, each: int, most: int = MOST_PAIR_ROUNDS) -> int:
    """The whole rounds that a budget buys, at `each` samples a round."""
    rounds = as_count("samples", samples) // each
    if not 1 <= rounds <= most:
        raise ValueError(
            f"`samples` must be from {each:,} to {each * most:,}, since a round takes {each:,} "
            f"of them, got {samples:,}."
        )
    return rounds


def pair_steps(mdp: AbstractMDP, rounds: int, *, paper: bool) -> Steps:
    """The steps of Algorithm 1, or of the single-pair preset."""
    rest, root = jnp.asarray(1 - mdp.discount), (mdp.pairs * rounds) ** 0.5
    if paper:
        return Steps(mdp.states * rest / root, rest / root, None)
    memory = jnp.asarray(max(1000.0, 10.0 * mdp.pairs))
    return Steps(0.3 * mdp.states * rest**2 / root, jnp.asarray(10 / root), memory)


def _sweep_steps(mdp: AbstractMDP, size: int, rounds: int) -> tuple[Array, float]:
    return 0.3 * size * (1 - mdp.discount) ** 2 / rounds**0.5, 30 / rounds**0.5


def _theorem_3_steps(mdp: AbstractMDP, bases: Bases, rounds: int) -> tuple[Array, Array]:
    step = (1 - mdp.discount) / jnp.sqrt(rounds * (bases.bound**2 + bases.columns))
    return step * bases.bound**2 / bases.size, step


def learn(
    mdp: AbstractMDP,
    *,
    samples: int,
    key: PRNGKeyArray | int = 0,
    preset: str = "sweeps",
    bases: Bases | None = None,
    runs: int | None = None,
) -> Learned:
    """A policy from at most `samples` transitions, each drawn at a pair that the method picks.

    Args:
        mdp: Tables or a simulator. Of tables it reads the range of rewards and the law of the
            first state; the rest serves only to draw samples and for the certificate.
        samples: The budget.
        key: The seed.
        preset: "sweeps" samples every pair in each round, with optimistic steps. "pairs" draws two
            samples a round, with a running baseline. Both average the second half of the run.
            "paper" is Algorithm 1 as published: only it has a proof, and it is far slower.
        bases: Learn their weights (Theorem 3), with "sweeps" or "paper".
        runs: If given, this many independent runs, on a leading axis.
    """
    check_choice("preset", preset, PRESETS)
    if preset == "pairs" and bases is not None:
        raise ValueError('With `bases`, `preset` must be "sweeps" or "paper".')
    problem = Reduction(mdp, "sweeps" if preset == "sweeps" else "pairs", bases=bases)
    gradients, paper = problem.gradients, preset == "paper"
    if isinstance(gradients, Pairs) and bases is None:
        rounds = rounds_of(samples, gradients.samples)
        steps, ends = pair_steps(mdp, rounds, paper=paper), stage_ends(rounds)
        means = over_runs(
            lambda keys: play_pairs(gradients, steps, jnp.asarray(ends), not paper, keys), key, runs
        )
        return learned_from(mdp, problem.coordinates, means, None, ends, gradients.samples)
    rounds = rounds_of(samples, gradients.samples, MOST_ROUNDS)
    if bases is not None and paper:
        learners = [ConstantStep(step) for step in _theorem_3_steps(mdp, bases, rounds)]
    else:
        size = mdp.states if bases is None else bases.size
        learners = [
            ConstantStep(jnp.asarray(step), True) for step in _sweep_steps(mdp, size, rounds)
        ]
    return play_reduction(mdp, problem, learners, rounds, tail=not paper, key=key, runs=runs)
