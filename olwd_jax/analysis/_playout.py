r"""The random-playout learner, after Rakhlin, Shamir and Sridharan, "Relax and Randomize" (2012).

The method is theirs; this proof and its constant are derived here. With losses in a range of length
$b$, let $w$ be a playout of the rounds after this one, less the totals so far. The learner plays
the $q$ that attains $\min_q \max_\ell [q \cdot \ell + \max_i (w_i - \ell_i)]$ over all loss vectors
in the range. That is the projection of $w / b$ on the simplex. If it has $k$ entries above 0, the
minimum is their mean $w$ plus $b (1 - 1/k)$. One more round of playout, of $\pm b$ for each policy,
raises the mean maximum to at least their mean $w$ plus $b (1 - 2^{1-k})$, which is no less. So the
relaxation is admissible, and the regret on the counterfactual losses is at most its first value.
"""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray, PyTree
from scipy.special import bdtr

from ..game import (
    AbstractLearner,
    AbstractProblem,
    AbstractTree,
    Feedback,
    Guarantee,
    Policy,
    check_kind,
    first_state,
)
from ..numerics import (
    Stream,
    as_count,
    as_number,
    check_positive,
    draw_index,
    nonzero,
    on_host,
    replace,
    stream,
    take,
)
from ..oracle import Table
from ..spaces import Finite, Simplex
from ._derived import is_sampled
from ._structure import may_read
from .gaps import most_instability

_PARTICLES = 32


class _Carry(eqx.Module):
    table: Table
    width: Float[Array, ""]
    round: Int[Array, ""]
    horizon: int = eqx.field(static=True)
    key: PRNGKeyArray
    ups: Float[Array, " policy"] | None
    """If one playout is kept, its steps up in the rounds after this one."""


def _may_steer(problem: AbstractProblem) -> bool:
    policy, move = problem.policies.centre, problem.blank_move
    if problem.constants.memory == 0:
        return False
    if move is None:
        return True
    state, noise = first_state(problem, policy, move), problem.noise(jax.random.key(0))
    return may_read(lambda policy: problem.step(policy, state, move, noise), policy)


def _highest_walk(walks: int, steps: int) -> float:
    """The mean of the greatest of some independent fair walks."""
    return float(2 * np.sum(1 - bdtr(np.arange(steps), steps, 0.5) ** walks) - steps)


class RandomPlayout(AbstractLearner):
    r"""Each round it plays the rest of the game out with fair signs, and hedges against that.

    By default each policy's future is a walk of its own. On a finite class its mean regret on the
    counterfactual losses is then at most $b \sqrt{2 T \ln N}$, against any adversary if
    it draws afresh in every round. Where policies may steer the state, that would pay for a switch
    in most rounds. There it keeps to one playout, whose law is the same, for oblivious adversaries.
    """

    reads: ClassVar[frozenset[str]] = frozenset({"move"})
    tree: AbstractTree | None
    scale: Float[Array, ""]
    points: int
    fresh: bool | None

    def __init__(
        self,
        tree: AbstractTree | None = None,
        *,
        scale: ArrayLike = 1.0,
        points: int = 256,
        fresh: bool | None = None,
    ) -> None:
        """Set the learner up.

        Args:
            tree: Play out the signed counterfactual losses along this tree, from each policy's
                own state. A round then costs a pass over the horizon, and nothing is guaranteed.
            scale: A factor on the playout. The guarantee needs at least 1.
            points: The size of the net that stands for a class that is not finite.
            fresh: Whether to draw a new playout in every round. One along a `tree` always is.
        """
        if tree is not None:
            check_kind("tree", tree, AbstractTree)
        self.tree, self.points = tree, as_count("points", points)
        self.fresh = None if fresh is None else bool(fresh)
        self.scale = as_number("scale", scale)
        check_positive("scale", self.scale, zero=True)

    def widen(self, problem: AbstractProblem) -> AbstractProblem:
        if problem.constants.width is None:
            raise TypeError("RandomPlayout needs a problem whose `constants` have a `loss_range`.")
        return problem

    def _is_fresh(self, problem: AbstractProblem) -> bool:
        return self.tree is not None or (
            not _may_steer(problem) if self.fresh is None else self.fresh
        )

    def guarantee(self, problem: AbstractProblem, horizon: int) -> Guarantee | None:
        space, width, scale = problem.policies, problem.constants.width, on_host(self.scale)
        if self.tree is not None or scale is None or scale < 1 or width is None:
            return None
        if not isinstance(space, Finite) or is_sampled(problem):
            return None
        relaxation = self.scale * width * _highest_walk(space.size, horizon)
        bound = relaxation + most_instability(problem, horizon, False)
        return Guarantee(bound, self._is_fresh(problem), True)

    def init(self, problem: AbstractProblem, horizon: int, key: PRNGKeyArray) -> _Carry:
        net, width = problem.policies.net(self.points), self.widen(problem).constants.width
        table = Table.empty(problem.lift(_PARTICLES), net, problem.blank_move, key)
        (first, own), ups = jax.random.split(stream(key, Stream.LEARNER)), None
        if not self._is_fresh(problem):
            ups = jax.random.binomial(first, horizon - 1.0, 0.5, table.sums.high.shape)
        return _Carry(table, jnp.asarray(width), jnp.zeros((), int), horizon, own, ups)

    def _playout(self, carry: _Carry, key: PRNGKeyArray) -> Float[Array, " policy"]:
        table, tree, left = carry.table, self.tree, jnp.maximum(carry.horizon - carry.round - 1, 0)
        if tree is None:
            ups = carry.ups
            if ups is None:
                ups = jax.random.binomial(key, left.astype(float), 0.5, table.sums.high.shape)
            return carry.width * (2 * ups - left)

        def one_round(now: PyTree, inputs: tuple[Array, Array]) -> tuple[PyTree, None]:
            (table, node, total), (offset, sign) = now, inputs
            move = table.problem.as_move(tree.move(node))
            table, losses = table.advance(move, carry.round + offset)
            total += jnp.where(offset < left, sign * losses, 0)
            return (table, tree.child(node, sign), total), None

        inputs = jnp.arange(carry.horizon), jax.random.rademacher(key, (carry.horizon,), float)
        start = table, tree.root, jnp.zeros_like(table.sums.high)
        return jax.lax.scan(one_round, start, inputs)[0][2]

    def act(self, carry: _Carry, key: PRNGKeyArray) -> Policy:
        key = key if carry.ups is None else carry.key
        (playing, drawing), sums = jax.random.split(key), carry.table.sums
        lead = self.scale * self._playout(carry, playing) - (sums.high - sums.high.min() + sums.low)
        # Whatever trails by the whole range gets no weight, so it can be cut off there.
        lead = jnp.maximum((lead - lead.max()) / nonzero(carry.width), -1)
        law = Simplex(len(lead)).project(lead)
        return take(carry.table.policies, draw_index(law, jax.random.uniform(drawing)))

    def update(self, carry: _Carry, feedback: Feedback) -> _Carry:
        table = carry.table.advance(feedback.move, feedback.round)[0]
        ups, round = carry.ups, feedback.round + 1
        if ups is not None:  # Any of the steps that are left is as likely to be the next.
            draws = jax.random.uniform(
                jax.random.fold_in(stream(carry.key, Stream.NOISE), round), ups.shape
            )
            ups = ups - (draws * (carry.horizon - round) < ups)
        return replace(carry, table=table, round=round, ups=ups)
