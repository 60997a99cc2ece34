"""Policy regret in many games at once, with the work that they have in common done once."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray, PyTree

from ..game import (
    AbstractAdversary,
    AbstractLearner,
    AbstractProblem,
    Game,
    Move,
    check_answers,
    draw_moves,
    play_runs,
    set_up,
)
from ..numerics import compiled, differences, in_parallel, take
from ._regret import make_rules
from ._score import Comparators, Regret, Rules, comparators, score
from ._stability import averaged

# Runs that are worth a thread.
_LEAST = 4


class Field(NamedTuple):
    """Some runs of a problem and an adversary, ready for any learner."""

    rules: Rules
    adversary: AbstractAdversary
    keys: PRNGKeyArray
    moves: Move = None
    """These and their comparators are known beforehand if the adversary is oblivious."""
    rivals: Comparators | None = None

    @classmethod
    def of(
        cls,
        problem: AbstractProblem,
        adversary: AbstractAdversary,
        horizon: int,
        keys: PRNGKeyArray,
        checkpoints: int,
        restarts: int | None = None,
    ) -> Self:
        rules = make_rules(problem, horizon, checkpoints, restarts=restarts)
        if adversary.reads:
            return cls(rules, adversary, keys)

        def share(keys: PRNGKeyArray) -> tuple[Move, Comparators]:
            moves = draw_moves(problem, adversary, horizon, keys)
            return moves, comparators(rules, moves)

        drawn = in_parallel(share, keys if adversary.random else keys[:1], least=_LEAST)
        return cls(rules, adversary, keys, *drawn)


class Scored(NamedTuple):
    """The runs of one learner on one field, as NumPy arrays."""

    regret: Regret
    guarantee: np.ndarray
    """The learner's bound, or NaN where it has none that covers the adversary and its moves."""


@compiled
def _inside(problem: AbstractProblem, moves: Move) -> Bool[Array, " run"]:
    assert problem.moves is not None
    return jax.vmap(jax.vmap(problem.moves.contains))(moves).all(axis=1)


def _guarantee(field: Field, learner: AbstractLearner, moves: Move) -> np.ndarray:
    problem, bounds = field.rules.problem, np.full(len(field.keys), np.nan)
    promise = learner.guarantee(problem, field.rules.horizon)
    if promise is None or not promise.covers(field.adversary):
        return bounds
    inside = problem.moves is None or _inside(problem, moves)
    return np.where(inside, float(promise.bound), bounds)


def _play(games: list[Game], fields: list[Field]) -> PyTree:
    runs, first = len(fields[0].keys), fields[0].moves
    lengths = [len(leaf) for leaf in jax.tree.leaves(first)]
    common = set(lengths) <= {1} and all(field.moves is first for field in fields)

    def joined(*leaves: Array) -> np.ndarray:
        return np.concatenate([np.broadcast_to(x, (runs, *x.shape[1:])) for x in leaves])

    def share(runs: PyTree) -> PyTree:
        return play_runs(games[0], runs[0], first if common else runs[1], full=False, own=runs[2])

    keys = fields[0].keys[np.arange(len(fields) * runs) % runs]
    moves = None if common else jax.tree.map(joined, *(field.moves for field in fields))
    own = jax.tree.map(lambda leaf: np.repeat(leaf, runs, axis=0), differences(games))
    return jax.tree.map(np.asarray, in_parallel(share, (keys, moves, own), least=_LEAST))


def regrets_together(entries: Sequence[tuple[Field, AbstractLearner]]) -> list[Scored]:
    """`policy_regret` for each entry, from one batch.

    The fields must have the same keys, and the entries may differ only in their arrays' values.
    """
    games = [
        averaged(set_up(rules.problem, learner, adversary, rules.horizon), rules.particles)
        for (rules, adversary, *_), learner in entries
    ]
    records = _play(games, [field for field, _ in entries])

    def scored(index: int) -> Scored:
        (field, learner), game = entries[index], games[index]
        runs, on_path = len(field.keys), game.on_path
        record = take(records, slice(index * runs, (index + 1) * runs))
        check_answers(game, record)
        moves = field.moves if game.adversary is None else record.moves
        if game.adversary is None:
            regret = score(field.rules, record.losses, moves, field.keys, field.rivals, on_path)
        else:
            regret = in_parallel(
                lambda part: score(field.rules, part[0], part[1], part[2], None, on_path),
                (record.losses, moves, field.keys),
                least=_LEAST,
            )
        return Scored(jax.tree.map(np.asarray, regret), _guarantee(field, learner, moves))

    return list(map(scored, range(len(entries))))
