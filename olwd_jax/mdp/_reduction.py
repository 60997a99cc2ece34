"""The reduction as a problem, and the adversary who makes its losses."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractProblem,
    AbstractSummary,
    Constants,
    Distribution,
    Observation,
    check_kind,
)
from ..numerics import check_choice, float_dtype, on_host, take
from ..oracle import Settled
from ..spaces import AbstractSpace, Product, Simplex
from ._bases import AbstractCoordinates, Bases, Entries
from ._gradients import AbstractGradients, Exact, Pair, Pairs, Queries, Sweeps
from ._mdp import MDP, AbstractMDP, check_single, check_tables

GRADIENTS = ("exact", "sweeps", "pairs")


class AbstractLinearLosses(AbstractProblem):
    """No state. A move is shaped like a policy, and the loss is their inner product."""

    def _set_up(self, policies: AbstractSpace) -> None:
        self.policies, self.moves, self.initial_state = policies, None, ()
        self.blank_move = jax.tree.map(lambda leaf: np.zeros(leaf.shape), policies.centre)
        # Worst-case bounds on the gradient would fix steps far below those that adapt.
        self.constants = Constants(memory=0, convex=True, stationary_convex=True)

    def step(self, policy: PyTree, state: PyTree, move: PyTree, noise: PyTree = None) -> PyTree:
        return state

    def loss(self, policy: PyTree, state: PyTree, move: PyTree) -> Float[Array, ""]:
        products = jax.tree.map(lambda x, slope: jnp.sum(x * slope), policy, move)
        return jnp.asarray(sum(jax.tree.leaves(products)))

    def summary(
        self, replay: AbstractSummary, move: PyTree, horizon: int, *, exact: bool, weighted: bool
    ) -> AbstractSummary:
        return Settled.empty(self, replay, move, horizon, exact=exact, weighted=weighted)


class Side(AbstractLinearLosses):
    """The values or the occupancy alone. The reduction's regret is the sum of the two sides'."""

    def __init__(self, policies: AbstractSpace) -> None:
        self._set_up(policies)


def coordinates_of(mdp: AbstractMDP, bases: Bases | None, who: str) -> AbstractCoordinates:
    """The coordinates in which to learn, after the checks that all such methods share."""
    check_single(mdp, who)
    if (known := on_host(mdp.discount)) is not None and known.astype(float_dtype()) == 1:
        raise ValueError(f"`discount` is {known}, which rounds to 1 in {float_dtype()}.")
    if bases is None:
        return Entries(mdp)
    check_kind("bases", bases, Bases)
    bases.check(mdp)
    return bases


class Reduction(AbstractLinearLosses):
    r"""The online problem of Theorem 1, for the MDP's rewards moved to [0, 1].

    A policy is a pair $x = (v, \mu)$ from a box and a simplex, with $\mu$ as one vector, or their
    weights in `bases`. The move of round $n$ is the gradient of $F(x_n, \cdot)$, which `adversary`
    plays. `gradients` is "exact", "sweeps" (a sample of every column) or "pairs" (Algorithm 1's).
    """

    gradients: AbstractGradients
    coordinates: AbstractCoordinates

    def __init__(
        self, mdp: AbstractMDP, gradients: str = "exact", *, bases: Bases | None = None
    ) -> None:
        check_choice("gradients", gradients, GRADIENTS)
        self.coordinates = coordinates = coordinates_of(mdp, bases, "The reduction")
        values = coordinates.value_space()
        self._set_up(Product((values, Simplex(coordinates.columns))))
        if gradients == "exact":
            check_tables(mdp, 'gradients="exact"')
            if bases is not None or not isinstance(mdp, MDP):
                raise ValueError('With `bases`, `gradients` must be "sweeps" or "pairs".')
            self.gradients = Exact(mdp.in_unit_range())
        elif gradients == "pairs":
            self.gradients = Pairs(Queries(mdp, coordinates))
        else:
            initial = mdp.initial if isinstance(mdp, MDP) and bases is None else None
            self.gradients = Sweeps(Queries(mdp, coordinates), initial, len(values.centre))

    @property
    def sides(self) -> tuple[Side, ...]:
        """The problems of the values and of the occupancy."""
        assert isinstance(self.policies, Product)
        return tuple(map(Side, self.policies.parts))

    @property
    def adversary(self) -> AbstractAdversary:
        """For `play` and `policy_regret`. It needs a learner that has a `distribution`."""
        return GradientAtMean()


class GradientAtMean(AbstractAdversary):
    """Plays the reduction's gradient at the mean of the learner's coming point."""

    reads: ClassVar[frozenset[str]] = frozenset({"distribution"})

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> PyTree:
        if not isinstance(problem, Reduction):
            raise TypeError(f"This adversary needs a Reduction, got {type(problem).__name__}.")
        return problem.gradients, problem.policies.centre

    def anticipate(self, carry: PyTree, distribution: Distribution) -> PyTree:
        return carry[0], tuple(distribution.probabilities @ x for x in distribution.policies)

    def act(self, carry: PyTree, key: PRNGKeyArray) -> Pair:
        return carry[0].at(carry[1], take(carry[0].draw(key, 1), 0))

    def update(self, carry: PyTree, observation: Observation) -> PyTree:
        return carry
