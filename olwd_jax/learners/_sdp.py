"""Gradient descent on the stationary covariance of a noisy linear plant."""

from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.linalg import block_diag, solve_triangular
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from ..game import (
    AbstractLearner,
    AbstractLinearProblem,
    AbstractProblem,
    Distribution,
    Feedback,
    Guarantee,
    Policy,
    as_linear,
)
from ..numerics import (
    Spectrahedron,
    compiled,
    nonzero,
    norm,
    on_host,
    replace,
    solve_lyapunov,
    square_root,
)
from ..spaces import CostPairs, Finite
from ._tuned import as_learning_rate

Joint = Float[Array, "state+input state+input"]


class Frame(eqx.Module):
    """Coordinates for `(x, u)` in which the Riccati gain's stationary covariance is `diag(I, 0)`.

    A unit of the input's departure from that gain costs as much as a unit of the state does.
    """

    problem: AbstractLinearProblem
    from_unit: Joint
    state_to_unit: Float[Array, "state state"]
    noise: Float[Array, "state state"]

    @classmethod
    def of(cls, problem: AbstractLinearProblem) -> Self:
        W, riccati, (d, k) = problem.noise_covariance, problem.riccati, problem.B.shape
        root = square_root(solve_lyapunov(problem.A + problem.B @ riccati.gain, W))
        cost = nonzero(jnp.sum(riccati.cost_to_go * W)) / d
        push = jnp.sqrt(cost) * jnp.linalg.inv(square_root(riccati.input_cost)).T
        from_unit = jnp.block([[root, jnp.zeros((d, k))], [riccati.gain @ root, push]])
        to_unit = solve_triangular(root, jnp.eye(d), lower=True)
        return cls(problem, from_unit, to_unit, to_unit @ W @ to_unit.T)

    @property
    def least_noise(self) -> Float[Array, ""]:
        """The $\\tau$ of `SDP`."""
        return jnp.linalg.eigvalsh(self.noise)[0]

    def cost(self, Q: Array, R: Array) -> Joint:
        cost = self.from_unit.T @ block_diag(Q, R) @ self.from_unit
        return (cost + cost.T) / 2

    def steepest(self) -> Float[Array, ""]:
        """A bound on the trace, and so the norm, of `cost` over the move space; 0 if none."""
        if not isinstance(self.problem.moves, CostPairs):
            return jnp.zeros(())
        spread, d = self.from_unit @ self.from_unit.T, len(self.noise)
        return self.problem.moves.most(spread[:d, :d], spread[d:, d:])

    def size(self, gain: Array) -> Float[Array, ""]:
        """The trace of a gain's stationary covariance; infinite if it is unstable."""
        problem, d = self.problem, len(self.noise)
        lift = jnp.linalg.solve(self.from_unit, jnp.vstack([jnp.eye(d), gain]))
        X = solve_lyapunov(problem.A + problem.B @ gain, problem.noise_covariance)
        return jnp.where(jnp.isfinite(X).all(), jnp.trace(lift @ X @ lift.T), jnp.inf)


class Relaxation(eqx.Module):
    frame: Frame
    feasible: Spectrahedron
    covariance: Joint
    multipliers: Float[Array, " constraint"]
    stride: Float[Array, ""]
    steepest: Float[Array, ""]


