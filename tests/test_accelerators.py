"""The code that a GPU or a TPU would get: it lowers for both, and never calls back to the host."""

import functools
import importlib
import pkgutil
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from games import PROBLEMS, draw
from references import lq_functions, lq_total, noisy_wave, random_plant
from test_every_learner import EVERY, GAMES

import olwd_jax as olwd
from olwd_jax import adversaries as A, analysis, learners as L, mdp, problems as P, search
from olwd_jax.numerics import compiled, untraced
from olwd_jax.spaces import Ball, Box

PLANT = random_plant(2, 1, 0.8, 0)


@pytest.fixture
def as_accelerator(monkeypatch):
    """Take the library's branches for an accelerator, on whatever device there is."""
    jax.clear_caches()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    yield
    jax.clear_caches()


def lower(function, *args):
    for platform in ("cuda", "tpu"):
        flat = jax.jit(lambda *args: jax.tree.leaves(function(*args)))
        text = jax.export.export(flat, platforms=[platform])(*args).mlir_module()
        assert "callback" not in text


def noise_for(problem):
    return A.IID(
        problem.moves.sample if problem.moves else lambda key: jax.random.normal(key, (2,))
    )


def regret_of(learner, game):
    problem = GAMES[game]()
    noise = noise_for(problem)
    return lambda key: olwd.policy_regret(problem, learner, noise, horizon=20, key=key, runs=3)


def test_what_an_accelerator_lacks_is_noticed():
    with pytest.raises(NotImplementedError):
        lower(jax.scipy.linalg.schur, jnp.eye(2))
    with pytest.raises(ValueError, match=r"platform|callback"):
        lower(lambda x: jax.pure_callback(np.sin, x, x), jnp.eye(2))


def test_the_accelerators_branches_give_the_same_totals(as_accelerator):
    problem = olwd.make_problem(*lq_functions(*PLANT), [0, 0], Ball((1, 2), 0.1))
    gains, moves = draw(problem.policies, 5000, 0), noisy_wave(30, 2, 9)
    expected = [lq_total(PLANT, np.asarray(gain, float), moves) for gain in gains[::999]]
    found = olwd.counterfactual_totals(problem, gains, moves)
    np.testing.assert_allclose(found[::999], expected, rtol=1e-5)


def test_the_main_job_lowers(as_accelerator):
    lower(regret_of(L.GPC(2), "lq"), jax.random.key(0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "game"), EVERY, ids=[f"{type(each).__name__} on {game}" for each, game in EVERY]
)
def test_every_learner_lowers(as_accelerator, learner, game):
    lower(regret_of(learner, game), jax.random.key(0))


def use_everything():
    moves = Box(-1, 1)
    own = olwd.make_problem(
        lambda k, x, w: jnp.tanh(k * x / 2 + w),
        lambda k, x, w: (x - k) ** 2,
        0.0,
        moves,
        moves=moves,
    )
    noise, descent = A.IID(moves.sample), L.OnlineGradientDescent()
    short = {"horizon": 4, "steps": 2}
    olwd.counterfactual_totals(own, jnp.zeros(3), jnp.ones(4))
    olwd.best_in_hindsight(own, jnp.ones(4))
    olwd.stationary_loss(own, jnp.zeros(()), jnp.ones(()))
    olwd.policy_regret(own, descent, A.Constant(1.0), horizon=4, split=True)
    olwd.policy_regret(PROBLEMS["memory"](), descent, noise, horizon=4, split=True)
    olwd.sweep(P.Experts(), L.Hedge(), A.BreakLeader(), horizons=4, checkpoints=1)
    for learner, game in EVERY:
        if isinstance(learner, L.SDP | L.PI | L.Thermostat | L.HInfinity):
            problem = GAMES[game]()
            olwd.play(problem, learner, noise_for(problem), horizon=4)
            learner.guarantee(problem, 4)
    P.Building([1], [[0]], [0.1], [1]), P.Pendulum(), PROBLEMS["tracking"]()

    olwd.rademacher(own, **short)
    olwd.minimax_value(P.SwitchingCost(P.Experts()), horizon=2)
    analysis.run_stability(own, descent, noise, horizon=4, stationary=True)
    analysis.worst_stability(own, descent, horizon=4, generations=1)
    analysis.mixing_gap(own, horizon=4, generations=1)
    analysis.dual_stability(own, horizon=4, generations=1)
    analysis.play_dual(own, noise, horizon=4)

    olwd.search_policy(own, noise, **short)
    search.value_and_gradient(own, 0.5, noise, horizon=4)
    search.regret_gradient(own, descent, noise, horizon=4)
    search.tune(own, descent, noise, **short)
    search.search_adversary(own, descent, **short)
    search.search_adversary(own, descent, adaptive=True, **short)
    search.search_robust(own, turns=1, **short)

    forest = mdp.forest(discount=0.9)
    for tables in (forest, mdp.garnet(70, 2, discount=0.9), mdp.stack([forest, forest])):
        mdp.solve(tables, tolerance=1e-2)
    policy = mdp.learn(forest, samples=60, preset="pairs").policy
    mdp.advantage(forest, mdp.values_of(forest, policy))
    mdp.balance(forest, mdp.occupancy(forest, policy))
    mdp.lagrangian(forest, np.zeros(forest.states), policy / forest.states)
    for method in (mdp.learn, mdp.q_learning, mdp.plug_in):
        method(forest, samples=60)
    simulator, bases = mdp.inflated(forest, 2)
    mdp.learn(simulator, samples=600, bases=bases).policy(np.arange(2))


@pytest.mark.slow
def test_every_compiled_function_lowers(as_accelerator, monkeypatch):
    for module in pkgutil.walk_packages(olwd.__path__, "olwd_jax."):
        importlib.import_module(module.name)
    modules = [module for name, module in sys.modules.items() if name.startswith("olwd_jax")]
    code = compiled(lower).__code__
    every = {f for m in modules for f in vars(m).values() if getattr(f, "__code__", None) is code}
    reached, lowered = set(), set()

    def lowering(function, jitted, static, arrays):
        reached.add(function)
        if untraced() and (function, static) not in lowered:  # A traced call is part of another.
            lowered.add((function, static))
            lower(functools.partial(jitted, static), arrays)
        return jitted(static, arrays)

    for function in every:
        cell = function.__closure__[code.co_freevars.index("nested")]
        monkeypatch.setattr(
            cell, "cell_contents", functools.partial(lowering, function, cell.cell_contents)
        )
    use_everything()
    assert [f"{f.__module__}.{f.__name__}" for f in every - reached] == []
