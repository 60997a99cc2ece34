"""Raise the regret as far as one step of foresight allows."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractProblem,
    Distribution,
    Move,
    Observation,
    Policy,
    State,
    advance,
    check_kind,
    first_state,
)
from ..numerics import as_count, overflow_as_inf, replace, take
from ..oracle import Table
from ..spaces import AbstractSpace, Finite

_PARTICLES = 8


def _extremes(space: AbstractSpace, count: int) -> Move:
    """A net on the space, with all but the centre and every fourth point pushed to its edge."""
    net = space.net(count)
    if isinstance(space, Finite):
        return net

    def outward(point: PyTree, factor: Array) -> PyTree:
        far = jax.tree.map(lambda x, centre: centre + factor * (x - centre), point, space.centre)
        return space.project(far)

    return jax.vmap(outward)(net, jnp.where(jnp.arange(count) % 4 == 0, 1.0, 1000.0))


class Watch(eqx.Module):
    rivals: Table
    candidates: Move
    state: State
    """The law of the learner's state, worked out from its policies and the moves."""
    expected: Distribution


class Greedy(AbstractAdversary):
    """Plays the candidate move that would leave the most regret, were it played twice.

    The second round shows what a move does through the state. The regret is measured against a net
    of the class, and the learner is expected to repeat its last policy.
    """

    moves: AbstractSpace | None
    candidates: int
    rivals: int
    foresee: bool

    def __init__(
        self,
        moves: AbstractSpace | None = None,
        *,
        candidates: int = 32,
        rivals: int = 16,
        foresee: bool = False,
    ) -> None:
        """Set the adversary up.

        Args:
            moves: The space to choose from, by default the problem's.
            candidates, rivals: How many moves and policies stand for a space that is not finite.
            foresee: Read the learner's distribution, in place of expecting its last policy.
        """
        if moves is not None:
            check_kind("moves", moves, AbstractSpace)
        self.moves, self.foresee = moves, bool(foresee)
        self.candidates = as_count("candidates", candidates)
        self.rivals = as_count("rivals", rivals)

    @property
    def reads(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({"policy", "distribution"} if self.foresee else {"policy"})

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> Watch:
        space = problem.moves if self.moves is None else self.moves
        if space is None:
            raise TypeError("Greedy needs a move space: give it `moves`, or give the problem one.")
        candidates = problem.as_move(_extremes(space, self.candidates), ("candidate",))
        lifted = problem.lift(_PARTICLES)
        move = take(candidates, 0)
        centre = problem.as_policy(problem.policies.centre)
        net = problem.as_policy(problem.policies.net(self.rivals), ("policy",))
        rivals = Table.empty(lifted, net, move, key)
        return Watch(rivals, candidates, first_state(lifted, centre, move), Distribution.at(centre))

    def _best(self, carry: Watch, key: PRNGKeyArray) -> Array:
        rivals, problem, expected = carry.rivals, carry.rivals.problem, carry.expected
        noise, behind = problem.noise(key), rivals.sums.value - rivals.sums.value.min()

        def twice(policy: Policy, state: State, move: Move) -> Array:
            following, loss = advance(problem, policy, state, move, noise)
            return overflow_as_inf(loss + problem.loss(policy, following, move))

        def regret(move: Move) -> Array:
            own = jax.vmap(twice, (0, None, None))(expected.policies, carry.state, move)
            theirs = behind + jax.vmap(twice, (0, 0, None))(rivals.policies, rivals.states, move)
            chances = expected.probabilities
            return chances @ jnp.where(chances > 0, own, 0) - overflow_as_inf(theirs).min()

        return jnp.argmax(jax.vmap(regret)(carry.candidates))

    def anticipate(self, carry: Watch, distribution: Distribution) -> Watch:
        return replace(carry, expected=distribution)

    def act(self, carry: Watch, key: PRNGKeyArray) -> Move:
        return take(carry.candidates, self._best(carry, key))

    def update(self, carry: Watch, observation: Observation) -> Watch:
        rivals, policy, move = carry.rivals, observation.policy, observation.move
        noise = rivals.problem.noise(jax.random.fold_in(rivals.key, observation.round))
        state = advance(rivals.problem, policy, carry.state, move, noise)[0]
        rivals = rivals.advance(move, observation.round)[0]
        return Watch(rivals, carry.candidates, state, Distribution.at(policy))
