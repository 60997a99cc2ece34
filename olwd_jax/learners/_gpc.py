"""The gradient perturbation controller."""

from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from ..game import (
    AbstractLearner,
    AbstractLinearProblem,
    AbstractProblem,
    Distribution,
    Feedback,
    LQPolicy,
    as_linear,
)
from ..numerics import as_count, as_number, check_positive, definite, nonzero, solve_lyapunov

# Up to this many lags, each has an array of its own, which makes shifting them twice as quick.
_MOST_APART = 8


class Plant(eqx.Module):
    """What GPC and BPC know beforehand. The diagonals of the Riccati solution are their units."""

    problem: AbstractLinearProblem
    base: LQPolicy
    closed: Float[Array, "state state"]
    state_unit: Float[Array, " state"]
    input_unit: Float[Array, " input"]
    cost_weights: tuple[Array, Array]
    """Their inner product with a round's `(Q, R)` is 1 for the problem's own costs."""

    @classmethod
    def of(cls, problem: AbstractLinearProblem) -> Self:
        """For a problem with memory."""
        base, B, riccati = problem.riccati_policy, problem.B, problem.riccati
        assert isinstance(base, LQPolicy)
        closed, input_unit = problem.A + B @ base.K, jnp.diag(riccati.input_cost)
        state_unit = jnp.diag(definite(riccati.cost_to_go, 1e-6))
        kick = jnp.diag(1 / (len(input_unit) * input_unit))
        reach = solve_lyapunov(closed, B @ kick @ B.T)
        weights = reach, kick + base.K @ reach @ base.K.T
        return cls(problem, base, closed, state_unit, input_unit, weights)

    @property
    def ratio(self) -> Float[Array, "input state"]:
        """The square of the unit of each entry of a gain."""
        return self.state_unit / self.input_unit[:, None]

    def clip(self, M: Array) -> Array:
        """Keep `M` within ten times what the slowest constant disturbance calls for."""
        limit = 10 * jnp.sqrt(self.ratio) / (1 - self.problem.riccati.radius)
        return jnp.clip(M, -limit, limit)


class Term(eqx.Module):
    """One learnt part of the input: the disturbance feedback, or the change in the offset."""

    value: Array
    response: Any
    """The derivative in `value` of the state that holding it from the first round would give.
    For the feedback, a tuple of arrays that share the lags out."""
    curvature: Float[Array, ""]
    """The norm over rounds of the loss's curvature in `value`."""


class Perturbation(eqx.Module):
    plant: Plant
    feedback: Term
    shift: Term | None
    caused: Float[Array, " state"]
    """The part of the state that the learnt inputs have caused."""


class GPC(AbstractLearner):
    r"""The gradient perturbation controller of Agarwal, Bullins, Hazan, Kakade and Singh (2019).

    It plays $u_t = K x_t + \sum_{i=1}^H M_i w_{t-i}$ with the Riccati gain $K$, and moves $M$
    by projected gradient steps on the round's counterfactual loss, which is convex in $M$. With
    a setpoint it learns the offset too.

    The paper cuts the counterfactual state off after $H$ rounds, which is wrong for a slow plant
    and a short memory. Here a recursion gives it exactly. The step is `learning_rate` over the
    norm of the curvatures so far, so it falls as $1/\sqrt{t}$ and has no units.
    """

    reads: ClassVar[frozenset[str]] = frozenset({"move", "state"})
    memory: int
    learning_rate: Float[Array, ""]

    def __init__(self, memory: int = 5, learning_rate: ArrayLike = 1.0) -> None:
        self.memory = as_count("memory", memory)
        self.learning_rate = as_number("learning_rate", learning_rate)
        check_positive("learning_rate", self.learning_rate, zero=True)

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        return as_linear(problem, "GPC").with_memory(self.memory)

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Perturbation:
        plant, zero = Plant.of(as_linear(problem, "GPC")), jnp.zeros(())
        d, k = plant.problem.B.shape
        groups = self.memory if self.memory <= _MOST_APART else 1
        responses = (jnp.zeros((self.memory // groups, d, k, d)),) * groups
        feedback = Term(jnp.zeros((self.memory, k, d)), responses, zero)
        shift = None if plant.base.offset is None else Term(jnp.zeros(k), jnp.zeros((d, k)), zero)
        return Perturbation(plant, feedback, shift, jnp.zeros(d))

    def act(self, carry: Perturbation, key: PRNGKeyArray | None = None) -> LQPolicy:
        base = carry.plant.base
        offset = base.offset
        if carry.shift is not None and offset is not None:
            offset = offset + carry.shift.value
        return LQPolicy(base.K, offset, carry.feedback.value)

    def distribution(self, carry: Perturbation) -> Distribution:
        return Distribution.at(self.act(carry))

    def update(self, carry: Perturbation, feedback: Feedback) -> Perturbation:
        plant, M, shift, past = carry.plant, carry.feedback, carry.shift, feedback.state.history
        problem, K, closed = plant.problem, plant.base.K, plant.closed
        Q, R = problem.costs(feedback.move)

        # The state and the input had this round's policy been played throughout.
        learnt = jnp.einsum("hkd,hd->k", M.value, past)
        error = problem.error(feedback.state) - carry.caused
        for response, lags in zip(M.response, jnp.split(M.value, len(M.response)), strict=True):
            error += jnp.einsum("hakd,hkd->ha", response, lags).sum(0)
        if shift is not None:
            learnt, error = learnt + shift.value, error + shift.response @ shift.value
        u = K @ error + learnt + (0 if plant.base.offset is None else plant.base.offset)

        # Half the loss's gradient in each, the input's over its unit.
        by_input = R @ u
        by_state = Q @ error + K.T @ by_input
        scale = jnp.sum(Q * plant.cost_weights[0]) + jnp.sum(R * plant.cost_weights[1])
        energy = jnp.sum(plant.state_unit * feedback.next_state.history[0] ** 2)
        curvature = jnp.hypot(M.curvature, self.memory * scale * energy)
        gradient = jnp.concatenate([jnp.einsum("hakd,a->hkd", r, by_state) for r in M.response])
        gradient += by_input[:, None] * past[:, None]
        value = M.value - self.learning_rate / nonzero(curvature) * plant.ratio * gradient
        newest = jnp.tensordot(closed, M.response[0][0], 1) + problem.B[..., None] * past[0]
        pairs = zip((newest[None], *M.response[:-1]), M.response, strict=True)
        responses = tuple(jnp.concatenate([newer[-1:], own[:-1]]) for newer, own in pairs)
        M = Term(plant.clip(value), responses, curvature)

        if shift is not None:
            curvature = jnp.hypot(shift.curvature, 2 * len(K) * scale)
            gradient = (by_state @ shift.response + by_input) / plant.input_unit
            value = shift.value - self.learning_rate / nonzero(curvature) * gradient
            shift = Term(value, closed @ shift.response + problem.B, curvature)
        # Under a wrapper, the policy that was played may not be the one that this learner chose.
        added = problem.control(feedback.policy, feedback.state) - K @ problem.error(feedback.state)
        added -= 0 if plant.base.offset is None else plant.base.offset
        return Perturbation(plant, M, shift, closed @ carry.caused + problem.B @ added)
