"""The mean or a tail average of a fixed policy's total loss, with its gradient."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractProblem,
    Game,
    Move,
    Policy,
    check_kind,
    draw_moves,
    play_runs,
    read_policies,
    run_keys,
    set_up,
)
from ..learners import Fixed
from ..numerics import (
    as_count,
    as_key,
    check_finite,
    compiled,
    even_size,
    keys_at,
    leading_size,
    on_host,
    overflow_as_inf,
    pairwise_sum,
    replace,
    take,
    tree_size,
)
from ._rollouts import Rollouts, Totals, Weigh, by_autodiff
from ._unconstrained import arrays_only

# Rollouts that a CPU plays together, and the most numbers that a gradient keeps unless told to.
_WIDTH = 256
_MOST_KEPT = 1 << 24


def check_tail(tail: float) -> float:
    """The share of the rollouts that is averaged."""
    if isinstance(tail, bool) or not isinstance(tail, int | float) or not 0 < tail <= 1:
        raise ValueError(f"`tail` must be a share above 0 and at most 1, got {tail!r}.")
    return float(tail)


def tail_weights(totals: Totals, tail: float) -> Totals:
    """The weights that average the highest `tail` of the totals. One may be counted in part."""
    if tail == 1:
        return jnp.full_like(totals, 1 / len(totals))
    rank, count = jnp.argsort(jnp.argsort(-totals)), tail * len(totals)
    return jnp.clip(count - rank, 0, 1).astype(totals.dtype) / count


def tail_average(totals: Totals, tail: float) -> tuple[Array, Array]:
    r"""The average and its standard error, which is that of the mean of $(X - q)_+ /$ `tail`.

    Here $q$ is the quantile at which the tail begins (Rockafellar and Uryasev's form of CVaR).
    """
    weights = tail_weights(totals, tail)
    value = overflow_as_inf(jnp.sum(weights * jnp.where(weights > 0, totals, 0)))
    excess = jnp.maximum(totals - jnp.where(weights > 0, totals, jnp.inf).min(), 0)
    peak = jnp.maximum(excess.max(), jnp.finfo(excess.dtype).tiny)  # So no square overflows.
    spread = peak * jnp.std(excess / peak) / tail
    return value, spread / max(1, len(totals) - 1) ** 0.5


class Risk(eqx.Module):
    """Rollout `i` of a key is run `i` of `play` with that key."""

    problem: AbstractProblem
    source: AbstractAdversary | Move
    """An adversary, or the moves of each rollout."""
    horizon: int = eqx.field(static=True)
    count: int = eqx.field(static=True)
    tail: float = eqx.field(static=True, default=1.0)
    checkpoint: bool | None = eqx.field(static=True, default=None)
    truncate: int | None = eqx.field(static=True, default=None)
    offsets: Totals | None = None
    """What to subtract from each total."""

    @classmethod
    def against(
        cls,
        problem: AbstractProblem,
        adversary: AbstractAdversary,
        horizon: int,
        count: int,
        tail: float,
        checkpoint: bool | None,
        truncate: int | None,
    ) -> Self:
        """From a user's arguments."""
        horizon = set_up(problem, Fixed(problem.policies.centre), adversary, horizon).horizon
        draw_moves(problem, adversary, horizon, run_keys(0, 1))
        if adversary.reads and (checkpoint or truncate is not None):
            raise ValueError("`checkpoint` and `truncate` need an oblivious adversary.")
        truncate = None if truncate is None else as_count("truncate", truncate)
        risk = cls(problem, adversary, horizon, 1, check_tail(tail), checkpoint, truncate)
        return risk.on(as_count("rollouts", count))

    @property
    def random(self) -> bool:
        """Whether an adversary's rollouts may differ."""
        drawn = isinstance(self.source, AbstractAdversary)
        return drawn and (self.problem.noisy or self.source.random)

    def on(self, count: int) -> Self:
        """The same on this many rollouts, if they differ."""
        return replace(self, count=count) if self.random else self

    @property
    def _adaptive(self) -> bool:
        return isinstance(self.source, AbstractAdversary) and bool(self.source.reads)

    def _played(self, policy: Policy, key: PRNGKeyArray, stop: Array) -> Totals:
        game = Game(self.problem, Fixed(policy), self.source, self.horizon)
        losses = play_runs(game, run_keys(key, self.count), None, full=False).losses
        return pairwise_sum(jnp.where(jnp.arange(self.horizon) < stop, losses, 0).T)

    def _rollouts(self, policy: Policy, key: PRNGKeyArray, stop: Array, index: Array) -> Rollouts:
        runs = keys_at(key, index), self.horizon, stop, self.truncate, index[0]
        return Rollouts(self.problem, self.source, policy, *runs)

    def _chunks(self) -> tuple[Int[Array, "chunk lane"], Array, Array]:
        """The rollouts of each chunk, which of them no earlier chunk has, and where those are."""
        size = even_size(self.count, _WIDTH if jax.default_backend() == "cpu" else self.count)
        starts = jnp.arange(0, self.count, size)[:, None]
        index = jnp.minimum(starts, self.count - size) + jnp.arange(size)
        every = jnp.arange(self.count)
        return index, index >= starts, every + (every >= starts[-1]) * (-self.count % size)

    def _net(self, totals: Totals) -> Totals:
        return totals if self.offsets is None else totals - self.offsets

    def totals(self, policy: Policy, key: PRNGKeyArray, stop: Array) -> Totals:
        """Each rollout's loss over the rounds before `stop`."""
        if self._adaptive:
            return self._played(policy, key, stop)
        index, _, order = self._chunks()
        totals = jax.lax.map(lambda at: self._rollouts(policy, key, stop, at).totals(policy), index)
        return self._net(totals.ravel()[order])

    def slope(self, policy: Policy, key: PRNGKeyArray, stop: Array) -> tuple[Totals, Policy]:
        """The same, and the gradient of their average in the policy's floats."""

        def by_rank(totals: Totals) -> Totals:
            return tail_weights(self._net(totals), self.tail)

        def pull_back(index: Array, weigh: Weigh) -> tuple[Totals, Policy]:
            numbers = tree_size((self.problem.initial_state, policy)) * len(index) * self.horizon
            checkpoint = numbers > _MOST_KEPT if self.checkpoint is None else self.checkpoint
            return self._rollouts(policy, key, stop, index).pull_back(weigh, checkpoint)

        if self._adaptive:
            return by_autodiff(lambda own: self._played(own, key, stop), policy, by_rank)
        if self.tail < 1:  # A weight depends on all the totals, so there is one chunk.
            totals, gradient = pull_back(jnp.arange(self.count), by_rank)
            return self._net(totals), gradient
        index, new, order = self._chunks()
        totals, slopes = jax.lax.map(
            lambda at: pull_back(at[0], lambda totals: at[1].astype(totals.dtype) / self.count),
            (index, new),
        )
        return self._net(totals.ravel()[order]), jax.tree.map(lambda x: x.sum(axis=0), slopes)


@compiled
def _value_and_gradient(risk: Risk, policy: Policy, key: PRNGKeyArray) -> tuple[Array, Policy]:
    totals, gradient = risk.slope(policy, key, jnp.asarray(risk.horizon))
    return tail_average(totals, risk.tail)[0], gradient


def value_and_gradient(
    problem: AbstractProblem,
    policy: PyTree,
    adversary: AbstractAdversary | PyTree,
    *,
    horizon: int | None = None,
    key: PRNGKeyArray | int = 0,
    rollouts: int = 64,
    tail: float = 1.0,
    checkpoint: bool | None = None,
    truncate: int | None = None,
) -> tuple[Float[Array, ""], Policy]:
    """A fixed policy's mean total loss over rollouts, and its gradient in the policy.

    In place of an `adversary`, moves with the leading axes `[rollout, round]` may be given, which
    set `rollouts` and `horizon`. The other arguments are those of `search_policy`.
    """
    check_kind("problem", problem, AbstractProblem)
    policy, axes = read_policies(problem, arrays_only(policy), ()), ("rollout", "round")
    if isinstance(adversary, AbstractAdversary):
        length = as_count("horizon", horizon)
        risk = Risk.against(problem, adversary, length, rollouts, tail, checkpoint, truncate)
        return _value_and_gradient(risk, policy, as_key(key))
    moves = problem.as_move(adversary, axes)
    count = as_count("rollouts", leading_size(moves, "moves"))
    length = as_count("horizon", leading_size(jax.eval_shape(lambda z: take(z, 0), moves), "moves"))
    if horizon not in (None, length):
        raise ValueError(f"`horizon` is {horizon}, but the moves have {length} rounds.")
    problem.check_moves(moves, axes)
    truncate = None if truncate is None else as_count("truncate", truncate)
    risk = Risk(problem, moves, length, count, check_tail(tail), checkpoint, truncate)
    value, gradient = _value_and_gradient(risk, policy, as_key(key))
    if (known := on_host(value)) is not None and not jnp.isfinite(known):
        check_finite("moves", moves, axes)  # Only now, since it takes a tenth of the time.
    return value, gradient
