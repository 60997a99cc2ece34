"""The examples of section 5 and appendix D: a learner's regret bounds the minimax regret."""

from typing import Any

import numpy as np

from ....adversaries import RotatingLosses
from ....analysis import Bound, Kind, appendix_bounds
from ....learners import OREPS, PrintedMDPHedge
from ....spaces import Finite
from .._estimates import Estimate
from .._verdicts import Check, Finding, Form, Plot, closest
from ._regrets import ROOT, Learners, Meter, Problems, by_horizon, only


def example(
    problems: Problems,
    learners: Learners,
    moves: tuple[Any, Any],
    horizons: list[int],
    runs: int,
    coins: int,
    net: int | None = None,
) -> Finding:
    """The rate, and each explicit bound. With `net`, the class is so many of its members."""
    meter, problem = Meter(runs), only(problems)
    bounds: list[list[Bound]] = []
    if net is not None:
        problem = problem.with_policies(Finite(problem.policies.net(net)))
        meter.notes.append(f"The class is cut down to a net of {net} policies.")
    elif problem.moves is not None:
        bounds = [appendix_bounds(problem, horizon=horizon) for horizon in horizons]
    lines = meter.worst(problem, learners, moves, horizons, coins)
    checks = [
        Check(Form.PRINTED, f"Exponent of {name}", Estimate.exponent(horizons, line), "≤", ROOT)
        for name, line in lines.items()
    ]
    first = max(line[0].value for line in lines.values())
    shown = {**lines, "slope of √T": first * np.sqrt(np.array(horizons) / horizons[0])}
    for same in zip(*bounds, strict=True):
        printed, name = same[0].kind is Kind.UNPROVEN, f"bound of {same[0].name}"
        shown[name] = limits = [bound.value for bound in same]
        form = Form.PRINTED if printed else Form.CORRECTED
        cases = by_horizon(horizons, lines, limits)
        checks.append(closest(form, f"Regret, to the {name}", "≤", cases))
    return Finding(checks, [Plot("Horizon", horizons, "Worst regret", shown, "xy")], meter.notes)


def mdp_learner(problems: Problems, horizons: list[int]) -> Finding:
    meter, mdp, lines, checks = Meter(2), only(problems), {}, []
    printed = [appendix_bounds(mdp, horizon=t)[0].value for t in horizons]
    for form, name, learner in [
        (Form.PRINTED, "mixing policies", PrintedMDPHedge()),
        (Form.CORRECTED, "mixing occupancies", OREPS()),
    ]:
        line = [Estimate.mean(meter.regrets(mdp, learner, RotatingLosses(), t)) for t in horizons]
        checks.append(closest(form, "Regret", "≤", by_horizon(horizons, {name: line}, printed)))
        lines[name] = line
    plot = Plot("Horizon", horizons, "Regret", {**lines, "printed bound": printed}, "xy")
    return Finding(checks, [plot], meter.notes)
