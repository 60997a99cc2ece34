"""No learner exceeds its guarantee against any adversary that the guarantee covers.

The pairs are found by asking each learner. `pytest -m slow` plays them all.
"""

import jax
import numpy as np
import pytest
from games import PROBLEMS, draw

import olwd_jax as olwd
from olwd_jax import adversaries as A, learners as L
from olwd_jax.problems import Experts, MovementGame, SwitchingCost
from olwd_jax.spaces import Finite

HORIZON, RUNS = 1000, 16
LEARNERS = {
    "Hedge": L.Hedge,
    "LazyHedge": L.LazyHedge,
    "RERM": L.RERM,
    "OnlineGradientDescent": L.OnlineGradientDescent,
    "LazyProjectedGradient": L.LazyProjectedGradient,
    "MirrorDescent": L.MirrorDescent,
    "optimistic": lambda: L.MirrorDescent(optimistic=True),
    "OREPS": L.OREPS,
    "MDPE": L.MDPE,
    "Tracker": L.Tracker,
    "MiniBatch": lambda: L.MiniBatch(L.Hedge()),
    "batched lazy Hedge": lambda: L.MiniBatch(L.LazyHedge()),
    "batched descent": lambda: L.MiniBatch(L.LazyProjectedGradient()),
    "Doubling": lambda: L.Doubling(L.LazyHedge()),
    "doubled descent": lambda: L.Doubling(L.OnlineGradientDescent()),
    "doubled OREPS": lambda: L.Doubling(L.OREPS()),
}
QUICK = {
    "experts": ["Hedge", "RERM"],
    "switching": ["LazyHedge", "MiniBatch", "Doubling"],
    "mixed experts": ["MirrorDescent"],
    "rotating mdp": ["OREPS", "MDPE"],
}


def guarantee_of(learner, problem):
    try:
        learner.widen(problem)
    except TypeError:
        return None
    return learner.guarantee(problem, HORIZON)


def adversaries(problem):
    """Every kind that can play `problem` within its move space, the oblivious ones as replays."""
    corners = draw(problem.moves, 4, 0, edge=True)
    oblivious = [A.IID(problem.moves.sample), A.Replay(draw(problem.moves, HORIZON, 1, edge=True))]
    oblivious += [A.Switching(corners, hold) for hold in (1, 10, 64, 250, HORIZON)]
    if isinstance(problem.blank_move, olwd.problems.SignedMove):
        oblivious += [A.FairSigns(jax.tree.map(lambda x: x[:3], corners.move))]
    elif not isinstance(problem.moves, Finite):
        oblivious += [A.BreakLeader(hold=hold) for hold in (1, 10, 32)]
        oblivious += [A.Sinusoid(2.0, 100, noise=0.5), A.RandomWalk(0.1, bound=1.0)]
    if getattr(problem, "transitions", np.zeros(1)).shape == (2, 2, 2):
        oblivious += [A.RotatingLosses()]
    sequences = (each.sequence(problem, HORIZON, jax.random.key(0)) for each in oblivious)
    inside = jax.jit(jax.vmap(problem.moves.project))
    found = [A.Replay(inside(moves)) for moves in sequences] + [A.Greedy(), A.Greedy(foresee=True)]
    if isinstance(problem, MovementGame):
        found += [A.PrintedMovement(), A.PrintedMovement(True), A.RepairedMovement()]
    if isinstance(problem, SwitchingCost) and isinstance(problem.problem, Experts):
        found += [A.PunishLast()]
    return found


def check(problem, names):
    rivals, played = adversaries(problem), 0
    for name in names:
        learner = LEARNERS[name]()
        if (promise := guarantee_of(learner, problem)) is None:
            continue
        played, runs = played + 1, RUNS if promise.expected else 1
        for adversary in filter(promise.covers, rivals):
            result = olwd.policy_regret(problem, learner, adversary, horizon=HORIZON, runs=runs)
            assert result.regret.mean() <= promise.bound, (name, adversary)
    return played


@pytest.mark.parametrize("name", QUICK)
def test_the_main_guarantees(name):
    assert check(PROBLEMS[name](), QUICK[name]) == len(QUICK[name])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in PROBLEMS if name not in ("isotron", "nonlinear")]
)
def test_every_guarantee(name):
    assert check(PROBLEMS[name](), LEARNERS) >= 3


@pytest.mark.parametrize("name", ["isotron", "nonlinear"])
def test_nothing_is_promised_on_a_continuum_that_is_not_convex(name):
    assert not any(guarantee_of(make(), PROBLEMS[name]()) for make in LEARNERS.values())


@pytest.mark.parametrize(
    ("problem", "learner", "bound", "adaptive"),
    [
        (Experts(5), L.Hedge(), np.sqrt(1000 * np.log(5) / 2), True),
        (MovementGame(8), L.LazyProjectedGradient(), np.sqrt(17 * 1000) + 2, True),
        (MovementGame(8000), L.MiniBatch(L.LazyProjectedGradient(), 20), 20000**0.5 + 51, True),
        (SwitchingCost(), L.LazyHedge(), 2 * np.sqrt((2 + 4 / 8) * 1000 * np.log(2)), False),
    ],
)
def test_the_bounds_have_their_closed_forms(problem, learner, bound, adaptive):
    promise = learner.guarantee(problem, 1000)
    assert promise.bound == pytest.approx(bound, rel=1e-5)
    assert promise.covers(A.Greedy()) == adaptive
    assert promise.covers(A.Constant(0.0))


@pytest.mark.parametrize("name", QUICK)
def test_nothing_is_promised_on_another_space_of_moves(name):
    problem = PROBLEMS[name]()
    other = olwd.analysis.with_moves(problem, Finite(10 * draw(problem.moves, 2, 0, edge=True)))
    assert not any(guarantee_of(make(), other) for make in LEARNERS.values())