class SDP(AbstractLearner):
    r"""The online LQ controller of Cohen, Hassidim, Koren, Lazic, Mansour and Talwar (2018).

    It keeps a joint covariance $\Sigma \succeq 0$ of state and input that is stationary,
    $\Sigma_{xx} = [A\ B] \Sigma [A\ B]^T + W$, and in which the loss is linear. It steps
    $\Sigma \leftarrow \mathrm{Proj}(\Sigma - s\,\mathrm{diag}(Q, R) / G)$ and plays the gain
    $K = \Sigma_{ux} \Sigma_{xx}^{-1}$ of `u = K x`, which may lie outside the comparator's class.
    The paper also adds noise to the input, which can only raise the loss and is left out.

    All this is in a `Frame`, where $W \succeq \tau I$. $G$ is the largest norm of the costs, in the
    move space or so far, and $s$ is `learning_rate` times $4\sqrt{\tau / T}$, but at most $\tau/2$.
    The true covariance then never exceeds $\Sigma / (1 - s/\tau)$. So no bound on the trace of
    $\Sigma$ is needed, and there is none that could shut the best gain out.
    """

    reads: ClassVar[frozenset[str]] = frozenset({"move"})
    learning_rate: Float[Array, ""]

    def __init__(self, learning_rate: ArrayLike = 1.0) -> None:
        self.learning_rate = as_learning_rate(learning_rate)

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        problem = as_linear(problem, "SDP")
        if (need := _unmet_need(problem)) is not None:
            raise ValueError(f"SDP needs {need}.")
        return problem

    def _stride(self, frame: Frame, horizon: int) -> Float[Array, ""]:
        tau = frame.least_noise
        return jnp.minimum(4 * self.learning_rate * jnp.sqrt(tau / horizon), tau / 2)

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Relaxation:
        problem = as_linear(problem, "SDP")
        frame, (d, k) = Frame.of(problem), problem.B.shape
        plant = frame.state_to_unit @ jnp.hstack([problem.A, problem.B]) @ frame.from_unit
        feasible = Spectrahedron.stationary(plant, frame.noise)
        start, guess = block_diag(jnp.eye(d), jnp.zeros((k, k))), jnp.zeros_like(feasible.levels)
        stride = self._stride(frame, horizon)
        return Relaxation(frame, feasible, start, guess, stride, frame.steepest())

    def act(self, carry: Relaxation, key: PRNGKeyArray | None = None) -> Policy:
        frame, S, d = carry.frame, carry.covariance, len(carry.frame.noise)
        gain = frame.from_unit[d:, d:] @ jnp.linalg.solve(S[:d, :d], S[:d, d:]).T
        return frame.problem.as_policy(frame.problem.riccati.gain + gain @ frame.state_to_unit)

    def distribution(self, carry: Relaxation) -> Distribution:
        return Distribution.at(self.act(carry))

    def update(self, carry: Relaxation, feedback: Feedback) -> Relaxation:
        cost = carry.frame.cost(*carry.frame.problem.costs(feedback.move))
        steepest = jnp.maximum(carry.steepest, norm(cost))
        target = carry.covariance - carry.stride * (cost / nonzero(steepest))
        covariance, multipliers = carry.feasible.project(target, carry.multipliers)
        return replace(carry, covariance=covariance, multipliers=multipliers, steepest=steepest)

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        """For a start at 0 and moves in `CostPairs`, with a positive floor or a finite class.

        Stable gains have covariances of any size. A floor makes the large ones costly.
        """
        if not isinstance(problem, AbstractLinearProblem) or _unmet_need(problem) is not None:
            return None
        moves, gains = problem.moves, problem.policies
        plain = problem.starts_at_rest and isinstance(problem.initial_state, jax.Array)
        if not plain or not isinstance(moves, CostPairs):
            return None
        floor = on_host(moves.floor)
        if not isinstance(gains, Finite) and (floor is None or floor.min() == 0):
            return None
        return Guarantee(_bound(self, problem, horizon), adaptive=True, expected=False)


@compiled
def _least_noise(problem: AbstractLinearProblem) -> Float[Array, ""]:
    return Frame.of(problem).least_noise


def _unmet_need(problem: AbstractLinearProblem) -> str | None:
    if problem.setpoint is not None:
        return "a problem without a `setpoint`, since it learns no offset"
    if not problem.noisy:
        return "noise on the state, as in OnlineLQR, and this problem has none"
    tau = on_host(_least_noise(problem))
    if tau is not None and not tau > 1000 * jnp.finfo(tau.dtype).eps:
        return f"a positive definite `noise`, and this one is singular as far as {tau.dtype} shows"
    return None


@compiled
def _bound(learner: SDP, problem: AbstractLinearProblem, T: int) -> Float[Array, ""]:
    """The proof is in docs/control.md, with these names."""
    frame, moves, d = Frame.of(problem), problem.moves, len(problem.A)
    assert isinstance(moves, CostPairs)
    s, tau, G = learner._stride(frame, T), frame.least_noise, frame.steepest()
    state, inputs = frame.from_unit[:d, :d], frame.from_unit[d:, :d]
    J = moves.most(state @ state.T, inputs @ inputs.T)
    if isinstance(problem.policies, Finite):
        nu = jax.vmap(frame.size)(problem.as_policy(problem.policies.points, ("policy",))).max()
    else:
        floor = frame.cost(moves.floor[0] * jnp.eye(d), moves.floor[1] * jnp.eye(len(inputs)))
        N = J / jnp.linalg.eigvalsh(floor)[0]
        long = (N > 0) & (tau * T >= 4 * N)
        nu = jnp.where(long, 2 * N / (1 + jnp.sqrt(jnp.abs(1 - 4 * N / (tau * T)))), jnp.inf)
    descent = s * G * T / 2
    rival = jnp.minimum(G * (nu**2 + d) / (2 * s) + G * nu**2 / tau, J * T)
    return rival + descent + s / (tau - s) * (J * T + descent)
