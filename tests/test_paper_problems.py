"""Each problem of the paper against a float64 loop, and its constants against random play."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from games import PROBLEMS, draw, rows
from hypothesis import given, strategies as st
from references import fixed_losses, loop_losses, minimum
from toys import Script

import olwd_jax as olwd
from olwd_jax.adversaries import Replay
from olwd_jax.problems import (
    Experts,
    FiniteGame,
    Isotron,
    MovementGame,
    NonlinearControl,
    Signed,
    Tracking,
)


def _tracking(problem):
    A, B, Q, R, K = (np.asarray(getattr(problem, n), float) for n in ("A", "B", "Q", "R", "gain"))
    return (
        lambda p, x, z: A @ x + B @ (K @ x + p),
        lambda p, x, z: (x - z) @ Q @ (x - z) + (K @ x + p) @ R @ (K @ x + p),
        np.zeros(2),
    )


def _isotron_loss(p, x, z):
    heights = np.r_[0, np.cumsum(p["slopes"] * 0.5)]
    heights += p["intercept"] - heights[2]
    link = np.clip(np.interp(z["features"] @ p["weights"], np.linspace(-1, 1, 5), heights), -1, 1)
    return (z["label"] - link) ** 2 + (z["target"] - p["level"]) ** 2 + (x - p["level"]) ** 2


def _nonlinear(problem):
    A, B = np.asarray(problem.A, float), np.asarray(problem.B, float)
    return (
        lambda p, x, z: np.tanh(A @ x + B @ (p["gain"] @ x + p["offset"])),
        lambda p, x, z: np.sum((x - z) ** 2) / 8,
        np.zeros(2),
    )


def _finite(problem):
    loss, following = np.asarray(problem.losses), np.asarray(problem.next_state)
    return lambda *at: following[at], lambda *at: loss[at], 0


def _mdp(problem):
    P = np.asarray(problem.transitions, float)
    return (
        lambda p, d, z: np.einsum("x,xu,xuy->y", d, p, P),
        lambda p, d, z: np.einsum("x,xu,xu", d, p, z),
        np.eye(len(P))[0],
    )


def _keep(policy, state, move):
    return policy


# Step, loss and first state, written from the paper.
RULES = {
    "experts": lambda _: (_keep, lambda p, x, z: z[p], 0),
    "mixed experts": lambda _: (_keep, lambda p, x, z: p @ z, 0),
    "switching": lambda _: (_keep, lambda p, x, z: z[p] + 0.5 * (p != x), 0),
    "repeat": lambda _: (_keep, lambda p, x, z: z[p] + (p == x), 0),
    "signed": lambda _: (_keep, lambda p, x, z: z.sign * z.move[p] + (p != x), 0),
    "memory": lambda _: (
        lambda p, x, z: [p, x[0]],
        lambda p, x, z: ((p + x[0] + x[1]) / 3 - z) ** 2,
        [0, 0],
    ),
    "movement": lambda _: (
        _keep,
        lambda p, x, z: p @ z + min(4 * np.linalg.norm(p - x), 1),
        np.zeros(3),
    ),
    "isotron": lambda _: (lambda p, x, z: p["level"], _isotron_loss, 0),
    "tracking": _tracking,
    "nonlinear": _nonlinear,
    "finite": _finite,
    "mdp": _mdp,
    "rotating mdp": _mdp,
}
EACH = pytest.mark.parametrize("name", PROBLEMS)


def paid(problem, policies, moves):
    """The expected losses of a path of policies."""
    lifted = problem.lift(1)
    return olwd.play(lifted, Script(policies), Replay(moves), horizon=len(rows(moves))).losses[0]


@EACH
def test_losses_match_the_loop(name, either_precision):
    problem = PROBLEMS[name]()
    rules, moves = RULES[name](problem), draw(problem.moves, 40, 0)
    policies = draw(problem.policies, 40, 1)
    expected = loop_losses(*rules, rows(policies), rows(moves))
    np.testing.assert_allclose(paid(problem, policies, moves), expected, rtol=1e-4, atol=1e-5)
    expected = [fixed_losses(*rules, policy, rows(moves)) for policy in rows(policies)]
    found = olwd.counterfactual_losses(problem, policies, moves)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@EACH
def test_the_stationary_loss_is_the_limit(name):
    problem = PROBLEMS[name]()
    rules = RULES[name](problem)
    for policy, move in zip(*(rows(draw(s, 3, 2)) for s in (problem.policies, problem.moves))):  # noqa: B905
        limit = fixed_losses(*rules, policy, [move] * 300)[-1]
        assert olwd.stationary_loss(problem, policy, move) == pytest.approx(limit, 1e-4, 1e-6)


@EACH
def test_the_constants_hold(name):
    problem = PROBLEMS[name]()
    (step, loss, start), known = RULES[name](problem), problem.constants
    policies, moves = (draw(s, 60, 3, edge=True) for s in (problem.policies, problem.moves))
    losses = loop_losses(step, loss, start, rows(policies), rows(moves))
    assert known.loss_range[0] - 1e-6 <= losses.min() <= losses.max() <= known.loss_range[1] + 1e-6
    for first, second, move in zip(rows(policies), rows(policies)[1:], rows(moves), strict=False):
        state = start
        for _ in range(30):
            state = step(first, state, move)
        there, here = (fixed_losses(step, loss, x, second, rows(moves)) for x in (state, start))
        assert np.abs(there - here).sum() <= known.mixing + 1e-6
    if known.lipschitz is None:
        return
    settled, slopes = jax.jit(jax.vmap(jax.value_and_grad(problem.stationary_loss)))(
        policies, moves
    )

    def norms(tree):
        return np.sqrt(sum(np.sum(x.reshape(60, -1) ** 2, axis=1) for x in jax.tree.leaves(tree)))

    assert norms(slopes).max() <= known.lipschitz * (1 + 1e-5)
    path = norms(jax.tree.map(lambda x: np.diff(x, axis=0, prepend=x[:1]), policies)).sum()
    assert np.abs(losses - settled).sum() <= known.mixing + known.movement * path


@pytest.mark.parametrize("name", ["movement", "tracking", "nonlinear", "isotron", "mixed experts"])
@pytest.mark.slow
def test_the_comparator_is_as_good_as_scipys(name):
    problem = PROBLEMS[name]()
    rules, space = RULES[name](problem), problem.policies
    moves = jax.tree.map(lambda x: 0.7 * x + 0.3 * x[0], draw(problem.moves, 200, 4))
    best = olwd.best_in_hindsight(problem, moves)
    exact = fixed_losses(*rules, jax.tree.map(np.asarray, best.policy), rows(moves)).sum()
    assert best.value == pytest.approx(exact, rel=1e-4)
    assert best.converged
    assert space.contains(best.policy)
    start, unravel = jax.flatten_util.ravel_pytree(draw(space, 1, 5))

    @jax.jit
    def total(vector):
        return olwd.counterfactual_totals(problem, jax.vmap(space.project)(unravel(vector)), moves)[
            0
        ]

    theirs = minimum(lambda vector: float(total(vector.astype(np.float32))), [start])
    assert best.value <= theirs + 1e-4 * abs(theirs)


@given(st.integers(0, 10**6))
def test_a_finite_games_comparator_is_the_best_of_its_policies(seed):
    rng = np.random.default_rng(seed)
    loss, following = rng.uniform(size=(3, 4, 2)), rng.integers(4, size=(3, 4, 2))
    following[:, :2] = [[1, 1], [0, 0]]  # These two states never merge.
    problem, moves = FiniteGame(loss, following, 3), rng.integers(2, size=9)
    rules = lambda *at: following[at], lambda *at: loss[at], 3
    best = olwd.best_in_hindsight(problem, moves)
    assert best.certified
    assert best.value == pytest.approx(min(fixed_losses(*rules, p, moves).sum() for p in range(3)))


@given(st.integers(0, 10**6))
def test_a_finite_games_memory_matches_brute_force(seed):
    following = np.random.default_rng(seed).choice(3, (2, 3, 2), p=[0.7, 0.2, 0.1])

    def merged(rounds):
        for policy, *moves in itertools.product(range(2), repeat=rounds + 1):
            states = np.arange(3)
            for move in moves:
                states = following[policy, states, move]
            if np.ptp(states):
                return False
        return True

    expected = next((rounds for rounds in range(5) if merged(rounds)), None)
    assert FiniteGame(np.zeros((2, 3, 2)), following).constants.memory == expected


def test_the_movement_games_comparator_has_the_closed_form():
    for price, length in itertools.product((0.3, 5), (0.2, 0.6, 7)):
        moves = np.tile([0.6, 0, 0.8], (10, 1)) * length / 10
        best = olwd.best_in_hindsight(MovementGame(price), moves)
        assert best.certified
        assert best.value == pytest.approx(min(0, min(price, 1) - length), abs=1e-5)


def test_another_class_pays_for_its_first_switch_under_noise_too():
    game = olwd.problems.SwitchingCost(olwd.problems.OnlineMDP(np.full((2, 2, 2), 0.5)), price=3)
    always = np.repeat(np.eye(2)[:, None], 2, axis=1)
    narrow = game.with_policies(olwd.spaces.Finite(always))
    losses = olwd.counterfactual_losses(narrow, always, np.zeros((2, 2, 2)))
    np.testing.assert_array_equal(losses, [[3, 0], [3, 0]])


def test_the_link_has_a_finite_gradient_at_its_knots():
    problem = Isotron()
    move = {"features": jnp.array([1.0, 0]), "label": 1.0, "target": 0.0}
    policy = problem.policies.centre | {"slopes": jnp.ones(4)}
    slope = jax.grad(problem.stationary_loss)(policy, move)
    np.testing.assert_allclose(slope["weights"], [-2, 0])


TABLE, ZEROS = np.ones((2, 2, 2)), np.zeros((2, 2, 2), int)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FiniteGame(TABLE, ZEROS[0]), "tables of one shape"),
        (lambda: FiniteGame(TABLE, ZEROS + 2), "`next_state` is out of range at policy 0"),
        (lambda: FiniteGame(TABLE, ZEROS - 1), "`next_state` is out of range"),
        (lambda: FiniteGame(TABLE, ZEROS + 0.5), "`next_state` is out of range"),
        (lambda: FiniteGame(TABLE, ZEROS, 2), "`initial_state` is out of range"),
        (lambda: FiniteGame(TABLE * np.nan, ZEROS), "`loss`"),
        (lambda: olwd.best_in_hindsight(FiniteGame(TABLE, ZEROS), [0, 2]), "range at round 1"),
        (lambda: olwd.counterfactual_totals(FiniteGame(TABLE, ZEROS), [-1], [0]), "out of range"),
        (lambda: olwd.counterfactual_totals(Experts(), [2], [[0, 1]]), "out of range"),
        (lambda: olwd.best_in_hindsight(Signed(Experts()), ([[0, 1]], [0.5])), "-1 or 1"),
        (lambda: olwd.best_in_hindsight(Signed(Experts()), [[0, 1]]), "tuple"),
        (lambda: MovementGame(-1), "`price`"),
        (lambda: Tracking(2, 1, gain=1), "u = K x"),
        (lambda: Tracking(0.5, 1, gain=[[1, 2]]), "`gain` must have shape"),
        (lambda: NonlinearControl(0.95, 1), "below `contraction`"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
