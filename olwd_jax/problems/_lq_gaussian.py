"""The exact lift of a noisy linear problem: a mean and a covariance."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from ..game import AbstractLinearProblem, AbstractProblem, LQMove
from ..numerics import product
from ._lq_features import Features


class Gaussian(AbstractProblem):
    """The state is the pair (the problem's state without noise, the covariance of the features)."""

    problem: AbstractLinearProblem
    features: Features
    added: Float[Array, "feature feature"]

    def __init__(self, problem: AbstractLinearProblem, features: Features, noise: Array) -> None:
        self.problem, self.features = problem, features
        self.added = features.inlet @ noise @ features.inlet.T
        self.initial_state = problem.initial_state, jnp.zeros_like(self.added)
        self.policies, self.moves = problem.policies, problem.moves
        self.blank_move, self.constants = problem.blank_move, problem.constants

    @property
    def forgets_after(self) -> int | None:
        return self.problem.forgets_after

    def step(self, policy: PyTree, state: PyTree, move: LQMove, noise: PyTree = None) -> PyTree:
        closed = self.features.closed_loop(policy)
        return self.problem.step(policy, state[0], move), product(
            closed, state[1], closed.T
        ) + self.added

    def loss(self, policy: PyTree, state: PyTree, move: LQMove) -> Float[Array, ""]:
        scatter = self.features.cost(policy, state[1], *self.problem.costs(move))
        return self.problem.loss(policy, state[0], move) + scatter
