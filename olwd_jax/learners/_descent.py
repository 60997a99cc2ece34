r"""What the gradient learners share: the step, its tuning and its guarantee.

They work in the chart's displacement, which has no units. If the problem's stationary loss is
convex with known constants, the step is the one that minimises the guarantee. Otherwise it is
$\sqrt{A / \sum_s V_s}$, where $A$ is the range of the regulariser and $V_s$ is $\|g_s\|^2 / 2$,
or an eighth of the squared range of $g_s$ under entropy.
"""

import math
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree

from ..game import AbstractProblem, Feedback, Guarantee, Policy
from ..numerics import nonzero, norm
from ..spaces import AbstractSpace, Finite, Simplex
from ._gradients import Source, Vector, check_gradient, is_stationary, reads_of, start_source
from ._tuned import AbstractDeterministic, AbstractTuned, as_learning_rate, stretches

# On an unbounded class, a displacement of 1 about doubles the centre's loss.
_UNBOUNDED_REACH = 0.25


def check_continuous(problem: AbstractProblem, who: str) -> AbstractProblem:
    """`problem`, unless its class has no gradients."""
    if isinstance(problem.policies, Finite):
        raise TypeError(
            f"{who} needs a continuous class of policies, got a finite one. Try Hedge or LazyHedge."
        )
    return problem


def first_policy(problem: AbstractProblem) -> Policy:
    """The centre or, since that is a saddle of many non-convex problems, a point beside it."""
    space, known = problem.policies, problem.constants
    if known.convex or known.stationary_convex or not space.bounded:
        return space.centre
    away = space.sample(jax.random.key(0))
    return jax.tree.map(lambda centre, away: centre + (away - centre) / 100, space.centre, away)


def finite_part(gradient: Vector) -> Vector:
    """0 in place of a gradient that has overflowed."""
    return jnp.where(jnp.isfinite(gradient).all(), gradient, 0)


class Descent(eqx.Module):
    space: AbstractSpace
    source: Source
    leash: PyTree
    policy: Policy
    origin: Vector | None
    """Where a lazy learner began."""
    pushes: Vector | None
    """The sum of its gradients."""
    hint: Vector | None
    """An optimistic learner's last gradient."""
    step: Float[Array, ""]
    size: Float[Array, ""] | None
    """If the step adapts, it is divided by this norm of the gradients so far."""
    losses: Float[Array, ""]


