"""The reduction with the library's learners and a user's, the presets, and bases."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import scipy.special
import scipy.stats

import olwd_jax as olwd
from olwd_jax import learners, mdp as rl
from olwd_jax.game import run_keys
from olwd_jax.numerics import Stream, stream


def relative_gap(mdp, policy):
    return rl.gap(mdp, policy) / rl.gap(mdp, np.full(mdp.rewards.shape, 1 / mdp.actions))


def rescaled(mdp, scale, offset):
    return rl.MDP(mdp.transitions, mdp.rewards * scale + offset, mdp.discount, mdp.initial)


SMALL = rl.garnet(5, 2, 3, discount=0.8, seed=1)


class Plain(olwd.AbstractLearner):
    """A user's learner: it knows nothing of MDPs, and has no `distribution`."""

    reads: ClassVar = {"gradient"}

    def init(self, problem, horizon, key):
        return problem.policies, problem.policies.centre, 0.3 / horizon**0.5

    def act(self, carry, key):
        return carry[1]

    def update(self, carry, feedback):
        space, point, step = carry
        return space, space.project(point - step * feedback.gradient), step


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "learner",
    [
        Plain,
        lambda: learners.MirrorDescent(optimistic=True),
        lambda: (learners.RERM(), learners.MiniBatch(learners.MirrorDescent(), 2)),
        slow(learners.OnlineGradientDescent),
        slow(learners.LazyProjectedGradient),
        slow(learners.GAPS),
        slow(learners.FTPL),
        slow(lambda: learners.Doubling(learners.MirrorDescent())),
        slow(lambda: learners.Optax(optax.optimistic_gradient_descent(0.02))),
    ],
)
def test_any_learner_becomes_an_algorithm_whose_regret_is_its_certificate(learner):
    mdp = rescaled(SMALL, 30, -10)
    rounds = 16_000 if learner is learners.FTPL else 4000  # It moves only √T times.
    found = rl.reduce(mdp, learner(), rounds=rounds)
    assert float(found.regret) / rounds == pytest.approx(
        float(found.certificate), rel=0.02, abs=0.002
    )
    assert float(rl.certificate(mdp, found.point)) == pytest.approx(
        float(found.certificate), abs=0.002
    )
    assert rl.gap(mdp, found.policy) <= found.certificate
    assert relative_gap(mdp, found.policy) < 0.25


@pytest.mark.usefixtures("float64")
def test_the_reduction_is_a_problem_that_the_engine_plays_and_scores():
    problem, learner = rl.Reduction(SMALL), learners.OnlineGradientDescent()
    run = olwd.play(problem, learner, problem.adversary, horizon=200)
    values, occupancy = (np.mean(side[0], axis=0) for side in run.policies)
    bound = rl.residual(SMALL.in_unit_range(), (values, occupancy.reshape(5, 2)))
    b, minus_a = (np.sum(side[0], axis=0) for side in run.moves)
    regret = run.losses.sum() - np.minimum(b, 0).sum() - minus_a.min()
    assert regret / 200 == pytest.approx(bound)


