"""Planning against QuantEcon, which is optional to install, and learning from samples."""

import importlib.util
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from race import Job, Race

from olwd_jax import mdp as rl
from olwd_jax.mdp._learn import pair_steps
from olwd_jax.mdp._single_pair import first_iterate, play_block
from olwd_jax.numerics import compiled

TOLERANCE = 1e-6


def million():
    small = rl.garnet(20, 4, discount=0.9)
    simulator, bases = rl.inflated(small, 50_000)

    def ours():
        policy = rl.learn(simulator, samples=1_000_000, bases=bases).policy(np.arange(small.states))
        assert rl.gap(small, policy) < rl.gap(small, np.full((20, 4), 0.25)) / 5

    return Race(ours)


def single_pairs():
    mdp = rl.garnet(30, 5, discount=0.9)
    return Race(lambda: rl.learn(mdp, samples=2_000_000, preset="pairs").policy)


@jax.jit
def dense_steps(pairs, steps, iterate, draws):
    """Algorithm 1 on whole vectors. It gives the last values and the sums of the points."""
    queries, gamma = pairs.queries, pairs.queries.discount

    def one_round(carry, drawn):
        v, logits, sums = carry
        mu = jax.nn.softmax(logits)
        column = jnp.searchsorted(jnp.cumsum(mu), drawn.uniform, side="right")
        first = queries.ask(drawn.noise, column)
        places = jnp.stack([drawn.start, first.following, first.state])
        g = jnp.zeros_like(v).at[places].add(jnp.array([1 - gamma, gamma, -1]) / (1 - gamma))
        loss = len(mu) * (iterate.shift - queries.advantage(v, drawn.second))
        logits = logits.at[drawn.column].add(-steps.occupancy * loss)
        return (jnp.clip(v - steps.values * g, 0, 1), logits, (sums[0] + v, sums[1] + mu)), None

    start = iterate.values, iterate.logits, jax.tree.map(jnp.zeros_like, iterate[:2])
    v, _, sums = jax.lax.scan(one_round, start, draws)[0]
    return v, sums


@compiled
def tree_steps(pairs, steps, iterate, draws):
    iterate, sums = play_block(pairs, steps, iterate, draws, 0, len(draws.column))
    return iterate.values, sums


def steps(states, count):
    mdp = rl.garnet(states, 10, discount=0.9)
    pairs, sizes = rl.Reduction(mdp, "pairs").gradients, pair_steps(mdp, 10**7, paper=True)
    setting = pairs, sizes, first_iterate(pairs, sizes), pairs.draw(jax.random.key(0), count)
    check = partial(jax.tree.map, partial(np.testing.assert_allclose, rtol=1e-9))
    return Race(partial(tree_steps, *setting), (partial(dense_steps, *setting),), check)


def random_dense(states, actions, discount, batch=()):
    random = np.random.default_rng(0)
    transitions = random.dirichlet(np.ones(states), (*batch, states, actions))
    return rl.MDP(transitions, random.random((*batch, states, actions)), discount)


def in_quantecon(mdp):
    from quantecon.markov import DiscreteDP

    rewards, discount = np.array(mdp.rewards), float(mdp.discount)
    if not isinstance(mdp.transitions, rl.Sparse):
        return DiscreteDP(rewards, np.array(mdp.transitions), discount)
    successors, probabilities = map(np.ravel, mdp.transitions)
    rows = np.repeat(np.arange(mdp.pairs), len(successors) // mdp.pairs)
    matrix = scipy.sparse.csr_matrix((probabilities, (rows, successors)), (mdp.pairs, mdp.states))
    return DiscreteDP(rewards.ravel(), matrix, discount, *divmod(np.arange(mdp.pairs), mdp.actions))


def their_values(models, method):
    return np.stack([m.solve(method, epsilon=TOLERANCE, max_iter=10**6).v for m in models])


def solve(make, *arguments, methods=("mpi", "pi"), **options):
    """QuantEcon's value iteration is left out, since it is far slower on all of these."""
    mdp = make(*arguments, **options)

    def ours():
        solution = rl.solve(mdp, tolerance=TOLERANCE)
        assert np.all(solution.converged)
        return solution.values

    def check(theirs, ours):
        np.testing.assert_allclose(np.ravel(ours), theirs.ravel(), 0, 2 * TOLERANCE)

    if importlib.util.find_spec("quantecon") is None:
        return Race(ours)
    models = [in_quantecon(one) for one in (mdp.members() if mdp.batched else [mdp])]
    return Race(ours, tuple(partial(their_values, models, method) for method in methods), check)


def jobs(random):
    states, actions = map(int, random.integers([30, 2], [600, 20]))
    # QuantEcon's policy iteration never stops on the grid's tied actions.
    grid = partial(solve, rl.gridworld, 50, 50, discount=0.999, methods=("mpi",))
    exact = [
        ("`solve`, dense, 1,000 × 10", partial(solve, random_dense, 1000, 10, 0.99), 2),
        ("`solve`, sparse, 1,000 × 10", partial(solve, rl.garnet, 1000, 10, 10, discount=0.99), 1),
        ("`solve`, 1,000 dense of 20 × 4", partial(solve, random_dense, 20, 4, 0.99, (1000,)), 10),
        (
            "`solve`, chain of 1,000, discount 0.999",
            partial(solve, rl.chain, 1000, discount=0.999),
            1,
        ),
        ("`solve`, grid of 50 × 50, discount 0.999", grid, 1),
        (
            f"fresh: `solve`, dense, {states} × {actions}",
            partial(solve, random_dense, states, actions, 0.95),
            1,
        ),
        ("20,000 single steps, 1,000 pairs", partial(steps, 100, 20_000), 1),
        ("5,000 single steps, 100,000 pairs", partial(steps, 10_000, 5000), 30),
    ]
    return [
        *(Job(*job, float64=True) for job in exact),
        Job("`learn`, a million states and samples", million, most=60),
        Job("`learn`, 2 million single pairs", single_pairs),
    ]
