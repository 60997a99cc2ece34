"""The minimax value against an oblivious adversary: one linear program in sequence form.

The adversary gives each sequence of moves `h` a probability `y(h)`. The learner knows `h` and its
own state `x`, and `v(h, x)` is its least loss from there on, times `y(h)`. So the program is

    maximise   v(empty, start) - sum over whole sequences of y(h) * (best fixed total on h)
    subject to v(h, x) <= sum over m of y(hm) loss[p, x, m] + v(hm, next[p, x, m])   for each p,
               y(h) = sum over m of y(hm).

The multipliers of the inequalities are the learner's strategy. Histories cannot be merged, since
the adversary's strategy may need to remember what the learner's state has forgotten.
"""

import numpy as np
from scipy import optimize, sparse

from .._quantities import OutOfReach
from ._histories import own_entries
from ._strategies import Plan, Solution
from ._tables import Tables

MOST_COEFFICIENTS = 150_000
"""The largest linear program."""


def _reachable(tables: Tables, horizon: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each round's pairs `history * states + state`, and their `[pair, policy, move]` children."""
    count, states, moves = tables.losses.shape
    pairs, levels, size = np.array([tables.start]), [], 0
    for round in range(horizon):
        size += 2 * len(pairs) * count * moves
        # Every history has at least one state.
        ahead = (
            2 * count * sum(moves ** (t + 1) for t in range(round + 1, min(horizon, round + 64)))
        )
        if max(size + ahead, 2 * count * horizon) > MOST_COEFFICIENTS:
            raise OutOfReach(
                f"it has {moves}^{horizon} sequences of moves, so the size of its linear program "
                f"is at least {max(size + ahead, 2 * count * horizon):.3g} coefficients, and the "
                f"limit is {MOST_COEFFICIENTS:,}"
            )
        histories = (pairs // states * moves)[:, None, None] + np.arange(moves)
        targets = histories * states + tables.next_state[:, pairs % states].swapaxes(0, 1)
        following, children = np.unique(targets, return_inverse=True)
        levels.append((pairs, children.reshape(targets.shape)))
        pairs = following
    return levels


def _best_totals(tables: Tables, horizon: int) -> np.ndarray:
    count = len(tables.losses)
    states, totals = np.full((1, count), tables.start), np.zeros((1, count))
    for _ in range(horizon):
        totals = (totals[:, None] + own_entries(tables.losses, states)).reshape(-1, count)
        states = own_entries(tables.next_state, states).reshape(-1, count)
    return totals.min(axis=1)


def _laws(weights: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to 1. Where play never comes, any law will do."""
    weights = np.where(weights.max(axis=1, keepdims=True) > 0, np.maximum(weights, 0), 1)
    return weights / weights.sum(axis=1, keepdims=True)


def _program(
    tables: Tables, levels: list[tuple[np.ndarray, np.ndarray]], best: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each round's laws for the learner, and for the adversary."""
    count, states, moves = tables.losses.shape
    y_at = np.cumsum([0, *(moves**t for t in range(len(levels) + 1))])
    v_at = y_at[-1] + np.cumsum([0, *(len(pairs) for pairs, _ in levels)])
    entries = []
    for t, (pairs, children) in enumerate(levels):
        own = v_at[t] + np.arange(len(pairs))[:, None, None]
        row = (own - v_at[0]) * count + np.arange(count)[:, None]
        after = y_at[t + 1] + (pairs // states * moves)[:, None, None] + np.arange(moves)
        entries += [(1, row, own), (-tables.losses[:, pairs % states].swapaxes(0, 1), row, after)]
        entries += [(-1, row, v_at[t + 1] + children)] * (t + 1 < len(levels))

    def matrix(entries: list, height: int) -> sparse.coo_array:
        flat = ([part.ravel() for part in np.broadcast_arrays(*entry)] for entry in entries)
        values, rows, columns = map(np.concatenate, zip(*flat, strict=True))
        return sparse.coo_array((values, (rows, columns)), (height, v_at[-1]))

    inner, later = np.arange(y_at[-2]), np.arange(1, y_at[-1])
    flow = matrix([(-1.0, inner, inner), (1.0, (later - 1) // moves, later)], len(inner))
    limits = matrix(entries, (v_at[-1] - v_at[0]) * count)
    objective, bounds = np.zeros(v_at[-1]), np.tile([-np.inf, np.inf], (v_at[-1], 1))
    objective[y_at[-2] : y_at[-1]], objective[v_at[0]] = best, -1
    # With a total mass of 1, the solver's tolerance would be large beside one sequence's share.
    bounds[: y_at[-1], 0], bounds[0] = 0, len(best)
    result = optimize.linprog(
        objective,
        *(limits, np.zeros(limits.shape[0]), flow, np.zeros(len(inner)), bounds),
        method="highs-ipm",
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        raise OutOfReach(f"its linear program was not solved ({result.message})")
    learner = _laws(-result.ineqlin.marginals.reshape(-1, count))
    adversary = _laws(result.x[1 : y_at[-1]].reshape(-1, moves))
    return np.split(learner, v_at[1:-1] - v_at[0]), np.split(adversary, y_at[1:-2])


def solve_oblivious(tables: Tables, horizon: int) -> Solution:
    """Both strategies, each valued against its best reply so that no solver has to be trusted."""
    levels, (_, states, moves) = _reachable(tables, horizon), tables.losses.shape
    scaled = tables._replace(
        losses=(tables.losses - tables.losses.min()) / (np.ptp(tables.losses) or 1)
    )
    learner, adversary = _program(scaled, levels, _best_totals(scaled, horizon))

    best = _best_totals(tables, horizon)
    chances: np.ndarray = np.ones(1)
    paid: np.ndarray = np.zeros(1)
    for (pairs, children), law in zip(levels, learner, strict=True):
        played = np.broadcast_to((chances[:, None] * law)[..., None], children.shape)
        losses = (played * tables.losses[:, pairs % states].swapaxes(0, 1)).sum(axis=1)
        paid = np.repeat(paid[:, None], moves, axis=1)
        np.add.at(paid, pairs // states, losses)
        chances, paid = np.bincount(children.ravel(), played.ravel()), paid.ravel()

    ahead, rival = np.zeros(len(chances)), best
    for (pairs, children), law in zip(levels[::-1], adversary[::-1], strict=True):
        costs = tables.losses[:, pairs % states].swapaxes(0, 1) + ahead[children]
        ahead = (costs * law[pairs // states, None]).sum(axis=2).min(axis=1)
        rival = (rival.reshape(-1, moves) * law).sum(axis=1)

    branching = [np.arange(law.size).reshape(-1, 1, moves) for law in adversary]
    return Solution(
        float(ahead[0] - rival[0]),
        float((paid - best).max()),
        Plan(learner, [children for _, children in levels]),
        Plan(adversary, branching),
    ).tidied(tables, horizon)