def plain_pairs(mdp, draws, rounds, paper):
    """Algorithm 1 or the single-pair preset, on whole vectors. Gives every round's point."""
    (S, A), gamma, K = mdp.rewards.shape, float(mdp.discount), mdp.pairs
    r = (mdp.rewards - mdp.rewards.min()) / np.ptp(mdp.rewards)
    successors, chances = map(np.asarray, mdp.transitions)
    kappa, root = 1 / (1 - gamma), np.sqrt(K * rounds)
    steps = (S / kappa, 1 / kappa) if paper else (0.3 * S / kappa**2, 10)
    v, logits, shift, points = np.full(S, 0.5), np.zeros(K), kappa * paper, []
    for n, (start, uniform, noise, column, following) in enumerate(draws, 1):
        mu = scipy.special.softmax(logits)
        points.append(np.r_[v, mu])
        s, a = divmod(np.searchsorted(np.cumsum(mu), uniform), A)
        after = successors[s, a, np.searchsorted(np.cumsum(chances[s, a]), noise)]
        tried = r.flat[column] + kappa * (gamma * v[following] - v[column // A])
        logits[column] -= steps[1] / root * K * (shift - tried)
        if not paper:
            shift += (r[s, a] + kappa * (gamma * v[after] - v[s]) - shift) / min(n, 1000)
        g = np.bincount([start, after, s], [1, kappa * gamma, -kappa], S)
        v = np.clip(v - steps[0] / root * g, 0, 1)
    return np.array(points)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("preset", ["paper", "pairs"])
def test_the_tree_has_the_iterates_of_the_dense_algorithm(preset):
    rounds, draws = 5000, []
    found = rl.learn(SMALL, samples=2 * rounds, key=3, preset=preset)
    draw = jax.jit(lambda key: rl.Reduction(SMALL, "pairs").gradients.draw(key, 2048))
    key, ends = stream(run_keys(3, 1)[0], Stream.ADVERSARY), found.curve.rounds
    for begin, end in zip([0, *ends], ends, strict=False):
        for first in range(begin, end, 2048):
            d = draw(jax.random.fold_in(key, first))
            fields = d.start, d.uniform, d.noise[1], d.column, d.second.following
            draws += list(zip(*map(np.asarray, fields), strict=True))[: end - first]
    points = plain_pairs(SMALL, draws, rounds, preset == "paper")
    for end, policy in zip(ends[1:], found.curve.policies[1:], strict=True):
        mean = points[0 if preset == "paper" else end // 2 : end].mean(axis=0)
        table = mean[5:].reshape(5, 2)
        np.testing.assert_allclose(policy, table / table.sum(axis=1)[:, None], atol=1e-9)
    np.testing.assert_allclose(found.point.occupancy, table, atol=1e-11)
    np.testing.assert_allclose(SMALL.to_unit(found.point.values), mean[:5], atol=1e-11)


@pytest.mark.parametrize("width", [4, 37])
def test_samples_follow_the_table_and_never_take_a_chance_of_0(width):
    row = np.random.default_rng(0).random(width) * (np.arange(width) % 3 > 0)
    row /= row.sum()
    sampler = rl.MDP(np.tile(row, (width, 1, 1)), np.zeros((width, 1)), 0.5, row).sampler()
    noise = jnp.append(sampler.noise(jax.random.key(0), (20_000,)), jnp.array([0, 1 - 2**-24]))
    steps = jax.jit(jax.vmap(lambda u: sampler.step(u, 1, 0)[0]))(noise)
    for drawn in (steps, sampler.starts(jax.random.key(1), 20_000)[0]):
        counts = np.bincount(drawn, minlength=width)
        assert not counts[row == 0].any()
        assert scipy.stats.chisquare(counts[row > 0], row[row > 0] * len(drawn)).pvalue > 0.001


METHODS = {
    "sweeps": rl.learn,
    "pairs": lambda *args, **options: rl.learn(*args, preset="pairs", **options),
    "q_learning": rl.q_learning,
    "plug_in": rl.plug_in,
}


@pytest.mark.parametrize("name", METHODS)
def test_a_method_learns_in_any_units_and_finishes_on_ties(name):
    def method(mdp):
        return METHODS[name](mdp, samples=100_005, runs=2)

    found, far = method(SMALL), method(rescaled(SMALL, 1e3, 1e9))
    assert found.curve.samples[-1] == 100_000 + 4 * (name == "pairs")
    gaps = relative_gap(SMALL, found.curve.policies)
    assert gaps.shape == (2, 10)
    assert gaps[:, -1].max() < 0.02
    np.testing.assert_allclose(far.policy, found.policy, atol=1e-3)
    if found.certificate is not None:
        assert not np.array_equal(*found.curve.policies)
        assert (rl.gap(SMALL, found.policy) <= found.certificate).all()
        np.testing.assert_allclose(far.certificate, 1e3 * found.certificate, rtol=0.01)
    same = jax.tree.map(lambda x: np.broadcast_to(x[:1, :1], x.shape), SMALL.transitions)
    for flat in (rescaled(SMALL, 0, 3), rl.MDP(same, np.eye(5, 1) + np.zeros(2), 0.8)):
        np.testing.assert_allclose(rl.gap(flat, method(flat).policy), 0, atol=1e-12)


def test_a_run_does_not_depend_on_the_others_or_on_jit():
    def policy(key, runs=None):
        return rl.learn(SMALL, samples=100_005, key=key, runs=runs).policy

    np.testing.assert_allclose(jax.jit(policy)(jax.random.key(0)), policy(0, 2)[0], atol=1e-4)


def lake(discount):
    return rl.from_gymnasium("FrozenLake-v1", discount)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mdp", "samples", "targets", "seeds"),
    [
        (lambda: rl.garnet(50, 5, discount=0.9), 10**6, (0.01, 0.002), 20),
        (lambda: rl.forest(10, discount=0.9), 10**6, (0.02, 0.002), 20),
        (lambda: lake(0.9), 10**7, (0.15, 0.08), 20),
        (lambda: rl.garnet(50, 5, discount=0.99), 10**6, (0.02, 0.005), 5),
        (lambda: lake(0.99), 10**7, (0.10, 0.02), 5),
    ],
    ids=["garnet 0.9", "forest 0.9", "lake 0.9", "garnet 0.99", "lake 0.99"],
)
@pytest.mark.parametrize("preset", ["pairs", "sweeps"])
def test_the_presets_meet_their_targets_at_every_seed(preset, mdp, samples, targets, seeds):
    found = rl.learn(mdp := mdp(), samples=samples, preset=preset, runs=seeds)
    worst = relative_gap(mdp, found.policy).max()
    assert worst <= targets[preset == "sweeps"]


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 24))])
def test_the_default_is_within_half_a_percent_on_unseen_garnets(seed):
    random = np.random.default_rng([seed, 2020])
    actions, discount = int(random.integers(2, 11)), 1 - 10 ** random.uniform(-2.5, -0.2)
    states = int(random.integers(5, 300 // actions + 1))
    mdp = rl.garnet(states, actions, int(random.integers(2, 6)), discount=discount, seed=900 + seed)
    mdp = rescaled(mdp, 10 ** random.uniform(-3, 3), random.normal(0, 100))
    share = relative_gap(mdp, rl.learn(mdp, samples=2_000_000, key=seed).policy)
    assert share <= 0.005


def test_a_million_states_are_learnt_in_bases_of_which_no_column_would_do():
    small = rl.garnet(20, 4, discount=0.9)
    simulator, bases = rl.inflated(small, 50_000)
    assert simulator.states == 10**6
    found = rl.learn(simulator, samples=200_000, bases=bases)
    assert max(np.size(leaf) for leaf in jax.tree.leaves(found)) <= 10 * small.pairs
    policy = found.policy(np.arange(20))
    np.testing.assert_array_equal(found.policy(10**6 - 20 + np.arange(20)), policy)
    assert relative_gap(small, policy) <= 0.2
    alone = rl.BasisPolicy(jnp.eye(80), bases, 10**6)(np.arange(20))
    assert relative_gap(small, alone).min() > 0.5
    with pytest.raises(ValueError, match="from 0 to 999999"):
        found.policy(10**6)


@pytest.mark.slow
def test_theorem_3_as_published_learns_slowly():
    simulator, bases = rl.inflated(SMALL, 1000)
    found = rl.learn(simulator, samples=4_000_000, bases=bases, preset="paper")
    gaps = relative_gap(SMALL, found.curve.policies(np.arange(5)))
    assert gaps[-1] < 0.5 * gaps[0]


def coin(key, state, action):
    """Action 1 pays less at once, but leads to state 1, which pays a noisy 10 more."""
    return action, 10.0 * state - action + jax.random.uniform(key, minval=-1)


def simulator(step=coin, start=lambda key: 0, **changes):
    sizes = {"states": 2, "actions": 2, "discount": 0.5, "reward_range": (-2, 11)}
    return rl.Simulator(step, start, **sizes | changes)


@pytest.mark.parametrize("name", ["sweeps", "plug_in", slow("pairs"), slow("q_learning")])
def test_a_simulator_with_random_rewards_is_learnt(name):
    found = METHODS[name](simulator(), samples=40_000)
    assert found.certificate is None
    assert found.policy[:, 1].min() > 0.95


@pytest.mark.parametrize("name", ["pairs", "plug_in", slow("sweeps"), slow("q_learning")])
def test_a_rare_bad_draw_is_an_error_and_not_clamped(name):
    rare = simulator(lambda key, s, a: (a + 2 * (jax.random.uniform(key) < 2e-4), 0.0))
    with pytest.raises(ValueError, match="outside its declared range"):
        METHODS[name](rare, samples=100_000)


def test_bad_arguments_get_errors_that_name_the_cause():
    def bases(features=lambda s: jnp.ones(1), draw=lambda key, k: (0, k), density=None):
        return rl.Bases(features, draw, density or (lambda s: jnp.eye(2)))

    def learn(**options):
        return lambda: rl.learn(SMALL, **{"samples": 100} | options)

    for call, message in [
        (learn(samples=9), "a round takes 10"),
        (learn(samples=1e6), "whole number"),
        (learn(samples=10**15, preset="pairs"), "must be from 2 to"),
        (learn(preset="fast"), "`preset` must be one of"),
        (learn(bases=bases(features=lambda s: jnp.full(1, 2))), r"within \[-1, 1\]"),
        (learn(bases=bases(draw=lambda key, k: (5, k))), "state 5, outside 0 to 4"),
        (learn(bases=bases(density=lambda s: 1 - jnp.eye(2))), "positive at each pair"),
        (lambda: rl.learn(rl.forest(discount=1 - 1e-9), samples=100), "rounds to 1 in float32"),
        (
            lambda: rl.learn(rl.inflated(SMALL, 10**7)[0], samples=10**9),
            "without `bases` the limit",
        ),
        (lambda: simulator(reward_range=(0, 1)), "outside `reward_range`"),
        (lambda: simulator(start=lambda key: -1), "gave the state -1"),
        (lambda: simulator(lambda key, s, a: (0.5, 0.0)), "as one integer"),
        (lambda: rl.solve(simulator()), "gives only samples"),
        (lambda: rl.reduce(simulator(), Plain(), rounds=5), "gives only samples"),
        (lambda: rl.reduce(SMALL, Plain, rounds=5), "got the class Plain"),
        (lambda: rl.reduce(SMALL, (Plain(), learners.Fixed([1.0] * 10)), rounds=1), "simplex"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
