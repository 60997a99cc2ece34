"""Policy regret as a function of a learner's arrays and an adversary's.

The comparator's total is a minimum over policies. By the envelope theorem its derivative is that
of the best policy's total with the policy held fixed, so no search is differentiated.
On one path of the noise, that holds for the mean.
"""

import warnings
from typing import Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ..analysis import Regret, averaged, may_read, mean_and_error
from ..game import (
    PARTICLES,
    AbstractAdversary,
    AbstractLearner,
    AbstractProblem,
    Game,
    Move,
    Policy,
    Status,
    draw_moves,
    play_runs,
    run_keys,
    set_up,
    unroll,
)
from ..numerics import Stream, as_count, as_key, compiled, pairwise_sum, replace, stream, take
from ..oracle import find_comparator, quick_rival
from ..spaces import Finite

# A search only needs a direction, so it averages the noise over a smaller cloud.
_SEARCH_PARTICLES = 16


class Match(eqx.Module):
    """A game whose players' arrays may be replaced inside compiled code."""

    problem: AbstractProblem
    game: Game
    adversary: AbstractAdversary
    runs: int = eqx.field(static=True)
    exact: bool = eqx.field(static=True)
    """The comparator and the particles are those of `policy_regret`, and not quicker ones."""
    rewidens: bool = eqx.field(static=True)
    """The problem that the learner plays depends on the learner's arrays."""
    random: bool = eqx.field(static=True, default=True)

    @classmethod
    def of(
        cls,
        problem: AbstractProblem,
        learner: AbstractLearner,
        adversary: AbstractAdversary,
        horizon: int,
        runs: int,
        *,
        exact: bool = False,
    ) -> Self:
        """The checked match, with one run if all would be the same."""
        game = set_up(problem, learner, adversary, horizon)
        draw_moves(problem, adversary, game.horizon, run_keys(0, 1))
        game = averaged(game, PARTICLES if exact else _SEARCH_PARTICLES)
        floats = eqx.filter(learner, eqx.is_inexact_array)
        rewidens = may_read(lambda own: eqx.combine(own, learner).widen(problem), floats)
        match = cls(problem, game, adversary, as_count("runs", runs), exact, rewidens)
        random = problem.lift(1).noisy or may_read(
            lambda key: match.played(key[None]), jax.random.key(0)
        )
        return match if random else replace(match, runs=1, random=False)

    @property
    def choices_are_discrete(self) -> bool:
        """Whether the learner responds to the moves by picking from a list, which has no slope."""
        return isinstance(self.problem.policies, Finite) and bool(self.game.learner.reads)

    def with_learner(self, learner: AbstractLearner) -> Self:
        played = learner.widen(self.problem) if self.rewidens else self.game.problem
        return replace(self, game=replace(self.game, problem=played, learner=learner))

    def with_adversary(self, adversary: AbstractAdversary) -> Self:
        game = replace(self.game, adversary=adversary if adversary.reads else None)
        return replace(self, game=game, adversary=adversary)

    def played(self, keys: PRNGKeyArray) -> tuple[Float[Array, "run round"], Move]:
        """The learner's losses, and the moves of each run or one sequence for all."""
        moves = draw_moves(self.problem, self.adversary, self.game.horizon, keys)
        record = play_runs(self.game, keys, moves, full=False)
        return record.losses, record.moves if self.adversary.reads else moves

    def _rival(self, moves: Move) -> Policy:
        rest = self.game.horizon, jax.random.key(0)
        if self.exact and self.problem.noisy:
            # A sample's total is not the one that was minimised, so the policy's change counts.
            return find_comparator(self.problem, moves, *rest)[0].policy
        common = self.problem, jax.lax.stop_gradient(moves), *rest
        if self.exact:
            return jax.lax.stop_gradient(find_comparator(*common)[0].policy)
        return jax.lax.stop_gradient(quick_rival(*common, _SEARCH_PARTICLES))

    def rival_losses(self, moves: Move, keys: PRNGKeyArray) -> Float[Array, "run round"]:
        """The comparator's, on the learner's path of the noise where `policy_regret` uses it."""
        particles = PARTICLES if self.exact else _SEARCH_PARTICLES
        arena = self.problem if self.game.on_path else self.problem.lift(particles)

        def losses(policy: Policy, moves: Move, key: PRNGKeyArray) -> Array:
            return unroll(arena, policy, moves, self.game.horizon, stream(key, Stream.NOISE))[1]

        if all(len(leaf) == 1 for leaf in jax.tree.leaves(moves)):
            moves = take(moves, 0)
            return jax.vmap(losses, (None, None, 0))(self._rival(moves), moves, keys)
        return jax.vmap(losses)(jax.lax.map(self._rival, moves), moves, keys)

    def regrets(
        self, key: PRNGKeyArray, rivals: Array | float | None = None
    ) -> Float[Array, " run"]:
        """The regret of each run, against the comparator's losses `rivals` if they are known."""
        keys = run_keys(key, self.runs)
        losses, moves = self.played(keys)
        rivals = self.rival_losses(moves, keys) if rivals is None else rivals
        return pairwise_sum((losses - rivals).T)


class RegretGradient(eqx.Module):
    """The result of `regret_gradient`. A gradient is shaped like its player, None for no float."""

    regret: Float[Array, ""]
    learner: AbstractLearner
    adversary: AbstractAdversary


@compiled
def _gradient(match: Match, key: PRNGKeyArray) -> RegretGradient:
    def regret(players: tuple[AbstractLearner, AbstractAdversary]) -> Array:
        return match.with_learner(players[0]).with_adversary(players[1]).regrets(key).mean()

    value, slopes = eqx.filter_value_and_grad(regret)((match.game.learner, match.adversary))
    return RegretGradient(value, *slopes)


def regret_gradient(
    problem: AbstractProblem,
    learner: AbstractLearner,
    adversary: AbstractAdversary,
    *,
    horizon: int,
    key: PRNGKeyArray | int = 0,
    runs: int = 1,
) -> RegretGradient:
    """The mean of `policy_regret` over runs, and its gradient in both players' arrays.

    For the gradient in the moves, give a `Replay` and read `.adversary.moves`. A choice from a
    finite class has no derivative, so the effect of a change on such choices is left out.
    """
    return _gradient(Match.of(problem, learner, adversary, horizon, runs, exact=True), as_key(key))


def summarise(result: Regret, measure: str, whose: str) -> tuple[float, float, int]:
    """The mean regret or loss, its standard error, and the flagged runs, of which it warns."""
    regrets = np.asarray(result.regret if measure == "regret" else result.learner_loss, float)
    flagged = int((result.status != Status.OK).sum())
    if flagged:
        warnings.warn(
            f"{flagged} of {len(regrets)} fresh runs {whose} are flagged: see `.regret.status`.",
            stacklevel=3,
        )
    if len(regrets) == 1 or not np.isfinite(regrets).all():
        return float(regrets.max()), 0.0 if len(regrets) == 1 else np.nan, flagged
    mean, error = mean_and_error(regrets)
    return float(mean), float(error), flagged
