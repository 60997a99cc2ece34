"""Baselines for a learner's game and for the theory of a finite one. Do not slow them down."""

import functools

import jax
import jax.numpy as jnp
import optax
from jax import lax
from plain_jax import tree_rademacher, weighted_total
from plain_searches import minimise


def static(count):
    return functools.partial(jax.jit, static_argnums=tuple(range(count)))


def descent(step, loss, start, gain, rate, moves):
    """The losses and the gains of gradient descent on each round's own loss."""

    def one_round(carry, move):
        gain, state = carry
        paid, slope = jax.value_and_grad(loss)(gain, state, move)
        return (gain - rate * slope, step(gain, state, move)), (paid, gain)

    return lax.scan(one_round, (gain, start), moves)[1]


def best_gain(step, loss, start, gain, moves):
    mean = jnp.full(len(moves), 1 / len(moves))
    return minimise(lambda gain: weighted_total(step, loss, start, gain, moves, mean), gain, 50)


def regret(step, loss, start, gain, rate, moves):
    best = best_gain(step, loss, start, gain, lax.stop_gradient(moves))
    rival = weighted_total(step, loss, start, best, moves, jnp.ones(len(moves)))
    return descent(step, loss, start, gain, rate, moves)[0].sum() - rival


def gaps(step, loss, start, gain, rate, moves):
    """Each loss, less what its gain would have paid had it been played from the first round."""
    losses, gains = descent(step, loss, start, gain, rate, moves)
    replay = functools.partial(weighted_total, step, loss, start)
    return losses - jax.vmap(replay, (0, None, 0))(gains, moves, jnp.eye(len(moves)))


def total(*game):
    return descent(*game)[0].sum()


def slope_in_moves(*game):
    return jax.grad(regret, 5)(*game)


@static(5)
def on_draws(measure, step, loss, runs, horizon, start, gain, rate, key):
    """One of the functions above, on each of some Gaussian sequences."""
    moves = jax.random.normal(key, (runs, horizon, len(start)))
    return jax.vmap(functools.partial(measure, step, loss, start, gain, rate))(moves)


@static(2)
def settled_loss(step, loss, start, gain, move, rounds=4096):
    return loss(gain, lax.fori_loop(0, rounds, lambda _, x: step(gain, x, move), start), move)


def adam(objective, start, steps, rate, project):
    solver = optax.adam(optax.cosine_decay_schedule(rate, steps))

    def one_step(_, carry):
        update, state = solver.update(jax.grad(objective)(carry[0]), carry[1])
        return project(carry[0] + update), state

    return lax.fori_loop(0, steps, one_step, (start, solver.init(start)))[0]


def in_box(moves):
    return jnp.clip(moves, -1, 1)


@static(2)
def worst_moves(step, loss, start, gain, first):
    """The greatest total that Adam finds from any of the `first` sequences, and its moves."""
    paid = functools.partial(
        weighted_total, step, loss, start, gain, weights=jnp.ones(first.shape[1])
    )
    found = jax.vmap(lambda moves: adam(lambda z: -paid(z), moves, 200, 0.3, in_box))(first)
    totals = jax.vmap(paid)(found)
    return totals.max(), found[totals.argmax()]


@static(2)
def robust_gain(step, loss, start, gain, first):
    """The gain after 8 turns of fitting it to the worst sequences so far."""
    paid = functools.partial(weighted_total, step, loss, start, weights=jnp.ones(first.shape[1]))

    def turn(index, carry):
        gain, seen = carry
        gain = adam(lambda K: jax.vmap(paid, (None, 0))(K, seen).max(), gain, 150, 0.02, in_box)
        return gain, seen.at[index].set(worst_moves(step, loss, start, gain, first)[1])

    return lax.fori_loop(0, 8, turn, (gain, jnp.stack([first[0]] * 8)))[0]


@static(2)
def worst_tree(step, loss, start, gains, tree):
    value = functools.partial(tree_rademacher, step, loss, start, gains)
    return value(adam(lambda tree: -value(tree), tree, 200, 0.05, in_box))


def every_sequence(horizon):
    return (jnp.arange(2**horizon)[:, None] >> jnp.arange(horizon)[::-1]) & 1


def fixed_losses(loss, following, moves):
    """`[round, policy]`, in a game of tables."""
    own = jnp.arange(len(loss))
    return lax.scan(lambda x, z: (following[own, x, z], loss[own, x, z]), 0 * own, moves)[1]


@static(1)
def gaps_of_leader(ahead, loss, following, moves):
    """For the leader of the past rounds or, if `ahead`, of this one too."""

    def one_round(state, played):
        at = played[0], state, played[1]
        return following[at], loss[at]

    fixed = fixed_losses(loss, following, moves)
    sums = jnp.cumsum(fixed, axis=0)
    leaders = jnp.argmin(sums if ahead else jnp.vstack([0 * sums[0], sums[:-1]]), axis=1)
    return lax.scan(one_round, 0, (leaders, moves))[1] - fixed[jnp.arange(len(moves)), leaders]


@static(2)
def leader_gaps(horizon, ahead, loss, following):
    each = functools.partial(gaps_of_leader, ahead, loss, following)
    return jax.vmap(each)(every_sequence(horizon))


@static(1)
def mixing_gap(horizon, loss, following):
    """For a game in which policy `p` settles in state `p`."""
    settled = loss[jnp.arange(len(loss)), jnp.arange(len(loss))].T

    def one(moves):
        return jnp.abs(fixed_losses(loss, following, moves) - settled[moves]).sum(axis=0).max()

    return jax.vmap(one)(every_sequence(horizon)).max()


@static(1)
def two_experts_value(horizon):
    """Backward induction on all sequences of the expert that loses. Each game is symmetric."""
    ones = every_sequence(horizon).sum(axis=1)
    values = -jnp.minimum(ones, horizon - ones).astype(float)
    for _ in range(horizon):
        first, second = values[::2], values[1::2]
        values = jnp.maximum((1 + first + second) / 2, jnp.maximum(first, second))
    return values[0]


@static(1)
def two_experts_complexity(horizon):
    totals, steps = jnp.zeros((1, 2)), jnp.eye(2)[:, None] * jnp.array([[-1], [1]])
    for _ in range(horizon):
        totals = (totals[:, None, None] + steps).reshape(-1, 2)
    values = totals.max(axis=1)
    for _ in range(horizon):
        values = values.reshape(-1, 2, 2).mean(axis=2).max(axis=1)
    return values[0]
