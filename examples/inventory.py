"""Try a learner of your own on an inventory whose orders take three rounds to arrive.

A policy is a level: order enough to bring the stock and the open orders up to it. A move is the
round's demand. A unit on the shelf costs 1 a round, and a unit owed to a customer costs 4.
"""

import jax
import jax.numpy as jnp
import numpy as np

import olwd_jax as olwd

DELAY, HOLDING, OWING, MOST = 3, 1.0, 4.0, 60.0
HORIZONS, SEEDS = [256, 1024, 4096], 16


def step(level, state, demand):
    stock, orders = state
    orders = jnp.append(orders, jnp.maximum(level - stock - orders.sum(), 0))
    return stock + orders[0] - demand, orders[1:]


def loss(level, state, demand):
    return jnp.maximum(HOLDING * state[0], -OWING * state[0])


def demand(key):
    return jax.random.uniform(key, maxval=10.0)


class Shelf(olwd.AbstractLearner):
    """Raises the level when the shelf is empty and lowers it otherwise. It never sees a demand."""

    reads = frozenset({"state"})
    rate: jax.Array

    def init(self, problem, horizon, key):
        return problem.policies.centre, self.rate / horizon**0.5

    def act(self, carry, key):
        return carry[0]

    def update(self, carry, feedback):
        level, rate = carry
        slope = jnp.where(feedback.state[0] < 0, -OWING, HOLDING)
        return jnp.clip(level - rate * slope, 0, MOST), rate


def main():
    shop = olwd.make_problem(
        step=step,
        loss=loss,
        initial_state=(0.0, jnp.zeros(DELAY)),
        policies=olwd.spaces.Box(0.0, MOST),
    )
    learners = {"shelf": Shelf(jnp.asarray(5.0)), "fixed": olwd.learners.Fixed(MOST / 2)}
    customers = olwd.adversaries.IID(demand)
    table = olwd.sweep(shop, learners, customers, horizons=HORIZONS, seeds=SEEDS, checkpoints=1)
    assert set(table["status"].to_pylist()) == {"ok"}

    table, rates = table.sort_by([("horizon", "ascending"), ("seed", "ascending")]), {}
    for name in learners:
        regret = table["regret"].to_numpy()[table["learner"].to_numpy() == name]
        regret = np.reshape(regret, (len(HORIZONS), SEEDS))
        rate = rates[name] = olwd.analysis.fit_rate(HORIZONS, regret)
        print(
            f"{name}: mean regret {regret[-1].mean():.0f} at {HORIZONS[-1]} rounds, "
            f"exponent {rate.exponent:.2f} ({rate.lower:.2f} to {rate.upper:.2f})"
        )
    assert rates["shelf"].upper < 0.6  # No faster than about the root of the horizon.
    assert rates["fixed"].lower > 0.85  # About linear.


if __name__ == "__main__":
    main()
