"""The fixed policy whose worst case is the least, by turns of two searches."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray, PyTree

from ..adversaries import IID, Replay
from ..analysis import Regret, move_space, policy_regret
from ..game import AbstractProblem, Move, Policy, draw_moves, read_policies, run_keys, set_up
from ..learners import Fixed
from ..numerics import as_count, check_choice, compiled, take
from ..oracle import best_in_hindsight
from ._adversary import MEASURES, search_adversary
from ._common import Found, Keys, check_options
from ._policy import minimise_risk
from ._progress import Watcher, reporter
from ._regrets import summarise
from ._risk import Risk
from ._unconstrained import arrays_only

_PARTICLES = 64


class FoundRobust(Found):
    """The result of `search_robust`. `value` is a lower estimate of the policy's worst case.

    `history` has each turn's policy on the worst sequence that any turn found.
    """

    policy: Policy
    adversary: Replay
    """The worst sequence found for it."""
    regret: Regret
    """Of the fresh runs against that."""


@compiled
def _totals(risk: Risk, policy: Policy, key: PRNGKeyArray) -> Array:
    return risk.totals(policy, key, jnp.asarray(risk.horizon))


def search_robust(
    problem: AbstractProblem,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    measure: str = "loss",
    start: PyTree = None,
    turns: int = 8,
    optimiser: optax.GradientTransformation | None = None,
    method: str = "auto",
    steps: int = 150,
    restarts: int = 4,
    runs: int = 256,
    progress: Watcher = True,
) -> FoundRobust:
    """The fixed policy with the least worst case over sequences from `problem.moves`.

    In each turn, a policy is fitted to the worst of all sequences found so far, and then the worst
    sequence for that policy is searched. Fitting to the last sequence alone would go in circles.

    Args:
        problem, horizon, key, start, progress: As for `search_policy`.
        measure: The worst case of the total "loss", or of the policy "regret".
        turns: How many policies to fit.
        optimiser, method, steps, restarts, runs: For both searches.
    """
    check_options(optimiser, method, steps, restarts)
    check_choice("measure", measure, MEASURES)
    space, turns = move_space(problem, "A policy's worst case"), as_count("turns", turns)
    policy = None if start is None else read_policies(problem, arrays_only(start), ())
    keys, report, fair = Keys.of(key), reporter(progress, "robust", turns), IID(space.sample)
    horizon = set_up(problem, Fixed(problem.policies.centre), fair, horizon).horizon
    runs, lifted = as_count("runs", runs, least=2), problem.lift(_PARTICLES)
    options: dict[str, Any] = {
        "optimiser": optimiser,
        "method": method,
        "steps": steps,
        "restarts": restarts,
    }
    sequences, offsets, policies, failed = [], [], [], 0

    def add(moves: Move) -> Risk:
        """The worst of the sequences so far. Repeats fill the list, so all turns have one shape."""
        sequences.append(problem.as_move(moves, ("round",)))
        offsets.append(best_in_hindsight(problem, moves).value if measure == "regret" else 0.0)
        index = np.arange(turns + 1) % len(sequences)
        stacked = take(jax.tree.map(lambda *leaves: jnp.stack(leaves), *sequences), index)
        less = jnp.asarray(offsets, float)[index]
        return Risk(lifted, stacked, horizon, turns + 1, 1 / (turns + 1), offsets=less)

    risk = add(take(draw_moves(problem, fair, horizon, run_keys(keys.starting, 1)), 0))
    for turn, own in enumerate(run_keys(keys.stepping, turns)):
        fitting, attacking = jax.random.split(own)
        fitted = minimise_risk(
            risk, Keys.of(fitting), start=policy, runs=runs, progress=False, **options
        )
        policy = fitted.policy
        attack = search_adversary(
            problem,
            Fixed(policy),
            horizon=horizon,
            key=attacking,
            measure=measure,
            runs=runs,
            progress=False,
            **options,
        )
        assert isinstance(attack.adversary, Replay)
        risk, failed = add(attack.adversary.moves), failed + fitted.failed + attack.failed
        policies.append(policy)
        report(turn + 1, attack.value)

    table = np.array([_totals(risk, policy, keys.choosing) for policy in policies], float)
    best = int(table.max(axis=1).argmin())
    policy, worst = policies[best], Replay(sequences[table[best].argmax()])
    regret = policy_regret(
        problem, Fixed(policy), worst, horizon=horizon, key=keys.valuing, runs=attack.runs
    )
    value, error, _ = summarise(regret, measure, "of the robust policy")
    about = keys.valuing, attack.runs, fitted.method, table.max(axis=1, keepdims=True), failed
    return FoundRobust(value, error, *about, policy, worst, regret)
