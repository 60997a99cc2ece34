"""Propositions 2 to 5, which relate a point's residual to its policy's gap."""

from typing import Any

import numpy as np

from .... import mdp as rl
from .._verdicts import Finding, Form, Plot, greatest
from ._cases import random_cases


def against(left: str, right: str, pairs: Any, log: bool = True) -> Plot:
    """One side of a relation against the other, with the line on which they are equal."""
    x, y = np.array(sorted(pairs), float).T
    return Plot(left, x, right, {"cases": y, "equality": x}, "xy" if log else "", scatter=["cases"])


def _sides(mdp: rl.MDP, point: Any, optimum: rl.Point) -> tuple[float, float]:
    """The lower bound of Proposition 2, and the residual."""
    error = np.abs(optimum.values - rl.values_of(mdp, rl.policy_of(point[1]))).max()
    bound = (1 - mdp.discount) * np.min(mdp.initial) * error
    return float(bound), float(rl.residual(mdp, point, optimum))


def rl_proposition_2(cases: int, discounts: list[float]) -> Finding:
    pairs = []
    for case in random_cases(cases, discounts):
        (values, free), policy = case.point(), rl.policy_of(case.point()[1])
        occupancy = (1 - case.discount) * case.initial[:, None] * policy + case.discount * free
        pairs.append(_sides(case.mdp, (values, occupancy), case.optimum))
    ratios = [bound / residual for bound, residual in pairs]
    return Finding(
        [greatest(Form.PRINTED, "Greatest ratio of the lower bound to the residual", ratios, 1)],
        [against("Lower bound", "Residual", pairs)],
    )


def rl_proposition_3(discounts: list[float]) -> Finding:
    """The actions are left, right and stay."""
    following, pairs = np.clip(np.arange(3)[:, None] + [-1, 1, 0], 0, 2), []
    policy, best = np.eye(3)[[1, 2, 1]], np.eye(3)[[1, 1, 1]]
    for discount in discounts:
        mdp = rl.MDP(np.eye(3)[following], [[0, 1, 0]] * 3, discount)
        occupancy = ((1 - discount) / 3 + discount * np.eye(3)[0])[:, None] * policy
        optimum = rl.Point(rl.values_of(mdp, best), rl.occupancy(mdp, best))
        pairs.append(_sides(mdp, (np.zeros(3), occupancy), optimum))
    lines = dict(zip(("lower bound", "residual"), np.transpose(pairs), strict=True))
    return Finding(
        [greatest(Form.PRINTED, "Greatest distance of the two sides", np.ptp(pairs, axis=1), 0)],
        [Plot("Discount", discounts, "Value", lines)],
    )


def rl_proposition_4(cases: int, discounts: list[float]) -> Finding:
    pairs = []
    for case in random_cases(cases, discounts):
        point = case.point()
        pairs.append((case.gap(point), rl.residual(case.mdp, point, case.comparator(point))))
    return Finding(
        [greatest(Form.PRINTED, "Greatest distance of the two sides", np.ptp(pairs, axis=1), 0)],
        [against("Gap", "Residual", pairs, log=False)],
    )


def rl_proposition_5(cases: int, discounts: list[float]) -> Finding:
    """The class is one point near the comparator, where the bound is least loose."""
    pairs = []
    for case in random_cases(cases, discounts):
        point, share = case.point(), 10 ** case.random.uniform(-3, 0)
        best, kappa = case.comparator(point), 1 / (1 - case.discount)
        member = [(1 - share) * a + share * b for a, b in zip(best, case.point(), strict=True)]
        bias = rl.residual(case.mdp, point, best) - rl.residual(case.mdp, point, member)
        error = np.abs(member[0] - best.values)
        weights = 1 + case.random.exponential(size=len(point[0]))
        weighted = weights @ np.abs(rl.balance(case.mdp, point[1])) * (error / weights).max()
        bound = kappa * np.abs(member[1] - best.occupancy).sum()
        pairs.append((float(bound + min(weighted, 2 * kappa * error.max())), float(bias)))
    ratios = [bias / bound for bound, bias in pairs]
    return Finding(
        [greatest(Form.PRINTED, "Greatest ratio of the bias to its bound", ratios, 1)],
        [against("Bound", "Bias, where it is positive", pairs)],
    )
