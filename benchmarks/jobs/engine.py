"""Unrolling, playing, the comparator and a whole sweep."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import plain_jax as plain
import plain_searches
from race import Job, Race, noisy_wave, normal
from scipy import optimize

import olwd_jax as olwd


def unrolling(parts, space, policies, moves):
    problem = olwd.make_problem(*parts, policies=space)
    baseline = partial(plain.counterfactual_totals, *parts, policies, moves)
    return Race(partial(olwd.counterfactual_totals, problem, policies, moves), (baseline,))


def totals(states, inputs, *, policies=4096, horizon=1000, nonlinear=False):
    A, B, Q, R = plain.random_plant(states, inputs)
    step, loss = plain.lq_functions(A, B, Q, R)

    def saturating(K, x, w):
        return jnp.tanh(A @ x + B @ jnp.clip(K @ x, -1, 1)) + w

    parts = saturating if nonlinear else step, loss, jnp.zeros(states)
    gains = min(0.03, 0.1 / states**0.5) * normal(policies, inputs, states)
    race = unrolling(parts, olwd.spaces.Ball((inputs, states)), gains, normal(horizon, states))
    # The baseline's running sum in float32 loses digits over many rounds.
    return race._replace(check=partial(np.testing.assert_allclose, rtol=max(1e-4, horizon * 1e-8)))


def networks(policies, hidden, *, states=4, inputs=2, horizon=1000):
    A, B, Q, R = plain.random_plant(states, inputs)

    def control(layers, x):
        return layers[2] @ jnp.tanh(layers[1] @ jnp.tanh(layers[0] @ x))

    def step(layers, x, w):
        return A @ x + B @ control(layers, x) + w

    def loss(layers, x, w):
        u = control(layers, x)
        return x @ Q @ x + u @ R @ u

    shapes = (hidden, states), (hidden, hidden), (inputs, hidden)
    layers = tuple(normal(policies, *shape) / shape[1] for shape in shapes)
    space = olwd.spaces.Box(
        *(tuple(jnp.full(shape, end) for shape in shapes) for end in (-1.0, 1.0))
    )
    return unrolling((step, loss, jnp.zeros(states)), space, layers, normal(horizon, states))


def losses(states, inputs, *, policies, horizon):
    step, loss = plain.lq_functions(*plain.random_plant(states, inputs))
    problem = olwd.make_problem(step, loss, jnp.zeros(states), olwd.spaces.Ball((inputs, states)))
    arguments = 0.03 * normal(policies, inputs, states), normal(horizon, states)

    def one(K, moves):
        return jax.lax.scan(lambda x, w: (step(K, x, w), loss(K, x, w)), jnp.zeros(states), moves)[
            1
        ]

    baseline = partial(jax.jit(jax.vmap(one, (0, None))), *arguments)
    return Race(partial(olwd.counterfactual_losses, problem, *arguments), (baseline,))


def gaussian(states):
    return olwd.adversaries.IID(lambda key: jax.random.normal(key, (states,)))


def gpc(states, inputs, *, runs=512, horizon=1000):
    plant = plain.random_plant(states, inputs)
    game = olwd.problems.DisturbedLQ(*plant), olwd.learners.GPC(), gaussian(states)

    @jax.jit
    def baseline(key):
        disturbances = jax.random.normal(key, (runs, horizon, states))
        return plain.gpc_totals(*plant, game[0].riccati.gain, disturbances)

    def check(theirs, ours):  # They differ in their draws and step sizes.
        np.testing.assert_allclose(ours.sum(axis=1).mean(), theirs.mean(), rtol=0.05)

    return Race(
        lambda: olwd.play(*game, horizon=horizon, runs=runs).losses,
        (partial(baseline, jax.random.key(0)),),
        check,
    )


def comparator(states, inputs, *, horizon=100_000):
    plant, moves = plain.random_plant(states, inputs), noisy_wave(horizon, states)
    problem, functions = olwd.problems.DisturbedLQ(*plant), plain.lq_functions(*plant)
    start, rest = np.asarray(problem.riccati.gain, float).ravel(), jnp.zeros(states)

    def objective(vector):
        gain = vector.reshape(inputs, states).astype(np.float32)
        total, gradient = plain.total_and_gradient(*functions, rest, gain, moves)
        if not np.isfinite(total):
            return 1e6, np.zeros_like(vector)
        return float(total) / horizon, np.asarray(gradient, float).ravel() / horizon

    def baseline():
        """One descent from the Riccati gain, which stops when a step gains under a millionth."""
        return optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}
        ).x

    def check(gain, ours):
        theirs = olwd.counterfactual_totals(problem, gain.reshape(1, inputs, states), moves)[0]
        assert 0.999 * theirs <= ours <= 1.00002 * theirs

    return Race(lambda: olwd.best_in_hindsight(problem, moves).value, (baseline,), check)


def ftpl_sweep(states, inputs, *, seeds, horizon):
    plant = plain.random_plant(states, inputs)
    problem, functions = olwd.problems.DisturbedLQ(*plant), plain.lq_functions(*plant)
    wave = olwd.adversaries.Sinusoid(period=50, noise=0.3)
    drawn = olwd.play(problem, olwd.learners.Riccati(), wave, horizon=horizon, runs=seeds).moves
    arguments = problem.riccati.gain, drawn.disturbance, jax.random.split(jax.random.key(0), seeds)

    def ours():
        table = olwd.sweep(
            problem, olwd.learners.FTPL(), wave, horizons=horizon, seeds=seeds, checkpoints=1
        )
        return table["learner_loss"].to_numpy(), table["comparator_loss"].to_numpy()

    def check(theirs, ours):
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-3)
        np.testing.assert_allclose(ours[0].mean(), theirs[0].mean(), rtol=0.1)

    baseline = partial(plain_searches.ftpl_totals, *functions, int(horizon**0.5), *arguments)
    return Race(ours, (baseline,), check)


def gpc_sweep(*, seeds, horizon):
    game = olwd.problems.DisturbedLQ(*plain.random_plant(2, 1)), olwd.learners.GPC(), gaussian(2)
    return Race(lambda: olwd.sweep(*game, horizons=horizon, seeds=seeds, checkpoints=1))


def _fresh(random):
    def between(low, high):
        return round(float(np.exp(random.uniform(np.log(low), np.log(high)))))

    for work, count, most, rounds in [
        *[(totals, "policies", 10_000, (100, 3000))] * 3,
        (losses, "policies", 3000, (100, 3000)),
        *[(gpc, "runs", 1000, (300, 3000))] * 2,
        (comparator, None, None, (1000, 200_000)),
    ]:
        states = between(2, 16 if work is totals else 8)
        size = ({count: between(10, most)} if count else {}) | {"horizon": between(*rounds)}
        shape = " × ".join(f"{count:,}" for count in size.values())
        name = f"fresh: {work.__name__}, {states} states, {shape}"
        yield Job(name, partial(work, states, 1 + states // 3, **size), 1)


def jobs(random):
    return [
        Job("totals, 2 states", partial(totals, 2, 1), 20),
        Job("totals, 4 states", partial(totals, 4, 2), 12),
        Job("totals, 8 states", partial(totals, 8, 3), 3),
        Job("totals, 4 states, tanh and clip", partial(totals, 4, 2, nonlinear=True), 1),
        Job("totals, 11 states", partial(totals, 11, 4, policies=1024), 1),
        Job("totals, 48 states, 256 policies", partial(totals, 48, 12, policies=256), 1),
        Job("totals, one policy", partial(totals, 4, 2, policies=1), 1),
        Job("totals, 12 policies", partial(totals, 4, 2, policies=12), 1),
        Job("totals, one policy, 10⁶ rounds", partial(totals, 4, 2, policies=1, horizon=10**6), 1),
        Job("totals, 64 networks of 32 units", partial(networks, 64, 32), 1),
        Job("totals, one network of 64 units", partial(networks, 1, 64), 1),
        Job("GPC, 4 states", partial(gpc, 4, 2), 4),
        Job("GPC, 8 states", partial(gpc, 8, 3), 1),
        Job("GPC, one run of 10,000 rounds", partial(gpc, 4, 2, runs=1, horizon=10_000), 1),
        Job("comparator, 4 states", partial(comparator, 4, 2), 10),
        Job("comparator, 6 states", partial(comparator, 6, 2), 1),
        Job("FTPL sweep, 32 × 900", partial(ftpl_sweep, 2, 1, seeds=32, horizon=900), 1),
        Job(
            "FTPL sweep, 256 × 10,000",
            partial(ftpl_sweep, 2, 1, seeds=256, horizon=10_000),
            10,
            one_core=True,
        ),
        Job("GPC sweep, 1,000 × 1,000", partial(gpc_sweep, seeds=1000, horizon=1000)),
        *_fresh(random),
    ]
