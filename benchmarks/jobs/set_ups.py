"""What builds, reads, saves or looks something up. Only reading a trace has a peer."""

import tempfile
from functools import partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pyarrow.csv
from race import Job, Race, normal

import olwd_jax as olwd
from olwd_jax import adversaries as A, analysis, learners as L, mdp as rl, problems as P, search
from olwd_jax.spaces import Ball, CostPairs

SCRATCH = tempfile.TemporaryDirectory()


def trace(rows):
    path = Path(SCRATCH.name, "trace.csv")
    np.savetxt(path, normal(rows, 2), "%.4f", ",", header="a,b", comments="")
    peers = (
        lambda: np.loadtxt(path, delimiter=",", skiprows=1),
        lambda: np.stack(pyarrow.csv.read_csv(path).columns, axis=1),
    )
    return Race(lambda: A.Trace(path, ["a", "b"]).moves, peers)


def stored(size):
    path, moves = Path(SCRATCH.name, "found.npz"), A.Replay(normal(size, 4))

    def ours():
        search.save(path, L.Fixed(moves.moves))
        learner = search.load(path), search.load_learner(path)
        search.save(path, moves)
        return learner, search.load_adversary(path)

    return Race(ours)


def rates(seeds):
    coins = A.IID(P.Experts().moves.sample)
    table = olwd.sweep(P.Experts(), L.Hedge(), coins, horizons=[8, 32, 128], seeds=seeds)
    return Race(partial(olwd.fit_rates, table))


def bounds(horizon):
    game, plant = P.MovementGame(), P.OnlineLQR(0.5, 1.0, moves=CostPairs(1, 1))
    calls = [
        *(partial(f, game) for f in (analysis.theorem_1, analysis.proposition_2)),
        *(partial(f, game) for f in (analysis.corollary_5, analysis.all_bounds)),
        partial(analysis.appendix_bounds, P.Isotron()),
        partial(analysis.lqr_bound, plant, kappa=2.0, gamma=0.3, trace=1.0),
    ]
    return Race(lambda: [call(horizon=horizon) for call in calls])


def own_problem(size):
    def ours():
        problem = olwd.make_problem(
            lambda K, x, w: K * x + w, lambda K, x, w: x @ x, jnp.zeros(size), Ball(size)
        )
        return analysis.influence(analysis.with_moves(problem, Ball(size)))

    return Race(ours)


def generated(states):
    def ours():
        side, discount = round(states**0.5), {"discount": 0.9}
        made = rl.garnet(states, 4, **discount), rl.gridworld(side, side, **discount)
        pair = rl.stack([rl.forest(states, **discount), rl.chain(states, **discount)])
        return pair, rl.inflated(made[0], 2)[1]

    return Race(ours)


def variants(count):
    def ours():
        made = olwd.vary(L.GPC, learning_rate=np.linspace(0.1, 1, count))
        return [search.settings_of(variant.built) for variant in made]

    return Race(ours)


def jobs(random):
    sized = {
        "`Trace`, {:,} rows of CSV": (trace, 1000, 300_000),
        "`save`, `load`, `load_learner`, `load_adversary`, {:,} rounds": (stored, 100, 10**6),
        "`fit_rates`, {:,} seeds": (rates, 16, 2000),
        "`theorem_1`, `proposition_2`, `corollary_5`, `appendix_bounds`, `lqr_bound`, "
        "`all_bounds`, {:,} rounds": (bounds, 100, 10**6),
        "`make_problem`, `with_moves`, `influence`, {:,} states": (own_problem, 2, 10_000),
        "`random_plant`, {} states": (lambda n: Race(partial(P.random_plant, n, 2)), 2, 48),
        "`garnet`, `gridworld`, `forest`, `chain`, `stack`, `inflated`, {:,} states": (
            generated,
            16,
            40_000,
        ),
        "`vary`, `settings_of`, {:,} variants": (variants, 4, 1000),
        "`from_gymnasium`, {}": (
            lambda name: Race(partial(rl.from_gymnasium, name, 0.9)),
            "FrozenLake-v1",
            "Taxi-v4",
        ),
        "`scoreboard`, one rival, search {}": (
            lambda on: Race(
                partial(olwd.scoreboard, entries="switching", rivals="RERM", search=on, show=False)
            ),
            False,
            True,
        ),
    }
    plants = P.double_integrator, P.laplacian, P.linear_pendulum
    return [
        *(
            Job(name.format(size), partial(set_up, size))
            for name, (set_up, *sizes) in sized.items()
            for size in sizes
        ),
        Job(
            "`double_integrator`, `laplacian`, `linear_pendulum`",
            lambda: Race(lambda: [make() for make in plants]),
        ),
        Job("`from_gymnax`, Pendulum-v1", lambda: Race(partial(P.from_gymnax, "Pendulum-v1"))),
    ]