class AbstractDescent(AbstractTuned, AbstractDeterministic):
    """A gradient learner."""

    gradient: str
    adaptive: bool
    optimistic: bool
    buffer: int | None

    lazy: ClassVar[bool] = False
    entropic: ClassVar[bool] = False

    def __init__(
        self, learning_rate: ArrayLike = 1.0, *, gradient: str = "auto", adaptive: bool = False
    ) -> None:
        """Set the learner up.

        Args:
            learning_rate: A factor on the default step.
            gradient: "stationary" is that of the stationary loss, "sensitivity" that of the
                round's loss through the past states, and "held" that of the round's loss alone.
                "auto" is the first if that loss is declared convex, and otherwise the second.
            adaptive: Size the step from the gradients so far even if the constants are known.
                That is often quicker, and has no guarantee.
        """
        self.learning_rate, self.gradient = (
            as_learning_rate(learning_rate),
            check_gradient(gradient),
        )
        self.adaptive, self.optimistic, self.buffer, self.hold = bool(adaptive), False, None, 1

    @property
    def reads(self) -> frozenset[str]:
        return reads_of(self.gradient)

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        return check_continuous(problem, type(self).__name__)

    def _on_entropy(self, space: AbstractSpace) -> bool:
        return self.entropic and isinstance(space, Simplex)

    def _span(self, space: AbstractSpace) -> float:
        """The range of the regulariser."""
        if isinstance(space, Simplex) and self.entropic:
            return space.rows * math.log(max(2, space.n))
        return (space.reach[0] if space.bounded else _UNBOUNDED_REACH) ** 2 / 2

    def _tuned(self, problem: AbstractProblem, horizon: int) -> tuple[Array, Array] | None:
        """The fixed step and the bound on the regret that it gives, if the constants allow."""
        space, known = problem.policies, problem.constants
        if self.adaptive or not (known.stationary_convex and space.bounded):
            return None
        if known.lipschitz is None or known.mixing is None or known.movement is None:
            return None
        if not is_stationary(self.gradient, problem):
            return None
        scale = space.reach[1]
        size = known.lipschitz * scale / 2**0.5
        if isinstance(space, Simplex) and self.entropic:
            size = size / 2**0.5
            if known.gradient_range is not None:
                size = jnp.minimum(size, known.gradient_range * (space.rows / 8) ** 0.5)
        # For each round and unit of step: the stationary regret, and the cost of moving.
        lag = self.hold * size**2 * (4 if self.optimistic else 1)
        drag = known.movement * scale * size * 2**0.5 * (3 if self.optimistic else 1)
        span = self._span(space)
        step = self.learning_rate * jnp.sqrt(
            span / horizon / nonzero(lag + drag * (self.hold == 1))
        )
        switching = known.mixing * (stretches(horizon, self.hold) - 1)
        moving = jnp.minimum(step * horizon * drag, switching)
        return step, span / nonzero(step) + step * horizon * lag + moving + 2 * known.mixing

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        tuned = self._tuned(self.widen(problem), horizon)
        return None if tuned is None else Guarantee(tuned[1], True, False, jnp.zeros(()))

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Descent:
        space = problem.policies
        policy = first_policy(problem)
        tuned = self._tuned(problem, horizon)
        origin = space.chart().displacement(policy)
        nothing, lazy = jnp.zeros_like(origin), self.lazy or self._on_entropy(space)
        return Descent(
            space,
            start_source(self.gradient, problem, len(origin), self.buffer, key),
            space.leash(),
            space.centre if self._on_entropy(space) else policy,
            origin=origin if lazy else None,
            pushes=nothing if lazy else None,
            hint=nothing if self.optimistic else None,
            step=self.learning_rate * (self._span(space) / self.hold) ** 0.5
            if not tuned
            else tuned[0],
            size=None if tuned else jnp.zeros(()),
            losses=jnp.zeros(()),
        )

    def update(self, carry: Descent, feedback: Feedback) -> Descent:
        space, chart = carry.space, carry.space.chart()
        source, loss, gradient = carry.source.observe(feedback, chart.displaced)
        losses, gradient = carry.losses + loss, finite_part(gradient)
        surprise = gradient if carry.hint is None else gradient - carry.hint
        push = gradient if carry.hint is None else gradient + surprise
        units = space.units(losses / (feedback.round + 1))
        size, step = carry.size, carry.step
        if size is not None:
            if isinstance(space, Simplex) and self.entropic:
                latest = norm(jnp.ptp(surprise.reshape(space.shape), axis=-1)) / 8**0.5
            else:
                latest = norm(surprise if units is None else units * surprise) / 2**0.5
            size = jnp.hypot(size, latest)
            step = carry.step / nonzero(size)
        step = step if units is None else step * units**2

        pushes = None if carry.pushes is None else carry.pushes + push
        if pushes is None or carry.origin is None:
            target = chart.displaced(chart.displacement(carry.policy) - step * push)
        else:
            target = chart.displaced(carry.origin - step * pushes)
        leash, policy = space.approach(carry.leash, carry.policy, target, feedback.round)
        if isinstance(space, Simplex) and self.entropic and pushes is not None:
            # Only differences within a row count, and without the rest the sums keep their digits.
            rows = pushes.reshape(space.shape)
            rows = rows - rows.min(axis=-1, keepdims=True)
            pushes, policy = rows.ravel(), jax.nn.softmax(-step * rows)
        hint = None if carry.hint is None else gradient
        return Descent(
            space, source, leash, policy, carry.origin, pushes, hint, carry.step, size, losses
        )
