"""The optimal strategies of a finite game, as players."""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from ...game import (
    AbstractAdversary,
    AbstractLearner,
    AbstractProblem,
    Distribution,
    Feedback,
    Guarantee,
    Move,
    Observation,
    Policy,
)
from ...numerics import as_floats, take
from ...spaces import AbstractSpace, Finite
from ._tables import Tables

_ROUNDING = 1e-14


class Plan(NamedTuple):
    """One side's strategy, as a list with an entry for each round."""

    laws: list[np.ndarray]
    """`[node, choice]`."""
    children: list[np.ndarray]
    """`[node, policy, move]`, into the next round's nodes. One policy stands for all."""


class Solution(NamedTuple):
    """What the adversary's plan secures, what the learner's concedes, and the plans."""

    lower: float
    upper: float
    learner: Plan
    adversary: Plan

    def tidied(self, tables: Tables, horizon: int) -> "Solution":
        """With 0 for a value that is only rounding."""
        noise = _ROUNDING * horizon * np.abs(tables.losses).max()
        lower, upper = (0.0 if abs(value) <= noise else value for value in self[:2])
        return self._replace(lower=lower, upper=upper)


def _points(space: AbstractSpace | None) -> PyTree:
    assert isinstance(space, Finite)
    return space.points


def _index(space: AbstractSpace | None, point: PyTree) -> Int[Array, ""]:
    """The position of the nearest member."""
    flat = jax.vmap(lambda member: ravel_pytree(as_floats(member))[0])(_points(space))
    return jnp.argmin(jnp.abs(flat - ravel_pytree(as_floats(point))[0]).sum(axis=1))


class Automaton(eqx.Module):
    """A plan with its rounds joined, and the game that it was made for."""

    problem: AbstractProblem
    laws: Float[Array, "node choice"]
    children: Int[Array, "node policy move"]
    horizon: int = eqx.field(static=True)

    def __init__(self, problem: AbstractProblem, plan: Plan) -> None:
        ends = np.cumsum([len(law) for law in plan.laws])
        children = [level + end for level, end in zip(plan.children, ends, strict=True)]
        children[-1] = 0 * children[-1]
        self.problem, self.horizon = problem, len(plan.laws)
        self.laws = as_floats(np.concatenate(plan.laws))
        self.children = jnp.asarray(np.concatenate(children).astype(np.int32))

    @property
    def follows_policies(self) -> bool:
        return self.children.shape[1] > 1

    def root(self, horizon: int) -> Int[Array, ""]:
        if horizon != self.horizon:
            raise ValueError(
                f"This strategy is optimal for {self.horizon} rounds, and `horizon` is {horizon}."
            )
        return jnp.zeros((), jnp.int32)

    def draw(self, space: AbstractSpace | None, node: Array, key: PRNGKeyArray) -> PyTree:
        return take(_points(space), jax.random.categorical(key, jnp.log(self.laws[node])))

    def child(self, node: Array, policy: Policy, move: Move) -> Int[Array, ""]:
        row = _index(self.problem.policies, policy) if self.follows_policies else 0
        return self.children[node, row, _index(self.problem.moves, move)]


class OptimalLearner(AbstractLearner):
    """Concedes at most the minimax value. A move outside the game counts as the nearest one."""

    reads: ClassVar[frozenset[str]] = frozenset({"move"})
    automaton: Automaton
    bound: Guarantee

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Array:
        return self.automaton.root(horizon)

    def act(self, carry: Array, key: PRNGKeyArray) -> Policy:
        return self.automaton.draw(self.automaton.problem.policies, carry, key)

    def update(self, carry: Array, feedback: Feedback) -> Array:
        return self.automaton.child(carry, feedback.policy, feedback.move)

    def distribution(self, carry: Array) -> Distribution:
        return Distribution(_points(self.automaton.problem.policies), self.automaton.laws[carry])

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        same = horizon == self.automaton.horizon and eqx.tree_equal(problem, self.automaton.problem)
        return self.bound if same else None


class AbstractOptimalAdversary(AbstractAdversary):
    """Secures at least the minimax value."""

    automaton: Automaton

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Array:
        return self.automaton.root(horizon)

    def act(self, carry: Array, key: PRNGKeyArray) -> Move:
        return self.automaton.draw(self.automaton.problem.moves, carry, key)

    def update(self, carry: Array, observation: Observation) -> Array:
        return self.automaton.child(carry, observation.policy, observation.move)

    def law(self, carry: Array) -> tuple[Move, Float[Array, " move"]]:
        """This round's possible moves and their probabilities, for the dual game."""
        return _points(self.automaton.problem.moves), self.automaton.laws[carry]


class OptimalObliviousAdversary(AbstractOptimalAdversary):
    """Follows only its own moves."""


class OptimalAdaptiveAdversary(AbstractOptimalAdversary):
    """Follows the learner's policies too."""

    reads: ClassVar[frozenset[str]] = frozenset({"policy"})


def players(
    problem: AbstractProblem, solution: Solution, *, adaptive: bool
) -> tuple[OptimalLearner, AbstractOptimalAdversary]:
    """The two sides of a game that was solved against `adaptive` adversaries or oblivious ones."""
    bound = Guarantee(as_floats(solution.upper), adaptive, True)
    adversary = Automaton(problem, solution.adversary)
    kind = OptimalAdaptiveAdversary if adversary.follows_policies else OptimalObliviousAdversary
    return OptimalLearner(Automaton(problem, solution.learner), bound), kind(adversary)
