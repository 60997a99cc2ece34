"""The minimax value against an adaptive adversary: a matrix game for each merged history."""

import numpy as np

from ._histories import own_entries, unfold
from ._matrix_games import solve_games
from ._strategies import Plan, Solution
from ._tables import Tables

# Entries of the matrices that are solved together, so that they stay in cache.
_ENTRIES = 1 << 17


def solve_adaptive(tables: Tables, horizon: int, *, against_mean: bool = False) -> Solution:
    """Backward induction on the learner's state, and on each fixed policy's state and total.

    Each round is charged against the fixed policies' mean loss, and the end adds how far the best
    total lies below the mean. `against_mean` drops that and so the totals, for a lower bound.
    """
    (ticks, unit), (count, _, moves) = tables.ticks(horizon), tables.losses.shape
    steering = tables.next_state if tables.steered else tables.next_state[:1]

    def successors(rows: np.ndarray) -> list[np.ndarray]:
        own, states, totals = rows[:, 0], rows[:, 1 : 1 + count], rows[:, 1 + count :]
        losses = own_entries(ticks, states)
        return [
            steering[:, own].swapaxes(0, 1)[..., None],
            own_entries(tables.next_state, states)[:, None],
            (totals[:, None] + (losses - losses[..., :1]) * (not against_mean))[:, None],
        ]

    start = np.repeat([tables.start, 0], [1 + count, count])
    levels, last = unfold(start, successors, (len(steering), moves), horizon)
    totals, losses = unit * last[:, 1 + count :], unit * ticks
    values, slack = totals.mean(axis=1) - totals.min(axis=1), 0.0
    children = [level.children for level in levels]
    learner, adversary = Plan([], children), Plan([], children)
    size = max(1, _ENTRIES // (count * moves))
    for rows, following in reversed(levels):
        solved = []
        for first in range(0, len(rows), size):
            chunk = rows[first : first + size]
            rivals = own_entries(losses, chunk[:, 1 : 1 + count]).mean(axis=2)
            later = values[following[first : first + size]] - rivals[:, None]
            costs = losses[:, chunk[:, 0]].swapaxes(1, 2) + np.moveaxis(later, 0, -1)
            solved.append(solve_games(np.ascontiguousarray(costs)))
        policies, replies, lower, values = (
            np.concatenate(x, -1) for x in zip(*solved, strict=True)
        )
        slack += max(0.0, (values - lower).max())
        learner.laws.insert(0, policies.T)
        adversary.laws.insert(0, replies.T)
    return Solution(float(values[0] - slack), float(values[0]), learner, adversary).tidied(
        tables, horizon
    )
