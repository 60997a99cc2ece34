"""The dual game of Proposition 1, in which the adversary shows its law before the learner acts."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray, PyTree

from ...adversaries import Replay
from ...game import (
    AbstractAdversary,
    AbstractProblem,
    Move,
    Observation,
    Policy,
    State,
    advance,
    check_kind,
    first_state,
    run_keys,
)
from ...numerics import (
    Stream,
    as_count,
    as_key,
    as_number,
    check_positive,
    compiled,
    draw_index,
    in_chunks,
    on_host,
    pairwise_sum,
    replace,
    stream,
    take,
)
from ...oracle import find_comparator
from ...spaces import Finite
from .._derived import (
    AbstractDerived,
    Announced,
    Announcement,
    Stationary,
    is_sampled,
    move_space,
)
from .._quantities import CONFIDENCE, Kind, WorstCase
from .._structure import influence
from ._along import Stability, gaps_of
from ._sequences import Search, check_length, no_gap, over_draws, worst_case
from ._upper import most_instability

LONGEST_DUAL = 4096
"""Each round solves on a replay of all before it, so the cost is quadratic."""

_TOGETHER = 32
_PARTICLES = 64
_DRAWS = 8


class _Regularised(AbstractDerived):
    """A move is one of `problem` and a weight, which that round puts on the regulariser."""

    def __init__(self, problem: AbstractProblem) -> None:
        self._derive(problem)

    def step(self, policy: Policy, state: State, move: Move, noise: PyTree = None) -> State:
        return self.problem.step(policy, state, move[0], noise)

    def loss(self, policy: Policy, state: State, move: Move) -> Float[Array, ""]:
        offset = ravel_pytree(policy)[0] - ravel_pytree(self.policies.centre)[0]
        return self.problem.loss(policy, state, move[0]) + move[1] * jnp.sum(offset**2) / 2


class _Rules(eqx.Module):
    problem: AbstractProblem
    strength: Float[Array, ""]
    horizon: int = eqx.field(static=True)
    stationary: bool = eqx.field(static=True)
    samples: int = eqx.field(static=True)
    restarts: int = eqx.field(static=True)
    particles: int = eqx.field(static=True)

    def __check_init__(self) -> None:
        check_positive("strength", self.strength, zero=True)
        if isinstance(self.problem.policies, Finite) and on_host(self.strength):
            raise ValueError("`strength` must be 0 on a finite class, which has no regulariser.")
        if self.horizon > LONGEST_DUAL:
            raise ValueError(
                f"The dual game has at most {LONGEST_DUAL:,} rounds, got {self.horizon:,}."
            )

    def gaps(self, record: "_Record", keys: PRNGKeyArray) -> Float[Array, "run round"]:
        arena = self.problem.lift(self.particles)
        return gaps_of(self.problem, arena, record[:3], keys, self.stationary)


class _Record(NamedTuple):
    losses: Array
    policies: Policy
    moves: Move
    converged: Array


class DualGame(eqx.Module):
    """The result of `play_dual`. Every array has the run as its leading axis."""

    losses: Float[Array, "run round"]
    policies: Policy
    moves: Move
    """The ones that were drawn."""
    regret: Float[Array, " run"]
    stability: Stability
    converged: Bool[Array, " run"]
    """Every round's solve and the comparator's reached a local optimum."""


def _announce(
    rules: _Rules, adversary: AbstractAdversary, carry: PyTree, key: PRNGKeyArray
) -> Announcement:
    showing, drawing = jax.random.split(key)
    if hasattr(adversary, "law"):
        support, chances = adversary.law(carry)
    else:
        count = rules.samples if adversary.random else 1
        support = jax.vmap(lambda key: adversary.act(carry, key))(jax.random.split(showing, count))
        chances = jnp.full(count, 1 / count)
    support = rules.problem.as_move(support, ("move",))
    return Announcement(
        support, chances, take(support, draw_index(chances, jax.random.uniform(drawing)))
    )


def _one_run(rules: _Rules, adversary: AbstractAdversary, key: PRNGKeyArray) -> _Record:
    problem, horizon, arena = rules.problem, rules.horizon, rules.problem.lift(rules.particles)
    objective = _Regularised(Announced(Stationary(problem) if rules.stationary else problem))
    weights = rules.strength * (jnp.arange(horizon) == 0)
    start = adversary.init(problem, horizon, stream(key, Stream.ADVERSARY_START))
    start, fixed = eqx.partition(start, eqx.is_array_like)

    def one_round(carry: PyTree, round: Array) -> tuple[PyTree, _Record]:
        own, shown, policy, state = carry
        own = eqx.combine(own, fixed)
        law = _announce(
            rules, adversary, own, jax.random.fold_in(stream(key, Stream.ADVERSARY), round)
        )
        shown = jax.tree.map(lambda old, new: old.at[round].set(new), shown, law)
        # This round's draw only drives the step after it, so the objective cannot see it.
        best, _ = find_comparator(
            *(objective, (shown, weights), horizon, jax.random.key(0)),
            rounds=round + 1,
            start=policy,
            restarts=rules.restarts,
            particles=rules.particles,
        )
        noise = arena.noise(jax.random.fold_in(stream(key, Stream.NOISE), round))
        state, loss = advance(arena, best.policy, state, law.drawn, noise)
        seen = best.policy if "policy" in adversary.reads else None
        own = eqx.filter(
            adversary.update(own, Observation(round, law.drawn, seen)), eqx.is_array_like
        )
        return (own, shown, best.policy, state), _Record(
            loss, best.policy, law.drawn, best.converged
        )

    law = _announce(rules, adversary, eqx.combine(start, fixed), key)
    centre = problem.policies.centre
    shown = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (horizon, *leaf.shape)), law)
    carry = start, shown, centre, first_state(arena, centre, law.drawn)
    return jax.lax.scan(one_round, carry, jnp.arange(horizon))[1]


@compiled
def _against(
    rules: _Rules, adversary: AbstractAdversary, keys: PRNGKeyArray
) -> tuple[_Record, PyTree]:
    def one(key: PRNGKeyArray) -> tuple[_Record, PyTree]:
        record = _one_run(rules, adversary, key)
        return record, find_comparator(
            rules.problem, record.moves, rules.horizon, key, particles=rules.particles
        )

    return in_chunks(jax.vmap(one), keys, _TOGETHER, always=True)


@compiled
def _on_sequences(rules: _Rules, sequences: Move, keys: PRNGKeyArray) -> _Record:
    def one(run: tuple[Move, PRNGKeyArray]) -> _Record:
        return _one_run(rules, replace(Replay(()), moves=run[0]), run[1])

    return in_chunks(jax.vmap(one), (sequences, keys), _TOGETHER, always=True)


def play_dual(
    problem: AbstractProblem,
    adversary: AbstractAdversary,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    runs: int = 1,
    strength: ArrayLike = 0.0,
    stationary: bool = False,
    samples: int = 16,
    restarts: int = 4,
    particles: int = _PARTICLES,
) -> DualGame:
    r"""Play the RERM of equation 3, which needs the law $p_t$ of the move that it is about to meet.

    It is $\arg\min_\pi \sum_{s \le t} \mathbb{E}_{p_s} \ell^\Phi_s(\pi) + \lambda \Omega(\pi)$,
    with half the squared Euclidean distance from the class's centre as $\Omega$. On a finite class
    ties go to the first policy.

    Args:
        problem, horizon, key, runs: As for `play`.
        adversary: If it has a method `law(carry)`, that gives its moves and their probabilities.
            Any other shows `samples` of its own draws, and plays one of them at random.
        strength: $\lambda$, in units of the loss over squared units of the policy.
        stationary: Minimise stationary losses (equation 28), and take the gaps from those.
        restarts, particles: For each round's solve, as in `best_in_hindsight`.
    """
    check_kind("problem", problem, AbstractProblem)
    check_kind("adversary", adversary, AbstractAdversary)
    if "distribution" in adversary.reads:
        raise TypeError("In the dual game the adversary goes first, so it has no law to read.")
    rules = _Rules(
        *(problem, as_number("strength", strength), as_count("horizon", horizon), stationary),
        *map(as_count, ("samples", "restarts", "particles"), (samples, restarts, particles)),
    )
    keys = run_keys(key, runs)
    record, (best, rival) = _against(rules, adversary, keys)
    problem.check_moves(record.moves, ("run", "round"))
    kind = Kind.ESTIMATE if is_sampled(problem) else Kind.EXACT
    return DualGame(
        *record[:3],
        pairwise_sum((record.losses - rival).T),
        Stability(rules.gaps(record, keys), kind),
        record.converged.all(axis=1) & best.converged,
    )


def dual_stability(
    problem: AbstractProblem,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    strength: ArrayLike = 0.0,
    stationary: bool = False,
    generations: int = 7,
) -> WorstCase:
    r"""$\sum_t \beta_t$ of the RERM that `play_dual` runs: the first term of Theorem 1.

    `lower` is searched among laws that each sit on one move, and `upper` holds for every learner.
    """
    space, horizon = move_space(problem, "The dual stability"), as_count("horizon", horizon)
    rules = _Rules(problem, as_number("strength", strength), horizon, stationary, 1, 2, _PARTICLES)
    search, who = Search(16, as_count("generations", generations, least=0)), influence(problem)
    if not (who.state if stationary else who.learner):
        return no_gap(horizon)
    check_length(horizon)
    runs = _DRAWS if is_sampled(problem) else 1

    def gaps(sequences: Move, keys: PRNGKeyArray) -> Array:
        return rules.gaps(_on_sequences(rules, sequences, keys), keys)

    found = worst_case(
        *(over_draws(gaps, runs), space, horizon, as_key(key), search),
        upper=most_instability(problem, horizon, stationary),
        confidence=CONFIDENCE,
        note="",
    )
    # Elsewhere the oracle may have missed the policy that equation 3 names.
    return found if isinstance(problem.policies, Finite) else replace(found, kind=Kind.ESTIMATE)
